//! Assertions of the invariants of [`MddStore`]. Each function is a no-op in release builds.
//!
//! The cost is constant per edge, so the assertions do not change the complexity of any operation.

use super::{Edge, MddStore, Node};

impl MddStore {
    /// Asserts that `node` is not on the free list. A stale id whose slot has been reused is
    /// detected only by the level assertions.
    #[inline]
    pub(super) fn debug_assert_allocated(&self, node: Node) {
        debug_assert!(
            node <= Node::UNIT || self.headers[node.0 as usize].edge_count > 0,
            "{node:?} is used after garbage collection"
        );
    }

    /// Asserts that `left` and `right` are allocated, and at the same level unless one is empty.
    #[inline]
    pub(super) fn debug_assert_same_level(&self, left: Node, right: Node) {
        self.debug_assert_allocated(left);
        self.debug_assert_allocated(right);
        debug_assert!(
            left == Node::EMPTY
                || right == Node::EMPTY
                || self.get_height(left) == self.get_height(right),
            "{left:?} and {right:?} are at different levels: heights {} and {}",
            self.get_height(left),
            self.get_height(right)
        );
    }

    /// Asserts that `edges` are strictly sorted by label, and that their children are non-empty,
    /// allocated and at the same level.
    #[inline]
    pub(super) fn debug_assert_valid_edges(&self, edges: &[Edge]) {
        if cfg!(debug_assertions) {
            assert!(
                edges.is_sorted_by(|left, right| left.label < right.label),
                "edge labels are not strictly increasing: {edges:?}"
            );
            for edge in edges {
                assert_ne!(edge.child, Node::EMPTY, "{edge:?} points to the empty node");
                self.debug_assert_same_level(edges[0].child, edge.child);
            }
        }
    }

    /// Asserts that every non-terminal node is either on the free list or the unique table's entry
    /// for its edges, which are valid and lead exactly one level down.
    pub(super) fn debug_assert_valid_store(&self) {
        if cfg!(debug_assertions) {
            assert_eq!(
                self.unique_table.len() + self.free_list.len(),
                self.headers.len() - 2,
                "the unique table and the free list must partition the non-terminal nodes"
            );
            for &node in &self.unique_table {
                let edges = self.get_edges(node);
                self.debug_assert_valid_edges(edges);
                assert_eq!(
                    self.get_height(node),
                    self.get_height(edges[0].child) + 1,
                    "the children of {node:?} must be exactly one level below it"
                );
                assert_eq!(
                    self.find_node(edges, self.headers[node.0 as usize].hash),
                    Some(node),
                    "{node:?} must be the only node with edges {edges:?}"
                );
            }
        }
    }

    /// Stores the height of the newly allocated `node`, for the level assertions.
    #[inline]
    pub(super) fn record_height(&mut self, node: Node) {
        if cfg!(debug_assertions) {
            self.heights.resize(self.headers.len(), 0);
            self.heights[node.0 as usize] = self.get_height(self.get_edges(node)[0].child) + 1;
        }
    }

    fn get_height(&self, node: Node) -> u32 {
        if node == Node::UNIT { 0 } else { self.heights[node.0 as usize] }
    }
}
