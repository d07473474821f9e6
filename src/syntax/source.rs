//! The input buffer, with position tracking, literal parsing and the symbol table.
//!
//! The buffer is a sliding window over the input. Offsets are relative to the window, and
//! [`SourceBuffer::release_prefix`] invalidates them.

use std::io::{self, Read};
use std::sync::Arc;

use super::ast::{Attribute, Expr, Form, Literal, LiteralKind, Name, Offset, SExpr, Span, Symbol};
use super::error::{LimitError, UnsupportedError};
use super::lexer::{BYTE_ORDER_MARK, Token};
use super::symbol_table::SymbolTable;
use super::token_cache::TokenCache;
use super::{ScriptResult, limits, make_script_error};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::position::Position;
use crate::rational::Rational;
use crate::term::{Sort, Term, TermStore};

const MIN_READ_BYTES: usize = 1 << 14;

pub struct SourceBuffer {
    /// Only the first `filled_length` bytes are input.
    buffer: Vec<u8>,
    filled_length: usize,
    /// The text before this offset has been consumed, and may be discarded.
    released_offset: usize,
    /// The number of input bytes before the start of `buffer`.
    dropped_byte_count: usize,
    released_position: Position,
    pub(super) symbols: SymbolTable,
    token_cache: TokenCache,
    pub(super) budget: Option<Budget>,
    pub(super) has_signed_bv2int: bool,
}

impl SourceBuffer {
    pub(super) fn new() -> SourceBuffer {
        SourceBuffer {
            buffer: Vec::new(),
            filled_length: 0,
            released_offset: 0,
            dropped_byte_count: 0,
            released_position: Position::START,
            symbols: SymbolTable::default(),
            token_cache: TokenCache::default(),
            budget: None,
            has_signed_bv2int: false,
        }
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.buffer[..self.filled_length]
    }

