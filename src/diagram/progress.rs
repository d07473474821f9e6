//! The state and node counts that the progress line displays during a search.

use rustc_hash::FxHashMap;

use crate::limits::Budget;
use crate::mdd::{MddStore, Node};
use crate::stack::ensure_stack;

/// The minimum number of nodes that are built between two updates.
const MIN_UPDATE_INTERVAL: u64 = 1 << 15;

/// Counting states traverses the diagram, so the update interval grows with the node count.
#[derive(Default)]
pub(super) struct ProgressReporter {
    next_update_node_count: u64,
}

impl ProgressReporter {
    pub fn is_update_due(&self, built_node_count: u64) -> bool {
        built_node_count >= self.next_update_node_count
    }

    /// Displays the total size of `sets`, which are disjoint sets of reached states or substates.
    #[cold]
    pub fn update_gauges(
        &mut self,
        budget: &Budget,
        store: &MddStore,
        built_node_count: u64,
        sets: &[Node],
    ) {
        self.next_update_node_count =
            built_node_count + MIN_UPDATE_INTERVAL + 8 * store.get_node_count() as u64;
        if budget.is_progress_displayed() {
            let mut cache = FxHashMap::from_iter([(Node::UNIT, 1.0)]);
            let state_count = sets.iter().map(|&set| count_paths(store, set, &mut cache)).sum();
            budget.update_gauge("states", state_count);
            budget.update_gauge("nodes", store.get_node_count() as f64);
        }
    }
}

fn count_paths(store: &MddStore, node: Node, cache: &mut FxHashMap<Node, f64>) -> f64 {
    if let Some(&path_count) = cache.get(&node) {
        return path_count;
    }
    let edges = store.get_edges(node).iter();
    let path_count = edges.map(|edge| ensure_stack(|| count_paths(store, edge.child, cache))).sum();
    cache.insert(node, path_count);
    path_count
}
