//! The blocking phase. A proof obligation is blocked by a new lemma, is shown reachable by a new
//! reach fact, or generates a child obligation for one premise by model-based projection.

use std::rc::Rc;

use super::encoding::{OccurrenceId, PredicateId, QUERY_PREDICATE};
use super::frame_solver::{
    ClauseRestriction, InductionQuery, InductionResult, TransitionModel, make_invalid_model_error,
};
use super::frames::{INFINITE_LEVEL, Level, ReachFact, ReachFactId};
use super::obligation_queue::{ObligationId, ObligationQueue, ParentLink, ProofObligation};
use super::{PdrEngine, bit_cubes};
use crate::error::SolveResult;
use crate::mbp::{cube, project_formula};
use crate::term::{Substitution, Term};

impl PdrEngine<'_> {
    /// Returns `true` if no query has a derivation of height at most `max_level`, and `false` once
    /// `QUERY_PREDICATE` has a reach fact.
    pub(super) fn block_query(&mut self, max_level: Level) -> SolveResult<bool> {
        let mut queue = ObligationQueue::default();
        queue.add_root(QUERY_PREDICATE, Vec::new(), max_level, None);
        while let Some(obligation_id) = queue.pop_obligation() {
            let Some(blocked_level) = self.block_obligation(&mut queue, obligation_id)? else {
                if self.frames[QUERY_PREDICATE].reach_facts.is_empty() {
                    continue;
                }
                return Ok(false);
            };
            let ProofObligation { conjecture_id, depth, .. } = queue.obligations[obligation_id];
            // The bound on `depth` guarantees that this loop terminates.
            let should_requeue = match conjecture_id {
                Some(_) => depth == 0,
                None => {
                    self.requeues_obligations
                        && depth.saturating_add(blocked_level.raw()) < 2 * max_level.raw()
                }
            };
            if should_requeue && blocked_level < max_level {
                queue.enqueue_obligation(obligation_id, blocked_level + 1);
            }
        }
        Ok(true)
    }

    /// Returns the highest level at which the obligation is blocked, or `None` if it has a
    /// predecessor and was expanded.
    fn block_obligation(
        &mut self,
        queue: &mut ObligationQueue,
        obligation_id: ObligationId,
    ) -> SolveResult<Option<Level>> {
        let ProofObligation { predicate_id, cube, level, .. } =
            queue.obligations[obligation_id].clone();
        self.cx
            .budget
            .charge_ticks(100 + self.frames[predicate_id].count_active_lemmas() as u64)?;
        let subsumed_level = self.frames[predicate_id].get_blocked_level(&self.cx.terms, &cube);
        if subsumed_level >= level {
            return Ok(Some(subsumed_level));
        }
        self.cx.budget.add_to_counter("pdr-obligations", 1);
        let query = InductionQuery {
            needs_implicant: true,
            ..InductionQuery::with_induction_hypothesis(predicate_id, &cube, level)
        };
        let blocked = match self.check_relative_induction(query)? {
            InductionResult::Counterexample(model) => {
                self.expand_obligation(queue, obligation_id, model)?;
                return Ok(None);
            }
            InductionResult::Blocked(blocked) => {
                self.generalize_cube(predicate_id, blocked, level)?
            }
        };
        debug_assert!(
            blocked.level >= level,
            "lemma level {:?} is below obligation level {level:?}",
            blocked.level
        );
        if blocked.level < INFINITE_LEVEL {
            let terms = &mut self.cx.terms;
            let conjectures = self.global_guidance.generate_conjectures(
                terms,
                predicate_id,
                &blocked.cube,
                &cube,
            );
            for conjecture in conjectures {
                queue.add_conjecture(predicate_id, conjecture, level);
            }
        }
        self.cx.budget.add_to_counter("pdr-lemmas", 1);
        self.frames[predicate_id].add_lemma(&self.cx.terms, blocked.cube, blocked.level);
        Ok(Some(blocked.level))
    }

    /// Adds a child obligation for the first unreached premise of `model`, a transition into the
    /// obligation's cube. If all premises are reached, adds a reach fact and repeats with the parent.
    fn expand_obligation(
        &mut self,
        queue: &mut ObligationQueue,
        mut obligation_id: ObligationId,
        mut model: Rc<TransitionModel>,
    ) -> SolveResult<()> {
        let premise_count = self.encoding.clauses[model.clause_id].premise_occurrences.len();
        let mut is_premise_reached = vec![false; premise_count];
        loop {
            let ProofObligation { predicate_id, cube, level, parent, .. } =
                queue.obligations[obligation_id].clone();
            let query = InductionQuery::new(predicate_id, &cube, level);
            if let Some(premise_index) =
                self.find_unreached_premise(query, &mut model, &mut is_premise_reached)?
            {
                let (premise_predicate, premise_cube) =
                    self.compute_predecessor(query, &model, &is_premise_reached, premise_index)?;
                is_premise_reached[premise_index] = true;
                let link =
                    ParentLink { obligation_id, clause_id: model.clause_id, is_premise_reached };
                queue.add_child(premise_predicate, premise_cube, link);
                return Ok(());
            }
            self.add_reach_fact(predicate_id, model)?;
            queue.obligations[obligation_id].is_reached = true;
            let Some(link) = parent else { return Ok(()) };
            obligation_id = link.obligation_id;
            is_premise_reached = link.is_premise_reached;
            let parent = &queue.obligations[obligation_id];
            if parent.is_reached {
                return Ok(());
            }
            let parent_level = parent.level.max(level + 1);
            let parent_query = InductionQuery {
                clause_restriction: Some(ClauseRestriction {
                    clause_id: link.clause_id,
                    is_premise_reached: &is_premise_reached,
                }),
                ..InductionQuery::new(parent.predicate_id, &parent.cube, parent_level)
            };
            match self.check_relative_induction(parent_query)? {
                InductionResult::Counterexample(parent_model) => model = parent_model,
                InductionResult::Blocked(_) => return Ok(()),
            }
            queue.obligations[obligation_id].level = parent_level;
        }
    }

    /// Re-solves `query` with one more premise at a time restricted to its reach facts, updating
    /// `model` and `is_premise_reached`. Returns the index of the first premise for which that
    /// fails, or `None` if all premises are reached.
    fn find_unreached_premise(
        &mut self,
        query: InductionQuery,
        model: &mut Rc<TransitionModel>,
        is_premise_reached: &mut [bool],
    ) -> SolveResult<Option<usize>> {
        let clause_id = model.clause_id;
        let premises = self.encoding.clauses[clause_id].premise_occurrences.clone();
        loop {
            for (is_reached, &occurrence_id) in is_premise_reached.iter_mut().zip(&premises) {
                *is_reached = self.find_reach_fact(model, occurrence_id).is_some();
            }
            let Some(premise_index) = is_premise_reached.iter().position(|&is_reached| !is_reached)
            else {
                return Ok(None);
            };
            let premise_predicate = self.encoding.occurrences[premises[premise_index]].predicate_id;
            if self.frames[premise_predicate].reach_facts.is_empty() {
                return Ok(Some(premise_index));
            }
            let mut is_premise_restricted = is_premise_reached.to_vec();
            is_premise_restricted[premise_index] = true;
            let clause_restriction =
                Some(ClauseRestriction { clause_id, is_premise_reached: &is_premise_restricted });
            match self.check_relative_induction(InductionQuery { clause_restriction, ..query })? {
                InductionResult::Counterexample(new_model) => *model = new_model,
                InductionResult::Blocked(_) => return Ok(Some(premise_index)),
            }
        }
    }

    /// Returns the predicate of the premise at `premise_index`, and a cube of its facts that derive
    /// a fact in `query.cube` when each other premise ranges over its reach fact or its frame.
    fn compute_predecessor(
        &mut self,
        query: InductionQuery,
        model: &TransitionModel,
        is_premise_reached: &[bool],
        premise_index: usize,
    ) -> SolveResult<(PredicateId, Vec<Term>)> {
        let premises = self.encoding.clauses[model.clause_id].premise_occurrences.clone();
        let mut conjuncts = [query.cube, &[model.formula]].concat();
        for (index, &occurrence_id) in premises.iter().enumerate() {
            if index == premise_index {
                continue;
            }
            match self.find_reach_fact(model, occurrence_id) {
                Some(reach_fact_id) if is_premise_reached[index] => {
                    conjuncts.push(self.instantiate_reach_fact(occurrence_id, reach_fact_id))
                }
                _ => conjuncts.extend(self.instantiate_frame(occurrence_id, query.level - 1)),
            }
        }
        let occurrence = &self.encoding.occurrences[premises[premise_index]];
        let predicate_id = occurrence.predicate_id;
        let variables = occurrence.variables.clone();
        let (literals, mut valuation) = self.project_model(model, &conjuncts, &variables)?;
        let terms = &mut self.cx.terms;
        let mut cube = cube::split_literals(terms, &mut valuation, literals);
        if self.is_bitwise {
            cube = bit_cubes::split_into_bits(terms, &mut valuation, cube);
        }
        let parameters = &self.encoding.predicates[predicate_id].parameters;
        let cube = Substitution::from_slices(&variables, parameters).apply_to_terms(terms, &cube);
        let values = valuation.apply_to_terms(terms, &variables);
        let mut parameter_valuation =
            Substitution::from_slices(parameters, &values).with_default_values();
        let cube = self.global_guidance.concretize_cube(terms, &mut parameter_valuation, cube);
        Ok((predicate_id, cube))
    }

    /// Adds the projection of `model` onto its head as a reach fact. Every premise of `model` must
    /// satisfy a reach fact.
    fn add_reach_fact(
        &mut self,
        predicate_id: PredicateId,
        model: Rc<TransitionModel>,
    ) -> SolveResult<()> {
        let mut conjuncts = vec![model.formula];
        let mut premise_reach_facts = Vec::new();
        for occurrence_id in self.encoding.clauses[model.clause_id].premise_occurrences.clone() {
            let reach_fact_id =
                self.find_reach_fact(&model, occurrence_id).ok_or_else(make_invalid_model_error)?;
            conjuncts.push(self.instantiate_reach_fact(occurrence_id, reach_fact_id));
            premise_reach_facts.push(reach_fact_id);
        }
        let parameters = self.encoding.predicates[predicate_id].parameters.clone();
        let (literals, _) = self.project_model(&model, &conjuncts, &parameters)?;
        let formula = self.cx.terms.make_and(&literals);
        let reach_facts = &mut self.frames[predicate_id].reach_facts;
        if reach_facts.iter().all(|reach_fact| reach_fact.formula != formula) {
            self.cx.budget.add_to_counter("pdr-reach-facts", 1);
            reach_facts.push(ReachFact { formula, model, premise_reach_facts });
        }
        Ok(())
    }

    /// Returns the projection of `conjuncts` under `model` onto `target_variables`, which must be
    /// sorted, and the valuation that the projection has extended.
    pub(super) fn project_model(
        &mut self,
        model: &TransitionModel,
        conjuncts: &[Term],
        target_variables: &[Term],
    ) -> SolveResult<(Vec<Term>, Substitution)> {
        let terms = &mut self.cx.terms;
        let formula = terms.make_and(conjuncts);
        let mut valuation = model.valuation.borrow().clone();
        let is_target = |variable| target_variables.binary_search(&variable).is_ok();
        let literals = project_formula(terms, &mut valuation, formula, is_target);
        let variable_count = self.encoding.clauses[model.clause_id].variables.len();
        self.cx.budget.charge_ticks(2000 + 100 * variable_count as u64)?;
        if literals.contains(&Term::FALSE) {
            Err(make_invalid_model_error())
        } else {
            Ok((literals, valuation))
        }
    }

    /// Returns the formula of a reach fact, renamed to the variables of `occurrence_id`.
    pub(super) fn instantiate_reach_fact(
        &mut self,
        occurrence_id: OccurrenceId,
        reach_fact_id: ReachFactId,
    ) -> Term {
        let occurrence = &mut self.encoding.occurrences[occurrence_id];
        let reach_fact = &self.frames[occurrence.predicate_id].reach_facts[reach_fact_id];
        occurrence.renaming.apply_to_term(&mut self.cx.terms, reach_fact.formula)
    }

    /// Returns the lemmas of the frame at `level`, renamed to the variables of `occurrence_id`.
    pub(super) fn instantiate_frame(
        &mut self,
        occurrence_id: OccurrenceId,
        level: Level,
    ) -> Vec<Term> {
        let terms = &mut self.cx.terms;
        let occurrence = &mut self.encoding.occurrences[occurrence_id];
        let lemmas = self.frames[occurrence.predicate_id].collect_frame_lemmas(terms, level);
        occurrence.renaming.apply_to_terms(terms, &lemmas)
    }
}
