//! Parses the values in solver responses, directed by their expected sorts.
//!
//! A value is converted exactly or rejected with `None`; it is never approximated.

use std::cell::Cell;

use super::array_value::build_store_chain;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::syntax::ast::{Offset, SExpr};
use crate::syntax::{SourceBuffer, check_literal_length};
use crate::term::{NamingScheme, Op, Sort, SortKind, Term, TermList, TermPrinter, TermStore};

pub struct ResponseParser<'s> {
    source: &'s SourceBuffer,
}

/// The bindings of one `let`, `lambda` or model.
#[derive(Default)]
struct Scope<'a> {
    bindings: Vec<Binding<'a>>,
    parent: Option<&'a Scope<'a>>,
    /// Whether the bindings are the definitions of a model, which may refer to each other.
    is_model: bool,
}

impl<'a> Scope<'a> {
    /// Returns the innermost scope that binds `name`, and the binding.
    fn find_binding(&self, name: &str) -> Option<(&Scope<'a>, &Binding<'a>)> {
        std::iter::successors(Some(self), |scope| scope.parent).find_map(|defining_scope| {
            Some((
                defining_scope,
                defining_scope.bindings.iter().find(|binding| binding.name == name)?,
            ))
        })
    }
}

/// A named expression. `body` is parsed lazily, since its sort is known only at the first use.
struct Binding<'a> {
    name: &'a str,
    parameters: &'a [SExpr<'a>],
    body: &'a SExpr<'a>,
    is_visited: Cell<bool>,
    value: Cell<Option<Term>>,
}

