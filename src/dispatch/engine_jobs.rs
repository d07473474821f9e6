//! Turns the schedule into portfolio jobs for one query.

use std::sync::Arc;

use super::features::SystemFeatures;
use super::portfolio::{Job, defer_drop, run_portfolio, run_with_watchdog};
use super::query::Query;
use super::schedule::{self, EngineConfig, ScheduleEntry};
use crate::error::{SolveError, SolveResult};
use crate::options::Transform;
use crate::smt::Context;
use crate::term::TermStore;
use crate::transform::TransformedSystem;

impl Query {
    /// Applies `preprocess`, then runs `search` for each scheduled engine that supports the
    /// preprocessed system. Returns the first success.
    pub(super) fn run_engines<T, Preprocess, Search>(
        &self,
        preprocess: Preprocess,
        search: Search,
    ) -> SolveResult<T>
    where
        T: Send + 'static,
        Preprocess: FnOnce(&mut Context, TransformedSystem, &[Transform]) -> SolveResult<TransformedSystem>
            + Send
            + 'static,
        Search: Fn(&mut Context, &Query, TransformedSystem, EngineConfig) -> SolveResult<T>
            + Clone
            + Send
            + 'static,
    {
        let query = self.clone();
        let (terms, transformed) = run_with_watchdog(&self.shared_budget, move |budget| {
            let mut cx =
                Context::new(TermStore::clone(&query.problem.terms), budget, query.backend);
            let transformed = cx.budget.clone().measure_time("transform-microseconds", || {
                let input = TransformedSystem::new(query.problem.system);
                preprocess(&mut cx, input, &query.config.skipped_transforms)
            })?;
            Ok((Arc::new(cx.terms), transformed))
        })?;
        let features = SystemFeatures::from_system(&terms, &transformed.system);
        let entries = schedule::select_schedule_entries(&features, &self.config)?;
        log::info!(
            "preprocessed {} clauses to {}; class {:?}; {} engine configurations",
            self.problem.system.clauses.len(),
            transformed.system.clauses.len(),
            features.class,
            entries.len()
        );
        let create_job = |entry: &ScheduleEntry| {
            let query = self.clone();
            let terms = terms.clone();
            let transformed = transformed.clone();
            let search = search.clone();
            let engine_config = entry.config;
            let job_fn = Box::new(move |budget| {
                log::debug!("{engine_config}: started");
                let mut cx = Context::new(TermStore::clone(&terms), budget, query.backend.clone());
                let engine_name = engine_config.get_engine().get_name();
                let result = cx.budget.clone().run_engine(engine_name.into(), || {
                    search(&mut cx, &query, transformed, engine_config)
                });
                match &result {
                    Ok(_) => log::info!("{engine_config}: solved"),
                    Err(error) => log::debug!("{engine_config}: {error}"),
                }
                defer_drop(cx);
                result
            });
            let (start_delay, weight) = entry.get_delay_and_weight(features.class);
            Job { weight, start_delay, job_fn }
        };
        let jobs = entries.into_iter().map(create_job).collect();
        run_portfolio(&self.shared_budget, self.config.get_thread_count(), jobs)
            .map_err(select_unknown_reason)
    }
}

/// Returns the error in `errors` that is most actionable for the user.
fn select_unknown_reason(errors: Vec<SolveError>) -> SolveError {
    let get_rank = |error: &SolveError| match error {
        SolveError::Internal(_) => 0,
        SolveError::StepLimit(_) => 1,
        SolveError::Timeout
        | SolveError::TickLimit
        | SolveError::IterationLimit
        | SolveError::Cancelled => 2,
        SolveError::Backend(_) => 3,
        SolveError::MemoryLimit => 4,
        SolveError::Incomplete(_) => 5,
    };
    errors.into_iter().min_by_key(get_rank).expect("a portfolio has at least one job")
}
