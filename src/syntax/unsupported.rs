//! Declarations that Horn clauses cannot use: uninterpreted sorts, recursive functions, and the
//! declarations that depend on them. Their names are recorded, and only a use is an error.

use std::sync::Arc;

use super::ast::{Command, DatatypeDecl, Expr, Name, Offset, Signature, SortExpr, Span};
use super::error::{ArityError, UnsupportedError, UnsupportedSymbol, UnsupportedSymbolKind};
use super::scope::SymbolDefinition;
use super::sorts::{SortDefinition, SortTemplate};
use super::{Elaborator, ScriptError, ScriptResult, make_script_error};
use crate::term::Sort;

/// The name and the declared arity of a datatype.
type DatatypeHead = (Name, Option<Span>);

/// Reports a use of `name`, which is the unsupported symbol `cause` or depends on it.
pub(super) fn reject_unsupported_use<T>(
    name: Name,
    cause: Arc<UnsupportedSymbol>,
) -> ScriptResult<T> {
    make_script_error(name.offset, UnsupportedError::Symbol(cause))
}

impl Elaborator<'_> {
    /// Records `name` as an uninterpreted sort.
    pub fn declare_sort(&mut self, name: Name) -> ScriptResult<()> {
        let cause = self.register_unsupported(UnsupportedSymbolKind::UninterpretedSort, name);
        self.add_unsupported_sort(name, cause)
    }

    /// Sort-checks `bodies` against `signatures`, and records the functions as unsupported.
    pub fn define_recursive_functions(
        &mut self,
        signatures: &[&Signature],
        bodies: &[Expr],
        offset: Offset,
    ) -> ScriptResult<()> {
        if signatures.len() != bodies.len() {
            return make_script_error(
                offset,
                ArityError::FunctionBodies { expected: signatures.len(), found: bodies.len() },
            );
        }
        let checkpoint = self.scope.create_checkpoint(self.terms);
        let result = self.check_recursive_bodies(signatures, bodies);
        self.scope.restore_checkpoint(self.terms, checkpoint);
        if result.as_ref().is_err_and(|error| !error.is_unsupported_use()) {
            return result;
        }
        for signature in signatures {
            let cause =
                self.register_unsupported(UnsupportedSymbolKind::RecursiveFunction, signature.name);
            self.add_definition(signature.name, SymbolDefinition::Unsupported(cause))?;
        }
        Ok(())
    }

    /// Records the name that `command` declares as unsupported, if `error` reports the use of an
    /// unsupported symbol. Otherwise returns `error`.
    pub fn declare_dependent(&mut self, command: &Command, error: ScriptError) -> ScriptResult<()> {
        let Some(cause) = error.as_unsupported_symbol().cloned() else { return Err(error) };
        match *command {
            Command::DeclareFun(name, ..)
            | Command::DeclareRel(name, _)
            | Command::DeclareVar(name, _)
            | Command::DefineFun(name, ..) => {
                self.add_definition(name, SymbolDefinition::Unsupported(cause))
            }
            Command::DefineSort(name, ..) => self.add_unsupported_sort(name, cause),
            _ => Err(error),
        }
    }

    /// Records the datatypes that depend on an unsupported sort, and returns the others.
    pub(super) fn remove_unsupported_datatypes<'a>(
        &mut self,
        heads: &[DatatypeHead],
        bodies: &[DatatypeDecl<'a>],
    ) -> ScriptResult<Vec<(DatatypeHead, DatatypeDecl<'a>)>> {
        let mut remaining: Vec<_> = heads.iter().copied().zip(bodies.iter().copied()).collect();
        let mut has_changed = self.scope.has_unsupported_symbols;
        while std::mem::take(&mut has_changed) {
            for (head @ (name, _), body) in std::mem::take(&mut remaining) {
                match self.find_unsupported_field(&body)? {
                    Some(cause) => {
                        self.add_unsupported_datatype(name, &body, cause)?;
                        has_changed = true;
                    }
                    None => remaining.push((head, body)),
                }
            }
        }
        Ok(remaining)
    }

    /// Sort-checks the bodies, with each function declared as uninterpreted.
    fn check_recursive_bodies(
        &mut self,
        signatures: &[&Signature],
        bodies: &[Expr],
    ) -> ScriptResult<()> {
        for Signature { name, parameters, result } in signatures {
            let sorts: Vec<SortExpr> = parameters.iter().map(|&(_, sort)| sort).collect();
            self.declare_function(*name, &sorts, Some(result))?;
        }
        for (signature, body) in signatures.iter().zip(bodies) {
            let result_sort = self.elaborate_sort(&signature.result)?;
            let (_, term) = self.elaborate_with_binders(signature.parameters, body)?;
            self.coerce_function_body(signature.name, term, result_sort, body.get_offset())?;
        }
        Ok(())
    }

    /// Records that the script has an unsupported symbol, and returns the cause for uses of `name`.
    fn register_unsupported(
        &mut self,
        kind: UnsupportedSymbolKind,
        name: Name,
    ) -> Arc<UnsupportedSymbol> {
        self.scope.has_unsupported_symbols = true;
        Arc::new(UnsupportedSymbol { kind, name: self.clone_name(name) })
    }

    fn add_unsupported_sort(
        &mut self,
        name: Name,
        cause: Arc<UnsupportedSymbol>,
    ) -> ScriptResult<()> {
        // This rejects a duplicate name and extends the trail. The placeholder is then replaced.
        self.add_sort_definition(
            name,
            SortDefinition { arity: 0, template: SortTemplate::Ground(Sort::BOOL) },
        )?;
        let entry = self.scope.get_entry_mut(name.symbol);
        entry.sort = None;
        entry.unsupported_sort = Some(cause);
        Ok(())
    }

    fn add_unsupported_datatype(
        &mut self,
        name: Name,
        body: &DatatypeDecl,
        cause: Arc<UnsupportedSymbol>,
    ) -> ScriptResult<()> {
        for constructor in body.constructors {
            let selectors = constructor.fields.iter().map(|&(selector, _)| selector);
            for member in selectors.chain([constructor.name]) {
                // Different datatypes may share the name of a constructor or selector.
                let definitions = &self.scope.get_entry(member.symbol).definitions;
                if !definitions
                    .iter()
                    .any(|definition| matches!(definition, SymbolDefinition::Unsupported(_)))
                {
                    self.add_definition(member, SymbolDefinition::Unsupported(cause.clone()))?;
                }
            }
        }
        self.add_unsupported_sort(name, cause)
    }

    /// Returns the root cause if a field of `body` has an unsupported sort.
    fn find_unsupported_field(
        &self,
        body: &DatatypeDecl,
    ) -> ScriptResult<Option<Arc<UnsupportedSymbol>>> {
        let fields = body.constructors.iter().flat_map(|constructor| constructor.fields);
        let mut worklist: Vec<SortExpr> = fields.map(|&(_, sort)| sort).collect();
        while let Some(sort) = worklist.pop() {
            self.source.charge_ticks(1)?;
            let symbol = sort.get_head().symbol;
            if let Some(cause) = &self.scope.get_entry(symbol).unsupported_sort
                && body.parameters.iter().all(|parameter| parameter.symbol != symbol)
            {
                return Ok(Some(cause.clone()));
            }
            if let SortExpr::Applied((_, arguments)) = sort {
                worklist.extend_from_slice(arguments);
            }
        }
        Ok(None)
    }
}
