//! Functions from SMT-LIB 2.7 and Z3 whose names a script may also declare. They are looked up only
//! when no declaration applies, and are rewritten into the standard operators.

use super::ast::{Literal, LiteralKind, SExpr};
use super::elaborate::Application;
use super::error::{LimitError, SortError, SyntaxError, UnsupportedError};
use super::lists::ListFunction;
use super::overflow::{
    make_signed_mul_max_check, make_signed_mul_min_check, make_unsigned_mul_overflow_check,
};
use super::source::check_literal_length;
use super::theory::{BuiltinFunction, OperandSort, OperatorArity};
use super::{Elaborator, ScriptError, ScriptResult, limits, make_script_error};
use crate::rational::Rational;
use crate::term::{BvOp, Sort, Term, TermList, TermStore};

#[derive(Clone, Copy)]
pub(super) enum Extension {
    Builtin(BuiltinFunction),
    Power,
    Set(SetFunction),
    List(ListFunction),
}

#[derive(Clone, Copy)]
pub(super) enum SetFunction {
    Union,
    Intersection,
    Difference,
    Complement,
    Subset,
}

impl Extension {
    pub fn from_name(name: &str) -> Option<Extension> {
        let arity = match name {
            "**" => return Some(Extension::Power),
            "@" => return Some(Extension::Builtin(BuiltinFunction::Select)),
            "union" => return Some(Extension::Set(SetFunction::Union)),
            "intersection" => return Some(Extension::Set(SetFunction::Intersection)),
            "setminus" => return Some(Extension::Set(SetFunction::Difference)),
            "complement" => return Some(Extension::Set(SetFunction::Complement)),
            "subset" => return Some(Extension::Set(SetFunction::Subset)),
            "bvredor" => OperatorArity::Unary(|terms, vector| {
                make_bit_reduction(terms, vector, Rational::ZERO)
            }),
            "bvredand" => OperatorArity::Unary(|terms, vector| {
                make_bit_reduction(terms, vector, Rational::MINUS_ONE)
            }),
            "ext_rotate_left" => OperatorArity::Binary(|terms, left, right| {
                make_variable_rotation(terms, [BvOp::Shl, BvOp::Lshr], left, right)
            }),
            "ext_rotate_right" => OperatorArity::Binary(|terms, left, right| {
                make_variable_rotation(terms, [BvOp::Lshr, BvOp::Shl], left, right)
            }),
            "bvumul_noovfl" => OperatorArity::Binary(|terms, left, right| {
                let overflows = make_unsigned_mul_overflow_check(terms, left, right);
                terms.make_not(overflows)
            }),
            "bvsmul_noovfl" => OperatorArity::Binary(make_signed_mul_max_check),
            "bvsmul_noudfl" => OperatorArity::Binary(make_signed_mul_min_check),
            _ => return ListFunction::from_name(name).map(Extension::List),
        };
        Some(Extension::Builtin(BuiltinFunction::SameSort(OperandSort::BitVector, arity)))
    }
}

/// Returns the low bit of `pattern` if `vector` equals `pattern`, and otherwise its negation.
fn make_bit_reduction(terms: &mut TermStore, vector: Term, pattern: Rational) -> Term {
    let pattern = terms.make_numeral(pattern, terms.get_sort(vector));
    let is_equal = terms.make_eq(vector, pattern);
    let bit = terms.make_extract(0, 0, pattern);
    let negated_bit = terms.make_bv_not(bit);
    terms.make_ite(is_equal, bit, negated_bit)
}

/// Rotates `vector` by `amount` modulo its width, in the direction of the first of `shifts`.
fn make_variable_rotation(
    terms: &mut TermStore,
    shifts: [BvOp; 2],
    vector: Term,
    amount: Term,
) -> Term {
    let width =
        terms.make_numeral(i64::from(terms.get_bv_width(vector)).into(), terms.get_sort(vector));
    let distance = terms.make_bv_op(BvOp::Urem, amount, width);
    let opposite_distance = terms.make_sub(width, distance);
    let shifted = terms.make_bv_op(shifts[0], vector, distance);
    let wrapped = terms.make_bv_op(shifts[1], vector, opposite_distance);
    terms.make_bv_op(BvOp::Or, shifted, wrapped)
}

/// Computes `base` to the power of `exponent` by repeated squaring.
fn make_power(terms: &mut TermStore, base: Term, exponent: u32) -> Term {
    if exponent == 0 {
        return terms.make_int(1);
    }
    let root = make_power(terms, base, exponent / 2);
    let square = terms.make_mul(root, root);
    if exponent % 2 == 1 { terms.make_mul(square, base) } else { square }
}

