//! Elaboration of the property of a `check-ctl` command.
//!
//! The formula is elaborated as a term in which a fresh Boolean variable, a placeholder, replaces
//! each application of a temporal operator. That expands `let`, `match` and macros. The connectives
//! above the placeholders are then translated to the temporal AST.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::{Ctl, Expr, Name, Offset};
use super::elaborate::Application;
use super::error::{ArityError, SortContext, SyntaxError, TemporalError};
use super::scope::SymbolDefinition;
use super::{Elaborator, ScriptResult, make_script_error};
use crate::stack::ensure_stack;
use crate::temporal::{Formula, FormulaId, FormulaStore, Operator, Property};
use crate::term::{FunctionId, Op, Sort, Term, TermStore};

/// The operator and the operands that each placeholder replaces.
pub(super) type Placeholders = FxHashMap<Term, (Operator, Vec<Term>)>;

/// The predicate that a CTL formula refers to, and the names of its parameters.
pub(super) struct CtlState {
    predicate: FunctionId,
    pub bindings: Vec<(Name, Term)>,
}

impl CtlState {
    /// Returns the property `formula` under the `fairness` constraints, which are in `formulas`.
    pub fn into_property(
        self,
        formulas: FormulaStore,
        formula: FormulaId,
        fairness: Vec<FormulaId>,
    ) -> Property {
        let variables = self.bindings.into_iter().map(|(_, variable)| variable).collect();
        Property { predicate: self.predicate, variables, formulas, formula, fairness }
    }
}

impl Elaborator<'_> {
    /// Returns the property that the arguments of a `check-ctl` command specify.
    pub fn elaborate_ctl_property(
        &mut self,
        &Ctl { predicate, variables, ref formula, options }: &Ctl,
    ) -> ScriptResult<Property> {
        let state = self.resolve_ctl_state(predicate, variables)?;
        if let Some((key, _)) =
            options.iter().find(|(key, _)| &**self.source.get_name(key.symbol) != ":fair")
        {
            return make_script_error(
                key.offset,
                SyntaxError::from_unexpected_text(":fair", self.source.get_name(key.symbol)),
            );
        }
        let mut formulas = FormulaStore::default();
        let formula = self.elaborate_ctl_formula(&state.bindings, &mut formulas, formula)?;
        let fairness = options
            .iter()
            .map(|(_, expr)| self.elaborate_ctl_formula(&state.bindings, &mut formulas, expr))
            .collect::<ScriptResult<_>>()?;
        Ok(state.into_property(formulas, formula, fairness))
    }

    /// Returns the predicate that `predicate` names, with `variables` bound to its parameters.
    pub(super) fn resolve_ctl_state(
        &self,
        predicate: Name,
        variables: &[Name],
    ) -> ScriptResult<CtlState> {
        let name_text = self.source.get_name(predicate.symbol);
        let mut definitions = self.scope.get_entry(predicate.symbol).definitions.clone();
        if definitions.len() > 1 {
            definitions.retain(|definition| {
                matches!(*definition, SymbolDefinition::Function(function)
                    if self.terms.get_function(function).parameters.len() == variables.len())
            });
        }
        let (function_id, parameters) = match definitions[..] {
            [_, _, ..] => {
                let error = TemporalError::AmbiguousPredicate {
                    name: name_text.clone(),
                    arity: variables.len(),
                };
                return make_script_error(predicate.offset, error);
            }
            [SymbolDefinition::Function(function_id)]
                if self.terms.get_function(function_id).result_sort == Sort::BOOL =>
            {
                (function_id, self.terms.get_function(function_id).parameters.clone())
            }
            _ => {
                return make_script_error(
                    predicate.offset,
                    TemporalError::UndeclaredPredicate { name: name_text.clone() },
                );
            }
        };
        if variables.len() != parameters.len() {
            return make_script_error(
                predicate.offset,
                ArityError::Arguments {
                    name: name_text.clone(),
                    expected: parameters.len(),
                    found: variables.len(),
                },
            );
        }
        let bindings = variables.iter().copied().zip(parameters.iter().copied()).collect();
        Ok(CtlState { predicate: function_id, bindings })
    }

    pub(super) fn elaborate_ctl_formula(
        &mut self,
        bindings: &[(Name, Term)],
        formulas: &mut FormulaStore,
        expr: &Expr,
    ) -> ScriptResult<FormulaId> {
        self.temporal_placeholders = Some(Placeholders::default());
        let term = self.elaborate_with_bindings(bindings, expr);
        let mut placeholders = self.temporal_placeholders.take().unwrap_or_default();
        let term = self.eliminate_lambdas(term?, expr.get_offset())?;
        for operand in placeholders.values_mut().flat_map(|(_, operands)| operands) {
            *operand = self.eliminate_lambdas(*operand, expr.get_offset())?;
        }
        let term =
            self.coerce_term(term, Sort::BOOL, expr.get_offset(), || SortContext::Formula)?;
        let mut translator = Translator {
            terms: self.terms,
            placeholders: &placeholders,
            temporal_terms: find_temporal_terms(self.terms, &placeholders, term),
            state_variables: bindings.iter().map(|&(_, variable)| variable).collect(),
            formulas,
            cache: FxHashMap::default(),
            offset: expr.get_offset(),
        };
        translator.translate_term(term)
    }

    /// Returns a placeholder if `call` applies a temporal operator in a temporal formula. The
    /// operators shadow global symbols, but neither a local variable nor `(as name sort)` with
    /// another sort than Bool.
    pub(super) fn apply_temporal_operator(
        &mut self,
        call: &mut Application,
    ) -> ScriptResult<Option<Term>> {
        let symbol = call.name.symbol;
        let is_variable =
            self.scope.get_entry(symbol).local_binding.is_some() && call.args.is_empty();
        let Some(operator) = Operator::from_name(self.source.get_name(symbol))
            .filter(|_| !is_variable && call.sort.is_none_or(|sort| sort == Sort::BOOL))
        else {
            return Ok(None);
        };
        self.expect_arity(call, operator.get_arity())?;
        for arg_index in 0..call.args.len() {
            self.expect_sort(call, arg_index, Sort::BOOL)?;
        }
        let placeholder = self.terms.make_fresh_variable(Sort::BOOL);
        let placeholders = self.temporal_placeholders.get_or_insert_default();
        placeholders.insert(placeholder, (operator, call.args.to_vec()));
        Ok(Some(placeholder))
    }
}

