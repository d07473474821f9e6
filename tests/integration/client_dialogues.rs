//! The command lines and command sequences of clients of Z3, Eldarica and Golem, and gzip input.

use std::fs;
use std::io::Write;
use std::time::Duration;

use flate2::{Compression, write::GzEncoder};

use crate::support::{
    MockSolver, NONTERMINATING_SCRIPT, RunResult, SATHORN_PATH, create_command, get_responses,
    normalize_whitespace, run_command, run_sathorn,
};

/// Derives `Start(-2)`, `Step(-2, true)`, then `Done` from both.
const UNSAFE_CLAUSES: &str = "(set-logic HORN) (declare-fun Start (Int) Bool)
    (declare-fun Step (Int Bool) Bool) (declare-fun Done () Bool) (assert (Start (- 2)))
    (assert (forall ((x Int)) (=> (Start x) (Step x true))))
    (assert (forall ((x Int) (b Bool)) (=> (and (Start x) (Step x b)) Done)))
    (assert (not Done)) (check-sat)";
const SAFE_CLAUSES: &str = "(set-logic HORN) (declare-const p Bool) (assert p) (check-sat)";
const SAFE_RESPONSE: &str = "sat\n(\n  (define-fun p () Bool\n    true)\n)\n";

/// Satisfiable. Z3 answers `sat` with model-based quantifier instantiation, and `unknown` without.
const QUANTIFIED_SCRIPT: &str = "(declare-fun g (Int) Int)
    (assert (forall ((n Int)) (> (g n) 3))) (assert (< (g 1) 9)) (check-sat)";

/// Runs the binary through a link named `link_name`. `script` is both standard input and the file
/// `input.smt2`.
fn run_through_link(link_name: &str, command_line: &str, script: &str) -> RunResult {
    let directory = tempfile::tempdir().unwrap();
    let link_path = directory.path().join(link_name);
    std::os::unix::fs::symlink(SATHORN_PATH, &link_path).unwrap();
    fs::write(directory.path().join("input.smt2"), script).unwrap();
    let mut command = assert_cmd::Command::new(link_path);
    command.timeout(Duration::from_secs(60)).current_dir(&directory);
    run_command(command.args(command_line.split_whitespace()).write_stdin(script))
}

/// Returns the number after each occurrence of `keyword`.
fn parse_counts(output: &str, keyword: &str) -> Vec<u64> {
    let parse_count =
        |text: &str| text.trim_start().split([')', '\n']).next().unwrap().parse().unwrap();
    output.split(keyword).skip(1).map(parse_count).collect()
}

#[test]
fn reports_z3_version_through_z3_link() {
    let version = format!("4.13.4 - Sathorn {}", env!("CARGO_PKG_VERSION"));
    for (link_name, option) in [("z3", "-version"), ("z3", "--version"), ("z3-4.13.4", "-version")]
    {
        let output = run_through_link(link_name, option, "").stdout;
        assert_eq!(output, format!("Z3 version {version}\n"));
    }
    let script = "(get-info :version) (get-info :name)";
    assert_eq!(
        run_through_link("z3", "-smt2 -in", script).stdout,
        format!("(:version \"{version}\")\n(:name \"Sathorn\")\n")
    );
    assert!(
        get_responses(&[], script).starts_with(concat!("(:version \"", env!("CARGO_PKG_VERSION")))
    );
}

#[test]
fn reports_cumulative_resource_count_for_boogie() {
    for declarations in [
        "(declare-fun f (Int) Int) (assert (> (f 0) (f 1)))",
        "(declare-fun P (Int) Bool) (assert (P 3))",
    ] {
        let checks = "(push 1) (check-sat) (get-info :rlimit) (pop 1)".repeat(2);
        let script =
            format!("(get-info :rlimit) {declarations} {checks} (reset) (get-info :rlimit)");
        let counts = parse_counts(&get_responses(&["-smt2", "-in"], &script), ":rlimit");
        assert!(
            matches!(counts[..], [0, first, second, 0] if 0 < first && first < second),
            "{counts:?}"
        );
    }
}

#[test]
fn reports_exhausted_resource_limit_for_boogie() {
    let nonlinear = "(declare-const n Int) (assert (> (* n n) 50))";
    for assertions in [NONTERMINATING_SCRIPT, nonlinear] {
        let script =
            format!("(set-option :rlimit 10) {assertions} (check-sat) (get-info :reason-unknown)");
        let expected = "unknown\n(:reason-unknown \"max. resource limit exceeded\")";
        assert_eq!(get_responses(&[], &script), expected);
    }
}

#[test]
fn reports_unavailable_model_with_z3_message() {
    for prefix in [
        String::new(),
        UNSAFE_CLAUSES.into(),
        format!("(set-option :rlimit 10) {NONTERMINATING_SCRIPT} (check-sat)"),
        "(set-logic QF_UF) (assert false) (check-sat)".into(),
    ] {
        let output =
            run_sathorn(&[], format!("{prefix} (get-model) (get-value (1)) (eval 1)")).stdout;
        assert_eq!(output.matches("model is not available").count(), 3, "{output}");
    }
}

