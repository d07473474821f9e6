//! The loop that reads the commands of a script and passes them to a handler.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::ControlFlow;

use bumpalo::Bump;

use crate::position::Position;
use crate::syntax::ast::{Command, Span};
use crate::syntax::{
    CommandCategory, CommandInfo, CommandKind, ScriptErrorKind, ScriptReader, ScriptResult,
    SourceBuffer, make_script_error,
};

/// The source text of a command.
pub struct RawCommand<'s> {
    pub source: &'s SourceBuffer,
    pub span: Span,
    /// `None` if the text does not start with the name of a command.
    pub info: Option<CommandInfo>,
    /// Whether the input buffer has no further token, so that a client may be awaiting the response.
    pub is_last_buffered: bool,
}

impl RawCommand<'_> {
    pub fn get_start_position(&self) -> Position {
        self.source.get_position(self.span.start)
    }

    /// Returns the text, in which invalid UTF-8 is replaced.
    pub fn get_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.source.get_bytes(self.span))
    }

    pub fn get_category(&self) -> Option<CommandCategory> {
        self.info.map(|info| info.category)
    }

    pub fn has_kind(&self, kind: CommandKind) -> bool {
        self.info.is_some_and(|info| info.kind == kind)
    }

    /// Returns an error of `kind` at the start of the command.
    pub fn make_error<T>(&self, kind: impl Into<ScriptErrorKind>) -> ScriptResult<T> {
        make_script_error(self.span.start, kind)
    }
}

/// Executes the commands that [`run_command_loop`] reads.
pub trait CommandHandler {
    /// The value with which the handler can terminate the loop.
    type Output;

    /// Configures `reader` for the next command.
    fn configure_reader(&mut self, _reader: &mut ScriptReader<impl Read>) {}

    /// Executes `command`, which is the result of parsing `raw_command`.
    fn handle_command(
        &mut self,
        raw_command: &RawCommand,
        command: ScriptResult<Command>,
    ) -> ControlFlow<Self::Output>;
}

/// Passes each command of `reader` to `handler`. Returns the value with which `handler` terminates
/// the loop, or `None` at the end of the input.
pub fn run_command_loop<H: CommandHandler>(
    reader: &mut ScriptReader<impl Read>,
    handler: &mut H,
) -> io::Result<Option<H::Output>> {
    let mut arena = Bump::new();
    loop {
        handler.configure_reader(reader);
        let Some(command) = reader.read_command(&arena)? else { return Ok(None) };
        let raw_command = RawCommand {
            source: reader.source(),
            span: reader.get_command_span(),
            info: reader.command_info(),
            is_last_buffered: reader.is_buffer_empty(),
        };
        if let ControlFlow::Break(output) = handler.handle_command(&raw_command, command) {
            return Ok(Some(output));
        }
        arena.reset();
    }
}
