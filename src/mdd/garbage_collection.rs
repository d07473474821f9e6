//! Mark-and-sweep garbage collection. Live nodes retain their ids; the edge arena is compacted.

use super::operations::PROJECTION;
use super::store::NodeHeader;
use super::{MddStore, Node, OperationCache};

/// Small in unit tests, so that they trigger frequent collections.
pub(super) const INITIAL_GC_THRESHOLD_BYTES: usize = if cfg!(test) { 1 << 9 } else { 8 << 20 };

impl MddStore {
    /// Returns whether memory use exceeds `gc_threshold_bytes`.
    #[inline]
    pub fn is_gc_due(&self) -> bool {
        self.get_memory_bytes() > self.gc_threshold_bytes
    }

    /// Frees the nodes that are unreachable from `roots`. The result of a `product_cache` entry
    /// with a live operand is also a root, because recomputing a saturated node can take
    /// exponential time.
    pub fn collect_garbage(
        &mut self,
        roots: impl IntoIterator<Item = Node>,
        product_cache: &mut OperationCache,
    ) {
        let mut marks = vec![false; self.headers.len()];
        self.mark_reachable(
            roots.into_iter().chain([Node::EMPTY, Node::UNIT]).collect(),
            &mut marks,
        );
        let live_entries =
            product_cache.iter_entries().filter(|entry| marks[entry.get_operand().0 as usize]);
        self.mark_reachable(live_entries.map(|entry| entry.result).collect(), &mut marks);

        let is_live = |node: Node| marks[node.0 as usize];
        product_cache.retain(|entry| is_live(entry.get_operand()) && is_live(entry.result));
        self.cache.retain(|entry| {
            let (left, right, operation) = entry.key;
            is_live(left)
                && is_live(entry.result)
                && (operation == PROJECTION || is_live(Node(right)))
        });

        let (mut live_nodes, dead_nodes): (Vec<Node>, Vec<Node>) =
            (2..self.headers.len() as u32).rev().map(Node).partition(|&node| is_live(node));
        for node in &dead_nodes {
            self.headers[node.0 as usize] = NodeHeader::default();
        }
        self.free_list = dead_nodes;
        self.unique_table.clear();
        live_nodes.sort_unstable_by_key(|node| self.headers[node.0 as usize].edge_offset);
        let mut next_offset = 0;
        for node in live_nodes {
            let header = &mut self.headers[node.0 as usize];
            self.edges.copy_within(
                header.edge_offset as usize..(header.edge_offset + header.edge_count) as usize,
                next_offset as usize,
            );
            header.edge_offset = next_offset;
            next_offset += header.edge_count;
            self.insert_unique_node(node);
        }
        self.edges.truncate(next_offset as usize);
        self.gc_threshold_bytes = self.gc_threshold_bytes.max(2 * self.get_memory_bytes());
        self.debug_assert_valid_store();
    }

    /// Sets `marks` for every node that is reachable from a node in `worklist`.
    fn mark_reachable(&self, mut worklist: Vec<Node>, marks: &mut [bool]) {
        worklist.retain(|node| !std::mem::replace(&mut marks[node.0 as usize], true));
        while let Some(node) = worklist.pop() {
            let children = self.get_edges(node).iter().map(|edge| edge.child);
            worklist.extend(
                children.filter(|child| !std::mem::replace(&mut marks[child.0 as usize], true)),
            );
        }
    }
}
