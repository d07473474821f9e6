//! Limits on time, memory and ticks, and the cancellation of running checks.
//!
//! A *tick* is the deterministic unit of work, about ten nanoseconds. Every loop whose length
//! depends on the input calls [`Budget::charge_ticks`], which is also where a thread notices a
//! limit and where the portfolio scheduler may suspend it.

mod budget;
mod interrupt;
mod shared_budget;
mod watchdog;

pub use budget::Budget;
pub use interrupt::{interrupt_checks, run_interruptible_check};
pub use shared_budget::{Limits, SharedBudget, StopCallbackGuard};
pub use watchdog::WatchedBudget;
