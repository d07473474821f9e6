//! The SMT-LIB front end: lexer, parser, symbol resolution and sort checking.
//!
//! [`ScriptReader`] parses one command at a time into an [`ast`]. [`Elaborator`] resolves its
//! symbols in a [`Scope`] and translates its expressions to well-sorted terms.

mod arrays;
pub mod ast;
mod command_error;
mod command_table;
mod comments;
mod ctl;
mod datatypes;
mod elaborate;
mod error;
mod extensions;
mod fast_parser;
mod fixedpoint_dialect;
mod lambda;
mod lexer;
mod lists;
mod lookahead;
mod overflow;
mod overloads;
mod reader;
mod redefinition;
mod scope;
mod scope_commands;
mod sorts;
mod source;
mod symbol_table;
mod text_elaborator;
mod theory;
mod token_cache;
mod unsupported;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    smtlib
);

pub use command_error::{CommandError, FormulaKind, MissingResult, WitnessKind};
pub use command_table::{CommandCategory, CommandInfo, CommandKind};
pub use elaborate::Elaborator;
pub use error::{ScriptError, ScriptErrorKind, ScriptResult, make_script_error};
pub use lexer::has_z3_lexing_mismatch;
pub use reader::ScriptReader;
pub use scope::{Scope, ScopeCheckpoint};
pub use scope_commands::may_be_scope_command;
pub use source::{SourceBuffer, check_literal_length};
pub use text_elaborator::{Declarations, TextElaborator};

/// The input limits that `docs/reference.md` states.
mod limits {
    pub const MAX_NESTING_DEPTH: usize = 1_000_000;
    pub const MAX_LITERAL_LENGTH: usize = 100_000;
    pub const MAX_BIT_WIDTH: u32 = 65_536;
    pub const MAX_COMMAND_BYTES: usize = 256 << 20;
    /// The maximum number of sort symbols in a sort after alias expansion.
    pub const MAX_SORT_SIZE: usize = 1000;
    /// The maximum number of constructors of a datatype, and of fields of a constructor.
    pub const MAX_DATATYPE_MEMBERS: usize = u16::MAX as usize;
    /// The maximum depth of nested instantiations of parametric datatypes.
    pub const MAX_INSTANCE_DEPTH: usize = 64;
    /// The maximum exponent of `**` with a non-constant base.
    pub const MAX_EXPONENT: u32 = 1024;
}
