//! Non-Horn scripts, which are forwarded to an external SMT solver.

use crate::support::{
    MockSolver, SATHORN_PATH, assert_unknown, create_command, get_responses, normalize_whitespace,
    run_command, run_sathorn,
};

const LINEAR_EQUATIONS: &str =
    "(declare-const x Int) (declare-const y Int) (assert (= (+ x y) 7)) (assert (= (- x y) 11))\n";

#[test]
fn supports_values_models_and_scopes_in_any_logic() {
    for logic in ["", "(set-logic ALL)", "(set-logic QF_LIA)", "(set-logic UFLIA)"] {
        let script = format!(
            "{logic} {LINEAR_EQUATIONS} (check-sat) (get-value (x y)) (push 2) (assert (> y 0)) (check-sat) (pop 1)
             (assert (> x 9)) (check-sat) (pop 1) (check-sat) (get-model)"
        );
        let output = normalize_whitespace(&get_responses(&[], &script));
        assert!(output.starts_with("sat ((x 9) (y (- 2))) unsat unsat sat ("), "{logic}: {output}");
        assert!(output.contains("(define-fun x () Int 9)"), "{output}");
    }
}

#[test]
fn reports_unsat_core_and_unsat_assumptions() {
    let script =
        "(set-option :produce-unsat-cores true) (set-option :produce-unsat-assumptions true)
        (set-logic QF_BV) (declare-const b (_ BitVec 4)) (declare-const p Bool)
        (assert (=> p (bvult b #x0))) (check-sat-assuming (p)) (get-unsat-assumptions)
        (assert (! (bvugt b #xf) :named top)) (check-sat) (get-unsat-core)";
    assert_eq!(normalize_whitespace(&get_responses(&[], script)), "unsat (p) unsat (top)");
}

#[test]
fn forwards_theories_that_parser_does_not_support() {
    let script = "(declare-sort U 0) (declare-fun f (U) String) (declare-const u U)
        (assert (= (str.++ (f u) \")\") \"(|;)\")) (check-sat) (get-value ((f u)))";
    assert_eq!(get_responses(&[], script), "sat\n(((f u) \"(|;\"))");
}

#[test]
fn resumes_horn_mode_after_non_horn_scope() {
    for retraction in ["(pop)", "(reset-assertions)"] {
        let script = format!(
            "(declare-fun P (Int) Bool) (push) (assert (or (P 1) (P 2))) (check-sat) {retraction}
             (assert (P 0)) (assert (forall ((x Int)) (=> (P x) (P (+ x 1))))) (assert (not (P 3)))
             (check-sat) (get-proof)"
        );
        let output = get_responses(&[], &script);
        assert!(output.starts_with("sat\nunsat\n((set-logic HORN)"), "{output}");
    }
}

#[test]
fn resets_external_solver() {
    let script =
        format!("(set-logic QF_LIA) {LINEAR_EQUATIONS} (assert (> y 0)) (check-sat) (reset)");
    assert_eq!(
        get_responses(&[], &format!("{script} {LINEAR_EQUATIONS} (check-sat)")),
        "unsat\nsat"
    );
}

#[test]
fn maps_solver_errors_to_input_lines() {
    let padding = "(assert (or (> x 0)\n (< x 100)))\n".repeat(9000);
    for prints_success in [false, true] {
        let script = format!(
            "(set-option :print-success {prints_success}) (set-logic QF_LIA)\n{LINEAR_EQUATIONS}(push){padding}\
             (assert (and true\n   (> z 0))) (push) (pop) (check-sat) (pop) (check-sat)\n(get-value (w))"
        );
        let result = run_sathorn(&[], script);
        let lines: Vec<&str> = result.stdout.lines().filter(|&line| line != "success").collect();
        assert!(
            lines[0].starts_with("(error \"line 18004 column 7: unknown constant z"),
            "{lines:?}"
        );
        assert!(
            lines[3].starts_with("(error \"line 18005 ") && lines[3].contains("constant w"),
            "{lines:?}"
        );
        assert_eq!((&lines[1..3], lines.len(), result.exit_code), (&["unknown", "sat"][..], 4, 1));
        assert_eq!(result.stdout.lines().count(), if prints_success { 9014 } else { 4 });
    }
}

/// `:print-success` disables pipelining, so that run is the reference.
#[test]
fn gives_same_responses_with_and_without_pipelining() {
    let frequent_commands =
        ["(push)", "(pop 1)", "(assert (> x 9))", "(assert (< y x))", "(get-value (x))"];
    let rare_commands =
        ["(push 2)", "(pop 2)", "(assert z)", "(echo \"\")", "(declare-const z Bool)"];
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut script = format!("(set-logic QF_LIA) {LINEAR_EQUATIONS} (push) (push) (push)");
        for _ in 0..150 {
            let commands = if rng.u8(..16) == 0 { rare_commands } else { frequent_commands };
            script += rng.choice(commands).unwrap();
            script += if rng.bool() { "(check-sat)\n" } else { "\n" };
        }
        let [pipelined, sequential] = ["false", "true "].map(|prints_success| {
            let output =
                run_sathorn(&[], format!("(set-option :print-success {prints_success}) {script}"))
                    .stdout;
            // The linked Z3 numbers columns from 1 in a batch's first line, and from 0 in the others.
            let strip_column = |line: &str| match line.split_once(" column ") {
                Some((prefix, suffix)) => {
                    prefix.to_owned() + suffix.trim_start_matches(char::is_numeric)
                }
                None => line.to_owned(),
            };
            output.lines().filter(|line| *line != "success").map(strip_column).collect::<Vec<_>>()
        });
        assert!(sequential.len() >= script.matches("(check-sat)").count(), "{sequential:?}");
        assert_eq!(pipelined, sequential, "{script}");
    }
}

#[test]
fn drains_many_solver_errors_without_deadlock() {
    let result =
        run_sathorn(&[], format!("(set-logic QF_UF) {} (check-sat)", "(assert z)".repeat(20_000)));
    assert_eq!(result.stdout.lines().count(), 20_001);
    assert!(result.stdout.ends_with("\nunknown\n"));
}

#[test]
fn reports_own_error_for_horn_script_without_logic() {
    let result =
        run_sathorn(&[], "(declare-fun P (Int) Bool) (assert (Q 1)) (assert (P 1)) (check-sat)");
    assert_eq!(result.stdout, "(error \"line 1 column 37: Q is not declared\")\nunknown\n");
}

#[test]
fn rejects_text_that_z3_tokenizes_differently() {
    let result = run_sathorn(
        &[],
        r"(set-logic QF_UF) (declare-const |a#| Bool) (declare-const |b\| Bool) (check-sat)",
    );
    assert!(
        result.stdout.starts_with("(error \"line 1 column 45: SMT-LIB has neither"),
        "{}",
        result.stdout
    );
    assert!(result.stdout.ends_with("\nunknown\n"));
}

#[test]
fn filters_commands_that_select_horn_engine() {
    let recorder = MockSolver::new("tee -a \"$0.log\" | z3 -in");
    let script = format!(
        "(set-option :tactic.default_tactic horn) (set-option :fp.engine spacer) (set-option :smt.logic HORN)
         {LINEAR_EQUATIONS} (set-logic HORN) (declare-rel R ()) (rule R) (query R) (assert false) (check-sat-using horn)"
    );
    let result = run_sathorn(&["--solver", &recorder.get_path()], script);
    assert_eq!(result.stdout.matches("requires Horn clauses").count(), 4, "{}", result.stdout);
    assert!(result.stdout.ends_with("\nunsat\n"));
    let log = recorder.read_log().to_lowercase();
    assert!(log.contains("(assert false)"));
    assert!(
        ["horn", "spacer", "rule", "query"].iter().all(|keyword| !log.contains(keyword)),
        "{log}"
    );
}

#[test]
fn reports_missing_or_crashed_solver() {
    let crashing_solver = MockSolver::new("exit 3");
    for (solver, expected_reason) in
        [("no-such-solver".into(), "not found"), (crashing_solver.get_path(), "ended unexpectedly")]
    {
        let script =
            format!("(set-logic QF_LIA) {LINEAR_EQUATIONS} (check-sat) (get-info :reason-unknown)");
        assert_unknown(&get_responses(&["--solver", &solver], &script), expected_reason);
    }
}

#[test]
fn skips_own_binary_when_searching_path_for_z3() {
    let link_directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(SATHORN_PATH, link_directory.path().join("z3")).unwrap();
    let wrapper = MockSolver::new(&format!("exec '{SATHORN_PATH}' \"$@\""));
    let run_with_path = |search_path: String| {
        let script = format!("{LINEAR_EQUATIONS} (check-sat) (get-value (x))");
        run_command(
            create_command().args(["--solver", "z3"]).env("PATH", search_path).write_stdin(script),
        )
        .stdout
    };
    for directory in [link_directory.path(), wrapper.directory()] {
        let search_path = format!("{}:{}", directory.display(), std::env::var("PATH").unwrap());
        assert_eq!(run_with_path(search_path), "sat\n((x 9))\n");
        let output = run_with_path(directory.display().to_string());
        let has_linked_z3 = cfg!(feature = "z3") && directory == wrapper.directory();
        let expected = if has_linked_z3 { "sat" } else { "unknown" };
        assert!(output.lines().any(|line| line == expected), "{output}");
    }
}

#[test]
fn uses_redeclarations_after_reset_assertions() {
    // Each pair declares `c` twice. `(= c 2)` is false at first, and satisfiable afterwards.
    let declarations = [
        ("(define-fun c () Int 1)", "(define-fun c () Int 2)"),
        (
            "(define-fun b () Int 1) (define-const c Int b)",
            "(declare-const b Int) (define-const |c| Int b)",
        ),
        ("(define-funs-rec ((b () Int) (c () Int)) (1 b))", "(declare-fun c () Int)"),
        (
            "(declare-datatype T ((t))) (define-const c Int 1)",
            "(define-const t Int 2) (define-const c Int t)",
        ),
        (
            "(define-sort S () Int) (define-const c S 1)",
            "(define-sort S () Real) (declare-const c S)",
        ),
    ];
    for prelude in ["(set-logic ALL)", "(set-logic ALL) (set-option :print-success true)"] {
        for (first, second) in declarations {
            let check = r#"(assert (and (= c 2) (= "a" "a"))) (check-sat) (reset-assertions)"#;
            let script =
                format!("{prelude} {first} {check} {check} {second} {check} {first} {check}");
            let output = get_responses(&[], &script);
            let verdicts: Vec<&str> = output.lines().filter(|&line| line != "success").collect();
            assert_eq!(verdicts, ["unsat", "unsat", "sat", "unsat"], "{script}");
        }
    }
}
