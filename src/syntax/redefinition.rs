//! Rejects a declaration that would capture an application of a theory function in a witness.

use super::ast::Name;
use super::error::DeclarationError;
use super::sorts::SortTemplate;
use super::{Elaborator, ScriptResult, make_script_error};
use crate::term::{BV_TO_NAT_NAMES, SortKind};

impl Elaborator<'_> {
    /// Fails if the printer can apply the theory function `name` to operands of the sorts
    /// `parameters`. `add_definition` rejects the symbols of the Core theory, at any sort.
    pub(super) fn check_theory_redefinition(
        &self,
        name: Name,
        parameters: &[SortTemplate],
        result: &SortTemplate,
    ) -> ScriptResult<()> {
        let name_text = &**self.source.get_name(name.symbol);
        let arity = parameters.len();
        let can_match = |template: &SortTemplate, is_expected: fn(SortKind) -> bool| match *template
        {
            SortTemplate::Ground(sort) => is_expected(self.terms.sorts.get_kind(sort)),
            SortTemplate::Parameter(_) => true,
            SortTemplate::Array(_) | SortTemplate::Datatype(..) => false,
        };
        let can_all_match =
            |is_expected| parameters.iter().all(|sort| can_match(sort, is_expected));
        let has_numeric_parameters =
            can_all_match(|kind| matches!(kind, SortKind::Int | SortKind::Real));
        let has_bv_parameters = can_all_match(|kind| matches!(kind, SortKind::BitVec(_)));
        let is_captured = match name_text {
            "+" | "*" => has_numeric_parameters && arity >= 2,
            "-" => has_numeric_parameters && arity >= 1,
            "/" | "div" | "mod" | "<=" | "<" | ">=" | ">" => has_numeric_parameters && arity == 2,
            "to_real" | "to_int" => has_numeric_parameters && arity == 1,
            "bvadd" => has_bv_parameters && arity >= 2,
            "bvmul" | "bvand" | "bvor" | "bvxor" | "bvudiv" | "bvurem" | "bvsdiv" | "bvsrem"
            | "bvsmod" | "bvshl" | "bvlshr" | "bvashr" | "bvule" | "bvsle" | "concat" => {
                has_bv_parameters && arity == 2
            }
            "select" => arity >= 2 && self.can_be_array(&parameters[0], Some(arity - 1)),
            "store" => arity >= 3 && self.can_be_array(&parameters[0], Some(arity - 2)),
            "const" => arity == 1 && self.can_be_array(result, None),
            // The printer needs one of these names to be undeclared.
            _ if BV_TO_NAT_NAMES.contains(&name_text) => BV_TO_NAT_NAMES.iter().all(|&alias| {
                let is_declared = |symbol| !self.scope.get_entry(symbol).definitions.is_empty();
                alias == name_text || self.source.find_symbol(alias).is_some_and(is_declared)
            }),
            _ => false,
        };
        if is_captured {
            let error = DeclarationError::TheoryRedefinition { name: self.clone_name(name) };
            return make_script_error(name.offset, error);
        }
        Ok(())
    }

    /// Returns whether an instance of `template` can be an array, with `index_count` indices if
    /// given.
    fn can_be_array(&self, template: &SortTemplate, index_count: Option<usize>) -> bool {
        let argument_count = match template {
            SortTemplate::Parameter(_) => return true,
            SortTemplate::Array(arguments) => arguments.len(),
            &SortTemplate::Ground(sort)
                if matches!(self.terms.sorts.get_kind(sort), SortKind::Array(..)) =>
            {
                self.get_sort_arguments(sort).len()
            }
            _ => return false,
        };
        index_count.is_none_or(|count| count + 1 == argument_count)
    }
}
