//! Total evaluation of quantifier-free terms.
//!
//! Besides variables, a valuation may bind ground terms whose value SMT-LIB leaves unspecified,
//! such as `(div 3 0)`. An unspecified term without a binding evaluates to its sort's default value.

use rustc_hash::FxHashMap;

use crate::error::SolveResult;
use crate::smt::Solver;
use crate::term::{Substitution, Term, TermStore};

/// Returns the value of the quantifier-free `term` under `valuation`, which must be total.
pub fn evaluate_term(terms: &mut TermStore, valuation: &mut Substitution, term: Term) -> Term {
    let ground_term = valuation.apply_to_term(terms, term);
    evaluate_ground_term(
        terms,
        ground_term,
        &mut FxHashMap::default(),
        &mut |terms, unspecified| {
            valuation
                .get(unspecified)
                .unwrap_or_else(|| terms.make_default_value(terms.get_sort(unspecified)))
        },
    )
}

/// Returns the result of [`evaluate_term`] for each of `roots`.
pub fn evaluate_terms(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    roots: &[Term],
) -> Vec<Term> {
    roots.iter().map(|&term| evaluate_term(terms, valuation, term)).collect()
}

/// Returns a total valuation with the values in the model of `solver` for `variables`, and for the
/// unspecified terms on which the values of `formulas` depend. The latest check must be `sat`.
pub fn extract_valuation(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    variables: &[Term],
    formulas: &[Term],
) -> SolveResult<Substitution> {
    let mut valuation = solver.get_assignment(terms, variables)?.with_default_values();
    let mut solver_error = None;
    let mut cache = FxHashMap::default();
    for &formula in formulas {
        let ground_formula = valuation.apply_to_term(terms, formula);
        evaluate_ground_term(terms, ground_formula, &mut cache, &mut |terms, unspecified| {
            let value = match solver.get_values(terms, &[unspecified]) {
                Ok(values) => values[0],
                Err(error) => {
                    solver_error = Some(error);
                    terms.make_default_value(terms.get_sort(unspecified))
                }
            };
            valuation.bind_variable(unspecified, value);
            value
        });
    }
    solver_error.map_or(Ok(valuation), Err)
}

/// Returns the value of `ground_term`. `interpret_unspecified` returns the value of an application
/// to values that constant folding does not reduce.
fn evaluate_ground_term(
    terms: &mut TermStore,
    ground_term: Term,
    cache: &mut FxHashMap<Term, Term>,
    interpret_unspecified: &mut dyn FnMut(&mut TermStore, Term) -> Term,
) -> Term {
    if terms.is_value(ground_term) {
        return ground_term;
    } else if let Some(&cached) = cache.get(&ground_term) {
        return cached;
    }
    let folded = terms.map_args(ground_term, |terms, argument| {
        evaluate_ground_term(terms, argument, cache, interpret_unspecified)
    });
    let value = if terms.is_value(folded) { folded } else { interpret_unspecified(terms, folded) };
    cache.insert(ground_term, value);
    value
}
