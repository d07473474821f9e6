//! The symbol environment: the definitions of each symbol, with a trail that undoes declarations on
//! `pop` or after an error.
//!
//! Invariant: a [`ScopeCheckpoint`] restores the scope and the term store together, so no
//! definition refers to a removed term.

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::Symbol;
use super::error::UnsupportedSymbol;
use super::lambda::LiftedLambda;
use super::sorts::{ParametricDatatype, SortDefinition};
use super::theory::BuiltinFunction;
use crate::term::{FunctionId, Relocation, Sort, Term, TermCheckpoint, TermStore};

define_index_type! {
    /// Identifies a declared, possibly parametric datatype in `Scope::datatypes`.
    pub(super) struct DatatypeId = usize;
}

#[derive(Clone, Debug)]
pub(super) enum SymbolDefinition {
    Function(FunctionId),
    /// A variable of `declare-var`, which each rule quantifies universally.
    Variable(Term),
    /// Parameters and body of a `define-fun`.
    Macro(Arc<[Term]>, Term),
    /// A recursive function, or a symbol that depends on one or on an uninterpreted sort. Holds the
    /// root cause, which a use reports.
    Unsupported(Arc<UnsupportedSymbol>),
    Constructor {
        datatype_id: DatatypeId,
        constructor_index: u16,
    },
    Selector {
        datatype_id: DatatypeId,
        constructor_index: u16,
        field_index: u16,
    },
}

#[derive(Clone, Default)]
pub(super) struct SymbolEntry {
    /// The innermost `let`, `match` or quantifier binding.
    pub local_binding: Option<Term>,
    /// Whether an enclosing quantifier binds this name, even if a `let` shadows it.
    pub is_quantified: bool,
    pub builtin: Option<BuiltinFunction>,
    /// The global definitions of the name; more than one if it is overloaded.
    pub definitions: Vec<SymbolDefinition>,
    pub sort: Option<SortDefinition>,
    /// The root cause, if the name denotes an unsupported sort. `sort` is then `None`.
    pub unsupported_sort: Option<Arc<UnsupportedSymbol>>,
    /// Whether a new declaration replaces `definitions`.
    pub is_redeclarable: bool,
    /// Whether a new declaration replaces `sort`.
    pub is_sort_redeclarable: bool,
    /// One variable per sort, reused by every clause so that hash consing shares their terms.
    pub cached_variables: Vec<(Sort, Term)>,
}

#[derive(Clone)]
pub(super) enum UndoRecord {
    Definition(Symbol),
    /// The definitions that a declaration after `reset-assertions` replaced.
    ReplacedDefinitions(Symbol, Vec<SymbolDefinition>),
    Sort(Symbol),
    /// The `sort` and the `unsupported_sort` that a declaration after `reset-assertions` replaced.
    ReplacedSort(Symbol, Option<Box<SortDefinition>>, Option<Arc<UnsupportedSymbol>>),
    Variable(Symbol),
    Datatype,
    Lambda(Term),
    Instance(DatatypeId, Vec<Sort>),
}

/// The declarations that are currently visible.
#[derive(Clone, Default)]
pub struct Scope {
    pub(super) entries: Vec<SymbolEntry>,
    pub(super) datatypes: IndexVec<DatatypeId, Arc<ParametricDatatype>>,
    pub(super) instances: FxHashMap<(DatatypeId, Vec<Sort>), Sort>,
    pub(super) datatype_ids: FxHashMap<Sort, DatatypeId>,
    /// Maps the function variable of each lifted lambda to its definition.
    pub(super) lambdas: FxHashMap<Term, LiftedLambda>,
    pub(super) trail: Vec<UndoRecord>,
    /// Functions whose names have been redeclared. Clauses and macros may still refer to them.
    pub(super) shadowed_functions: FxHashSet<FunctionId>,
    pub(super) has_rule_variables: bool,
    /// Whether an uninterpreted sort or a recursive function was declared, even in a closed scope.
    pub has_unsupported_symbols: bool,
}

/// A saved state of a scope and its term store.
#[derive(Clone, Copy, Debug)]
pub struct ScopeCheckpoint {
    trail_length: usize,
    term_checkpoint: TermCheckpoint,
}

impl Scope {
    /// Returns the current state of this scope and `terms`.
    pub fn create_checkpoint(&self, terms: &TermStore) -> ScopeCheckpoint {
        ScopeCheckpoint {
            trail_length: self.trail.len(),
            term_checkpoint: terms.create_checkpoint(),
        }
    }

