//! The priority queue of proof obligations.
//!
//! Obligations are never deleted, and the heap uses lazy deletion: an entry is stale if its level
//! differs from its obligation's. A parent precedes its children in `obligations`, and a child
//! inherits its parent's conjecture. An obligation's level is positive, finite and non-decreasing,
//! and a reached obligation is never enqueued again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type};

use super::encoding::{ClauseId, PredicateId};
use super::frames::{INFINITE_LEVEL, Level, ZERO_LEVEL};
use crate::term::Term;

/// A conjecture is abandoned once it has generated this many child obligations.
const MAX_OBLIGATIONS_PER_CONJECTURE: usize = 10;

define_index_type! { pub struct ObligationId = usize; }
define_index_type! { pub struct ConjectureId = usize; }

/// The obligation to show that no fact in `cube` has a derivation of height at most `level`.
#[derive(Clone)]
pub struct ProofObligation {
    pub predicate_id: PredicateId,
    pub cube: Rc<[Term]>,
    pub level: Level,
    pub parent: Option<ParentLink>,
    /// The conjecture at the root of the obligation's tree, or `None` if the root is the query.
    pub conjecture_id: Option<ConjectureId>,
    /// The distance from that root.
    pub depth: u32,
    pub is_reached: bool,
}

/// The state from which the parent's derivation resumes once the child is reached.
#[derive(Clone)]
pub struct ParentLink {
    pub obligation_id: ObligationId,
    pub clause_id: ClauseId,
    /// For each premise of the clause, whether it is in a reach fact once the child is reached.
    pub is_premise_reached: Vec<bool>,
}

#[derive(Default)]
pub struct ObligationQueue {
    pub obligations: IndexVec<ObligationId, ProofObligation>,
    /// Ordered by lowest level, then by most recent creation.
    heap: BinaryHeap<(Reverse<Level>, ObligationId)>,
    /// The number of child obligations that each conjecture may still generate.
    conjecture_budgets: IndexVec<ConjectureId, usize>,
}

impl ObligationQueue {
    /// Enqueues an obligation without a parent.
    pub fn add_root(
        &mut self,
        predicate_id: PredicateId,
        cube: Vec<Term>,
        level: Level,
        conjecture_id: Option<ConjectureId>,
    ) {
        let obligation_id = self.obligations.push(ProofObligation {
            predicate_id,
            cube: cube.into(),
            level,
            parent: None,
            conjecture_id,
            depth: 0,
            is_reached: false,
        });
        self.enqueue_obligation(obligation_id, level);
    }

    /// Enqueues `cube` as a conjecture: a root obligation that is allowed to be reachable.
    pub fn add_conjecture(&mut self, predicate_id: PredicateId, cube: Vec<Term>, level: Level) {
        let conjecture_id = self.conjecture_budgets.push(MAX_OBLIGATIONS_PER_CONJECTURE);
        self.add_root(predicate_id, cube, level, Some(conjecture_id));
    }

    /// Requeues the obligation of `parent`, and enqueues a child of it one level lower.
    pub fn add_child(&mut self, predicate_id: PredicateId, cube: Vec<Term>, parent: ParentLink) {
        let ProofObligation { level, conjecture_id, depth, .. } =
            self.obligations[parent.obligation_id];
        if let Some(conjecture_id) = conjecture_id {
            let budget = &mut self.conjecture_budgets[conjecture_id];
            *budget = budget.saturating_sub(1);
        }
        self.enqueue_obligation(parent.obligation_id, level);
        let child_id = self.obligations.push(ProofObligation {
            predicate_id,
            cube: cube.into(),
            level: level - 1,
            parent: Some(parent),
            conjecture_id,
            depth: depth + 1,
            is_reached: false,
        });
        self.enqueue_obligation(child_id, level - 1);
    }

    /// Sets the obligation's level to `level`, and inserts it into the heap.
    pub fn enqueue_obligation(&mut self, obligation_id: ObligationId, level: Level) {
        let obligation = &mut self.obligations[obligation_id];
        debug_assert!(!obligation.is_reached, "obligation {obligation_id:?} is already reached");
        debug_assert!(
            ZERO_LEVEL < level && level < INFINITE_LEVEL,
            "obligation {obligation_id:?} has level {level:?}, expected a positive finite level"
        );
        debug_assert!(
            obligation.level <= level,
            "the level of obligation {obligation_id:?} decreases from {:?} to {level:?}",
            obligation.level
        );
        obligation.level = level;
        self.heap.push((Reverse(level), obligation_id));
    }

    /// Returns the next obligation, skipping stale entries, reached obligations and abandoned
    /// conjectures.
    pub fn pop_obligation(&mut self) -> Option<ObligationId> {
        while let Some((Reverse(level), obligation_id)) = self.heap.pop() {
            let obligation = &self.obligations[obligation_id];
            debug_assert!(
                level <= obligation.level,
                "heap level {level:?} exceeds level {:?} of obligation {obligation_id:?}",
                obligation.level
            );
            let has_budget = obligation
                .conjecture_id
                .is_none_or(|conjecture_id| self.conjecture_budgets[conjecture_id] > 0);
            if obligation.level == level && !obligation.is_reached && has_budget {
                return Some(obligation_id);
            }
        }
        None
    }
}