impl Elaborator<'_> {
    pub(super) fn apply_extension(
        &mut self,
        extension: Extension,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        match extension {
            Extension::Builtin(builtin) => self.apply_builtin(builtin, call),
            Extension::Power => self.apply_power(call),
            Extension::Set(function) => self.apply_set_function(function, call),
            Extension::List(function) => self.apply_list_function(function, call),
        }
    }

    /// Applies the extension with the name of `call`, after the script's declarations of that name
    /// failed with `error`. Returns `error` if no such extension exists or it fails too.
    #[cold]
    pub(super) fn retry_as_extension(
        &mut self,
        call: &mut Application,
        error: ScriptError,
    ) -> ScriptResult<Term> {
        // An unqualified `nil` that is ambiguous among the script's datatypes must remain an error.
        let is_unqualified_constant = call.args.is_empty() && call.sort.is_none();
        match Extension::from_name(self.source.get_name(call.name.symbol)) {
            Some(extension)
                if !(is_unqualified_constant || error.is_fatal() || error.is_unsupported_use()) =>
            {
                self.apply_extension(extension, call).or(Err(error))
            }
            _ => Err(error),
        }
    }

    /// Elaborates `(** m n)`. SMT-LIB defines it for a negative `n` as `(div 1 (** m (- n)))`.
    fn apply_power(&mut self, call: &mut Application) -> ScriptResult<Term> {
        /// An even exponent at which every constant base but 0, 1 and -1 exceeds the size limit.
        const SATURATED_EXPONENT: u32 = 1 << 21;
        self.expect_sorts(call, &[Sort::INT; 2])?;
        let base = call.args[0];
        let offset = call.exprs[1].get_offset();
        let Some(exponent) = self.terms.as_numeral(call.args[1]).cloned() else {
            return make_script_error(offset, UnsupportedError::NonConstantExponent);
        };
        let parity = u32::from(exponent.rem_euclid(&2.into()).is_one());
        if exponent.is_negative() {
            // The quotient depends only on the parity of the exponent.
            let one = self.terms.make_int(1);
            let divisor = make_power(self.terms, base, 2 - parity);
            return Ok(self.terms.make_div(one, divisor));
        }
        let exponent = (exponent.to_i64().and_then(|value| u32::try_from(value).ok()))
            .filter(|&value| value < SATURATED_EXPONENT)
            .unwrap_or(SATURATED_EXPONENT + parity);
        if exponent > limits::MAX_EXPONENT && self.terms.as_numeral(base).is_none() {
            return make_script_error(offset, LimitError::Exponent);
        }
        Ok(make_power(self.terms, base, exponent))
    }

    /// Elaborates the pseudo-Boolean constraint `name` as a linear constraint. `indices` has the
    /// bound, followed for `pble`, `pbge` and `pbeq` by one coefficient per operand.
    pub(super) fn apply_pseudo_boolean(
        &mut self,
        name: &str,
        indices: &[SExpr],
        call: &mut Application,
    ) -> ScriptResult<Term> {
        self.expect_min_arity(call, 1)?;
        let index_count = if name.starts_with("pb") { call.args.len() + 1 } else { 1 };
        let values: Vec<Option<Rational>> = indices
            .iter()
            .map(|index| self.parse_integer_index(index))
            .collect::<ScriptResult<_>>()?;
        let values: Option<Vec<Rational>> = values.into_iter().collect();
        let Some(values) = values.filter(|values| values.len() == index_count) else {
            let error = SyntaxError::InvalidPseudoBooleanIndices {
                name: name.into(),
                coefficient_count: index_count - 1,
            };
            return make_script_error(call.name.offset, error);
        };
        let bound = self.terms.make_numeral(values[0].clone(), Sort::INT);
        let zero = self.terms.make_int(0);
        let mut summands = TermList::new();
        for arg_index in 0..call.args.len() {
            self.expect_sort(call, arg_index, Sort::BOOL)?;
            let coefficient = values.get(arg_index + 1).cloned().unwrap_or(Rational::ONE);
            let coefficient = self.terms.make_numeral(coefficient, Sort::INT);
            summands.push(self.terms.make_ite(call.args[arg_index], coefficient, zero));
        }
        let sum = self.terms.make_add(&summands);
        Ok(match name {
            "at-most" | "pble" => self.terms.make_le(sum, bound),
            "at-least" | "pbge" => self.terms.make_le(bound, sum),
            _ => self.terms.make_eq(sum, bound),
        })
    }

    /// Returns the value of `index`, or `None` if it is not an integer. Z3 writes a negative index
    /// as a symbol, such as `-1`.
    fn parse_integer_index(&self, index: &SExpr) -> ScriptResult<Option<Rational>> {
        Ok(match *index {
            SExpr::Literal(Literal { kind: LiteralKind::Numeral, span }) => Rational::from_digits(
                check_literal_length(span.start, self.source.get_text(span))?,
                10,
            ),
            SExpr::Name(name) => {
                (check_literal_length(name.offset, self.source.get_name(name.symbol))?)
                    .strip_prefix('-')
                    .and_then(|digits| Rational::from_digits(digits, 10))
                    .map(|magnitude| -&magnitude)
            }
            _ => None,
        })
    }

    /// Elaborates `((_ bit2bool index) vector)`.
    pub(super) fn apply_bit_test(
        &mut self,
        indices: &[SExpr],
        call: &Application,
    ) -> ScriptResult<Term> {
        let [index] = self.parse_numeral_indices(call.name, indices)?;
        self.expect_arity(call, 1)?;
        let width = self.expect_bv_operand(call, 0)?;
        if index >= width {
            return make_script_error(
                call.name.offset,
                SortError::BitIndexOutOfRange { index, width },
            );
        }
        let bit = self.terms.make_extract(index, index, call.args[0]);
        let one = self.terms.make_bv_constant(Rational::ONE, 1);
        Ok(self.terms.make_eq(bit, one))
    }
}
