//! Renders the transition relation and the reachable sets of the diagram engine as Graphviz DOT.

use std::collections::{BTreeMap, VecDeque};

use super::{DotGraph, NodeStyle, collect_argument_names};
use crate::chc::ChcSystem;
use crate::diagram::{ANY_VALUE, DiagramManager, Level, LevelTable, PartitionedSystem, RelationId};
use crate::mdd::{Label, Node};
use crate::term::{NamingScheme, QuotedSymbol, Term, TermPrinter, TermStore};

/// Returns the graph of the expanded part of the substitution diagram of each of `events`. Events
/// have odd node ids and relation nodes have even ones.
pub fn render_relation_graph(
    manager: &DiagramManager,
    partitioned_system: &PartitionedSystem,
    system: &ChcSystem,
    events: &[(usize, RelationId)],
) -> DotGraph {
    let terms = &manager.cx.terms;
    let relations = &manager.relations;
    let names = collect_state_variable_names(terms, partitioned_system, system);
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    for (variable, name) in partitioned_system.state_variables.variables.iter().zip(&names) {
        printer.set_variable_name(variable.current, QuotedSymbol(name).to_string());
        printer.set_variable_name(variable.havoc_variable, QuotedSymbol(name).to_string());
        printer.set_variable_name(variable.next, format!("{}'", QuotedSymbol(name)));
    }
    let mut dot = DotGraph::default();
    let mut pending = VecDeque::new();
    let expanded_edges = relations.collect_expanded_edges();
    let get_location_name = |location: usize, default_name: &'static str| {
        partitioned_system.locations[location]
            .predicate
            .map_or(default_name, |predicate| &terms.get_function(predicate).name)
    };
    for &(index, relation) in events.iter().filter(|&&(index, _)| {
        partitioned_system.events[index].source_location != PartitionedSystem::INITIAL_LOCATION
    }) {
        let event = &partitioned_system.events[index];
        if dot.add_node(
            2 * index + 1,
            &format!(
                "{} → {}",
                get_location_name(event.source_location, "true"),
                get_location_name(event.target_location, "false")
            ),
            NodeStyle::Secondary,
        ) {
            dot.add_edge(2 * index + 1, 2 * relation.index(), "");
            pending.push_back(relation);
        }
        while let Some(node) = pending.pop_front() {
            let (text, style) = match node {
                RelationId::EMPTY => ("false".into(), NodeStyle::Failure),
                RelationId::IDENTITY => ("true".into(), NodeStyle::Success),
                _ => (printer.format_term(relations.get_formula_term(node)), NodeStyle::Normal),
            };
            if !dot.add_node(2 * node.index(), &text, style) {
                continue;
            }
            let level = relations.get_level(node);
            let mut labels = BTreeMap::<RelationId, Vec<String>>::new();
            for edge in expanded_edges.get(&node).into_iter().flatten() {
                let [source_text, target_text] = [edge.source_label, edge.target_label]
                    .map(|label| format_label(&mut printer, &relations.level_table, level, label));
                labels.entry(edge.child).or_default().push(if source_text == target_text {
                    source_text
                } else {
                    format!("{source_text}→{target_text}")
                });
            }
            for (child, labels) in labels {
                let name = &names[relations.level_table.get_variable_index(level)];
                dot.add_edge(
                    2 * node.index(),
                    2 * child.index(),
                    &format!("{name}: {}", labels.join(", ")),
                );
                pending.push_back(child);
            }
        }
    }
    dot
}

/// Returns the graph of the reachable set of each predicate. `sets` has one entry per location.
pub fn render_states_graph(
    manager: &DiagramManager,
    partitioned_system: &PartitionedSystem,
    system: &ChcSystem,
    sets: &[Node],
) -> DotGraph {
    let terms = &manager.cx.terms;
    let level_table = &manager.relations.level_table;
    let store = &manager.store;
    let names = collect_argument_names(terms, system);
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    let mut dot = DotGraph::default();
    let mut node_ids = BTreeMap::new();
    for (index, (location, &set)) in partitioned_system.locations.iter().zip(sets).enumerate() {
        let Some(predicate) = location.predicate else { continue };
        let names_by_level: BTreeMap<Level, &String> = location
            .argument_variables
            .iter()
            .map(|&variable| level_table.get_variable_level(variable))
            .zip(&names[&predicate])
            .collect();
        // Skip the levels that are not arguments of the predicate; their nodes have a single edge.
        let mut skip_unused_levels = |mut node: Node, mut level: Level| {
            while level > Level::TERMINAL
                && node != Node::EMPTY
                && !names_by_level.contains_key(&level)
            {
                (node, level) = (store.get_child(node, ANY_VALUE), level - 1);
            }
            let next_id = sets.len() + node_ids.len();
            (*node_ids.entry((index, node)).or_insert(next_id), node, level)
        };
        let (root_id, root, root_level) = skip_unused_levels(set, level_table.get_top_level());
        let mut pending = VecDeque::from([(root_id, root, root_level)]);
        dot.add_node(index, &terms.get_function(predicate).name, NodeStyle::Secondary);
        dot.add_edge(index, root_id, "");
        while let Some((id, node, level)) = pending.pop_front() {
            let (text, style) = match node {
                Node::EMPTY => ("none", NodeStyle::Failure),
                Node::UNIT => ("reachable", NodeStyle::Success),
                _ => (names_by_level[&level].as_str(), NodeStyle::Normal),
            };
            let mut values = BTreeMap::<Node, Vec<Option<Term>>>::new();
            if dot.add_node(id, text, style) {
                for edge in store.get_edges(node) {
                    let value = level_table.get_label_value(level, edge.label);
                    values.entry(edge.child).or_default().push(value);
                }
            }
            for (child, values) in values {
                let (child_id, child, child_level) = skip_unused_levels(child, level - 1);
                pending.push_back((child_id, child, child_level));
                dot.add_edge(id, child_id, &format_value_ranges(terms, &mut printer, values));
            }
        }
    }
    dot
}

/// Returns the name of each state variable: its argument name in the first predicate that uses it.
fn collect_state_variable_names(
    terms: &TermStore,
    partitioned_system: &PartitionedSystem,
    system: &ChcSystem,
) -> Vec<String> {
    let argument_names = collect_argument_names(terms, system);
    let mut names = vec![String::new(); partitioned_system.state_variables.variables.len()];
    for location in partitioned_system.locations.iter().rev() {
        let location_names =
            location.predicate.iter().flat_map(|predicate| &argument_names[predicate]);
        for (&variable, name) in location.argument_variables.iter().zip(location_names) {
            names[variable].clone_from(name);
        }
    }
    names
}

fn format_label(
    printer: &mut TermPrinter,
    level_table: &LevelTable,
    level: Level,
    label: Label,
) -> String {
    level_table
        .get_label_value(level, label)
        .map_or("any".into(), |value| printer.format_term(value))
}

/// Formats `values` as ranges, such as `0..5, 9`, or as `any` if one of them is `None`.
fn format_value_ranges(
    terms: &TermStore,
    printer: &mut TermPrinter,
    values: Vec<Option<Term>>,
) -> String {
    let Some(mut values) = values.into_iter().collect::<Option<Vec<Term>>>() else {
        return "any".into();
    };
    let format_range = |run: &[Term]| match *run {
        [low, .., high] => format!("{}..{}", printer.format_term(low), printer.format_term(high)),
        _ => printer.format_term(run[0]),
    };
    terms.group_consecutive_values(&mut values).map(format_range).collect::<Vec<_>>().join(", ")
}
