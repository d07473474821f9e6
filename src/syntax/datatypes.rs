//! Datatype declarations, and terms with constructors, selectors, testers and `match`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ast::{Case, ConstructorDecl, DatatypeDecl, Expr, Name, Offset, Span, Symbol};
use super::elaborate::Application;
use super::error::{
    ArityError, DeclarationError, LimitError, SortContext, SymbolError, SyntaxError,
};
use super::lists::{LIST_DATATYPE_ID, find_list_constructor};
use super::scope::{DatatypeId, SymbolDefinition, UndoRecord};
use super::sorts::{ParametricConstructor, ParametricDatatype, SortDefinition, SortTemplate};
use super::{Elaborator, ScriptResult, limits, make_script_error};
use crate::term::{ConstructorId, Sort, Term};

impl Elaborator<'_> {
    /// Executes the `declare-datatypes` at `offset`, in the syntax of SMT-LIB 2.6 or the legacy
    /// one. `heads` has the names and arities in the former, and the sort parameters in the latter.
    pub fn declare_datatypes(
        &mut self,
        heads: &[(Name, Option<Span>)],
        bodies: &[DatatypeDecl],
        offset: Offset,
    ) -> ScriptResult<()> {
        match heads.iter().find(|(_, arity)| arity.is_none()) {
            None if !heads.is_empty() => self.declare_named_datatypes(heads, bodies, offset),
            Some((name, _)) if heads.iter().any(|(_, arity)| arity.is_some()) => make_script_error(
                name.offset,
                DeclarationError::MissingDatatypeArity { name: self.clone_name(*name) },
            ),
            _ => self.declare_legacy_datatypes(heads, bodies, offset),
        }
    }

    /// Declares datatypes in the syntax before SMT-LIB 2.6, such as
    /// `(declare-datatypes (T) ((List nil (cons (head T) (tail List)))))`.
    fn declare_legacy_datatypes(
        &mut self,
        heads: &[(Name, Option<Span>)],
        bodies: &[DatatypeDecl],
        offset: Offset,
    ) -> ScriptResult<()> {
        let parameters: &[Name] = &heads.iter().map(|&(name, _)| name).collect::<Vec<_>>();
        let mut names = Vec::new();
        let mut definitions = Vec::new();
        for body in bodies {
            let ([], [ConstructorDecl { name, fields: [] }, constructors @ ..]) =
                (body.parameters, body.constructors)
            else {
                return make_script_error(offset, DeclarationError::MissingDatatypeName);
            };
            names.push((*name, None));
            definitions.push(DatatypeDecl { parameters, constructors });
        }
        self.first_legacy_datatype = Some(self.scope.datatypes.next_idx());
        self.declare_named_datatypes(&names, &definitions, offset)
    }

    /// Declares the mutually recursive datatypes `names` with the definitions `bodies`, and checks
    /// that they are well-founded.
    pub fn declare_named_datatypes(
        &mut self,
        names: &[(Name, Option<Span>)],
        bodies: &[DatatypeDecl],
        offset: Offset,
    ) -> ScriptResult<()> {
        if names.len() != bodies.len() {
            return make_script_error(
                offset,
                ArityError::DatatypeDefinitions { expected: names.len(), found: bodies.len() },
            );
        }
        let (names, bodies): &(Vec<_>, Vec<_>) =
            &self.remove_unsupported_datatypes(names, bodies)?.into_iter().unzip();
        let first_id = self.scope.datatypes.next_idx();
        for (index, (&(name, arity_span), body)) in names.iter().zip(bodies).enumerate() {
            let arity = body.parameters.len();
            if let Some(span) = arity_span {
                let expected = self.source.parse_numeral(span)?;
                if expected != arity {
                    let error = ArityError::DatatypeParameters {
                        name: self.clone_name(name),
                        expected,
                        found: arity,
                    };
                    return make_script_error(name.offset, error);
                }
            }
            let template = SortTemplate::Datatype(
                first_id + index,
                (0..arity).map(SortTemplate::Parameter).collect(),
            );
            self.add_sort_definition(name, SortDefinition { arity, template })?;
        }
        for (&(name, _), body) in names.iter().zip(bodies) {
            let datatype = self.elaborate_datatype(name, body)?;
            self.scope.datatypes.push(Arc::new(datatype));
            self.scope.trail.push(UndoRecord::Datatype);
        }
        for (index, (&(name, _), body)) in names.iter().zip(bodies).enumerate() {
            // Well-foundedness does not depend on the sort arguments, so one instance is checked.
            let checkpoint = self.scope.create_checkpoint(self.terms);
            let sort = self.instantiate_datatype(
                first_id + index,
                vec![Sort::BOOL; body.parameters.len()],
                name.offset,
                0,
            )?;
            if self.terms.sorts.find_base_constructor(sort).is_none() {
                return make_script_error(
                    name.offset,
                    DeclarationError::IllFoundedDatatype { name: self.clone_name(name) },
                );
            }
            if !body.parameters.is_empty() {
                self.scope.restore_checkpoint(self.terms, checkpoint);
            }
        }
        Ok(())
    }

    fn elaborate_datatype(
        &mut self,
        name: Name,
        body: &DatatypeDecl,
    ) -> ScriptResult<ParametricDatatype> {
        let datatype_id = self.scope.datatypes.next_idx();
        let mut member_counts = body
            .constructors
            .iter()
            .map(|constructor| constructor.fields.len())
            .chain([body.constructors.len()]);
        if member_counts.any(|member_count| member_count > limits::MAX_DATATYPE_MEMBERS) {
            return make_script_error(
                name.offset,
                LimitError::DatatypeSize { name: self.clone_name(name) },
            );
        }
        let mut constructors = Vec::new();
        let datatype_template = SortTemplate::Datatype(datatype_id, [].into());
        for (constructor, constructor_index) in body.constructors.iter().zip(0..) {
            self.add_definition(
                constructor.name,
                SymbolDefinition::Constructor { datatype_id, constructor_index },
            )?;
            let mut fields = Vec::new();
            for ((field, sort), field_index) in constructor.fields.iter().zip(0..) {
                self.add_definition(
                    *field,
                    SymbolDefinition::Selector { datatype_id, constructor_index, field_index },
                )?;
                let template = self.elaborate_sort_template(sort, Some(body.parameters))?;
                self.check_theory_redefinition(
                    *field,
                    std::slice::from_ref(&datatype_template),
                    &template,
                )?;
                fields.push((self.source.get_name(field.symbol).clone(), template));
            }
            let parameters: Vec<SortTemplate> =
                fields.iter().map(|(_, sort)| sort.clone()).collect();
            self.check_theory_redefinition(constructor.name, &parameters, &datatype_template)?;
            let name = self.source.get_name(constructor.name.symbol).clone();
            constructors.push(ParametricConstructor { name, fields });
        }
        Ok(ParametricDatatype {
            name: self.source.get_name(name.symbol).clone(),
            arity: body.parameters.len(),
            constructors,
        })
    }

    pub(super) fn apply_constructor(
        &mut self,
        datatype_id: DatatypeId,
        index: u16,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        let datatype = self.scope.datatypes[datatype_id].clone();
        let templates = &datatype.constructors[usize::from(index)].fields;
        self.expect_arity(call, templates.len())?;
        let sort = match call.sort {
            Some(qualified_sort) => {
                self.expect_datatype_instance(datatype_id, qualified_sort, call.name)?
            }
            None => {
                let mut parameters = vec![None; datatype.arity];
                for ((_, template), &arg) in templates.iter().zip(&*call.args) {
                    self.infer_sort_parameters(template, self.terms.get_sort(arg), &mut parameters);
                }
                match parameters.into_iter().collect() {
                    Some(arguments) => {
                        self.instantiate_datatype(datatype_id, arguments, call.name.offset, 0)?
                    }
                    None => self.find_unique_instance(datatype_id, call.name)?,
                }
            }
        };
        let constructor_id = ConstructorId { sort, index };
        for field_index in 0..templates.len() {
            self.expect_sort(
                call,
                field_index,
                self.terms.sorts.get_constructor(constructor_id).fields[field_index].sort,
            )?;
        }
        Ok(self.terms.make_constructor(constructor_id, call.args))
    }

    /// Returns the only instance of `datatype_id`. It resolves an unqualified constructor `name`,
    /// such as `nil`, whose arguments do not determine its sort.
    fn find_unique_instance(&self, datatype_id: DatatypeId, name: Name) -> ScriptResult<Sort> {
        let mut instances =
            self.scope.datatype_ids.iter().filter(|&(_, &instance_of)| instance_of == datatype_id);
        match (instances.next(), instances.next()) {
            (Some((&sort, _)), None) => Ok(sort),
            _ => make_script_error(
                name.offset,
                SymbolError::Ambiguous { name: self.clone_name(name) },
            ),
        }
    }

    pub(super) fn apply_selector(
        &mut self,
        datatype_id: DatatypeId,
        index: u16,
        field_index: u16,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        self.expect_arity(call, 1)?;
        let sort = self.expect_datatype_instance(
            datatype_id,
            self.terms.get_sort(call.args[0]),
            call.name,
        )?;
        Ok(self.terms.make_selector(ConstructorId { sort, index }, field_index, call.args[0]))
    }

    pub(super) fn apply_tester(
        &mut self,
        constructor: Symbol,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        self.expect_arity(call, 1)?;
        let constructor_id =
            self.expect_constructor(Name { symbol: constructor, ..call.name }, call.args[0])?;
        Ok(self.terms.make_tester(constructor_id, call.args[0]))
    }

    /// Translates a `match` of `scrutinee` to nested `ite` terms over testers. `cases` must be
    /// exhaustive.
    pub(super) fn elaborate_match(
        &mut self,
        scrutinee: &Expr,
        cases: &[&Case],
    ) -> ScriptResult<Term> {
        let value = self.elaborate_term(scrutinee)?;
        let sort = self.terms.get_sort(value);
        if self.terms.sorts.get_datatype(sort).is_none() {
            return self.reject_sort(
                scrutinee.get_offset(),
                SortContext::MatchedTerm,
                "a datatype",
                sort,
            );
        }
        let mut unmatched: BTreeSet<u16> = self
            .terms
            .sorts
            .iter_constructors(sort)
            .map(|constructor_id| constructor_id.index)
            .collect();
        let mut conditions = Vec::new();
        let mut results = Vec::new();
        for case in cases {
            let constructor_name = (case.head).filter(|head| {
                case.fields.is_some() || self.find_constructor(head.symbol, sort).is_some()
            });
            let bindings: Vec<(Name, Term)> = if let Some(head) = constructor_name {
                let constructor_id = self.expect_constructor(head, value)?;
                let names = case.fields.unwrap_or(&[]);
                let fields = self.terms.make_all_selectors(constructor_id, value);
                if names.len() != fields.len() {
                    return make_script_error(
                        head.offset,
                        ArityError::PatternFields {
                            name: self.clone_name(head),
                            expected: fields.len(),
                            found: names.len(),
                        },
                    );
                }
                unmatched.remove(&constructor_id.index);
                conditions.push(if unmatched.is_empty() {
                    Term::TRUE
                } else {
                    self.terms.make_tester(constructor_id, value)
                });
                names.iter().zip(fields).filter_map(|(&name, field)| Some((name?, field))).collect()
            } else {
                unmatched.clear();
                conditions.push(Term::TRUE);
                case.head.map(|name| (name, value)).into_iter().collect()
            };
            results.push(self.elaborate_with_bindings(&bindings, &case.body)?);
        }
        if let Some(&index) = unmatched.first() {
            let name = &self.terms.sorts.get_constructor(ConstructorId { sort, index }).name;
            return make_script_error(
                scrutinee.get_offset(),
                SyntaxError::NonExhaustiveMatch { constructor: name.clone() },
            );
        }
        let sort = self.get_common_sort(&results);
        let mut ite_chain = None;
        for ((case, condition), result) in cases.iter().zip(conditions).zip(results).rev() {
            let result =
                self.coerce_term(result, sort, case.body.get_offset(), || SortContext::MatchCase)?;
            ite_chain = Some(
                ite_chain
                    .map_or(result, |otherwise| self.terms.make_ite(condition, result, otherwise)),
            );
        }
        Ok(ite_chain.expect("an exhaustive match has at least one case"))
    }

    fn find_constructor(&self, symbol: Symbol, sort: Sort) -> Option<ConstructorId> {
        let expected_id = *self.scope.datatype_ids.get(&sort)?;
        if expected_id == LIST_DATATYPE_ID {
            return find_list_constructor(self.source.get_name(symbol))
                .map(|index| ConstructorId { sort, index });
        }
        self.scope.get_entry(symbol).definitions.iter().find_map(|definition| match *definition {
            SymbolDefinition::Constructor { datatype_id, constructor_index: index }
                if datatype_id == expected_id =>
            {
                Some(ConstructorId { sort, index })
            }
            _ => None,
        })
    }

    fn expect_constructor(&self, name: Name, value: Term) -> ScriptResult<ConstructorId> {
        let sort = self.terms.get_sort(value);
        match self.find_constructor(name.symbol, sort) {
            Some(constructor_id) => Ok(constructor_id),
            None => {
                let error = SymbolError::UnknownConstructor {
                    name: self.clone_name(name),
                    sort: self.format_sort(sort),
                };
                make_script_error(name.offset, error)
            }
        }
    }

    /// Returns `sort` if it is an instance of `datatype_id`, the datatype of the function `name`.
    pub(super) fn expect_datatype_instance(
        &self,
        datatype_id: DatatypeId,
        sort: Sort,
        name: Name,
    ) -> ScriptResult<Sort> {
        if self.scope.datatype_ids.get(&sort) == Some(&datatype_id) {
            return Ok(sort);
        }
        let context = SortContext::Application { function: self.clone_name(name) };
        self.reject_sort(name.offset, context, &self.scope.datatypes[datatype_id].name, sort)
    }
}
