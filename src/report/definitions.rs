//! Formats a model as predicate definitions, using the argument names of the input.

use std::fmt;

use rustc_hash::FxHashSet;

use super::collect_argument_names;
use crate::chc::{ChcSystem, Model};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::term::{FunctionId, NamingScheme, QuotedSymbol, TermPrinter, TermStore};

/// The interpretation of one predicate in a model. `Display` formats it as a `define-fun`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// The predicate's name.
    pub predicate: String,
    /// The formal parameters, in argument order.
    pub parameters: Vec<Parameter>,
    /// An SMT-LIB formula over the parameters, which every reachable fact satisfies.
    pub formula: String,
}

/// A formal parameter of a predicate definition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// The variable name from the clauses, or a generated name if that one collides with a symbol
    /// in the formula.
    pub name: String,
    /// The sort, in SMT-LIB syntax.
    pub sort: String,
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_binder =
            |Parameter { name, sort }: &Parameter| format!("({} {sort})", QuotedSymbol(name));
        let binders: Vec<String> = self.parameters.iter().map(format_binder).collect();
        let name = QuotedSymbol(&self.predicate);
        write!(f, "(define-fun {name} ({}) Bool {})", binders.join(" "), self.formula)
    }
}

/// Returns the definition in `model` of each predicate of `system`.
pub fn build_definitions(
    terms: &TermStore,
    budget: &Budget,
    system: &ChcSystem,
    model: &Model,
) -> SolveResult<Vec<Definition>> {
    let argument_names = collect_argument_names(terms, system);
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    let build_definition = |&predicate: &FunctionId| {
        let function = terms.get_function(predicate);
        let formula = model.get_definition(predicate);
        printer.reset_variable_names();
        let default_text =
            printer.format_binders(&function.parameters) + &printer.format_term(formula);
        budget.charge_ticks(4 * default_text.len() as u64)?;
        // A parameter must not shadow an operator, a constructor or a generated name.
        let tokens: FxHashSet<&str> = default_text.split([' ', '(', ')']).collect();
        let is_unused = |symbol: &str| {
            if symbol.starts_with('|') {
                !default_text.contains(symbol)
            } else {
                !tokens.contains(symbol)
            }
        };
        printer.reset_variable_names();
        let mut parameters = Vec::new();
        for (&variable, name) in function.parameters.iter().zip(&argument_names[&predicate]) {
            let generated_name = printer.format_term(variable);
            let symbol = QuotedSymbol(name).to_string();
            let name = if is_unused(&symbol) {
                printer.set_variable_name(variable, symbol);
                name.clone()
            } else {
                generated_name
            };
            parameters
                .push(Parameter { name, sort: printer.format_sort(terms.get_sort(variable)) });
        }
        let formula = printer.format_term(formula);
        Ok(Definition { predicate: function.name.to_string(), parameters, formula })
    };
    system.predicates.iter().map(build_definition).collect()
}
