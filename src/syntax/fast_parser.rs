//! A recursive-descent parser for the most common terms, several times as fast as the LR parser.
//!
//! Assertions are nearly all of a large script. Invariant: an accepted term has the same AST as the
//! grammar would build. This parser reports no syntax errors: on any other input the reader
//! backtracks and runs the LR parser, whose grammar alone defines the language.

use std::io::Read;

use bumpalo::Bump;

use super::ast::{Expr, Form, Literal, LiteralKind, Name, QualifiedName, SExpr, SortExpr, Span};
use super::lexer::Token;
use super::reader::{SpannedToken, TICKS_PER_TOKEN};
use super::{ScriptError, ScriptReader};
use crate::stack::ensure_stack;

pub(super) enum FastParseError {
    /// The input is outside the subset that this parser accepts.
    Unsupported,
    /// A lexical error or an exceeded limit, which the LR parser need not confirm.
    Script(ScriptError),
}

type FastParseResult<T> = Result<T, FastParseError>;

/// Parses a term and the closing parenthesis of its command.
pub(super) fn parse_final_term<'a>(
    reader: &mut ScriptReader<impl Read>,
    arena: &'a Bump,
) -> FastParseResult<Expr<'a>> {
    let mut parser = FastParser { reader, arena, operand_stack: Vec::new() };
    parser.parse_and_close(FastParser::parse_next_term)
}

struct FastParser<'r, 'a, R> {
    reader: &'r mut ScriptReader<R>,
    arena: &'a Bump,
    /// The operands parsed so far of all enclosing applications.
    operand_stack: Vec<Expr<'a>>,
}

impl<'a, R: Read> FastParser<'_, 'a, R> {
    #[inline(always)]
    fn next_token(&mut self) -> FastParseResult<SpannedToken> {
        self.reader.next_token().ok_or(FastParseError::Unsupported)?.map_err(FastParseError::Script)
    }

    fn charge_tokens(&self, token_count: usize) -> FastParseResult<()> {
        let ticks = token_count as u64 * TICKS_PER_TOKEN;
        self.reader.source().charge_ticks(ticks).map_err(FastParseError::Script)
    }

    /// Runs `parse_item`, then consumes a closing parenthesis.
    #[inline]
    fn parse_and_close<T>(
        &mut self,
        parse_item: impl FnOnce(&mut Self) -> FastParseResult<T>,
    ) -> FastParseResult<T> {
        let item = parse_item(self)?;
        match self.next_token()? {
            (_, Token::Close, _) => Ok(item),
            _ => Err(FastParseError::Unsupported),
        }
    }

    #[inline]
    fn parse_name(&mut self) -> FastParseResult<Name> {
        match self.next_token()? {
            (offset, Token::Symbol(symbol), _) => Ok(Name { symbol, offset }),
            _ => Err(FastParseError::Unsupported),
        }
    }

    /// Parses one or more items with `parse_item`, and the closing parenthesis.
    #[inline]
    fn parse_list<T: Copy>(
        &mut self,
        parse_item: impl Fn(&mut Self, SpannedToken) -> FastParseResult<T>,
    ) -> FastParseResult<&'a [T]> {
        let mut items = bumpalo::collections::Vec::new_in(self.arena);
        loop {
            match self.next_token()? {
                (_, Token::Close, _) if items.is_empty() => {
                    return Err(FastParseError::Unsupported);
                }
                (_, Token::Close, _) => return Ok(items.into_bump_slice()),
                first_token => items.push(parse_item(self, first_token)?),
            }
            self.charge_tokens(2)?;
        }
    }

    /// Parses `((name value) …)`, each value with `parse_value`.
    #[inline]
    fn parse_bindings<T: Copy>(
        &mut self,
        parse_value: impl Fn(&mut Self) -> FastParseResult<T>,
    ) -> FastParseResult<&'a [(Name, T)]> {
        let (_, Token::Open, _) = self.next_token()? else {
            return Err(FastParseError::Unsupported);
        };
        self.parse_list(|parser, (_, token, _)| match token {
            Token::Open => Ok((parser.parse_name()?, parser.parse_and_close(&parse_value)?)),
            _ => Err(FastParseError::Unsupported),
        })
    }

    fn parse_next_term(&mut self) -> FastParseResult<Expr<'a>> {
        let first_token = self.next_token()?;
        self.parse_term(first_token)
    }

    #[inline(always)]
    fn parse_term(&mut self, first_token: SpannedToken) -> FastParseResult<Expr<'a>> {
        match first_token {
            (offset, Token::Symbol(symbol), _) => Ok(Expr::Name(Name { symbol, offset })),
            (offset, Token::Open, _) => {
                Ok(Expr::Compound(offset, ensure_stack(|| self.parse_compound())?))
            }
            _ => parse_literal(first_token).map(Expr::Literal),
        }
    }

    fn parse_compound(&mut self) -> FastParseResult<&'a Form<'a>> {
        let (offset, head, _) = self.next_token()?;
        let form = match head {
            Token::Symbol(symbol) => Form::Call(Name { symbol, offset }, self.parse_operands()?),
            Token::Let => Form::Let(
                self.parse_bindings(Self::parse_next_term)?,
                self.parse_and_close(Self::parse_next_term)?,
            ),
            Token::Forall => Form::Forall(
                self.parse_bindings(Self::parse_next_sort)?,
                self.parse_and_close(Self::parse_next_term)?,
            ),
            Token::Exists => Form::Exists(
                self.parse_bindings(Self::parse_next_sort)?,
                self.parse_and_close(Self::parse_next_term)?,
            ),
            Token::Open => {
                let (_, head_token, _) = self.next_token()?;
                match (self.parse_qualified_name(head_token)?, self.parse_operands()?) {
                    (_, []) => return Err(FastParseError::Unsupported),
                    (head, operands) => Form::QualifiedCall(head, operands),
                }
            }
            head_token => Form::QualifiedCall(self.parse_qualified_name(head_token)?, &[]),
        };
        Ok(self.arena.alloc(form))
    }

    #[inline(always)]
    fn parse_operands(&mut self) -> FastParseResult<&'a [Expr<'a>]> {
        let stack_base = self.operand_stack.len();
        loop {
            let operand = match self.next_token()? {
                (_, Token::Close, _) => break,
                first_token => self.parse_term(first_token)?,
            };
            self.operand_stack.push(operand);
        }
        let operands = self.arena.alloc_slice_copy(&self.operand_stack[stack_base..]);
        self.operand_stack.truncate(stack_base);
        self.charge_tokens(operands.len() + 2)?;
        Ok(operands)
    }

    fn parse_qualified_name(
        &mut self,
        head_token: Token,
    ) -> FastParseResult<&'a QualifiedName<'a>> {
        Ok(self.arena.alloc(match head_token {
            Token::Underscore => QualifiedName {
                name: self.parse_name()?,
                indices: self.parse_indices()?,
                sort: None,
            },
            Token::As => {
                let name = self.parse_name()?;
                let sort = self.parse_and_close(Self::parse_next_sort)?;
                QualifiedName { name, indices: &[], sort: Some(sort) }
            }
            _ => return Err(FastParseError::Unsupported),
        }))
    }

    fn parse_indices(&mut self) -> FastParseResult<&'a [SExpr<'a>]> {
        self.parse_list(|_, index| match index {
            (offset, Token::Symbol(symbol), _) => Ok(SExpr::Name(Name { symbol, offset })),
            _ => parse_literal(index).map(SExpr::Literal),
        })
    }

    #[inline]
    fn parse_next_sort(&mut self) -> FastParseResult<SortExpr<'a>> {
        let first_token = self.next_token()?;
        self.parse_sort(first_token)
    }

    #[inline]
    fn parse_sort(&mut self, first_token: SpannedToken) -> FastParseResult<SortExpr<'a>> {
        match first_token {
            (offset, Token::Symbol(symbol), _) => Ok(SortExpr::Name(Name { symbol, offset })),
            (_, Token::Open, _) => ensure_stack(|| self.parse_compound_sort()),
            _ => Err(FastParseError::Unsupported),
        }
    }

    fn parse_compound_sort(&mut self) -> FastParseResult<SortExpr<'a>> {
        let arena = self.arena;
        match self.next_token()? {
            (_, Token::Underscore, _) => {
                Ok(SortExpr::Indexed(arena.alloc((self.parse_name()?, self.parse_indices()?))))
            }
            (offset, Token::Symbol(symbol), _) => Ok(SortExpr::Applied(
                arena.alloc((Name { symbol, offset }, self.parse_list(Self::parse_sort)?)),
            )),
            _ => Err(FastParseError::Unsupported),
        }
    }
}

