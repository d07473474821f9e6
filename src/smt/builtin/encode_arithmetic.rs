//! Encodes Int and Real terms as linear expressions, and comparisons as circuits over bound atoms.
//!
//! An `ite` or a quotient becomes a derived variable. Its definition is asserted lazily, when the
//! variable first occurs in an atom. A comparison with exactly one undefined `ite` is lifted to an
//! `ite` of comparisons, which often avoids that definition.

use rustc_hash::FxHashMap;

use super::arithmetic::{ArithVar, LinearExpr};
use super::encode::Encoder;
use super::sat::Lit;
use crate::error::SolveResult;
use crate::interval::Interval;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{LinearForm, Op, Sort, Term};

/// The maximum number of comparisons that are lifted over one `ite`.
const MAX_ITE_LIFTS: u32 = 6;
/// A definition with more monomials is not substituted, because chained substitutions cause
/// fill-in.
const MAX_SUBSTITUTED_DEFINITION_LEN: usize = 4;
/// The weight of a quotient in the encoding size, for its cost in branch-and-cut. A SAT variable
/// has weight 1.
const QUOTIENT_SIZE_WEIGHT: usize = 100;

#[derive(Clone)]
enum DerivedTerm {
    Ite {
        condition: Lit,
        branches: [LinearExpr; 2],
        lift_count: u32,
    },
    /// `floor(dividend / divisor)`, for a positive `divisor`.
    Quotient {
        dividend: LinearExpr,
        divisor: Rational,
    },
}

#[derive(Default)]
pub struct ArithmeticEncoding {
    pub linear_exprs: FxHashMap<Term, LinearExpr>,
    /// The derived variables whose definitions are not yet asserted.
    undefined_variables: FxHashMap<ArithVar, DerivedTerm>,
    /// Maps a dividend without its constant and a divisor to the first such quotient variable and
    /// the constant of its dividend.
    quotients: FxHashMap<(LinearExpr, Rational), (ArithVar, Rational)>,
    lifted_comparisons: FxHashMap<(Op, LinearExpr), Lit>,
    /// The range of each `ite` whose leaves are all constants.
    ite_intervals: FxHashMap<ArithVar, Interval>,
    pub weighted_size: usize,
}

