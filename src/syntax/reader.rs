//! The incremental script reader, which parses one command at a time.
//!
//! Invariant: it never blocks on input after a command's closing parenthesis, because an
//! interactive client may be waiting for the response. After an error, it recovers by skipping to
//! that parenthesis.

use std::io::{self, Read};

use bumpalo::Bump;
use lalrpop_util::ParseError;
use logos::Logos;

use super::ast::{Command, Expr, Offset, RuleOptions, SExpr, Span};
use super::comments::{erase_comments, is_portable_text};
use super::error::{LimitError, ScriptErrorKind, SyntaxError, format_excerpt};
use super::fast_parser::FastParseError;
use super::lexer::{Lexeme, Token};
use super::lookahead::Lookahead;
use super::scope_commands::resembles_scope_command;
use super::{
    CommandInfo, CommandKind, ScriptError, ScriptResult, SourceBuffer, fast_parser, limits,
    make_script_error, smtlib,
};
use crate::limits::Budget;

pub(super) type SpannedToken = (Offset, Token, Offset);

/// The ticks charged for each parsed token.
pub(super) const TICKS_PER_TOKEN: u64 = 2;

/// The length of an item (a command or s-expression) from which its remainder is buffered and
/// checked against the limits before parsing continues.
const LOOKAHEAD_THRESHOLD_BYTES: usize = 1 << 20;

pub struct ScriptReader<R> {
    input: R,
    pub(super) source: SourceBuffer,
    cursor: usize,
    is_eof: bool,
    io_error: Option<io::Error>,
    /// The end offset of the previous item.
    item_start: usize,
    /// `Some` once the current item exceeds `LOOKAHEAD_THRESHOLD_BYTES`.
    lookahead: Option<Lookahead>,
    /// The offset of the first token of the current command.
    command_start: Offset,
    command_info: Option<CommandInfo>,
    depth: usize,
    /// Whether stray tokens between commands are being skipped. Only the first is reported.
    is_recovering: bool,
    /// Whether the arguments of all commands except control commands are skipped without parsing.
    pub is_skipping_arguments: bool,
    pub(super) is_fast_parser_enabled: bool,
}

impl<R: Read> ScriptReader<R> {
    pub fn new(input: R) -> ScriptReader<R> {
        ScriptReader {
            input,
            source: SourceBuffer::new(),
            cursor: 0,
            is_eof: false,
            io_error: None,
            item_start: 0,
            lookahead: None,
            command_start: Offset::ZERO,
            command_info: None,
            depth: 0,
            is_recovering: false,
            is_skipping_arguments: false,
            is_fast_parser_enabled: true,
        }
    }

    pub fn source(&self) -> &SourceBuffer {
        &self.source
    }

    /// Continues with `input`, with the same symbols. The previous input must be exhausted.
    pub(super) fn replace_input(&mut self, input: R) {
        self.input = input;
        self.is_eof = false;
    }

    pub fn input_mut(&mut self) -> &mut R {
        &mut self.input
    }

    /// Sets the `budget` that parsing and elaboration are charged to.
    pub fn set_budget(&mut self, budget: Budget) {
        self.source.budget = Some(budget);
    }

    /// Selects whether `bv2int` is signed, as in Eldarica, or unsigned, as in Z3.
    pub fn set_signed_bv2int(&mut self, is_signed: bool) {
        self.source.has_signed_bv2int = is_signed;
    }

    /// Returns the span of the last command.
    pub fn get_command_span(&self) -> Span {
        Span { start: self.command_start, end: Offset::from_index(self.cursor) }
    }

    /// Returns the table entry of the last command, even if the command was rejected.
    pub fn command_info(&self) -> Option<CommandInfo> {
        self.command_info
    }

    /// Returns whether no token of the next command has been buffered.
    pub fn is_buffer_empty(&self) -> bool {
        let first_token = Lexeme::lexer(&self.source.as_bytes()[self.cursor..]).next();
        first_token.is_none()
    }

