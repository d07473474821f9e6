//! The per-thread solving context: term store, budget and SMT solver instances.

use std::rc::Rc;

use super::builtin::{BuiltinSolver, SharedSolverState};
use super::enumeration::{EnumerationResult, EnumerationSolver};
use super::fallback::{FallbackSolver, SolverPool};
#[cfg(feature = "query-log")]
use super::query_log::QueryLog;
use super::{Backend, Solver, Workload};
use crate::error::{BackendError, SolveResult, UnknownReason};
use crate::limits::Budget;
use crate::term::{Substitution, Term, TermStore};

/// The number of enumeration branches beyond which an SMT solver is cheaper.
const MAX_ENUMERATION_BRANCHES: usize = 64;
/// The maximum subterm count for enumeration if a solver is available. Each branch rewrites the
/// whole formula.
const MAX_ENUMERATION_FORMULA_SIZE: usize = 60;

/// The branch-and-bound limit of the built-in solver when an external solver is available.
const MAX_BRANCHES_WITH_FALLBACK: u64 = 300;
/// The branch-and-bound limit when exceeding it makes the result unknown.
const MAX_BRANCHES_WITHOUT_FALLBACK: u64 = 20_000;

/// Which solvers a query may use. The discriminant is the index into `Context::cached_solvers`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SolverKind {
    /// The built-in solver if it is enabled, with fallback to the external solver.
    Any,
    /// The external solver, unless the backend is restricted to the built-in solver.
    External,
}

/// The term store, budget and solvers of one thread.
pub struct Context {
    pub terms: TermStore,
    pub budget: Rc<Budget>,
    backend: Backend,
    builtin_state: Rc<SharedSolverState>,
    solver_pool: Rc<SolverPool>,
    #[cfg(feature = "query-log")]
    query_log: Option<QueryLog>,
    /// Reusable solvers for one-shot queries, created lazily.
    cached_solvers: [Option<Box<dyn Solver>>; 2],
}

impl Context {
    pub fn new(terms: TermStore, budget: Budget, backend: Backend) -> Context {
        let budget = Rc::new(budget);
        let solver_pool =
            SolverPool::new(backend.create_launcher(budget.clone()), Workload::General);
        let captured_backend = backend.clone();
        let max_branch_count = Box::new(move || {
            if captured_backend.has_external() {
                MAX_BRANCHES_WITH_FALLBACK
            } else {
                MAX_BRANCHES_WITHOUT_FALLBACK
            }
        });
        let builtin_state = Rc::new(SharedSolverState {
            budget: budget.clone(),
            evaluator: Default::default(),
            max_branch_count,
        });
        Context {
            terms,
            budget,
            backend,
            builtin_state,
            solver_pool: Rc::new(solver_pool),
            #[cfg(feature = "query-log")]
            query_log: None,
            cached_solvers: [None, None],
        }
    }

    /// Returns whether the built-in solver is enabled and supports `formula`.
    pub fn is_built_in(&self, formula: Term) -> bool {
        self.backend.has_builtin() && self.terms.is_built_in(formula)
    }

    /// Returns whether the built-in solver or an external solver can check `formula`.
    pub fn has_solver_for(&self, formula: Term) -> bool {
        self.is_built_in(formula) || self.backend.has_external()
    }

    /// Returns whether checking `formula` needs no solver process, so that solver instances are
    /// cheap.
    pub fn has_in_process_solver_for(&self, formula: Term) -> bool {
        self.is_built_in(formula) || self.backend.is_linked() || !self.backend.has_external()
    }

    /// Sets the `workload` hint for subsequently created solvers. A change discards the cached
    /// ones.
    pub fn set_workload(&mut self, workload: Workload) {
        if self.solver_pool.workload != workload {
            let launcher = self.solver_pool.launcher.clone();
            self.solver_pool = Rc::new(SolverPool::new(launcher, workload));
            self.cached_solvers = [None, None];
        }
    }

    /// Returns a new solver with no assertions.
    pub fn create_solver(&self) -> SolveResult<Box<dyn Solver>> {
        self.start_solver(SolverKind::Any)
    }

    /// Returns a new built-in solver, regardless of the selected backend.
    pub fn create_builtin_solver(&self) -> BuiltinSolver {
        BuiltinSolver::new(self.builtin_state.clone())
    }

