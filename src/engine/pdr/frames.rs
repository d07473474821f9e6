//! The frames (over-approximations) and reach facts (under-approximations) of one predicate.
//!
//! Frames are delta-encoded: the frame at level `i` is the conjunction of the lemmas whose level is
//! at least `i`, so each frame implies the next. Frame 0 is `false`.

use std::rc::Rc;

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashMap;

use super::frame_solver::TransitionModel;
use crate::mbp::cube;
use crate::term::{Term, TermStore};

define_index_type! {
    /// A frame index: an upper bound on derivation height. No derivation has height 0.
    pub struct Level = u32;
}
define_index_type! { pub struct LemmaId = usize; }
define_index_type! { pub struct ReachFactId = usize; }

pub const ZERO_LEVEL: Level = Level::from_raw_unchecked(0);
/// The level of inductive lemmas.
pub const INFINITE_LEVEL: Level = Level::from_raw_unchecked(u32::MAX);

/// States that no fact in `cube` has a derivation of height at most `level`.
pub struct Lemma {
    pub cube: Vec<Term>,
    /// `None` once another lemma subsumes this one.
    pub level: Option<Level>,
    /// The transition that refuted the latest attempt to push this lemma.
    pub counterexample_to_pushing: Option<Rc<TransitionModel>>,
}

/// States that the clause of `model` derives every fact in `formula` from `premise_reach_facts`.
pub struct ReachFact {
    pub formula: Term,
    pub model: Rc<TransitionModel>,
    /// For each premise of the clause, a reach fact of the premise's predicate.
    pub premise_reach_facts: Vec<ReachFactId>,
}

/// An entry of the subsumption index.
struct ActiveLemma {
    lemma_id: LemmaId,
    /// The result of [`cube::compute_signature`] for the lemma's cube.
    signature: u64,
}

pub struct PredicateFrames {
    /// Append-only, so that solvers can synchronize incrementally. Pushing a lemma appends a copy.
    pub lemmas: IndexVec<LemmaId, Lemma>,
    pub reach_facts: IndexVec<ReachFactId, ReachFact>,
    /// The lemmas that are not subsumed, in order of creation.
    active_lemmas: Vec<ActiveLemma>,
    /// For each literal, the number of generalized cubes that have contained it.
    pub literal_activity: FxHashMap<Term, u32>,
}

impl PredicateFrames {
    pub fn new() -> PredicateFrames {
        let false_lemma =
            Lemma { cube: Vec::new(), level: Some(ZERO_LEVEL), counterexample_to_pushing: None };
        PredicateFrames {
            lemmas: index_vec![false_lemma],
            reach_facts: IndexVec::new(),
            active_lemmas: vec![ActiveLemma { lemma_id: LemmaId::new(0), signature: 0 }],
            literal_activity: FxHashMap::default(),
        }
    }

    pub fn count_active_lemmas(&self) -> usize {
        self.active_lemmas.len()
    }

    /// Iterates over the cube and level of each active lemma whose signature is a subset of `mask`.
    fn iter_active_lemmas(&self, mask: u64) -> impl Iterator<Item = (&[Term], Level)> {
        self.active_lemmas
            .iter()
            .filter(move |entry| entry.signature & !mask == 0)
            .map(|entry| &self.lemmas[entry.lemma_id])
            .filter_map(|lemma| Some((&lemma.cube[..], lemma.level?)))
    }

    /// Returns the highest level of a lemma whose cube syntactically subsumes `cube`.
    pub fn get_blocked_level(&self, terms: &TermStore, cube: &[Term]) -> Level {
        self.iter_active_lemmas(cube::compute_signature(terms, cube))
            .filter(|(lemma_cube, _)| cube::is_subsumed_by(terms, cube, lemma_cube))
            .map(|(_, level)| level)
            .max()
            .unwrap_or(ZERO_LEVEL)
    }

    /// Adds the lemma that blocks `cube` at `level`, and deactivates the lemmas that it subsumes.
    pub fn add_lemma(&mut self, terms: &TermStore, cube: Vec<Term>, level: Level) {
        debug_assert!(level > ZERO_LEVEL, "a new lemma has level 0");
        let signature = cube::compute_signature(terms, &cube);
        self.active_lemmas.retain(|entry| {
            let lemma = &mut self.lemmas[entry.lemma_id];
            let is_subsumed = signature & !entry.signature == 0
                && lemma.level <= Some(level)
                && cube::is_subsumed_by(terms, &lemma.cube, &cube);
            if is_subsumed {
                *lemma = Lemma { cube: Vec::new(), level: None, counterexample_to_pushing: None };
            }
            !is_subsumed
        });
        let lemma_id =
            self.lemmas.push(Lemma { cube, level: Some(level), counterexample_to_pushing: None });
        self.active_lemmas.push(ActiveLemma { lemma_id, signature });
    }

    /// Checks the subsumption index and the lemmas' variables in a debug build. It creates no term,
    /// so debug and release builds perform the same search.
    pub fn debug_assert_invariants(&self, terms: &TermStore, parameters: &[Term]) {
        debug_assert!(
            (self.lemmas.iter_enumerated())
                .filter_map(|(lemma_id, lemma)| lemma.level.map(|_| lemma_id))
                .eq(self.active_lemmas.iter().map(|entry| entry.lemma_id)),
            "active_lemmas differs from the lemmas that have a level"
        );
        debug_assert!(
            self.active_lemmas.iter().all(|entry| {
                entry.signature == cube::compute_signature(terms, &self.lemmas[entry.lemma_id].cube)
            }),
            "a signature in active_lemmas does not match its lemma's cube"
        );
        debug_assert!(
            self.iter_active_lemmas(0).any(|(cube, _)| cube.is_empty()),
            "frame 0 is not false: no active lemma has the empty cube"
        );
        debug_assert!(
            self.has_only_variables(terms, parameters),
            "a lemma or reach fact has a variable outside the parameters {parameters:?}"
        );
    }

    /// Returns whether every variable of the active lemmas and the reach facts is in `variables`.
    fn has_only_variables(&self, terms: &TermStore, variables: &[Term]) -> bool {
        let literals = self.iter_active_lemmas(u64::MAX).flat_map(|(cube, _)| cube);
        let formulas = self.reach_facts.iter().map(|reach_fact| &reach_fact.formula);
        let roots: Vec<Term> = literals.chain(formulas).copied().collect();
        terms.collect_variables(&roots).iter().all(|variable| variables.contains(variable))
    }

    /// Returns the conjuncts of the frame at `level`.
    pub fn collect_frame_lemmas(&self, terms: &mut TermStore, level: Level) -> Vec<Term> {
        self.iter_active_lemmas(u64::MAX)
            .filter(|&(_, lemma_level)| lemma_level >= level)
            .map(|(cube, _)| cube::negate_cube(terms, cube))
            .collect()
    }
}
