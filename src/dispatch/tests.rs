//! Tests of the portfolio with jobs that fail, panic, block or do not terminate.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::portfolio::{Job, run_portfolio};
use crate::error::{InternalError, SolveError, SolveResult, UnknownReason};
use crate::limits::{Budget, Limits, SharedBudget};
use crate::sync::lock_mutex;

fn make_job(
    weight: u32,
    job_fn: impl FnOnce(Budget) -> SolveResult<u8> + Send + 'static,
) -> Job<u8> {
    Job { weight, start_delay: Duration::ZERO, job_fn: Box::new(job_fn) }
}

fn run_until_stopped(budget: Budget) -> SolveResult<u8> {
    loop {
        budget.charge_ticks(1000)?;
    }
}

fn make_internal_error() -> SolveError {
    InternalError::InvariantViolated("invalid witness").into()
}

#[test]
fn records_panic_and_continues_other_jobs() {
    let shared_budget = SharedBudget::new(Limits::default());
    let jobs = vec![
        make_job(1, |_| panic!("index out of range")),
        make_job(1, run_until_stopped),
        make_job(1, |_| Ok(7)),
    ];
    assert_eq!(run_portfolio(&shared_budget, 1, jobs), Ok(7));
    let expected = InternalError::Panic("index out of range".into());
    assert_eq!(shared_budget.get_internal_errors(), [expected.into()]);
}

#[test]
fn records_internal_errors_of_successor_budgets() {
    let shared_budget = SharedBudget::new(Limits::default());
    let successors = [
        shared_budget.create_successor().create_successor(),
        shared_budget.renew_limits(Limits::default()),
    ];
    for successor in successors {
        let jobs = vec![make_job(1, |_| Err(make_internal_error()))];
        assert!(run_portfolio(&successor, 1, jobs).is_err());
    }
    assert_eq!(shared_budget.get_internal_errors(), [make_internal_error(), make_internal_error()]);
}

#[test]
fn records_internal_error_after_another_job_succeeds() {
    let shared_budget = SharedBudget::new(Limits::default());
    let failing_job =
        make_job(1, |budget| run_until_stopped(budget).map_err(|_| make_internal_error()));
    assert_eq!(run_portfolio(&shared_budget, 1, vec![failing_job, make_job(1, |_| Ok(7))]), Ok(7));
    let deadline = Instant::now() + Duration::from_secs(60);
    while shared_budget.get_internal_errors().is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(shared_budget.get_internal_errors(), [make_internal_error()]);
}

#[test]
fn returns_each_error_when_no_job_succeeds() {
    for core_count in [1, 3] {
        let limits = Limits { max_ticks: Some(5_000_000), ..Limits::default() };
        let shared_budget = SharedBudget::new(limits);
        let jobs = vec![
            make_job(1, |_| Err(UnknownReason::InterpolationFailed.into())),
            make_job(1, |_| panic!("{}", 1 + 1)),
        ];
        let expected = vec![
            UnknownReason::InterpolationFailed.into(),
            InternalError::Panic("2".into()).into(),
        ];
        assert_eq!(run_portfolio(&shared_budget, core_count, jobs), Err(expected));
        let jobs = vec![make_job(1, run_until_stopped)];
        assert_eq!(
            run_portfolio(&shared_budget, core_count, jobs),
            Err(vec![SolveError::TickLimit])
        );
    }
}

#[test]
fn enforces_deadline_on_job_that_never_polls() {
    for core_count in [1, 2] {
        let limits = Limits { deadline: Some(Instant::now()), ..Limits::default() };
        let (_sender, receiver) = mpsc::channel::<u8>();
        let jobs = vec![make_job(1, move |_| Ok(receiver.recv().unwrap_or_default()))];
        let result = run_portfolio(&SharedBudget::new(limits), core_count, jobs);
        assert_eq!(result, Err(vec![SolveError::Timeout]));
    }
}

#[test]
fn shares_one_core_deterministically_by_weight() {
    let record_interleaving = || {
        let log = Arc::new(Mutex::new(Vec::new()));
        let make_logging_job = |job_id: u8, weight| {
            let log = log.clone();
            make_job(weight, move |budget| {
                for _ in 0..300 {
                    lock_mutex(&log).push(job_id);
                    budget.charge_ticks(100_000)?;
                }
                Ok(job_id)
            })
        };
        let jobs = vec![make_logging_job(0, 1), make_logging_job(1, 3)];
        assert_eq!(run_portfolio(&SharedBudget::new(Limits::default()), 1, jobs), Ok(1));
        lock_mutex(&log).clone()
    };
    let interleaving = record_interleaving();
    assert!((90..=110).contains(&interleaving.iter().filter(|&&job_id| job_id == 0).count()));
    assert_eq!(interleaving, record_interleaving());
}
