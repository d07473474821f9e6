//! Quantifier elimination in clauses, innermost quantifier first.
//!
//! Each disjunct of a quantifier's body is first rewritten, then passed to model-based projection.
//! A quantifier that neither method eliminates remains, so the result is equivalent.

use rustc_hash::FxHashMap;

use super::TransformedSystem;
use super::provenance::ClauseRewrite;
use crate::error::{SolveResult, catch_incomplete};
use crate::mbp::{eliminate_variables, eliminate_variables_by_rewriting};
use crate::smt::Context;
use crate::term::{Op, Term, TermStore};

/// Rewrites each clause of `input` that contains a quantifier.
pub fn eliminate_quantifiers(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    input.rewrite_clauses(cx, |cx, clause| {
        let mut quantified = clause.collect_root_terms();
        quantified.retain(|&term| cx.terms.has_quantifier(term));
        if quantified.is_empty() {
            return Ok(None);
        }
        let mut images = FxHashMap::default();
        for term in cx.terms.collect_subterms(&quantified) {
            if cx.terms.has_quantifier(term) {
                cx.budget.charge_ticks(100)?;
                let image = cx.terms.map_args(term, |_, arg| *images.get(&arg).unwrap_or(&arg));
                let is_quantifier =
                    cx.terms.get_op(term) == Op::Exists && cx.terms.get_op(image) == Op::Exists;
                images.insert(
                    term,
                    if is_quantifier { eliminate_existential(cx, image)? } else { image },
                );
            }
        }
        let clause = clause.map_terms(|term| *images.get(&term).unwrap_or(&term));
        Ok(Some(ClauseRewrite { variable_images: clause.variables.clone(), clause }))
    })
}

/// Returns a formula equivalent to the existential formula `quantified`, quantifier-free if
/// possible.
fn eliminate_existential(cx: &mut Context, quantified: Term) -> SolveResult<Term> {
    let (bound_variables, body) = cx.terms.rename_bound_variables(quantified);
    let is_free = |variable| !bound_variables.contains(&variable);
    let mut disjuncts = cx.terms.collect_disjuncts(body);
    for disjunct in &mut disjuncts {
        let disequality = match bound_variables[..] {
            [index] => match_array_disequality(&mut cx.terms, index, *disjunct),
            _ => None,
        };
        let rewritten =
            eliminate_variables_by_rewriting(cx, disequality.unwrap_or(*disjunct), is_free)?;
        *disjunct = if cx.terms.has_quantifier(rewritten)
            && !has_bound_array_index(&cx.terms, *disjunct, &bound_variables)
        {
            catch_incomplete(eliminate_variables(cx, *disjunct, is_free))?.unwrap_or(rewritten)
        } else {
            rewritten
        };
    }
    Ok(cx.terms.make_or(&disjuncts))
}

/// Returns whether an array index in `formula` contains one of `bound_variables`. Model-based
/// projection would then enumerate indices without terminating.
fn has_bound_array_index(terms: &TermStore, formula: Term, bound_variables: &[Term]) -> bool {
    let reads = terms
        .collect_subterms(&[formula])
        .into_iter()
        .filter(|&term| terms.get_op(term) == Op::Select);
    let indices: Vec<Term> = reads.map(|read| terms.get_arg(read, 1)).collect();
    terms.collect_variables(&indices).iter().any(|variable| bound_variables.contains(variable))
}

/// Rewrites `∃index. formula` to an array disequality, if it has the form `∃i. a[i] ≠ b[i]`, or
/// `∃i. a[i] ≠ v` for the constant array of `v`.
fn match_array_disequality(terms: &mut TermStore, index: Term, formula: Term) -> Option<Term> {
    let match_read =
        |terms: &TermStore, read: Term| match (terms.get_op(read), terms.get_args(read)) {
            (Op::Select, &[array, read_index])
                if read_index == index && !terms.contains_subterm(array, index) =>
            {
                Some(array)
            }
            _ => None,
        };
    let mut reads = terms.collect_subterms(&[formula]).into_iter();
    let (read, array) = reads.find_map(|read| Some((read, match_read(terms, read)?)))?;
    let equality = terms.make_not(formula);
    let element = terms.solve_for_variable(equality, read)?;
    let other_array = if terms.contains_subterm(element, index) {
        match_read(terms, element)?
    } else {
        terms.make_const_array(terms.get_sort(array), element)
    };
    Some(terms.make_distinct(array, other_array))
}
