//! The second search of `--shortest`, which runs once a counterexample is known to exist.
//!
//! It uses only the transforms that preserve derivation steps, and only breadth-first engines.

use super::query::Query;
use super::requirements::check_symbolic_requirements;
use super::schedule::EngineConfig;
use super::solution::Solution;
use crate::chc::{Atom, ChcSystem, Clause, DependencyGraph};
use crate::engine::{bmc, diagram};
use crate::error::{InternalError, SolveResult, UnknownReason, catch_incomplete};
use crate::limits::Budget;
use crate::options::{Engine, Strategy, Transform, View};
use crate::smt::Context;
use crate::transform::{self, TransformedSystem, find_bounded_depth_predicates};

impl Query {
    /// Returns a derivation of minimum height. The system must be unsatisfiable.
    pub(super) fn find_shortest_derivation(&self) -> SolveResult<Solution> {
        log::info!("searching for a shortest counterexample");
        let mut query = self.with_shared_budget(self.shared_budget.create_successor());
        if !matches!(query.config.engine, Engine::Diagram | Engine::Bmc) {
            query.config.engine = Engine::Auto;
        }
        query.config.view = View::Plain;
        query.config.strategy = Strategy::Bfs;
        query.config.skipped_transforms.extend([Transform::Inline, Transform::Merge]);
        Budget::new(self.shared_budget.clone()).measure_time("shortest-microseconds", || {
            query.run_engines(preprocess_for_shortest_search, search_breadth_first)
        })
    }
}

fn search_breadth_first(
    cx: &mut Context,
    query: &Query,
    mut input: TransformedSystem,
    engine_config: EngineConfig,
) -> SolveResult<Solution> {
    let certificate = match engine_config {
        EngineConfig::Diagram(variant) => {
            diagram::solve_system(cx, &input.system, &query.config, variant)?
        }
        EngineConfig::Symbolic(View::Plain, Engine::Bmc, _) => {
            let skipped_transforms = &query.config.skipped_transforms;
            input = transform::preprocess_for_symbolic_engines(cx, input, skipped_transforms)?;
            check_symbolic_requirements(Engine::Bmc, &cx.terms, &input.system)?;
            bmc::find_min_height_derivation(cx, &input.system)?
        }
        EngineConfig::Symbolic(..) => return Err(UnknownReason::NoShortestCounterexample.into()),
    };
    let solution = query.check_certificate(cx, &input, certificate)?;
    if matches!(solution, Solution::Sat(_)) {
        let message = "the shortest-counterexample search answers sat after unsat";
        return Err(InternalError::InvariantViolated(message).into());
    }
    Ok(solution)
}

fn preprocess_for_shortest_search(
    cx: &mut Context,
    mut input: TransformedSystem,
    skipped_transforms: &[Transform],
) -> SolveResult<TransformedSystem> {
    transform::remove_redundant_clauses(&mut input, None);
    if is_linearization_step_preserving(&input.system) {
        let result =
            transform::linearize_system(cx, input.clone(), &[Transform::Quantifiers], None);
        input = catch_incomplete(result)?.unwrap_or(input);
    }
    transform::simplify_system(cx, input, skipped_transforms)
}

/// Returns whether linearization inlines only auxiliary relations, and no transition of the system.
fn is_linearization_step_preserving(system: &ChcSystem) -> bool {
    let graph = DependencyGraph::from_system(system);
    let bounded_predicates = find_bounded_depth_predicates(system, &graph);
    let is_defined_by_facts = |atom: &Atom| {
        let clause_indices = graph.get_defining_clauses(atom.predicate);
        clause_indices.iter().all(|&index| system.clauses[index].body.is_empty())
    };
    system.clauses.iter().all(|Clause { body, .. }| {
        let recursive_count =
            body.iter().filter(|atom| !bounded_predicates.contains(&atom.predicate)).count();
        body.len() <= 1 || recursive_count == 1 || body.iter().all(is_defined_by_facts)
    })
}
