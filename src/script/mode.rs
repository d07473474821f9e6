//! The state machine that decides whether Sathorn's engines or the external solver get a script.

use super::command_log::CommandLog;
use crate::options::Options;
use crate::smt::Backend;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Every assertion is Horn, but the external solver may still accept a command that is not.
    Undetermined,
    /// The logic is `HORN`, or a command requires Horn clauses. Nothing is forwarded until `reset`.
    Horn,
    /// The log entry at `start_index` is not Horn. From that entry until its scope is closed,
    /// commands are logged and forwarded without being parsed.
    ScopedPassthrough { start_index: usize },
    /// The logic has no quantifiers, or Sathorn runs as its own external solver. Commands are
    /// forwarded until `reset`.
    Passthrough,
}

impl Mode {
    /// Returns the mode at the start of a script and after `reset`.
    pub fn select_initial(options: &Options) -> Mode {
        if Backend::is_sathorn_subprocess() {
            Mode::Passthrough
        } else if options.compatibility.interface.is_horn_only() {
            Mode::Horn
        } else {
            Mode::Undetermined
        }
    }

    pub fn is_passthrough(self) -> bool {
        matches!(self, Mode::ScopedPassthrough { .. } | Mode::Passthrough)
    }

    /// Returns whether this is a passthrough mode that no `pop` of a scope in `log` can end.
    pub fn is_permanent_passthrough(self, log: &CommandLog) -> bool {
        match self {
            Mode::ScopedPassthrough { start_index } => {
                log.get_push_index(0).is_none_or(|push_index| start_index < push_index)
            }
            _ => self == Mode::Passthrough,
        }
    }

    /// Records that the newest log entry, at `entry_index`, is not Horn.
    pub fn enter_passthrough(&mut self, entry_index: usize) {
        if *self == Mode::Undetermined {
            *self = Mode::ScopedPassthrough { start_index: entry_index };
        }
    }

    /// Must be called before `log` closes the scope of the entry at `push_index`.
    pub fn close_scope(&mut self, log: &CommandLog, push_index: usize, keeps_declarations: bool) {
        if let Mode::ScopedPassthrough { start_index } = *self
            && start_index > push_index
        {
            // Only the external solver has parsed the declarations since `start_index`.
            *self = if keeps_declarations && log.has_declaration_since(start_index) {
                Mode::ScopedPassthrough { start_index: push_index }
            } else {
                Mode::Undetermined
            };
        }
    }

    /// Must be called before `log` removes everything but its declarations.
    pub fn reset_assertions(&mut self, log: &CommandLog) {
        if let Mode::ScopedPassthrough { start_index } = *self {
            *self = if log.has_declaration_since(start_index) {
                Mode::ScopedPassthrough { start_index: 0 }
            } else {
                Mode::Undetermined
            };
        }
    }
}
