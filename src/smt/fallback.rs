//! The built-in solver, with fallback to an external solver when it returns
//! [`SolveError::Incomplete`].
//!
//! The external solver is acquired from a pool, and receives the assertions, lazily at a fallback.
//! Invariant: while `external` is `Some`, it holds exactly `assertion_stack[..synced_count]`. A
//! solver in the pool holds no assertions.

use std::cell::RefCell;
use std::rc::Rc;

use super::builtin::BuiltinSolver;
use super::{Solver, Workload};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::term::{Term, TermStore};

/// A factory of external solvers.
pub type SolverLauncher = Rc<dyn Fn(Workload) -> SolveResult<Box<dyn Solver>>>;

/// The external solvers of one thread. Released solvers are reused, since starting a process costs
/// about as much as twenty queries.
pub struct SolverPool {
    pub launcher: SolverLauncher,
    pub workload: Workload,
    idle_solvers: RefCell<Vec<Box<dyn Solver>>>,
}

impl SolverPool {
    pub fn new(launcher: SolverLauncher, workload: Workload) -> SolverPool {
        SolverPool { launcher, workload, idle_solvers: RefCell::default() }
    }

    /// Returns an idle solver, or a new one if none is idle.
    fn acquire_solver(&self) -> SolveResult<Box<dyn Solver>> {
        self.idle_solvers.borrow_mut().pop().map_or_else(|| (self.launcher)(self.workload), Ok)
    }
}

pub struct FallbackSolver {
    builtin: BuiltinSolver,
    pool: Rc<SolverPool>,
    /// Dropped after any error, so that only a solver in a consistent state returns to the pool.
    external: Option<Box<dyn Solver>>,
    /// The active assertions, with `None` at the start of each scope. An outermost scope encloses
    /// them all, so that popping it resets the external solver.
    assertion_stack: Vec<Option<Term>>,
    /// The number of `assertion_stack` entries that have been sent to `external`.
    synced_count: usize,
    is_last_check_external: bool,
}

impl FallbackSolver {
    pub fn new(builtin: BuiltinSolver, pool: Rc<SolverPool>) -> FallbackSolver {
        FallbackSolver {
            builtin,
            pool,
            external: None,
            assertion_stack: vec![None],
            synced_count: 0,
            is_last_check_external: false,
        }
    }

    /// Returns the result of `callback` on the solver that handles the most recent check.
    fn with_active_solver<T>(
        &mut self,
        callback: impl FnOnce(&mut dyn Solver) -> SolveResult<T>,
    ) -> SolveResult<T> {
        if !self.is_last_check_external {
            return callback(&mut self.builtin);
        }
        let mut external = self.external.take().ok_or_else(make_result_unavailable_error)?;
        let result = callback(&mut *external)?;
        self.external = Some(external);
        Ok(result)
    }

    fn pop_external_scope(&mut self) -> SolveResult<()> {
        let scope_start = self
            .assertion_stack
            .iter()
            .rposition(Option::is_none)
            .expect("pop requires an open scope");
        self.assertion_stack.truncate(scope_start);
        if let Some(mut external) = self.external.take_if(|_| self.synced_count > scope_start) {
            external.pop_scope()?;
            self.external = Some(external);
            self.synced_count = scope_start;
        }
        Ok(())
    }
}

fn make_result_unavailable_error() -> SolveError {
    SolveError::from(UnknownReason::SolverResultUnavailable)
}

impl Solver for FallbackSolver {
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()> {
        self.assertion_stack.push(Some(formula));
        self.builtin.assert_formula(terms, formula)
    }

    fn push_scope(&mut self) -> SolveResult<()> {
        self.assertion_stack.push(None);
        self.builtin.push_scope()
    }

    fn pop_scope(&mut self) -> SolveResult<()> {
        self.builtin.pop_scope().and(self.pop_external_scope())
    }

    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool> {
        let verdict = self.builtin.check_sat(terms, assumptions);
        self.is_last_check_external = matches!(verdict, Err(SolveError::Incomplete(_)));
        let Err(SolveError::Incomplete(reason)) = verdict else { return verdict };
        log::debug!("falling back to the external solver: {reason}");

        let (mut external, synced_count) = match self.external.take() {
            Some(external) => (external, self.synced_count),
            None => (self.pool.acquire_solver()?, 0),
        };
        for entry in &self.assertion_stack[synced_count..] {
            match entry {
                Some(formula) => external.assert_formula(terms, *formula)?,
                None => external.push_scope()?,
            }
        }
        self.external = Some(external);
        self.synced_count = self.assertion_stack.len();
        self.with_active_solver(|external| external.check_sat(terms, assumptions))
    }

    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>> {
        self.with_active_solver(|solver| solver.get_values(terms, requested_terms))
    }

    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>> {
        self.with_active_solver(|solver| solver.get_unsat_core())
    }

    fn get_implicant(&mut self, terms: &mut TermStore, formula: Term) -> SolveResult<Term> {
        self.with_active_solver(|solver| solver.get_implicant(terms, formula))
    }

    fn get_farkas_interpolant(
        &mut self,
        terms: &mut TermStore,
        bounds: &[Term],
    ) -> SolveResult<Option<Term>> {
        self.with_active_solver(|solver| solver.get_farkas_interpolant(terms, bounds))
    }
}

impl Drop for FallbackSolver {
    fn drop(&mut self) {
        while self.external.is_some() && !self.assertion_stack.is_empty() {
            _ = self.pop_external_scope();
        }
        if let Some(external) = self.external.take() {
            self.pool.idle_solvers.borrow_mut().push(external);
        }
    }
}
