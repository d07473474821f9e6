//! Elaboration: resolves symbols, checks sorts and translates expressions to terms.
//!
//! `let` and `define-fun` are expanded by substitution, and an Int is coerced where a Real is
//! expected. Scoping uses shallow binding: a symbol's entry holds its innermost local binding, and
//! the shadowed one is restored on exit from the binder, also after an error.

use std::sync::Arc;

use super::ast::{Attribute, Expr, Form, Name, Offset, QualifiedName, SortExpr, Symbol};
use super::ctl::Placeholders;
use super::error::{ArityError, DeclarationError, LimitError, SortContext, SortError, SymbolError};
use super::extensions::Extension;
use super::lists::make_list_datatype;
use super::scope::{DatatypeId, SymbolDefinition, SymbolEntry, UndoRecord};
use super::sorts::find_builtin_sort;
use super::source::check_literal_length;
use super::theory::BuiltinFunction;
use super::unsupported::reject_unsupported_use;
use super::{Scope, ScriptError, ScriptResult, SourceBuffer, make_script_error};
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{FunctionId, Op, Sort, Term, TermList, TermStore};

/// The ticks charged for each application, and for each term that a macro expansion creates.
pub(super) const TICKS_PER_TERM: u64 = 16;

/// Elaborates the sorts, terms and declarations of one command.
pub struct Elaborator<'s> {
    pub(super) source: &'s SourceBuffer,
    pub(super) scope: &'s mut Scope,
    pub terms: &'s mut TermStore,
    /// The first datatype of a declaration in the syntax before SMT-LIB 2.6, in which recursive
    /// references omit the sort parameters.
    pub(super) first_legacy_datatype: Option<DatatypeId>,
    /// `Some` during the elaboration of a temporal formula.
    pub(super) temporal_placeholders: Option<Placeholders>,
}

/// A function application whose operands `exprs` have been elaborated to `args`.
pub(super) struct Application<'c> {
    pub name: Name,
    /// The result sort that `(as name sort)` specifies.
    pub sort: Option<Sort>,
    pub exprs: &'c [Expr<'c>],
    pub args: &'c mut [Term],
}

