//! `check-sat`, `query` and `check-ctl` on Horn clauses.

use std::time::Instant;

use super::check_result::{CheckOutcome, CheckResult, CtlPath, convert_witness_error};
use super::format_result::{WitnessReport, format_document, format_fact_counts};
use super::parse_limits::ParseLimits;
use super::progress::run_with_progress;
use super::response_writer::{CommandResponse, Diagnostic, ResponseWriter};
use super::state::ScriptState;
use super::statistics::{CheckCost, CheckStatistics};
use crate::dispatch::{CtlResult, Query, Solution};
use crate::error::{SolveResult, UnknownReason};
use crate::frontend::smtlib::{AssertionLabel, PositionedError, RawCommand};
use crate::limits::{Budget, Limits, SharedBudget, run_interruptible_check};
use crate::options::GraphKind;
use crate::problem::Problem;
use crate::report::render_clause_graph;
use crate::syntax::ast::{Attribute, Command, Offset, SExpr};
use crate::syntax::{
    CommandError, CommandKind, ScriptResult, SourceBuffer, WitnessKind, make_script_error,
};
use crate::temporal::Property;

/// The execution of one check command.
pub struct HornCheck<'s, 'o> {
    pub state: &'s mut ScriptState,
    pub writer: &'s mut ResponseWriter<'o>,
    pub statistics: &'s mut CheckStatistics,
    pub parse_limits: &'s ParseLimits,
    pub raw_command: &'s RawCommand<'s>,
}

impl HornCheck<'_, '_> {
    /// Returns [`CommandResponse::Unsupported`] if the external solver must run `command`.
    pub fn execute_check(&mut self, command: &Command) -> ScriptResult<CommandResponse> {
        if self.raw_command.has_kind(CommandKind::CheckCtl) {
            return self.check_ctl(command);
        } else if self.state.mode.is_passthrough()
            || !matches!(command, Command::CheckSat(_) | Command::Query(..))
        {
            return Ok(CommandResponse::Unsupported);
        }
        let (problem, assumptions) =
            self.state.assertions.build_check_problem(self.raw_command, command)?;
        if self.prefers_external_solver(&problem) && self.state.can_forward_horn_check() {
            return Ok(CommandResponse::Unsupported);
        }
        let graph_kind = self.state.settings.options.output.dot_graph;
        let is_count_requested = self.state.settings.options.output.prints_counts;
        let needs_all_facts = is_count_requested || graph_kind == Some(GraphKind::States);
        if let Some(response) = self.check_rules(&problem, needs_all_facts) {
            return Ok(response);
        }
        run_interruptible_check(|| match graph_kind {
            Some(GraphKind::Clauses) => {
                let Problem { terms, system, clause_names } = &problem;
                Ok(CommandResponse::Text(render_clause_graph(terms, system, clause_names)))
            }
            Some(kind @ (GraphKind::Relation | GraphKind::States)) => {
                let (_, graph) = self.run_query(problem, |query| {
                    query.render_diagram_dot(kind == GraphKind::Relation)
                });
                Ok(graph.map_or_else(CommandResponse::Unknown, CommandResponse::Text))
            }
            _ if is_count_requested => Ok(self.count_facts(problem)),
            _ => self.solve_problem(problem, assumptions, command),
        })
    }

    /// Returns whether `problem` is an ordinary SMT problem, or needs the external solver's model.
    fn prefers_external_solver(&self, problem: &Problem) -> bool {
        let clauses = &problem.system.clauses;
        let is_predicate_free = !clauses.is_empty()
            && clauses.iter().all(|clause| clause.iter_atoms().next().is_none());
        // Only the external solver has values for unsupported symbols, and it decides ground clauses.
        let needs_external_model = self.state.assertions.scope.has_unsupported_symbols
            && clauses.iter().all(|clause| clause.variables.is_empty());
        is_predicate_free || needs_external_model
    }

    /// Returns the response that replaces the check, if the rules of `problem` rule out a result.
    /// `needs_all_facts` is true if the result depends on every derivable fact.
    fn check_rules(&mut self, problem: &Problem, needs_all_facts: bool) -> Option<CommandResponse> {
        let rules = &self.state.assertions.rules;
        if let Err(PositionedError { position, cause }) = rules.check_premises(problem) {
            let rule_entry =
                self.state.log.entries.iter().rfind(|entry| entry.start_position == position);
            self.writer.write_error(&Diagnostic {
                command_text: rule_entry.map_or("", |entry| &entry.text),
                command_start: position,
                position,
                message: &cause.to_string(),
            });
            return Some(CommandResponse::AlreadyWritten);
        }
        if needs_all_facts { rules.find_bound().map(CommandResponse::Unknown) } else { None }
    }

