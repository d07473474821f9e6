//! The commands that inspect the last check: `get-model`, `get-value`, `get-proof` and others.

use std::sync::Arc;

use super::check_result::CheckOutcome;
use super::response_writer::CommandResponse;
use super::state::ScriptState;
use crate::frontend::smtlib::RawCommand;
use crate::limits::{SharedBudget, run_interruptible_check};
use crate::syntax::ast::{Command, SpannedExpr};
use crate::syntax::{CommandError, CommandKind, MissingResult, ScriptResult, SourceBuffer};

/// Executes `command` on the last outcome of `state`, whose check ran with `check_budget`. Returns
/// [`CommandResponse::Unsupported`] if the external solver must execute it.
pub fn execute_result_query(
    state: &mut ScriptState,
    check_budget: &Arc<SharedBudget>,
    raw_command: &RawCommand,
    command: &Command,
) -> ScriptResult<CommandResponse> {
    let make_unavailable_error = match raw_command.info.map(|info| info.kind) {
        Some(CommandKind::GetModel) if is_get_model_ignored(state) => {
            return Ok(CommandResponse::AlreadyWritten);
        }
        Some(CommandKind::Apply | CommandKind::Simplify) => {
            return Ok(CommandResponse::Unsupported);
        }
        Some(CommandKind::GetModel | CommandKind::GetValue | CommandKind::Eval) => {
            CommandError::ModelUnavailable
        }
        _ => CommandError::ResultUnavailable,
    };
    let budget = check_budget.renew_limits(state.settings.options.solver.create_limits());
    let offset = raw_command.span.start;
    let result = match (&mut state.last_outcome, command) {
        (CheckOutcome::Unknown(reason), _) => {
            return raw_command
                .make_error(make_unavailable_error(MissingResult::Unknown(reason.clone())));
        }
        (CheckOutcome::Forwarded, _) | (_, Command::Unparsed) => {
            return Ok(CommandResponse::Unsupported);
        }
        (CheckOutcome::None, _) => {
            return raw_command.make_error(make_unavailable_error(MissingResult::NoCheck));
        }
        (CheckOutcome::Ctl(path), Command::GetTrace) => {
            let text = run_interruptible_check(|| path.format_trace(offset, budget));
            return text.map(CommandResponse::Text);
        }
        (CheckOutcome::Ctl(_), _) => {
            return raw_command.make_error(CommandError::UnsupportedCtlQuery);
        }
        (CheckOutcome::Solved(result), _) => result,
    };
    let assertions = &mut state.assertions;
    let text = run_interruptible_check(|| match command {
        Command::GetModel => result.format_model(offset, budget, &assertions.scope),
        Command::GetValue(exprs) => {
            let source = raw_command.source;
            let mut values =
                result.format_values(offset, budget, source, &mut assertions.scope, exprs)?;
            if raw_command.has_kind(CommandKind::Eval) {
                Ok(values.remove(0))
            } else {
                Ok(format_value_pairs(source, exprs, &values))
            }
        }
        Command::GetProof => {
            result.format_proof(offset, budget, state.settings.options.compatibility.proof_format)
        }
        Command::GetTrace => result.format_trace(offset, budget),
        Command::GetUnsatCore => result.format_unsat_core(offset, &assertions.labels),
        _ => result.format_unsat_core(offset, &[]),
    });
    text.map(CommandResponse::Text)
}

/// Clients of Eldarica and Golem parse all output after the verdict as one witness, so `get-model`
/// must add neither an error nor a second model.
fn is_get_model_ignored(state: &ScriptState) -> bool {
    let options = &state.settings.options;
    let has_model =
        matches!(&state.last_outcome, CheckOutcome::Solved(result) if result.has_model());
    options.compatibility.interface.is_horn_only() && (options.output.prints_model || !has_model)
}

/// Returns the response to `get-value`, which pairs the text of each of `exprs` with its value.
fn format_value_pairs(source: &SourceBuffer, exprs: &[SpannedExpr], values: &[String]) -> String {
    let format_pair =
        |(expr, value): (&SpannedExpr, _)| format!("({} {value})", source.get_text(expr.span));
    let pairs: Vec<String> = exprs.iter().zip(values).map(format_pair).collect();
    format!("({})", pairs.join("\n "))
}
