//! Lazy expansion of relation nodes (Mondok and Molnár, "Efficient Manipulation of Logical Formulas
//! as Decision Diagrams").
//!
//! The edges of a node are computed for one source label at a time, on demand. A formula node is
//! cofactored on the source value, and the [`EdgeStrategy`] then supplies the target labels.
//!
//! Invariants of the edge cache:
//! - The child of every edge is at a lower level than its node.
//! - An entry is valid for every operand set. Edges that depend on the set are represented by the
//!   nodes that compute them, so garbage collection of sets does not invalidate an entry.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cofactor::CofactorCache;
use super::edge_strategy::{EdgeStrategy, WriteEdges};
use super::levels::{ANY_VALUE, Level, LevelTable};
use super::next_values::ConcreteStrategy;
use super::node_factory::{FormulaTable, NodeFactory};
use super::node_table::NodeTable;
use super::relation::{
    FormulaNode, RelationEdge, RelationEdges, RelationId, RelationNode, UnionNode, WriteListEntry,
    WriteListId,
};
use super::transition_system::Event;
use super::union::UnionTable;
use crate::error::SolveResult;
use crate::mdd::{Label, MddStore, Node};
use crate::options::Merge;
use crate::smt::Context;
use crate::term::Term;

/// The edges of a node for one source label.
#[derive(Clone)]
pub(super) struct OutgoingEdges {
    pub fixed_edges: RelationEdges,
    /// The nodes whose write edges depend on the child set, and are added to `fixed_edges`.
    pub lookahead_nodes: Rc<[RelationId]>,
}

impl OutgoingEdges {
    fn from_fixed_edges(fixed_edges: RelationEdges) -> OutgoingEdges {
        OutgoingEdges { fixed_edges, lookahead_nodes: Rc::default() }
    }
}

/// The relations of one search, over one variable order.
pub struct RelationStore<S = ConcreteStrategy> {
    pub level_table: LevelTable,
    pub nodes: NodeTable,
    pub strategy: S,
    formulas: FormulaTable,
    unions: UnionTable,
    cofactor_cache: CofactorCache,
    pub(super) edge_cache: FxHashMap<(RelationId, Label), OutgoingEdges>,
}

impl RelationStore {
    /// Creates a store with the concrete semantics. With `merges_union_edges`, a union has one
    /// edge per target label.
    pub fn new(level_table: LevelTable, merge_mode: Merge, merges_union_edges: bool) -> Self {
        Self::with_strategy(
            level_table,
            merge_mode,
            merges_union_edges,
            ConcreteStrategy::default(),
        )
    }
}

impl<S: EdgeStrategy> RelationStore<S> {
    /// Creates a store whose write edges are computed by `strategy`.
    pub fn with_strategy(
        level_table: LevelTable,
        merge_mode: Merge,
        merges_union_edges: bool,
        strategy: S,
    ) -> Self {
        RelationStore {
            nodes: NodeTable::new(level_table.get_top_level()),
            level_table,
            strategy,
            formulas: FormulaTable::new(merge_mode),
            unions: UnionTable::new(merges_union_edges),
            cofactor_cache: CofactorCache::default(),
            edge_cache: FxHashMap::default(),
        }
    }

    /// Returns disjoint borrows of the strategy and of the components that it creates nodes with.
    #[inline]
    pub(super) fn borrow_components(&mut self) -> (&mut S, NodeFactory<'_>) {
        let RelationStore { level_table, nodes, strategy, formulas, cofactor_cache, .. } = self;
        (strategy, NodeFactory { level_table, nodes, formulas, cofactor_cache })
    }

    /// Returns the root node of the transition relation of `event`.
    pub fn build_event_relation(
        &mut self,
        cx: &mut Context,
        event: &Event,
    ) -> SolveResult<RelationId> {
        let get_level = |&variable_index| self.level_table.get_variable_level(variable_index);
        let written = event.written_variables.iter().map(|index| (get_level(index), false));
        let erased = event.erased_variables.iter().map(|index| (get_level(index), true));
        let mut writes: Vec<_> = written.chain(erased).collect();
        writes.sort_unstable();
        let write_list =
            writes.into_iter().fold(WriteListId::EMPTY, |tail, (level, is_erasure)| {
                self.nodes.intern_write_list(WriteListEntry { level, is_erasure, tail })
            });
        let (strategy, mut factory) = self.borrow_components();
        strategy.make_node(cx, &mut factory, event.formula, write_list)
    }

    /// Returns the union of `members`.
    pub fn make_union(&mut self, members: impl IntoIterator<Item = RelationId>) -> RelationId {
        self.unions.make_union(&mut self.nodes, members)
    }

