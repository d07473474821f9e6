//! Formats a trace as a table with one row per step, listing only the changed arguments. Side
//! branches are indented.

use std::fmt::{self, Write};

use super::{Step, Trace};

/// Padding limits, which keep the output size linear in the trace length.
const MAX_COLUMN_WIDTH: usize = 40;
const MAX_INDENT_DEPTH: usize = 12;

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps();
        let mut is_main_premise = vec![false; steps.len()];
        for premise in steps.iter().filter_map(|step| step.main_premise) {
            is_main_premise[premise] = true;
        }
        let is_tree = steps.iter().any(|step| step.premises().len() > 1);
        let format_cells = |step_index: usize| {
            let step = &steps[step_index];
            let premises: Vec<String> = step.premises().iter().map(usize::to_string).collect();
            let predicate = format_tree_prefix(step, is_main_premise[step_index])
                + step.predicate().unwrap_or("false");
            [
                step_index.to_string(),
                step.get_clause_name().to_string(),
                premises.join(" "),
                predicate,
            ]
        };
        let headers = ["step", "clause", "from", "predicate"];
        let mut widths = headers.map(str::len);
        for row in (0..steps.len()).map(format_cells) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
            }
        }
        let format_row = |cells: [String; 4], changes: &str| {
            let mut line = String::new();
            for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
                if is_tree || headers[column] != "from" {
                    _ = write!(line, "{cell:width$}  ");
                }
            }
            replace_control_characters((line + changes).trim_end())
        };
        f.write_str(&format_row(headers.map(String::from), "changes"))?;
        for (step_index, step) in steps.iter().enumerate() {
            let changes = format!(
                "{}  {}",
                format_assignments(self.collect_changed_arguments(step)),
                format_inputs(step)
            );
            write!(f, "\n{}", format_row(format_cells(step_index), changes.trim_start()))?;
        }
        match self.loop_start() {
            Some(start) if start + 1 == steps.len() => {
                write!(f, "\ndeadlock: the last state has no successor")
            }
            Some(start) => write!(f, "\nloop: the last state equals that of step {start}"),
            None => Ok(()),
        }
    }
}

/// Returns the tree-drawing prefix of `step`, which ends in `├` at the last step of a side branch.
fn format_tree_prefix(step: &Step, is_main_premise: bool) -> String {
    match step.branch_depth.min(MAX_INDENT_DEPTH) {
        0 => String::new(),
        depth => "│ ".repeat(depth - 1) + if is_main_premise { "│ " } else { "├ " },
    }
}

/// Returns `pairs` as `name = value, …`.
pub fn format_assignments<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs: Vec<_> =
        pairs.into_iter().map(|(name, value)| format!("{name} = {value}")).collect();
    pairs.join(", ")
}

/// Returns `(with name = value, …)`, or an empty string if `step` has no inputs.
pub fn format_inputs(step: &Step) -> String {
    let inputs = format_assignments(step.inputs());
    if inputs.is_empty() { inputs } else { format!("(with {inputs})") }
}

/// Replaces control characters by spaces: a quoted symbol may contain newlines and terminal
/// escapes.
fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}