    pub(super) fn get_bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.filled_length]
    }

    /// Charges `ticks` to the budget. If a limit is exceeded, stops all threads that share the
    /// budget and returns the error.
    #[inline]
    pub fn charge_budget(&self, ticks: u64) -> SolveResult<()> {
        let Some(budget) = &self.budget else { return Ok(()) };
        budget.charge_ticks(ticks).inspect_err(|error| budget.shared().stop_threads(error.clone()))
    }

    /// Calls [`Self::charge_budget`], and reports its error at the start of the unreleased text.
    #[inline]
    pub fn charge_ticks(&self, ticks: u64) -> ScriptResult<()> {
        self.charge_budget(ticks)
            .or_else(|error| make_script_error(Offset::from_index(self.released_offset), error))
    }

    pub fn budget(&self) -> Option<&Budget> {
        self.budget.as_ref()
    }

    /// Reads once from `input`, with capacity for at least `min_capacity` more bytes. Returns
    /// `false` at the end of the input.
    pub(super) fn read_chunk(
        &mut self,
        input: &mut impl Read,
        min_capacity: usize,
    ) -> io::Result<bool> {
        let end = self.filled_length + min_capacity.max(MIN_READ_BYTES);
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        loop {
            match input.read(&mut self.buffer[self.filled_length..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => {
                    let byte_count = result?;
                    self.filled_length += byte_count;
                    return Ok(byte_count > 0);
                }
            }
        }
    }

    pub(super) fn truncate(&mut self, end: usize) {
        self.filled_length = end;
    }

    /// Releases the text before `offset`, and returns the new offset of that byte.
    pub(super) fn release_prefix(&mut self, offset: usize) -> usize {
        self.released_position = self.get_position(Offset::from_index(offset));
        self.released_offset = offset;
        if offset >= self.filled_length / 2 {
            self.buffer.copy_within(offset..self.filled_length, 0);
            self.filled_length -= offset;
            self.dropped_byte_count += offset;
            self.released_offset = 0;
        }
        self.released_offset
    }

    /// Converts the buffer offset `offset` to an offset in the whole input.
    pub fn get_absolute_offset(&self, offset: Offset) -> usize {
        self.dropped_byte_count + offset.to_index()
    }

    /// Returns the line and column of `offset`. Columns count characters, not bytes.
    pub fn get_position(&self, offset: Offset) -> Position {
        let Position { line, column } = self.released_position;
        let preceding_text = &self.buffer[self.released_offset..offset.to_index()];
        let last_line =
            memchr::memrchr(b'\n', preceding_text).map(|newline| &preceding_text[newline + 1..]);
        let text = last_line.unwrap_or(preceding_text);
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let character_count = text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        Position {
            line: line + memchr::memchr_iter(b'\n', preceding_text).count(),
            column: character_count + if last_line.is_some() { 1 } else { column },
        }
    }

    pub fn get_bytes(&self, span: Span) -> &[u8] {
        &self.buffer[span.start.to_index()..span.end.to_index()]
    }

    /// Returns the buffered input after `span`.
    pub fn get_bytes_after(&self, span: Span) -> &[u8] {
        &self.as_bytes()[span.end.to_index()..]
    }

    /// Returns the text of `span`, or an empty string if it is not UTF-8. The reader rejects such
    /// commands.
    pub fn get_text(&self, span: Span) -> &str {
        std::str::from_utf8(self.get_bytes(span)).unwrap_or("")
    }

    /// Returns the unescaped contents of the string literal at `span`.
    pub fn parse_string_literal(&self, span: Span) -> String {
        self.get_text(Span { start: span.start + 1, end: span.end - 1 }).replace("\"\"", "\"")
    }

    /// Returns the value of the numeral at `span`, or an error if it overflows `T`.
    pub fn parse_numeral<T: std::str::FromStr>(&self, span: Span) -> ScriptResult<T> {
        self.get_text(span).parse().or_else(|_| {
            make_script_error(
                span.start,
                LimitError::NumeralRange { digits: self.get_text(span).into() },
            )
        })
    }

    /// Returns the constant term that a numeric or bit-vector literal denotes.
    pub fn parse_constant(
        &self,
        terms: &mut TermStore,
        Literal { kind, span }: Literal,
    ) -> ScriptResult<Term> {
        let text = check_literal_length(span.start, self.get_text(span))?;
        let mut parse_bv_literal = |radix: u32| {
            let width =
                check_bit_width(span.start, (text.len() as u64 - 2) * u64::from(radix.ilog2()))?;
            Ok((Rational::from_digits(&text[2..], radix), terms.sorts.make_bv_sort(width)))
        };
        let (value, sort) = match kind {
            LiteralKind::Numeral => (Rational::from_digits(text, 10), Sort::INT),
            LiteralKind::Decimal => (Rational::from_decimal(text), Sort::REAL),
            LiteralKind::Hexadecimal => parse_bv_literal(16)?,
            LiteralKind::Binary => parse_bv_literal(2)?,
            LiteralKind::String => {
                return make_script_error(span.start, UnsupportedError::StringLiteral);
            }
        };
        Ok(terms
            .make_numeral(value.expect("the lexer accepts only valid digits in a literal"), sort))
    }

    /// Returns `NAME` if `expr` has the form `(! … :named NAME)`.
    pub fn find_label(&self, expr: &Expr) -> Option<&str> {
        let Expr::Compound(_, Form::Annotated(_, attributes)) = expr else { return None };
        self.iter_labels(attributes).next().map(|name| &**self.get_name(name.symbol))
    }

    pub(super) fn iter_labels(&self, attributes: &[Attribute]) -> impl Iterator<Item = Name> {
        attributes.iter().filter_map(|attribute| match attribute.value {
            Some(SExpr::Name(name)) if &**self.get_name(attribute.key.symbol) == ":named" => {
                Some(name)
            }
            _ => None,
        })
    }

    pub fn get_name(&self, symbol: Symbol) -> &Arc<str> {
        self.symbols.get_name(symbol)
    }

    /// Returns the name of the theory function that `name` denotes in this script's dialect.
    pub(super) fn resolve_theory_alias<'n>(&self, name: &'n str) -> &'n str {
        if self.has_signed_bv2int && name == "bv2int" { "sbv_to_int" } else { name }
    }

    pub(super) fn get_symbol_count(&self) -> usize {
        self.symbols.get_symbol_count()
    }

    /// Returns the symbol of `name`, if it has been interned.
    pub fn find_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.find_symbol(name.as_bytes())
    }

    /// Returns the token at offset `start` and its end offset, if it is in the token cache.
    #[inline(always)]
    pub(super) fn find_cached_token(&self, start: usize) -> Option<(Token, usize)> {
        let (token, length) = self.token_cache.find_token(self.as_bytes().get(start..)?)?;
        Some((token, start + length))
    }

    pub(super) fn cache_token(&mut self, start: usize, end: usize, token: Token) {
        self.token_cache.insert_token(&self.buffer[start..self.filled_length], end - start, token);
    }

    #[inline]
    pub(super) fn intern_symbol(&mut self, start: usize, end: usize) -> Symbol {
        self.symbols.intern_name(&self.buffer[start..end])
    }
}

/// Returns `text`, or an error at `offset` if it is longer than `MAX_LITERAL_LENGTH`.
pub fn check_literal_length(offset: Offset, text: &str) -> ScriptResult<&str> {
    if text.len() > limits::MAX_LITERAL_LENGTH {
        return make_script_error(offset, LimitError::LiteralLength { length: text.len() });
    }
    Ok(text)
}

/// Returns `width`, or an error at `offset` if it is not in `1..=MAX_BIT_WIDTH`.
pub(super) fn check_bit_width(offset: Offset, width: u64) -> ScriptResult<u32> {
    match u32::try_from(width) {
        Ok(width @ 1..=limits::MAX_BIT_WIDTH) => Ok(width),
        _ => make_script_error(offset, LimitError::BitWidth { width }),
    }
}
