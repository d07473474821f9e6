//! Normalized clauses: every atom is a predicate applied to distinct variables, and the constraint
//! relates those variables. Instantiating such a clause is a renaming, so an unrolling connects
//! two instances by giving them the same variables.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::chc::{ArgumentBinder, Atom, ChcSystem, Clause, DependencyGraph, DerivationStep};
use crate::error::{BackendError, SolveError, SolveResult, UnknownReason};
use crate::mbp::eliminate_variables;
use crate::smt::{Context, Solver, Workload};
use crate::term::{FunctionId, Op, Sort, Substitution, Term, TermStore};

/// The limit on the total `weighted_size` of all clause instances. A solver allocates about 1 KiB
/// per unit, and a non-terminating unrolling must not exhaust the other engines' memory.
const MAX_INSTANTIATED_SIZE: usize = 600_000;

/// A predicate applied to distinct variables.
#[derive(Clone)]
pub struct PredicateInstance {
    pub predicate: FunctionId,
    /// Sorted, because they are created consecutively.
    pub variables: Arc<[Term]>,
}

impl PredicateInstance {
    /// Returns `predicate` applied to its declared parameters.
    pub fn with_parameters(terms: &TermStore, predicate: FunctionId) -> PredicateInstance {
        PredicateInstance { predicate, variables: terms.get_function(predicate).parameters.clone() }
    }

    /// Returns `predicate` applied to fresh variables.
    pub fn with_fresh_variables(terms: &mut TermStore, predicate: FunctionId) -> PredicateInstance {
        let parameters = terms.get_function(predicate).parameters.clone();
        let variables =
            parameters.iter().map(|&parameter| terms.make_fresh_copy(parameter)).collect();
        PredicateInstance { predicate, variables }
    }

    /// Returns the substitution from the predicate's parameters to `self.variables`.
    pub fn map_parameters_to_variables(&self, terms: &TermStore) -> Substitution {
        Substitution::from_slices(&terms.get_function(self.predicate).parameters, &self.variables)
    }

    /// Returns the substitution from `self.variables` to the predicate's parameters.
    pub fn map_variables_to_parameters(&self, terms: &TermStore) -> Substitution {
        Substitution::from_slices(&self.variables, &terms.get_function(self.predicate).parameters)
    }

    /// Returns `formula` with the predicate's parameters replaced by `self.variables`.
    pub fn instantiate_formula(&self, terms: &mut TermStore, formula: Term) -> Term {
        self.map_parameters_to_variables(terms).apply_to_term(terms, formula)
    }

    pub fn has_variable(&self, variable: Term) -> bool {
        self.variables.binary_search(&variable).is_ok()
    }

    /// Returns whether every free variable of `term` is in `self.variables`.
    pub fn has_all_variables(&self, terms: &TermStore, term: Term) -> bool {
        terms.collect_variables(&[term]).into_iter().all(|variable| self.has_variable(variable))
    }
}

/// A clause whose atoms share no variable. The first body atom of each predicate is applied to the
/// predicate's parameters.
pub struct NormalizedClause {
    pub body: Vec<PredicateInstance>,
    pub head: Option<PredicateInstance>,
    pub constraint: Term,
    /// The variables of `constraint` that occur in no atom.
    local_variables: Vec<Term>,
    /// The image of each variable of the original clause.
    pub clause_variable_terms: Vec<Term>,
    /// The subterm count of `constraint`. Bit-vectors are weighted by width, for bit-blasting.
    pub weighted_size: usize,
}

