//! Routes each command to the component that executes it, and writes its response.
//!
//! Sathorn tries each command first. If it fails or is unsupported, the passthrough may forward it.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;

use super::check_result::CheckOutcome;
use super::format_result::write_unknown_result;
use super::horn_check::HornCheck;
use super::mode::Mode;
use super::parse_limits::ParseLimits;
use super::passthrough::{ExternalSolver, Passthrough};
use super::response_writer::{CommandResponse, Ending, ResponseWriter};
use super::result_query::execute_result_query;
use super::state::ScriptState;
use super::statistics::CheckStatistics;
use super::tactic::{may_select_horn_engine, parse_tactic_timeout};
use crate::error::SolveError;
use crate::frontend::smtlib::{CommandHandler, RawCommand};
use crate::options::Options;
use crate::syntax::ast::{Command, Name, Span};
use crate::syntax::{
    CommandCategory, CommandError, CommandKind, ScriptReader, ScriptResult, make_script_error,
    may_be_scope_command,
};
use crate::term::quote_string;

pub struct Session<'o> {
    state: ScriptState,
    writer: ResponseWriter<'o>,
    external_solver: ExternalSolver,
    parse_limits: ParseLimits,
    statistics: CheckStatistics,
}

impl CommandHandler for Session<'_> {
    /// `Ok` after `exit`, and `Err` if a response could not be written.
    type Output = io::Result<()>;

    fn configure_reader(&mut self, reader: &mut ScriptReader<impl Read>) {
        reader.is_skipping_arguments =
            self.state.mode.is_passthrough() || self.state.log.truncation_reason.get().is_some();
        if let Some(budget) = self.parse_limits.refresh_budget(&self.state.settings.options) {
            reader.set_budget(budget);
        }
    }

    fn handle_command(
        &mut self,
        raw_command: &RawCommand,
        command: ScriptResult<Command>,
    ) -> ControlFlow<io::Result<()>> {
        let is_exit = matches!(command, Ok(Command::Exit));
        self.run_command(raw_command, command);
        match self.writer.take_status() {
            Ok(_) if is_exit => ControlFlow::Break(Ok(())),
            Ok(_) => ControlFlow::Continue(()),
            Err(write_error) => ControlFlow::Break(Err(write_error)),
        }
    }
}

