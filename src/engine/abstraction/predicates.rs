//! Tracked predicates and their Cartesian abstract post (Ball, Podelski and Rajamani, "Boolean and
//! Cartesian Abstraction for Model Checking C Programs").
//!
//! Solver results are cached as unsat cores and models. Both remain valid when predicates are
//! added, and they decide most later queries about the same transition.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::error::SolveResult;
use crate::mbp::{evaluate_term, extract_valuation};
use crate::smt::{Context, Solver};
use crate::term::{Substitution, Term, TermStore};

/// A set of predicate indices.
pub type PredicateSet = FixedBitSet;

pub struct TrackedPredicate {
    /// A formula over the pre-state variables.
    pub formula: Term,
    /// `formula` is true wherever this condition is false.
    pub liveness_condition: Term,
    /// The indices of the state variables in `formula`.
    pub support: Vec<usize>,
}

/// The residual of an event after its explicit values have been substituted.
pub struct DataTransition {
    guard: Term,
    /// Maps each modified pre-state variable to its post-state value.
    update: Substitution,
    /// Sets of predicates that are inconsistent with `guard`.
    blocking_cores: Vec<PredicateSet>,
    /// Maps a weakest precondition to sets of predicates that imply it under `guard`.
    implication_cores: FxHashMap<Term, Vec<PredicateSet>>,
    /// Models of `guard`, oldest first.
    cached_models: Vec<CachedModel>,
}

struct CachedModel {
    valuation: Substitution,
    /// Those of the first `evaluated_count` predicates that are false under `valuation`.
    violated_predicates: PredicateSet,
    evaluated_count: usize,
}

/// A predicate whose truth after a transition is undecided.
#[derive(Clone, Copy)]
struct Candidate {
    predicate_index: usize,
    weakest_precondition: Term,
}

/// The state of one call to [`DataTransition::compute_cartesian_post`].
struct AbstractPostQuery<'a> {
    predicates: &'a [TrackedPredicate],
    assumed_predicates: &'a PredicateSet,
    undecided_candidates: Vec<Candidate>,
    implied_predicates: PredicateSet,
    /// Whether the guard is known to be consistent with `assumed_predicates`.
    is_enabled: bool,
}

impl DataTransition {
    pub fn new(guard: Term, update: Substitution) -> DataTransition {
        DataTransition {
            guard,
            update,
            blocking_cores: Vec::new(),
            implication_cores: FxHashMap::default(),
            cached_models: Vec::new(),
        }
    }

    /// Returns the weakest precondition of `formula` under the update, without the guard.
    pub fn compute_weakest_precondition(&mut self, terms: &mut TermStore, formula: Term) -> Term {
        self.update.apply_to_term(terms, formula)
    }

    /// Returns the `candidates` that hold after the transition if `assumed_predicates` hold before
    /// it, or `None` if `assumed_predicates` disable the transition.
    pub fn compute_cartesian_post(
        &mut self,
        cx: &mut Context,
        predicates: &[TrackedPredicate],
        assumed_predicates: &PredicateSet,
        candidates: &PredicateSet,
    ) -> SolveResult<Option<PredicateSet>> {
        if self.blocking_cores.iter().any(|core| core.is_subset(assumed_predicates)) {
            return Ok(None);
        }
        let terms = &mut cx.terms;
        let mut query = AbstractPostQuery {
            predicates,
            assumed_predicates,
            undecided_candidates: Vec::new(),
            implied_predicates: PredicateSet::with_capacity(assumed_predicates.len()),
            is_enabled: self.guard == Term::TRUE,
        };
        for predicate_index in candidates.ones() {
            let formula = predicates[predicate_index].formula;
            let weakest_precondition = self.compute_weakest_precondition(terms, formula);
            let mut cores = self.implication_cores.get(&weakest_precondition).into_iter().flatten();
            if weakest_precondition == Term::TRUE
                || weakest_precondition == formula && assumed_predicates.contains(predicate_index)
                || cores.any(|core| core.is_subset(assumed_predicates))
            {
                query.implied_predicates.insert(predicate_index);
            } else if weakest_precondition != Term::FALSE {
                query
                    .undecided_candidates
                    .push(Candidate { predicate_index, weakest_precondition });
            }
        }
        let mut ticks = 20 + 5 * candidates.count_ones(..);
        for model in self.cached_models.iter_mut().rev() {
            if query.is_decided() {
                break;
            }
            ticks += query.filter_candidates_by_model(terms, model);
        }
        cx.budget.charge_ticks(ticks as u64)?;
        if !query.is_decided() {
            cx.with_solver(|cx, solver| self.check_candidates(cx, solver, &mut query))?;
        }
        Ok(query.is_enabled.then_some(query.implied_predicates))
    }