    /// Returns the next command, allocated in `arena`, or `None` at the end of the input. A
    /// malformed command is skipped entirely.
    pub fn read_command<'a>(
        &mut self,
        arena: &'a Bump,
    ) -> io::Result<Option<ScriptResult<Command<'a>>>> {
        self.read_top_level_item(|reader, first_token| match first_token {
            Ok(open_token @ (_, Token::Open, _)) => {
                reader.is_recovering = false;
                let prefix_tokens = [open_token, reader.read_command_name()?].into_iter();
                let is_skipped = |command_info: CommandInfo| {
                    matches!(
                        command_info.kind,
                        CommandKind::Passthrough | CommandKind::Apply | CommandKind::Simplify
                    ) || reader.is_skipping_arguments && !command_info.category.is_control()
                };
                if reader.command_info.is_some_and(is_skipped) {
                    return Ok(Some(Command::Unparsed));
                } else if let Some(assertion) = reader.parse_assertion_fast(arena)? {
                    return Ok(Some(assertion));
                }
                let result = smtlib::CommandParser::new()
                    .parse(arena, TokenStream { prefix_tokens, reader });
                result.map(Some).map_err(|error| reader.convert_parse_error(error))
            }
            // A stray token that may be a scope command is reported even during error recovery.
            _ if std::mem::replace(&mut reader.is_recovering, true)
                && !resembles_scope_command(reader.source.get_bytes(reader.get_command_span())) =>
            {
                Ok(None)
            }
            Ok((offset, Token::Close, _)) => {
                make_script_error(offset, SyntaxError::UnmatchedParenthesis)
            }
            Ok((start, _, end)) => {
                reader.reject_token("'(' to start a command", Span { start, end })
            }
            Err(error) => Err(error),
        })
    }

    /// Parses the rest of an `assert` or `rule` with the fast parser. Returns `None`, with no input
    /// consumed, if the LR parser is needed.
    fn parse_assertion_fast<'a>(&mut self, arena: &'a Bump) -> ScriptResult<Option<Command<'a>>> {
        let cursor = self.cursor;
        let command_kind = self.command_info.map(|command_info| command_info.kind);
        if !self.is_fast_parser_enabled
            || !matches!(command_kind, Some(CommandKind::Assert | CommandKind::Rule))
        {
            return Ok(None);
        }
        match fast_parser::parse_final_term(self, arena) {
            Ok(term) => {
                let options = (command_kind == Some(CommandKind::Rule)).then(RuleOptions::default);
                Ok(Some(Command::Assert(term, options)))
            }
            Err(FastParseError::Script(error)) => Err(error),
            Err(FastParseError::Unsupported) => {
                self.cursor = cursor;
                self.depth = 1;
                Ok(None)
            }
        }
    }

    /// Returns the next s-expression, such as a solver response, or `None` at the end of the input.
    pub fn read_sexpr<'a>(
        &mut self,
        arena: &'a Bump,
    ) -> io::Result<Option<ScriptResult<SExpr<'a>>>> {
        self.read_top_level_item(|reader, first_token| {
            let prefix_tokens = [first_token?].into_iter();
            let result =
                smtlib::SExprParser::new().parse(arena, TokenStream { prefix_tokens, reader });
            result.map(Some).map_err(|error| reader.convert_parse_error(error))
        })
    }

    /// Returns the next term, or `None` at the end of the input.
    pub(super) fn read_expr<'a>(
        &mut self,
        arena: &'a Bump,
    ) -> io::Result<Option<ScriptResult<Expr<'a>>>> {
        self.read_top_level_item(|reader, first_token| {
            // The tokens of an `assert` enclose the term. A start symbol for terms would duplicate
            // most of the parser tables.
            let first_token @ (offset, ..) = first_token?;
            let make_token = |token| (offset, token, offset);
            let assert = make_token(Token::Command(CommandKind::Assert));
            let prefix_tokens = [make_token(Token::Open), assert, first_token].into_iter();
            let tokens =
                TokenStream { prefix_tokens, reader }.chain([Ok(make_token(Token::Close))]);
            match smtlib::CommandParser::new().parse(arena, tokens) {
                Ok(Command::Assert(expr, _)) => Ok(Some(expr)),
                Ok(_) => unreachable!("the tokens start with assert"),
                Err(error) => Err(reader.convert_parse_error(error)),
            }
        })
    }

    /// Calls `parse` with the first token of each successive item, until it returns a value or
    /// fails.
    fn read_top_level_item<T>(
        &mut self,
        mut parse: impl FnMut(&mut Self, ScriptResult<SpannedToken>) -> ScriptResult<Option<T>>,
    ) -> io::Result<Option<ScriptResult<T>>> {
        loop {
            self.cursor = self.source.release_prefix(self.cursor);
            self.item_start = self.cursor;
            self.lookahead = None;
            self.command_info = None;
            let was_recovering = self.is_recovering;
            let Some(first_token) = self.next_token() else {
                self.command_start = Offset::from_index(self.cursor);
                let trailing_error = self.check_encoding().err().map(Err);
                return self.io_error.take().map_or(Ok(trailing_error), Err);
            };
            self.command_start =
                first_token.as_ref().map_or_else(|error| error.offset, |&(start, ..)| start);
            let result = parse(self, first_token);
            let result = self.skip_to_closing_paren().and(result);
            if let Some(io_error) = self.io_error.take() {
                return Err(io_error);
            }
            let is_already_reported = was_recovering && self.is_recovering;
            let result =
                if is_already_reported { result } else { self.check_encoding().and(result) };
            if let Some(item) = result.transpose() {
                return Ok(Some(item));
            }
        }
    }

    /// Checks that the text since the previous item is UTF-8 outside its comments.
    fn check_encoding(&mut self) -> ScriptResult<()> {
        let start = self.item_start;
        if is_portable_text(&self.source.as_bytes()[start..self.cursor]) {
            return Ok(());
        }
        let is_wide_encoding = matches!(
            self.source.as_bytes()[start..],
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, 0, ..] | [_, 0, _, 0, ..]
        );
        let text = &mut self.source.get_bytes_mut()[start..self.cursor];
        erase_comments(text);
        let text = &self.source.as_bytes()[start..self.cursor];
        match std::str::from_utf8(text) {
            Ok(_) if !text.contains(&0) => Ok(()),
            _ if is_wide_encoding
                && self.source.get_absolute_offset(Offset::from_index(start)) == 0 =>
            {
                self.abort_input(Offset::ZERO, SyntaxError::WideEncoding)
            }
            Ok(_) => Ok(()),
            Err(error) => make_script_error(
                Offset::from_index(start + error.valid_up_to()),
                SyntaxError::InvalidUtf8,
            ),
        }
    }

    fn read_command_name(&mut self) -> ScriptResult<SpannedToken> {
        let (start, token, end) =
            self.next_token().unwrap_or_else(|| self.report_unclosed_paren())?;
        let Token::Symbol(symbol) = token else {
            return self.reject_token("a command name", Span { start, end });
        };
        let name = self.source.get_name(symbol);
        if let Some(command_info) = CommandInfo::from_name(name) {
            self.command_info = Some(command_info);
            return Ok((start, Token::Command(command_info.kind), end));
        }
        let suggestion =
            CommandInfo::find_closest_match(name).map(|command_info| command_info.name);
        let error = SyntaxError::UnknownCommand { name: name.clone(), suggestion };
        // An unknown `get-` command cannot have changed the assertions, so later checks remain
        // valid.
        self.command_info = name.starts_with("get-").then_some(CommandInfo::UNKNOWN_GET_COMMAND);
        make_script_error(start, error)
    }

    /// Skips to the end of the current item. Its error takes precedence over an earlier one, whose
    /// likely cause is the missing parenthesis or quote.
    fn skip_to_closing_paren(&mut self) -> ScriptResult<()> {
        while self.depth > 0 {
            // Up to a quote or a comment, parentheses can be counted without lexing.
            for &byte in &self.source.as_bytes()[self.cursor..] {
                match byte {
                    b'(' => self.depth += 1,
                    b')' if self.depth > 1 => self.depth -= 1,
                    b')' | b'"' | b'|' | b';' => break,
                    _ => {}
                }
                self.cursor += 1;
            }
            match self.next_token() {
                None => return self.report_unclosed_paren(),
                Some(Err(error)) if self.depth == 0 => return Err(error),
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn report_unclosed_paren<T>(&mut self) -> ScriptResult<T> {
        self.abort_input(self.command_start, SyntaxError::UnclosedParenthesis)
    }

    /// Discards the rest of the input, and returns an error of `kind` at `offset`.
    fn abort_input<T>(
        &mut self,
        offset: Offset,
        kind: impl Into<ScriptErrorKind>,
    ) -> ScriptResult<T> {
        self.depth = 0;
        self.command_info = None;
        self.is_eof = true;
        self.cursor = self.source.as_bytes().len();
        make_script_error(offset, kind)
    }

    /// Returns the next token, or `None` at the end of the input. Parentheses and cached words,
    /// which are most of any script, bypass the lexer.
    #[inline(always)]
    pub(super) fn next_token(&mut self) -> Option<ScriptResult<SpannedToken>> {
        let text = self.source.as_bytes();
        let mut start = self.cursor;
        while matches!(text.get(start), Some(b' ' | b'\n')) {
            start += 1;
        }
        let (token, end) = match text.get(start) {
            Some(b'(') if self.depth < limits::MAX_NESTING_DEPTH => {
                self.depth += 1;
                (Token::Open, start + 1)
            }
            Some(b')') if self.depth > 0 => {
                self.depth -= 1;
                (Token::Close, start + 1)
            }
            _ => match self.source.find_cached_token(start) {
                Some(cached) => cached,
                None => return self.lex_token(),
            },
        };
        self.cursor = end;
        Some(Ok((Offset::from_index(start), token, Offset::from_index(end))))
    }

    #[inline(never)]
    fn lex_token(&mut self) -> Option<ScriptResult<SpannedToken>> {
        loop {
            let text = &self.source.as_bytes()[self.cursor..];
            let mut lexer = Lexeme::lexer(text);
            let lexeme = lexer.next().map(|lexeme| lexeme.unwrap_or(Lexeme::Malformed));
            let span = lexer.span();
            // Any token except a parenthesis may continue in input that has not been read yet.
            let is_complete = span.end < text.len()
                || matches!(lexeme, Some(Lexeme::Token(Token::Open | Token::Close)));
            if is_complete || self.is_eof {
                let start = self.cursor + span.start;
                self.cursor += span.end;
                return Some(self.convert_lexeme(lexeme?, start, self.cursor));
            }
            if let Err(error) = self.fill_buffer() {
                return Some(Err(error));
            }
        }
    }

    #[cold]
    fn fill_buffer(&mut self) -> ScriptResult<()> {
        loop {
            // A long token is lexed again after each read, so the read size grows with its length.
            let pending_length = self.source.as_bytes().len() - self.cursor;
            match self
                .source
                .read_chunk(&mut self.input, pending_length.min(LOOKAHEAD_THRESHOLD_BYTES))
            {
                Ok(has_more_input) => self.is_eof = !has_more_input,
                Err(io_error) => {
                    self.is_eof = true;
                    self.io_error = Some(io_error);
                }
            }
            let text = &self.source.as_bytes()[self.item_start..];
            if text.len() < LOOKAHEAD_THRESHOLD_BYTES {
                return Ok(());
            }
            let lookahead = self.lookahead.get_or_insert_default();
            let is_item_complete = lookahead.scan_to_end(text) || self.is_eof;
            if text.len() > limits::MAX_COMMAND_BYTES {
                return self.report_oversized_command();
            } else if is_item_complete {
                let overflow_offset =
                    lookahead.nesting_overflow_offset.take().filter(|_| self.depth > 0);
                return match overflow_offset {
                    Some(offset) => make_script_error(
                        Offset::from_index(self.item_start + offset),
                        LimitError::NestingDepth,
                    ),
                    None => Ok(()),
                };
            }
        }
    }

    fn report_oversized_command(&mut self) -> ScriptResult<()> {
        let start = if self.depth > 0 { self.command_start.to_index() } else { self.cursor };
        self.source.truncate(start);
        self.abort_input(Offset::from_index(start), LimitError::CommandLength)
    }

    #[inline]
    fn convert_lexeme(
        &mut self,
        lexeme: Lexeme,
        start: usize,
        end: usize,
    ) -> ScriptResult<SpannedToken> {
        let offset = Offset::from_index(start);
        let token = match lexeme {
            Lexeme::Token(Token::Open) => {
                self.depth += 1;
                if self.depth == limits::MAX_NESTING_DEPTH + 1 {
                    return make_script_error(offset, LimitError::NestingDepth);
                }
                Token::Open
            }
            Lexeme::Token(Token::Close) => {
                self.depth = self.depth.saturating_sub(1);
                Token::Close
            }
            Lexeme::Token(token) => token,
            Lexeme::Symbol => Token::Symbol(self.source.intern_symbol(start, end)),
            Lexeme::QuotedSymbol => Token::Symbol(self.source.intern_symbol(start + 1, end - 1)),
            Lexeme::Keyword => Token::Keyword(self.source.intern_symbol(start, end)),
            Lexeme::UnterminatedString => {
                return self.abort_input(offset, SyntaxError::UnterminatedString);
            }
            Lexeme::UnterminatedQuotedSymbol => {
                return self.abort_input(offset, SyntaxError::UnterminatedQuotedSymbol);
            }
            Lexeme::Malformed => {
                let found = format_excerpt(
                    self.source.get_text(Span { start: offset, end: Offset::from_index(end) }),
                );
                return make_script_error(offset, SyntaxError::InvalidToken { found });
            }
        };
        self.source.cache_token(start, end, token);
        Ok((offset, token, Offset::from_index(end)))
    }

    /// Reports the token at `span`, where the grammar requires `expected`.
    fn reject_token<T>(&self, expected: &str, span: Span) -> ScriptResult<T> {
        make_script_error(
            span.start,
            SyntaxError::from_unexpected_text(expected, self.source.get_text(span)),
        )
    }

    fn convert_parse_error(&self, error: ParseError<Offset, Token, ScriptError>) -> ScriptError {
        match error {
            ParseError::User { error } => error,
            ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
                let expected = format_expected_tokens(&expected);
                let token_text = self.source.get_text(Span { start, end });
                ScriptError::new(start, SyntaxError::from_unexpected_text(&expected, token_text))
            }
            _ => ScriptError::new(self.command_start, SyntaxError::UnexpectedEnd),
        }
    }
}

/// Formats the grammar's `terminals` as a list of alternatives for an error message.
fn format_expected_tokens(terminals: &[String]) -> String {
    let format_terminal = |terminal: &String| match terminal.as_str() {
        "constant" => Some("a literal".into()),
        "numeral" | "string" if terminals.iter().any(|other| other == "constant") => None,
        quoted if quoted.starts_with('"') => Some(quoted.replace('"', "'")),
        token_class => Some(format!("a {token_class}")),
    };
    terminals.iter().filter_map(format_terminal).collect::<Vec<String>>().join(" or ")
}

/// The tokens of one balanced item: `prefix_tokens`, which were already consumed, then the rest.
struct TokenStream<'r, R, H> {
    prefix_tokens: H,
    reader: &'r mut ScriptReader<R>,
}

impl<R: Read, H: Iterator<Item = SpannedToken>> Iterator for TokenStream<'_, R, H> {
    type Item = ScriptResult<SpannedToken>;

    #[inline]
    fn next(&mut self) -> Option<ScriptResult<SpannedToken>> {
        match self.prefix_tokens.next() {
            Some(token) => Some(Ok(token)),
            None if self.reader.depth == 0 => None,
            // Control commands are not charged: a dropped `pop` would leave every later command in
            // the wrong scope.
            None if self
                .reader
                .command_info
                .is_none_or(|command_info| command_info.category.is_control()) =>
            {
                self.reader.next_token()
            }
            None => match self.reader.source.charge_ticks(TICKS_PER_TOKEN) {
                Ok(()) => self.reader.next_token(),
                Err(error) => Some(Err(error)),
            },
        }
    }
}
