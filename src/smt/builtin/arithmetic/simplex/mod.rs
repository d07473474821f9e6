//! The general simplex of Dutertre and de Moura, "A Fast Linear-Arithmetic Solver for DPLL(T)".
//!
//! A slack variable is defined as a linear sum of structural (non-slack) variables. Rows are
//! created lazily: a slack variable gets one in the first check in which it is bounded, and a pivot
//! deletes the rows of unbounded slack variables instead of updating them.
//!
//! Invariants:
//! - Each row equates a basic variable with a sum of non-basic variables, and the assignment
//!   satisfies it.
//! - `column_rows` of a variable lists exactly the rows whose sums contain the variable.
//! - Every variable that violates a bound, or is bounded and inactive, is in `violation_queue`.
//! - During pivoting, all non-basic variables satisfy their bounds.

mod invariants;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::bound::{Bound, BoundId, BoundSide, violates_bound};
use super::delta_rational::DeltaRational;
use super::variable::{ArithVar, SparseSum};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::linear::{find_monomial_index, merge_monomials_in_place};
use crate::rational::Rational;

/// A check switches to Bland's rule, which prevents cycling, once its pivot count exceeds the row
/// count by this value.
const BLAND_RULE_THRESHOLD: usize = 100;

index_vec::define_index_type! {
    struct RowId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

#[derive(Clone, Copy, PartialEq)]
enum BasisStatus {
    Basic(RowId),
    Nonbasic,
    /// A slack variable that is not in the tableau. Its stored value is stale.
    Inactive,
}

pub struct SimplexVariable {
    value: DeltaRational,
    /// The tightest asserted bound on each [`BoundSide`].
    pub bounds: [Option<BoundId>; 2],
    status: BasisStatus,
    is_queued: bool,
    pub is_integer: bool,
    /// The rows in which the variable has a non-zero coefficient.
    column_rows: Vec<RowId>,
    /// The sum that a slack variable equals; empty for a structural variable.
    pub definition: SparseSum,
}

impl SimplexVariable {
    #[inline]
    pub fn is_slack(&self) -> bool {
        !self.definition.is_empty()
    }

    #[inline]
    pub fn is_structural_integer(&self) -> bool {
        self.is_integer && !self.is_slack()
    }

    #[inline]
    fn is_bounded(&self) -> bool {
        self.bounds != [None; 2]
    }
}

/// The equation `basic_variable = sum`.
struct Row {
    basic_variable: ArithVar,
    sum: SparseSum,
}

#[derive(Default)]
pub struct Simplex {
    pub variables: IndexVec<ArithVar, SimplexVariable>,
    /// The bounds of all atoms, asserted or not.
    pub bounds: IndexVec<BoundId, Bound>,
    rows: IndexVec<RowId, Row>,
    /// Deleted rows, available for reuse.
    free_rows: Vec<RowId>,
    /// The variables that may violate a bound, lowest index first as Bland's rule requires.
    violation_queue: BinaryHeap<Reverse<ArithVar>>,
    row_buffer: SparseSum,
    /// After a conflict, infeasible bounds with their positive Farkas coefficients.
    pub conflict: Vec<(BoundId, Rational)>,
    ticks: u64,
}

impl Simplex {
    /// Adds a slack variable equal to `definition`, or a structural variable if `definition` is
    /// empty.
    pub fn add_variable(&mut self, is_integer: bool, definition: SparseSum) -> ArithVar {
        self.variables.push(SimplexVariable {
            value: DeltaRational::ZERO,
            bounds: [None; 2],
            status: if definition.is_empty() {
                BasisStatus::Nonbasic
            } else {
                BasisStatus::Inactive
            },
            is_queued: false,
            is_integer,
            column_rows: Vec::new(),
            definition,
        })
    }

    /// Calls `callback` with the current value of `variable`, and returns its result.
    #[inline]
    pub fn with_value<T>(
        &self,
        variable: ArithVar,
        callback: impl FnOnce(&DeltaRational) -> T,
    ) -> T {
        match &self.variables[variable] {
            SimplexVariable { status: BasisStatus::Inactive, definition, .. } => {
                callback(&self.evaluate_sum(definition))
            }
            SimplexVariable { value, .. } => callback(value),
        }
    }

    /// Returns the current value of `sum`, which must contain no inactive slack variable.
    pub fn evaluate_sum(&self, sum: &[(ArithVar, Rational)]) -> DeltaRational {
        let mut total = DeltaRational::ZERO;
        for (variable, coefficient) in sum {
            total.add_scaled(coefficient, &self.variables[*variable].value);
        }
        total
    }

    /// Returns the value of the tightest asserted bound of `variable` on `side`.
    #[inline]
    pub fn get_bound_value(&self, variable: ArithVar, side: BoundSide) -> Option<&DeltaRational> {
        self.variables[variable].bounds[side].map(|bound| &self.bounds[bound].value)
    }

    /// Returns whether a basic structural integer variable has a non-integer value. Non-basic ones
    /// are always integral.
    pub fn has_fractional_integer(&self) -> bool {
        let mut basic_variables = self.rows.iter().map(|row| &self.variables[row.basic_variable]);
        basic_variables.any(|state| state.is_structural_integer() && !state.value.is_integer())
    }

    /// Returns whether `bound` is strictly tighter than the asserted bound on the same side.
    #[inline]
    pub fn is_tighter_bound(&self, bound: BoundId) -> bool {
        let Bound { variable, value } = &self.bounds[bound];
        let side = bound.to_side();
        self.get_bound_value(*variable, side)
            .is_none_or(|asserted| violates_bound(asserted, side, value))
    }

    /// Asserts `bound`, which must satisfy [`Simplex::is_tighter_bound`]. If it contradicts the
    /// opposite bound, sets `conflict` and returns false.
    pub fn assert_bound(&mut self, bound: BoundId) -> bool {
        debug_assert!(self.is_tighter_bound(bound));
        let Bound { variable, ref value } = self.bounds[bound];
        let side = bound.to_side();
        let state = &mut self.variables[variable];
        if let Some(opposite_bound) = state.bounds[side.to_opposite()]
            && violates_bound(&self.bounds[opposite_bound].value, side, value)
        {
            self.conflict = vec![(bound, Rational::ONE), (opposite_bound, Rational::ONE)];
            return false;
        }
        state.bounds[side] = Some(bound);
        if state.status == BasisStatus::Inactive || violates_bound(&state.value, side, value) {
            self.enqueue_variable(variable);
        }
        true
    }

    #[inline]
    fn enqueue_variable(&mut self, variable: ArithVar) {
        let state = &mut self.variables[variable];
        if state.is_bounded() && !state.is_queued {
            state.is_queued = true;
            self.violation_queue.push(Reverse(variable));
        }
    }

    /// Assigns `values` to structural variables and re-evaluates the active slack variables. The
    /// new assignment must satisfy all bounds.
    pub fn set_assignment(&mut self, values: Vec<(ArithVar, DeltaRational)>) {
        for (variable, value) in values {
            self.variables[variable].value = value;
        }
        for variable in self.variables.indices() {
            let state = &self.variables[variable];
            if state.status != BasisStatus::Inactive && state.is_slack() {
                self.variables[variable].value = self.evaluate_sum(&state.definition);
            }
        }
        if cfg!(debug_assertions) {
            self.assert_invariants();
        }
    }

    /// Pivots until the assignment satisfies all bounds, and returns true. If the bounds are
    /// infeasible, sets `conflict` and returns false.
    pub fn check_feasibility(&mut self, budget: &Budget) -> SolveResult<bool> {
        let mut pivot_count = 0;
        self.repair_nonbasic_variables();
        while let Some(&Reverse(variable)) = self.violation_queue.peek() {
            budget.charge_ticks(2 + std::mem::take(&mut self.ticks))?;
            let (BasisStatus::Basic(row), Some(violated_side)) =
                (self.variables[variable].status, self.find_violated_bound(variable))
            else {
                self.violation_queue.pop();
                self.variables[variable].is_queued = false;
                continue;
            };
            debug_assert!(self.is_row_satisfied(row) && self.is_row_ready_to_pivot(row));
            pivot_count += 1;
            let use_bland_rule = pivot_count > self.rows.len() + BLAND_RULE_THRESHOLD;
            let Some(entering_index) =
                self.select_entering_variable(row, violated_side, use_bland_rule)
            else {
                self.explain_conflict(row, violated_side);
                debug_assert!(
                    self.is_farkas_certificate_valid(),
                    "invalid certificate {:?}",
                    self.conflict
                );
                return Ok(false);
            };
            self.pivot_and_update(row, violated_side, entering_index);
        }
        Ok(true)
    }

    /// Adds rows for the bounded inactive slack variables, and sets each non-basic variable that
    /// violates a bound to that bound.
    fn repair_nonbasic_variables(&mut self) {
        let queued_variables = self.violation_queue.iter().map(|&Reverse(variable)| variable);
        let nonbasic_variables: SmallVec<[ArithVar; 16]> = queued_variables
            .filter(|&variable| !matches!(self.variables[variable].status, BasisStatus::Basic(_)))
            .collect();
        for variable in nonbasic_variables {
            let state = &self.variables[variable];
            if state.status == BasisStatus::Inactive && state.is_bounded() {
                self.add_row(variable);
            } else if let Some(limit) = self
                .find_violated_bound(variable)
                .and_then(|side| self.get_bound_value(variable, side))
            {
                let step = limit.divide_difference(&state.value, &Rational::ONE);
                self.update_nonbasic_variable(variable, &step);
            }
        }
    }

    /// Adds `step` to the value of the non-basic `variable`, and updates the dependent basic
    /// variables.
    fn update_nonbasic_variable(&mut self, variable: ArithVar, step: &DeltaRational) {
        self.variables[variable].value.add_scaled(&Rational::ONE, step);
        for column_index in 0..self.variables[variable].column_rows.len() {
            let Row { basic_variable, ref sum } =
                self.rows[self.variables[variable].column_rows[column_index]];
            let index = find_monomial_index(sum, variable)
                .expect("a row in `column_rows` contains the variable");
            let (_, coefficient) = &sum[index];
            self.variables[basic_variable].value.add_scaled(coefficient, step);
            self.enqueue_variable(basic_variable);
            self.ticks += 3;
        }
    }

    /// Returns the side of the bound that the stored value of `variable` violates.
    #[inline]
    fn find_violated_bound(&self, variable: ArithVar) -> Option<BoundSide> {
        let value = &self.variables[variable].value;
        BoundSide::ALL.into_iter().find(|&side| {
            self.get_bound_value(variable, side)
                .is_some_and(|limit| violates_bound(value, side, limit))
        })
    }

    /// Makes the inactive `slack` basic. Its row is its definition with the basic variables
    /// substituted.
    fn add_row(&mut self, slack: ArithVar) {
        let row = self.free_rows.pop().unwrap_or_else(|| {
            self.rows.push(Row { basic_variable: slack, sum: SparseSum::new() })
        });
        let mut sum = std::mem::take(&mut self.rows[row].sum);
        for (variable, factor) in &self.variables[slack].definition {
            match self.variables[*variable].status {
                BasisStatus::Basic(defining_row) => {
                    let monomials = self.rows[defining_row].sum.iter();
                    sum.extend(
                        monomials.map(|(nonbasic, coefficient)| (*nonbasic, coefficient * factor)),
                    );
                }
                _ => sum.push((*variable, factor.clone())),
            }
        }
        self.ticks += 10 + 3 * sum.len() as u64;
        let merged_len = merge_monomials_in_place(&mut sum);
        sum.truncate(merged_len);
        for (variable, _) in &sum {
            self.variables[*variable].column_rows.push(row);
        }
        self.variables[slack].value = self.evaluate_sum(&self.variables[slack].definition);
        self.variables[slack].status = BasisStatus::Basic(row);
        self.rows[row] = Row { basic_variable: slack, sum };
        debug_assert!(self.is_row_satisfied(row));
    }

    /// Deletes `row` if its basic variable is an unbounded slack variable. Returns whether it was
    /// deleted.
    fn remove_row_if_unbounded(&mut self, row: RowId) -> bool {
        let Row { basic_variable, sum } = &mut self.rows[row];
        let state = &mut self.variables[*basic_variable];
        if state.is_bounded() || !state.is_slack() {
            return false;
        }
        state.status = BasisStatus::Inactive;
        self.ticks += 2 * sum.len() as u64;
        for (variable, _) in sum.drain(..) {
            remove_from_column(&mut self.variables[variable].column_rows, row);
        }
        self.free_rows.push(row);
        true
    }

    /// Returns the index in `row` of a non-basic variable that can reduce the violation on
    /// `violated_side`. Without `use_bland_rule`, prefers pivots that preserve integrality, then
    /// short columns.
    fn select_entering_variable(
        &self,
        row: RowId,
        violated_side: BoundSide,
        use_bland_rule: bool,
    ) -> Option<usize> {
        let monomials = self.rows[row].sum.iter().enumerate();
        let mut candidates = monomials.filter(|(_, (variable, coefficient))| {
            let limit =
                self.get_bound_value(*variable, get_repair_side(violated_side, coefficient));
            limit != Some(&self.variables[*variable].value)
        });
        let get_pivot_cost = |(_, (variable, coefficient)): &(usize, &(ArithVar, Rational))| {
            let state = &self.variables[*variable];
            let introduces_fractions = state.is_integer && !coefficient.is_unit();
            (introduces_fractions, state.column_rows.len())
        };
        let selected =
            if use_bland_rule { candidates.next() } else { candidates.min_by_key(get_pivot_cost) };
        selected.map(|(index, _)| index)
    }

    /// Sets `conflict` to the Farkas certificate of `row`, which has no entering variable.
    fn explain_conflict(&mut self, row: RowId, violated_side: BoundSide) {
        let Row { basic_variable, sum } = &self.rows[row];
        let get_bound = |variable: ArithVar, side: BoundSide| {
            self.variables[variable].bounds[side]
                .expect("every variable of an infeasible row is bounded")
        };
        self.conflict.clear();
        self.conflict.extend(sum.iter().map(|(variable, coefficient)| {
            (get_bound(*variable, get_repair_side(violated_side, coefficient)), coefficient.abs())
        }));
        self.conflict.push((get_bound(*basic_variable, violated_side), Rational::ONE));
    }

    /// Sets the basic variable of `row` to its bound on `violated_side`, and exchanges it with the
    /// non-basic variable at `entering_index`.
    fn pivot_and_update(&mut self, row: RowId, violated_side: BoundSide, entering_index: usize) {
        let leaving = self.rows[row].basic_variable;
        let mut sum = std::mem::take(&mut self.rows[row].sum);
        let (entering, pivot_coefficient) = sum.remove(entering_index);
        let target = self
            .get_bound_value(leaving, violated_side)
            .expect("the leaving variable has a bound on `violated_side`")
            .clone();
        let step = target.divide_difference(&self.variables[leaving].value, &pivot_coefficient);
        self.variables[leaving].value = target;
        self.variables[entering].value.add_scaled(&Rational::ONE, &step);

        let inverse = &Rational::ONE / &pivot_coefficient;
        let factor = -&inverse;
        for (_, coefficient) in &mut sum {
            *coefficient = &*coefficient * &factor;
        }
        let leaving_index =
            find_monomial_index(&sum, leaving).expect_err("no row sum contains a basic variable");
        sum.insert(leaving_index, (leaving, inverse));
        self.variables[leaving].status = BasisStatus::Nonbasic;
        self.variables[leaving].column_rows.push(row);
        self.variables[entering].status = BasisStatus::Basic(row);
        let mut column_rows = std::mem::take(&mut self.variables[entering].column_rows);
        for dependent_row in column_rows.drain(..) {
            if dependent_row != row && !self.remove_row_if_unbounded(dependent_row) {
                self.substitute_in_row(dependent_row, entering, &sum, &step);
            }
        }
        // The column is empty now; restore it to reuse its allocation.
        self.variables[entering].column_rows = column_rows;
        self.rows[row] = Row { basic_variable: entering, sum };
        debug_assert!(self.is_row_satisfied(row));
        self.enqueue_variable(entering);
        self.remove_row_if_unbounded(row);
    }

    /// Substitutes `replacement` for `entering` in `row`, and updates the row's basic variable for
    /// a change of `step` in the value of `entering`.
    fn substitute_in_row(
        &mut self,
        row: RowId,
        entering: ArithVar,
        replacement: &SparseSum,
        step: &DeltaRational,
    ) {
        let Row { basic_variable, ref mut sum } = self.rows[row];
        let index = find_monomial_index(sum, entering)
            .expect("a row in `column_rows` contains the variable");
        let (_, factor) = sum.remove(index);
        self.variables[basic_variable].value.add_scaled(&factor, step);
        self.ticks +=
            (5 + sum.len() + replacement.len() * (2 + 20 * (factor.count_words() - 1))) as u64;
        let merged = &mut self.row_buffer;
        merged.reserve(sum.len() + replacement.len());
        let mut old_monomials = sum.drain(..);
        for (variable, coefficient) in replacement {
            let preceding_count = old_monomials
                .as_slice()
                .iter()
                .take_while(|(old_variable, _)| old_variable < variable)
                .count();
            merged.extend(old_monomials.by_ref().take(preceding_count));
            let mut total = coefficient * &factor;
            match old_monomials.as_slice().first() {
                Some((old_variable, old_coefficient)) if old_variable == variable => {
                    total = &total + old_coefficient;
                    old_monomials.next();
                }
                _ => self.variables[*variable].column_rows.push(row),
            }
            if total.is_zero() {
                remove_from_column(&mut self.variables[*variable].column_rows, row);
            } else {
                merged.push((*variable, total));
            }
        }
        merged.extend(old_monomials);
        std::mem::swap(sum, merged);
        debug_assert!(self.is_row_satisfied(row));
        self.enqueue_variable(basic_variable);
    }
}

/// Returns the side toward which a non-basic variable with `coefficient` must change to reduce the
/// basic variable's violation on `violated_side`.
#[inline]
fn get_repair_side(violated_side: BoundSide, coefficient: &Rational) -> BoundSide {
    violated_side.to_opposite().apply_sign(coefficient)
}

/// Removes `row` if present. During a pivot, the column of the entering variable is already empty.
#[inline]
fn remove_from_column(column_rows: &mut Vec<RowId>, row: RowId) {
    if let Some(index) = column_rows.iter().rposition(|&entry| entry == row) {
        column_rows.swap_remove(index);
    }
}
