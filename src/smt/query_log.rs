//! Records an engine's SMT solver calls and replays them on another backend.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Context, Solver, Workload};
use crate::error::{InternalError, SolveResult};
use crate::term::{Term, TermStore};

enum SolverCall {
    Start(Workload),
    Assert(Term),
    Push,
    Pop,
    CheckSat { assumptions: Vec<Term>, is_sat: bool },
    GetValues(Vec<Term>),
    GetUnsatCore,
    Drop,
}

/// The successful solver calls in order, each with the ID of its solver.
#[derive(Clone, Default)]
pub struct QueryLog {
    calls: Rc<RefCell<Vec<(usize, SolverCall)>>>,
}

struct LoggingSolver {
    query_log: QueryLog,
    solver_id: usize,
    solver: Box<dyn Solver>,
}

impl QueryLog {
    /// Returns a solver that forwards to `solver` and records the calls in this log.
    pub(super) fn wrap_solver(
        &self,
        solver: Box<dyn Solver>,
        workload: Workload,
    ) -> Box<dyn Solver> {
        let logging_solver =
            LoggingSolver { query_log: self.clone(), solver_id: self.calls.borrow().len(), solver };
        logging_solver.log_call(SolverCall::Start(workload));
        Box::new(logging_solver)
    }

    /// Returns the number of recorded `check_sat` calls.
    pub fn count_checks(&self) -> usize {
        self.calls
            .borrow()
            .iter()
            .filter(|(_, call)| matches!(call, SolverCall::CheckSat { .. }))
            .count()
    }

    /// Replays the calls on solvers of `cx`, whose term store must contain the recorded terms.
    /// Returns an internal error if a verdict differs from the recorded one.
    pub fn replay_calls(&self, cx: &mut Context) -> SolveResult<()> {
        let mut solvers = FxHashMap::default();
        for (solver_id, call) in self.calls.borrow().iter() {
            if let SolverCall::Start(workload) = call {
                cx.set_workload(*workload);
                solvers.insert(solver_id, cx.create_solver()?);
            }
            let solver =
                solvers.get_mut(solver_id).expect("each solver_id begins with a Start call");
            let terms = &mut cx.terms;
            match call {
                SolverCall::Start(_) => {}
                SolverCall::Assert(formula) => solver.assert_formula(terms, *formula)?,
                SolverCall::Push => solver.push_scope()?,
                SolverCall::Pop => solver.pop_scope()?,
                SolverCall::CheckSat { assumptions, is_sat } => {
                    if solver.check_sat(terms, assumptions)? != *is_sat {
                        return Err(InternalError::InvariantViolated(
                            "the replayed verdict differs from the verdict in the query log",
                        )
                        .into());
                    }
                }
                SolverCall::GetValues(requested_terms) => {
                    drop(solver.get_values(terms, requested_terms)?)
                }
                SolverCall::GetUnsatCore => drop(solver.get_unsat_core()?),
                SolverCall::Drop => drop(solvers.remove(solver_id)),
            }
        }
        Ok(())
    }
}

impl LoggingSolver {
    fn log_call(&self, call: SolverCall) {
        self.query_log.calls.borrow_mut().push((self.solver_id, call));
    }
}

impl Solver for LoggingSolver {
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()> {
        self.solver.assert_formula(terms, formula)?;
        self.log_call(SolverCall::Assert(formula));
        Ok(())
    }

    fn push_scope(&mut self) -> SolveResult<()> {
        self.solver.push_scope()?;
        self.log_call(SolverCall::Push);
        Ok(())
    }

    fn pop_scope(&mut self) -> SolveResult<()> {
        self.solver.pop_scope()?;
        self.log_call(SolverCall::Pop);
        Ok(())
    }

    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool> {
        let is_sat = self.solver.check_sat(terms, assumptions)?;
        self.log_call(SolverCall::CheckSat { assumptions: assumptions.to_vec(), is_sat });
        Ok(is_sat)
    }

    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>> {
        let values = self.solver.get_values(terms, requested_terms)?;
        self.log_call(SolverCall::GetValues(requested_terms.to_vec()));
        Ok(values)
    }

    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>> {
        let core = self.solver.get_unsat_core()?;
        self.log_call(SolverCall::GetUnsatCore);
        Ok(core)
    }

    fn get_implicant(&mut self, terms: &mut TermStore, formula: Term) -> SolveResult<Term> {
        self.solver.get_implicant(terms, formula)
    }

    fn get_farkas_interpolant(
        &mut self,
        terms: &mut TermStore,
        bounds: &[Term],
    ) -> SolveResult<Option<Term>> {
        self.solver.get_farkas_interpolant(terms, bounds)
    }
}

impl Drop for LoggingSolver {
    fn drop(&mut self) {
        self.log_call(SolverCall::Drop);
    }
}
