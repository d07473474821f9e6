//! Ends the process at the total timeout, or when the client closes standard output.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::platform::process_registry::exit_process;
use crate::platform::wait_for_stdout_hangup;

/// A script that ends within this time after the hangup keeps its own exit status.
const HANGUP_GRACE_PERIOD: Duration = Duration::from_millis(100);
const ERASE_LINE_SEQUENCE: &[u8] = b"\r\x1b[K";

/// Spawns a thread that ends the process after `total_timeout`, or with `hangup_status` when the
/// reader of standard output closes it.
pub fn spawn_exit_monitor(total_timeout: Option<Duration>, hangup_status: u8) {
    let deadline = total_timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    _ = std::thread::Builder::new().spawn(move || {
        loop {
            let remaining_time =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if remaining_time == Some(Duration::ZERO) {
                exit_with_timeout();
            }
            if wait_for_stdout_hangup(remaining_time) {
                std::thread::sleep(HANGUP_GRACE_PERIOD);
                exit_process(hangup_status);
            }
        }
    });
}

fn exit_with_timeout() -> ! {
    // The locks are held until exit, so that `timeout` is the last line.
    let mut stdout = io::stdout().lock();
    let mut terminal = io::stderr().is_terminal().then(|| io::stderr().lock());
    if let Some(terminal) = &mut terminal {
        _ = terminal.write_all(ERASE_LINE_SEQUENCE);
    }
    _ = writeln!(stdout, "timeout");
    exit_process(0)
}
