//! Sets of tuples as multi-valued decision diagrams (MDDs).
//!
//! Diagrams are quasi-reduced: every path visits every level, so a node does not store its level.
//! Edge labels are integers that the caller maps to values.

mod cache;
mod garbage_collection;
mod invariants;
mod operations;
mod store;
#[cfg(test)]
mod tests;

pub use cache::OperationCache;
pub use store::{Edge, Label, MddStore, Node};
