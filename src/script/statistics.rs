//! The statistics of the Horn checks of a script.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::response_writer::write_stderr;
use crate::error::SolveError;
use crate::limits::SharedBudget;
use crate::options::{Options, TICKS_PER_RLIMIT_UNIT};

#[derive(Default)]
pub struct CheckStatistics {
    /// The counters of the last check. They are empty unless Sathorn's engines ran it.
    pub counters: BTreeMap<&'static str, u64>,
    /// The budget of the last Horn check, which records the internal errors of its jobs and of
    /// witness construction.
    pub check_budget: Arc<SharedBudget>,
    /// The `rlimit` units that the Horn checks have consumed since the last `reset`.
    pub rlimit_count: u64,
}

/// The resources that a check has consumed.
pub struct CheckCost {
    pub parse_time: Duration,
    pub solve_time: Duration,
    /// Of parsing and solving together.
    pub tick_count: u64,
}

impl CheckStatistics {
    /// Records the check that ran with `check_budget`, and prints its statistics if `options`
    /// request them.
    pub fn record_check(
        &mut self,
        check_budget: Arc<SharedBudget>,
        cost: CheckCost,
        options: &Options,
    ) {
        self.counters = check_budget.get_statistics();
        self.counters.entry("solver-calls").or_default();
        self.counters.extend([
            ("read-microseconds", cost.parse_time.as_micros() as u64),
            ("total-microseconds", cost.solve_time.as_micros() as u64),
            ("work", cost.tick_count),
        ]);
        self.check_budget = check_budget;
        self.rlimit_count += cost.tick_count.div_ceil(TICKS_PER_RLIMIT_UNIT);
        let errors = self.take_new_errors();
        if options.output.prints_statistics {
            write_stderr(&self.format_counters());
            print_internal_errors(&errors);
        }
    }

    /// Counts the internal errors since the last call, and prints them if `options` request
    /// statistics.
    pub fn report_new_errors(&mut self, options: &Options) {
        let errors = self.take_new_errors();
        if options.output.prints_statistics {
            print_internal_errors(&errors);
        }
    }

    /// Returns the counters as an SMT-LIB attribute list.
    pub fn format_counters(&self) -> String {
        let lines: Vec<String> =
            self.counters.iter().map(|(name, value)| format!(":{name} {value}")).collect();
        format!("({})", lines.join("\n "))
    }

    /// Updates the counter `faults`, and returns the internal errors that it did not yet include.
    fn take_new_errors(&mut self) -> Vec<SolveError> {
        let mut errors = self.check_budget.get_internal_errors();
        if errors.is_empty() {
            return errors;
        }
        let old_count = self.counters.insert("faults", errors.len() as u64).unwrap_or(0);
        errors.split_off(old_count as usize)
    }
}

fn print_internal_errors(errors: &[SolveError]) {
    for error in errors {
        write_stderr(&format!("; {error}"));
    }
}
