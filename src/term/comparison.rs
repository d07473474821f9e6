//! Arithmetic literals as linear forms compared with zero.

use super::{LinearForm, Op, Sort, Term, TermStore};
use crate::rational::Rational;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparisonOp {
    Equal,
    Distinct,
    LessEqual,
    /// Over Reals only.
    Less,
}

/// The constraint `form ⋈ 0`, where `⋈` is `relation`.
#[derive(Clone, Debug)]
pub struct LinearComparison {
    pub form: LinearForm,
    pub relation: ComparisonOp,
}

impl LinearComparison {
    /// Returns the comparison equivalent to `literal`, or `None` if it is not an Int or Real
    /// comparison.
    pub fn from_literal(terms: &TermStore, literal: Term) -> Option<LinearComparison> {
        let (atom, polarity) = terms.split_literal(literal);
        let (op @ (Op::Eq | Op::Le | Op::Lt), &[left, right]) =
            (terms.get_op(atom), terms.get_args(atom))
        else {
            return None;
        };
        let sort = Some(terms.get_sort(left)).filter(|sort| sort.is_arithmetic())?;
        let mut form = LinearForm::from_difference(terms, left, right);
        if !polarity {
            form.scale_coefficients(&Rational::MINUS_ONE);
        }
        let relation = match (op, polarity) {
            (Op::Eq, true) => ComparisonOp::Equal,
            (Op::Eq, false) => ComparisonOp::Distinct,
            (Op::Le, true) | (Op::Lt, false) => ComparisonOp::LessEqual,
            _ => return Some(LinearComparison::new_strict(form, sort)),
        };
        Some(LinearComparison { form, relation })
    }

    /// Returns `form < 0`, which is `form + 1 <= 0` if `sort` is Int.
    pub fn new_strict(mut form: LinearForm, sort: Sort) -> LinearComparison {
        if sort == Sort::REAL {
            return LinearComparison { form, relation: ComparisonOp::Less };
        }
        form.constant = &form.constant + &Rational::ONE;
        LinearComparison { form, relation: ComparisonOp::LessEqual }
    }

    pub fn is_strict(&self) -> bool {
        self.relation == ComparisonOp::Less
    }

    pub fn to_term(&self, terms: &mut TermStore) -> Term {
        match self.relation {
            ComparisonOp::LessEqual | ComparisonOp::Less => {
                terms.make_inequality(self.form.clone(), self.is_strict())
            }
            ComparisonOp::Equal | ComparisonOp::Distinct => {
                let equality = terms.make_equality_with_zero(self.form.clone());
                terms.make_literal(equality, self.relation == ComparisonOp::Equal)
            }
        }
    }
}

/// Returns `form mod modulus = 0` for an Int `form`.
pub fn make_divisibility(terms: &mut TermStore, modulus: &Rational, form: &LinearForm) -> Term {
    let dividend = terms.make_linear_term(form, Sort::INT);
    let modulus = terms.make_numeral(modulus.clone(), Sort::INT);
    let remainder = terms.make_mod(dividend, modulus);
    let zero = terms.make_int(0);
    terms.make_eq(remainder, zero)
}
