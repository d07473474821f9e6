//! Z3's tactics, in `check-sat-using` and `apply`.
//!
//! A tactic is forwarded only to Z3, and only if it cannot select a Horn engine. Any other check
//! honours only the timeout of an outermost `try-for`.

use std::time::Duration;

use bumpalo::Bump;

use crate::frontend::smtlib::RawCommand;
use crate::syntax::ast::SExpr;
use crate::syntax::{CommandKind, ScriptReader};

/// Returns whether `command_text` may name a Horn engine. The test is conservative: it also matches
/// comments, and escapes that could encode one of the names.
pub fn may_select_horn_engine(command_text: &str) -> bool {
    let lowercase_text = command_text.to_ascii_lowercase();
    ["horn", "spacer", "datalog", "\\"].iter().any(|pattern| lowercase_text.contains(pattern))
}

/// Returns the nonzero timeout of `(check-sat-using (try-for TACTIC MILLISECONDS) …)`, or `None` if
/// `raw_command` has another form.
pub fn parse_tactic_timeout(raw_command: &RawCommand) -> Option<Duration> {
    if !raw_command.has_kind(CommandKind::CheckSatUsing) {
        return None;
    }
    let mut reader = ScriptReader::new(raw_command.source.get_bytes(raw_command.span));
    let arena = Bump::new();
    let SExpr::List([_, tactic, ..]) = reader.read_sexpr(&arena).ok()??.ok()? else { return None };
    let SExpr::List([SExpr::Name(combinator), _, SExpr::Literal(literal)]) = tactic else {
        return None;
    };
    let milliseconds: u64 = reader.source().parse_numeral(literal.span).ok()?;
    let is_try_for = &**reader.source().get_name(combinator.symbol) == "try-for";
    (is_try_for && milliseconds > 0).then(|| Duration::from_millis(milliseconds))
}
