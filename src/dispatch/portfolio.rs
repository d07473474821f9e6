//! A cooperative weighted fair scheduler that runs jobs until one succeeds.
//!
//! Each job has a thread, spawned when the job first gets a core. At most `core_count` jobs run at
//! once; the others block inside [`Budget::charge_ticks`]. An idle core goes to the job with the
//! least penalized run time per unit of weight. With one core, run time is measured in ticks, so
//! the interleaving is deterministic.

use std::any::Any;
use std::cell::Cell;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::error::{SolveError, SolveResult, catch_panic};
use crate::limits::{Budget, SharedBudget, WatchedBudget};
use crate::sync::lock_mutex;

/// A time slice is a quarter of the job's run time, within these bounds: most checks end within
/// milliseconds, while frequent switches would evict the caches of long ones.
const MIN_TIME_SLICE: Duration = Duration::from_micros(500);
const MAX_TIME_SLICE: Duration = Duration::from_millis(20);
/// The bounds on the interval at which the calling thread looks for expired start delays.
const MIN_WAKEUP_INTERVAL: Duration = Duration::from_millis(1);
const MAX_WAKEUP_INTERVAL: Duration = Duration::from_millis(5);
const TICK_DURATION: Duration = Duration::from_nanos(10);
/// After a memout, how long to wait for each job to free its memory before the next check.
const MEMORY_RELEASE_TIMEOUT: Duration = Duration::from_millis(500);
const STACK_BYTES: usize = 16 << 20;

pub struct Job<T> {
    /// The job's share of processor time, relative to the other jobs' weights.
    pub weight: u32,
    /// The job starts once another job has run this long, or when no other job is left.
    pub start_delay: Duration,
    pub job_fn: JobFn<T>,
}

pub type JobFn<T> = Box<dyn FnOnce(Budget) -> SolveResult<T> + Send>;

thread_local! {
    static DEFERRED_DROP: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// Drops `state` after the calling job has sent its result, since ending a solver process is slow.
pub fn defer_drop(state: impl Any) {
    DEFERRED_DROP.set(Some(Box::new(state)));
}

/// Returns the first successful result, or each job's error in the order of `jobs`. Stops
/// `shared_budget` if any job is still running then.
pub fn run_portfolio<T: Send + 'static>(
    shared_budget: &Arc<SharedBudget>,
    core_count: usize,
    jobs: Vec<Job<T>>,
) -> Result<T, Vec<SolveError>> {
    let (sender, receiver) = mpsc::channel();
    let mut errors: Vec<Option<SolveError>> = vec![None; jobs.len()];
    let scheduler = Arc::new(Scheduler {
        shared_budget: shared_budget.clone(),
        core_count,
        state: Mutex::new(SchedulerState {
            jobs: jobs.into_iter().map(ScheduledJob::new).collect(),
            event_sender: Some(sender.clone()),
            max_run_time: Duration::ZERO,
        }),
        schedule_changed: Condvar::new(),
    });
    scheduler.assign_idle_cores(&mut lock_mutex(&scheduler.state));

    let start_time = Instant::now();
    let mut stop_sender = Some(sender);
    let mut watch = None;
    while errors.contains(&None) {
        let timeout = if core_count == 1 && watch.is_some() {
            Duration::MAX
        } else {
            start_time.elapsed().clamp(MIN_WAKEUP_INTERVAL, MAX_WAKEUP_INTERVAL)
        };
        match receiver.recv_timeout(timeout) {
            Ok(Event::Finished(_, Ok(result))) => {
                if errors.iter().filter(|error| error.is_none()).count() > 1 {
                    scheduler.stop_jobs(SolveError::Cancelled);
                }
                return Ok(result);
            }
            Ok(Event::Finished(job_index, Err(error))) => errors[job_index] = Some(error),
            Ok(Event::Stopped) => {
                drop(watch);
                let reason = shared_budget.stop_reason().expect("a stopped budget has a reason");
                scheduler.stop_jobs(reason.clone());
                if *reason == SolveError::MemoryLimit {
                    while receiver.recv_timeout(MEMORY_RELEASE_TIMEOUT).is_ok() {}
                }
                let errors =
                    errors.into_iter().map(|error| error.unwrap_or_else(|| reason.clone()));
                return Err(errors.collect());
            }
            Err(_) => {
                // A job that is blocked in a solver call cannot poll the limits. The watchdog starts
                // only now, so that a check of under a millisecond does not pay for it.
                if let Some(sender) = stop_sender.take() {
                    let budget = WatchedBudget::new(shared_budget.clone());
                    let stop_guard =
                        budget.register_stop_callback(move || _ = sender.send(Event::Stopped));
                    watch = Some((budget, stop_guard));
                }
                if core_count > 1 {
                    scheduler.expire_start_delays(start_time.elapsed());
                }
            }
        }
    }
    Err(errors.into_iter().flatten().collect())
}

