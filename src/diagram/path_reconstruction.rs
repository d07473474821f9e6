//! Reconstructs a path backwards through the relational products that reached a state.
//!
//! Saturation records no distances. Instead, a product is recomputed at one level, with its child
//! products taken from the cache, to log which firing added which states. The earliest firing that
//! contains the current state yields a predecessor, whose lower levels are found recursively.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::edge_strategy::EdgeStrategy;
use super::levels::{ANY_VALUE, Level};
use super::next_values::ConcreteStrategy;
use super::relation::RelationId;
use super::relational_product::{DiagramManager, FiringRecord, RootHandle, SaturationScope};
use crate::error::{InternalError, SolveResult};
use crate::mdd::{Edge, Label, Node};
use crate::stack::ensure_stack;

/// One label per level, indexed by `level - 1`.
pub type StateVector = Box<[Label]>;

/// A path that is extended backwards.
pub struct PathBuilder<'s, 'c, S = ConcreteStrategy> {
    pub manager: &'s mut DiagramManager<'c, S>,
    /// The first state of the path. It is updated level by level while a firing is undone.
    current_state: StateVector,
    /// The states of the path, from last to first.
    pub reversed_states: Vec<StateVector>,
    /// Keyed by the operands of a product. A log is sorted by target label, then by firing order.
    firing_logs: FxHashMap<(Node, RelationId, SaturationScope), Rc<[FiringRecord]>>,
}

impl<'s, 'c, S: EdgeStrategy> PathBuilder<'s, 'c, S> {
    /// Creates a path that consists of one state of the non-empty `set`. Disables garbage
    /// collection, because the firing logs refer to unrooted nodes.
    pub fn new(manager: &'s mut DiagramManager<'c, S>, set: RootHandle) -> Self {
        manager.is_gc_enabled = false;
        let level_count = manager.relations.level_table.count_levels();
        let mut current_state = StateVector::from(vec![ANY_VALUE; level_count]);
        let mut node = manager[set];
        for label in current_state.iter_mut().rev() {
            Edge { label: *label, child: node } = manager.store.get_edges(node)[0];
        }
        PathBuilder {
            manager,
            reversed_states: vec![current_state.clone()],
            current_state,
            firing_logs: FxHashMap::default(),
        }
    }

    pub fn is_current_state_in(&self, set: RootHandle) -> bool {
        self.is_suffix_in_set(self.get_top_level(), self.manager[set])
    }

    /// Returns the singleton set of the first state of the path.
    pub fn make_current_state_set(&mut self) -> RootHandle {
        let set = self.manager.store.make_singleton(self.current_state.iter().copied());
        self.manager.register_root(set)
    }

    /// Extends the path back to a state of `set`. The current state must be in the saturation of
    /// `set` in `scope` under `label_limit`.
    pub fn backtrack_saturation(
        &mut self,
        set: RootHandle,
        scope: SaturationScope,
        label_limit: Label,
    ) -> SolveResult<()> {
        let manager = &mut *self.manager;
        if manager.set_label_limit(label_limit) {
            self.firing_logs.clear();
        }
        manager.saturation_splitter.begin_saturation(&manager.relations.nodes, scope.relation);
        let step = RelationId::UNSATURATED_IDENTITY;
        self.backtrack_product(self.get_top_level(), self.manager[set], step, scope)
    }

    /// Extends the path by a predecessor in `set` under `step`. Returns false if the current state
    /// is not in the image of `set` within `constraint`.
    pub fn backtrack_step(
        &mut self,
        set: RootHandle,
        step: RelationId,
        constraint: Option<RootHandle>,
    ) -> SolveResult<bool> {
        let image = self.manager.compute_image(set, step, constraint)?;
        if !self.is_suffix_in_set(self.get_top_level(), image) {
            return Ok(false);
        }
        let scope = self.manager.make_saturation_scope(RelationId::EMPTY, constraint);
        self.backtrack_product(self.get_top_level(), self.manager[set], step, scope)?;
        self.record_current_state()?;
        Ok(true)
    }