#[inline]
fn parse_literal((start, token, end): SpannedToken) -> FastParseResult<Literal> {
    let kind = match token {
        Token::Numeral => LiteralKind::Numeral,
        Token::Constant(kind) => kind,
        _ => return Err(FastParseError::Unsupported),
    };
    Ok(Literal { kind, span: Span { start, end } })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MUTATION_TOKENS: [&str; 16] = [
        "(", "(", ")", ")", "x", "|a b|", "7", "#x0f", "1.5", "let", "forall", "_", "as", "!",
        ":k", "0x",
    ];
    const VALID_TERM: &str = "( forall ( ( x Int ) ( m ( Array ( _ BitVec 8 ) Int ) ) ) \
        ( let ( ( y ( + x 1 ) ) ) ( => ( P ( ( _ extract 1 0 ) ( _ bv3 8 ) ) ( as nil L ) ( q ) ) \
        ( exists ( ( z Real ) ) ( = ( ( as const A ) 1.5 ) #b01 ) ) ) ) )";

    fn format_parse_result(text: &str, is_fast_parser_enabled: bool) -> String {
        let mut reader = ScriptReader::new(text.as_bytes());
        let arena = Bump::new();
        reader.is_fast_parser_enabled = is_fast_parser_enabled;
        format!("{:?} {:?}", reader.read_command(&arena), reader.read_command(&arena))
    }

    #[test]
    fn parses_common_term_without_fallback() {
        let text = format!("{VALID_TERM} )");
        let arena = Bump::new();
        assert!(parse_final_term(&mut ScriptReader::new(text.as_bytes()), &arena).is_ok());
    }

    #[test]
    fn matches_grammar_on_mutated_terms() {
        let mut rng = fastrand::Rng::with_seed(1);
        for iteration in 0..5000 {
            let mut tokens: Vec<&str> = VALID_TERM.split(' ').collect();
            for _ in 0..iteration % 4 {
                let start_index = rng.usize(..tokens.len() - 3);
                let removed_count = rng.usize(..4);
                tokens.splice(
                    start_index..start_index + removed_count,
                    rng.choice(MUTATION_TOKENS).filter(|_| rng.bool()),
                );
            }
            let text = format!("(assert {}) (exit)", tokens.join(" "));
            assert_eq!(
                format_parse_result(&text, true),
                format_parse_result(&text, false),
                "{text}"
            );
        }
    }
}
