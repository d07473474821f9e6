//! Asynchronous events from the client: SIGINT, and the closing of standard output.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::SIGINT;
use signal_hook::low_level::{emulate_default_handler, register};

/// Makes SIGINT call `try_interrupt`, and terminate the process if that returns false.
/// `try_interrupt` must be async-signal-safe.
pub fn install_interrupt_handler(try_interrupt: fn() -> bool) -> io::Result<()> {
    let handler = move || {
        if !try_interrupt() {
            _ = emulate_default_handler(SIGINT);
        }
    };
    // SAFETY: both calls in `handler` are async-signal-safe.
    unsafe { register(SIGINT, handler) }.map(drop)
}

/// Blocks for up to `timeout`, and returns whether the reader of standard output has closed it.
pub fn wait_for_stdout_hangup(timeout: Option<Duration>) -> bool {
    let stdout = io::stdout();
    // With no requested events, `poll` reports only errors and hangups.
    let mut descriptors = [PollFd::new(&stdout, PollFlags::empty())];
    let poll_timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    _ = poll(&mut descriptors, poll_timeout.as_ref());
    let events = descriptors[0].revents();
    if events.contains(PollFlags::NVAL) {
        // Some systems cannot poll a terminal.
        std::thread::sleep(timeout.unwrap_or(Duration::MAX));
    }
    events.intersects(PollFlags::ERR | PollFlags::HUP)
}
