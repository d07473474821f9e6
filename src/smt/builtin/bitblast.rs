//! Eager bit-blasting with ripple-carry adders, shift-and-add multipliers, barrel shifters and
//! restoring dividers. The circuit folds constants, so a shift by a constant adds no gate.
//! All bit sequences are least significant bit first.

use std::rc::Rc;

use super::circuit::Circuit;
use super::encode::Encoder;
use super::sat::Lit;
use crate::error::SolveResult;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{BvOp, LinearForm, Op, Term};

type Bits = Vec<Lit>;

/// The summand `±(bits << shift)` of a linear sum.
struct PartialProduct {
    is_negative: bool,
    shift: usize,
    bits: Rc<[Lit]>,
}

struct DivisionResult {
    quotient: Bits,
    remainder: Bits,
}

impl Encoder<'_> {
    fn get_circuit_mut(&mut self) -> &mut Circuit {
        &mut self.encoding.search.circuit
    }

    /// Returns the bits of the bit-vector `term`.
    pub fn blast_term(&mut self, term: Term) -> SolveResult<Rc<[Lit]>> {
        if let Some(cached) = self.encoding.bitvector_literals.get(&term) {
            return Ok(cached.clone());
        }
        self.encoding.search.charge_ticks(self.budget)?;
        let bits: Rc<[Lit]> = ensure_stack(|| self.blast_term_uncached(term))?.into();
        self.encoding.bitvector_literals.insert(term, bits.clone());
        Ok(bits)
    }

    fn blast_term_uncached(&mut self, term: Term) -> SolveResult<Bits> {
        let args = self.terms.get_args(term);
        let width = self.terms.get_bv_width(term);
        Ok(match self.terms.get_op(term) {
            Op::Numeral(_) => make_constant_bits(
                self.terms.as_numeral(term).expect("a numeral has a value"),
                width,
            ),
            Op::Var(_) => {
                let substituted = self.encode_pending_definition(
                    term,
                    |encoder, definition| {
                        let (value, _) = definition.monomials[0];
                        encoder.blast_term(value).map(Some)
                    },
                    |encoding| encoding.bitvector_literals.get(&term).cloned(),
                )?;
                match substituted {
                    Some(bits) => bits.to_vec(),
                    None => (0..width).map(|_| self.get_circuit_mut().add_input()).collect(),
                }
            }
            Op::Ite => {
                let condition = self.encode_formula(args[0])?;
                let then_bits = self.blast_term(args[1])?;
                let else_bits = self.blast_term(args[2])?;
                make_multiplexer(self.get_circuit_mut(), condition, &then_bits, &else_bits)
            }
            Op::Mul if !self.terms.is_value(args[0]) => {
                let (left, right) = (self.blast_term(args[0])?, self.blast_term(args[1])?);
                self.blast_multiplication(&left, &right)?
            }
            Op::Add | Op::Mul => {
                self.blast_linear_sum(&LinearForm::from_term(self.terms, term), width)?
            }
            Op::Extract(high, low) => {
                self.blast_term(args[0])?[low as usize..=high as usize].to_vec()
            }
            Op::SignExtend(_) => {
                let mut bits = self.blast_term(args[0])?.to_vec();
                bits.resize(width as usize, get_sign_bit(&bits));
                bits
            }
            Op::IntToBv(_) => self.encode_int_to_bv(args[0], width)?,
            Op::Bv(op) => {
                let (left, right) = (self.blast_term(args[0])?, self.blast_term(args[1])?);
                self.blast_binary_op(op, &left, &right)?
            }
            op => unreachable!("unsupported bit-vector operator {op:?}"),
        })
    }

    fn blast_binary_op(&mut self, op: BvOp, left: &[Lit], right: &[Lit]) -> SolveResult<Bits> {
        let bit_pairs = left.iter().zip(right);
        let circuit = &mut self.encoding.search.circuit;
        Ok(match op {
            BvOp::And => {
                bit_pairs.map(|(&left, &right)| circuit.make_and(&[left, right])).collect()
            }
            BvOp::Or => bit_pairs.map(|(&left, &right)| circuit.make_or(left, right)).collect(),
            BvOp::Xor => bit_pairs.map(|(&left, &right)| circuit.make_xor(left, right)).collect(),
            BvOp::Concat => [right, left].concat(),
            BvOp::Lshr => self.blast_right_shift(left.to_vec(), right, Lit::FALSE)?,
            BvOp::Ashr => self.blast_right_shift(left.to_vec(), right, get_sign_bit(left))?,
            BvOp::Shl => {
                let reversed_bits = left.iter().rev().copied().collect();
                self.blast_right_shift(reversed_bits, right, Lit::FALSE)?
                    .into_iter()
                    .rev()
                    .collect()
            }
            BvOp::Udiv => self.blast_unsigned_division(left, right)?.quotient,
            BvOp::Urem => self.blast_unsigned_division(left, right)?.remainder,
            BvOp::Sdiv | BvOp::Srem | BvOp::Smod => self.blast_signed_division(op, left, right)?,
            BvOp::Ule | BvOp::Sle => {
                unreachable!("{op:?} has sort Bool, expected a bit-vector operator")
            }
        })
    }

    /// Returns the bits of `form` modulo `2^width`. Each coefficient is recoded in non-adjacent
    /// form (digits -1, 0 and 1), which minimizes the number of adders.
    fn blast_linear_sum(&mut self, form: &LinearForm, width: u32) -> SolveResult<Bits> {
        let mut partial_products = Vec::new();
        for (atom, coefficient) in &form.monomials {
            let bits = self.blast_term(*atom)?;
            let coefficient_bits = make_constant_bits(coefficient, width + 1);
            let mut carry = false;
            for (shift, bit_pair) in coefficient_bits.windows(2).enumerate() {
                if (bit_pair[0] == Lit::TRUE) != carry {
                    carry = bit_pair[1] == Lit::TRUE;
                    partial_products.push(PartialProduct {
                        is_negative: carry,
                        shift,
                        bits: bits.clone(),
                    });
                }
            }
        }
        partial_products.sort_by_key(|product| product.is_negative);
        // The constant is added last, so that sums that differ only in it share their other adders.
        let constant_bits = make_constant_bits(&form.constant.wrap_to_width(width), width);
        partial_products.push(PartialProduct {
            is_negative: false,
            shift: 0,
            bits: constant_bits.into(),
        });
        let mut sum = vec![Lit::FALSE; width as usize];
        for PartialProduct { is_negative, shift, bits } in partial_products {
            self.encoding.search.charge_ticks(self.budget)?;
            let addend = bits.iter().map(|bit| bit.with_polarity(!is_negative));
            add_bits(
                self.get_circuit_mut(),
                &mut sum[shift..],
                addend,
                Lit::TRUE.with_polarity(is_negative),
            );
        }
        Ok(sum)
    }

    fn blast_multiplication(&mut self, left: &[Lit], right: &[Lit]) -> SolveResult<Bits> {
        let mut product = vec![Lit::FALSE; left.len()];
        for (shift, &multiplier_bit) in right.iter().enumerate() {
            self.encoding.search.charge_ticks(self.budget)?;
            let low_bits = &left[..left.len() - shift];
            let addend: Bits = low_bits
                .iter()
                .map(|&bit| self.get_circuit_mut().make_and(&[bit, multiplier_bit]))
                .collect();
            add_bits(self.get_circuit_mut(), &mut product[shift..], addend.into_iter(), Lit::FALSE);
        }
        Ok(product)
    }

    /// Returns `bits` shifted right by `shift_amount`, with `fill_bit` shifted in.
    fn blast_right_shift(
        &mut self,
        mut bits: Bits,
        shift_amount: &[Lit],
        fill_bit: Lit,
    ) -> SolveResult<Bits> {
        let stage_count = (usize::BITS - (bits.len() - 1).leading_zeros()) as usize;
        for (stage, &selector) in shift_amount[..stage_count].iter().enumerate() {
            self.encoding.search.charge_ticks(self.budget)?;
            let get_shifted_bit =
                |index: usize| bits.get(index + (1 << stage)).copied().unwrap_or(fill_bit);
            let shifted_bits: Bits = (0..bits.len()).map(get_shifted_bit).collect();
            bits = make_multiplexer(self.get_circuit_mut(), selector, &shifted_bits, &bits);
        }
        let is_in_range = make_zero_test(self.get_circuit_mut(), &shift_amount[stage_count..]);
        Ok(make_multiplexer(
            self.get_circuit_mut(),
            is_in_range,
            &bits,
            &vec![fill_bit; bits.len()],
        ))
    }

    /// Restoring division. If `divisor` is zero, the quotient is all ones and the remainder is
    /// `dividend`, as SMT-LIB specifies.
    fn blast_unsigned_division(
        &mut self,
        dividend: &[Lit],
        divisor: &[Lit],
    ) -> SolveResult<DivisionResult> {
        let mut quotient = vec![Lit::FALSE; dividend.len()];
        let mut remainder = Bits::new();
        // If the divisor is known to be non-zero, the significant width of the remainder is at most
        // that of the divisor.
        let max_remainder_width = match divisor.iter().rposition(|&bit| bit != Lit::FALSE) {
            Some(msb_index) if divisor.contains(&Lit::TRUE) => msb_index + 1,
            _ => dividend.len(),
        };
        for index in (0..dividend.len()).rev() {
            self.encoding.search.charge_ticks(self.budget)?;
            remainder.insert(0, dividend[index]);
            let (low_bits, high_bits) = divisor.split_at(remainder.len());
            let mut difference = remainder.clone();
            let circuit = self.get_circuit_mut();
            let has_no_borrow =
                add_bits(circuit, &mut difference, low_bits.iter().map(|&bit| !bit), Lit::TRUE);
            let are_high_bits_zero = make_zero_test(circuit, high_bits);
            quotient[index] = circuit.make_and(&[has_no_borrow, are_high_bits_zero]);
            remainder = make_multiplexer(circuit, quotient[index], &difference, &remainder);
            remainder.truncate(max_remainder_width);
        }
        remainder.resize(dividend.len(), Lit::FALSE);
        Ok(DivisionResult { quotient, remainder })
    }

    /// Reduces `op`, which is `Sdiv`, `Srem` or `Smod`, to an unsigned division of the absolute
    /// values.
    fn blast_signed_division(
        &mut self,
        op: BvOp,
        dividend: &[Lit],
        divisor: &[Lit],
    ) -> SolveResult<Bits> {
        let [abs_dividend, abs_divisor] = [dividend, divisor].map(|bits| {
            make_conditional_negation(self.get_circuit_mut(), get_sign_bit(bits), bits)
        });
        let DivisionResult { quotient, remainder } =
            self.blast_unsigned_division(&abs_dividend, &abs_divisor)?;
        let circuit = self.get_circuit_mut();
        let signs_differ = circuit.make_xor(get_sign_bit(dividend), get_sign_bit(divisor));
        if op == BvOp::Sdiv {
            return Ok(make_conditional_negation(circuit, signs_differ, &quotient));
        }
        let mut result = make_conditional_negation(circuit, get_sign_bit(dividend), &remainder);
        if op == BvOp::Smod {
            let is_remainder_zero = make_zero_test(circuit, &remainder);
            let correction: Bits = divisor
                .iter()
                .map(|&bit| circuit.make_and(&[bit, signs_differ, !is_remainder_zero]))
                .collect();
            add_bits(circuit, &mut result, correction.into_iter(), Lit::FALSE);
        }
        Ok(result)
    }

    /// Returns the literal for `left = right`.
    pub fn blast_equality(&mut self, left: Term, right: Term) -> SolveResult<Lit> {
        let (left, right) = (self.blast_term(left)?, self.blast_term(right)?);
        let differences = self.blast_binary_op(BvOp::Xor, &left, &right)?;
        Ok(make_zero_test(self.get_circuit_mut(), &differences))
    }

    /// Returns the literal for `left <= right`, in two's complement if `is_signed`.
    pub fn blast_less_or_equal(
        &mut self,
        left: Term,
        right: Term,
        is_signed: bool,
    ) -> SolveResult<Lit> {
        let (left, right) = (self.blast_term(left)?, self.blast_term(right)?);
        let mut result = Lit::TRUE;
        for (index, (&left_bit, &right_bit)) in left.iter().zip(right.iter()).enumerate() {
            let is_sign_bit = is_signed && index + 1 == left.len();
            let inputs = [
                left_bit.with_polarity(is_sign_bit),
                right_bit.with_polarity(!is_sign_bit),
                result,
            ];
            result = make_majority(self.get_circuit_mut(), inputs);
        }
        Ok(result)
    }
}

