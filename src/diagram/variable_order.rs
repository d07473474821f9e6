//! Static variable ordering: minimizes the number of levels that each event spans.
//!
//! The candidates are the declaration order, FORCE (Aloul, Markov and Sakallah, "FORCE: A Fast and
//! Easy-to-Implement Variable-Ordering Heuristic"), Sloan's profile reduction and a greedy affinity
//! order. The best candidates are improved by sifting, and the order of minimum cost is selected.
//! Every order is a permutation of the state variable indices, from the lowest level to the
//! highest.

use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use rustc_hash::FxHashSet;

use super::PartitionedSystem;
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::smt::Context;

const MAX_FORCE_ITERATIONS: usize = 40;
/// The factor by which the greedy order scales every affinity after it appends a variable.
const AFFINITY_DECAY: f64 = 0.7;
/// The greedy order ignores larger hyperedges, which carry little adjacency information.
const MAX_GREEDY_HYPEREDGE_SIZE: usize = 32;
const SIFTED_CANDIDATE_COUNT: usize = 2;
const MAX_SIFTING_PASSES: usize = 4;
/// Sifting takes quadratic time, so it is skipped if one pass exceeds this step count.
const MAX_SIFTING_STEPS: usize = 20_000_000;

/// Selects among the candidate orders. No metric predicts the diagram size well, so the portfolio
/// runs several variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderVariant {
    Best,
    /// The minimum-cost order, reversed.
    Reversed,
    /// The cheapest unsifted candidate that differs from `Best`.
    Alternative,
}

/// Returns the state variable indices of `system`, from the lowest level to the highest.
pub fn compute_variable_order(
    cx: &mut Context,
    system: &PartitionedSystem,
    variant: OrderVariant,
) -> SolveResult<Vec<usize>> {
    let graph = Hypergraph::from_system(cx, system);
    let budget = &*cx.budget;
    let declaration_order: Vec<usize> = (0..system.state_variables.variables.len()).collect();
    let sloan_order = graph.compute_sloan_order(budget)?;
    let mut candidates = vec![
        declaration_order.clone(),
        graph.compute_greedy_order(&sloan_order, budget)?,
        graph.compute_force_order(declaration_order, budget)?,
        graph.compute_force_order(sloan_order.clone(), budget)?,
        sloan_order,
    ];
    candidates.sort_by_cached_key(|order| graph.compute_order_cost(order));
    candidates.dedup();
    let sifted_orders = candidates
        .iter()
        .take(SIFTED_CANDIDATE_COUNT)
        .map(|order| graph.sift_variables(order.clone(), budget));
    let sifted_orders: Vec<Vec<usize>> = sifted_orders.collect::<SolveResult<_>>()?;
    let best_order =
        sifted_orders.iter().chain(&candidates).min_by_key(|order| graph.compute_order_cost(order));
    let best_order = graph.orient_order(best_order.expect("`candidates` is not empty").clone());
    Ok(match variant {
        OrderVariant::Best => best_order,
        OrderVariant::Reversed => best_order.into_iter().rev().collect(),
        OrderVariant::Alternative => {
            let mut oriented_candidates =
                candidates.into_iter().map(|order| graph.orient_order(order));
            oriented_candidates.find(|order| *order != best_order).unwrap_or(best_order)
        }
    })
}

/// The weighted hypergraph of the dependencies between state variables.
struct Hypergraph {
    hyperedges: Vec<Hyperedge>,
    hyperedges_by_variable: Vec<Vec<usize>>,
}

struct Hyperedge {
    /// Sorted state variable indices.
    variables: Vec<usize>,
    weight: usize,
}

/// The minimum and maximum position of the variables of a hyperedge, with its weight.
struct HyperedgeSpan {
    low: usize,
    high: usize,
    weight: usize,
}

