//! The settings of a script run, grouped by the component that reads them.

mod compatibility;
mod output;
mod solver_config;

pub use compatibility::{Compatibility, Interface, ProofFormat};
pub use output::{GraphKind, OutputOptions};
pub(crate) use solver_config::TICKS_PER_RLIMIT_UNIT;
pub use solver_config::{
    BackendChoice, Direction, Engine, Merge, SolverCommand, SolverConfig, Strategy, Transform, View,
};

/// The initial settings of a script run. The default is that of the command line.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The limits of each check, and the engines that run it.
    pub solver: SolverConfig,
    /// What each check prints.
    pub output: OutputOptions,
    /// The behaviour that clients of other solvers expect.
    pub compatibility: Compatibility,
}
