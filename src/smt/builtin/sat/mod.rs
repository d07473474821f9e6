//! The CDCL core: the trail, unit propagation with two watched literals, and backtracking, as in
//! Eén and Sörensson, "An Extensible SAT-solver".
//!
//! The caller makes all decisions. Components with state that depends on the trail backtrack
//! lazily, to the length that [`SatSolver::take_min_trail_len`] returns.
//!
//! Invariants:
//! - Decision levels are non-decreasing along the trail, which contains exactly the true literals.
//! - The reason of an implied literal is a clause whose other literals were falsified before it.
//! - A clause is in the watch lists of its first two literals. A binary clause is stored only
//!   there.
//! - After propagation without a conflict, a clause with a false watched literal has a true
//!   literal.

mod analyze_conflict;
mod clause_db;
mod invariants;
mod literal;
#[cfg(test)]
mod tests;
mod vsids;

use std::cmp::Reverse;

use index_vec::IndexVec;
use smallvec::SmallVec;

use analyze_conflict::ConflictAnalysis;
use clause_db::{ClauseDb, ClauseRef, HEADER_LEN};
pub use literal::{Lit, SatVar};
use vsids::Vsids;

/// The antecedent of an assignment.
#[derive(Clone, Copy)]
enum Reason {
    /// A decision or an assumption, or a unit clause at level 0.
    Decision,
    /// A binary clause, given by its false literal.
    Binary(Lit),
    /// A long clause, whose first literal is the implied one.
    Clause(ClauseRef),
    /// A theory propagation, whose false literals are `SatSolver::explanations[start..end]`.
    Theory { start: u32, end: u32 },
}

#[derive(Clone, Copy)]
struct Assignment {
    level: u32,
    reason: Reason,
}

#[derive(Clone, Copy)]
struct Watch {
    /// Another literal of the clause. If it is true, propagation does not load the clause.
    blocker: Lit,
    clause_ref: ClauseRef,
}

/// The `clause_ref` of a binary clause, whose other literal is the watch's `blocker`.
const BINARY_CLAUSE_REF: ClauseRef = ClauseRef::from_raw_unchecked(u32::MAX);

/// The lengths of the trail and of the explanation stack at the start of a decision level.
#[derive(Clone, Copy)]
struct LevelStart {
    trail_len: usize,
    explanations_len: usize,
}

#[derive(Default)]
pub struct SatSolver {
    /// The current value of each literal.
    values: Vec<Option<bool>>,
    /// For each literal, the clauses to visit when it becomes false.
    watches: Vec<SmallVec<[Watch; 4]>>,
    /// The level and reason of each variable; stale while the variable is unassigned.
    assignments: IndexVec<SatVar, Assignment>,
    /// The most recent value of each variable (phase saving).
    saved_phases: IndexVec<SatVar, bool>,
    clause_db: ClauseDb,
    vsids: Vsids,
    pub trail: Vec<Lit>,
    /// One entry for each decision level above 0.
    level_starts: Vec<LevelStart>,
    /// The stack of the reason literals of theory propagations.
    explanations: Vec<Lit>,
    /// The length of the trail prefix that unit propagation has processed.
    propagated_count: usize,
    min_trail_len: usize,
    analysis: ConflictAnalysis,
    /// The falsified clause, after propagation has found a conflict.
    pub conflict_clause: Vec<Lit>,
    /// Whether the clauses are unsatisfiable without assumptions.
    pub is_unsat: bool,
    /// The number of theory explanations that conflict analysis has resolved with. The caller
    /// resets it.
    pub used_explanation_count: u64,
    /// Ticks that the caller has not yet charged to the budget.
    pub ticks: u64,
}

impl SatSolver {
    pub fn new() -> SatSolver {
        let mut sat = SatSolver::default();
        let true_literal = sat.add_variable(true);
        sat.assign_literal(true_literal, Reason::Decision);
        sat
    }

