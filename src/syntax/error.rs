//! The errors of reading and elaborating a script.
//!
//! A [`ScriptError`] is two words, because it is part of the result of every token and term.
//! Sorts are stored as text, since a failed command's sorts are removed from the term store.

use std::fmt;
use std::sync::Arc;

use thiserror::Error;

use super::ast::Offset;
use super::command_error::CommandError;
use super::limits::{
    MAX_BIT_WIDTH, MAX_COMMAND_BYTES, MAX_DATATYPE_MEMBERS, MAX_EXPONENT, MAX_INSTANCE_DEPTH,
    MAX_LITERAL_LENGTH, MAX_NESTING_DEPTH, MAX_SORT_SIZE,
};
use crate::error::SolveError;
use crate::term::{ConstantTooLarge, QuotedSymbol};

/// The length in bytes above which a message is truncated. A quoted name can have any length.
const MAX_MESSAGE_LENGTH: usize = 1000;

pub type ScriptResult<T> = Result<T, ScriptError>;

/// The cause and the location of a rejected command.
#[derive(Debug)]
pub struct ScriptError {
    /// [`SourceBuffer::get_position`](super::SourceBuffer::get_position) converts it to a line and
    /// a column.
    pub offset: Offset,
    pub kind: Box<ScriptErrorKind>,
}

/// Returns `Err` with an error of `kind` at `offset`.
pub fn make_script_error<T>(offset: Offset, kind: impl Into<ScriptErrorKind>) -> ScriptResult<T> {
    Err(ScriptError::new(offset, kind))
}

impl ScriptError {
    #[cold]
    pub(super) fn new(offset: Offset, kind: impl Into<ScriptErrorKind>) -> ScriptError {
        ScriptError { offset, kind: Box::new(kind.into()) }
    }

    /// Returns whether the command must not be forwarded to an external solver, because it exceeds
    /// a size limit, is not UTF-8 or is incomplete.
    pub fn is_fatal(&self) -> bool {
        match &*self.kind {
            ScriptErrorKind::Limit(error) => {
                !matches!(error, LimitError::InstanceDepth { .. } | LimitError::NumeralRange { .. })
            }
            ScriptErrorKind::Syntax(error) => matches!(
                error,
                SyntaxError::InvalidUtf8
                    | SyntaxError::WideEncoding
                    | SyntaxError::UnclosedParenthesis
                    | SyntaxError::UnterminatedString
                    | SyntaxError::UnterminatedQuotedSymbol
            ),
            _ => false,
        }
    }

    /// Returns the uninterpreted sort or recursive function whose use is the cause, if any.
    pub(super) fn as_unsupported_symbol(&self) -> Option<&Arc<UnsupportedSymbol>> {
        match &*self.kind {
            ScriptErrorKind::Unsupported(UnsupportedError::Symbol(symbol)) => Some(symbol),
            _ => None,
        }
    }

    pub(super) fn is_unsupported_use(&self) -> bool {
        self.as_unsupported_symbol().is_some()
    }
}

/// Writes the message without its position, and elides the middle of an overlong one.
impl fmt::Display for ScriptError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let message = self.kind.to_string();
        if message.len() <= MAX_MESSAGE_LENGTH {
            return formatter.write_str(&message);
        }
        let prefix_end = message.floor_char_boundary(MAX_MESSAGE_LENGTH / 2);
        let suffix_start = message.floor_char_boundary(message.len() - MAX_MESSAGE_LENGTH / 2);
        write!(formatter, "{}…{}", &message[..prefix_end], &message[suffix_start..])
    }
}

