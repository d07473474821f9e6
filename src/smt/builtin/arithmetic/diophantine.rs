//! Solves linear Diophantine equations by variable elimination (Griggio, "A Practical Approach to
//! Satisfiability Modulo Linear Integer Arithmetic").
//!
//! The solution expresses each eliminated variable as a linear expression over free variables and
//! fresh parameters. Each parameter is an integer combination of simplex variables, so
//! branch-and-bound can branch on it.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::variable::{ArithVar, LinearExpr};
use crate::rational::Rational;
use crate::smt::builtin::sat::Lit;
use crate::stack::ensure_stack;

index_vec::define_index_type! {
    pub struct ExplanationId = usize;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// The premises of an equation, as a node of a DAG; `None` if the equation has no premise.
pub type Explanation = Option<ExplanationId>;

enum ExplanationNode {
    /// The lower and upper bound literals of an input equation.
    Literals([Lit; 2]),
    Union(ExplanationId, ExplanationId),
}

/// The expression that replaces an eliminated variable.
#[derive(Clone)]
struct Substitution {
    expr: LinearExpr,
    explanation: Explanation,
    /// The number of eliminated variables when `expr` last contained only free variables.
    generation: usize,
}

/// A derived equation `expr = 0` with integer coefficients and a non-integer constant.
pub struct InfeasibleEquation {
    pub expr: LinearExpr,
    pub explanation: Explanation,
}

pub struct DiophantineSolver {
    /// The index of the first parameter, which equals the number of simplex variables.
    first_parameter: usize,
    /// The definition of each parameter over simplex variables.
    parameters: Vec<LinearExpr>,
    substitutions: FxHashMap<ArithVar, Substitution>,
    explanations: IndexVec<ExplanationId, ExplanationNode>,
    pub ticks: u64,
}

impl DiophantineSolver {
    pub fn new(variable_count: usize) -> DiophantineSolver {
        DiophantineSolver {
            first_parameter: variable_count,
            parameters: Vec::new(),
            substitutions: FxHashMap::default(),
            explanations: IndexVec::new(),
            ticks: 0,
        }
    }

    /// Returns the explanation of an input equation whose two bounds are `literals`.
    pub fn add_explanation(&mut self, literals: [Lit; 2]) -> Explanation {
        Some(self.explanations.push(ExplanationNode::Literals(literals)))
    }

    fn merge_explanations(&mut self, left: Explanation, right: Explanation) -> Explanation {
        match (left, right) {
            (Some(left), Some(right)) => {
                Some(self.explanations.push(ExplanationNode::Union(left, right)))
            }
            _ => left.or(right),
        }
    }

    /// Returns the bound literals in `explanation`.
    pub fn collect_literals(&self, explanation: Explanation) -> Vec<Lit> {
        let mut literals = Vec::new();
        let mut is_visited = vec![false; self.explanations.len()];
        let mut stack = Vec::from_iter(explanation);
        while let Some(node) = stack.pop() {
            if std::mem::replace(&mut is_visited[node.index()], true) {
                continue;
            }
            match self.explanations[node] {
                ExplanationNode::Literals(bound_literals) => literals.extend(bound_literals),
                ExplanationNode::Union(left, right) => stack.extend([left, right]),
            }
        }
        literals
    }

    /// Returns `expr` over free variables and parameters, and the union of `explanation` with the
    /// explanations of the applied substitutions.
    pub fn substitute_eliminated(
        &mut self,
        expr: &LinearExpr,
        mut explanation: Explanation,
    ) -> (LinearExpr, Explanation) {
        let mut result = LinearExpr::from_constant(expr.constant.clone());
        let generation = self.substitutions.len();
        for (variable, coefficient) in &expr.monomials {
            let Some(mut substitution) = self.substitutions.get(variable).cloned() else {
                result.monomials.push((*variable, coefficient.clone()));
                continue;
            };
            let is_stale = substitution.generation != generation;
            if is_stale {
                let (expr, explanation) = ensure_stack(|| {
                    self.substitute_eliminated(&substitution.expr, substitution.explanation)
                });
                substitution = Substitution { expr, explanation, generation };
            }
            result.append_scaled(coefficient, &substitution.expr);
            explanation = self.merge_explanations(explanation, substitution.explanation);
            if is_stale {
                self.substitutions.insert(*variable, substitution);
            }
        }
        self.ticks += 10 + 4 * result.monomials.len() as u64 * result.constant.count_words() as u64;
        result.merge_like_monomials();
        (result, explanation)
    }

    /// Adds the equation `expr = 0`, which must be consistent with the previous ones over the
    /// rationals. Returns an error if the system then has no integer solution.
    pub fn add_equation(
        &mut self,
        expr: &LinearExpr,
        explanation: Explanation,
    ) -> Result<(), Box<InfeasibleEquation>> {
        let (mut expr, explanation) = self.substitute_eliminated(expr, explanation);
        if expr.monomials.is_empty() {
            return Ok(());
        }
        expr.scale_coefficients(&(&Rational::ONE / &expr.compute_coefficient_gcd()));
        if !expr.constant.is_integer() {
            let expr = self.expand_parameters(&expr);
            return Err(Box::new(InfeasibleEquation { expr, explanation }));
        }
        loop {
            self.ticks += 10 * expr.monomials.len() as u64;
            let monomials = expr.monomials.iter().enumerate().rev();
            let (pivot_index, _) = monomials
                .min_by_key(|(_, (_, coefficient))| coefficient.abs())
                .expect("the equation has a monomial");
            let (pivot_variable, pivot_coefficient) = expr.monomials.remove(pivot_index);
            if pivot_coefficient.is_unit() {
                expr.scale_coefficients(&-&pivot_coefficient);
                self.add_substitution(pivot_variable, expr, explanation);
                return Ok(());
            }
            // One step of Euclid's algorithm: substituting `parameter - quotients` for the pivot
            // variable reduces the other coefficients modulo `pivot_coefficient`.
            let half = &Rational::ONE / &2.into();
            let round_quotient = |(variable, coefficient): &(ArithVar, Rational)| {
                (*variable, (&(coefficient / &pivot_coefficient) + &half).floor())
            };
            let quotients = LinearExpr::from_monomials(
                expr.monomials.iter().map(round_quotient).collect(),
                Rational::ZERO,
            );
            let parameter = ArithVar::new(self.first_parameter + self.parameters.len());
            let definition =
                LinearExpr::from_variable(pivot_variable).add_scaled(&Rational::ONE, &quotients);
            self.parameters.push(self.expand_parameters(&definition));
            let replacement =
                LinearExpr::from_variable(parameter).add_scaled(&Rational::MINUS_ONE, &quotients);
            expr = expr.add_scaled(&pivot_coefficient, &replacement);
            self.add_substitution(pivot_variable, replacement, None);
        }
    }

    fn add_substitution(&mut self, variable: ArithVar, expr: LinearExpr, explanation: Explanation) {
        let generation = self.substitutions.len() + 1;
        self.substitutions.insert(variable, Substitution { expr, explanation, generation });
    }

    /// Returns `expr` with each parameter replaced by its definition over simplex variables.
    pub fn expand_parameters(&self, expr: &LinearExpr) -> LinearExpr {
        let mut result = LinearExpr::from_constant(expr.constant.clone());
        for (variable, coefficient) in &expr.monomials {
            match variable.index().checked_sub(self.first_parameter) {
                Some(parameter_index) => {
                    result.append_scaled(coefficient, &self.parameters[parameter_index])
                }
                None => result.monomials.push((*variable, coefficient.clone())),
            }
        }
        result.merge_like_monomials();
        result
    }

    /// Returns the parameters and simplex variables that are not eliminated, including slack
    /// variables.
    pub fn iter_free_variables(&self) -> impl Iterator<Item = ArithVar> {
        let variables = (0..self.first_parameter + self.parameters.len()).map(ArithVar::new);
        variables.filter(|variable| !self.substitutions.contains_key(variable))
    }
}
