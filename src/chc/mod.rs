//! Constrained Horn clauses, their predicate dependency graph, and witnesses for `sat` and `unsat`.

mod accelerated_loop;
mod argument_binder;
mod clausify;
mod graph;
mod print;
mod witness;

pub use accelerated_loop::{AcceleratedLoop, make_counter_bounds, make_strided_value};
pub use argument_binder::ArgumentBinder;
pub use clausify::{clausify_assertion, skolemize_existentials};
pub use graph::DependencyGraph;
pub use print::{format_function_value, format_model, format_proof, format_term_value};
pub use witness::{Derivation, DerivationStep, Model};

use rustc_hash::FxHashSet;

use crate::term::{FunctionId, Op, Substitution, Term, TermStore};

/// An application of `predicate` to `args`, which need not be variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub predicate: FunctionId,
    pub args: Vec<Term>,
}

impl Atom {
    pub fn to_term(&self, terms: &mut TermStore) -> Term {
        terms.make_app(Op::Apply(self.predicate), &self.args)
    }

    pub fn apply_substitution(
        &self,
        terms: &mut TermStore,
        substitution: &mut Substitution,
    ) -> Atom {
        Atom { predicate: self.predicate, args: substitution.apply_to_terms(terms, &self.args) }
    }
}

/// `∀ variables. body ∧ constraint → head`. A query has no head.
///
/// Different clauses may use the same variables, so rename them apart before combining two clauses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    /// Distinct variables that include every free variable of the clause. Some may be unused.
    pub variables: Vec<Term>,
    pub body: Vec<Atom>,
    /// Contains no predicate, and only those quantifiers that could not be skolemized.
    pub constraint: Term,
    pub head: Option<Atom>,
}

impl Clause {
    pub fn iter_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().chain(&self.head)
    }

    /// Returns the arguments of all atoms, followed by `constraint`.
    pub fn collect_root_terms(&self) -> Vec<Term> {
        self.iter_atoms().flat_map(|atom| &atom.args).copied().chain([self.constraint]).collect()
    }

    /// Returns whether the constraint or an argument of an atom contains a quantifier.
    pub fn has_quantifier(&self, terms: &TermStore) -> bool {
        self.collect_root_terms().into_iter().any(|term| terms.has_quantifier(term))
    }

    /// Returns the set of arguments of the `body` atoms.
    pub fn collect_body_arguments(&self) -> FxHashSet<Term> {
        let mut arguments = FxHashSet::default();
        for atom in &self.body {
            arguments.extend(&atom.args);
        }
        arguments
    }

    /// Returns the number of root terms plus the number of their distinct subterms.
    pub fn compute_size(&self, terms: &TermStore) -> usize {
        let roots = self.collect_root_terms();
        let mut size = roots.len();
        terms.visit_subterms(&roots, |_| {
            size += 1;
            true
        });
        size
    }

    /// Returns the clause with `substitution` applied, quantified over `variables`.
    pub fn apply_substitution(
        &self,
        terms: &mut TermStore,
        substitution: &mut Substitution,
        variables: Vec<Term>,
    ) -> Clause {
        Clause { variables, ..self.map_terms(|term| substitution.apply_to_term(terms, term)) }
    }

    /// Returns the clause with `map` applied to `constraint` and to each argument of an atom.
    pub fn map_terms(&self, mut map: impl FnMut(Term) -> Term) -> Clause {
        let constraint = map(self.constraint);
        let mut map_atom = |&Atom { predicate, ref args }| Atom {
            predicate,
            args: args.iter().map(|&arg| map(arg)).collect(),
        };
        Clause {
            variables: self.variables.clone(),
            body: self.body.iter().map(&mut map_atom).collect(),
            constraint,
            head: self.head.as_ref().map(map_atom),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ChcSystem {
    /// A superset of the predicates that occur in `clauses`.
    pub predicates: Vec<FunctionId>,
    pub clauses: Vec<Clause>,
}

impl ChcSystem {
    /// Returns the system of `clauses` and the predicates that occur in them.
    pub fn from_clauses(clauses: Vec<Clause>) -> ChcSystem {
        let mut predicates: Vec<FunctionId> =
            clauses.iter().flat_map(Clause::iter_atoms).map(|atom| atom.predicate).collect();
        predicates.sort_unstable();
        predicates.dedup();
        ChcSystem { predicates, clauses }
    }

    /// Returns whether every clause has at most one body atom.
    pub fn is_linear(&self) -> bool {
        self.clauses.iter().all(|clause| clause.body.len() <= 1)
    }
}
