//! Backward reachability: the forward algorithm applied to the reversed system.
//!
//! The set of bad states is rarely finite, so the search is constrained to an inductive invariant.
//! The first choice is the Cartesian invariant of `value_bounds`. If an unbounded variable then
//! exceeds the value limit, the forward reachable set is used instead. Either search may diverge,
//! so they alternate with geometrically increasing limits.

use super::SearchPlan;
use super::value_bounds::{collect_labels_by_level, compute_value_bounds};
use crate::chc::{ChcSystem, Clause, Derivation, Model};
use crate::diagram::{
    ANY_VALUE, DiagramInvariant, DiagramManager, PartitionedSystem, ReachabilitySearch, RootHandle,
};
use crate::engine::Certificate;
use crate::error::{SolveError, SolveResult, UnknownReason, UnsupportedFeature, catch_incomplete};
use crate::mdd::Node;
use crate::smt::Context;

/// The maximum number of values that a search may add to a level if some variable is unbounded.
const MAX_NEW_VALUES: usize = 1 << 12;
const INITIAL_VALUE_LIMIT: usize = 64;
const LIMIT_GROWTH_FACTOR: usize = 4;
/// The constant term of the forward search's node build limit, which is otherwise proportional to
/// the build count of the backward search.
const MIN_FORWARD_BUILD_COUNT: u64 = 1 << 14;

enum SearchOutcome {
    Decided(Certificate),
    /// An unbounded variable exceeded the value limit after `build_count` node builds.
    ValueLimit {
        build_count: u64,
    },
}

impl SearchOutcome {
    fn into_certificate(self) -> SolveResult<Certificate> {
        match self {
            SearchOutcome::Decided(certificate) => Ok(certificate),
            SearchOutcome::ValueLimit { .. } => Err(UnknownReason::DivergingValues.into()),
        }
    }
}

/// Returns a certificate for `system`, computed by backward reachability.
pub(super) fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    plan: SearchPlan,
) -> SolveResult<Certificate> {
    // The portfolio's backward job needs no forward search, because a separate job runs one.
    if plan.variant.is_backward {
        return search_within_bounds(cx, system, &plan, MAX_NEW_VALUES)?.into_certificate();
    }
    let mut value_limit = INITIAL_VALUE_LIMIT;
    loop {
        let forward_limits =
            match catch_incomplete(search_within_bounds(cx, system, &plan, value_limit))? {
                Some(SearchOutcome::Decided(certificate)) => return Ok(certificate),
                Some(SearchOutcome::ValueLimit { build_count }) => Some((
                    value_limit * LIMIT_GROWTH_FACTOR,
                    MIN_FORWARD_BUILD_COUNT + build_count * LIMIT_GROWTH_FACTOR as u64,
                )),
                None => None,
            };
        let can_retry = forward_limits.is_some() && value_limit < MAX_NEW_VALUES;
        match search_within_reachable_states(cx, system, &plan, forward_limits) {
            Ok(Some(certificate)) => return Ok(certificate),
            Ok(None) => {}
            Err(
                SolveError::Incomplete(_) | SolveError::Backend(_) | SolveError::IterationLimit,
            ) if can_retry => {}
            Err(error) => return Err(error),
        }
        value_limit *= LIMIT_GROWTH_FACTOR;
    }
}

fn search_within_bounds(
    cx: &mut Context,
    system: &ChcSystem,
    plan: &SearchPlan,
    value_limit: usize,
) -> SolveResult<SearchOutcome> {
    let mut manager = plan.create_manager(cx);
    let constraint_sets = manager.cx.budget.clone().measure_time("bounds-microseconds", || {
        compute_value_bounds(&mut manager, &plan.partitioned_system)
    })?;
    run_constrained_search(manager, system, plan, &constraint_sets, value_limit)
}

/// Returns `None` if the forward search exceeds `limits`: a value count and a node build count.
fn search_within_reachable_states(
    cx: &mut Context,
    system: &ChcSystem,
    plan: &SearchPlan,
    limits: Option<(usize, u64)>,
) -> SolveResult<Option<Certificate>> {
    const NO_LIMITS: (usize, u64) = (usize::MAX, u64::MAX);
    cx.budget.add_to_counter("forward-fixed-points", 1);
    let mut system_without_queries = plan.partitioned_system.clone();
    system_without_queries
        .events
        .retain(|event| event.target_location != PartitionedSystem::ERROR_LOCATION);
    let mut manager = plan.create_manager(cx);
    (manager.max_value_count, manager.max_built_node_count) = limits.unwrap_or(NO_LIMITS);
    let mut forward_search =
        ReachabilitySearch::new(&mut manager, &system_without_queries, plan.get_strategy());
    let result = forward_search.run_to_fixed_point();
    let mut constraint_sets: Vec<RootHandle> = forward_search
        .location_states
        .iter()
        .map(|location_state| location_state.reached_states)
        .collect();
    match result {
        Err(SolveError::Incomplete(_)) if manager.exceeds_value_limit() => return Ok(None),
        Err(SolveError::IterationLimit)
            if manager.built_node_count > manager.max_built_node_count =>
        {
            return Ok(None);
        }
        result => result?,
    };
    (manager.max_value_count, manager.max_built_node_count) = NO_LIMITS;
    constraint_sets[PartitionedSystem::ERROR_LOCATION] =
        constraint_sets[PartitionedSystem::INITIAL_LOCATION];
    run_constrained_search(manager, system, plan, &constraint_sets, MAX_NEW_VALUES)?
        .into_certificate()
        .map(Some)
}

