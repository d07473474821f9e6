//! Lemma sharing: imports the lemmas of other engines as predicates, and exports the abstract
//! reachable set as an invariant.

use super::CegarEngine;
use super::edge_strategy::{build_abstract_model, reset_after_refinement};
use crate::diagram::{PartitionedSystem, ReachabilitySearch};
use crate::engine::lemma_sharing::LemmaChannel;
use crate::error::SolveResult;
use crate::options::Strategy;
use crate::stack::ensure_stack;
use crate::term::{Op, Substitution, Term};

/// Each imported predicate costs solver calls at every event that accesses one of its variables.
const MAX_IMPORTED_PREDICATES: usize = 48;
/// The limit on the subterm count of a lemma. A larger one costs more solver time than it saves.
const MAX_SHARED_LEMMA_SIZE: usize = 300;

/// The lemmas of other engines, as formulas over the state variables.
#[derive(Default)]
pub struct ImportedLemmas {
    lemmas: Vec<Term>,
    /// The length of the prefix of `lemmas` from which predicates have been extracted.
    processed_count: usize,
    /// The number of predicates extracted so far.
    predicate_count: usize,
}

impl ImportedLemmas {
    /// Schedules all lemmas for reprocessing, after more variables have become symbolic.
    pub fn reset_processed_count(&mut self) {
        self.processed_count = 0;
    }
}

impl CegarEngine<'_> {
    /// Tracks the subformulas of the lemmas in `lemma_channel` that contain only symbolic
    /// variables.
    pub(super) fn import_predicates(
        &mut self,
        lemma_channel: &mut LemmaChannel,
    ) -> SolveResult<()> {
        for (predicate, lemma) in lemma_channel.receive_lemmas(&mut self.manager.cx.terms) {
            let terms = &mut self.manager.cx.terms;
            let abstraction = &self.manager.relations.strategy.abstraction;
            let mut locations = self.partitioned_system.locations.iter();
            let location = locations.find(|location| location.predicate == Some(predicate));
            let state_variables = location
                .iter()
                .flat_map(|location| &location.argument_variables)
                .map(|&index| abstraction.pre_state_variables[index]);
            let parameters = terms.get_function(predicate).parameters.iter().copied();
            let mut to_state_variables: Substitution = parameters.zip(state_variables).collect();
            let lemma = to_state_variables.apply_to_term(terms, lemma);
            if terms.collect_subterms(&[lemma]).len() <= MAX_SHARED_LEMMA_SIZE {
                self.imported_lemmas.lemmas.push(lemma);
            }
        }
        while let Some(&lemma) =
            self.imported_lemmas.lemmas.get(self.imported_lemmas.processed_count)
        {
            self.imported_lemmas.processed_count += 1;
            self.import_subformulas(lemma, &mut Vec::new())?;
        }
        Ok(())
    }

    fn import_subformulas(&mut self, formula: Term, visited: &mut Vec<Term>) -> SolveResult<()> {
        if self.imported_lemmas.predicate_count == MAX_IMPORTED_PREDICATES
            || visited.contains(&formula)
        {
            return Ok(());
        }
        visited.push(formula);
        self.manager.cx.budget.charge_ticks(200)?;
        let terms = &mut self.manager.cx.terms;
        let abstraction = &self.manager.relations.strategy.abstraction;
        let conjuncts = terms.collect_conjuncts(formula);
        let variables = abstraction.collect_state_variables(terms, formula);
        let (atom, _) = terms.split_literal(formula);
        let is_trackable = |&variable: &usize| {
            self.precision.is_symbolic(variable)
                && !self.partitioned_system.is_outside_cone[variable]
        };
        let subformulas = if conjuncts.len() > 1 {
            conjuncts
        } else if !variables.is_empty() && variables.iter().all(is_trackable) {
            let predicate_index = self.precision.track_predicate(&mut self.manager, formula)?;
            let is_new =
                !self.manager.relations.strategy.abstraction.global_predicates.put(predicate_index);
            self.manager.cx.budget.add_to_counter("imported-predicates", is_new.into());
            self.imported_lemmas.predicate_count += usize::from(is_new);
            return Ok(());
        } else if matches!(terms.get_op(atom), Op::And | Op::Or) {
            // The symbolic disjuncts form one predicate, since none need be invariant by itself.
            let disjuncts = terms.collect_disjuncts(formula);
            let has_only_trackable_variables = |&disjunct: &Term| {
                abstraction.collect_state_variables(terms, disjunct).iter().all(is_trackable)
            };
            let (symbolic_disjuncts, mut subformulas): (Vec<Term>, Vec<Term>) =
                disjuncts.into_iter().partition(has_only_trackable_variables);
            subformulas.push(terms.make_or(&symbolic_disjuncts));
            subformulas
        } else {
            Vec::new()
        };
        for subformula in subformulas {
            ensure_stack(|| self.import_subformulas(subformula, visited))?;
        }
        Ok(())
    }

    /// Publishes the abstract reachable set to `lemma_channel`. It is an inductive invariant even
    /// if it intersects a query.
    pub(super) fn publish_invariant(
        &mut self,
        lemma_channel: &mut LemmaChannel,
    ) -> SolveResult<()> {
        reset_after_refinement(&mut self.manager);
        let abstract_system = self.precision.abstract_system();
        let mut search =
            ReachabilitySearch::new(&mut self.manager, abstract_system, Strategy::Generalized);
        search.retain_events(|event_index| {
            abstract_system.events[event_index].target_location != PartitionedSystem::ERROR_LOCATION
        });
        search.run_to_fixed_point()?;
        let reachable_sets = search.get_reached_sets();
        let model =
            build_abstract_model(&mut self.manager, &self.partitioned_system, &reachable_sets)?;
        let terms = &mut self.manager.cx.terms;
        if terms.collect_subterms(&model.collect_formulas()).len() <= MAX_SHARED_LEMMA_SIZE {
            let predicates = self.system.predicates.iter();
            let lemmas = predicates.map(|&predicate| (predicate, model.get_definition(predicate)));
            lemma_channel.publish_lemmas(terms, lemmas);
            self.manager.cx.budget.add_to_counter("published-invariants", 1);
        }
        Ok(())
    }
}
