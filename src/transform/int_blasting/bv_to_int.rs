//! Translates bit-vector terms to integer terms.
//!
//! A bit-vector of width `w` becomes a sum that is congruent to it modulo `2^w`. The sum is reduced
//! to the bit-vector's range only where an operator depends on the exact value. The interval of the
//! sum bounds the number of overflows, and each possible number becomes a case.

use rustc_hash::FxHashMap;

use super::{AbstractedOperation, Signedness};
use crate::error::{SolveResult, UnknownReason, UnsupportedFeature};
use crate::interval::Interval;
use crate::rational::Rational;
use crate::term::{BvOp, LinearForm, Op, Sort, Term, TermStore};

/// A sum with more overflow cases is reduced with `mod`.
const MAX_OVERFLOW_CASES: i64 = 8;

/// An integer term, and an interval that contains its value.
#[derive(Clone)]
struct BoundedSum {
    sum: Term,
    interval: Interval,
}

pub struct BvToIntTranslator<'a> {
    terms: &'a mut TermStore,
    signedness: &'a Signedness,
    translated_bitvectors: FxHashMap<Term, BoundedSum>,
    translated_formulas: FxHashMap<Term, Term>,
    /// The bounds of the fresh integer variables.
    range_constraints: Vec<Term>,
    pub abstracted_operations: Vec<AbstractedOperation>,
}