/// Returns the subterms of `root` and of the operators' operands that contain a placeholder.
fn find_temporal_terms(
    terms: &TermStore,
    placeholders: &Placeholders,
    root: Term,
) -> FxHashSet<Term> {
    let operands = placeholders.values().flat_map(|(_, operands)| operands);
    let roots: Vec<Term> = operands.copied().chain([root]).collect();
    let mut temporal_terms: FxHashSet<Term> = placeholders.keys().copied().collect();
    for term in terms.collect_subterms(&roots) {
        if terms.get_args(term).iter().any(|arg| temporal_terms.contains(arg)) {
            temporal_terms.insert(term);
        }
    }
    temporal_terms
}

/// Translates a term with placeholders to the temporal AST.
struct Translator<'t> {
    terms: &'t TermStore,
    placeholders: &'t Placeholders,
    temporal_terms: FxHashSet<Term>,
    state_variables: FxHashSet<Term>,
    formulas: &'t mut FormulaStore,
    cache: FxHashMap<Term, FormulaId>,
    /// The position of the whole formula, for errors.
    offset: Offset,
}

impl Translator<'_> {
    fn translate_term(&mut self, term: Term) -> ScriptResult<FormulaId> {
        if let Some(&cached) = self.cache.get(&term) {
            return Ok(cached);
        }
        let formula = if let Some((operator, operands)) = self.placeholders.get(&term) {
            let operands = self.translate_operands(operands)?;
            self.formulas.apply_operator(*operator, &operands)
        } else if self.temporal_terms.contains(&term) {
            self.translate_connective(term)?
        } else {
            self.translate_atom(term)?
        };
        self.cache.insert(term, formula);
        Ok(formula)
    }

    fn translate_operands(&mut self, operands: &[Term]) -> ScriptResult<Vec<FormulaId>> {
        operands.iter().map(|&operand| ensure_stack(|| self.translate_term(operand))).collect()
    }

    fn translate_connective(&mut self, term: Term) -> ScriptResult<FormulaId> {
        let (op, args) = (self.terms.get_op(term), self.terms.get_args(term));
        if !matches!(op, Op::Not | Op::And | Op::Or | Op::Ite | Op::Eq)
            || args.iter().any(|&arg| self.terms.get_sort(arg) != Sort::BOOL)
        {
            return make_script_error(self.offset, TemporalError::NestedOperator);
        }
        let operands = self.translate_operands(args)?;
        Ok(match op {
            Op::Not => self.formulas.make_not(operands[0]),
            Op::And => self.formulas.intern(Formula::And(operands)),
            Op::Or => self.formulas.intern(Formula::Or(operands)),
            Op::Ite => self.formulas.make_ite(operands[0], operands[1], operands[2]),
            _ => {
                let negated = self.formulas.make_not(operands[1]);
                self.formulas.make_ite(operands[0], operands[1], negated)
            }
        })
    }

    fn translate_atom(&mut self, term: Term) -> ScriptResult<FormulaId> {
        let terms = self.terms;
        if !terms
            .collect_variables(&[term])
            .iter()
            .all(|variable| self.state_variables.contains(variable))
        {
            return make_script_error(self.offset, TemporalError::FreeVariable);
        }
        for subterm in terms.collect_subterms(&[term]) {
            if let Op::Apply(function) = terms.get_op(subterm) {
                let name = &terms.get_function(function).name;
                return make_script_error(
                    self.offset,
                    TemporalError::UninterpretedSymbol { name: name.clone() },
                );
            }
        }
        Ok(self.formulas.intern(Formula::Atom(term)))
    }
}