/// Returns the result of `job_fn`, which runs on its own thread, or an error as soon as
/// `shared_budget` exceeds a limit.
pub fn run_with_watchdog<T: Send + 'static>(
    shared_budget: &Arc<SharedBudget>,
    job_fn: impl FnOnce(Budget) -> SolveResult<T> + Send + 'static,
) -> SolveResult<T> {
    let job = Job { weight: 1, start_delay: Duration::ZERO, job_fn: Box::new(job_fn) };
    run_portfolio(shared_budget, 1, vec![job]).map_err(|mut errors| errors.swap_remove(0))
}

/// A message to the thread that called [`run_portfolio`].
enum Event<T> {
    /// The job with this index has ended.
    Finished(usize, SolveResult<T>),
    /// The shared budget was stopped.
    Stopped,
}

enum JobState<T> {
    New(JobFn<T>),
    Waiting,
    Running,
    Done,
}

struct ScheduledJob<T> {
    weight: u32,
    start_delay: Duration,
    run_time: Duration,
    /// The sum of each interval of run time multiplied by the job's scheduling penalty then.
    penalized_run_time: Duration,
    state: JobState<T>,
}

impl<T> ScheduledJob<T> {
    fn new(job: Job<T>) -> ScheduledJob<T> {
        ScheduledJob {
            weight: job.weight,
            start_delay: job.start_delay,
            run_time: Duration::ZERO,
            penalized_run_time: Duration::ZERO,
            state: JobState::New(job.job_fn),
        }
    }
}

struct SchedulerState<T> {
    jobs: Vec<ScheduledJob<T>>,
    /// `None` once the portfolio has stopped.
    event_sender: Option<Sender<Event<T>>>,
    /// The clock for start delays: the maximum run time of any job.
    max_run_time: Duration,
}

struct Scheduler<T> {
    shared_budget: Arc<SharedBudget>,
    core_count: usize,
    state: Mutex<SchedulerState<T>>,
    schedule_changed: Condvar,
}

