//! Live variable analysis for process-local variables, in terms of the process's program counter.
//!
//! A predicate over such a variable is weakened to be true wherever the variable is dead. Otherwise
//! its level would encode the history of the processes, which needs a diagram of exponential width.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagram::{Event, PartitionedSystem, match_constant_assignment};
use crate::term::{Term, TermStore};

/// A variable can be read before its next write only while `program_counter` has one of the
/// `live_counter_values`.
pub struct LiveRange {
    pub program_counter: usize,
    pub live_counter_values: BTreeSet<Term>,
}

struct EventAccess<'a> {
    event: &'a Event,
    read_variables: Vec<usize>,
    /// The current-state and next-state variables that the event equates with constants.
    constant_values: BTreeMap<Term, Term>,
}

/// Returns the live range of each state variable, or `None` where no program counter determines it.
pub fn compute_liveness(
    terms: &mut TermStore,
    system: &PartitionedSystem,
    variable_count: usize,
) -> Vec<Option<LiveRange>> {
    let mut accesses = Vec::new();
    for event in system
        .events
        .iter()
        .filter(|event| event.source_location != PartitionedSystem::INITIAL_LOCATION)
    {
        let conjuncts = terms.collect_conjuncts(event.formula).into_iter();
        let constant_values =
            conjuncts.filter_map(|conjunct| match_constant_assignment(terms, conjunct)).collect();
        let read_variables = system.state_variables.collect_read_variables(terms, event.formula);
        accesses.push(EventAccess { event, read_variables, constant_values });
    }
    let transitions = accesses
        .iter()
        .filter(|access| access.event.target_location != PartitionedSystem::ERROR_LOCATION);
    // A counter that most events test is at the top of the diagram, where it adds little width.
    let is_local_counter = |&variable: &usize| {
        let current = system.state_variables.variables[variable].current;
        let tests_variable = |access: &&EventAccess| access.constant_values.contains_key(&current);
        2 * transitions.clone().filter(tests_variable).count() <= transitions.clone().count()
    };
    let local_counters: Vec<usize> = (0..variable_count).filter(is_local_counter).collect();
    let find_live_range = |variable| {
        let first_reader =
            accesses.iter().find(|access| access.read_variables.contains(&variable))?;
        let is_candidate_counter = |&counter: &usize| {
            counter != variable
                && first_reader.read_variables.contains(&counter)
                && system
                    .locations
                    .iter()
                    .filter(|location| location.argument_variables.contains(&variable))
                    .all(|location| location.argument_variables.contains(&counter))
        };
        local_counters
            .iter()
            .copied()
            .filter(is_candidate_counter)
            .find_map(|counter| compute_live_range(system, &accesses, variable, counter))
    };
    (0..variable_count).map(find_live_range).collect()
}

/// Computes the values of `program_counter` at which `variable` is live, as a backward fixpoint.
/// Returns `None` if a relevant event does not test the counter, or if `variable` is always live.
fn compute_live_range(
    system: &PartitionedSystem,
    accesses: &[EventAccess],
    variable: usize,
    program_counter: usize,
) -> Option<LiveRange> {
    let counter = system.state_variables.variables[program_counter];
    let mut live_counter_values = BTreeSet::new();
    loop {
        let old_value_count = live_counter_values.len();
        for EventAccess { event, read_variables, constant_values } in accesses {
            let next_counter_value = constant_values.get(&counter.next);
            let is_live_through = event.written_variables.contains(&program_counter)
                && !event.written_variables.contains(&variable)
                && next_counter_value.is_none_or(|value| live_counter_values.contains(value));
            if is_live_through || read_variables.contains(&variable) {
                live_counter_values.insert(*constant_values.get(&counter.current)?);
            }
        }
        if live_counter_values.len() == old_value_count {
            break;
        }
    }
    let has_dead_value = accesses
        .iter()
        .filter_map(|access| access.constant_values.get(&counter.current))
        .any(|value| !live_counter_values.contains(value));
    has_dead_value.then_some(LiveRange { program_counter, live_counter_values })
}
