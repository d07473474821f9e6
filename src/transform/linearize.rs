//! Linearizes clause bodies by unfolding the predicates that depend on no recursive predicate.
//!
//! Preserves the least model of every predicate, and the step relation of the `step_predicate` of a
//! temporal formula.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::TransformedSystem;
use super::provenance::{Provenance, TracedClause};
use super::resolve::{WIDE_BODY_ATOM_COUNT, is_redundant, resolve_preserving_steps};
use crate::chc::{ChcSystem, DependencyGraph};
use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;
use crate::term::FunctionId;

const MAX_RESOLVENTS: usize = 200_000;

/// Removes the clauses of `input` that satisfy [`is_redundant`] for `step_predicate`. Retains all
/// predicates.
pub fn remove_redundant_clauses(input: &mut TransformedSystem, step_predicate: Option<FunctionId>) {
    let system = input.system.clone();
    if system.clauses.iter().any(|clause| is_redundant(clause, step_predicate)) {
        let mut provenance = Provenance::default();
        let clauses = (system.clauses.iter().enumerate())
            .filter(|(_, clause)| !is_redundant(clause, step_predicate))
            .map(|(index, clause)| provenance.copy_input(index, clause))
            .collect();
        input.replace_clauses(provenance, clauses);
        Arc::make_mut(&mut input.system).predicates.clone_from(&system.predicates);
        input.log_pass_result("redundant clause removal");
    }
}

/// Unfolds bounded-depth predicates in each non-linear body of `input`. Fails beyond
/// `MAX_RESOLVENTS`.
pub fn linearize_clauses(
    cx: &mut Context,
    input: &mut TransformedSystem,
    step_predicate: Option<FunctionId>,
) -> SolveResult<()> {
    let system = input.system.clone();
    if system.is_linear() {
        return Ok(());
    }
    let graph = DependencyGraph::from_system(&system);
    let bounded_depth_predicates = find_bounded_depth_predicates(&system, &graph);
    let mut provenance = Provenance::default();
    let input_clauses: Vec<TracedClause> = system
        .clauses
        .iter()
        .enumerate()
        .map(|(index, clause)| provenance.copy_input(index, clause))
        .collect();
    let mut pending: Vec<TracedClause> = input_clauses.iter().rev().cloned().collect();
    let mut clauses = Vec::new();
    let mut resolvent_count = 0;
    while let Some(outer) = pending.pop() {
        let body = &outer.clause.body;
        // A batch excludes the last atom, so that the body does not become empty.
        let batch_size = if body.len() >= WIDE_BODY_ATOM_COUNT { body.len() - 1 } else { 0 };
        let inners: Vec<(usize, &TracedClause)> = (body[..batch_size].iter().enumerate())
            .filter_map(|(index, atom)| match graph.get_defining_clauses(atom.predicate) {
                &[clause_index] if bounded_depth_predicates.contains(&atom.predicate) => {
                    Some((index, &input_clauses[clause_index]))
                }
                _ => None,
            })
            .collect();
        match body.iter().position(|atom| bounded_depth_predicates.contains(&atom.predicate)) {
            _ if !inners.is_empty() => {
                pending.extend(resolve_preserving_steps(
                    cx,
                    &mut provenance,
                    &outer,
                    &inners,
                    step_predicate,
                )?);
                resolvent_count += inners.len();
            }
            Some(position) if body.len() > 1 => {
                for &index in graph.get_defining_clauses(body[position].predicate).iter().rev() {
                    let inner = &input_clauses[index];
                    pending.extend(resolve_preserving_steps(
                        cx,
                        &mut provenance,
                        &outer,
                        &[(position, inner)],
                        step_predicate,
                    )?);
                    resolvent_count += 1;
                }
            }
            _ => clauses.push(outer),
        }
        if resolvent_count > MAX_RESOLVENTS {
            return Err(UnknownReason::SizeLimit {
                quantity: "linearization: the resolvent count",
                limit: MAX_RESOLVENTS,
            }
            .into());
        }
    }
    input.replace_clauses(provenance, clauses);
    Arc::make_mut(&mut input.system).predicates.clone_from(&system.predicates);
    input.log_pass_result("linearization");
    Ok(())
}

/// Returns the predicates whose derivations have bounded depth.
pub fn find_bounded_depth_predicates(
    system: &ChcSystem,
    graph: &DependencyGraph,
) -> FxHashSet<FunctionId> {
    let mut bounded_depth_predicates = FxHashSet::default();
    for component in graph.compute_sccs(system) {
        let mut premises = graph
            .get_defining_clauses(component[0])
            .iter()
            .flat_map(|&index| &system.clauses[index].body);
        if premises.all(|atom| bounded_depth_predicates.contains(&atom.predicate)) {
            bounded_depth_predicates.insert(component[0]);
        }
    }
    bounded_depth_predicates
}
