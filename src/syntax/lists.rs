//! Z3's predefined datatype `(List T)`, with `nil` and `(insert head tail)`.

use std::sync::Arc;

use super::ast::Name;
use super::elaborate::Application;
use super::error::SymbolError;
use super::scope::DatatypeId;
use super::sorts::{ParametricConstructor, ParametricDatatype, SortDefinition, SortTemplate};
use super::{Elaborator, ScriptResult, make_script_error};
use crate::term::{ConstructorId, Term};

/// The id of `List`, which is the first entry of `Scope::datatypes`.
pub(super) const LIST_DATATYPE_ID: DatatypeId = DatatypeId::from_usize_unchecked(0);

const NIL_INDEX: u16 = 0;
const INSERT_INDEX: u16 = 1;

#[derive(Clone, Copy)]
pub(super) enum ListFunction {
    Constructor(u16),
    Tester(u16),
    /// Holds the index of a field of `insert`.
    Selector(u16),
}

impl ListFunction {
    pub fn from_name(name: &str) -> Option<ListFunction> {
        match (name, name.strip_prefix("is-")) {
            ("head", _) => Some(ListFunction::Selector(0)),
            ("tail", _) => Some(ListFunction::Selector(1)),
            (_, Some(constructor)) => find_list_constructor(constructor).map(ListFunction::Tester),
            (_, None) => find_list_constructor(name).map(ListFunction::Constructor),
        }
    }
}

pub(super) fn find_list_constructor(name: &str) -> Option<u16> {
    match name {
        "nil" => Some(NIL_INDEX),
        "insert" => Some(INSERT_INDEX),
        _ => None,
    }
}

fn make_list_template() -> SortTemplate {
    SortTemplate::Datatype(LIST_DATATYPE_ID, [SortTemplate::Parameter(0)].into())
}

pub(super) fn make_list_datatype() -> Arc<ParametricDatatype> {
    let fields =
        vec![("head".into(), SortTemplate::Parameter(0)), ("tail".into(), make_list_template())];
    let constructors = vec![
        ParametricConstructor { name: "nil".into(), fields: Vec::new() },
        ParametricConstructor { name: "insert".into(), fields },
    ];
    Arc::new(ParametricDatatype { name: "List".into(), arity: 1, constructors })
}

impl Elaborator<'_> {
    /// Declares `List` at its first use, and returns its definition. Until then, a script may
    /// declare another sort with that name.
    pub(super) fn declare_list_sort(&mut self, name: Name) -> ScriptResult<SortDefinition> {
        let definition = SortDefinition { arity: 1, template: make_list_template() };
        self.add_sort_definition(name, definition.clone()).map(|()| definition)
    }

    pub(super) fn apply_list_function(
        &mut self,
        function: ListFunction,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        if self.source.find_symbol("List").is_none() {
            let name = self.clone_name(call.name);
            return make_script_error(call.name.offset, SymbolError::Undeclared { name });
        }
        match function {
            ListFunction::Constructor(index) => {
                self.apply_constructor(LIST_DATATYPE_ID, index, call)
            }
            ListFunction::Selector(field_index) => {
                self.apply_selector(LIST_DATATYPE_ID, INSERT_INDEX, field_index, call)
            }
            ListFunction::Tester(index) => {
                self.expect_arity(call, 1)?;
                let sort = self.terms.get_sort(call.args[0]);
                self.expect_datatype_instance(LIST_DATATYPE_ID, sort, call.name)?;
                Ok(self.terms.make_tester(ConstructorId { sort, index }, call.args[0]))
            }
        }
    }
}
