//! Property-directed reachability for non-linear clauses (Spacer: Komuravelli, Gurfinkel and Chaki,
//! "SMT-Based Model Checking for Recursive Programs").
//!
//! Each predicate has lemmas, which over-approximate the facts derivable up to a given height, and
//! reach facts, which under-approximate the derivable facts. Each iteration blocks the query at a
//! height bound, propagates lemmas, and increments the bound. The search returns a model when two
//! consecutive frames are equal, and a derivation when the query gets a reach fact.

mod bit_cubes;
mod block;
mod derivation;
mod encoding;
mod frame_solver;
mod frames;
mod generalize;
mod guidance;
mod obligation_queue;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;

use encoding::{PredicateId, QUERY_PREDICATE, SystemEncoding};
use frame_solver::{BlockedCube, FrameSolver, InductionQuery, InductionResult};
use frames::{INFINITE_LEVEL, LemmaId, Level, PredicateFrames};
use guidance::GlobalGuidance;

use super::invariants::{InvariantGenerator, PrecisionLevel};
use super::lemma_sharing::LemmaChannel;
use super::normalized_clause::NormalizedSystem;
use super::{Certificate, farkas};
use crate::chc::{ChcSystem, Model};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::Term;

struct PdrEngine<'a> {
    cx: &'a mut Context,
    encoding: SystemEncoding,
    frames: IndexVec<PredicateId, PredicateFrames>,
    frame_solver: FrameSolver,
    global_guidance: GlobalGuidance,
    /// Whether a blocked obligation is requeued at the next level, to find long counterexamples.
    requeues_obligations: bool,
    /// Whether bit-vector literals in obligations are split into single bits.
    is_bitwise: bool,
}

/// Solves `system` without prior invariant generation.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    PdrEngine::new(cx, system, true)?.run_main_loop(channel)
}

/// Solves `system` with bit-level lemmas, which suit bit masks and shifts.
pub fn solve_with_bit_cubes(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    PdrEngine { is_bitwise: true, ..PdrEngine::new(cx, system, true)? }.run_main_loop(channel)
}

/// Solves `system` starting from generated invariants, such as equalities that generalization does
/// not find. Requeuing is disabled, so that the search differs from the default configuration even
/// if no candidate invariant is inductive.
pub fn solve_with_invariants(
    cx: &mut Context,
    system: &ChcSystem,
    channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let normalized_system = NormalizedSystem::from_system(cx, system)?;
    let mut generator = InvariantGenerator::new(cx, &normalized_system)?;
    generator.strengthen_invariants(cx, PrecisionLevel::Linear)?;
    generator.exchange_lemmas(&mut cx.terms, channel);
    let mut engine = PdrEngine::new(cx, system, false)?;
    engine.add_invariants(&generator.model);
    engine.run_main_loop(channel)
}

