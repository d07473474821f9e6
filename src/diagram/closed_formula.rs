//! Decides the constraints that remain once every state variable has a value.

use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{Op, Substitution, Term};

/// Returns whether `formula`, which has no state variable, is satisfiable. If that depends on an
/// unspecified value, the result is true with `is_overapproximating` and an error without.
pub fn decide_formula(
    cx: &mut Context,
    formula: Term,
    is_overapproximating: bool,
) -> SolveResult<bool> {
    let formula = evaluate_closed_quantifiers(cx, formula)?;
    if formula == Term::TRUE {
        return Ok(true);
    }
    let Some(mut valuation) = cx.find_model(formula)? else { return Ok(false) };
    if is_overapproximating || valuation.apply_to_term(&mut cx.terms, formula) == Term::TRUE {
        return Ok(true);
    }
    Err(UnknownReason::UnspecifiedValue("a reachable step").into())
}

/// Replaces each outermost quantified subformula without free variables by its truth value.
pub fn evaluate_closed_quantifiers(cx: &mut Context, formula: Term) -> SolveResult<Term> {
    if !cx.terms.has_quantifier(formula) {
        return Ok(formula);
    }
    let (terms, mut closed_formulas) = (&cx.terms, Vec::new());
    terms.visit_subterms(&[formula], |term| {
        let is_binder = terms.get_op(term) == Op::Exists;
        if is_binder && terms.collect_variables(&[term]).is_empty() {
            closed_formulas.push(term);
        }
        !is_binder && terms.has_quantifier(term)
    });
    let mut truth_values = Substitution::default();
    for quantified in closed_formulas {
        let (_, body) = cx.terms.split_quantifier(quantified);
        truth_values
            .bind_variable(quantified, ensure_stack(|| decide_formula(cx, body, false))?.into());
    }
    Ok(truth_values.apply_to_term(&mut cx.terms, formula))
}
