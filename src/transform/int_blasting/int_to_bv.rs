//! Translates linear integer formulas to bit-vector formulas.
//!
//! Interval analysis selects, for each comparison, a width at which neither operand overflows.

use rustc_hash::FxHashMap;

use super::Signedness;
use crate::error::{SolveError, SolveResult, UnknownReason, UnsupportedFeature};
use crate::interval::Interval;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{BvOp, LinearForm, Op, Sort, Term, TermStore};

pub struct IntToBvTranslator<'a> {
    terms: &'a mut TermStore,
    signedness: &'a Signedness,
    /// The translation of each variable and subformula.
    translated_terms: FxHashMap<Term, Term>,
    intervals: FxHashMap<Term, Interval>,
    bitvector_cache: FxHashMap<(Term, u32), Term>,
}

impl<'a> IntToBvTranslator<'a> {
    /// `images` maps each variable to a Boolean or bit-vector term.
    pub fn new(
        terms: &'a mut TermStore,
        signedness: &'a Signedness,
        images: FxHashMap<Term, Term>,
    ) -> IntToBvTranslator<'a> {
        IntToBvTranslator {
            terms,
            signedness,
            translated_terms: images,
            intervals: FxHashMap::default(),
            bitvector_cache: FxHashMap::default(),
        }
    }

    /// Returns the bit-vector formula equivalent to `formula`. Fails if `formula` is non-linear.
    pub fn translate_formula(mut self, formula: Term) -> SolveResult<Term> {
        for term in self.terms.collect_subterms(&[formula]) {
            if self.terms.get_sort(term) != Sort::BOOL {
                let interval = self.compute_term_interval(term);
                let make_non_linear_error = || {
                    SolveError::from(UnknownReason::Unsupported {
                        component: "back-translation of an int-blasted model",
                        feature: UnsupportedFeature::NonLinearArithmetic,
                    })
                };
                self.intervals.insert(term, interval.ok_or_else(make_non_linear_error)?);
            } else if !self.terms.is_var(term) {
                let image = match self.terms.get_args(term) {
                    &[left, right] if self.intervals.contains_key(&left) => {
                        self.translate_comparison(self.terms.get_op(term), left, right)
                    }
                    _ => self.terms.map_args(term, |_, arg| self.translated_terms[&arg]),
                };
                self.translated_terms.insert(term, image);
            }
        }
        Ok(self.translated_terms[&formula])
    }

    fn compute_term_interval(&self, term: Term) -> Option<Interval> {
        let get_operand_interval = |position| &self.intervals[&self.terms.get_arg(term, position)];
        let get_divisor = || {
            self.terms
                .as_numeral(self.terms.get_arg(term, 1))
                .filter(|&divisor| *divisor > Rational::ZERO)
        };
        Some(match self.terms.get_op(term) {
            Op::Var(_) => {
                let width = self.terms.get_bv_width(*self.translated_terms.get(&term)?);
                Interval::from_width(width, self.signedness.is_signed(width))
            }
            Op::Mul if !self.terms.is_value(self.terms.get_arg(term, 0)) => return None,
            Op::Numeral(_) | Op::Add | Op::Mul => {
                self.evaluate_interval(&LinearForm::from_term(self.terms, term))
            }
            Op::Ite => get_operand_interval(1).compute_hull(get_operand_interval(2)),
            Op::Div => get_operand_interval(0).divide_by_constant(get_divisor()?),
            Op::Mod => Interval::from_modulus(get_divisor()?),
            _ => return None,
        })
    }

    fn evaluate_interval(&self, form: &LinearForm) -> Interval {
        Interval::from_form(form, |atom| &self.intervals[&atom])
    }

    /// Translates `op(left, right)`. Negative monomials move to the other side, so that `x - y <=
    /// -1` needs only the width of `x` and `y`.
    fn translate_comparison(&mut self, op: Op, left: Term, right: Term) -> Term {
        let mut lower = LinearForm::from_difference(self.terms, left, right);
        let Interval { low, high } = self.evaluate_interval(&lower);
        if low > Rational::ZERO || op == Op::Le && high <= Rational::ZERO {
            return (low <= Rational::ZERO).into();
        }
        let mut upper = lower.to_negated();
        for side in [&mut lower, &mut upper] {
            side.monomials.retain(|(_, coefficient)| !coefficient.is_negative());
        }
        let is_strict = op == Op::Le && lower.constant.is_one();
        lower.constant = Rational::ZERO;
        if is_strict {
            upper.constant = Rational::ZERO;
        }
        let width = compute_signed_width(
            &self.evaluate_interval(&lower).compute_hull(&self.evaluate_interval(&upper)),
        );
        let [lower, upper] = [lower, upper].map(|side| self.translate_linear_sum(&side, width));
        match op {
            Op::Eq => self.terms.make_eq(lower, upper),
            _ if is_strict => {
                let is_greater_or_equal = self.terms.make_bv_op(BvOp::Sle, upper, lower);
                self.terms.make_not(is_greater_or_equal)
            }
            _ => self.terms.make_bv_op(BvOp::Sle, lower, upper),
        }
    }

    fn translate_linear_sum(&mut self, form: &LinearForm, width: u32) -> Term {
        let mut summands = vec![self.terms.make_bv_constant(form.constant.clone(), width)];
        for (atom, coefficient) in &form.monomials {
            let bitvector = self.translate_term(*atom, width);
            summands.push(self.terms.make_scaled(coefficient, bitvector));
        }
        self.terms.make_add(&summands)
    }

    /// Returns the low `width` bits of the integer `term`.
    fn translate_term(&mut self, term: Term, width: u32) -> Term {
        if let Some(&cached) = self.bitvector_cache.get(&(term, width)) {
            return cached;
        }
        let bitvector = ensure_stack(|| match self.terms.get_op(term) {
            Op::Var(_) => {
                let image = self.translated_terms[&term];
                self.resize_bitvector(
                    image,
                    width,
                    self.signedness.is_signed(self.terms.get_bv_width(image)),
                )
            }
            Op::Ite => {
                let [condition, then_branch, else_branch] = self.terms.get_operands(term);
                let [then_branch, else_branch] =
                    [then_branch, else_branch].map(|branch| self.translate_term(branch, width));
                self.terms.make_ite(self.translated_terms[&condition], then_branch, else_branch)
            }
            op @ (Op::Div | Op::Mod) => {
                self.translate_division(op, self.terms.get_operands(term), width)
            }
            _ => self.translate_linear_sum(&LinearForm::from_term(self.terms, term), width),
        });
        self.bitvector_cache.insert((term, width), bitvector);
        bitvector
    }

    fn translate_division(&mut self, op: Op, operands: [Term; 2], width: u32) -> Term {
        let [dividend, divisor] = operands.map(|operand| self.intervals[&operand].clone());
        let exponent = compute_signed_width(&divisor) - 2;
        if exponent > 0 && divisor.low == Rational::from_power_of_two(exponent) {
            let dividend_bits = self.translate_term(
                operands[0],
                if op == Op::Div { width + exponent } else { exponent },
            );
            return match op {
                Op::Div => self.terms.make_extract(width + exponent - 1, exponent, dividend_bits),
                _ => self.resize_bitvector(dividend_bits, width, false),
            };
        }
        let extended_width = compute_signed_width(&dividend.compute_hull(&divisor)) + 1;
        let [dividend, divisor] =
            operands.map(|operand| self.translate_term(operand, extended_width));
        let mut result = self.terms.make_bv_op(BvOp::Smod, dividend, divisor);
        if op == Op::Div {
            let multiple = self.terms.make_sub(dividend, result);
            result = self.terms.make_bv_op(BvOp::Sdiv, multiple, divisor);
        }
        self.resize_bitvector(result, width, true)
    }

    fn resize_bitvector(&mut self, bitvector: Term, width: u32, is_signed: bool) -> Term {
        match width.checked_sub(self.terms.get_bv_width(bitvector)) {
            None => self.terms.make_extract(width - 1, 0, bitvector),
            Some(extension_width) if is_signed => {
                self.terms.make_sign_extend(extension_width, bitvector)
            }
            Some(extension_width) => self.terms.make_zero_extend(extension_width, bitvector),
        }
    }
}

/// Returns the minimum width whose signed range contains `interval`.
fn compute_signed_width(interval: &Interval) -> u32 {
    let is_sufficient = |&width: &u32| {
        let Interval { low, high } = Interval::from_width(width, true);
        low <= interval.low && interval.high <= high
    };
    (1..).find(is_sufficient).expect("a bounded interval fits in a finite width")
}
