//! Z3's multi-index arrays, which are encoded with a tuple index, and Z3's sets, which are encoded
//! as arrays with Boolean elements.

use super::elaborate::Application;
use super::extensions::SetFunction;
use super::{Elaborator, ScriptResult};
use crate::term::{ConstructorId, Sort, SortKind, Term, TermList};

impl Elaborator<'_> {
    /// Returns whether the first operand of `call` is a multi-index array.
    #[inline]
    pub(super) fn has_multi_index_operand(&self, call: &Application) -> bool {
        let sorts = &self.terms.sorts;
        call.args.first().is_some_and(|&array| {
            matches!(sorts.get_kind(self.terms.get_sort(array)),
                SortKind::Array(index, _) if sorts.get_index_components(index).is_some())
        })
    }

    /// Elaborates `call` as a `store` if `is_store`, else as a `select`, with any number of
    /// indices.
    pub(super) fn access_array(
        &mut self,
        call: &mut Application,
        is_store: bool,
    ) -> ScriptResult<Term> {
        let array = call.args[0];
        let sort = self.terms.get_sort(array);
        let mut operand_sorts = [vec![sort], self.get_sort_arguments(sort)].concat();
        let indices_end = operand_sorts.len() - 1;
        operand_sorts.truncate(indices_end + usize::from(is_store));
        self.expect_sorts(call, &operand_sorts)?;
        let index = match call.args[1..indices_end] {
            [index] => index,
            ref indices => {
                let tuple = ConstructorId { sort: self.terms.get_array_sorts(array).0, index: 0 };
                self.terms.make_constructor(tuple, indices)
            }
        };
        Ok(if is_store {
            self.terms.make_store(array, index, call.args[indices_end])
        } else {
            self.terms.make_select(array, index)
        })
    }

    /// Rewrites a set operation into a `lambda` over the membership tests of its operands.
    pub(super) fn apply_set_function(
        &mut self,
        function: SetFunction,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        match function {
            SetFunction::Union | SetFunction::Intersection => self.expect_min_arity(call, 1)?,
            SetFunction::Difference | SetFunction::Subset => self.expect_arity(call, 2)?,
            SetFunction::Complement => self.expect_arity(call, 1)?,
        }
        let sort = self.terms.get_sort(call.args[0]);
        let SortKind::Array(element_sort, Sort::BOOL) = self.terms.sorts.get_kind(sort) else {
            return self.reject_argument_sort(call, 0, "a set");
        };
        self.expect_sorts(call, &vec![sort; call.args.len()])?;
        let element = self.terms.make_fresh_variable(element_sort);
        let terms = &mut *self.terms;
        let memberships: TermList =
            call.args.iter().map(|&set| terms.make_select(set, element)).collect();
        let is_member = match function {
            SetFunction::Union => terms.make_or(&memberships),
            SetFunction::Intersection | SetFunction::Subset => terms.make_and(&memberships),
            SetFunction::Complement => terms.make_not(memberships[0]),
            SetFunction::Difference => {
                let is_absent = terms.make_not(memberships[1]);
                terms.make_and(&[memberships[0], is_absent])
            }
        };
        let set = self.make_lambda(call.name, element, is_member);
        // `A` is a subset of `B` if and only if `A` equals their intersection.
        Ok(if let SetFunction::Subset = function {
            self.terms.make_eq(call.args[0], set)
        } else {
            set
        })
    }
}