impl<'a> BvToIntTranslator<'a> {
    /// Translates `roots` and their subterms. Fails on a quantifier, or a sort other than Bool and
    /// bit-vectors.
    pub fn new(
        terms: &'a mut TermStore,
        signedness: &'a Signedness,
        roots: &[Term],
    ) -> SolveResult<BvToIntTranslator<'a>> {
        let mut translator = BvToIntTranslator {
            terms,
            signedness,
            translated_bitvectors: FxHashMap::default(),
            translated_formulas: FxHashMap::default(),
            range_constraints: Vec::new(),
            abstracted_operations: Vec::new(),
        };
        for term in translator.terms.collect_subterms(roots) {
            let sort = translator.terms.get_sort(term);
            if let Some(width) = translator.terms.sorts.get_bv_width(sort) {
                let value = translator.translate_bitvector(term, width).unwrap_or_else(|| {
                    if let &[_, operand] = translator.terms.get_args(term) {
                        let operand = translator.get_back_translation(operand);
                        translator
                            .abstracted_operations
                            .push(AbstractedOperation { operation: term, right_operand: operand });
                    }
                    translator.make_fresh_integer(width)
                });
                translator.translated_bitvectors.insert(term, value);
            } else if sort == Sort::BOOL && translator.terms.get_op(term) != Op::Exists {
                let formula = translator.translate_formula(term);
                translator.translated_formulas.insert(term, formula);
            } else {
                return Err(UnknownReason::Unsupported {
                    component: "int-blasting",
                    feature: UnsupportedFeature::NonBitVectorSorts,
                }
                .into());
            }
        }
        Ok(translator)
    }

    /// Returns the translation of `term`, a subterm of the roots, reduced to the range of its sort.
    pub fn translate_argument(&mut self, term: Term) -> Term {
        match self.terms.sorts.get_bv_width(self.terms.get_sort(term)) {
            Some(width) => self.make_wrapped_value(term, self.signedness.is_signed(width)).sum,
            None => self.translated_formulas[&term],
        }
    }

    /// Returns the value of the original `term` as a term over the integer variables.
    pub fn get_back_translation(&mut self, term: Term) -> Term {
        match self.translated_bitvectors.get(&term) {
            Some(value) => self.terms.make_int_to_bv(self.terms.get_bv_width(term), value.sum),
            None => term,
        }
    }

    /// Returns `formula` conjoined with the bounds of the fresh integer variables.
    pub fn conjoin_range_constraints(mut self, formula: Term) -> Term {
        self.range_constraints.push(formula);
        self.terms.make_and(&self.range_constraints)
    }

    fn make_fresh_integer(&mut self, width: u32) -> BoundedSum {
        let range = Interval::from_width(width, self.signedness.is_signed(width));
        let sum = self.terms.make_fresh_variable(Sort::INT);
        let [low, high] = [&range.low, &range.high].map(|bound| self.make_int_constant(bound));
        self.range_constraints
            .extend([self.terms.make_le(low, sum), self.terms.make_le(sum, high)]);
        BoundedSum { sum, interval: range }
    }

    fn translate_formula(&mut self, term: Term) -> Term {
        match (self.terms.get_op(term), self.terms.get_args(term)) {
            (Op::Bv(op), &[left, right]) => {
                let range = Interval::from_width(self.terms.get_bv_width(left), op == BvOp::Sle);
                let [left, right] =
                    [left, right].map(|operand| self.translated_bitvectors[&operand].clone());
                self.split_overflow_cases(&left, &range, |translator, left| {
                    translator.split_overflow_cases(&right, &range, |translator, right| {
                        translator.make_less_or_equal(left, right)
                    })
                })
            }
            (Op::Eq, &[left, right]) if self.translated_bitvectors.contains_key(&left) => {
                let weighted_terms = [(left, Rational::ONE), (right, Rational::MINUS_ONE)];
                let weighted_terms = weighted_terms
                    .map(|(operand, sign)| (self.translated_bitvectors[&operand].clone(), sign));
                let difference = self.make_weighted_sum(weighted_terms, &Rational::ZERO);
                self.make_divisibility_test(
                    &difference,
                    &Rational::from_power_of_two(self.terms.get_bv_width(left)),
                )
            }
            _ => self.terms.map_args(term, |_, arg| self.translated_formulas[&arg]),
        }
    }

    fn make_less_or_equal(&mut self, left: &BoundedSum, right: &BoundedSum) -> Term {
        if left.interval.high <= right.interval.low || left.interval.low > right.interval.high {
            return (left.interval.high <= right.interval.low).into();
        }
        self.terms.make_le(left.sum, right.sum)
    }

    fn make_divisibility_test(&mut self, value: &BoundedSum, modulus: &Rational) -> Term {
        let min_quotient = (&value.interval.low / modulus).ceil();
        let Some(case_count) = count_cases(&min_quotient, &value.interval.high.div_euclid(modulus))
        else {
            let modulus = self.make_int_constant(modulus);
            let zero = self.terms.make_int(0);
            let remainder = self.terms.make_mod(value.sum, modulus);
            return self.terms.make_eq(remainder, zero);
        };
        let make_case = |case: i64| {
            let multiple = self.make_int_constant(&(&(&min_quotient + &case.into()) * modulus));
            self.terms.make_eq(value.sum, multiple)
        };
        let cases: Vec<Term> = (0..case_count).map(make_case).collect();
        self.terms.make_or(&cases)
    }

    /// Returns a sum congruent to `term`, or `None` for a variable or a non-linear operation.
    fn translate_bitvector(&mut self, term: Term, width: u32) -> Option<BoundedSum> {
        let get_operand = |position| self.terms.get_arg(term, position);
        Some(match self.terms.get_op(term) {
            Op::Mul if !self.terms.is_value(get_operand(0)) => return None,
            Op::Numeral(_) | Op::Add | Op::Mul => {
                let LinearForm { monomials, constant } = LinearForm::from_term(self.terms, term);
                let translate_monomial = |(atom, coefficient): &(Term, Rational)| {
                    let coefficient = if coefficient.is_one() {
                        Rational::ONE
                    } else {
                        coefficient.to_signed(width)
                    };
                    (self.translated_bitvectors[atom].clone(), coefficient)
                };
                let weighted_terms: Vec<_> = monomials.iter().map(translate_monomial).collect();
                self.make_weighted_sum(
                    weighted_terms,
                    &constant.wrap_to_width(width).to_signed(width),
                )
            }
            Op::Ite => {
                let [then_branch, else_branch] =
                    [1, 2].map(|branch| self.translated_bitvectors[&get_operand(branch)].clone());
                self.make_ite(self.translated_formulas[&get_operand(0)], then_branch, else_branch)
            }
            Op::Extract(_, low) => self.make_quotient(
                &self.translated_bitvectors[&get_operand(0)].clone(),
                &Rational::from_power_of_two(low),
            ),
            Op::SignExtend(_) => self.make_wrapped_value(get_operand(0), true),
            Op::Bv(op) => {
                return self.translate_binary_op(op, self.terms.get_operands(term), width);
            }
            _ => return None,
        })
    }

    fn translate_binary_op(
        &mut self,
        op: BvOp,
        [left, right]: [Term; 2],
        width: u32,
    ) -> Option<BoundedSum> {
        let left_sum = self.translated_bitvectors[&left].clone();
        let right_sum = self.translated_bitvectors[&right].clone();
        let constant = self.terms.as_numeral(right).cloned();
        let clamp_shift = |constant: Rational| {
            constant.to_i64().map_or(width, |constant| constant.min(width.into()) as u32)
        };
        Some(match op {
            BvOp::Concat => {
                let lower = self.make_wrapped_value(right, false);
                let shift = self.terms.get_bv_width(right);
                self.make_weighted_sum(
                    [(left_sum, Rational::from_power_of_two(shift)), (lower, Rational::ONE)],
                    &Rational::ZERO,
                )
            }
            BvOp::And => self.translate_bvand(left, right)?,
            BvOp::Or | BvOp::Xor => {
                let coefficient = if op == BvOp::Or { Rational::MINUS_ONE } else { (-2).into() };
                let conjunction = (self.translate_bvand(left, right)?, coefficient);
                self.make_weighted_sum(
                    [(left_sum, Rational::ONE), (right_sum, Rational::ONE), conjunction],
                    &Rational::ZERO,
                )
            }
            BvOp::Shl => self.make_weighted_sum(
                [(left_sum, Rational::from_power_of_two(clamp_shift(constant?)))],
                &Rational::ZERO,
            ),
            BvOp::Lshr | BvOp::Ashr => {
                let shift = clamp_shift(constant?);
                let value = self.make_wrapped_value(left, op == BvOp::Ashr);
                self.make_quotient(&value, &Rational::from_power_of_two(shift))
            }
            BvOp::Udiv | BvOp::Urem => {
                let constant = constant.filter(|constant| !constant.is_zero())?;
                let value = self.make_wrapped_value(left, false);
                if op == BvOp::Udiv {
                    self.make_quotient(&value, &constant)
                } else {
                    self.make_remainder(&value, &constant)
                }
            }
            BvOp::Sdiv | BvOp::Srem | BvOp::Smod => {
                let constant = Some(constant?.to_signed(width))
                    .filter(|constant| *constant > Rational::ZERO)?;
                let value = self.make_wrapped_value(left, true);
                let apply_operator = |translator: &mut Self, value: &BoundedSum| match op {
                    BvOp::Sdiv => translator.make_quotient(value, &constant),
                    _ => translator.make_remainder(value, &constant),
                };
                if op == BvOp::Smod {
                    return Some(apply_operator(self, &value));
                }
                // `bvsdiv` and `bvsrem` round towards zero.
                let magnitude =
                    self.make_weighted_sum([(value.clone(), Rational::MINUS_ONE)], &Rational::ZERO);
                let [positive_result, negative_result] =
                    [&value, &magnitude].map(|operand| apply_operator(self, operand));
                let negative_result = self
                    .make_weighted_sum([(negative_result, Rational::MINUS_ONE)], &Rational::ZERO);
                let is_negative =
                    self.terms.make_inequality(LinearForm::from_term(self.terms, value.sum), true);
                self.make_ite(is_negative, negative_result, positive_result)
            }
            BvOp::Ule | BvOp::Sle => unreachable!("a comparison is a formula"),
        })
    }

    /// Translates `bvand` if the operands have width 1 or disjoint non-zero bits, or `right` is
    /// constant.
    fn translate_bvand(&mut self, left: Term, right: Term) -> Option<BoundedSum> {
        let width = self.terms.get_bv_width(left);
        let left_sum = self.translated_bitvectors[&left].clone();
        let mask = compute_nonzero_mask(self.terms, right);
        let zero = self.make_weighted_sum([], &Rational::ZERO);
        if mask.bit_and(&compute_nonzero_mask(self.terms, left)).is_zero() {
            return Some(zero);
        } else if !self.terms.is_value(right) {
            let is_clear =
                self.make_divisibility_test(&self.translated_bitvectors[&right].clone(), &2.into());
            return (width == 1).then(|| self.make_ite(is_clear, zero, left_sum));
        }
        let is_set = |&bit: &u32| !mask.bit_and(&Rational::from_power_of_two(bit)).is_zero();
        let bits: Vec<u32> = (0..width).filter(is_set).collect();
        let translate_field = |run: &[u32]| {
            let weight = Rational::from_power_of_two(run[0]);
            let length = run.len() as u32;
            let shifted = self.make_quotient(&left_sum, &weight);
            let is_most_significant = run[0] + length == width;
            (
                if is_most_significant {
                    shifted
                } else {
                    self.make_remainder(&shifted, &Rational::from_power_of_two(length))
                },
                weight,
            )
        };
        let fields: Vec<_> =
            bits.chunk_by(|low, high| low + 1 == *high).map(translate_field).collect();
        Some(self.make_weighted_sum(fields, &Rational::ZERO))
    }

    fn make_int_constant(&mut self, value: &Rational) -> Term {
        self.terms.make_numeral(value.clone(), Sort::INT)
    }

    fn make_weighted_sum(
        &mut self,
        weighted_terms: impl IntoIterator<Item = (BoundedSum, Rational)>,
        constant: &Rational,
    ) -> BoundedSum {
        let mut range = Interval::from_point(constant);
        let mut summands = vec![self.make_int_constant(constant)];
        for (value, coefficient) in weighted_terms {
            range = range.add_scaled(&coefficient, &value.interval);
            summands.push(self.terms.make_scaled(&coefficient, value.sum));
        }
        BoundedSum { sum: self.terms.make_add(&summands), interval: range }
    }

    fn make_ite(
        &mut self,
        condition: Term,
        then_branch: BoundedSum,
        else_branch: BoundedSum,
    ) -> BoundedSum {
        let sum = self.terms.make_ite(condition, then_branch.sum, else_branch.sum);
        BoundedSum { sum, interval: then_branch.interval.compute_hull(&else_branch.interval) }
    }

    fn make_quotient(&mut self, value: &BoundedSum, divisor: &Rational) -> BoundedSum {
        let range = value.interval.divide_by_constant(divisor);
        let sum = if !divisor.is_one() && &range.high - &range.low <= Rational::ONE {
            let constants = [&range.low, &range.high, &(&range.high * divisor)];
            let [low, high, threshold] = constants.map(|constant| self.make_int_constant(constant));
            let is_low = self.terms.make_lt(value.sum, threshold);
            self.terms.make_ite(is_low, low, high)
        } else {
            let divisor = self.make_int_constant(divisor);
            self.terms.make_div(value.sum, divisor)
        };
        BoundedSum { sum, interval: range }
    }

    fn make_remainder(&mut self, value: &BoundedSum, divisor: &Rational) -> BoundedSum {
        self.wrap_to_interval(value, Interval::from_modulus(divisor))
    }

    fn make_wrapped_value(&mut self, bitvector: Term, is_signed: bool) -> BoundedSum {
        let range = Interval::from_width(self.terms.get_bv_width(bitvector), is_signed);
        self.wrap_to_interval(&self.translated_bitvectors[&bitvector].clone(), range)
    }

    fn wrap_to_interval(&mut self, value: &BoundedSum, range: Interval) -> BoundedSum {
        let mut hull: Option<Interval> = None;
        let sum = self.split_overflow_cases(value, &range, |_, case| {
            hull = Some(hull.as_ref().unwrap_or(&case.interval).compute_hull(&case.interval));
            case.sum
        });
        BoundedSum { sum, interval: hull.unwrap_or(range) }
    }

    /// Returns an `ite` over the overflow cases of `value`. Each case is `make_case` of the integer
    /// in `range` that is congruent to `value` modulo the size of `range`.
    fn split_overflow_cases(
        &mut self,
        value: &BoundedSum,
        range: &Interval,
        mut make_case: impl FnMut(&mut Self, &BoundedSum) -> Term,
    ) -> Term {
        let modulus = &(&range.high - &range.low) + &Rational::ONE;
        let offset_value = self.make_weighted_sum([(value.clone(), Rational::ONE)], &-&range.low);
        let overflow_counts = offset_value.interval.divide_by_constant(&modulus);
        let Some(case_count) = count_cases(&overflow_counts.low, &overflow_counts.high) else {
            let [modulus, low] = [&modulus, &range.low].map(|value| self.make_int_constant(value));
            let remainder = self.terms.make_mod(offset_value.sum, modulus);
            let sum = self.terms.make_add(&[remainder, low]);
            return make_case(self, &BoundedSum { sum, interval: range.clone() });
        };
        let mut higher_cases = None;
        for case in (0..case_count).rev() {
            let shift = &(&overflow_counts.low + &case.into()) * &modulus;
            let BoundedSum { sum, interval: Interval { low, high } } =
                self.make_weighted_sum([(value.clone(), Rational::ONE)], &-&shift);
            let case_interval =
                Interval { low: low.max(range.low.clone()), high: high.min(range.high.clone()) };
            let upper_bound = self.make_int_constant(&range.high);
            let case_term = make_case(self, &BoundedSum { sum, interval: case_interval });
            let is_in_range = self.terms.make_le(sum, upper_bound);
            higher_cases = Some(higher_cases.map_or(case_term, |higher_cases| {
                self.terms.make_ite(is_in_range, case_term, higher_cases)
            }));
        }
        higher_cases.expect("a non-empty interval has at least one overflow case")
    }
}

