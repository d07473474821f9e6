//! Integer feasibility by branch-and-cut, starting from a rational solution of the simplex.
//!
//! Each step solves the asserted integer equations with the [`DiophantineSolver`], and returns the
//! first applicable result:
//! 1. a conflict, if the equations have no integer solution;
//! 2. a lemma that tightens a bound by the GCD test;
//! 3. an integer solution found by rounding the free parameters;
//! 4. a branch on a bounded variable, on a parameter, or on a cut (Dillig, Dillig and Aiken, "Cuts
//!    from Proofs").

use rustc_hash::FxHashMap;

use super::ArithmeticSolver;
use super::bound::{BoundSide, violates_bound};
use super::delta_rational::DeltaRational;
use super::diophantine::{DiophantineSolver, Explanation};
use super::simplex::SimplexVariable;
use super::variable::{ArithVar, LinearExpr};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::rational::Rational;
use crate::smt::builtin::circuit::Circuit;
use crate::smt::builtin::sat::Lit;

/// A cut is attempted once in every `CUT_INTERVAL` steps.
const CUT_INTERVAL: u64 = 4;
/// Cuts with a larger coefficient are discarded, because they slow down the simplex.
const MAX_CUT_COEFFICIENT: i64 = 1 << 20;

pub enum IntegerCheckResult {
    /// The simplex assignment is already integral.
    Integral,
    /// The simplex assignment was rounded to an integer solution.
    Rounded,
    /// A theory-valid clause that the simplex assignment violates.
    Lemma(Vec<Lit>),
    /// An unassigned bound literal to decide.
    Branch(Lit),
}

/// A bounded variable, with its expression over the free variables of the Diophantine solver.
struct ParametricConstraint {
    variable: ArithVar,
    expr: LinearExpr,
    explanation: Explanation,
}

/// A branch on the atom `variable <= upper_bound`, which is first decided with `polarity`.
struct RangeSplit {
    variable: ArithVar,
    upper_bound: Rational,
    polarity: bool,
}

impl ArithmeticSolver {
    /// Runs one branch-and-cut step. The simplex assignment must satisfy all bounds. `step_index`,
    /// the number of previous steps in this query, selects the branching strategy.
    pub fn check_integrality(
        &mut self,
        circuit: &mut Circuit,
        budget: &Budget,
        step_index: u64,
    ) -> SolveResult<IntegerCheckResult> {
        if !self.simplex.has_fractional_integer() {
            return Ok(IntegerCheckResult::Integral);
        }
        budget.add_to_counter("solver-branches", 1);
        let mut diophantine = DiophantineSolver::new(self.variable_info.len());
        let result = self.run_integer_step(circuit, budget, &mut diophantine, step_index);
        budget.charge_ticks(diophantine.ticks + 5 * self.variable_info.len() as u64)?;
        Ok(result)
    }

    fn run_integer_step(
        &mut self,
        circuit: &mut Circuit,
        budget: &Budget,
        diophantine: &mut DiophantineSolver,
        step_index: u64,
    ) -> IntegerCheckResult {
        let mut bounded_variables = Vec::new();
        for (variable, state) in self.simplex.variables.iter_enumerated() {
            match state.bounds {
                [None, None] => {}
                [Some(lower), Some(upper)]
                    if state.is_integer
                        && self.get_bound(lower).value == self.get_bound(upper).value =>
                {
                    let explanation = diophantine
                        .add_explanation([lower, upper].map(|bound| self.get_bound_literal(bound)));
                    let equation =
                        self.expand_minus_constant(variable, &self.get_bound(lower).value.real);
                    if let Err(infeasible) = diophantine.add_equation(&equation, explanation) {
                        return IntegerCheckResult::Lemma(negate_literals(
                            diophantine.collect_literals(infeasible.explanation),
                        ));
                    }
                }
                _ => bounded_variables.push(variable),
            }
        }
        let make_constraint = |variable| {
            let (expr, explanation) = diophantine.substitute_eliminated(
                &self.expand_minus_constant(variable, &Rational::ZERO),
                None,
            );
            ParametricConstraint { variable, expr, explanation }
        };
        let constraints: Vec<ParametricConstraint> =
            bounded_variables.into_iter().map(make_constraint).collect();
        for constraint in &constraints {
            if let Some(lemma) = self.make_gcd_bound_lemma(circuit, diophantine, constraint) {
                return IntegerCheckResult::Lemma(lemma);
            }
        }
        let Err(violating_parameters) = self.round_assignment(diophantine, &constraints) else {
            return IntegerCheckResult::Rounded;
        };
        if step_index % 2 == 1
            && let Some(split) = self.select_range_split(&constraints, &violating_parameters)
        {
            let atom_literal =
                self.make_upper_bound_atom(circuit, split.variable, split.upper_bound, false);
            return IntegerCheckResult::Branch(atom_literal.with_polarity(split.polarity));
        }
        let parameter = violating_parameters[step_index as usize / 2 % violating_parameters.len()];
        let mut branch_expr = diophantine.expand_parameters(&LinearExpr::from_variable(parameter));
        if step_index % CUT_INTERVAL == 2
            && let Some(cut) = self.find_cut(diophantine, &constraints)
        {
            budget.add_to_counter("solver-cuts", 1);
            branch_expr = cut;
        }
        let floor = self.simplex.evaluate_sum(&branch_expr.monomials).floor();
        branch_expr.constant = -&floor;
        // Branch toward zero first: it finds small solutions and is least likely to diverge.
        let polarity = !floor.is_negative();
        IntegerCheckResult::Branch(
            self.make_inequality(circuit, branch_expr, false).with_polarity(polarity),
        )
    }

