//! Failures of an external SMT solver.

/// The cause of a [`SolveError::Backend`](super::SolveError::Backend).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackendError {
    #[error("an SMT solver is needed: install z3 or cvc5, or name one with --solver")]
    NoSolver,
    #[error("the SMT solver {program} was not found")]
    NotFound { program: String },
    #[error("the SMT solver {program} did not start: {cause}")]
    SpawnFailed { program: String, cause: String },
    /// The solver exited, reported an error, or violated the SMT-LIB protocol.
    #[error("the SMT solver {program} {failure}")]
    Protocol { program: String, failure: String },
    #[error("the SMT solver gave an unexpected response to check-sat: {0:.200}")]
    UnexpectedVerdict(String),
    #[error("the SMT solver returned a model that does not satisfy the formula")]
    InvalidModel,
}
