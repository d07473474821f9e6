//! The library's handle for a sort-checked Horn problem.

use std::fmt;
use std::sync::Arc;

use super::error::Error;
use crate::frontend::smtlib::{PositionedError, read_problem, write_problem};
use crate::problem::Problem;
use crate::report::render_clause_graph;
use crate::syntax::Declarations;

/// Horn clauses, including their queries. It is cheap to clone, and displays as an SMT-LIB script.
#[derive(Clone)]
pub struct System {
    pub(super) problem: Problem,
    /// The symbols that a CTL formula can refer to.
    pub(super) declarations: Arc<Declarations>,
    /// The source text, or `None` if a builder created the system.
    pub(super) script: Option<Arc<str>>,
}

impl System {
    /// Parses the SMT-LIB `script` up to its first check, including the assumptions or the goal of
    /// that check. Options and `get-` commands are ignored.
    ///
    /// ```
    /// use sathorn::{Error, System};
    ///
    /// let system = System::parse("(declare-fun P (Int) Bool) (assert (P 1))")?;
    /// assert!(system.predicates().eq(["P"]));
    /// assert!(matches!(System::parse("\n(assert Q)"), Err(Error::Script { line: 2, .. })));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Script`] at the first invalid command, at a command that opens or closes a scope,
    /// or at a rule with a recursion bound.
    pub fn parse(script: &str) -> Result<System, Error> {
        match read_problem(script) {
            Ok((problem, declarations)) => Ok(System {
                problem,
                declarations: Arc::new(declarations),
                script: Some(script.into()),
            }),
            Err(PositionedError { position, cause }) => Err(Error::Script {
                line: position.line,
                column: position.column,
                cause: cause.to_string(),
            }),
        }
    }

    /// Returns the names of the predicates, in declaration order.
    pub fn predicates(&self) -> impl Iterator<Item = &str> {
        let Problem { terms, system, .. } = &self.problem;
        system.predicates.iter().map(|&predicate| &*terms.get_function(predicate).name)
    }

    /// Returns the clause graph in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        let Problem { terms, system, clause_names } = &self.problem;
        render_clause_graph(terms, system, clause_names)
    }
}

impl fmt::Display for System {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.script {
            Some(script) => formatter.write_str(script),
            None => write_problem(formatter, &self.problem),
        }
    }
}

impl fmt::Debug for System {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("System").field(&self.to_string()).finish()
    }
}
