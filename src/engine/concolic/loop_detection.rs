//! Detects constant-stride loops at the end of a path in the region tree.
//!
//! The fingerprint of a region is a hash that is linear in the region's constants. If a loop with
//! period `p` changes them by constant strides, the fingerprints of a node and of its ancestors at
//! distances `p` and `2p` form an arithmetic progression.

use std::hash::{BuildHasher, Hash};

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::regions::{NodeId, ROOT_NODE, Region, RegionNode, RegionTree};
use crate::term::{LinearComparison, LinearForm, Term, TermStore};

const MAX_PERIOD: usize = 128;
/// Longer periods are checked only when the step count is a multiple of this value.
const MAX_SHORT_PERIOD: usize = 8;

/// Identifies a loop independently of the node at which it is detected.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopCandidate {
    pub period: usize,
    /// The difference of the fingerprints over one period.
    fingerprint_stride: u64,
}

#[derive(Default)]
struct NodeRecord {
    fingerprint: u64,
    /// The number of clause steps since the fact clause or the last acceleration.
    step_count: usize,
}

pub struct LoopDetector {
    /// The record of the root is a placeholder.
    node_records: IndexVec<NodeId, NodeRecord>,
    /// The number of detections of each loop since its last successful acceleration.
    occurrence_counts: FxHashMap<LoopCandidate, u32>,
}

impl LoopDetector {
    pub fn new() -> LoopDetector {
        LoopDetector {
            node_records: index_vec![NodeRecord::default()],
            occurrence_counts: FxHashMap::default(),
        }
    }

    /// Must be called once per non-root node, in creation order.
    pub fn record_node(&mut self, terms: &mut TermStore, tree: &RegionTree, node: NodeId) {
        let RegionNode { region, parent, command_id, .. } = &tree.nodes[node];
        let step_count = if *parent != ROOT_NODE && tree.is_clause(*command_id) {
            self.node_records[*parent].step_count + 1
        } else {
            0
        };
        let fingerprint = compute_fingerprint(terms, region);
        self.node_records.push(NodeRecord { fingerprint, step_count });
    }

    /// Returns the loops that end at `node`, shortest period first. A loop whose acceleration fails
    /// is retried with exponential backoff.
    pub fn find_loop_candidates(&mut self, tree: &RegionTree, node: NodeId) -> Vec<LoopCandidate> {
        let step_count = self.node_records[node].step_count;
        let max_period =
            if step_count.is_multiple_of(MAX_SHORT_PERIOD) { MAX_PERIOD } else { MAX_SHORT_PERIOD };
        let fingerprints: Vec<u64> = tree
            .iter_ancestors(node)
            .take(step_count.min(2 * max_period) + 1)
            .map(|ancestor| self.node_records[ancestor].fingerprint)
            .collect();
        let mut candidates = Vec::new();
        for period in 1..fingerprints.len().div_ceil(2) {
            let fingerprint_stride = fingerprints[0].wrapping_sub(fingerprints[period]);
            if fingerprint_stride == fingerprints[period].wrapping_sub(fingerprints[2 * period]) {
                let candidate = LoopCandidate { period, fingerprint_stride };
                let occurrence_count = self.occurrence_counts.entry(candidate).or_default();
                *occurrence_count += 1;
                if occurrence_count.is_power_of_two() {
                    candidates.push(candidate);
                }
            }
        }
        candidates
    }

    /// Resets the backoff of `candidate` and the step count of `node` after an acceleration.
    pub fn record_acceleration(&mut self, node: NodeId, candidate: LoopCandidate) {
        self.occurrence_counts.remove(&candidate);
        self.node_records[node].step_count = 0;
    }
}

fn compute_fingerprint(terms: &mut TermStore, region: &Region) -> u64 {
    let mut fingerprint = compute_nonlinear_hash(region.predicate);
    for (index, &argument) in region.argument_terms.iter().enumerate() {
        let argument_hash = hash_linear_form(index, &LinearForm::from_term(terms, argument));
        fingerprint = fingerprint.wrapping_add(argument_hash);
    }
    if region.constraint == Term::TRUE {
        return fingerprint;
    }
    for literal in terms.collect_conjuncts(region.constraint) {
        let literal_hash = match LinearComparison::from_literal(terms, literal) {
            Some(LinearComparison { form, relation }) => {
                hash_linear_form(usize::MAX - relation as usize, &form)
            }
            // Constants in `mod` and bit-vector literals have no constant stride, and are ignored.
            None => compute_nonlinear_hash(terms.collect_variables(&[literal])),
        };
        fingerprint = fingerprint.wrapping_add(literal_hash);
    }
    fingerprint
}

/// Returns a hash of `salt` and `form` that is an affine function of the constant of `form`.
fn hash_linear_form(salt: usize, form: &LinearForm) -> u64 {
    let monomial_hash = compute_nonlinear_hash((salt, &form.monomials));
    let constant = match form.constant.to_i64() {
        Some(constant) => constant as u64,
        None => compute_nonlinear_hash(&form.constant),
    };
    compute_nonlinear_hash(monomial_hash).wrapping_add(constant.wrapping_mul(monomial_hash | 1))
}

/// Multiplies the FxHash of `value` by a rotation of itself, because FxHash is nearly linear.
fn compute_nonlinear_hash(value: impl Hash) -> u64 {
    let hash = FxBuildHasher.hash_one(value);
    hash.wrapping_mul(hash.rotate_left(29) | 1)
}
