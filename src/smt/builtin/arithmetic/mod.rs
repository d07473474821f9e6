//! The theory solver for linear integer and real arithmetic.
//!
//! Every atom is normalized to an upper bound on one variable; a sum of several variables gets a
//! slack variable with coprime integer coefficients. Binary clauses encode the implications between
//! adjacent atoms of a variable. A *derived* variable represents an `ite` or a quotient, and is
//! constrained by a definition literal.
//!
//! Invariant: the simplex's asserted bounds are those of the first `synced_trail_len` trail
//! literals.

mod bound;
mod bound_propagation;
mod branch_and_cut;
mod delta_rational;
mod diophantine;
mod simplex;
mod variable;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use bound::{Bound, BoundId, BoundSide, violates_bound};
pub use branch_and_cut::IntegerCheckResult;
use delta_rational::DeltaRational;
use simplex::Simplex;
use variable::SparseSum;
pub use variable::{ArithVar, LinearExpr};

use super::circuit::{AtomId, Circuit, Gate};
use super::sat::{Lit, SatSolver};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::rational::Rational;

#[derive(Default)]
struct VariableInfo {
    /// The variable's atoms, in ascending order of their upper bounds.
    atoms: Vec<AtomId>,
    /// The slack variables whose definitions contain this variable and are short enough to
    /// propagate.
    dependent_slacks: Vec<ArithVar>,
    /// Whether this is a derived variable, or a slack variable whose definition contains one.
    is_derived: bool,
    /// For a derived variable, the asserted literal that equates it with its term.
    definition_literal: Option<Lit>,
}

/// An undo record for the bound that the literal at `trail_index` asserted.
struct BoundUpdate {
    trail_index: usize,
    bound: BoundId,
    previous_bound: Option<BoundId>,
}

/// A linear expression in the form `factor · (variable - constant)`.
struct IsolatedVariable {
    variable: ArithVar,
    constant: Rational,
    is_factor_negative: bool,
}

#[derive(Default)]
pub struct ArithmeticSolver {
    simplex: Simplex,
    variable_info: IndexVec<ArithVar, VariableInfo>,
    /// The slack variable of each normalized sum.
    slacks: FxHashMap<SparseSum, ArithVar>,
    atom_literals: IndexVec<AtomId, Lit>,
    bound_trail: Vec<BoundUpdate>,
    /// The length of the SAT trail prefix whose bounds are asserted.
    synced_trail_len: usize,
    /// The remaining ticks for bound propagation.
    propagation_budget: i64,
}

impl ArithmeticSolver {
    /// Adds and returns a structural variable.
    pub fn add_variable(&mut self, is_integer: bool, is_derived: bool) -> ArithVar {
        self.variable_info.push(VariableInfo { is_derived, ..VariableInfo::default() });
        self.simplex.add_variable(is_integer, SparseSum::new())
    }

    pub fn set_definition_literal(&mut self, derived_variable: ArithVar, literal: Lit) {
        self.variable_info[derived_variable].definition_literal = Some(literal);
    }

    /// Returns the definition literals of the derived variables in `atom`. They must be justified
    /// for the truth value of `atom` to match that of its term.
    pub fn iter_definition_literals(&self, atom: AtomId) -> impl Iterator<Item = Lit> {
        let variable = self.get_atom_variable(atom);
        let VariableInfo { is_derived, definition_literal, .. } = self.variable_info[variable];
        let monomials =
            if is_derived { &self.simplex.variables[variable].definition[..] } else { &[] };
        monomials
            .iter()
            .filter_map(|(variable, _)| self.variable_info[*variable].definition_literal)
            .chain(definition_literal)
    }

    /// Returns whether `atom` contains no derived variable.
    #[inline]
    pub fn is_underived_atom(&self, atom: AtomId) -> bool {
        !self.variable_info[self.get_atom_variable(atom)].is_derived
    }

    /// Returns whether the simplex assignment satisfies the bound of `atom` with `polarity`. For a
    /// fractional value of an integer variable, both polarities may be unsatisfied.
    #[inline]
    pub fn is_atom_satisfied(&self, atom: AtomId, polarity: bool) -> bool {
        let Bound { variable, value: limit } = self.get_bound(BoundId::from_atom(atom, polarity));
        self.simplex.with_value(*variable, |value| {
            !violates_bound(value, BoundSide::from_polarity(polarity), limit)
        })
    }

    #[inline]
    fn get_bound(&self, bound: BoundId) -> &Bound {
        &self.simplex.bounds[bound]
    }

    #[inline]
    fn get_atom_variable(&self, atom: AtomId) -> ArithVar {
        self.get_bound(BoundId::from_atom(atom, false)).variable
    }

    fn get_bound_literal(&self, bound: BoundId) -> Lit {
        self.atom_literals[bound.to_atom()].with_polarity(bound.to_side() == BoundSide::Upper)
    }

