//! The library's solver: its settings, its safety and counting queries, and their results.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::error::Error;
use super::system::System;
use crate::diagram::FactCount;
use crate::dispatch::{PendingModel, Query, Solution};
use crate::error::SolveResult;
use crate::limits::{Budget, SharedBudget};
use crate::options::{BackendChoice, Engine, SolverConfig};
use crate::problem::Problem;
use crate::report::{Definition, Trace, label_predicates};
use crate::smt::Backend;
use crate::statistics::ProgressMonitor;

/// Solves systems with fixed settings. The limits apply to each call separately.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Solver {
    config: SolverConfig,
    cancel_handle: Cancel,
}

/// A cancellation token for solvers, which any thread can use. Its clones share their state.
///
/// ```
/// use sathorn::{Cancel, Error, Solver, System};
///
/// let system = System::parse("(declare-fun P () Bool) (assert P)")?;
/// let cancel = Cancel::new();
/// let solver = Solver::new().cancelled_by(&cancel);
/// std::thread::spawn(move || cancel.cancel()).join().unwrap();
/// assert_eq!(solver.solve(&system).unwrap_err(), Error::Cancelled);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<ProgressMonitor>);

impl Cancel {
    /// Returns a token that is not cancelled.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// Makes running and later calls return [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }
}

/// The result of a safety check, with its checked witness.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// No query is reachable: `sat`.
    Safe(Invariant),
    /// A query is reachable: `unsat`.
    Unsafe(Trace),
}

impl Verdict {
    /// Returns whether no query is reachable.
    pub fn is_safe(&self) -> bool {
        matches!(self, Verdict::Safe(_))
    }
}

impl Solver {
    /// Returns a solver that runs all engines on all cores. Its only limit is half of the machine's
    /// memory.
    pub fn new() -> Solver {
        Solver::default()
    }

    /// Limits the wall-clock time of each call to `timeout`.
    pub fn timeout(mut self, timeout: Duration) -> Solver {
        self.config.timeout = Some(timeout);
        self
    }

    /// Limits each call to `max_ticks` ticks, a deterministic measure of work. A million ticks take
    /// very roughly two seconds.
    pub fn work_limit(mut self, max_ticks: u64) -> Solver {
        self.config.rlimit = NonZeroU64::new(max_ticks.max(1));
        self
    }

    /// Limits the resident memory of the whole process, including its SMT solvers, to `megabytes`.
    pub fn memory_limit(mut self, megabytes: u64) -> Solver {
        self.config.max_memory_megabytes = Some(megabytes);
        self
    }

    /// Limits a counterexample with accelerated loops to `step_count` steps; by default ten million.
    pub fn max_steps(mut self, step_count: usize) -> Solver {
        self.config.max_steps = Some(step_count);
        self
    }

    /// Runs at most `thread_count` engines in parallel, or one per core if it is 0. With 1, the
    /// witness is deterministic.
    pub fn threads(mut self, thread_count: usize) -> Solver {
        self.config.thread_count = NonZeroUsize::new(thread_count);
        self
    }

    /// Runs only `engine`.
    pub fn engine(mut self, engine: Engine) -> Solver {
        self.config.engine = engine;
        self
    }

    /// Sends the engines' SMT queries to `backend`. Without the `z3` feature, `Z3` means `Pipe`.
    pub fn backend(mut self, backend: BackendChoice) -> Solver {
        self.config.backend = backend;
        self
    }

    /// If `is_required` is true, a counterexample has minimal length.
    pub fn shortest(mut self, is_required: bool) -> Solver {
        self.config.requires_shortest = is_required;
        self
    }

    /// Makes `cancel` the cancellation token of this solver.
    pub fn cancelled_by(mut self, cancel: &Cancel) -> Solver {
        self.cancel_handle = cancel.clone();
        self
    }

