//! Strengthens a k-inductive invariant to an inductive one, decrementing k in each iteration
//! (Jovanović and Dutertre, "Property-Directed k-Induction"; Vediramana Krishnan et al.,
//! "Interpolating Strong Induction").
//!
//! If the invariant is k-inductive, the first state of a counterexample to (k-1)-induction is not
//! initial and has no predecessor in the invariant. A lemma that is inductive relative to the
//! invariant therefore blocks that state, so the added lemmas never increase the induction depth.

use crate::chc::Model;
use crate::engine::normalized_clause::NormalizedSystem;
use crate::engine::unrolling::Unrolling;
use crate::error::{SolveResult, UnknownReason};
use crate::mbp::{cube, minimize_core};
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};

/// Returns an inductive model that implies `safe_states`, which must exclude the queries and be
/// k-inductive, base cases included, for k = `induction_depth`.
pub fn make_invariant_inductive(
    cx: &mut Context,
    system: &NormalizedSystem,
    safe_states: Model,
    induction_depth: usize,
) -> SolveResult<Model> {
    let mut invariant = safe_states.clone();
    let mut step_unrolling = Unrolling::from_any_state(cx, system)?;
    step_unrolling.assert_model_at_frame(&mut cx.terms, 0, &safe_states)?;
    step_unrolling.add_frame(cx, true)?;
    for depth in (1..induction_depth).rev() {
        let mut unrolling = Unrolling::from_any_state(cx, system)?;
        for frame_index in 0..depth {
            unrolling.assert_model_at_frame(&mut cx.terms, frame_index, &invariant)?;
            unrolling.add_frame(cx, false)?;
        }
        let query_literal = unrolling.encode_queries(cx)?;
        while unrolling.solver.check_sat(&cx.terms, &[query_literal])? {
            let terms = &mut cx.terms;
            let (predicate, cube) = project_path_start(terms, &mut unrolling, &safe_states)?;
            let lemma = compute_blocking_lemma(terms, &mut step_unrolling, predicate, cube)?;
            cx.budget.add_to_counter("induction-lemmas", 1);
            step_unrolling.assert_at_frame(terms, 0, predicate, lemma)?;
            for frame_index in 0..depth {
                unrolling.assert_at_frame(terms, frame_index, predicate, lemma)?;
            }
            invariant.set_definition(
                predicate,
                terms.make_and(&[invariant.get_definition(predicate), lemma]),
            );
        }
    }
    Ok(invariant)
}

/// Returns the predicate of the first state in the model of `unrolling`, and a cube of its states
/// from which the same clauses reach the query through `safe_states`.
fn project_path_start(
    terms: &mut TermStore,
    unrolling: &mut Unrolling,
    safe_states: &Model,
) -> SolveResult<(FunctionId, Vec<Term>)> {
    let path = unrolling.extract_query_path(terms)?;
    let states = &path.predicate_instances;
    let state_constraints: Vec<Term> = states[..states.len() - 1]
        .iter()
        .map(|state| state.instantiate_formula(terms, safe_states.get_definition(state.predicate)))
        .collect();
    let (cube, _) = unrolling.project_path(terms, &path, &state_constraints)?;
    let first_state = &states[0];
    let cube = first_state.map_variables_to_parameters(terms).apply_to_terms(terms, &cube);
    let cube = cube.into_iter().flat_map(|literal| cube::split_equality(terms, literal)).collect();
    Ok((first_state.predicate, cube))
}

/// Returns the negation of a minimal subset of `cube` that is unreachable in `step_unrolling`.
fn compute_blocking_lemma(
    terms: &mut TermStore,
    step_unrolling: &mut Unrolling,
    predicate: FunctionId,
    cube: Vec<Term>,
) -> SolveResult<Term> {
    let mut find_core =
        |cube: &[Term]| step_unrolling.find_unsat_core(terms, predicate, cube, Vec::new());
    let core = find_core(&cube)?.ok_or(UnknownReason::StrengtheningFailed)?;
    let minimal_core = minimize_core(core, find_core)?;
    let blocked_states = terms.make_and(&minimal_core);
    Ok(terms.make_not(blocked_states))
}
