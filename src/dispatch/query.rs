//! The input of one check.

use std::sync::Arc;

use crate::limits::SharedBudget;
use crate::options::SolverConfig;
use crate::problem::Problem;
use crate::smt::Backend;

/// A problem to solve, with the configuration and the budget of the check.
#[derive(Clone)]
pub struct Query {
    pub problem: Problem,
    pub config: SolverConfig,
    pub backend: Backend,
    pub shared_budget: Arc<SharedBudget>,
}

impl Query {
    /// Returns a copy of this query that charges `shared_budget`.
    pub fn with_shared_budget(&self, shared_budget: Arc<SharedBudget>) -> Query {
        Query { shared_budget, ..self.clone() }
    }
}
