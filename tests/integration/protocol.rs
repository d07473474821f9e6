//! SMT-LIB commands, scopes and responses for Horn scripts.

use crate::support::{get_responses, run_sathorn};

/// Derives `Inv` for 0, 2, …, 10.
const EVEN_COUNTER_CLAUSES: &str = "(set-logic HORN)
(declare-fun Inv (Int) Bool)
(assert (! (Inv 0) :named start))
(assert (! (forall ((x Int)) (=> (and (Inv x) (< x 10)) (Inv (+ x 2)))) :named step))
";

const EVEN_COUNTER_RULES: &str = "(declare-rel Inv (Int)) (declare-rel Hit () interval_relation)
(declare-var x Int) (rule (Inv 0)) (rule (=> (and (Inv x) (< x 10)) (Inv (+ x 2))) step)
";

fn get_responses_after(prefix: &str, commands: &str) -> String {
    get_responses(&[], &format!("{prefix}{commands}"))
}

/// Returns the responses to `script`, which must fail, with each error replaced by `error`.
fn summarize_responses(script: &str) -> String {
    let result = run_sathorn(&[], script);
    assert_eq!((result.exit_code, result.stderr.as_str()), (1, ""), "{}", result.stdout);
    let abbreviate_error =
        |line| if str::starts_with(line, "(error \"line ") { "error" } else { line };
    result.stdout.lines().map(abbreviate_error).collect::<Vec<_>>().join(" ")
}

