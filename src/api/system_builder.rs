//! The construction of a [`System`] from terms, which both public builders use.

use std::sync::Arc;

use super::error::Error;
use super::sort::Sort;
use super::system::System;
use crate::chc::{ChcSystem, Clause, clausify_assertion};
use crate::frontend::smtlib::get_printed_clause_line;
use crate::problem::{ClauseName, Problem};
use crate::syntax::ast::Offset;
use crate::syntax::{
    CommandError, Declarations, FormulaKind, ScriptResult, TextElaborator, make_script_error,
};
use crate::term::{FunctionId, Term, TermStore};

pub struct SystemBuilder<'t> {
    pub elaborator: TextElaborator<'t>,
    system: ChcSystem,
    /// One for each clause of `system`.
    clause_labels: Vec<Arc<str>>,
}

/// Returns the system of the predicates and clauses that `populate` adds to an empty builder.
pub fn build_system(
    populate: impl FnOnce(&mut SystemBuilder) -> Result<(), Error>,
) -> Result<System, Error> {
    let mut terms = TermStore::default();
    let mut builder = SystemBuilder {
        elaborator: TextElaborator::new(&mut terms, Declarations::default()),
        system: ChcSystem::default(),
        clause_labels: Vec::new(),
    };
    populate(&mut builder)?;
    let SystemBuilder { elaborator, system, clause_labels } = builder;
    let declarations = elaborator.into_declarations();
    let make_clause_name = |(clause_index, label)| ClauseName {
        label: Some(label),
        line: get_printed_clause_line(system.predicates.len(), clause_index),
    };
    let clause_names = clause_labels.into_iter().enumerate().map(make_clause_name).collect();
    let problem = Problem {
        terms: Arc::new(terms),
        system: Arc::new(system),
        clause_names: Arc::new(clause_names),
    };
    Ok(System { problem, declarations: Arc::new(declarations), script: None })
}

impl SystemBuilder<'_> {
    /// Declares and returns the predicate `name`.
    pub fn add_predicate<'s>(
        &mut self,
        name: &str,
        parameter_sorts: impl IntoIterator<Item = &'s Sort>,
    ) -> ScriptResult<FunctionId> {
        let parameter_sorts: Vec<_> = parameter_sorts
            .into_iter()
            .map(|sort| sort.intern_sort(&mut self.elaborator))
            .collect::<ScriptResult<_>>()?;
        let predicate = self.elaborator.declare_predicate(name, &parameter_sorts)?;
        self.system.predicates.push(predicate);
        Ok(predicate)
    }

    /// Adds the clauses of `∀ variables. body → head`, each with `label`.
    pub fn add_implication(
        &mut self,
        label: &str,
        variables: &[Term],
        body: Term,
        head: Term,
    ) -> ScriptResult<()> {
        let terms = &mut *self.elaborator.terms;
        let implication = terms.make_implies(body, head);
        let formula = terms.make_forall(variables, implication);
        let clauses: Vec<Clause> =
            clausify_assertion(terms, formula, |_| Ok(())).or_else(|cause| {
                let formula_kind = FormulaKind::Assertion;
                make_script_error(
                    Offset::ZERO,
                    CommandError::NonHornFormula { formula_kind, cause },
                )
            })?;
        self.system.clauses.extend(clauses);
        self.clause_labels.resize(self.system.clauses.len(), label.into());
        Ok(())
    }
}
