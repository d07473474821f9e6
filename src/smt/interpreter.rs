//! An external SMT solver that executes SMT-LIB commands verbatim and returns unparsed responses.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::string::FromUtf8Error;

use super::process::SolverProcess;
use crate::error::{BackendError, SolveResult};
use crate::limits::Budget;

/// Echoed after each command batch to delimit its response, since a successful command may print
/// nothing.
const RESPONSE_END_MARKER: &str = "-- end of response --";
const MAX_RESPONSE_BYTES: usize = 256 << 20;

/// An SMT-LIB command interpreter. It must not be used after it has returned an error.
pub trait Interpreter {
    /// Sends `batches`, each of which consists of complete lines of complete commands. The batches
    /// with pending responses must fit in the pipe buffer, unless they are a single command.
    fn send_commands(&mut self, batches: &[&str], budget: &Budget);

    /// Returns the solver's output for the oldest pending batch. Stopping `budget` interrupts it.
    fn receive_response(&mut self, budget: &Budget) -> SolveResult<String>;
}

pub struct PipeInterpreter {
    process: BufReader<SolverProcess>,
    program: String,
}

impl PipeInterpreter {
    /// Spawns `command` and returns an interpreter connected to it.
    pub fn start_process(command: &[String], budget: &Budget) -> SolveResult<PipeInterpreter> {
        let program = command[0].clone();
        match SolverProcess::spawn_solver(command, budget) {
            Ok(process) => Ok(PipeInterpreter { process: BufReader::new(process), program }),
            Err(error) => {
                Err(BackendError::SpawnFailed { program, cause: error.to_string() }.into())
            }
        }
    }

    fn write_commands(&mut self, batches: &[&str]) -> io::Result<()> {
        let input = self.process.get_mut();
        // The marker goes on the last line of `batch`, to preserve the solver's line numbers.
        for batch in batches {
            let lines = batch.strip_suffix('\n').unwrap_or(batch);
            writeln!(input, "{lines} (echo \"{RESPONSE_END_MARKER}\")")?;
        }
        input.flush()
    }

    /// Returns the output before the next end marker, and whether the marker was read before EOF or
    /// [`MAX_RESPONSE_BYTES`].
    fn read_response(&mut self) -> (String, bool) {
        let mut output = Vec::new();
        loop {
            let line_start = output.len();
            let mut limited_reader =
                self.process.by_ref().take((MAX_RESPONSE_BYTES - line_start) as u64);
            let is_eof = limited_reader.read_until(b'\n', &mut output).unwrap_or(0) == 0;
            let line = output[line_start..].trim_ascii_end();
            if is_eof
                || line
                    .strip_suffix(b"\"")
                    .unwrap_or(line)
                    .ends_with(RESPONSE_END_MARKER.as_bytes())
            {
                output.truncate(line_start);
                let decode_lossily =
                    |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
                return (String::from_utf8(output).unwrap_or_else(decode_lossily), !is_eof);
            }
        }
    }
}

impl Interpreter for PipeInterpreter {
    fn send_commands(&mut self, batches: &[&str], budget: &Budget) {
        self.process.get_mut().register_stop_callback(budget);
        // A write error is ignored: if the solver has exited, its last error response is more
        // informative.
        _ = self.write_commands(batches);
        self.process.get_mut().clear_stop_callback();
    }

    fn receive_response(&mut self, budget: &Budget) -> SolveResult<String> {
        self.process.get_mut().register_stop_callback(budget);
        let response = self.read_response();
        self.process.get_mut().clear_stop_callback();
        let failure = match response {
            (output, true) => return Ok(output),
            (output, false) if output.len() >= MAX_RESPONSE_BYTES => {
                format!("gave a response that exceeds the limit of {MAX_RESPONSE_BYTES} bytes")
            }
            (output, false) => match output.lines().rfind(|line| line.starts_with("(error")) {
                Some(last_error) => format!("ended unexpectedly: {last_error:.500}"),
                None => "ended unexpectedly".into(),
            },
        };
        budget.poll_limits()?;
        Err(BackendError::Protocol { program: self.program.clone(), failure }.into())
    }
}

/// The line and column in a solver's error response, if it has them.
pub type SourcePosition = Option<(usize, usize)>;

/// Returns the position and message of each `error` or `unsupported` response in `output`, which
/// must come from commands that print nothing on success.
pub fn parse_error_responses(output: &str) -> impl Iterator<Item = (SourcePosition, String)> {
    let responses = output.split("(error \"").map(str::trim);
    let responses =
        responses.filter(|response| response.ends_with("\")") || response.contains("unsupported"));
    responses.map(|response| {
        let message =
            response.rsplit_once("\")").map_or("unsupported command", |(message, _)| message);
        let position_and_cause = message.split_once(": ").and_then(|(position, cause)| {
            let (line, column) = position.strip_prefix("line ")?.split_once(" column ")?;
            Some((Some((line.parse().ok()?, column.parse().ok()?)), cause))
        });
        let (position, cause) = position_and_cause.unwrap_or((None, message));
        let words: Vec<&str> = cause.split_whitespace().collect();
        (position, words.join(" ").replace("\\\"", "\"").replace("\"\"", "\""))
    })
}
