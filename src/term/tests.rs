//! Differential tests of normalization, evaluation and printing against the z3 executable.
//!
//! Each random expression is built twice: as SMT-LIB text, and through the constructors of
//! [`TermStore`]. z3 must prove the text and the printed term equivalent.

use std::fmt::Write;

use assert_cmd::Command;
use fastrand::Rng;

use super::{BvOp, NamingScheme, Op, Sort, SortKind, Substitution, Term, TermPrinter, TermStore};
use crate::rational::Rational;

const BV_OPERATORS: [(&str, Op); 13] = [
    ("bvadd", Op::Add),
    ("bvmul", Op::Mul),
    ("bvand", Op::Bv(BvOp::And)),
    ("bvor", Op::Bv(BvOp::Or)),
    ("bvxor", Op::Bv(BvOp::Xor)),
    ("bvudiv", Op::Bv(BvOp::Udiv)),
    ("bvurem", Op::Bv(BvOp::Urem)),
    ("bvsdiv", Op::Bv(BvOp::Sdiv)),
    ("bvsrem", Op::Bv(BvOp::Srem)),
    ("bvsmod", Op::Bv(BvOp::Smod)),
    ("bvshl", Op::Bv(BvOp::Shl)),
    ("bvlshr", Op::Bv(BvOp::Lshr)),
    ("bvashr", Op::Bv(BvOp::Ashr)),
];
const BV_COMPARISONS: [(&str, Op); 2] =
    [("bvule", Op::Bv(BvOp::Ule)), ("bvsle", Op::Bv(BvOp::Sle))];

#[derive(Clone)]
struct Expression {
    text: String,
    term: Term,
}

struct ExpressionGenerator {
    terms: TermStore,
    rng: Rng,
    /// The operand sorts of atoms. There are two variables of each, and two of sort Bool.
    sorts: Vec<Sort>,
    variables: Vec<Term>,
    /// Formulas for which z3 must return `unsat`.
    queries: Vec<String>,
}

impl ExpressionGenerator {
    fn new(make_sorts: impl FnOnce(&mut TermStore) -> Vec<Sort>) -> ExpressionGenerator {
        let mut terms = TermStore::default();
        let sorts = make_sorts(&mut terms);
        let variable_sorts = sorts.iter().chain(&[Sort::BOOL]).flat_map(|&sort| [sort; 2]);
        let variables = variable_sorts.map(|sort| terms.make_fresh_variable(sort)).collect();
        ExpressionGenerator { terms, rng: Rng::with_seed(3), sorts, variables, queries: Vec::new() }
    }

    fn format_term(&self, term: Term) -> String {
        TermPrinter::new(&self.terms, NamingScheme::Solver).format_term(term)
    }

    fn choose_element<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn apply_operator(&mut self, (name, op): (&str, Op), operands: &[Expression]) -> Expression {
        let texts: Vec<&str> = operands.iter().map(|operand| operand.text.as_str()).collect();
        let args: Vec<Term> = operands.iter().map(|operand| operand.term).collect();
        Expression {
            text: format!("({name} {})", texts.join(" ")),
            term: self.terms.make_app(op, &args),
        }
    }

    fn make_numeral(&mut self, value: i64, sort: Sort) -> Expression {
        let magnitude = value.abs();
        let text = match self.terms.sorts.get_bv_width(sort) {
            Some(width) if value < 0 => format!("(bvneg (_ bv{magnitude} {width}))"),
            Some(width) => format!("(_ bv{value} {width})"),
            None if sort == Sort::REAL => format!("(/ (- {}.0 9.0) 2.0)", value + 9),
            None => format!("(- {} 9)", value + 9),
        };
        let divisor = Rational::from(if sort == Sort::REAL { 2 } else { 1 });
        Expression { text, term: self.terms.make_numeral(&value.into() / &divisor, sort) }
    }

    fn generate_value(&mut self, sort: Sort) -> Expression {
        match self.terms.sorts.get_kind(sort) {
            SortKind::Bool => {
                let value = self.rng.bool();
                Expression { text: value.to_string(), term: value.into() }
            }
            SortKind::Array(index, element) if self.rng.u8(..3) > 0 => {
                let operands = [sort, index, element].map(|sort| self.generate_value(sort));
                self.apply_operator(("store", Op::Store), &operands)
            }
            SortKind::Array(_, element) => {
                let name = format!(
                    "(as const {})",
                    TermPrinter::new(&self.terms, NamingScheme::Solver).format_sort(sort)
                );
                let element = self.generate_value(element);
                self.apply_operator((&name, Op::ConstArray(sort)), &[element])
            }
            _ => {
                let value = self.rng.i64(-4..5);
                self.make_numeral(value, sort)
            }
        }
    }