impl NormalizedClause {
    /// Normalizes `clause`. All clauses with the same head predicate use its `head_instances` entry.
    fn from_clause(
        terms: &mut TermStore,
        clause: &Clause,
        head_instances: &mut FxHashMap<FunctionId, PredicateInstance>,
    ) -> NormalizedClause {
        let mut seen_predicates = FxHashSet::default();
        let instantiate_body_atom = |&Atom { predicate, .. }: &Atom| {
            if seen_predicates.insert(predicate) {
                PredicateInstance::with_parameters(terms, predicate)
            } else {
                PredicateInstance::with_fresh_variables(terms, predicate)
            }
        };
        let body: Vec<PredicateInstance> = clause.body.iter().map(instantiate_body_atom).collect();
        let head = clause.head.as_ref().map(|&Atom { predicate, .. }| {
            head_instances
                .entry(predicate)
                .or_insert_with(|| PredicateInstance::with_fresh_variables(terms, predicate))
                .clone()
        });
        let mut binder = ArgumentBinder::default();
        for (atom, instance) in clause.iter_atoms().zip(body.iter().chain(&head)) {
            binder.bind_arguments(terms, &atom.args, &instance.variables);
        }
        let local_variables = binder.rename_local_variables(terms, &clause.variables);
        let constraint = binder.build_constraint(terms, clause.constraint);
        let clause_variable_terms = binder.renaming.apply_to_terms(terms, &clause.variables);
        let get_weight =
            |term| 1 + terms.sorts.get_bv_width(terms.get_sort(term)).unwrap_or(0) as usize / 2;
        let weighted_size = terms.collect_subterms(&[constraint]).into_iter().map(get_weight).sum();
        NormalizedClause {
            body,
            head,
            constraint,
            local_variables,
            clause_variable_terms,
            weighted_size,
        }
    }

    /// Returns the states of the first body atom that satisfy `constraint`, as a quantifier-free
    /// formula over its predicate's parameters. For a linear query, these are the bad states.
    pub fn compute_precondition(&self, cx: &mut Context) -> SolveResult<Term> {
        eliminate_variables(cx, self.constraint, |variable| self.body[0].has_variable(variable))
    }

    /// Iterates over the body atoms, then the head.
    pub fn iter_atoms(&self) -> impl Iterator<Item = &PredicateInstance> {
        self.body.iter().chain(&self.head)
    }
}

/// A renamed copy of a normalized clause.
#[derive(Clone)]
pub struct ClauseInstance {
    pub clause_index: usize,
    pub constraint: Term,
    clause_variable_terms: Vec<Term>,
}

impl ClauseInstance {
    /// Returns the derivation step with these `premises` and the values in the model of `solver`.
    pub fn extract_derivation_step(
        &self,
        terms: &mut TermStore,
        solver: &mut dyn Solver,
        premises: Vec<usize>,
    ) -> SolveResult<DerivationStep> {
        Ok(DerivationStep {
            clause_index: self.clause_index,
            values: solver.get_values(terms, &self.clause_variable_terms)?,
            premises,
        })
    }
}

/// The normalized clauses of a system, at their original indices.
pub struct NormalizedSystem {
    pub clauses: Vec<NormalizedClause>,
    pub predicates: Vec<FunctionId>,
    pub dependency_graph: DependencyGraph,
    instantiated_size: Cell<usize>,
}

impl NormalizedSystem {
    /// Normalizes every clause of `system`, which must be quantifier-free.
    pub fn from_system(cx: &mut Context, system: &ChcSystem) -> SolveResult<NormalizedSystem> {
        let mut clauses = Vec::new();
        let mut head_instances = FxHashMap::default();
        for clause in &system.clauses {
            debug_assert!(!clause.has_quantifier(&cx.terms));
            let initial_term_count = cx.terms.get_term_count();
            clauses.push(NormalizedClause::from_clause(&mut cx.terms, clause, &mut head_instances));
            cx.budget.charge_ticks(50 * (cx.terms.get_term_count() - initial_term_count) as u64)?;
        }
        Ok(NormalizedSystem {
            clauses,
            predicates: system.predicates.clone(),
            dependency_graph: DependencyGraph::from_system(system),
            instantiated_size: Cell::new(0),
        })
    }

    /// Returns whether every derivation is a path from a fact clause to a query.
    pub fn has_only_linear_derivations(&self) -> bool {
        self.clauses
            .iter()
            .all(|clause| clause.body.len() <= 1 && clause.iter_atoms().next().is_some())
    }

