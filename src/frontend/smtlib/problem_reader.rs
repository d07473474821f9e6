//! Reads a script without scopes as a single problem.

use std::ops::ControlFlow;

use super::assertion_stack::AssertionStack;
use super::command_loop::{CommandHandler, RawCommand, run_command_loop};
use super::rules::{ErrorCause, PositionedError};
use crate::problem::Problem;
use crate::syntax::ast::Command;
use crate::syntax::{CommandCategory, CommandError, Declarations, ScriptReader, ScriptResult};

/// Returns the problem of the first check in `script`, or of all its assertions if it has no check,
/// and the declarations at that point. Options and result queries are ignored.
pub fn read_problem(script: &str) -> Result<(Problem, Declarations), PositionedError> {
    let mut reader = ScriptReader::new(script.as_bytes());
    let mut handler = ProblemReader::default();
    let output = run_command_loop(&mut reader, &mut handler);
    let mut assertions = handler.assertions;
    let problem = match output.expect("reading from memory cannot fail") {
        Some(result) => result?,
        None => assertions.build_problem(),
    };
    assertions.rules.check_premises(&problem)?;
    Ok((problem, Declarations::new(reader.source(), assertions.scope)))
}

#[derive(Default)]
struct ProblemReader {
    assertions: AssertionStack,
}

impl ProblemReader {
    /// Returns the problem if `command` is a check or `exit`.
    fn execute_command(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<Option<Problem>> {
        let info = raw_command.info.expect("a parsed command has a name");
        match (info.category, command) {
            (CommandCategory::Check, _) | (_, Command::Exit) => {
                let (problem, _) = self.assertions.build_check_problem(raw_command, command)?;
                Ok(Some(problem))
            }
            (CommandCategory::ResultQuery | CommandCategory::Other, _) => Ok(None),
            (CommandCategory::Scoping, _) | (_, Command::Unparsed) => raw_command
                .make_error(CommandError::UnsupportedLibraryCommand { command_name: info.name }),
            _ => {
                self.assertions.add_command(raw_command, command)?;
                match self.assertions.rules.find_bound() {
                    Some(_) => raw_command.make_error(CommandError::UnsupportedRuleBound),
                    None => Ok(None),
                }
            }
        }
    }
}

impl CommandHandler for ProblemReader {
    type Output = Result<Problem, PositionedError>;

    fn handle_command(
        &mut self,
        raw_command: &RawCommand,
        command: ScriptResult<Command>,
    ) -> ControlFlow<Self::Output> {
        match command.and_then(|command| self.execute_command(raw_command, &command)) {
            Ok(None) => ControlFlow::Continue(()),
            Ok(Some(problem)) => ControlFlow::Break(Ok(problem)),
            Err(error) => ControlFlow::Break(Err(PositionedError {
                position: raw_command.source.get_position(error.offset),
                cause: ErrorCause::Command(error),
            })),
        }
    }
}
