//! Decides whether unspecified terms can explain an invalid derivation.
//!
//! An engine may assemble a derivation from several solver models, each with its own interpretation
//! of a term such as `(div 8 0)`, and may evaluate such a term to its sort's default value. The
//! values of a step can then falsify its condition although the engine has no bug.

use rustc_hash::FxHashMap;

use super::model::is_satisfiable;
use crate::chc::{ChcSystem, Derivation};
use crate::error::{SolveResult, catch_incomplete};
use crate::smt::Context;
use crate::term::{Op, Term, TermStore};

/// Returns the condition under which `term` has a specified value, if it is a partial operation.
pub fn make_definedness_guard(terms: &mut TermStore, term: Term) -> Option<Term> {
    match terms.get_op(term) {
        Op::Div | Op::Mod => {
            let zero = terms.make_default_value(terms.get_sort(term));
            Some(terms.make_distinct(terms.get_arg(term, 1), zero))
        }
        Op::Selector(constructor, _) => {
            Some(terms.make_tester(constructor, terms.get_arg(term, 0)))
        }
        _ => None,
    }
}

/// Returns whether the values of a step of `derivation` may put a partial operation of its clause
/// outside its domain.
pub fn has_unspecified_term(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<bool> {
    let terms = &mut cx.terms;
    let mut guard_by_clause = FxHashMap::default();
    for step in &derivation.steps {
        let guard = *guard_by_clause.entry(step.clause_index).or_insert_with(|| {
            let roots = system.clauses[step.clause_index].collect_root_terms();
            let subterms = terms.collect_subterms(&roots).into_iter();
            let guards: Vec<Term> =
                subterms.filter_map(|term| make_definedness_guard(terms, term)).collect();
            terms.make_and(&guards)
        });
        if guard != Term::TRUE {
            cx.budget.charge_ticks(50 + 5 * step.values.len() as u64)?;
            if step.build_valuation(system).apply_to_term(terms, guard) != Term::TRUE {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Returns whether `step_conditions` are unsatisfiable even if each step interprets the unspecified
/// terms independently. Returns false if no solver decides that.
pub fn is_infeasible_under_all_interpretations(
    cx: &mut Context,
    step_conditions: &[Term],
) -> SolveResult<bool> {
    let mut relaxed_conditions = Vec::with_capacity(step_conditions.len());
    for &condition in step_conditions {
        let mut memo = FxHashMap::default();
        relaxed_conditions.push(havoc_unspecified_terms(&mut cx.terms, condition, &mut memo));
        cx.budget.charge_ticks(30 * memo.len() as u64)?;
    }
    let formula = cx.terms.make_and(&relaxed_conditions);
    Ok(catch_incomplete(is_satisfiable(cx, formula))? == Some(false))
}

/// Returns `term` with a fresh variable as the value of each partial operation outside its domain,
/// and as the value of each quantified formula.
fn havoc_unspecified_terms(
    terms: &mut TermStore,
    term: Term,
    memo: &mut FxHashMap<Term, Term>,
) -> Term {
    if let Some(&cached) = memo.get(&term) {
        return cached;
    }
    let sort = terms.get_sort(term);
    let mut image = if terms.get_op(term) == Op::Exists {
        terms.make_fresh_variable(sort)
    } else {
        terms.map_args(term, |terms, arg| havoc_unspecified_terms(terms, arg, memo))
    };
    if let Some(guard) = make_definedness_guard(terms, image) {
        let arbitrary_value = terms.make_fresh_variable(sort);
        image = terms.make_ite(guard, image, arbitrary_value);
    }
    memo.insert(term, image);
    image
}
