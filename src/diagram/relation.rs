//! The ids, nodes and edges of relation diagrams.
//!
//! A relation leaves every level that it skips unchanged. A relation other than
//! [`RelationId::EMPTY`] may still be empty, because nodes are expanded lazily.

use std::rc::Rc;

use index_vec::define_index_type;

use super::levels::Level;
use crate::mdd::Label;
use crate::term::Term;

define_index_type! {
    /// Identifies a relation node. The members of a union and the children of a table have lower
    /// ids than the node.
    pub struct RelationId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
    DEFAULT = RelationId::EMPTY;
    DEBUG_FORMAT = "RelationId({})";
}

impl RelationId {
    pub const EMPTY: RelationId = RelationId::from_raw_unchecked(0);
    pub const IDENTITY: RelationId = RelationId::from_raw_unchecked(1);
    /// The identity, applied to a set that is not known to be saturated.
    pub(super) const UNSATURATED_IDENTITY: RelationId = RelationId::from_raw_unchecked(2);
    pub(super) const TERMINAL_COUNT: usize = 3;
}

define_index_type! {
    /// Identifies an interned list of the levels that remain to be written, in descending order.
    pub struct WriteListId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

impl WriteListId {
    pub const EMPTY: WriteListId = WriteListId::from_raw_unchecked(0);
}

/// The head of a write list. That of the empty list has level 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WriteListEntry {
    pub level: Level,
    /// Whether `level` is set to `ANY_VALUE` because the target location does not use it.
    pub is_erasure: bool,
    pub tail: WriteListId,
}

#[derive(Clone, Debug)]
pub enum RelationNode {
    Formula(FormulaNode),
    Union(UnionNode),
    /// Explicit edges, sorted by source label.
    Table(Rc<[TableRow]>),
}

/// A substitution node. Its edge for a value leads to `term` with that value substituted for the
/// top variable. Within a level, the current-state variable precedes the next-state variable.
#[derive(Clone, Copy, Debug)]
pub struct FormulaNode {
    pub term: Term,
    pub write_list: WriteListId,
    /// Whether `term` contains the current-state variable of the node's level.
    pub(super) reads_top_level: bool,
}

/// A union of relations, grouped by level.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnionNode {
    /// The members at the union's level, sorted by id. None is a union or a terminal.
    pub top_level_members: Rc<[RelationId]>,
    /// The union of the members at lower levels, which may be [`RelationId::EMPTY`].
    pub lower_union: RelationId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableRow {
    pub source_label: Label,
    pub edge: RelationEdge,
}

/// A transition at one level: the next-state label, and the relation for the lower levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelationEdge {
    pub target_label: Label,
    pub child: RelationId,
}

pub type RelationEdges = Rc<[RelationEdge]>;
