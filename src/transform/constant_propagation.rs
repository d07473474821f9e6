//! Removes the predicate arguments that are constant, or equal to an earlier argument, in every
//! derivable fact.
//!
//! The analysis is a forward abstract interpretation over constants and equalities, with a worklist
//! of clauses. Patterns only become more general, so it terminates.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::TransformedSystem;
use super::equalities::normalize_clause;
use super::signature_map::SignatureMap;
use crate::chc::{Atom, ChcSystem, Clause, DependencyGraph};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Substitution, Term, TermStore};

/// The analysis is abandoned after visiting this many terms.
const MAX_VISITED_TERMS: usize = 100_000;

/// For each argument, its constant value or the first parameter equal to it, possibly itself.
type ArgumentPattern = Vec<Term>;

/// A predicate without an entry has no derivable fact.
type ArgumentPatterns = FxHashMap<FunctionId, ArgumentPattern>;

/// Removes the constant and duplicate arguments of the predicates of `input`.
pub fn propagate_constants(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    let Some(patterns) = compute_argument_patterns(cx, &input.system)? else { return Ok(()) };
    let terms = &mut cx.terms;
    let mut signature_map = SignatureMap::default();
    for &predicate in &input.system.predicates {
        let parameters = terms.get_function(predicate).parameters.clone();
        match patterns.get(&predicate) {
            None => signature_map.add_replacement(terms, predicate, Vec::new(), Term::FALSE),
            Some(pattern) if pattern[..] != *parameters => {
                let retained =
                    parameters.iter().zip(pattern).filter(|(parameter, image)| parameter == image);
                let invariant = terms.make_pairwise_eq(&parameters, pattern);
                signature_map.add_replacement(
                    terms,
                    predicate,
                    retained.map(|(&parameter, _)| parameter).collect(),
                    invariant,
                );
            }
            Some(_) => {}
        }
    }
    if !signature_map.is_empty() {
        input.rewrite_clauses(cx, |cx, clause| {
            let rewritten = signature_map.rewrite_clause(&mut cx.terms, clause);
            normalize_clause(cx, &rewritten, &clause.variables).map(Some)
        })?;
        input.add_back_translator(signature_map);
    }
    Ok(())
}

/// Returns the least fixed point, or `None` if it would exceed `MAX_VISITED_TERMS`.
fn compute_argument_patterns(
    cx: &mut Context,
    system: &ChcSystem,
) -> SolveResult<Option<ArgumentPatterns>> {
    if system.clauses.iter().map(|clause| clause.variables.len()).sum::<usize>()
        > MAX_VISITED_TERMS / 2
    {
        return Ok(None);
    }
    let terms = &mut cx.terms;
    let graph = DependencyGraph::from_system(system);
    let mut patterns = ArgumentPatterns::default();
    let mut pending: BTreeSet<usize> = (0..system.clauses.len()).collect();
    let mut next_index = 0;
    let mut visited_term_count = 0;
    // Round-robin order propagates all changes of one sweep together.
    while let Some(&index) = pending.range(next_index..).next().or(pending.first()) {
        pending.remove(&index);
        next_index = index + 1;
        let clause = &system.clauses[index];
        let Some(head) = &clause.head else { continue };
        let parameters = terms.get_function(head.predicate).parameters.clone();
        let old_pattern = patterns.get(&head.predicate);
        if old_pattern.is_some_and(|pattern| pattern[..] == *parameters)
            || clause.body.iter().any(|atom| !patterns.contains_key(&atom.predicate))
        {
            continue;
        }
        let clause_size = clause.compute_size(terms);
        cx.budget.charge_ticks(30 * clause_size as u64)?;
        visited_term_count += clause_size;
        if visited_term_count > MAX_VISITED_TERMS {
            return Ok(None);
        }
        let Some(args) = derive_head_args(terms, clause, head, &patterns) else { continue };
        let joined = join_patterns(terms, &parameters, old_pattern.unwrap_or(&args), &args);
        if old_pattern != Some(&joined) {
            patterns.insert(head.predicate, joined);
            pending.extend(graph.get_using_clauses(head.predicate));
        }
    }
    Ok(Some(patterns))
}

/// Returns the arguments of `head` given that the body matches `patterns`, or `None` if the
/// constraint then simplifies to false.
fn derive_head_args(
    terms: &mut TermStore,
    clause: &Clause,
    head: &Atom,
    patterns: &ArgumentPatterns,
) -> Option<Vec<Term>> {
    let mut conditions = vec![clause.constraint];
    for Atom { predicate, args } in &clause.body {
        let mut substitution =
            Substitution::from_slices(&terms.get_function(*predicate).parameters, args);
        let images = substitution.apply_to_terms(terms, &patterns[predicate]);
        conditions.push(terms.make_pairwise_eq(args, &images));
    }
    let condition = terms.make_and(&conditions);
    let (residual, definitions) = terms.eliminate_defined_variables(condition, |_| true);
    (residual != Term::FALSE)
        .then(|| definitions.to_substitution(terms).apply_to_terms(terms, &head.args))
}

/// Returns the most specific pattern over `parameters` that both `left` and `right` match.
fn join_patterns(
    terms: &TermStore,
    parameters: &[Term],
    left: &[Term],
    right: &[Term],
) -> ArgumentPattern {
    let mut representatives = FxHashMap::default();
    let join_argument = |((&parameter, &left), &right)| {
        if left == right && terms.is_value(left) {
            left
        } else {
            *representatives.entry((left, right)).or_insert(parameter)
        }
    };
    parameters.iter().zip(left).zip(right).map(join_argument).collect()
}
