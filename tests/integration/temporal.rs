//! `check-ctl` and `--count` on identity steps, vacuous formulas, quantifiers and partial operators.

use sathorn::{Error, Solver, System};

use crate::support::{build_horn_script, get_responses, run_sathorn};

/// Returns `clauses` over `P` of `arity` and a binary `Step`, without a `check-sat`.
fn build_system(arity: usize, clauses: &[&str]) -> String {
    build_horn_script("Int", &[("P", arity), ("Step", 2)], clauses).replace("(check-sat)\n", "")
}

/// Returns a system in which `P` counts from 3 down to 0.
fn build_countdown() -> String {
    build_system(1, &["(P 3)", "(=> (and (P x) (> x 0)) (P (- x 1)))"])
}

/// Asserts the verdict of each formula, under breadth-first search and generalized saturation.
fn assert_verdicts(system: &str, state: &str, expected_verdicts: &[(&str, &str)]) {
    let (checks, expected): (String, Vec<&str>) = expected_verdicts
        .iter()
        .map(|&(formula, verdict)| (format!("(check-ctl {state} {formula})\n"), verdict))
        .unzip();
    let script = format!("{system}{checks}");
    for strategy in ["bfs", "generalized"] {
        assert_eq!(
            get_responses(&["--strategy", strategy], &script),
            expected.join("\n"),
            "{script}"
        );
    }
}

fn count_facts(system: &str) -> String {
    let counts = get_responses(&["--count"], &format!("{system}(check-sat)"));
    counts.lines().next().unwrap().to_owned()
}

#[test]
fn preserves_identity_transitions_in_script_and_library() {
    for identity in [
        &["(=> (P x) (P x))"][..],
        &["(=> (and (P x) (distinct x 2)) (P (+ x 0)))"],
        &["(not (and (P x) (not (P x))))"],
        &["(=> (P x) (and (P x) (=> (> x 0) (P (- x 1)))))"],
        &["(Step x x)", "(=> (and (P x) (Step x y)) (P y))"],
        &["(Step x x)", "(=> (Step x y) (Step x y))", "(=> (and (Step x x) (P x)) (P x))"],
    ] {
        let clauses = [&["(P 3)", "(=> (and (P x) (> x 0)) (P (- x 1)))"], identity].concat();
        let script = build_system(1, &clauses);
        let expected = [("(AF (= n 0))", false), ("(EF deadlock)", false), ("(EG (= n 3))", true)];
        let system = System::parse(&script).unwrap();
        for (formula, holds) in expected {
            assert_verdicts(&script, "(P n)", &[(formula, &holds.to_string())]);
            let answer = Solver::new().check_ctl(&system, "(P n)", formula, &[]).unwrap();
            assert_eq!(answer.holds, holds, "{formula}\n{script}");
        }
        assert_eq!(count_facts(&script), "(P 4)");
    }
}

#[test]
fn ignores_tautologies_that_are_not_transitions() {
    for tautology in [
        "(=> (P x) (or (P x) (P y)))",
        "(=> (and (P x) (= x 1) (or (Step x x) (not (Step x x)))) (P 0))",
        "(=> (and (P 1) (forall ((i Int)) (=> (P i) (P i)))) (P 0))",
        "(=> (forall ((i Int)) (P i)) (forall ((i Int)) (P i)))",
        "(=> (and (P x) (Step x y)) (Step x y))",
    ] {
        let script = build_system(1, &["(P 1)", "(=> (P 1) (P 0))", tautology]);
        assert_verdicts(&script, "(P n)", &[("(AX deadlock)", "true")]);
    }
    let nonlinear = build_system(1, &["(P 1)", "(=> (and (P x) (P y)) (P x))"]);
    assert_eq!(count_facts(&nonlinear), "(P 1)");
}

