//! The interface through which a relation store computes next-state edges.
//!
//! The concrete semantics and predicate abstraction implement it. The store, the relational product
//! and the search are generic over it, so every call is statically dispatched.

use super::levels::Level;
use super::node_factory::NodeFactory;
use super::relation::{RelationEdges, RelationId, WriteListId};
use crate::error::SolveResult;
use crate::mdd::{MddStore, Node};
use crate::smt::Context;
use crate::term::Term;

/// The edges of a node that writes its level.
pub struct WriteEdges {
    pub edges: RelationEdges,
    /// Whether `edges` is complete only for the child set that it was computed for.
    pub depends_on_child_set: bool,
}

pub trait EdgeStrategy {
    /// Whether a later step of a path may refine `ANY_VALUE` to a concrete value.
    const REFINES_ANY_VALUE: bool;

    /// Returns the node of `term` with `write_list`, in the strategy's normal form.
    fn make_node(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        term: Term,
        write_list: WriteListId,
    ) -> SolveResult<RelationId>;

    /// Returns the edges of the formula node `writer`, which writes its level and does not read it.
    /// They must be complete for the states in `child_set`, a set one level below `writer`.
    fn compute_write_edges(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        store: &mut MddStore,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges>;

    /// Returns whether every formula node at `level` is passed to
    /// [`EdgeStrategy::compute_write_edges`], without substitution of a source label.
    fn is_write_only_level(&self, level: Level) -> bool;

    /// Returns the term that represents the current value of the state variable `variable_index`
    /// under the label `ANY_VALUE`, or `None` if that value is existentially quantified.
    fn get_symbolic_value(&self, variable_index: usize) -> Option<Term>;

    /// Returns a lower bound on the scheduling penalty of the search.
    fn get_scheduling_penalty(&self) -> u32;

    /// Clears the caches that are keyed by set nodes, whose ids garbage collection reuses.
    fn clear_set_caches(&mut self);
}
