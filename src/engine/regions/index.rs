//! Hash index for containment lookups, keyed by the constant arguments of the regions.

use std::hash::{Hash, Hasher};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHasher};

use super::{NodeId, Region};
use crate::term::{FunctionId, Term, TermStore};

/// A lookup scans at most this many regions per bucket, newest first.
const MAX_BUCKET_SCAN_LENGTH: usize = 200;

#[derive(Default)]
pub struct RegionIndex {
    /// For each predicate, the distinct masks of constant arguments among its regions.
    constant_masks: FxHashMap<Option<FunctionId>, Vec<Vec<bool>>>,
    /// The newest node for each bucket key.
    bucket_heads: FxHashMap<u64, NodeId>,
    /// For each node, the next older node in its bucket.
    next_in_bucket: IndexVec<NodeId, Option<NodeId>>,
}

impl RegionIndex {
    /// Indexes `region` under the next node id. Must be called once per node, in creation order.
    pub fn add_region(&mut self, terms: &TermStore, region: &Region) {
        let mask: Vec<bool> =
            region.argument_terms.iter().map(|&term| terms.is_value(term)).collect();
        let key = compute_bucket_key(region.predicate, &mask, &region.argument_terms);
        let previous_head = self.bucket_heads.insert(key, self.next_in_bucket.next_idx());
        self.next_in_bucket.push(previous_head);
        let masks = self.constant_masks.entry(region.predicate).or_default();
        if !masks.contains(&mask) {
            masks.push(mask);
        }
    }

    /// Returns the nodes whose regions may contain `state`, and the cost of the lookup in ticks.
    pub fn find_candidates(
        &self,
        predicate: Option<FunctionId>,
        state: &[Term],
    ) -> (Vec<NodeId>, u64) {
        let masks = self.constant_masks.get(&predicate).map_or(&[][..], Vec::as_slice);
        let iter_bucket = |mask: &Vec<bool>| {
            let head = self.bucket_heads.get(&compute_bucket_key(predicate, mask, state)).copied();
            std::iter::successors(head, |&node| self.next_in_bucket[node])
                .take(MAX_BUCKET_SCAN_LENGTH)
        };
        let candidates = masks.iter().flat_map(iter_bucket).collect();
        (candidates, (masks.len() * (5 + state.len() / 4)) as u64)
    }
}

/// Hashes `predicate` and the elements of `args` that `mask` selects.
fn compute_bucket_key(predicate: Option<FunctionId>, mask: &[bool], args: &[Term]) -> u64 {
    let mut hasher = FxHasher::default();
    predicate.hash(&mut hasher);
    for (is_constant, arg) in mask.iter().zip(args) {
        is_constant.then_some(arg).hash(&mut hasher);
    }
    hasher.finish()
}
