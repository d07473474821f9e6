//! Sort expressions, aliases, and the instances of parametric datatypes.

use std::sync::Arc;

use super::ast::{Literal, LiteralKind, Name, Offset, SExpr, SortExpr};
use super::elaborate::TICKS_PER_TERM;
use super::error::{ArityError, DeclarationError, LimitError, SymbolError, SyntaxError};
use super::scope::{DatatypeId, UndoRecord};
use super::source::check_bit_width;
use super::unsupported::reject_unsupported_use;
use super::{Elaborator, ScriptError, ScriptResult, limits, make_script_error};
use crate::stack::ensure_stack;
use crate::term::{Constructor, Field, NamingScheme, Sort, SortKind, TermPrinter};

/// A sort that may have parameters.
#[derive(Clone, Debug)]
pub(super) enum SortTemplate {
    Ground(Sort),
    Parameter(usize),
    /// The index sorts, followed by the element sort.
    Array(Arc<[SortTemplate]>),
    Datatype(DatatypeId, Arc<[SortTemplate]>),
}

#[derive(Clone, Debug)]
pub(super) struct SortDefinition {
    pub arity: usize,
    pub template: SortTemplate,
}

/// A declared datatype. Each list of sort arguments instantiates it to a distinct sort.
pub(super) struct ParametricDatatype {
    pub name: Arc<str>,
    pub arity: usize,
    pub constructors: Vec<ParametricConstructor>,
}

pub(super) struct ParametricConstructor {
    pub name: Arc<str>,
    pub fields: Vec<(Arc<str>, SortTemplate)>,
}

impl SortTemplate {
    fn substitute_parameters(&self, arguments: &[SortTemplate]) -> SortTemplate {
        let substitute_all = |children: &[SortTemplate]| {
            children
                .iter()
                .map(|child| ensure_stack(|| child.substitute_parameters(arguments)))
                .collect()
        };
        match self {
            SortTemplate::Ground(_) => self.clone(),
            SortTemplate::Parameter(parameter_index) => arguments[*parameter_index].clone(),
            SortTemplate::Array(children) => SortTemplate::Array(substitute_all(children)),
            SortTemplate::Datatype(datatype_id, children) => {
                SortTemplate::Datatype(*datatype_id, substitute_all(children))
            }
        }
    }
}

