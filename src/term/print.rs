//! Prints terms and sorts as SMT-LIB, binding shared subterms with `let`.

mod index_tuples;
mod names;

use std::cell::OnceCell;
use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

pub use self::names::BV_TO_NAT_NAMES;
use self::names::DeclaredNames;
use super::{BvOp, ConstructorId, LinearForm, Op, Sort, SortKind, Term, TermStore};
use crate::rational::Rational;
use crate::stack::ensure_stack;

/// Selects the symbols that the printer uses for variables, functions and datatypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamingScheme {
    /// The names declared in the script, for responses.
    User,
    /// Names generated from ids, for an SMT solver: `v7`, `f2`, `D4`, `c4_0`, `s4_0_1`. They are
    /// unique, and need neither quotes nor sort parameters.
    Solver,
}

/// Displays a symbol, quoted as `|symbol|` unless it is a simple, unreserved symbol.
pub struct QuotedSymbol<'a>(pub &'a str);

impl fmt::Display for QuotedSymbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const RESERVED: [&str; 15] = [
            "!", "_", "as", "exists", "forall", "lambda", "let", "match", "par", "assert", "echo",
            "exit", "pop", "push", "reset",
        ];
        let is_simple_char = |c: char| c.is_ascii_alphanumeric() || "~!@$%^&*_-+=<>.?/".contains(c);
        let is_numeric = self.0.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        if self.0.is_empty()
            || is_numeric
            || !self.0.chars().all(is_simple_char)
            || RESERVED.contains(&self.0)
        {
            write!(f, "|{}|", self.0)
        } else {
            f.write_str(self.0)
        }
    }
}

/// Returns `text` as an SMT-LIB string literal.
pub fn quote_string(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

pub struct TermPrinter<'a> {
    terms: &'a TermStore,
    naming: NamingScheme,
    /// The `!` sequence in generated names, long enough to avoid collisions with declared names.
    name_separator: String,
    declared_names: OnceCell<DeclaredNames<'a>>,
    /// The numeric suffix of the generated name of each `(variable, tuple component index)`.
    variable_indices: FxHashMap<(Term, usize), usize>,
    variable_names: FxHashMap<Term, String>,
    let_indices: FxHashMap<Term, usize>,
    let_count: usize,
}

impl<'a> TermPrinter<'a> {
    pub fn new(terms: &'a TermStore, naming: NamingScheme) -> TermPrinter<'a> {
        let mut name_separator = String::from("!");
        if naming == NamingScheme::User {
            let constructors =
                terms.sorts.iter_datatypes().flat_map(|(_, datatype)| &datatype.constructors);
            let names = constructors
                .flat_map(|constructor| {
                    constructor.fields.iter().map(|field| &field.name).chain([&constructor.name])
                })
                .chain(terms.iter_functions().map(|function| &terms.get_function(function).name))
                .chain(terms.macro_names());
            let get_separator_length = |name: &str| {
                let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
                let prefix = stem.trim_end_matches('!');
                ["x", "a", "r", "s", "query"].contains(&prefix).then(|| stem.len() - prefix.len())
            };
            name_separator = "!"
                .repeat(names.filter_map(|name| get_separator_length(name)).max().unwrap_or(0) + 1);
        }
        TermPrinter {
            terms,
            naming,
            name_separator,
            declared_names: OnceCell::new(),
            variable_indices: FxHashMap::default(),
            variable_names: FxHashMap::default(),
            let_indices: FxHashMap::default(),
            let_count: 0,
        }
    }

    /// Returns a name that the script does not declare. `prefix` must be `r`, `s` or `query`.
    pub fn make_fresh_name(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}{}{index}", self.name_separator)
    }

    /// Resets the names of variables and `let` bindings, for a new closed formula.
    pub fn reset_variable_names(&mut self) {
        self.variable_indices.clear();
        self.variable_names.clear();
        self.let_count = 0;
    }

    /// Prints `variable` as `symbol`, which must not shadow another name. If `variable` is a
    /// constant array, `symbol` replaces its operator.
    pub fn set_variable_name(&mut self, variable: Term, symbol: String) {
        self.variable_names.insert(variable, symbol);
    }