    /// Removes the declarations and the terms that were created after `checkpoint`.
    pub fn restore_checkpoint(&mut self, terms: &mut TermStore, checkpoint: ScopeCheckpoint) {
        terms.restore_checkpoint(checkpoint.term_checkpoint);
        for record in self.trail.split_off(checkpoint.trail_length).into_iter().rev() {
            match record {
                UndoRecord::Definition(symbol) => {
                    self.get_entry_mut(symbol).definitions.pop();
                }
                UndoRecord::Sort(symbol) => {
                    let entry = self.get_entry_mut(symbol);
                    entry.sort = None;
                    entry.unsupported_sort = None;
                }
                UndoRecord::ReplacedDefinitions(symbol, definitions) => {
                    let entry = self.get_entry_mut(symbol);
                    entry.definitions = definitions;
                    entry.is_redeclarable = true;
                    for function in self.get_functions_named(symbol).collect::<Vec<_>>() {
                        self.shadowed_functions.remove(&function);
                    }
                }
                UndoRecord::ReplacedSort(symbol, sort, unsupported_sort) => {
                    let entry = self.get_entry_mut(symbol);
                    entry.sort = sort.map(|sort| *sort);
                    entry.unsupported_sort = unsupported_sort;
                    entry.is_sort_redeclarable = true;
                }
                UndoRecord::Variable(symbol) => {
                    self.get_entry_mut(symbol).cached_variables.pop();
                }
                UndoRecord::Lambda(function) => {
                    self.lambdas.remove(&function);
                }
                UndoRecord::Datatype => {
                    self.datatypes.pop();
                }
                UndoRecord::Instance(datatype_id, arguments) => {
                    let sort = self.instances.remove(&(datatype_id, arguments));
                    self.datatype_ids
                        .remove(&sort.expect("each instance on the trail is in `instances`"));
                }
            }
        }
    }

    /// Returns the declared functions that are not shadowed, in declaration order.
    pub fn collect_visible_functions(&self, terms: &TermStore) -> Vec<FunctionId> {
        terms
            .iter_functions()
            .filter(|function_id| !self.shadowed_functions.contains(function_id))
            .collect()
    }

    /// Returns the declared functions that `symbol` names, in declaration order.
    pub fn get_functions_named(&self, symbol: Symbol) -> impl Iterator<Item = FunctionId> {
        self.get_entry(symbol).definitions.iter().filter_map(|definition| match *definition {
            SymbolDefinition::Function(function) => Some(function),
            _ => None,
        })
    }

    pub fn has_shadowed_functions(&self) -> bool {
        !self.shadowed_functions.is_empty()
    }

    /// Marks every declared name as redeclarable. `reset-assertions` removes declarations in
    /// SMT-LIB but keeps them in Z3, and clients rely on both behaviours.
    pub fn allow_redeclaration(&mut self) {
        for record in std::mem::take(&mut self.trail) {
            match record {
                UndoRecord::Definition(symbol) => self.get_entry_mut(symbol).is_redeclarable = true,
                UndoRecord::Sort(symbol) => self.get_entry_mut(symbol).is_sort_redeclarable = true,
                _ => {}
            }
        }
    }

    /// Removes the definitions of `symbol` if they are redeclarable, until the current scope closes.
    pub(super) fn shadow_redeclarable_definitions(&mut self, symbol: Symbol) {
        if std::mem::take(&mut self.get_entry_mut(symbol).is_redeclarable) {
            let functions: Vec<FunctionId> = self.get_functions_named(symbol).collect();
            self.shadowed_functions.extend(functions);
            let definitions = std::mem::take(&mut self.get_entry_mut(symbol).definitions);
            self.trail.push(UndoRecord::ReplacedDefinitions(symbol, definitions));
        }
    }

    /// Removes the sort named `symbol` if it is redeclarable, until the current scope closes.
    pub(super) fn shadow_redeclarable_sort(&mut self, symbol: Symbol) {
        let entry = self.get_entry_mut(symbol);
        if std::mem::take(&mut entry.is_sort_redeclarable) {
            let sort = entry.sort.take().map(Box::new);
            let unsupported_sort = entry.unsupported_sort.take();
            self.trail.push(UndoRecord::ReplacedSort(symbol, sort, unsupported_sort));
        }
    }

    /// Returns a copy of `terms` with only the terms that the declarations refer to, and its
    /// relocation map. Invalidates every checkpoint; the caller must relocate ids held outside this
    /// scope.
    pub fn collect_garbage(&mut self, terms: &TermStore) -> (TermStore, Relocation) {
        let mut roots = Vec::new();
        let mut functions = Vec::new();
        self.visit_references(|term| roots.push(*term), |function| functions.push(*function));
        let lambdas = self.take_live_lambdas(terms, &mut roots);
        let (compacted, relocation) = terms.compact(&roots, functions);
        self.restore_lambdas(lambdas, &relocation);
        self.visit_references(
            |term| *term = relocation.terms[term],
            |function| *function = relocation.functions[function],
        );
        self.shadowed_functions = relocation.relocate_functions(&self.shadowed_functions);
        for entry in &mut self.entries {
            entry.cached_variables.clear();
        }
        (compacted, relocation)
    }

    fn visit_references(
        &mut self,
        mut visit_term: impl FnMut(&mut Term),
        mut visit_function: impl FnMut(&mut FunctionId),
    ) {
        for definition in self.entries.iter_mut().flat_map(|entry| &mut entry.definitions) {
            match definition {
                SymbolDefinition::Function(function) => visit_function(function),
                SymbolDefinition::Variable(variable) => visit_term(variable),
                SymbolDefinition::Macro(parameters, body) => {
                    for term in Arc::make_mut(parameters).iter_mut().chain([body]) {
                        visit_term(term);
                    }
                }
                SymbolDefinition::Constructor { .. }
                | SymbolDefinition::Selector { .. }
                | SymbolDefinition::Unsupported(_) => {}
            }
        }
    }

    #[inline]
    pub(super) fn get_entry(&self, symbol: Symbol) -> &SymbolEntry {
        &self.entries[symbol.0 as usize]
    }

    #[inline]
    pub(super) fn get_entry_mut(&mut self, symbol: Symbol) -> &mut SymbolEntry {
        &mut self.entries[symbol.0 as usize]
    }
}