impl<'o> Session<'o> {
    pub fn new(output: &'o mut dyn Write, options: Options) -> Session<'o> {
        Session {
            writer: ResponseWriter::new(output, options.output.diagnostic_input_name.clone()),
            state: ScriptState::new(options),
            external_solver: ExternalSolver::default(),
            parse_limits: ParseLimits::new(),
            statistics: CheckStatistics::default(),
        }
    }

    /// Writes the outstanding errors and the final statistics, and returns the script's status.
    pub fn finish_script(mut self) -> io::Result<Ending> {
        self.borrow_passthrough().flush_pending_commands();
        if self.state.settings.options.compatibility.prints_final_statistics {
            let text = self.format_final_statistics();
            self.writer.write_response(text);
        }
        self.writer.take_status()
    }

    fn borrow_passthrough(&mut self) -> Passthrough<'_, 'o> {
        Passthrough {
            solver: &mut self.external_solver,
            state: &mut self.state,
            writer: &mut self.writer,
        }
    }

    fn run_command(&mut self, raw_command: &RawCommand, command: ScriptResult<Command>) {
        use CommandCategory::{Assertion, Check, Declaration, Other, ResultQuery, Scoping};
        let category = raw_command.get_category();
        let changes_clauses = !matches!(category, Some(Check | ResultQuery | Other));
        if changes_clauses {
            self.state.last_outcome = CheckOutcome::None;
        }
        let is_malformed_scope_command = command.is_err()
            && may_be_scope_command(
                raw_command.source.get_bytes(raw_command.span),
                raw_command.info,
            );
        let result = command.and_then(|command| self.execute_command(raw_command, &command));
        if is_malformed_scope_command || category == Some(Scoping) && result.is_err() {
            self.state.log.failed_scope_command.get_or_insert(raw_command.get_start_position());
        }
        let result =
            match raw_command.source.budget().and_then(|budget| budget.shared().stop_reason()) {
                Some(reason) if result.is_err() => {
                    self.handle_parse_limit(raw_command, reason.clone())
                }
                _ => self.borrow_passthrough().forward_if_needed(raw_command, result),
            };
        let is_rejected = matches!(result, Err(_) | Ok(CommandResponse::Unsupported));
        self.write_result(raw_command, result);
        if changes_clauses && is_rejected {
            let log = &mut self.state.log;
            log.first_rejection
                .set_earliest(log.get_entry_count(), raw_command.get_start_position());
        }
        // Witness construction and cancelled portfolio jobs can fail after a check has returned.
        if !matches!(category, Some(Declaration | Assertion)) {
            self.statistics.report_new_errors(&self.state.settings.options);
        }
        if category == Some(Check) {
            self.parse_limits = ParseLimits::new();
            self.external_solver.pending_byte_count = Some(0);
        }
    }

    /// Writes the response for `result`, and the errors of earlier forwarded commands.
    fn write_result(&mut self, raw_command: &RawCommand, result: ScriptResult<CommandResponse>) {
        if let Ok(CommandResponse::Unknown(reason)) = &result {
            let options = &self.state.settings.options;
            write_unknown_result(&mut self.writer, options, &self.statistics, reason);
        }
        let is_silent = matches!(result, Ok(CommandResponse::Success))
            && !self.state.settings.is_print_success_enabled;
        if !is_silent || raw_command.is_last_buffered {
            self.borrow_passthrough().flush_pending_commands();
        }
        match result {
            Ok(CommandResponse::Success) if !is_silent => self.writer.write_response("success"),
            Ok(CommandResponse::Success | CommandResponse::AlreadyWritten) => {}
            Ok(CommandResponse::Text(text)) => self.writer.write_response(text),
            Ok(CommandResponse::Unsupported) => self.writer.write_response("unsupported"),
            Ok(CommandResponse::Unknown(reason)) => {
                self.state.last_outcome = CheckOutcome::Unknown(reason);
            }
            Err(error) => {
                let position = raw_command.source.get_position(error.offset);
                self.writer.write_command_error(raw_command, position, &error.to_string());
            }
        }
    }

    /// Returns the result of a command whose parsing was interrupted by the limit `reason`.
    fn handle_parse_limit(
        &mut self,
        raw_command: &RawCommand,
        reason: SolveError,
    ) -> ScriptResult<CommandResponse> {
        self.parse_limits.invalidate_budget();
        match raw_command.get_category() {
            Some(CommandCategory::Check) => Ok(CommandResponse::Unknown(reason)),
            Some(CommandCategory::ResultQuery) => raw_command.make_error(reason),
            _ => {
                let log = &mut self.state.log;
                log.truncation_reason.set_earliest(log.get_entry_count(), reason);
                Ok(CommandResponse::Success)
            }
        }
    }

    fn execute_command(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<CommandResponse> {
        let info = raw_command.info.expect("a parsed command has a name");
        if info.is_fixedpoint_command() {
            self.state.require_horn_mode(raw_command, info.name)?;
        }
        match (info.category, self.state.log.truncation_reason.get()) {
            (CommandCategory::Declaration | CommandCategory::Assertion, Some(_)) => {
                Ok(CommandResponse::Success)
            }
            (CommandCategory::Check, Some(reason)) => Ok(CommandResponse::Unknown(reason.clone())),
            (CommandCategory::Check, None) => self.execute_check(raw_command, command),
            // A response would make the DOT output invalid.
            (CommandCategory::ResultQuery, _)
                if self.state.settings.options.output.dot_graph.is_some() =>
            {
                Ok(CommandResponse::AlreadyWritten)
            }
            (CommandCategory::ResultQuery, _) => {
                let check_budget = &self.statistics.check_budget;
                execute_result_query(&mut self.state, check_budget, raw_command, command)
            }
            (CommandCategory::Scoping, _) => {
                self.execute_scope_command(raw_command, command)?;
                Ok(CommandResponse::Success)
            }
            (CommandCategory::Other, _) => self.execute_control_command(raw_command, command),
            _ if matches!(command, Command::Unparsed) => Ok(CommandResponse::Unsupported),
            (category, None) => {
                self.state.add_command(raw_command, command, category)?;
                Ok(CommandResponse::Success)
            }
        }
    }

    /// Returns [`CommandResponse::Unsupported`] if the external solver must run the check.
    fn execute_check(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<CommandResponse> {
        self.statistics.counters.clear();
        let has_tactic = raw_command.has_kind(CommandKind::CheckSatUsing);
        if has_tactic && self.is_sat_problem() && !may_select_horn_engine(&raw_command.get_text()) {
            return Ok(CommandResponse::Unsupported);
        }
        let state = &mut self.state;
        if state.backend.is_linked()
            && !state.mode.is_passthrough()
            && state.settings.has_tuning_options()
        {
            // The linked Z3's parameters are process-wide, and must not affect the engines' queries.
            self.external_solver.disconnect_solver();
        }
        state.last_outcome = CheckOutcome::None;
        if let Some(reason) = state.log.find_scope_uncertainty() {
            self.borrow_passthrough().flush_pending_commands();
            return Ok(CommandResponse::Unknown(reason));
        }
        let script_timeout = state.settings.restrict_timeout(parse_tactic_timeout(raw_command));
        let mut check = HornCheck {
            state,
            writer: &mut self.writer,
            statistics: &mut self.statistics,
            parse_limits: &self.parse_limits,
            raw_command,
        };
        let result = check.execute_check(command);
        self.state.settings.restore_timeout(script_timeout);
        result
    }

    /// Returns whether the script has no Horn logic and declares only constants. The client's
    /// tactic and options then determine the model, as `:sat.phase` does for JKind.
    fn is_sat_problem(&self) -> bool {
        let terms = self.state.assertions.get_terms();
        terms.iter_functions().all(|function| terms.get_function(function).parameters.is_empty())
            && self.state.log.find_scope_uncertainty().is_none()
            && self.state.can_forward_horn_check()
    }

    fn execute_scope_command(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<()> {
        let parse_level_count = |numeral: Option<Span>| {
            numeral.map_or(Ok(1), |numeral| raw_command.source.parse_numeral(numeral))
        };
        if !matches!(command, Command::Push(_)) {
            self.borrow_passthrough().flush_pending_commands();
        }
        match *command {
            Command::Push(numeral) => self.state.push_scopes(parse_level_count(numeral)?),
            Command::Pop(numeral) => {
                self.state.pop_scopes(raw_command.span.start, parse_level_count(numeral)?)?;
            }
            Command::ResetAssertions => {
                self.state.reset_assertions();
                self.external_solver.request_reset();
            }
            _ => {
                self.state.reset_script_state();
                self.external_solver.request_reset();
                self.statistics.rlimit_count = 0;
                self.parse_limits = ParseLimits::new();
            }
        }
        Ok(())
    }

    fn execute_control_command(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<CommandResponse> {
        let source = raw_command.source;
        Ok(match *command {
            Command::Echo(literal) => CommandResponse::Text(source.parse_string_literal(literal)),
            Command::GetAssertions => {
                self.borrow_passthrough().flush_pending_commands();
                CommandResponse::Text(self.state.log.format_assertions())
            }
            Command::GetInfo(keyword) => {
                self.get_info(raw_command, source.get_name(keyword.symbol))?
            }
            Command::GetOption(keyword) => {
                let value = self.state.settings.get_option(source.get_name(keyword.symbol));
                value.map_or(CommandResponse::Unsupported, CommandResponse::Text)
            }
            Command::SetLogic(name) => {
                self.set_logic(raw_command, name)?;
                CommandResponse::Success
            }
            Command::SetOption(attribute) => {
                self.borrow_passthrough().flush_pending_commands();
                self.parse_limits.invalidate_budget();
                self.external_solver.invalidate_options();
                if self.state.settings.set_option(source, raw_command.span, attribute)? {
                    CommandResponse::Success
                } else {
                    CommandResponse::Unsupported
                }
            }
            _ => CommandResponse::Success,
        })
    }

    fn set_logic(&mut self, raw_command: &RawCommand, name: Name) -> ScriptResult<()> {
        let logic = raw_command.source.get_name(name.symbol);
        let state = &mut self.state;
        if &**logic == "HORN" || state.settings.options.compatibility.interface.is_horn_only() {
            return state.require_horn_mode(raw_command, "this logic");
        } else if state.mode == Mode::Horn || state.settings.forwarded_logic.is_some() {
            return make_script_error(name.offset, CommandError::LogicAlreadySet);
        }
        state.settings.forwarded_logic = Some(logic.clone());
        // Horn clauses need quantifiers.
        if logic.starts_with("QF_") {
            state.mode = Mode::Passthrough;
        }
        Ok(())
    }

    fn get_info(
        &mut self,
        raw_command: &RawCommand,
        keyword: &str,
    ) -> ScriptResult<CommandResponse> {
        let value = match (keyword, &self.state.last_outcome) {
            (":name", _) => quote_string("Sathorn"),
            (":version", _) => {
                quote_string(self.state.settings.options.compatibility.interface.get_version())
            }
            (":rlimit", _) => self.get_resource_count().to_string(),
            (":authors", _) => quote_string("The Sathorn authors"),
            (":error-behavior", _) => "continued-execution".into(),
            (":assertion-stack-levels", _) => self.state.assertions.get_scope_depth().to_string(),
            (":all-statistics" | ":reason-unknown", CheckOutcome::Forwarded) => {
                return self.borrow_passthrough().forward_result_query(raw_command);
            }
            (":all-statistics", _) => {
                return Ok(CommandResponse::Text(self.statistics.format_counters()));
            }
            // Boogie matches this message of Z3.
            (":reason-unknown", CheckOutcome::Unknown(SolveError::TickLimit)) => {
                quote_string("max. resource limit exceeded")
            }
            (":reason-unknown", CheckOutcome::Unknown(reason)) => quote_string(&reason.to_string()),
            (":reason-unknown", _) => quote_string(""),
            _ => return Ok(CommandResponse::Unsupported),
        };
        Ok(CommandResponse::Text(format!("({keyword} {value})")))
    }

    /// Returns the `rlimit` units that the Horn checks since the last `reset` and the running
    /// external solver have consumed.
    fn get_resource_count(&mut self) -> u64 {
        let external_count = self.external_solver.request_resource_count(&self.state.settings);
        self.statistics.rlimit_count.saturating_add(external_count.unwrap_or(0))
    }

    /// Returns the output of `-st`: the external solver's statistics if it ran the last check and
    /// reports `:rlimit-count`, and otherwise Sathorn's.
    fn format_final_statistics(&mut self) -> String {
        if self.statistics.counters.is_empty()
            && let Some(text) =
                self.external_solver.request_info(":all-statistics", &self.state.settings)
            && text.contains(":rlimit-count")
        {
            return text;
        }
        let resource_count = self.get_resource_count();
        self.statistics.counters.insert("rlimit-count", resource_count);
        self.statistics.format_counters()
    }
}
