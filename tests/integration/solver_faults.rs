//! A missing or faulty external solver causes `unknown` with a reason, and leaves no process running.

use crate::support::{
    MockSolver, assert_unknown, create_command, get_responses, run_command, wait_for_process_exit,
};

/// Returns a safe system that preprocessing cannot solve. `padding_count` redundant conjuncts make
/// the SMT queries exceed the pipe buffer.
fn build_safe_script(padding_count: usize) -> String {
    let conjuncts: String =
        (0..padding_count).map(|n| format!("(distinct (+ x (* {n} y)) (- 7))")).collect();
    format!(
        "(set-logic HORN) (declare-fun P (Int Int) Bool)
         (assert (forall ((x Int) (y Int)) (=> (and (<= 0 x y) {conjuncts}) (P x y))))
         (assert (forall ((x Int) (y Int) (d Int)) (=> (and (P x y) (> d 0)) (P (+ x d) (+ y d d)))))
         (assert (forall ((x Int) (y Int)) (=> (and (P x y) (> x y)) false)))
         (check-sat)"
    )
}

/// Returns the responses to `script` with `shell_commands` as the external solver. Asserts that the
/// solver was started, and that each of its processes exits.
fn run_with_mock_solver(shell_commands: &str, options: &[&str], script: &str) -> String {
    let solver = MockSolver::new(&format!("echo $$ >> \"$0.log\"\n{shell_commands}"));
    // With `sh` as the program, the mock is driven as a generic solver and not as Z3.
    let command = format!("sh '{}'", solver.get_path());
    let output =
        get_responses(&[&["--backend", "pipe", "--solver", &command], options].concat(), script);
    wait_for_process_exit(&solver.read_log());
    output
}

#[track_caller]
fn assert_solver_failure(
    shell_commands: &str,
    options: &[&str],
    padding_count: usize,
    expected_reason: &str,
) {
    let output = run_with_mock_solver(
        shell_commands,
        options,
        &(build_safe_script(padding_count) + "(get-info :reason-unknown)"),
    );
    assert_unknown(&output, expected_reason);
}

const PDR_OPTIONS: &[&str] = &["--engine", "pdr"];

#[test]
fn reports_missing_solver() {
    let script = build_safe_script(0) + "(get-info :reason-unknown)";
    let output = get_responses(&["--backend", "pipe", "--solver", "no-such-solver"], &script);
    assert!(
        output.starts_with("unknown\n") && output.contains("no-such-solver was not found"),
        "{output}"
    );

    let stdout = run_command(
        create_command().args(["--backend", "pipe"]).env("PATH", "").write_stdin(script),
    )
    .stdout;
    assert!(stdout.starts_with("unknown\n") && stdout.contains("install z3 or cvc5"), "{stdout}");
}

#[test]
fn reports_solver_crash() {
    for shell_commands in ["exit 3", "read line; kill -KILL $$"] {
        assert_solver_failure(shell_commands, &[], 0, "ended unexpectedly");
        assert_solver_failure(shell_commands, PDR_OPTIONS, 5000, "ended unexpectedly");
    }
}

#[test]
fn times_out_when_solver_hangs() {
    for padding_count in [0, 5000] {
        assert_solver_failure(
            "exec sleep 600",
            &["--timeout", "2", "--engine", "bmc"],
            padding_count,
            "timeout",
        );
    }
}

#[test]
fn reports_invalid_responses() {
    let build_constant_solver = |response: &str| {
        format!(
            "while read line; do case $line in *check-sat*|*get-*) echo '{response}';; esac; done"
        )
    };
    assert_solver_failure(&build_constant_solver("banana"), &[], 0, "unexpected response: banana");
    assert_solver_failure(&build_constant_solver("(error \"no licence\")"), &[], 0, "no licence");
    assert_solver_failure(&build_constant_solver(")"), &[], 0, "malformed response");
    assert_solver_failure(&build_constant_solver("unknown"), PDR_OPTIONS, 0, "answered unknown");
    assert_solver_failure(
        &build_constant_solver("sat"),
        PDR_OPTIONS,
        0,
        "unexpected response: sat",
    );
}

