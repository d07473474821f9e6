//! The term-level input of the solver, which every front end builds.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::chc::{ChcSystem, Clause};
use crate::term::TermStore;

/// Horn clauses with their terms, names and source positions.
///
/// Cloning takes constant time, and each field is copied on write. A front end should therefore
/// drop its clones before it adds terms or clauses.
#[derive(Clone, Default)]
pub struct Problem {
    pub terms: Arc<TermStore>,
    pub system: Arc<ChcSystem>,
    /// One for each clause of `system`, in the same order.
    pub clause_names: Arc<Vec<ClauseName>>,
}

impl Problem {
    /// Appends `clauses`, which share `name`, and returns their indices.
    pub fn add_clauses(&mut self, clauses: Vec<Clause>, name: ClauseName) -> Range<usize> {
        let start_index = self.get_clause_count();
        let end_index = start_index + clauses.len();
        Arc::make_mut(&mut self.system).clauses.extend(clauses);
        Arc::make_mut(&mut self.clause_names).resize(end_index, name);
        start_index..end_index
    }

    /// Removes all clauses after the first `clause_count`. Their terms remain.
    pub fn truncate_clauses(&mut self, clause_count: usize) {
        Arc::make_mut(&mut self.system).clauses.truncate(clause_count);
        Arc::make_mut(&mut self.clause_names).truncate(clause_count);
    }

    pub fn get_clause_count(&self) -> usize {
        self.system.clauses.len()
    }
}

/// The label and the source line of a clause. It displays as the label, if there is one.
#[derive(Clone, Debug)]
pub struct ClauseName {
    pub label: Option<Arc<str>>,
    /// Starts at 1.
    pub line: usize,
}

impl fmt::Display for ClauseName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.label {
            Some(label) => formatter.write_str(label),
            None => write!(formatter, "line {}", self.line),
        }
    }
}
