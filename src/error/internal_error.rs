//! Bugs in Sathorn that a run-time check has detected.

/// The cause of a [`SolveError::Internal`](super::SolveError::Internal).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InternalError {
    #[error("{0}")]
    Panic(String),
    /// The message states the violation.
    #[error("{0}")]
    InvariantViolated(&'static str),
    #[error("the model violates clause {clause_index}")]
    InvalidModel { clause_index: usize },
    #[error("step {step_index} of the derivation {violation}")]
    InvalidDerivation { step_index: usize, violation: &'static str },
    #[error("validation: the {witness_kind} violates original clause {clause_index}")]
    ValidationFailed { witness_kind: &'static str, clause_index: usize },
}
