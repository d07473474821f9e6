//! Finds the end of a long command without parsing it. An AST needs many times the memory of its
//! text, so a command that exceeds a limit is rejected before most of its AST is allocated.

use super::lexer::BYTE_ORDER_MARK;
use super::limits;

#[derive(Default)]
pub struct Lookahead {
    /// The length of the prefix that has been scanned.
    scanned_bytes: usize,
    depth: usize,
    /// The byte that terminates the current string, quoted symbol or comment.
    closing_delimiter: Option<u8>,
    has_token: bool,
    /// The offset of the first parenthesis that exceeds `MAX_NESTING_DEPTH`.
    pub nesting_overflow_offset: Option<usize>,
}

impl Lookahead {
    /// Resumes the scan of `text`, which must extend the `text` of the previous call. Returns
    /// whether its first s-expression is complete; until then, a blocking read cannot delay a
    /// response.
    pub fn scan_to_end(&mut self, text: &[u8]) -> bool {
        if self.scanned_bytes == 0 && text.starts_with(BYTE_ORDER_MARK) {
            self.scanned_bytes = BYTE_ORDER_MARK.len();
        }
        while let Some(&byte) = text.get(self.scanned_bytes) {
            match (self.closing_delimiter, byte) {
                (Some(b'\n'), b'\r') => self.closing_delimiter = None,
                (Some(delimiter), _) if byte == delimiter => self.closing_delimiter = None,
                (Some(_), _) => {}
                (None, b'"' | b'|') => {
                    self.closing_delimiter = Some(byte);
                    self.has_token = true;
                }
                (None, b';') => self.closing_delimiter = Some(b'\n'),
                (None, b'(') => {
                    self.depth += 1;
                    if self.depth > limits::MAX_NESTING_DEPTH {
                        self.nesting_overflow_offset.get_or_insert(self.scanned_bytes);
                    }
                }
                (None, b')') if self.depth <= 1 => return true,
                (None, b')') => self.depth -= 1,
                (None, b' ' | b'\t'..=b'\r') if self.depth == 0 && self.has_token => return true,
                (None, b' ' | b'\t'..=b'\r') => {}
                (None, _) => self.has_token = true,
            }
            self.scanned_bytes += 1;
        }
        false
    }
}
