//! Writes responses to the client, and source snippets of errors to a terminal.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::error::SolveError;
use crate::frontend::smtlib::RawCommand;
use crate::position::Position;
use crate::term::quote_string;

/// The final status of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every command was accepted.
    Clean,
    /// At least one response was an `(error …)`.
    WithErrors,
}

/// The response that remains to be written after a command has run.
pub enum CommandResponse {
    Success,
    Text(String),
    Unsupported,
    /// The verdict `unknown` of a check, with its reason.
    Unknown(SolveError),
    /// The command has written its own response, or has none.
    AlreadyWritten,
}

/// An error `message` for `position`, which is inside `command_text`.
pub struct Diagnostic<'c> {
    pub command_text: &'c str,
    pub command_start: Position,
    pub position: Position,
    pub message: &'c str,
}

pub struct ResponseWriter<'o> {
    output: &'o mut dyn Write,
    /// If set, error snippets with this file name and unknown reasons go to standard error.
    script_name: Option<String>,
    io_error: Option<io::Error>,
    exit_status: Ending,
}

impl<'o> ResponseWriter<'o> {
    pub fn new(output: &'o mut dyn Write, script_name: Option<String>) -> ResponseWriter<'o> {
        ResponseWriter { output, script_name, io_error: None, exit_status: Ending::Clean }
    }

    /// Returns the status of the script so far, or the error of a failed write since the last call.
    pub fn take_status(&mut self) -> io::Result<Ending> {
        self.io_error.take().map_or(Ok(self.exit_status), Err)
    }

    /// Writes `response` and a line break, and flushes the output.
    pub fn write_response(&mut self, response: impl Into<String>) {
        let line = response.into() + "\n";
        if let Err(error) = self.output.write_all(line.as_bytes()).and(self.output.flush()) {
            self.io_error = Some(error);
        }
    }

    pub fn write_unknown(&mut self, reason: &SolveError) {
        self.write_response("unknown");
        if self.script_name.is_some() {
            write_stderr(&format!("; {reason}"));
        }
    }

    /// Writes the error `message` for `position`, which is inside `raw_command`.
    pub fn write_command_error(
        &mut self,
        raw_command: &RawCommand,
        position: Position,
        message: &str,
    ) {
        self.write_error(&Diagnostic {
            command_text: &raw_command.get_text(),
            command_start: raw_command.get_start_position(),
            position,
            message,
        });
    }

    pub fn write_error(&mut self, diagnostic: &Diagnostic) {
        let Diagnostic { position, message, .. } = diagnostic;
        self.exit_status = Ending::WithErrors;
        self.write_response(format!("(error {})", quote_string(&format!("{position}: {message}"))));
        if let Some(script_name) = &self.script_name {
            write_stderr(&diagnostic.render_snippet(script_name));
        }
    }
}

/// Writes the line `text` to standard error, and ignores a failure because it may be closed.
pub fn write_stderr(text: &str) {
    _ = writeln!(io::stderr(), "{text}");
}

impl Diagnostic<'_> {
    /// Returns the source line of the error, with the token at its position underlined.
    fn render_snippet(&self, script_name: &str) -> String {
        let Diagnostic { command_text, command_start, position, message } = *self;
        let line_index = position.line.saturating_sub(command_start.line);
        let indent = if line_index == 0 { command_start.column - 1 } else { 0 };
        let line = " ".repeat(indent) + command_text.lines().nth(line_index).unwrap_or("");
        let token_start =
            line.char_indices().nth(position.column - 1).map_or(line.len(), |(offset, _)| offset);
        let is_delimiter = |character: char| character.is_whitespace() || "()".contains(character);
        let token_end = line[token_start..]
            .find(is_delimiter)
            .map_or(line.len(), |length| token_start + length);
        let snippet = Snippet::source(&line)
            .path(script_name)
            .line_start(position.line)
            .annotation(AnnotationKind::Primary.span(token_start..token_end));
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[Level::ERROR.primary_title(message).element(snippet)])
    }
}