impl Hypergraph {
    /// Creates one hyperedge per event and one per conjunct over several variables. The conjuncts
    /// matter in a synchronous system, whose only event depends on all variables.
    fn from_system(cx: &mut Context, system: &PartitionedSystem) -> Hypergraph {
        let mut weights: BTreeMap<Vec<usize>, usize> = BTreeMap::new();
        for event in system.events.iter().filter(|event| event.is_state_changing()) {
            for conjunct in cx.terms.collect_conjuncts(event.formula) {
                let support = system.state_variables.collect_support(&cx.terms, conjunct);
                if support.len() > 1 {
                    *weights.entry(support).or_default() += 1;
                }
            }
            if event.source_location != PartitionedSystem::INITIAL_LOCATION
                && event.target_location != PartitionedSystem::ERROR_LOCATION
            {
                let mut support = system.state_variables.collect_support(&cx.terms, event.formula);
                support.extend(&event.written_variables);
                support.sort_unstable();
                support.dedup();
                *weights.entry(support).or_default() += 1;
            }
        }
        let hyperedges: Vec<Hyperedge> = weights
            .into_iter()
            .filter(|(variables, _)| !variables.is_empty())
            .map(|(variables, weight)| Hyperedge { variables, weight })
            .collect();
        let mut hyperedges_by_variable = vec![Vec::new(); system.state_variables.variables.len()];
        for (edge_index, edge) in hyperedges.iter().enumerate() {
            for &variable in &edge.variables {
                hyperedges_by_variable[variable].push(edge_index);
            }
        }
        Hypergraph { hyperedges, hyperedges_by_variable }
    }

    fn count_vertices_and_incidences(&self) -> usize {
        self.hyperedges_by_variable.iter().map(|edge_indices| 1 + edge_indices.len()).sum()
    }

    /// Returns the span of each hyperedge under `order`.
    fn iter_hyperedge_spans(&self, order: &[usize]) -> impl Iterator<Item = HyperedgeSpan> {
        let positions = invert_permutation(order);
        self.hyperedges.iter().map(move |Hyperedge { variables, weight }| {
            let (low, high) = find_min_max(variables.iter().map(|&variable| positions[variable]));
            HyperedgeSpan { low, high, weight: *weight }
        })
    }

    fn compute_total_span(&self, order: &[usize]) -> usize {
        self.iter_hyperedge_spans(order).map(|span| (span.high - span.low) * span.weight).sum()
    }

    /// Returns the weighted sum of the square roots of the span lengths. The concave cost prefers
    /// one long span to many medium ones: in a ring topology, the linear order and the interleaved
    /// order have the same total span, but the linear order lengthens only one event.
    fn compute_order_cost(&self, order: &[usize]) -> usize {
        self.iter_hyperedge_spans(order)
            .map(|span| ((span.high - span.low) << 16).isqrt() * span.weight)
            .sum()
    }

    /// Repeatedly appends the variable with the highest affinity to the recently appended ones.
    /// Takes the next variable of `seeds` when the queue is empty.
    fn compute_greedy_order(&self, seeds: &[usize], budget: &Budget) -> SolveResult<Vec<usize>> {
        let mut order = Vec::with_capacity(seeds.len());
        let mut is_ordered = vec![false; seeds.len()];
        let mut unordered_counts: Vec<usize> =
            self.hyperedges.iter().map(|edge| edge.variables.len()).collect();
        // Affinities are stored as logarithms. Decay raises `log_scale` instead of updating them.
        let mut log_affinities = vec![f64::NEG_INFINITY; seeds.len()];
        let mut queue = BinaryHeap::new();
        let mut seeds = seeds.iter();
        while let Some(variable) =
            queue.pop().map(|(_, variable)| variable).or_else(|| seeds.next().copied())
        {
            if std::mem::replace(&mut is_ordered[variable], true) {
                continue;
            }
            order.push(variable);
            let log_scale = 64.0 - order.len() as f64 * AFFINITY_DECAY.ln();
            for &edge_index in &self.hyperedges_by_variable[variable] {
                let Hyperedge { variables, weight } = &self.hyperedges[edge_index];
                unordered_counts[edge_index] -= 1;
                budget.charge_ticks(10)?;
                if variables.len() > MAX_GREEDY_HYPEREDGE_SIZE {
                    continue;
                }
                for &neighbor in variables.iter().filter(|&&neighbor| !is_ordered[neighbor]) {
                    let increment = *weight as f64 / unordered_counts[edge_index] as f64;
                    log_affinities[neighbor] =
                        log_scale + ((log_affinities[neighbor] - log_scale).exp() + increment).ln();
                    // Positive floats have the same order as their bit patterns.
                    queue.push((log_affinities[neighbor].to_bits(), neighbor));
                }
            }
        }
        Ok(order)
    }

