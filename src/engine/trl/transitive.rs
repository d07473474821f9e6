//! Transitive projection: computes a transitive relation that contains a given concrete execution
//! of a loop.

use crate::engine::normalized_clause::PredicateInstance;
use crate::engine::regions::{GuardedCommand, PathSegment};
use crate::mbp::{compute_implicant, evaluate_term, project_formula};
use crate::rational::Rational;
use crate::term::{
    ComparisonOp, LinearComparison, LinearForm, Op, Sort, Substitution, Term, TermStore,
    make_divisibility,
};

/// Variables for the number of iterations, one per arithmetic sort.
#[derive(Clone, Copy)]
struct IterationCounters {
    int_counter: Term,
    real_counter: Term,
}

/// Returns the conjunction of three projections of `segment`: onto its pre-state, onto its
/// post-state, and onto the differences of the numeric variables, summed over `n >= 1` iterations.
pub fn compute_transitive_projection(
    terms: &mut TermStore,
    segment: &mut PathSegment,
) -> GuardedCommand {
    let PathSegment { formula, valuation, end_state, .. } = segment;
    let start_state = PredicateInstance::with_parameters(terms, end_state.predicate);
    let is_start_variable = |variable| start_state.has_variable(variable);
    let is_end_variable = |variable| end_state.has_variable(variable);
    let path_literals = compute_implicant(terms, valuation, *formula);
    let path = terms.make_and(&path_literals);
    let (path, _) = terms.eliminate_defined_variables(path, |variable| {
        !is_start_variable(variable) && !is_end_variable(variable)
    });
    let mut conjuncts = project_formula(terms, valuation, path, is_start_variable);
    conjuncts.extend(project_formula(terms, valuation, path, is_end_variable));

    let mut delta_variables = Vec::new();
    let mut differences = Vec::new();
    for (&start_variable, &end_variable) in start_state.variables.iter().zip(&*end_state.variables)
    {
        if terms.get_sort(start_variable).is_arithmetic() {
            let delta_variable = terms.make_fresh_copy(start_variable);
            let difference = terms.make_sub(end_variable, start_variable);
            let value = evaluate_term(terms, valuation, difference);
            valuation.bind_variable(delta_variable, value);
            delta_variables.push(delta_variable);
            differences.push(difference);
        }
    }
    let delta_definitions = terms.make_pairwise_eq(&delta_variables, &differences);
    let path_with_deltas = terms.make_and(&[path, delta_definitions]);
    let mut deltas_to_differences = Substitution::from_slices(&delta_variables, &differences);
    let counters = IterationCounters {
        int_counter: terms.make_fresh_variable(Sort::INT),
        real_counter: terms.make_fresh_variable(Sort::REAL),
    };
    let is_delta_variable = |variable| delta_variables.contains(&variable);
    for literal in project_formula(terms, valuation, path_with_deltas, is_delta_variable) {
        if let Some((summed, counter)) = sum_over_iterations(terms, valuation, literal, counters) {
            let one = terms.make_numeral(Rational::ONE, terms.get_sort(counter));
            conjuncts.extend([
                deltas_to_differences.apply_to_term(terms, summed),
                terms.make_le(one, counter),
            ]);
        }
    }
    let relation = terms.make_and(&conjuncts);
    let target = PredicateInstance::with_fresh_variables(terms, end_state.predicate);
    let relation = terms.substitute_variables(relation, &end_state.variables, &target.variables);
    GuardedCommand::new(terms, Some(end_state.predicate), Some(&target), relation, &[])
}

/// Generalizes `literal`, a constraint on the differences of one iteration, to their sums over
/// several iterations, by multiplying its constant with one of `counters`. Returns the new literal
/// and that counter, or `None` if `literal` is neither linear nor a congruence.
fn sum_over_iterations(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    literal: Term,
    counters: IterationCounters,
) -> Option<(Term, Term)> {
    let LinearComparison { mut form, mut relation } =
        LinearComparison::from_literal(terms, literal)?;
    let (atom, coefficient) = &form.monomials[0];
    let sort = terms.get_sort(*atom);
    let counter = if sort == Sort::REAL { counters.real_counter } else { counters.int_counter };
    let mut modulus = None;
    if terms.get_op(*atom) == Op::Mod
        && relation == ComparisonOp::Equal
        && form.monomials.len() == 1
    {
        let dividend = LinearForm::from_term(terms, terms.get_arg(*atom, 0));
        let divisor =
            terms.as_numeral(terms.get_arg(*atom, 1)).filter(|divisor| !divisor.is_zero())?;
        modulus = Some(divisor.clone());
        form = dividend.compute_linear_combination(
            coefficient,
            &LinearForm::from_constant(form.constant),
            &Rational::ONE,
        );
    } else if relation == ComparisonOp::Distinct {
        let less_than_zero = terms.make_inequality(form.clone(), true);
        let is_negative = evaluate_term(terms, valuation, less_than_zero) == Term::TRUE;
        let negative_form = if is_negative { form } else { form.to_negated() };
        LinearComparison { form, relation } = LinearComparison::new_strict(negative_form, sort);
    }
    if form.monomials.iter().any(|&(atom, _)| !terms.is_var(atom)) {
        return None;
    }
    let constant = std::mem::replace(&mut form.constant, Rational::ZERO);
    let form = form.compute_linear_combination(
        &Rational::ONE,
        &LinearForm::from_term(terms, counter),
        &constant,
    );
    let summed_literal = match modulus {
        Some(modulus) => make_divisibility(terms, &modulus, &form),
        None => LinearComparison { form, relation }.to_term(terms),
    };
    Some((summed_literal, counter))
}
