//! A solver process behind an rsmt2 pipe.
//!
//! rsmt2 neither drains the child's standard error nor exposes its process id. So the child starts
//! as a shell that prints its id, waits until it is registered, closes standard error, and then
//! executes the solver.

use std::io::{self, Read, Write};

use rsmt2::SmtConf;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::process_registry::{RegisteredProcess, kill_process};

/// Lists, as a search path, the programs between this process and the outermost Sathorn process.
/// Any of them may be Sathorn or a wrapper script, so none may be started again.
pub const ANCESTORS_ENV_VAR: &str = "SATHORN_ANCESTORS";

/// The solver ignores SIGINT, which a terminal sends to the whole process group.
const LAUNCH_SCRIPT: &str = r#"echo $$; read -r go || exit; trap '' INT
export SATHORN_ANCESTORS="$1:$SATHORN_ANCESTORS"; exec "$@" 2>/dev/null"#;

/// The standard input and output of a child process, which is killed on drop.
pub struct ChildPipe {
    // Dropped first: once `pipe` has reaped the child, `pid` may belong to another process.
    _registration: RegisteredProcess,
    pipe: rsmt2::Solver<()>,
    pid: Pid,
}

impl ChildPipe {
    /// Starts `command`, a program followed by its arguments.
    pub fn spawn_command(command: &[String]) -> io::Result<ChildPipe> {
        // The Yices style is the only one to which rsmt2 adds no options.
        let mut config = SmtConf::yices_2("/bin/sh");
        config.option("-c").option(LAUNCH_SCRIPT).option("sh");
        for argument in command {
            config.option(argument);
        }
        let mut pipe = config.spawn(()).map_err(|error| io::Error::other(error.to_string()))?;
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            let mut byte = [0];
            pipe.read_exact(&mut byte)?;
            line.extend(byte);
        }
        let raw_pid = String::from_utf8_lossy(&line).trim().parse().map_err(io::Error::other)?;
        let pid = Pid::from_raw(raw_pid).expect("a shell's process id is positive");
        let mut child = ChildPipe { _registration: RegisteredProcess::new(pid)?, pipe, pid };
        child.write_all(b"\n")?;
        child.flush()?;
        Ok(child)
    }

    /// Returns a callback that kills the child from any thread, unless it has been dropped.
    pub fn create_kill_callback(&self) -> impl Fn() + Send + use<> {
        let pid = self.pid;
        move || kill_process(pid)
    }
}

impl Drop for ChildPipe {
    /// Waits for the child's exit without reaping it. rsmt2 reaps it, and would sleep otherwise.
    fn drop(&mut self) {
        kill_process(self.pid);
        _ = waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    }
}

impl Read for ChildPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(buffer)
    }
}

impl Write for ChildPipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pipe.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pipe.flush()
    }
}
