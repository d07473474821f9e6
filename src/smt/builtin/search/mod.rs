//! The CDCL(T) loop under assumptions (Nieuwenhuis, Oliveras and Tinelli, "Solving SAT and SAT
//! Modulo Theories"), with Luby restarts.
//!
//! Assumption `i` is decided at level `i + 1`, and a query reuses the levels of its common
//! assumption prefix with the previous query. Decisions come from the justification heuristic;
//! after `VSIDS_CONFLICT_THRESHOLD` conflicts, VSIDS takes priority.

#[cfg(test)]
mod tests;

use super::arithmetic::{ArithmeticSolver, IntegerCheckResult};
use super::circuit::Circuit;
use super::justify::{JustificationHeuristic, select_phase};
use super::sat::Lit;
use crate::error::{SolveResult, UnknownReason};
use crate::limits::Budget;
use crate::rational::Rational;

/// The unit of the Luby restart sequence, in conflicts.
const RESTART_BASE_INTERVAL: u64 = 100;
/// Below this conflict count in a query, the justification heuristic outperforms VSIDS.
const VSIDS_CONFLICT_THRESHOLD: u64 = 60;

pub enum SearchResult {
    Sat,
    /// Contains an unsat core of the assumptions.
    Unsat(Vec<Lit>),
}

pub struct CdclSearch {
    pub circuit: Circuit,
    pub arithmetic: ArithmeticSolver,
    pub justification: JustificationHeuristic,
    /// The assumptions of the most recent query.
    assumptions: Vec<Lit>,
    /// The number of conflicts in the most recent query.
    conflict_count: u64,
}

impl CdclSearch {
    pub fn new() -> CdclSearch {
        CdclSearch {
            circuit: Circuit::new(),
            arithmetic: ArithmeticSolver::default(),
            justification: JustificationHeuristic::default(),
            assumptions: Vec::new(),
            conflict_count: 0,
        }
    }

    /// Returns `Sat` once a consistent partial assignment justifies `roots` and `assumptions`.
    /// Returns an error once the integer branch count exceeds
    /// `get_max_branch_count() + conflict_count / 4`.
    pub fn solve_with_assumptions(
        &mut self,
        budget: &Budget,
        roots: impl Iterator<Item = Lit>,
        assumptions: &[Lit],
        get_max_branch_count: &dyn Fn() -> u64,
    ) -> SolveResult<SearchResult> {
        let common_prefix_len = self
            .assumptions
            .iter()
            .zip(assumptions)
            .take_while(|(previous, current)| previous == current)
            .count();
        self.circuit.sat.backtrack_to_level(common_prefix_len);
        self.circuit.sat.clear_vsids_heap();
        assumptions.clone_into(&mut self.assumptions);
        self.justification.reset_roots(&self.circuit, assumptions.iter().copied().chain(roots));
        self.conflict_count = 0;
        let mut branch_count = 0;
        let mut restart_count = 0;
        let mut restart_threshold = RESTART_BASE_INTERVAL;
        while !self.circuit.sat.is_unsat {
            self.charge_ticks(budget)?;
            if !self.propagate_to_fixpoint(budget)? {
                self.circuit.sat.analyze_conflict(assumptions.len());
                self.conflict_count += 1;
                let used_bound_count = std::mem::take(&mut self.circuit.sat.used_explanation_count);
                self.arithmetic.increase_propagation_budget(used_bound_count);
                continue;
            }
            let sat = &mut self.circuit.sat;
            if sat.is_reduction_due() {
                if sat.get_decision_level() == 0 {
                    budget.add_to_counter("solver-reductions", 1);
                    sat.reduce_clause_db();
                } else {
                    sat.backtrack_to_level(0);
                }
            } else if let Some(&assumption) = assumptions.get(sat.get_decision_level()) {
                if sat.get_value(assumption) == Some(false) {
                    let mut core = sat.analyze_final(assumption);
                    core.push(assumption);
                    return Ok(SearchResult::Unsat(core));
                }
                sat.decide_literal(assumption);
            } else if self.conflict_count >= restart_threshold {
                budget.add_to_counter("solver-restarts", 1);
                restart_count += 1;
                restart_threshold =
                    self.conflict_count + RESTART_BASE_INTERVAL * compute_luby_term(restart_count);
                sat.backtrack_to_level(assumptions.len());
            } else if let Some(decision) = self.select_decision() {
                self.circuit.sat.decide_literal(decision);
            } else {
                match self.arithmetic.check_integrality(&mut self.circuit, budget, branch_count)? {
                    IntegerCheckResult::Integral => return Ok(SearchResult::Sat),
                    IntegerCheckResult::Rounded => {}
                    IntegerCheckResult::Lemma(clause) => self.circuit.sat.add_clause(&clause),
                    IntegerCheckResult::Branch(literal) => self.circuit.sat.decide_literal(literal),
                }
                branch_count += 1;
                if branch_count % 64 == 0
                    && branch_count > get_max_branch_count() + self.conflict_count / 4
                {
                    return Err(UnknownReason::BranchLimit.into());
                }
            }
        }
        Ok(SearchResult::Unsat(Vec::new()))
    }

