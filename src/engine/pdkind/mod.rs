//! PD-KIND (Jovanović and Dutertre, "Property-Directed k-Induction").
//!
//! The induction frame is a set of lemmas that hold in all states reachable within `n` steps, each
//! paired with the bad states that it excludes. An iteration pushes every lemma by k-induction with
//! `k <= n + 1`, and blocks each counterexample to induction by bounded reachability. If no lemma
//! has to be weakened, the frame is a k-inductive invariant.

mod exact_image;
mod reachability;

use std::collections::VecDeque;

use super::lemma_sharing::LemmaChannel;
use super::normalized_clause::{NormalizedSystem, PredicateInstance};
use super::unrolling::{Unrolling, find_shortest_counterexample};
use super::{Certificate, strengthen};
use crate::chc::{Atom, ChcSystem, Clause, Model};
use crate::error::{InternalError, SolveError, SolveResult};
use crate::mbp::cube;
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};
use reachability::ReachabilityChecker;

/// A larger k needs fewer lemmas, but strengthening the result to an inductive model then has to
/// derive them at a higher cost.
const MAX_INDUCTION_DEPTH: usize = 3;

#[derive(Clone, Copy)]
struct InductionObligation {
    predicate: FunctionId,
    lemma: Term,
    /// States that reach a query and that `lemma` excludes.
    bad_states: Term,
}

struct PdKindEngine<'a> {
    reachability_checker: ReachabilityChecker<'a>,
    induction_unrolling: Unrolling<'a>,
    induction_frame: Vec<InductionObligation>,
}

enum PushResult {
    /// Every lemma was pushed, so the frame is k-inductive.
    Inductive,
    /// Some lemma was replaced by the negation of its bad states.
    Weakened,
    /// A bad state is reachable.
    Counterexample,
}

/// Returns a model or a counterexample of `system`, which must be linear.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let normalized_system = NormalizedSystem::from_system(cx, system)?;
    debug_assert!(normalized_system.has_only_linear_derivations());
    cx.set_workload(normalized_system.classify_workload(&cx.terms));
    if let Some(reachable_states) = exact_image::compute_reachable_states(cx, &normalized_system)? {
        cx.budget.add_to_counter("pdkind-exact-images", 1);
        if intersects_queries(cx, &normalized_system, &reachable_states)? {
            return build_counterexample(cx, &normalized_system);
        }
        return Ok(Certificate::Model(reachable_states));
    }
    if Unrolling::from_facts(cx, &normalized_system)?.check_query_reachability(cx)? {
        return build_counterexample(cx, &normalized_system);
    }
    let mut engine = PdKindEngine {
        induction_frame: build_initial_frame(cx, &normalized_system)?,
        reachability_checker: ReachabilityChecker::new(cx, &normalized_system)?,
        induction_unrolling: Unrolling::from_any_state(cx, &normalized_system)?,
    };
    let mut invariants = Model::new_all_true(&normalized_system.predicates);
    for level in 0.. {
        cx.budget.add_to_counter("pdkind-iterations", 1);
        for (predicate, lemma) in channel.strengthen_model(&mut cx.terms, &mut invariants) {
            let step_unrolling = &mut engine.reachability_checker.step_unrolling;
            step_unrolling.assert_at_frame(&mut cx.terms, 0, predicate, lemma)?;
        }
        let unrolling = &mut engine.induction_unrolling;
        if level < MAX_INDUCTION_DEPTH {
            unrolling.add_frame(cx, false)?;
        }
        unrolling.solver.push_scope()?;
        for frame_index in 0..unrolling.get_depth() {
            unrolling.assert_model_at_frame(&mut cx.terms, frame_index, &invariants)?;
        }
        match engine.push_frame(cx, level)? {
            PushResult::Inductive => break,
            PushResult::Weakened => engine.induction_unrolling.solver.pop_scope()?,
            PushResult::Counterexample => return build_counterexample(cx, &normalized_system),
        }
    }
    for InductionObligation { predicate, lemma, .. } in engine.induction_frame {
        invariants.set_definition(
            predicate,
            cx.terms.make_and(&[invariants.get_definition(predicate), lemma]),
        );
    }
    let invariant_system = replace_queries(&mut cx.terms, system, &invariants);
    let invariant_system = NormalizedSystem::from_system(cx, &invariant_system)?;
    let induction_depth = engine.induction_unrolling.get_depth();
    strengthen::make_invariant_inductive(cx, &invariant_system, invariants, induction_depth)
        .map(Certificate::Model)
}

