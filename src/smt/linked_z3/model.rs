//! Converts the values of a Z3 model to terms. A value is converted exactly or rejected; it is
//! never approximated.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Dynamic};
use z3_sys::*;

use super::context::{Z3Context, call_z3, decode_z3_string};
use crate::error::SolveResult;
use crate::rational::Rational;
use crate::smt::array_value::build_store_chain;
use crate::smt::make_unsupported_value_error;
use crate::stack::ensure_stack;
use crate::term::{Op, Sort, SortKind, Term, TermList, TermStore};

pub struct Z3Model {
    z3_context: Rc<Z3Context>,
    model: Z3_model,
    /// The converted ground ASTs, cached because large values share subterms.
    term_cache: FxHashMap<Dynamic, Term>,
}

impl Z3Model {
    /// Returns the model of the last check of `solver`, which must have been satisfiable.
    pub fn from_solver(z3_context: Rc<Z3Context>, solver: Z3_solver) -> SolveResult<Z3Model> {
        let model = z3_context.check_result(call_z3!(z3_context, Z3_solver_get_model(solver)))?;
        call_z3!(z3_context, Z3_model_inc_ref(model));
        Ok(Z3Model { z3_context, model, term_cache: FxHashMap::default() })
    }

    /// Returns the value of `term`, with model completion for unconstrained variables.
    pub fn get_value(&mut self, terms: &mut TermStore, term: Term) -> SolveResult<Term> {
        let z3_context = &self.z3_context;
        let sort = terms.get_sort(term);
        let ast = z3_context.translate_term(terms, term)?;
        let is_compound =
            matches!(terms.sorts.get_kind(sort), SortKind::Array(..) | SortKind::Datatype(_));
        let value = if terms.is_var(term) && !is_compound {
            // A lookup is much cheaper than `Z3_model_eval`, which would choose the same default
            // value.
            let constant =
                z3_context.check_result(call_z3!(z3_context, Z3_get_app_decl(ast.cast())))?;
            match call_z3!(z3_context, Z3_model_get_const_interp(self.model, constant)) {
                Some(value) => self.read_scalar(terms, value, sort),
                None => Some(terms.make_default_value(sort)),
            }
        } else {
            let mut value = ast;
            let is_evaluated =
                call_z3!(z3_context, Z3_model_eval(self.model, ast, true, &mut value));
            let value = z3_context.retain_ast(is_evaluated.then_some(value))?;
            self.read_value(terms, &value, &mut Vec::new())
        };
        value
            .filter(|&value| terms.is_value(value))
            .ok_or_else(|| make_unsupported_value_error("z3"))
    }

    fn read_scalar(&self, terms: &mut TermStore, value: Z3_ast, sort: Sort) -> Option<Term> {
        let z3_context = &self.z3_context;
        if sort == Sort::BOOL {
            let lifted_bool = call_z3!(z3_context, Z3_get_bool_value(value));
            return (lifted_bool != Z3_L_UNDEF).then(|| (lifted_bool == Z3_L_TRUE).into());
        }
        let mut int64_value = 0;
        if !call_z3!(z3_context, Z3_is_numeral_ast(value)) {
            return None;
        } else if call_z3!(z3_context, Z3_get_numeral_int64(value, &mut int64_value)) {
            return Some(terms.make_numeral(int64_value.into(), sort));
        }
        let digits = decode_z3_string(call_z3!(z3_context, Z3_get_numeral_string(value)));
        let magnitude_digits = digits.trim_start_matches('-');
        let (numerator, denominator) =
            magnitude_digits.split_once('/').unwrap_or((magnitude_digits, "1"));
        let magnitude =
            &Rational::from_digits(numerator, 10)? / &Rational::from_digits(denominator, 10)?;
        Some(
            terms.make_numeral(
                if magnitude_digits == digits { magnitude } else { -&magnitude },
                sort,
            ),
        )
    }

