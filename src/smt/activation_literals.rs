//! Activation literals. External solvers accept only literals as assumptions, so any other formula
//! is assumed through a fresh Boolean constant `p` and the assertion `p => formula`.

use rustc_hash::FxHashSet;

use crate::term::Term;

/// Tracks the assumptions whose implications are asserted in the open scopes of a solver.
#[derive(Default)]
pub struct ActivationLiterals {
    defined_assumptions: FxHashSet<Term>,
    trail: Vec<Term>,
    scope_starts: Vec<usize>,
}

impl ActivationLiterals {
    /// Registers `assumption` in the current scope. Returns `true` if it is new, in which case the
    /// caller must assert its implication.
    pub fn register_assumption(&mut self, assumption: Term) -> bool {
        let is_new = self.defined_assumptions.insert(assumption);
        if is_new {
            self.trail.push(assumption);
        }
        is_new
    }

    pub fn push_scope(&mut self) {
        self.scope_starts.push(self.trail.len());
    }

    pub fn pop_scope(&mut self) {
        let scope_start = self.scope_starts.pop().expect("pop requires an open scope");
        for assumption in self.trail.drain(scope_start..) {
            self.defined_assumptions.remove(&assumption);
        }
    }
}
