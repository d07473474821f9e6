//! Concolic execution with loop acceleration (Godefroid et al., "DART: Directed Automated Random
//! Testing"; Frohn and Giesl, "ADCL: Acceleration Driven Clause Learning").
//!
//! Successors of concrete states are computed by evaluation. Inputs stay symbolic under the path
//! condition, and the SMT solver enumerates the feasible branches. When a path ends in a repeated
//! sequence of steps, one accelerated command executes all remaining iterations.
//!
//! Invariant: every state of every region is reachable. If the queue becomes empty without reaching
//! a query, the union of the regions is the least model.

mod acceleration;
mod loop_detection;
mod novelty;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Certificate;
use super::lemma_sharing::LemmaChannel;
use super::regions::{CommandId, MAX_REGIONS, NodeId, ROOT_NODE, RegionTree};
use crate::chc::{AcceleratedLoop, ChcSystem, Derivation};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::smt::Context;
use acceleration::LoopAcceleration;
use loop_detection::LoopDetector;
use novelty::NoveltyHeuristic;

/// A region whose path condition has more literals is concretized to a single state.
const MAX_PATH_CONDITION_LITERALS: usize = 40;
/// The limit on estimated memory use, so that a divergent search cannot starve the other engines.
const MAX_MEMORY_BYTES: usize = 400 << 20;
const BYTES_PER_NODE: usize = 128;
const BYTES_PER_TERM: usize = 56;
/// The limit on successors per clause in the first expansion of a node.
const INITIAL_SUCCESSOR_LIMIT: usize = 4;
/// A longer derivation cannot be printed.
const MAX_PRINTABLE_STEPS: usize = 5_000_000;
/// The limit on node expansions in search of a printable derivation, after an unprintable one.
const MAX_EXTRA_EXPANSIONS: usize = 2000;

/// The field order defines the priority: lowest rank first, then newest node first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct QueueEntry {
    rank: Reverse<u64>,
    node: NodeId,
    /// The limit on successors per clause in this expansion.
    successor_limit: usize,
}

struct ConcolicSearch<'a> {
    cx: &'a mut Context,
    region_tree: RegionTree,
    novelty_heuristic: NoveltyHeuristic,
    loop_detector: LoopDetector,
    accelerations: FxHashMap<CommandId, LoopAcceleration>,
    node_queue: BinaryHeap<QueueEntry>,
    /// The estimated memory use of the nodes, excluding their terms.
    node_bytes: usize,
    shortest_derivation: Option<Derivation>,
}

/// Returns a counterexample for the linear `system`, or its least model.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    _: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let region_tree = RegionTree::new(cx, system, MAX_PATH_CONDITION_LITERALS)?;
    let mut search = ConcolicSearch {
        novelty_heuristic: NoveltyHeuristic::new(&cx.terms, &region_tree),
        cx,
        region_tree,
        loop_detector: LoopDetector::new(),
        accelerations: FxHashMap::default(),
        node_queue: BinaryHeap::new(),
        node_bytes: 0,
        shortest_derivation: None,
    };
    search.enqueue_node(ROOT_NODE, 0, INITIAL_SUCCESSOR_LIMIT);
    let result = search.explore_regions();
    let ConcolicSearch { cx, region_tree, shortest_derivation, .. } = search;
    cx.budget.add_to_counter("concolic-regions", region_tree.nodes.len() as u64);
    match (shortest_derivation, result) {
        (Some(derivation), Ok(()) | Err(SolveError::Incomplete(_))) => {
            Ok(Certificate::Derivation(derivation))
        }
        (_, Err(error)) => Err(error),
        _ if region_tree.nodes.len() <= MAX_REGIONS => {
            Ok(Certificate::Model(region_tree.build_model(&mut cx.terms)))
        }
        _ => Err(UnknownReason::SizeLimit {
            quantity: "concolic: no query is reachable, but the model's region count",
            limit: MAX_REGIONS,
        }
        .into()),
    }
}