    pub fn format_sort(&self, sort: Sort) -> String {
        match self.terms.sorts.get_kind(sort) {
            SortKind::Bool => "Bool".into(),
            SortKind::Int => "Int".into(),
            SortKind::Real => "Real".into(),
            SortKind::BitVec(width) => format!("(_ BitVec {width})"),
            SortKind::Array(index, element) => ensure_stack(|| {
                format!("(Array {} {})", self.format_sort(index), self.format_sort(element))
            }),
            SortKind::Datatype(_) if self.naming == NamingScheme::Solver => {
                format!("D{}", sort.index())
            }
            SortKind::Datatype(_) => {
                let datatype =
                    self.terms.sorts.get_datatype(sort).expect("sort must be a datatype");
                let arguments: Vec<_> =
                    datatype.arguments.iter().map(|&argument| self.format_sort(argument)).collect();
                match arguments[..] {
                    _ if datatype.is_index_tuple => arguments.join(" "),
                    [] => QuotedSymbol(&datatype.name).to_string(),
                    _ => format!("({} {})", QuotedSymbol(&datatype.name), arguments.join(" ")),
                }
            }
        }
    }

    /// Returns the sorted variable list for `variables`, such as `((x!0 Int) (x!1 Bool))`.
    pub fn format_binders(&mut self, variables: &[Term]) -> String {
        let mut binders = Vec::with_capacity(variables.len());
        for &variable in variables {
            let sort = [self.terms.get_sort(variable)];
            let sorts = self.get_component_sorts(variable).unwrap_or(&sort);
            for (index, &sort) in sorts.iter().enumerate() {
                let mut name = String::new();
                self.write_variable(&mut name, variable, index)
                    .expect("writing to a String cannot fail");
                binders.push(format!("({name} {})", self.format_sort(sort)));
            }
        }
        format!("({})", binders.join(" "))
    }

    pub fn format_term(&mut self, term: Term) -> String {
        let mut text = String::new();
        self.write_scope(&mut text, term).expect("writing to a String cannot fail");
        text
    }

    pub fn format_constructor(&self, constructor: ConstructorId) -> String {
        match self.naming {
            NamingScheme::User => {
                QuotedSymbol(&self.terms.sorts.get_constructor(constructor).name).to_string()
            }
            NamingScheme::Solver => format!("c{}_{}", constructor.sort.index(), constructor.index),
        }
    }

    pub fn format_selector(&self, constructor: ConstructorId, index: usize) -> String {
        match self.naming {
            NamingScheme::User => {
                QuotedSymbol(&self.terms.sorts.get_constructor(constructor).fields[index].name)
                    .to_string()
            }
            NamingScheme::Solver => {
                format!("s{}_{}_{index}", constructor.sort.index(), constructor.index)
            }
        }
    }

    /// Writes `root` with `let` bindings for its shared subterms. Each quantifier body is a
    /// separate scope.
    fn write_scope(&mut self, out: &mut String, root: Term) -> fmt::Result {
        let outer_let_indices = std::mem::take(&mut self.let_indices);
        let layers = compute_let_layers(self.terms, root);
        for layer in &layers {
            out.push_str("(let (");
            for (index, &term) in layer.iter().enumerate() {
                let component_count = self.get_component_sorts(term).map(<[Sort]>::len);
                let let_index = self.let_count + 1;
                self.let_count += component_count.unwrap_or(1);
                for component in 0..component_count.unwrap_or(1) {
                    let separator = if index + component == 0 { "" } else { " " };
                    write!(out, "{separator}(a{}{} ", self.name_separator, let_index + component)?;
                    match component_count {
                        Some(_) => self.write_component(out, term, component)?,
                        None => self.write_term(out, term)?,
                    }
                    out.push(')');
                }
                self.let_indices.insert(term, let_index);
            }
            out.push_str(") ");
        }
        self.write_term(out, root)?;
        out.extend(layers.iter().map(|_| ')'));
        self.let_indices = outer_let_indices;
        Ok(())
    }

