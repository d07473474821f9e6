//! Elimination of `lambda` by lambda lifting and beta reduction.
//!
//! A lambda is elaborated into a closure `(select … (select f v₁) … vₙ)`, where `f` is a fresh
//! variable and the `vᵢ` are its free variables, so `let` and macros treat it like any array.
//! [`Elaborator::eliminate_lambdas`] removes the closures from a complete term.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ast::{Expr, LambdaExpr, Name, Offset, Symbol};
use super::elaborate::{Application, TICKS_PER_TERM};
use super::error::{LimitError, SyntaxError, UnsupportedError};
use super::scope::UndoRecord;
use super::{Elaborator, Scope, ScriptResult, SourceBuffer, make_script_error};
use crate::stack::ensure_stack;
use crate::term::{ConstructorId, Op, Relocation, Sort, SortKind, Term, TermStore};

#[derive(Clone)]
pub(super) struct LiftedLambda {
    /// `lambda`, or the set operation that was rewritten into one.
    symbol: Symbol,
    /// The offset of `symbol` in the whole input.
    input_offset: usize,
    /// The free variables of the lambda, then its parameter.
    parameters: Arc<[Term]>,
    body: Term,
}

impl Scope {
    /// Removes all lambdas, returns those that `roots` refer to, and adds their terms to `roots`.
    pub(super) fn take_live_lambdas(
        &mut self,
        terms: &TermStore,
        roots: &mut Vec<Term>,
    ) -> Vec<(Term, LiftedLambda)> {
        let mut remaining = std::mem::take(&mut self.lambdas);
        let mut live = Vec::new();
        let mut scanned_count = 0;
        while scanned_count < roots.len() && !remaining.is_empty() {
            let subterms = terms.collect_subterms(&roots[scanned_count..]);
            scanned_count = roots.len();
            for (function, lambda) in
                subterms.iter().filter_map(|subterm| remaining.remove_entry(subterm))
            {
                roots.extend(lambda.parameters.iter().chain([&lambda.body]));
                live.push((function, lambda));
            }
        }
        live
    }

    pub(super) fn restore_lambdas(
        &mut self,
        lambdas: Vec<(Term, LiftedLambda)>,
        relocation: &Relocation,
    ) {
        for (function, lambda) in lambdas {
            let parameters = lambda.parameters.iter().map(|term| relocation.terms[term]).collect();
            let lambda =
                LiftedLambda { parameters, body: relocation.terms[&lambda.body], ..lambda };
            self.lambdas.insert(relocation.terms[&function], lambda);
        }
    }
}

impl Elaborator<'_> {
    /// Elaborates `lambda`, and applies it to `exprs` unless that is empty.
    pub(super) fn elaborate_lambda(
        &mut self,
        lambda: &LambdaExpr,
        exprs: &[Expr],
    ) -> ScriptResult<Term> {
        let LambdaExpr { name, binders, ref body } = *lambda;
        let name_text = self.source.get_name(name.symbol);
        if &**name_text != "lambda" {
            return make_script_error(
                name.offset,
                SyntaxError::from_unexpected_text(
                    "lambda before a list of sorted variables",
                    name_text,
                ),
            );
        }
        let (variables, body) = self.elaborate_with_binders(binders, body)?;
        let array = match variables[..] {
            [parameter] => self.make_lambda(name, parameter, body),
            _ => {
                let sorts: Vec<Sort> =
                    variables.iter().map(|&variable| self.terms.get_sort(variable)).collect();
                let sort = self.make_index_sort(&sorts, name.offset)?;
                let parameter = self.terms.make_fresh_variable(sort);
                let components =
                    self.terms.make_all_selectors(ConstructorId { sort, index: 0 }, parameter);
                let body = self.terms.substitute_variables(body, &variables, &components);
                self.make_lambda(name, parameter, body)
            }
        };
        if exprs.is_empty() {
            return Ok(array);
        }
        let mut args = self.elaborate_operands(exprs)?;
        self.expect_arity(
            &Application { name, sort: None, exprs, args: &mut args },
            binders.len(),
        )?;
        args.insert(0, array);
        let exprs = &[&[Expr::Name(name)], exprs].concat();
        self.access_array(&mut Application { name, sort: None, exprs, args: &mut args }, false)
    }

    /// Returns the closure of the array that maps `parameter` to `body`.
    pub(super) fn make_lambda(&mut self, name: Name, parameter: Term, body: Term) -> Term {
        let mut captured = self.get_free_variables(body);
        captured.retain(|&variable| variable != parameter);
        let parameters: Arc<[Term]> = captured.iter().copied().chain([parameter]).collect();
        let terms = &mut *self.terms;
        let sort = parameters.iter().rfold(terms.get_sort(body), |element, &index| {
            let index = terms.get_sort(index);
            terms.sorts.make_array_sort(index, element)
        });
        let function = terms.make_fresh_variable(sort);
        let input_offset = self.source.get_absolute_offset(name.offset);
        let lambda = LiftedLambda { symbol: name.symbol, input_offset, parameters, body };
        self.scope.lambdas.insert(function, lambda);
        self.scope.trail.push(UndoRecord::Lambda(function));
        captured
            .into_iter()
            .fold(function, |closure, variable| terms.make_select(closure, variable))
    }

    /// Returns the free variables of `term`, except the function variables of lifted lambdas.
    pub(super) fn get_free_variables(&self, term: Term) -> Vec<Term> {
        let mut variables = self.terms.collect_variables(&[term]);
        variables.retain(|variable| !self.scope.lambdas.contains_key(variable));
        variables
    }

    /// Returns a term without closures that is equivalent to `term`, whose expression is at
    /// `offset`.
    pub fn eliminate_lambdas(&mut self, term: Term, offset: Offset) -> ScriptResult<Term> {
        if self.scope.lambdas.is_empty() {
            return Ok(term);
        }
        self.terms.enable_constant_limit();
        let mut eliminator = LambdaEliminator {
            source: self.source,
            lambdas: &self.scope.lambdas,
            budget_status: Ok(()),
            occurrence_cache: FxHashMap::default(),
            reduce_cache: FxHashMap::default(),
            select_cache: FxHashMap::default(),
            store_cache: FxHashMap::default(),
        };
        let reduced = eliminator.reduce_term(self.terms, term);
        let result = eliminator.convert_to_stores(self.terms, reduced);
        self.terms
            .disable_constant_limit()
            .or_else(|error| make_script_error(offset, LimitError::ConstantSize(error)))?;
        eliminator.budget_status?;
        let variables = self.terms.collect_variables(&[result]);
        let Some(lambda) =
            variables.iter().rev().find_map(|variable| self.scope.lambdas.get(variable))
        else {
            return Ok(result);
        };
        // A lambda from an earlier command has no offset in the current one.
        let relative_offset =
            lambda.input_offset.saturating_sub(self.source.get_absolute_offset(offset));
        let name = self.source.get_name(lambda.symbol);
        make_script_error(
            offset + relative_offset,
            UnsupportedError::IrreducibleLambda { name: name.clone() },
        )
    }
}