#[test]
fn forwards_tuning_options_to_external_solver() {
    assert_eq!(get_responses(&[], QUANTIFIED_SCRIPT), "sat");
    assert_eq!(
        get_responses(&["auto_config=false", "smt.mbqi=false"], QUANTIFIED_SCRIPT),
        "unknown"
    );
    let options = "(set-option :auto-config false) (set-option :SMT.MBQI false)";
    assert_eq!(
        get_responses(&["smt.mbqi=true"], &format!("{options} {QUANTIFIED_SCRIPT}")),
        "unknown"
    );
    let script = format!("(push) {QUANTIFIED_SCRIPT} (pop) {options} {QUANTIFIED_SCRIPT}");
    assert_eq!(get_responses(&[], &script), "sat\nunknown");
}

#[test]
fn filters_options_and_tactics_that_select_horn_engine() {
    let recorder = MockSolver::new("tee -a \"$0.log\" | z3 -in");
    let arguments = ["smt.logic=HORN", "Tactic.Default-Tactic=horn", "fp.engine=spacer"];
    let script = "(set-option :SMT.Logic HORN) (set-option :smt.qi.cost |1) (set-logic ALL|)
        (declare-fun P (Int) Bool) (assert (P 1)) (apply (then simplify horn-simplify))
        (check-sat-using smt) (assert (or (P 2) (P 3)))
        (check-sat-using (or-else |horn| smt)) (check-sat-using (! smt :logic HORN))";
    let output =
        run_sathorn(&[&["--solver", &recorder.get_path()], &arguments[..]].concat(), script).stdout;
    assert!(output.ends_with("tactics of a Horn engine\")\nsat\nsat\nsat\n"), "{output}");
    let log = recorder.read_log().to_lowercase();
    assert!(log.contains("(set-option :smt.qi.cost \"1) (set-logic all\")"), "{log}");
    assert!(["horn", "spacer", "using"].iter().all(|name| !log.contains(name)), "{log}");
    assert_eq!(get_responses(&[], &format!("{SAFE_CLAUSES} (apply smt)")), "sat\nunsupported");
}

#[test]
fn applies_quantifier_elimination_tactic_for_kind2() {
    let script = "(set-option :print-success true) (declare-const bound Real)
        (assert (exists ((r Real)) (and (<= 4.0 r) (<= r bound)))) (apply (then qe simplify))
        (check-sat-using (try-for smt 60000)) (assert (< bound 4.0)) (check-sat)";
    let output = normalize_whitespace(&get_responses(&[], script));
    assert!(output.starts_with("success success success (goals (goal "), "{output}");
    assert!(output.contains("bound") && !output.contains("exists"), "{output}");
    assert!(output.ends_with(") sat success unsat"), "{output}");
}

#[test]
fn limits_single_check_with_try_for() {
    let check = "(check-sat-using (try-for smt 50))";
    let script =
        format!("{NONTERMINATING_SCRIPT} {check} (get-info :reason-unknown) (get-option :timeout)");
    assert_eq!(get_responses(&[], &script), "unknown\n(:reason-unknown \"timeout\")\n0");
    let script = format!(
        "(set-logic QF_NIA) (declare-const a Int) (declare-const b Int) (declare-const c Int) (push)
         (assert (and (> a 0) (> b 0) (= (+ (* a a a) (* b b b)) (* c c c)))) {check} (pop) (check-sat)"
    );
    assert_eq!(get_responses(&[], &script), "unknown\nsat");
}

#[test]
fn forwards_phase_selection_for_jkind() {
    for phase in [true, false] {
        let script = format!(
            "(declare-const a Bool) (declare-const b Bool) (assert (=> a b))
             (set-option :sat.phase always_{phase}) (check-sat-using sat) (get-value (a b))"
        );
        let expected = format!("sat ((a {phase}) (b {phase}))");
        assert_eq!(normalize_whitespace(&get_responses(&[], &script)), expected);
    }
}

#[test]
fn evaluates_and_simplifies_terms_after_horn_check() {
    let script = "(declare-fun P (Int) Bool) (assert (P 4)) (assert (not (P 5))) (simplify (* 2 3))
        (check-sat) (eval (P 4)) (simplify (not true)) (eval (P 5) :completion true)";
    assert_eq!(get_responses(&[], script), "6\nsat\ntrue\nfalse\nfalse");
}

#[test]
fn prints_statistics_to_stdout_for_why3() {
    let command_line = "-smt2 -T:60 sat.random_seed=7 model.compact=false -st input.smt2";
    for script in [SAFE_CLAUSES, QUANTIFIED_SCRIPT] {
        let RunResult { stdout, stderr, exit_code } = run_through_link("z3", command_line, script);
        assert!(stdout.starts_with("sat\n(:") && stdout.ends_with(")\n"), "{stdout}");
        assert!(
            matches!(parse_counts(&stdout, ":rlimit-count")[..], [count] if count > 0),
            "{stdout}"
        );
        assert_eq!((stderr.as_str(), exit_code), ("", 0));
    }
}

