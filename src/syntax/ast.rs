//! The abstract syntax tree of one command. Its nodes are allocated in an arena, and its offsets
//! refer to the [`SourceBuffer`](super::SourceBuffer).

use std::ops::{Add, Sub};

/// A byte offset in the source buffer, valid until the next command is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offset(u32);

impl Offset {
    pub const ZERO: Offset = Offset(0);

    /// Converts the buffer index `index`, which the limit on a command's length keeps within `u32`.
    #[inline]
    pub(super) fn from_index(index: usize) -> Offset {
        Offset(index as u32)
    }

    #[inline]
    pub(super) fn to_index(self) -> usize {
        self.0 as usize
    }
}

impl Add<usize> for Offset {
    type Output = Offset;

    #[inline]
    fn add(self, byte_count: usize) -> Offset {
        Offset::from_index(self.to_index() + byte_count)
    }
}

impl Sub<usize> for Offset {
    type Output = Offset;

    #[inline]
    fn sub(self, byte_count: usize) -> Offset {
        Offset::from_index(self.to_index() - byte_count)
    }
}

/// An interned symbol or keyword. `|a|` and `a` are interned as the same symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub(super) u32);

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Offset,
    pub end: Offset,
}

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub offset: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    Numeral,
    Decimal,
    Hexadecimal,
    Binary,
    String,
}

#[derive(Clone, Copy, Debug)]
pub struct Literal {
    pub kind: LiteralKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    /// An `assert`, or a `rule` if the options are present.
    Assert(Expr<'a>, Option<RuleOptions>),
    /// A `check-sat` or one of its variants, with the assumptions.
    CheckSat(&'a [SpannedExpr<'a>]),
    DeclareDatatype(Name, DatatypeDecl<'a>),
    /// The datatype names with their arities, then the definitions. In the syntax before SMT-LIB
    /// 2.6, the first list has the sort parameters, and each definition starts with its name.
    DeclareDatatypes(&'a [(Name, Option<Span>)], &'a [DatatypeDecl<'a>]),
    DeclareFun(Name, &'a [SortExpr<'a>], SortExpr<'a>),
    DeclareRel(Name, &'a [SortExpr<'a>]),
    DeclareSort(Name),
    DeclareVar(Name, SortExpr<'a>),
    DefineFun(Name, &'a [(Name, SortExpr<'a>)], SortExpr<'a>, Expr<'a>),
    /// The signatures, then the bodies. `define-fun-rec` has one of each.
    DefineFunsRec(&'a [&'a Signature<'a>], &'a [Expr<'a>]),
    DefineSort(Name, &'a [Name], SortExpr<'a>),
    Echo(Span),
    Exit,
    GetAssertions,
    GetInfo(Name),
    GetModel,
    GetOption(Name),
    GetProof,
    GetTrace,
    GetUnsatAssumptions,
    GetUnsatCore,
    GetValue(&'a [SpannedExpr<'a>]),
    Pop(Option<Span>),
    Push(Option<Span>),
    Query(Expr<'a>, &'a [Attribute<'a>]),
    CheckCtl(Ctl<'a>),
    Reset,
    ResetAssertions,
    SetInfo,
    SetLogic(Name),
    SetOption(Attribute<'a>),
    /// A command whose arguments were skipped without parsing.
    Unparsed,
}

/// The arguments of a `rule` after its formula.
#[derive(Clone, Copy, Debug, Default)]
pub struct RuleOptions {
    pub name: Option<Name>,
    /// The recursion bound, a numeral.
    pub bound: Option<Span>,
}

/// The signature of a recursive function.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    pub name: Name,
    pub parameters: &'a [(Name, SortExpr<'a>)],
    pub result: SortExpr<'a>,
}

/// An expression with its source span, so that a response can echo it verbatim.
#[derive(Clone, Copy, Debug)]
pub struct SpannedExpr<'a> {
    pub span: Span,
    pub expr: Expr<'a>,
}

/// `(predicate variables…) formula :fair constraint …`
#[derive(Clone, Copy, Debug)]
pub struct Ctl<'a> {
    pub predicate: Name,
    pub variables: &'a [Name],
    pub formula: Expr<'a>,
    pub options: &'a [(Name, Expr<'a>)],
}

#[derive(Clone, Copy, Debug)]
pub enum Expr<'a> {
    Name(Name),
    Literal(Literal),
    Compound(Offset, &'a Form<'a>),
}

impl Expr<'_> {
    /// Returns the offset of the first byte of the expression.
    pub fn get_offset(&self) -> Offset {
        match *self {
            Expr::Name(Name { offset, .. }) | Expr::Compound(offset, _) => offset,
            Expr::Literal(literal) => literal.span.start,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    Call(Name, &'a [Expr<'a>]),
    QualifiedCall(&'a QualifiedName<'a>, &'a [Expr<'a>]),
    Let(&'a [(Name, Expr<'a>)], Expr<'a>),
    Forall(&'a [(Name, SortExpr<'a>)], Expr<'a>),
    Exists(&'a [(Name, SortExpr<'a>)], Expr<'a>),
    /// A lambda and its arguments, which are empty unless it is applied.
    Lambda(&'a LambdaExpr<'a>, &'a [Expr<'a>]),
    Match(Expr<'a>, &'a [&'a Case<'a>]),
    Annotated(Expr<'a>, &'a [Attribute<'a>]),
}

/// `(name ((variable sort)…) body)`, which is valid only if `name` is `lambda`.
#[derive(Clone, Copy, Debug)]
pub struct LambdaExpr<'a> {
    pub name: Name,
    pub binders: &'a [(Name, SortExpr<'a>)],
    pub body: Expr<'a>,
}

/// `(_ name index…)`, `(as name sort)` or `(as (_ name index…) sort)`.
#[derive(Clone, Copy, Debug)]
pub struct QualifiedName<'a> {
    pub name: Name,
    pub indices: &'a [SExpr<'a>],
    pub sort: Option<SortExpr<'a>>,
}

/// A case of a `match`. Without `fields`, `head` is a constructor if one has that name, and
/// otherwise a variable. `None` represents the wildcard `_`.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub head: Option<Name>,
    pub fields: Option<&'a [Option<Name>]>,
    pub body: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum SortExpr<'a> {
    Name(Name),
    Indexed(&'a (Name, &'a [SExpr<'a>])),
    Applied(&'a (Name, &'a [SortExpr<'a>])),
}

impl SortExpr<'_> {
    /// Returns the outermost sort symbol.
    pub fn get_head(&self) -> Name {
        match *self {
            SortExpr::Name(name)
            | SortExpr::Indexed(&(name, _))
            | SortExpr::Applied(&(name, _)) => name,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DatatypeDecl<'a> {
    pub parameters: &'a [Name],
    pub constructors: &'a [ConstructorDecl<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct ConstructorDecl<'a> {
    pub name: Name,
    pub fields: &'a [(Name, SortExpr<'a>)],
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub key: Name,
    pub value: Option<SExpr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum SExpr<'a> {
    Name(Name),
    Keyword(Name),
    Literal(Literal),
    /// A reserved word, such as `_` or `let`.
    Reserved(Span),
    List(&'a [SExpr<'a>]),
}