    fn write_term(&mut self, out: &mut String, term: Term) -> fmt::Result {
        let terms = self.terms;
        if self.naming == NamingScheme::User && self.write_tuple_operation(out, term)? {
            return Ok(());
        } else if let Some(let_index) = self.let_indices.get(&term) {
            return write!(out, "a{}{let_index}", self.name_separator);
        }
        let args = terms.get_args(term);
        match terms.get_op(term) {
            Op::Numeral(_) => write_numeral(out, terms, term),
            Op::Var(_) => self.write_variable(out, term, 0),
            Op::Tester(constructor) if self.is_tester_ambiguous(constructor) => {
                self.write_tester_as_match(out, constructor, args[0])
            }
            Op::Exists => self.write_quantifier(out, "exists", terms.split_quantifier(term)),
            Op::Not
                if !self.let_indices.contains_key(&args[0])
                    && terms.get_op(args[0]) == Op::Exists =>
            {
                let (variables, body) = terms.split_quantifier(args[0]);
                match terms.split_literal(body) {
                    (negated_body, false) => {
                        self.write_quantifier(out, "forall", (variables, negated_body))
                    }
                    _ => self.write_application(out, "not", args),
                }
            }
            Op::Not
                if !self.let_indices.contains_key(&args[0]) && terms.get_op(args[0]) == Op::Le =>
            {
                self.write_comparison(out, ">", args[0])
            }
            Op::Not
                if !self.let_indices.contains_key(&args[0]) && terms.get_op(args[0]) == Op::Lt =>
            {
                self.write_comparison(out, ">=", args[0])
            }
            Op::Le | Op::Lt | Op::Eq => {
                self.write_comparison(out, &self.format_operator(term), term)
            }
            _ => self.write_application(out, &self.format_operator(term), args),
        }
    }

    /// `component_index` selects a component of an index tuple, and is 0 for any other `variable`.
    fn write_variable(
        &mut self,
        out: &mut String,
        variable: Term,
        component_index: usize,
    ) -> fmt::Result {
        match (self.terms.get_op(variable), self.variable_names.get(&variable)) {
            (Op::Var(index), _) if self.naming == NamingScheme::Solver => write!(out, "v{index}"),
            (_, Some(symbol)) => out.write_str(symbol),
            _ => {
                let next_index = self.variable_indices.len();
                let name_index =
                    self.variable_indices.entry((variable, component_index)).or_insert(next_index);
                write!(out, "x{}{name_index}", self.name_separator)
            }
        }
    }