#[test]
fn prints_eldarica_witness_formats() {
    let run_eldarica = |command_line, script: &str| {
        let result = run_through_link("eld", command_line, &format!("{script} (get-model)"));
        assert_eq!(result.exit_code, 0, "{}{}", result.stdout, result.stderr);
        result.stdout
    };
    assert_eq!(run_eldarica("-hsmt -in -t:60 -ssol", SAFE_CLAUSES), SAFE_RESPONSE);
    assert_eq!(run_eldarica("-horn -t:59.5 -abstract:off input.smt2", UNSAFE_CLAUSES), "unsat\n");
    assert_eq!(
        run_eldarica("-t:60 -ssol -cex input.smt2", UNSAFE_CLAUSES),
        "unsat\n\n0: FALSE -> 1\n1: Done -> 3, 2\n2: Step(-2, true) -> 3\n3: Start(-2)\n"
    );
    assert_eq!(
        run_eldarica("-scex -in", UNSAFE_CLAUSES),
        "unsat\n\n0: false -> 1\n1: Done -> 3, 2\n2: (Step (- 2) true) -> 3\n3: (Start (- 2))\n"
    );
}

#[test]
fn parses_eldarica_timeout_in_seconds() {
    assert_eq!(run_through_link("eld", "-t:10 -in", "(get-option :timeout)").stdout, "10000\n");
    let script = format!("{NONTERMINATING_SCRIPT} (check-sat)");
    assert_eq!(run_through_link("eld", "-t:0.05 -in", &script).stdout, "unknown\n");
}

#[test]
fn treats_bv2int_as_signed_only_for_eldarica() {
    let script = "(set-logic ALL) (assert (= (bv2int #xfe) (- 2))) (assert (= (bv2nat #xfe) 254))
        (check-sat) (reset) (assert (< (bv2int #b10) 0)) (check-sat)";
    assert_eq!(run_through_link("eld", "-in", script).stdout, "sat\nsat\n");
    assert_eq!(run_through_link("z3", "-in", script).stdout, "unsat\nunsat\n");
}

#[test]
fn prints_golem_witness_for_korn() {
    let derivation = "unsat\n0:\ttrue\n1:\t(Start (- 2)) ->  0\n2:\t(Step (- 2) true) ->  1\n\
        3:\tDone ->  1 2\n4:\tfalse ->  3\n";
    for command_line in [
        "-l QF_LIA -e spacer --print-witness input.smt2",
        "--logic=QF_LIA -etpa -vv --validate --tpa.maypo-gas 3 --print-witness -i input.smt2",
    ] {
        for (script, expected) in [(UNSAFE_CLAUSES, derivation), (SAFE_CLAUSES, SAFE_RESPONSE)] {
            let result = run_through_link("golem", command_line, &format!("{script} (get-model)"));
            assert_eq!((result.stdout.as_str(), result.exit_code), (expected, 0));
        }
    }
}

#[test]
fn rejects_unsupported_options_of_other_solvers() {
    for (link_name, command_line, expected) in [
        ("eld", "-sol", "-sol"),
        ("eld", "-t:-1", "timeout in seconds"),
        ("golem", "--proof-format alethe", "alethe"),
        ("golem", "input.smt2 -e", "-e requires a value"),
    ] {
        let result = run_through_link(link_name, command_line, SAFE_CLAUSES);
        assert_eq!((result.stdout.as_str(), result.exit_code), ("", 2));
        assert!(result.stderr.contains(expected), "{}", result.stderr);
    }
}

fn compress_text(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn run_gzip_file(content: &[u8]) -> RunResult {
    let file = tempfile::Builder::new().suffix(".smt2.gz").tempfile().unwrap();
    fs::write(&file, content).unwrap();
    run_command(create_command().arg(file.path()))
}

#[test]
fn reads_all_members_of_gzip_file() {
    let members = [SAFE_CLAUSES, "(assert (not p)) (check-sat)"].map(compress_text);
    let result = run_gzip_file(&members.concat());
    assert_eq!((result.stdout.as_str(), result.exit_code), ("sat\nunsat\n", 0));
}

#[test]
fn rejects_corrupt_gzip_file() {
    let valid = compress_text(&format!("{SAFE_CLAUSES}{}", " ".repeat(200_000)));
    let mut wrong_checksum = valid.clone();
    wrong_checksum[valid.len() - 6] ^= 1;
    let truncations = [0, 5, 150_000, valid.len() - 1].map(|length| &valid[..length]);
    for content in truncations.into_iter().chain([&wrong_checksum, SAFE_CLAUSES.as_bytes()]) {
        let result = run_gzip_file(content);
        assert_eq!((result.stdout.as_str(), result.exit_code), ("", 2));
        assert!(result.stderr.contains("invalid or truncated gzip file"), "{}", result.stderr);
    }
}