    /// Adds a variable whose saved phase is `phase`, and returns its positive literal.
    pub fn add_variable(&mut self, phase: bool) -> Lit {
        let literal =
            Lit(u32::try_from(self.values.len()).expect("the variable count is below 2^31"));
        self.values.extend([None; 2]);
        self.watches.extend([SmallVec::new(), SmallVec::new()]);
        self.assignments.push(Assignment { level: 0, reason: Reason::Decision });
        self.saved_phases.push(phase);
        self.ticks += 10;
        literal
    }

    pub fn get_variable_count(&self) -> usize {
        self.saved_phases.len()
    }

    #[inline]
    pub fn get_value(&self, literal: Lit) -> Option<bool> {
        self.values[literal.to_index()]
    }

    /// Returns the current value of `literal`, or its saved phase if it is unassigned.
    #[inline]
    pub fn get_phase(&self, literal: Lit) -> bool {
        self.saved_phases[literal.to_variable()] == literal.is_positive()
    }

    /// Returns the constant value of `literal` if it is assigned at level 0, and `literal`
    /// otherwise.
    #[inline]
    pub fn simplify_literal(&self, literal: Lit) -> Lit {
        match self.get_value(literal) {
            Some(value) if self.get_literal_level(literal) == 0 => Lit::TRUE.with_polarity(value),
            _ => literal,
        }
    }

    pub fn get_decision_level(&self) -> usize {
        self.level_starts.len()
    }

    #[inline]
    fn get_literal_level(&self, literal: Lit) -> usize {
        self.assignments[literal.to_variable()].level as usize
    }

    /// Starts a decision level and assigns `literal`, which must not be false. If `literal` is
    /// already true, the level is empty.
    pub fn decide_literal(&mut self, literal: Lit) {
        debug_assert_ne!(self.get_value(literal), Some(false), "decision {literal:?} is false");
        self.level_starts.push(LevelStart {
            trail_len: self.trail.len(),
            explanations_len: self.explanations.len(),
        });
        if self.get_value(literal).is_none() {
            self.assign_literal(literal, Reason::Decision);
        }
    }

    /// Assigns the unassigned `literal`, which the true literals `premises` imply in the theory.
    pub fn assign_theory_literal(&mut self, literal: Lit, premises: impl Iterator<Item = Lit>) {
        let start = self.explanations.len() as u32;
        self.explanations.extend(premises.map(|premise| !premise));
        let end = self.explanations.len() as u32;
        self.assign_literal(literal, Reason::Theory { start, end });
    }

    #[inline]
    fn assign_literal(&mut self, literal: Lit, reason: Reason) {
        debug_assert_eq!(self.get_value(literal), None, "{literal:?} is already assigned");
        debug_assert!(self.is_valid_reason(literal, &reason), "invalid reason of {literal:?}");
        self.values[literal.to_index()] = Some(true);
        self.values[(!literal).to_index()] = Some(false);
        self.saved_phases[literal.to_variable()] = literal.is_positive();
        self.assignments[literal.to_variable()] =
            Assignment { level: self.get_decision_level() as u32, reason };
        self.trail.push(literal);
    }

    /// Unassigns all literals above decision level `level`.
    pub fn backtrack_to_level(&mut self, level: usize) {
        let Some(&LevelStart { trail_len, explanations_len }) = self.level_starts.get(level) else {
            return;
        };
        for literal in self.trail.drain(trail_len..) {
            self.values[literal.to_index()] = None;
            self.values[(!literal).to_index()] = None;
            self.vsids.reinsert_variable(literal.to_variable());
        }
        self.level_starts.truncate(level);
        self.explanations.truncate(explanations_len);
        self.propagated_count = self.propagated_count.min(trail_len);
        self.min_trail_len = self.min_trail_len.min(trail_len);
    }

    /// Returns the minimum length of the trail since the previous call.
    pub fn take_min_trail_len(&mut self) -> usize {
        std::mem::replace(&mut self.min_trail_len, usize::MAX).min(self.trail.len())
    }

