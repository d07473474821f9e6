//! Runs the `sathorn` binary and captures its output.

use std::time::Duration;

use assert_cmd::Command;

pub const SATHORN_PATH: &str = env!("CARGO_BIN_EXE_sathorn");

pub struct RunResult {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
}

/// Returns a command for the binary, with a timeout of two minutes.
pub fn create_command() -> Command {
    let mut command = Command::new(SATHORN_PATH);
    command.timeout(Duration::from_secs(120));
    command
}

/// Runs `command` to completion. Panics if a signal terminates it.
pub fn run_command(command: &mut Command) -> RunResult {
    let output = command.output().expect("failed to spawn the command");
    RunResult {
        stdout: String::from_utf8(output.stdout).expect("stdout is not valid UTF-8"),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        exit_code: output.status.code().expect("the command was terminated by a signal"),
    }
}

/// Runs the binary with the command-line `options`, and `script` on standard input.
pub fn run_sathorn(options: &[&str], script: impl Into<Vec<u8>>) -> RunResult {
    run_command(create_command().args(options).write_stdin(script))
}

/// Returns the stdout of [`run_sathorn`] without trailing whitespace. Panics on a non-zero exit code.
#[track_caller]
pub fn get_responses(options: &[&str], script: &str) -> String {
    let RunResult { stdout, stderr, exit_code } = run_sathorn(options, script);
    assert_eq!(exit_code, 0, "{options:?}\n{stdout}{stderr}\n{script}");
    stdout.trim_end().to_owned()
}