impl<T: Send + 'static> Scheduler<T> {
    /// Starts the jobs whose start delay is at most `wall_time`, as far as cores are idle.
    fn expire_start_delays(self: &Arc<Self>, wall_time: Duration) {
        let mut state = lock_mutex(&self.state);
        state.max_run_time = state.max_run_time.max(wall_time);
        self.assign_idle_cores(&mut state);
    }

    /// Assigns each idle core to the ready job with the least penalized run time per weight.
    fn assign_idle_cores(self: &Arc<Self>, state: &mut SchedulerState<T>) {
        let Some(event_sender) = &state.event_sender else { return };
        let running_count =
            state.jobs.iter().filter(|job| matches!(job.state, JobState::Running)).count();
        for busy_core_count in running_count..self.core_count {
            let is_delayed = |job: &ScheduledJob<T>| job.start_delay > state.max_run_time;
            let ready_jobs = state.jobs.iter_mut().enumerate().filter(|(_, job)| {
                matches!(job.state, JobState::New(_) | JobState::Waiting)
                    && (busy_core_count == 0 || !is_delayed(job))
            });
            let Some((job_index, job)) = ready_jobs
                .min_by_key(|(_, job)| (is_delayed(job), job.penalized_run_time / job.weight))
            else {
                return;
            };
            job.start_delay = Duration::ZERO;
            let JobState::New(job_fn) = std::mem::replace(&mut job.state, JobState::Running) else {
                self.schedule_changed.notify_all();
                continue;
            };
            let scheduler = self.clone();
            let sender = event_sender.clone();
            let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
            if builder.spawn(move || scheduler.run_job(job_index, job_fn, &sender)).is_err() {
                job.state = JobState::Done;
                _ = event_sender.send(Event::Finished(job_index, Err(SolveError::MemoryLimit)));
            }
        }
    }

    fn run_job(self: Arc<Self>, job_index: usize, job_fn: JobFn<T>, sender: &Sender<Event<T>>) {
        let budget = self.create_job_budget(job_index);
        let result = catch_panic(|| job_fn(budget)).flatten();
        let has_failed = result.is_err();
        // Recorded here, because the calling thread may already have returned another job's result.
        if let Err(error @ SolveError::Internal(_)) = &result {
            self.shared_budget.record_internal_error(error);
        }
        _ = sender.send(Event::Finished(job_index, result));
        if let Err(error) = catch_panic(|| drop(DEFERRED_DROP.take())) {
            self.shared_budget.record_internal_error(&error);
        }
        // A successful job keeps its core, so that no other job resumes before the portfolio stops.
        if has_failed {
            let mut state = lock_mutex(&self.state);
            state.jobs[job_index].state = JobState::Done;
            self.assign_idle_cores(&mut state);
        }
    }

    /// Returns a budget that reports the job's run time at each poll, and yields the core when the
    /// time slice expires.
    fn create_job_budget(self: &Arc<Self>, job_index: usize) -> Budget {
        let scheduler = self.clone();
        let mut slice_time = Duration::ZERO;
        let mut run_time = Duration::ZERO;
        let mut resume_time = Instant::now();
        Budget::new(self.shared_budget.clone()).with_yield_callback(move |ticks, penalty| {
            let elapsed = match scheduler.core_count {
                1 => TICK_DURATION * ticks.try_into().unwrap_or(u32::MAX),
                _ => resume_time.elapsed(),
            };
            slice_time += elapsed;
            run_time += elapsed;
            let is_slice_expired =
                slice_time >= (run_time / 4).clamp(MIN_TIME_SLICE, MAX_TIME_SLICE);
            scheduler.yield_core(job_index, elapsed, penalty, is_slice_expired);
            if is_slice_expired {
                slice_time = Duration::ZERO;
            }
            resume_time = Instant::now();
        })
    }

    /// Adds `elapsed` to the job's run time. If `is_slice_expired`, blocks until the job is
    /// scheduled again.
    fn yield_core(
        self: &Arc<Self>,
        job_index: usize,
        elapsed: Duration,
        penalty: u32,
        is_slice_expired: bool,
    ) {
        let mut state = lock_mutex(&self.state);
        let job = &mut state.jobs[job_index];
        job.run_time += elapsed;
        job.penalized_run_time += elapsed * penalty;
        if is_slice_expired && penalty > 0 {
            job.state = JobState::Waiting;
        }
        state.max_run_time = state.max_run_time.max(state.jobs[job_index].run_time);
        self.assign_idle_cores(&mut state);
        let must_wait = |state: &mut SchedulerState<T>| {
            state.event_sender.is_some() && matches!(state.jobs[job_index].state, JobState::Waiting)
        };
        let state = self.schedule_changed.wait_while(state, must_wait);
        drop(state.unwrap_or_else(PoisonError::into_inner));
    }

    fn stop_jobs(&self, reason: SolveError) {
        self.shared_budget.stop_threads(reason);
        lock_mutex(&self.state).event_sender = None;
        self.schedule_changed.notify_all();
    }
}
