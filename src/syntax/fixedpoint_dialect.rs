//! Z3's fixedpoint dialect (`rule` and `query`), whose variables are declared globally and
//! implicitly quantified in each rule.

use super::ast::{Expr, Form, Name, SortExpr};
use super::scope::SymbolDefinition;
use super::{Elaborator, ScriptResult};
use crate::term::{FunctionId, Op, Sort, Term};

impl Elaborator<'_> {
    /// Executes `(declare-var name sort)`.
    pub fn declare_rule_variable(&mut self, name: Name, sort: &SortExpr) -> ScriptResult<()> {
        let sort = self.elaborate_sort(sort)?;
        let variable =
            self.terms.make_named_variable(Some(self.source.get_name(name.symbol).clone()), sort);
        self.scope.has_rule_variables = true;
        self.add_definition(name, SymbolDefinition::Variable(variable))
    }

    /// Returns the universal closure of `expr` over the variables of `declare-var`.
    pub fn elaborate_closed_formula(&mut self, expr: &Expr) -> ScriptResult<Term> {
        let formula = self.elaborate_formula(expr)?;
        if !self.scope.has_rule_variables {
            return Ok(formula);
        }
        Ok(self.terms.make_forall(&self.terms.collect_variables(&[formula]), formula))
    }

    /// Returns the declared functions with the name of the syntactic head of `clause`, before any
    /// simplification.
    pub fn find_written_heads(&self, mut clause: &Expr) -> Vec<FunctionId> {
        let is_implication =
            |name: &Name| matches!(&**self.source.get_name(name.symbol), "=>" | "implies");
        let head = loop {
            clause = match clause {
                Expr::Compound(_, Form::Call(name, [.., conclusion])) if is_implication(name) => {
                    conclusion
                }
                Expr::Compound(
                    _,
                    Form::Forall(_, body) | Form::Let(_, body) | Form::Annotated(body, _),
                ) => body,
                Expr::Name(name) | Expr::Compound(_, Form::Call(name, _)) => break name,
                _ => return Vec::new(),
            };
        };
        self.scope.get_functions_named(head.symbol).collect()
    }

    /// Returns the formula that holds if the query `expr` is not derivable. A predicate without
    /// arguments is applied to fresh variables.
    pub fn elaborate_negated_query(&mut self, expr: &Expr) -> ScriptResult<Term> {
        let goal = match self.resolve_function_name(expr) {
            Some(function_id) if self.terms.get_function(function_id).result_sort == Sort::BOOL => {
                let parameters = self.terms.get_function(function_id).parameters.clone();
                let args: Vec<Term> = parameters
                    .iter()
                    .map(|&parameter| self.terms.make_fresh_copy(parameter))
                    .collect();
                self.terms.make_app(Op::Apply(function_id), &args)
            }
            _ => self.elaborate_formula(expr)?,
        };
        let negated_goal = self.terms.make_not(goal);
        Ok(self.terms.make_forall(&self.terms.collect_variables(&[goal]), negated_goal))
    }
}
