//! Splits bit-vector cubes into single-bit literals, so that generalization can drop the irrelevant
//! bits. Word-level comparisons are not split, because blocking them bitwise enumerates their cases.

use crate::mbp::evaluate_term;
use crate::rational::Rational;
use crate::term::{Op, Substitution, Term, TermStore};

/// Returns a cube that implies `cube` and is true in `valuation`.
pub fn split_into_bits(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    cube: Vec<Term>,
) -> Vec<Term> {
    let is_splittable = |&literal: &Term| {
        let is_bit_vector =
            |&variable: &Term| terms.sorts.get_bv_width(terms.get_sort(variable)).is_some();
        terms.collect_variables(&[literal]).iter().all(is_bit_vector)
            && !is_word_comparison(terms, literal)
    };
    let (splittable_literals, mut bit_cube): (Vec<Term>, Vec<Term>) =
        cube.into_iter().partition(is_splittable);
    let one = terms.make_bv_constant(Rational::ONE, 1);
    for variable in terms.collect_variables(&splittable_literals) {
        for bit_index in 0..terms.get_bv_width(variable) {
            let bit = terms.make_extract(bit_index, bit_index, variable);
            let atom = terms.make_eq(bit, one);
            let polarity = evaluate_term(terms, valuation, atom) == Term::TRUE;
            bit_cube.push(terms.make_literal(atom, polarity));
        }
    }
    bit_cube
}

/// Returns whether `literal` has only variables and constants as operands, and is not an equality
/// with a constant.
fn is_word_comparison(terms: &TermStore, literal: Term) -> bool {
    let (atom, _) = terms.split_literal(literal);
    let operands = terms.get_args(atom);
    let is_constant_equality =
        terms.get_op(literal) == Op::Eq && operands.iter().any(|&operand| terms.is_value(operand));
    !is_constant_equality
        && operands.iter().all(|&operand| terms.is_var(operand) || terms.is_value(operand))
}