#[test]
fn responds_once_per_command_with_print_success() {
    let script = "(set-option :print-success true) (set-info :source |a b|) (set-option :pp.decimal true)
        (declare-const p Bool) (push) (assert p) (check-sat) (pop) (echo \"hi\") (reset) (exit) (echo \"late\")";
    let expected = "success success success success success success sat success hi success success";
    assert_eq!(get_responses(&[], script).replace('\n', " "), expected);
}

#[test]
fn applies_assumptions_to_one_check() {
    let script = "(check-sat-assuming ((not (Inv 3)) (not (Inv 6)))) (get-unsat-assumptions)
        (get-unsat-core) (check-sat) (check-sat (not (Inv 11)))";
    let expected = "unsat\n((not (Inv 6)))\n(start step (not (Inv 6)))\nsat\nsat";
    assert_eq!(get_responses_after(EVEN_COUNTER_CLAUSES, script), expected);
}

#[test]
fn omits_unused_assertions_from_core() {
    let script = "(assert (! (not (Inv 0)) :named |the goal|)) (check-sat) (get-unsat-core)";
    assert_eq!(get_responses_after(EVEN_COUNTER_CLAUSES, script), "unsat\n(start |the goal|)");
}

#[test]
fn evaluates_get_value_in_model() {
    let script = "(declare-const n Int) (assert (not (Inv 12))) (check-sat)
        (get-value ((Inv 4) (or (Inv  12) false) (- n n 1))) (get-value (Inv))";
    let output = get_responses_after(EVEN_COUNTER_CLAUSES, script);
    let expected_prefix =
        "sat\n(((Inv 4) true)\n ((or (Inv  12) false) false)\n ((- n n 1) (- 1)))\n";
    assert!(
        output.starts_with(&format!("{expected_prefix}((Inv (lambda ((x!0 Int)) ")),
        "{output}"
    );
}

#[test]
fn reports_assertions_and_options() {
    let script =
        "(declare-const p Bool) (assert  p) (push 2) (assert (not p)) (get-assertions) (pop 1)
        (get-assertions) (get-info :assertion-stack-levels) (set-option :timeout 9000)
        (get-option :timeout) (get-option :print-success) (get-option :nothing)";
    let expected = "(p\n (not p))\n(p)\n(:assertion-stack-levels 1)\n9000\nfalse\nunsupported";
    assert_eq!(get_responses(&[], script), expected);
}

#[test]
fn allows_reuse_or_redeclaration_after_reset_assertions() {
    let script = "(assert (not (Inv 2))) (push) (check-sat) (reset-assertions)
        (assert (not (Inv 2))) (check-sat) (reset-assertions)
        (declare-fun Inv (Bool) Bool) (assert (Inv true)) (check-sat) (get-model)";
    let output = get_responses_after(EVEN_COUNTER_CLAUSES, script);
    assert!(output.starts_with("unsat\nsat\nsat\n(\n  (define-fun Inv ((x!0 Bool))"), "{output}");
    assert_eq!(output.matches("define-fun").count(), 1);
}

#[test]
fn keeps_original_predicate_after_redeclaration() {
    let script = "(define-fun one () Bool (Inv 1)) (reset-assertions) (assert (Inv 1))
        (declare-fun Inv (Int) Bool) (assert (not (Inv 1))) (check-sat) (assert (not one)) (check-sat)";
    assert_eq!(get_responses_after(EVEN_COUNTER_CLAUSES, script), "sat\nunsat");
    let script = "(define-fun one () Bool (Inv 1)) (reset-assertions) (declare-fun Inv (Int) Bool)
        (check-sat-assuming (one (not (Inv 1)))) (check-sat-assuming (one (not one)))";
    assert_eq!(get_responses_after(EVEN_COUNTER_CLAUSES, script), "sat\nunsat");
}

#[test]
fn restores_original_declarations_when_redeclaration_is_undone() {
    let prefix = "(set-logic HORN) (declare-datatype Light ((red) (green)))
        (declare-fun Shown (Light) Bool) (reset-assertions)";
    let suffix = "(assert (Shown red)) (check-sat-assuming ((not (Shown green)))) (get-model)
        (check-sat-assuming ((forall ((light Light)) (not (Shown light)))))
        (declare-fun Shown (Light) Bool) (define-sort Light () Int)";
    let expected = get_responses_after(prefix, suffix);
    assert!(expected.starts_with("sat\n(\n  (define-fun Shown ((x!0 Light))"), "{expected}");
    assert!(expected.ends_with("\nunsat"), "{expected}");
    for redeclaration in [
        "(push) (declare-fun Shown (Int) Bool) (pop)",
        "(push) (declare-datatype Light ((green) (amber))) (pop)",
        "(push) (declare-sort Light 0) (define-fun-rec red () Int 0) (reset-assertions)",
    ] {
        assert_eq!(get_responses_after(&format!("{prefix} {redeclaration}"), suffix), expected);
    }
    let script = format!(
        "{prefix} (declare-datatype Light ((green) (green))) (assert (Shown green))
        (check-sat-assuming ((forall ((light Light)) (not (Shown light)))))"
    );
    assert_eq!(summarize_responses(&script), "error unsat");
}

#[test]
fn keeps_global_declarations_after_pop() {
    let script = "(push) (declare-const p Bool) (assert p) (pop) (assert (not p)) (check-sat)";
    assert_eq!(get_responses_after("(set-option :global-declarations true)", script), "sat");
    assert_eq!(summarize_responses(&format!("(set-logic HORN) {script}")), "error unknown");
}

#[test]
fn returns_sat_for_reachable_query() {
    let script = "(query Hit) (query Inv) (query (Inv 3)) (query (and (Inv x) (> x 9)))
        (rule (=> (and (Inv x) (= x 6)) Hit)) (query (Hit))";
    assert_eq!(get_responses_after(EVEN_COUNTER_RULES, script), "unsat\nsat\nunsat\nsat\nsat");
    let certified_output =
        get_responses_after(EVEN_COUNTER_RULES, "(query (Inv 2) :print-certificate true)");
    assert!(
        certified_output.starts_with("sat\n") && certified_output.contains("(Inv 2))"),
        "{certified_output}"
    );
    assert_eq!(
        get_responses_after(EVEN_COUNTER_RULES, "(assert (not (Inv 2))) (query Hit)"),
        "unknown"
    );
}

#[test]
fn parses_legacy_datatype_syntax() {
    let script = "(set-logic HORN)
        (declare-datatypes () ((Colour red green) (Cell (cell (colour Colour)))))
        (declare-datatypes (T) ((Stack empty (on (top T) (rest Stack)))))
        (declare-fun P ((Stack Cell)) Bool)
        (assert (P (on (cell green) (as empty (Stack Cell)))))
        (check-sat-assuming ((forall ((s (Stack Cell))) (implies (P s) (is-red (colour (top s)))))))
        (check-sat-assuming ((forall ((s (Stack Cell))) (implies (P s) (is-on s)))))";
    assert_eq!(get_responses(&[], script), "unsat\nsat");
}

#[test]
fn withholds_safe_verdict_in_scope_of_failed_command() {
    for command in [
        "(assert (Inw 1))",
        "(assert (or (Inv 1) (Inv 3)))",
        "(assert)",
        "(asert (Inv 1))",
        "(declare-fun Inv (Int) Bool)",
        "(declare-const c Colour)",
        "(declare-datatypes ((T 0)) (((c (f T)))))",
        "(declare-rel R (Colour))",
        "(declare-var v Colour)",
        "(define-fun f () Int true)",
        "(define-sort S () Colour)",
        "(rule (Inw 1))",
        "stray",
    ] {
        let script = format!(
            "{EVEN_COUNTER_CLAUSES} (push) {command} (push) (pop) (check-sat) (query (Inv 1)) (check-sat (not (Inv 2)))
             (pop) (check-sat)"
        );
        assert_eq!(summarize_responses(&script), "error unknown unknown unsat sat", "{command}");
    }
    for command in ["(declare-sort-parameter S)", "(assert-soft (Inv 1))"] {
        let output = get_responses_after(
            EVEN_COUNTER_CLAUSES,
            &format!("{command} (check-sat) (reset) (check-sat)"),
        );
        assert_eq!(output, "unsupported\nunknown\nsat", "{command}");
    }
}

#[test]
fn keeps_verdict_after_failed_query_or_option() {
    for command in [
        "(get-model)",
        "(get-modle)",
        "(get-value (y))",
        "(get-unsat-core)",
        "(check-sat-assuming (q))",
        "(set-option :timeout soon)",
        "(set-logic QF_LIA)",
    ] {
        assert_eq!(
            summarize_responses(&format!("{EVEN_COUNTER_CLAUSES} {command} (check-sat)")),
            "error sat",
            "{command}"
        );
    }
}

#[test]
fn reports_position_and_cause_in_errors() {
    for (command, expected_message) in [
        ("(asert true)", "line 5 column 2: unknown command asert; did you mean assert?"),
        (
            "(assert (Inv true))",
            "line 5 column 14: sort mismatch in argument 1 of Inv: expected Int, found Bool",
        ),
        ("(push x)", "line 5 column 7: expected ')' or a numeral, found 'x'"),
        (
            "(assert\n (Inv 1)",
            "line 5 column 1: unclosed parenthesis: expected ')', found end of input",
        ),
        (
            "(declare-sort\n|S 0)",
            "line 6 column 1: unterminated quoted symbol: expected '|', found end of input",
        ),
        ("(get-proof)", "line 5 column 1: there is no check since the last change"),
    ] {
        assert_eq!(
            run_sathorn(&[], format!("{EVEN_COUNTER_CLAUSES}{command}")).stdout,
            format!("(error \"{expected_message}\")\n")
        );
    }
}

#[test]
fn prints_proof_in_format_that_solc_parses() {
    let script =
        "(declare-fun query!0 () Bool) (assert (=> (Inv 2) query!0)) (assert (not query!0))
        (check-sat) (get-proof)";
    let output = get_responses_after(EVEN_COUNTER_CLAUSES, script);
    let lines: Vec<&str> = output.lines().map(str::trim).collect();
    assert_eq!(
        lines[..4],
        ["unsat", "((set-logic HORN)", "(declare-fun query!!0 () Bool)", "(proof"]
    );
    let expected_steps = [
        "(let ((s!!0 ((_ hyper-res 0 0) r!!0 (Inv 0))))",
        "(let ((s!!1 ((_ hyper-res 0 0 0 1) r!!1 s!!0 (Inv 2))))",
        "(let ((s!!2 ((_ hyper-res 0 0 0 1) r!!2 s!!1 query!0)))",
        "(let ((s!!3 ((_ hyper-res 0 0 0 1) r!!3 s!!2 query!!0)))",
        "(mp s!!3 (asserted (=> query!!0 false)) false)))))))))))",
    ];
    assert!(lines.ends_with(&expected_steps), "{output}");
}
