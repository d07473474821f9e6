//! Process-wide interruption of the running checks, as by SIGINT.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static RUNNING_CHECK_COUNT: AtomicU64 = AtomicU64::new(0);
static INTERRUPT_COUNT: AtomicU64 = AtomicU64::new(0);

/// Makes the running checks answer `unknown`, and returns whether there are any. It is
/// async-signal-safe.
pub fn interrupt_checks() -> bool {
    INTERRUPT_COUNT.fetch_add(1, Relaxed);
    RUNNING_CHECK_COUNT.load(Relaxed) > 0
}

/// Returns the result of `check`, which [`interrupt_checks`] counts as running meanwhile.
pub fn run_interruptible_check<T>(check: impl FnOnce() -> T) -> T {
    RUNNING_CHECK_COUNT.fetch_add(1, Relaxed);
    let result = check();
    RUNNING_CHECK_COUNT.fetch_sub(1, Relaxed);
    result
}

/// Returns how often [`interrupt_checks`] has been called.
pub(super) fn get_interrupt_count() -> u64 {
    INTERRUPT_COUNT.load(Relaxed)
}
