//! Eliminates the variables that an equality of the constraint defines, and propagates top-level
//! literals.
//!
//! Body arguments are never eliminated, so a frame equality `x' = x` becomes the same variable at
//! the same index of body and head.

use rustc_hash::FxHashSet;

use super::TransformedSystem;
use super::provenance::ClauseRewrite;
use crate::chc::Clause;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Op, Substitution, Term, TermStore, VariableDefinitions};

/// Limits the alternation of both steps: propagation exposes definitions, which expose literals.
const MAX_ITERATIONS: usize = 8;

/// Applies [`normalize_clause`] to each clause of `input`.
pub fn eliminate_equalities(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    input.rewrite_clauses(cx, |cx, clause| {
        let rewrite = normalize_clause(cx, clause, &clause.variables)?;
        Ok((rewrite.clause != *clause).then_some(rewrite))
    })
}

/// Returns an equivalent clause whose `variables` are exactly its free variables, and `images` with
/// the eliminated variables substituted. Ignores `clause.variables`.
pub fn normalize_clause(
    cx: &mut Context,
    clause: &Clause,
    images: &[Term],
) -> SolveResult<ClauseRewrite> {
    let terms = &mut cx.terms;
    let initial_term_count = terms.get_term_count();
    let body_arguments = clause.collect_body_arguments();
    let (mut constraint, mut substitution) =
        eliminate_frame_equalities(terms, clause.constraint, &body_arguments);
    let mut definitions_by_iteration: Vec<VariableDefinitions> = Vec::new();
    // A definition could carry a quantifier out of the constraint.
    while definitions_by_iteration.len() < MAX_ITERATIONS && !terms.has_quantifier(constraint) {
        let (residual, definitions) = terms.eliminate_defined_variables(constraint, |variable| {
            !body_arguments.contains(&variable)
        });
        definitions_by_iteration.push(definitions);
        constraint = terms.propagate_literals(residual);
        if constraint == residual {
            break;
        }
    }
    for definitions in definitions_by_iteration.iter().rev() {
        definitions.extend_substitution(terms, &mut substitution);
    }
    let mut normalized = Clause {
        variables: Vec::new(),
        body: clause
            .body
            .iter()
            .map(|atom| atom.apply_substitution(terms, &mut substitution))
            .collect(),
        constraint,
        head: clause.head.as_ref().map(|atom| atom.apply_substitution(terms, &mut substitution)),
    };
    normalized.variables = terms.collect_variables(&normalized.collect_root_terms());
    let images = substitution.apply_to_terms(terms, images);
    cx.budget.charge_ticks(
        100 + 10 * images.len() as u64 + 30 * (terms.get_term_count() - initial_term_count) as u64,
    )?;
    Ok(ClauseRewrite { clause: normalized, variable_images: images })
}

/// Eliminates the variables that equal one of `body_arguments`. Returns the residual constraint and
/// the substitution. Large clauses consist mostly of such equalities, which need no occurs check.
fn eliminate_frame_equalities(
    terms: &mut TermStore,
    constraint: Term,
    body_arguments: &FxHashSet<Term>,
) -> (Term, Substitution) {
    let mut conjuncts = terms.collect_conjuncts(constraint);
    let mut renaming = Substitution::with_capacity(conjuncts.len());
    let initial_conjunct_count = conjuncts.len();
    conjuncts.retain(|&conjunct| match (terms.get_op(conjunct), terms.get_args(conjunct)) {
        (Op::Eq, &[source, target])
            if terms.is_var(source)
                && terms.is_var(target)
                && body_arguments.contains(&source)
                && !body_arguments.contains(&target)
                && renaming.get(target).is_none() =>
        {
            renaming.bind_variable(target, source);
            false
        }
        _ => true,
    });
    if conjuncts.len() == initial_conjunct_count {
        return (constraint, renaming);
    }
    let residual = terms.make_and(&conjuncts);
    (renaming.clone().apply_to_term(terms, residual), renaming)
}
