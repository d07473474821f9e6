//! k-induction with auxiliary invariants (Sheeran et al., "Checking Safety Properties Using
//! Induction and a SAT-Solver"; Champion et al., "The Kind 2 Model Checker").
//!
//! Stages alternate invariant generation with k-induction. The base case unrolls from the fact
//! clauses; the step case unrolls from any state and assumes the property and the invariants in
//! every frame but the last. A k-inductive result is strengthened to an inductive model.

use super::invariants::{InvariantGenerator, PrecisionLevel};
use super::lemma_sharing::LemmaChannel;
use super::normalized_clause::NormalizedSystem;
use super::unrolling::Unrolling;
use super::{Certificate, strengthen};
use crate::chc::{ChcSystem, Model};
use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;

/// The maximum induction depth of a stage that is followed by more precise invariant generation.
const INITIAL_INDUCTION_DEPTH: usize = 2;

/// Invariant generation at `precision`, followed by k-induction for k up to `max_depth`.
struct InductionStage {
    precision: PrecisionLevel,
    max_depth: usize,
}

/// Solves `system` with inexpensive invariants and, if it is linear, unbounded k-induction.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let stages = [
        InductionStage { precision: PrecisionLevel::Syntactic, max_depth: INITIAL_INDUCTION_DEPTH },
        InductionStage { precision: PrecisionLevel::Linear, max_depth: usize::MAX },
    ];
    run_stages(cx, system, channel, &stages)
}

/// Solves `system` with invariants of increasing precision and, if it is linear, k-induction up to
/// `INITIAL_INDUCTION_DEPTH`.
pub fn solve_with_invariant_generation(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let precisions = [
        PrecisionLevel::ControlLocations,
        PrecisionLevel::Phases,
        PrecisionLevel::Congruences,
        PrecisionLevel::AllConditions,
    ];
    let stages = precisions
        .map(|precision| InductionStage { precision, max_depth: INITIAL_INDUCTION_DEPTH });
    run_stages(cx, system, channel, &stages)
}

fn run_stages(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
    stages: &[InductionStage],
) -> SolveResult<Certificate> {
    let system = NormalizedSystem::from_system(cx, system)?;
    cx.set_workload(system.classify_workload(&cx.terms));
    let mut generator = InvariantGenerator::new(cx, &system)?;
    for &InductionStage { precision, max_depth } in stages {
        let has_generated_lemmas = generator.strengthen_invariants(cx, precision)?;
        let has_received_lemmas = generator.exchange_lemmas(&mut cx.terms, channel);
        if generator.check_safety(cx)? {
            return Ok(Certificate::Model(generator.model));
        }
        if system.has_only_linear_derivations()
            && (has_generated_lemmas || has_received_lemmas || precision <= PrecisionLevel::Linear)
            && let Some(certificate) =
                run_k_induction(cx, &system, &mut generator.model, channel, max_depth)?
        {
            return Ok(certificate);
        }
    }
    Err(UnknownReason::InvariantsTooWeak.into())
}

/// Returns a certificate, or `None` if the step case fails for every k up to `max_depth`.
fn run_k_induction(
    cx: &mut Context,
    system: &NormalizedSystem,
    invariants: &mut Model,
    channel: &mut LemmaChannel,
    max_depth: usize,
) -> SolveResult<Option<Certificate>> {
    let mut safe_states = compute_safe_states(cx, system, invariants)?;
    let mut base_case = Unrolling::from_facts(cx, system)?;
    let mut step_case = Unrolling::from_any_state(cx, system)?;
    for depth in 1..=max_depth {
        cx.budget.add_to_counter("induction-steps", 1);
        if base_case.check_query_reachability(cx)? {
            return Ok(Some(Certificate::Derivation(base_case.extract_derivation(&mut cx.terms)?)));
        }
        for (predicate, lemma) in channel.strengthen_model(&mut cx.terms, invariants) {
            let terms = &mut cx.terms;
            for frame_index in 0..depth - 1 {
                step_case.assert_at_frame(terms, frame_index, predicate, lemma)?;
            }
            safe_states.set_definition(
                predicate,
                terms.make_and(&[safe_states.get_definition(predicate), lemma]),
            );
        }
        step_case.assert_model_at_frame(&mut cx.terms, depth - 1, &safe_states)?;
        step_case.add_frame(cx, false)?;
        if !step_case.check_query_reachability(cx)? {
            let model = strengthen::make_invariant_inductive(cx, system, safe_states, depth)?;
            return Ok(Some(Certificate::Model(model)));
        }
        base_case.add_frame(cx, false)?;
    }
    Ok(None)
}

/// Returns `invariants` conjoined with the negation of each query's bad states.
fn compute_safe_states(
    cx: &mut Context,
    system: &NormalizedSystem,
    invariants: &Model,
) -> SolveResult<Model> {
    let mut safe_states = invariants.clone();
    for query in system.iter_queries() {
        let predicate = query.body[0].predicate;
        let bad_states = query.compute_precondition(cx)?;
        let conjuncts = [safe_states.get_definition(predicate), cx.terms.make_not(bad_states)];
        safe_states.set_definition(predicate, cx.terms.make_and(&conjuncts));
    }
    Ok(safe_states)
}
