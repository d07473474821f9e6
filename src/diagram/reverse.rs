//! Reversal of a transition system: an image in the reversed system is a preimage in the original.

use rustc_hash::FxHashSet;

use super::{Event, PartitionedSystem};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::Substitution;

impl PartitionedSystem {
    /// Returns the system with every event inverted. Event and clause indices are preserved; the
    /// initial and error locations are swapped.
    pub fn reverse_events(&self, cx: &mut Context) -> SolveResult<PartitionedSystem> {
        let variables_by_location: Vec<FxHashSet<usize>> = self
            .locations
            .iter()
            .map(|location| location.argument_variables.iter().copied().collect())
            .collect();
        let reverse_event = |event: &Event| {
            cx.budget.charge_ticks(100 + 20 * event.written_variables.len() as u64)?;
            let iter_modified_variables =
                || event.written_variables.iter().chain(&event.erased_variables).copied();
            let modified_variables =
                iter_modified_variables().map(|index| self.state_variables.variables[index]);
            let mut swap: Substitution = modified_variables
                .flat_map(|variable| {
                    [(variable.current, variable.next), (variable.next, variable.current)]
                })
                .collect();
            let (mut written_variables, erased_variables): (Vec<usize>, _) =
                iter_modified_variables().partition(|index| {
                    variables_by_location[event.source_location].contains(index)
                });
            written_variables.sort_unstable();
            Ok(Event {
                clause_index: event.clause_index,
                source_location: PartitionedSystem::get_reversed_location(event.target_location),
                target_location: PartitionedSystem::get_reversed_location(event.source_location),
                formula: swap.apply_to_term(&mut cx.terms, event.formula),
                written_variables,
                erased_variables,
            })
        };
        Ok(PartitionedSystem {
            events: self.events.iter().map(reverse_event).collect::<SolveResult<_>>()?,
            ..self.clone()
        })
    }

    /// Returns the index of `location` in the reversed system.
    pub fn get_reversed_location(location: usize) -> usize {
        match location {
            PartitionedSystem::INITIAL_LOCATION => PartitionedSystem::ERROR_LOCATION,
            PartitionedSystem::ERROR_LOCATION => PartitionedSystem::INITIAL_LOCATION,
            predicate => predicate,
        }
    }
}
