//! Read access to the expanded part of a relation, for graph output.

use rustc_hash::FxHashMap;

use super::relation::{RelationId, RelationNode};
use super::relation_store::RelationStore;
use crate::mdd::Label;
use crate::term::Term;

/// A computed edge of a formula node. The field order defines the sort order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ExpandedEdge {
    pub source_label: Label,
    pub target_label: Label,
    pub child: RelationId,
}

impl RelationStore {
    /// Returns the formula of `relation`, which must be a formula node.
    pub fn get_formula_term(&self, relation: RelationId) -> Term {
        self.nodes.get_formula_node(relation).term
    }

    /// Returns the sorted cached edges of each formula node.
    pub fn collect_expanded_edges(&self) -> FxHashMap<RelationId, Vec<ExpandedEdge>> {
        let mut edges_by_writer = FxHashMap::<RelationId, Vec<_>>::default();
        for ((writer, _), edges) in &self.strategy.edges_by_projection {
            edges_by_writer.entry(*writer).or_default().extend_from_slice(edges);
        }
        let mut edges_by_node = FxHashMap::<RelationId, Vec<ExpandedEdge>>::default();
        for (&(relation, source_label), outgoing_edges) in &self.edge_cache {
            if !matches!(self.nodes.get_node(relation), RelationNode::Formula(_)) {
                continue;
            }
            let writers = outgoing_edges.lookahead_nodes.iter();
            let lookahead_edges =
                writers.filter_map(|writer| edges_by_writer.get(writer)).flatten();
            let edges = outgoing_edges.fixed_edges.iter().chain(lookahead_edges).map(|edge| {
                ExpandedEdge { source_label, target_label: edge.target_label, child: edge.child }
            });
            edges_by_node.entry(relation).or_default().extend(edges);
        }
        for edges in edges_by_node.values_mut() {
            edges.sort_unstable();
            edges.dedup();
        }
        edges_by_node
    }
}
