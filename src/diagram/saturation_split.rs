//! Splits the relation of a saturation into the events that are fired at a level and those that are
//! passed to the children.
//!
//! Generalized saturation (Molnár and Majzik, "Saturation Enhanced with Conditional Locality") does
//! not fire an event at a level that it only reads. It passes the cofactor of the event to each
//! child, so the children of one node may be saturated under different relations.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::edge_strategy::EdgeStrategy;
use super::levels::{ANY_VALUE, Level};
use super::node_table::NodeTable;
use super::relation::{RelationId, UnionNode};
use super::relation_store::RelationStore;
use crate::error::SolveResult;
use crate::mdd::Label;
use crate::smt::Context;

#[derive(Clone)]
struct LevelSplit {
    /// The union of the events at the level of the relation.
    top_level_events: RelationId,
    /// The subset of `top_level_events` that is fired from a concrete value.
    writing_events: RelationId,
    /// Whether some of `top_level_events` are not in `writing_events`.
    has_readers: bool,
    lower_events: RelationId,
}

#[derive(Default)]
pub(super) struct SaturationSplitter {
    is_generalized: bool,
    level_splits: IndexVec<RelationId, Option<LevelSplit>>,
    child_relation_cache: FxHashMap<(RelationId, Label), RelationId>,
    /// Maps a relation to the latest root relation whose chain of lower unions contains it.
    root_by_relation: IndexVec<RelationId, RelationId>,
    /// The relation of the current saturation.
    root_relation: RelationId,
}

impl SaturationSplitter {
    pub fn new(is_generalized: bool) -> SaturationSplitter {
        SaturationSplitter { is_generalized, ..SaturationSplitter::default() }
    }

    /// Starts a saturation under `root_relation`.
    pub fn begin_saturation(&mut self, nodes: &NodeTable, root_relation: RelationId) {
        self.root_relation = root_relation;
        self.root_by_relation.resize(nodes.count_nodes(), RelationId::EMPTY);
        let mut relation = root_relation;
        while nodes.get_level(relation) > Level::TERMINAL {
            self.root_by_relation[relation] = root_relation;
            relation = nodes.split_top_level(relation).lower_union;
        }
    }

    /// Returns whether every saturated node at the level of `relation` is closed under it.
    #[inline]
    pub fn is_already_saturated(&self, relation: RelationId) -> bool {
        relation == RelationId::EMPTY
            || self.root_by_relation.get(relation) == Some(&self.root_relation)
    }

    /// Returns the events of `relation` that are fired from `label` at its level. Read-only events
    /// are fired from [`ANY_VALUE`], because a guard refines that label.
    #[inline]
    pub fn get_fired_relation(
        &mut self,
        relations: &mut RelationStore<impl EdgeStrategy>,
        relation: RelationId,
        label: Label,
    ) -> RelationId {
        let split = self.get_level_split(relations, relation);
        if label == ANY_VALUE { split.top_level_events } else { split.writing_events }
    }

    /// Returns the relation that saturates the child under `label` of a node at `level`, when that
    /// node is saturated under `relation`.
    #[inline]
    pub fn get_child_relation(
        &mut self,
        cx: &mut Context,
        relations: &mut RelationStore<impl EdgeStrategy>,
        relation: RelationId,
        level: Level,
        label: Label,
    ) -> SolveResult<RelationId> {
        if relations.get_level(relation) < level {
            return Ok(relation);
        }
        let split = self.get_level_split(relations, relation);
        if label == ANY_VALUE || !split.has_readers {
            return Ok(split.lower_events);
        }
        match self.child_relation_cache.get(&(relation, label)) {
            Some(&cached) => Ok(cached),
            None => self.compute_child_relation(cx, relations, relation, label),
        }
    }

    #[cold]
    fn compute_child_relation(
        &mut self,
        cx: &mut Context,
        relations: &mut RelationStore<impl EdgeStrategy>,
        relation: RelationId,
        label: Label,
    ) -> SolveResult<RelationId> {
        let UnionNode { top_level_members, lower_union } =
            relations.nodes.split_top_level(relation);
        let mut child_events = vec![lower_union];
        for &member in relations.select_members(relation, &top_level_members, label).iter() {
            if relations.is_read_only(member) {
                child_events.push(relations.compute_read_child(cx, member, label)?);
            }
        }
        child_events.retain(|&event| event != RelationId::IDENTITY);
        let child_relation = relations.make_union(child_events);
        self.child_relation_cache.insert((relation, label), child_relation);
        Ok(child_relation)
    }

    #[inline]
    fn get_level_split(
        &mut self,
        relations: &mut RelationStore<impl EdgeStrategy>,
        relation: RelationId,
    ) -> &LevelSplit {
        if self.level_splits.len() <= relation.index() {
            self.level_splits.resize(relations.nodes.count_nodes(), None);
        }
        self.level_splits[relation].get_or_insert_with(|| {
            let UnionNode { top_level_members, lower_union } =
                relations.nodes.split_top_level(relation);
            let (readers, writers): (Vec<RelationId>, Vec<RelationId>) = top_level_members
                .iter()
                .partition(|&&member| self.is_generalized && relations.is_read_only(member));
            LevelSplit {
                top_level_events: relations.make_union(top_level_members.iter().copied()),
                writing_events: relations.make_union(writers),
                has_readers: !readers.is_empty(),
                lower_events: lower_union,
            }
        })
    }
}
