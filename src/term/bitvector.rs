//! Bit-vector constructors and constant folding, with SMT-LIB's total semantics (division by zero
//! included).

use super::{LinearForm, Op, Sort, Term, TermStore};
use crate::rational::Rational;
use crate::stack::ensure_stack;

/// The binary operators other than [`Op::Add`] and [`Op::Mul`]. `bvnot` is a `Xor` with all ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BvOp {
    And,
    Or,
    Xor,
    Udiv,
    Urem,
    Sdiv,
    Srem,
    Smod,
    Shl,
    Lshr,
    Ashr,
    Concat,
    Ule,
    Sle,
}

impl TermStore {
    pub fn get_bv_width(&self, vector: Term) -> u32 {
        self.sorts.get_bv_width(self.get_sort(vector)).expect("vector must have a bit-vector sort")
    }

    pub fn make_bv_constant(&mut self, value: Rational, width: u32) -> Term {
        let sort = self.sorts.make_bv_sort(width);
        self.make_numeral(value, sort)
    }

    /// Returns `op(left, right)`, with constant folding and identity simplifications.
    pub fn make_bv_op(&mut self, op: BvOp, mut left: Term, mut right: Term) -> Term {
        let width = self.get_bv_width(right);
        let sort = match op {
            BvOp::Ule | BvOp::Sle => Sort::BOOL,
            BvOp::Concat => self.sorts.make_bv_sort(self.get_bv_width(left) + width),
            _ => self.get_sort(left),
        };
        if let (Some(left_value), Some(right_value)) =
            (self.as_numeral(left), self.as_numeral(right))
        {
            let value = evaluate_bv_op(op, left_value, right_value, width);
            return if sort == Sort::BOOL {
                value.is_one().into()
            } else {
                self.make_numeral(value, sort)
            };
        }
        let is_commutative = matches!(op, BvOp::And | BvOp::Or | BvOp::Xor);
        if is_commutative && (self.is_value(left), left) > (self.is_value(right), right) {
            (left, right) = (right, left);
        }
        let has_value =
            |term, value: Rational| self.as_numeral(term) == Some(&value.wrap_to_width(width));
        let is_right_zero = has_value(right, Rational::ZERO);
        let is_right_all_ones = has_value(right, Rational::MINUS_ONE);
        match op {
            BvOp::And if is_right_zero => right,
            BvOp::Or if is_right_all_ones => right,
            BvOp::And if is_right_all_ones => left,
            BvOp::And | BvOp::Or if left == right => left,
            BvOp::Xor if left == right => self.make_numeral(Rational::ZERO, sort),
            BvOp::Or | BvOp::Xor | BvOp::Shl | BvOp::Lshr | BvOp::Ashr if is_right_zero => left,
            BvOp::Ule if is_right_all_ones || has_value(left, Rational::ZERO) => Term::TRUE,
            BvOp::Ule | BvOp::Sle if left == right => Term::TRUE,
            _ => self.intern_term(Op::Bv(op), sort, &[left, right]),
        }
    }

    pub fn make_bv_not(&mut self, vector: Term) -> Term {
        let ones = self.make_numeral(Rational::MINUS_ONE, self.get_sort(vector));
        self.make_bv_op(BvOp::Xor, vector, ones)
    }

    /// Returns bits `low..=high` of `vector`.
    pub fn make_extract(&mut self, high: u32, low: u32, vector: Term) -> Term {
        let sort = self.sorts.make_bv_sort(high - low + 1);
        if sort == self.get_sort(vector) {
            return vector;
        }
        if let Some(value) = self.as_numeral(vector) {
            return self.make_numeral(value.div_euclid(&Rational::from_power_of_two(low)), sort);
        }
        match self.get_op(vector) {
            Op::Extract(_, inner_low) => {
                return self.make_extract(
                    high + inner_low,
                    low + inner_low,
                    self.get_arg(vector, 0),
                );
            }
            Op::Bv(BvOp::Concat) => {
                let [upper, lower] = self.get_operands(vector);
                let lower_width = self.get_bv_width(lower);
                if high < lower_width {
                    return ensure_stack(|| self.make_extract(high, low, lower));
                } else if low >= lower_width {
                    return ensure_stack(|| {
                        self.make_extract(high - lower_width, low - lower_width, upper)
                    });
                }
            }
            _ => {}
        }
        self.intern_term(Op::Extract(high, low), sort, &[vector])
    }

    pub fn make_zero_extend(&mut self, extra_width: u32, vector: Term) -> Term {
        if extra_width == 0 {
            return vector;
        }
        let zeros = self.make_bv_constant(Rational::ZERO, extra_width);
        self.make_bv_op(BvOp::Concat, zeros, vector)
    }

