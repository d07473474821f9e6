//! Polling for the state of other processes.

use std::time::{Duration, Instant};
use std::{fs, thread};

const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Polls `condition` until it is true. Panics with `description` after [`TIMEOUT`].
#[track_caller]
pub fn wait_until(description: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        thread::sleep(POLL_INTERVAL);
    }
}

/// Waits until every process in `process_ids`, which has one ID per line, is a zombie or reaped.
/// Panics if `process_ids` is empty.
#[track_caller]
pub fn wait_for_process_exit(process_ids: &str) {
    assert!(!process_ids.is_empty(), "no process was started");
    for process_id in process_ids.lines() {
        wait_until(&format!("process {process_id} exits"), || {
            let status = fs::read_to_string(format!("/proc/{process_id}/status"));
            status.ok().is_none_or(|status| status.contains("(zombie)"))
        });
    }
}