    /// Writes the verdict of `command`, which is a `check-sat` or a `query`, and its witness.
    fn solve_problem(
        &mut self,
        problem: Problem,
        assumptions: Vec<AssertionLabel>,
        command: &Command,
    ) -> ScriptResult<CommandResponse> {
        let (query, solution) = self.run_query(problem, Query::solve_system);
        let solution = match solution.and_then(|solution| self.confirm_solution(solution)) {
            Ok(solution) => solution,
            Err(reason) => return Ok(CommandResponse::Unknown(reason)),
        };
        let is_safe = matches!(solution, Solution::Sat(_));
        // Witness construction gets the remainder of the check's limits.
        let witness_budget = query.shared_budget.create_successor();
        let mut result = CheckResult::new(query, solution, assumptions);
        let is_query = matches!(command, Command::Query(..));
        if is_query && !is_safe && result.collect_failed_assumptions().is_empty() {
            return Ok(CommandResponse::Unknown(UnknownReason::InconsistentAssertions.into()));
        }
        // `query` asks whether its goal is reachable, so its verdicts are inverted.
        let verdict = if is_safe == is_query { "unsat" } else { "sat" };
        self.write_verdict(verdict);

        let options = &self.state.settings.options;
        let report = result.build_witness_report(options, witness_budget.create_successor());
        let has_witness_attribute = has_witness_attribute(self.raw_command.source, command);
        let offset = self.raw_command.span.start;
        let witness = if options.output.is_document_requested() {
            None
        } else if is_safe && (options.output.prints_model || has_witness_attribute) {
            Some(result.format_model(offset, witness_budget, &self.state.assertions.scope))
        } else if !is_safe && (options.output.prints_proof || has_witness_attribute) {
            Some(result.format_proof(offset, witness_budget, options.compatibility.proof_format))
        } else {
            None
        };
        self.state.last_outcome = CheckOutcome::Solved(Box::new(result));
        if let Some(text) = witness.transpose()? {
            self.writer.write_response(text);
        }
        self.format_report(verdict, report)
    }

    /// Returns `solution`, unless a rejected command or the bound of a rule could invalidate it.
    fn confirm_solution(&self, solution: Solution) -> SolveResult<Solution> {
        let unknown_reason = match &solution {
            Solution::Sat(_) => self.state.log.get_incompleteness_reason(),
            Solution::Unsat(_, derivation) => {
                self.state.assertions.rules.find_exceeded_bound(derivation)
            }
        };
        unknown_reason.map_or(Ok(solution), Err)
    }

    fn count_facts(&mut self, problem: Problem) -> CommandResponse {
        if let Some(reason) = self.state.log.get_incompleteness_reason() {
            return CommandResponse::Unknown(reason);
        }
        match self.run_query(problem, Query::count_reachable_facts) {
            (query, Ok(counts)) => CommandResponse::Text(format_fact_counts(
                &self.state.settings.options,
                self.statistics,
                &query.problem.terms,
                counts,
            )),
            (_, Err(reason)) => CommandResponse::Unknown(reason),
        }
    }

    fn check_ctl(&mut self, command: &Command) -> ScriptResult<CommandResponse> {
        let problem = self.state.assertions.build_problem();
        if let Some(response) = self.check_rules(&problem, true) {
            return Ok(response);
        }
        // Elaboration would copy the term store while `problem` shares it.
        drop(problem);
        self.state.require_horn_mode(self.raw_command, "check-ctl")?;
        let Command::CheckCtl(arguments) = command else { return Ok(CommandResponse::Unsupported) };
        let checkpoint = self.state.assertions.create_checkpoint();
        let property =
            self.state.assertions.run_elaborator(self.raw_command.source, |elaborator| {
                elaborator.elaborate_ctl_property(arguments)
            })?;
        let result = self.check_property(property, arguments.predicate.offset);
        // Discards the formula's terms and `:named` labels. A path has its own copy of the terms.
        self.state.assertions.restore_checkpoint(checkpoint);
        result
    }

