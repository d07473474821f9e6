//! Overloading: functions and macros that share a name and differ in their parameter sorts.

use super::ast::Name;
use super::elaborate::Application;
use super::error::SymbolError;
use super::scope::SymbolDefinition;
use super::sorts::SortTemplate;
use super::{Elaborator, ScriptResult, make_script_error};
use crate::term::Term;

impl Elaborator<'_> {
    /// Returns the parameters of `definition`, or `None` for a constructor, a selector or an
    /// unsupported symbol.
    fn get_parameters<'a>(&'a self, definition: &'a SymbolDefinition) -> Option<&'a [Term]> {
        match definition {
            SymbolDefinition::Function(function_id) => {
                Some(&self.terms.get_function(*function_id).parameters)
            }
            SymbolDefinition::Macro(parameters, _) => Some(parameters),
            SymbolDefinition::Variable(_) => Some(&[]),
            SymbolDefinition::Constructor { .. }
            | SymbolDefinition::Selector { .. }
            | SymbolDefinition::Unsupported(_) => None,
        }
    }

    fn has_parameter_sorts(&self, definition: &SymbolDefinition, args: &[Term]) -> bool {
        let get_sort = |&term: &Term| self.terms.get_sort(term);
        self.get_parameters(definition)
            .is_some_and(|parameters| parameters.iter().map(get_sort).eq(args.iter().map(get_sort)))
    }

    /// Returns whether `existing` and `added`, two definitions of one name, conflict: they are
    /// constructors of one datatype, selectors of one datatype, or functions with equal parameter
    /// sorts.
    pub(super) fn is_duplicate(
        &self,
        existing: &SymbolDefinition,
        added: &SymbolDefinition,
    ) -> bool {
        use SymbolDefinition::{Constructor, Selector, Unsupported};
        match (existing, added) {
            (Constructor { datatype_id: left, .. }, Constructor { datatype_id: right, .. })
            | (Selector { datatype_id: left, .. }, Selector { datatype_id: right, .. }) => {
                left == right
            }
            // The parameter sorts of an unsupported symbol are not recorded.
            (Unsupported(_), other) | (other, Unsupported(_)) => {
                !matches!(other, Constructor { .. } | Selector { .. })
            }
            _ => self
                .get_parameters(added)
                .is_some_and(|args| self.has_parameter_sorts(existing, args)),
        }
    }

    /// Fails if `definition`, a function or macro called `name`, redefines a theory function.
    pub(super) fn check_function_signature(
        &self,
        name: Name,
        definition: &SymbolDefinition,
    ) -> ScriptResult<()> {
        let (parameters, result) = match *definition {
            SymbolDefinition::Function(function_id) => {
                let function = self.terms.get_function(function_id);
                (&function.parameters[..], function.result_sort)
            }
            SymbolDefinition::Macro(ref parameters, body) => {
                (&parameters[..], self.terms.get_sort(body))
            }
            SymbolDefinition::Variable(variable) => (&[][..], self.terms.get_sort(variable)),
            SymbolDefinition::Constructor { .. }
            | SymbolDefinition::Selector { .. }
            | SymbolDefinition::Unsupported(_) => {
                return Ok(());
            }
        };
        let parameters: Vec<SortTemplate> = parameters
            .iter()
            .map(|&term| SortTemplate::Ground(self.terms.get_sort(term)))
            .collect();
        self.check_theory_redefinition(name, &parameters, &SortTemplate::Ground(result))
    }

    /// Returns the candidates among `definitions` for `args`. An exact match of the sorts excludes
    /// the functions that would need a coercion from Int to Real.
    pub(super) fn select_overloads(
        &self,
        definitions: &[SymbolDefinition],
        args: &[Term],
    ) -> Vec<SymbolDefinition> {
        let is_exact = |definition: &SymbolDefinition| self.has_parameter_sorts(definition, args);
        let has_exact = definitions.iter().any(is_exact);
        let is_candidate = |definition: &&SymbolDefinition| {
            !has_exact || is_exact(definition) || self.get_parameters(definition).is_none()
        };
        definitions.iter().filter(is_candidate).cloned().collect()
    }

    /// Reports that no overload matches `call`, if several functions have its name.
    pub(super) fn reject_function_overloads(&self, call: &Application) -> ScriptResult<()> {
        let definitions = &self.scope.get_entry(call.name.symbol).definitions;
        if definitions.iter().filter_map(|definition| self.get_parameters(definition)).count() < 2 {
            return Ok(());
        }
        let name = self.clone_name(call.name);
        let argument_sorts =
            call.args.iter().map(|&arg| self.format_sort(self.terms.get_sort(arg))).collect();
        make_script_error(
            call.name.offset,
            SymbolError::NoMatchingOverload { name, argument_sorts },
        )
    }
}
