//! Locking that tolerates a panic in another thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Returns the guard of `mutex` even if it is poisoned: a panic ends one engine, not the others.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
