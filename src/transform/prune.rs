//! Removes the clauses that no derivation of `false` can use.
//!
//! A forward pass finds the clauses whose body predicates are all derivable, ignoring constraints.
//! A backward pass from the queries retains those in the cone of influence.

use rustc_hash::FxHashSet;

use super::provenance::Provenance;
use super::{BackTranslator, TransformedSystem};
use crate::chc::{ChcSystem, Clause, DependencyGraph, Model};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Term};

struct PrunedPredicates {
    /// The definition of each removed predicate: false if it has no derivable fact, otherwise true.
    definitions: Vec<(FunctionId, bool)>,
}

impl BackTranslator for PrunedPredicates {
    fn translate_model(&self, _: &mut Context, mut model: Model) -> SolveResult<Model> {
        for &(predicate, value) in &self.definitions {
            model.set_definition(predicate, value.into());
        }
        Ok(model)
    }
}

/// Removes the underivable and the irrelevant clauses and predicates of `input`.
pub fn prune_clauses(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    let system = input.system.clone();
    cx.budget.charge_ticks(20 * system.clauses.len() as u64)?;
    let graph = DependencyGraph::from_system(&system);
    let is_derivable = find_derivable_clauses(&system, &graph);
    let mut pending: Vec<usize> =
        (0..is_derivable.len()).filter(|&index| system.clauses[index].head.is_none()).collect();
    let mut retained_indices = Vec::new();
    let mut relevant_predicates = FxHashSet::default();
    while let Some(index) = pending.pop() {
        if is_derivable[index] {
            retained_indices.push(index);
            for atom in &system.clauses[index].body {
                if relevant_predicates.insert(atom.predicate) {
                    pending.extend(graph.get_defining_clauses(atom.predicate));
                }
            }
        }
    }
    if retained_indices.len() < system.clauses.len()
        || relevant_predicates.len() < system.predicates.len()
    {
        let has_facts = |predicate| {
            graph.get_defining_clauses(predicate).iter().any(|&index| is_derivable[index])
        };
        let removed_predicates =
            system.predicates.iter().filter(|predicate| !relevant_predicates.contains(predicate));
        input.add_back_translator(PrunedPredicates {
            definitions: removed_predicates
                .map(|&predicate| (predicate, has_facts(predicate)))
                .collect(),
        });
        retained_indices.sort_unstable();
        let mut provenance = Provenance::default();
        let clauses = retained_indices
            .iter()
            .map(|&index| provenance.copy_input(index, &system.clauses[index]))
            .collect();
        input.replace_clauses(provenance, clauses);
    }
    Ok(())
}

/// Returns whether the constraint of `clause` is false, or its head occurs in its body.
pub fn is_tautology(clause: &Clause) -> bool {
    clause.constraint == Term::FALSE || clause.head.iter().any(|head| clause.body.contains(head))
}

/// Returns, for each clause, whether it is not a tautology and all its body predicates are
/// derivable.
fn find_derivable_clauses(system: &ChcSystem, graph: &DependencyGraph) -> Vec<bool> {
    let mut underived_premise_counts: Vec<usize> =
        system.clauses.iter().map(|clause| clause.body.len()).collect();
    let mut worklist: Vec<usize> = (0..underived_premise_counts.len())
        .filter(|&index| underived_premise_counts[index] == 0)
        .collect();
    let mut is_derivable = vec![false; underived_premise_counts.len()];
    let mut derived_predicates = FxHashSet::default();
    while let Some(index) = worklist.pop() {
        let clause = &system.clauses[index];
        is_derivable[index] = !is_tautology(clause);
        if let Some(head) = &clause.head
            && is_derivable[index]
            && derived_predicates.insert(head.predicate)
        {
            for &using_index in graph.get_using_clauses(head.predicate) {
                underived_premise_counts[using_index] -= 1;
                if underived_premise_counts[using_index] == 0 {
                    worklist.push(using_index);
                }
            }
        }
    }
    is_derivable
}
