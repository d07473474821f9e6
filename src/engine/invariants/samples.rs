//! Derives additional sample states from one solver model. Consecutive models are usually similar,
//! so each one alone would refute only a few candidates.

use crate::mbp::evaluate_term;
use crate::rational::Rational;
use crate::term::{ComparisonOp, LinearComparison, Sort, Substitution, Term, TermStore};

/// The offset applied to an unbounded variable. It exceeds the constants of most programs.
pub const UNBOUNDED_STEP_SIZE: i64 = 1 << 24;

/// Returns states that satisfy `region` and differ from `state` in one independent variable and in
/// the variables that it defines. `state` must satisfy `region`. Each state has a value for each of
/// the sorted `variables`.
pub fn sample_neighbor_states(
    terms: &mut TermStore,
    region: Term,
    variables: &[Term],
    state: &[Term],
) -> Vec<Vec<Term>> {
    let (constraint, definitions) = terms.eliminate_defined_variables(region, |_| true);
    let solved_terms = definitions.to_substitution(terms).apply_to_terms(terms, variables);
    let conjuncts = terms.collect_conjuncts(constraint);
    let mut neighbors = Vec::new();
    for (index, &variable) in variables.iter().enumerate() {
        if solved_terms[index] != variable {
            continue;
        }
        let dependent_conjuncts: Vec<Term> = conjuncts
            .iter()
            .copied()
            .filter(|&term| terms.contains_subterm(term, variable))
            .collect();
        let mut try_add_neighbor = |terms: &mut TermStore, value: Term| {
            let mut valuation = Substitution::from_slices(variables, state).with_default_values();
            valuation.bind_variable(variable, value);
            let mut evaluate_term = |&term: &Term| evaluate_term(terms, &mut valuation, term);
            if dependent_conjuncts.iter().all(|conjunct| evaluate_term(conjunct) == Term::TRUE) {
                neighbors.push(solved_terms.iter().map(evaluate_term).collect());
            }
        };
        let sort = terms.get_sort(variable);
        if sort == Sort::BOOL {
            let negated_value = terms.make_not(state[index]);
            try_add_neighbor(terms, negated_value);
        } else if let Some(old_value) = terms.as_numeral(state[index]).cloned() {
            for direction in [Rational::ONE, Rational::MINUS_ONE] {
                let distances = dependent_conjuncts.iter().filter_map(|&literal| {
                    compute_bound_distance(terms, literal, variable, &direction, variables, state)
                });
                // The default is odd, so that it changes the variable's parity.
                let distance = distances.min().unwrap_or((UNBOUNDED_STEP_SIZE + 1).into());
                let new_value = terms.make_numeral(&old_value + &(&direction * &distance), sort);
                if !distance.is_zero() {
                    try_add_neighbor(terms, new_value);
                }
            }
        }
    }
    neighbors
}

/// Returns the largest integer `n` such that adding `n * direction` to `variable` in `state`
/// satisfies `literal`, or `None` if `literal` is not a linear bound in that direction.
fn compute_bound_distance(
    terms: &TermStore,
    literal: Term,
    variable: Term,
    direction: &Rational,
    variables: &[Term],
    state: &[Term],
) -> Option<Rational> {
    let LinearComparison { form, relation } = LinearComparison::from_literal(terms, literal)?;
    let (_, coefficient) = form.monomials.iter().find(|(atom, _)| *atom == variable)?;
    let slope = coefficient * direction;
    let value =
        form.evaluate(|atom| terms.as_numeral(state[variables.binary_search(&atom).ok()?]))?;
    let distance = -&(&value / &slope);
    match relation {
        _ if slope.is_negative() => None,
        ComparisonOp::LessEqual => Some(distance.floor()),
        ComparisonOp::Less => Some(&distance.ceil() - &Rational::ONE),
        ComparisonOp::Equal | ComparisonOp::Distinct => None,
    }
}
