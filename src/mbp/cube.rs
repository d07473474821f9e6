//! Operations on cubes (conjunctions of literals): syntactic subsumption, and the splitting of
//! literals into bounds. A normalized cube is sorted, and none of its literals syntactically
//! entails another.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{compute_implicant, evaluate_term};
use crate::rational::Rational;
use crate::term::{
    BvOp, ComparisonOp, LinearComparison, LinearForm, Op, Sort, Substitution, Term, TermList,
    TermStore,
};

/// Returns the disjunction of the negated literals of `cube`.
pub fn negate_cube(terms: &mut TermStore, cube: &[Term]) -> Term {
    let negated_literals: TermList = cube.iter().map(|&literal| terms.make_not(literal)).collect();
    terms.make_or(&negated_literals)
}

/// Returns `literal` as an upper bound on a linear form over Int or Real, if it is an inequality.
pub fn as_bound(terms: &TermStore, literal: Term) -> Option<LinearComparison> {
    LinearComparison::from_literal(terms, literal).filter(|comparison| {
        matches!(comparison.relation, ComparisonOp::LessEqual | ComparisonOp::Less)
    })
}

/// Returns whether each literal of `general_cube` is syntactically entailed by a literal of `cube`.
pub fn is_subsumed_by(terms: &TermStore, cube: &[Term], general_cube: &[Term]) -> bool {
    general_cube
        .iter()
        .all(|&conclusion| cube.iter().any(|&premise| entails_literal(terms, premise, conclusion)))
}

/// Returns a 64-bit Bloom filter for [`is_subsumed_by`]: the signature of a subsumed cube contains
/// every bit of the subsuming cube's signature.
pub fn compute_signature(terms: &TermStore, cube: &[Term]) -> u64 {
    let mut signature = 0;
    for &literal in cube {
        let (atom, polarity) = terms.split_literal(literal);
        let is_inequality = matches!(terms.get_op(atom), Op::Le | Op::Lt | Op::Bv(BvOp::Sle));
        let key = if is_inequality { terms.get_arg(atom, 0) } else { atom };
        signature |= 1 << (FxBuildHasher.hash_one((key, polarity)) % 64);
    }
    signature
}

/// Returns whether `premise` equals `conclusion`, or is a tighter bound on the same term.
fn entails_literal(terms: &TermStore, premise: Term, conclusion: Term) -> bool {
    if premise == conclusion {
        return true;
    }
    let (premise_atom, is_upper_bound) = terms.split_literal(premise);
    let (conclusion_atom, conclusion_polarity) = terms.split_literal(conclusion);
    let is_comparable = match (terms.get_op(premise_atom), terms.get_op(conclusion_atom)) {
        (Op::Le | Op::Lt, Op::Le | Op::Lt) | (Op::Bv(BvOp::Sle), Op::Bv(BvOp::Sle)) => {
            is_upper_bound == conclusion_polarity
                && terms.get_arg(premise_atom, 0) == terms.get_arg(conclusion_atom, 0)
        }
        _ => false,
    };
    // At equal constants, a strict bound is ordered before a non-strict one.
    let get_limit = |atom| {
        Some((get_signed_value(terms, terms.get_arg(atom, 1))?, terms.get_op(atom) != Op::Lt))
    };
    is_comparable
        && get_limit(premise_atom).zip(get_limit(conclusion_atom)).is_some_and(
            |(premise_limit, conclusion_limit)| {
                (premise_limit < conclusion_limit) == is_upper_bound
            },
        )
}

/// Returns the value of `constant`, reading a bit-vector as two's complement.
fn get_signed_value(terms: &TermStore, constant: Term) -> Option<Rational> {
    let value = terms.as_numeral(constant)?;
    Some(match terms.sorts.get_bv_width(terms.get_sort(constant)) {
        Some(width) => value.to_signed(width),
        None => value.clone(),
    })
}

/// Returns `cube` sorted, without the literals that another of its literals entails.
pub fn normalize_cube(terms: &TermStore, mut cube: Vec<Term>) -> Vec<Term> {
    cube.sort_unstable();
    cube.dedup();
    let is_irredundant = |&literal: &Term| {
        literal != Term::TRUE
            && !cube.iter().any(|&other| other != literal && entails_literal(terms, other, literal))
    };
    cube.iter().copied().filter(is_irredundant).collect()
}

/// Returns an arithmetic equality as two inequalities, and any other `literal` unchanged.
pub fn split_equality(terms: &mut TermStore, literal: Term) -> TermList {
    match (terms.get_op(literal), terms.get_args(literal)) {
        (Op::Eq, &[left, right]) if terms.get_sort(left).is_arithmetic() => {
            TermList::from_slice(&[terms.make_le(left, right), terms.make_le(right, left)])
        }
        _ => TermList::from_slice(&[literal]),
    }
}

