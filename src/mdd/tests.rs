//! Randomized tests of set operations and garbage collection against explicit sets of tuples.

use std::collections::BTreeSet;

use super::{Edge, Label, MddStore, Node, OperationCache};
use crate::limits::Budget;

type TupleSet = BTreeSet<Vec<Label>>;

fn enumerate_tuples(store: &MddStore, node: Node) -> TupleSet {
    let enumerate_edge_tuples = |edge: &Edge| {
        let label = edge.label;
        enumerate_tuples(store, edge.child)
            .into_iter()
            .map(move |suffix| [vec![label], suffix].concat())
    };
    if node == Node::UNIT {
        [vec![]].into()
    } else {
        store.get_edges(node).iter().flat_map(enumerate_edge_tuples).collect()
    }
}

#[test]
fn matches_explicit_sets_across_garbage_collections() {
    let mut rng = fastrand::Rng::with_seed(1);
    let budget = &Budget::new_unlimited();
    let mut store = MddStore::default();
    let mut sets = vec![(Node::EMPTY, TupleSet::new()); 8];
    for iteration in 0..4000 {
        let [(left_node, left_tuples), (right_node, right_tuples)] =
            [0; 2].map(|_| sets[rng.usize(..8)].clone());
        let tuple: Vec<Label> = (0..3).map(|_| Label::from_raw(rng.u32(..4))).collect();
        let (node, expected) = match rng.u8(..8) {
            0 => (
                store.compute_intersection(left_node, right_node, budget),
                &left_tuples & &right_tuples,
            ),
            1 => (
                store.compute_difference(left_node, right_node, budget),
                &left_tuples - &right_tuples,
            ),
            2 | 3 => {
                (store.compute_union(left_node, right_node, budget), &left_tuples | &right_tuples)
            }
            _ => {
                let singleton = store.make_singleton(tuple.iter().rev().copied());
                (
                    store.compute_union(left_node, singleton, budget),
                    &left_tuples | &[tuple.clone()].into(),
                )
            }
        };
        let node = node.unwrap();
        assert_eq!(enumerate_tuples(&store, node), expected);
        assert_eq!(store.contains(node, tuple.iter().copied()), expected.contains(&tuple));
        assert!(
            sets.iter()
                .all(|(other_node, other_tuples)| (*other_node == node)
                    == (*other_tuples == expected)),
            "node ids must be equal exactly when their sets are equal"
        );
        if node != Node::EMPTY {
            let projection = store.project_level(node, 1, budget).unwrap();
            assert_eq!(
                enumerate_tuples(&store, projection),
                expected.iter().map(|tuple| vec![tuple[1]]).collect()
            );
        }
        sets[rng.usize(..8)] = (node, expected);
        if iteration % 50 == 0 {
            store.collect_garbage(
                sets.iter().map(|&(node, _)| node),
                &mut OperationCache::default(),
            );
        }
    }
    store.collect_garbage([], &mut OperationCache::default());
    assert_eq!(store.get_node_count(), 0);
}

/// Each test violates one invariant, and expects its assertion to fail.
#[cfg(debug_assertions)]
mod invariant_violations {
    use super::*;

    #[test]
    #[should_panic(expected = "not strictly increasing")]
    fn rejects_duplicate_labels() {
        MddStore::default().make_node(&[Edge { label: Label::new(1), child: Node::UNIT }; 2]);
    }

    #[test]
    #[should_panic(expected = "not strictly increasing")]
    fn rejects_unsorted_labels() {
        MddStore::default()
            .make_node(&[2, 1].map(|index| Edge { label: Label::new(index), child: Node::UNIT }));
    }

    #[test]
    #[should_panic(expected = "points to the empty node")]
    fn rejects_edge_to_empty_node() {
        MddStore::default().make_node(&[Edge { label: Label::new(0), child: Node::EMPTY }]);
    }

    #[test]
    #[should_panic(expected = "at different levels")]
    fn rejects_children_at_different_levels() {
        let mut store = MddStore::default();
        let child = store.make_singleton([Label::new(0)]);
        store.make_node(&[
            Edge { label: Label::new(0), child },
            Edge { label: Label::new(1), child: Node::UNIT },
        ]);
    }

    #[test]
    #[should_panic(expected = "at different levels")]
    fn rejects_operands_at_different_levels() {
        let mut store = MddStore::default();
        let left = store.make_singleton([Label::new(0)]);
        let right = store.make_singleton([0, 1].map(Label::new));
        store.compute_intersection(left, right, &Budget::new_unlimited()).unwrap();
    }

    #[test]
    #[should_panic(expected = "used after garbage collection")]
    fn rejects_collected_node() {
        let mut store = MddStore::default();
        let node = store.make_singleton([Label::new(0)]);
        store.collect_garbage([], &mut OperationCache::default());
        store.get_edges(node);
    }
}
