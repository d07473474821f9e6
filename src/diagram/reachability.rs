//! The reachability fixed point over all locations.
//!
//! New states at a location are saturated under its self-loops, unless the search is breadth-first.
//! Their images are then propagated to the other locations, the error location first. Saturation
//! might not terminate at a low level, so the search runs in rounds with a growing label limit.

use std::collections::BTreeMap;

use super::edge_strategy::EdgeStrategy;
use super::label_index::LabelIndex;
use super::levels::ANY_VALUE;
use super::next_values::ConcreteStrategy;
use super::relation::RelationId;
use super::relational_product::{DiagramManager, RootHandle, SaturationScope};
use super::transition_system::PartitionedSystem;
use crate::error::{SolveError, SolveResult};
use crate::mdd::{Label, Node};
use crate::options::Strategy;

const INITIAL_LABEL_LIMIT: Label = Label::from_raw_unchecked(if cfg!(test) { 1 } else { 256 });
/// The factor by which the label limit grows after a truncated round.
const LABEL_LIMIT_GROWTH: u32 = 4;
/// The scheduling penalty increases by 1 per this many values of the largest domain.
const VALUES_PER_PENALTY_UNIT: usize = 256;
/// The base scheduling penalty of a synchronous system.
const SYNCHRONOUS_PENALTY: usize = 4;
const MAX_SCHEDULING_PENALTY: usize = 16;

/// A layer whose image under `step` contributed to the seed of a later layer.
pub(super) struct PredecessorLayer {
    pub layer_index: usize,
    pub step: RelationId,
}

/// The new states of one visit to a location, with the data for path reconstruction.
pub struct SearchLayer {
    pub location: usize,
    pub states: RootHandle,
    /// The set that was saturated under `label_limit`.
    pub seed_states: RootHandle,
    pub label_limit: Label,
    /// If empty, the seed is the union of the earlier layers at `location`.
    pub(super) predecessor_layers: Vec<PredecessorLayer>,
}

/// Unvisited states at a location.
struct LayerSeed {
    location: usize,
    states: RootHandle,
    predecessor_layers: Vec<PredecessorLayer>,
}

pub struct LocationState {
    pub reached_states: RootHandle,
    /// If present, the search is restricted to this set.
    pub constraint_set: Option<RootHandle>,
    /// The states that have been propagated to this location since its last visit.
    pending_states: RootHandle,
    /// The layers that contributed to `pending_states`.
    predecessor_layers: Vec<PredecessorLayer>,
    /// The index and relation of each event from this location. The relations, `exit_relations`
    /// and `self_loop_scope` are built on the first visit.
    pub outgoing_events: Vec<(usize, RelationId)>,
    /// An index of `outgoing_events`, which trace reconstruction builds on demand.
    pub(super) event_index: Option<LabelIndex>,
    /// Each target location, with the union of the events to it that are not saturated.
    pub exit_relations: Vec<(usize, RelationId)>,
    pub self_loop_scope: SaturationScope,
    is_visited: bool,
    /// The first error that made `reached_states` incomplete.
    error: Option<SolveError>,
}

pub struct ReachabilitySearch<'s, 'c, S = ConcreteStrategy> {
    pub manager: &'s mut DiagramManager<'c, S>,
    pub partitioned_system: &'s PartitionedSystem,
    strategy: Strategy,
    /// Whether the average event writes more than half of the state variables.
    is_synchronous: bool,
    /// Whether a recoverable error marks one location as incomplete instead of ending the search.
    continues_on_error: bool,
    pub min_scheduling_penalty: u32,
    pub location_states: Vec<LocationState>,
    pub layers: Vec<SearchLayer>,
    /// The locations with pending states.
    frontier: Vec<usize>,
    label_limit: Label,
    /// The target location and relation of each initial event that has not been propagated yet.
    deferred_initial_steps: Vec<(usize, RelationId)>,
}

