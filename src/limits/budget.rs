//! One thread's tick counter, through which it polls the limits of its check.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::shared_budget::{SharedBudget, StopCallbackGuard};
use crate::error::{SolveError, SolveResult};
use crate::platform::get_resident_bytes;

const POLL_INTERVAL_TICKS: u64 = 1 << 14;
const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Receives the ticks since its last call, and the thread's scheduling penalty.
type YieldCallback = Box<dyn FnMut(u64, u32)>;

/// One thread's handle on a [`SharedBudget`].
pub struct Budget {
    shared: Arc<SharedBudget>,
    /// Ticks that are not yet added to `shared`.
    pending_ticks: Cell<u64>,
    last_memory_poll: Cell<Instant>,
    scheduling_penalty: Cell<u32>,
    yield_callback: RefCell<Option<YieldCallback>>,
}

impl Budget {
    pub fn new(shared: Arc<SharedBudget>) -> Budget {
        Budget {
            shared,
            pending_ticks: Cell::new(0),
            last_memory_poll: Cell::new(Instant::now()),
            scheduling_penalty: Cell::new(1),
            yield_callback: RefCell::new(None),
        }
    }

    #[cfg(test)]
    pub fn new_unlimited() -> Budget {
        Budget::new(SharedBudget::new(super::Limits::default()))
    }

    /// Returns this budget with `callback` run at every poll. A scheduler blocks in `callback` to
    /// give the core to another thread.
    pub fn with_yield_callback(self, callback: impl FnMut(u64, u32) + 'static) -> Budget {
        self.yield_callback.replace(Some(Box::new(callback)));
        self
    }

    /// Sets the factor by which the scheduler multiplies this thread's run time. It starts at 1. An
    /// engine that is unlikely to succeed raises `penalty`; with 0 the thread is never suspended.
    pub fn set_scheduling_penalty(&self, penalty: u32) {
        self.scheduling_penalty.set(penalty);
    }

    pub fn shared(&self) -> &Arc<SharedBudget> {
        &self.shared
    }

    pub fn has_tick_limit(&self) -> bool {
        self.shared.limits.max_ticks.is_some()
    }

    /// Returns the ticks of all threads, including this thread's pending ones.
    pub fn get_tick_count(&self) -> u64 {
        self.shared.tick_count.load(Relaxed) + self.pending_ticks.get()
    }

    /// Counts `ticks`, and polls the limits once every [`POLL_INTERVAL_TICKS`].
    #[inline]
    pub fn charge_ticks(&self, ticks: u64) -> SolveResult<()> {
        let pending_ticks = self.pending_ticks.get() + ticks;
        self.pending_ticks.set(pending_ticks);
        if pending_ticks < POLL_INTERVAL_TICKS { Ok(()) } else { self.poll_limits() }
    }

    /// Returns an error if the check is stopped or cancelled, or has exceeded a limit.
    #[cold]
    pub fn poll_limits(&self) -> SolveResult<()> {
        let shared = &*self.shared;
        let ticks = self.pending_ticks.take();
        // Ticks past the limit depend on thread timing, so counting them would vary between runs.
        if !shared.is_over_tick_limit() {
            shared.tick_count.fetch_add(ticks, Relaxed);
        }
        if let Some(callback) = &mut *self.yield_callback.borrow_mut() {
            callback(ticks, self.scheduling_penalty.get());
        }
        let now = Instant::now();
        if let Some(reason) = shared.stop_reason() {
            Err(reason.clone())
        } else if shared.is_cancelled() {
            Err(SolveError::Cancelled)
        } else if shared.limits.deadline.is_some_and(|deadline| now >= deadline) {
            Err(SolveError::Timeout)
        } else if shared.is_over_tick_limit() {
            Err(SolveError::TickLimit)
        } else if now - self.last_memory_poll.get() > MEMORY_POLL_INTERVAL {
            self.last_memory_poll.set(now);
            self.reserve_memory(0)
        } else {
            Ok(())
        }
    }

    /// Returns an error if allocating `byte_count` more bytes would exceed the memory limit.
    pub fn reserve_memory(&self, byte_count: usize) -> SolveResult<()> {
        match self.shared.limits.max_memory_bytes {
            Some(max_bytes) if get_resident_bytes() + byte_count as u64 > max_bytes => {
                Err(SolveError::MemoryLimit)
            }
            _ => Ok(()),
        }
    }

    /// Returns a guard; while it lives, stopping the check runs `callback`.
    pub fn register_stop_callback(
        &self,
        callback: impl Fn() + Send + 'static,
    ) -> StopCallbackGuard {
        self.shared.add_stop_callback(Box::new(callback))
    }

    /// Adds `amount` to the counter `name`, which `--stats` prints.
    pub fn add_to_counter(&self, name: &'static str, amount: u64) {
        self.shared.counters.add_amount(name, amount);
    }

    /// Returns the result of `computation`, and adds its microseconds to the counter `name`.
    pub fn measure_time<T>(&self, name: &'static str, computation: impl FnOnce() -> T) -> T {
        let start_time = Instant::now();
        let result = computation();
        self.add_to_counter(name, start_time.elapsed().as_micros() as u64);
        result
    }

    /// Returns whether a progress line is displayed, so that a costly gauge is worth computing.
    pub fn is_progress_displayed(&self) -> bool {
        self.shared.monitor.is_displayed.load(Relaxed)
    }

    /// Reports `value` to the progress line, which displays the maximum for each `name`.
    pub fn update_gauge(&self, name: &'static str, value: f64) {
        self.shared.monitor.update_gauge(name, value);
    }

    /// Returns the result of `search`, with `engine_name` on the progress line while it runs.
    pub fn run_engine<T>(&self, engine_name: String, search: impl FnOnce() -> T) -> T {
        self.shared.monitor.run_engine(engine_name, search)
    }
}
