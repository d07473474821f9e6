//! The entry point of CTL model checking: explores the state space, evaluates the formula in the
//! initial states with `ctl_checker`, and builds a witness path with `ctl_witness`.

use rustc_hash::FxHashSet;

use super::ctl_checker::{CtlChecker, subtract_sets, union_sets};
use super::ctl_witness::build_witness_path;
use super::partial::{explore_totalized_system, totalize_system};
use super::{SearchPlan, SearchVariant};
use crate::chc::{ChcSystem, Derivation};
use crate::diagram::{PartitionedSystem, ReachabilitySearch};
use crate::error::{SolveResult, UnknownReason, UnsupportedFeature};
use crate::mdd::Node;
use crate::options::SolverConfig;
use crate::smt::Context;
use crate::temporal::{Property, Vacuity};

/// The maximum cardinality of a sort whose values are enumerated for an unconstrained argument. Set
/// complement requires explicit values.
const MAX_ENUMERATED_SORT_SIZE: u64 = 1 << 16;

/// The result of [`check_ctl`].
pub struct CtlVerdict {
    /// Whether the formula holds in every initial state.
    pub is_satisfied: bool,
    /// A witness or counterexample path. For a lasso, the second element is the index of the loop
    /// start among the facts of the predicate.
    pub witness_path: Option<(Derivation, Option<usize>)>,
}

/// Returns the verdict of `property` on `system`, or a [`Vacuity`] if no initial state has a fair
/// path.
pub fn check_ctl(
    cx: &mut Context,
    system: &ChcSystem,
    config: &SolverConfig,
    variant: SearchVariant,
    property: &Property,
) -> SolveResult<Result<CtlVerdict, Vacuity>> {
    let total_system = totalize_system(&mut cx.terms, system);
    let plan = SearchPlan::new(cx, &total_system, config, variant, false)?;
    let partitioned_system = &plan.partitioned_system;
    let location = partitioned_system
        .locations
        .iter()
        .position(|candidate| candidate.predicate == Some(property.predicate))
        .expect("`property.predicate` has a location");
    if has_indirect_cycle(partitioned_system, location) {
        return Err(UnknownReason::Unsupported {
            component: "CTL model checking",
            feature: UnsupportedFeature::IntermediatePredicates,
        }
        .into());
    }
    let mut manager = plan.create_manager(cx);
    manager.relations.strategy.max_enumerated_sort_size = MAX_ENUMERATED_SORT_SIZE;
    let mut search = ReachabilitySearch::new(&mut manager, partitioned_system, plan.get_strategy());
    if let Some(error) = explore_totalized_system(&mut search, system)?.swap_remove(location) {
        return Err(error);
    }
    let manager = &mut *search.manager;
    let reachable_states = search.location_states[location].reached_states;
    if manager[reachable_states] == Node::EMPTY {
        return Ok(Err(Vacuity::NoInitialState));
    }
    let mut initial_states = manager.register_root(Node::EMPTY);
    for location_state in search
        .location_states
        .iter()
        .enumerate()
        .filter(|&(source, _)| source != location)
        .map(|(_, location_state)| location_state)
    {
        for &(_, relation) in
            location_state.exit_relations.iter().filter(|&&(target, _)| target == location)
        {
            let entry_states =
                manager.compute_image(location_state.reached_states, relation, None)?;
            let entry_states = manager.register_root(entry_states);
            initial_states = union_sets(manager, initial_states, entry_states)?;
        }
    }

    let budget = manager.cx.budget.clone();
    let mut checker = budget.measure_time("ctl-microseconds", || {
        CtlChecker::new(manager, partitioned_system, location, reachable_states, property)
    })?;
    let fair_initial_states = checker.restrict_to_fair_states(manager, initial_states)?;
    if manager[fair_initial_states] == Node::EMPTY {
        return Ok(Err(Vacuity::NoFairPath));
    }
    let bounds = budget.measure_time("ctl-microseconds", || {
        checker.compute_satisfying_states(manager, property.formula)
    })?;
    let violating_states = subtract_sets(manager, initial_states, bounds.upper)?;
    let unproved_states = subtract_sets(manager, initial_states, bounds.lower)?;
    let is_satisfied = manager[unproved_states] == Node::EMPTY;
    if !is_satisfied && manager[violating_states] == Node::EMPTY {
        return Err(UnknownReason::UnspecifiedValue("the formula").into());
    }
    budget.set_scheduling_penalty(0);
    let witness_path = build_witness_path(
        &mut search,
        &mut checker,
        system,
        location,
        if is_satisfied { initial_states } else { violating_states },
        is_satisfied,
    )?;
    search.manager.record_statistics();
    Ok(Ok(CtlVerdict { is_satisfied, witness_path }))
}

/// Returns whether `location` is on a cycle through another location.
fn has_indirect_cycle(partitioned_system: &PartitionedSystem, location: usize) -> bool {
    let mut successors = vec![Vec::new(); partitioned_system.locations.len()];
    for event in partitioned_system
        .events
        .iter()
        .filter(|event| event.source_location != event.target_location)
    {
        successors[event.source_location].push(event.target_location);
    }
    let mut visited = FxHashSet::default();
    let mut pending = vec![location];
    while let Some(source) = pending.pop() {
        pending.extend(successors[source].iter().filter(|&&target| visited.insert(target)));
    }
    visited.contains(&location)
}
