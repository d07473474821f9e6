//! Constructors for sums, products, quotients and comparisons. Sums and products also apply to
//! bit-vectors.

use super::{LinearForm, MAX_FLATTENED_ARITY, Op, Sort, Term, TermStore};
use crate::rational::Rational;

impl TermStore {
    /// Returns the sum of the non-empty `operands`, with like monomials merged.
    pub fn make_add(&mut self, operands: &[Term]) -> Term {
        let mut sum = LinearForm::from_constant(Rational::ZERO);
        for operand in operands {
            let should_flatten = self.get_op(*operand) == Op::Add
                && self.get_args(*operand).len() <= MAX_FLATTENED_ARITY;
            let summands = if should_flatten {
                self.get_args(*operand)
            } else {
                std::slice::from_ref(operand)
            };
            for &summand in summands {
                sum.push_summand(self, summand, &Rational::ONE);
            }
        }
        sum.merge_like_monomials();
        self.make_linear_term(&sum, self.get_sort(operands[0]))
    }

    pub fn make_sub(&mut self, left: Term, right: Term) -> Term {
        let negated = self.make_scaled(&Rational::MINUS_ONE, right);
        self.make_add(&[left, negated])
    }

    /// Returns `factor · term`, distributed over a sum.
    pub fn make_scaled(&mut self, factor: &Rational, term: Term) -> Term {
        let scaled = LinearForm::from_weighted_sum(self, [(term, factor.clone())]);
        self.make_linear_term(&scaled, self.get_sort(term))
    }

    pub fn make_mul(&mut self, left: Term, right: Term) -> Term {
        match (self.as_numeral(left).cloned(), self.as_numeral(right).cloned()) {
            (Some(factor), _) => self.make_scaled(&factor, right),
            (_, Some(factor)) => self.make_scaled(&factor, left),
            _ => {
                self.intern_term(Op::Mul, self.get_sort(left), &[left.min(right), left.max(right)])
            }
        }
    }

    /// Returns `div` for Int operands and `/` for Real operands. Division by zero is not folded,
    /// because its value is unspecified.
    pub fn make_div(&mut self, dividend: Term, divisor: Term) -> Term {
        let sort = self.get_sort(dividend);
        match (self.as_numeral(dividend), self.as_numeral(divisor)) {
            (_, Some(divisor_value)) if divisor_value.is_zero() => {}
            (_, Some(divisor_value)) if sort == Sort::REAL || divisor_value.abs().is_one() => {
                return self.make_scaled(&(&Rational::ONE / divisor_value), dividend);
            }
            (Some(value), Some(divisor_value)) => {
                return self.make_numeral(value.div_euclid(divisor_value), sort);
            }
            (_, Some(divisor_value))
                if self.get_op(dividend) == Op::Div && !divisor_value.is_negative() =>
            {
                let [inner_dividend, inner_divisor] = self.get_operands(dividend);
                if let Some(inner_divisor) = self
                    .as_numeral(inner_divisor)
                    .filter(|&inner_divisor| *inner_divisor > Rational::ZERO)
                {
                    let product = self.make_numeral(inner_divisor * divisor_value, sort);
                    return self.intern_term(Op::Div, sort, &[inner_dividend, product]);
                }
            }
            _ => {}
        }
        self.intern_term(Op::Div, sort, &[dividend, divisor])
    }

    /// Returns the Euclidean remainder of `dividend` by `divisor`. A zero `divisor` is not folded.
    pub fn make_mod(&mut self, dividend: Term, divisor: Term) -> Term {
        let Some(modulus) =
            self.as_numeral(divisor).filter(|value| !value.is_zero()).map(Rational::abs)
        else {
            return self.intern_term(Op::Mod, Sort::INT, &[dividend, divisor]);
        };
        // `(a · (x mod m) + b) mod m = (a · x + b) mod m`.
        let LinearForm { monomials, constant } = LinearForm::from_term(self, dividend);
        let summands = monomials.into_iter().map(|(atom, factor)| match self.get_args(atom) {
            &[inner_dividend, inner_divisor]
                if self.get_op(atom) == Op::Mod
                    && self.as_numeral(inner_divisor) == Some(&modulus) =>
            {
                (inner_dividend, factor)
            }
            _ => (atom, factor),
        });
        let mut form = LinearForm::from_weighted_sum(self, summands);
        form.constant = &form.constant + &constant;
        form.monomials.retain(|(_, coefficient)| !coefficient.rem_euclid(&modulus).is_zero());
        form.constant = form.constant.rem_euclid(&modulus);
        let reduced = self.make_linear_term(&form, Sort::INT);
        if form.monomials.is_empty() {
            return reduced;
        }
        let modulus = self.make_numeral(modulus, Sort::INT);
        self.intern_term(Op::Mod, Sort::INT, &[reduced, modulus])
    }

