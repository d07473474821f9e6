//! Keeps an external SMT solver synchronized with the command log, and sends it requests.
//!
//! A connection that fails or exceeds a limit is dropped. The next request starts a new solver and
//! replays the log.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use super::batch::{CommandBatch, MAX_BATCH_BYTES};
use super::pipelining::predict_requests;
use crate::error::{SolveError, SolveResult};
use crate::limits::{Budget, Limits, SharedBudget, WatchedBudget};
use crate::position::Position;
use crate::script::command_log::LogEntry;
use crate::script::parse_limits::MIN_TIMEOUT;
use crate::script::settings::Settings;
use crate::script::state::ScriptState;
use crate::smt::{Interpreter, SourcePosition, parse_error_responses};
use crate::term::QuotedSymbol;

/// The size of the input that is pipelined at once. Its requests and their delimiters must fit into
/// the buffer of a pipe.
const MAX_PIPELINED_BYTES: usize = 8 << 10;

/// An error of the solver, with its position in the script.
pub struct SolverDiagnostic {
    pub position: Position,
    pub message: String,
}

/// The solver's output for a request.
pub type SolverResponse = Result<String, SolverDiagnostic>;

pub struct ExternalSolver {
    connection: Option<SolverConnection>,
    /// Whether the solver holds entries that the log no longer accounts for.
    is_reset_pending: bool,
    is_option_sync_pending: bool,
    /// A misprediction costs a replay of the log, so the first one disables pipelining.
    has_mispredicted: bool,
    /// The total size of the log entries that await sending, or `None` if the solver has failed
    /// since the last check.
    pub pending_byte_count: Option<usize>,
    /// The unreported errors of the solver, each with the index of its log entry.
    pub(super) rejected_entries: Vec<(usize, SolverDiagnostic)>,
}

struct SolverConnection {
    solver: Box<dyn Interpreter>,
    /// The number of lines that the solver has read, excluding `pipelined_requests`.
    line_count: usize,
    /// The predicted requests that have been sent, and whose responses have not been read.
    pipelined_requests: VecDeque<String>,
    /// The options that have been sent.
    options: BTreeMap<String, String>,
    /// Only Z3 has tactics, and accepts `set-option` after the first assertion.
    is_z3: bool,
}

impl SolverConnection {
    fn new(solver: Box<dyn Interpreter>) -> SolverConnection {
        SolverConnection {
            solver,
            line_count: 0,
            pipelined_requests: VecDeque::new(),
            options: BTreeMap::new(),
            is_z3: false,
        }
    }

    /// Returns a `set-option` line for each option whose value differs from the last one sent.
    fn update_options(&mut self, settings: &Settings) -> String {
        let old_options = std::mem::replace(&mut self.options, settings.format_forwarded_options());
        self.options
            .iter()
            .filter(|&(name, value)| old_options.get(name) != Some(value))
            .map(|(name, value)| format!("(set-option {name} {value})\n"))
            .collect()
    }

    /// Returns the solver's output for each of `requests`. If they differ from the pipelined
    /// requests, sets `has_mispredicted` and fails.
    fn execute_requests(
        &mut self,
        requests: &[&str],
        budget: &Budget,
        has_mispredicted: &mut bool,
    ) -> SolveResult<Vec<String>> {
        let sent_count = requests.len().min(self.pipelined_requests.len());
        if !self.pipelined_requests.drain(..sent_count).eq(requests[..sent_count].iter().copied()) {
            *has_mispredicted = true;
            return Err(SolveError::Cancelled);
        }
        self.solver.send_commands(&requests[sent_count..], budget);
        requests.iter().map(|_| self.solver.receive_response(budget)).collect()
    }
}

impl Default for ExternalSolver {
    fn default() -> ExternalSolver {
        ExternalSolver {
            connection: None,
            is_reset_pending: false,
            is_option_sync_pending: false,
            has_mispredicted: false,
            pending_byte_count: Some(0),
            rejected_entries: Vec::new(),
        }
    }
}

impl ExternalSolver {
    /// Makes the next request send `reset` and replay the log.
    pub fn request_reset(&mut self) {
        self.is_reset_pending = true;
    }

    pub fn invalidate_options(&mut self) {
        self.is_option_sync_pending = true;
    }

    /// Stops a solver other than Z3 if its options are outdated, so that the next check restarts
    /// it. cvc5 exits if an option is set after the first assertion.
    pub(super) fn disconnect_if_outdated(&mut self, settings: &Settings) {
        if self.is_option_sync_pending {
            self.connection.take_if(|connection| {
                !connection.is_z3 && connection.options != settings.format_forwarded_options()
            });
        }
    }

