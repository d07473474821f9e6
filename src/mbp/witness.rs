//! The fallback projection for any sort: substitute a witness term under which the variable's
//! literals stay true in the valuation.

use super::Projector;
use crate::rational::Rational;
use crate::term::{BvOp, Op, Substitution, Term};

/// The number of boundary terms that are tried before a constant is substituted.
const MAX_BOUNDARIES: usize = 8;

impl Projector<'_> {
    /// Eliminates `variable` with the first valid witness among its boundary terms plus 0, 1 or -1,
    /// its sort's default value, and its value in the valuation.
    pub(super) fn substitute_witness(&mut self, variable: Term) {
        let mut literals = self.take_literals_with(variable);
        if self.has_only_disequalities(variable, &literals) {
            return;
        }
        literals.sort_by_key(|&literal| self.terms.get_op(literal) != Op::Eq);
        let mut boundaries: Vec<Term> = literals
            .iter()
            .filter_map(|&literal| self.compute_boundary(literal, variable))
            .collect();
        boundaries.sort_by_key(|&boundary| self.terms.is_value(boundary));
        boundaries.truncate(MAX_BOUNDARIES);
        let sort = self.terms.get_sort(variable);
        for offset in [Rational::ZERO, Rational::ONE, Rational::MINUS_ONE] {
            for &boundary in &boundaries {
                let offset = self.terms.make_numeral(offset.clone(), sort);
                let witness = self.terms.make_add(&[boundary, offset]);
                if self.try_witness(variable, witness, &literals) {
                    return;
                }
            }
        }
        let default_value = self.terms.make_default_value(sort);
        self.substitute_candidate_or_value(variable, default_value, &literals);
    }

    /// Adds `literals` with `variable` replaced by `candidate` if that satisfies them, and otherwise
    /// by its value in the valuation, which can be a large term.
    pub(super) fn substitute_candidate_or_value(
        &mut self,
        variable: Term,
        candidate: Term,
        literals: &[Term],
    ) {
        if !self.try_witness(variable, candidate, literals) {
            let value = self.evaluate_term(variable);
            let substitution = Substitution::from_slices(&[variable], &[value]);
            self.add_substituted_formulas(literals, substitution);
        }
    }

    /// Returns whether `literals` are true with `witness` for `variable`, and adds them if so.
    fn try_witness(&mut self, variable: Term, witness: Term, literals: &[Term]) -> bool {
        let images =
            Substitution::from_slices(&[variable], &[witness]).apply_to_terms(self.terms, literals);
        let is_valid_witness = images.iter().all(|&image| self.is_satisfied(image));
        if is_valid_witness {
            self.add_formulas(&images);
        }
        is_valid_witness
    }

    /// Returns the solution for `variable` of the numeric comparison `literal` read as an equality.
    fn compute_boundary(&mut self, literal: Term, variable: Term) -> Option<Term> {
        let (atom, _) = self.terms.split_literal(literal);
        let sort = self.terms.get_sort(variable);
        let is_numeric = sort.is_arithmetic() || self.terms.sorts.get_bv_width(sort).is_some();
        match self.terms.get_op(atom) {
            Op::Eq | Op::Le | Op::Lt | Op::Bv(BvOp::Ule | BvOp::Sle) if is_numeric => {
                let [left, right] = self.terms.get_operands(atom);
                let equality = self.terms.make_eq(left, right);
                self.terms.solve_for_variable(equality, variable)
            }
            _ => None,
        }
    }
}