    /// Returns the literal for `expr < 0` if `is_strict`, and for `expr <= 0` otherwise.
    pub fn make_inequality(
        &mut self,
        circuit: &mut Circuit,
        expr: LinearExpr,
        is_strict: bool,
    ) -> Lit {
        if expr.monomials.is_empty() {
            return Lit::TRUE.with_polarity(
                expr.constant.is_negative() || expr.constant.is_zero() && !is_strict,
            );
        }
        let IsolatedVariable { variable, constant, is_factor_negative } =
            self.isolate_variable(expr);
        self.make_upper_bound_atom(circuit, variable, constant, is_strict != is_factor_negative)
            .with_polarity(!is_factor_negative)
    }

    /// Returns the literal for `expr = 0`, a conjunction of two bounds.
    pub fn make_equality_with_zero(&mut self, circuit: &mut Circuit, expr: LinearExpr) -> Lit {
        if expr.monomials.is_empty() {
            return Lit::TRUE.with_polarity(expr.constant.is_zero());
        }
        let IsolatedVariable { variable, constant, .. } = self.isolate_variable(expr);
        let less_than = self.make_upper_bound_atom(circuit, variable, constant.clone(), true);
        let less_or_equal = self.make_upper_bound_atom(circuit, variable, constant, false);
        circuit.make_and(&[less_or_equal, !less_than])
    }

    /// Normalizes the non-constant `expr`, with a slack variable if it has several monomials.
    fn isolate_variable(&mut self, mut expr: LinearExpr) -> IsolatedVariable {
        let is_factor_negative = expr.normalize_coefficients();
        let variable = match expr.monomials[..] {
            [(variable, _)] => variable,
            _ => self
                .slacks
                .get(&expr.monomials[..])
                .copied()
                .unwrap_or_else(|| self.add_slack(expr.monomials.into_vec())),
        };
        IsolatedVariable { variable, constant: -&expr.constant, is_factor_negative }
    }

    fn add_slack(&mut self, definition: SparseSum) -> ArithVar {
        let is_derived =
            definition.iter().any(|(variable, _)| self.variable_info[*variable].is_derived);
        let is_integer =
            definition.iter().all(|(variable, _)| self.simplex.variables[*variable].is_integer);
        let slack = self.variable_info.push(VariableInfo { is_derived, ..VariableInfo::default() });
        if definition.len() <= bound_propagation::MAX_DEFINITION_LEN {
            for (variable, _) in &definition {
                self.variable_info[*variable].dependent_slacks.push(slack);
            }
        }
        self.slacks.insert(definition.clone(), slack);
        self.simplex.add_variable(is_integer, definition)
    }

    /// Returns the literal for `variable < limit` if `is_strict`, and for `variable <= limit`
    /// otherwise. Bounds of integer variables are rounded to integers.
    fn make_upper_bound_atom(
        &mut self,
        circuit: &mut Circuit,
        variable: ArithVar,
        limit: Rational,
        is_strict: bool,
    ) -> Lit {
        let mut upper = DeltaRational { real: limit, delta: (-i64::from(is_strict)).into() };
        let mut lower =
            DeltaRational { real: upper.real.clone(), delta: i64::from(!is_strict).into() };
        if self.simplex.variables[variable].is_integer {
            upper = DeltaRational::from_rational(upper.floor());
            lower = DeltaRational::from_rational(&upper.real + &Rational::ONE);
        }
        let atoms = &self.variable_info[variable].atoms;
        let index = match atoms.binary_search_by(|&atom| {
            self.get_bound(BoundId::from_atom(atom, true)).value.cmp(&upper)
        }) {
            Ok(index) => return self.atom_literals[atoms[index]],
            Err(index) => index,
        };
        let atom = self.atom_literals.next_idx();
        self.simplex.bounds.extend([lower, upper].map(|value| Bound { variable, value }));
        let literal = circuit.add_node(Gate::Atom(atom), &[], self.is_atom_satisfied(atom, true));
        self.atom_literals.push(literal);
        let atoms = &mut self.variable_info[variable].atoms;
        if let Some(&tighter_atom) = atoms[..index].last() {
            circuit.sat.add_clause(&[!self.atom_literals[tighter_atom], literal]);
        }
        if let Some(&weaker_atom) = atoms.get(index) {
            circuit.sat.add_clause(&[!literal, self.atom_literals[weaker_atom]]);
        }
        atoms.insert(index, atom);
        literal
    }

    /// Retracts the bounds of the trail literals at indices `trail_len` and above.
    pub fn backtrack_bounds(&mut self, trail_len: usize) {
        while let Some(BoundUpdate { bound, previous_bound, .. }) =
            self.bound_trail.pop_if(|update| update.trail_index >= trail_len)
        {
            let variable = self.get_bound(bound).variable;
            self.simplex.variables[variable].bounds[bound.to_side()] = previous_bound;
        }
        self.synced_trail_len = self.synced_trail_len.min(trail_len);
    }