    /// Returns the most active unassigned variable of the VSIDS heap, in its saved phase.
    pub fn pick_branch_literal(&mut self) -> Option<Lit> {
        loop {
            let variable = self.vsids.pop()?;
            let literal = Lit::from_variable(variable).with_polarity(self.saved_phases[variable]);
            if self.get_value(literal).is_none() {
                return Some(literal);
            }
        }
    }

    /// Restricts [`SatSolver::pick_branch_literal`] to the variables of future conflicts.
    pub fn clear_vsids_heap(&mut self) {
        self.vsids.clear();
    }

    /// Adds the clause `literals` at any decision level. If the clause is unit or false under the
    /// trail, backtracks to restore the watch invariant.
    pub fn add_clause(&mut self, literals: &[Lit]) {
        let mut clause: SmallVec<[Lit; 8]> =
            literals.iter().map(|&literal| self.simplify_literal(literal)).collect();
        clause.sort_unstable();
        clause.dedup();
        clause.retain(|literal| *literal != Lit::FALSE);
        if clause.first() == Some(&Lit::TRUE) || clause.windows(2).any(|pair| pair[0] == !pair[1]) {
            return;
        }
        self.ticks += 8;
        if self.get_decision_level() > 0 {
            // Watch literals that are not false, or else those that were falsified last.
            clause.sort_by_key(|&literal| {
                Reverse(self.get_falsification_level(literal).unwrap_or(usize::MAX))
            });
        }
        match clause[..] {
            [] => self.is_unsat = true,
            [unit] => {
                self.backtrack_to_level(0);
                self.assign_literal(unit, Reason::Decision);
            }
            [first, second, ..] => {
                let reason = self.attach_clause(&clause, None);
                let Some(level) = self.get_falsification_level(second) else { return };
                if self.get_value(first) == Some(true) && self.get_literal_level(first) <= level {
                    return;
                }
                if self.get_falsification_level(first) == Some(level) {
                    self.backtrack_to_level(level - 1);
                } else {
                    self.backtrack_to_level(level);
                    self.assign_literal(first, reason);
                }
            }
        }
    }

    /// Returns the decision level of `literal` if it is false.
    fn get_falsification_level(&self, literal: Lit) -> Option<usize> {
        (self.get_value(literal) == Some(false)).then(|| self.get_literal_level(literal))
    }

    /// Stores the clause `literals` and watches its first two literals. Returns it as a reason for
    /// the first. `glue` is `None` for an irredundant clause.
    fn attach_clause(&mut self, literals: &[Lit], glue: Option<u32>) -> Reason {
        let (first, second) = (literals[0], literals[1]);
        let clause_ref = if literals.len() == 2 {
            BINARY_CLAUSE_REF
        } else {
            self.clause_db.add_clause(literals, glue)
        };
        self.watches[first.to_index()].push(Watch { blocker: second, clause_ref });
        self.watches[second.to_index()].push(Watch { blocker: first, clause_ref });
        if clause_ref == BINARY_CLAUSE_REF {
            Reason::Binary(second)
        } else {
            Reason::Clause(clause_ref)
        }
    }

    /// Runs unit propagation to a fixpoint. On a conflict, sets `conflict_clause` and returns
    /// false.
    pub fn propagate_units(&mut self) -> bool {
        while let Some(&assigned) = self.trail.get(self.propagated_count) {
            self.propagated_count += 1;
            let falsified = !assigned;
            let mut watches = std::mem::take(&mut self.watches[falsified.to_index()]);
            self.ticks += 1 + watches.len() as u64 / 2;
            let (retained_count, is_consistent) = self.propagate_watches(falsified, &mut watches);
            watches.truncate(retained_count);
            self.watches[falsified.to_index()] = watches;
            if !is_consistent {
                return false;
            }
        }
        true
    }

