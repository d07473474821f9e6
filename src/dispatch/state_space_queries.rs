//! State counts, CTL and diagram graphs, which only the diagram engine computes.
//!
//! They refer to the user's predicates, so only transforms that preserve those predicates run.

use std::sync::Arc;

use super::query::Query;
use super::schedule::EngineConfig;
use crate::chc::Derivation;
use crate::check::{check_inductiveness, check_path};
use crate::diagram::FactCount;
use crate::engine::diagram::{self, CtlVerdict, SearchVariant, StateSpaceSnapshot};
use crate::error::SolveResult;
use crate::options::{Direction, Engine};
use crate::report::{render_relation_graph, render_states_graph};
use crate::smt::Context;
use crate::temporal::{Property, Vacuity};
use crate::term::{FunctionId, TermStore};
use crate::transform::{self, TransformedSystem};

/// A path over the original clauses and, for a lasso, the step that the last step returns to.
pub type WitnessPath = (Arc<(TermStore, Derivation)>, Option<usize>);

/// The verdict of a CTL formula, with a witness or counterexample path if one exists.
pub struct CtlResult {
    pub is_satisfied: bool,
    pub path: Option<WitnessPath>,
}

impl Query {
    /// Returns the number of reachable facts of each predicate.
    pub fn count_reachable_facts(&self) -> SolveResult<Vec<(FunctionId, FactCount)>> {
        self.run_diagram_query(None, |cx, query, transformed, variant| {
            let (mut invariant, incomplete_flags) =
                diagram::explore_state_space(cx, &transformed.system, &query.config, variant)?;
            let budget = cx.budget.clone();
            budget.set_scheduling_penalty(0);
            budget
                .measure_time("check-microseconds", || check_inductiveness(cx, &mut invariant))?;
            let mut counts = Vec::new();
            for (location, is_incomplete) in incomplete_flags.into_iter().enumerate() {
                let predicate = invariant.partitioned_system.locations[location].predicate;
                let Some(predicate) = predicate else { continue };
                let count = if is_incomplete {
                    FactCount::Unknown
                } else {
                    invariant.count_facts(cx, location)?
                };
                counts.push((predicate, count));
            }
            Ok(counts)
        })
    }

    /// Returns the verdict of `property`, or the reason why every formula would hold vacuously.
    pub fn check_ctl(&self, property: Property) -> SolveResult<Result<CtlResult, Vacuity>> {
        self.run_diagram_query(Some(property.predicate), move |cx, query, transformed, variant| {
            let verdict =
                diagram::check_ctl(cx, &transformed.system, &query.config, variant, &property)?;
            let CtlVerdict { is_satisfied, witness_path } = match verdict {
                Ok(verdict) => verdict,
                Err(vacuity) => return Ok(Err(vacuity)),
            };
            let Some((derivation, loop_state_index)) = witness_path else {
                return Ok(Ok(CtlResult { is_satisfied, path: None }));
            };
            let derivation = transformed.back_translate_derivation(cx, derivation)?;
            check_path(cx, &query.problem.system, &derivation)?;
            let mut state_steps = (0..derivation.steps.len()).filter(|&step_index| {
                let head =
                    &query.problem.system.clauses[derivation.steps[step_index].clause_index].head;
                head.as_ref().is_some_and(|head| head.predicate == property.predicate)
            });
            let loop_start = loop_state_index.and_then(|state_index| state_steps.nth(state_index));
            let witness = Arc::new((std::mem::take(&mut cx.terms), derivation));
            Ok(Ok(CtlResult { is_satisfied, path: Some((witness, loop_start)) }))
        })
    }

    /// Returns DOT for the transition relation if `is_relation_graph`, and otherwise for the
    /// reachable states.
    pub fn render_diagram_dot(&self, is_relation_graph: bool) -> SolveResult<String> {
        self.run_diagram_query(None, move |cx, query, transformed, variant| {
            let system = &transformed.system;
            diagram::inspect_state_space(cx, system, &query.config, variant, |snapshot| {
                let StateSpaceSnapshot {
                    manager,
                    partitioned_system,
                    event_relations,
                    reached_sets,
                    error,
                } = snapshot;
                let mut graph = if is_relation_graph {
                    render_relation_graph(manager, partitioned_system, system, &event_relations)
                } else {
                    render_states_graph(manager, partitioned_system, system, &reached_sets)
                };
                if let Some(error) = error {
                    graph.add_caption(&format!("Incomplete: {error}."));
                }
                graph.into_string()
            })
        })
    }

    /// Runs `search` in each forward variant of the diagram engine. The transforms preserve the
    /// transition relation of `step_predicate`, identity steps included.
    fn run_diagram_query<T: Send + 'static>(
        &self,
        step_predicate: Option<FunctionId>,
        search: impl Fn(&mut Context, &Query, TransformedSystem, SearchVariant) -> SolveResult<T>
        + Clone
        + Send
        + 'static,
    ) -> SolveResult<T> {
        let mut query = self.clone();
        query.config.engine = Engine::Diagram;
        query.config.direction = Direction::Forward;
        query.run_engines(
            move |cx, input, skipped_transforms| {
                transform::linearize_system(cx, input, skipped_transforms, step_predicate)
            },
            move |cx, query, transformed, engine_config| match engine_config {
                EngineConfig::Diagram(variant) => search(cx, query, transformed, variant),
                EngineConfig::Symbolic(..) => unreachable!("only the diagram engine is selected"),
            },
        )
    }
}
