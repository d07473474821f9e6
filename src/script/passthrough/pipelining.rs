//! Predicts the requests for the commands in the input buffer, so that a non-Horn script with many
//! checks does not wait for a round trip at each.
//!
//! The prediction is speculative. The commands still run one by one, and a pipelined response is
//! used only if the actual request equals the predicted one.

use bumpalo::Bump;

use super::batch::CommandBatch;
use crate::script::command_log::PUSH_COMMAND;
use crate::syntax::ast::{Command, Span};
use crate::syntax::{CommandCategory, CommandKind, ScriptReader, has_z3_lexing_mismatch};

/// Returns the batches and requests for the longest prefix of `buffered_input` in which, between
/// two requests, every `pop` precedes every other state change.
pub fn predict_requests(buffered_input: &[u8]) -> Vec<String> {
    let mut reader = ScriptReader::new(buffered_input);
    reader.is_skipping_arguments = true;
    let arena = Bump::new();
    let mut requests = Vec::new();
    let mut pop_count = 0;
    let mut entries = Vec::<String>::new();
    while let Ok(Some(Ok(command))) = reader.read_command(&arena)
        && let Some(info) = reader.command_info()
    {
        let text = reader.source().get_text(reader.get_command_span());
        let is_single_level = |numeral: Option<Span>| {
            numeral.is_none_or(|numeral| reader.source().get_text(numeral) == "1")
        };
        match (command, info.category) {
            (Command::Pop(numeral), _) if is_single_level(numeral) && entries.is_empty() => {
                pop_count += 1;
            }
            (Command::Push(numeral), _) if is_single_level(numeral) => {
                entries.push(PUSH_COMMAND.into());
            }
            _ if !info.is_forwardable()
                || info.kind == CommandKind::Passthrough
                || has_z3_lexing_mismatch(text) =>
            {
                break;
            }
            (_, CommandCategory::Declaration | CommandCategory::Assertion) => {
                entries.push(text.into());
            }
            _ => {
                let mut batch = CommandBatch::with_pop(std::mem::take(&mut pop_count));
                for entry in entries.drain(..) {
                    batch.add_command(&entry);
                }
                if !batch.text.is_empty() {
                    requests.push(batch.text);
                }
                requests.push(format!("{text}\n"));
            }
        }
    }
    requests
}
