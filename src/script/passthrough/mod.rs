//! Forwards the commands that Sathorn does not support to an external SMT solver.
//!
//! Nothing is forwarded in [`Mode::Horn`], and neither is a rule, or a tactic or option that
//! selects a Horn engine. The Horn engine of another solver is therefore unreachable.

mod batch;
mod external_solver;
mod pipelining;

pub use external_solver::ExternalSolver;

use super::check_result::CheckOutcome;
use super::command_log::LogEntry;
use super::mode::Mode;
use super::response_writer::{CommandResponse, Diagnostic, ResponseWriter};
use super::state::ScriptState;
use super::tactic::{may_select_horn_engine, parse_tactic_timeout};
use crate::error::{BackendError, SolveResult, UnknownReason, UnsupportedFeature};
use crate::frontend::smtlib::RawCommand;
use crate::limits::run_interruptible_check;
use crate::syntax::{
    CommandCategory, CommandError, CommandInfo, CommandKind, ScriptResult, has_z3_lexing_mismatch,
};
use batch::MAX_BATCH_BYTES;
use external_solver::{SolverDiagnostic, SolverResponse};

/// Log entries are sent without waiting for a check once their total size exceeds this.
const MAX_PENDING_BYTES: usize = 8 * MAX_BATCH_BYTES;

/// The parts of a session that forwarding a command needs.
pub struct Passthrough<'s, 'o> {
    pub solver: &'s mut ExternalSolver,
    pub state: &'s mut ScriptState,
    pub writer: &'s mut ResponseWriter<'o>,
}

impl Passthrough<'_, '_> {
    /// Returns Sathorn's `local_result` for `raw_command`, or the external solver's result if the
    /// command failed or is unsupported and can be forwarded.
    pub fn forward_if_needed(
        &mut self,
        raw_command: &RawCommand,
        local_result: ScriptResult<CommandResponse>,
    ) -> ScriptResult<CommandResponse> {
        let Some(info) = raw_command.info.filter(|&info| self.should_forward(info, &local_result))
        else {
            return local_result;
        };
        let text = raw_command.source.get_text(raw_command.span);
        if has_z3_lexing_mismatch(text) {
            return raw_command.make_error(CommandError::LexingMismatch);
        }
        match (info.kind, info.category) {
            (CommandKind::Apply | CommandKind::Simplify, _) => self.forward_rewrite(raw_command),
            (CommandKind::CheckSatUsing, _) => self.forward_tactic_check(raw_command, text),
            (_, CommandCategory::Check) => self.forward_check(raw_command, text),
            (_, CommandCategory::ResultQuery) => self.forward_result_query(raw_command),
            (_, category) => {
                self.forward_state_change(LogEntry::new(raw_command, category), local_result)
            }
        }
    }

    fn should_forward(
        &self,
        info: CommandInfo,
        local_result: &ScriptResult<CommandResponse>,
    ) -> bool {
        let ScriptState { mode, backend, last_outcome, .. } = &*self.state;
        let is_result_query = info.category == CommandCategory::ResultQuery;
        match (local_result, last_outcome) {
            _ if *mode == Mode::Horn => false,
            (Ok(CommandResponse::Unsupported), _) if info.category == CommandCategory::Check => {
                true
            }
            (Ok(response), _) if !matches!(response, CommandResponse::Unsupported) => false,
            (Err(error), _) if error.is_fatal() => false,
            _ if matches!(info.kind, CommandKind::Apply | CommandKind::Simplify) => {
                backend.is_external_available()
            }
            (_, CheckOutcome::Solved(_) | CheckOutcome::Unknown(_)) if is_result_query => false,
            (Err(_), CheckOutcome::None) if is_result_query => false,
            _ => {
                info.is_forwardable() && (mode.is_passthrough() || backend.is_external_available())
            }
        }
    }

