//! Per-variable value bounds, by abstract interpretation in the Cartesian abstraction.
//!
//! An abstract state has one value set per level and represents their product, so it records no
//! relation between variables. A worklist iteration with widening computes an inductive invariant.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::diagram::{ANY_VALUE, DiagramManager, Level, PartitionedSystem, RelationId, RootHandle};
use crate::error::{SolveResult, catch_incomplete};
use crate::mdd::{Edge, Label, Node};
use crate::rational::Rational;
use crate::term::{Sort, Term};

/// A value set larger than this is widened to the range spanned by its values and by the constants
/// of the events that write the variable.
const WIDENING_THRESHOLD: usize = 32;
/// Widening yields all values of a sort whose cardinality is at most this.
const MAX_ENUMERATED_SORT_SIZE: u64 = 1 << 10;
const MAX_WIDENED_RANGE: i64 = 1 << 16;
/// A value set that grows more often than this is widened to `ANY_VALUE`.
const MAX_GROWTH_COUNT: usize = 64;

#[derive(Clone, Default)]
struct LevelValueSet {
    labels: BTreeSet<Label>,
    growth_count: usize,
    is_widened: bool,
}

/// Returns, for each location, a superset of its reachable states. Together, the sets are
/// inductive.
pub fn compute_value_bounds(
    manager: &mut DiagramManager,
    partitioned_system: &PartitionedSystem,
) -> SolveResult<Vec<RootHandle>> {
    let level_count = manager.relations.level_table.count_levels();
    let mut outgoing_events: Vec<BTreeMap<usize, Vec<(usize, RelationId)>>> =
        vec![BTreeMap::new(); partitioned_system.locations.len()];
    for (event_index, event) in partitioned_system
        .events
        .iter()
        .enumerate()
        .filter(|(_, event)| event.target_location != PartitionedSystem::ERROR_LOCATION)
    {
        let relation = manager.relations.build_event_relation(manager.cx, event)?;
        outgoing_events[event.source_location]
            .entry(event.target_location)
            .or_default()
            .push((event_index, relation));
    }
    let sets: Vec<RootHandle> =
        partitioned_system.locations.iter().map(|_| manager.register_root(Node::EMPTY)).collect();
    let universal_set = manager.store.make_singleton((0..level_count).map(|_| ANY_VALUE));
    manager[sets[PartitionedSystem::INITIAL_LOCATION]] = universal_set;
    manager[sets[PartitionedSystem::ERROR_LOCATION]] = universal_set;
    let mut value_sets =
        vec![vec![LevelValueSet::default(); level_count]; partitioned_system.locations.len()];
    let mut pending = VecDeque::from([PartitionedSystem::INITIAL_LOCATION]);
    while let Some(source) = pending.pop_front() {
        for (&target, events) in &outgoing_events[source] {
            let successor_labels =
                compute_successor_labels(manager, partitioned_system, sets[source], events)?;
            if successor_labels.iter().any(BTreeSet::is_empty) && level_count > 0 {
                continue;
            }
            let mut set = Node::UNIT;
            for ((value_set, labels), level) in
                value_sets[target].iter_mut().zip(successor_labels).zip((1..).map(Level::new))
            {
                value_set.join_labels(manager, partitioned_system, level, labels);
                let edges: Vec<Edge> =
                    value_set.labels.iter().map(|&label| Edge { label, child: set }).collect();
                manager.cx.budget.charge_ticks(edges.len() as u64)?;
                set = manager.store.make_node(&edges);
            }
            if std::mem::replace(&mut manager[sets[target]], set) != set
                && !pending.contains(&target)
            {
                pending.push_back(target);
            }
        }
    }
    Ok(sets)
}