impl<'s> Elaborator<'s> {
    /// Returns an elaborator over `scope`, which gains an entry for each new symbol of `source`.
    pub fn new(
        source: &'s SourceBuffer,
        scope: &'s mut Scope,
        terms: &'s mut TermStore,
    ) -> Elaborator<'s> {
        if scope.datatypes.is_empty() {
            scope.datatypes.push(make_list_datatype());
        }
        for symbol_index in scope.entries.len()..source.get_symbol_count() {
            let name = source.get_name(Symbol(symbol_index as u32));
            scope.entries.push(SymbolEntry {
                builtin: BuiltinFunction::from_name(source.resolve_theory_alias(name)),
                sort: find_builtin_sort(name),
                ..SymbolEntry::default()
            });
        }
        Elaborator {
            source,
            scope,
            terms,
            first_legacy_datatype: None,
            temporal_placeholders: None,
        }
    }

    /// Returns the term of the top-level expression `expr`, with its lambdas eliminated.
    pub fn elaborate_root(&mut self, expr: &Expr) -> ScriptResult<Term> {
        let term = self.elaborate_term(expr)?;
        self.eliminate_lambdas(term, expr.get_offset())
    }

    /// Returns the term of the top-level expression `expr`, which must be Boolean.
    pub fn elaborate_formula(&mut self, expr: &Expr) -> ScriptResult<Term> {
        let term = self.elaborate_root(expr)?;
        self.coerce_term(term, Sort::BOOL, expr.get_offset(), || SortContext::Formula)
    }

    /// Returns the function that `expr` names, if it has parameters and is not overloaded.
    pub fn resolve_function_name(&self, expr: &Expr) -> Option<FunctionId> {
        let Expr::Name(name) = expr else { return None };
        match self.scope.get_entry(name.symbol).definitions[..] {
            [SymbolDefinition::Function(function_id)]
                if !self.terms.get_function(function_id).parameters.is_empty() =>
            {
                Some(function_id)
            }
            _ => None,
        }
    }

    /// Declares the function `name` with the sorts `parameters` and `result`, which defaults to
    /// Bool.
    pub fn declare_function(
        &mut self,
        name: Name,
        parameters: &[SortExpr],
        result: Option<&SortExpr>,
    ) -> ScriptResult<()> {
        let parameters: Vec<Sort> =
            parameters.iter().map(|sort| self.elaborate_sort(sort)).collect::<ScriptResult<_>>()?;
        let result = result.map_or(Ok(Sort::BOOL), |result| self.elaborate_sort(result))?;
        let function_id = self.terms.declare_function(
            self.source.get_name(name.symbol).clone(),
            &parameters,
            result,
        );
        self.add_definition(name, SymbolDefinition::Function(function_id))
    }

    /// Defines `name` as a macro that expands to `body`.
    pub fn define_function(
        &mut self,
        name: Name,
        parameters: &[(Name, SortExpr)],
        result: &SortExpr,
        body: &Expr,
    ) -> ScriptResult<()> {
        let result = self.elaborate_sort(result)?;
        let (variables, term) = self.elaborate_with_binders(parameters, body)?;
        let term = self.coerce_function_body(name, term, result, body.get_offset())?;
        self.add_definition(name, SymbolDefinition::Macro(variables.into(), term))
    }

    /// Adds `definition` to the overloads of `name`. Fails if it conflicts with an existing
    /// definition or a theory function.
    pub(super) fn add_definition(
        &mut self,
        name: Name,
        definition: SymbolDefinition,
    ) -> ScriptResult<()> {
        self.scope.shadow_redeclarable_definitions(name.symbol);
        let entry = self.scope.get_entry(name.symbol);
        if entry.builtin.is_some_and(BuiltinFunction::is_core)
            || entry.definitions.iter().any(|existing| self.is_duplicate(existing, &definition))
        {
            return make_script_error(
                name.offset,
                DeclarationError::DuplicateSymbol { name: self.clone_name(name) },
            );
        }
        if entry.builtin.is_some() {
            self.check_function_signature(name, &definition)?;
        }
        if matches!(
            definition,
            SymbolDefinition::Macro(..)
                | SymbolDefinition::Variable(_)
                | SymbolDefinition::Unsupported(_)
        ) {
            self.terms.add_macro_name(self.source.get_name(name.symbol).clone());
        }
        self.scope.get_entry_mut(name.symbol).definitions.push(definition);
        self.scope.trail.push(UndoRecord::Definition(name.symbol));
        Ok(())
    }

    /// Returns the term of `expr`, which may still contain lambda closures.
    #[inline]
    pub fn elaborate_term(&mut self, expr: &Expr) -> ScriptResult<Term> {
        match *expr {
            Expr::Name(name) => match self.scope.get_entry(name.symbol).local_binding {
                Some(bound_term) => Ok(bound_term),
                None => self.elaborate_call(name, None, &[]),
            },
            Expr::Literal(literal) => self.source.parse_constant(self.terms, literal),
            Expr::Compound(_, form) => ensure_stack(|| self.elaborate_compound(form)),
        }
    }

    fn elaborate_compound(&mut self, form: &Form) -> ScriptResult<Term> {
        match form {
            Form::Call(name, args) => self.elaborate_call(*name, None, args),
            Form::QualifiedCall(head, args) => self.elaborate_qualified_call(head, args),
            Form::Let(bindings, body) => {
                let elaborate_binding =
                    |(name, value): &(Name, Expr)| Ok((*name, self.elaborate_term(value)?));
                let bindings: Vec<_> =
                    bindings.iter().map(elaborate_binding).collect::<ScriptResult<_>>()?;
                self.elaborate_with_bindings(&bindings, body)
            }
            Form::Forall(binders, body) | Form::Exists(binders, body) => {
                let (variables, term) = self.elaborate_with_binders(binders, body)?;
                let term = self.coerce_term(term, Sort::BOOL, body.get_offset(), || {
                    SortContext::QuantifierBody
                })?;
                Ok(match form {
                    Form::Forall(..) => self.terms.make_forall(&variables, term),
                    _ => self.terms.make_exists(&variables, term),
                })
            }
            Form::Lambda(lambda, args) => self.elaborate_lambda(lambda, args),
            Form::Match(scrutinee, cases) => self.elaborate_match(scrutinee, cases),
            Form::Annotated(body, attributes) => self.elaborate_annotation(body, attributes),
        }
    }

    fn elaborate_annotation(
        &mut self,
        body: &Expr,
        attributes: &[Attribute],
    ) -> ScriptResult<Term> {
        let term = self.elaborate_term(body)?;
        for name in self.source.iter_labels(attributes) {
            // `:named` defines a symbol only for a closed term; otherwise the name is only a label.
            if self.get_free_variables(term).is_empty() {
                self.add_definition(name, SymbolDefinition::Macro([].into(), term))?;
            }
        }
        Ok(term)
    }

    /// Elaborates `body` with each name in `bindings` bound to its term.
    pub(super) fn elaborate_with_bindings(
        &mut self,
        bindings: &[(Name, Term)],
        body: &Expr,
    ) -> ScriptResult<Term> {
        let shadow_binding = |&(name, term): &(Name, Term)| {
            self.scope.get_entry_mut(name.symbol).local_binding.replace(term)
        };
        let shadowed_bindings: Vec<Option<Term>> = bindings.iter().map(shadow_binding).collect();
        let is_overwritten = |(name, term): &&(Name, Term)| {
            self.scope.get_entry(name.symbol).local_binding != Some(*term)
        };
        let result = match bindings.iter().find(is_overwritten) {
            Some((name, _)) => make_script_error(
                name.offset,
                DeclarationError::DuplicateBinding { name: self.clone_name(*name) },
            ),
            None => self.elaborate_term(body),
        };
        for ((name, _), previous) in bindings.iter().zip(shadowed_bindings).rev() {
            self.scope.get_entry_mut(name.symbol).local_binding = previous;
        }
        result
    }

    /// Elaborates `body` with a variable for each of `binders`. Returns the variables and the term.
    pub(super) fn elaborate_with_binders(
        &mut self,
        binders: &[(Name, SortExpr)],
        body: &Expr,
    ) -> ScriptResult<(Vec<Term>, Term)> {
        let sorts: Vec<Sort> = binders
            .iter()
            .map(|(_, sort)| self.elaborate_sort(sort))
            .collect::<ScriptResult<_>>()?;
        let mut outermost_symbols = Vec::with_capacity(binders.len());
        let mut bindings = Vec::with_capacity(binders.len());
        for (&(name, _), sort) in binders.iter().zip(sorts) {
            let entry = self.scope.get_entry_mut(name.symbol);
            // Under a quantifier of the same name, a `let` may still refer to the outer variable,
            // so reusing the cached variable would capture it.
            let variable = if std::mem::replace(&mut entry.is_quantified, true) {
                self.terms.make_named_variable(Some(self.clone_name(name)), sort)
            } else {
                outermost_symbols.push(name.symbol);
                self.intern_variable(name, sort)
            };
            bindings.push((name, variable));
        }
        let term = self.elaborate_with_bindings(&bindings, body);
        for symbol in outermost_symbols {
            self.scope.get_entry_mut(symbol).is_quantified = false;
        }
        Ok((bindings.into_iter().map(|(_, variable)| variable).collect(), term?))
    }

    /// Returns the cached variable for `name` and `sort`, which is created on first use.
    fn intern_variable(&mut self, name: Name, sort: Sort) -> Term {
        let cached_variables = &self.scope.get_entry(name.symbol).cached_variables;
        if let Some(&(_, variable)) =
            cached_variables.iter().find(|&&(cached_sort, _)| cached_sort == sort)
        {
            return variable;
        }
        let variable = self.terms.make_named_variable(Some(self.clone_name(name)), sort);
        self.scope.get_entry_mut(name.symbol).cached_variables.push((sort, variable));
        self.scope.trail.push(UndoRecord::Variable(name.symbol));
        variable
    }

    pub(super) fn elaborate_operands(&mut self, exprs: &[Expr]) -> ScriptResult<TermList> {
        let mut args = TermList::with_capacity(exprs.len());
        for expr in exprs {
            args.push(self.elaborate_term(expr)?);
        }
        Ok(args)
    }

    fn elaborate_qualified_call(
        &mut self,
        head: &QualifiedName,
        exprs: &[Expr],
    ) -> ScriptResult<Term> {
        let sort = head.sort.as_ref().map(|sort| self.elaborate_sort(sort)).transpose()?;
        let term = if head.indices.is_empty() {
            self.elaborate_call(head.name, sort, exprs)?
        } else {
            let args = &mut self.elaborate_operands(exprs)?;
            self.apply_indexed_function(
                head.indices,
                &mut Application { name: head.name, sort, exprs, args },
            )?
        };
        self.coerce_application(term, head.name, sort)
    }

    /// Coerces `term`, an application of `name`, to the `sort` of `(as name sort)`, if given.
    #[inline]
    fn coerce_application(
        &mut self,
        term: Term,
        name: Name,
        sort: Option<Sort>,
    ) -> ScriptResult<Term> {
        let Some(sort) = sort else { return Ok(term) };
        let source = self.source;
        self.coerce_term(term, sort, name.offset, || SortContext::Application {
            function: source.get_name(name.symbol).clone(),
        })
    }

    fn elaborate_call(
        &mut self,
        name: Name,
        sort: Option<Sort>,
        exprs: &[Expr],
    ) -> ScriptResult<Term> {
        let call =
            &mut Application { name, sort, exprs, args: &mut self.elaborate_operands(exprs)? };
        self.source.charge_ticks(TICKS_PER_TERM)?;
        self.terms.enable_constant_limit();
        let term = self.resolve_application(call);
        match self.terms.disable_constant_limit() {
            Ok(()) => term,
            Err(error) => make_script_error(name.offset, LimitError::ConstantSize(error)),
        }
    }

    #[inline]
    fn resolve_application(&mut self, call: &mut Application) -> ScriptResult<Term> {
        if self.temporal_placeholders.is_some()
            && let Some(placeholder) = self.apply_temporal_operator(call)?
        {
            return Ok(placeholder);
        }
        let entry = self.scope.get_entry(call.name.symbol);
        match (entry.local_binding, &entry.definitions[..], entry.builtin) {
            (Some(bound_term), ..) if call.exprs.is_empty() => Ok(bound_term),
            (_, [], Some(builtin)) => self.apply_builtin(builtin, call),
            (_, [], None) => self.apply_undeclared_symbol(call),
            (_, [unique_match], None) => self
                .apply_definition(unique_match.clone(), call)
                .and_then(|term| self.coerce_application(term, call.name, call.sort))
                .or_else(|error| self.retry_as_extension(call, error)),
            (_, definitions, builtin) => self
                .resolve_overload(self.select_overloads(definitions, call.args), builtin, call)
                .and_then(|term| self.coerce_application(term, call.name, call.sort))
                .or_else(|error| self.retry_as_extension(call, error)),
        }
    }

    /// Applies the only one of `definitions` that matches the operands of `call`. A matching
    /// declaration shadows the theory function `builtin`.
    fn resolve_overload(
        &mut self,
        definitions: Vec<SymbolDefinition>,
        builtin: Option<BuiltinFunction>,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        let mut try_definition = |definition| {
            self.apply_definition(
                definition,
                &mut Application { args: &mut call.args.to_vec(), ..*call },
            )
        };
        let mut results: Vec<ScriptResult<Term>> =
            definitions.into_iter().map(&mut try_definition).collect();
        // An unsupported declaration also shadows a theory function, and its error takes
        // precedence.
        let unsupported_index = results
            .iter()
            .position(|term| term.as_ref().is_err_and(ScriptError::is_unsupported_use));
        let builtin = builtin.filter(|_| unsupported_index.is_none());
        let has_result_sort =
            |term: &&Term| call.sort.is_none_or(|sort| sort == self.terms.get_sort(**term));
        match (&results.iter().flatten().filter(has_result_sort).collect::<Vec<_>>()[..], builtin) {
            ([unique_match], _) => Ok(**unique_match),
            ([], Some(builtin)) => self.apply_builtin(builtin, call),
            ([], None) => {
                self.reject_function_overloads(call)?;
                results.swap_remove(unsupported_index.unwrap_or(0))
            }
            _ => make_script_error(
                call.name.offset,
                SymbolError::Ambiguous { name: self.clone_name(call.name) },
            ),
        }
    }

    fn apply_definition(
        &mut self,
        definition: SymbolDefinition,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        match definition {
            SymbolDefinition::Function(function_id) => {
                self.expect_parameter_sorts(
                    call,
                    &self.terms.get_function(function_id).parameters.clone(),
                )?;
                Ok(self.terms.make_app(Op::Apply(function_id), call.args))
            }
            SymbolDefinition::Macro(parameters, body) => {
                self.expect_parameter_sorts(call, &parameters)?;
                if *parameters == *call.args {
                    return Ok(body);
                }
                let initial_term_count = self.terms.get_term_count();
                let expanded = self.terms.substitute_variables(body, &parameters, call.args);
                self.source.charge_ticks(
                    (self.terms.get_term_count() - initial_term_count) as u64 * TICKS_PER_TERM,
                )?;
                Ok(expanded)
            }
            SymbolDefinition::Unsupported(cause) => reject_unsupported_use(call.name, cause),
            SymbolDefinition::Variable(variable) => self.expect_arity(call, 0).map(|()| variable),
            SymbolDefinition::Constructor { datatype_id, constructor_index } => {
                self.apply_constructor(datatype_id, constructor_index, call)
            }
            SymbolDefinition::Selector { datatype_id, constructor_index, field_index } => {
                self.apply_selector(datatype_id, constructor_index, field_index, call)
            }
        }
    }

    /// Resolves the undeclared symbols that Z3 accepts: negative numerals such as `-1`, testers
    /// such as `is-nil`, legacy names of connectives, and extensions.
    fn apply_undeclared_symbol(&mut self, call: &mut Application) -> ScriptResult<Term> {
        let name_text = self.source.get_name(call.name.symbol);
        if let Some(digits) = name_text.strip_prefix('-')
            && let Some(value) =
                Rational::from_decimal(check_literal_length(call.name.offset, digits)?)
            && call.args.is_empty()
        {
            Ok(self
                .terms
                .make_numeral(-&value, if digits.contains('.') { Sort::REAL } else { Sort::INT }))
        } else if let Some(constructor) =
            name_text.strip_prefix("is-").and_then(|name| self.source.find_symbol(name))
        {
            self.apply_tester(constructor, call)
        } else if let Some(builtin) = BuiltinFunction::from_legacy_name(name_text) {
            self.apply_builtin(builtin, call)
        } else if let Some(extension) = Extension::from_name(name_text) {
            self.apply_extension(extension, call)
        } else if self.scope.get_entry(call.name.symbol).local_binding.is_some() {
            make_script_error(
                call.name.offset,
                SymbolError::VariableApplied { name: name_text.clone() },
            )
        } else {
            make_script_error(call.name.offset, SymbolError::Undeclared { name: name_text.clone() })
        }
    }

    /// Fails unless `call` has exactly `arity` arguments.
    pub(super) fn expect_arity(&self, call: &Application, arity: usize) -> ScriptResult<()> {
        if call.args.len() == arity {
            return Ok(());
        }
        let name = self.clone_name(call.name);
        make_script_error(
            call.name.offset,
            ArityError::Arguments { name, expected: arity, found: call.args.len() },
        )
    }

    fn expect_parameter_sorts(
        &mut self,
        call: &mut Application,
        parameters: &[Term],
    ) -> ScriptResult<()> {
        self.expect_arity(call, parameters.len())?;
        for (arg_index, &parameter) in parameters.iter().enumerate() {
            self.expect_sort(call, arg_index, self.terms.get_sort(parameter))?;
        }
        Ok(())
    }

    /// Coerces the argument of `call` at `arg_index` to `sort`, or fails.
    #[inline]
    pub(super) fn expect_sort(
        &mut self,
        call: &mut Application,
        arg_index: usize,
        sort: Sort,
    ) -> ScriptResult<()> {
        if self.terms.get_sort(call.args[arg_index]) != sort {
            let function = self.source.get_name(call.name.symbol);
            let get_context =
                || SortContext::Argument { function: function.clone(), index: arg_index };
            call.args[arg_index] = self.coerce_term(
                call.args[arg_index],
                sort,
                call.exprs[arg_index].get_offset(),
                get_context,
            )?;
        }
        Ok(())
    }

    /// Returns the sort of the first of `operands`, or Real if they mix Int and Real.
    pub(super) fn get_common_sort(&self, operands: &[Term]) -> Sort {
        match self.terms.get_sort(operands[0]) {
            Sort::INT if operands.iter().any(|&term| self.terms.get_sort(term) == Sort::REAL) => {
                Sort::REAL
            }
            sort => sort,
        }
    }

    /// Returns `term` with `expected_sort`, converted from Int to Real if necessary. Any other
    /// mismatch is an error at `offset`, in the context that `get_context` returns.
    pub(super) fn coerce_term(
        &mut self,
        term: Term,
        expected_sort: Sort,
        offset: Offset,
        get_context: impl FnOnce() -> SortContext,
    ) -> ScriptResult<Term> {
        match (self.terms.get_sort(term), expected_sort) {
            (actual_sort, _) if actual_sort == expected_sort => Ok(term),
            (Sort::INT, Sort::REAL) => Ok(self.terms.make_to_real(term)),
            (actual_sort, _) => self.reject_sort(
                offset,
                get_context(),
                &self.format_sort(expected_sort),
                actual_sort,
            ),
        }
    }

    /// Coerces `body`, the definition of the function `name`, to `result_sort`.
    pub(super) fn coerce_function_body(
        &mut self,
        name: Name,
        body: Term,
        result_sort: Sort,
        offset: Offset,
    ) -> ScriptResult<Term> {
        let function = self.source.get_name(name.symbol);
        self.coerce_term(body, result_sort, offset, || SortContext::FunctionBody {
            function: function.clone(),
        })
    }

    /// Reports that argument `arg_index` of `call` is not in the `expected` class of sorts.
    pub(super) fn reject_argument_sort<T>(
        &self,
        call: &Application,
        arg_index: usize,
        expected: &str,
    ) -> ScriptResult<T> {
        let context =
            SortContext::Argument { function: self.clone_name(call.name), index: arg_index };
        let actual_sort = self.terms.get_sort(call.args[arg_index]);
        self.reject_sort(call.exprs[arg_index].get_offset(), context, expected, actual_sort)
    }

    /// Reports a sort mismatch at `offset`. `expected` describes a sort or a class of sorts.
    #[cold]
    pub(super) fn reject_sort<T>(
        &self,
        offset: Offset,
        context: SortContext,
        expected: &str,
        actual_sort: Sort,
    ) -> ScriptResult<T> {
        let error = SortError::Mismatch {
            context,
            expected: expected.into(),
            found: self.format_sort(actual_sort),
        };
        make_script_error(offset, error)
    }

    /// Returns a shared copy of the text of `name`.
    pub(super) fn clone_name(&self, name: Name) -> Arc<str> {
        self.source.get_name(name.symbol).clone()
    }
}
