//! Candidate invariants and linear templates that depend only on the sorts of the parameters.

use std::collections::BTreeSet;

use crate::rational::Rational;
use crate::term::{BvOp, LinearForm, Sort, SortKind, Substitution, Term, TermStore};

/// Pairwise templates are skipped for a sort with more variables, since their count is quadratic.
const MAX_PAIRED_VARIABLES: usize = 16;
/// The corresponding limit for congruences, which are expensive for the SMT solver.
const MAX_CONGRUENCE_VARIABLES: usize = 5;
/// The corresponding limit for tuple disequalities and datatype base cases.
const MAX_COMPARED_VARIABLES: usize = 4;

/// Returns the unordered pairs of `variables`, or none if their count exceeds `max_variable_count`.
fn iter_pairs(variables: &[Term], max_variable_count: usize) -> impl Iterator<Item = (Term, Term)> {
    let variables = if variables.len() <= max_variable_count { variables } else { &[] };
    variables
        .iter()
        .enumerate()
        .flat_map(|(index, &left)| variables[..index].iter().map(move |&right| (left, right)))
}

/// Returns each variable, and the sum and the difference of each pair from [`iter_pairs`].
fn make_pairwise_sums(
    terms: &TermStore,
    variables: &[Term],
    max_variable_count: usize,
) -> Vec<LinearForm> {
    let mut forms: Vec<LinearForm> =
        variables.iter().map(|&variable| LinearForm::from_term(terms, variable)).collect();
    for (left, right) in iter_pairs(variables, max_variable_count) {
        for sign in [Rational::ONE, Rational::MINUS_ONE] {
            forms
                .push(LinearForm::from_weighted_sum(terms, [(left, Rational::ONE), (right, sign)]));
        }
    }
    forms
}

/// Returns the templates `±x` and `±x ± y` over `variables` (Miné, "The Octagon Abstract Domain").
pub fn make_octagon_forms(terms: &TermStore, variables: &[Term]) -> Vec<LinearForm> {
    let forms = make_pairwise_sums(terms, variables, MAX_PAIRED_VARIABLES).into_iter();
    forms.flat_map(|form| [form.to_negated(), form]).collect()
}

/// Returns congruences over the Int `variables` that `state` satisfies, for each of `moduli` above
/// 2. The congruence domain infers all parities.
pub fn make_congruence_candidates(
    terms: &mut TermStore,
    variables: &[Term],
    moduli: &BTreeSet<Rational>,
    state: &mut Substitution,
) -> Vec<Term> {
    let mut candidates = Vec::new();
    for form in make_pairwise_sums(terms, variables, MAX_CONGRUENCE_VARIABLES) {
        for modulus in moduli.iter().filter(|&modulus| *modulus > 2.into()) {
            let sum = terms.make_linear_term(&form, Sort::INT);
            let modulus = terms.make_numeral(modulus.clone(), Sort::INT);
            let residue = terms.make_mod(sum, modulus);
            candidates.push(make_value_equality(terms, residue, state));
        }
    }
    candidates
}

/// Returns the disequality of the first and the second half of `variables`, if their count is small
/// and even. It is the invariant of a predicate that encodes the disequality of two values.
pub fn make_disequality_candidate(terms: &mut TermStore, variables: &[Term]) -> Option<Term> {
    let (left, right) = variables.split_at(variables.len() / 2);
    if left.len() != right.len() || left.len() > MAX_COMPARED_VARIABLES {
        return None;
    }
    let equality = terms.make_pairwise_eq(left, right);
    Some(terms.make_not(equality))
}

/// Returns candidates `is-base(z) => x = y` over the `parameters` of recursive datatypes. They
/// describe the base case of a recursive function.
pub fn make_base_case_candidates(terms: &mut TermStore, parameters: &[Term]) -> Vec<Term> {
    let mut variables = parameters.to_vec();
    variables.retain(|&variable| terms.sorts.is_recursive(terms.get_sort(variable)));
    let mut candidates = Vec::new();
    for (left, right) in iter_pairs(&variables, MAX_COMPARED_VARIABLES) {
        for &scrutinee in variables.iter().filter(|variable| ![left, right].contains(variable)) {
            if let Some(base_constructor) =
                terms.sorts.find_base_constructor(terms.get_sort(scrutinee))
                && terms.get_sort(left) == terms.get_sort(right)
            {
                let is_base_case = terms.make_tester(base_constructor, scrutinee);
                let equality = terms.make_eq(left, right);
                candidates.push(terms.make_implies(is_base_case, equality));
            }
        }
    }
    candidates
}

/// Returns unary and binary candidates over `variables`, which must be non-empty and have one sort.
/// `state` supplies constants, and may violate some of the candidates.
pub fn make_relational_candidates(
    terms: &mut TermStore,
    variables: &[Term],
    state: &mut Substitution,
) -> Vec<Term> {
    let sort = terms.get_sort(variables[0]);
    let sort_kind = terms.sorts.get_kind(sort);
    let mut candidates = Vec::new();
    for &variable in variables {
        match sort_kind {
            SortKind::Array(..) => {}
            SortKind::Int | SortKind::Real => {
                let zero = terms.make_default_value(sort);
                candidates.extend([terms.make_le(zero, variable), terms.make_lt(zero, variable)]);
            }
            SortKind::Datatype(_) => {
                for constructor in terms.sorts.iter_constructors(sort) {
                    candidates.push(terms.make_tester(constructor, variable));
                }
            }
            SortKind::BitVec(_) => {
                let zero = terms.make_default_value(sort);
                let low_bit = terms.make_extract(0, 0, variable);
                candidates.extend([
                    terms.make_bv_op(BvOp::Sle, zero, variable),
                    terms.make_bv_op(BvOp::Sle, variable, zero),
                    make_value_equality(terms, variable, state),
                    make_value_equality(terms, low_bit, state),
                ]);
            }
            SortKind::Bool => candidates.extend([variable, terms.make_not(variable)]),
        }
    }
    for (left, right) in iter_pairs(variables, MAX_PAIRED_VARIABLES) {
        match sort_kind {
            SortKind::Bool => {
                let [not_left, not_right] = [left, right].map(|variable| terms.make_not(variable));
                candidates.extend([
                    terms.make_or(&[left, right]),
                    terms.make_or(&[left, not_right]),
                    terms.make_or(&[not_left, right]),
                    terms.make_or(&[not_left, not_right]),
                ]);
            }
            SortKind::BitVec(_) => {
                let right_value = state.apply_to_term(terms, right);
                let right_offset = terms.make_sub(right, right_value);
                let left_value = state.apply_to_term(terms, left);
                let shifted_right = terms.make_add(&[right_offset, left_value]);
                candidates.extend([
                    terms.make_eq(left, shifted_right),
                    terms.make_bv_op(BvOp::Sle, left, right),
                    terms.make_bv_op(BvOp::Sle, right, left),
                ]);
            }
            _ => candidates.push(terms.make_eq(left, right)),
        }
    }
    candidates
}

/// Returns the equality of `term` and its value in `state`.
fn make_value_equality(terms: &mut TermStore, term: Term, state: &mut Substitution) -> Term {
    let value = state.apply_to_term(terms, term);
    terms.make_eq(term, value)
}