impl Elaborator<'_> {
    /// Returns the ground sort that `sort` denotes, and instantiates the datatypes in it.
    #[inline]
    pub fn elaborate_sort(&mut self, sort: &SortExpr) -> ScriptResult<Sort> {
        match self.elaborate_sort_template(sort, None)? {
            SortTemplate::Ground(ground) => Ok(ground),
            template => self.instantiate_template(&template, &[], sort.get_head().offset, 0),
        }
    }

    /// Defines `name` as an alias for `body`, with the sort parameters `parameters`.
    pub fn define_sort(
        &mut self,
        name: Name,
        parameters: &[Name],
        body: &SortExpr,
    ) -> ScriptResult<()> {
        let template = match parameters {
            [] => SortTemplate::Ground(self.elaborate_sort(body)?),
            _ => self.elaborate_sort_template(body, Some(parameters))?,
        };
        self.add_sort_definition(name, SortDefinition { arity: parameters.len(), template })
    }

    pub(super) fn add_sort_definition(
        &mut self,
        name: Name,
        definition: SortDefinition,
    ) -> ScriptResult<()> {
        self.scope.shadow_redeclarable_sort(name.symbol);
        let entry = self.scope.get_entry_mut(name.symbol);
        if entry.sort.is_some() || entry.unsupported_sort.is_some() {
            return make_script_error(
                name.offset,
                DeclarationError::DuplicateSort { name: self.clone_name(name) },
            );
        }
        entry.sort = Some(definition);
        self.scope.trail.push(UndoRecord::Sort(name.symbol));
        Ok(())
    }

    /// Returns the template of `sort` over the sort parameters `parameters`. These are `None`
    /// outside a sort declaration, where the arguments are instantiated immediately.
    pub(super) fn elaborate_sort_template(
        &mut self,
        sort: &SortExpr,
        parameters: Option<&[Name]>,
    ) -> ScriptResult<SortTemplate> {
        let (name, args) = match *sort {
            SortExpr::Name(name) => (name, &[][..]),
            SortExpr::Applied(&(name, args)) => (name, args),
            SortExpr::Indexed(&(name, indices)) => {
                return self.elaborate_indexed_sort(name, indices);
            }
        };
        let parameter = parameters
            .and_then(|names| names.iter().position(|parameter| parameter.symbol == name.symbol));
        let name_text = self.source.get_name(name.symbol);
        let is_predefined = |predefined: &str| {
            &**name_text == predefined
                && self.scope.get_entry(name.symbol).unsupported_sort.is_none()
        };
        let SortDefinition { arity, template } =
            match (parameter, &self.scope.get_entry(name.symbol).sort) {
                (Some(parameter_index), _) => {
                    SortDefinition { arity: 0, template: SortTemplate::Parameter(parameter_index) }
                }
                (None, Some(_)) if args.len() > 2 && &**name_text == "Array" => {
                    let children = (0..args.len()).map(SortTemplate::Parameter).collect();
                    SortDefinition { arity: args.len(), template: SortTemplate::Array(children) }
                }
                (None, Some(definition)) => definition.clone(),
                (None, None) if is_predefined("List") => self.declare_list_sort(name)?,
                (None, None) if is_predefined("Set") => {
                    let children = [SortTemplate::Parameter(0), SortTemplate::Ground(Sort::BOOL)];
                    SortDefinition { arity: 1, template: SortTemplate::Array(children.into()) }
                }
                (None, None) => {
                    return match &self.scope.get_entry(name.symbol).unsupported_sort {
                        Some(cause) => reject_unsupported_use(name, cause.clone()),
                        None => make_script_error(
                            name.offset,
                            SymbolError::UnknownSort { name: name_text.clone() },
                        ),
                    };
                }
            };
        let has_implicit_parameters = |&first_id: &DatatypeId| match template {
            SortTemplate::Datatype(datatype_id, _) => datatype_id >= first_id,
            _ => false,
        };
        if args.is_empty()
            && self.first_legacy_datatype.as_ref().is_some_and(has_implicit_parameters)
        {
            return Ok(template);
        } else if args.len() != arity {
            return make_script_error(
                name.offset,
                ArityError::SortArguments {
                    name: name_text.clone(),
                    expected: arity,
                    found: args.len(),
                },
            );
        } else if args.is_empty() {
            return Ok(template);
        }
        let elaborate_argument = |arg| match parameters {
            None => ensure_stack(|| self.elaborate_sort(arg)).map(SortTemplate::Ground),
            Some(_) => ensure_stack(|| self.elaborate_sort_template(arg, parameters)),
        };
        let applied = template.substitute_parameters(
            &args.iter().map(elaborate_argument).collect::<ScriptResult<Vec<_>>>()?,
        );
        self.check_sort_size(&applied, name.offset).map(|()| applied)
    }

    /// Fails at `offset` if `template` has more than `MAX_SORT_SIZE` nodes. Each alias definition
    /// can double the size of a sort.
    pub(super) fn check_sort_size(
        &self,
        template: &SortTemplate,
        offset: Offset,
    ) -> ScriptResult<()> {
        let mut worklist = vec![template.clone()];
        for _ in 0..=limits::MAX_SORT_SIZE {
            match worklist.pop() {
                None => return Ok(()),
                Some(SortTemplate::Parameter(_)) => {}
                Some(SortTemplate::Ground(sort)) => worklist
                    .extend(self.get_sort_arguments(sort).into_iter().map(SortTemplate::Ground)),
                Some(SortTemplate::Array(children) | SortTemplate::Datatype(_, children)) => {
                    worklist.extend_from_slice(&children)
                }
            }
        }
        make_script_error(offset, LimitError::SortSize)
    }

    /// Returns the index and element sorts of an array, or the sort arguments of a datatype.
    pub(super) fn get_sort_arguments(&self, sort: Sort) -> Vec<Sort> {
        match (self.terms.sorts.get_kind(sort), self.terms.sorts.get_datatype(sort)) {
            (SortKind::Array(index, element), _) => {
                match self.terms.sorts.get_index_components(index) {
                    Some(components) => [components, &[element]].concat(),
                    None => vec![index, element],
                }
            }
            (_, datatype) => {
                datatype.map(|datatype| datatype.arguments.clone()).unwrap_or_default()
            }
        }
    }

    /// Returns the index sort of an array with the indices `components`: a tuple if there are
    /// several.
    pub(super) fn make_index_sort(
        &mut self,
        components: &[Sort],
        offset: Offset,
    ) -> ScriptResult<Sort> {
        match *components {
            [index] => Ok(index),
            _ if components.len() > limits::MAX_SORT_SIZE => {
                make_script_error(offset, LimitError::SortSize)
            }
            _ => Ok(self.terms.sorts.make_index_tuple(components)),
        }
    }

    fn elaborate_indexed_sort(
        &mut self,
        name: Name,
        indices: &[SExpr],
    ) -> ScriptResult<SortTemplate> {
        let name_text = self.source.get_name(name.symbol);
        if &**name_text != "BitVec" {
            return make_script_error(
                name.offset,
                SymbolError::UnknownSort { name: name_text.clone() },
            );
        }
        let [width] = self.parse_numeral_indices(name, indices)?;
        Ok(SortTemplate::Ground(
            self.terms.sorts.make_bv_sort(check_bit_width(name.offset, width.into())?),
        ))
    }

    /// Returns the values of the `indices` of `(_ name …)`, which must be `N` numerals.
    pub(super) fn parse_numeral_indices<const N: usize>(
        &self,
        name: Name,
        indices: &[SExpr],
    ) -> ScriptResult<[u32; N]> {
        let make_error = || {
            ScriptError::new(
                name.offset,
                SyntaxError::InvalidIndices { name: self.clone_name(name), expected_count: N },
            )
        };
        let mut values = [0; N];
        for (value, index) in values.iter_mut().zip(indices) {
            let SExpr::Literal(Literal { kind: LiteralKind::Numeral, span }) = index else {
                return Err(make_error());
            };
            *value = self.source.parse_numeral(*span)?;
        }
        if indices.len() == N { Ok(values) } else { Err(make_error()) }
    }

    fn instantiate_template(
        &mut self,
        template: &SortTemplate,
        arguments: &[Sort],
        offset: Offset,
        depth: usize,
    ) -> ScriptResult<Sort> {
        let mut instantiate_all = |children: &[SortTemplate]| -> ScriptResult<Vec<Sort>> {
            children
                .iter()
                .map(|child| {
                    ensure_stack(|| self.instantiate_template(child, arguments, offset, depth))
                })
                .collect()
        };
        match template {
            SortTemplate::Ground(sort) => Ok(*sort),
            SortTemplate::Parameter(parameter_index) => Ok(arguments[*parameter_index]),
            SortTemplate::Array(children) => {
                let children = instantiate_all(children)?;
                let (&element, indices) =
                    children.split_last().expect("an array has an element sort");
                let index = self.make_index_sort(indices, offset)?;
                Ok(self.terms.sorts.make_array_sort(index, element))
            }
            SortTemplate::Datatype(datatype_id, children) => {
                let arguments = instantiate_all(children)?;
                self.instantiate_datatype(*datatype_id, arguments, offset, depth)
            }
        }
    }

    /// Returns the instance of `datatype_id` for the sort `arguments`, which is created on first
    /// use. `depth` is the number of enclosing instantiations of parametric datatypes.
    pub(super) fn instantiate_datatype(
        &mut self,
        datatype_id: DatatypeId,
        arguments: Vec<Sort>,
        offset: Offset,
        depth: usize,
    ) -> ScriptResult<Sort> {
        let key = (datatype_id, arguments);
        if let Some(&cached_sort) = self.scope.instances.get(&key) {
            return Ok(cached_sort);
        }
        let datatype = self.scope.datatypes[datatype_id].clone();
        let (_, arguments) = key.clone();
        if depth > limits::MAX_INSTANCE_DEPTH {
            return make_script_error(
                offset,
                LimitError::InstanceDepth { name: datatype.name.clone() },
            );
        }
        let argument_templates = arguments.iter().copied().map(SortTemplate::Ground).collect();
        self.check_sort_size(&SortTemplate::Datatype(datatype_id, argument_templates), offset)?;
        self.source.charge_ticks(100 * TICKS_PER_TERM)?;
        let sort = self.terms.sorts.declare_datatype(datatype.name.clone(), arguments.clone());
        self.scope.instances.insert(key, sort);
        self.scope.datatype_ids.insert(sort, datatype_id);
        self.scope.trail.push(UndoRecord::Instance(datatype_id, arguments.clone()));
        let depth = depth + usize::from(datatype.arity > 0);
        let mut constructors = Vec::new();
        for ParametricConstructor { name, fields } in &datatype.constructors {
            let instantiate_field = |(name, template): &(Arc<str>, SortTemplate)| {
                Ok(Field {
                    name: name.clone(),
                    sort: ensure_stack(|| {
                        self.instantiate_template(template, &arguments, offset, depth)
                    })?,
                })
            };
            let fields = fields.iter().map(instantiate_field).collect::<ScriptResult<_>>()?;
            constructors.push(Constructor { name: name.clone(), fields });
        }
        self.terms.sorts.define_datatype(sort, constructors);
        Ok(sort)
    }

    /// Matches `template` against `sort`, and records the inferred sort arguments in `parameters`.
    pub(super) fn infer_sort_parameters(
        &self,
        template: &SortTemplate,
        sort: Sort,
        parameters: &mut [Option<Sort>],
    ) {
        match template {
            SortTemplate::Ground(_) => {}
            SortTemplate::Parameter(parameter_index) => {
                // Real takes precedence, because an Int argument can be coerced to it.
                if parameters[*parameter_index]
                    .is_none_or(|inferred| inferred == Sort::INT && sort == Sort::REAL)
                {
                    parameters[*parameter_index] = Some(sort);
                }
            }
            SortTemplate::Array(children) | SortTemplate::Datatype(_, children) => {
                for (child, argument_sort) in children.iter().zip(self.get_sort_arguments(sort)) {
                    ensure_stack(|| self.infer_sort_parameters(child, argument_sort, parameters));
                }
            }
        }
    }

    pub(super) fn format_sort(&self, sort: Sort) -> String {
        TermPrinter::new(self.terms, NamingScheme::User).format_sort(sort)
    }
}

pub(super) fn find_builtin_sort(name: &str) -> Option<SortDefinition> {
    let (arity, template) = match name {
        "Bool" => (0, SortTemplate::Ground(Sort::BOOL)),
        "Int" => (0, SortTemplate::Ground(Sort::INT)),
        "Real" => (0, SortTemplate::Ground(Sort::REAL)),
        "Array" => (2, SortTemplate::Array([0, 1].map(SortTemplate::Parameter).into())),
        _ => return None,
    };
    Some(SortDefinition { arity, template })
}