#[derive(Debug, Error)]
pub enum ScriptErrorKind {
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error(transparent)]
    Symbol(#[from] SymbolError),
    #[error(transparent)]
    Sort(#[from] SortError),
    #[error(transparent)]
    Arity(#[from] ArityError),
    #[error(transparent)]
    Declaration(#[from] DeclarationError),
    #[error(transparent)]
    Temporal(#[from] TemporalError),
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error(transparent)]
    Unsupported(#[from] UnsupportedError),
    /// A time, memory or tick limit expired, or the solver was interrupted.
    #[error(transparent)]
    SolverLimit(#[from] SolveError),
    #[error(transparent)]
    Command(#[from] CommandError),
}

/// Text that does not lex or parse, or a malformed construct.
#[derive(Debug, Error)]
pub enum SyntaxError {
    #[error("invalid UTF-8 sequence")]
    InvalidUtf8,
    #[error("invalid encoding: expected UTF-8, found what appears to be UTF-16 or UTF-32")]
    WideEncoding,
    #[error("invalid token: expected a symbol or a literal, found {found}")]
    InvalidToken { found: String },
    #[error("invalid symbol {name}: a symbol cannot contain | or \\")]
    InvalidSymbol { name: Arc<str> },
    #[error("expected {expected}, found {found}")]
    UnexpectedText { expected: String, found: String },
    #[error("unexpected end of the expression")]
    UnexpectedEnd,
    #[error("unmatched closing parenthesis")]
    UnmatchedParenthesis,
    #[error("unclosed parenthesis: expected ')', found end of input")]
    UnclosedParenthesis,
    #[error("unterminated string literal: expected a closing quote, found end of input")]
    UnterminatedString,
    #[error("unterminated quoted symbol: expected '|', found end of input")]
    UnterminatedQuotedSymbol,
    #[error("unknown command {name}{}", format_suggestion(*.suggestion))]
    UnknownCommand { name: Arc<str>, suggestion: Option<&'static str> },
    #[error("invalid indices for {name}: expected {}", format_count(*.expected_count, "numeral"))]
    InvalidIndices { name: Arc<str>, expected_count: usize },
    #[error(
        "invalid indices for {name}: expected an integer bound and {}",
        format_count(*.coefficient_count, "coefficient")
    )]
    InvalidPseudoBooleanIndices { name: Arc<str>, coefficient_count: usize },
    #[error("non-exhaustive match: missing case for constructor {constructor}")]
    NonExhaustiveMatch { constructor: Arc<str> },
}

impl SyntaxError {
    /// Returns the error for the text `found` where the grammar requires `expected`.
    pub(super) fn from_unexpected_text(expected: &str, found: &str) -> SyntaxError {
        SyntaxError::UnexpectedText { expected: expected.into(), found: format_excerpt(found) }
    }
}

/// A name that resolves to no declaration, or to several.
#[derive(Debug, Error)]
pub enum SymbolError {
    #[error("{name} is not declared")]
    Undeclared { name: Arc<str> },
    #[error("unknown sort {name}")]
    UnknownSort { name: Arc<str> },
    #[error("unknown indexed function {name}")]
    UnknownIndexedFunction { name: Arc<str> },
    #[error("expected a function, found the variable {name}")]
    VariableApplied { name: Arc<str> },
    #[error("{name} is not a constructor of {sort}")]
    UnknownConstructor { name: Arc<str>, sort: String },
    #[error("no overload of {name} matches the argument sorts ({})", .argument_sorts.join(" "))]
    NoMatchingOverload { name: Arc<str>, argument_sorts: Vec<String> },
    #[error("{name} is ambiguous; qualify it with (as {name} SORT)")]
    Ambiguous { name: Arc<str> },
}

/// An ill-sorted term.
#[derive(Debug, Error)]
pub enum SortError {
    /// `expected` is a sort, or a class of sorts such as "an array".
    #[error("sort mismatch in {context}: expected {expected}, found {found}")]
    Mismatch { context: SortContext, expected: String, found: String },
    #[error("const requires an array sort: expected (as const (Array …))")]
    MissingArraySort,
    #[error("invalid indices for extract: expected {width} > high >= low, found {high} and {low}")]
    InvalidBitRange { high: u32, low: u32, width: u32 },
    #[error("bit index {index} is out of range for a bit-vector of width {width}")]
    BitIndexOutOfRange { index: u32, width: u32 },
}

/// The syntactic position of an ill-sorted term.
#[derive(Debug, Error)]
pub enum SortContext {
    #[error("argument {} of {function}", .index + 1)]
    Argument { function: Arc<str>, index: usize },
    #[error("the formula")]
    Formula,
    #[error("the body of {function}")]
    FunctionBody { function: Arc<str> },
    #[error("the quantifier body")]
    QuantifierBody,
    #[error("the application of {function}")]
    Application { function: Arc<str> },
    #[error("the matched term")]
    MatchedTerm,
    #[error("the match case")]
    MatchCase,
    #[error("the value of {variable}")]
    AssignedValue { variable: String },
}

/// A list of the wrong length.
#[derive(Debug, Error)]
pub enum ArityError {
    #[error("wrong number of arguments for {name}: expected {expected}, found {found}")]
    Arguments { name: Arc<str>, expected: usize, found: usize },
    #[error("too few arguments for {name}: expected at least {minimum}, found {found}")]
    TooFewArguments { name: Arc<str>, minimum: usize, found: usize },
    #[error("wrong number of arguments for sort {name}: expected {expected}, found {found}")]
    SortArguments { name: Arc<str>, expected: usize, found: usize },
    #[error("wrong number of parameters for datatype {name}: expected {expected}, found {found}")]
    DatatypeParameters { name: Arc<str>, expected: usize, found: usize },
    #[error("wrong number of fields in the pattern for {name}: expected {expected}, found {found}")]
    PatternFields { name: Arc<str>, expected: usize, found: usize },
    #[error("wrong number of datatype definitions: expected {expected}, found {found}")]
    DatatypeDefinitions { expected: usize, found: usize },
    #[error("wrong number of function bodies: expected {expected}, found {found}")]
    FunctionBodies { expected: usize, found: usize },
}

/// A redeclaration, or an invalid datatype declaration.
#[derive(Debug, Error)]
pub enum DeclarationError {
    #[error("{name} is already declared")]
    DuplicateSymbol { name: Arc<str> },
    #[error("the sort {name} is already declared")]
    DuplicateSort { name: Arc<str> },
    #[error("duplicate binding of the variable {name}")]
    DuplicateBinding { name: Arc<str> },
    #[error("{name} is a theory function for these argument sorts, and cannot be redefined")]
    TheoryRedefinition { name: Arc<str> },
    #[error("missing datatype name: expected (declare-datatypes ((NAME ARITY)) …)")]
    MissingDatatypeName,
    #[error("missing arity of the datatype {name}: expected ({name} ARITY)")]
    MissingDatatypeArity { name: Arc<str> },
    #[error("the datatype {name} is not well-founded: it has no finite value")]
    IllFoundedDatatype { name: Arc<str> },
}

/// An invalid CTL property.
#[derive(Debug, Error)]
pub enum TemporalError {
    #[error("{name} is not a declared predicate")]
    UndeclaredPredicate { name: Arc<str> },
    #[error("{name} is ambiguous: several of its overloads have arity {arity}")]
    AmbiguousPredicate { name: Arc<str>, arity: usize },
    #[error("a temporal operator cannot occur inside an atom or a quantifier")]
    NestedOperator,
    #[error("the CTL formula has a free variable that is not a parameter of the predicate")]
    FreeVariable,
    #[error("the uninterpreted symbol {name} cannot occur in a CTL formula")]
    UninterpretedSymbol { name: Arc<str> },
}

/// Input that exceeds one of the limits in `docs/reference.md`.
#[derive(Debug, Error)]
pub enum LimitError {
    #[error("command too long: expected at most {} MiB", MAX_COMMAND_BYTES >> 20)]
    CommandLength,
    #[error("nesting too deep: expected at most {MAX_NESTING_DEPTH} levels")]
    NestingDepth,
    #[error("literal too long: expected at most {MAX_LITERAL_LENGTH} digits, found {length}")]
    LiteralLength { length: usize },
    #[error("numeral {} is out of range", format_excerpt(.digits))]
    NumeralRange { digits: String },
    #[error("invalid bit-vector width: expected 1 to {MAX_BIT_WIDTH} bits, found {width}")]
    BitWidth { width: u64 },
    #[error(transparent)]
    ConstantSize(ConstantTooLarge),
    #[error("exponent too large: expected at most {MAX_EXPONENT} for a non-constant base")]
    Exponent,
    #[error("sort too large: expected at most {MAX_SORT_SIZE} sort symbols after alias expansion")]
    SortSize,
    #[error(
        "datatype {name} too large: expected at most {MAX_DATATYPE_MEMBERS} constructors, each \
         with at most {MAX_DATATYPE_MEMBERS} fields"
    )]
    DatatypeSize { name: Arc<str> },
    #[error("instantiation of the datatype {name} exceeds the depth limit of {MAX_INSTANCE_DEPTH}")]
    InstanceDepth { name: Arc<str> },
}

/// Valid input that is outside the supported fragment.
#[derive(Debug, Error)]
pub enum UnsupportedError {
    #[error("string literals are not supported in terms")]
    StringLiteral,
    #[error("the exponent of ** must be a constant")]
    NonConstantExponent,
    #[error(
        "the array that {name} defines cannot be eliminated: it must be an operand of select or =, \
         or equal a finite number of stores into another array"
    )]
    IrreducibleLambda { name: Arc<str> },
    #[error(
        "Horn clauses cannot use the {} {}, or a symbol that depends on it",
        .0.kind, QuotedSymbol(&.0.name)
    )]
    Symbol(Arc<UnsupportedSymbol>),
}

/// A symbol that a script may declare, but that its Horn clauses may not use.
#[derive(Debug)]
pub struct UnsupportedSymbol {
    pub kind: UnsupportedSymbolKind,
    pub name: Arc<str>,
}

#[derive(Debug, Error)]
pub enum UnsupportedSymbolKind {
    #[error("uninterpreted sort")]
    UninterpretedSort,
    #[error("recursive function")]
    RecursiveFunction,
}

/// Returns a prefix of `text` in quotes, with each control character replaced by `?`.
pub(super) fn format_excerpt(text: &str) -> String {
    const MAX_EXCERPT_LENGTH: usize = 40;
    let prefix: String = text.chars().take(MAX_EXCERPT_LENGTH).collect();
    format!("'{}'", prefix.replace(char::is_control, "?"))
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn format_suggestion(suggestion: Option<&str>) -> String {
    suggestion.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