    /// Returns `order` or its reverse, whichever has the smaller weighted sum of top levels.
    /// Saturation is cheaper for events with a low top level.
    fn orient_order(&self, mut order: Vec<usize>) -> Vec<usize> {
        let mut forward_cost = 0;
        let mut reversed_cost = 0;
        for span in self.iter_hyperedge_spans(&order) {
            forward_cost += span.high * span.weight;
            reversed_cost += (order.len() - 1 - span.low) * span.weight;
        }
        if reversed_cost < forward_cost {
            order.reverse();
        }
        order
    }

    /// Runs FORCE from `order`: sorts the variables by the weighted mean of the centers of gravity
    /// of their hyperedges, until the total span stops decreasing.
    fn compute_force_order(
        &self,
        mut order: Vec<usize>,
        budget: &Budget,
    ) -> SolveResult<Vec<usize>> {
        let mut span = self.compute_total_span(&order);
        for _ in 0..MAX_FORCE_ITERATIONS {
            budget.charge_ticks(self.count_vertices_and_incidences() as u64)?;
            let positions = invert_permutation(&order);
            let compute_center = |edge: &Hyperedge| {
                let position_sum: usize =
                    edge.variables.iter().map(|&variable| positions[variable]).sum();
                position_sum as f64 / edge.variables.len() as f64
            };
            let centers: Vec<f64> = self.hyperedges.iter().map(compute_center).collect();
            let compute_target_position = |(variable, edge_indices): (usize, &Vec<usize>)| {
                if edge_indices.is_empty() {
                    return positions[variable] as f64;
                }
                let mut weighted_sum = 0.0;
                let mut total_weight = 0.0;
                for &edge_index in edge_indices {
                    let weight = self.hyperedges[edge_index].weight as f64;
                    weighted_sum += centers[edge_index] * weight;
                    total_weight += weight;
                }
                weighted_sum / total_weight
            };
            let target_positions: Vec<f64> = self
                .hyperedges_by_variable
                .iter()
                .enumerate()
                .map(compute_target_position)
                .collect();
            let mut new_order = order.clone();
            new_order.sort_by(|&left, &right| {
                target_positions[left].total_cmp(&target_positions[right])
            });
            let new_span = self.compute_total_span(&new_order);
            if new_span >= span {
                break;
            }
            order = new_order;
            span = new_span;
        }
        Ok(order)
    }

    /// Runs Sloan's algorithm: numbers each connected component between two pseudo-peripheral
    /// vertices. The priority of a variable increases with its distance from the end vertex and
    /// decreases with its number of inactive hyperedges.
    fn compute_sloan_order(&self, budget: &Budget) -> SolveResult<Vec<usize>> {
        let variable_count = self.hyperedges_by_variable.len();
        let mut order = Vec::with_capacity(variable_count);
        let mut is_ordered = vec![false; variable_count];
        let mut is_active = vec![false; self.hyperedges.len()];
        let mut priority = vec![0; variable_count];
        for seed in 0..variable_count {
            if is_ordered[seed] {
                continue;
            }
            let find_farthest_vertex = |source| {
                self.compute_bfs_distances(source)
                    .last()
                    .expect("the BFS order contains its start vertex")
                    .0
            };
            let start = find_farthest_vertex(seed);
            for (variable, distance) in self.compute_bfs_distances(find_farthest_vertex(start)) {
                budget.charge_ticks(10 + self.hyperedges_by_variable[variable].len() as u64)?;
                priority[variable] =
                    distance as isize - 2 * self.hyperedges_by_variable[variable].len() as isize;
            }
            let mut queue = BinaryHeap::from([(priority[start], start)]);
            while let Some((_, variable)) = queue.pop() {
                if std::mem::replace(&mut is_ordered[variable], true) {
                    continue;
                }
                order.push(variable);
                for &edge_index in &self.hyperedges_by_variable[variable] {
                    if std::mem::replace(&mut is_active[edge_index], true) {
                        continue;
                    }
                    for &neighbor in &self.hyperedges[edge_index].variables {
                        priority[neighbor] += 2;
                        queue.push((priority[neighbor], neighbor));
                    }
                }
            }
        }
        Ok(order)
    }

