//! The state that the commands of a script change.
//!
//! Invariant: each frame of the assertion stack corresponds to one open scope of the command log.

use super::check_result::CheckOutcome;
use super::command_log::{CommandLog, LogEntry};
use super::mode::Mode;
use super::settings::Settings;
use crate::frontend::smtlib::{AssertionStack, RawCommand};
use crate::options::Options;
use crate::smt::Backend;
use crate::syntax::ast::{Command, Offset};
use crate::syntax::{CommandCategory, CommandError, ScriptResult};

pub struct ScriptState {
    pub settings: Settings,
    pub backend: Backend,
    pub mode: Mode,
    /// The commands that Sathorn has parsed, as terms and clauses.
    pub assertions: AssertionStack,
    /// All declarations and assertions, as text.
    pub log: CommandLog,
    pub last_outcome: CheckOutcome,
}

impl ScriptState {
    pub fn new(options: Options) -> ScriptState {
        ScriptState {
            backend: Backend::from_config(&options.solver),
            mode: Mode::select_initial(&options),
            settings: Settings::new(options),
            assertions: AssertionStack::default(),
            log: CommandLog::default(),
            last_outcome: CheckOutcome::None,
        }
    }

    /// Executes and logs `command`, whose `category` is declaration or assertion.
    pub fn add_command(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
        category: CommandCategory,
    ) -> ScriptResult<()> {
        self.assertions.add_command(raw_command, command)?;
        self.log.append_entry(LogEntry::new(raw_command, category));
        Ok(())
    }

    /// Switches to [`Mode::Horn`], which `feature` requires. Fails in a passthrough mode.
    pub fn require_horn_mode(
        &mut self,
        raw_command: &RawCommand,
        feature: &'static str,
    ) -> ScriptResult<()> {
        if self.mode.is_passthrough() {
            return raw_command.make_error(CommandError::NonHornScript { feature });
        }
        self.mode = Mode::Horn;
        Ok(())
    }

    /// Returns whether `check-sat` may be forwarded although every assertion is Horn.
    pub fn can_forward_horn_check(&self) -> bool {
        let options = &self.settings.options;
        self.mode == Mode::Undetermined
            && !options.output.prints_counts
            && !options.output.is_trace_requested()
            && self.backend.is_external_available()
    }

    /// Opens `level_count` scopes.
    pub fn push_scopes(&mut self, level_count: u32) {
        self.assertions.push_scopes(level_count);
        if level_count > 0 {
            self.log.open_scope();
        }
    }

    /// Closes `level_count` scopes, or fails at `offset` if fewer are open.
    pub fn pop_scopes(&mut self, offset: Offset, level_count: u32) -> ScriptResult<()> {
        let keeps_declarations = self.settings.has_global_declarations;
        let unaffected_count =
            self.assertions.pop_scopes(offset, level_count, keeps_declarations)?;
        self.close_log_scopes(unaffected_count);
        if self.assertions.get_frame_count() > unaffected_count {
            self.log.open_scope();
        }
        Ok(())
    }

    /// Executes `reset-assertions`.
    pub fn reset_assertions(&mut self) {
        self.assertions.reset_assertions(self.settings.has_global_declarations);
        self.close_log_scopes(0);
        self.mode.reset_assertions(&self.log);
        self.log.remove_assertions(self.settings.has_global_declarations);
    }

    /// Executes `reset`.
    pub fn reset_script_state(&mut self) {
        self.assertions = AssertionStack::default();
        self.log = CommandLog::default();
        self.settings.reset_options();
        self.mode = Mode::select_initial(&self.settings.options);
    }

    /// Closes all scopes of the log but the outermost `remaining_count`.
    fn close_log_scopes(&mut self, remaining_count: usize) {
        let keeps_declarations = self.settings.has_global_declarations;
        if let Some(push_index) = self.log.get_push_index(remaining_count) {
            self.mode.close_scope(&self.log, push_index, keeps_declarations);
            self.log.close_scopes(remaining_count, keeps_declarations);
        }
    }
}
