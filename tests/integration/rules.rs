//! The restrictions on `rule` and `query`: negation, underived premises and recursion bounds.

use sathorn::{Error, System};

use crate::support::{get_responses, run_sathorn};

/// Derives `(Seen 1)`, `(Seen 2)` and `(Allowed 1)`. Occupies lines 1 and 2.
const FACTS: &str = "(declare-rel Seen (Int)) (declare-rel Allowed (Int)) (declare-rel Goal ())
(declare-var x Int) (rule (Seen 1)) (rule (Seen 2)) (rule (Allowed 1))\n";

/// Asserts that the only response to `script` is an error at `expected_line` that contains
/// `expected_cause`, and that `System::parse` returns the same error.
fn assert_rejected_at_line(script: &str, expected_line: usize, expected_cause: &str) {
    let Err(Error::Script { line, column, cause }) = System::parse(script) else {
        panic!("System::parse accepted {script}");
    };
    assert!(line == expected_line && cause.contains(expected_cause), "line {line}: {cause}");
    let result = run_sathorn(&[], script);
    assert_eq!(result.stdout, format!("(error \"line {line} column {column}: {cause}\")\n"));
    assert_eq!(result.exit_code, 1);
}

#[test]
fn rejects_query_with_negated_relation() {
    for goal in [
        "(not (Allowed 2))",
        "(and (Seen x) (not (Allowed x)))",
        "(and (Seen x) (=> (Allowed x) (> x 5)))",
        "(=> (Allowed 2) Goal)",
        "(and (Seen x) (ite (Allowed x) false true))",
        "(and (Seen x) (ite (Allowed x) (> x 5) (> x 0)))",
        "(xor (Seen x) (Allowed x))",
        "(distinct (Seen x) (Allowed x))",
        "(and (Seen x) (= (Allowed x) false))",
        "(and (Seen x) (= (Allowed x) (> x 5)))",
        "(and (Seen x) (forbidden x))",
        "(let ((a (Allowed x))) (and (Seen x) (not a)))",
        "(exists ((y Int)) (and (Seen y) (not (Allowed y))))",
        "(not (forall ((y Int)) (=> (Seen y) (Allowed y))))",
        "(forall ((y Int)) (not (Allowed y)))",
        "(and (not (Seen 3)) (not (Allowed 3)))",
        "(= (ite (Allowed 2) x 0) 0)",
        "(or Goal (not (Allowed 2)))",
    ] {
        let macro_definition = "(define-fun forbidden ((y Int)) Bool (not (Allowed y)))";
        assert_rejected_at_line(
            &format!("{FACTS}{macro_definition}\n(query {goal})"),
            4,
            "this query",
        );
    }
}

#[test]
fn answers_query_with_positive_relations() {
    let queries = "(query (not (=> (Seen x) (< x 2)))) (query (not (not (Allowed 2))))
        (query (ite (> x 1) (Allowed x) (Seen (+ x 5))))";
    assert_eq!(get_responses(&[], &format!("{FACTS}{queries}")), "sat\nunsat\nsat");
}

#[test]
fn rejects_underived_premise_at_its_line() {
    for (declaration, premise) in
        [("(declare-const on Bool)", "on"), ("(declare-fun on (Int) Bool)", "(on x)")]
    {
        let rule = format!("{FACTS}{declaration}\n(rule (=> (and (Seen x) {premise}) Goal))\n");
        for check in
            ["(query Goal)", "(assert (not Goal)) (check-sat)", "(check-ctl (Seen v) true)"]
        {
            assert_rejected_at_line(&format!("{rule}{check}"), 4, "this rule reads on");
        }
        let count_output = run_sathorn(&["--count"], format!("{rule}(check-sat)")).stdout;
        assert!(
            count_output.starts_with("(error \"line 4 column 1: this rule reads on"),
            "{count_output}"
        );
        for goal in ["on".into(), format!("(and (Seen x) {premise})")] {
            assert_rejected_at_line(
                &format!("{FACTS}{declaration}\n(query {goal})"),
                4,
                "query reads on",
            );
        }
    }
}

#[test]
fn accepts_premise_derived_later_or_declared_as_relation() {
    let rule = "(rule (=> (and (Seen x) (on x)) Goal))";
    for (derivation, expected) in [
        ("(rule (on 2))", "sat"),
        ("(assert (on 3))", "unsat"),
        ("(rule (=> (and (Seen x) false) (on x)))", "unsat"),
    ] {
        let script = format!("{FACTS}(declare-fun on (Int) Bool) {rule} {derivation} (query Goal)");
        assert_eq!(get_responses(&[], &script), expected);
    }
    assert_eq!(
        get_responses(&[], &format!("{FACTS}(declare-rel on (Int)) {rule} (query Goal)")),
        "unsat"
    );
}

#[test]
fn tracks_premises_and_derivations_across_scopes() {
    let script = format!(
        "{FACTS}(push) (declare-rel old ()) (pop) (declare-const on Bool) (push)
        (rule (=> on Goal)) (push) (rule on) (query Goal) (pop) (query Goal) (pop) (query Goal)"
    );
    let output = run_sathorn(&[], script).stdout;
    assert!(
        output.starts_with("sat\n(error \"line 4 ") && output.ends_with(")\nunsat\n"),
        "{output}"
    );
}

fn build_bounded_counter(bound: u32) -> String {
    format!(
        "(declare-rel Count (Int)) (declare-var n Int) (rule (Count 0) init) (push)
        (rule (=> (and (Count n) (< n 5000)) (Count (+ n 1))) step {bound})"
    )
}

#[test]
fn limits_counterexample_to_recursion_bound() {
    for (bound, target, expected) in [
        (3, "3", "sat"),
        (3, "4", "unknown"),
        (3, "(- 1)", "unsat"),
        (0, "0", "sat"),
        (0, "1", "unknown"),
        (2000, "2000", "sat"),
        (2000, "2001", "unknown"),
    ] {
        let script = format!("{} (query (Count {target}))", build_bounded_counter(bound));
        assert_eq!(get_responses(&[], &script), expected, "bound {bound}, target {target}");
    }
    let script =
        build_bounded_counter(0) + "(pop) (rule (=> (Count 0) (Count 1))) (query (Count 1))";
    assert_eq!(get_responses(&[], &script), "sat");
}

#[test]
fn refuses_count_and_ctl_under_recursion_bound() {
    let bounded = build_bounded_counter(3);
    assert_eq!(get_responses(&["--count"], &format!("{bounded} (check-sat)")), "unknown");
    assert_eq!(
        get_responses(&[], &format!("{bounded} (check-ctl (Count v) (EF (= v 9)))")),
        "unknown"
    );
    assert_eq!(
        get_responses(&["--count"], &(build_bounded_counter(u32::MAX) + "(check-sat)")),
        "(Count 5001)"
    );
    let parsed = System::parse(&bounded.replace("(push)", ""));
    assert!(matches!(parsed, Err(Error::Script { line: 2, .. })));
}
