//! Tests the [`Solver`] contract on every backend of this build, and on cvc5 if it is installed.

use bumpalo::Bump;

use super::response_parser::ResponseParser;
use super::*;
use crate::limits::{Budget, Limits, SharedBudget};
use crate::options::BackendChoice;
use crate::syntax::ScriptReader;
use crate::term::{Constructor, ConstructorId, Field, NamingScheme, Sort, TermPrinter};

fn collect_backends() -> Vec<Backend> {
    let mut backends = vec![Backend::default(), Backend::default().to_pipe_backend()];
    if cfg!(feature = "z3") {
        backends.push(Backend::new(BackendChoice::Z3, None));
    }
    let cvc5 = Backend::new(BackendChoice::Pipe, Some(vec!["cvc5".into()]));
    if cvc5.has_external() {
        backends.push(cvc5);
    }
    backends
}

fn run_on_each_backend(test: impl Fn(&mut TermStore, &mut dyn Solver) -> SolveResult<()>) {
    for backend in collect_backends() {
        let mut cx = Context::new(TermStore::default(), Budget::new_unlimited(), backend.clone());
        assert_eq!(
            cx.with_solver(|cx, solver| test(&mut cx.terms, solver)),
            Ok(()),
            "backend: {backend:?}"
        );
    }
}

/// Declares a list of Ints and returns its `nil` and `cons` constructors.
fn declare_list_datatype(terms: &mut TermStore) -> [ConstructorId; 2] {
    let sort = terms.sorts.declare_datatype("List".into(), Vec::new());
    let fields = [Sort::INT, sort].map(|sort| Field { name: "field".into(), sort }).into();
    let constructors = [Vec::new(), fields].map(|fields| Constructor { name: "c".into(), fields });
    terms.sorts.define_datatype(sort, constructors.into());
    [0, 1].map(|index| ConstructorId { sort, index })
}

#[test]
fn computes_unsat_cores_across_scopes() {
    run_on_each_backend(|terms, solver| {
        let [x, y] = [Sort::INT; 2].map(|sort| terms.make_fresh_variable(sort));
        let flag = terms.make_fresh_variable(Sort::BOOL);
        let zero = terms.make_int(0);
        let x_lt_y = terms.make_lt(x, y);
        let y_is_negative = terms.make_lt(y, zero);
        let x_is_positive = terms.make_lt(zero, x);
        let implication = terms.make_implies(flag, x_lt_y);
        let not_flag = terms.make_not(flag);
        solver.push_scope()?;
        solver.assert_formula(terms, implication)?;
        assert!(solver.check_sat(terms, &[not_flag, y_is_negative, x_is_positive])?);
        assert!(!solver.check_sat(terms, &[flag, y_is_negative, x_is_positive])?);
        let mut core = solver.get_unsat_core()?;
        core.sort();
        assert_eq!(core, [flag, y_is_negative, x_is_positive]);
        solver.pop_scope()?;
        assert!(solver.check_sat(terms, &[flag, y_is_negative, x_is_positive])?);
        assert!(!solver.check_sat(terms, &[x_lt_y, y_is_negative, x_is_positive])?);
        assert!(!solver.check_sat(terms, &[Term::FALSE])?);
        assert!(solver.check_sat(terms, &[Term::TRUE])?);
        Ok(())
    });
}

