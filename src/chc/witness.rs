//! Witnesses: a model for `sat`, a derivation of `false` for `unsat`.

use rustc_hash::FxHashMap;

use super::{AcceleratedLoop, Atom, ChcSystem, Clause};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::term::{FunctionId, Substitution, Term, TermStore};

/// Maps each predicate to a formula over its parameters. An undefined predicate is false.
#[derive(Clone, Debug, Default)]
pub struct Model(FxHashMap<FunctionId, Term>);

impl Model {
    /// Returns the model that interprets each of `predicates` as true.
    pub fn new_all_true(predicates: &[FunctionId]) -> Model {
        Model(predicates.iter().map(|&predicate| (predicate, Term::TRUE)).collect())
    }

    pub fn set_definition(&mut self, predicate: FunctionId, formula: Term) {
        self.0.insert(predicate, formula);
    }

    pub fn get_definition(&self, predicate: FunctionId) -> Term {
        self.0.get(&predicate).copied().unwrap_or(Term::FALSE)
    }

    /// Returns the definitions of all predicates, in unspecified order.
    pub fn collect_formulas(&self) -> Vec<Term> {
        self.0.values().copied().collect()
    }

    /// Returns the definition of `atom.predicate` with `atom.args` substituted for its parameters.
    pub fn instantiate_atom(&self, terms: &mut TermStore, atom: &Atom) -> Term {
        let parameters = terms.get_function(atom.predicate).parameters.clone();
        terms.substitute_variables(self.get_definition(atom.predicate), &parameters, &atom.args)
    }
}

/// A ground instance of a clause.
#[derive(Clone, Debug)]
pub struct DerivationStep {
    /// An index into [`ChcSystem::clauses`].
    pub clause_index: usize,
    /// The value of each of [`Clause::variables`].
    pub values: Vec<Term>,
    /// For each body atom, the index of the earlier step that derives it.
    pub premises: Vec<usize>,
}

impl DerivationStep {
    /// Returns the substitution from the variables of the step's clause in `system` to `values`.
    pub fn build_valuation(&self, system: &ChcSystem) -> Substitution {
        Substitution::from_slices(&system.clauses[self.clause_index].variables, &self.values)
    }

    /// Returns the ground fact that the step derives, or `None` for a query.
    pub fn compute_fact(&self, terms: &mut TermStore, system: &ChcSystem) -> Option<Atom> {
        let Clause { head, .. } = &system.clauses[self.clause_index];
        Some(head.as_ref()?.apply_substitution(terms, &mut self.build_valuation(system)))
    }
}

/// A derivation of `false`, in topological order: premises come first. Only the last step is an
/// instance of a query.
#[derive(Clone, Debug, Default)]
pub struct Derivation {
    pub steps: Vec<DerivationStep>,
    /// Sorted by `step_range`; the ranges are disjoint.
    pub loops: Vec<AcceleratedLoop>,
}

impl From<Vec<DerivationStep>> for Derivation {
    fn from(steps: Vec<DerivationStep>) -> Derivation {
        Derivation { steps, loops: Vec::new() }
    }
}

impl Derivation {
    /// Returns the derivation of `steps` in which the premises of each step are replaced by its
    /// predecessor.
    pub fn from_linear_steps(steps: impl IntoIterator<Item = DerivationStep>) -> Derivation {
        let link_to_predecessor = |(index, step): (usize, DerivationStep)| DerivationStep {
            premises: Vec::from_iter(index.checked_sub(1)),
            ..step
        };
        Vec::from_iter(steps.into_iter().enumerate().map(link_to_predecessor)).into()
    }

    /// Returns the arguments of the fact that each step derives. The list of a query step is empty.
    pub fn compute_facts(
        &self,
        terms: &mut TermStore,
        budget: &Budget,
        system: &ChcSystem,
    ) -> SolveResult<Vec<Vec<Term>>> {
        let compute_arguments = |step: &DerivationStep| {
            budget.charge_ticks(50 + 5 * step.values.len() as u64)?;
            Ok(step.compute_fact(terms, system).map_or_else(Vec::new, |fact| fact.args))
        };
        self.steps.iter().map(compute_arguments).collect()
    }
}
