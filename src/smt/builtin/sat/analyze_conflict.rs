//! Conflict analysis: first-UIP learning, recursive clause minimization (Sörensson and Biere,
//! "Minimizing Learned Clauses"), and the unsat core of a failed assumption.
//!
//! A learned clause is asserting: after the backjump, its first literal is unassigned and the
//! others are false, with the highest level at index 1. No variable is marked between two analyses.

use index_vec::IndexVec;

use super::{Lit, Reason, SatSolver, SatVar, get_reason_literals};

/// The recursion limit of [`SatSolver::is_literal_redundant`].
const MAX_MINIMIZATION_DEPTH: usize = 40;

#[derive(Clone, Copy, Default, PartialEq)]
enum AnalysisMark {
    #[default]
    None,
    /// Visited by resolution, or shown redundant by minimization.
    Seen,
    NotRedundant,
}

/// Buffers that are reused across conflicts.
#[derive(Default)]
pub struct ConflictAnalysis {
    marks: IndexVec<SatVar, AnalysisMark>,
    marked_variables: Vec<SatVar>,
    learned_clause: Vec<Lit>,
    /// For each decision level, the `conflict_count` of the last learned clause with a literal of
    /// that level.
    level_stamps: Vec<u64>,
    conflict_count: u64,
}

impl ConflictAnalysis {
    /// Sets `mark` on `variable` if it is unmarked, and returns whether it was unmarked.
    #[inline]
    fn mark_variable(&mut self, variable: SatVar, mark: AnalysisMark) -> bool {
        let is_unmarked = self.marks[variable] == AnalysisMark::None;
        if is_unmarked {
            self.marks[variable] = mark;
            self.marked_variables.push(variable);
        }
        is_unmarked
    }

    fn clear_marks(&mut self) {
        for variable in self.marked_variables.drain(..) {
            self.marks[variable] = AnalysisMark::None;
        }
    }
}

impl SatSolver {
    /// Learns a clause from `conflict_clause`, backjumps and assigns the asserting literal, or sets
    /// `is_unsat` if the conflict is at level 0. The lowest `assumption_count` levels count as one
    /// level in the glue.
    pub fn analyze_conflict(&mut self, assumption_count: usize) {
        debug_assert!(
            self.are_all_false(&self.conflict_clause),
            "`conflict_clause` is not falsified"
        );
        debug_assert!(self.analysis.marked_variables.is_empty());
        let conflict_level = self
            .conflict_clause
            .iter()
            .map(|&literal| self.get_literal_level(literal))
            .max()
            .unwrap_or(0);
        if conflict_level == 0 {
            self.is_unsat = true;
            return;
        }
        self.backtrack_to_level(conflict_level);
        let mut analysis = std::mem::take(&mut self.analysis);
        analysis.marks.resize(self.get_variable_count(), AnalysisMark::None);
        let mut learned_clause = std::mem::take(&mut analysis.learned_clause);
        let asserting_literal = self.resolve_to_first_uip(&mut analysis, &mut learned_clause);

        analysis.conflict_count += 1;
        analysis.level_stamps.resize(analysis.level_stamps.len().max(conflict_level), 0);
        // The conflict level and the merged assumption levels each count once.
        let mut glue = 2;
        for &literal in &learned_clause {
            let level = self.get_literal_level(literal);
            let stamp =
                std::mem::replace(&mut analysis.level_stamps[level], analysis.conflict_count);
            glue += u32::from(stamp != analysis.conflict_count && level > assumption_count);
        }
        learned_clause.retain(|&literal| {
            !self.is_literal_redundant(&mut analysis, literal, MAX_MINIMIZATION_DEPTH)
        });
        self.ticks += 50 + 4 * analysis.marked_variables.len() as u64;
        analysis.clear_marks();
        self.vsids.decay_activities();

        let backjump_index = (0..learned_clause.len())
            .max_by_key(|&index| self.get_literal_level(learned_clause[index]));
        let reason = if let Some(index) = backjump_index {
            self.backtrack_to_level(self.get_literal_level(learned_clause[index]));
            learned_clause.swap(0, index);
            learned_clause.insert(0, asserting_literal);
            self.attach_clause(&learned_clause, Some(glue))
        } else {
            self.backtrack_to_level(0);
            Reason::Decision
        };
        // In debug builds, `assign_literal` checks that the learned clause is asserting.
        debug_assert!(self.get_decision_level() < conflict_level);
        self.assign_literal(asserting_literal, reason);
        analysis.learned_clause = learned_clause;
        self.analysis = analysis;
    }