/// Returns the labels of each level, from level 1, in the image of `set` under `events`. An event
/// whose image cannot be computed yields `ANY_VALUE` for the variables that it modifies.
fn compute_successor_labels(
    manager: &mut DiagramManager,
    partitioned_system: &PartitionedSystem,
    set: RootHandle,
    events: &[(usize, RelationId)],
) -> SolveResult<Vec<BTreeSet<Label>>> {
    let union_relation = manager.relations.make_union(events.iter().map(|&(_, relation)| relation));
    match (catch_incomplete(manager.compute_image(set, union_relation, None))?, events) {
        (Some(image), _) => Ok(collect_labels_by_level(manager, image)),
        (None, &[(event_index, _)]) => {
            let event = &partitioned_system.events[event_index];
            let mut labels = collect_labels_by_level(manager, manager[set]);
            for &variable in event.written_variables.iter().chain(&event.erased_variables) {
                labels[manager.relations.level_table.get_variable_level(variable).index() - 1] =
                    [ANY_VALUE].into();
            }
            Ok(labels)
        }
        (None, _) => {
            let (left_events, right_events) = events.split_at(events.len() / 2);
            let left_labels =
                compute_successor_labels(manager, partitioned_system, set, left_events)?;
            let right_labels =
                compute_successor_labels(manager, partitioned_system, set, right_events)?;
            Ok(left_labels.iter().zip(&right_labels).map(|(left, right)| left | right).collect())
        }
    }
}

/// Returns the edge labels of each level of `set`, from level 1.
pub fn collect_labels_by_level(manager: &DiagramManager, set: Node) -> Vec<BTreeSet<Label>> {
    if set == Node::EMPTY {
        return vec![BTreeSet::new(); manager.relations.level_table.count_levels()];
    }
    let collect_labels = |nodes: Vec<Node>| {
        nodes
            .iter()
            .flat_map(|&node| manager.store.get_edges(node))
            .map(|edge| edge.label)
            .collect()
    };
    let mut labels_by_level: Vec<BTreeSet<Label>> =
        manager.store.iter_levels(set).map(collect_labels).collect();
    labels_by_level.reverse();
    labels_by_level
}

impl LevelValueSet {
    fn join_labels(
        &mut self,
        manager: &mut DiagramManager,
        partitioned_system: &PartitionedSystem,
        level: Level,
        labels: BTreeSet<Label>,
    ) {
        let previous_count = self.labels.len();
        self.labels.extend(labels);
        self.growth_count += usize::from(self.labels.len() > previous_count);
        if self.labels.contains(&ANY_VALUE) || self.growth_count > MAX_GROWTH_COUNT {
            self.labels = [ANY_VALUE].into();
        } else if self.labels.len() > WIDENING_THRESHOLD
            && !std::mem::replace(&mut self.is_widened, true)
        {
            self.widen_to_range(manager, partitioned_system, level);
        }
    }

    fn widen_to_range(
        &mut self,
        manager: &mut DiagramManager,
        partitioned_system: &PartitionedSystem,
        level: Level,
    ) {
        let terms = &mut manager.cx.terms;
        let level_table = &mut manager.relations.level_table;
        let variable = level_table.get_variable_index(level);
        let sort = terms.get_sort(level_table.get_state_variable(level).current);
        let writers = partitioned_system
            .events
            .iter()
            .filter(|event| event.written_variables.binary_search(&variable).is_ok());
        let formulas: Vec<Term> = writers.map(|event| event.formula).collect();
        let current_values =
            self.labels.iter().filter_map(|&label| level_table.get_label_value(level, label));
        let same_sort_terms = terms
            .collect_subterms(&formulas)
            .into_iter()
            .filter(|&term| terms.get_sort(term) == sort);
        let numbers: BTreeSet<i64> = same_sort_terms
            .chain(current_values)
            .filter_map(|term| terms.as_numeral(term)?.to_i64())
            .collect();
        let values = terms.enumerate_values(sort, MAX_ENUMERATED_SORT_SIZE).or_else(|| {
            let (&low, &high) = numbers.first().zip(numbers.last())?;
            let is_enumerable = sort != Sort::REAL && high.saturating_sub(low) <= MAX_WIDENED_RANGE;
            is_enumerable.then(|| {
                (low..=high)
                    .map(|number| terms.make_numeral(Rational::from(number), sort))
                    .collect()
            })
        });
        self.labels.extend(
            values.into_iter().flatten().map(|value| level_table.intern_value(level, value)),
        );
    }
}