    /// Returns a split of the integer variable with the narrowest finite range among `constraints`
    /// that contain one of the sorted `violating_parameters`. Range splits terminate in equations,
    /// whereas branching on an unbounded parameter may diverge.
    fn select_range_split(
        &self,
        constraints: &[ParametricConstraint],
        violating_parameters: &[ArithVar],
    ) -> Option<RangeSplit> {
        let ranges =
            constraints.iter().filter_map(|ParametricConstraint { variable, expr, .. }| {
                let [lower, upper] =
                    BoundSide::ALL.map(|side| self.simplex.get_bound_value(*variable, side));
                let is_candidate = self.simplex.variables[*variable].is_integer
                    && expr.monomials.iter().any(|(parameter, _)| {
                        violating_parameters.binary_search(parameter).is_ok()
                    });
                is_candidate.then_some((&upper?.real - &lower?.real, &upper?.real, *variable))
            });
        let (_, upper, variable) = ranges.min()?;
        let floor = self.simplex.with_value(variable, DeltaRational::floor);
        Some(if floor < *upper {
            RangeSplit { variable, upper_bound: floor, polarity: true }
        } else {
            RangeSplit { variable, upper_bound: upper - &Rational::ONE, polarity: false }
        })
    }

    /// Returns `variable - constant` over structural variables.
    fn expand_minus_constant(&self, variable: ArithVar, constant: &Rational) -> LinearExpr {
        let state = &self.simplex.variables[variable];
        if state.is_slack() {
            LinearExpr { monomials: state.definition[..].into(), constant: -constant }
        } else {
            LinearExpr { constant: -constant, ..LinearExpr::from_variable(variable) }
        }
    }

    /// The equations restrict the variable of `constraint` to one residue class modulo the GCD of
    /// its coefficients. Returns a lemma that tightens a bound to the nearest value of that class,
    /// if the simplex assignment violates the tightened bound.
    fn make_gcd_bound_lemma(
        &mut self,
        circuit: &mut Circuit,
        diophantine: &DiophantineSolver,
        constraint: &ParametricConstraint,
    ) -> Option<Vec<Lit>> {
        let ParametricConstraint { variable, ref expr, explanation } = *constraint;
        let state = &self.simplex.variables[variable];
        let gcd = expr.compute_coefficient_gcd();
        if !state.is_integer || gcd <= Rational::ONE {
            return None;
        }
        let (side, bound, limit) = BoundSide::ALL.into_iter().find_map(|side| {
            let bound = state.bounds[side]?;
            let quotient = &(&self.get_bound(bound).value.real - &expr.constant) / &gcd;
            let quotient =
                if side == BoundSide::Upper { quotient.floor() } else { quotient.ceil() };
            let limit = DeltaRational::from_rational(&(&quotient * &gcd) + &expr.constant);
            let is_violated =
                self.simplex.with_value(variable, |value| violates_bound(value, side, &limit));
            is_violated.then_some((side, bound, limit.real))
        })?;
        let mut clause = negate_literals(diophantine.collect_literals(explanation));
        let is_upper = side == BoundSide::Upper;
        let tightened_literal =
            self.make_upper_bound_atom(circuit, variable, limit, !is_upper).with_polarity(is_upper);
        clause.extend([!self.get_bound_literal(bound), tightened_literal]);
        Some(clause)
    }