    /// Visits `watches`, the watch list of `falsified`, and compacts it in place. Returns the
    /// number of retained watches, and false on a conflict.
    #[inline]
    fn propagate_watches(&mut self, falsified: Lit, watches: &mut [Watch]) -> (usize, bool) {
        let mut retained_count = 0;
        for index in 0..watches.len() {
            let Watch { mut blocker, clause_ref } = watches[index];
            let mut blocker_value = self.values[blocker.to_index()];
            let mut reason = Reason::Binary(falsified);
            if blocker_value != Some(true) && clause_ref != BINARY_CLAUSE_REF {
                let literals = self.clause_db.get_literals_mut(clause_ref);
                debug_assert!(literals[..2].contains(&falsified), "stale watch of {falsified:?}");
                // The XOR selects the other watched literal without a branch.
                blocker = Lit(literals[0].0 ^ literals[1].0 ^ falsified.0);
                blocker_value = self.values[blocker.to_index()];
                reason = Reason::Clause(clause_ref);
                if blocker_value != Some(true) {
                    literals[0] = blocker;
                    let is_non_false =
                        |literal: &&mut Lit| self.values[literal.to_index()] != Some(false);
                    if let Some(replacement) = literals[2..].iter_mut().find(is_non_false) {
                        let watched = std::mem::replace(replacement, falsified);
                        literals[1] = watched;
                        self.watches[watched.to_index()].push(Watch { blocker, clause_ref });
                        continue;
                    }
                    literals[1] = falsified;
                }
            }
            watches[retained_count] = Watch { blocker, clause_ref };
            retained_count += 1;
            match blocker_value {
                Some(true) => {}
                None => self.assign_literal(blocker, reason),
                Some(false) => {
                    self.conflict_clause.clear();
                    self.conflict_clause.push(blocker);
                    let reason_literals =
                        get_reason_literals(&self.clause_db, &self.explanations, &reason);
                    self.conflict_clause.extend_from_slice(reason_literals);
                    watches.copy_within(index + 1.., retained_count);
                    return (retained_count + watches.len() - index - 1, false);
                }
            }
        }
        (retained_count, true)
    }

    /// Returns whether the caller should run [`SatSolver::reduce_clause_db`].
    pub fn is_reduction_due(&self) -> bool {
        self.clause_db.is_reduction_due()
    }

    /// Deletes satisfied clauses, false literals and the lower-ranked half of the learned clauses.
    /// Requires decision level 0 and a fully propagated trail.
    pub fn reduce_clause_db(&mut self) {
        debug_assert!(self.get_decision_level() == 0 && self.propagated_count == self.trail.len());
        if cfg!(debug_assertions) {
            self.assert_invariants();
        }
        let values = &self.values;
        for (literal_index, watches) in self.watches.iter_mut().enumerate() {
            let is_unassigned = values[literal_index].is_none();
            watches.retain(|watch| {
                is_unassigned
                    && watch.clause_ref == BINARY_CLAUSE_REF
                    && values[watch.blocker.to_index()].is_none()
            });
        }
        let old_clause_db = self.clause_db.take_arena();
        let mut unassigned_literals = Vec::new();
        for (literals, glue) in old_clause_db.iter_retained_clauses() {
            self.ticks += (HEADER_LEN + literals.len()) as u64;
            if literals.iter().all(|&literal| self.get_value(literal) != Some(true)) {
                unassigned_literals.clear();
                unassigned_literals
                    .extend(literals.iter().filter(|&&literal| self.get_value(literal).is_none()));
                self.attach_clause(&unassigned_literals, glue);
            }
        }
        self.clause_db.clear_used_flags();
    }
}

/// Returns the literals of `reason` other than the implied one. All of them are false.
#[inline]
fn get_reason_literals<'a>(
    clause_db: &'a ClauseDb,
    explanations: &'a [Lit],
    reason: &'a Reason,
) -> &'a [Lit] {
    match reason {
        Reason::Decision => &[],
        Reason::Binary(literal) => std::slice::from_ref(literal),
        Reason::Clause(clause_ref) => &clause_db.get_literals(*clause_ref)[1..],
        Reason::Theory { start, end } => &explanations[*start as usize..*end as usize],
    }
}