    /// Logs the declaration or assertion `entry`, and enters a passthrough mode. Returns
    /// `local_result` if that is an error which the external solver confirms.
    fn forward_state_change(
        &mut self,
        entry: LogEntry,
        local_result: ScriptResult<CommandResponse>,
    ) -> ScriptResult<CommandResponse> {
        let entry_index = self.state.log.get_entry_count();
        if let Some(byte_count) = &mut self.solver.pending_byte_count {
            *byte_count += entry.text.len();
        }
        self.state.log.append_entry(entry);
        if !self.state.mode.is_passthrough() && local_result.is_err() {
            // It may be an error in a Horn script, so the mode changes only if the solver accepts it.
            let has_failed = self.solver.sync_and_query(self.state, None).is_err();
            if self.solver.discard_rejections(entry_index) || has_failed {
                self.state.log.entries[entry_index].text = "".into();
                return local_result;
            }
        }
        self.state.mode.enter_passthrough(entry_index);
        if self.solver.pending_byte_count.is_some_and(|byte_count| byte_count > MAX_PENDING_BYTES)
            || self.state.settings.is_print_success_enabled
        {
            self.flush_pending_commands();
        }
        let is_rejected = self.state.log.entries[entry_index].text.is_empty();
        Ok(if is_rejected { CommandResponse::AlreadyWritten } else { CommandResponse::Success })
    }

