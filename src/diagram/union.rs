//! Hash-consed unions of relations, which are expanded lazily like formula nodes.
//!
//! The edges of a union that have the same target label can be merged into one edge to another
//! union. Events that start at the same level then share one traversal of a set.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::label_index::{LabelIndex, MIN_INDEXED_COUNT};
use super::levels::{ANY_VALUE, Level};
use super::node_table::{NodeHeader, NodeTable};
use super::relation::{RelationEdge, RelationId, RelationNode, UnionNode};
use crate::mdd::Label;

pub(super) struct UnionTable {
    /// Whether edges with the same target label are merged. This usually saves time, but can
    /// create exponentially many unions.
    merges_edges: bool,
    interned_unions: FxHashMap<UnionNode, RelationId>,
    /// An index of the top-level members of each large union.
    member_indexes: FxHashMap<RelationId, LabelIndex>,
}

impl UnionTable {
    pub fn new(merges_edges: bool) -> UnionTable {
        UnionTable {
            merges_edges,
            interned_unions: FxHashMap::default(),
            member_indexes: FxHashMap::default(),
        }
    }

    /// Returns the union of `members`, with nested unions flattened and grouped by level.
    pub fn make_union(
        &mut self,
        nodes: &mut NodeTable,
        members: impl IntoIterator<Item = RelationId>,
    ) -> RelationId {
        let mut pending: BTreeSet<_> =
            members.into_iter().map(|member| (nodes.get_level(member), member)).collect();
        let mut level_groups = Vec::new();
        loop {
            pending.remove(&(Level::TERMINAL, RelationId::EMPTY));
            let Some(&(level, _)) = pending.last().filter(|_| pending.len() > 1) else { break };
            let mut group = Vec::new();
            for (_, member) in pending.split_off(&(level, RelationId::EMPTY)) {
                let UnionNode { top_level_members, lower_union } = nodes.split_top_level(member);
                group.extend_from_slice(&top_level_members);
                pending.insert((nodes.get_level(lower_union), lower_union));
            }
            group.sort_unstable();
            group.dedup();
            level_groups.push(group);
        }
        let mut relation = pending.first().map_or(RelationId::EMPTY, |&(_, member)| member);
        for group in level_groups.into_iter().rev() {
            relation = match (&group[..], relation) {
                (&[member], RelationId::EMPTY) => member,
                _ => self.intern_union(
                    nodes,
                    UnionNode { top_level_members: group.into(), lower_union: relation },
                ),
            };
        }
        relation
    }

    fn intern_union(&mut self, nodes: &mut NodeTable, union: UnionNode) -> RelationId {
        if let Some(&relation) = self.interned_unions.get(&union) {
            return relation;
        }
        let level = nodes.get_level(union.top_level_members[0]);
        let header = NodeHeader { level, required_label: ANY_VALUE };
        let relation = nodes.push_node(RelationNode::Union(union.clone()), header);
        self.interned_unions.insert(union, relation);
        relation
    }

    /// Returns a subsequence of `members` that includes all that accept `label`. `members` must be
    /// the top-level members of `union`.
    pub fn select_members(
        &mut self,
        nodes: &NodeTable,
        union: RelationId,
        members: &Rc<[RelationId]>,
        label: Label,
    ) -> Rc<[RelationId]> {
        if members.len().min(label.index()) < MIN_INDEXED_COUNT {
            return members.clone();
        }
        let member_index = self
            .member_indexes
            .entry(union)
            .or_insert_with(|| LabelIndex::new(nodes, members.iter().copied()));
        let indices = member_index.find_accepting_relations([(nodes.get_level(union), label)]);
        indices.into_iter().map(|index| members[index]).collect()
    }

    /// Returns `edges` sorted and deduplicated, with one edge per target label if `merges_edges`.
    pub fn merge_edges(
        &mut self,
        nodes: &mut NodeTable,
        mut edges: Vec<RelationEdge>,
    ) -> Vec<RelationEdge> {
        edges.sort_unstable();
        edges.dedup();
        if !self.merges_edges {
            return edges;
        }
        let merge_group = |group: &[RelationEdge]| RelationEdge {
            target_label: group[0].target_label,
            child: self.make_union(nodes, group.iter().map(|edge| edge.child)),
        };
        let groups = edges.chunk_by(|left, right| left.target_label == right.target_label);
        groups.map(merge_group).collect()
    }
}
