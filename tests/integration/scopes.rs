//! Checks return `unknown` after a failed command that may have changed the assertion stack.

use crate::support::{MockSolver, run_sathorn};

const FAILED_COMMANDS: [&[u8]; 19] = [
    b"(pop 7)",
    b"(pop one)",
    b"(pop 99999999999)",
    b"(pop |\xe9|)",
    b"(push -1)",
    b"(reset all)",
    b"(reset-assertions 1)",
    b"(pup 1)",
    b"(POP)",
    b"(psuh 1)",
    b"(reset-asserts)",
    b"(fixedpoint-pop)",
    b"(p\xf6p 1)",
    b"(\xff\xfe\xfd)",
    b"((pop 1))",
    b"pop 1)",
    b") pop 1)",
    b"(assert true (pop 1))",
    b"(echo \"a) (pop 1) (echo \"b)",
];

/// Runs `prefix`, `command` and `suffix`, and returns the non-error responses, joined by spaces.
fn collect_verdicts(options: &[&str], prefix: &str, command: &[u8], suffix: &str) -> String {
    let result = run_sathorn(options, [prefix.as_bytes(), command, suffix.as_bytes()].concat());
    assert_eq!(result.exit_code, 1, "{}", command.escape_ascii());
    let verdicts = result.stdout.lines().filter(|line| !line.starts_with("(error "));
    verdicts.collect::<Vec<_>>().join(" ")
}

#[test]
fn returns_unknown_for_horn_checks_until_reset() {
    let prefix = "(declare-rel P (Int)) (rule (P 1)) (push 2) (assert (not (P 1))) ";
    let suffix = " (check-sat) (query (P 1)) (check-ctl (P v) (= v 1)) (pop 2) (check-sat)
        (check-sat-assuming ((not (P 1)))) (reset-assertions) (check-sat)";
    for command in FAILED_COMMANDS {
        let verdicts = collect_verdicts(&[], prefix, command, suffix);
        assert_eq!(verdicts, "unknown ".repeat(5) + "sat", "{}", command.escape_ascii());
    }
}

#[test]
fn returns_unknown_for_counts_until_reset() {
    let facts = "(declare-rel P (Int)) (rule (P 1)) ";
    let suffix = format!("(pop) (check-sat) (reset) {facts} (check-sat)");
    let verdicts = collect_verdicts(&["--count"], &format!("{facts} (push)"), b"(psh)", &suffix);
    assert_eq!(verdicts, "unknown (P 1)");
}

#[test]
fn returns_unknown_for_non_horn_checks_until_reset() {
    let prefix =
        "(set-logic QF_LIA) (declare-const n Int) (check-sat) (push) (assert (< n n)) (check-sat) ";
    let suffix = " (check-sat) (pop) (check-sat) (reset-assertions) (assert (< n n)) (check-sat)";
    for command in [&b"(pop 2)"[..], b"(pup)", b"(push x)", b"pop)"] {
        let verdicts = collect_verdicts(&[], prefix, command, suffix);
        assert_eq!(verdicts, "sat unsat unknown unknown unsat", "{}", command.escape_ascii());
    }
}

#[test]
fn returns_unknown_after_external_solver_rejects_push() {
    let solver = MockSolver::new("sed -u 's/(push 1)/(push x)/' | z3 -in");
    let prefix = "(set-logic QF_UF) (push) (assert false) (check-sat) (pop) (check-sat)";
    assert_eq!(
        collect_verdicts(&["--solver", &solver.get_path()], prefix, b"", ""),
        "unknown unknown"
    );
}

#[test]
fn keeps_unsat_after_failed_command_unrelated_to_scopes() {
    for command in ["(asert true)", "(frobnicate 1)", "(assert (pop 1))", "(get-pop)", "stray text"]
    {
        let verdicts = collect_verdicts(
            &[],
            "(set-logic HORN) (assert false) ",
            command.as_bytes(),
            "(check-sat)",
        );
        assert_eq!(verdicts, "unsat", "{command}");
    }
}
