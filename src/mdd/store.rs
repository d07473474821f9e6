//! The node arena and its unique table.
//!
//! Invariants, which `invariants.rs` asserts in debug builds:
//! - The edges of a node are strictly sorted by label, and none points to [`Node::EMPTY`].
//! - The children of a node are exactly one level below it.
//! - No two nodes have the same edges, so equal sets have equal ids.
//! - A garbage-collected node is not used again.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use index_vec::define_index_type;
use rustc_hash::FxBuildHasher;

use super::OperationCache;
use crate::hash::widen_hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub(super) u32);

impl Node {
    /// The empty set, at any level.
    pub const EMPTY: Node = Node(0);
    /// The terminal node: the set that contains only the empty tuple.
    pub const UNIT: Node = Node(1);
}

define_index_type! {
    /// Identifies an edge among those of a node.
    pub struct Label = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

impl Label {
    pub const MIN: Label = Label::from_raw_unchecked(0);
    pub const MAX: Label = Label::from_raw_unchecked(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub label: Label,
    pub child: Node,
}

impl std::hash::Hash for Edge {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.label.raw()) << 32 | u64::from(self.child.0));
    }
}

/// The range of a node in [`MddStore::edges`], and its hash. `edge_count` is 0 only for terminals
/// and free slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeHeader {
    pub edge_offset: u32,
    pub edge_count: u32,
    pub hash: u32,
}

#[derive(Clone)]
pub struct MddStore {
    pub(super) headers: Vec<NodeHeader>,
    pub(super) edges: Vec<Edge>,
    pub(super) unique_table: HashTable<Node>,
    pub(super) free_list: Vec<Node>,
    /// The computed table of the set operations.
    pub(super) cache: OperationCache,
    /// A stack of the edge lists under construction, one per recursive call of a set operation.
    pub(super) scratch_edges: Vec<Edge>,
    /// The memory use above which [`MddStore::is_gc_due`] returns true.
    pub(super) gc_threshold_bytes: usize,
    pub created_node_count: u64,
    /// The distance of each node from [`Node::UNIT`]. Maintained only in debug builds.
    pub(super) heights: Vec<u32>,
}

impl Default for MddStore {
    fn default() -> MddStore {
        MddStore {
            headers: vec![NodeHeader::default(); 2],
            edges: Vec::new(),
            unique_table: HashTable::new(),
            free_list: Vec::new(),
            cache: OperationCache::default(),
            scratch_edges: Vec::new(),
            gc_threshold_bytes: super::garbage_collection::INITIAL_GC_THRESHOLD_BYTES,
            created_node_count: 0,
            heights: Vec::new(),
        }
    }
}

impl MddStore {
    /// Returns the edges of `node`, sorted by label. No child is [`Node::EMPTY`].
    #[inline]
    pub fn get_edges(&self, node: Node) -> &[Edge] {
        self.debug_assert_allocated(node);
        let NodeHeader { edge_offset, edge_count, .. } = self.headers[node.0 as usize];
        &self.edges[edge_offset as usize..][..edge_count as usize]
    }

    /// Returns the child of `node` for `label`, or [`Node::EMPTY`] if there is no such edge.
    pub fn get_child(&self, node: Node, label: Label) -> Node {
        let edges = self.get_edges(node);
        edges
            .binary_search_by_key(&label, |edge| edge.label)
            .map_or(Node::EMPTY, |index| edges[index].child)
    }

    /// Returns whether `set` contains `tuple`, whose labels are in top-down order.
    pub fn contains(&self, set: Node, tuple: impl IntoIterator<Item = Label>) -> bool {
        let follow_edge =
            |node, label| Some(self.get_child(node, label)).filter(|&child| child != Node::EMPTY);
        tuple.into_iter().try_fold(set, follow_edge) == Some(Node::UNIT)
    }

    /// Returns the set that contains only `tuple`, whose labels are in bottom-up order.
    pub fn make_singleton(&mut self, tuple: impl IntoIterator<Item = Label>) -> Node {
        tuple.into_iter().fold(Node::UNIT, |child, label| self.make_node(&[Edge { label, child }]))
    }

    /// Returns the unique node with `edges`, which must satisfy the module's invariants, or
    /// [`Node::EMPTY`] if `edges` is empty.
    pub fn make_node(&mut self, edges: &[Edge]) -> Node {
        if edges.is_empty() {
            return Node::EMPTY;
        }
        self.debug_assert_valid_edges(edges);
        let hash = FxBuildHasher.hash_one(edges) as u32;
        if let Some(existing) = self.find_node(edges, hash) {
            return existing;
        }
        let edge_offset = u32::try_from(self.edges.len()).expect("the edge count must fit in u32");
        self.edges.extend_from_slice(edges);
        let node = self.free_list.pop().unwrap_or_else(|| {
            self.headers.push(NodeHeader::default());
            Node(self.headers.len() as u32 - 1)
        });
        self.headers[node.0 as usize] =
            NodeHeader { edge_offset, edge_count: edges.len() as u32, hash };
        self.insert_unique_node(node);
        self.record_height(node);
        self.created_node_count += 1;
        node
    }

    /// Looks up `edges`, whose hash is `hash`, in the unique table.
    #[inline]
    pub(super) fn find_node(&self, edges: &[Edge], hash: u32) -> Option<Node> {
        self.unique_table.find(widen_hash(hash), |&node| self.get_edges(node) == edges).copied()
    }

    pub(super) fn insert_unique_node(&mut self, node: Node) {
        let get_hash = |node: &Node| widen_hash(self.headers[node.0 as usize].hash);
        self.unique_table.insert_unique(get_hash(&node), node, get_hash);
    }

    /// Returns the number of allocated non-terminal nodes.
    pub fn get_node_count(&self) -> usize {
        self.unique_table.len()
    }

    /// Returns the approximate size of the nodes, edges and unique table, excluding the cache.
    pub fn get_memory_bytes(&self) -> usize {
        size_of_val(&self.edges[..])
            + self.get_node_count() * (size_of::<NodeHeader>() + 2 * size_of::<Node>())
    }
}
