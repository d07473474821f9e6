//! Detects malformed input that may be an intended `push`, `pop`, `reset` or `reset-assertions`.

use logos::Logos;

use super::lexer::{Lexeme, Token};
use super::{CommandCategory, CommandInfo};

/// Returns whether `text`, a rejected command or stray token, may be intended to open or close a
/// scope. `command_info` is the command that the reader recognized in it, if any.
pub fn may_be_scope_command(text: &[u8], command_info: Option<CommandInfo>) -> bool {
    let mut tokens = Lexeme::lexer(text).spanned();
    let head_token = tokens.find(|(lexeme, _)| *lexeme != Ok(Lexeme::Token(Token::Open)));
    let name = head_token.map_or(&[][..], |(_, span)| &text[span]);
    let has_unprintable_name = text.starts_with(b"(") && !name.iter().all(u8::is_ascii_graphic);
    command_info.is_none() && (has_unprintable_name || resembles_scope_command(name))
        || contains_scope_command(text)
}

/// Returns whether `word` is the name of a scope command, or a likely misspelling of one.
pub(super) fn resembles_scope_command(word: &[u8]) -> bool {
    let word = String::from_utf8_lossy(word).to_lowercase();
    let is_similar =
        |name: &str| word.contains(name) || strsim::osa_distance(&word, name) <= name.len() / 2;
    match CommandInfo::find_closest_match(&word) {
        Some(command_info) => command_info.category == CommandCategory::Scoping,
        None => ["push", "pop", "reset"].into_iter().any(is_similar),
    }
}

/// Returns whether `text` contains a complete scope command, as it can after a missing parenthesis
/// or quote.
fn contains_scope_command(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).split('(').any(|suffix| {
        let Some((command, _)) = suffix.split_once(')') else { return false };
        let name = command.trim_end_matches(|c: char| c.is_ascii_digit() || c.is_whitespace());
        CommandInfo::from_name(name.trim_start())
            .is_some_and(|command_info| command_info.category == CommandCategory::Scoping)
    })
}
