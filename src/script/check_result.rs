//! The result of the last check, from which models, values, proofs, traces and cores are built.
//!
//! Each `format_` method runs within `budget`, and reports its errors at `offset`.

use std::sync::Arc;

use super::counterexample::format_derivation;
use super::format_result::WitnessReport;
use crate::chc::{Derivation, Model, format_function_value, format_model, format_term_value};
use crate::dispatch::{PendingModel, Query, Solution, WitnessPath, run_with_watchdog};
use crate::error::{SolveError, SolveResult};
use crate::frontend::smtlib::AssertionLabel;
use crate::limits::SharedBudget;
use crate::options::{Options, ProofFormat};
use crate::report::Trace;
use crate::syntax::ast::{Offset, SpannedExpr};
use crate::syntax::{
    CommandError, Elaborator, MissingResult, Scope, ScriptResult, SourceBuffer, WitnessKind,
    make_script_error,
};
use crate::term::TermStore;

/// The outcome of the last check. It is valid until the assertions change.
pub enum CheckOutcome {
    None,
    Unknown(SolveError),
    Solved(Box<CheckResult>),
    Ctl(Box<CtlPath>),
    /// The external solver ran the check, and has its result.
    Forwarded,
}

/// The result of a `check-sat` or a `query` that Sathorn's engines decided.
pub struct CheckResult {
    query: Query,
    assumptions: Vec<AssertionLabel>,
    witness: Witness,
}

/// Each variant has its own term store, which extends that of the query.
enum Witness {
    Pending(PendingModel),
    Model(Arc<(TermStore, Model)>),
    Derivation(Arc<(TermStore, Derivation)>),
}

impl CheckResult {
    pub fn new(query: Query, solution: Solution, assumptions: Vec<AssertionLabel>) -> CheckResult {
        let witness = match solution {
            Solution::Sat(pending_model) => Witness::Pending(pending_model),
            Solution::Unsat(terms, derivation) => {
                Witness::Derivation(Arc::new((*terms, derivation)))
            }
        };
        CheckResult { query, assumptions, witness }
    }

    pub fn has_model(&self) -> bool {
        !matches!(self.witness, Witness::Derivation(_))
    }

    /// Returns a definition of each function that is visible in `scope`.
    pub fn format_model(
        &mut self,
        offset: Offset,
        budget: Arc<SharedBudget>,
        scope: &Scope,
    ) -> ScriptResult<String> {
        let witness = self.get_or_build_model(offset, &budget)?.clone();
        let functions = scope.collect_visible_functions(&self.query.problem.terms);
        let text = run_with_watchdog(&budget, move |budget| {
            let (terms, model) = &*witness;
            format_model(&mut terms.clone(), &budget, &functions, model)
        });
        convert_witness_error(offset, WitnessKind::Model, text)
    }

    /// Returns the value of each of `exprs` in the model.
    pub fn format_values(
        &mut self,
        offset: Offset,
        budget: Arc<SharedBudget>,
        source: &SourceBuffer,
        scope: &mut Scope,
        exprs: &[SpannedExpr],
    ) -> ScriptResult<Vec<String>> {
        let (terms, model) = Arc::make_mut(self.get_or_build_model(offset, &budget)?);
        let checkpoint = scope.create_checkpoint(terms);
        let mut elaborator = Elaborator::new(source, scope, terms);
        let format_value = |SpannedExpr { expr, .. }: &SpannedExpr| {
            Ok(match elaborator.resolve_function_name(expr) {
                Some(function) => format_function_value(elaborator.terms, model, function),
                None => {
                    let term = elaborator.elaborate_root(expr)?;
                    format_term_value(elaborator.terms, model, term)
                }
            })
        };
        let values = exprs.iter().map(format_value).collect();
        scope.restore_checkpoint(terms, checkpoint);
        values
    }

    fn get_or_build_model(
        &mut self,
        offset: Offset,
        budget: &Arc<SharedBudget>,
    ) -> ScriptResult<&mut Arc<(TermStore, Model)>> {
        if let Witness::Pending(pending_model) = &self.witness {
            let query = self.query.with_shared_budget(budget.clone());
            let model = query
                .with_model(pending_model, |cx, model| Ok((std::mem::take(&mut cx.terms), model)));
            self.witness =
                Witness::Model(Arc::new(convert_witness_error(offset, WitnessKind::Model, model)?));
        }
        match &mut self.witness {
            Witness::Model(witness) => Ok(witness),
            _ => make_script_error(
                offset,
                CommandError::ModelUnavailable(MissingResult::Unsatisfiable),
            ),
        }
    }