/// Returns whether some state in `states` satisfies the constraint of a query of `system`.
fn intersects_queries(
    cx: &mut Context,
    system: &NormalizedSystem,
    states: &Model,
) -> SolveResult<bool> {
    for query in system.iter_queries() {
        for disjunct in cx.terms.collect_disjuncts(states.get_definition(query.body[0].predicate)) {
            let intersection = cx.terms.make_and(&[disjunct, query.constraint]);
            let (intersection, _) = cx.terms.eliminate_defined_variables(intersection, |_| true);
            if cx.find_model(intersection)?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Returns one obligation for each disjunct of each query's bad states.
fn build_initial_frame(
    cx: &mut Context,
    system: &NormalizedSystem,
) -> SolveResult<Vec<InductionObligation>> {
    let mut frame = Vec::new();
    for query in system.iter_queries() {
        let predicate = query.body[0].predicate;
        let query_states = query.compute_precondition(cx)?;
        for bad_states in cx.terms.collect_disjuncts(query_states) {
            let lemma = cx.terms.make_not(bad_states);
            frame.push(InductionObligation { predicate, lemma, bad_states });
        }
    }
    Ok(frame)
}

impl PdKindEngine<'_> {
    /// Replaces the induction frame, which holds for `level` steps, by one that holds for
    /// `level + 1` steps.
    fn push_frame(&mut self, cx: &mut Context, level: usize) -> SolveResult<PushResult> {
        let mut queue = VecDeque::from(std::mem::take(&mut self.induction_frame));
        for obligation in &queue {
            self.assert_lemma(&mut cx.terms, obligation)?;
        }
        let mut result = PushResult::Inductive;
        while let Some(obligation) = queue.pop_front() {
            let InductionObligation { predicate, lemma, bad_states } = obligation;
            let negated_lemma = cx.terms.make_not(lemma);
            let Some(counterexample_to_induction) =
                self.find_predecessor_cube(cx, predicate, negated_lemma)?
            else {
                self.induction_frame.push(obligation);
                continue;
            };
            let bad_predecessor = if negated_lemma == bad_states {
                Some(counterexample_to_induction.clone())
            } else {
                self.find_predecessor_cube(cx, predicate, bad_states)?
            };
            let (source_predicate, source_cube) =
                bad_predecessor.as_ref().unwrap_or(&counterexample_to_induction);
            let Some(blocked_cube) =
                self.reachability_checker.block_cube(cx, *source_predicate, source_cube, level)?
            else {
                if bad_predecessor.is_some() {
                    return Ok(PushResult::Counterexample);
                }
                // A reachable state violates `lemma`, but `bad_states` must still be excluded.
                let weakened_lemma = cx.terms.make_not(bad_states);
                self.induction_frame
                    .push(InductionObligation { lemma: weakened_lemma, ..obligation });
                result = PushResult::Weakened;
                continue;
            };
            let terms = &mut cx.terms;
            let bad_states =
                if bad_predecessor.is_some() { terms.make_and(source_cube) } else { Term::FALSE };
            let new_obligation = InductionObligation {
                predicate: *source_predicate,
                lemma: cube::negate_cube(terms, &blocked_cube),
                bad_states,
            };
            self.assert_lemma(terms, &new_obligation)?;
            queue.push_front(obligation);
            queue.push_back(new_obligation);
        }
        self.induction_frame.retain(|obligation| obligation.lemma != Term::TRUE);
        Ok(result)
    }

    /// Asserts the lemma of `obligation` in every frame of the unrolling but the last.
    fn assert_lemma(
        &mut self,
        terms: &mut TermStore,
        obligation: &InductionObligation,
    ) -> SolveResult<()> {
        let InductionObligation { predicate, lemma, .. } = *obligation;
        for frame_index in 0..self.induction_unrolling.get_depth() {
            self.induction_unrolling.assert_at_frame(terms, frame_index, predicate, lemma)?;
        }
        Ok(())
    }

    /// Returns the first predicate and a cube of first states of a k-step path that satisfies the
    /// induction frame and ends at `predicate` in `goal`, or `None` if there is no such path.
    fn find_predecessor_cube(
        &mut self,
        cx: &mut Context,
        predicate: FunctionId,
        goal: Term,
    ) -> SolveResult<Option<(FunctionId, Vec<Term>)>> {
        let unrolling = &mut self.induction_unrolling;
        if goal == Term::FALSE
            || unrolling.find_unsat_core(&mut cx.terms, predicate, &[goal], Vec::new())?.is_some()
        {
            return Ok(None);
        }
        unrolling.compute_predecessor_cube(cx, predicate, goal).map(Some)
    }
}

/// Returns a shortest counterexample of `system`, in which a query must be reachable.
fn build_counterexample(cx: &mut Context, system: &NormalizedSystem) -> SolveResult<Certificate> {
    let derivation = find_shortest_counterexample(cx, system)?;
    derivation.map(Certificate::Derivation).ok_or_else(|| {
        SolveError::from(InternalError::InvariantViolated(
            "pdkind: a query is reachable, but BMC finds no counterexample",
        ))
    })
}

/// Returns `system` with its queries replaced by one per predicate, which negates `invariant`.
fn replace_queries(terms: &mut TermStore, system: &ChcSystem, invariant: &Model) -> ChcSystem {
    let mut new_system = system.clone();
    new_system.clauses.retain(|clause| clause.head.is_some());
    for &predicate in &system.predicates {
        let variables = PredicateInstance::with_parameters(terms, predicate).variables.to_vec();
        let body = vec![Atom { predicate, args: variables.clone() }];
        let constraint = terms.make_not(invariant.get_definition(predicate));
        new_system.clauses.push(Clause { variables, body, constraint, head: None });
    }
    new_system
}
