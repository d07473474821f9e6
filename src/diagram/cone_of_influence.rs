//! Cone-of-influence reduction: keeps the state variables on which a query has a data or control
//! dependency.

use super::PartitionedSystem;
use crate::term::TermStore;

impl PartitionedSystem {
    /// Removes the self-loop events that write only variables outside the cone of influence. The
    /// reachable values of the other variables are unchanged, so the projection of the reachable
    /// set onto the cone is an invariant of the original system.
    pub fn reduce_to_cone_of_influence(&mut self, terms: &TermStore) {
        let is_in_cone = self.compute_cone_of_influence(terms, |event| {
            self.events[event].source_location != self.events[event].target_location
        });
        self.is_outside_cone.fill(true);
        let mut is_in_cone = is_in_cone.into_iter();
        self.events.retain(|_| is_in_cone.next() == Some(true));
        for event in &self.events {
            for variable in self.state_variables.collect_read_variables(terms, event.formula) {
                self.is_outside_cone[variable] = false;
            }
        }
    }

    /// Returns, for each event index, whether the event is in the cone: it satisfies `is_root`, or
    /// it writes a variable that an event in the cone reads.
    pub fn compute_cone_of_influence(
        &self,
        terms: &TermStore,
        is_root: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let mut writers = vec![Vec::new(); self.state_variables.variables.len()];
        for (index, event) in self.events.iter().enumerate() {
            for &variable in &event.written_variables {
                writers[variable].push(index);
            }
        }
        let mut pending: Vec<usize> =
            (0..self.events.len()).filter(|&index| is_root(index)).collect();
        let mut is_in_cone = vec![false; self.events.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_in_cone[index], true) {
                for variable in
                    self.state_variables.collect_read_variables(terms, self.events[index].formula)
                {
                    pending.append(&mut writers[variable]);
                }
            }
        }
        is_in_cone
    }
}
