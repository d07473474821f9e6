//! Set operations by Bryant's apply algorithm: terminal cases, cache lookup, recursion on the
//! children, reduction. The operands of a binary operation are at the same level, or empty.

use super::{Edge, MddStore, Node};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::stack::ensure_stack;

const UNION: u32 = 0;
const INTERSECTION: u32 = 1;
const DIFFERENCE: u32 = 2;
/// The second word of its cache key is a depth; for the other operations it is a node.
pub(super) const PROJECTION: u32 = 3;

impl MddStore {
    /// Returns `left ∪ right`.
    #[inline]
    pub fn compute_union(&mut self, left: Node, right: Node, budget: &Budget) -> SolveResult<Node> {
        self.apply_set_operation::<UNION>(left, right, budget)
    }

    /// Returns `left ∩ right`.
    pub fn compute_intersection(
        &mut self,
        left: Node,
        right: Node,
        budget: &Budget,
    ) -> SolveResult<Node> {
        self.apply_set_operation::<INTERSECTION>(left, right, budget)
    }

    /// Returns `left ∖ right`.
    pub fn compute_difference(
        &mut self,
        left: Node,
        right: Node,
        budget: &Budget,
    ) -> SolveResult<Node> {
        self.apply_set_operation::<DIFFERENCE>(left, right, budget)
    }

    /// Returns the labels that occur `depth` levels below the root of `set`, as a one-level
    /// diagram.
    pub fn project_level(&mut self, set: Node, depth: u32, budget: &Budget) -> SolveResult<Node> {
        if let Some(cached) = self.cache.get((set, depth, PROJECTION)) {
            return Ok(cached);
        }
        let mut edges = self.get_edges(set).to_vec();
        budget.charge_ticks(edges.len() as u64)?;
        let labels = if depth == 0 {
            for edge in &mut edges {
                edge.child = Node::UNIT;
            }
            self.make_node(&edges)
        } else {
            edges.iter().try_fold(Node::EMPTY, |labels, edge| {
                let child_labels =
                    ensure_stack(|| self.project_level(edge.child, depth - 1, budget))?;
                self.compute_union(labels, child_labels, budget)
            })?
        };
        self.cache.insert((set, depth, PROJECTION), labels, budget);
        Ok(labels)
    }

    /// Yields the distinct nodes of each level of the non-empty `set`, top-down, excluding
    /// [`Node::UNIT`].
    pub fn iter_levels(&self, set: Node) -> impl Iterator<Item = Vec<Node>> {
        let collect_children = |nodes: &Vec<Node>| {
            let mut children: Vec<Node> = nodes
                .iter()
                .flat_map(|&node| self.get_edges(node))
                .map(|edge| edge.child)
                .collect();
            children.sort_unstable();
            children.dedup();
            Some(children)
        };
        std::iter::successors(Some(vec![set]), collect_children)
            .take_while(|nodes| nodes[0] != Node::UNIT)
    }

    #[inline]
    fn apply_set_operation<const OP: u32>(
        &mut self,
        left: Node,
        right: Node,
        budget: &Budget,
    ) -> SolveResult<Node> {
        self.debug_assert_same_level(left, right);
        let (left, right) =
            if OP == DIFFERENCE { (left, right) } else { (left.min(right), left.max(right)) };
        match OP {
            UNION if left == right || left == Node::EMPTY => return Ok(right),
            INTERSECTION if left == right || left == Node::EMPTY => return Ok(left),
            DIFFERENCE if left == right || left == Node::EMPTY => return Ok(Node::EMPTY),
            DIFFERENCE if right == Node::EMPTY => return Ok(left),
            _ => {}
        }
        match self.cache.get((left, right.0, OP)) {
            Some(cached) => Ok(cached),
            None => ensure_stack(|| self.merge_edges::<OP>(left, right, budget)),
        }
    }

    /// The recursive case of `OP`: merges the sorted edge lists of `left` and `right`, and caches
    /// the result.
    #[inline(never)]
    fn merge_edges<const OP: u32>(
        &mut self,
        left: Node,
        right: Node,
        budget: &Budget,
    ) -> SolveResult<Node> {
        let [mut left_range, mut right_range] = [left, right].map(|node| {
            let header = self.headers[node.0 as usize];
            header.edge_offset as usize..(header.edge_offset + header.edge_count) as usize
        });
        budget.charge_ticks(2 + (left_range.len() + right_range.len()) as u64 / 4)?;
        let scratch_start = self.scratch_edges.len();
        while !left_range.is_empty() && !right_range.is_empty() {
            let (left_edge, right_edge) =
                (self.edges[left_range.start], self.edges[right_range.start]);
            if left_edge.label == right_edge.label {
                let child =
                    self.apply_set_operation::<OP>(left_edge.child, right_edge.child, budget)?;
                if child != Node::EMPTY {
                    self.scratch_edges.push(Edge { child, ..left_edge });
                }
                left_range.start += 1;
                right_range.start += 1;
            } else if left_edge.label < right_edge.label {
                if OP != INTERSECTION {
                    self.scratch_edges.push(left_edge);
                }
                left_range.start += 1;
            } else {
                if OP == UNION {
                    self.scratch_edges.push(right_edge);
                }
                right_range.start += 1;
            }
        }
        if OP != INTERSECTION {
            self.scratch_edges.extend_from_slice(&self.edges[left_range]);
        }
        if OP == UNION {
            self.scratch_edges.extend_from_slice(&self.edges[right_range]);
        }
        let scratch = std::mem::take(&mut self.scratch_edges);
        let edges = &scratch[scratch_start..];
        // The result usually equals an operand, and comparing edges is cheaper than hashing them.
        let equal_operand =
            [right, left].into_iter().find(|&operand| self.get_edges(operand) == edges);
        let result = equal_operand.unwrap_or_else(|| self.make_node(edges));
        self.scratch_edges = scratch;
        self.scratch_edges.truncate(scratch_start);
        self.cache.insert((left, right.0, OP), result, budget);
        Ok(result)
    }
}