    /// Sends `request_text` for the check `raw_command`, and writes the verdict.
    fn forward_check(
        &mut self,
        raw_command: &RawCommand,
        request_text: &str,
    ) -> ScriptResult<CommandResponse> {
        self.state.last_outcome = CheckOutcome::None;
        self.solver.disconnect_if_outdated(&self.state.settings);
        let options = &self.state.settings.options;
        if options.output.prints_counts || options.output.is_document_requested() {
            let component = if options.output.prints_counts {
                "--count"
            } else {
                "output with --json or --dot"
            };
            let feature = UnsupportedFeature::NonHornScript;
            let reason = UnknownReason::Unsupported { component, feature };
            return Ok(CommandResponse::Unknown(reason.into()));
        }
        let verdict = match self.send_request(raw_command, request_text) {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(diagnostic)) => return Ok(self.report_solver_error(raw_command, &diagnostic)),
            Err(reason) => return Ok(CommandResponse::Unknown(reason)),
        };
        // The solver may have rejected a `push` in the batch before the check.
        if let Some(reason) = self.state.log.find_scope_uncertainty() {
            return Ok(CommandResponse::Unknown(reason));
        }
        let options = &self.state.settings.options;
        let witness_request = match (verdict.as_str(), self.state.log.get_incompleteness_reason()) {
            ("sat", Some(reason)) => return Ok(CommandResponse::Unknown(reason)),
            ("sat", None) => options.output.prints_model.then_some("(get-model)"),
            ("unsat", _) => options.output.prints_proof.then_some("(get-proof)"),
            ("unknown", _) => None,
            _ => {
                return Ok(CommandResponse::Unknown(
                    BackendError::UnexpectedVerdict(verdict).into(),
                ));
            }
        };
        self.state.last_outcome = CheckOutcome::Forwarded;
        self.writer.write_response(verdict);
        match witness_request {
            Some(request_text) => self.forward_request(raw_command, request_text),
            None => Ok(CommandResponse::AlreadyWritten),
        }
    }

    /// Forwards the `check-sat-using` command `text`, or a `check-sat` with the tactic's timeout.
    fn forward_tactic_check(
        &mut self,
        raw_command: &RawCommand,
        text: &str,
    ) -> ScriptResult<CommandResponse> {
        if !may_select_horn_engine(text) && self.solver.supports_tactics(self.state) {
            return self.forward_check(raw_command, text);
        }
        let script_timeout =
            self.state.settings.restrict_timeout(parse_tactic_timeout(raw_command));
        let result = self.forward_check(raw_command, "(check-sat)");
        self.state.settings.restore_timeout(script_timeout);
        result
    }

    /// Forwards `apply` or `simplify`, which need no preceding check.
    fn forward_rewrite(&mut self, raw_command: &RawCommand) -> ScriptResult<CommandResponse> {
        if raw_command.has_kind(CommandKind::Apply) {
            if may_select_horn_engine(&raw_command.get_text()) {
                return raw_command.make_error(CommandError::HornTactic);
            }
            let log = &self.state.log;
            let truncation_reason = log.truncation_reason.get().cloned();
            if let Some(reason) = truncation_reason.or_else(|| log.find_scope_uncertainty()) {
                return raw_command.make_error(CommandError::IncompleteAssertions { reason });
            }
        }
        if self.solver.supports_tactics(self.state) {
            self.forward_result_query(raw_command)
        } else {
            Ok(CommandResponse::Unsupported)
        }
    }

    /// Returns the external solver's response to `raw_command`, which must not change its state.
    pub fn forward_result_query(
        &mut self,
        raw_command: &RawCommand,
    ) -> ScriptResult<CommandResponse> {
        self.forward_request(raw_command, raw_command.source.get_text(raw_command.span))
    }

    /// Returns the response to `request_text`, whose errors are reported at `raw_command`.
    fn forward_request(
        &mut self,
        raw_command: &RawCommand,
        request_text: &str,
    ) -> ScriptResult<CommandResponse> {
        match self.send_request(raw_command, request_text) {
            Ok(Ok(text)) => Ok(CommandResponse::Text(text)),
            Ok(Err(diagnostic)) => Ok(self.report_solver_error(raw_command, &diagnostic)),
            Err(reason) => raw_command.make_error(CommandError::MissingSolverResponse { reason }),
        }
    }

    /// Sends the pending log entries and `request_text`, then pipelines the buffered commands after
    /// `raw_command`. Returns the response to `request_text`.
    fn send_request(
        &mut self,
        raw_command: &RawCommand,
        request_text: &str,
    ) -> SolveResult<SolverResponse> {
        let request = LogEntry {
            category: CommandCategory::ResultQuery,
            text: request_text.into(),
            start_position: raw_command.get_start_position(),
        };
        let ScriptState { mode, log, settings, .. } = &*self.state;
        let is_predictable = mode.is_permanent_passthrough(log)
            && !settings.is_print_success_enabled
            && !settings.options.output.prints_model
            && !settings.options.output.prints_proof;
        let response = run_interruptible_check(|| {
            let response = self.solver.sync_and_query(self.state, Some(&request));
            if response.is_ok() && is_predictable {
                self.solver.pipeline_requests(raw_command.source.get_bytes_after(raw_command.span));
            }
            response
        });
        self.report_rejected_commands();
        Ok(response?.expect("every request has a response"))
    }

    fn report_solver_error(
        &mut self,
        raw_command: &RawCommand,
        diagnostic: &SolverDiagnostic,
    ) -> CommandResponse {
        self.writer.write_command_error(raw_command, diagnostic.position, &diagnostic.message);
        CommandResponse::AlreadyWritten
    }

    /// Sends the pending log entries and writes their errors, which must precede later responses.
    pub fn flush_pending_commands(&mut self) {
        // If the solver fails here, the next check retries and reports the failure.
        if self.state.mode.is_passthrough()
            && self.solver.pending_byte_count.is_some_and(|byte_count| byte_count > 0)
        {
            _ = self.solver.sync_and_query(self.state, None);
        }
        self.report_rejected_commands();
    }

    fn report_rejected_commands(&mut self) {
        let log = &mut self.state.log;
        for (entry_index, diagnostic) in self.solver.rejected_entries.drain(..) {
            let entry = &mut log.entries[entry_index];
            let command_start = entry.start_position;
            let command_text = std::mem::take(&mut entry.text);
            // Only the first of the solver's errors for a command is reported.
            if !command_text.is_empty() {
                self.writer.write_error(&Diagnostic {
                    command_text: &command_text,
                    command_start,
                    position: diagnostic.position,
                    message: &diagnostic.message,
                });
            }
            if entry.category == CommandCategory::Scoping {
                log.failed_scope_command.get_or_insert(command_start);
            }
            log.first_rejection.set_earliest(entry_index, command_start);
        }
    }
}