    /// Backtracks to level 0, which invalidates the model, and returns the result of
    /// [`ArithmeticSolver::compute_farkas_coefficients`] for `literals`.
    pub fn compute_farkas_coefficients(
        &mut self,
        budget: &Budget,
        literals: &[Lit],
    ) -> SolveResult<Option<Vec<(Lit, Rational)>>> {
        self.circuit.sat.backtrack_to_level(0);
        self.sync_backtracking();
        self.arithmetic.compute_farkas_coefficients(&self.circuit, budget, literals)
    }

    /// Charges the accumulated ticks of the SAT solver and the justification heuristic to `budget`.
    pub fn charge_ticks(&mut self, budget: &Budget) -> SolveResult<()> {
        let sat_ticks = std::mem::take(&mut self.circuit.sat.ticks);
        let justification_ticks = std::mem::take(&mut self.justification.ticks);
        budget.charge_ticks(2 + sat_ticks + justification_ticks)
    }

    /// Backtracks the arithmetic solver and the justification heuristic to match the SAT trail.
    fn sync_backtracking(&mut self) {
        let trail_len = self.circuit.sat.take_min_trail_len();
        self.arithmetic.backtrack_bounds(trail_len);
        self.justification.backtrack_to_trail_len(trail_len);
    }

    /// Alternates unit and bound propagation to a fixpoint, then runs the simplex. On a conflict,
    /// sets the SAT solver's `conflict_clause` and returns false.
    fn propagate_to_fixpoint(&mut self, budget: &Budget) -> SolveResult<bool> {
        self.sync_backtracking();
        loop {
            if !self.circuit.sat.propagate_units() {
                return Ok(false);
            }
            let trail_len = self.circuit.sat.trail.len();
            if !self.arithmetic.assert_trail_bounds(&mut self.circuit) {
                return Ok(false);
            }
            if self.circuit.sat.trail.len() == trail_len {
                return self.arithmetic.check_feasibility(&mut self.circuit.sat, budget);
            }
        }
    }

    fn select_decision(&mut self) -> Option<Lit> {
        if self.conflict_count >= VSIDS_CONFLICT_THRESHOLD
            && let Some(literal) = self.circuit.sat.pick_branch_literal()
        {
            return Some(literal.with_polarity(select_phase(
                &self.circuit,
                &self.arithmetic,
                literal,
            )));
        }
        self.justification.select_decision(&self.circuit, &self.arithmetic)
    }
}

/// Returns the term at the zero-based `index` of the Luby sequence 1, 1, 2, 1, 1, 2, 4, ...
fn compute_luby_term(index: u64) -> u64 {
    let power_of_two = 1 << (index + 1).ilog2();
    if index + 2 == 2 * power_of_two {
        power_of_two
    } else {
        compute_luby_term(index + 1 - power_of_two)
    }
}