    fn get_declared_names(&self) -> &DeclaredNames<'a> {
        self.declared_names.get_or_init(|| DeclaredNames::new(self.terms))
    }

    fn is_tester_ambiguous(&self, constructor: ConstructorId) -> bool {
        let name = &*self.terms.sorts.get_constructor(constructor).name;
        self.naming == NamingScheme::User
            && self.get_declared_names().ambiguous_testers.contains(name)
    }

    fn write_tester_as_match(
        &mut self,
        out: &mut String,
        constructor: ConstructorId,
        value: Term,
    ) -> fmt::Result {
        out.push_str("(match ");
        ensure_stack(|| self.write_term(out, value))?;
        write!(out, " ((({}", self.format_constructor(constructor))?;
        for index in 0..self.terms.sorts.get_constructor(constructor).fields.len() {
            write!(out, " {}", self.make_fresh_name("s", index))?;
        }
        write!(out, ") true) ({} false)))", self.make_fresh_name("s", 0))
    }

    /// Returns `name` as a symbol, annotated with `result_sort` if the argument sorts do not
    /// resolve the overload.
    fn qualify_name(&self, name: &str, result_sort: Sort) -> String {
        if self.get_declared_names().ambiguous_functions.contains(name) {
            format!("(as {} {})", QuotedSymbol(name), self.format_sort(result_sort))
        } else {
            QuotedSymbol(name).to_string()
        }
    }

    fn write_quantifier(
        &mut self,
        out: &mut String,
        quantifier: &str,
        (variables, body): (&[Term], Term),
    ) -> fmt::Result {
        write!(out, "({quantifier} {} ", self.format_binders(variables))?;
        ensure_stack(|| self.write_scope(out, body))?;
        out.write_char(')')
    }

    /// Writes the comparison `atom` with `operator`. With [`NamingScheme::User`], negative summands
    /// move to the right-hand side for readability: `(= (+ x 3) y)`.
    fn write_comparison(&mut self, out: &mut String, operator: &str, atom: Term) -> fmt::Result {
        let terms = self.terms;
        let [sum, bound] = terms.get_operands(atom);
        let sort = terms.get_sort(sum);
        let mut subterms = terms.get_args(sum).iter().chain([&sum]);
        let is_linear_bound =
            terms.get_op(sum) == Op::Add && sort.is_arithmetic() && terms.is_value(bound);
        if self.naming == NamingScheme::Solver
            || !is_linear_bound
            || subterms.any(|subterm| self.let_indices.contains_key(subterm))
        {
            return self.write_application(out, operator, &[sum, bound]);
        }
        let LinearForm { monomials, constant } = LinearForm::from_difference(terms, sum, bound);
        let summands = monomials.into_iter().map(|(atom, factor)| (Some(atom), factor));
        let summands = summands.chain((!constant.is_zero()).then_some((None, constant)));
        let (right, left): (Vec<_>, Vec<_>) =
            summands.partition(|(_, factor)| factor.is_negative());
        write!(out, "({operator}")?;
        for side in [left, right] {
            match side.len() {
                0 => write!(out, " {}", format_magnitude(Rational::ZERO, sort))?,
                1 => {}
                _ => out.push_str(" (+"),
            }
            for (atom, factor) in &side {
                let is_scaled = !factor.abs().is_one();
                let factor = format_magnitude(factor.abs(), sort);
                match *atom {
                    None => write!(out, " {factor}")?,
                    Some(atom) => {
                        if is_scaled {
                            write!(out, " (* {factor} ")?
                        } else {
                            out.push(' ')
                        }
                        ensure_stack(|| self.write_term(out, atom))?;
                        if is_scaled {
                            out.push(')');
                        }
                    }
                }
            }
            if side.len() > 1 {
                out.push(')');
            }
        }
        out.write_char(')')
    }

    fn write_application(
        &mut self,
        out: &mut String,
        operator: &str,
        args: &[Term],
    ) -> fmt::Result {
        if args.is_empty() {
            return out.write_str(operator);
        }
        out.push('(');
        out.push_str(operator);
        for &arg in args {
            out.push(' ');
            ensure_stack(|| self.write_term(out, arg))?;
        }
        out.write_char(')')
    }

    fn format_operator(&self, term: Term) -> std::borrow::Cow<'static, str> {
        let terms = self.terms;
        let sort = terms.get_sort(term);
        let needs_sort_annotation = |constructor: ConstructorId| {
            self.naming == NamingScheme::User
                && terms
                    .sorts
                    .get_datatype(constructor.sort)
                    .is_some_and(|datatype| !datatype.arguments.is_empty())
        };
        match terms.get_op(term) {
            Op::Apply(function) if self.naming == NamingScheme::Solver => {
                format!("f{}", function.index()).into()
            }
            Op::Apply(function) => {
                self.qualify_name(&terms.get_function(function).name, sort).into()
            }
            Op::BvToNat if self.naming == NamingScheme::User => {
                self.get_declared_names().bv_to_nat.into()
            }
            Op::Extract(high, low) => format!("(_ extract {high} {low})").into(),
            Op::SignExtend(extra_width) => format!("(_ sign_extend {extra_width})").into(),
            Op::IntToBv(width) => format!("(_ int2bv {width})").into(),
            Op::ConstArray(_) if self.variable_names.contains_key(&term) => {
                self.variable_names[&term].clone().into()
            }
            Op::ConstArray(_) => format!("(as const {})", self.format_sort(sort)).into(),
            Op::Constructor(constructor) if needs_sort_annotation(constructor) => {
                format!("(as {} {})", self.format_constructor(constructor), self.format_sort(sort))
                    .into()
            }
            Op::Constructor(constructor) if self.naming == NamingScheme::User => {
                self.qualify_name(&terms.sorts.get_constructor(constructor).name, sort).into()
            }
            Op::Selector(constructor, index) if self.naming == NamingScheme::User => {
                let field = &terms.sorts.get_constructor(constructor).fields[usize::from(index)];
                self.qualify_name(&field.name, sort).into()
            }
            Op::Constructor(constructor) => self.format_constructor(constructor).into(),
            Op::Selector(constructor, index) => {
                self.format_selector(constructor, index.into()).into()
            }
            Op::Tester(constructor) => {
                format!("(_ is {})", self.format_constructor(constructor)).into()
            }
            op => get_operator_name(op, sort).into(),
        }
    }
}

