//! Clause normalization: rewrites a constraint over given variables for the arguments of its atoms.

use crate::term::{Substitution, Term, TermStore};

/// Binds the arguments of one clause's atoms to target variables. The first occurrence of a clause
/// variable is renamed to its target, and every other argument is equated with its target.
#[derive(Default)]
pub struct ArgumentBinder {
    /// Maps clause variables to target variables and to renamed local variables.
    pub renaming: Substitution,
    /// Pairs of a target variable and an argument to which `renaming` has not been applied yet.
    equalities: Vec<(Term, Term)>,
}

impl ArgumentBinder {
    pub fn bind_argument(&mut self, terms: &TermStore, argument: Term, target: Term) {
        if terms.is_var(argument) && self.renaming.get(argument).is_none() {
            self.renaming.bind_variable(argument, target);
        } else {
            self.equalities.push((target, argument));
        }
    }

    /// Binds each of `arguments` to the variable at the same index of `targets`.
    pub fn bind_arguments(&mut self, terms: &TermStore, arguments: &[Term], targets: &[Term]) {
        for (&argument, &target) in arguments.iter().zip(targets) {
            self.bind_argument(terms, argument, target);
        }
    }

    /// Renames each of `clause_variables` that is still unbound to a fresh variable. Returns the
    /// fresh variables, which are sorted.
    pub fn rename_local_variables(
        &mut self,
        terms: &mut TermStore,
        clause_variables: &[Term],
    ) -> Vec<Term> {
        let mut local_variables = Vec::new();
        for &variable in clause_variables {
            if self.renaming.get(variable).is_none() {
                let local_variable = terms.make_fresh_copy(variable);
                self.renaming.bind_variable(variable, local_variable);
                local_variables.push(local_variable);
            }
        }
        local_variables
    }

    /// Returns the renamed `constraint`, conjoined with the equalities of the other arguments.
    pub fn build_constraint(&mut self, terms: &mut TermStore, constraint: Term) -> Term {
        let mut conjuncts = vec![self.renaming.apply_to_term(terms, constraint)];
        for &(target, argument) in &self.equalities {
            let argument = self.renaming.apply_to_term(terms, argument);
            conjuncts.push(terms.make_eq(target, argument));
        }
        terms.make_and(&conjuncts)
    }
}