    /// Stops the solver. The next request starts a new one and replays the log.
    pub fn disconnect_solver(&mut self) {
        self.connection = None;
    }

    /// Returns whether the solver is Z3, and starts it if necessary.
    pub(super) fn supports_tactics(&mut self, state: &mut ScriptState) -> bool {
        if self.connection.is_none() {
            self.connection = self.take_connection(state).ok();
        }
        self.connection.as_ref().is_some_and(|connection| connection.is_z3)
    }

    /// Returns the running Z3's response to `(get-info KEYWORD)`, without sending it any entry.
    pub fn request_info(&mut self, keyword: &str, settings: &Settings) -> Option<String> {
        let mut connection = self.connection.take_if(|connection| {
            !self.is_reset_pending && connection.is_z3 && connection.pipelined_requests.is_empty()
        })?;
        let request = format!("(get-info {keyword})\n");
        let budget = create_watched_budget(get_setup_limits(settings));
        let outputs =
            connection.execute_requests(&[&request], &budget, &mut self.has_mispredicted).ok()?;
        connection.line_count += 1;
        self.connection = Some(connection);
        Some(outputs[0].trim_end().into())
    }

    /// Returns the `rlimit` units that the running Z3 has consumed.
    pub fn request_resource_count(&mut self, settings: &Settings) -> Option<u64> {
        let response = self.request_info(":rlimit", settings)?;
        response.strip_prefix("(:rlimit ")?.strip_suffix(')')?.parse().ok()
    }

    /// Removes the errors for the log entry at `entry_index`, and returns whether there were any.
    pub(super) fn discard_rejections(&mut self, entry_index: usize) -> bool {
        let old_count = self.rejected_entries.len();
        self.rejected_entries.retain(|&(rejected_index, _)| rejected_index != entry_index);
        self.rejected_entries.len() < old_count
    }

    /// Sends the log entries that the solver lacks, and then `request`, whose response it returns.
    pub(super) fn sync_and_query(
        &mut self,
        state: &mut ScriptState,
        request: Option<&LogEntry>,
    ) -> SolveResult<Option<SolverResponse>> {
        let response = self.send_all_batches(state, request);
        self.pending_byte_count = response.is_ok().then_some(0);
        response
    }

    fn send_all_batches(
        &mut self,
        state: &mut ScriptState,
        request: Option<&LogEntry>,
    ) -> SolveResult<Option<SolverResponse>> {
        let had_mispredicted = self.has_mispredicted;
        let mut connection = self.take_connection(state)?;
        loop {
            let batch = CommandBatch::take_from_log(&mut state.log);
            let is_last_batch = state.log.forwarded_count == state.log.get_entry_count();
            let fits_after_batch = |request: &LogEntry| {
                batch.text.is_empty() || request.text.len().max(batch.text.len()) <= MAX_BATCH_BYTES
            };
            let is_complete = is_last_batch && request.is_none_or(fits_after_batch);
            let response =
                self.send_batch(&mut connection, state, &batch, request.filter(|_| is_complete));
            if self.has_mispredicted != had_mispredicted {
                drop(connection);
                return self.send_all_batches(state, request);
            }
            let response = response?;
            if is_complete {
                self.connection = Some(connection);
                return Ok(response);
            }
        }
    }

    /// Sends the predicted requests for a prefix of `buffered_input`, without awaiting responses.
    pub(super) fn pipeline_requests(&mut self, buffered_input: &[u8]) {
        if let Some(connection) = &mut self.connection
            && connection.pipelined_requests.is_empty()
            && !self.has_mispredicted
            && !buffered_input.trim_ascii().is_empty()
        {
            let prefix = &buffered_input[..buffered_input.len().min(MAX_PIPELINED_BYTES)];
            connection.pipelined_requests = predict_requests(prefix).into();
            let requests: Vec<&str> =
                connection.pipelined_requests.iter().map(String::as_str).collect();
            connection.solver.send_commands(&requests, &create_watched_budget(Limits::default()));
        }
    }

