//! The text of the active declarations and assertions, and the errors that affect their scopes.
//!
//! Replaying the entries puts any SMT solver into the script's current state.

use rustc_hash::FxHashSet;

use super::declared_names::{DeclaredName, collect_declared_names};
use crate::error::{SolveError, UnknownReason};
use crate::frontend::smtlib::RawCommand;
use crate::position::Position;
use crate::syntax::CommandCategory;

pub const PUSH_COMMAND: &str = "(push 1)";

pub struct LogEntry {
    /// [`CommandCategory::Scoping`] means [`PUSH_COMMAND`].
    pub category: CommandCategory,
    /// Empty once the external solver has rejected the command, or a redeclaration has removed it.
    pub text: Box<str>,
    pub start_position: Position,
}

impl LogEntry {
    pub fn new(raw_command: &RawCommand, category: CommandCategory) -> LogEntry {
        LogEntry {
            category,
            text: raw_command.source.get_text(raw_command.span).into(),
            start_position: raw_command.get_start_position(),
        }
    }
}

/// An optional value that is set at the index of a log entry, and cleared with that entry's scope.
pub struct ScopedFlag<T>(Option<(usize, T)>);

impl<T> Default for ScopedFlag<T> {
    fn default() -> ScopedFlag<T> {
        ScopedFlag(None)
    }
}

impl<T> ScopedFlag<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, value)| value)
    }

    /// Sets `value` at `entry_index`, unless an earlier entry, whose scope closes later, has set one.
    pub fn set_earliest(&mut self, entry_index: usize, value: T) {
        if self.0.as_ref().is_none_or(|&(start_index, _)| entry_index < start_index) {
            self.0 = Some((entry_index, value));
        }
    }

    fn clear_after_index(&mut self, entry_index: usize) {
        self.0.take_if(|&mut (start_index, _)| start_index > entry_index);
    }
}

#[derive(Default)]
pub struct CommandLog {
    pub entries: Vec<LogEntry>,
    /// The index of the entry of each open scope, outermost first.
    push_indices: Vec<usize>,
    /// A rejected command that may have been meant to add a clause. It rules out the safe verdict.
    pub first_rejection: ScopedFlag<Position>,
    /// The first failed command that may have been meant to open or close a scope. Every later
    /// `pop` may close the wrong scope, so it rules out both verdicts until all scopes are reset.
    pub failed_scope_command: Option<Position>,
    /// The limit that interrupted parsing. Later declarations and assertions are skipped.
    pub truncation_reason: ScopedFlag<SolveError>,
    /// The number of entries that have been sent to the external solver.
    pub forwarded_count: usize,
    /// The number of scopes that are closed in the script but still open in the external solver.
    pub pending_pop_count: usize,
    /// Whether an entry that was sent has been removed, so that the solver must be reset.
    pub requires_replay: bool,
    /// The first `retained_count` entries are declarations from before a `reset-assertions`.
    retained_count: usize,
    /// The names that those entries declare.
    retained_names: FxHashSet<DeclaredName>,
}

impl CommandLog {
    pub fn get_entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Appends a declaration or an assertion.
    ///
    /// Z3 retains declarations across `reset-assertions`, and SMT-LIB removes them. A script that
    /// redeclares a retained name follows SMT-LIB, so all retained declarations are then removed.
    /// The solver would otherwise reject `entry` and use the previous definition.
    pub fn append_entry(&mut self, entry: LogEntry) {
        if entry.category == CommandCategory::Declaration
            && self.retained_count > 0
            && collect_declared_names(&entry.text)
                .iter()
                .any(|name| self.retained_names.contains(name))
        {
            for retained_entry in &mut self.entries[..self.retained_count] {
                retained_entry.text = "".into();
            }
            self.retained_count = 0;
            self.retained_names.clear();
            self.requires_replay |= self.forwarded_count > 0;
        }
        self.entries.push(entry);
    }