    fn start_solver(&self, kind: SolverKind) -> SolveResult<Box<dyn Solver>> {
        let solver: Box<dyn Solver> = if self.backend.is_builtin_only() {
            Box::new(self.create_builtin_solver())
        } else if kind == SolverKind::Any && self.backend.has_builtin() {
            Box::new(FallbackSolver::new(self.create_builtin_solver(), self.solver_pool.clone()))
        } else {
            (self.solver_pool.launcher)(self.solver_pool.workload)?
        };
        #[cfg(feature = "query-log")]
        if let Some(query_log) = &self.query_log {
            return Ok(query_log.wrap_solver(solver, self.solver_pool.workload));
        }
        Ok(solver)
    }

    /// Returns a log that records the calls to all subsequently created solvers.
    #[cfg(feature = "query-log")]
    pub fn start_query_log(&mut self) -> QueryLog {
        self.cached_solvers = [None, None];
        self.query_log.insert(QueryLog::default()).clone()
    }

    /// Returns the result of `callback` on a cached solver with no assertions, in a scope that is
    /// popped afterwards. This is cheaper than [`Context::create_solver`].
    pub fn with_solver<T>(
        &mut self,
        callback: impl FnOnce(&mut Context, &mut dyn Solver) -> SolveResult<T>,
    ) -> SolveResult<T> {
        self.with_cached_solver(SolverKind::Any, callback)
    }

    fn with_cached_solver<T>(
        &mut self,
        kind: SolverKind,
        callback: impl FnOnce(&mut Context, &mut dyn Solver) -> SolveResult<T>,
    ) -> SolveResult<T> {
        let cached_solver = self.cached_solvers[kind as usize].take();
        let mut solver = cached_solver.map_or_else(|| self.start_solver(kind), Ok)?;
        solver.push_scope()?;
        let result = callback(self, &mut *solver)?;
        solver.pop_scope()?;
        self.cached_solvers[kind as usize] = Some(solver);
        Ok(result)
    }

    /// Returns a model of the quantifier-free `formula`, or `None` if it is unsatisfiable. Other
    /// variables get default values. If `formula` has unspecified terms, the model satisfies it
    /// under some interpretation of them.
    pub fn find_model(&mut self, formula: Term) -> SolveResult<Option<Substitution>> {
        if self.terms.has_quantifier(formula) {
            return Err(UnknownReason::QuantifierEliminationFailed.into());
        }
        let is_large =
            || self.terms.collect_subterms(&[formula]).len() > MAX_ENUMERATION_FORMULA_SIZE;
        if self.is_built_in(formula) || is_large() && self.has_solver_for(formula) {
            return self.find_model_with_solver(formula);
        }
        for max_branch_count in [MAX_ENUMERATION_BRANCHES, usize::MAX] {
            let mut enumerator = EnumerationSolver {
                terms: &mut self.terms,
                budget: &self.budget,
                remaining_branch_count: max_branch_count,
            };
            match enumerator.find_model(formula)? {
                EnumerationResult::Sat(model) => return Ok(Some(model)),
                EnumerationResult::Unsat => return Ok(None),
                EnumerationResult::Unknown if self.has_solver_for(formula) => break,
                EnumerationResult::Unknown => {}
            }
        }
        self.find_model_with_solver(formula)
    }

    /// Returns a model of `formula` like [`Context::find_model`], but skips enumeration.
    pub fn find_model_with_solver(&mut self, formula: Term) -> SolveResult<Option<Substitution>> {
        self.find_model_with_cached_solver(SolverKind::Any, formula)
    }

    /// Returns a model of `formula` from the external solver, or from the built-in solver if the
    /// backend is restricted to it.
    pub fn find_model_with_external_solver(
        &mut self,
        formula: Term,
    ) -> SolveResult<Option<Substitution>> {
        self.find_model_with_cached_solver(SolverKind::External, formula)
    }

    fn find_model_with_cached_solver(
        &mut self,
        kind: SolverKind,
        formula: Term,
    ) -> SolveResult<Option<Substitution>> {
        self.with_cached_solver(kind, |cx, solver| {
            solver.assert_formula(&cx.terms, formula)?;
            if !solver.check_sat(&cx.terms, &[])? {
                return Ok(None);
            }
            let variables = cx.terms.collect_variables(&[formula]);
            let mut model = solver.get_assignment(&mut cx.terms, &variables)?.with_default_values();
            if model.apply_to_term(&mut cx.terms, formula) == Term::FALSE {
                return Err(BackendError::InvalidModel.into());
            }
            Ok(Some(model))
        })
    }
}
