//! The dispatcher: runs one check from preprocessing to a checked answer.
//!
//! It simplifies the system, selects engines from the schedule by the system's features, runs them
//! as a portfolio, and checks the first certificate. No answer leaves this module unchecked.

mod certificate;
mod encodings;
mod engine_jobs;
mod features;
mod portfolio;
mod preprocess_cache;
mod query;
#[cfg(feature = "query-log")]
mod query_log;
mod requirements;
mod schedule;
mod shortest;
mod solution;
mod solve;
mod state_space_queries;
#[cfg(test)]
mod tests;
mod witness_output;

pub use portfolio::run_with_watchdog;
pub use query::Query;
#[cfg(feature = "query-log")]
pub use query_log::RecordedQueries;
pub use solution::{PendingModel, Solution};
pub use state_space_queries::{CtlResult, WitnessPath};
