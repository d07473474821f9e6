//! The fuzzing loop: for each seed, solves a system and its mutant and compares the verdicts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::{env, panic, thread};

use fastrand::Rng;

use super::mutate::mutate_script;
use super::oracle::Z3Oracle;
use super::runner::{Failure, Outcome, Runner, choose_random_options};
use super::sexpr::Script;
use super::shrink::shrink_script;

pub const OPTIONS_VARIABLE: &str = "SATHORN_OPTIONS";

/// A validated witness proves its verdict, so Z3's slow Horn engine solves only one in this many
/// of the seeds that have one.
const REFERENCE_SAMPLING_PERIOD: u64 = 16;
const LIMIT_OPTIONS: [&str; 2] = ["--rlimit=15000", "--timeout=5"];
const MAX_OPTION_ATTEMPTS: usize = 3;
const MAX_SHRINK_ATTEMPTS: usize = 400;
const MAX_FAILURE_COUNT: usize = 8;
/// S-expressions are traversed recursively, and a proof's nesting depth grows with its length.
const STACK_SIZE: usize = 1 << 30;

pub struct TestCase {
    /// The label under which the statistics count `script`.
    pub category: String,
    pub script: Script,
}

/// Event counters, keyed by their printed label.
#[derive(Default)]
pub struct Statistics {
    counters: BTreeMap<String, usize>,
}

impl Statistics {
    fn increment_counter(&mut self, label: impl Into<String>) {
        *self.counters.entry(label.into()).or_default() += 1;
    }

    fn get_count(&self, label: &str) -> usize {
        self.counters.get(label).copied().unwrap_or(0)
    }

    fn record_verdict(&mut self, verdict: &str, is_validated: bool, options: &[String]) {
        let status = if is_validated { "validated" } else { "not validated" };
        self.increment_counter(format!("{verdict}, {status}"));
        for option in options {
            if ["--engine", "--backend", "--view"].iter().any(|name| option.starts_with(name)) {
                self.increment_counter(format!("solved with {option}"));
            }
        }
    }

    /// Returns the number of runs with `option`, such as `--engine=pdr`, that gave a verdict.
    pub fn get_solved_count(&self, option: &str) -> usize {
        self.get_count(&format!("solved with {option}"))
    }
}

/// Tests the case that `generate_case` returns for each of `seeds`, and returns the statistics.
/// Panics if any case fails, or unless both a model and a proof were validated.
pub fn run_campaign(
    seeds: Range<u64>,
    generate_case: impl Fn(&mut Rng) -> TestCase + Send,
) -> Statistics {
    let test_seeds = move || {
        let mut campaign = Campaign::default();
        for seed in seeds {
            let rng = &mut Rng::with_seed(seed);
            campaign.compare_verdicts(seed, &generate_case(rng), rng);
            if seed % 1000 == 999 {
                println!("seed {seed}: {} failures", campaign.failure_count);
            }
            if campaign.failure_count >= MAX_FAILURE_COUNT {
                break;
            }
        }
        campaign
    };
    let Campaign { statistics, failure_count, .. } = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_SIZE);
        let handle = builder.spawn_scoped(scope, test_seeds).expect("failed to spawn a thread");
        handle.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    });
    for (label, count) in &statistics.counters {
        println!("{count:8} {label}");
    }
    assert_eq!(failure_count, 0, "the failing scripts are printed above");
    for label in ["sat, validated", "unsat, validated"] {
        assert!(statistics.get_count(label) > 0, "the counter `{label}` is 0");
    }
    statistics
}

#[derive(Default)]
struct Campaign {
    runner: Runner,
    reference_solver: Z3Oracle,
    statistics: Statistics,
    failure_count: usize,
}

impl Campaign {
    /// Returns the chosen options and their result. Retries with new options while the result is
    /// `unknown` for a reason other than a limit, which means that they do not support `script`.
    fn solve_with_random_options(
        &mut self,
        script: &Script,
        rng: &mut Rng,
    ) -> (Vec<String>, Result<Outcome, Failure>) {
        let extra_options = env::var(OPTIONS_VARIABLE).unwrap_or_default();
        let mut attempt_count = 0;
        loop {
            let mut options = choose_random_options(script, rng);
            options.extend(LIMIT_OPTIONS.map(String::from));
            options.extend(extra_options.split_whitespace().map(String::from));
            let result = self.runner.solve_and_validate(script, &options);
            let is_unsupported = matches!(&result, Ok(Outcome::Unknown { reason })
                if !reason.contains("limit") && !reason.contains("timeout"));
            attempt_count += 1;
            if attempt_count == MAX_OPTION_ATTEMPTS || !is_unsupported {
                return (options, result);
            }
        }
    }

    /// Solves `case` and a mutant of it, and records a failure if any two verdicts differ.
    fn compare_verdicts(&mut self, seed: u64, case: &TestCase, rng: &mut Rng) {
        let mutant = mutate_script(&case.script, rng);
        let mut verdicts = Vec::new();
        let mut has_validated_witness = false;
        for script in [&mutant, &case.script] {
            let (options, result) = self.solve_with_random_options(script, rng);
            self.statistics.increment_counter("systems, total");
            self.statistics.increment_counter(format!("systems: {}", case.category));
            match result {
                Ok(Outcome::Solved { verdict, is_validated }) => {
                    self.statistics.record_verdict(&verdict, is_validated, &options);
                    has_validated_witness |= is_validated;
                    verdicts.push(verdict);
                }
                Ok(Outcome::SolvedWithoutWitness { verdict, reason }) => {
                    self.statistics.record_verdict(&verdict, false, &options);
                    self.statistics.increment_counter(format!("no witness: {reason}"));
                    verdicts.push(verdict);
                }
                Ok(Outcome::Unknown { reason }) => {
                    if reason.contains("timeout") {
                        let options = options.join(" ");
                        println!("seed {seed}: timeout before the work limit with {options}");
                    }
                    self.statistics.increment_counter(format!("unknown: {reason:.70}"));
                }
                Err(failure) => self.report_failure(seed, script, &options, &failure),
            }
        }
        let needs_reference = !verdicts.is_empty()
            && (!has_validated_witness || seed.is_multiple_of(REFERENCE_SAMPLING_PERIOD));
        if needs_reference
            && let Some(reference_verdict) = self.reference_solver.solve_horn_script(&case.script)
        {
            if reference_verdict == verdicts[0] {
                self.statistics.increment_counter("z3 gives the same verdict");
            } else if has_validated_witness {
                self.statistics.increment_counter("z3 contradicts a witness that it validated");
            } else {
                verdicts.push(reference_verdict);
            }
        }
        if verdicts.iter().any(|verdict| *verdict != verdicts[0]) {
            self.failure_count += 1;
            println!("seed {seed}: conflicting verdicts {verdicts:?}\n{mutant}\n{}", case.script);
        }
    }

    /// Shrinks `script` while `options` reproduce the kind of `failure`, and prints the result.
    fn report_failure(
        &mut self,
        seed: u64,
        script: &Script,
        options: &[String],
        failure: &Failure,
    ) {
        self.failure_count += 1;
        println!("seed {seed}: {:?} with {}", failure.kind, options.join(" "));
        let mut runner = Runner::default();
        let mut message = failure.message.clone();
        let minimal_script = shrink_script(script.clone(), MAX_SHRINK_ATTEMPTS, |candidate| {
            match runner.solve_and_validate(candidate, options) {
                Err(new_failure) if new_failure.kind == failure.kind => {
                    message = new_failure.message;
                    true
                }
                _ => false,
            }
        });
        println!("{minimal_script}(check-sat)\n{message}\n");
    }
}
