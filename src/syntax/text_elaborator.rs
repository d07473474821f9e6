//! Elaboration of SMT-LIB terms that are given as separate strings, outside any script.
//!
//! Each string must be exactly one term, so it cannot affect how another is parsed. The offsets of
//! the errors are unspecified, and an elaborator must not be used after an error.

use std::collections::VecDeque;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::ast::{Expr, Form, Name, Offset, Symbol};
use super::error::{DeclarationError, SortContext, SyntaxError};
use super::scope::SymbolDefinition;
use super::sorts::SortTemplate;
use super::source::check_bit_width;
use super::symbol_table::SymbolTable;
use super::{Elaborator, Scope, ScriptReader, ScriptResult, SourceBuffer, make_script_error};
use crate::temporal::{FormulaStore, Property};
use crate::term::{FunctionId, Sort, Term, TermStore};

/// A scope with the names of its symbols. It is valid with the term store that it was built with.
#[derive(Clone, Default)]
pub struct Declarations {
    symbols: SymbolTable,
    scope: Scope,
}

impl Declarations {
    /// Returns the declarations of `scope`, whose symbols `source` has interned.
    pub fn new(source: &SourceBuffer, scope: Scope) -> Declarations {
        Declarations { symbols: source.symbols.clone(), scope }
    }
}

/// Declares predicates and variables, and elaborates strings that refer to them.
pub struct TextElaborator<'t> {
    pub terms: &'t mut TermStore,
    reader: ScriptReader<VecDeque<u8>>,
    scope: Scope,
    /// The names that the last call of `bind_variables` has bound.
    bound_symbols: Vec<Symbol>,
    /// One variable for each name and sort, so that clauses share their terms. They are distinct
    /// from the variables of quantifiers, which therefore cannot capture them.
    cached_variables: FxHashMap<(Symbol, Sort), Term>,
}