fn make_constant_bits(value: &Rational, width: u32) -> Bits {
    value.iter_bits(width).map(|bit| Lit::TRUE.with_polarity(bit)).collect()
}

fn get_sign_bit(bits: &[Lit]) -> Lit {
    bits[bits.len() - 1]
}

fn make_zero_test(circuit: &mut Circuit, bits: &[Lit]) -> Lit {
    circuit.make_and(&bits.iter().map(|&bit| !bit).collect::<Bits>())
}

fn make_multiplexer(
    circuit: &mut Circuit,
    condition: Lit,
    then_bits: &[Lit],
    else_bits: &[Lit],
) -> Bits {
    let bit_pairs = then_bits.iter().zip(else_bits);
    bit_pairs
        .map(|(&then_bit, &else_bit)| circuit.make_ite(condition, then_bit, else_bit))
        .collect()
}

/// Returns a literal that is true if and only if at least two of `inputs` are true.
fn make_majority(circuit: &mut Circuit, inputs: [Lit; 3]) -> Lit {
    let mut sorted_inputs = inputs.map(|input| circuit.sat.simplify_literal(input));
    sorted_inputs.sort_unstable();
    match sorted_inputs {
        [Lit::TRUE, left, right] => circuit.make_or(left, right),
        [Lit::FALSE, left, right] => circuit.make_and(&[left, right]),
        _ => {
            let [left, right, carry] = inputs;
            let inputs_differ = circuit.make_xor(left, right);
            circuit.make_ite(inputs_differ, carry, left)
        }
    }
}

/// Adds `addend` and the carry-in `carry` to `sum` in place, and returns the carry-out.
fn add_bits(
    circuit: &mut Circuit,
    sum: &mut [Lit],
    addend: impl Iterator<Item = Lit>,
    mut carry: Lit,
) -> Lit {
    for (sum_bit, addend_bit) in sum.iter_mut().zip(addend) {
        let inputs = [*sum_bit, addend_bit, carry];
        let half_sum = circuit.make_xor(*sum_bit, addend_bit);
        *sum_bit = circuit.make_xor(half_sum, carry);
        carry = make_majority(circuit, inputs);
    }
    carry
}

/// Returns the two's complement negation of `bits` if `condition` is true, and `bits` otherwise.
fn make_conditional_negation(circuit: &mut Circuit, condition: Lit, bits: &[Lit]) -> Bits {
    let mut result: Bits = bits.iter().map(|&bit| circuit.make_xor(bit, condition)).collect();
    add_bits(circuit, &mut result, std::iter::repeat(Lit::FALSE), condition);
    result
}
