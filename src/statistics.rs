//! The counters that `--stats` prints, and the values that the progress line displays.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sync::lock_mutex;

/// Named counters that the threads of one check add to.
#[derive(Debug, Default)]
pub struct Counters(Mutex<BTreeMap<&'static str, u64>>);

impl Counters {
    /// Adds `amount` to the counter `name`, which starts at 0.
    pub fn add_amount(&self, name: &'static str, amount: u64) {
        *lock_mutex(&self.0).entry(name).or_default() += amount;
    }

    /// Returns the current value of each counter.
    pub fn to_map(&self) -> BTreeMap<&'static str, u64> {
        lock_mutex(&self.0).clone()
    }
}

/// The state that a running check shares with the thread that displays or cancels it.
#[derive(Debug, Default)]
pub struct ProgressMonitor {
    pub is_cancelled: AtomicBool,
    /// Whether a progress line reads `gauges`.
    pub is_displayed: AtomicBool,
    /// The maximum that any engine has reported under each name.
    pub gauges: Mutex<BTreeMap<&'static str, f64>>,
    /// The engine name of each search that is running.
    pub running_engines: Mutex<Vec<String>>,
}

impl ProgressMonitor {
    /// Raises the gauge `name` to `value`, if the gauges are displayed.
    pub fn update_gauge(&self, name: &'static str, value: f64) {
        if self.is_displayed.load(Relaxed) {
            let mut gauges = lock_mutex(&self.gauges);
            let maximum = gauges.entry(name).or_insert(value);
            *maximum = maximum.max(value);
        }
    }

    /// Returns the result of `search`, and lists `engine_name` in `running_engines` while it runs.
    pub fn run_engine<T>(&self, engine_name: String, search: impl FnOnce() -> T) -> T {
        lock_mutex(&self.running_engines).push(engine_name.clone());
        let result = search();
        let mut engines = lock_mutex(&self.running_engines);
        if let Some(index) = engines.iter().position(|name| *name == engine_name) {
            engines.swap_remove(index);
        }
        result
    }
}
