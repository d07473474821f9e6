//! The progress line that a terminal displays during a long check.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use crate::statistics::ProgressMonitor;
use crate::sync::lock_mutex;

const DISPLAY_DELAY: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// Returns the result of `run_check`, and displays `monitor` until then.
pub fn run_with_progress<T>(monitor: &ProgressMonitor, run_check: impl FnOnce() -> T) -> T {
    monitor.is_displayed.store(true, Relaxed);
    std::thread::scope(|scope| {
        let (_sender, receiver) = mpsc::channel();
        // If the thread cannot be spawned, the check runs without a progress line.
        _ = std::thread::Builder::new()
            .spawn_scoped(scope, move || draw_progress(monitor, &receiver));
        run_check()
    })
}

/// Redraws the line until the sender of `receiver` is dropped, and then erases it.
fn draw_progress(monitor: &ProgressMonitor, receiver: &Receiver<()>) {
    let start_time = Instant::now();
    let is_running_after = |delay| receiver.recv_timeout(delay) == Err(RecvTimeoutError::Timeout);
    if is_running_after(DISPLAY_DELAY) {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style);
        while is_running_after(REDRAW_INTERVAL) {
            bar.set_message(format_progress_line(monitor, start_time.elapsed()));
        }
        bar.finish_and_clear();
    }
}

fn format_progress_line(monitor: &ProgressMonitor, elapsed_time: Duration) -> String {
    let engines: BTreeSet<String> = lock_mutex(&monitor.running_engines).iter().cloned().collect();
    let mut fields = vec![format!("{:.1} s", elapsed_time.as_secs_f64())];
    if !engines.is_empty() {
        fields.push(Vec::from_iter(engines).join(" "));
    }
    for (name, &value) in lock_mutex(&monitor.gauges).iter().rev() {
        fields.push(if value < 1e12 {
            format!("{} {name}", HumanCount(value as u64))
        } else {
            format!("{value:.2e} {name}")
        });
    }
    fields.join(" | ")
}
