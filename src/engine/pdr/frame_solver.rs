//! Relative induction queries: can a clause derive a fact in a cube from premises that satisfy the
//! previous frame?
//!
//! A cache of recent models is searched before an SMT solver is called. Solvers are incremental:
//! each lemma is asserted once, guarded by the activation literal of its level, and a solver is
//! rebuilt when too many of its formulas are obsolete.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PdrEngine;
use super::encoding::{ClauseId, OccurrenceId, PredicateId, SystemEncoding};
use super::frames::{INFINITE_LEVEL, LemmaId, Level, ReachFactId, ZERO_LEVEL};
use crate::error::{BackendError, SolveError, SolveResult};
use crate::mbp::{cube, evaluate_term, extract_valuation};
use crate::smt::{Context, Solver};
use crate::term::{Sort, Substitution, Term, TermStore};

/// Predicates share solvers if they outnumber the applicable one of these two limits.
const MAX_IN_PROCESS_SOLVERS: usize = 64;
const MAX_SOLVER_PROCESSES: usize = 2;
/// A solver is rebuilt once `formula_count` exceeds `1.5 * live_formula_count` by this amount.
const SOLVER_REBUILD_THRESHOLD: usize = 150;
/// The number of cached models per predicate.
const MODEL_CACHE_SIZE: usize = 64;

/// The query whether a clause derives a fact in `cube` from premises in the frame at `level - 1`.
#[derive(Clone, Copy)]
pub struct InductionQuery<'a> {
    pub predicate_id: PredicateId,
    pub cube: &'a [Term],
    pub level: Level,
    /// The induction hypothesis: premises with the predicate `predicate_id` are outside this cube.
    pub hypothesis_cube: Option<&'a [Term]>,
    pub clause_restriction: Option<ClauseRestriction<'a>>,
    /// Bounds whose conjunction is blocked, from which [`TransitionModel::interpolant`] is built.
    pub interpolation_bounds: &'a [Term],
    /// Whether the resulting model will be used for projection.
    pub needs_implicant: bool,
}

/// Restricts an [`InductionQuery`] to one clause.
#[derive(Clone, Copy)]
pub struct ClauseRestriction<'a> {
    pub clause_id: ClauseId,
    /// For each premise, whether it must satisfy a reach fact.
    pub is_premise_reached: &'a [bool],
}

impl<'a> InductionQuery<'a> {
    pub fn new(predicate_id: PredicateId, cube: &'a [Term], level: Level) -> InductionQuery<'a> {
        InductionQuery {
            predicate_id,
            cube,
            level,
            hypothesis_cube: None,
            clause_restriction: None,
            interpolation_bounds: &[],
            needs_implicant: false,
        }
    }

    /// Returns a query whose induction hypothesis is the negation of `cube`.
    pub fn with_induction_hypothesis(
        predicate_id: PredicateId,
        cube: &'a [Term],
        level: Level,
    ) -> InductionQuery<'a> {
        InductionQuery {
            hypothesis_cube: Some(cube),
            ..InductionQuery::new(predicate_id, cube, level)
        }
    }
}

/// The literals of the query's cube that are in the unsat core, and the highest level at which
/// that core blocks them.
pub struct BlockedCube {
    pub cube: Vec<Term>,
    pub level: Level,
}

pub enum InductionResult {
    Blocked(BlockedCube),
    Counterexample(Rc<TransitionModel>),
}

/// A satisfying assignment of one clause.
pub struct TransitionModel {
    pub clause_id: ClauseId,
    /// The clause's formula, or an implicant of it that `valuation` satisfies.
    pub formula: Term,
    pub valuation: RefCell<Substitution>,
    /// A Farkas combination of the query's `interpolation_bounds` that excludes this model.
    pub interpolant: Option<Term>,
    frame_validity: RefCell<FrameValidity>,
}

/// The cached result of evaluating the frames on the premises of a model.
struct FrameValidity {
    /// The lowest level at which the premises satisfy all lemmas evaluated so far.
    min_level: Level,
    /// For each premise, the first lemma that has not been evaluated.
    next_lemma_ids: Vec<LemmaId>,
}

