//! The public library API. Formulas and values are passed as SMT-LIB text.

mod clauses;
mod ctl;
mod diagram;
mod error;
#[cfg(feature = "query-log")]
mod query_log;
mod solver;
mod sort;
mod system;
mod system_builder;
mod transition_system;

pub use clauses::Clauses;
pub use ctl::Temporal;
pub use diagram::{Diagram, Node};
pub use error::Error;
#[cfg(feature = "query-log")]
pub use query_log::QueryLog;
pub use solver::{Cancel, Count, Invariant, Solver, Verdict};
pub use sort::Sort;
pub use system::System;
pub use transition_system::TransitionSystem;