struct LambdaEliminator<'a> {
    source: &'a SourceBuffer,
    lambdas: &'a FxHashMap<Term, LiftedLambda>,
    /// After an error, no further lambda is instantiated.
    budget_status: ScriptResult<()>,
    occurrence_cache: FxHashMap<Term, bool>,
    reduce_cache: FxHashMap<Term, Term>,
    select_cache: FxHashMap<(Term, Term), Term>,
    store_cache: FxHashMap<Term, Term>,
}

impl LambdaEliminator<'_> {
    fn contains_lambda(&mut self, terms: &TermStore, term: Term) -> bool {
        if terms.is_var(term) || !terms.has_variable(term) {
            return self.lambdas.contains_key(&term);
        } else if let Some(&cached) = self.occurrence_cache.get(&term) {
            return cached;
        }
        let result = ensure_stack(|| {
            terms.get_args(term).iter().any(|&arg| self.contains_lambda(terms, arg))
        });
        self.occurrence_cache.insert(term, result);
        result
    }

    /// Returns the beta-reduced body of `closure` at `index`, or `None` if `closure` is not a
    /// closure.
    fn apply_closure(&mut self, terms: &mut TermStore, closure: Term, index: Term) -> Option<Term> {
        let mut function = closure;
        let mut args = vec![index];
        while terms.get_op(function) == Op::Select {
            args.push(terms.get_arg(function, 1));
            function = terms.get_arg(function, 0);
        }
        let lambda = self.lambdas.get(&function)?;
        if lambda.parameters.len() != args.len() || self.budget_status.is_err() {
            return None;
        }
        args.reverse();
        let term_count = terms.get_term_count();
        let body = terms.substitute_variables(lambda.body, &lambda.parameters, &args);
        self.budget_status = self
            .source
            .charge_ticks((terms.get_term_count() - term_count + 1) as u64 * TICKS_PER_TERM);
        Some(self.reduce_term(terms, body))
    }

    /// Eliminates the closures that are operands of `select` or `=`.
    fn reduce_term(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if !self.contains_lambda(terms, term) {
            return term;
        } else if let Some(&cached) = self.reduce_cache.get(&term) {
            return cached;
        }
        let mapped = terms.map_args(term, |terms, arg| self.reduce_term(terms, arg));
        let result = ensure_stack(|| match (terms.get_op(mapped), terms.get_args(mapped)) {
            (Op::Select, &[array, index]) => self.reduce_select(terms, array, index),
            (Op::Eq, &[left, right]) => self.reduce_equality(terms, left, right),
            _ => mapped,
        });
        self.reduce_cache.insert(term, result);
        result
    }

    fn reduce_select(&mut self, terms: &mut TermStore, array: Term, index: Term) -> Term {
        if !self.contains_lambda(terms, array) {
            return terms.make_select(array, index);
        } else if let Some(&cached) = self.select_cache.get(&(array, index)) {
            return cached;
        }
        let result = ensure_stack(|| match (terms.get_op(array), terms.get_args(array)) {
            (Op::Store, &[inner, store_index, element]) => {
                let is_overwritten = self.reduce_equality(terms, store_index, index);
                let inner_element = self.reduce_select(terms, inner, index);
                terms.make_ite(is_overwritten, element, inner_element)
            }
            (Op::Ite, &[condition, then_term, else_term]) => {
                let [then_term, else_term] =
                    [then_term, else_term].map(|branch| self.reduce_select(terms, branch, index));
                terms.make_ite(condition, then_term, else_term)
            }
            _ => self
                .apply_closure(terms, array, index)
                .unwrap_or_else(|| terms.make_select(array, index)),
        });
        self.select_cache.insert((array, index), result);
        result
    }

    /// Returns the equality of `left` and `right`, by extensionality if either is a closure that
    /// cannot be converted to stores.
    fn reduce_equality(&mut self, terms: &mut TermStore, left: Term, right: Term) -> Term {
        let sides = [left, right].map(|side| self.convert_to_stores(terms, side));
        match terms.sorts.get_kind(terms.get_sort(left)) {
            SortKind::Array(index_sort, _)
                if sides.iter().any(|&side| self.contains_lambda(terms, side)) =>
            {
                let index = terms.make_fresh_variable(index_sort);
                let [left, right] =
                    [left, right].map(|side| self.reduce_select(terms, side, index));
                let is_equal = ensure_stack(|| self.reduce_equality(terms, left, right));
                terms.make_forall(&[index], is_equal)
            }
            _ => terms.make_eq(sides[0], sides[1]),
        }
    }

    /// Replaces each closure in `term` that equals a chain of stores by that chain.
    fn convert_to_stores(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if !self.contains_lambda(terms, term) {
            return term;
        } else if let Some(&cached) = self.store_cache.get(&term) {
            return cached;
        }
        let result = match ensure_stack(|| self.convert_closure(terms, term)) {
            Some(stores) => stores,
            None => terms.map_args(term, |terms, arg| self.convert_to_stores(terms, arg)),
        };
        self.store_cache.insert(term, result);
        result
    }

    fn convert_closure(&mut self, terms: &mut TermStore, closure: Term) -> Option<Term> {
        let sort = terms.get_sort(closure);
        let SortKind::Array(index_sort, _) = terms.sorts.get_kind(sort) else { return None };
        let index = terms.make_fresh_variable(index_sort);
        let body = self.apply_closure(terms, closure, index)?;
        let body = self.convert_to_stores(terms, body);
        let mut splitter =
            IndexSplitter { index, store_indices: Vec::new(), cache: FxHashMap::default() };
        let default = splitter.compute_default(terms, body);
        let mut array = match (terms.get_op(default), terms.get_args(default)) {
            _ if !terms.contains_subterm(default, index) => terms.make_const_array(sort, default),
            (Op::Select, &[base, read_index])
                if read_index == index && !terms.contains_subterm(base, index) =>
            {
                base
            }
            _ => return None,
        };
        splitter.store_indices.sort_unstable();
        splitter.store_indices.dedup();
        for store_index in splitter.store_indices {
            let element = self.apply_closure(terms, closure, store_index)?;
            let element = self.convert_to_stores(terms, element);
            array = terms.make_store(array, store_index, element);
        }
        Some(array)
    }
}

