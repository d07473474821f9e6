//! Builds models and traces for output, under the query's limits.

use std::sync::Arc;

use super::portfolio::run_with_watchdog;
use super::query::Query;
use super::solution::PendingModel;
use crate::chc::{Derivation, Model};
use crate::error::SolveResult;
use crate::report::{Definition, Trace, build_definitions};
use crate::smt::Context;
use crate::term::TermStore;

impl Query {
    /// Returns the result of `callback` on the model of the original clauses.
    pub fn with_model<T: Send + 'static>(
        &self,
        pending: &PendingModel,
        callback: impl FnOnce(&mut Context, Model) -> SolveResult<T> + Send + 'static,
    ) -> SolveResult<T> {
        let pending = pending.clone();
        let backend = self.backend.clone();
        run_with_watchdog(&self.shared_budget, move |budget| {
            let mut cx = Context::new(TermStore::clone(&pending.terms), budget, backend);
            let model = pending.into_original_model(&mut cx)?;
            callback(&mut cx, model)
        })
    }

    /// Returns the trace of `witness`. For a lasso, `loop_start` is the step that the last step
    /// returns to.
    pub fn build_trace(
        &self,
        witness: Arc<(TermStore, Derivation)>,
        loop_start: Option<usize>,
    ) -> SolveResult<Trace> {
        let system = self.problem.system.clone();
        let clause_names = self.problem.clause_names.clone();
        run_with_watchdog(&self.shared_budget, move |budget| {
            let (terms, derivation) = &*witness;
            Trace::new(&mut terms.clone(), &budget, &system, &clause_names, derivation, loop_start)
        })
    }

    /// Returns the definition of each predicate in the model of the original clauses.
    pub fn build_definitions(&self, pending: &PendingModel) -> SolveResult<Vec<Definition>> {
        let system = self.problem.system.clone();
        self.with_model(pending, move |cx, model| {
            build_definitions(&cx.terms, &cx.budget, &system, &model)
        })
    }
}