impl<'t> TextElaborator<'t> {
    pub fn new(terms: &'t mut TermStore, declarations: Declarations) -> TextElaborator<'t> {
        let mut reader = ScriptReader::new(VecDeque::new());
        reader.source.symbols = declarations.symbols;
        TextElaborator {
            terms,
            reader,
            scope: declarations.scope,
            bound_symbols: Vec::new(),
            cached_variables: FxHashMap::default(),
        }
    }

    /// Returns the declarations, without the bound variables.
    pub fn into_declarations(mut self) -> Declarations {
        self.unbind_variables();
        Declarations { symbols: self.reader.source.symbols, scope: self.scope }
    }

    /// Returns the bit-vector sort of `width` bits, unless `width` is out of range.
    pub fn make_bv_sort(&mut self, width: u32) -> ScriptResult<Sort> {
        Ok(self.terms.sorts.make_bv_sort(check_bit_width(Offset::ZERO, width.into())?))
    }

    /// Returns the sort of arrays from `index` to `element`, unless it exceeds the size limit.
    pub fn make_array_sort(&mut self, index: Sort, element: Sort) -> ScriptResult<Sort> {
        let sort = self.terms.sorts.make_array_sort(index, element);
        self.create_elaborator().check_sort_size(&SortTemplate::Ground(sort), Offset::ZERO)?;
        Ok(sort)
    }

    /// Declares and returns the predicate `name`.
    pub fn declare_predicate(
        &mut self,
        name: &str,
        parameter_sorts: &[Sort],
    ) -> ScriptResult<FunctionId> {
        let symbol = self.intern_name(name)?;
        let predicate = self.terms.declare_function(name.into(), parameter_sorts, Sort::BOOL);
        self.create_elaborator().add_definition(
            Name { symbol, offset: Offset::ZERO },
            SymbolDefinition::Function(predicate),
        )?;
        Ok(predicate)
    }

    /// Returns a variable for each name and sort in `binders`. Until the next call, the names refer
    /// to these variables.
    pub fn bind_variables(&mut self, binders: &[(&str, Sort)]) -> ScriptResult<Vec<Term>> {
        self.unbind_variables();
        let mut variables = Vec::with_capacity(binders.len());
        for &(name, sort) in binders {
            let symbol = self.intern_name(name)?;
            let variable = *self
                .cached_variables
                .entry((symbol, sort))
                .or_insert_with(|| self.terms.make_named_variable(Some(name.into()), sort));
            let scope = self.create_elaborator().scope;
            if scope.get_entry_mut(symbol).local_binding.replace(variable).is_some() {
                return make_script_error(
                    Offset::ZERO,
                    DeclarationError::DuplicateBinding { name: name.into() },
                );
            }
            self.bound_symbols.push(symbol);
            variables.push(variable);
        }
        Ok(variables)
    }

    /// Returns the term that `text` denotes, of any sort.
    pub fn elaborate_term(&mut self, text: &str) -> ScriptResult<Term> {
        self.elaborate_text(text, |elaborator, expr| elaborator.elaborate_root(expr))
    }

    /// Returns the Boolean term that `text` denotes.
    pub fn elaborate_formula(&mut self, text: &str) -> ScriptResult<Term> {
        self.elaborate_text(text, |elaborator, expr| elaborator.elaborate_formula(expr))
    }

    /// Returns the term that `text` denotes, coerced to the sort of the named `variable`.
    pub fn elaborate_assigned_value(&mut self, variable: Term, text: &str) -> ScriptResult<Term> {
        let sort = self.terms.get_sort(variable);
        let name = self.terms.get_variable_name(variable).unwrap_or_default().to_owned();
        self.elaborate_text(text, |elaborator, expr| {
            let value = elaborator.elaborate_root(expr)?;
            elaborator.coerce_term(value, sort, Offset::ZERO, || SortContext::AssignedValue {
                variable: name,
            })
        })
    }

    /// Returns the CTL property `formula` under the `fairness` constraints. `state` has the form
    /// `(PREDICATE NAME…)`, and names the variables that they refer to.
    pub fn elaborate_ctl_property(
        &mut self,
        state: &str,
        formula: &str,
        fairness: &[&str],
    ) -> ScriptResult<Property> {
        let state =
            self.elaborate_text(state, |elaborator, expr| match split_state_atom(expr) {
                Some((predicate, variables)) => elaborator.resolve_ctl_state(predicate, &variables),
                None => make_script_error(
                    Offset::ZERO,
                    SyntaxError::from_unexpected_text("(PREDICATE NAME…)", state),
                ),
            })?;
        let mut formulas = FormulaStore::default();
        let mut add_formula = |text: &str| {
            self.elaborate_text(text, |elaborator, expr| {
                elaborator.elaborate_ctl_formula(&state.bindings, &mut formulas, expr)
            })
        };
        let formula = add_formula(formula)?;
        let fairness = fairness.iter().copied().map(add_formula).collect::<ScriptResult<_>>()?;
        Ok(state.into_property(formulas, formula, fairness))
    }

    /// Parses `text` as exactly one term, and returns the result of `elaborate` for it.
    fn elaborate_text<T>(
        &mut self,
        text: &str,
        elaborate: impl FnOnce(&mut Elaborator, &Expr) -> ScriptResult<T>,
    ) -> ScriptResult<T> {
        let arena = Bump::new();
        // The line break terminates a final comment.
        self.reader.replace_input([text, "\n"].concat().into_bytes().into());
        if let Some(expr) = self.reader.read_expr(&arena).expect("reading from memory cannot fail")
        {
            // The next read invalidates the offsets in `expr`.
            let result = elaborate(&mut self.create_elaborator(), &expr?);
            if matches!(self.reader.read_expr(&arena), Ok(None)) {
                return result;
            }
        }
        make_script_error(Offset::ZERO, SyntaxError::from_unexpected_text("exactly one term", text))
    }

    fn create_elaborator(&mut self) -> Elaborator<'_> {
        Elaborator::new(self.reader.source(), &mut self.scope, self.terms)
    }

    /// Returns the symbol of `name`, unless SMT-LIB cannot quote it.
    fn intern_name(&mut self, name: &str) -> ScriptResult<Symbol> {
        if name.contains(['|', '\\']) {
            return make_script_error(
                Offset::ZERO,
                SyntaxError::InvalidSymbol { name: name.into() },
            );
        }
        Ok(self.reader.source.symbols.intern_name(name.as_bytes()))
    }

    fn unbind_variables(&mut self) {
        for symbol in self.bound_symbols.drain(..) {
            self.scope.get_entry_mut(symbol).local_binding = None;
        }
    }
}

/// Returns the predicate and the arguments of `expr`, if it has the form `(PREDICATE NAME…)`.
fn split_state_atom(expr: &Expr) -> Option<(Name, Vec<Name>)> {
    let Expr::Compound(_, Form::Call(predicate, arguments)) = expr else { return None };
    let as_name = |argument: &Expr| match *argument {
        Expr::Name(name) => Some(name),
        _ => None,
    };
    Some((*predicate, arguments.iter().map(as_name).collect::<Option<_>>()?))
}