impl<'a> Binding<'a> {
    fn new(name: &'a str, parameters: &'a [SExpr<'a>], body: &'a SExpr<'a>) -> Binding<'a> {
        Binding { name, parameters, body, is_visited: Cell::new(false), value: Cell::new(None) }
    }
}

impl<'s> ResponseParser<'s> {
    pub fn new(source: &'s SourceBuffer) -> ResponseParser<'s> {
        ResponseParser { source }
    }

    /// Returns the text of `expression` if it is a symbol, a keyword or a reserved word.
    pub fn get_symbol_text(&self, expression: &SExpr) -> Option<&'s str> {
        match *expression {
            SExpr::Name(name) | SExpr::Keyword(name) => Some(self.source.get_name(name.symbol)),
            SExpr::Reserved(span) => Some(self.source.get_text(span)),
            _ => None,
        }
    }

    /// Returns the text of an atom, or a placeholder for a list.
    pub fn format_atom(&self, expression: &SExpr) -> &'s str {
        match *expression {
            SExpr::Literal(literal) => self.source.get_text(literal.span),
            _ => self.get_symbol_text(expression).unwrap_or("(…)"),
        }
    }

    /// Returns an abbreviation of `expression` for an error message, at most 200 characters long.
    pub fn format_excerpt(&self, expression: &SExpr) -> String {
        let format_item = |item: &SExpr| self.format_atom(item);
        let text = match expression {
            SExpr::List(items) => {
                format!("({})", items.iter().map(format_item).collect::<Vec<_>>().join(" "))
            }
            _ => format_item(expression).to_owned(),
        };
        text.chars().take(200).collect()
    }

    /// Parses `pairs`, the `get-value` response for `requested_terms`. Returns `None` if it is
    /// malformed, and a `None` element for each unsupported value.
    pub fn parse_values(
        &self,
        terms: &mut TermStore,
        pairs: &SExpr,
        requested_terms: &[Term],
    ) -> Option<Vec<Option<Term>>> {
        let SExpr::List(pairs) = pairs else { return None };
        let parse_pair = |(pair, &term): (&SExpr, &Term)| {
            let SExpr::List([_, expression]) = pair else { return None };
            let sort = terms.get_sort(term);
            Some(parse_checked_value(terms, sort, |terms| {
                self.parse_term(terms, expression, sort, &Scope::default())
            }))
        };
        (pairs.len() == requested_terms.len())
            .then(|| pairs.iter().zip(requested_terms).map(parse_pair).collect())?
    }

    /// Returns the value of `variable` in `model`, a `get-model` response, which also defines the
    /// functions that `as-array` refers to.
    pub fn parse_model_value(
        &self,
        terms: &mut TermStore,
        model: &SExpr,
        variable: Term,
    ) -> Option<Term> {
        let SExpr::List(definitions) = model else { return None };
        let bindings = definitions.iter().filter_map(|definition| match definition {
            SExpr::List([_define, name, SExpr::List(parameters), _sort, body]) => {
                Some(Binding::new(self.get_symbol_text(name)?, parameters, body))
            }
            _ => None,
        });
        let scope = Scope { bindings: bindings.collect(), parent: None, is_model: true };
        let name = TermPrinter::new(terms, NamingScheme::Solver).format_term(variable);
        let sort = terms.get_sort(variable);
        parse_checked_value(terms, sort, |terms| self.resolve_name(terms, &name, sort, &scope))
    }

    fn parse_term(
        &self,
        terms: &mut TermStore,
        expression: &SExpr,
        sort: Sort,
        scope: &Scope,
    ) -> Option<Term> {
        let term = ensure_stack(|| match expression {
            SExpr::Literal(literal) => {
                let constant = self.source.parse_constant(terms, *literal).ok()?;
                let needs_real_coercion =
                    (terms.get_sort(constant), sort) == (Sort::INT, Sort::REAL);
                Some(if needs_real_coercion { terms.make_to_real(constant) } else { constant })
            }
            SExpr::List([head, args @ ..]) => {
                self.parse_special_form(terms, head, args, sort, scope)
            }
            _ => (self.resolve_name(terms, self.get_symbol_text(expression)?, sort, scope))
                .or_else(|| self.parse_special_form(terms, expression, &[], sort, scope)),
        })?;
        (terms.get_sort(term) == sort).then_some(term)
    }

    /// Returns the term of `sort` that `name` is bound to in `scope`. A function becomes an array.
    fn resolve_name(
        &self,
        terms: &mut TermStore,
        name: &str,
        sort: Sort,
        scope: &Scope,
    ) -> Option<Term> {
        let (defining_scope, binding) = scope.find_binding(name)?;
        // Visiting each binding once also terminates on a recursive definition.
        if !binding.is_visited.replace(true) {
            let body_scope =
                if defining_scope.is_model { defining_scope } else { defining_scope.parent? };
            binding.value.set(match binding.parameters {
                [] => self.parse_term(terms, binding.body, sort, body_scope),
                parameters => self.parse_lambda(terms, parameters, binding.body, sort, body_scope),
            });
        }
        binding.value.get()
    }

    fn parse_lambda(
        &self,
        terms: &mut TermStore,
        parameters: &[SExpr],
        body: &SExpr,
        sort: Sort,
        scope: &Scope,
    ) -> Option<Term> {
        let ([SExpr::List([name, _])], SortKind::Array(index_sort, element_sort)) =
            (parameters, terms.sorts.get_kind(sort))
        else {
            return None;
        };
        let index = terms.make_fresh_variable(index_sort);
        let parameter = Binding::new(self.get_symbol_text(name)?, &[], name);
        parameter.is_visited.set(true);
        parameter.value.set(Some(index));
        let inner_scope = Scope { bindings: vec![parameter], parent: Some(scope), is_model: false };
        let element = self.parse_term(terms, body, element_sort, &inner_scope)?;
        build_store_chain(terms, sort, index, element)
    }

    /// Parses a `let`, a `lambda`, a sort annotation or an indexed identifier. Any other `head` is
    /// parsed as a function application.
    fn parse_special_form(
        &self,
        terms: &mut TermStore,
        head: &SExpr,
        args: &[SExpr],
        sort: Sort,
        scope: &Scope,
    ) -> Option<Term> {
        let name = match head {
            SExpr::List([_as, name, _sort]) => self.get_symbol_text(name)?,
            _ => self.get_symbol_text(head)?,
        };
        match (name, args) {
            ("let", [SExpr::List(pairs), body]) => {
                let bindings = pairs.iter().map(|pair| match pair {
                    SExpr::List([name, expression]) => {
                        Some(Binding::new(self.get_symbol_text(name)?, &[], expression))
                    }
                    _ => None,
                });
                let bindings = bindings.collect::<Option<_>>()?;
                let inner_scope = Scope { bindings, parent: Some(scope), is_model: false };
                self.parse_term(terms, body, sort, &inner_scope)
            }
            ("lambda", [SExpr::List(parameters), body]) => {
                self.parse_lambda(terms, parameters, body, sort, scope)
            }
            ("as", [constant, _sort]) => self.parse_term(terms, constant, sort, scope),
            ("_", [kind, function]) if self.get_symbol_text(kind) == Some("as-array") => {
                self.resolve_name(terms, self.get_symbol_text(function)?, sort, scope)
            }
            ("_", [digits, _width]) if terms.sorts.get_bv_width(sort).is_some() => {
                let digits = check_literal_length(
                    Offset::ZERO,
                    self.get_symbol_text(digits)?.strip_prefix("bv")?,
                )
                .ok()?;
                Some(terms.make_numeral(Rational::from_digits(digits, 10)?, sort))
            }
            _ => self.parse_application(terms, name, args, sort, scope),
        }
    }

    fn parse_application(
        &self,
        terms: &mut TermStore,
        name: &str,
        args: &[SExpr],
        sort: Sort,
        scope: &Scope,
    ) -> Option<Term> {
        let parse_operands = |terms: &mut TermStore, sorts: &[Sort]| -> Option<TermList> {
            let operands = args
                .iter()
                .zip(sorts)
                .map(|(arg, &arg_sort)| self.parse_term(terms, arg, arg_sort, scope));
            (args.len() == sorts.len()).then(|| operands.collect())?
        };
        let (op, sorts) = match (name, terms.sorts.get_kind(sort)) {
            ("true" | "false", SortKind::Bool) => return Some((name == "true").into()),
            ("-", SortKind::Int | SortKind::Real) => {
                let magnitude = parse_operands(terms, &[sort])?[0];
                return Some(terms.make_scaled(&Rational::MINUS_ONE, magnitude));
            }
            ("/", SortKind::Real) => (Op::Div, vec![sort; 2]),
            ("not", SortKind::Bool) => (Op::Not, vec![sort]),
            ("and", SortKind::Bool) => (Op::And, vec![sort; args.len()]),
            ("or", SortKind::Bool) => (Op::Or, vec![sort; args.len()]),
            ("=", SortKind::Bool) => {
                (Op::Eq, vec![self.infer_equality_sort(terms, args, scope)?; 2])
            }
            ("ite", _) => (Op::Ite, vec![Sort::BOOL, sort, sort]),
            ("const", SortKind::Array(_, element)) => (Op::ConstArray(sort), vec![element]),
            ("store", SortKind::Array(index, element)) => (Op::Store, vec![sort, index, element]),
            (_, SortKind::Datatype(_)) => {
                let index = name.strip_prefix(&format!("c{}_", sort.index()))?.parse().ok()?;
                let constructor = terms.sorts.iter_constructors(sort).nth(index)?;
                let fields = terms.sorts.get_constructor(constructor).fields.iter();
                (Op::Constructor(constructor), fields.map(|field| field.sort).collect())
            }
            _ => return None,
        };
        let operands = parse_operands(terms, &sorts)?;
        Some(terms.make_app(op, &operands))
    }

    /// Returns the sort of the equality between `sides`. In a value, one side is a function
    /// parameter, whose sort is known.
    fn infer_equality_sort(
        &self,
        terms: &TermStore,
        sides: &[SExpr],
        scope: &Scope,
    ) -> Option<Sort> {
        sides.iter().find_map(|side| {
            let (_, binding) = scope.find_binding(self.get_symbol_text(side)?)?;
            Some(terms.get_sort(binding.value.get()?))
        })
    }
}

/// Returns the result of `parse` if it is a value of `sort` within the size limit for constants.
fn parse_checked_value(
    terms: &mut TermStore,
    sort: Sort,
    parse: impl FnOnce(&mut TermStore) -> Option<Term>,
) -> Option<Term> {
    terms.enable_constant_limit();
    let term = parse(terms);
    terms.disable_constant_limit().ok()?;
    term.filter(|&term| terms.get_sort(term) == sort && terms.is_value(term))
}
