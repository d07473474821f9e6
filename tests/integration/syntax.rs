//! The front end: accepted syntax, term semantics and error messages.

use crate::support::{RunResult, get_responses, run_sathorn};

const DECLARATIONS: &str =
    "(set-logic HORN) (declare-fun P (Int) Bool) (declare-fun Q (Int) Bool)\n";

/// Returns the diagram engine's verdict for [`DECLARATIONS`] followed by `commands`.
fn get_verdict(commands: &str) -> String {
    get_responses(&["--engine", "diagram"], &format!("{DECLARATIONS}{commands} (check-sat)"))
}

#[test]
fn recognizes_clause_in_every_syntactic_form() {
    // Given `(P 1)`, each clause derives `(Q 2)` and not `(Q 3)`.
    for clause in [
        "(forall ((x Int)) (=> (P x) (Q (+ x 1))))",
        "(forall ((x Int) (y Int)) (=> (P x) (=> (= y (+ x 1)) (Q y))))",
        "(forall ((x Int)) (=> (P x) (forall ((y Int)) (=> (= (- y x) 1) (Q y)))))",
        "(forall ((x Int)) (or (not (P x)) (Q (* 2 x))))",
        "(not (exists ((x Int)) (and (P (- x 1)) (= x 2) (not (Q x)))))",
        "(forall ((y Int)) (=> (exists ((x Int)) (and (P x) (= y (+ x x)))) (Q y)))",
        "(forall ((x Int)) (let ((p (P x)) (x (+ x 1))) (=> p (! (Q x) :weight 1))))",
        "(forall ((x Int)) (=> (P x) (and (Q 2) (> x 0))))",
        "(forall ((x Int)) (=> (or (P x) (P (+ x 5))) (ite (= x 1) (Q 2) true)))",
        "(! (forall () (=> (P 1) (Q 2))) :named ground)",
        "(forall ((x Int)) (= (Q x) (= x 2)))",
    ] {
        let assertions = format!("(assert (P 1)) (assert {clause})");
        assert_eq!(get_verdict(&format!("{assertions} (assert (not (Q 2)))")), "unsat", "{clause}");
        assert_eq!(get_verdict(&format!("{assertions} (assert (not (Q 3)))")), "sat", "{clause}");
    }
}

#[test]
fn evaluates_terms_of_every_theory() {
    let prelude = "(define-sort Table (V) (Array Int V))
        (declare-datatypes ((Tree 1) (Forest 1))
          ((par (T) ((node (label T) (children (Forest T)))))
           (par (T) ((none) (more (first (Tree T)) (rest (Forest T)))))))
        (define-fun leaf ((n Int)) (Tree Int) (node n (as none (Forest Int))))";
    for (term, value) in [
        ("(- 10 3 2)", "5"),
        ("(+ (div (- 7) 2) (mod (- 7) 2) (abs (- 1)))", "(- 2)"),
        ("(to_int (/ (- 5) 2.0))", "(- 3)"),
        ("(let ((a 1) (b 2)) (let ((a b) (b a)) (- a b)))", "1"),
        ("(ite (and (distinct 1 2 3) (< 1 2 3) (xor true false false)) 1 0)", "1"),
        ("(bv2nat (concat ((_ extract 7 4) #xa5) (bvneg #b01)))", "43"),
        ("(bv2nat (bvashr ((_ sign_extend 4) #x8) (_ bv1 8)))", "252"),
        ("(select (store ((as const (Table Int)) 4) 1 9) 2)", "4"),
        ("(label (first (more (leaf 6) (children (leaf 0)))))", "6"),
        ("(match (children (leaf 6)) (((more tree others) (label tree)) (other 8)))", "8"),
        ("(ite ((_ is none) (children (leaf 1))) 1 0)", "1"),
        ("(let ((|a b| 3) (|7| 1)) (+ |a b| |7| 7))", "11"),
    ] {
        let assertions = format!("{prelude} (assert (P {term}))");
        assert_eq!(
            get_verdict(&format!("{assertions} (assert (not (P {value})))")),
            "unsat",
            "{term}"
        );
        assert_eq!(
            get_verdict(&format!(
                "{assertions} (assert (forall ((x Int)) (=> (P x) (= x {value}))))"
            )),
            "sat",
            "{term}"
        );
    }
}

