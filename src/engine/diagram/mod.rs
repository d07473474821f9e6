//! The diagram engine: symbolic reachability over substitution diagrams, with state counting and
//! CTL model checking on the reachable set.
//!
//! A search partitions a linear system into events, orders its state variables, and computes the
//! least fixed point of the image by saturation or breadth-first search.

mod backward;
mod ctl;
mod ctl_checker;
mod ctl_witness;
mod partial;
#[cfg(test)]
mod tests;
mod value_bounds;

pub use ctl::{CtlVerdict, check_ctl};

use super::Certificate;
use crate::chc::ChcSystem;
use crate::diagram::{
    DiagramInvariant, DiagramManager, LevelTable, OrderVariant, PartitionedSystem,
    ReachabilitySearch, RelationId, RelationStore, compute_variable_order,
};
use crate::error::{SolveError, SolveResult};
use crate::mdd::Node;
use crate::options::{Direction, SolverConfig, Strategy};
use crate::smt::Context;

/// Search parameters that the portfolio varies and that have no command-line option.
#[derive(Clone, Copy, Debug)]
pub struct SearchVariant {
    pub order_variant: OrderVariant,
    /// Whether the edges of events with the same top level are merged, so that one traversal of a
    /// set applies all of them.
    pub merges_union_edges: bool,
    /// Whether this is the breadth-first job that `--strategy auto` runs in addition to saturation.
    pub is_breadth_first: bool,
    /// Whether this is the backward job that `--direction auto` runs in addition to the forward
    /// one.
    pub is_backward: bool,
}

/// A partitioned system with its variable order and search configuration.
struct SearchPlan<'a> {
    partitioned_system: PartitionedSystem,
    variable_order: Vec<usize>,
    config: &'a SolverConfig,
    variant: SearchVariant,
}

/// Returns a certificate for the linear `system`. Terminates if its reachable values are finite or
/// it has a counterexample.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    config: &SolverConfig,
    variant: SearchVariant,
) -> SolveResult<Certificate> {
    let plan = SearchPlan::new(cx, system, config, variant, true)?;
    if variant.is_backward || config.direction == Direction::Backward {
        return backward::solve_system(cx, system, plan);
    }
    let mut manager = plan.create_manager(cx);
    let mut search =
        ReachabilitySearch::new(&mut manager, &plan.partitioned_system, plan.get_strategy());
    if let Some(derivation) = search.find_counterexample(system)? {
        return Ok(Certificate::Derivation(derivation));
    }
    let reached_sets = search.get_reached_sets();
    Ok(Certificate::Diagram(Box::new(
        manager.into_invariant(plan.partitioned_system, reached_sets),
    )))
}

/// Returns the reachable states of `system`, ignoring its queries, and for each location whether
/// its set is incomplete. Events into incomplete locations are removed from the result.
pub fn explore_state_space(
    cx: &mut Context,
    system: &ChcSystem,
    config: &SolverConfig,
    variant: SearchVariant,
) -> SolveResult<(DiagramInvariant, Vec<bool>)> {
    let total_system = partial::totalize_system(&mut cx.terms, system);
    let mut plan = SearchPlan::new(cx, &total_system, config, variant, false)?;
    let mut manager = plan.create_manager(cx);
    let mut search =
        ReachabilitySearch::new(&mut manager, &plan.partitioned_system, plan.get_strategy());
    let failures = partial::explore_totalized_system(&mut search, system)?;
    let reached_sets = search.get_reached_sets();
    plan.partitioned_system.events.retain(|event| failures[event.target_location].is_none());
    let is_incomplete = failures.iter().map(Option::is_some).collect();
    match failures.into_iter().flatten().next() {
        Some(reason) if plan.partitioned_system.events.is_empty() => Err(reason),
        _ => Ok((manager.into_invariant(plan.partitioned_system, reached_sets), is_incomplete)),
    }
}

/// The state of a search, for visualization.
pub struct StateSpaceSnapshot<'a, 'c> {
    pub manager: &'a DiagramManager<'c>,
    pub partitioned_system: &'a PartitionedSystem,
    /// The index and relation of each event whose relation has been built.
    pub event_relations: Vec<(usize, RelationId)>,
    /// The reached set of each location.
    pub reached_sets: Vec<Node>,
    /// The reason why `reached_sets` is incomplete, if it is.
    pub error: Option<SolveError>,
}

/// Explores `system` up to the iteration limit, and returns `inspect` applied to the snapshot.
pub fn inspect_state_space<T>(
    cx: &mut Context,
    system: &ChcSystem,
    config: &SolverConfig,
    variant: SearchVariant,
    inspect: impl FnOnce(StateSpaceSnapshot) -> T,
) -> SolveResult<T> {
    let plan = SearchPlan::new(cx, system, config, variant, false)?;
    let mut manager = plan.create_manager(cx);
    let mut search =
        ReachabilitySearch::new(&mut manager, &plan.partitioned_system, plan.get_strategy());
    let error = match search.explore_state_space() {
        Ok(failures) => failures.into_iter().flatten().next(),
        Err(SolveError::IterationLimit) => Some(SolveError::IterationLimit),
        Err(error) => return Err(error),
    };
    let events = search
        .location_states
        .iter()
        .flat_map(|location_state| &location_state.outgoing_events)
        .copied();
    let event_relations = events.filter(|&(_, relation)| relation != RelationId::EMPTY).collect();
    let reached_sets = search.get_reached_sets();
    Ok(inspect(StateSpaceSnapshot {
        manager: &manager,
        partitioned_system: &plan.partitioned_system,
        event_relations,
        reached_sets,
        error,
    }))
}

impl<'a> SearchPlan<'a> {
    /// Reduces the system to the cone of influence of its queries if `keeps_queries`, and otherwise
    /// removes the queries.
    fn new(
        cx: &mut Context,
        system: &ChcSystem,
        config: &'a SolverConfig,
        variant: SearchVariant,
        keeps_queries: bool,
    ) -> SolveResult<SearchPlan<'a>> {
        let budget = cx.budget.clone();
        let mut partitioned_system =
            budget.measure_time("split-microseconds", || PartitionedSystem::new(cx, system))?;
        budget.add_to_counter("events", partitioned_system.events.len() as u64);
        if keeps_queries {
            partitioned_system.reduce_to_cone_of_influence(&cx.terms);
        } else {
            partitioned_system
                .events
                .retain(|event| event.target_location != PartitionedSystem::ERROR_LOCATION);
        }
        let variable_order = budget.measure_time("order-microseconds", || {
            compute_variable_order(cx, &partitioned_system, variant.order_variant)
        })?;
        Ok(SearchPlan { partitioned_system, variable_order, config, variant })
    }

    fn get_strategy(&self) -> Strategy {
        if self.variant.is_breadth_first { Strategy::Bfs } else { self.config.strategy }
    }

    fn create_manager<'c>(&self, cx: &'c mut Context) -> DiagramManager<'c> {
        let level_table =
            LevelTable::new(self.partitioned_system.state_variables.clone(), &self.variable_order);
        let relations =
            RelationStore::new(level_table, self.config.merge, self.variant.merges_union_edges);
        let mut manager =
            DiagramManager::new(cx, relations, self.get_strategy() != Strategy::Saturation);
        manager.max_iterations = self.config.max_iterations.unwrap_or(u64::MAX);
        manager
    }
}