    pub fn make_to_real(&mut self, integer: Term) -> Term {
        let mut form = LinearForm::from_term(self, integer);
        for (atom, _) in &mut form.monomials {
            *atom = self.intern_term(Op::ToReal, Sort::REAL, &[*atom]);
        }
        form.merge_like_monomials();
        self.make_linear_term(&form, Sort::REAL)
    }

    /// Returns the floor of `real` as an Int (SMT-LIB `to_int`).
    pub fn make_to_int(&mut self, real: Term) -> Term {
        match self.as_numeral(real) {
            Some(value) => self.make_numeral(value.floor(), Sort::INT),
            None if self.get_op(real) == Op::ToReal => self.get_arg(real, 0),
            None => self.intern_term(Op::ToInt, Sort::INT, &[real]),
        }
    }

    pub fn make_le(&mut self, left: Term, right: Term) -> Term {
        self.make_inequality(LinearForm::from_difference(self, left, right), false)
    }

    pub fn make_lt(&mut self, left: Term, right: Term) -> Term {
        self.make_inequality(LinearForm::from_difference(self, left, right), true)
    }

    /// Returns `form < 0` if `is_strict`, and `form <= 0` otherwise.
    pub fn make_inequality(&mut self, mut form: LinearForm, is_strict: bool) -> Term {
        let Some(&(atom, _)) = form.monomials.first() else {
            return (form.constant.is_negative() || form.constant.is_zero() && !is_strict).into();
        };
        let sort = self.get_sort(atom);
        // `-f <= 0` is `not (f < 0)`, so negating `form` inverts both polarity and strictness.
        let is_negated = form.normalize_coefficients();
        let bound = -&std::mem::replace(&mut form.constant, Rational::ZERO);
        let (op, bound) = match (sort, is_strict != is_negated) {
            (Sort::INT, false) => (Op::Le, bound.floor()),
            (Sort::INT, true) => (Op::Le, &bound.ceil() - &Rational::ONE),
            (_, false) => (Op::Le, bound),
            (_, true) => (Op::Lt, bound),
        };
        let sum = self.make_linear_term(&form, sort);
        let bound = self.make_numeral(bound, sort);
        let atom = self.make_comparison(op, sum, bound);
        self.make_literal(atom, !is_negated)
    }

    pub(super) fn make_arithmetic_eq(&mut self, left: Term, right: Term) -> Term {
        self.make_equality_with_zero(LinearForm::from_difference(self, left, right))
    }

    /// Returns `form = 0` for an Int or Real `form`.
    pub fn make_equality_with_zero(&mut self, mut form: LinearForm) -> Term {
        let Some(&(atom, _)) = form.monomials.first() else {
            return form.constant.is_zero().into();
        };
        let sort = self.get_sort(atom);
        form.normalize_coefficients();
        let value = -&std::mem::replace(&mut form.constant, Rational::ZERO);
        match &form.monomials[..] {
            _ if sort == Sort::INT && !value.is_integer() => Term::FALSE,
            [(left, left_coefficient), (right, right_coefficient)]
                if value.is_zero()
                    && left_coefficient.is_one()
                    && *right_coefficient == Rational::MINUS_ONE =>
            {
                self.make_ordered_eq(*left, *right)
            }
            _ => {
                let sum = self.make_linear_term(&form, sort);
                let value = self.make_numeral(value, sort);
                self.make_comparison(Op::Eq, sum, value)
            }
        }
    }
}