    /// Returns a connection with the current options and logic. It is moved out of `self`, so that
    /// an early return on failure drops it.
    fn take_connection(&mut self, state: &mut ScriptState) -> SolveResult<SolverConnection> {
        let ScriptState { backend, settings, log, .. } = state;
        self.is_reset_pending |= std::mem::take(&mut log.requires_replay);
        if self.is_reset_pending && backend.is_linked() {
            // A linked Z3 context keeps its recursive functions after `(reset)`.
            self.disconnect_solver();
        }
        let create_budget = || create_watched_budget(get_setup_limits(settings));
        let (mut connection, restart_command) = match self.connection.take() {
            Some(connection) => (connection, self.is_reset_pending.then_some("(reset)\n")),
            None => {
                let solver = backend.start_interpreter(&create_budget())?;
                (SolverConnection::new(solver), Some("(get-info :name)\n"))
            }
        };
        let setup_text = match restart_command {
            Some(restart_command) => {
                connection.options.clear();
                log.forwarded_count = 0;
                log.pending_pop_count = 0;
                let option_commands = connection.update_options(settings);
                let logic_command = match &settings.forwarded_logic {
                    Some(logic) => format!("(set-logic {})", QuotedSymbol(logic)),
                    None => String::new(),
                };
                format!("{restart_command}{option_commands}{logic_command}\n")
            }
            None if self.is_option_sync_pending && connection.is_z3 => {
                connection.update_options(settings)
            }
            None => return Ok(connection),
        };
        self.is_reset_pending = false;
        self.is_option_sync_pending = false;
        if setup_text.is_empty() {
            return Ok(connection);
        }
        // Error responses are ignored, since solvers support different options.
        let outputs = connection.execute_requests(
            &[&setup_text],
            &create_budget(),
            &mut self.has_mispredicted,
        )?;
        connection.is_z3 |= outputs[0].contains("(:name \"Z3\")");
        connection.line_count += setup_text.lines().count();
        Ok(connection)
    }

    /// Sends `batch` and `request` in one round trip. Records the errors for `batch`, and returns
    /// the response to `request`.
    fn send_batch(
        &mut self,
        connection: &mut SolverConnection,
        state: &ScriptState,
        batch: &CommandBatch,
        request: Option<&LogEntry>,
    ) -> SolveResult<Option<SolverResponse>> {
        let mut request_batch = CommandBatch::default();
        let limits = match request {
            Some(request) => {
                request_batch.add_command(&request.text);
                state.settings.options.solver.create_limits()
            }
            None => get_setup_limits(&state.settings),
        };
        let mut texts = vec![batch.text.as_str(), request_batch.text.as_str()];
        texts.retain(|text| !text.is_empty());
        let budget = create_watched_budget(limits);
        let mut outputs =
            connection.execute_requests(&texts, &budget, &mut self.has_mispredicted)?;
        let request_output = request.and_then(|_| outputs.pop());

        let batch_start_line = connection.line_count + 1;
        let request_start_line = batch_start_line + batch.line_count;
        connection.line_count += batch.line_count + request_batch.line_count;
        for (position, message) in outputs.iter().flat_map(|output| parse_error_responses(output)) {
            let position = position
                .and_then(|(line, column)| Some((line.checked_sub(batch_start_line)?, column)));
            if let Some(batch_entry) = batch.find_entry(position.map(|(line, _)| line)) {
                let log_entry = &state.log.entries[batch_entry.log_index];
                let position = translate_position(position, batch_entry.start_line, log_entry);
                let diagnostic = SolverDiagnostic { position, message };
                self.rejected_entries.push((batch_entry.log_index, diagnostic));
            }
        }
        Ok(request
            .zip(request_output)
            .map(|(request, output)| parse_response(&output, request_start_line, request)))
    }
}

/// Converts the solver's `output` for `request`, which started on `start_line` of its input.
fn parse_response(output: &str, start_line: usize, request: &LogEntry) -> SolverResponse {
    if output.starts_with("(error")
        && let Some((position, message)) = parse_error_responses(output).next()
    {
        let position = translate_position(position, start_line, request);
        return Err(SolverDiagnostic { position, message });
    }
    Ok(output.trim_end().into())
}

/// Returns the position in the script for `position` in the solver's input, in which `entry` starts
/// on `start_line`.
fn translate_position(position: SourcePosition, start_line: usize, entry: &LogEntry) -> Position {
    let Some((solver_line, column_offset)) = position else { return entry.start_position };
    let Position { line, column } = entry.start_position;
    match solver_line.saturating_sub(start_line) {
        0 => Position { line, column: column.saturating_add(column_offset) },
        line_offset => Position {
            line: line.saturating_add(line_offset),
            column: column_offset.saturating_add(1),
        },
    }
}

/// Returns a budget whose `limits` are enforced while its thread is blocked on the solver.
fn create_watched_budget(limits: Limits) -> WatchedBudget {
    WatchedBudget::new(SharedBudget::new(limits))
}

/// Returns the limits for everything but a request: those of a check, with a timeout of at least
/// [`MIN_TIMEOUT`], so that a solver can start.
fn get_setup_limits(settings: &Settings) -> Limits {
    let limits = settings.options.solver.create_limits();
    let deadline = limits.deadline.map(|deadline| deadline.max(Instant::now() + MIN_TIMEOUT));
    Limits { deadline, ..limits }
}