#[test]
fn handles_unbounded_stdout_without_deadlock() {
    for padding_count in [0, 5000] {
        assert_solver_failure("exec yes", PDR_OPTIONS, padding_count, "unexpected response: y");
        assert_solver_failure(
            "exec yes success",
            PDR_OPTIONS,
            padding_count,
            "unexpected response: success",
        );
    }
}

#[test]
fn ignores_large_stderr_output() {
    let noisy_solver = "head -c 1000000 /dev/zero >&2; exec z3 -in -smt2";
    assert_eq!(run_with_mock_solver(noisy_solver, &[], &build_safe_script(0)), "sat");
}

#[test]
fn accepts_success_response_to_every_command() {
    let acknowledging_solver =
        "sed -u 's/:print-success false/:print-success true/' | z3 -in -smt2";
    assert_eq!(
        run_with_mock_solver(acknowledging_solver, PDR_OPTIONS, &build_safe_script(0)),
        "sat"
    );
}

#[test]
fn reports_truncated_response() {
    for fragment in ["((v1 1) (v", "((v1 |", "(error \"out of"] {
        let shell_commands = format!(
            "while read line; do case $line in *check-sat*) echo sat;; *get-*) printf '{fragment}'; exit;; esac; done"
        );
        assert_solver_failure(&shell_commands, PDR_OPTIONS, 0, "found end of input");
    }
    let non_horn_script = "(set-logic QF_LIA) (check-sat) (get-info :reason-unknown)";
    let output =
        run_with_mock_solver("sed -u '/check-sat/Q' | z3 -in; printf uns", &[], non_horn_script);
    assert!(output.starts_with("unknown\n") && output.contains("ended unexpectedly"), "{output}");
}

/// Only `unsat` responses are trusted. Each `sed` script corrupts the values in Z3's models.
#[test]
fn detects_corrupted_models() {
    let safe_script = build_safe_script(0) + "(get-info :reason-unknown)";
    let unsafe_script =
        safe_script.replace("(> x y)", "(= x 3) (< y 0)").replace("(+ y d d)", "(- y d)");
    for (sed_script, expected_reason) in [
        (r"s/ [0-9][0-9]*)/ 1)/g", "violates its clause"),
        (r"s/true/false/g; s/ 0)/ (- 5))/g", "does not satisfy"),
        (r"s/ [0-9])/ #b1)/", "constant"),
    ] {
        let corrupting_solver = format!("z3 -in | sed -u '/rlimit/!{{ {sed_script} }}'");
        for engine in ["pdr", "bmc", "kind"] {
            let options = ["--engine", engine, "--rlimit", "10000"];
            // On the safe system, an engine may succeed or reach the limit without using a bad value.
            let output = run_with_mock_solver(&corrupting_solver, &options, &safe_script);
            if !output.starts_with("sat\n") && !output.contains("resource limit") {
                assert_unknown(&output, expected_reason);
            }
            // Every counterexample depends on a corrupted value. `kind` runs two methods, and may
            // report the failure of its invariant generation instead.
            let output = run_with_mock_solver(&corrupting_solver, &options, &unsafe_script);
            if engine == "kind" && output.contains("invariant") {
                assert_unknown(&output, "invariant");
            } else {
                assert_unknown(&output, expected_reason);
            }
        }
    }
}

#[test]
fn limits_response_length() {
    assert_solver_failure(
        "printf '(a '; exec yes aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        PDR_OPTIONS,
        0,
        "at most 256 MiB",
    );
    let non_horn_script = "(set-logic QF_LIA) (check-sat) (get-info :reason-unknown)";
    assert!(
        run_with_mock_solver("exec cat /dev/zero", &[], non_horn_script)
            .contains("response that exceeds the limit")
    );
}
