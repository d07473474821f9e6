//! Removes the conjuncts of a model that its inductiveness proof does not use.
//!
//! A linear sum that is cheap over integers can be intractable for a solver that checks the
//! back-translated model by bit-blasting.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::chc::{Atom, ChcSystem, Clause, DependencyGraph, Model};
use crate::error::{InternalError, SolveResult, catch_incomplete};
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};
use crate::transform::BackTranslator;

/// A predicate and one conjunct of its definition.
type Lemma = (FunctionId, Term);

/// A lemma instantiated for a body atom. Candidates are ordered by `cost` first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CandidateLemma {
    cost: u32,
    instance: Term,
    lemma: Lemma,
}

/// Translates a model of `system` to a smaller model of the same system.
pub struct ModelMinimizer {
    pub system: Arc<ChcSystem>,
}

impl BackTranslator for ModelMinimizer {
    fn translate_model(&self, cx: &mut Context, model: Model) -> SolveResult<Model> {
        Ok(catch_incomplete(self.minimize_model(cx, &model))?.unwrap_or(model))
    }
}

impl ModelMinimizer {
    /// Returns the lemmas of `model` that are reachable from the queries through unsat cores.
    fn minimize_model(&self, cx: &mut Context, model: &Model) -> SolveResult<Model> {
        let ChcSystem { predicates, clauses } = &*self.system;
        let graph = DependencyGraph::from_system(&self.system);
        let queries = clauses.iter().filter(|clause| clause.head.is_none());
        let mut pending: Vec<(&Clause, Term)> = queries.map(|query| (query, Term::FALSE)).collect();
        let mut required_lemmas = BTreeSet::new();
        let mut minimized = Model::new_all_true(predicates);
        while let Some((clause, conclusion)) = pending.pop() {
            for (predicate, lemma) in
                find_supporting_lemmas(cx, clause, conclusion, model, &required_lemmas)?
            {
                if !required_lemmas.insert((predicate, lemma)) {
                    continue;
                }
                minimized.set_definition(
                    predicate,
                    cx.terms.make_and(&[minimized.get_definition(predicate), lemma]),
                );
                for clause in
                    graph.get_defining_clauses(predicate).iter().map(|&index| &clauses[index])
                {
                    let head = clause.head.as_ref().expect("a defining clause has a head");
                    pending.push((clause, instantiate_lemma(&mut cx.terms, lemma, head)));
                }
            }
        }
        Ok(minimized)
    }
}

/// Returns lemmas of the body of `clause` that imply `conclusion` under its constraint. Prefers
/// `required_lemmas`, then small lemmas.
fn find_supporting_lemmas(
    cx: &mut Context,
    clause: &Clause,
    conclusion: Term,
    model: &Model,
    required_lemmas: &BTreeSet<Lemma>,
) -> SolveResult<Vec<Lemma>> {
    let mut candidates = Vec::new();
    let mut lemma_by_instance = FxHashMap::default();
    for atom in &clause.body {
        for lemma in cx.terms.collect_conjuncts(model.get_definition(atom.predicate)) {
            let size = cx.terms.collect_subterms(&[lemma]).len();
            cx.budget.charge_ticks(50 * size as u64)?;
            let cost = if required_lemmas.contains(&(atom.predicate, lemma)) {
                0
            } else {
                size.ilog2() + 1
            };
            candidates.push(CandidateLemma {
                cost,
                instance: instantiate_lemma(&mut cx.terms, lemma, atom),
                lemma: (atom.predicate, lemma),
            });
        }
    }
    candidates.sort_unstable();
    let negated_conclusion = cx.terms.make_not(conclusion);
    let violation = cx.terms.make_and(&[clause.constraint, negated_conclusion]);
    cx.with_solver(|cx, solver| {
        solver.assert_formula(&cx.terms, violation)?;
        let mut assumptions = Vec::new();
        for cost_group in
            [&[][..]].into_iter().chain(candidates.chunk_by(|left, right| left.cost == right.cost))
        {
            for &CandidateLemma { instance, lemma, .. } in cost_group {
                assumptions.push(instance);
                lemma_by_instance.entry(instance).or_insert(lemma);
            }
            if !solver.check_sat(&cx.terms, &assumptions)? {
                return Ok(solver
                    .get_unsat_core()?
                    .iter()
                    .map(|instance| lemma_by_instance[instance])
                    .collect());
            }
        }
        Err(InternalError::InvariantViolated(
            "the model of the int-blasted system violates a clause",
        )
        .into())
    })
}

fn instantiate_lemma(terms: &mut TermStore, lemma: Term, atom: &Atom) -> Term {
    let parameters = terms.get_function(atom.predicate).parameters.clone();
    terms.substitute_variables(lemma, &parameters, &atom.args)
}
