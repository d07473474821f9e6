//! The arena of clauses with three or more literals, and the deletion policy for learned clauses.
//!
//! The glue (LBD) of a learned clause is the number of distinct decision levels among its literals;
//! see Audemard and Simon, "Predicting Learnt Clauses Quality in Modern SAT Solvers".

use std::cmp::Reverse;

use super::Lit;

index_vec::define_index_type! {
    /// The offset of a clause's header in the arena.
    pub struct ClauseRef = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// The number of header words before a clause's literals: its length, then its glue (0 if
/// irredundant).
pub const HEADER_LEN: usize = 2;
const GLUE_OFFSET: usize = 1;
/// Set in the glue word of a clause that was learned or resolved with since the last reduction.
const USED_FLAG: u32 = 1 << 31;
/// Learned clauses with at most this glue are never deleted.
const MAX_CORE_GLUE: u32 = 2;
/// The number of learned clauses before the first reduction.
const INITIAL_REDUCE_INTERVAL: usize = 1500;
const REDUCE_INTERVAL_INCREMENT: usize = 200;

#[derive(Default)]
pub struct ClauseDb {
    /// Headers and literals. Header words are stored as `Lit` too.
    arena: Vec<Lit>,
    /// The number of clauses learned since the last reduction.
    recent_learned_count: usize,
    reduction_count: usize,
}

impl ClauseDb {
    /// Appends the clause `literals` and returns its reference. `glue` is `None` if it is
    /// irredundant.
    pub fn add_clause(&mut self, literals: &[Lit], glue: Option<u32>) -> ClauseRef {
        let offset =
            u32::try_from(self.arena.len()).expect("the clause arena has fewer than 2^32 words");
        self.arena
            .extend([Lit(literals.len() as u32), Lit(glue.map_or(0, |glue| glue | USED_FLAG))]);
        self.arena.extend_from_slice(literals);
        self.recent_learned_count += usize::from(glue.is_some());
        ClauseRef::from_raw(offset)
    }

    #[inline]
    pub fn get_literals(&self, clause_ref: ClauseRef) -> &[Lit] {
        &self.arena[clause_ref.index() + HEADER_LEN..][..self.get_clause_len(clause_ref)]
    }

    #[inline]
    pub fn get_literals_mut(&mut self, clause_ref: ClauseRef) -> &mut [Lit] {
        let clause_len = self.get_clause_len(clause_ref);
        &mut self.arena[clause_ref.index() + HEADER_LEN..][..clause_len]
    }

    #[inline]
    fn get_clause_len(&self, clause_ref: ClauseRef) -> usize {
        self.arena[clause_ref.index()].to_index()
    }

    fn get_glue(&self, clause_ref: ClauseRef) -> u32 {
        self.arena[clause_ref.index() + GLUE_OFFSET].0 & !USED_FLAG
    }

    fn is_used(&self, clause_ref: ClauseRef) -> bool {
        self.arena[clause_ref.index() + GLUE_OFFSET].0 & USED_FLAG != 0
    }

    pub fn mark_used(&mut self, clause_ref: ClauseRef) {
        self.arena[clause_ref.index() + GLUE_OFFSET].0 |= USED_FLAG;
    }

    pub fn is_reduction_due(&self) -> bool {
        self.recent_learned_count
            > INITIAL_REDUCE_INTERVAL + REDUCE_INTERVAL_INCREMENT * self.reduction_count
    }

    /// Starts a reduction: empties the arena and returns a database with the previous clauses.
    pub fn take_arena(&mut self) -> ClauseDb {
        let empty_db = ClauseDb {
            arena: Vec::with_capacity(self.arena.len()),
            recent_learned_count: 0,
            reduction_count: self.reduction_count + 1,
        };
        std::mem::replace(self, empty_db)
    }

    /// Ends a reduction: clears `USED_FLAG` in every clause and resets `recent_learned_count`.
    pub fn clear_used_flags(&mut self) {
        self.recent_learned_count = 0;
        for clause_ref in self.iter_clause_refs().collect::<Vec<_>>() {
            self.arena[clause_ref.index() + GLUE_OFFSET].0 &= !USED_FLAG;
        }
    }

    /// Returns the literals and glue of each clause that a reduction retains. It deletes half of
    /// the clauses with glue above `MAX_CORE_GLUE`: unused ones first, then by highest glue, then
    /// oldest.
    pub fn iter_retained_clauses(&self) -> impl Iterator<Item = (&[Lit], Option<u32>)> {
        let is_deletable = |clause_ref: ClauseRef| self.get_glue(clause_ref) > MAX_CORE_GLUE;
        let get_deletion_rank = |clause_ref: ClauseRef| {
            (!self.is_used(clause_ref), self.get_glue(clause_ref), Reverse(clause_ref))
        };
        let candidates = self.iter_clause_refs().filter(|&clause_ref| is_deletable(clause_ref));
        let mut ranks: Vec<_> = candidates.map(get_deletion_rank).collect();
        let median_index = ranks.len() / 2;
        let median_rank = (median_index > 0).then(|| *ranks.select_nth_unstable(median_index).1);
        self.iter_clause_refs()
            .filter(move |&clause_ref| {
                !is_deletable(clause_ref)
                    || median_rank.is_none_or(|median| get_deletion_rank(clause_ref) < median)
            })
            .map(|clause_ref| {
                (
                    self.get_literals(clause_ref),
                    Some(self.get_glue(clause_ref)).filter(|&glue| glue > 0),
                )
            })
    }

    pub fn iter_clause_refs(&self) -> impl Iterator<Item = ClauseRef> {
        let to_clause_ref =
            |offset: usize| (offset < self.arena.len()).then_some(ClauseRef::new(offset));
        std::iter::successors(to_clause_ref(0), move |&clause_ref| {
            to_clause_ref(clause_ref.index() + HEADER_LEN + self.get_clause_len(clause_ref))
        })
    }
}