impl<'s, 'c, S: EdgeStrategy> ReachabilitySearch<'s, 'c, S> {
    pub fn new(
        manager: &'s mut DiagramManager<'c, S>,
        system: &'s PartitionedSystem,
        strategy: Strategy,
    ) -> Self {
        let make_location_state = |_| LocationState {
            reached_states: manager.register_root(Node::EMPTY),
            constraint_set: None,
            pending_states: manager.register_root(Node::EMPTY),
            predecessor_layers: Vec::new(),
            outgoing_events: Vec::new(),
            event_index: None,
            exit_relations: Vec::new(),
            self_loop_scope: SaturationScope::NONE,
            is_visited: false,
            error: None,
        };
        let mut location_states: Vec<LocationState> =
            system.locations.iter().map(make_location_state).collect();
        for (index, event) in system.events.iter().enumerate() {
            location_states[event.source_location].outgoing_events.push((index, RelationId::EMPTY));
        }
        let level_count = manager.relations.level_table.count_levels();
        let initial_set = manager.store.make_singleton((0..level_count).map(|_| ANY_VALUE));
        manager[location_states[PartitionedSystem::INITIAL_LOCATION].pending_states] = initial_set;
        let transitions = system.events.iter().filter(|event| {
            event.source_location != PartitionedSystem::INITIAL_LOCATION
                && event.target_location != PartitionedSystem::ERROR_LOCATION
        });
        let write_count: usize =
            transitions.clone().map(|event| event.written_variables.len()).sum();
        let variable_count = system.state_variables.variables.len();
        ReachabilitySearch {
            manager,
            partitioned_system: system,
            strategy,
            is_synchronous: 2 * write_count > transitions.count() * variable_count,
            continues_on_error: false,
            min_scheduling_penalty: 1,
            location_states,
            layers: Vec::new(),
            frontier: vec![PartitionedSystem::INITIAL_LOCATION],
            label_limit: INITIAL_LABEL_LIMIT,
            deferred_initial_steps: Vec::new(),
        }
    }

    /// Restricts the search to the events whose index satisfies `is_enabled`.
    pub fn retain_events(&mut self, is_enabled: impl Fn(usize) -> bool) {
        for location_state in &mut self.location_states {
            location_state.outgoing_events.retain(|&(event_index, _)| is_enabled(event_index));
        }
    }

    /// Computes the reachable states of as many locations as possible. Returns for each location
    /// the error that left it incomplete, if any. Errors are per location, because a predicate that
    /// only defines a transition relation has infinitely many facts.
    pub fn explore_state_space(&mut self) -> SolveResult<Vec<Option<SolveError>>> {
        self.continues_on_error = true;
        let budget = self.manager.cx.budget.clone();
        budget.measure_time("reach-microseconds", || self.run_to_fixed_point())?;
        let mut failures: Vec<Option<SolveError>> =
            self.location_states.iter().map(|state| state.error.clone()).collect();
        self.propagate_failures(&mut failures);
        Ok(failures)
    }

    /// Extends `failures`, which is indexed by location, to all successors of a failed location.
    pub fn propagate_failures(&self, failures: &mut [Option<SolveError>]) {
        let mut pending: Vec<usize> =
            (0..failures.len()).filter(|&location| failures[location].is_some()).collect();
        while let Some(source) = pending.pop() {
            for &(event_index, _) in &self.location_states[source].outgoing_events {
                let target = self.partitioned_system.events[event_index].target_location;
                if failures[target].is_none() {
                    failures[target] = failures[source].clone();
                    pending.push(target);
                }
            }
        }
    }

    /// Returns the reached set of each location.
    pub fn get_reached_sets(&self) -> Vec<Node> {
        self.location_states.iter().map(|state| self.manager[state.reached_states]).collect()
    }

