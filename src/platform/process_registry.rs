//! The registry of running solver processes. None outlives this process, however it ends.
//!
//! SIGKILL cannot be handled, and a busy solver does not notice that its input has closed. So a
//! *reaper*, a shell in its own process group, receives the current process ids and kills them when
//! its own input closes.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::{Pid, Signal};

use crate::sync::lock_mutex;

const REAPER_SCRIPT: &str = "while read -r line; do ids=$line; done; kill -9 $ids";

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { process_ids: Vec::new(), reaper: None });

struct Registry {
    process_ids: Vec<Pid>,
    reaper: Option<Child>,
}

impl Registry {
    fn send_ids_to_reaper(&mut self) -> io::Result<()> {
        let Some(input) = self.reaper.as_mut().and_then(|reaper| reaper.stdin.as_mut()) else {
            return Ok(());
        };
        let line: String = self.process_ids.iter().map(|pid| format!("{pid} ")).collect();
        input.write_all((line + "\n").as_bytes())
    }
}

/// A registry entry. Drop it before the child is reaped, after which its id may be reused.
pub(super) struct RegisteredProcess(Pid);

impl RegisteredProcess {
    pub fn new(pid: Pid) -> io::Result<RegisteredProcess> {
        let entry = RegisteredProcess(pid);
        let mut registry = lock_mutex(&REGISTRY);
        if registry.reaper.is_none() {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", REAPER_SCRIPT]).process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            registry.reaper = Some(shell.spawn()?);
        }
        registry.process_ids.push(pid);
        registry.send_ids_to_reaper()?;
        Ok(entry)
    }
}

impl Drop for RegisteredProcess {
    fn drop(&mut self) {
        let mut registry = lock_mutex(&REGISTRY);
        registry.process_ids.retain(|&pid| pid != self.0);
        _ = registry.send_ids_to_reaper();
    }
}

/// Returns the ids of the registered processes.
pub(super) fn get_process_ids() -> Vec<Pid> {
    lock_mutex(&REGISTRY).process_ids.clone()
}

/// Sends SIGKILL to `pid` if it is registered. The lock keeps it from being reaped meanwhile.
pub(super) fn kill_process(pid: Pid) {
    let registry = lock_mutex(&REGISTRY);
    if registry.process_ids.contains(&pid) {
        _ = rustix::process::kill_process(pid, Signal::KILL);
    }
}

/// Kills the registered processes, then exits with `status` without running exit handlers, since
/// engine threads may still use the libraries that those would destroy.
pub fn exit_process(status: u8) -> ! {
    let mut registry = lock_mutex(&REGISTRY);
    if let Some(reaper) = &mut registry.reaper {
        _ = reaper.wait();
    }
    signal_hook::low_level::exit(status.into())
}