    /// Returns `(variable, distance)` for each variable reachable from `start`, in BFS order.
    fn compute_bfs_distances(&self, start: usize) -> Vec<(usize, usize)> {
        let mut visited_variables = FxHashSet::from_iter([start]);
        let mut visited_edges = FxHashSet::default();
        let mut distances = Vec::new();
        let mut pending = VecDeque::from([(start, 0)]);
        while let Some((variable, distance)) = pending.pop_front() {
            distances.push((variable, distance));
            for &edge_index in self.hyperedges_by_variable[variable]
                .iter()
                .filter(|&&edge_index| visited_edges.insert(edge_index))
            {
                let neighbors = self.hyperedges[edge_index]
                    .variables
                    .iter()
                    .filter(|&&neighbor| visited_variables.insert(neighbor));
                pending.extend(neighbors.map(|&neighbor| (neighbor, distance + 1)));
            }
        }
        distances
    }

    /// Moves each variable of `order` in turn to the position that minimizes the total span.
    fn sift_variables(&self, mut order: Vec<usize>, budget: &Budget) -> SolveResult<Vec<usize>> {
        let size = self.count_vertices_and_incidences();
        if size * self.hyperedges_by_variable.len() > MAX_SIFTING_STEPS {
            return Ok(order);
        }
        for _ in 0..MAX_SIFTING_PASSES {
            let mut has_moved = false;
            for variable in 0..order.len() {
                budget.charge_ticks(size as u64 / 4)?;
                let old_position = order
                    .iter()
                    .position(|&other| other == variable)
                    .expect("`order` contains every variable");
                let costs = self.compute_insertion_costs(&order, old_position);
                let new_position = (0..costs.len())
                    .min_by_key(|&position| (costs[position], position != old_position))
                    .expect("`costs` is not empty");
                order.remove(old_position);
                order.insert(new_position, variable);
                has_moved |= new_position != old_position;
            }
            if !has_moved {
                break;
            }
        }
        Ok(order)
    }

    /// Returns, for each position, the total span (up to a constant) after moving the variable at
    /// `old_position` to it.
    fn compute_insertion_costs(&self, order: &[usize], old_position: usize) -> Vec<isize> {
        let positions = invert_permutation(order);
        // cost[p] - cost[p - 1] = cost_deltas[p] + the sum of slope_deltas[..=p].
        let mut cost_deltas = vec![0; order.len() + 1];
        let mut slope_deltas = vec![0; order.len() + 2];
        for Hyperedge { variables, weight } in &self.hyperedges {
            let other_positions = variables
                .iter()
                .map(|&variable| positions[variable])
                .filter(|&position| position != old_position);
            let (low, high) = find_min_max(
                other_positions.map(|position| position - usize::from(position > old_position)),
            );
            let weight = *weight as isize;
            if low > high {
                continue;
            } else if variables.binary_search(&order[old_position]).is_ok() {
                slope_deltas[0] -= weight;
                slope_deltas[low + 1] += weight;
                slope_deltas[high + 2] += weight;
            } else {
                cost_deltas[low + 1] += weight;
                cost_deltas[high + 1] -= weight;
            }
        }
        let mut slope = 0;
        let mut cost = 0;
        let compute_next_cost = |position: usize| {
            slope += slope_deltas[position];
            cost += slope + cost_deltas[position];
            cost
        };
        (0..order.len()).map(compute_next_cost).collect()
    }
}

fn invert_permutation(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    for (position, &variable) in order.iter().enumerate() {
        positions[variable] = position;
    }
    positions
}

/// Returns the minimum and maximum of `positions`, or `(usize::MAX, 0)` if it is empty.
fn find_min_max(positions: impl Iterator<Item = usize>) -> (usize, usize) {
    positions.fold((usize::MAX, 0), |(low, high), position| (low.min(position), high.max(position)))
}