    pub fn make_sign_extend(&mut self, extra_width: u32, vector: Term) -> Term {
        let width = self.get_bv_width(vector);
        let sort = self.sorts.make_bv_sort(width + extra_width);
        match self.as_numeral(vector) {
            Some(value) => self.make_numeral(value.to_signed(width), sort),
            None if extra_width == 0 => vector,
            None => self.intern_term(Op::SignExtend(extra_width), sort, &[vector]),
        }
    }

    pub fn make_rotate_left(&mut self, amount: u32, vector: Term) -> Term {
        let width = self.get_bv_width(vector);
        let split_index = width - amount % width;
        if split_index == width {
            return vector;
        }
        let upper = self.make_extract(split_index - 1, 0, vector);
        let lower = self.make_extract(width - 1, split_index, vector);
        self.make_bv_op(BvOp::Concat, upper, lower)
    }

    pub fn make_bv_to_nat(&mut self, vector: Term) -> Term {
        match self.as_numeral(vector) {
            Some(value) => self.make_numeral(value.clone(), Sort::INT),
            None => self.intern_term(Op::BvToNat, Sort::INT, &[vector]),
        }
    }

    pub fn make_int_to_bv(&mut self, width: u32, integer: Term) -> Term {
        let sort = self.sorts.make_bv_sort(width);
        match self.as_numeral(integer) {
            Some(value) => self.make_numeral(value.clone(), sort),
            None => self.intern_term(Op::IntToBv(width), sort, &[integer]),
        }
    }

    /// Returns `left = right`, as `atom = constant` if the difference has one monomial with
    /// coefficient ±1.
    pub(super) fn make_bv_eq(&mut self, left: Term, right: Term) -> Term {
        let sort = self.get_sort(left);
        let width = self.get_bv_width(left);
        let mut form = LinearForm::from_difference(self, left, right);
        form.monomials.retain(|(_, coefficient)| !coefficient.wrap_to_width(width).is_zero());
        let (atom, sign) = match &form.monomials[..] {
            [] => return form.constant.wrap_to_width(width).is_zero().into(),
            [(atom, coefficient)] => (*atom, coefficient.wrap_to_width(width).to_signed(width)),
            _ => return self.make_ordered_eq(left, right),
        };
        if !sign.abs().is_one() {
            return self.make_ordered_eq(left, right);
        }
        let value = self.make_numeral(-&(&form.constant * &sign), sort);
        match (self.get_op(atom), self.get_args(atom)) {
            (Op::Bv(BvOp::Xor), &[inner, mask]) if self.is_value(mask) => {
                let unmasked = self.make_bv_op(BvOp::Xor, value, mask);
                ensure_stack(|| self.make_eq(inner, unmasked))
            }
            _ => self.make_ordered_eq(atom, value),
        }
    }
}

/// Returns `op(left, right)` before truncation to the result width, or 0 or 1 for a comparison.
/// `width` is the width of `right`.
pub(super) fn evaluate_bv_op(op: BvOp, left: &Rational, right: &Rational, width: u32) -> Rational {
    let compute_shift_factor = || {
        Rational::from_power_of_two(
            right.to_i64().map_or(width, |amount| amount.min(width.into()) as u32),
        )
    };
    let apply_sign = |value: Rational, is_negative: bool| if is_negative { -&value } else { value };
    let (signed_left, signed_right) = match op {
        BvOp::Concat => return &(left * &Rational::from_power_of_two(width)) + right,
        _ => (left.to_signed(width), right.to_signed(width)),
    };
    match op {
        BvOp::Concat => unreachable!("Concat is handled by the previous match"),
        BvOp::And => left.bit_and(right),
        BvOp::Or => left.bit_or(right),
        BvOp::Xor => left.bit_xor(right),
        BvOp::Udiv if right.is_zero() => Rational::MINUS_ONE,
        BvOp::Sdiv if right.is_zero() => apply_sign(Rational::MINUS_ONE, signed_left.is_negative()),
        BvOp::Urem | BvOp::Srem | BvOp::Smod if right.is_zero() => left.clone(),
        BvOp::Udiv => left.div_euclid(right),
        BvOp::Urem => left.rem_euclid(right),
        BvOp::Sdiv => apply_sign(
            signed_left.abs().div_euclid(&signed_right.abs()),
            signed_left.is_negative() != signed_right.is_negative(),
        ),
        BvOp::Srem => {
            apply_sign(signed_left.abs().rem_euclid(&signed_right), signed_left.is_negative())
        }
        BvOp::Smod => &signed_left - &(&signed_right * &(&signed_left / &signed_right).floor()),
        BvOp::Shl => left * &compute_shift_factor(),
        BvOp::Lshr => left.div_euclid(&compute_shift_factor()),
        BvOp::Ashr => signed_left.div_euclid(&compute_shift_factor()),
        BvOp::Ule => i64::from(left <= right).into(),
        BvOp::Sle => i64::from(signed_left <= signed_right).into(),
    }
}