    fn generate_expression(&mut self, sort: Sort, depth: u32) -> Expression {
        if depth == 0 || self.rng.u8(..8) == 0 {
            let candidates = self
                .variables
                .iter()
                .copied()
                .filter(|&variable| self.terms.get_sort(variable) == sort);
            return match self.rng.choice(candidates.collect::<Vec<Term>>()) {
                Some(term) if self.rng.u8(..3) > 0 => {
                    Expression { text: self.format_term(term), term }
                }
                _ => self.generate_value(sort),
            };
        }
        let (name, op, sorts) = self.choose_operator(sort);
        let mut operands: Vec<_> =
            sorts.iter().map(|&sort| self.generate_expression(sort, depth - 1)).collect();
        // A constant second operand avoids non-linear arithmetic, which z3 may not decide.
        if matches!(op, Op::Mul | Op::Div | Op::Mod) && sort.is_arithmetic() {
            operands[1] = self.generate_value(sort);
        }
        self.apply_operator((&name, op), &operands)
    }

    /// Returns a random operator with result `sort`: its name, its [`Op`] and its operand sorts.
    fn choose_operator(&mut self, sort: Sort) -> (String, Op, Vec<Sort>) {
        let operand_sort = self.sorts[self.rng.usize(..self.sorts.len())];
        let mut choices = vec![("ite".to_owned(), Op::Ite, vec![Sort::BOOL, sort, sort])];
        let mut add_choices = |operators: &[(&str, Op)], sorts: &[Sort]| {
            choices.extend(operators.iter().map(|&(name, op)| (name.into(), op, sorts.into())));
        };
        let kind = self.terms.sorts.get_kind(sort);
        let operand_kind = self.terms.sorts.get_kind(operand_sort);
        match kind {
            SortKind::Bool => {
                add_choices(&[("and", Op::And), ("or", Op::Or), ("=", Op::Eq)], &[sort; 2]);
                add_choices(&[("not", Op::Not)], &[sort]);
                add_choices(&[("=", Op::Eq); 2], &[operand_sort; 2]);
            }
            SortKind::Int => add_choices(
                &[("+", Op::Add), ("*", Op::Mul), ("div", Op::Div), ("mod", Op::Mod)],
                &[sort; 2],
            ),
            SortKind::Real => {
                add_choices(&[("+", Op::Add), ("*", Op::Mul), ("/", Op::Div)], &[sort; 2])
            }
            SortKind::BitVec(_) => add_choices(&BV_OPERATORS, &[sort; 2]),
            SortKind::Array(index, element) => {
                add_choices(&[("store", Op::Store); 3], &[sort, index, element])
            }
            SortKind::Datatype(_) => {}
        }
        match (kind, operand_kind) {
            (SortKind::Bool, SortKind::Int | SortKind::Real) => {
                add_choices(&[("<=", Op::Le), ("<", Op::Lt)], &[operand_sort; 2])
            }
            (SortKind::Bool, SortKind::BitVec(_)) => {
                add_choices(&BV_COMPARISONS, &[operand_sort; 2])
            }
            (SortKind::Real, SortKind::Int) => {
                add_choices(&[("to_real", Op::ToReal)], &[operand_sort])
            }
            (SortKind::Int, SortKind::Real) => {
                add_choices(&[("to_int", Op::ToInt)], &[operand_sort])
            }
            (SortKind::Int, SortKind::BitVec(_)) => {
                add_choices(&[("bv2nat", Op::BvToNat)], &[operand_sort])
            }
            (SortKind::BitVec(width), SortKind::Int) => add_choices(
                &[(&format!("(_ int2bv {width})"), Op::IntToBv(width))],
                &[operand_sort],
            ),
            (SortKind::BitVec(width), SortKind::BitVec(operand_width)) if operand_width > width => {
                let low = self.rng.u32(..=operand_width - width);
                let high = low + width - 1;
                add_choices(
                    &[(&*format!("(_ extract {high} {low})"), Op::Extract(high, low)); 6],
                    &[operand_sort],
                );
            }
            (SortKind::BitVec(width), SortKind::BitVec(operand_width)) if operand_width < width => {
                let extra_width = width - operand_width;
                add_choices(
                    &[(&*format!("(_ sign_extend {extra_width})"), Op::SignExtend(extra_width)); 3],
                    &[operand_sort],
                );
                add_choices(
                    &[("concat", Op::Bv(BvOp::Concat)); 6],
                    &[operand_sort, self.terms.sorts.make_bv_sort(extra_width)],
                );
            }
            (_, SortKind::Array(index, element)) if element == sort => {
                add_choices(&[("select", Op::Select); 4], &[operand_sort, index])
            }
            _ => {}
        }
        choices.swap_remove(self.rng.usize(..choices.len()))
    }

    fn add_equality_query(&mut self, text: &str, term: Term) {
        self.queries.push(format!("(distinct {text} {})", self.format_term(term)));
    }

