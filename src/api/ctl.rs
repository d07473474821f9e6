//! CTL model checking of a [`System`].

use std::sync::Arc;

use super::error::Error;
use super::solver::Solver;
use super::system::System;
use crate::dispatch::CtlResult;
use crate::report::Trace;
use crate::syntax::{Declarations, TextElaborator};

/// The result of checking a CTL formula.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Temporal {
    /// Whether every initial state satisfies the formula.
    pub holds: bool,
    /// A counterexample, or a witness path of an existential formula.
    pub path: Option<Trace>,
}

impl Solver {
    /// Checks `formula` on the paths of `system` that satisfy each of the `fairness` constraints
    /// infinitely often. `state` names the predicate and its arguments. Queries are ignored.
    ///
    /// ```
    /// use sathorn::{Solver, Sort, TransitionSystem};
    ///
    /// let clock = TransitionSystem::new()
    ///     .variable("hour", Sort::Int)
    ///     .init("(= hour 0)")
    ///     .event("tick", "true", &[("hour", "(mod (+ hour 1) 12)")])
    ///     .build()?;
    /// assert!(Solver::new().check_ctl(&clock, "(Inv h)", "(AG (AF (= h 0)))", &[])?.holds);
    /// # Ok::<(), sathorn::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Part`] for an invalid formula, [`Error::Vacuous`] if there is no initial state or
    /// no fair path from one, or the reason why the result is unknown.
    pub fn check_ctl(
        &self,
        system: &System,
        state: &str,
        formula: &str,
        fairness: &[&str],
    ) -> Result<Temporal, Error> {
        let mut problem = system.problem.clone();
        let declarations = Declarations::clone(&system.declarations);
        let property = TextElaborator::new(Arc::make_mut(&mut problem.terms), declarations)
            .elaborate_ctl_property(state, formula, fairness)
            .map_err(|error| Error::from_script_error("the CTL formula", error))?;
        self.run_query(&problem, |query| {
            let CtlResult { is_satisfied, path } = match query.check_ctl(property)? {
                Ok(result) => result,
                Err(vacuity) => return Ok(Err(Error::Vacuous(vacuity.to_string()))),
            };
            let trace_query = query.with_shared_budget(query.shared_budget.create_successor());
            let trace = path
                .map(|(derivation, loop_start)| trace_query.build_trace(derivation, loop_start));
            Ok(Ok(Temporal { holds: is_satisfied, path: trace.transpose()? }))
        })?
    }
}
