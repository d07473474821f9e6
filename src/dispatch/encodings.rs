//! Runs a symbolic engine on an encoding of the clauses (`--view`), and back-translates its answer.

use std::sync::Arc;

use super::certificate::accept_derivation;
use super::preprocess_cache::PreprocessCache;
use super::query::Query;
use super::requirements::check_symbolic_requirements;
use super::schedule::SolveFn;
use super::solution::{CheckedModel, PendingModel, Solution};
use crate::chc::Model;
use crate::check::{Validity, check_model};
use crate::engine::Certificate;
use crate::engine::lemma_sharing::SharedLemmaStore;
use crate::error::{SolveResult, UnknownReason, catch_incomplete};
use crate::options::{Engine, View};
use crate::smt::Context;
use crate::transform::{
    self, Abstraction, CatamorphismAbstraction, CatamorphismLevel, TransformedSystem,
};

/// Each refinement adds exact cases to the non-linear operations, and restarts the engine.
const MAX_REFINEMENTS: usize = 8;

const COARSE_ABSTRACTION: UnknownReason =
    UnknownReason::SpuriousCounterexample("the abstraction of this view");

/// One symbolic engine, with the state that it shares with the other engines of the query.
pub struct SymbolicRunner<'a> {
    pub query: &'a Query,
    pub lemma_store: &'a SharedLemmaStore,
    pub preprocess_cache: &'a PreprocessCache,
    pub engine: Engine,
    pub solve_fn: SolveFn,
}

impl SymbolicRunner<'_> {
    /// Returns the preprocessed `input` and the engine's unchecked certificate for it.
    pub fn solve_unencoded(
        &self,
        cx: &mut Context,
        input: TransformedSystem,
    ) -> SolveResult<(TransformedSystem, Certificate)> {
        let preprocessed = self.preprocess_system(cx, input)?;
        let certificate = self.run_engine(cx, &preprocessed)?;
        Ok((preprocessed, certificate))
    }

    /// Returns the checked solution that the engine finds in the encoding `view` of `input`.
    pub fn solve_encoded(
        &self,
        cx: &mut Context,
        view: View,
        input: TransformedSystem,
    ) -> SolveResult<Solution> {
        match view {
            View::Cells => self.solve_abstractions(cx, &[1, 2].map(Abstraction::ArrayCells)),
            View::Folds => {
                let levels = [
                    CatamorphismLevel::Sizes,
                    CatamorphismLevel::Sums,
                    CatamorphismLevel::Elements,
                ];
                self.solve_abstractions(cx, &levels.map(Abstraction::Catamorphisms))
            }
            View::Integers => self.solve_int_blasted(cx, input),
            // For `Bits`, the engine splits its own cubes, and the clauses are unchanged.
            View::Bits | View::Plain | View::Auto => {
                let (preprocessed, certificate) = self.solve_unencoded(cx, input)?;
                self.query.check_certificate(cx, &preprocessed, certificate)
            }
        }
    }

    fn preprocess_system(
        &self,
        cx: &mut Context,
        input: TransformedSystem,
    ) -> SolveResult<TransformedSystem> {
        self.preprocess_cache.get_or_preprocess(cx, input, &self.query.config.skipped_transforms)
    }

    fn run_engine(&self, cx: &mut Context, input: &TransformedSystem) -> SolveResult<Certificate> {
        check_symbolic_requirements(self.engine, &cx.terms, &input.system)?;
        (self.solve_fn)(cx, &input.system, &mut self.lemma_store.open_channel(&input.system))
    }

    /// Solves the int-blasted system, and refines its abstracted non-linear operations after each
    /// spurious counterexample.
    fn solve_int_blasted(
        &self,
        cx: &mut Context,
        input: TransformedSystem,
    ) -> SolveResult<Solution> {
        let mut input = self.preprocess_system(cx, input)?;
        for _ in 0..MAX_REFINEMENTS {
            let mut int_blasted = input.clone();
            let operations = transform::apply_int_blasting(cx, &mut int_blasted)?;
            let is_exact = operations.iter().all(Vec::is_empty);
            let derivation = match self.run_engine(cx, &int_blasted)? {
                Certificate::Derivation(derivation) if !is_exact => derivation,
                certificate => return self.query.check_certificate(cx, &int_blasted, certificate),
            };
            match self.query.replay_derivation(cx, &int_blasted, derivation.clone())? {
                (_, Validity::Invalid(_)) => {
                    cx.budget.add_to_counter("spurious-counterexamples", 1)
                }
                (original, validity) => return accept_derivation(cx, original, validity),
            }
            let abstraction = (&*int_blasted.system, &*operations);
            if !transform::refine_abstracted_operations(cx, &mut input, abstraction, &derivation)? {
                break;
            }
        }
        Err(COARSE_ABSTRACTION.into())
    }

    /// Tries `abstractions` in order. The model is checked against the original clauses, so the
    /// abstraction is not trusted.
    fn solve_abstractions(
        &self,
        cx: &mut Context,
        abstractions: &[Abstraction],
    ) -> SolveResult<Solution> {
        for &abstraction in abstractions {
            let Some((model, catamorphisms)) =
                catch_incomplete(self.find_abstract_model(cx, abstraction))?
            else {
                continue;
            };
            let system =
                catamorphisms.add_axioms_to_clauses(&mut cx.terms, &self.query.problem.system);
            check_model(cx, &system, &model)?;
            return Ok(Solution::Sat(PendingModel {
                terms: Arc::new(std::mem::take(&mut cx.terms)),
                transformed_system: TransformedSystem::new(system.into()),
                model: CheckedModel::WithCatamorphisms(model, catamorphisms),
            }));
        }
        Err(COARSE_ABSTRACTION.into())
    }

    fn find_abstract_model(
        &self,
        cx: &mut Context,
        abstraction: Abstraction,
    ) -> SolveResult<(Model, CatamorphismAbstraction)> {
        let system = self.query.problem.system.clone();
        let skipped_transforms = &self.query.config.skipped_transforms;
        let (abstracted, catamorphisms) =
            transform::abstract_system(cx, system, abstraction, skipped_transforms)?;
        match self.run_engine(cx, &abstracted)? {
            Certificate::Model(model) => {
                Ok((abstracted.back_translate_model(cx, model)?, catamorphisms))
            }
            _ => Err(COARSE_ABSTRACTION.into()),
        }
    }
}
