//! Property tests of projection, elimination and interpolation, with the SMT solver as the oracle.

use fastrand::Rng;

use super::{
    compute_interpolant, eliminate_variables, eliminate_variables_by_rewriting, evaluate_term,
    extract_valuation, project_formula,
};
use crate::limits::Budget;
use crate::smt::{Backend, Context};
use crate::term::{
    BvOp, Constructor, ConstructorId, Field, NamingScheme, Sort, SortKind, Term, TermPrinter,
    TermStore,
};

/// Generates random terms over four variables of each sort.
struct TermGenerator {
    rng: Rng,
    sorts: Vec<Sort>,
    variables: Vec<Term>,
}

impl TermGenerator {
    fn choose_element<T: Copy>(&mut self, elements: &[T]) -> T {
        elements[self.rng.usize(..elements.len())]
    }

    fn generate_term(&mut self, terms: &mut TermStore, sort: Sort, depth: u32) -> Term {
        if depth == 0 || sort != Sort::BOOL && self.rng.u8(..4) == 0 {
            let is_numeric = sort.is_arithmetic() || terms.sorts.get_bv_width(sort).is_some();
            if is_numeric && self.rng.u8(..4) == 0 {
                return terms.make_numeral(self.rng.i64(-4..5).into(), sort);
            }
            let mut candidates = self.variables.clone();
            candidates.retain(|&variable| terms.get_sort(variable) == sort);
            return self.choose_element(&candidates);
        }
        let operand_sort = self.sorts[self.rng.usize(..self.sorts.len())];
        let left = self.generate_term(terms, sort, depth - 1);
        let right = self.generate_term(terms, sort, depth - 1);
        if sort == Sort::BOOL {
            return self.generate_formula(terms, [left, right], operand_sort, depth);
        } else if self.rng.bool()
            && let Some(accessor) = self.generate_accessor(terms, operand_sort, sort, depth - 1)
        {
            return accessor;
        }
        let constant = self.rng.i64(-3..4).into();
        match (terms.sorts.get_kind(sort), self.rng.u8(..8)) {
            (_, 0) => {
                let condition = self.generate_term(terms, Sort::BOOL, depth - 1);
                terms.make_ite(condition, left, right)
            }
            (SortKind::Array(index_sort, element_sort), _) => {
                let index = self.generate_term(terms, index_sort, depth - 1);
                let element = self.generate_term(terms, element_sort, depth - 1);
                terms.make_store(left, index, element)
            }
            (SortKind::Datatype(_), _) => {
                let head = self.generate_term(terms, Sort::INT, depth - 1);
                terms.make_constructor(ConstructorId { sort, index: 1 }, &[head, left])
            }
            (SortKind::Int, choice @ (1 | 2)) => {
                let divisor = terms.make_numeral(constant, sort);
                if choice == 1 {
                    terms.make_div(left, divisor)
                } else {
                    terms.make_mod(left, divisor)
                }
            }
            (SortKind::BitVec(_), 1 | 2) => {
                terms.make_bv_op(self.choose_element(&[BvOp::And, BvOp::Lshr]), left, right)
            }
            (_, 3 | 4) => terms.make_scaled(&constant, left),
            _ => terms.make_add(&[left, right]),
        }
    }

    /// Returns a `select`, selector or `to_real` from `operand_sort` to `result_sort`, if one exists.
    fn generate_accessor(
        &mut self,
        terms: &mut TermStore,
        operand_sort: Sort,
        result_sort: Sort,
        depth: u32,
    ) -> Option<Term> {
        let operand = self.generate_term(terms, operand_sort, depth);
        Some(match terms.sorts.get_kind(operand_sort) {
            SortKind::Array(index_sort, element_sort) if element_sort == result_sort => {
                let index = self.generate_term(terms, index_sort, depth);
                terms.make_select(operand, index)
            }
            SortKind::Datatype(_) => {
                let cons = ConstructorId { sort: operand_sort, index: 1 };
                terms.make_selector(cons, (result_sort == operand_sort).into(), operand)
            }
            SortKind::Int if result_sort == Sort::REAL => terms.make_to_real(operand),
            _ => return None,
        })
    }

