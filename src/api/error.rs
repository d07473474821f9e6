//! The library's error type.

use crate::error::SolveError;
use crate::syntax::ScriptError;

/// The reason why an input was rejected, or why a result is unknown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A script is malformed, ill-sorted or not Horn.
    #[error("line {line} column {column}: {cause}")]
    Script {
        /// The line number, starting at 1.
        line: usize,
        /// The column number in characters, starting at 1.
        column: usize,
        /// The error message.
        cause: String,
    },
    /// An argument of a builder is malformed, ill-sorted or not Horn.
    #[error("{part}: {cause}")]
    Part {
        /// The name of the clause or predicate.
        part: String,
        /// The error message.
        cause: String,
    },
    /// The system of a temporal formula has no initial state or no fair path.
    #[error("{0}")]
    Vacuous(String),
    /// The timeout expired.
    #[error("the time limit was reached")]
    Timeout,
    /// The process exceeded the memory limit.
    #[error("the memory limit was reached")]
    Memory,
    /// The tick count exceeded [`Solver::work_limit`](crate::Solver::work_limit).
    #[error("the work limit was reached")]
    Work,
    /// [`Cancel::cancel`](crate::Cancel::cancel) was called.
    #[error("cancelled")]
    Cancelled,
    /// No engine supports the system, or every engine returned unknown.
    #[error("{0}")]
    GaveUp(String),
    /// A required SMT solver is missing or has failed.
    #[error("{0}")]
    SmtSolver(String),
    /// An internal check detected a bug in Sathorn.
    #[error("internal fault: {0}")]
    Fault(String),
}

impl Error {
    /// Converts the `error` in the clause, predicate or formula called `part_name`.
    pub(super) fn from_script_error(part_name: &str, error: ScriptError) -> Error {
        Error::Part { part: part_name.into(), cause: error.to_string() }
    }

    pub(super) fn from_solve_error(error: SolveError) -> Error {
        match error {
            SolveError::Timeout => Error::Timeout,
            SolveError::MemoryLimit => Error::Memory,
            SolveError::TickLimit => Error::Work,
            SolveError::Cancelled => Error::Cancelled,
            SolveError::IterationLimit | SolveError::StepLimit(_) => {
                Error::GaveUp(error.to_string())
            }
            SolveError::Incomplete(reason) => Error::GaveUp(reason.to_string()),
            SolveError::Backend(reason) => Error::SmtSolver(reason.to_string()),
            SolveError::Internal(reason) => Error::Fault(reason.to_string()),
        }
    }
}
