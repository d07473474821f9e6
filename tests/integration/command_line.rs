//! Command-line options, their Z3 aliases, exit codes and terminal diagnostics.

use std::io::Read;

use std::process::{Command, Stdio};

use crate::support::{
    NONTERMINATING_SCRIPT, PseudoTerminal, SATHORN_PATH, create_command, get_responses,
    normalize_whitespace, run_command, run_sathorn,
};

const SAFE_SCRIPT: &str = "(set-logic HORN) (declare-const p Bool) (assert p) (check-sat)";

#[test]
fn accepts_command_lines_of_real_clients() {
    for command_line in [
        "-in -smt2 -nw -v:0 -t:60000 -T:60 -memory:4000",
        "-in -smt2 rlimit=2000000 rewriter.pull_cheap_ite=true fp.spacer.q3.use_qgen=true",
        "- fp.spacer.global=true model=true -t:0 -T:0 -memory:0 rlimit=0 timeout=60000 -t:50000",
    ] {
        let result = run_sathorn(&command_line.split(' ').collect::<Vec<_>>(), SAFE_SCRIPT);
        assert_eq!(
            (result.stdout.as_str(), result.stderr.as_str(), result.exit_code),
            ("sat\n", "", 0)
        );
    }
    for option in ["-model", "-ssol", "--print-witness", "dump_models=true"] {
        assert_eq!(
            get_responses(&[option], SAFE_SCRIPT),
            "sat\n(\n  (define-fun p () Bool\n    true)\n)"
        );
    }
}

#[test]
fn reads_file_named_like_option_or_parameter() {
    let directory = tempfile::tempdir().unwrap();
    for arguments in [&["n=3"][..], &["-file:a"], &["--", "-in"]] {
        let name = arguments.last().unwrap().trim_start_matches("-file:");
        std::fs::write(directory.path().join(name), SAFE_SCRIPT).unwrap();
        assert_eq!(
            run_command(create_command().current_dir(&directory).args(arguments)).stdout,
            "sat\n"
        );
    }
}

#[test]
fn exits_with_2_and_names_invalid_argument() {
    for argument in ["-t:soon", "rlimit=-1", "--frobnicate", "-dimacs", "missing.smt2", "n=3.smt2"]
    {
        let result = run_command(create_command().arg(argument));
        assert_eq!((result.stdout.as_str(), result.exit_code), ("", 2), "{argument}");
        assert!(result.stderr.contains(argument), "{argument}: {}", result.stderr);
    }
}

#[test]
fn distinguishes_check_timeout_from_total_timeout() {
    let script = format!("{NONTERMINATING_SCRIPT} (check-sat) (get-info :reason-unknown)");
    assert_eq!(get_responses(&["-t:50"], &script), "unknown\n(:reason-unknown \"timeout\")");
    assert_eq!(get_responses(&["--total-timeout", "0.05"], &script), "timeout");
}

#[test]
fn writes_statistics_to_stderr() {
    let result = run_sathorn(&["--stats"], SAFE_SCRIPT);
    assert_eq!(result.stdout, "sat\n");
    assert!(result.stderr.contains(":read-microseconds "), "{}", result.stderr);
}

#[test]
fn prints_version_help_completions_and_man_page() {
    let get_stdout = |arguments: &[&str]| run_command(create_command().args(arguments)).stdout;
    assert_eq!(get_stdout(&["-version"]), format!("sathorn {}\n", env!("CARGO_PKG_VERSION")));
    let summary = get_stdout(&["-h"]);
    assert!(summary.contains("Examples:") && summary.lines().count() < 60, "{summary}");
    let help = normalize_whitespace(&get_stdout(&["--help"]));
    assert!(help.contains("- slice: Remove predicate arguments"), "{help}");
    assert!(get_stdout(&["--completions", "bash"]).contains("--timeout"));
    assert!(get_stdout(&["--manual"]).contains(".TH sathorn 1"));
}

#[test]
fn documents_every_option_in_reference() {
    let reference = include_str!("../../docs/reference.md");
    let help = run_command(create_command().arg("--help")).stdout;
    let options: Vec<&str> =
        help.split([' ', '\n', '.']).filter(|argument| argument.starts_with("--")).collect();
    assert!(options.contains(&"--timeout"), "{help}");
    for option in options {
        assert!(reference.contains(&format!("`{option}")), "{option}");
    }
}

#[test]
fn prints_source_line_with_caret_on_terminal() {
    let PseudoTerminal { mut master, slave } = PseudoTerminal::open();
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, "(set-logic HORN)\n(assert (and true\n  (|é| 1) Inv))\n(check-sat)")
        .unwrap();
    Command::new(SATHORN_PATH)
        .arg(script.path())
        .env("NO_COLOR", "1")
        .stdout(Stdio::null())
        .stderr(slave)
        .status()
        .unwrap();
    let mut stderr = Vec::new();
    // The read ends with `EIO`, because `slave` is closed.
    _ = master.read_to_end(&mut stderr);
    let stderr = String::from_utf8(stderr).unwrap().replace('\r', "");
    assert!(stderr.contains("3 |   (|é| 1) Inv))\n  |    ^^^\n"), "{stderr}");
    assert!(stderr.contains("was rejected"), "{stderr}");
}

#[test]
fn logs_to_stderr_only_when_verbose() {
    let script = "(set-logic HORN) (declare-fun P (Int) Bool) (assert (P 1)) (check-sat)";
    let get_log = |option: &str| {
        let result = run_command(create_command().arg(option).write_stdin(script));
        assert_eq!(result.stdout, "sat\n", "{option}");
        result.stderr
    };
    assert_eq!(get_log("-v:10"), "");
    let info_log = get_log("-v");
    assert!(info_log.contains(": solved") && !info_log.contains("DEBUG"), "{info_log}");
    assert!(get_log("-vv").contains("transform prune"));
}