    /// Returns the disjunction of `disjuncts` or an atom over `sort`, with a random polarity.
    fn generate_formula(
        &mut self,
        terms: &mut TermStore,
        disjuncts: [Term; 2],
        sort: Sort,
        depth: u32,
    ) -> Term {
        let left = self.generate_term(terms, sort, depth - 1);
        let right = self.generate_term(terms, sort, depth - 1);
        let formula = match (terms.sorts.get_kind(sort), self.rng.u8(..6)) {
            (_, 0) => terms.make_or(&disjuncts),
            (SortKind::Int | SortKind::Real, 1..4) => terms.make_le(left, right),
            (SortKind::BitVec(_), 1..4) => {
                terms.make_bv_op(self.choose_element(&[BvOp::Ule, BvOp::Sle]), left, right)
            }
            (SortKind::Datatype(_), 1) => terms.make_tester(ConstructorId { sort, index: 1 }, left),
            _ => terms.make_eq(left, right),
        };
        terms.make_literal(formula, self.rng.u8(..3) > 0)
    }
}

/// Calls `check_property` with `formula_count` random conjunctions over Bool and the sorts from
/// `create_sorts`, each with a random set of kept variables.
fn check_random_formulas(
    create_sorts: impl FnOnce(&mut TermStore) -> Vec<Sort>,
    formula_count: u64,
    check_property: impl Fn(&mut Context, Term, &[Term]),
) {
    let cx = &mut Context::new(TermStore::default(), Budget::new_unlimited(), Backend::default());
    let sorts = create_sorts(&mut cx.terms);
    let variable_sorts = sorts.iter().chain(&[Sort::BOOL]).flat_map(|&sort| [sort; 4]);
    let variables = variable_sorts.map(|sort| cx.terms.make_fresh_variable(sort)).collect();
    let mut generator = TermGenerator { rng: Rng::with_seed(7), sorts, variables };
    for _ in 0..formula_count {
        let depths: Vec<u32> = (0..4).map(|_| generator.rng.u32(1..4)).collect();
        let conjuncts: Vec<Term> = depths
            .iter()
            .map(|&depth| generator.generate_term(&mut cx.terms, Sort::BOOL, depth))
            .collect();
        let mut kept_variables = generator.variables.clone();
        kept_variables.retain(|_| generator.rng.bool());
        let formula = cx.terms.make_and(&conjuncts);
        check_property(cx, formula, &kept_variables);
    }
}

/// Asserts that if `premise` is satisfiable, the values of `kept_variables` in the solver's model
/// of it extend to a model of `conclusion`.
fn assert_model_extends(
    cx: &mut Context,
    premise: Term,
    conclusion: Term,
    kept_variables: &[Term],
) {
    let Some(mut valuation) = cx.find_model_with_solver(premise).unwrap() else { return };
    let values = valuation.apply_to_terms(&mut cx.terms, kept_variables);
    let instance = cx.terms.substitute_variables(conclusion, kept_variables, &values);
    let mut printer = TermPrinter::new(&cx.terms, NamingScheme::Solver);
    let premise_text = printer.format_term(premise);
    let conclusion_text = printer.format_term(conclusion);
    assert!(
        cx.find_model_with_solver(instance).unwrap().is_some(),
        "a model of {premise_text} does not extend to a model of {conclusion_text}"
    );
}

fn assert_only_variables(terms: &TermStore, roots: &[Term], kept_variables: &[Term]) {
    for variable in terms.collect_variables(roots) {
        assert!(kept_variables.contains(&variable), "variable {variable:?} was not eliminated");
    }
}

fn assert_unsatisfiable(cx: &mut Context, conjuncts: &[Term]) {
    let conjunction = cx.terms.make_and(conjuncts);
    assert!(cx.find_model_with_solver(conjunction).unwrap().is_none());
}

fn assert_equivalent(cx: &mut Context, left: Term, right: Term) {
    let disequality = cx.terms.make_distinct(left, right);
    assert_unsatisfiable(cx, &[disequality]);
}

fn check_projection(cx: &mut Context, formula: Term, kept_variables: &[Term]) {
    let valuation = cx.with_solver(|cx, solver| {
        solver.assert_formula(&cx.terms, formula)?;
        if !solver.check_sat(&cx.terms, &[])? {
            return Ok(None);
        }
        let variables = cx.terms.collect_variables(&[formula]);
        extract_valuation(&mut cx.terms, solver, &variables, &[formula]).map(Some)
    });
    let Some(mut valuation) = valuation.unwrap() else { return };
    let is_kept = |variable| kept_variables.contains(&variable);
    let literals = project_formula(&mut cx.terms, &mut valuation, formula, is_kept);
    assert_only_variables(&cx.terms, &literals, kept_variables);
    let cube = cx.terms.make_and(&literals);
    assert_eq!(evaluate_term(&mut cx.terms, &mut valuation, cube), Term::TRUE);
    assert_model_extends(cx, cube, formula, kept_variables);
    for variable in cx.terms.collect_variables(&literals) {
        let value = valuation.apply_to_term(&mut cx.terms, variable);
        let disequality = cx.terms.make_distinct(variable, value);
        let other_models = cx.terms.make_and(&[cube, disequality]);
        assert_model_extends(cx, other_models, formula, kept_variables);
    }
}

