#![doc = include_str!("../docs/library.md")]

// `docs/architecture.md` gives the order in which these modules may import each other.
mod api;
mod chc;
mod check;
mod cli;
mod diagram;
mod dispatch;
mod engine;
mod error;
mod frontend;
mod hash;
mod interval;
mod limits;
mod linear;
mod mbp;
mod mdd;
mod options;
mod platform;
mod position;
mod problem;
mod rational;
mod report;
mod script;
mod smt;
mod stack;
mod statistics;
mod sync;
mod syntax;
mod temporal;
mod term;
mod transform;

pub use api::{
    Cancel, Clauses, Count, Diagram, Error, Invariant, Node, Solver, Sort, System, Temporal,
    TransitionSystem, Verdict,
};
pub use options::{BackendChoice, Engine, Merge};
pub use report::{Definition, Parameter, Step, Trace};

/// The components of the `sathorn` executable: its command line, and the execution of whole scripts.
pub mod program {
    #[cfg(feature = "query-log")]
    pub use crate::api::QueryLog;
    pub use crate::cli::{Arguments, run_command_line};
    pub use crate::options::{
        Compatibility, Direction, GraphKind, Interface, Options, OutputOptions, ProofFormat,
        SolverCommand, SolverConfig, Strategy, Transform, View,
    };
    pub use crate::platform::ProcessAllocator;
    pub use crate::script::{Ending, run_script};
    #[cfg(feature = "fuzzing")]
    pub use crate::smt::fuzz_solver_responses;
}