#[test]
fn rejects_vacuous_formula() {
    let without_facts = build_system(1, &["(=> (P x) (P (+ x 1)))"]);
    let unsatisfiable_fact = build_system(1, &["(=> (< 1 x 2) (P x))"]);
    for (script, fairness, cause) in [
        (without_facts, "true", "no initial state"),
        (unsatisfiable_fact, "true", "no initial state"),
        (build_countdown(), "(= n 2)", "fairness constraint"),
    ] {
        let output =
            run_sathorn(&[], format!("{script}(check-ctl (P n) (AG false) :fair {fairness})"));
        assert!(output.stdout.starts_with("(error \"line "), "{}", output.stdout);
        assert!(output.stdout.contains(cause) && output.exit_code != 0, "{}", output.stdout);
        let system = System::parse(&script).unwrap();
        let answer = Solver::new().check_ctl(&system, "(P n)", "(AG false)", &[fairness]);
        assert!(matches!(answer, Err(Error::Vacuous(message)) if message.contains(cause)));
    }
    // One initial state with a fair path makes the check non-vacuous.
    let two_loops = build_system(1, &["(P 1)", "(P 2)"]);
    assert_verdicts(&two_loops, "(P n)", &[("(AG (= n 2)) :fair (= n 2)", "true")]);
}

#[test]
fn discards_declarations_of_ctl_check() {
    let check = "(check-ctl (P n) (AU (! true :named label) (and deadlock (EX (EG (= n 0))))))";
    let queries = "(declare-fun label () Bool) (check-sat)";
    for option in ["--model", "--count"] {
        let expected = get_responses(&[option], &format!("{}{queries}", build_countdown()));
        let actual = get_responses(&[option], &format!("{}{check}{queries}", build_countdown()));
        assert_eq!(actual, format!("true\n{expected}"));
    }
}

#[test]
fn allows_user_symbols_named_like_operators() {
    let system = "(declare-datatype Mode ((running) (deadlock)))
        (declare-fun AG (Mode) Bool) (define-fun EF ((m Mode)) Bool (= m running))
        (define-fun is_running ((m Mode)) Bool (EF m))
        (define-fun both ((p Bool) (q Bool)) Bool (and p q))
        (assert (AG running)) (assert (=> (AG running) (AG deadlock)))";
    assert_verdicts(
        system,
        "(AG m)",
        &[
            ("(both (is_running m) (EF deadlock))", "true"),
            ("(AX (= m (as deadlock Mode)))", "true"),
            ("(match m ((deadlock false) (running (not deadlock))))", "true"),
            ("(let ((deadlock (is_running m))) deadlock)", "true"),
        ],
    );
    assert_verdicts(system, "(AG EX)", &[("(EX (= EX running))", "false")]);
    let script = format!(
        "{system}(check-ctl (AG m) (AG true))
        (assert (forall ((m Mode)) (=> (AG m) (EF m)))) (check-sat)"
    );
    assert_eq!(get_responses(&[], &script), "true\nunsat");
}

#[test]
fn checks_shared_subformulas_once() {
    let bindings = "(let ((p (= p (AG p)))) ".repeat(61);
    let formula = format!("(let ((p (AG (>= n 0)))) {bindings} p{})", ")".repeat(61));
    assert_verdicts(&build_countdown(), "(P n)", &[(&formula, "true")]);
}

#[test]
fn evaluates_universal_guards_exactly() {
    // Both guards first fail at 9. The second quantifier cannot be eliminated, so that pass is skipped.
    for (guard, options) in [
        ("(=> (<= 9 i 12) (distinct x i))", &[][..]),
        ("(=> (> i 0) (distinct x (* i i)))", &["--skip", "quantifiers"]),
    ] {
        let step = format!("(=> (and (P x) (forall ((i Int)) {guard})) (P (+ x 1)))");
        let system = build_system(1, &["(P 5)", &step, "(not (P 10))"]);
        let run_check = |mode: &[&str], check: &str| {
            get_responses(&[options, mode].concat(), &format!("{system}{check}"))
        };
        assert_eq!(run_check(&[], "(check-ctl (P n) (AF (and deadlock (= n 9))))"), "true");
        let is_always_odd = "(check-ctl (P n) (AG (exists ((k Int)) (= n (+ k k 1)))))";
        assert_eq!(run_check(&[], is_always_odd), "false");
        assert_eq!(run_check(&["--count"], "(check-sat)"), "(P 5)\n(Step 0)");
        assert!(run_check(&["--dot", "states"], "(check-sat)").contains("5..9"));
        assert_eq!(run_check(&["--engine", "diagram"], "(check-sat)"), "sat");
    }
}

