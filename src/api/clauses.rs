//! The builder for general Horn clauses.

use super::error::Error;
use super::sort::{Sort, bind_sorted_variables};
use super::system::System;
use super::system_builder::{SystemBuilder, build_system};
use crate::syntax::ScriptResult;

/// Builds a [`System`] from predicates and named clauses.
///
/// ```
/// use sathorn::{Clauses, Solver, Sort};
///
/// let variables = [("n", Sort::Int)];
/// let system = Clauses::new()
///     .predicate("Even", &[Sort::Int])
///     .clause("zero", &[], "true", "(Even 0)")
///     .clause("add", &variables, "(and (Even n) (< n 8))", "(Even (+ n 2))")
///     .clause("never-five", &variables, "(Even n)", "(distinct n 5)")
///     .build()?;
/// assert!(Solver::new().solve(&system)?.is_safe());
/// # Ok::<(), sathorn::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Clauses {
    items: Vec<Item>,
}

/// A predicate declaration or a clause, before elaboration.
#[derive(Clone, Debug)]
struct Item {
    name: String,
    kind: ItemKind,
}

#[derive(Clone, Debug)]
enum ItemKind {
    Predicate { parameter_sorts: Vec<Sort> },
    Clause { binders: Vec<(String, Sort)>, body: String, head: String },
}

impl Clauses {
    /// Returns a builder without predicates or clauses.
    pub fn new() -> Clauses {
        Clauses::default()
    }

    /// Declares the predicate `name`, with the sorts `arguments`, for the clauses that follow.
    pub fn predicate(self, name: &str, arguments: &[Sort]) -> Clauses {
        self.add_item(name, ItemKind::Predicate { parameter_sorts: arguments.to_vec() })
    }

    /// Adds the clause "for all `variables`, `body` implies `head`". It is a query if `head` has no
    /// predicate, as with `false`. Traces label its steps with `name`.
    pub fn clause(self, name: &str, variables: &[(&str, Sort)], body: &str, head: &str) -> Clauses {
        let binders =
            variables.iter().map(|(variable, sort)| (variable.to_string(), sort.clone())).collect();
        self.add_item(name, ItemKind::Clause { binders, body: body.into(), head: head.into() })
    }

    /// Parses and sort-checks the formulas, and returns the system.
    ///
    /// # Errors
    /// [`Error::Part`] for the first predicate or clause that is malformed, ill-sorted or not Horn.
    pub fn build(self) -> Result<System, Error> {
        build_system(|builder| {
            for item in &self.items {
                item.add_to_builder(builder)
                    .map_err(|error| Error::from_script_error(&item.name, error))?;
            }
            Ok(())
        })
    }

    fn add_item(mut self, name: &str, kind: ItemKind) -> Clauses {
        self.items.push(Item { name: name.into(), kind });
        self
    }
}

impl Item {
    fn add_to_builder(&self, builder: &mut SystemBuilder) -> ScriptResult<()> {
        match &self.kind {
            ItemKind::Predicate { parameter_sorts } => {
                builder.add_predicate(&self.name, parameter_sorts)?;
                Ok(())
            }
            ItemKind::Clause { binders, body, head } => {
                let variables = bind_sorted_variables(&mut builder.elaborator, binders)?;
                let body = builder.elaborator.elaborate_formula(body)?;
                let head = builder.elaborator.elaborate_formula(head)?;
                builder.add_implication(&self.name, &variables, body, head)
            }
        }
    }
}
