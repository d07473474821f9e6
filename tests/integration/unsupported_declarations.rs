//! Uninterpreted sorts and recursive functions, which a Horn script may declare but not use.

use sathorn::{Solver, System};

use crate::support::{create_command, get_responses, run_command, run_sathorn};

const DECLARATIONS: &str = "(declare-sort Key 0) (declare-sort Table 2)
(define-sort Keys () (Array Int Key)) (define-sort Index (V) (Table Key V))
(declare-fun lookup ((Index Int) Key) Int) (declare-const root Key) (declare-fun Known (Key) Bool)
(declare-datatypes ((Outer 0) (Inner 0) (Mode 0))
  (((outer (inner Inner))) ((wrap (key Key))) ((idle) (busy))))
(define-fun-rec sum ((n Int)) Int (ite (< n 1) 0 (+ n (sum (- n 1)))))
(define-funs-rec ((even ((n Int)) Bool) (odd ((n Int)) Bool))
  ((or (= n 0) (odd (- n 1))) (and (> n 0) (even (- n 1)))))
(define-fun twice ((n Int)) Int (* 2 (sum n)))
(declare-fun P (Int Mode) Bool)
";

const CLAUSES: &str = "(assert (P 0 idle))
(assert (forall ((n Int) (m Mode)) (=> (and (P n m) (< n 3)) (P (+ n 1) busy))))";

#[test]
fn ignores_unused_declarations() {
    let checks = "(check-sat-assuming ((not (P 2 busy)))) (check-sat-assuming ((not (P 2 idle))))";
    for logic in ["", "(set-logic HORN)"] {
        let script = format!("{logic}{DECLARATIONS}{CLAUSES}{checks}");
        assert_eq!(get_responses(&[], &script), "unsat\nsat");
        let script = script.replace("Int Mode", "Int Bool").replace("m Mode", "m Bool");
        let script = script.replace(" busy", " true").replace(" idle", " false");
        let without_solver = run_command(create_command().env("PATH", "").write_stdin(script));
        assert_eq!((without_solver.stdout.as_str(), without_solver.exit_code), ("unsat\nsat\n", 0));
    }
    let system = System::parse(&format!("{DECLARATIONS}{CLAUSES}")).unwrap();
    assert!(Solver::new().solve(&system).unwrap().is_safe());
}

#[test]
fn reports_unsupported_symbol_in_horn_clause() {
    for (clause, expected_cause) in [
        ("(P (sum 2) idle)", "recursive function sum"),
        ("(P (twice 2) idle)", "recursive function sum"),
        ("(=> (odd 1) (P 1 idle))", "recursive function odd"),
        ("(Known root)", "uninterpreted sort Key"),
        ("(forall ((a Keys) (b Keys)) (= a b))", "uninterpreted sort Key"),
        ("(forall ((a Outer) (b Outer)) (= a b))", "uninterpreted sort Key"),
        ("(forall ((t (Table Int Int))) (P 0 idle))", "uninterpreted sort Table"),
    ] {
        let script = format!("(set-logic HORN){DECLARATIONS}(assert {clause}) (check-sat)");
        let output = run_sathorn(&[], script).stdout;
        assert!(
            output.starts_with("(error \"line 11 ") && output.ends_with(")\nunknown\n"),
            "{output}"
        );
        assert!(output.contains(&format!("cannot use the {expected_cause},")), "{output}");
    }
}

#[test]
fn rejects_malformed_declarations() {
    for (commands, expected_cause) in [
        ("(define-fun-rec f ((n Int)) Int (g n))", "g is not declared"),
        ("(define-fun-rec f ((n Int)) Bool (+ n 1))", "the body of f: expected Bool, found Int"),
        ("(define-funs-rec ((f () Int) (g () Int)) (g))", "function bodies: expected 2, found 1"),
        ("(define-fun-rec f () Int f) (declare-const f Int)", "f is already declared"),
        ("(declare-sort S 0) (define-sort S () Int)", "the sort S is already declared"),
        ("(push) (declare-sort S 0) (pop) (declare-const c S)", "unknown sort S"),
    ] {
        let output = run_sathorn(&[], format!("(set-logic HORN) {commands}")).stdout;
        assert!(output.contains(expected_cause) && output.lines().count() == 1, "{output}");
    }
}

#[test]
fn forwards_non_horn_script_that_uses_declarations() {
    let script = format!("{DECLARATIONS}(assert (distinct (twice 2) 6)) (check-sat)");
    assert_eq!(get_responses(&[], &script), "unsat");
    let script = format!("{DECLARATIONS}(assert (P 0 idle)) (check-sat) (get-value ((sum 3)))");
    assert_eq!(get_responses(&[], &script), "sat\n(((sum 3) 6))");
}
