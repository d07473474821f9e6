//! An external solver process that is killed when its budget is stopped.

use std::io::{self, Read, Write};

use crate::limits::{Budget, StopCallbackGuard};
use crate::platform::ChildPipe;

pub struct SolverProcess {
    stop_callback: Option<StopCallbackGuard>,
    child: ChildPipe,
}

impl SolverProcess {
    /// Spawns `command` and returns the process, with a stop callback registered on `budget`.
    pub fn spawn_solver(command: &[String], budget: &Budget) -> io::Result<SolverProcess> {
        let child = ChildPipe::spawn_command(command)?;
        log::debug!("started the external solver process {command:?}");
        let mut process = SolverProcess { stop_callback: None, child };
        process.register_stop_callback(budget);
        Ok(process)
    }

    /// Registers a callback that kills the process when `budget` is stopped.
    pub fn register_stop_callback(&mut self, budget: &Budget) {
        self.stop_callback = Some(budget.register_stop_callback(self.child.create_kill_callback()));
    }

    /// Unregisters the stop callback, so that a resource limit does not kill the idle process.
    pub fn clear_stop_callback(&mut self) {
        self.stop_callback = None;
    }
}

impl Read for SolverProcess {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.child.read(buffer)
    }
}

impl Write for SolverProcess {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.child.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.child.flush()
    }
}