    /// Decides whether a query of `system` is reachable.
    ///
    /// # Errors
    /// The reason why the verdict is unknown.
    pub fn solve(&self, system: &System) -> Result<Verdict, Error> {
        self.run_query(&system.problem, |query| match query.solve_system()? {
            Solution::Sat(model) => Ok(Verdict::Safe(Invariant(Arc::new(LazyInvariant {
                solver: self.clone(),
                problem: system.problem.clone(),
                model,
            })))),
            Solution::Unsat(terms, derivation) => query
                .with_shared_budget(query.shared_budget.create_successor())
                .build_trace(Arc::new((*terms, derivation)), None)
                .map(Verdict::Unsafe),
        })
    }

    /// Returns the number of reachable facts of each predicate of `system`. The key is its name, or
    /// `(NAME (SORT…))` if the name is overloaded. Queries are ignored.
    ///
    /// ```
    /// use sathorn::{Solver, Sort, TransitionSystem};
    ///
    /// let system = TransitionSystem::new()
    ///     .variable("b", Sort::BitVec(8))
    ///     .init("(= b #x00)")
    ///     .event("add", "true", &[("b", "(bvadd b #x04)")])
    ///     .build()?;
    /// assert_eq!(Solver::new().count(&system)?["Inv"].to_u128(), Some(64));
    /// # Ok::<(), sathorn::Error>(())
    /// ```
    ///
    /// # Errors
    /// The reason why all counts are unknown.
    pub fn count(&self, system: &System) -> Result<BTreeMap<String, Count>, Error> {
        let counts = self.run_query(&system.problem, Query::count_reachable_facts)?;
        let counts = label_predicates(&system.problem.terms, counts, str::to_owned);
        Ok(counts.into_iter().map(|(label, count)| (label, Count(count))).collect())
    }

    /// Calls `run` with a query for `problem` that has a fresh budget.
    pub(super) fn run_query<T>(
        &self,
        problem: &Problem,
        run: impl FnOnce(&Query) -> SolveResult<T>,
    ) -> Result<T, Error> {
        let query = Query {
            problem: problem.clone(),
            config: self.config.clone(),
            backend: Backend::from_config(&self.config),
            shared_budget: SharedBudget::with_monitor(
                self.config.create_limits(),
                self.cancel_handle.0.clone(),
            ),
        };
        Budget::new(query.shared_budget.clone())
            .poll_limits()
            .and_then(|()| run(&query))
            .map_err(Error::from_solve_error)
    }
}

/// An inductive invariant that proves a system safe. Its formulas are built on demand.
#[derive(Clone)]
pub struct Invariant(Arc<LazyInvariant>);

struct LazyInvariant {
    solver: Solver,
    problem: Problem,
    model: PendingModel,
}

impl Invariant {
    /// Returns a definition of each predicate. Together they satisfy every clause.
    ///
    /// # Errors
    /// If building them exceeds a limit of the solver that found the invariant.
    pub fn definitions(&self) -> Result<Vec<Definition>, Error> {
        let LazyInvariant { solver, problem, model } = &*self.0;
        solver.run_query(problem, |query| query.build_definitions(model))
    }
}

impl fmt::Debug for Invariant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Invariant").finish_non_exhaustive()
    }
}

/// A number of facts. It displays as an exact decimal numeral, `infinite` or `unknown`.
#[derive(Clone, Debug)]
pub struct Count(FactCount);

impl Count {
    /// Returns the count, if it is known, finite and at most `u128::MAX`.
    pub fn to_u128(&self) -> Option<u128> {
        self.to_string().parse().ok()
    }

    /// Returns whether the count is known to be infinite.
    pub fn is_infinite(&self) -> bool {
        matches!(self.0, FactCount::Infinite)
    }

    /// Returns whether the facts of this predicate could not be enumerated, although those of
    /// another could.
    pub fn is_unknown(&self) -> bool {
        matches!(self.0, FactCount::Unknown)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
