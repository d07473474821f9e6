//! The VSIDS decision heuristic with exponential decay, on a binary max-heap of activities.
//!
//! Only variables bumped since [`Vsids::clear`] enter the heap, so the cost of a query does not
//! depend on the variables of earlier queries.

use index_vec::IndexVec;

use super::SatVar;

const ACTIVITY_DECAY: f64 = 0.93;
/// All activities are rescaled when the increment exceeds this value.
const MAX_ACTIVITY: f64 = 1e100;

#[derive(Clone, Copy, Default)]
struct VsidsEntry {
    activity: f64,
    /// The variable's heap index plus one, or 0 if it is not in the heap.
    heap_position: u32,
    is_bumped: bool,
}

#[derive(Default)]
pub struct Vsids {
    entries: IndexVec<SatVar, VsidsEntry>,
    heap: Vec<SatVar>,
    bumped_variables: Vec<SatVar>,
    /// The activity increment minus one, so that the default increment is one.
    activity_increment: f64,
}

impl Vsids {
    /// Increases the activity of the assigned `variable`. It enters the heap when it is unassigned.
    pub fn bump_activity(&mut self, variable: SatVar) {
        if variable >= self.entries.len() {
            self.entries.resize(variable.index() + 1, VsidsEntry::default());
        }
        let entry = &mut self.entries[variable];
        entry.activity += self.activity_increment + 1.0;
        if !entry.is_bumped {
            entry.is_bumped = true;
            self.bumped_variables.push(variable);
        } else if let Some(heap_index) = entry.heap_position.checked_sub(1) {
            self.sift_up(heap_index as usize, variable);
        }
    }

    pub fn decay_activities(&mut self) {
        self.activity_increment = (self.activity_increment + 1.0) / ACTIVITY_DECAY - 1.0;
        if self.activity_increment > MAX_ACTIVITY {
            for entry in &mut self.entries {
                entry.activity /= MAX_ACTIVITY;
            }
            self.activity_increment /= MAX_ACTIVITY;
        }
    }

    /// Inserts `variable` into the heap if it was bumped since the last [`Vsids::clear`].
    #[inline]
    pub fn reinsert_variable(&mut self, variable: SatVar) {
        if self
            .entries
            .get(variable)
            .is_some_and(|entry| entry.is_bumped && entry.heap_position == 0)
        {
            self.heap.push(variable);
            self.sift_up(self.heap.len() - 1, variable);
        }
    }

    /// Empties the heap and the set of bumped variables. Activities are preserved.
    pub fn clear(&mut self) {
        self.heap.clear();
        for variable in self.bumped_variables.drain(..) {
            let entry = &mut self.entries[variable];
            entry.heap_position = 0;
            entry.is_bumped = false;
        }
    }

    /// Removes and returns the variable with the highest activity.
    pub fn pop(&mut self) -> Option<SatVar> {
        let last_variable = self.heap.pop()?;
        let top_variable = self.heap.first().copied().unwrap_or(last_variable);
        if top_variable != last_variable {
            // Bottom-up deletion: promote children down to a leaf, then sift `last_variable` up.
            let mut index = 0;
            while let Some(&left) = self.heap.get(2 * index + 1) {
                let right = self.heap.get(2 * index + 2);
                let is_right_greater =
                    right.is_some_and(|&right| self.get_activity(right) > self.get_activity(left));
                let child_index = 2 * index + 1 + usize::from(is_right_greater);
                self.set_heap_entry(index, self.heap[child_index]);
                index = child_index;
            }
            self.sift_up(index, last_variable);
        }
        self.entries[top_variable].heap_position = 0;
        Some(top_variable)
    }

    /// Stores `variable` at heap index `index` or at an ancestor, restoring the heap order.
    fn sift_up(&mut self, mut index: usize, variable: SatVar) {
        while index > 0
            && self.get_activity(self.heap[(index - 1) / 2]) < self.get_activity(variable)
        {
            self.set_heap_entry(index, self.heap[(index - 1) / 2]);
            index = (index - 1) / 2;
        }
        self.set_heap_entry(index, variable);
    }

    fn set_heap_entry(&mut self, index: usize, variable: SatVar) {
        self.heap[index] = variable;
        self.entries[variable].heap_position = index as u32 + 1;
    }

    fn get_activity(&self, variable: SatVar) -> f64 {
        self.entries[variable].activity
    }
}
