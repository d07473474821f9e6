//! Assertions about the responses to whole scripts.

use assert_cmd::Command;

use super::process::{RunResult, get_responses, run_command, run_sathorn};

/// Asserts that `output`, the responses to a check and `(get-info :reason-unknown)`, is `unknown`
/// with a reason that contains `expected_reason`.
#[track_caller]
pub fn assert_unknown(output: &str, expected_reason: &str) {
    let reason = output.strip_prefix("unknown\n(:reason-unknown ");
    assert!(
        reason.is_some_and(|reason| reason.contains(expected_reason)),
        "expected unknown with the reason {expected_reason:?}, got:\n{output}"
    );
}

/// Asserts that `commands` cause an error that contains `expected_cause`, and that the next check
/// returns `unknown`.
#[track_caller]
pub fn assert_rejected(commands: &str, expected_cause: &str) {
    let RunResult { stdout, exit_code, .. } =
        run_sathorn(&[], format!("(set-logic HORN) {commands} (check-sat)"));
    assert!(
        stdout.starts_with("(error ") && stdout.contains(expected_cause),
        "{commands}\n{stdout}"
    );
    assert!(stdout.ends_with("\nunknown\n") && exit_code == 1, "{commands}\n{stdout}");
}

/// Solves `assertions`, and has Z3 prove them with the model substituted for the declarations
/// `predicates`. Returns the model. `prelude` precedes both scripts.
pub fn assert_model_is_valid(prelude: &str, predicates: &str, assertions: &str) -> String {
    let script = format!("(set-logic HORN) {prelude} {predicates} {assertions} (check-sat)");
    let output = get_responses(&["--model"], &script);
    let model = output.strip_prefix("sat\n(").and_then(|model| model.strip_suffix(')'));
    let model = model.unwrap_or_else(|| panic!("expected a model for {script}\n{output}"));
    let conjuncts = assertions.replace("(assert ", "(and ");
    let query = format!("{prelude} {model} (assert (not (and {conjuncts}))) (check-sat)");
    let verdict =
        run_command(Command::new("z3").args(["-in", "-T:60"]).write_stdin(&*query)).stdout;
    assert_eq!(verdict, "unsat\n", "{query}");
    model.to_owned()
}
