//! Text encodings, line endings and the size limits on input.

use crate::support::{create_command, get_responses, run_command, run_sathorn};

const HORN_SCRIPT: &str = "; café\n(declare-fun |é| (Int) Bool)\n(assert (|é| 1))\n(check-sat)\n(get-model)\n(echo \"ü\")\n";

#[test]
fn reads_file_with_bom_crlf_and_tabs() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("modèle à vérifier.smt2");
    let non_horn_script =
        "(set-logic QF_LIA)\n(declare-const |é| Int) ; é\n(assert\n (= |é| 1))\n(check-sat)\n";
    for (script, expected_prefix) in [
        (HORN_SCRIPT, "sat\n("),
        (non_horn_script, "sat\n"),
        ("\n(assert\n  Q) ; é\n", "(error \"line 3 "),
    ] {
        let file_content =
            format!("\u{feff}{}", script.replace('\n', "\r\n").replace(" (", "\t(").trim_end());
        std::fs::write(&path, file_content).unwrap();
        let expected = run_sathorn(&["--threads", "1"], script).stdout;
        assert!(expected.starts_with(expected_prefix), "{expected}");
        assert_eq!(
            run_command(create_command().args(["--threads", "1"]).arg(&path)).stdout,
            expected
        );
    }
}

#[test]
fn reports_position_of_invalid_utf8() {
    for (text, position) in [
        (&b"(set-logic HORN) ; \xe9\n(echo \"caf\xe9\")"[..], "line 2 column 11"),
        (b"\n(declare-rel ; \xe9\n |;\xe9| ())", "line 3 column 4"),
        (b"(set-logic QF_UF)\n\n(declare-const |\xe9| Bool)", "line 3 column 17"),
        (b"\n\xe9t\xe9 \xe9", "line 2 column 1"),
    ] {
        let result = run_sathorn(&[], text);
        assert_eq!(result.stdout, format!("(error \"{position}: invalid UTF-8 sequence\")\n"));
        assert_eq!(result.exit_code, 1);
    }
    for byte_order_mark in ["", "\u{feff}"] {
        for encode_unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let text: Vec<u8> = format!("{byte_order_mark}{HORN_SCRIPT}")
                .encode_utf16()
                .flat_map(encode_unit)
                .collect();
            let expected = "line 1 column 1: invalid encoding: expected UTF-8, found what appears to be UTF-16 or UTF-32";
            assert_eq!(run_sathorn(&[], text).stdout, format!("(error \"{expected}\")\n"));
        }
    }
}

/// Asserts that `commands` cause an error that contains `expected_cause`, and returns stdout.
/// The memory limit detects a late rejection, which would end in `unknown` without the error.
fn assert_limit_error(commands: &str, expected_cause: &str) -> String {
    let script = format!("(declare-fun P (Int) Bool) {commands} (check-sat)");
    let text = run_sathorn(&["--memory", "500"], script).stdout;
    assert!(
        text.starts_with("(error \"line 1 ") && text.contains(expected_cause),
        "{expected_cause}: {text:.300}"
    );
    text
}

#[test]
fn rejects_command_over_limit_and_continues() {
    let digits = "7".repeat(100_001);
    let nest_squares = |body: &str| "(let ((a (* a a))) ".repeat(60) + body + &")".repeat(60);
    let deep_term = "(let ((a 1) (b 2)) ".repeat(1_000_000) + "true" + &")".repeat(1_000_000);
    let format_alias = |n: u32| format!("(define-sort S{} (X) (S{n} (S{n} X)))", n + 1);
    let aliases: String = (0..4).map(format_alias).collect();
    for (commands, expected_cause) in [
        (format!("(assert {deep_term})"), "at most 1000000 levels"),
        (format!("(assert (P {digits}))"), "at most 100000 digits"),
        (format!("(assert (P -{digits}))"), "at most 100000 digits"),
        (format!("(assert (P (bv2nat (_ bv{digits} 8))))"), "at most 100000 digits"),
        (format!("(assert (let ((a 3)) {}))", nest_squares("(P a)")), "at most 1048576 bits"),
        (
            format!("(define-fun f ((a Int)) Int {}) (assert (P (f 3)))", nest_squares("a")),
            "at most 1048576 bits",
        ),
        ("(declare-fun Q ((_ BitVec 65537)) Bool)".into(), "1 to 65536 bits"),
        ("(assert (P (bv2nat ((_ repeat 4000000000) #xff))))".into(), "1 to 65536 bits"),
        (format!("(define-sort S0 (X) (Array X X)) {aliases}"), "at most 1000 sort symbols"),
    ] {
        assert!(
            assert_limit_error(&commands, expected_cause).ends_with("\")\nunknown\n"),
            "{expected_cause}"
        );
    }
}

#[test]
fn stops_at_command_over_length_limit() {
    let text =
        assert_limit_error(&format!("(assert (P (+{})))", " 1".repeat(129 << 20)), "256 MiB");
    assert_eq!(text.lines().count(), 1);
}

#[test]
fn truncates_long_name_in_error() {
    let name = "x".repeat(3_000_000);
    assert!(assert_limit_error(&format!("({name})"), "unknown command xxx").len() < 2000);
}

#[test]
fn reads_input_at_size_limits() {
    let digits = "7".repeat(100_000);
    let ones = "((_ repeat 65536) #b1)";
    let script = format!(
        "(declare-fun P (Int (_ BitVec 65536)) Bool) ;{}\n (assert (P {digits} {ones}))
         (assert (not (P (+{} {digits}) (bvneg (_ bv1 65536))))) (check-sat)",
        "(|\"".repeat(1 << 20),
        " 0".repeat(1 << 20),
    );
    assert_eq!(get_responses(&[], &script), "unsat");
}
