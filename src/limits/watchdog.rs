//! Enforces limits on behalf of threads that cannot poll, such as one that waits for a solver.
//!
//! One thread polls all watched budgets, since a script may run thousands of short checks. It exits
//! when none is left.

use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::budget::Budget;
use super::shared_budget::SharedBudget;
use crate::error::SolveError;
use crate::sync::lock_mutex;

const POLL_INTERVAL: Duration = Duration::from_millis(4);

/// `Some` exactly while the watchdog thread runs.
static WATCH_LIST: Mutex<Option<Vec<Weak<WatchEntry>>>> = Mutex::new(None);

struct WatchEntry(Arc<SharedBudget>);

/// A [`Budget`] whose check is stopped when it exceeds a limit, for as long as this value lives.
pub struct WatchedBudget {
    budget: Budget,
    _entry: Arc<WatchEntry>,
}

impl WatchedBudget {
    pub fn new(shared: Arc<SharedBudget>) -> WatchedBudget {
        let entry = Arc::new(WatchEntry(shared.clone()));
        let mut watch_list = lock_mutex(&WATCH_LIST);
        if watch_list.is_some() || std::thread::Builder::new().spawn(run_watchdog).is_ok() {
            watch_list.get_or_insert_default().push(Arc::downgrade(&entry));
        } else {
            shared.stop_threads(SolveError::MemoryLimit);
        }
        WatchedBudget { budget: Budget::new(shared), _entry: entry }
    }
}

impl Deref for WatchedBudget {
    type Target = Budget;

    fn deref(&self) -> &Budget {
        &self.budget
    }
}

fn run_watchdog() {
    loop {
        std::thread::sleep(POLL_INTERVAL);
        let entries = {
            let mut watch_list = lock_mutex(&WATCH_LIST);
            let entries = watch_list.as_mut().expect("the watch list exists while the thread runs");
            if entries.is_empty() {
                *watch_list = None;
                return;
            }
            entries.retain(|entry| entry.strong_count() > 0);
            entries.clone()
        };
        for entry in entries.iter().filter_map(Weak::upgrade) {
            let budget = Budget::new(entry.0.clone());
            if let Err(reason) = budget.poll_limits().and_then(|()| budget.reserve_memory(0)) {
                entry.0.stop_threads(reason);
            }
        }
    }
}