    /// Returns whether the error location is reachable. If so, it is the location of the last layer.
    pub fn run_to_fixed_point(&mut self) -> SolveResult<bool> {
        let mut iteration_count: u64 = 0;
        loop {
            self.manager.set_label_limit(self.label_limit);
            self.manager.cx.budget.charge_ticks(self.location_states.len() as u64)?;
            for location in 0..self.location_states.len() {
                let LocationState { reached_states, self_loop_scope, .. } =
                    self.location_states[location];
                let reached_set = self.manager[reached_states];
                if self_loop_scope.relation != RelationId::EMPTY && reached_set != Node::EMPTY {
                    let states = self.manager.register_root(reached_set);
                    let seed = LayerSeed { location, states, predecessor_layers: Vec::new() };
                    if self.visit_location(seed)? {
                        return Ok(true);
                    }
                }
            }
            // Propagation between locations may not terminate either, so a truncated round ends
            // at this layer count.
            let max_layer_count =
                self.layers.len() + self.location_states.len() + self.label_limit.index();
            while !self.frontier.is_empty()
                && (self.layers.len() < max_layer_count || !self.manager.is_truncated)
            {
                for seed in self.take_pending_states()? {
                    // Visits to the initial location and to the initial states are not counted.
                    self.manager.check_iteration_limit(iteration_count.saturating_sub(1))?;
                    if self.visit_location(seed)? {
                        return Ok(true);
                    }
                }
                iteration_count += 1;
                while let Some((target, step)) = self.deferred_initial_steps.pop() {
                    if self.propagate_layer(0, target, step)? {
                        return Ok(true);
                    } else if !self.frontier.is_empty() {
                        break;
                    }
                }
            }
            if !self.manager.is_truncated {
                return Ok(false);
            }
            self.label_limit =
                Label::from_raw(self.label_limit.raw().saturating_mul(LABEL_LIMIT_GROWTH));
        }
    }

    /// Removes the pending states of all locations at once, so that breadth-first search finds a
    /// shortest path. Returns those that have not been reached before.
    fn take_pending_states(&mut self) -> SolveResult<Vec<LayerSeed>> {
        let mut seeds = Vec::new();
        let manager = &mut *self.manager;
        for location in std::mem::take(&mut self.frontier) {
            let state = &mut self.location_states[location];
            let predecessor_layers = std::mem::take(&mut state.predecessor_layers);
            let reached_set = manager[state.reached_states];
            let pending_set = std::mem::replace(&mut manager[state.pending_states], Node::EMPTY);
            let new_set =
                manager.store.compute_difference(pending_set, reached_set, &manager.cx.budget)?;
            if new_set != Node::EMPTY {
                let states = manager.register_root(new_set);
                seeds.push(LayerSeed { location, states, predecessor_layers });
            }
        }
        Ok(seeds)
    }

