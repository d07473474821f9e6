//! The limits on parsing. The cost of the commands before a check counts towards its limits.
//!
//! Time is measured as the thread's CPU time, which excludes waiting for a client.

use std::time::Duration;

use crate::error::SolveError;
use crate::limits::{Budget, Limits, SharedBudget};
use crate::options::Options;
use crate::platform::get_thread_cpu_time;

/// Lower bounds for the parser's limits, since later checks also lack the commands that it skips.
pub const MIN_TIMEOUT: Duration = Duration::from_millis(200);
const MIN_TICK_LIMIT: u64 = 20_000_000;

/// Tracks the cost of parsing since the last check.
pub struct ParseLimits {
    start_cpu_time: Duration,
    /// Whether the reader's budget matches the current options.
    is_budget_current: bool,
}

impl ParseLimits {
    pub fn new() -> ParseLimits {
        ParseLimits { start_cpu_time: get_thread_cpu_time(), is_budget_current: false }
    }

    pub fn invalidate_budget(&mut self) {
        self.is_budget_current = false;
    }

    /// Returns a new budget for the reader, or `None` if its budget still matches `options`.
    pub fn refresh_budget(&mut self, options: &Options) -> Option<Budget> {
        if std::mem::replace(&mut self.is_budget_current, true) {
            return None;
        }
        let limits = options.solver.create_limits();
        let max_ticks = limits.max_ticks.map(|max_ticks| max_ticks.max(MIN_TICK_LIMIT));
        let shared_budget =
            SharedBudget::new_uninterruptible(Limits { deadline: None, max_ticks, ..limits });
        let budget = Budget::new(shared_budget.clone());
        let Some(timeout) = options.solver.timeout else { return Some(budget) };
        let start_cpu_time = self.start_cpu_time;
        Some(budget.with_yield_callback(move |_, _| {
            if get_thread_cpu_time() - start_cpu_time > timeout.max(MIN_TIMEOUT) {
                shared_budget.stop_threads(SolveError::Timeout);
            }
        }))
    }

    /// Returns the CPU time since the last check.
    pub fn get_elapsed_time(&self) -> Duration {
        get_thread_cpu_time() - self.start_cpu_time
    }
}
