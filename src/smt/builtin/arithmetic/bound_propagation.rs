//! Theory propagation of implied bounds. It uses the definitions of slack variables instead of
//! tableau rows, because pivoting makes rows dense.
//!
//! Propagation helps only on some problems, so it has its own tick budget. Each conflict increases
//! that budget, in proportion to the propagated bounds that its analysis used.

use super::ArithmeticSolver;
use super::bound::{BoundId, BoundSide};
use super::delta_rational::DeltaRational;
use super::variable::ArithVar;
use crate::linear::find_monomial_index;
use crate::rational::Rational;
use crate::smt::builtin::circuit::AtomId;
use crate::smt::builtin::sat::SatSolver;

/// A bound on a structural variable propagates only through definitions with at most this many
/// monomials.
pub const MAX_DEFINITION_LEN: usize = 3;

const TICKS_PER_CONFLICT: u64 = 20;
const TICKS_PER_USED_BOUND: u64 = 100;
const MAX_PROPAGATION_BUDGET: i64 = 100_000;

impl ArithmeticSolver {
    /// Increases the budget after a conflict whose analysis used `used_bound_count` propagated
    /// bounds.
    pub fn increase_propagation_budget(&mut self, used_bound_count: u64) {
        let increment = TICKS_PER_CONFLICT + TICKS_PER_USED_BOUND * used_bound_count;
        self.propagation_budget =
            MAX_PROPAGATION_BUDGET.min(self.propagation_budget + increment as i64);
    }

    /// Assigns the atoms that `bound` implies together with the other bounds of one slack
    /// definition.
    pub(super) fn propagate_bound(&self, sat: &mut SatSolver, bound: BoundId) {
        let variable = self.get_bound(bound).variable;
        let side = bound.to_side();
        let state = &self.simplex.variables[variable];
        if state.bounds[side] != Some(bound) {
            return;
        }
        if state.is_slack() {
            return self.propagate_definition(sat, variable, side.to_opposite(), variable);
        }
        sat.ticks += self.variable_info[variable].dependent_slacks.len() as u64;
        for &slack in &self.variable_info[variable].dependent_slacks {
            let definition = &self.simplex.variables[slack].definition;
            let index = find_monomial_index(definition, variable)
                .expect("the definition of a dependent slack contains the variable");
            let (_, coefficient) = &definition[index];
            self.propagate_definition(sat, slack, side.apply_sign(coefficient), variable);
        }
    }

    /// Propagates the equation `definition - slack = 0`: if all monomials but one are bounded on
    /// `side`, the remaining one is bounded on the opposite side. Derives no bound for
    /// `source_variable`.
    fn propagate_definition(
        &self,
        sat: &mut SatSolver,
        slack: ArithVar,
        side: BoundSide,
        source_variable: ArithVar,
    ) {
        let slack_monomial = (slack, Rational::MINUS_ONE);
        let monomials = self.simplex.variables[slack].definition.iter().chain([&slack_monomial]);
        let get_monomial_bound = |(variable, coefficient): &(ArithVar, Rational)| {
            self.simplex.variables[*variable].bounds[side.apply_sign(coefficient)]
        };
        let mut unbounded_monomials =
            monomials.clone().filter(|monomial| get_monomial_bound(monomial).is_none());
        let unbounded_variable = unbounded_monomials.next().map(|(variable, _)| variable);
        if unbounded_monomials.next().is_some() {
            return;
        }
        let mut bound_sum = DeltaRational::ZERO;
        for monomial @ (_, coefficient) in monomials.clone() {
            if let Some(bound) = get_monomial_bound(monomial) {
                bound_sum.add_scaled(coefficient, &self.get_bound(bound).value);
            }
        }
        sat.ticks += 8;
        for monomial @ (variable, coefficient) in monomials.clone() {
            if *variable == source_variable
                || unbounded_variable.is_some_and(|unbounded| unbounded != variable)
            {
                continue;
            }
            let mut limit = DeltaRational::ZERO.divide_difference(&bound_sum, coefficient);
            if let Some(bound) = get_monomial_bound(monomial) {
                limit.add_scaled(&Rational::ONE, &self.get_bound(bound).value);
            }
            let implied_side = side.apply_sign(coefficient).to_opposite();
            let Some(implied_bound) = self.find_implied_bound(*variable, implied_side, &limit)
            else {
                continue;
            };
            let implied_literal = self.get_bound_literal(implied_bound);
            if sat.get_value(implied_literal).is_none() {
                let other_monomials =
                    monomials.clone().filter(|(other_variable, _)| other_variable != variable);
                let premises = other_monomials
                    .filter_map(get_monomial_bound)
                    .map(|bound| self.get_bound_literal(bound));
                sat.assign_theory_literal(implied_literal, premises);
            }
        }
    }

    /// Returns the tightest atom bound of `variable` on `side` that the bound `limit` implies.
    fn find_implied_bound(
        &self,
        variable: ArithVar,
        side: BoundSide,
        limit: &DeltaRational,
    ) -> Option<BoundId> {
        let atoms = &self.variable_info[variable].atoms;
        let polarity = side == BoundSide::Upper;
        // A bound is implied if and only if its negation contradicts `limit`.
        let get_negated_bound =
            |atom: AtomId| &self.get_bound(BoundId::from_atom(atom, !polarity)).value;
        let atom = match side {
            BoundSide::Upper => {
                atoms.get(atoms.partition_point(|&atom| get_negated_bound(atom) <= limit))
            }
            BoundSide::Lower => {
                atoms[..atoms.partition_point(|&atom| get_negated_bound(atom) < limit)].last()
            }
        };
        atom.map(|&atom| BoundId::from_atom(atom, polarity))
    }
}
