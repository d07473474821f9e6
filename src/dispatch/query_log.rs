//! Records the SMT queries of one engine on one system, for the query replay benchmark.

use std::sync::Arc;

use super::features::SystemFeatures;
use super::requirements::check_symbolic_requirements;
use super::schedule::{self, EngineConfig};
use crate::chc::ChcSystem;
use crate::engine::lemma_sharing::LemmaChannel;
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::limits::{Budget, SharedBudget};
use crate::options::{SolverConfig, View};
use crate::smt::{Backend, Context, QueryLog};
use crate::term::TermStore;
use crate::transform::{self, TransformedSystem};

pub struct RecordedQueries {
    terms: TermStore,
    pub query_log: QueryLog,
}

fn create_context(terms: &TermStore, config: &SolverConfig) -> Context {
    let budget = Budget::new(SharedBudget::new(config.create_limits()));
    Context::new(terms.clone(), budget, Backend::from_config(config))
}

impl RecordedQueries {
    /// Returns the queries that `config.engine` makes until it answers or reaches a limit.
    pub fn record_queries(
        terms: &TermStore,
        system: Arc<ChcSystem>,
        config: &SolverConfig,
    ) -> SolveResult<RecordedQueries> {
        let mut cx = create_context(terms, config);
        let skipped_transforms = &config.skipped_transforms;
        let input = TransformedSystem::new(system);
        let simplified = transform::simplify_system(&mut cx, input, skipped_transforms)?;
        let features = SystemFeatures::from_system(&cx.terms, &simplified.system);
        let entries = schedule::select_schedule_entries(&features, config)?;
        let EngineConfig::Symbolic(View::Plain, engine, solve_fn) = entries[0].config else {
            let requirement = "a symbolic engine";
            let reason = UnknownReason::NotApplicable { component: "the query log", requirement };
            return Err(reason.into());
        };
        let system =
            transform::preprocess_for_symbolic_engines(&mut cx, simplified, skipped_transforms)?
                .system;
        check_symbolic_requirements(engine, &cx.terms, &system)?;
        let query_log = cx.start_query_log();
        let result = solve_fn(&mut cx, &system, &mut LemmaChannel::default());
        if let Err(error @ SolveError::Internal(_)) = result {
            return Err(error);
        }
        Ok(RecordedQueries { terms: std::mem::take(&mut cx.terms), query_log })
    }

    /// Sends the queries to `config.backend`. Returns an error if a verdict differs from the log.
    pub fn replay_queries(&self, config: &SolverConfig) -> SolveResult<()> {
        self.query_log.replay_calls(&mut create_context(&self.terms, config))
    }
}
