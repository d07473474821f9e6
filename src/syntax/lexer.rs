//! The lexer for SMT-LIB 2.6. Invalid input yields error lexemes, which the reader reports.

use logos::Logos;

use super::ast::{LiteralKind, Symbol};
use super::command_table::CommandKind;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n\x0B\x0C]+")]
#[logos(skip(br";[^\r\n]*", allow_greedy = true))]
#[logos(skip b"\xEF\xBB\xBF")]
pub enum Lexeme {
    #[token(b"(", |_| Token::Open)]
    #[token(b")", |_| Token::Close)]
    #[token(b"!", |_| Token::Bang, priority = 9)]
    #[token(b"_", |_| Token::Underscore, priority = 9)]
    #[token(b"as", |_| Token::As, priority = 9)]
    #[token(b"exists", |_| Token::Exists)]
    #[token(b"forall", |_| Token::Forall)]
    #[token(b"let", |_| Token::Let)]
    #[token(b"match", |_| Token::Match)]
    #[token(b"par", |_| Token::Par)]
    #[regex(br"[0-9]+", |_| Token::Numeral, priority = 3)]
    #[regex(br"[0-9]+\.[0-9]*", |_| Token::Constant(LiteralKind::Decimal))]
    #[regex(br"#x[0-9a-fA-F]+", |_| Token::Constant(LiteralKind::Hexadecimal))]
    #[regex(br"#b[01]+", |_| Token::Constant(LiteralKind::Binary))]
    #[regex(br#""([^"]|"")*""#, |_| Token::String)]
    Token(Token),
    #[regex(br"[a-zA-Z~!@$%^&*_+=<>.?/-][0-9a-zA-Z~!@$%^&*_+=<>.?/-]*", priority = 3)]
    Symbol,
    #[regex(br"\|[^|]*\|")]
    QuotedSymbol,
    #[regex(br":[0-9a-zA-Z~!@$%^&*_+=<>.?/-]+")]
    Keyword,
    #[regex(br#""([^"]|"")*"#)]
    UnterminatedString,
    #[regex(br"\|[^|]*")]
    UnterminatedQuotedSymbol,
    #[regex(br#"[^ \t\r\n\x0B\x0C()|";\xEF][^ \t\r\n\x0B\x0C()|";]*"#, priority = 1)]
    Malformed,
}

/// A terminal of the grammar. The value of a literal is parsed later, from its span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Open,
    Close,
    Bang,
    Underscore,
    As,
    Exists,
    Forall,
    Let,
    Match,
    Par,
    Symbol(Symbol),
    Keyword(Symbol),
    Numeral,
    Constant(LiteralKind),
    String,
    Command(CommandKind),
}

/// Returns whether Z3 would tokenize `command` differently: it lexes `\|` as an escape in a quoted
/// symbol, and `#|` as the start of a block comment.
pub fn has_z3_lexing_mismatch(command: &str) -> bool {
    let text = command.as_bytes();
    let follows_backslash_or_hash =
        |bar_offset: usize| bar_offset > 0 && matches!(text[bar_offset - 1], b'\\' | b'#');
    memchr::memchr_iter(b'|', text).any(follows_backslash_or_hash)
        && Lexeme::lexer(text).spanned().any(|(lexeme, span)| match lexeme {
            Ok(Lexeme::QuotedSymbol) => text[span].ends_with(b"\\|"),
            _ => text[span.end - 1..].starts_with(b"#|"),
        })
}
