//! Renders the clause dependency graph and traces as Graphviz DOT.

use super::table::{format_assignments, format_inputs};
use super::{DotGraph, NodeStyle, Trace, collect_argument_names};
use crate::chc::{ChcSystem, DependencyGraph};
use crate::problem::ClauseName;
use crate::term::TermStore;

/// Returns the DOT graph of `system`, with one node per predicate and one edge per linear clause.
/// Facts and non-linear clauses are nodes. `clause_names` has one entry per clause.
pub fn render_clause_graph(
    terms: &TermStore,
    system: &ChcSystem,
    clause_names: &[ClauseName],
) -> String {
    let graph = DependencyGraph::from_system(system);
    let argument_names = collect_argument_names(terms, system);
    let error_node = system.predicates.len();
    let mut dot = DotGraph::default();
    // A predicate is added with its first clause, so that a truncated graph keeps its edges.
    let add_predicate_node = |dot: &mut DotGraph, predicate| {
        let name = &terms.get_function(predicate).name;
        let label = format!("{name}\n{}", argument_names[&predicate].join(", "));
        dot.add_node(graph.get_predicate_index(predicate), &label, NodeStyle::Normal);
        graph.get_predicate_index(predicate)
    };
    let mut labels_by_edge = std::collections::BTreeMap::<_, Vec<String>>::new();
    for (index, (clause, name)) in system.clauses.iter().zip(clause_names).enumerate() {
        let body: Vec<usize> =
            clause.body.iter().map(|atom| add_predicate_node(&mut dot, atom.predicate)).collect();
        let head = clause
            .head
            .as_ref()
            .map_or(error_node, |head| add_predicate_node(&mut dot, head.predicate));
        if head == error_node {
            dot.add_node(error_node, "false", NodeStyle::Failure);
        }
        if let [source] = body[..] {
            labels_by_edge.entry((source, head)).or_default().push(name.to_string());
            continue;
        }
        let clause_node = error_node + 1 + index;
        let style = if body.is_empty() { NodeStyle::Success } else { NodeStyle::Secondary };
        if dot.add_node(clause_node, &name.to_string(), style) {
            for (position, source) in (1..).zip(body) {
                dot.add_edge(source, clause_node, &format!(" {position}"));
            }
            dot.add_edge(clause_node, head, "");
        }
    }
    for ((source, head), mut labels) in labels_by_edge {
        labels.dedup();
        dot.add_edge(source, head, &format!(" {}", labels.join(", ")));
    }
    for &predicate in &system.predicates {
        add_predicate_node(&mut dot, predicate);
    }
    dot.into_string()
}

/// Returns the DOT graph of `trace`, with one node per step. Truncation keeps the last steps, which
/// contain the violation.
pub fn render_trace_graph(trace: &Trace) -> String {
    let steps = trace.steps();
    let mut dot = DotGraph::default();
    for (step_index, step) in steps.iter().enumerate().rev() {
        let style = match step.predicate() {
            None => NodeStyle::Failure,
            Some(_) if step.branch_depth > 0 => NodeStyle::Secondary,
            Some(_) if step.premises().is_empty() => NodeStyle::Success,
            Some(_) => NodeStyle::Normal,
        };
        let mut title = format!("{step_index}: {}", step.predicate().unwrap_or("false"));
        let mut edge_label = format!(" {} {}", step.get_clause_name(), format_inputs(step));
        if step.premises().is_empty() {
            title += &format!(" by{}", std::mem::take(&mut edge_label));
        }
        if !dot.add_node(
            step_index,
            &format!("{title}\n{}", format_assignments(trace.collect_changed_arguments(step))),
            style,
        ) {
            dot.add_caption(&format!("The first {} steps are omitted.", step_index + 1));
            break;
        } else if step.branch_depth == 0 {
            dot.align_node(step_index);
        }
        for &premise in step.premises() {
            let is_labelled = step.main_premise.unwrap_or(step.premises()[0]) == premise;
            dot.add_edge(premise, step_index, if is_labelled { &edge_label } else { "" });
        }
    }
    if let Some(loop_start) = trace.loop_start() {
        let last_index = steps.len() - 1;
        dot.add_edge(
            last_index,
            loop_start,
            if loop_start == last_index { " deadlock" } else { " loop" },
        );
    }
    dot.into_string()
}
