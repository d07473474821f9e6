//! SMT solving: the [`Solver`] interface and its backends.
//!
//! The built-in solver handles the theories that it supports. Other queries go to value enumeration
//! or to an external solver, which is a process or the linked Z3.

mod activation_literals;
mod array_value;
mod backend;
mod builtin;
mod constant_arrays;
mod context;
mod enumeration;
mod fallback;
mod interpreter;
#[cfg(feature = "z3")]
mod linked_z3;
mod pipe;
mod process;
#[cfg(feature = "query-log")]
mod query_log;
mod resource_slicing;
#[cfg(feature = "fuzzing")]
mod response_fuzzing;
mod response_parser;
#[cfg(test)]
mod tests;
mod value_set;

pub use backend::Backend;
pub use context::Context;
pub use interpreter::{Interpreter, SourcePosition, parse_error_responses};
#[cfg(feature = "query-log")]
pub use query_log::QueryLog;
#[cfg(feature = "fuzzing")]
pub use response_fuzzing::fuzz_solver_responses;
pub use value_set::{ValueSet, ValueSetAnalysis};

use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::term::{Substitution, Term, TermStore};

/// A hint about the queries that a solver will receive. It affects only performance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    General,
    /// Linear real arithmetic with many case splits.
    LraCaseSplits,
}

/// An incremental SMT solver. An instance is bound to one [`TermStore`] and one budget; stopping
/// that budget interrupts it.
pub trait Solver {
    /// Asserts `formula` in the current scope.
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()>;

    /// Opens an assertion scope.
    fn push_scope(&mut self) -> SolveResult<()>;

    /// Closes the innermost scope and removes its assertions.
    fn pop_scope(&mut self) -> SolveResult<()>;

    /// Returns whether the assertions are satisfiable under `assumptions`. An `unknown` result is
    /// an error.
    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool>;

    /// Returns the model value of each of `requested_terms`. The model also interprets unspecified
    /// terms, such as a division by zero. Requires that the last check was satisfiable.
    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>>;

    /// Returns a subset of the assumptions that is unsatisfiable with the assertions. Requires that
    /// the last check was unsatisfiable.
    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>>;

    /// Returns an implicant of `formula` that is true in the model, with fewer disjuncts if the
    /// solver can drop them cheaply. Requires that the model of the last check satisfies `formula`.
    fn get_implicant(&mut self, _terms: &mut TermStore, formula: Term) -> SolveResult<Term> {
        Ok(formula)
    }

    /// Returns a positive linear combination of `bounds` (Farkas' lemma) that excludes every model
    /// with the same Boolean assignment as the current one, or `None` if the solver cannot derive
    /// one. Requires that the last check was satisfiable, and invalidates its model.
    fn get_farkas_interpolant(
        &mut self,
        _terms: &mut TermStore,
        _bounds: &[Term],
    ) -> SolveResult<Option<Term>> {
        Ok(None)
    }

    /// Returns a substitution that maps `variables` to their values from [`Solver::get_values`].
    fn get_assignment(
        &mut self,
        terms: &mut TermStore,
        variables: &[Term],
    ) -> SolveResult<Substitution> {
        Ok(Substitution::from_slices(variables, &self.get_values(terms, variables)?))
    }
}

fn make_unknown_error(program: &str) -> SolveError {
    SolveError::from(UnknownReason::SolverUnknown { program: program.into() })
}

fn make_unsupported_value_error(program: &str) -> SolveError {
    SolveError::from(UnknownReason::NonConstantValue { program: program.into() })
}