    /// Saturates `seed`, records the new states as a layer, and propagates them. Returns whether
    /// they reach the error location.
    fn visit_location(&mut self, seed: LayerSeed) -> SolveResult<bool> {
        let LayerSeed { location, states: seed_states, predecessor_layers } = seed;
        self.manager.check_value_count()?;
        if !std::mem::replace(&mut self.location_states[location].is_visited, true) {
            self.build_event_relations(location)?;
        }
        let LocationState { reached_states, self_loop_scope, .. } = self.location_states[location];
        let budget = self.manager.cx.budget.clone();
        budget.set_scheduling_penalty(self.compute_scheduling_penalty());
        let saturated_set = self
            .manager
            .saturate_set(seed_states, self_loop_scope)
            .or_else(|error| self.record_recoverable_error(location, error, Node::EMPTY))?;
        let reached_set = self.manager[reached_states];
        let new_set = self.manager.store.compute_difference(saturated_set, reached_set, &budget)?;
        self.manager[reached_states] =
            self.manager.store.compute_union(reached_set, saturated_set, &budget)?;
        let states = self.manager.register_root(new_set);
        if self.manager.is_progress_update_due() {
            self.manager
                .update_progress(&self.get_reached_sets()[PartitionedSystem::ERROR_LOCATION..]);
        }
        self.layers.push(SearchLayer {
            location,
            states,
            seed_states,
            label_limit: self.label_limit,
            predecessor_layers,
        });

        for (target, step) in self.location_states[location].exit_relations.clone() {
            if self.propagate_layer(self.layers.len() - 1, target, step)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds the image of layer `layer_index` under `step` to the pending states of `target`.
    /// Returns whether that reaches the error location.
    fn propagate_layer(
        &mut self,
        layer_index: usize,
        target: usize,
        step: RelationId,
    ) -> SolveResult<bool> {
        let constraint = self.location_states[target].constraint_set;
        let image = self
            .manager
            .compute_image(self.layers[layer_index].states, step, constraint)
            .or_else(|error| self.record_recoverable_error(target, error, Node::EMPTY))?;
        let predecessor = PredecessorLayer { layer_index, step };
        if image == Node::EMPTY {
            return Ok(false);
        } else if target == PartitionedSystem::ERROR_LOCATION {
            let states = self.manager.register_root(image);
            self.layers.push(SearchLayer {
                location: target,
                states,
                seed_states: states,
                label_limit: self.label_limit,
                predecessor_layers: vec![predecessor],
            });
            return Ok(true);
        }
        let target_state = &mut self.location_states[target];
        let pending_set = self.manager[target_state.pending_states];
        self.manager[target_state.pending_states] =
            self.manager.store.compute_union(pending_set, image, &self.manager.cx.budget)?;
        target_state.predecessor_layers.push(predecessor);
        if pending_set == Node::EMPTY {
            self.frontier.push(target);
        }
        Ok(false)
    }

    /// If the search may continue after `error`, marks `location` as incomplete and returns
    /// `fallback`. Otherwise returns `error`.
    fn record_recoverable_error<T>(
        &mut self,
        location: usize,
        error: SolveError,
        fallback: T,
    ) -> SolveResult<T> {
        if !self.continues_on_error
            || !matches!(error, SolveError::Incomplete(_) | SolveError::Backend(_))
        {
            return Err(error);
        }
        self.location_states[location].error.get_or_insert(error);
        Ok(fallback)
    }

    /// Diagrams are efficient for local events and small domains. On other systems, a higher
    /// penalty gives the other engines more time.
    fn compute_scheduling_penalty(&self) -> u32 {
        let base_penalty = if self.is_synchronous { SYNCHRONOUS_PENALTY } else { 1 };
        let relations = &self.manager.relations;
        let domain_penalty = relations.level_table.max_domain_size / VALUES_PER_PENALTY_UNIT;
        let penalty = (base_penalty + domain_penalty).min(MAX_SCHEDULING_PENALTY) as u32;
        penalty.max(relations.strategy.get_scheduling_penalty()).max(self.min_scheduling_penalty)
    }

    fn build_event_relations(&mut self, location: usize) -> SolveResult<()> {
        // The error location has the lowest index of any target, so it is propagated to first.
        let mut steps_by_target: BTreeMap<usize, Vec<RelationId>> = BTreeMap::new();
        for outgoing_index in 0..self.location_states[location].outgoing_events.len() {
            let (event_index, _) = self.location_states[location].outgoing_events[outgoing_index];
            let event = &self.partitioned_system.events[event_index];
            let target = event.target_location;
            let relation =
                self.manager.relations.build_event_relation(self.manager.cx, event).or_else(
                    |error| self.record_recoverable_error(target, error, RelationId::EMPTY),
                )?;
            self.location_states[location].outgoing_events[outgoing_index] =
                (event_index, relation);
            let is_target_excluded = self.location_states[target]
                .constraint_set
                .is_some_and(|set| self.manager[set] == Node::EMPTY);
            if event.is_state_changing() && !is_target_excluded {
                steps_by_target.entry(target).or_default().push(relation);
            }
        }
        // In a backward search, the union of a query's cases can be exponentially larger than their
        // backward closure. So a constrained search adds one case per iteration, unless the
        // iteration count is significant.
        let counts_iterations =
            self.strategy == Strategy::Bfs || self.manager.max_iterations != u64::MAX;
        let state = &mut self.location_states[location];
        if location == PartitionedSystem::INITIAL_LOCATION
            && state.constraint_set.is_some()
            && !counts_iterations
        {
            for (target, steps) in std::mem::take(&mut steps_by_target) {
                self.deferred_initial_steps.extend(steps.into_iter().map(|step| (target, step)));
            }
        }
        let relations = &mut self.manager.relations;
        let self_loops =
            if self.strategy == Strategy::Bfs { None } else { steps_by_target.remove(&location) };
        let loop_relation = relations.make_union(self_loops.unwrap_or_default());
        state.exit_relations = steps_by_target
            .into_iter()
            .map(|(target, steps)| (target, relations.make_union(steps)))
            .collect();
        state.self_loop_scope =
            self.manager.make_saturation_scope(loop_relation, state.constraint_set);
        Ok(())
    }
}