#[test]
fn matches_checked_arithmetic_in_overflow_predicates() {
    let mut script = String::new();
    let boundary_values = [0i8, 1, 2, 11, 12, 64, 127, -128, -127, -64, -2, -1];
    for (signed_left, signed_right) in boundary_values
        .into_iter()
        .flat_map(|signed_left| boundary_values.map(|signed_right| (signed_left, signed_right)))
    {
        let (left, right) = (signed_left as u8, signed_right as u8);
        for (name, overflows) in [
            ("uaddo", left.checked_add(right).is_none()),
            ("saddo", signed_left.checked_add(signed_right).is_none()),
            ("usubo", left.checked_sub(right).is_none()),
            ("ssubo", signed_left.checked_sub(signed_right).is_none()),
            ("umulo", left.checked_mul(right).is_none()),
            ("smulo", signed_left.checked_mul(signed_right).is_none()),
            ("sdivo", signed_right != 0 && signed_left.checked_div(signed_right).is_none()),
        ] {
            script += &format!("(assert (= (bv{name} #x{left:02x} #x{right:02x}) {overflows}))");
        }
        script +=
            &format!("(assert (= (bvnego #x{left:02x}) {}))", signed_left.checked_neg().is_none());
        script += &format!("(assert (= (sbv_to_int #x{left:02x}) {signed_left}))");
    }
    assert_eq!(get_verdict(&script), "sat");
}

#[test]
fn reports_position_and_cause_of_invalid_command() {
    for (command, column, expected_cause) in [
        ("(assert (P 1 2))", 10, "wrong number of arguments for P: expected 1, found 2"),
        ("(assert (P #x01))", 12, "argument 1 of P: expected Int, found (_ BitVec 8)"),
        ("(assert (R 1))", 10, "R is not declared"),
        ("(assert (P 1x))", 12, "expected a symbol or a literal, found '1x'"),
        ("(assert (let ((a 1) (a 2)) (P a)))", 16, "duplicate binding of the variable a"),
        ("(assert (or (P 1) (Q 1)))", 1, "P and Q both occur positively"),
        ("(assert (exists ((x Int)) (P x)))", 1, "P is under an existential conclusion"),
        ("(assert (P (ite (Q 1) 1 2)))", 1, "the predicate Q is inside a term"),
        ("(declare-fun P (Int) Bool)", 14, "P is already declared"),
        ("(declare-fun R (Integer) Bool)", 17, "unknown sort Integer"),
        ("(declare-datatype Loop ((again (next Loop))))", 19, "has no finite value"),
        ("(declare-fun R ((_ BitVec 99999)) Bool)", 20, "1 to 65536 bits"),
        ("(asert (P 1))", 2, "unknown command asert"),
        ("(assert (P 1)))", 15, "unmatched closing parenthesis"),
        ("assert", 1, "expected '(' to start a command, found 'assert'"),
        ("(assert (P (select 1 2)))", 20, "argument 1 of select: expected an array, found Int"),
        ("(assert (= #b1 ((_ extract 4 4) #xf)))", 20, "expected 4 > high >= low, found 4 and 4"),
        ("(assert (= #b1 ((_ rotate_left 4294967296) #b1)))", 32, "'4294967296' is out of range"),
        ("(declare-datatypes ((T 1)) (((leaf))))", 22, "for datatype T: expected 1, found 0"),
        (
            "(declare-datatype T (par (X) ((leaf) (node (child (T (T X)))))))",
            19,
            "the datatype T exceeds the depth limit of 64",
        ),
    ] {
        let RunResult { stdout, exit_code, .. } =
            run_sathorn(&[], format!("{DECLARATIONS}{command}\n(check-sat)"));
        assert!(
            stdout.starts_with(&format!("(error \"line 2 column {column}: ")),
            "{command}: {stdout}"
        );
        assert!(
            stdout.contains(expected_cause) && stdout.ends_with("\")\nunknown\n"),
            "{command}: {stdout}"
        );
        assert_eq!(exit_code, 1);
    }
}

#[test]
fn reports_start_of_unclosed_delimiter() {
    for (text, expected_error) in [
        ("(assert (P 1)", "line 2 column 1: unclosed parenthesis: expected ')'"),
        ("(echo \"é", "line 2 column 7: unterminated string literal: expected a closing quote"),
        ("(echo \"é\" |x", "line 2 column 11: unterminated quoted symbol: expected '|'"),
    ] {
        let stdout = run_sathorn(&[], format!("{DECLARATIONS}{text}\n(check-sat)\n")).stdout;
        assert_eq!(stdout, format!("(error \"{expected_error}, found end of input\")\n"));
    }
}

#[test]
fn parses_deep_nesting_without_stack_overflow() {
    let nest_term = |prefix: &str, body: &str, suffix: &str| {
        format!("{}{body}{}", prefix.repeat(50_000), suffix.repeat(50_000))
    };
    for term in [
        nest_term("(+ 0 ", "x", ")"),
        nest_term("(let ((x (- x))) ", "x", ")"),
        nest_term("(div ", "(- x 1)", " 2)").replacen("(div ", "(+ 1 (div ", 1) + ")",
    ] {
        let script = format!(
            "(assert (P 1)) (assert (forall ((x Int)) (=> (P x) (P {term})))) (assert (not (P 2)))"
        );
        assert_eq!(get_verdict(&script), "sat");
    }
}