    /// Returns the class of the SMT queries that an unrolling of this system generates.
    pub fn classify_workload(&self, terms: &TermStore) -> Workload {
        let is_linear_real = |term: Term| match terms.get_op(term) {
            Op::Var(_) => [Sort::BOOL, Sort::REAL].contains(&terms.get_sort(term)),
            Op::Mul => terms.is_value(terms.get_arg(term, 0)),
            Op::Div | Op::Mod | Op::ToInt => false,
            _ => true,
        };
        let constraints: Vec<Term> = self.clauses.iter().map(|clause| clause.constraint).collect();
        if terms.collect_subterms(&constraints).into_iter().all(is_linear_real) {
            Workload::LraCaseSplits
        } else {
            Workload::General
        }
    }

    /// Iterates over the indices of the clauses without a head.
    pub fn iter_query_indices(&self) -> impl Iterator<Item = usize> {
        (0..self.clauses.len()).filter(|&index| self.clauses[index].head.is_none())
    }

    /// Iterates over the clauses without a head.
    pub fn iter_queries(&self) -> impl Iterator<Item = &NormalizedClause> {
        self.clauses.iter().filter(|clause| clause.head.is_none())
    }

    /// Returns the clause at `clause_index` with fresh local variables, and with its atoms renamed
    /// to `atoms` (body first, then head). Fails beyond `MAX_INSTANTIATED_SIZE`.
    pub fn instantiate_clause<'a>(
        &self,
        terms: &mut TermStore,
        clause_index: usize,
        atoms: impl IntoIterator<Item = &'a PredicateInstance>,
    ) -> SolveResult<ClauseInstance> {
        let clause = &self.clauses[clause_index];
        self.instantiated_size.update(|size| size + clause.weighted_size);
        if self.instantiated_size.get() > MAX_INSTANTIATED_SIZE {
            return Err(UnknownReason::SizeLimit {
                quantity: "the term count of the unrolling",
                limit: MAX_INSTANTIATED_SIZE,
            }
            .into());
        }
        let mut renaming: Substitution = clause
            .local_variables
            .iter()
            .map(|&local| (local, terms.make_fresh_copy(local)))
            .collect();
        for (source_atom, target_atom) in clause.iter_atoms().zip(atoms) {
            for (&variable, &image) in source_atom.variables.iter().zip(&*target_atom.variables) {
                renaming.bind_variable(variable, image);
            }
        }
        let clause_variable_terms = renaming.apply_to_terms(terms, &clause.clause_variable_terms);
        let constraint = renaming.apply_to_term(terms, clause.constraint);
        Ok(ClauseInstance { clause_index, constraint, clause_variable_terms })
    }
}

/// Asserts that `activation_literal` implies one of the `disjuncts`. Returns one selector literal
/// per disjunct, which implies it and is cheaper to evaluate.
pub fn assert_disjunction(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    activation_literal: Term,
    disjuncts: &[Term],
) -> SolveResult<Vec<Term>> {
    let selectors = match disjuncts {
        [_] => vec![activation_literal],
        _ => disjuncts.iter().map(|_| terms.make_fresh_variable(Sort::BOOL)).collect(),
    };
    let any_selector = terms.make_or(&selectors);
    let implications = selectors.iter().zip(disjuncts);
    for (&premise, &conclusion) in implications.chain([(&activation_literal, &any_selector)]) {
        let implication = terms.make_implies(premise, conclusion);
        solver.assert_formula(terms, implication)?;
    }
    Ok(selectors)
}

/// Returns the index of the first of `selectors` that is true in the model of `solver`.
pub fn find_true_selector(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    selectors: &[Term],
) -> SolveResult<usize> {
    let index = solver.get_values(terms, selectors)?.iter().position(|&value| value == Term::TRUE);
    index.ok_or_else(|| SolveError::from(BackendError::InvalidModel))
}
