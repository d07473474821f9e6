//! cvc5 as the external solver. `scripts/test` runs these tests if cvc5 is installed, as it is in CI.

use crate::support::get_responses;

fn run_with_cvc5(options: &[&str], script: &str) -> String {
    get_responses(&[&["--solver", "cvc5", "--backend", "pipe"], options].concat(), script)
}

#[test]
#[ignore = "needs cvc5"]
fn solves_horn_clauses_in_every_theory() {
    for (sort, initial_value, next_value, unreachable_condition, reachable_condition) in [
        ("Int", "0", "(+ x (mod d 3))", "(< x 0)", "(= x 5)"),
        ("Real", "0.0", "(+ (/ x 2.0) (ite (> d 0) 1.0 0.25))", "(> x 2.0)", "(> x 1.6)"),
        (
            "(_ BitVec 32)",
            "#x00000000",
            "(bvadd x (ite (> d 0) #x00000200 #x00000400))",
            "(= x #x00000001)",
            "(= x #x00000600)",
        ),
        (
            "(Array Int Int)",
            "((as const (Array Int Int)) 0)",
            "(store x d (+ (select x d) 1))",
            "(< (select x 3) 0)",
            "(= (select x 3) 2)",
        ),
        ("Chain", "(cons 0 nil)", "(cons d x)", "(= x nil)", "(= x (cons 7 (cons 0 nil)))"),
    ] {
        for (error_condition, expected) in
            [(unreachable_condition, "sat"), (reachable_condition, "unsat")]
        {
            let script = format!(
                "(declare-datatype Chain ((nil) (cons (head Int) (tail Chain))))
                 (declare-fun P ({sort}) Bool) (assert (P {initial_value}))
                 (assert (forall ((x {sort}) (d Int)) (=> (P x) (P {next_value}))))
                 (assert (forall ((x {sort})) (=> (and (P x) {error_condition}) false))) (check-sat)"
            );
            for options in [&["--engine", "pdr", "--rlimit", "5000000"][..], &[]] {
                assert_eq!(
                    run_with_cvc5(&[options, &["--validate"]].concat(), &script),
                    expected,
                    "{script}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs cvc5"]
fn forwards_non_horn_scripts() {
    let script = "(set-option :produce-unsat-cores true) (set-logic QF_LIA) (declare-const x Int)
        (assert (= (* 2 x) (- 6))) (check-sat) (get-value (x))
        (push) (assert (! (distinct x x) :named odd)) (check-sat) (get-unsat-core) (pop) (check-sat)
        (reset) (set-logic QF_BV) (declare-const x (_ BitVec 2)) (assert (bvult x #b00)) (check-sat)";
    let output = run_with_cvc5(&[], script).split_whitespace().collect::<String>();
    assert_eq!(output, "sat((x(-3)))unsat(odd)satunsat");
}

#[test]
#[ignore = "needs cvc5"]
fn accepts_options_after_check() {
    let script = "(set-option :produce-models true) (set-logic QF_LIA) (declare-const n Int)
        (assert (= (+ n 1) 5)) (check-sat) (set-option :produce-models true) (get-value (n))
        (set-option :produce-unsat-cores true) (set-option :smt.mbqi false) (get-value (n))
        (assert (! (distinct n n) :named absurd)) (check-sat-using (try-for smt 60000))
        (get-unsat-core) (apply qe) (get-info :rlimit)";
    let output = run_with_cvc5(&[], script).split_whitespace().collect::<String>();
    assert_eq!(output, "sat((n4))((n4))unsat(absurd)unsupported(:rlimit0)");
}

#[test]
#[ignore = "needs cvc5"]
fn supports_constant_arrays_with_any_element() {
    for (sort, element, precondition, unreachable_value, reachable_value) in [
        ("Int", "v", "(> v 4)", "4", "17"),
        ("Real", "v", "(< v (- 1.0))", "0.5", "(- 2.0)"),
        ("Real", "(/ 1.0 3.0)", "true", "0.5", "(/ 1.0 3.0)"),
        ("(_ BitVec 8)", "(bvor v #x01)", "true", "#x02", "#x03"),
    ] {
        for (value, expected) in [(unreachable_value, "sat"), (reachable_value, "unsat")] {
            let array = format!("(Array Int {sort})");
            let script = format!(
                "(set-logic HORN) (declare-fun P ({array} Int) Bool)
                 (assert (forall ((v {sort})) (=> {precondition} (P ((as const {array}) {element}) 0))))
                 (assert (forall ((a {array}) (i Int))
                     (=> (and (P a i) (< i 2)) (P (store a i (select a (+ i 1))) (+ i 1)))))
                 (assert (forall ((a {array})) (=> (P a 2) (distinct (select a 1) {value}))))
                 (check-sat)"
            );
            // Bounded unrolling sends the constant array to the solver unchanged.
            let options =
                ["--engine", if expected == "sat" { "auto" } else { "bmc" }, "--validate"];
            assert_eq!(run_with_cvc5(&options, &script), expected, "{script}");
        }
    }
}
