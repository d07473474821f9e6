//! Helpers that the test modules share.

mod assertions;
mod mock_solver;
mod output;
mod process;
mod scripts;
mod terminal;
mod wait;

pub use assertions::{assert_model_is_valid, assert_rejected, assert_unknown};
pub use mock_solver::MockSolver;
pub use output::{normalize_whitespace, parse_statistic};
pub use process::{
    RunResult, SATHORN_PATH, create_command, get_responses, run_command, run_sathorn,
};
pub use scripts::{NONTERMINATING_SCRIPT, build_horn_script, read_example};
pub use terminal::PseudoTerminal;
pub use wait::{wait_for_process_exit, wait_until};