    /// Asserts the bound of `literal` if it is an atom. Returns false if it contradicts the
    /// opposite bound.
    #[inline]
    fn assert_bound_literal(
        &mut self,
        circuit: &Circuit,
        literal: Lit,
        trail_index: usize,
    ) -> bool {
        let Gate::Atom(atom) = circuit.get_gate(literal) else { return true };
        let bound = BoundId::from_atom(atom, literal.is_positive());
        if !self.simplex.is_tighter_bound(bound) {
            return true;
        }
        let previous_bound =
            self.simplex.variables[self.get_bound(bound).variable].bounds[bound.to_side()];
        self.bound_trail.push(BoundUpdate { trail_index, bound, previous_bound });
        self.simplex.assert_bound(bound)
    }

    /// Asserts the bounds of the new trail literals and propagates implied atoms. If two bounds of
    /// a variable contradict each other, sets the SAT solver's `conflict_clause` and returns false.
    pub fn assert_trail_bounds(&mut self, circuit: &mut Circuit) -> bool {
        let first_new_update = self.bound_trail.len();
        let trail_len = circuit.sat.trail.len();
        if !self.atom_literals.is_empty() {
            for trail_index in self.synced_trail_len..trail_len {
                if !self.assert_bound_literal(circuit, circuit.sat.trail[trail_index], trail_index)
                {
                    self.report_conflict(&mut circuit.sat);
                    return false;
                }
            }
        }
        self.synced_trail_len = trail_len;
        if self.propagation_budget > 0 {
            let start_ticks = circuit.sat.ticks;
            for update in &self.bound_trail[first_new_update..] {
                self.propagate_bound(&mut circuit.sat, update.bound);
            }
            self.propagation_budget -= (circuit.sat.ticks - start_ticks) as i64;
        }
        true
    }

    /// Returns whether the asserted bounds have a rational solution. If not, sets
    /// `sat.conflict_clause`.
    pub fn check_feasibility(&mut self, sat: &mut SatSolver, budget: &Budget) -> SolveResult<bool> {
        let is_feasible = self.simplex.check_feasibility(budget)?;
        if !is_feasible {
            self.report_conflict(sat);
        }
        Ok(is_feasible)
    }

    fn report_conflict(&self, sat: &mut SatSolver) {
        sat.conflict_clause.clear();
        sat.conflict_clause
            .extend(self.simplex.conflict.iter().map(|&(bound, _)| !self.get_bound_literal(bound)));
    }

    /// Returns a Farkas certificate if `literals` and the asserted bounds are infeasible over the
    /// rationals. Its coefficients refer to atoms normalized to coprime integer coefficients.
    pub fn compute_farkas_coefficients(
        &mut self,
        circuit: &Circuit,
        budget: &Budget,
        literals: &[Lit],
    ) -> SolveResult<Option<Vec<(Lit, Rational)>>> {
        let trail_len = circuit.sat.trail.len();
        let is_consistent =
            literals.iter().all(|&literal| self.assert_bound_literal(circuit, literal, trail_len));
        let feasibility =
            if is_consistent { self.simplex.check_feasibility(budget) } else { Ok(false) };
        self.backtrack_bounds(trail_len);
        if feasibility? {
            return Ok(None);
        }
        let conflict = self.simplex.conflict.iter();
        Ok(Some(
            conflict
                .map(|(bound, coefficient)| (self.get_bound_literal(*bound), coefficient.clone()))
                .collect(),
        ))
    }

    /// Returns a positive δ for which the simplex assignment satisfies every asserted bound and the
    /// literals that `get_extra_bounds` returns.
    pub fn compute_delta(
        &self,
        circuit: &Circuit,
        get_extra_bounds: impl FnOnce() -> Vec<Lit>,
    ) -> Rational {
        let mut delta = Rational::ONE;
        if self.simplex.variables.iter().all(|state| state.is_integer) {
            return delta;
        }
        let extra_bounds =
            get_extra_bounds().into_iter().filter_map(|literal| match circuit.get_gate(literal) {
                Gate::Atom(atom) => Some(BoundId::from_atom(atom, literal.is_positive())),
                _ => None,
            });
        for bound in self.bound_trail.iter().map(|update| update.bound).chain(extra_bounds) {
            let Bound { variable, value: limit } = self.get_bound(bound);
            let sign = if bound.to_side() == BoundSide::Lower {
                Rational::ONE
            } else {
                Rational::MINUS_ONE
            };
            let margin =
                self.simplex.with_value(*variable, |value| value.divide_difference(limit, &sign));
            if margin.delta.is_negative()
                && margin.substitute_delta(&delta).is_negative()
                && margin > DeltaRational::ZERO
            {
                let exponent =
                    (&(&delta * &margin.delta) / &margin.real).abs().ceil().compute_ceil_log2();
                delta = &delta / &Rational::from_power_of_two(exponent);
            }
        }
        delta
    }

    /// Returns the value of `variable` in the simplex assignment, for δ = `delta`.
    pub fn get_model_value(&self, variable: ArithVar, delta: &Rational) -> Rational {
        self.simplex.with_value(variable, |value| value.substitute_delta(delta))
    }
}
