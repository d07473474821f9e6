//! The overflow predicates of SMT-LIB 2.7 and Z3, and `sbv_to_int`, reduced to the bit-vector
//! operators of SMT-LIB 2.6.

use super::theory::OperatorArity::{self, Binary, Unary};
use crate::rational::Rational;
use crate::term::{BvOp, Term, TermStore};

type ExtendFn = fn(&mut TermStore, u32, Term) -> Term;
type BinaryOpFn = fn(&mut TermStore, Term, Term) -> Term;

/// Returns the builder of the overflow predicate `name`, given without its `bv` prefix.
pub(super) fn find_overflow_predicate(name: &str) -> Option<OperatorArity> {
    const ZERO_EXTEND: ExtendFn = TermStore::make_zero_extend;
    const SIGN_EXTEND: ExtendFn = TermStore::make_sign_extend;
    const ADD: BinaryOpFn = |terms, left, right| terms.make_add(&[left, right]);
    Some(match name {
        "uaddo" => {
            Binary(|terms, left, right| make_overflow_check(terms, ZERO_EXTEND, ADD, [left, right]))
        }
        "saddo" => {
            Binary(|terms, left, right| make_overflow_check(terms, SIGN_EXTEND, ADD, [left, right]))
        }
        "usubo" => Binary(|terms, left, right| {
            make_overflow_check(terms, ZERO_EXTEND, TermStore::make_sub, [left, right])
        }),
        "ssubo" => Binary(|terms, left, right| {
            make_overflow_check(terms, SIGN_EXTEND, TermStore::make_sub, [left, right])
        }),
        "umulo" => Binary(make_unsigned_mul_overflow_check),
        "smulo" => Binary(|terms, left, right| {
            make_overflow_check(terms, SIGN_EXTEND, TermStore::make_mul, [left, right])
        }),
        "nego" => Unary(make_signed_min_check),
        "sdivo" => Binary(|terms, left, right| {
            let minus_one = terms.make_numeral(Rational::MINUS_ONE, terms.get_sort(right));
            let conjuncts = [make_signed_min_check(terms, left), terms.make_eq(right, minus_one)];
            terms.make_and(&conjuncts)
        }),
        _ => return None,
    })
}

/// Returns a formula that holds if `operation` on `operands` differs from its result at twice the
/// width. `extend` is the zero or sign extension.
fn make_overflow_check(
    terms: &mut TermStore,
    extend: ExtendFn,
    operation: BinaryOpFn,
    operands: [Term; 2],
) -> Term {
    let width = terms.get_bv_width(operands[0]);
    let wrapped_result = operation(terms, operands[0], operands[1]);
    let [left, right, wrapped_result] =
        [operands[0], operands[1], wrapped_result].map(|vector| extend(terms, width, vector));
    let exact_result = operation(terms, left, right);
    terms.make_distinct(exact_result, wrapped_result)
}

pub(super) fn make_unsigned_mul_overflow_check(
    terms: &mut TermStore,
    left: Term,
    right: Term,
) -> Term {
    make_overflow_check(terms, TermStore::make_zero_extend, TermStore::make_mul, [left, right])
}

/// Returns a formula that holds if the signed product of `left` and `right` does not overflow.
pub(super) fn make_signed_mul_max_check(terms: &mut TermStore, left: Term, right: Term) -> Term {
    let max = &Rational::from_power_of_two(terms.get_bv_width(left) - 1) - &Rational::ONE;
    let product = make_exact_signed_product(terms, left, right);
    let max = terms.make_numeral(max, terms.get_sort(product));
    terms.make_bv_op(BvOp::Sle, product, max)
}

/// Returns a formula that holds if the signed product of `left` and `right` does not underflow.
pub(super) fn make_signed_mul_min_check(terms: &mut TermStore, left: Term, right: Term) -> Term {
    let min = -&Rational::from_power_of_two(terms.get_bv_width(left) - 1);
    let product = make_exact_signed_product(terms, left, right);
    let min = terms.make_numeral(min, terms.get_sort(product));
    terms.make_bv_op(BvOp::Sle, min, product)
}

/// Returns the signed product of `left` and `right` at twice their width.
fn make_exact_signed_product(terms: &mut TermStore, left: Term, right: Term) -> Term {
    let [left, right] =
        [left, right].map(|factor| terms.make_sign_extend(terms.get_bv_width(factor), factor));
    terms.make_mul(left, right)
}

fn make_sign_mask(terms: &mut TermStore, vector: Term) -> Term {
    terms.make_numeral(
        Rational::from_power_of_two(terms.get_bv_width(vector) - 1),
        terms.get_sort(vector),
    )
}

fn make_signed_min_check(terms: &mut TermStore, vector: Term) -> Term {
    let signed_min = make_sign_mask(terms, vector);
    terms.make_eq(vector, signed_min)
}

/// Returns the two's complement value of `vector` as an Int.
pub(super) fn make_sbv_to_int(terms: &mut TermStore, vector: Term) -> Term {
    let sign = make_sign_mask(terms, vector);
    let biased = terms.make_bv_op(BvOp::Xor, vector, sign);
    let [biased, bias] = [biased, sign].map(|operand| terms.make_bv_to_nat(operand));
    terms.make_sub(biased, bias)
}