impl Encoder<'_> {
    fn encode_arithmetic_term(&mut self, term: Term) -> SolveResult<LinearExpr> {
        self.encode_linear_sum(&LinearForm::from_term(self.terms, term))
    }

    /// Returns `form` with each atom replaced by its expression over arithmetic variables.
    pub fn encode_linear_sum(&mut self, form: &LinearForm) -> SolveResult<LinearExpr> {
        let mut sum = LinearExpr::from_constant(form.constant.clone());
        for (atom, coefficient) in &form.monomials {
            if !self.encoding.arithmetic_terms.linear_exprs.contains_key(atom) {
                let expr = ensure_stack(|| self.encode_arithmetic_uncached(*atom))?;
                self.encoding.arithmetic_terms.linear_exprs.insert(*atom, expr);
            }
            sum.append_scaled(coefficient, &self.encoding.arithmetic_terms.linear_exprs[atom]);
        }
        self.budget.charge_ticks(10 + 4 * sum.monomials.len() as u64)?;
        sum.merge_like_monomials();
        Ok(sum)
    }

    fn encode_arithmetic_uncached(&mut self, atom: Term) -> SolveResult<LinearExpr> {
        let args = self.terms.get_args(atom);
        let is_integer = self.terms.get_sort(atom) == Sort::INT;
        Ok(match self.terms.get_op(atom) {
            Op::Var(_) => {
                let is_substitutable =
                    |expr: &LinearExpr| expr.monomials.len() <= MAX_SUBSTITUTED_DEFINITION_LEN;
                let substituted = self.encode_pending_definition(
                    atom,
                    |encoder, definition| {
                        Ok(Some(encoder.encode_linear_sum(definition)?).filter(is_substitutable))
                    },
                    |encoding| encoding.arithmetic_terms.linear_exprs.get(&atom).cloned(),
                )?;
                let arithmetic = &mut self.encoding.search.arithmetic;
                substituted.unwrap_or_else(|| {
                    LinearExpr::from_variable(arithmetic.add_variable(is_integer, false))
                })
            }
            Op::Ite => {
                let condition = self.encode_formula(args[0])?;
                let branches =
                    [self.encode_arithmetic_term(args[1])?, self.encode_arithmetic_term(args[2])?];
                self.encode_arithmetic_ite(condition, branches, is_integer)
            }
            op @ (Op::Div | Op::Mod) => {
                let divisor = self
                    .terms
                    .as_numeral(args[1])
                    .expect("a supported `div` or `mod` has a constant divisor");
                let dividend = self.encode_arithmetic_term(args[0])?;
                let mut quotient = self.encode_quotient(dividend.clone(), divisor.abs())?;
                if op == Op::Mod {
                    return Ok(dividend.add_scaled(&-&divisor.abs(), &quotient));
                }
                quotient.scale_coefficients(&(divisor / &divisor.abs()));
                quotient
            }
            Op::ToInt => {
                let operand = self.encode_arithmetic_term(args[0])?;
                self.encode_quotient(operand, Rational::ONE)?
            }
            Op::BvToNat => {
                let bits = self.blast_term(args[0])?;
                self.encode_bv_to_nat(&bits)
            }
            Op::ToReal => self.encode_arithmetic_term(args[0])?,
            Op::Add | Op::Mul => self.encode_arithmetic_term(atom)?,
            op => unreachable!("unsupported arithmetic operator {op:?}"),
        })
    }

    fn add_derived_variable(&mut self, derived_term: DerivedTerm, is_integer: bool) -> ArithVar {
        let variable = self.encoding.search.arithmetic.add_variable(is_integer, true);
        self.encoding.arithmetic_terms.undefined_variables.insert(variable, derived_term);
        variable
    }

    fn encode_arithmetic_ite(
        &mut self,
        condition: Lit,
        branches: [LinearExpr; 2],
        is_integer: bool,
    ) -> LinearExpr {
        if condition.to_variable() == Lit::TRUE.to_variable() || branches[0] == branches[1] {
            return branches[usize::from(condition == Lit::FALSE)].clone();
        }
        let intervals =
            self.evaluate_interval(&branches[0]).zip(self.evaluate_interval(&branches[1]));
        let variable = self.add_derived_variable(
            DerivedTerm::Ite { condition, branches, lift_count: 0 },
            is_integer,
        );
        if let Some((then_interval, else_interval)) = intervals {
            let hull = then_interval.compute_hull(&else_interval);
            self.encoding.arithmetic_terms.ite_intervals.insert(variable, hull);
        }
        LinearExpr::from_variable(variable)
    }

    /// Returns the range of `expr`, if all its variables are in `ite_intervals`.
    fn evaluate_interval(&self, expr: &LinearExpr) -> Option<Interval> {
        let intervals = &self.encoding.arithmetic_terms.ite_intervals;
        Interval::try_from_form(expr, |variable| intervals.get(&variable))
    }

    /// Returns `floor(dividend / divisor)` for a positive `divisor`. Dividends that differ by a
    /// constant share one quotient variable, so branch-and-cut need not derive the relation between
    /// their quotients.
    fn encode_quotient(
        &mut self,
        dividend: LinearExpr,
        divisor: Rational,
    ) -> SolveResult<LinearExpr> {
        if dividend.monomials.is_empty() {
            return Ok(LinearExpr::from_constant((&dividend.constant / &divisor).floor()));
        }
        let key = (LinearExpr { constant: Rational::ZERO, ..dividend.clone() }, divisor.clone());
        let Some((variable, base_constant)) =
            self.encoding.arithmetic_terms.quotients.get(&key).cloned()
        else {
            let variable = self.add_derived_variable(
                DerivedTerm::Quotient { dividend: dividend.clone(), divisor },
                true,
            );
            self.encoding.arithmetic_terms.quotients.insert(key, (variable, dividend.constant));
            return Ok(LinearExpr::from_variable(variable));
        };
        let offset = &(&dividend.constant - &base_constant) / &divisor;
        let min_quotient =
            LinearExpr { constant: offset.floor(), ..LinearExpr::from_variable(variable) };
        if offset.is_integer() {
            return Ok(min_quotient);
        }
        let max_quotient =
            LinearExpr { constant: offset.ceil(), ..LinearExpr::from_variable(variable) };
        let has_no_carry =
            self.encode_comparison(Op::Lt, dividend.add_scaled(&-&divisor, &max_quotient))?;
        let carry = self.encode_arithmetic_ite(
            has_no_carry,
            [Rational::ZERO, Rational::ONE].map(LinearExpr::from_constant),
            true,
        );
        Ok(min_quotient.add_scaled(&Rational::ONE, &carry))
    }

    /// Returns the unsigned integer value of `bits`, which are least significant first.
    fn encode_bv_to_nat(&mut self, bits: &[Lit]) -> LinearExpr {
        let mut sum = LinearExpr::from_constant(Rational::ZERO);
        for (&bit, weight) in bits.iter().zip((0..).map(Rational::from_power_of_two)) {
            let bit_value = self.encode_arithmetic_ite(
                bit,
                [Rational::ONE, Rational::ZERO].map(LinearExpr::from_constant),
                true,
            );
            sum.append_scaled(&weight, &bit_value);
        }
        sum.merge_like_monomials();
        sum
    }

    /// Returns the `width` least significant bits of the Int term `operand`.
    pub fn encode_int_to_bv(&mut self, operand: Term, width: u32) -> SolveResult<Vec<Lit>> {
        let bits: Vec<Lit> = (0..width).map(|_| self.encoding.search.circuit.add_input()).collect();
        let value = self.encode_arithmetic_term(operand)?;
        let modulus = Rational::from_power_of_two(width);
        let quotient = self.encode_quotient(value.clone(), modulus.clone())?;
        let difference = self
            .encode_bv_to_nat(&bits)
            .add_scaled(&modulus, &quotient)
            .add_scaled(&Rational::MINUS_ONE, &value);
        let definition_literal = self.encode_arithmetic_atom(Op::Eq, difference)?;
        self.encoding.search.circuit.sat.add_clause(&[definition_literal]);
        self.encoding.roots.push(definition_literal);
        Ok(bits)
    }

    /// Returns the literal for `expr op 0`, where `op` is `Eq`, `Le` or `Lt`, with `ite` lifting.
    pub fn encode_comparison(&mut self, op: Op, expr: LinearExpr) -> SolveResult<Lit> {
        let arithmetic_terms = &mut self.encoding.arithmetic_terms;
        let is_undefined_ite = |(variable, _): &&(ArithVar, Rational)| {
            matches!(
                arithmetic_terms.undefined_variables.get(variable),
                Some(DerivedTerm::Ite { .. })
            )
        };
        let mut ite_monomials = expr.monomials.iter().filter(is_undefined_ite).cloned();
        let (Some((variable, coefficient)), None) = (ite_monomials.next(), ite_monomials.next())
        else {
            return self.encode_arithmetic_atom(op, expr);
        };
        let key = (op, expr);
        if let Some(&cached) = arithmetic_terms.lifted_comparisons.get(&key) {
            return Ok(cached);
        }
        let (_, expr) = key;
        let Some(DerivedTerm::Ite { condition, branches, lift_count }) =
            arithmetic_terms.undefined_variables.get_mut(&variable)
        else {
            unreachable!("variable {variable:?} is not an undefined `ite`")
        };
        *lift_count += 1;
        if *lift_count > MAX_ITE_LIFTS {
            return self.encode_arithmetic_atom(op, expr);
        }
        let without_ite =
            expr.clone().add_scaled(&-&coefficient, &LinearExpr::from_variable(variable));
        let [then_expr, else_expr] =
            branches.each_ref().map(|branch| without_ite.clone().add_scaled(&coefficient, branch));
        let condition = *condition;
        let then_literal = ensure_stack(|| self.encode_comparison(op, then_expr))?;
        let else_literal = ensure_stack(|| self.encode_comparison(op, else_expr))?;
        let literal = self.encoding.search.circuit.make_ite(condition, then_literal, else_literal);
        self.encoding.arithmetic_terms.lifted_comparisons.insert((op, expr), literal);
        Ok(literal)
    }

    /// Returns the literal for `expr op 0` without `ite` lifting, and defines the derived variables
    /// of `expr`.
    fn encode_arithmetic_atom(&mut self, op: Op, expr: LinearExpr) -> SolveResult<Lit> {
        for (variable, _) in &expr.monomials {
            if let Some(derived_term) =
                self.encoding.arithmetic_terms.undefined_variables.remove(variable)
            {
                ensure_stack(|| self.define_derived_variable(*variable, derived_term))?;
            }
        }
        let search = &mut self.encoding.search;
        search.circuit.sat.ticks += 30;
        search.charge_ticks(self.budget)?;
        Ok(match op {
            Op::Eq => search.arithmetic.make_equality_with_zero(&mut search.circuit, expr),
            _ => search.arithmetic.make_inequality(&mut search.circuit, expr, op == Op::Lt),
        })
    }

    /// Asserts that `variable` equals `derived_term`, and its bounds from `ite_intervals`.
    fn define_derived_variable(
        &mut self,
        variable: ArithVar,
        derived_term: DerivedTerm,
    ) -> SolveResult<()> {
        let subtract_from_variable = |subtrahend: &LinearExpr| {
            LinearExpr::from_variable(variable).add_scaled(&Rational::MINUS_ONE, subtrahend)
        };
        let definition_literal = match derived_term {
            DerivedTerm::Ite { condition, branches, .. } => {
                let then_literal =
                    self.encode_comparison(Op::Eq, subtract_from_variable(&branches[0]))?;
                let else_literal =
                    self.encode_comparison(Op::Eq, subtract_from_variable(&branches[1]))?;
                self.encoding.search.circuit.make_ite(condition, then_literal, else_literal)
            }
            DerivedTerm::Quotient { dividend, divisor } => {
                self.encoding.arithmetic_terms.weighted_size += QUOTIENT_SIZE_WEIGHT;
                let remainder =
                    dividend.add_scaled(&-&divisor, &LinearExpr::from_variable(variable));
                let remainder_minus_divisor = remainder
                    .clone()
                    .add_scaled(&Rational::MINUS_ONE, &LinearExpr::from_constant(divisor));
                let lower_bound = !self.encode_arithmetic_atom(Op::Lt, remainder)?;
                let upper_bound = self.encode_arithmetic_atom(Op::Lt, remainder_minus_divisor)?;
                self.encoding.search.circuit.make_and(&[lower_bound, upper_bound])
            }
        };
        self.encoding.search.arithmetic.set_definition_literal(variable, definition_literal);
        self.encoding.search.circuit.sat.add_clause(&[definition_literal]);
        if let Some(Interval { low, high }) =
            self.encoding.arithmetic_terms.ite_intervals.get(&variable).cloned()
        {
            let lower_bound = !self.encode_arithmetic_atom(
                Op::Lt,
                subtract_from_variable(&LinearExpr::from_constant(low)),
            )?;
            let upper_bound = self.encode_arithmetic_atom(
                Op::Le,
                subtract_from_variable(&LinearExpr::from_constant(high)),
            )?;
            self.encoding.search.circuit.sat.add_clause(&[lower_bound]);
            self.encoding.search.circuit.sat.add_clause(&[upper_bound]);
        }
        Ok(())
    }
}
