//! The progress line, on a pseudo-terminal.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::support::{NONTERMINATING_SCRIPT, PseudoTerminal, SATHORN_PATH, run_sathorn};

#[test]
fn draws_and_clears_progress_line_on_terminal() {
    let PseudoTerminal { mut master, slave } = PseudoTerminal::open();
    let mut child = Command::new(SATHORN_PATH)
        .args(["--engine", "bmc", "--timeout", "60"])
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(slave)
        .spawn()
        .unwrap();
    write!(child.stdin.take().unwrap(), "{NONTERMINATING_SCRIPT} (check-sat)").unwrap();

    let mut stderr = String::new();
    let mut buffer = [0; 4096];
    let mut is_interrupted = false;
    while let Ok(length @ 1..) = master.read(&mut buffer) {
        stderr += &String::from_utf8_lossy(&buffer[..length]);
        if !is_interrupted && stderr.contains(" s | bmc") {
            // SAFETY: `child` has not been reaped, so its process ID has not been reused.
            unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) };
            is_interrupted = true;
        }
    }
    assert_eq!(child.wait_with_output().unwrap().stdout, b"unknown\n");
    assert!(is_interrupted && stderr.ends_with("\x1b[2K; canceled\r\n"), "{stderr:?}");
    assert_eq!(stderr.matches('\n').count(), 1, "{stderr:?}");
}

#[test]
fn draws_no_progress_line_on_pipe() {
    let result = run_sathorn(
        &["--engine", "bmc", "--timeout", "1.3"],
        format!("{NONTERMINATING_SCRIPT} (check-sat)"),
    );
    assert_eq!((result.stdout.as_str(), result.stderr.as_str()), ("unknown\n", ""));
}