    /// Rewrites the labels of `current_state` up to `level` from a state of the product to a state
    /// of `set`, and records the source state of each undone saturation firing.
    fn backtrack_product(
        &mut self,
        level: Level,
        set: Node,
        step: RelationId,
        scope: SaturationScope,
    ) -> SolveResult<()> {
        if self.manager.is_identity_product(set, step, scope) {
            return Ok(());
        }
        let log = self.get_firing_log(level, set, step, scope)?;
        let level_index = level.index() - 1;
        loop {
            let label = self.current_state[level_index];
            let start = log.partition_point(|firing| firing.relation_edge.target_label < label);
            let end = log.partition_point(|firing| firing.relation_edge.target_label <= label);
            self.manager.cx.budget.charge_ticks(10 + (end - start) as u64)?;
            // Some firing added the state, so the last one needs no membership test.
            let (last_firing, earlier_firings) =
                log[start..end].split_last().ok_or(InternalError::InvariantViolated(
                    "path reconstruction: no recorded firing adds the state",
                ))?;
            let firing = earlier_firings
                .iter()
                .find(|firing| self.is_suffix_in_set(level - 1, firing.added_states))
                .unwrap_or(last_firing);
            ensure_stack(|| {
                self.backtrack_product(
                    level - 1,
                    firing.source_edge.child,
                    firing.relation_edge.child,
                    firing.saturation_scope,
                )
            })?;
            self.current_state[level_index] = firing.source_edge.label;
            if !firing.is_saturating {
                return Ok(());
            }
            self.record_current_state()?;
        }
    }

    fn get_firing_log(
        &mut self,
        level: Level,
        set: Node,
        step: RelationId,
        scope: SaturationScope,
    ) -> SolveResult<Rc<[FiringRecord]>> {
        if let Some(cached) = self.firing_logs.get(&(set, step, scope)) {
            return Ok(cached.clone());
        }
        let mut log = Vec::new();
        self.manager.build_product_node(level, set, step, scope, Some(&mut log))?;
        log.sort_by_key(|firing| firing.relation_edge.target_label);
        Ok(self.firing_logs.entry((set, step, scope)).or_insert(log.into()).clone())
    }

    fn record_current_state(&mut self) -> SolveResult<()> {
        self.reversed_states.push(self.current_state.clone());
        self.manager.cx.budget.charge_ticks(10 + self.current_state.len() as u64 / 8)
    }

    fn get_top_level(&self) -> Level {
        Level::new(self.current_state.len())
    }

    /// Returns whether `set`, a node at `level`, contains the labels of `current_state` up to
    /// `level`.
    fn is_suffix_in_set(&self, level: Level, set: Node) -> bool {
        self.manager.store.contains(set, self.current_state[..level.index()].iter().rev().copied())
    }
}

impl<S: EdgeStrategy> DiagramManager<'_, S> {
    /// Returns whether `relation` has a transition from `source` to `target`. Their labels must
    /// match, by `is_matching_label`, above the level of `relation` and below `lowest_changed_level`.
    pub(super) fn has_transition(
        &mut self,
        relation: RelationId,
        source: &StateVector,
        target: &StateVector,
        lowest_changed_level: Level,
    ) -> SolveResult<bool> {
        let DiagramManager { cx, store, relations, .. } = self;
        let mut pending = vec![relation];
        while let Some(relation) = pending.pop() {
            let Some(level_index) = relations.get_level(relation).index().checked_sub(1) else {
                return Ok(relation == RelationId::IDENTITY);
            };
            let label = source[level_index];
            if !relations.nodes.accepts_label(relation, label) {
                continue;
            }
            let edges = match relations.get_fixed_edges(relation, label) {
                Some(edges) => edges,
                None => {
                    let child_set = store.make_singleton(source[..level_index].iter().copied());
                    relations.compute_edges(cx, store, relation, label, child_set)?
                }
            };
            for edge in edges.iter() {
                if !relations.is_matching_label(edge.target_label, target[level_index]) {
                    continue;
                }
                // The levels that `edge` skips must be unchanged.
                let start = relations.get_level(edge.child).max(lowest_changed_level - 1).index();
                if (start..level_index)
                    .all(|index| relations.is_matching_label(source[index], target[index]))
                {
                    pending.push(edge.child);
                }
            }
        }
        Ok(false)
    }
}