/// Returns the SMT-LIB name of `op` with result `sort`. `syntax/redefinition` must reject a
/// redefinition of each of these names.
fn get_operator_name(op: Op, sort: Sort) -> &'static str {
    match op {
        Op::Bool(true) => "true",
        Op::Bool(false) => "false",
        Op::Not => "not",
        Op::And => "and",
        Op::Or => "or",
        Op::Ite => "ite",
        Op::Eq => "=",
        Op::Le => "<=",
        Op::Lt => "<",
        Op::Add if sort.is_arithmetic() => "+",
        Op::Add => "bvadd",
        Op::Mul if sort.is_arithmetic() => "*",
        Op::Mul => "bvmul",
        Op::Div if sort == Sort::INT => "div",
        Op::Div => "/",
        Op::Mod => "mod",
        Op::ToReal => "to_real",
        Op::ToInt => "to_int",
        Op::BvToNat => "bv2nat",
        Op::Select => "select",
        Op::Store => "store",
        Op::Bv(BvOp::And) => "bvand",
        Op::Bv(BvOp::Or) => "bvor",
        Op::Bv(BvOp::Xor) => "bvxor",
        Op::Bv(BvOp::Udiv) => "bvudiv",
        Op::Bv(BvOp::Urem) => "bvurem",
        Op::Bv(BvOp::Sdiv) => "bvsdiv",
        Op::Bv(BvOp::Srem) => "bvsrem",
        Op::Bv(BvOp::Smod) => "bvsmod",
        Op::Bv(BvOp::Shl) => "bvshl",
        Op::Bv(BvOp::Lshr) => "bvlshr",
        Op::Bv(BvOp::Ashr) => "bvashr",
        Op::Bv(BvOp::Concat) => "concat",
        Op::Bv(BvOp::Ule) => "bvule",
        Op::Bv(BvOp::Sle) => "bvsle",
        _ => unreachable!("{op:?} has no fixed name"),
    }
}

/// Formats the non-negative `value` as a constant of `sort`, which is Int or Real.
fn format_magnitude(value: Rational, sort: Sort) -> String {
    match sort {
        Sort::INT => value.to_string(),
        _ if value.is_integer() => format!("{value}.0"),
        _ => format!("(/ {}.0 {}.0)", value.get_numerator(), value.get_denominator()),
    }
}

fn write_numeral(out: &mut String, terms: &TermStore, constant: Term) -> fmt::Result {
    let value = terms.as_numeral(constant).expect("constant must be a numeral");
    let sort = terms.get_sort(constant);
    match terms.sorts.get_bv_width(sort).map(|width| width as usize) {
        Some(width @ 257..) => write!(out, "(_ bv{value} {width})"),
        Some(width) if width % 4 == 0 => write!(out, "#x{value:0digits$x}", digits = width / 4),
        Some(width) => write!(out, "#b{value:0width$b}"),
        None if value.is_negative() => write!(out, "(- {})", format_magnitude(value.abs(), sort)),
        None => out.write_str(&format_magnitude(value.clone(), sort)),
    }
}

/// Returns the shared, non-trivial subterms of `root`, grouped into nested `let` layers. A layer
/// refers only to earlier layers.
fn compute_let_layers(terms: &TermStore, root: Term) -> Vec<Vec<Term>> {
    let is_leaf = |term: &Term| terms.get_args(*term).is_empty();
    let get_operands =
        |term| if terms.get_op(term) == Op::Exists { &[] } else { terms.get_args(term) };
    let is_trivial =
        |term| terms.get_args(term).len() <= 2 && terms.get_args(term).iter().all(is_leaf);
    if terms.get_args(root).iter().all(is_leaf) {
        return Vec::new();
    }
    let mut use_counts = FxHashMap::<Term, u32>::default();
    let mut compound_terms = Vec::new();
    terms.visit_subterms(&[root], |term| {
        if !is_leaf(&term) {
            compound_terms.push(term);
            // The condition of an `ite` of index tuples is written once for each component.
            let is_repeated = terms.get_op(term) == Op::Ite
                && terms.sorts.get_index_components(terms.get_sort(term)).is_some();
            let count = 1 + u32::from(is_repeated);
            for &arg in get_operands(term) {
                *use_counts.entry(arg).or_default() += count;
            }
        }
        terms.get_op(term) != Op::Exists
    });
    compound_terms.sort_unstable();
    let mut layers: Vec<Vec<Term>> = Vec::new();
    let mut heights = FxHashMap::<Term, usize>::default();
    for term in compound_terms {
        let max_operand_height = get_operands(term).iter().filter_map(|arg| heights.get(arg)).max();
        let mut height = max_operand_height.copied().unwrap_or(0);
        if use_counts.get(&term).is_some_and(|&count| count > 1) && !is_trivial(term) {
            layers.resize(layers.len().max(height + 1), Vec::new());
            layers[height].push(term);
            height += 1;
        }
        heights.insert(term, height);
    }
    layers
}