#[test]
fn projects_arithmetic() {
    for sorts in [vec![Sort::INT], vec![Sort::REAL], vec![Sort::INT, Sort::REAL]] {
        check_random_formulas(|_| sorts, 100, check_projection);
    }
}

#[test]
fn projects_bit_vectors() {
    check_random_formulas(|terms| vec![terms.sorts.make_bv_sort(4)], 100, check_projection);
}

#[test]
fn projects_nested_arrays() {
    let create_sorts = |terms: &mut TermStore| {
        let row_sort = terms.sorts.make_array_sort(Sort::INT, Sort::INT);
        vec![Sort::INT, row_sort, terms.sorts.make_array_sort(Sort::INT, row_sort)]
    };
    check_random_formulas(create_sorts, 100, check_projection);
}

#[test]
fn projects_lists() {
    let create_sorts = |terms: &mut TermStore| {
        let list_sort = terms.sorts.declare_datatype("List".into(), Vec::new());
        let fields = [("head", Sort::INT), ("tail", list_sort)];
        let fields = fields.map(|(name, sort)| Field { name: name.into(), sort }).into();
        let nil = Constructor { name: "nil".into(), fields: Vec::new() };
        let cons = Constructor { name: "cons".into(), fields };
        terms.sorts.define_datatype(list_sort, vec![nil, cons]);
        vec![Sort::INT, list_sort]
    };
    check_random_formulas(create_sorts, 100, check_projection);
}

#[test]
fn eliminates_variables_exactly() {
    let check_elimination = |cx: &mut Context, formula: Term, kept_variables: &[Term]| {
        let is_kept = |variable| kept_variables.contains(&variable);
        let projection = eliminate_variables(cx, formula, is_kept).unwrap();
        assert_only_variables(&cx.terms, &[projection], kept_variables);
        let complement = cx.terms.make_not(projection);
        assert_unsatisfiable(cx, &[formula, complement]);
        for disjunct in cx.terms.collect_disjuncts(projection) {
            assert_model_extends(cx, disjunct, formula, kept_variables);
        }
    };
    check_random_formulas(|_| vec![Sort::REAL], 60, check_elimination);
    check_random_formulas(|terms| vec![terms.sorts.make_bv_sort(2)], 40, check_elimination);
}

#[test]
fn interpolates_between_formula_and_negated_projection() {
    let check_interpolant = |cx: &mut Context, formula: Term, kept_variables: &[Term]| {
        let is_kept = |variable| kept_variables.contains(&variable);
        let projection = eliminate_variables(cx, formula, is_kept).unwrap();
        let complement = cx.terms.make_not(projection);
        let interpolant = compute_interpolant(cx, formula, complement, is_kept).unwrap();
        assert_equivalent(cx, interpolant, projection);
    };
    check_random_formulas(|_| vec![Sort::REAL], 30, check_interpolant);
}

#[test]
fn preserves_equivalence_when_rewriting_conditional_definitions() {
    let check_rewriting = |cx: &mut Context, formula: Term, kept_variables: &[Term]| {
        let terms = &mut cx.terms;
        let [guard, then_value, else_value, disjunct] = terms.collect_conjuncts(formula)[..] else {
            return;
        };
        let local_variable = terms.make_fresh_variable(Sort::BOOL);
        let negated_guard = terms.make_not(guard);
        let mut conjuncts = vec![terms.make_or(&[local_variable, disjunct])];
        for (condition, value) in [(guard, then_value), (negated_guard, else_value)] {
            let definition = terms.make_eq(local_variable, value);
            conjuncts.push(terms.make_implies(condition, definition));
        }
        let input = terms.make_and(&conjuncts);
        let is_kept = |variable| kept_variables.contains(&variable);
        let extracted = terms.extract_ite_definitions(input, |variable| !is_kept(variable));
        let propagated = terms.propagate_literals(formula);
        assert_equivalent(cx, extracted, input);
        assert_equivalent(cx, propagated, formula);
        let actual = eliminate_variables_by_rewriting(cx, input, is_kept).unwrap();
        let expected = eliminate_variables(cx, input, is_kept).unwrap();
        assert_equivalent(cx, actual, expected);
    };
    check_random_formulas(|terms| vec![terms.sorts.make_bv_sort(2)], 60, check_rewriting);
}
