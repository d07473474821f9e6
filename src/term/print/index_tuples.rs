//! Printing of index tuples. The index of a multi-index array is a tuple whose sort has no name in
//! the script, so with [`NamingScheme::User`] a tuple is written as the sequence of its components.

use std::fmt::{self, Write};

use super::{NamingScheme, TermPrinter};
use crate::stack::ensure_stack;
use crate::term::{Op, Sort, Term};

impl<'a> TermPrinter<'a> {
    /// Returns the component sorts of `term` if it is an index tuple and the naming scheme is
    /// `User`.
    pub(super) fn get_component_sorts(&self, term: Term) -> Option<&'a [Sort]> {
        let components = self.terms.sorts.get_index_components(self.terms.get_sort(term));
        components.filter(|_| self.naming == NamingScheme::User)
    }

    /// Writes `term` if it is a tuple or an operation on tuples, and returns whether it was
    /// written.
    pub(super) fn write_tuple_operation(
        &mut self,
        out: &mut String,
        term: Term,
    ) -> Result<bool, fmt::Error> {
        let args = self.terms.get_args(term);
        let operand_sorts = args.first().and_then(|&arg| self.get_component_sorts(arg));
        match (self.get_component_sorts(term), self.terms.get_op(term), operand_sorts) {
            (Some(sorts), ..) => {
                for index in 0..sorts.len() {
                    if index > 0 {
                        out.push(' ');
                    }
                    self.write_component(out, term, index)?;
                }
            }
            (None, Op::Selector(_, index), Some(_)) if !self.let_indices.contains_key(&term) => {
                self.write_component(out, args[0], index.into())?;
            }
            (None, Op::Eq, Some(sorts)) if !self.let_indices.contains_key(&term) => {
                out.push_str("(and");
                for index in 0..sorts.len() {
                    out.push_str(" (=");
                    self.write_components_and_close(out, args, index)?;
                }
                out.push(')');
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn write_component(
        &mut self,
        out: &mut String,
        tuple: Term,
        index: usize,
    ) -> fmt::Result {
        if let Some(first_let_index) = self.let_indices.get(&tuple) {
            return write!(out, "a{}{}", self.name_separator, first_let_index + index);
        }
        let args = self.terms.get_args(tuple);
        ensure_stack(|| match self.terms.get_op(tuple) {
            Op::Var(_) => self.write_variable(out, tuple, index),
            Op::Constructor(_) => self.write_term(out, args[index]),
            Op::Ite => {
                out.push_str("(ite ");
                self.write_term(out, args[0])?;
                self.write_components_and_close(out, &args[1..], index)
            }
            op => unreachable!("{op:?} cannot return an index tuple"),
        })
    }

    fn write_components_and_close(
        &mut self,
        out: &mut String,
        tuples: &[Term],
        index: usize,
    ) -> fmt::Result {
        for &tuple in tuples {
            out.push(' ');
            self.write_component(out, tuple, index)?;
        }
        out.write_char(')')
    }
}
