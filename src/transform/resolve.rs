//! Resolution of Horn clauses: replaces a body atom by the body of a clause that defines it.
//!
//! The variables of each inner clause are renamed apart, and the resolvent is normalized and
//! recorded in the provenance.

use super::equalities::normalize_clause;
use super::provenance::{ClauseInstance, ClauseRewrite, ClauseSource, Provenance, TracedClause};
use super::prune::is_tautology;
use crate::chc::Clause;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Substitution, Term, TermStore};

/// The body length from which atoms are resolved in batches, to avoid quadratic time.
pub const WIDE_BODY_ATOM_COUNT: usize = 64;

/// Returns the resolvent of `outer` with all `inners`, or `None` if it is a tautology. Each entry
/// of `inners` is a body index of `outer` and a clause that defines that atom, in ascending order
/// of index.
pub fn resolve_clauses(
    cx: &mut Context,
    provenance: &mut Provenance,
    outer: &TracedClause,
    inners: &[(usize, &TracedClause)],
) -> SolveResult<Option<TracedClause>> {
    resolve_preserving_steps(cx, provenance, outer, inners, None)
}

/// Like [`resolve_clauses`], but keeps the identity steps of `step_predicate`: returns `None` only
/// if the resolvent satisfies [`is_redundant`].
pub fn resolve_preserving_steps(
    cx: &mut Context,
    provenance: &mut Provenance,
    outer: &TracedClause,
    inners: &[(usize, &TracedClause)],
    step_predicate: Option<FunctionId>,
) -> SolveResult<Option<TracedClause>> {
    let terms = &mut cx.terms;
    let mut body = Vec::new();
    let mut next_index = 0;
    let mut conjuncts = vec![outer.clause.constraint];
    let mut images = outer.clause.variables.clone();
    for &(index, inner) in inners {
        let atom = &outer.clause.body[index];
        let head = inner.clause.head.as_ref().expect("a defining clause has a head");
        let mut renaming = make_renaming(terms, &inner.clause.variables, &head.args, &atom.args);
        let renamed = inner.clause.apply_substitution(terms, &mut renaming, Vec::new());
        let argument_equalities = terms
            .make_pairwise_eq(&renamed.head.expect("renaming preserves the head").args, &atom.args);
        conjuncts.extend([argument_equalities, renamed.constraint]);
        body.extend(outer.clause.body[next_index..index].iter().cloned().chain(renamed.body));
        images.extend(renaming.apply_to_terms(terms, &inner.clause.variables));
        next_index = index + 1;
    }
    body.extend_from_slice(&outer.clause.body[next_index..]);
    let resolvent = Clause {
        variables: Vec::new(),
        body,
        constraint: terms.make_and(&conjuncts),
        head: outer.clause.head.clone(),
    };
    let ClauseRewrite { clause, variable_images: images } =
        normalize_clause(cx, &resolvent, &images)?;
    if is_redundant(&clause, step_predicate) {
        return Ok(None);
    }
    let mut images = images.into_iter();
    let mut make_instance = |traced: &TracedClause| ClauseInstance {
        provenance_id: traced.provenance_id,
        variable_images: images.by_ref().take(traced.clause.variables.len()).collect(),
    };
    let outer = make_instance(outer);
    let inners = inners.iter().map(|&(index, inner)| (index, make_instance(inner))).collect();
    Ok(Some(provenance.record_clause(clause, ClauseSource::Resolvent { outer, inners })))
}

/// Returns whether `clause` is a tautology other than an identity step of `step_predicate`.
pub fn is_redundant(clause: &Clause, step_predicate: Option<FunctionId>) -> bool {
    let is_step = clause.constraint != Term::FALSE
        && clause.head.as_ref().is_some_and(|head| Some(head.predicate) == step_predicate);
    is_tautology(clause) && !is_step
}

/// Returns a substitution that maps each of `variables` to the element of `actuals` at the index of
/// its first occurrence in `formals`, or to a fresh variable if it has none.
pub fn make_renaming(
    terms: &mut TermStore,
    variables: &[Term],
    formals: &[Term],
    actuals: &[Term],
) -> Substitution {
    let pairs = formals.iter().copied().zip(actuals.iter().copied()).rev();
    let mut renaming: Substitution = pairs.filter(|&(formal, _)| terms.is_var(formal)).collect();
    for &variable in variables {
        if renaming.get(variable).is_none() {
            renaming.bind_variable(variable, terms.make_fresh_copy(variable));
        }
    }
    renaming
}