/// Returns the size of `first..=last`, or `None` if it exceeds `MAX_OVERFLOW_CASES`.
fn count_cases(first: &Rational, last: &Rational) -> Option<i64> {
    (&(last - first) + &Rational::ONE).to_i64().filter(|&count| count <= MAX_OVERFLOW_CASES)
}

/// Returns a mask of the bits of `bitvector` that are not syntactically zero.
fn compute_nonzero_mask(terms: &TermStore, bitvector: Term) -> Rational {
    // The depth limit prevents exponentially many visits of shared operands.
    fn compute_mask_to_depth(terms: &TermStore, bitvector: Term, depth: u32) -> Rational {
        let compute_operand_masks = || {
            terms
                .get_operands(bitvector)
                .map(|operand| compute_mask_to_depth(terms, operand, depth - 1))
        };
        match (terms.get_op(bitvector), terms.as_numeral(bitvector)) {
            (_, Some(value)) => value.clone(),
            (Op::Bv(BvOp::Concat), _) if depth > 0 => {
                let [upper, lower] = compute_operand_masks();
                &(&upper
                    * &Rational::from_power_of_two(terms.get_bv_width(terms.get_arg(bitvector, 1))))
                    + &lower
            }
            (Op::Bv(BvOp::Or), _) if depth > 0 => {
                let [left, right] = compute_operand_masks();
                left.bit_or(&right)
            }
            _ => Rational::MINUS_ONE.wrap_to_width(terms.get_bv_width(bitvector)),
        }
    }
    compute_mask_to_depth(terms, bitvector, 8)
}
