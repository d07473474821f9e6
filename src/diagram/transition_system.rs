//! A linear CHC system as a transition system with a disjunctively partitioned transition relation.
//!
//! Each predicate is a control location, each predicate argument a state variable, and each clause
//! a set of events. Facts start at the initial location and queries end at the error location.

use rustc_hash::FxHashSet;

use super::partition::{PartialTransition, partition_transition};
use super::state_variables::{StateVariable, StateVariables, assign_state_variables};
use crate::chc::{ArgumentBinder, Atom, ChcSystem, Clause, DependencyGraph};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};

/// A control location.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub predicate: Option<FunctionId>,
    /// The state variable index of each predicate argument.
    pub argument_variables: Vec<usize>,
}

/// One partition of a clause. State variables that it neither writes nor erases keep their values.
#[derive(Clone, Debug)]
pub struct Event {
    pub clause_index: usize,
    pub source_location: usize,
    pub target_location: usize,
    /// A formula over current-state variables, local variables and the next-state variables of
    /// `written_variables`.
    pub formula: Term,
    pub written_variables: Vec<usize>,
    /// The state variables that are dead at `target_location`.
    pub erased_variables: Vec<usize>,
}

impl Event {
    /// Returns an event that filters states by `formula`. It belongs to no clause.
    pub fn from_guard(formula: Term) -> Event {
        Event {
            clause_index: 0,
            source_location: 0,
            target_location: 0,
            formula,
            written_variables: Vec::new(),
            erased_variables: Vec::new(),
        }
    }

    /// Returns whether the event changes the location or writes a variable.
    pub fn is_state_changing(&self) -> bool {
        self.source_location != self.target_location || !self.written_variables.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct PartitionedSystem {
    pub state_variables: StateVariables,
    /// [`Self::INITIAL_LOCATION`], [`Self::ERROR_LOCATION`], then one location per predicate.
    pub locations: Vec<Location>,
    pub events: Vec<Event>,
    /// For each state variable, whether [`Self::reduce_to_cone_of_influence`] found that no query
    /// depends on it.
    pub is_outside_cone: Vec<bool>,
}

impl PartitionedSystem {
    /// The source location of facts. It has exactly one state.
    pub const INITIAL_LOCATION: usize = 0;
    /// The target location of queries.
    pub const ERROR_LOCATION: usize = 1;

    /// Encodes the linear `system`. Omits the clauses whose body is unreachable from the facts.
    pub fn new(cx: &mut Context, system: &ChcSystem) -> SolveResult<PartitionedSystem> {
        let graph = DependencyGraph::from_system(system);
        let (sorts, variables_by_predicate) = assign_state_variables(&cx.terms, system, &graph);
        let mut locations = vec![Location::default(); 2];
        locations.extend(system.predicates.iter().zip(&variables_by_predicate).map(
            |(&predicate, variables)| Location {
                predicate: Some(predicate),
                argument_variables: variables.clone().unwrap_or_default(),
            },
        ));
        let mut partitioned_system = PartitionedSystem {
            state_variables: StateVariables::new(&mut cx.terms, &sorts),
            locations,
            events: Vec::new(),
            is_outside_cone: vec![false; sorts.len()],
        };
        for (clause_index, clause) in system.clauses.iter().enumerate() {
            if clause.body.iter().all(|atom| {
                variables_by_predicate[graph.get_predicate_index(atom.predicate)].is_some()
            }) {
                let get_location = |atom: &Atom| 2 + graph.get_predicate_index(atom.predicate);
                let source_location =
                    clause.body.first().map_or(PartitionedSystem::INITIAL_LOCATION, get_location);
                let target_location =
                    clause.head.as_ref().map_or(PartitionedSystem::ERROR_LOCATION, get_location);
                partitioned_system.add_clause(
                    cx,
                    clause,
                    clause_index,
                    source_location,
                    target_location,
                )?;
            }
        }
        Ok(partitioned_system)
    }

    fn add_clause(
        &mut self,
        cx: &mut Context,
        clause: &Clause,
        clause_index: usize,
        source_location: usize,
        target_location: usize,
    ) -> SolveResult<()> {
        cx.budget.charge_ticks(20 + clause.variables.len() as u64)?;
        let transition =
            self.encode_clause(&mut cx.terms, clause, source_location, target_location);
        let mut dead_variables = Vec::new();
        if source_location != target_location {
            let live_variables: FxHashSet<_> =
                self.locations[target_location].argument_variables.iter().collect();
            dead_variables.extend(
                self.locations[source_location]
                    .argument_variables
                    .iter()
                    .filter(|variable| !live_variables.contains(variable)),
            );
        }
        for PartialTransition { formula, written_variables } in
            partition_transition(cx, &self.state_variables, transition)?
        {
            // The error location has no successor, so a query erases only the variables that it
            // reads.
            let erased_variables = if target_location == PartitionedSystem::ERROR_LOCATION {
                self.state_variables.collect_support(&cx.terms, formula)
            } else {
                dead_variables.clone()
            };
            self.events.push(Event {
                clause_index,
                source_location,
                target_location,
                formula,
                written_variables,
                erased_variables,
            });
        }
        Ok(())
    }

    /// Returns an unpartitioned event from `source_location` to the error location, for a `query`
    /// that is not part of the system.
    pub fn make_query_event(
        &self,
        terms: &mut TermStore,
        query: &Clause,
        source_location: usize,
    ) -> Event {
        let formula = self
            .encode_clause(terms, query, source_location, PartitionedSystem::ERROR_LOCATION)
            .formula;
        let erased_variables = self.state_variables.collect_support(terms, formula);
        Event {
            source_location,
            target_location: PartitionedSystem::ERROR_LOCATION,
            erased_variables,
            ..Event::from_guard(formula)
        }
    }

    /// Returns the constraint of `clause`, with the body arguments bound to current-state variables
    /// and the modified head arguments to next-state variables.
    fn encode_clause(
        &self,
        terms: &mut TermStore,
        clause: &Clause,
        source_location: usize,
        target_location: usize,
    ) -> PartialTransition {
        let mut binder = ArgumentBinder::default();
        let mut written_variables = Vec::new();
        let body_arguments = clause
            .body
            .iter()
            .flat_map(|atom| &atom.args)
            .zip(&self.locations[source_location].argument_variables);
        let head_arguments = clause
            .head
            .iter()
            .flat_map(|atom| &atom.args)
            .zip(&self.locations[target_location].argument_variables);
        for (&arg, &variable) in body_arguments {
            binder.bind_argument(terms, arg, self.state_variables.variables[variable].current);
        }
        for (&arg, &variable) in head_arguments {
            let StateVariable { current, next, .. } = self.state_variables.variables[variable];
            if binder.renaming.get(arg) != Some(current) {
                binder.bind_argument(terms, arg, next);
                written_variables.push(variable);
            }
        }
        written_variables.sort_unstable();
        PartialTransition {
            formula: binder.build_constraint(terms, clause.constraint),
            written_variables,
        }
    }
}
