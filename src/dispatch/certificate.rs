//! Checks an engine's certificate: a model on the transformed clauses, and a derivation on the
//! original clauses.

use std::sync::Arc;

use super::query::Query;
use super::solution::{CheckedModel, PendingModel, Solution};
use crate::chc::Derivation;
use crate::check::{
    Validity, check_inductiveness, check_model, check_or_repair_derivation,
    replay_accelerated_derivation,
};
use crate::engine::Certificate;
use crate::error::{SolveError, SolveResult};
use crate::smt::Context;
use crate::transform::TransformedSystem;

/// Up to this step count, unrolling accelerated loops is as cheap as checking them symbolically.
const MAX_EAGER_UNROLL_STEPS: usize = 200;

impl Query {
    /// Returns the solution that `certificate` proves for `transformed`. It takes `cx.terms`.
    pub(super) fn check_certificate(
        &self,
        cx: &mut Context,
        transformed: &TransformedSystem,
        certificate: Certificate,
    ) -> SolveResult<Solution> {
        let model = match certificate {
            Certificate::Derivation(derivation) => {
                let (derivation, validity) = self.replay_derivation(cx, transformed, derivation)?;
                return accept_derivation(cx, derivation, validity);
            }
            Certificate::Model(model) => {
                check_model(cx, &transformed.system, &model)?;
                CheckedModel::Formulas(model)
            }
            Certificate::Diagram(mut invariant) => {
                check_inductiveness(cx, &mut invariant)?;
                CheckedModel::Diagram(invariant.into())
            }
        };
        let terms = Arc::new(std::mem::take(&mut cx.terms));
        Ok(Solution::Sat(PendingModel { terms, transformed_system: transformed.clone(), model }))
    }

    /// Returns `derivation` back-translated to the original clauses, and its validity there.
    ///
    /// Accelerated loops are kept if they are valid for the original clauses, and are unrolled
    /// otherwise: a sliced argument may change arbitrarily between iterations.
    pub(super) fn replay_derivation(
        &self,
        cx: &mut Context,
        transformed: &TransformedSystem,
        mut derivation: Derivation,
    ) -> SolveResult<(Derivation, Validity)> {
        if !derivation.loops.is_empty() {
            let step_count = self.check_step_limit(&derivation)?;
            if step_count > MAX_EAGER_UNROLL_STEPS {
                let accelerated = transformed.back_translate_derivation(cx, derivation.clone())?;
                match replay_accelerated_derivation(cx, &self.problem.system, &accelerated) {
                    Ok(Validity::Valid) => {
                        self.check_step_limit(&accelerated)?;
                        return Ok((accelerated, Validity::Valid));
                    }
                    Ok(Validity::Invalid(_) | Validity::Undetermined) => {}
                    // The unrolled derivation is checked independently, so the verdict is still safe.
                    Err(error @ SolveError::Internal(_)) => {
                        cx.budget.shared().record_internal_error(&error);
                    }
                    Err(error) => return Err(error),
                }
            }
            cx.budget.add_to_counter("unrolled-steps", step_count as u64);
            derivation = derivation.unroll_loops(&mut cx.terms, &cx.budget)?.into_owned();
        }
        let mut derivation = transformed.back_translate_derivation(cx, derivation)?;
        let validity = check_or_repair_derivation(cx, &self.problem.system, &mut derivation)?;
        Ok((derivation, validity))
    }

    /// Returns the unrolled step count of `derivation`, or an error if it exceeds `--max-steps`.
    fn check_step_limit(&self, derivation: &Derivation) -> SolveResult<usize> {
        let step_count = derivation.count_unrolled_steps();
        if step_count > self.config.get_max_steps() {
            return Err(SolveError::StepLimit(step_count));
        }
        Ok(step_count)
    }
}

/// Returns the `unsat` solution of a replayed `derivation`, or an error unless it is valid.
pub(super) fn accept_derivation(
    cx: &mut Context,
    derivation: Derivation,
    validity: Validity,
) -> SolveResult<Solution> {
    validity.require_valid("the counterexample")?;
    Ok(Solution::Unsat(Box::new(std::mem::take(&mut cx.terms)), derivation))
}
