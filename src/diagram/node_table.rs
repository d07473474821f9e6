//! The arena of relation nodes and write lists.
//!
//! Invariants, checked on insertion in debug builds:
//! - Exactly the terminals have level 0.
//! - The levels of a write list are strictly descending, and none exceeds the level of its node.
//! - The top-level members of a union are sorted, distinct and at its level, and its
//!   `lower_union` is at a lower level.
//! - The rows of a table are sorted by source label, and their children are at lower levels.
//!
//! Nodes are never freed, so a [`RelationId`] stays valid across garbage collections of sets.

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::levels::{ANY_VALUE, Level};
use super::relation::{
    FormulaNode, RelationId, RelationNode, TableRow, UnionNode, WriteListEntry, WriteListId,
};
use crate::mdd::Label;
use crate::term::Term;

/// The fields that the relational product reads on every call, stored apart for cache locality.
#[derive(Clone, Copy)]
pub(super) struct NodeHeader {
    pub level: Level,
    /// The only source label that the node accepts at `level`, or [`ANY_VALUE`].
    pub required_label: Label,
}

pub struct NodeTable {
    nodes: IndexVec<RelationId, RelationNode>,
    headers: IndexVec<RelationId, NodeHeader>,
    interned_tables: IndexVec<Level, FxHashMap<Rc<[TableRow]>, RelationId>>,
    write_lists: IndexVec<WriteListId, WriteListEntry>,
    interned_write_lists: FxHashMap<WriteListEntry, WriteListId>,
}

impl NodeTable {
    /// Creates a table that contains only the terminals, for levels up to `top_level`.
    pub(super) fn new(top_level: Level) -> NodeTable {
        let terminal = RelationNode::Formula(FormulaNode {
            term: Term::TRUE,
            write_list: WriteListId::EMPTY,
            reads_top_level: false,
        });
        let terminal_header = NodeHeader { level: Level::TERMINAL, required_label: ANY_VALUE };
        let empty_list =
            WriteListEntry { level: Level::TERMINAL, is_erasure: false, tail: WriteListId::EMPTY };
        NodeTable {
            nodes: index_vec![terminal; RelationId::TERMINAL_COUNT],
            headers: index_vec![terminal_header; RelationId::TERMINAL_COUNT],
            interned_tables: index_vec![FxHashMap::default(); top_level.index() + 1],
            write_lists: index_vec![empty_list],
            interned_write_lists: FxHashMap::default(),
        }
    }

    /// Returns the number of nodes, including the terminals.
    pub fn count_nodes(&self) -> usize {
        self.nodes.len()
    }

    pub fn get_node(&self, relation: RelationId) -> &RelationNode {
        &self.nodes[relation]
    }

    /// Returns the node of `relation`, which must be a formula node or a terminal.
    pub fn get_formula_node(&self, relation: RelationId) -> FormulaNode {
        match self.get_node(relation) {
            RelationNode::Formula(formula_node) => *formula_node,
            _ => unreachable!("{relation:?} is not a formula node"),
        }
    }

    /// Returns the highest level that `relation` reads or writes.
    #[inline]
    pub fn get_level(&self, relation: RelationId) -> Level {
        self.headers[relation].level
    }

    /// Returns the only source label that `relation` accepts at `level`, if one is known.
    #[inline]
    pub(super) fn get_required_label(&self, level: Level, relation: RelationId) -> Option<Label> {
        let header = self.headers[relation];
        (header.level == level && header.required_label != ANY_VALUE)
            .then_some(header.required_label)
    }

    /// Returns false only if `relation` has no edge from `label`.
    #[inline]
    pub(super) fn accepts_label(&self, relation: RelationId, label: Label) -> bool {
        let required_label = self.headers[relation].required_label;
        required_label == ANY_VALUE || label == required_label || label == ANY_VALUE
    }

    /// Returns the non-terminal `relation` as a union, which has one member if it is not a union.
    pub(super) fn split_top_level(&self, relation: RelationId) -> UnionNode {
        match self.get_node(relation) {
            RelationNode::Union(union) => union.clone(),
            _ => UnionNode { top_level_members: [relation].into(), lower_union: RelationId::EMPTY },
        }
    }

    /// Returns the entry for the highest level of `write_list`.
    pub fn get_first_write(&self, write_list: WriteListId) -> WriteListEntry {
        self.write_lists[write_list]
    }

    /// Returns the lowest level of `write_list`, or 0 if it is empty.
    pub fn find_lowest_written_level(&self, write_list: WriteListId) -> Level {
        let mut write = self.write_lists[write_list];
        while write.tail != WriteListId::EMPTY {
            write = self.write_lists[write.tail];
        }
        write.level
    }

    /// Returns the list whose head is `write`.
    pub(super) fn intern_write_list(&mut self, write: WriteListEntry) -> WriteListId {
        debug_assert!(
            write.level > self.write_lists[write.tail].level,
            "the level of {write:?} must exceed the levels of its tail"
        );
        *self.interned_write_lists.entry(write).or_insert_with(|| self.write_lists.push(write))
    }

    /// Returns the table node at `level` with `rows`, which must be non-empty and sorted by source
    /// label.
    pub fn intern_table(&mut self, level: Level, rows: &[TableRow]) -> RelationId {
        if let Some(&relation) = self.interned_tables[level].get(rows) {
            return relation;
        }
        let first_label = rows[0].source_label;
        let has_single_label = rows[rows.len() - 1].source_label == first_label;
        let required_label = if has_single_label { first_label } else { ANY_VALUE };
        let rows = Rc::<[TableRow]>::from(rows);
        let header = NodeHeader { level, required_label };
        let relation = self.push_node(RelationNode::Table(rows.clone()), header);
        self.interned_tables[level].insert(rows, relation);
        relation
    }

    /// Appends `node` and returns its id. The caller is responsible for hash-consing.
    pub(super) fn push_node(&mut self, node: RelationNode, header: NodeHeader) -> RelationId {
        debug_assert!(
            self.is_well_formed(&node, header.level),
            "{node:?} violates a node table invariant at level {:?}",
            header.level
        );
        self.headers.push(header);
        self.nodes.push(node)
    }

    /// Returns whether the non-terminal `node` at `level` satisfies the module's invariants.
    fn is_well_formed(&self, node: &RelationNode, level: Level) -> bool {
        if !(1..self.interned_tables.len()).contains(&level.index()) {
            return false;
        }
        match node {
            RelationNode::Formula(FormulaNode { term, write_list, .. }) => {
                *term != Term::FALSE && self.write_lists[*write_list].level <= level
            }
            RelationNode::Union(UnionNode { top_level_members, lower_union }) => {
                let is_valid_member = |&member: &RelationId| {
                    self.get_level(member) == level
                        && !matches!(self.get_node(member), RelationNode::Union(_))
                };
                top_level_members.is_sorted_by(|left, right| left < right)
                    && top_level_members.iter().all(is_valid_member)
                    && self.get_level(*lower_union) < level
            }
            RelationNode::Table(rows) => {
                rows.is_sorted_by_key(|row| row.source_label)
                    && rows.iter().all(|row| self.get_level(row.edge.child) < level)
            }
        }
    }
}
