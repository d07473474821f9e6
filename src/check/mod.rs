//! Witness checking, independent of the engines.
//!
//! An incorrect witness is a [`SolveError::Internal`], except that the replay of a well-formed
//! derivation returns its [`Validity`].
//!
//! [`SolveError::Internal`]: crate::error::SolveError::Internal

mod derivation;
mod inductiveness;
mod model;
mod model_slicing;
mod repair;
#[cfg(test)]
mod tests;
mod unspecified;
mod validate;

pub use derivation::{Validity, check_path, replay_accelerated_derivation};
pub use inductiveness::check_inductiveness;
pub use model::check_model;
pub use repair::check_or_repair_derivation;
pub use validate::{validate_derivation, validate_model};