impl TransitionModel {
    pub fn satisfies_formula(&self, terms: &mut TermStore, formula: Term) -> bool {
        evaluate_term(terms, &mut self.valuation.borrow_mut(), formula) == Term::TRUE
    }
}

/// The number of lemmas and reach facts that a solver has received for one occurrence.
#[derive(Default)]
struct SyncedCounts {
    lemma_count: usize,
    reach_fact_count: usize,
}

struct SolverInstance {
    solver: Box<dyn Solver>,
    encoded_predicates: FxHashSet<PredicateId>,
    synced_counts: FxHashMap<OccurrenceId, SyncedCounts>,
    /// The finite levels of the asserted lemmas, sorted.
    lemma_levels: Vec<Level>,
    assumed_atoms: FxHashSet<Term>,
    /// The current size of the solver.
    formula_count: usize,
    /// The estimated size of the solver after a rebuild.
    live_formula_count: usize,
}

impl SolverInstance {
    fn new(solver: Box<dyn Solver>) -> SolverInstance {
        SolverInstance {
            solver,
            encoded_predicates: FxHashSet::default(),
            synced_counts: FxHashMap::default(),
            lemma_levels: Vec::new(),
            assumed_atoms: FxHashSet::default(),
            formula_count: 0,
            live_formula_count: 0,
        }
    }

    fn needs_rebuild(&self) -> bool {
        self.formula_count
            >= self.live_formula_count + self.live_formula_count / 2 + SOLVER_REBUILD_THRESHOLD
    }
}

pub struct FrameSolver {
    /// Whether all queries go to the built-in solver, which computes Farkas interpolants.
    pub supports_interpolation: bool,
    solver_instances: Vec<Option<SolverInstance>>,
    level_activation_literals: IndexVec<Level, Term>,
    /// For each occurrence, literal `i` restricts it to the union of the reach facts `0..=i`.
    reach_fact_literals: IndexVec<OccurrenceId, Vec<Term>>,
    /// An LRU cache for each predicate, with the most recently used model first.
    cached_models: IndexVec<PredicateId, VecDeque<Rc<TransitionModel>>>,
}

impl FrameSolver {
    pub fn new(cx: &Context, encoding: &SystemEncoding) -> FrameSolver {
        let clause_terms = encoding
            .clauses
            .iter()
            .flat_map(|clause| clause.variables.iter().chain([&clause.formula]));
        let is_in_process = clause_terms.clone().all(|&term| cx.has_in_process_solver_for(term));
        let solver_count =
            if is_in_process { MAX_IN_PROCESS_SOLVERS } else { MAX_SOLVER_PROCESSES };
        FrameSolver {
            supports_interpolation: clause_terms.clone().all(|&term| cx.is_built_in(term)),
            solver_instances: (0..solver_count).map(|_| None).collect(),
            level_activation_literals: IndexVec::new(),
            reach_fact_literals: index_vec![Vec::new(); encoding.occurrences.len()],
            cached_models: index_vec![VecDeque::new(); encoding.predicates.len()],
        }
    }
}