    /// Returns the derivation in `format`.
    pub fn format_proof(
        &self,
        offset: Offset,
        budget: Arc<SharedBudget>,
        format: ProofFormat,
    ) -> ScriptResult<String> {
        let witness = self.get_derivation(offset, WitnessKind::Proof)?.clone();
        let system = self.query.problem.system.clone();
        let text = run_with_watchdog(&budget, move |budget| {
            let (terms, derivation) = &*witness;
            format_derivation(&mut terms.clone(), &budget, &system, derivation, format)
        });
        convert_witness_error(offset, WitnessKind::Proof, text)
    }

    /// Returns the derivation as a table.
    pub fn format_trace(&self, offset: Offset, budget: Arc<SharedBudget>) -> ScriptResult<String> {
        let witness = self.get_derivation(offset, WitnessKind::Trace)?.clone();
        let trace = self.query.with_shared_budget(budget).build_trace(witness, None);
        Ok(convert_witness_error(offset, WitnessKind::Trace, trace)?.to_string())
    }

    /// Returns the trace or the model that `options` request.
    pub fn build_witness_report(
        &self,
        options: &Options,
        budget: Arc<SharedBudget>,
    ) -> SolveResult<WitnessReport> {
        let query = self.query.with_shared_budget(budget);
        match &self.witness {
            Witness::Derivation(witness) if options.output.is_trace_requested() => {
                query.build_trace(witness.clone(), None).map(WitnessReport::Trace)
            }
            Witness::Pending(pending_model) if options.output.prints_json => {
                query.build_definitions(pending_model).map(WitnessReport::Model)
            }
            _ => Ok(WitnessReport::None),
        }
    }

    /// Returns the list of those `labels` and assumptions whose clauses the derivation uses.
    pub fn format_unsat_core(
        &self,
        offset: Offset,
        labels: &[AssertionLabel],
    ) -> ScriptResult<String> {
        self.get_derivation(offset, WitnessKind::Core)?;
        let names = [self.collect_used_labels(labels), self.collect_failed_assumptions()].concat();
        Ok(format!("({})", names.join(" ")))
    }

    /// Returns the assumptions whose clauses the derivation uses.
    pub fn collect_failed_assumptions(&self) -> Vec<&str> {
        self.collect_used_labels(&self.assumptions)
    }

    fn collect_used_labels<'l>(&self, labels: &'l [AssertionLabel]) -> Vec<&'l str> {
        let mut is_clause_used = vec![false; self.query.problem.get_clause_count()];
        if let Witness::Derivation(witness) = &self.witness {
            let (_, derivation) = &**witness;
            for step in &derivation.steps {
                is_clause_used[step.clause_index] = true;
            }
        }
        labels
            .iter()
            .filter(|label| is_clause_used[label.clause_range.clone()].contains(&true))
            .map(|label| label.name.as_str())
            .collect()
    }

    /// Returns the derivation, or an error which says that there is no `witness_kind`.
    fn get_derivation(
        &self,
        offset: Offset,
        witness_kind: WitnessKind,
    ) -> ScriptResult<&Arc<(TermStore, Derivation)>> {
        match &self.witness {
            Witness::Derivation(witness) => Ok(witness),
            _ => make_script_error(offset, CommandError::MissingDerivation { witness_kind }),
        }
    }
}

/// The counterexample or the witness path of a `check-ctl`, if it has one.
pub struct CtlPath {
    pub query: Query,
    pub path: Option<WitnessPath>,
}

impl CtlPath {
    /// Returns the path as a table.
    pub fn format_trace(&self, offset: Offset, budget: Arc<SharedBudget>) -> ScriptResult<String> {
        let Some(trace) = self.build_trace(budget) else {
            return make_script_error(offset, CommandError::MissingCtlPath);
        };
        Ok(convert_witness_error(offset, WitnessKind::Trace, trace)?.to_string())
    }

    /// Returns `None` if there is no path.
    pub fn build_trace(&self, budget: Arc<SharedBudget>) -> Option<SolveResult<Trace>> {
        let (witness, loop_start) = self.path.clone()?;
        Some(self.query.with_shared_budget(budget).build_trace(witness, loop_start))
    }
}

/// Converts a failure to build a `witness_kind` to an error at `offset`.
pub fn convert_witness_error<T>(
    offset: Offset,
    witness_kind: WitnessKind,
    result: SolveResult<T>,
) -> ScriptResult<T> {
    result.or_else(|reason| {
        make_script_error(offset, CommandError::WitnessConstruction { witness_kind, reason })
    })
}