/// Splits a lambda's body into the terms that `index` is compared with, and a default case.
struct IndexSplitter {
    index: Term,
    store_indices: Vec<Term>,
    cache: FxHashMap<Term, Term>,
}

impl IndexSplitter {
    /// Returns the value of `term` if `index` differs from all `store_indices`, which it extends.
    fn compute_default(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if !terms.has_variable(term) || terms.get_op(term) == Op::Exists {
            return term;
        } else if let Some(&cached) = self.cache.get(&term) {
            return cached;
        }
        let mut result = terms.map_args(term, |terms, arg| self.compute_default(terms, arg));
        match (terms.get_op(result), terms.get_args(result)) {
            (Op::Eq, _) => {
                if let Some(value) = terms.solve_for_variable(result, self.index) {
                    self.store_indices.push(value);
                    result = Term::FALSE;
                }
            }
            (Op::Select, &[mut array, index]) if index == self.index => {
                while terms.get_op(array) == Op::Store
                    && !terms.contains_subterm(terms.get_arg(array, 1), index)
                {
                    self.store_indices.push(terms.get_arg(array, 1));
                    array = terms.get_arg(array, 0);
                }
                result = terms.make_select(array, index);
            }
            _ => {}
        }
        self.cache.insert(term, result);
        result
    }
}