impl ConcolicSearch<'_> {
    /// Expands nodes best-first. On success, either `shortest_derivation` is set or the regions
    /// cover all reachable states.
    fn explore_regions(&mut self) -> SolveResult<()> {
        let mut extra_expansion_count = 0;
        while let Some(entry) = self.node_queue.pop() {
            let QueueEntry { rank: Reverse(rank), node, successor_limit } = entry;
            let mut command_ids = self.region_tree.get_outgoing_clauses(node);
            if successor_limit == INITIAL_SUCCESSOR_LIMIT
                && let Some(accelerated_command) = self.try_accelerate_loop(node)?
            {
                command_ids.insert(0, accelerated_command);
            }
            let mut is_truncated = false;
            for command_id in command_ids {
                let tree = &mut self.region_tree;
                let children =
                    tree.add_successor_regions(self.cx, node, command_id, successor_limit)?;
                is_truncated |= children.len() == successor_limit;
                for (child, _) in children {
                    self.process_new_node(child)?;
                }
                if let Some(derivation) = &self.shortest_derivation
                    && derivation.count_unrolled_steps() <= MAX_PRINTABLE_STEPS
                {
                    return Ok(());
                }
            }
            if is_truncated {
                self.enqueue_node(node, 2 * rank + 1, 2 * successor_limit);
            }
            if self.shortest_derivation.is_some() {
                extra_expansion_count += 1;
                if extra_expansion_count > MAX_EXTRA_EXPANSIONS {
                    break;
                }
            }
        }
        Ok(())
    }

    fn enqueue_node(&mut self, node: NodeId, rank: u64, successor_limit: usize) {
        self.node_queue.push(QueueEntry { rank: Reverse(rank), node, successor_limit });
    }

    /// Enqueues `node`, or records its derivation if it is an error node.
    fn process_new_node(&mut self, node: NodeId) -> SolveResult<()> {
        let region = &self.region_tree.nodes[node].region;
        self.node_bytes += BYTES_PER_NODE + size_of_val(&*region.argument_terms);
        if self.node_bytes + BYTES_PER_TERM * self.cx.terms.get_term_count() > MAX_MEMORY_BYTES {
            return Err(UnknownReason::SizeLimit {
                quantity: "concolic: the byte count of the region tree",
                limit: MAX_MEMORY_BYTES,
            }
            .into());
        }
        self.cx.budget.charge_ticks(200 + 20 * region.argument_terms.len() as u64)?;
        self.loop_detector.record_node(&mut self.cx.terms, &self.region_tree, node);
        if !self.region_tree.is_error(node) {
            let rank = self.novelty_heuristic.rank_region(&self.cx.terms, region);
            self.enqueue_node(node, rank, INITIAL_SUCCESSOR_LIMIT);
            return Ok(());
        }
        // This node must not subsume later error nodes, which may have shorter derivations.
        self.region_tree.nodes[node].is_disabled = true;
        let derivation = self.build_derivation(node)?;
        let is_longer = |previous: &Derivation| {
            previous.count_unrolled_steps() > derivation.count_unrolled_steps()
        };
        if self.shortest_derivation.as_ref().is_none_or(is_longer) {
            self.shortest_derivation = Some(derivation);
        }
        Ok(())
    }

    /// Adds and returns a command that accelerates a loop at the end of the path to `node`, if one
    /// is detected and has a closed form.
    fn try_accelerate_loop(&mut self, node: NodeId) -> SolveResult<Option<CommandId>> {
        for candidate in self.loop_detector.find_loop_candidates(&self.region_tree, node) {
            if let Some((acceleration, command)) = LoopAcceleration::accelerate_loop(
                self.cx,
                &self.region_tree,
                node,
                candidate.period,
            )? {
                self.loop_detector.record_acceleration(node, candidate);
                self.cx.budget.add_to_counter("concolic-accelerations", 1);
                let command_id = self.region_tree.commands.push(command);
                self.accelerations.insert(command_id, acceleration);
                return Ok(Some(command_id));
            }
        }
        Ok(None)
    }

    /// Returns the derivation along the path to `error_node`, with a `AcceleratedLoop` for each accelerated
    /// command.
    fn build_derivation(&mut self, error_node: NodeId) -> SolveResult<Derivation> {
        // Both lists are built in reverse order.
        let mut steps = Vec::new();
        let mut loops = Vec::new();
        self.region_tree.visit_error_path(self.cx, error_node, |terms, mut step, pre_state| {
            let Some(acceleration) = self.accelerations.get(&step.command_id) else {
                steps.push(self.region_tree.make_derivation_step(terms, &mut step));
                return Ok(());
            };
            let iteration_count =
                acceleration.evaluate_iteration_count(terms, &mut step.valuation)?;
            if iteration_count > 0 {
                let start_index = steps.len();
                steps.extend(acceleration.instantiate_steps(terms, pre_state).into_iter().rev());
                loops.push(AcceleratedLoop {
                    step_range: start_index..steps.len(),
                    counter: acceleration.iteration_counter,
                    iteration_count,
                });
            }
            Ok(())
        })?;
        loops.reverse();
        for AcceleratedLoop { step_range, .. } in &mut loops {
            *step_range = steps.len() - step_range.end..steps.len() - step_range.start;
        }
        steps.reverse();
        Ok(Derivation { loops, ..Derivation::from_linear_steps(steps) })
    }
}
