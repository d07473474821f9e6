//! Equivalence-preserving rewriting of `ite` terms.
//!
//! Guarded equalities that define a variable become an `ite` term. Multiplication, `div` and `mod`
//! are distributed over an `ite` of constants, which makes them linear. Division by zero remains
//! unevaluated.

use rustc_hash::FxHashMap;

use super::TransformedSystem;
use super::equalities::normalize_clause;
use super::provenance::ClauseRewrite;
use crate::chc::Clause;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Op, Term, TermStore};

/// No operator is distributed over an `ite` with more leaves.
const MAX_ITE_LEAVES: usize = 16;

/// Extracts `ite` definitions and lifts `ite` terms in each clause of `input`.
pub fn rewrite_ite_terms(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    input.rewrite_clauses(cx, |cx, clause| {
        let terms = &mut cx.terms;
        cx.budget.charge_ticks(50 * clause.compute_size(terms) as u64)?;
        let body_arguments = clause.collect_body_arguments();
        let constraint = terms.extract_ite_definitions(clause.constraint, |variable| {
            !body_arguments.contains(&variable)
        });
        let mut rewrite = if constraint == clause.constraint {
            ClauseRewrite { clause: clause.clone(), variable_images: clause.variables.clone() }
        } else {
            normalize_clause(cx, &Clause { constraint, ..clause.clone() }, &clause.variables)?
        };
        let mut memo = FxHashMap::default();
        rewrite.clause =
            rewrite.clause.map_terms(|term| lift_ite_terms(&mut cx.terms, term, &mut memo));
        Ok((rewrite.clause != *clause).then_some(rewrite))
    })
}

fn lift_ite_terms(terms: &mut TermStore, term: Term, memo: &mut FxHashMap<Term, Term>) -> Term {
    if let Some(&cached) = memo.get(&term) {
        return cached;
    }
    let mut image = terms.map_args(term, |terms, arg| lift_ite_terms(terms, arg, memo));
    if let (op @ (Op::Mul | Op::Div | Op::Mod), &[left, right]) =
        (terms.get_op(image), terms.get_args(image))
        && !terms.is_value(right)
    {
        let is_product = op == Op::Mul;
        if is_ite_of_constants(terms, right) && !(is_product && terms.is_value(left)) {
            image = distribute_over_ite(terms, op, left, right);
        } else if is_product && !terms.is_value(left) && is_ite_of_constants(terms, left) {
            image = distribute_over_ite(terms, op, right, left);
        }
    }
    memo.insert(term, image);
    image
}

fn is_ite_of_constants(terms: &TermStore, term: Term) -> bool {
    let mut pending = vec![term];
    for _ in 0..2 * MAX_ITE_LEAVES {
        match pending.pop() {
            None => return true,
            Some(subterm) if terms.get_op(subterm) == Op::Ite => {
                pending.extend(&terms.get_args(subterm)[1..])
            }
            Some(subterm) if terms.is_value(subterm) => {}
            Some(_) => break,
        }
    }
    false
}

/// Returns `op(left, ite_term)`, with `op` applied at the leaves of `ite_term`.
fn distribute_over_ite(terms: &mut TermStore, op: Op, left: Term, ite_term: Term) -> Term {
    if terms.get_op(ite_term) != Op::Ite {
        return terms.make_app(op, &[left, ite_term]);
    }
    let [condition, then_branch, else_branch] = terms.get_operands(ite_term);
    let [then_branch, else_branch] =
        [then_branch, else_branch].map(|branch| distribute_over_ite(terms, op, left, branch));
    terms.make_ite(condition, then_branch, else_branch)
}