    /// See [`UnionTable::select_members`].
    pub(super) fn select_members(
        &mut self,
        union: RelationId,
        members: &Rc<[RelationId]>,
        label: Label,
    ) -> Rc<[RelationId]> {
        self.unions.select_members(&self.nodes, union, members, label)
    }

    /// Makes later nodes treat a constraint on an unspecified value as true if some interpretation
    /// satisfies it. Relations without partial operators remain exact.
    pub fn overapproximate_unspecified_values(&mut self) {
        self.cofactor_cache.is_overapproximating = true;
    }

    /// Returns the highest level that `relation` reads or writes.
    #[inline]
    pub fn get_level(&self, relation: RelationId) -> Level {
        self.nodes.get_level(relation)
    }

    /// Returns the only source label that `relation` accepts at `level`, if one is known.
    #[inline]
    pub fn get_required_label(&self, level: Level, relation: RelationId) -> Option<Label> {
        self.nodes.get_required_label(level, relation)
    }

    /// Returns whether a state of a path may have `state_label` where the preceding step produces
    /// `step_label`.
    pub(super) fn is_matching_label(&self, step_label: Label, state_label: Label) -> bool {
        step_label == state_label || step_label == ANY_VALUE && S::REFINES_ANY_VALUE
    }

    /// Returns whether the formula node `relation` leaves its level unchanged.
    pub(super) fn is_read_only(&self, relation: RelationId) -> bool {
        let level = self.get_level(relation);
        let write_list = self.nodes.get_formula_node(relation).write_list;
        self.nodes.get_first_write(write_list).level != level
            && !self.strategy.is_write_only_level(level)
    }

    /// Returns the edges of `relation` from `label`. They are complete for the states in
    /// `child_set`, the child of the operand set under `label`.
    #[inline]
    pub fn compute_edges(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        relation: RelationId,
        label: Label,
        child_set: Node,
    ) -> SolveResult<RelationEdges> {
        match self.get_fixed_edges(relation, label) {
            Some(edges) => Ok(edges),
            None => self.compute_lookahead_edges(cx, store, relation, label, child_set),
        }
    }

    /// Returns the edges of `relation` from `label`, if they are cached and valid for every set.
    #[inline]
    pub(super) fn get_fixed_edges(
        &self,
        relation: RelationId,
        label: Label,
    ) -> Option<RelationEdges> {
        let cached = self.edge_cache.get(&(relation, label))?;
        cached.lookahead_nodes.is_empty().then(|| cached.fixed_edges.clone())
    }

    fn compute_lookahead_edges(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        relation: RelationId,
        label: Label,
        child_set: Node,
    ) -> SolveResult<RelationEdges> {
        let OutgoingEdges { fixed_edges, lookahead_nodes } =
            self.expand_node(cx, store, relation, label, child_set)?;
        match (&*fixed_edges, &*lookahead_nodes) {
            (_, []) => Ok(fixed_edges),
            ([], &[writer]) => Ok(self.compute_write_edges(cx, store, writer, child_set)?.edges),
            _ => {
                let mut edges = fixed_edges.to_vec();
                for &writer in lookahead_nodes.iter() {
                    let write_edges = self.compute_write_edges(cx, store, writer, child_set)?;
                    edges.extend_from_slice(&write_edges.edges);
                }
                Ok(edges.into())
            }
        }
    }