impl<'a> PdrEngine<'a> {
    fn new(
        cx: &'a mut Context,
        system: &ChcSystem,
        requeues_obligations: bool,
    ) -> SolveResult<PdrEngine<'a>> {
        let encoding = SystemEncoding::from_system(cx, system)?;
        let frames = encoding.predicates.iter().map(|_| PredicateFrames::new()).collect();
        let frame_solver = FrameSolver::new(cx, &encoding);
        Ok(PdrEngine {
            cx,
            encoding,
            frames,
            frame_solver,
            global_guidance: GlobalGuidance::default(),
            requeues_obligations,
            is_bitwise: false,
        })
    }

    fn run_main_loop(&mut self, channel: &mut LemmaChannel) -> SolveResult<Certificate> {
        let mut max_level = Level::new(1);
        loop {
            self.cx.budget.add_to_counter("pdr-iterations", 1);
            if !self.block_query(max_level)? {
                return self.build_derivation().map(Certificate::Derivation);
            }
            self.debug_assert_frames(max_level);
            self.exchange_lemmas(channel);
            if let Some(inductive_level) = self.propagate_lemmas(max_level)? {
                return Ok(Certificate::Model(self.build_model(inductive_level)));
            }
            max_level += 1;
        }
    }

    /// Checks in a debug build that the frames are well formed and block the query at `max_level`.
    fn debug_assert_frames(&self, max_level: Level) {
        let terms = &self.cx.terms;
        debug_assert!(
            self.frames[QUERY_PREDICATE].get_blocked_level(terms, &[]) >= max_level,
            "the query is not blocked at level {max_level:?}"
        );
        for (encoded_predicate, frames) in self.encoding.predicates.iter().zip(&self.frames) {
            frames.debug_assert_invariants(terms, &encoded_predicate.parameters);
        }
    }

    /// Publishes the lemmas at `INFINITE_LEVEL` on `channel`, and adds those of other engines.
    fn exchange_lemmas(&mut self, channel: &mut LemmaChannel) {
        let terms = &mut self.cx.terms;
        let mut inductive_lemmas = Vec::new();
        let mut received_invariants = Model::default();
        for (encoded_predicate, frames) in self.encoding.predicates.iter().zip(&self.frames) {
            if let Some(predicate) = encoded_predicate.predicate {
                for lemma in frames.collect_frame_lemmas(terms, INFINITE_LEVEL) {
                    inductive_lemmas.push((predicate, lemma));
                }
                received_invariants.set_definition(predicate, Term::TRUE);
            }
        }
        channel.publish_lemmas(terms, inductive_lemmas);
        let received_count = channel.strengthen_model(terms, &mut received_invariants).len();
        self.cx.budget.add_to_counter("pdr-imported-lemmas", received_count as u64);
        self.add_invariants(&received_invariants);
    }

    /// Adds each conjunct of `invariants`, which must be inductive, as a lemma at `INFINITE_LEVEL`.
    fn add_invariants(&mut self, invariants: &Model) {
        let terms = &mut self.cx.terms;
        for (encoded_predicate, frames) in self.encoding.predicates.iter().zip(&mut self.frames) {
            let invariant = match encoded_predicate.predicate {
                Some(predicate) => invariants.get_definition(predicate),
                None => Term::TRUE,
            };
            for conjunct in terms.collect_conjuncts(invariant) {
                let negated_conjunct = terms.make_not(conjunct);
                let cube = terms.collect_conjuncts(negated_conjunct);
                frames.add_lemma(terms, cube, INFINITE_LEVEL);
            }
        }
    }

    /// Pushes the lemmas of each level up to `max_level`. Returns the level of an inductive frame,
    /// if one is found.
    fn propagate_lemmas(&mut self, max_level: Level) -> SolveResult<Option<Level>> {
        if self.frames[QUERY_PREDICATE].get_blocked_level(&self.cx.terms, &[]) == INFINITE_LEVEL {
            return Ok(Some(INFINITE_LEVEL));
        }
        for level in (1..=max_level.index()).map(Level::new) {
            for predicate_id in self.frames.indices().rev() {
                for lemma_id in self.frames[predicate_id].lemmas.indices() {
                    if self.frames[predicate_id].lemmas[lemma_id].level == Some(level) {
                        self.push_lemma(predicate_id, lemma_id, level + 1)?;
                    }
                }
            }
            let mut lemmas = self.frames.iter().flat_map(|frames| &frames.lemmas);
            if lemmas.all(|lemma| lemma.level != Some(level)) {
                return Ok(Some(level + 1));
            }
        }
        Ok(None)
    }

    /// Tries to prove the lemma at `target_level`, unless its counterexample to pushing still holds.
    fn push_lemma(
        &mut self,
        predicate_id: PredicateId,
        lemma_id: LemmaId,
        target_level: Level,
    ) -> SolveResult<()> {
        let lemma = &self.frames[predicate_id].lemmas[lemma_id];
        let cube = lemma.cube.clone();
        let counterexample = lemma.counterexample_to_pushing.clone();
        if counterexample.is_some_and(|model| self.is_consistent_with_frame(&model, target_level)) {
            return Ok(());
        }
        self.cx.budget.add_to_counter("pdr-pushed-lemmas", 1);
        let query = InductionQuery::new(predicate_id, &cube, target_level);
        match self.check_relative_induction(query)? {
            InductionResult::Counterexample(model) => {
                self.frames[predicate_id].lemmas[lemma_id].counterexample_to_pushing = Some(model)
            }
            InductionResult::Blocked(BlockedCube { cube, level }) => {
                self.frames[predicate_id].add_lemma(&self.cx.terms, cube, level)
            }
        }
        Ok(())
    }

    /// Returns the frame at `level` as a model.
    fn build_model(&mut self, level: Level) -> Model {
        let mut model = Model::default();
        for (encoded_predicate, frames) in self.encoding.predicates.iter().zip(&self.frames) {
            if let Some(predicate) = encoded_predicate.predicate {
                let lemmas = frames.collect_frame_lemmas(&mut self.cx.terms, level);
                model.set_definition(predicate, self.cx.terms.make_and(&lemmas));
            }
        }
        model
    }
}
