//! Checks that the state sets of the diagram engine contain the initial state, are closed under
//! every event, and are empty at the error location.
//!
//! The event relations are rebuilt with syntactic merging only, and set inclusion is checked edge
//! by edge. The check is therefore independent of the engine's relational products, fixed points,
//! caches and semantic merging.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::diagram::{
    ANY_VALUE, DiagramInvariant, Level, PartitionedSystem, RelationId, RelationStore,
};
use crate::error::{InternalError, SolveResult};
use crate::mdd::{Edge, MddStore, Node};
use crate::options::Merge;
use crate::smt::Context;
use crate::stack::ensure_stack;

/// Succeeds if `invariant` is inductive and excludes the error location.
pub fn check_inductiveness(cx: &mut Context, invariant: &mut DiagramInvariant) -> SolveResult<()> {
    let DiagramInvariant { partitioned_system, level_table, store, location_sets } = invariant;
    let top_level = level_table.get_top_level();
    let initial_set = store.make_singleton((0..level_table.count_levels()).map(|_| ANY_VALUE));
    let mut is_inductive = location_sets[PartitionedSystem::INITIAL_LOCATION] == initial_set
        && location_sets[PartitionedSystem::ERROR_LOCATION] == Node::EMPTY;
    let mut relations = RelationStore::new(level_table.clone(), Merge::Syntactic, false);
    let mut events_by_locations: BTreeMap<(usize, usize), Vec<RelationId>> = BTreeMap::new();
    for event in partitioned_system.events.iter().filter(|event| {
        event.is_state_changing() && location_sets[event.source_location] != Node::EMPTY
    }) {
        events_by_locations
            .entry((event.source_location, event.target_location))
            .or_default()
            .push(relations.build_event_relation(cx, event)?);
    }
    let mut checker =
        InductivenessChecker { cx, store, relations, checked_images: FxHashSet::default() };
    for ((source, target), events) in events_by_locations {
        is_inductive = is_inductive
            && checker.check_all_images(
                top_level,
                (location_sets[source], location_sets[target]),
                events,
            )?;
    }
    if is_inductive {
        Ok(())
    } else {
        Err(InternalError::InvariantViolated("the reachable set is not closed under the clauses")
            .into())
    }
}

struct InductivenessChecker<'a> {
    cx: &'a mut Context,
    store: &'a mut MddStore,
    relations: RelationStore,
    checked_images: FxHashSet<(Node, RelationId, Node)>,
}

impl InductivenessChecker<'_> {
    /// Returns whether the image of the first of `roots` under each of `events` is a subset of the
    /// second. Traverses both diagrams level by level, and checks each event at its top level.
    fn check_all_images(
        &mut self,
        top_level: Level,
        roots: (Node, Node),
        mut events: Vec<RelationId>,
    ) -> SolveResult<bool> {
        events.retain(|&event| event != RelationId::EMPTY);
        events.sort_by_key(|&event| self.relations.get_level(event));
        let mut level = top_level;
        let mut node_pairs = vec![roots];
        while let Some(event) = events.pop() {
            while level > self.relations.get_level(event) {
                let mut child_pairs = FxHashSet::default();
                for &(source, target) in &node_pairs {
                    let edges = self.store.get_edges(source);
                    self.cx.budget.charge_ticks(2 * edges.len() as u64)?;
                    child_pairs.extend(
                        edges
                            .iter()
                            .map(|edge| (edge.child, self.store.get_child(target, edge.label))),
                    );
                }
                level -= 1;
                node_pairs = child_pairs.into_iter().collect();
            }
            for &(source, target) in &node_pairs {
                if !self.check_image_inclusion(level, source, event, target)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Returns whether the image of `source` under `relation` is a subset of `target`.
    fn check_image_inclusion(
        &mut self,
        level: Level,
        source: Node,
        relation: RelationId,
        target: Node,
    ) -> SolveResult<bool> {
        if relation == RelationId::IDENTITY && (source == target || target == Node::EMPTY) {
            return Ok(source == target);
        } else if !self.checked_images.insert((source, relation, target)) {
            return Ok(true);
        }
        let edges = self.store.get_edges(source);
        let edge_indices = match self.relations.get_required_label(level, relation) {
            Some(required_label) if edges.first().is_some_and(|edge| edge.label != ANY_VALUE) => {
                edges.partition_point(|edge| edge.label < required_label)
                    ..edges.partition_point(|edge| edge.label <= required_label)
            }
            _ => 0..edges.len(),
        };
        for edge_index in edge_indices {
            self.cx.budget.charge_ticks(2)?;
            let Edge { label, child } = self.store.get_edges(source)[edge_index];
            let check_child = |checker: &mut Self, label, child_relation| {
                ensure_stack(|| {
                    checker.check_image_inclusion(
                        level - 1,
                        child,
                        child_relation,
                        checker.store.get_child(target, label),
                    )
                })
            };
            if self.relations.get_level(relation) < level {
                if !check_child(self, label, relation)? {
                    return Ok(false);
                }
                continue;
            }
            for relation_edge in
                self.relations.compute_edges(self.cx, self.store, relation, label, child)?.iter()
            {
                if !check_child(self, relation_edge.target_label, relation_edge.child)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