    /// Converts `value` to a term. `bound_variables` has one variable per enclosing lambda,
    /// innermost last.
    fn read_value(
        &mut self,
        terms: &mut TermStore,
        value: &Dynamic,
        bound_variables: &mut Vec<Term>,
    ) -> Option<Term> {
        if let Some(&cached) = self.term_cache.get(value) {
            return Some(cached);
        }
        let z3_context = self.z3_context.clone();
        let ast = value.get_z3_ast();
        let sort = z3_context.sort_translator.borrow().get_original_sort(&value.get_sort())?;
        let term = ensure_stack(|| match value.kind() {
            AstKind::Numeral => self.read_scalar(terms, ast, sort),
            AstKind::Var => bound_variables
                .iter()
                .rev()
                .nth(call_z3!(z3_context, Z3_get_index_value(ast)) as usize)
                .copied(),
            AstKind::Quantifier => {
                let body = z3_context
                    .retain_ast(call_z3!(z3_context, Z3_get_quantifier_body(ast)))
                    .ok()?;
                self.read_lambda(terms, sort, &body, bound_variables)
            }
            AstKind::App if call_z3!(z3_context, Z3_is_as_array(ast)) => {
                self.read_as_array(terms, ast, sort)
            }
            AstKind::App => self.read_application(terms, value, sort, bound_variables),
            _ => None,
        })?;
        if call_z3!(z3_context, Z3_is_ground(ast)) {
            self.term_cache.insert(value.clone(), term);
        }
        Some(term)
    }

    fn read_application(
        &mut self,
        terms: &mut TermStore,
        value: &Dynamic,
        sort: Sort,
        bound_variables: &mut Vec<Term>,
    ) -> Option<Term> {
        let op = match value.decl().kind() {
            DeclKind::True => return Some(Term::TRUE),
            DeclKind::False => return Some(Term::FALSE),
            DeclKind::Not => Op::Not,
            DeclKind::And => Op::And,
            DeclKind::Or => Op::Or,
            DeclKind::Eq => Op::Eq,
            DeclKind::Ite => Op::Ite,
            DeclKind::Select => Op::Select,
            DeclKind::Store => Op::Store,
            DeclKind::ConstArray => Op::ConstArray(sort),
            DeclKind::DtConstructor => {
                let index = value.decl().name().rsplit_once('_')?.1.parse().ok()?;
                Op::Constructor(terms.sorts.iter_constructors(sort).nth(index)?)
            }
            _ => return None,
        };
        let children = value.children();
        let args: Option<TermList> =
            children.iter().map(|child| self.read_value(terms, child, bound_variables)).collect();
        Some(terms.make_app(op, &args?))
    }

    /// Returns the array of `sort` that a lambda with `body` denotes.
    fn read_lambda(
        &mut self,
        terms: &mut TermStore,
        sort: Sort,
        body: &Dynamic,
        bound_variables: &mut Vec<Term>,
    ) -> Option<Term> {
        let SortKind::Array(index, _) = terms.sorts.get_kind(sort) else { return None };
        bound_variables.push(terms.make_fresh_variable(index));
        let element = self.read_value(terms, body, bound_variables);
        build_store_chain(terms, sort, bound_variables.pop()?, element?)
    }

    /// Returns the array that `as_array` denotes: the entries of its function interpretation,
    /// stored over the `else` value.
    fn read_as_array(
        &mut self,
        terms: &mut TermStore,
        as_array: Z3_ast,
        sort: Sort,
    ) -> Option<Term> {
        let z3_context = self.z3_context.clone();
        let function = call_z3!(z3_context, Z3_get_as_array_func_decl(as_array))?;
        let interpretation = call_z3!(z3_context, Z3_model_get_func_interp(self.model, function))?;
        call_z3!(z3_context, Z3_func_interp_inc_ref(interpretation));
        let default =
            z3_context.retain_ast(call_z3!(z3_context, Z3_func_interp_get_else(interpretation)));
        let get_entry = |entry_index| {
            let entry =
                call_z3!(z3_context, Z3_func_interp_get_entry(interpretation, entry_index))?;
            call_z3!(z3_context, Z3_func_entry_inc_ref(entry));
            let index =
                z3_context.retain_ast(call_z3!(z3_context, Z3_func_entry_get_arg(entry, 0)));
            let element =
                z3_context.retain_ast(call_z3!(z3_context, Z3_func_entry_get_value(entry)));
            call_z3!(z3_context, Z3_func_entry_dec_ref(entry));
            index.ok().zip(element.ok())
        };
        let entry_count = call_z3!(z3_context, Z3_func_interp_get_num_entries(interpretation));
        let entries: Option<Vec<_>> = (0..entry_count).rev().map(get_entry).collect();
        call_z3!(z3_context, Z3_func_interp_dec_ref(interpretation));

        let bound_variables = &mut Vec::new();
        let mut array = self.read_lambda(terms, sort, &default.ok()?, bound_variables)?;
        for (index, element) in entries? {
            let index = self.read_value(terms, &index, bound_variables)?;
            let element = self.read_value(terms, &element, bound_variables)?;
            array = terms.make_store(array, index, element);
        }
        Some(array)
    }
}

impl Drop for Z3Model {
    fn drop(&mut self) {
        call_z3!(self.z3_context, Z3_model_dec_ref(self.model));
    }
}