#[test]
fn calls_external_solver_only_for_unsupported_queries() {
    let mut cx = Context::new(TermStore::default(), Budget::new_unlimited(), Backend::default());
    let [x, y] = [Sort::INT; 2].map(|sort| cx.terms.make_fresh_variable(sort));
    let square = cx.terms.make_mul(x, x);
    let [two, nine] = [2, 9].map(|value| cx.terms.make_int(value));
    let square_is_nine = cx.terms.make_eq(square, nine);
    let y_gt_two = cx.terms.make_lt(two, y);
    let y_lt_x = cx.terms.make_lt(y, x);
    let get_external_call_count =
        |cx: &Context| cx.budget.shared().get_statistics().get("solver-calls").copied();
    // The second iteration reuses the pooled external solver, which must have no assertions left.
    for iteration in 0..2 {
        let mut solver = cx.create_solver().unwrap();
        assert_eq!(solver.check_sat(&cx.terms, &[square_is_nine, y_lt_x]), Ok(true));
        solver.assert_formula(&cx.terms, y_gt_two).and(solver.push_scope()).unwrap();
        solver.assert_formula(&cx.terms, y_lt_x).unwrap();
        assert_eq!(solver.check_sat(&cx.terms, &[]), Ok(true));
        assert_eq!(solver.check_sat(&cx.terms, &[square_is_nine]), Ok(false));
        assert_eq!(solver.get_unsat_core(), Ok(vec![square_is_nine]));
        solver.pop_scope().and(solver.assert_formula(&cx.terms, square_is_nine)).unwrap();
        assert_eq!(solver.check_sat(&cx.terms, &[]), Ok(true));
        assert_eq!(solver.get_values(&mut cx.terms, &[square]), Ok(vec![nine]));
        solver.assert_formula(&cx.terms, y_lt_x).unwrap();
        assert_eq!(get_external_call_count(&cx), Some(3 * iteration + 3));
    }
}

#[test]
fn returns_satisfying_values_for_every_sort() {
    run_on_each_backend(|terms, solver| {
        let [_, cons] = declare_list_datatype(terms);
        let wide_bv = terms.sorts.make_bv_sort(200);
        let narrow_bv = terms.sorts.make_bv_sort(2);
        let set = terms.sorts.make_array_sort(Sort::INT, Sort::BOOL);
        let real_array = terms.sorts.make_array_sort(narrow_bv, Sort::REAL);
        let nested_array = terms.sorts.make_array_sort(cons.sort, set);
        let mut conjuncts = Vec::new();
        for sort in [Sort::INT, Sort::REAL, wide_bv, cons.sort, set, real_array, nested_array] {
            let [a, b, c] = [sort; 3].map(|sort| terms.make_fresh_variable(sort));
            conjuncts.extend(
                [(a, b), (b, c), (a, c)].map(|(left, right)| terms.make_distinct(left, right)),
            );
        }
        let large_negative = -&crate::rational::Rational::from_power_of_two(100);
        for (sort, value) in
            [(Sort::REAL, &large_negative / &3.into()), (Sort::INT, large_negative)]
        {
            let variable = terms.make_fresh_variable(sort);
            let value = terms.make_numeral(value, sort);
            conjuncts.push(terms.make_eq(variable, value));
        }
        let formula = terms.make_and(&conjuncts);
        solver.assert_formula(terms, formula)?;
        assert!(solver.check_sat(terms, &[])?);
        let variables = terms.collect_variables(&[formula]);
        assert_eq!(
            solver.get_assignment(terms, &variables)?.apply_to_term(terms, formula),
            Term::TRUE
        );
        Ok(())
    });
}

#[test]
fn returns_values_for_unspecified_terms_and_undeclared_variables() {
    run_on_each_backend(|terms, solver| {
        let [nil, cons] = declare_list_datatype(terms);
        let x = terms.make_fresh_variable(Sort::INT);
        let empty_list = terms.make_constructor(nil, &[]);
        let [zero, seven] = [0, 7].map(|value| terms.make_int(value));
        let head = terms.make_selector(cons, 0, empty_list);
        let quotient = terms.make_div(x, zero);
        let formula = terms.make_pairwise_eq(&[head, quotient], &[seven, seven]);
        solver.assert_formula(terms, formula)?;
        assert!(solver.check_sat(terms, &[])?);
        let undeclared = terms.make_fresh_variable(Sort::INT);
        let sum = terms.make_add(&[head, undeclared]);
        let values = solver.get_values(terms, &[head, quotient, undeclared, sum])?;
        assert_eq!(values[..2], [seven, seven]);
        assert_eq!(values[3], terms.make_add(&[seven, values[2]]));
        Ok(())
    });
}

