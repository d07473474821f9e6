//! The limits, stop state and statistics that all threads of one check share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::interrupt::get_interrupt_count;
use crate::error::SolveError;
use crate::statistics::{Counters, ProgressMonitor};
use crate::sync::lock_mutex;

/// The resources that one check may use. `None` is unlimited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub deadline: Option<Instant>,
    /// Resident bytes of the whole process and its solver processes.
    pub max_memory_bytes: Option<u64>,
    /// Ticks of all threads together.
    pub max_ticks: Option<u64>,
}

type StopCallback = Box<dyn Fn() + Send>;

/// The state behind the [`Budget`](super::Budget) of each thread of one check.
#[derive(Default)]
pub struct SharedBudget {
    pub(super) limits: Limits,
    pub(super) tick_count: AtomicU64,
    /// The process's interrupt count at creation, or `None` if interrupts are ignored.
    initial_interrupt_count: Option<u64>,
    stop_reason: OnceLock<SolveError>,
    stop_callbacks: Mutex<Vec<Option<StopCallback>>>,
    pub(super) counters: Counters,
    /// Shared with every successor.
    internal_errors: Arc<Mutex<Vec<SolveError>>>,
    pub monitor: Arc<ProgressMonitor>,
}

impl SharedBudget {
    pub fn new(limits: Limits) -> Arc<SharedBudget> {
        SharedBudget::with_monitor(limits, Arc::default())
    }

    /// Returns a budget that reports its progress to `monitor`, and that `monitor` can cancel.
    pub fn with_monitor(limits: Limits, monitor: Arc<ProgressMonitor>) -> Arc<SharedBudget> {
        let initial_interrupt_count = Some(get_interrupt_count());
        Arc::new(SharedBudget { limits, initial_interrupt_count, monitor, ..Default::default() })
    }

    /// Returns a budget that [`interrupt_checks`](super::interrupt_checks) does not cancel, for
    /// work outside a check.
    pub fn new_uninterruptible(limits: Limits) -> Arc<SharedBudget> {
        Arc::new(SharedBudget { limits, ..Default::default() })
    }

    /// Returns a budget with the same limits, for the phase after a portfolio has stopped this one.
    pub fn create_successor(&self) -> Arc<SharedBudget> {
        Arc::new(SharedBudget {
            limits: self.limits,
            initial_interrupt_count: self.initial_interrupt_count,
            internal_errors: self.internal_errors.clone(),
            monitor: self.monitor.clone(),
            ..Default::default()
        })
    }

    /// Returns a budget with new `limits` for a later command. It shares the internal errors.
    pub fn renew_limits(&self, limits: Limits) -> Arc<SharedBudget> {
        Arc::new(SharedBudget {
            limits,
            initial_interrupt_count: Some(get_interrupt_count()),
            internal_errors: self.internal_errors.clone(),
            ..Default::default()
        })
    }

    /// Returns the `reason` of the first call to [`SharedBudget::stop_threads`].
    pub fn stop_reason(&self) -> Option<&SolveError> {
        self.stop_reason.get()
    }

    /// Makes every thread's next poll fail with `reason`, and runs the stop callbacks, which
    /// unblock the threads that wait for a solver.
    pub fn stop_threads(&self, reason: SolveError) {
        self.stop_reason.get_or_init(|| reason);
        for callback in lock_mutex(&self.stop_callbacks).iter().flatten() {
            callback();
        }
    }

    /// Records `error`, so that it is reported even if another engine answers.
    pub fn record_internal_error(&self, error: &SolveError) {
        lock_mutex(&self.internal_errors).push(error.clone());
    }

    /// Returns the errors that this budget and its successors have recorded.
    pub fn get_internal_errors(&self) -> Vec<SolveError> {
        lock_mutex(&self.internal_errors).clone()
    }

    /// Returns the current value of each counter.
    pub fn get_statistics(&self) -> BTreeMap<&'static str, u64> {
        self.counters.to_map()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled.load(Relaxed)
            || self.initial_interrupt_count.is_some_and(|count| count != get_interrupt_count())
    }

    pub(super) fn is_over_tick_limit(&self) -> bool {
        self.limits.max_ticks.is_some_and(|max_ticks| self.tick_count.load(Relaxed) > max_ticks)
    }

    pub(super) fn add_stop_callback(self: &Arc<Self>, callback: StopCallback) -> StopCallbackGuard {
        let mut callbacks = lock_mutex(&self.stop_callbacks);
        if self.stop_reason.get().is_some() {
            callback();
        }
        callbacks.push(Some(callback));
        StopCallbackGuard { shared: self.clone(), index: callbacks.len() - 1 }
    }
}

/// Unregisters a stop callback when dropped.
pub struct StopCallbackGuard {
    shared: Arc<SharedBudget>,
    index: usize,
}

impl Drop for StopCallbackGuard {
    fn drop(&mut self) {
        lock_mutex(&self.shared.stop_callbacks)[self.index] = None;
    }
}
