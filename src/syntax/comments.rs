//! Sanitization of comments, which may contain arbitrary bytes. If a command is not portable text,
//! its comments are overwritten with spaces, so that an accepted command is UTF-8 and an external
//! solver lexes the same tokens.

use logos::Logos;

use super::lexer::Lexeme;

/// Returns whether `text` is UTF-8 with no NUL, which terminates a C string, and no lone CR, which
/// terminates a comment in SMT-LIB but not in Z3.
pub(super) fn is_portable_text(text: &[u8]) -> bool {
    let starts_crlf = |index: usize| text[index..].starts_with(b"\r\n");
    std::str::from_utf8(text).is_ok() && memchr::memchr2_iter(0, b'\r', text).all(starts_crlf)
}

/// Overwrites each comment with spaces. `text` must start at a token boundary.
#[cold]
pub(super) fn erase_comments(text: &mut [u8]) {
    let mut offset = 0;
    while offset < text.len() {
        let next_token = Lexeme::lexer(&text[offset..]).spanned().next();
        let remaining_length = text.len() - offset;
        let token_span = next_token.map_or(remaining_length..remaining_length, |(_, span)| span);
        let skipped_bytes = &mut text[offset..offset + token_span.start];
        for byte in skipped_bytes.iter_mut().skip_while(|byte| **byte != b';') {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
        offset += token_span.end;
    }
}