/// Returns the pigeonhole formula for `hole_count + 1` pigeons, which is hard to refute.
fn make_pigeonhole_formula(terms: &mut TermStore, hole_count: usize) -> Term {
    let mut make_row = |_| (0..hole_count).map(|_| terms.make_fresh_variable(Sort::BOOL)).collect();
    let rows: Vec<Vec<Term>> = (0..=hole_count).map(&mut make_row).collect();
    let mut clauses: Vec<Term> = rows.iter().map(|row| terms.make_or(row)).collect();
    for (pigeon, row) in rows.iter().enumerate() {
        for (&first, &second) in
            rows[..pigeon].iter().flat_map(|previous_row| previous_row.iter().zip(row))
        {
            let collision = terms.make_and(&[first, second]);
            clauses.push(terms.make_not(collision));
        }
    }
    terms.make_and(&clauses)
}

#[test]
fn cancels_check_when_budget_is_stopped() {
    for backend in collect_backends() {
        let shared_budget = SharedBudget::new(Limits::default());
        let mut cx =
            Context::new(TermStore::default(), Budget::new(shared_budget.clone()), backend);
        let formula = make_pigeonhole_formula(&mut cx.terms, 20);
        let mut solver = cx.create_solver().unwrap();
        solver.assert_formula(&cx.terms, formula).unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            shared_budget.stop_threads(SolveError::Cancelled);
        });
        assert_eq!(solver.check_sat(&cx.terms, &[]), Err(SolveError::Cancelled));
    }
}

#[cfg(feature = "z3")]
#[test]
fn yields_deterministically_during_long_linked_z3_check() {
    let collect_yield_ticks = || {
        let (sender, receiver) = std::sync::mpsc::channel();
        let budget = Budget::new_unlimited()
            .with_yield_callback(move |ticks, _| sender.send(ticks).unwrap());
        let mut cx =
            Context::new(TermStore::default(), budget, Backend::new(BackendChoice::Z3, None));
        let formula = make_pigeonhole_formula(&mut cx.terms, 8);
        assert!(cx.find_model_with_solver(formula).unwrap().is_none());
        receiver.try_iter().filter(|&ticks| ticks > 100_000).collect::<Vec<u64>>()
    };
    let [first, second] = [collect_yield_ticks; 2]
        .map(|collect_yield_ticks| std::thread::spawn(collect_yield_ticks).join().unwrap());
    assert!(first.len() > 1, "expected several yields, got {first:?}");
    assert_eq!(first, second);
}

#[test]
fn parses_function_arrays_exactly_or_rejects_them() {
    let set = "((as const (Array Int Bool)) false)";
    let cases = [
        ("(lambda ((x Int)) (= x 5))", Some(format!("(store {set} 5 true)"))),
        ("(_ as-array k!0)", Some(format!("(store {set} (- 2) true)"))),
        (
            "(let ((a 1)) (lambda ((x Int)) (let ((a (= a x))) (and a (not (= x 3))))))",
            Some(format!("(store {set} 1 true)")),
        ),
        ("(lambda ((x Int)) (<= x 5))", None),
        ("(_ as-array missing)", None),
        ("(store v0 1 true)", None),
    ];
    for (value, expected) in cases {
        let model = format!(
            "((define-fun v0 () (Array Int Bool) {value})
              (define-fun k!0 ((x!0 Int)) Bool (ite (= x!0 (- 2)) true false)))"
        );
        let mut terms = TermStore::default();
        let arena = Bump::new();
        let sort = terms.sorts.make_array_sort(Sort::INT, Sort::BOOL);
        let variable = terms.make_fresh_variable(sort);
        let mut reader = ScriptReader::new(model.as_bytes());
        let Ok(Some(Ok(model))) = reader.read_sexpr(&arena) else {
            panic!("failed to parse the model for {value}")
        };
        let parsed_value =
            ResponseParser::new(reader.source()).parse_model_value(&mut terms, &model, variable);
        assert_eq!(
            parsed_value
                .map(|array| TermPrinter::new(&terms, NamingScheme::Solver).format_term(array)),
            expected
        );
    }
}