    /// Decides whether the transition is enabled, then each undecided candidate of `query`.
    fn check_candidates(
        &mut self,
        cx: &mut Context,
        solver: &mut dyn Solver,
        query: &mut AbstractPostQuery,
    ) -> SolveResult<()> {
        let terms = &mut cx.terms;
        let AbstractPostQuery { predicates, assumed_predicates, .. } = *query;
        solver.assert_formula(terms, self.guard)?;
        let premises: Vec<Term> =
            assumed_predicates.ones().map(|index| predicates[index].formula).collect();
        let mut formulas = premises.clone();
        formulas.extend(
            query.undecided_candidates.iter().map(|candidate| candidate.weakest_precondition),
        );
        formulas.push(self.guard);
        let variables = terms.collect_variables(&formulas);
        while !query.is_decided() {
            let candidate = if query.is_enabled { query.undecided_candidates.pop() } else { None };
            let mut assumptions = premises.clone();
            if let Some(candidate) = candidate {
                assumptions.push(terms.make_not(candidate.weakest_precondition));
            }
            cx.budget.add_to_counter("abstract-edges", 1);
            if solver.check_sat(terms, &assumptions)? {
                let mut model = CachedModel {
                    valuation: extract_valuation(terms, solver, &variables, &assumptions)?,
                    violated_predicates: PredicateSet::with_capacity(assumed_predicates.len()),
                    evaluated_count: 0,
                };
                cx.budget
                    .charge_ticks(query.filter_candidates_by_model(terms, &mut model) as u64)?;
                query.is_enabled = true;
                self.cached_models.push(model);
                continue;
            }
            let core_literals = solver.get_unsat_core()?;
            let is_in_core = |&index: &usize| core_literals.contains(&predicates[index].formula);
            let mut core = PredicateSet::with_capacity(assumed_predicates.len());
            core.extend(assumed_predicates.ones().filter(is_in_core));
            let Some(Candidate { predicate_index, weakest_precondition }) = candidate else {
                self.blocking_cores.push(core);
                break;
            };
            self.implication_cores.entry(weakest_precondition).or_default().push(core);
            query.implied_predicates.insert(predicate_index);
        }
        Ok(())
    }
}

impl AbstractPostQuery<'_> {
    fn is_decided(&self) -> bool {
        self.is_enabled && self.undecided_candidates.is_empty()
    }

    /// If `model` satisfies `assumed_predicates`, removes the candidates that it refutes. Returns
    /// the ticks to charge.
    fn filter_candidates_by_model(
        &mut self,
        terms: &mut TermStore,
        model: &mut CachedModel,
    ) -> usize {
        let mut is_satisfied =
            |formula| evaluate_term(terms, &mut model.valuation, formula) == Term::TRUE;
        let first_new_index = std::mem::replace(&mut model.evaluated_count, self.predicates.len());
        for (index, predicate) in self.predicates.iter().enumerate().skip(first_new_index) {
            model.violated_predicates.set(index, !is_satisfied(predicate.formula));
        }
        let mut ticks = 1 + 40 * (self.predicates.len() - first_new_index);
        if model.violated_predicates.is_disjoint(self.assumed_predicates) {
            ticks += 10 * self.undecided_candidates.len();
            self.is_enabled = true;
            self.undecided_candidates
                .retain(|candidate| is_satisfied(candidate.weakest_precondition));
        }
        ticks
    }
}