#[test]
fn evaluates_guarded_division_in_formula() {
    assert_verdicts(
        &build_countdown(),
        "(P n)",
        &[
            ("(AG (or (= n 0) (>= (div 6 n) 2)))", "true"),
            ("(AG (=> (> n 0) (and (= (mod 6 n) 0) (EF deadlock))))", "true"),
            ("(AG (ite (= n 0) deadlock (< (div 6 n) 6)))", "false"),
            ("(EF (= (div 6 n) 3))", "true"),
            ("(AG (= (div 6 n) 2))", "false"),
            ("(EF (= (div 6 n) 7))", "unknown"),
            ("(AG (< (div 6 n) 7))", "unknown"),
            ("(EF deadlock) :fair (= (div 6 n) 7)", "unknown"),
        ],
    );
}

#[test]
fn evaluates_guarded_division_in_transition() {
    // `y` cycles through 0, 1 and 2, and `x` is 0 exactly when `y` is.
    for constraint in [
        "(= a (ite (= b 0) 0 (div 6 b)))",
        "(ite (= y 2) (= a 0) (= a (div 6 (- 2 y))))",
        "(and (= a b) (or (= x 0) (> (div 6 y) 1)))",
        "(and (= a b) (= z (div 6 x)) (or (= y 0) (> z 1)))",
        "(and (= a b) (<= 0 z 1) (> (div 6 z) 1))",
    ] {
        for [state, successor] in [["(P x y)", "(P a b)"], ["(P y x)", "(P b a)"]] {
            let step = format!("(=> (and {state} (= b (mod (+ y 1) 3)) {constraint}) {successor})");
            let system = build_system(2, &["(P 0 0)", &step]);
            assert_eq!(count_facts(&system), "(P 3)", "{step}");
            assert_verdicts(
                &system,
                state,
                &[("(AG (AF (= y 0)))", "true"), ("(AG (< y 2))", "false")],
            );
        }
    }
}

#[test]
fn returns_unknown_when_transition_depends_on_unspecified_value() {
    for step in [
        "(=> (P x) (P (div 0 x)))",
        "(=> (and (P x) (= (mod 5 x) 0)) (P 1))",
        "(=> (and (P x) (= (mod 5 x) 9)) (P 1))",
    ] {
        let system = build_system(1, &["(P 0)", step]);
        assert_eq!(count_facts(&system), "unknown", "{step}");
        assert_verdicts(&system, "(P n)", &[("(AG (= n 0))", "unknown")]);
    }
}

#[test]
fn evaluates_exhaustive_match() {
    let system = "(declare-datatype Buffer ((empty) (full (item Int))))
        (declare-fun P (Buffer Int) Bool) (assert (P empty 0))
        (assert (forall ((b Buffer) (n Int)) (=> (P b n)
          (P (match b ((empty (full n)) ((full v) empty)))
             (match b (((full v) (mod (+ v 1) 3)) (empty n)))))))
        (assert (forall ((b Buffer) (n Int))
          (=> (and (P b n) (match b ((empty true) ((full v) (> v 1))))) (P b n))))";
    assert_eq!(count_facts(system), "(P 6)");
    assert_verdicts(
        system,
        "(P b n)",
        &[
            ("(AG (match b ((empty true) ((full v) (= v n)))))", "true"),
            ("(AG (match b ((empty true) ((full v) (and (< v 2) (EX true))))))", "false"),
            ("(EF (EG (= b (full 2))))", "true"),
            ("(EF (EG (= b (full 1))))", "false"),
            ("(= (item b) 0)", "unknown"),
        ],
    );
}
