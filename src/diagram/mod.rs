//! Substitution diagrams (Mondok and Molnár, "Efficient Manipulation of Logical Formulas as
//! Decision Diagrams"), and fixed points over them.
//!
//! A linear system becomes a [`PartitionedSystem`] of local events over shared state variables. A
//! variable order assigns a level to each state variable. Each event is then a node of a
//! [`RelationStore`]: a formula that is expanded one level at a time, and only for the values that
//! occur in the state sets. An [`EdgeStrategy`] computes the next values, either exactly or for an
//! abstraction.
//!
//! The files form these layers, each of which imports only from itself and earlier ones:
//! 1. The system: `state_variables`, `partition`, `transition_system` and its transformations.
//! 2. Nodes: `levels`, `relation`, `node_table`, `union`, `cofactor`, `merge`, `node_factory`.
//! 3. Edges: `edge_strategy`, `next_values`, `relation_store`.
//! 4. Fixed points: `saturation_split`, `relational_product`, `reachability`.
//! 5. Counterexamples: `path_reconstruction`, `trace`.

mod closed_formula;
mod cofactor;
mod cone_of_influence;
mod domain_simplify;
mod edge_strategy;
mod formula_diagram;
mod inspect;
mod invariant;
mod label_index;
mod levels;
mod merge;
mod next_values;
mod node_factory;
mod node_table;
mod partition;
mod path_reconstruction;
mod progress;
mod reachability;
mod relation;
mod relation_store;
mod relational_product;
mod reverse;
mod saturation_split;
mod state_variables;
#[cfg(test)]
mod tests;
mod trace;
mod transition_system;
mod union;
mod variable_order;

pub use edge_strategy::{EdgeStrategy, WriteEdges};
pub use formula_diagram::FormulaDiagram;
pub use invariant::{DiagramInvariant, FactCount, build_model};
pub use levels::{ANY_VALUE, Level, LevelTable};
pub use next_values::enumerate_model_values;
pub use node_factory::NodeFactory;
pub use node_table::NodeTable;
pub use partition::match_constant_assignment;
pub use path_reconstruction::{PathBuilder, StateVector};
pub use reachability::ReachabilitySearch;
pub use relation::{
    FormulaNode, RelationEdge, RelationEdges, RelationId, RelationNode, TableRow, WriteListEntry,
    WriteListId,
};
pub use relation_store::RelationStore;
pub use relational_product::{DiagramManager, RootHandle, SaturationScope};
pub use state_variables::VariableRole;
pub use trace::{StatePath, instantiate_clause, reconstruct_path};
pub use transition_system::{Event, Location, PartitionedSystem};
pub use variable_order::{OrderVariant, compute_variable_order};