/// Returns a normalized cube that implies `literals` and is true in `valuation`. Equalities are
/// split into bounds or fields, so that generalization can drop each of those separately.
pub fn split_literals(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    mut literals: Vec<Term>,
) -> Vec<Term> {
    let mut cube = Vec::new();
    while let Some(literal) = literals.pop() {
        let (atom, is_positive) = terms.split_literal(literal);
        let (Op::Eq, &[left, right]) = (terms.get_op(atom), terms.get_args(atom)) else {
            let bounds = eliminate_quotient(terms, literal)
                .or_else(|| compute_signed_bounds(terms, valuation, literal));
            cube.extend(bounds.unwrap_or_else(|| vec![literal]));
            continue;
        };
        let is_ordered = terms.get_sort(left).is_arithmetic() && terms.get_op(left) != Op::Mod;
        match (terms.get_op(left), terms.get_op(right)) {
            _ if is_ordered && is_positive => cube.extend(split_equality(terms, literal)),
            _ if is_ordered => {
                let less_than = terms.make_lt(left, right);
                let is_less = evaluate_term(terms, valuation, less_than) == Term::TRUE;
                cube.push(if is_less { less_than } else { terms.make_lt(right, left) });
            }
            (Op::Constructor(constructor), _) | (_, Op::Constructor(constructor))
                if is_positive =>
            {
                let left_fields = terms.make_all_selectors(constructor, left);
                let right_fields = terms.make_all_selectors(constructor, right);
                let field_equalities = terms.make_pairwise_eq(&left_fields, &right_fields);
                literals.extend(compute_implicant(terms, valuation, field_equalities));
                cube.extend([
                    terms.make_tester(constructor, left),
                    terms.make_tester(constructor, right),
                ]);
            }
            _ => cube.push(literal),
        }
    }
    normalize_cube(terms, cube)
}

/// Rewrites a `literal` over `(div t d) <= c`, for a constant `d > 0`, to one over `t < (c + 1) * d`.
fn eliminate_quotient(terms: &mut TermStore, literal: Term) -> Option<Vec<Term>> {
    let (atom, polarity) = terms.split_literal(literal);
    let (Op::Le, &[quotient, limit]) = (terms.get_op(atom), terms.get_args(atom)) else {
        return None;
    };
    let (Op::Div, &[dividend, divisor]) = (terms.get_op(quotient), terms.get_args(quotient)) else {
        return None;
    };
    let divisor = terms.as_numeral(divisor).filter(|&value| *value > Rational::ZERO)?;
    let dividend_limit =
        terms.make_numeral(&(terms.as_numeral(limit)? + &Rational::ONE) * divisor, Sort::INT);
    let dividend_bound = terms.make_lt(dividend, dividend_limit);
    Some(vec![terms.make_literal(dividend_bound, polarity)])
}

/// A signed comparison of `t + c` with a constant restricts `t` to an interval that may wrap
/// around. If `literal` is one, returns the bounds of the non-wrapping subinterval that contains
/// the value of `t` in `valuation`.
fn compute_signed_bounds(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    literal: Term,
) -> Option<Vec<Term>> {
    let (atom, polarity) = terms.split_literal(literal);
    let (Op::Bv(BvOp::Sle), &[left, right]) = (terms.get_op(atom), terms.get_args(atom)) else {
        return None;
    };
    let sort = terms.get_sort(left);
    let width = terms.get_bv_width(left);
    let min_value = -&Rational::from_power_of_two(width - 1);
    let max_value = &Rational::from_power_of_two(width - 1) - &Rational::ONE;
    let (sum, sum_min, sum_max) =
        match (get_signed_value(terms, left), get_signed_value(terms, right), polarity) {
            (_, Some(limit), true) => (left, min_value.clone(), limit),
            (_, Some(limit), false) => (left, &limit + &Rational::ONE, max_value.clone()),
            (Some(limit), _, true) => (right, limit, max_value.clone()),
            (Some(limit), _, false) => (right, min_value.clone(), &limit - &Rational::ONE),
            _ => return None,
        };
    let mut form = LinearForm { constant: Rational::ZERO, ..LinearForm::from_term(terms, sum) };
    let (_, leading_coefficient) = &form.monomials[0];
    let is_negated = leading_coefficient.to_signed(width).is_negative();
    if is_negated {
        form.scale_coefficients(&Rational::MINUS_ONE);
    }
    let bounded_term = terms.make_linear_term(&form, sort);
    let [term_value, sum_value] =
        [bounded_term, sum].map(|term| evaluate_term(terms, valuation, term));
    let term_value = get_signed_value(terms, term_value)?;
    let sum_value = get_signed_value(terms, sum_value)?;
    let (min_offset, max_offset) = if is_negated {
        (&sum_value - &sum_max, &sum_value - &sum_min)
    } else {
        (&sum_min - &sum_value, &sum_max - &sum_value)
    };
    let exclusive_lower_limit = &(&term_value + &min_offset) - &Rational::ONE;
    let upper_limit = &term_value + &max_offset;
    let mut make_bound = |limit, is_upper_bound| {
        let limit = terms.make_numeral(limit, sort);
        let comparison = terms.make_bv_op(BvOp::Sle, bounded_term, limit);
        terms.make_literal(comparison, is_upper_bound)
    };
    let mut bounds = Vec::new();
    if exclusive_lower_limit >= min_value {
        bounds.push(make_bound(exclusive_lower_limit, false));
    }
    if upper_limit < max_value {
        bounds.push(make_bound(upper_limit, true));
    }
    Some(bounds)
}
