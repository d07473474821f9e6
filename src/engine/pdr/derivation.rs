//! Builds a ground derivation from the reach facts, top-down from the query.

use rustc_hash::FxHashMap;

use super::PdrEngine;
use super::encoding::{OccurrenceId, PredicateId, QUERY_PREDICATE};
use super::frames::ReachFactId;
use crate::chc::{Derivation, DerivationStep};
use crate::error::{SolveResult, UnknownReason};
use crate::mbp::evaluate_terms;
use crate::stack::ensure_stack;
use crate::term::Term;

#[derive(PartialEq, Eq, Hash)]
struct GroundFact {
    predicate_id: PredicateId,
    arguments: Vec<Term>,
}

#[derive(Default)]
struct DerivationBuilder {
    derivation: Derivation,
    /// The index of the step that derives each fact.
    step_by_fact: FxHashMap<GroundFact, usize>,
}

impl PdrEngine<'_> {
    /// Returns a derivation of the first reach fact of `QUERY_PREDICATE`.
    pub(super) fn build_derivation(&mut self) -> SolveResult<Derivation> {
        let mut builder = DerivationBuilder::default();
        let query_fact = GroundFact { predicate_id: QUERY_PREDICATE, arguments: Vec::new() };
        self.derive_fact(&mut builder, query_fact, ReachFactId::new(0))?;
        Ok(builder.derivation)
    }

    /// Returns the index of the step that derives `fact`, which must satisfy `reach_fact_id`.
    fn derive_fact(
        &mut self,
        builder: &mut DerivationBuilder,
        fact: GroundFact,
        reach_fact_id: ReachFactId,
    ) -> SolveResult<usize> {
        if let Some(&step_index) = builder.step_by_fact.get(&fact) {
            return Ok(step_index);
        }
        self.cx.budget.charge_ticks(1000)?;
        let reach_fact = &self.frames[fact.predicate_id].reach_facts[reach_fact_id];
        let clause_id = reach_fact.model.clause_id;
        let occurrence_ids = self.encoding.clauses[clause_id].premise_occurrences.iter().copied();
        let premise_reach_facts: Vec<(OccurrenceId, ReachFactId)> =
            occurrence_ids.zip(reach_fact.premise_reach_facts.iter().copied()).collect();
        let mut valuation = reach_fact.model.valuation.borrow().clone();
        let parameters = self.encoding.predicates[fact.predicate_id].parameters.clone();
        if valuation.apply_to_terms(&mut self.cx.terms, &parameters) != fact.arguments {
            let mut conjuncts = vec![self.encoding.clauses[clause_id].formula];
            for &(occurrence_id, premise_reach_fact) in &premise_reach_facts {
                conjuncts.push(self.instantiate_reach_fact(occurrence_id, premise_reach_fact));
            }
            let formula = self.cx.terms.make_and(&conjuncts);
            let instance =
                self.cx.terms.substitute_variables(formula, &parameters, &fact.arguments);
            valuation = self
                .cx
                .find_model(instance)?
                .ok_or(UnknownReason::UnspecifiedValue("the counterexample"))?;
            for (&parameter, &argument) in parameters.iter().zip(&fact.arguments) {
                valuation.bind_variable(parameter, argument);
            }
        }
        let mut premises = Vec::new();
        for (occurrence_id, premise_reach_fact) in premise_reach_facts {
            let occurrence = &self.encoding.occurrences[occurrence_id];
            let premise = GroundFact {
                predicate_id: occurrence.predicate_id,
                arguments: evaluate_terms(
                    &mut self.cx.terms,
                    &mut valuation,
                    &occurrence.variables,
                ),
            };
            premises.push(ensure_stack(|| self.derive_fact(builder, premise, premise_reach_fact))?);
        }
        let clause = &self.encoding.clauses[clause_id];
        let values =
            evaluate_terms(&mut self.cx.terms, &mut valuation, &clause.clause_variable_terms);
        let step_index = builder.derivation.steps.len();
        builder.derivation.steps.push(DerivationStep {
            clause_index: clause.clause_index,
            values,
            premises,
        });
        builder.step_by_fact.insert(fact, step_index);
        Ok(step_index)
    }
}