    /// Greedily rounds each fractional parameter in the direction that violates fewer
    /// `constraints`. If the result satisfies all of them, it becomes the simplex assignment.
    /// Otherwise the error lists the parameters whose rounding violated a bound, in ascending
    /// order.
    fn round_assignment(
        &mut self,
        diophantine: &mut DiophantineSolver,
        constraints: &[ParametricConstraint],
    ) -> Result<(), Vec<ArithVar>> {
        let get_value = |variable| self.simplex.with_value(variable, DeltaRational::clone);
        let mut constraint_values: Vec<DeltaRational> =
            constraints.iter().map(|constraint| get_value(constraint.variable)).collect();
        let mut occurrence_lists = FxHashMap::<ArithVar, Vec<(usize, &Rational)>>::default();
        for (index, constraint) in constraints.iter().enumerate() {
            for (parameter, coefficient) in &constraint.expr.monomials {
                occurrence_lists.entry(*parameter).or_default().push((index, coefficient));
            }
        }
        let violates_constraint = |index: usize, value: &DeltaRational| {
            BoundSide::ALL.into_iter().any(|side| {
                let limit = self.simplex.get_bound_value(constraints[index].variable, side);
                limit.is_some_and(|limit| violates_bound(value, side, limit))
            })
        };
        // Free structural integer variables are parameters too.
        let is_parameter = |&variable: &ArithVar| {
            self.simplex.variables.get(variable).is_none_or(SimplexVariable::is_structural_integer)
        };
        let mut rounding_steps = FxHashMap::default();
        let mut violating_parameters = Vec::new();
        for parameter in diophantine.iter_free_variables().filter(is_parameter) {
            let definition = diophantine.expand_parameters(&LinearExpr::from_variable(parameter));
            let value = self.simplex.evaluate_sum(&definition.monomials);
            if value.is_integer() {
                continue;
            }
            let occurrences = occurrence_lists.get(&parameter).map_or(&[][..], Vec::as_slice);
            let evaluate_rounding = |offset: Rational| {
                let step = DeltaRational::from_rational(&value.floor() + &offset)
                    .divide_difference(&value, &Rational::ONE);
                let is_violated = |&&(index, coefficient): &&(usize, &Rational)| {
                    let mut new_value = constraint_values[index].clone();
                    new_value.add_scaled(coefficient, &step);
                    violates_constraint(index, &new_value)
                };
                (occurrences.iter().filter(is_violated).count(), step.real.abs(), step)
            };
            let (violation_count, _, step) =
                evaluate_rounding(Rational::ZERO).min(evaluate_rounding(Rational::ONE));
            for &(index, coefficient) in occurrences {
                constraint_values[index].add_scaled(coefficient, &step);
            }
            if violation_count > 0 {
                violating_parameters.push(parameter);
            }
            rounding_steps.insert(parameter, step);
        }
        if constraint_values
            .iter()
            .enumerate()
            .any(|(index, value)| violates_constraint(index, value))
        {
            return Err(violating_parameters);
        }
        let mut rounded_values = Vec::new();
        for (variable, state) in self.simplex.variables.iter_enumerated() {
            if !state.is_structural_integer() {
                continue;
            }
            let mut value = get_value(variable);
            let (expr, _) =
                diophantine.substitute_eliminated(&LinearExpr::from_variable(variable), None);
            for (parameter, coefficient) in expr.monomials {
                if let Some(step) = rounding_steps.get(&parameter) {
                    value.add_scaled(&coefficient, step);
                }
            }
            rounded_values.push((variable, value));
        }
        self.simplex.set_assignment(rounded_values);
        Ok(())
    }

    /// Adds the integer `constraints` that are tight in the simplex assignment as equations. If
    /// they have no integer solution, returns an integer combination of variables that they make
    /// fractional.
    fn find_cut(
        &self,
        diophantine: &mut DiophantineSolver,
        constraints: &[ParametricConstraint],
    ) -> Option<LinearExpr> {
        let mut equations =
            constraints.iter().filter_map(|&ParametricConstraint { variable, .. }| {
                let mut limits = BoundSide::ALL
                    .into_iter()
                    .filter_map(|side| self.simplex.get_bound_value(variable, side));
                let tight_limit = self
                    .simplex
                    .with_value(variable, |value| limits.find(|&limit| limit == value))?;
                self.simplex.variables[variable]
                    .is_integer
                    .then(|| self.expand_minus_constant(variable, &tight_limit.real))
            });
        let cut =
            equations.find_map(|equation| diophantine.add_equation(&equation, None).err())?.expr;
        cut.monomials
            .iter()
            .all(|(_, coefficient)| coefficient.abs() <= MAX_CUT_COEFFICIENT.into())
            .then_some(cut)
    }
}

fn negate_literals(literals: Vec<Lit>) -> Vec<Lit> {
    literals.into_iter().map(|literal| !literal).collect()
}
