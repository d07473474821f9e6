//! Formats results as tables, JSON and Graphviz DOT, using the identifiers of the input.

mod definitions;
mod diagrams;
mod dot;
mod graphs;
mod json;
mod names;
mod table;
mod trace;

pub use definitions::{Definition, Parameter, build_definitions};
pub use diagrams::{render_relation_graph, render_states_graph};
pub use dot::{DotGraph, NodeStyle};
pub use graphs::{render_clause_graph, render_trace_graph};
pub use json::JsonReport;
pub use names::{collect_argument_names, label_predicates};
pub use trace::{Step, Trace};
