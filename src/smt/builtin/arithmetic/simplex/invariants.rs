//! Checks of the invariants of [`Simplex`], for debug builds and tests.

use index_vec::{IndexVec, index_vec};

use super::super::bound::{Bound, BoundSide};
use super::super::delta_rational::DeltaRational;
use super::super::variable::ArithVar;
use super::{BasisStatus, RowId, Simplex};
use crate::linear::merge_monomials_in_place;
use crate::rational::Rational;

impl Simplex {
    /// Returns whether the assignment satisfies the equation of `row`.
    pub(super) fn is_row_satisfied(&self, row: RowId) -> bool {
        let row = &self.rows[row];
        self.evaluate_sum(&row.sum) == self.variables[row.basic_variable].value
    }

    /// Returns whether the sum of `row` contains only non-basic variables that satisfy their
    /// bounds.
    pub(super) fn is_row_ready_to_pivot(&self, row: RowId) -> bool {
        self.rows[row].sum.iter().all(|&(variable, _)| {
            self.variables[variable].status == BasisStatus::Nonbasic
                && self.find_violated_bound(variable).is_none()
        })
    }

    /// Returns whether the bounds in `conflict`, scaled by their positive coefficients, sum to
    /// `0 <= constant` with a negative constant.
    pub(super) fn is_farkas_certificate_valid(&self) -> bool {
        let mut monomials = Vec::new();
        let mut constant = DeltaRational::ZERO;
        for (bound, coefficient) in &self.conflict {
            let Bound { variable, value } = &self.bounds[*bound];
            let factor = if bound.to_side() == BoundSide::Upper {
                coefficient.clone()
            } else {
                -coefficient
            };
            constant.add_scaled(&factor, value);
            let state = &self.variables[*variable];
            if state.is_slack() {
                monomials.extend(
                    state
                        .definition
                        .iter()
                        .map(|(variable, coefficient)| (*variable, coefficient * &factor)),
                );
            } else {
                monomials.push((*variable, factor));
            }
        }
        self.conflict.iter().all(|(_, coefficient)| *coefficient > Rational::ZERO)
            && merge_monomials_in_place(&mut monomials) == 0
            && constant < DeltaRational::ZERO
    }

    /// Panics if an invariant is violated. Scans the whole tableau.
    pub(super) fn assert_invariants(&self) {
        let mut expected_columns: IndexVec<ArithVar, Vec<RowId>> =
            index_vec![Vec::new(); self.variables.len()];
        let mut active_row_count = 0;
        for (row, equation) in self.rows.iter_enumerated() {
            if self.variables[equation.basic_variable].status != BasisStatus::Basic(row) {
                assert!(equation.sum.is_empty(), "deleted row {row:?} has monomials");
                continue;
            }
            active_row_count += 1;
            assert!(self.is_row_satisfied(row), "the assignment violates row {row:?}");
            assert!(equation.sum.is_sorted_by(|(left, _), (right, _)| left < right));
            for (variable, coefficient) in &equation.sum {
                assert!(
                    !coefficient.is_zero()
                        && self.variables[*variable].status == BasisStatus::Nonbasic
                );
                expected_columns[*variable].push(row);
            }
        }
        assert_eq!(active_row_count + self.free_rows.len(), self.rows.len());
        let mut queued_count = 0;
        for (variable, state) in self.variables.iter_enumerated() {
            let mut column_rows = state.column_rows.clone();
            column_rows.sort_unstable();
            assert_eq!(
                column_rows, expected_columns[variable],
                "wrong column of variable {variable:?}"
            );
            match state.status {
                BasisStatus::Basic(row) => assert_eq!(self.rows[row].basic_variable, variable),
                BasisStatus::Nonbasic => {
                    assert!(!state.is_structural_integer() || state.value.is_integer())
                }
                BasisStatus::Inactive => assert!(state.is_slack()),
            }
            let needs_repair = if state.status == BasisStatus::Inactive {
                state.is_bounded()
            } else {
                assert!(!state.is_slack() || state.value == self.evaluate_sum(&state.definition));
                self.find_violated_bound(variable).is_some()
            };
            assert!(
                state.is_queued || !needs_repair,
                "variable {variable:?} is missing from `violation_queue`"
            );
            queued_count += usize::from(state.is_queued);
        }
        assert_eq!(queued_count, self.violation_queue.len());
    }
}
