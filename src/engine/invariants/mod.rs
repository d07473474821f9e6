//! Inductive invariant generation by abstract interpretation with an SMT solver.
//!
//! The state space of each predicate is split into partitions, each with an abstract value that
//! starts at bottom. Whenever the solver finds a counterexample to induction, the successor state
//! is joined into the abstract value of its partition (Flanagan and Leino, "Houdini"; Reps et al.,
//! "Symbolic Implementation of the Best Transformer").

mod candidate_mining;
mod congruence_domain;
mod fixpoint;
mod linear_domain;
mod parameter_classes;
mod partition;
mod samples;
mod stride_templates;
mod templates;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::lemma_sharing::LemmaChannel;
use super::normalized_clause::{NormalizedSystem, PredicateInstance};
use crate::chc::Model;
use crate::error::{SolveError, SolveResult};
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};
use candidate_mining::MinedCandidates;

/// Selects the state partitioning and the abstract domains, in order of increasing cost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PrecisionLevel {
    /// One partition per predicate, with candidates mined from the clauses and sign constraints.
    Syntactic,
    /// Adds linear equalities and template bounds.
    Linear,
    /// One partition per value of the parameters that act as a program counter.
    ControlLocations,
    /// Also partitions by the conditions in the clauses. If there is a program counter, only
    /// loop-invariant conditions are used.
    Phases,
    /// The partitions of `Phases`, with congruences over Int parameters.
    Congruences,
    /// Partitions by all conditions, even if there is a program counter.
    AllConditions,
}

pub struct InvariantGenerator<'a> {
    system: &'a NormalizedSystem,
    mined_candidates: FxHashMap<FunctionId, MinedCandidates>,
    /// The invariants proved so far. They satisfy every clause except the queries.
    pub model: Model,
}

impl<'a> InvariantGenerator<'a> {
    pub fn new(
        cx: &mut Context,
        system: &'a NormalizedSystem,
    ) -> SolveResult<InvariantGenerator<'a>> {
        Ok(InvariantGenerator {
            system,
            mined_candidates: candidate_mining::mine_candidates(cx, system)?,
            model: Model::new_all_true(&system.predicates),
        })
    }

    /// Conjoins the invariants computed at `precision` to `self.model`, and returns whether it
    /// changed. An incomplete fixpoint computation leaves the model unchanged.
    pub fn strengthen_invariants(
        &mut self,
        cx: &mut Context,
        precision: PrecisionLevel,
    ) -> SolveResult<bool> {
        let is_useful = |candidates: &MinedCandidates| candidates.is_precision_useful(precision);
        if !self.mined_candidates.values().any(is_useful) {
            return Ok(false);
        }
        let fixpoint = match fixpoint::compute_least_fixpoint(cx, self, precision) {
            Err(SolveError::Incomplete(_)) => return Ok(false),
            result => result?,
        };
        let mut is_stronger = false;
        for &predicate in &self.system.predicates {
            let old_invariant = self.model.get_definition(predicate);
            let new_invariant =
                cx.terms.make_and(&[old_invariant, fixpoint.get_definition(predicate)]);
            self.model.set_definition(predicate, new_invariant);
            is_stronger |= new_invariant != old_invariant;
        }
        Ok(is_stronger)
    }

    /// Exports the invariants to `lemma_channel` and imports the lemmas of the other engines.
    /// Returns whether any lemma was imported.
    pub fn exchange_lemmas(
        &mut self,
        terms: &mut TermStore,
        lemma_channel: &mut LemmaChannel,
    ) -> bool {
        let predicates = self.system.predicates.iter();
        let invariants =
            predicates.map(|&predicate| (predicate, self.model.get_definition(predicate)));
        lemma_channel.publish_lemmas(terms, invariants);
        !lemma_channel.strengthen_model(terms, &mut self.model).is_empty()
    }

    /// Returns whether `self.model` satisfies every query clause.
    pub fn check_safety(&self, cx: &mut Context) -> SolveResult<bool> {
        for query_index in self.system.iter_query_indices() {
            let query = &self.system.clauses[query_index];
            let body_invariant = instantiate_model(&mut cx.terms, &self.model, &query.body);
            let violation = cx.terms.make_and(&[query.constraint, body_invariant]);
            let is_violated = cx.with_solver(|cx, solver| {
                solver.assert_formula(&cx.terms, violation)?;
                solver.check_sat(&cx.terms, &[])
            })?;
            if is_violated {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Returns the conjunction of the definitions in `model`, instantiated at each of `atoms`.
fn instantiate_model(terms: &mut TermStore, model: &Model, atoms: &[PredicateInstance]) -> Term {
    let conjuncts: Vec<Term> = atoms
        .iter()
        .map(|atom| atom.instantiate_formula(terms, model.get_definition(atom.predicate)))
        .collect();
    terms.make_and(&conjuncts)
}
