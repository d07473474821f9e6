//! Limits and signals stop every phase, and leave no child process running.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::support::{
    MockSolver, NONTERMINATING_SCRIPT, SATHORN_PATH, get_responses, parse_statistic, run_command,
    run_sathorn, wait_for_process_exit, wait_until,
};

const NON_HORN_SCRIPT: &str = "(set-logic QF_LIA) (declare-const x Int) (assert (> x 0))";

/// A mock that logs its process ID and hangs, ignoring end of input. Once the file `$0.recovered`
/// exists, it runs Z3 instead.
const HANGING_SOLVER: &str = r#"[ -e "$0.recovered" ] && exec z3 -in
echo $$ >> "$0.log"; exec sleep 1000"#;

struct InteractiveSession {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
}

impl InteractiveSession {
    /// Sends `script` and a check, and returns once `solver` has logged its start.
    fn start_check(solver: &MockSolver, script: &str) -> InteractiveSession {
        let mut command = Command::new(SATHORN_PATH);
        command
            .args(["--backend", "pipe", "--solver", &solver.get_path()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut session =
            InteractiveSession { stdout: child.stdout.take().map(BufReader::new), child };
        session.send_commands(&format!("{script} (check-sat)"));
        wait_until("the solver starts", || !solver.read_log().is_empty());
        session
    }

    fn send_commands(&mut self, commands: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{commands}\n").as_bytes()).unwrap();
    }

    fn read_response(&mut self) -> String {
        self.stdout.as_mut().unwrap().lines().next().unwrap().unwrap()
    }

    fn send_signal(&self, signal: i32) {
        // SAFETY: `child` has not been reaped, so its process ID has not been reused.
        unsafe { libc::kill(self.child.id() as i32, signal) };
    }
}

#[test]
fn cancels_check_or_exits_when_idle_on_sigint() {
    for script in [NONTERMINATING_SCRIPT, NON_HORN_SCRIPT] {
        let solver = MockSolver::new(HANGING_SOLVER);
        let mut session = InteractiveSession::start_check(&solver, script);
        session.send_signal(libc::SIGINT);
        assert_eq!(session.read_response(), "unknown");
        wait_for_process_exit(&solver.read_log());
        std::fs::write(format!("{}.recovered", solver.get_path()), "").unwrap();
        session
            .send_commands("(get-info :reason-unknown) (assert false) (check-sat) (echo \"idle\")");
        assert_eq!(session.read_response(), "(:reason-unknown \"canceled\")");
        assert_eq!([session.read_response(), session.read_response()], ["unsat", "idle"]);
        session.send_signal(libc::SIGINT);
        assert_eq!(session.child.wait().unwrap().signal(), Some(libc::SIGINT));
    }
}

#[test]
fn kills_solver_on_signal_or_closed_stdout() {
    for script in [NONTERMINATING_SCRIPT, NON_HORN_SCRIPT] {
        for signal in [Some(libc::SIGTERM), Some(libc::SIGKILL), None] {
            let solver = MockSolver::new(HANGING_SOLVER);
            let mut session = InteractiveSession::start_check(&solver, script);
            match signal {
                Some(signal) => session.send_signal(signal),
                None => session.stdout = None,
            }
            let status = session.child.wait().unwrap();
            assert_eq!(status.signal(), signal);
            if signal.is_none() {
                assert_eq!(status.code(), Some(1));
            }
            wait_for_process_exit(&solver.read_log());
        }
    }
}

#[test]
fn continues_non_horn_script_after_limit() {
    let hard_script =
        "(set-logic QF_NIA) (declare-const x Int) (declare-const y Int) (declare-const z Int)
        (assert (> x 0)) (push) (assert (and (> y 0) (= (+ (* x x x) (* y y y)) (* z z z))))";
    for limit in [":timeout 100", ":rlimit 5000"] {
        let (name, _) = limit.split_once(' ').unwrap();
        let script = format!(
            "{hard_script} (set-option {limit}) (check-sat) (set-option {name} 0) (pop) (check-sat)
             (assert (< x 0)) (check-sat)"
        );
        assert_eq!(get_responses(&[], &script), "unknown\nsat\nunsat");
    }
}

#[test]
fn keeps_idle_solver_alive_after_timeout_expires() {
    let solver = MockSolver::new(r#"echo $$ >> "$0.log"; exec z3 -in"#);
    let mut session = InteractiveSession::start_check(
        &solver,
        &format!("(set-option :timeout 2000) {NON_HORN_SCRIPT}"),
    );
    assert_eq!(session.read_response(), "sat");
    std::thread::sleep(Duration::from_millis(2200));
    session.send_commands("(get-value ((> x 0)))");
    assert_eq!(session.read_response(), "(((> x 0) true))");
}

/// Returns macros `f0` to `f64`, each of which applies its predecessor twice.
fn build_exponential_macros() -> String {
    let format_macro = |n: u32| format!("(define-fun f{} ((x Int)) Int (f{n} (f{n} x)))", n + 1);
    let definitions: String = (0..64).map(format_macro).collect();
    format!("(define-fun f0 ((x Int)) Int (ite (> x 0) (div x 2) (mod x 7))) {definitions}")
}

#[test]
fn stops_parsing_at_each_limit_until_pop() {
    for (limit, expected_reason) in
        [("-t:100", "timeout"), ("-memory:30", "memout"), ("rlimit=1000", "resource limit")]
    {
        let script = format!(
            "(set-logic HORN) (push) {} (assert (= (f64 1) 0)) (check-sat) (get-info :reason-unknown)
             (pop) (get-info :assertion-stack-levels)",
            build_exponential_macros()
        );
        let output = get_responses(&[limit], &script);
        assert!(
            output.starts_with("unknown\n") && output.contains(expected_reason),
            "{limit}: {output}"
        );
        assert!(output.ends_with("(:assertion-stack-levels 0)"));
    }
    let script = format!(
        "(set-logic HORN) (push) {} (check-sat) (pop) (check-sat)",
        build_exponential_macros()
    );
    assert_eq!(get_responses(&["rlimit=1000"], &script), "unknown\nsat");
}

#[test]
fn reports_allocation_failure_as_error() {
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", "ulimit -d 60000; exec \"$0\"", SATHORN_PATH]);
    let result =
        run_command(shell.write_stdin(format!("(set-logic HORN) {}", build_exponential_macros())));
    assert_eq!((result.stdout.as_str(), result.exit_code), ("(error \"out of memory\")\n", 1));
}

#[test]
fn stops_deterministically_at_rlimit() {
    let [first_tick_count, second_tick_count] = [(); 2].map(|()| {
        let result = run_sathorn(
            &["rlimit=50000", "--stats"],
            format!("{NONTERMINATING_SCRIPT} (check-sat)"),
        );
        assert_eq!(result.stdout, "unknown\n");
        parse_statistic(&result.stderr, "work")
    });
    assert_eq!(first_tick_count, second_tick_count);
}

#[test]
fn stops_proof_construction_at_limit() {
    let script = "(set-logic HORN) (declare-fun P (Int) Bool) (assert (P 0)) (assert (not (P 200)))
        (assert (forall ((x Int)) (=> (P x) (P (+ x 1))))) (check-sat) (set-option :rlimit 1) (get-proof)";
    let output = run_sathorn(&[], script).stdout;
    assert!(
        output.starts_with("unsat\n(error") && output.contains("the proof could not be built"),
        "{output}"
    );
}
