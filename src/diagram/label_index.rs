//! An index from source labels to the relations of a list that accept them.
//!
//! A table of facts has one relation per value of a level, so linear scans would take quadratic
//! time.

use super::levels::{ANY_VALUE, Level};
use super::node_table::NodeTable;
use super::relation::RelationId;
use crate::mdd::Label;

/// A shorter list, or a list over a level with fewer labels, is scanned linearly.
pub(super) const MIN_INDEXED_COUNT: usize = 64;

/// The field order defines the sort order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexEntry {
    level: Level,
    required_label: Label,
    list_index: usize,
}

pub(super) struct LabelIndex {
    sorted_entries: Vec<IndexEntry>,
}

impl LabelIndex {
    /// Returns whether an index is faster than a linear scan of `relation_count` relations over
    /// `level_count` levels.
    pub fn is_profitable(relation_count: usize, level_count: usize) -> bool {
        relation_count >= MIN_INDEXED_COUNT * level_count
    }

    pub fn new(nodes: &NodeTable, relations: impl Iterator<Item = RelationId>) -> LabelIndex {
        let make_entry = |(list_index, relation)| {
            let level = nodes.get_level(relation);
            let required_label = nodes.get_required_label(level, relation).unwrap_or(ANY_VALUE);
            IndexEntry { level, required_label, list_index }
        };
        let mut sorted_entries: Vec<_> = relations.enumerate().map(make_entry).collect();
        sorted_entries.sort_unstable();
        LabelIndex { sorted_entries }
    }

    /// Returns the sorted list indices of the relations whose level is in `labels` and that accept
    /// the label of that level.
    pub fn find_accepting_relations(
        &self,
        labels: impl IntoIterator<Item = (Level, Label)>,
    ) -> Vec<usize> {
        let entries = &self.sorted_entries;
        let get_key = |entry: &IndexEntry| (entry.level, entry.required_label);
        let mut indices = Vec::new();
        let mut add_range = |level, min_label: Label, max_label: Label| {
            let start = entries.partition_point(|entry| get_key(entry) < (level, min_label));
            let end = entries.partition_point(|entry| get_key(entry) <= (level, max_label));
            indices.extend(entries[start..end].iter().map(|entry| entry.list_index));
        };
        for (level, label) in labels {
            if label == ANY_VALUE {
                add_range(level, Label::MIN, Label::MAX);
            } else {
                add_range(level, ANY_VALUE, ANY_VALUE);
                add_range(level, label, label);
            }
        }
        indices.sort_unstable();
        indices
    }
}
