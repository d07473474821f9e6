//! Merges parallel clauses, which have the same head predicate and the same sequence of body
//! predicates, into one clause with a disjunctive constraint.

use rustc_hash::FxHashMap;

use super::TransformedSystem;
use super::equalities::normalize_clause;
use super::provenance::{ClauseInstance, ClauseSource, Provenance, TracedClause};
use super::resolve::make_renaming;
use crate::chc::{Atom, Clause};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};

/// Limits the clause count times the argument count of a group. Each disjunct repeats the frame
/// equality of every argument that another disjunct modifies.
const MAX_ARGUMENT_EQUALITIES: usize = 50_000;

/// Replaces each group of parallel clauses in `input` by one clause.
pub fn merge_parallel_clauses(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    let system = input.system.clone();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_by_signature: FxHashMap<(Vec<FunctionId>, bool), usize> = FxHashMap::default();
    for (index, clause) in system.clauses.iter().enumerate() {
        let signature =
            (clause.iter_atoms().map(|atom| atom.predicate).collect(), clause.head.is_some());
        let argument_count: usize = clause.iter_atoms().map(|atom| atom.args.len()).sum();
        match group_by_signature.get(&signature) {
            Some(&group_index)
                if groups[group_index].len() * argument_count < MAX_ARGUMENT_EQUALITIES =>
            {
                groups[group_index].push(index)
            }
            _ => {
                group_by_signature.insert(signature, groups.len());
                groups.push(vec![index]);
            }
        }
    }
    if groups.len() < system.clauses.len() {
        let mut provenance = Provenance::default();
        let merge_group = |group: &Vec<usize>| {
            let mut cases: Vec<TracedClause> = group
                .iter()
                .map(|&index| provenance.copy_input(index, &system.clauses[index]))
                .collect();
            if cases.len() == 1 {
                Ok(cases.remove(0))
            } else {
                merge_clause_group(cx, &mut provenance, &cases)
            }
        };
        let clauses = groups.iter().map(merge_group).collect::<SolveResult<_>>()?;
        input.replace_clauses(provenance, clauses);
    }
    Ok(())
}

fn merge_clause_group(
    cx: &mut Context,
    provenance: &mut Provenance,
    cases: &[TracedClause],
) -> SolveResult<TracedClause> {
    let terms = &mut cx.terms;
    let make_fresh_atom = |atom: &Atom| {
        let args =
            atom.args.iter().map(|&arg| terms.make_fresh_variable(terms.get_sort(arg))).collect();
        Atom { predicate: atom.predicate, args }
    };
    let mut atoms: Vec<Atom> = cases[0].clause.iter_atoms().map(make_fresh_atom).collect();
    let shared_args: Vec<Term> = atoms.iter().flat_map(|atom| &atom.args).copied().collect();
    let mut guarded_instances = Vec::new();
    for case in cases {
        cx.budget.charge_ticks(100 + 30 * case.clause.compute_size(terms) as u64)?;
        let (condition, images) = rename_to_shared_args(terms, &case.clause, &shared_args);
        guarded_instances.push((
            condition,
            ClauseInstance { provenance_id: case.provenance_id, variable_images: images },
        ));
    }
    let conditions: Vec<Term> = guarded_instances.iter().map(|(condition, _)| *condition).collect();
    let head = atoms.pop_if(|_| cases[0].clause.head.is_some());
    let constraint = make_factored_or(terms, &conditions);
    let mut clause = Clause { variables: Vec::new(), body: atoms, constraint, head };
    clause.variables = terms.collect_variables(&clause.collect_root_terms());
    let rewrite = normalize_clause(cx, &clause, &clause.variables)?;
    let merged = provenance.record_clause(clause, ClauseSource::Merged(guarded_instances));
    Ok(provenance.record_rewrite(merged.provenance_id, rewrite))
}

/// Returns the constraint of `clause` with its atoms applied to `shared_args`, and the images of
/// its variables.
fn rename_to_shared_args(
    terms: &mut TermStore,
    clause: &Clause,
    shared_args: &[Term],
) -> (Term, Vec<Term>) {
    let args: Vec<Term> = clause.iter_atoms().flat_map(|atom| &atom.args).copied().collect();
    let mut renaming = make_renaming(terms, &clause.variables, &args, shared_args);
    let args = renaming.apply_to_terms(terms, &args);
    let conjuncts = [
        renaming.apply_to_term(terms, clause.constraint),
        terms.make_pairwise_eq(&args, shared_args),
    ];
    (terms.make_and(&conjuncts), renaming.apply_to_terms(terms, &clause.variables))
}

/// Returns the disjunction of `disjuncts`, with their common conjuncts factored out.
fn make_factored_or(terms: &mut TermStore, disjuncts: &[Term]) -> Term {
    let mut conjunct_lists: Vec<Vec<Term>> =
        disjuncts.iter().map(|&disjunct| terms.collect_conjuncts(disjunct)).collect();
    let mut common_conjuncts = conjunct_lists[0].clone();
    common_conjuncts.retain(|conjunct| {
        conjunct_lists.iter().all(|conjuncts| conjuncts.binary_search(conjunct).is_ok())
    });
    let make_residual = |conjuncts: &mut Vec<Term>| {
        conjuncts.retain(|conjunct| common_conjuncts.binary_search(conjunct).is_err());
        terms.make_and(conjuncts)
    };
    let residuals: Vec<Term> = conjunct_lists.iter_mut().map(make_residual).collect();
    common_conjuncts.push(terms.make_or(&residuals));
    terms.make_and(&common_conjuncts)
}