/// Searches backward within `constraint_sets`, which has one set per location. If some argument is
/// unbounded in them, a level may gain at most `value_limit` values.
fn run_constrained_search(
    mut manager: DiagramManager,
    system: &ChcSystem,
    plan: &SearchPlan,
    constraint_sets: &[RootHandle],
    value_limit: usize,
) -> SolveResult<SearchOutcome> {
    let is_bounded = freeze_level_domains(
        &mut manager,
        &plan.partitioned_system,
        constraint_sets.iter().copied().enumerate(),
    )?;
    let reversed_system = plan.partitioned_system.reverse_events(manager.cx)?;
    if !is_bounded {
        manager.max_value_count = manager.relations.level_table.max_domain_size + value_limit;
    }
    let mut search = ReachabilitySearch::new(&mut manager, &reversed_system, plan.get_strategy());
    for (location, &set) in constraint_sets.iter().enumerate() {
        search.location_states[PartitionedSystem::get_reversed_location(location)].constraint_set =
            Some(set);
    }
    let result = search.find_counterexample(&reverse_clauses(system));
    if matches!(result, Err(SolveError::Incomplete(_))) && search.manager.exceeds_value_limit() {
        return Ok(SearchOutcome::ValueLimit { build_count: manager.built_node_count });
    } else if let Some(derivation) = result? {
        let derivation = Derivation::from_linear_steps(derivation.steps.into_iter().rev());
        return Ok(SearchOutcome::Decided(Certificate::Derivation(derivation)));
    }
    let reached_sets = search.get_reached_sets();
    let bad_sets: Vec<Node> = (0..constraint_sets.len())
        .map(|location| reached_sets[PartitionedSystem::get_reversed_location(location)])
        .collect();
    let constraint_nodes: Vec<Node> = constraint_sets.iter().map(|&set| manager[set]).collect();
    if is_bounded {
        let compute_safe_set = |(&constraint_set, &bad_set)| {
            manager.store.compute_difference(constraint_set, bad_set, &manager.cx.budget)
        };
        let safe_sets = constraint_nodes
            .iter()
            .zip(&bad_sets)
            .map(compute_safe_set)
            .collect::<SolveResult<_>>()?;
        let invariant = manager.into_invariant(plan.partitioned_system.clone(), safe_sets);
        return Ok(SearchOutcome::Decided(Certificate::Diagram(Box::new(invariant))));
    }
    // An MDD cannot represent the complement of a finite set in an unbounded domain, so the
    // difference is computed on formulas.
    let cx = manager.cx;
    let mut model = Model::default();
    let mut invariant = DiagramInvariant {
        partitioned_system: reversed_system,
        level_table: manager.relations.level_table,
        store: manager.store,
        location_sets: constraint_nodes,
    };
    let constraint_model = invariant.build_model(cx)?;
    invariant.location_sets = bad_sets;
    let bad_model = invariant.build_model(cx)?;
    for &predicate in &system.predicates {
        let conjuncts = [
            constraint_model.get_definition(predicate),
            cx.terms.make_not(bad_model.get_definition(predicate)),
        ];
        model.set_definition(predicate, cx.terms.make_and(&conjuncts));
    }
    Ok(SearchOutcome::Decided(Certificate::Model(model)))
}

/// Freezes the domain of each level that has no `ANY_VALUE` edge in `sets`, a list of `(location,
/// set)` pairs, for constrained image computation. Returns whether every argument is bounded.
pub fn freeze_level_domains(
    manager: &mut DiagramManager,
    partitioned_system: &PartitionedSystem,
    sets: impl Iterator<Item = (usize, RootHandle)>,
) -> SolveResult<bool> {
    let mut is_unbounded = vec![false; partitioned_system.state_variables.variables.len()];
    for (location, set) in sets.filter(|&(_, set)| manager[set] != Node::EMPTY) {
        let has_wildcard_and_values = |&node: &Node| matches!(manager.store.get_edges(node), [first, _, ..] if first.label == ANY_VALUE);
        if manager
            .store
            .iter_levels(manager[set])
            .any(|nodes| nodes.iter().any(has_wildcard_and_values))
        {
            return Err(UnknownReason::Unsupported {
                component: "backward search",
                feature: UnsupportedFeature::UnconstrainedVariable,
            }
            .into());
        }
        let labels = collect_labels_by_level(manager, manager[set]);
        for &variable in &partitioned_system.locations[location].argument_variables {
            is_unbounded[variable] |= labels
                [manager.relations.level_table.get_variable_level(variable).index() - 1]
                .contains(&ANY_VALUE);
        }
    }
    let level_table = &mut manager.relations.level_table;
    for variable in (0..is_unbounded.len()).filter(|&variable| !is_unbounded[variable]) {
        level_table.freeze_domain(level_table.get_variable_level(variable));
    }
    Ok(!is_unbounded.contains(&true))
}

/// Returns `system` with the head and the body atom of each clause swapped.
fn reverse_clauses(system: &ChcSystem) -> ChcSystem {
    let reverse_clause = |Clause { variables, mut body, constraint, head }| Clause {
        variables,
        constraint,
        head: body.pop(),
        body: Vec::from_iter(head),
    };
    ChcSystem {
        predicates: system.predicates.clone(),
        clauses: system.clauses.iter().cloned().map(reverse_clause).collect(),
    }
}
