//! Linear forms over Int, Real or bit-vector atoms.

use super::{Op, Sort, Term, TermList, TermStore};
use crate::linear::SparseLinearForm;
use crate::rational::Rational;

/// `Σ coefficient · atom + constant`.
pub type LinearForm = SparseLinearForm<Term>;

impl LinearForm {
    pub fn from_term(terms: &TermStore, term: Term) -> LinearForm {
        LinearForm::from_weighted_sum(terms, [(term, Rational::ONE)])
    }

    /// Returns `left - right`.
    pub fn from_difference(terms: &TermStore, left: Term, right: Term) -> LinearForm {
        LinearForm::from_weighted_sum(terms, [(left, Rational::ONE), (right, Rational::MINUS_ONE)])
    }

    /// Returns `Σ factor · term` over the `(term, factor)` pairs of `summands`.
    pub fn from_weighted_sum(
        terms: &TermStore,
        summands: impl IntoIterator<Item = (Term, Rational)>,
    ) -> LinearForm {
        let mut sum = LinearForm::from_constant(Rational::ZERO);
        for (term, factor) in summands {
            match terms.get_op(term) {
                Op::Add => {
                    for &summand in terms.get_args(term) {
                        sum.push_summand(terms, summand, &factor);
                    }
                }
                _ => sum.push_summand(terms, term, &factor),
            }
        }
        sum.merge_like_monomials();
        sum
    }

    /// Appends `factor · summand` without merging. [`LinearForm::merge_like_monomials`] restores
    /// the invariant.
    pub(super) fn push_summand(&mut self, terms: &TermStore, summand: Term, factor: &Rational) {
        if let Some(value) = terms.as_numeral(summand) {
            self.constant = &self.constant + &(value * factor);
        } else if terms.get_op(summand) == Op::Mul
            && let Some(coefficient) = terms.as_numeral(terms.get_arg(summand, 0))
        {
            self.monomials.push((terms.get_arg(summand, 1), coefficient * factor));
        } else {
            self.monomials.push((summand, factor.clone()));
        }
    }
}

impl TermStore {
    /// Returns the term for `form`, whose atoms have `sort`.
    pub fn make_linear_term(&mut self, form: &LinearForm, sort: Sort) -> Term {
        let mut summands = TermList::new();
        let width = self.sorts.get_bv_width(sort);
        let wrap_value = |value: &Rational| {
            width.map_or_else(|| value.clone(), |width| value.wrap_to_width(width))
        };
        for (atom, coefficient) in &form.monomials {
            let coefficient = wrap_value(coefficient);
            if coefficient.is_one() {
                summands.push(*atom);
            } else if !coefficient.is_zero() {
                let coefficient = self.make_numeral(coefficient, sort);
                summands.push(self.intern_term(Op::Mul, sort, &[coefficient, *atom]));
            }
        }
        let constant = wrap_value(&form.constant);
        if summands.is_empty() || !constant.is_zero() {
            summands.push(self.make_numeral(constant, sort));
        }
        match summands[..] {
            [summand] => summand,
            _ => self.intern_term(Op::Add, sort, &summands),
        }
    }
}
