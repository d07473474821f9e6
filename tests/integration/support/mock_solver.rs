//! Shell scripts that act as the external SMT solver.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use tempfile::TempDir;

/// An executable shell script named `z3` in a temporary directory.
pub struct MockSolver {
    directory: TempDir,
}

impl MockSolver {
    pub fn new(shell_commands: &str) -> MockSolver {
        let solver = MockSolver { directory: tempfile::tempdir().unwrap() };
        // A child process writes the file. A writable descriptor in this process could be inherited
        // by another test thread's fork, and executing the file would then fail with ETXTBSY.
        Command::new("sh")
            .args(["-c", r#"cat > "$0" && chmod +x "$0""#, &solver.get_path()])
            .write_stdin(format!("#!/bin/sh\n{shell_commands}\n"))
            .assert()
            .success();
        solver
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Returns the path of the script, for `--solver`.
    pub fn get_path(&self) -> String {
        self.directory().join("z3").display().to_string()
    }

    /// Returns the content of the file `$0.log`, or `""` if the script has not created it.
    pub fn read_log(&self) -> String {
        fs::read_to_string(self.get_path() + ".log").unwrap_or_default()
    }
}
