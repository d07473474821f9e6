//! The SMT-LIB front end, which includes Z3's `rule` and `query` commands.

mod assertion_stack;
mod command_loop;
mod problem_printer;
mod problem_reader;
mod rules;

pub use assertion_stack::{AssertionLabel, AssertionStack};
pub use command_loop::{CommandHandler, RawCommand, run_command_loop};
pub use problem_printer::{get_printed_clause_line, write_problem};
pub use problem_reader::read_problem;
pub use rules::PositionedError;