impl PdrEngine<'_> {
    /// Returns a model of `query`, or the subset of its cube that is blocked.
    pub(super) fn check_relative_induction(
        &mut self,
        query: InductionQuery,
    ) -> SolveResult<InductionResult> {
        if let Some(model) = self.find_cached_model(query)? {
            self.cx.budget.add_to_counter("pdr-cached-counterexamples", 1);
            return Ok(InductionResult::Counterexample(model));
        }
        let solver_index = query.predicate_id.index() % self.frame_solver.solver_instances.len();
        let existing_instance = self.frame_solver.solver_instances[solver_index].take();
        let mut instance = match existing_instance.filter(|instance| !instance.needs_rebuild()) {
            Some(instance) => instance,
            None => SolverInstance::new(self.cx.create_solver()?),
        };
        self.sync_solver(&mut instance, query.predicate_id)?;
        let result = self.query_solver(&mut instance, query);
        self.frame_solver.solver_instances[solver_index] = Some(instance);
        result
    }

    /// Returns whether the premises of `model` still satisfy the frame at `level - 1`.
    pub(super) fn is_consistent_with_frame(
        &mut self,
        model: &TransitionModel,
        level: Level,
    ) -> bool {
        let FrameValidity { min_level, next_lemma_ids } = &mut *model.frame_validity.borrow_mut();
        let terms = &mut self.cx.terms;
        let premises = &self.encoding.clauses[model.clause_id].premise_occurrences;
        for (&occurrence_id, next_lemma_id) in premises.iter().zip(next_lemma_ids) {
            let occurrence = &mut self.encoding.occurrences[occurrence_id];
            while *min_level < level
                && let Some(lemma) = self.frames[occurrence.predicate_id].lemmas.get(*next_lemma_id)
            {
                *next_lemma_id += 1;
                let is_satisfied = |&literal: &Term| {
                    let renamed_literal = occurrence.renaming.apply_to_term(terms, literal);
                    model.satisfies_formula(terms, renamed_literal)
                };
                if let Some(lemma_level) = lemma.level
                    && lemma_level >= *min_level
                    && lemma.cube.iter().all(is_satisfied)
                {
                    *min_level = Level::from_raw(lemma_level.raw().saturating_add(1));
                }
            }
        }
        *min_level < level
    }

    /// Returns the first reach fact that the premise `occurrence_id` satisfies in `model`.
    pub(super) fn find_reach_fact(
        &mut self,
        model: &TransitionModel,
        occurrence_id: OccurrenceId,
    ) -> Option<ReachFactId> {
        let terms = &mut self.cx.terms;
        let occurrence = &mut self.encoding.occurrences[occurrence_id];
        self.frames[occurrence.predicate_id].reach_facts.position(|reach_fact| {
            let renamed_formula = occurrence.renaming.apply_to_term(terms, reach_fact.formula);
            model.satisfies_formula(terms, renamed_formula)
        })
    }

    /// Returns a cached model of `query`, and moves it to the front of the cache.
    fn find_cached_model(
        &mut self,
        query: InductionQuery,
    ) -> SolveResult<Option<Rc<TransitionModel>>> {
        let needs_interpolant =
            self.frame_solver.supports_interpolation && !query.interpolation_bounds.is_empty();
        if query.clause_restriction.is_some() || needs_interpolant {
            return Ok(None);
        }
        let mut cached_hypotheses = None;
        for cache_index in 0..self.frame_solver.cached_models[query.predicate_id].len() {
            self.cx.budget.charge_ticks(10 + 2 * query.cube.len() as u64)?;
            let model = self.frame_solver.cached_models[query.predicate_id][cache_index].clone();
            let terms = &mut self.cx.terms;
            if !query.cube.iter().all(|&literal| model.satisfies_formula(terms, literal))
                || !self.is_consistent_with_frame(&model, query.level)
            {
                continue;
            }
            let hypotheses =
                cached_hypotheses.get_or_insert_with(|| self.build_induction_hypothesis(query));
            let premises = &self.encoding.clauses[model.clause_id].premise_occurrences;
            let satisfies_hypotheses = hypotheses
                .iter()
                .filter(|(occurrence_id, _)| premises.contains(occurrence_id))
                .all(|&(_, hypothesis)| model.satisfies_formula(&mut self.cx.terms, hypothesis));
            if satisfies_hypotheses {
                let cache = &mut self.frame_solver.cached_models[query.predicate_id];
                cache.remove(cache_index);
                cache.push_front(model.clone());
                return Ok(Some(model));
            }
        }
        Ok(None)
    }

    /// Returns each recursive premise of the query's predicate, paired with the negation of
    /// `query.hypothesis_cube` over that premise's variables.
    pub(super) fn build_induction_hypothesis(
        &mut self,
        query: InductionQuery,
    ) -> Vec<(OccurrenceId, Term)> {
        let Some(hypothesis_cube) = query.hypothesis_cube else { return Vec::new() };
        let terms = &mut self.cx.terms;
        let hypothesis = cube::negate_cube(terms, hypothesis_cube);
        let mut hypotheses = Vec::new();
        for &occurrence_id in &self.encoding.predicates[query.predicate_id].premise_occurrences {
            let occurrence = &mut self.encoding.occurrences[occurrence_id];
            if occurrence.predicate_id == query.predicate_id {
                hypotheses
                    .push((occurrence_id, occurrence.renaming.apply_to_term(terms, hypothesis)));
            }
        }
        hypotheses
    }

    /// Asserts the clauses of `predicate_id`, and the lemmas and reach facts of their premises,
    /// that `instance` does not have yet.
    fn sync_solver(
        &mut self,
        instance: &mut SolverInstance,
        predicate_id: PredicateId,
    ) -> SolveResult<()> {
        let terms = &mut self.cx.terms;
        let level_literals = &mut self.frame_solver.level_activation_literals;
        let mut assertions = Vec::new();
        if instance.encoded_predicates.insert(predicate_id) {
            assertions = self.encoding.encode_predicate_definition(terms, predicate_id);
            instance.live_formula_count +=
                terms.collect_subterms(&assertions).len() / 20 + assertions.len();
        }
        for &occurrence_id in &self.encoding.predicates[predicate_id].premise_occurrences {
            let occurrence = &mut self.encoding.occurrences[occurrence_id];
            let frames = &self.frames[occurrence.predicate_id];
            let synced = instance.synced_counts.entry(occurrence_id).or_insert_with(|| {
                instance.live_formula_count +=
                    frames.count_active_lemmas() + frames.reach_facts.len();
                SyncedCounts::default()
            });
            for lemma in frames.lemmas.iter().skip(synced.lemma_count) {
                let Some(level) = lemma.level else { continue };
                let mut guarded_cube = occurrence.renaming.apply_to_terms(terms, &lemma.cube);
                guarded_cube.push(occurrence.activation_literal);
                if level != INFINITE_LEVEL {
                    while level_literals.next_idx() <= level {
                        level_literals.push(terms.make_fresh_variable(Sort::BOOL));
                    }
                    guarded_cube.push(level_literals[level]);
                    if let Err(insertion_index) = instance.lemma_levels.binary_search(&level) {
                        instance.lemma_levels.insert(insertion_index, level);
                    }
                }
                assertions.push(cube::negate_cube(terms, &guarded_cube));
            }
            let reach_literals = &mut self.frame_solver.reach_fact_literals[occurrence_id];
            reach_literals
                .resize_with(frames.reach_facts.len(), || terms.make_fresh_variable(Sort::BOOL));
            let reach_facts = frames.reach_facts.iter().enumerate();
            for (index, reach_fact) in reach_facts.skip(synced.reach_fact_count) {
                let previous_literal =
                    reach_literals[..index].last().copied().unwrap_or(Term::FALSE);
                let renamed_formula = occurrence.renaming.apply_to_term(terms, reach_fact.formula);
                let disjunction = terms.make_or(&[renamed_formula, previous_literal]);
                assertions.push(terms.make_implies(reach_literals[index], disjunction));
            }
            synced.lemma_count = frames.lemmas.len();
            synced.reach_fact_count = frames.reach_facts.len();
        }
        instance.formula_count += assertions.len();
        for assertion in assertions {
            instance.solver.assert_formula(terms, assertion)?;
        }
        Ok(())
    }

    /// Checks `query` with `instance`, which must be synchronized, and caches any model.
    fn query_solver(
        &mut self,
        instance: &mut SolverInstance,
        query: InductionQuery,
    ) -> SolveResult<InductionResult> {
        let InductionQuery { predicate_id, cube, level, .. } = query;
        let mut assumptions = vec![self.encoding.predicates[predicate_id].activation_literal];
        if let Some(ClauseRestriction { clause_id, is_premise_reached }) = query.clause_restriction
        {
            let clause = &self.encoding.clauses[clause_id];
            assumptions[0] = clause.activation_literal;
            for (&premise, &is_reached) in clause.premise_occurrences.iter().zip(is_premise_reached)
            {
                if is_reached
                    && let Some(&literal) = self.frame_solver.reach_fact_literals[premise].last()
                {
                    assumptions.push(literal);
                }
            }
        }
        for &lemma_level in instance.lemma_levels.iter().rev() {
            let level_literal = self.frame_solver.level_activation_literals[lemma_level];
            assumptions.push(self.cx.terms.make_literal(level_literal, lemma_level + 1 >= level));
        }
        for (occurrence_id, hypothesis) in self.build_induction_hypothesis(query) {
            let premise_literal = self.encoding.occurrences[occurrence_id].activation_literal;
            assumptions.push(self.cx.terms.make_implies(premise_literal, hypothesis));
        }
        assumptions.extend(cube);
        for &assumption in &assumptions {
            let (atom, _) = self.cx.terms.split_literal(assumption);
            if !self.cx.terms.is_var(atom) && instance.assumed_atoms.insert(atom) {
                instance.formula_count += 1 + self.cx.terms.collect_subterms(&[atom]).len() / 20;
            }
        }
        if instance.solver.check_sat(&self.cx.terms, &assumptions)? {
            let model = Rc::new(self.extract_model(&mut *instance.solver, query)?);
            let cache = &mut self.frame_solver.cached_models[predicate_id];
            cache.push_front(model.clone());
            cache.truncate(MODEL_CACHE_SIZE);
            return Ok(InductionResult::Counterexample(model));
        }
        let core: FxHashSet<Term> = instance.solver.get_unsat_core()?.into_iter().collect();
        let level_literals = &self.frame_solver.level_activation_literals;
        let min_core_level =
            instance.lemma_levels.iter().find(|&&level| core.contains(&level_literals[level]));
        Ok(InductionResult::Blocked(BlockedCube {
            cube: cube.iter().copied().filter(|literal| core.contains(literal)).collect(),
            level: min_core_level.map_or(INFINITE_LEVEL, |&level| level + 1),
        }))
    }

    /// Reads the active clause and its values from `solver`, which has just satisfied `query`.
    fn extract_model(
        &mut self,
        solver: &mut dyn Solver,
        query: InductionQuery,
    ) -> SolveResult<TransitionModel> {
        let terms = &mut self.cx.terms;
        let clauses = &self.encoding.clauses;
        let defining_clauses = &self.encoding.predicates[query.predicate_id].defining_clauses[..];
        let clause_id = match (query.clause_restriction, defining_clauses) {
            (Some(ClauseRestriction { clause_id, .. }), _) | (_, &[clause_id]) => clause_id,
            _ => {
                let selectors: Vec<Term> =
                    defining_clauses.iter().map(|&id| clauses[id].activation_literal).collect();
                let values = solver.get_values(terms, &selectors)?;
                let selected_index = values.iter().position(|&value| value == Term::TRUE);
                defining_clauses[selected_index.ok_or_else(make_invalid_model_error)?]
            }
        };
        let clause = &clauses[clause_id];
        // The formulas whose unspecified subterms must have the same values as in `solver`.
        let mut partial_formulas = Vec::new();
        let mut next_lemma_ids = Vec::new();
        for &occurrence_id in &clause.premise_occurrences {
            let occurrence = &mut self.encoding.occurrences[occurrence_id];
            let frames = &self.frames[occurrence.predicate_id];
            next_lemma_ids.push(frames.lemmas.next_idx());
            if self.encoding.has_partial_operations {
                let mut formulas = frames.collect_frame_lemmas(terms, query.level - 1);
                formulas.extend(frames.reach_facts.iter().map(|reach_fact| reach_fact.formula));
                partial_formulas.extend(occurrence.renaming.apply_to_terms(terms, &formulas));
            }
        }
        if self.encoding.has_partial_operations {
            partial_formulas.extend(query.cube.iter().chain([&clause.formula]));
        }
        let valuation = extract_valuation(terms, solver, &clause.variables, &partial_formulas)?;
        let formula = if query.needs_implicant || query.clause_restriction.is_some() {
            solver.get_implicant(terms, clause.formula)?
        } else {
            clause.formula
        };
        let interpolant = match query.interpolation_bounds {
            [] => None,
            bounds => solver.get_farkas_interpolant(terms, bounds)?,
        };
        let min_level =
            if clause.premise_occurrences.is_empty() { ZERO_LEVEL } else { query.level - 1 };
        Ok(TransitionModel {
            clause_id,
            formula,
            valuation: RefCell::new(valuation),
            interpolant,
            frame_validity: RefCell::new(FrameValidity { min_level, next_lemma_ids }),
        })
    }
}

pub fn make_invalid_model_error() -> SolveError {
    SolveError::from(BackendError::InvalidModel)
}