    /// See [`EdgeStrategy::compute_write_edges`].
    #[inline]
    pub(super) fn compute_write_edges(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges> {
        let (strategy, mut factory) = self.borrow_components();
        let write_edges =
            strategy.compute_write_edges(cx, &mut factory, store, writer, child_set)?;
        debug_assert!(
            self.has_only_lower_children(writer, &write_edges.edges),
            "a write edge of {writer:?} does not lead to a lower level"
        );
        Ok(write_edges)
    }

    /// Returns the edge cache entry for `relation` and `label`, and computes it on a miss.
    fn expand_node(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        relation: RelationId,
        label: Label,
        child_set: Node,
    ) -> SolveResult<OutgoingEdges> {
        if !self.nodes.accepts_label(relation, label) {
            return Ok(OutgoingEdges::from_fixed_edges(Rc::default()));
        } else if let Some(cached) = self.edge_cache.get(&(relation, label)) {
            return Ok(cached.clone());
        }
        let outgoing_edges = match self.nodes.get_node(relation).clone() {
            RelationNode::Union(mut union) => {
                union.top_level_members =
                    self.select_members(relation, &union.top_level_members, label);
                self.expand_union(cx, store, &union, label, child_set)?
            }
            RelationNode::Table(rows) => OutgoingEdges::from_fixed_edges(
                rows.iter().filter(|row| row.source_label == label).map(|row| row.edge).collect(),
            ),
            RelationNode::Formula(_) => {
                self.expand_formula(cx, store, relation, label, child_set)?
            }
        };
        debug_assert!(
            self.has_only_lower_children(relation, &outgoing_edges.fixed_edges),
            "an edge of {relation:?} from label {label:?} does not lead to a lower level"
        );
        self.edge_cache.insert((relation, label), outgoing_edges.clone());
        Ok(outgoing_edges)
    }

    fn has_only_lower_children(&self, relation: RelationId, edges: &[RelationEdge]) -> bool {
        edges.iter().all(|edge| self.get_level(edge.child) < self.get_level(relation))
    }

    fn expand_formula(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        relation: RelationId,
        label: Label,
        child_set: Node,
    ) -> SolveResult<OutgoingEdges> {
        let level = self.get_level(relation);
        let reads_level = self.nodes.get_formula_node(relation).reads_top_level
            && !self.strategy.is_write_only_level(level);
        let child =
            if reads_level { self.compute_read_child(cx, relation, label)? } else { relation };
        if child == RelationId::EMPTY {
            return Ok(OutgoingEdges::from_fixed_edges(Rc::default()));
        } else if self.get_level(child) < level {
            let edge = RelationEdge { target_label: label, child };
            return Ok(OutgoingEdges::from_fixed_edges([edge].into()));
        }
        let write_edges = self.compute_write_edges(cx, store, child, child_set)?;
        Ok(if write_edges.depends_on_child_set {
            OutgoingEdges { fixed_edges: Rc::default(), lookahead_nodes: [child].into() }
        } else {
            OutgoingEdges::from_fixed_edges(write_edges.edges)
        })
    }

    fn expand_union(
        &mut self,
        cx: &mut Context,
        store: &mut MddStore,
        union: &UnionNode,
        label: Label,
        child_set: Node,
    ) -> SolveResult<OutgoingEdges> {
        let mut edges = Vec::new();
        if union.lower_union != RelationId::EMPTY {
            edges.push(RelationEdge { target_label: label, child: union.lower_union });
        }
        let mut lookahead_nodes = Vec::new();
        for &member in union.top_level_members.iter() {
            let member_edges = self.expand_node(cx, store, member, label, child_set)?;
            edges.extend_from_slice(&member_edges.fixed_edges);
            lookahead_nodes.extend_from_slice(&member_edges.lookahead_nodes);
        }
        cx.budget.charge_ticks(10 * (union.top_level_members.len() + edges.len()) as u64)?;
        let fixed_edges = self.unions.merge_edges(&mut self.nodes, edges).into();
        Ok(OutgoingEdges { fixed_edges, lookahead_nodes: lookahead_nodes.into() })
    }

    /// Returns the cofactor of the formula node `relation` for the source label `label`.
    pub(super) fn compute_read_child(
        &mut self,
        cx: &mut Context,
        relation: RelationId,
        label: Label,
    ) -> SolveResult<RelationId> {
        if !self.nodes.accepts_label(relation, label) {
            return Ok(RelationId::EMPTY);
        }
        let FormulaNode { term, mut write_list, .. } = self.nodes.get_formula_node(relation);
        let level = self.get_level(relation);
        let variable = self.level_table.get_state_variable(level);
        let replacement = match self.get_source_value(level, label) {
            Some(value) => value,
            None if !self.is_read_only(relation) => variable.havoc_variable,
            // The guard refines `ANY_VALUE` to the values that satisfy it, which is a write.
            None => {
                let write = WriteListEntry { level, is_erasure: false, tail: write_list };
                write_list = self.nodes.intern_write_list(write);
                variable.next
            }
        };
        let (strategy, mut factory) = self.borrow_components();
        let cofactor = factory.compute_cofactor(cx, term, variable.current, replacement)?;
        strategy.make_node(cx, &mut factory, cofactor, write_list)
    }

    /// Returns the concrete or symbolic value of `label` at `level`, or `None` if it is existential.
    fn get_source_value(&self, level: Level, label: Label) -> Option<Term> {
        let levels = &self.level_table;
        levels
            .get_label_value(level, label)
            .or_else(|| self.strategy.get_symbolic_value(levels.get_variable_index(level)))
    }

    /// Returns an estimate of the bytes that the tables allocate when they next grow.
    pub(super) fn estimate_growth_bytes(&self) -> usize {
        128 * (self.edge_cache.len() + self.nodes.count_nodes())
    }

    pub fn record_statistics(&self, cx: &Context) {
        let inner_node_count = self.nodes.count_nodes() - RelationId::TERMINAL_COUNT;
        cx.budget.add_to_counter("relation-nodes", inner_node_count as u64);
        cx.budget.add_to_counter("relation-edges", self.edge_cache.len() as u64);
        self.formulas.record_statistics(&cx.budget);
    }
}