    /// Adds queries that a random expression and its term have the same value under a random
    /// assignment and, unless `is_evaluation_only`, that they are equivalent.
    fn add_random_queries(&mut self, is_evaluation_only: bool) {
        let sort = self.choose_element(&[&self.sorts[..], &[Sort::BOOL; 2]].concat());
        let Expression { text, term } = self.generate_expression(sort, 3);
        if !is_evaluation_only {
            self.add_equality_query(&text, term);
        }
        let mut valuation = Substitution::default();
        let mut bindings = String::new();
        for variable in self.variables.clone() {
            let value = self.generate_value(self.terms.get_sort(variable));
            valuation.bind_variable(variable, value.term);
            write!(bindings, "({} {})", self.format_term(variable), value.text).unwrap();
        }
        let value = valuation.apply_to_term(&mut self.terms, term);
        let is_quotient = |&subterm: &Term| matches!(self.terms.get_op(subterm), Op::Div | Op::Mod);
        assert!(
            self.terms.is_value(value)
                || self.terms.collect_subterms(&[value]).iter().any(is_quotient),
            "{text}"
        );
        self.add_equality_query(&format!("(let ({bindings}) {text})"), value);
    }

    fn assert_queries_unsat(self) {
        let printer = TermPrinter::new(&self.terms, NamingScheme::Solver);
        let mut script = String::new();
        for &variable in &self.variables {
            let sort = printer.format_sort(self.terms.get_sort(variable));
            writeln!(script, "(declare-const {} {sort})", self.format_term(variable)).unwrap();
        }
        script.extend(
            self.queries.iter().map(|query| format!("(push)(assert {query})(check-sat)(pop)\n")),
        );
        let output =
            Command::new("z3").arg("-in").write_stdin(script).output().expect("z3 must be on PATH");
        let verdicts = String::from_utf8_lossy(&output.stdout);
        for (verdict, query) in verdicts.lines().zip(&self.queries) {
            assert_eq!(verdict, "unsat", "{query}");
        }
        assert_eq!(verdicts.lines().count(), self.queries.len());
    }
}

fn check_random_expressions(
    expression_count: usize,
    is_evaluation_only: bool,
    make_sorts: impl FnOnce(&mut TermStore) -> Vec<Sort>,
) {
    let mut generator = ExpressionGenerator::new(make_sorts);
    for _ in 0..expression_count {
        generator.add_random_queries(is_evaluation_only);
    }
    generator.assert_queries_unsat();
}

#[test]
fn normalizes_integer_terms_with_signed_and_zero_divisors() {
    check_random_expressions(600, false, |_| vec![Sort::INT]);
}

#[test]
fn normalizes_real_terms() {
    check_random_expressions(400, false, |_| vec![Sort::REAL]);
}

#[test]
fn normalizes_bit_vector_terms() {
    check_random_expressions(500, false, |terms| {
        [1, 2, 4].map(|width| terms.sorts.make_bv_sort(width)).into()
    });
}

#[test]
fn evaluates_wide_bit_vectors_and_conversions() {
    check_random_expressions(800, true, |terms| {
        let vectors = [8, 64, 70].map(|width| terms.sorts.make_bv_sort(width));
        [&vectors[..], &[Sort::INT, Sort::REAL]].concat()
    });
}

#[test]
fn normalizes_arrays_with_finite_and_infinite_index_sorts() {
    check_random_expressions(500, false, |terms| {
        let bit = terms.sorts.make_bv_sort(1);
        let shapes = [(Sort::BOOL, Sort::BOOL), (bit, Sort::BOOL), (Sort::INT, bit)];
        shapes.map(|(index, element)| terms.sorts.make_array_sort(index, element)).into()
    });
}

#[test]
fn folds_bit_vector_operators_on_all_operand_pairs() {
    let mut generator = ExpressionGenerator::new(|terms| vec![terms.sorts.make_bv_sort(3)]);
    let sort = generator.sorts[0];
    for operator in BV_OPERATORS.into_iter().chain(BV_COMPARISONS) {
        for pair in 0..64 {
            let operands = [pair / 8, pair % 8].map(|value| generator.make_numeral(value, sort));
            let Expression { text, term } = generator.apply_operator(operator, &operands);
            assert!(generator.terms.is_value(term), "{text}");
            generator.add_equality_query(&text, term);
        }
    }
    generator.assert_queries_unsat();
}

#[test]
fn normalizes_equivalent_comparisons_to_one_term() {
    let terms = &mut TermStore::default();
    let [x, y] = [Sort::INT; 2].map(|sort| terms.make_fresh_variable(sort));
    let [four, five, nine] = [4, 5, 9].map(|value| terms.make_int(value));
    let sum = terms.make_add(&[x, y]);
    let commuted = terms.make_add(&[y, x]);
    let doubled = terms.make_scaled(&2.into(), sum);
    let at_least_five = terms.make_le(five, sum);
    let variants = [
        terms.make_lt(commuted, five),
        terms.make_le(doubled, nine),
        terms.make_not(at_least_five),
    ];
    assert_eq!(variants, [terms.make_le(sum, four); 3]);
}
