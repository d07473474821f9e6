//! Typed errors: why a computation ended without an answer.

mod backend_error;
mod clausify_error;
mod internal_error;
mod unknown_reason;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use backend_error::BackendError;
pub use clausify_error::ClausifyError;
pub use internal_error::InternalError;
pub use unknown_reason::{UnknownReason, UnsupportedFeature};

use crate::platform::is_out_of_memory_message;

/// Why a computation ended without an answer. It displays as the response to
/// `(get-info :reason-unknown)`.
///
/// The payloads are behind pointers, so that a [`SolveResult`] of a term or node is two words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SolveError {
    #[error("timeout")]
    Timeout,
    #[error("memout")]
    MemoryLimit,
    #[error("the work limit was reached")]
    TickLimit,
    #[error("a fixed point exceeded --max-iterations")]
    IterationLimit,
    #[error("a counterexample has {0} steps, more than --max-steps allows")]
    StepLimit(usize),
    #[error("canceled")]
    Cancelled,
    /// The algorithm does not support the input, or is incomplete for it.
    #[error("{0}")]
    Incomplete(Arc<UnknownReason>),
    /// The external SMT solver is missing or has failed.
    #[error("{0}")]
    Backend(Arc<BackendError>),
    /// A bug in Sathorn: a panic, or a witness that failed its check.
    #[error("internal fault: {0}")]
    Internal(Arc<InternalError>),
}

pub type SolveResult<T> = Result<T, SolveError>;

impl From<UnknownReason> for SolveError {
    fn from(reason: UnknownReason) -> SolveError {
        SolveError::Incomplete(Arc::new(reason))
    }
}

impl From<BackendError> for SolveError {
    fn from(error: BackendError) -> SolveError {
        SolveError::Backend(Arc::new(error))
    }
}

impl From<InternalError> for SolveError {
    fn from(error: InternalError) -> SolveError {
        SolveError::Internal(Arc::new(error))
    }
}

/// Returns `None` if `result` is [`SolveError::Incomplete`] or [`SolveError::Backend`], so that the
/// caller can try another algorithm. Limits and internal errors propagate.
pub fn catch_incomplete<T>(result: SolveResult<T>) -> SolveResult<Option<T>> {
    match result {
        Err(SolveError::Incomplete(_) | SolveError::Backend(_)) => Ok(None),
        result => result.map(Some),
    }
}

/// Returns the result of `computation`, or its panic as an error.
pub fn catch_panic<T>(computation: impl FnOnce() -> T) -> SolveResult<T> {
    catch_unwind(AssertUnwindSafe(computation)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("panic with a non-string payload");
        // `stacker` panics when it cannot allocate a stack segment.
        if is_out_of_memory_message(message) {
            SolveError::MemoryLimit
        } else {
            InternalError::Panic(message.into()).into()
        }
    })
}