    /// Resolves `conflict_clause` with reasons until one literal of the current level remains, and
    /// returns that literal. Writes the resolvent's other literals to `lower_level_literals`.
    fn resolve_to_first_uip(
        &mut self,
        analysis: &mut ConflictAnalysis,
        lower_level_literals: &mut Vec<Lit>,
    ) -> Lit {
        lower_level_literals.clear();
        let mut trail_index = self.trail.len();
        let mut current_level_count = 0;
        let mut reason = None;
        loop {
            let clause = match &reason {
                Some(reason) => get_reason_literals(&self.clause_db, &self.explanations, reason),
                None => &self.conflict_clause,
            };
            for &literal in clause {
                let level = self.assignments[literal.to_variable()].level as usize;
                if level > 0 && analysis.mark_variable(literal.to_variable(), AnalysisMark::Seen) {
                    self.vsids.bump_activity(literal.to_variable());
                    if level == self.level_starts.len() {
                        current_level_count += 1;
                    } else {
                        lower_level_literals.push(literal);
                    }
                }
            }
            let is_seen =
                |literal: &Lit| analysis.marks[literal.to_variable()] == AnalysisMark::Seen;
            trail_index = self.trail[..trail_index]
                .iter()
                .rposition(is_seen)
                .expect("the resolvent has a literal of the conflict level");
            current_level_count -= 1;
            if current_level_count == 0 {
                return !self.trail[trail_index];
            }
            reason = Some(self.assignments[self.trail[trail_index].to_variable()].reason);
            match reason {
                Some(Reason::Clause(clause_ref)) => self.clause_db.mark_used(clause_ref),
                Some(Reason::Theory { .. }) => self.used_explanation_count += 1,
                _ => {}
            }
        }
    }

    /// Returns whether `literal` can be removed from the learned clause by at most `max_depth`
    /// nested resolution steps that add no literal.
    fn is_literal_redundant(
        &self,
        analysis: &mut ConflictAnalysis,
        literal: Lit,
        max_depth: usize,
    ) -> bool {
        let reason = &self.assignments[literal.to_variable()].reason;
        let is_implied = |&premise: &Lit| match analysis.marks[premise.to_variable()] {
            AnalysisMark::Seen => true,
            AnalysisMark::NotRedundant => false,
            AnalysisMark::None if self.get_literal_level(premise) == 0 => true,
            AnalysisMark::None => {
                let is_redundant = analysis.level_stamps[self.get_literal_level(premise)]
                    == analysis.conflict_count
                    && self.is_literal_redundant(analysis, premise, max_depth - 1);
                let mark =
                    if is_redundant { AnalysisMark::Seen } else { AnalysisMark::NotRedundant };
                analysis.mark_variable(premise.to_variable(), mark);
                is_redundant
            }
        };
        !matches!(reason, Reason::Decision)
            && max_depth > 0
            && get_reason_literals(&self.clause_db, &self.explanations, reason)
                .iter()
                .all(is_implied)
    }

    /// Returns the decisions that imply the negation of the false literal `failed_assumption`.
    pub fn analyze_final(&mut self, failed_assumption: Lit) -> Vec<Lit> {
        let analysis = &mut self.analysis;
        analysis.marks.resize(self.saved_phases.len(), AnalysisMark::None);
        let mut decisions = Vec::new();
        let mut stack = vec![failed_assumption];
        while let Some(literal) = stack.pop() {
            let assignment = &self.assignments[literal.to_variable()];
            if assignment.level > 0
                && analysis.mark_variable(literal.to_variable(), AnalysisMark::Seen)
            {
                match &assignment.reason {
                    Reason::Decision => decisions.push(!literal),
                    reason => stack.extend(get_reason_literals(
                        &self.clause_db,
                        &self.explanations,
                        reason,
                    )),
                }
            }
        }
        analysis.clear_marks();
        decisions
    }
}