    /// Returns the index of the entry that opened the scope at `depth`, where 0 is the outermost.
    pub fn get_push_index(&self, depth: usize) -> Option<usize> {
        self.push_indices.get(depth).copied()
    }

    pub fn open_scope(&mut self) {
        self.push_indices.push(self.entries.len());
        self.entries.push(LogEntry {
            category: CommandCategory::Scoping,
            text: PUSH_COMMAND.into(),
            start_position: Position::START,
        });
    }

    /// Closes the scope at `depth`, which must be open, and all scopes inside it.
    pub fn close_scopes(&mut self, depth: usize, keeps_declarations: bool) {
        let push_index = self.push_indices[depth];
        self.push_indices.truncate(depth);
        let old_forwarded_count = self.forwarded_count;
        self.forwarded_count = old_forwarded_count.min(push_index);
        for (index, entry) in (push_index..).zip(self.entries.split_off(push_index)) {
            let was_forwarded = index < old_forwarded_count;
            match entry.category {
                CommandCategory::Scoping => self.pending_pop_count += usize::from(was_forwarded),
                CommandCategory::Declaration if keeps_declarations => {
                    self.entries.push(entry);
                    self.forwarded_count += usize::from(was_forwarded);
                }
                _ => {}
            }
        }
        self.first_rejection.clear_after_index(push_index);
        self.truncation_reason.clear_after_index(push_index);
    }

    /// Keeps only the declarations, and marks them as not forwarded. They may be redeclared, unless
    /// `has_global_declarations`.
    pub fn remove_assertions(&mut self, has_global_declarations: bool) {
        let CommandLog { mut entries, mut retained_count, mut retained_names, .. } =
            std::mem::take(self);
        let mut new_entries = entries.split_off(retained_count);
        new_entries.retain(|entry| {
            entry.category == CommandCategory::Declaration && !entry.text.is_empty()
        });
        entries.append(&mut new_entries);
        if !has_global_declarations {
            for entry in &entries[retained_count..] {
                retained_names.extend(collect_declared_names(&entry.text));
            }
            retained_count = entries.len();
        }
        *self = CommandLog { entries, retained_count, retained_names, ..CommandLog::default() };
    }

    /// Returns whether an entry at or after `start_index` is a declaration.
    pub fn has_declaration_since(&self, start_index: usize) -> bool {
        let entries = &self.entries[start_index..];
        entries.iter().any(|entry| entry.category == CommandCategory::Declaration)
    }

    /// Returns the unknown reason that replaces the safe verdict, if a command was rejected.
    pub fn get_incompleteness_reason(&self) -> Option<SolveError> {
        let &position = self.first_rejection.get()?;
        Some(SolveError::from(UnknownReason::RejectedCommand(position)))
    }

    /// Returns the unknown reason that replaces either verdict, if a scope command failed.
    pub fn find_scope_uncertainty(&self) -> Option<SolveError> {
        let position = self.failed_scope_command?;
        Some(SolveError::from(UnknownReason::UncertainScopes(position)))
    }

    /// Returns the response to `get-assertions`.
    pub fn format_assertions(&self) -> String {
        let assertions =
            self.entries.iter().filter(|entry| entry.category == CommandCategory::Assertion);
        let formulas: Vec<&str> =
            assertions.filter_map(|entry| extract_asserted_formula(&entry.text)).collect();
        format!("({})", formulas.join("\n "))
    }
}

/// Returns the argument of `command_text` if it is an `assert`, and not an `assert-soft`.
fn extract_asserted_formula(command_text: &str) -> Option<&str> {
    let argument =
        command_text.strip_prefix('(')?.trim_start().strip_prefix("assert")?.strip_suffix(')')?;
    // A final comment needs its terminating line break.
    let formula = if argument.contains(';') { argument.trim_start() } else { argument.trim() };
    (!argument.starts_with('-')).then_some(formula)
}