    /// Writes the verdict for `property`. A vacuous property is an error at `predicate_offset`.
    fn check_property(
        &mut self,
        property: Property,
        predicate_offset: Offset,
    ) -> ScriptResult<CommandResponse> {
        // A rejected clause could change either verdict.
        if let Some(reason) = self.state.log.get_incompleteness_reason() {
            return Ok(CommandResponse::Unknown(reason));
        }
        let problem = self.state.assertions.build_problem();
        let (query, result) =
            run_interruptible_check(|| self.run_query(problem, |query| query.check_ctl(property)));
        let CtlResult { is_satisfied, path } = match result {
            Ok(Ok(result)) => result,
            Ok(Err(vacuity)) => {
                return make_script_error(predicate_offset, CommandError::VacuousFormula(vacuity));
            }
            Err(reason) => return Ok(CommandResponse::Unknown(reason)),
        };
        let verdict = if is_satisfied { "true" } else { "false" };
        self.write_verdict(verdict);
        let witness_budget = query.shared_budget.create_successor();
        let path = CtlPath { query, path };
        let report = if self.state.settings.options.output.is_trace_requested()
            && let Some(trace) = path.build_trace(witness_budget)
        {
            trace.map(WitnessReport::Trace)
        } else {
            Ok(WitnessReport::None)
        };
        self.state.last_outcome = CheckOutcome::Ctl(Box::new(path));
        self.format_report(verdict, report)
    }

    /// Calls `run` with a query for `problem`, whose limits are reduced by the cost of parsing, and
    /// records its statistics. Returns the query and the result of `run`.
    fn run_query<T>(
        &mut self,
        problem: Problem,
        run: impl FnOnce(&Query) -> SolveResult<T>,
    ) -> (Query, SolveResult<T>) {
        let start_time = Instant::now();
        let parse_time = self.parse_limits.get_elapsed_time();
        let parse_ticks = self.raw_command.source.budget().map_or(0, Budget::get_tick_count);
        let options = &self.state.settings.options;
        let full_limits = options.solver.create_limits();
        let limits = Limits {
            deadline: full_limits
                .deadline
                .map(|deadline| deadline.checked_sub(parse_time).unwrap_or(start_time)),
            max_ticks: full_limits.max_ticks.map(|max_ticks| max_ticks.saturating_sub(parse_ticks)),
            ..full_limits
        };
        let query = Query {
            problem,
            config: options.solver.clone(),
            backend: self.state.backend.clone(),
            shared_budget: SharedBudget::new(limits),
        };
        let budget = Budget::new(query.shared_budget.clone());
        let run_within_limits = || {
            budget.charge_ticks(1)?;
            budget.poll_limits()?;
            run(&query)
        };
        let result = match options.output.diagnostic_input_name {
            Some(_) => run_with_progress(&query.shared_budget.monitor, run_within_limits),
            None => run_within_limits(),
        };
        let cost = CheckCost {
            parse_time,
            solve_time: start_time.elapsed(),
            tick_count: parse_ticks + budget.get_tick_count(),
        };
        self.statistics.record_check(query.shared_budget.clone(), cost, options);
        (query, result)
    }

    /// Writes `verdict` before the witness is built, unless a JSON or DOT document will contain it.
    fn write_verdict(&mut self, verdict: &'static str) {
        if !self.state.settings.options.output.is_document_requested() {
            self.writer.write_response(verdict);
        }
    }

    /// Returns the document or the trace table that follows [`Self::write_verdict`].
    fn format_report(
        &self,
        verdict: &'static str,
        report: SolveResult<WitnessReport>,
    ) -> ScriptResult<CommandResponse> {
        let options = &self.state.settings.options;
        if options.output.is_document_requested() {
            let document = format_document(options, self.statistics, verdict, report);
            return Ok(CommandResponse::Text(document));
        }
        Ok(match convert_witness_error(self.raw_command.span.start, WitnessKind::Trace, report)? {
            WitnessReport::Trace(trace) => CommandResponse::Text(trace.to_string()),
            _ => CommandResponse::AlreadyWritten,
        })
    }
}

/// Returns whether `command` is a `query` with `:print-certificate true` or `:print-answer true`.
fn has_witness_attribute(source: &SourceBuffer, command: &Command) -> bool {
    let Command::Query(_, attributes) = command else { return false };
    attributes.iter().any(|Attribute { key, value }| {
        let is_true =
            matches!(value, Some(SExpr::Name(name)) if &**source.get_name(name.symbol) == "true");
        let keyword = source.get_name(key.symbol).replace('_', "-");
        is_true && [":print-certificate", ":print-answer"].contains(&keyword.as_str())
    })
}
