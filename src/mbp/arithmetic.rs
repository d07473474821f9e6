//! Projection for linear arithmetic. A variable is eliminated by solving an equality, or else by
//! resolving its lower and upper bounds: all pairs if they are few (Fourier-Motzkin), and otherwise
//! only the tightest bound in the valuation (Loos and Weispfenning, "Applying Linear Quantifier
//! Elimination"). Over Int, the dark shadow of Pugh's Omega test avoids most divisibility literals.

use super::Projector;
use crate::rational::Rational;
use crate::term::{
    ComparisonOp, LinearComparison, LinearForm, Op, Sort, Substitution, Term, make_divisibility,
};

/// If a variable has at most this many pairs of opposite bounds, all are resolved, which is exact.
const MAX_BOUND_PAIRS: usize = 6;

/// The comparison of `coefficient · x + residual.form` with zero, for the eliminated variable `x`.
struct VariableConstraint {
    coefficient: Rational,
    residual: LinearComparison,
}

impl Projector<'_> {
    /// Replaces each `div` or `mod` by a constant, and each `to_int`, that contains a variable to
    /// eliminate, using an auxiliary quotient variable and its defining bounds.
    pub(super) fn purify_quotients(&mut self) {
        let literals: Vec<Term> = self.iter_pending_literals().collect();
        let mut rounding_terms = self.terms.collect_subterms(&literals);
        rounding_terms.retain(|&term| {
            (self.terms.get_op(term) == Op::ToInt || self.get_constant_divisor(term).is_some())
                && self.has_eliminated_variable(term)
        });
        if rounding_terms.is_empty() {
            return;
        }
        let mut purification = Substitution::default();
        let mut bounds = Vec::new();
        for term in rounding_terms {
            let dividend = self.terms.get_arg(term, 0);
            let operand = purification.apply_to_term(self.terms, dividend);
            let (quotient, multiple, modulus) = match self.get_constant_divisor(term) {
                Some(divisor) => {
                    let division = self.terms.make_div(dividend, self.terms.get_arg(term, 1));
                    let quotient = match purification.get(division) {
                        Some(image) if self.terms.is_var(image) => image,
                        _ => self.make_auxiliary_variable(division),
                    };
                    purification.bind_variable(division, quotient);
                    (quotient, self.terms.make_scaled(&divisor, quotient), divisor.abs())
                }
                None => {
                    let floor = self.make_auxiliary_variable(term);
                    (floor, self.terms.make_to_real(floor), Rational::ONE)
                }
            };
            let remainder = self.terms.make_sub(operand, multiple);
            let modulus = self.terms.make_numeral(modulus, self.terms.get_sort(operand));
            bounds.push(self.terms.make_le(multiple, operand));
            bounds.push(self.terms.make_lt(remainder, modulus));
            let image = if self.terms.get_op(term) == Op::Mod { remainder } else { quotient };
            purification.bind_variable(term, image);
        }
        let literals = self.take_pending_literals();
        self.add_substituted_formulas(&literals, purification);
        self.add_formulas(&bounds);
        self.substitute_definitions();
    }

    /// Returns the divisor of `term` if it is a `div` or `mod` by a non-zero constant.
    fn get_constant_divisor(&self, term: Term) -> Option<Rational> {
        if !matches!(self.terms.get_op(term), Op::Div | Op::Mod) {
            return None;
        }
        let divisor = self.terms.as_numeral(self.terms.get_arg(term, 1))?;
        (!divisor.is_zero()).then(|| divisor.clone())
    }

    /// Eliminates the Int or Real `variable`. Returns `false` if it has a non-linear occurrence
    /// that prevents this.
    pub(super) fn eliminate_arithmetic_variable(&mut self, variable: Term) -> bool {
        let mut literals = self.take_literals_with(variable);
        for literal in &mut literals {
            *literal = self.convert_to_int_comparison(*literal, variable).unwrap_or(*literal);
        }
        let mut constraints = Vec::new();
        let mut nonlinear_literals = Vec::new();
        for &literal in &literals {
            match self.extract_constraint(literal, variable) {
                Some(constraint) => constraints.push(constraint),
                None => nonlinear_literals.push(literal),
            }
        }
        let pivot_index = (0..constraints.len())
            .filter(|&index| constraints[index].residual.relation == ComparisonOp::Equal)
            .min_by_key(|&index| constraints[index].coefficient.abs());
        if let Some(pivot_index) = pivot_index {
            let equality = constraints.swap_remove(pivot_index);
            self.solve_equality(variable, equality, &constraints, &nonlinear_literals);
        } else if nonlinear_literals.is_empty() {
            self.resolve_bounds(variable, constraints);
        } else if let Some(period) = self.compute_period(variable, &nonlinear_literals) {
            // Within one residue class modulo `period`, no `mod` term depends on `variable`.
            let residue = self.evaluate_number(variable).rem_euclid(&period);
            let residue = self.terms.make_numeral(residue, Sort::INT);
            let period = self.terms.make_numeral(period, Sort::INT);
            let division = self.terms.make_div(variable, period);
            let quotient = self.make_auxiliary_variable(division);
            let multiple = self.terms.make_mul(period, quotient);
            let image = self.terms.make_add(&[multiple, residue]);
            let substitution = Substitution::from_slices(&[variable], &[image]);
            self.add_substituted_formulas(&literals, substitution);
        } else {
            self.add_formulas(&literals);
            return false;
        }
        true
    }

    /// Returns `literal` as a constraint on `variable`, if it is a comparison linear in `variable`.
    fn extract_constraint(&self, literal: Term, variable: Term) -> Option<VariableConstraint> {
        let mut residual = LinearComparison::from_literal(self.terms, literal)?;
        let coefficient = residual.form.remove_atom(variable)?;
        let mut atoms = residual.form.monomials.iter().map(|&(atom, _)| atom);
        if atoms.any(|atom| self.terms.contains_subterm(atom, variable)) {
            return None;
        }
        Some(VariableConstraint { coefficient, residual })
    }

    /// Rewrites a Real comparison `literal` with the summand `(to_real variable)` into comparisons
    /// over Int. Returns `None` for any other literal.
    fn convert_to_int_comparison(&mut self, literal: Term, variable: Term) -> Option<Term> {
        let LinearComparison { form, relation } =
            LinearComparison::from_literal(self.terms, literal)?;
        let terms = &mut *self.terms;
        let is_cast = |atom: Term| terms.get_op(atom) == Op::ToReal;
        let mut atoms = form.monomials.iter().map(|&(atom, _)| atom);
        if !atoms.any(|atom| is_cast(atom) && terms.get_arg(atom, 0) == variable) {
            return None;
        }
        // A normalized comparison has integer coefficients, so the sum of the casts is an integer.
        let (cast_monomials, real_monomials): (Vec<_>, Vec<_>) =
            form.monomials.into_iter().partition(|(atom, _)| is_cast(*atom));
        let int_monomials = cast_monomials
            .into_iter()
            .map(|(cast, coefficient)| (terms.get_arg(cast, 0), coefficient));
        let int_form = LinearForm::from_weighted_sum(terms, int_monomials);
        let int_sum = terms.make_linear_term(&int_form, Sort::INT);
        let real_form = LinearForm { monomials: real_monomials.into(), constant: form.constant };
        let real_sum = terms.make_linear_term(&real_form, Sort::REAL);
        let limit = terms.make_scaled(&Rational::MINUS_ONE, real_sum);
        let limit_floor = terms.make_to_int(limit);
        let real_sum_floor = terms.make_to_int(real_sum);
        let limit_ceiling = terms.make_scaled(&Rational::MINUS_ONE, real_sum_floor);
        let upper_bound = terms.make_le(int_sum, limit_floor);
        let lower_bound = terms.make_le(limit_ceiling, int_sum);
        match relation {
            ComparisonOp::LessEqual => Some(upper_bound),
            ComparisonOp::Less => Some(terms.make_not(lower_bound)),
            ComparisonOp::Equal => Some(terms.make_and(&[upper_bound, lower_bound])),
            ComparisonOp::Distinct => {
                let mut bounds = [upper_bound, lower_bound].into_iter();
                let violated_bound = bounds.find(|&bound| !self.is_satisfied(bound))?;
                Some(self.terms.make_not(violated_bound))
            }
        }
    }

    /// Returns the lcm of the moduli of the `mod` terms over `variable` in `literals`. Returns
    /// `None` if the lcm is 1, or if `variable` has another non-linear occurrence.
    fn compute_period(&self, variable: Term, literals: &[Term]) -> Option<Rational> {
        let mut period = Rational::ONE;
        let mut worklist = Vec::new();
        for &literal in literals {
            worklist.push((LinearComparison::from_literal(self.terms, literal)?.form, false));
        }
        while let Some((form, is_dividend)) = worklist.pop() {
            for (atom, _) in form.monomials {
                if atom == variable || !self.terms.contains_subterm(atom, variable) {
                    continue;
                }
                if is_dividend || self.terms.get_op(atom) != Op::Mod {
                    return None;
                }
                period = period.lcm(&self.get_constant_divisor(atom)?);
                let dividend = LinearForm::from_term(self.terms, self.terms.get_arg(atom, 0));
                worklist.push((dividend, true));
            }
        }
        (!period.is_one()).then_some(period)
    }

    /// Solves `equality` for `variable`, and adds `constraints` and `nonlinear_literals` with the
    /// solution substituted.
    fn solve_equality(
        &mut self,
        variable: Term,
        equality: VariableConstraint,
        constraints: &[VariableConstraint],
        nonlinear_literals: &[Term],
    ) {
        // The solution is `numerator / denominator`, with a positive denominator.
        let denominator = equality.coefficient.abs();
        let mut numerator = equality.residual.form;
        if !equality.coefficient.is_negative() {
            numerator.scale_coefficients(&Rational::MINUS_ONE);
        }
        for VariableConstraint { coefficient, residual } in constraints {
            let form =
                residual.form.compute_linear_combination(&denominator, &numerator, coefficient);
            self.add_comparison(LinearComparison { form, relation: residual.relation });
        }
        let sort = self.terms.get_sort(variable);
        if sort == Sort::INT {
            self.add_divisibility(&numerator, &denominator);
        }
        let numerator = self.terms.make_linear_term(&numerator, sort);
        let denominator = self.terms.make_numeral(denominator, sort);
        let solution = self.terms.make_div(numerator, denominator);
        let substitution = Substitution::from_slices(&[variable], &[solution]);
        self.add_substituted_formulas(nonlinear_literals, substitution);
    }

    /// Eliminates `variable` from `constraints`, which are inequalities and disequalities.
    fn resolve_bounds(&mut self, variable: Term, mut constraints: Vec<VariableConstraint>) {
        let sort = self.terms.get_sort(variable);
        let has_bound = |is_lower_bound: bool| {
            constraints.iter().any(|constraint| {
                constraint.residual.relation != ComparisonOp::Distinct
                    && constraint.coefficient.is_negative() == is_lower_bound
            })
        };
        if !has_bound(true) || !has_bound(false) {
            return;
        }
        let value = self.evaluate_number(variable);
        for VariableConstraint { coefficient, residual } in &mut constraints {
            if residual.relation != ComparisonOp::Distinct {
                continue;
            }
            // A disequality becomes the strict inequality that is true in the valuation.
            let difference = &(&*coefficient * &value) + &self.evaluate_linear_form(&residual.form);
            if !difference.is_negative() {
                *coefficient = -&*coefficient;
                residual.form.scale_coefficients(&Rational::MINUS_ONE);
            }
            *residual = LinearComparison::new_strict(residual.form.clone(), sort);
        }
        let (mut lower_bounds, mut upper_bounds): (Vec<_>, Vec<_>) =
            constraints.into_iter().partition(|constraint| constraint.coefficient.is_negative());
        for bound in &mut lower_bounds {
            bound.coefficient = bound.coefficient.abs();
        }
        // Negating `variable` swaps the two lists, so `lower_bounds` can be made the shorter one.
        if upper_bounds.len() < lower_bounds.len() {
            std::mem::swap(&mut lower_bounds, &mut upper_bounds);
        }
        if lower_bounds.len() * upper_bounds.len() > MAX_BOUND_PAIRS {
            self.select_tightest_bound(&mut lower_bounds);
        }
        for lower_bound in &lower_bounds {
            for upper_bound in &upper_bounds {
                self.resolve_bound_pair(lower_bound, upper_bound, sort);
            }
        }
    }

    /// Reduces `lower_bounds` to the greatest one in the valuation, and adds literals stating that
    /// it is at least as tight as each of the others.
    fn select_tightest_bound(&mut self, lower_bounds: &mut Vec<VariableConstraint>) {
        let evaluate_bound = |&index: &usize| {
            let VariableConstraint { coefficient, residual } = &lower_bounds[index];
            (&self.evaluate_linear_form(&residual.form) / coefficient, residual.is_strict())
        };
        let tightest_index =
            (0..lower_bounds.len()).max_by_key(evaluate_bound).expect("lower_bounds is not empty");
        let tightest = lower_bounds.swap_remove(tightest_index);
        for VariableConstraint { coefficient, residual } in lower_bounds.drain(..) {
            let form = residual.form.compute_linear_combination(
                &tightest.coefficient,
                &tightest.residual.form,
                &-&coefficient,
            );
            let is_strict = residual.is_strict() && !tightest.residual.is_strict();
            let literal = self.terms.make_inequality(form, is_strict);
            self.add_formula(literal);
        }
        lower_bounds.push(tightest);
    }

    /// Adds literals implying that some `x` of `sort` satisfies both `lower`, `l <= a·x`, and
    /// `upper`, `b·x + u <= 0`, where `a` and `b` are positive.
    fn resolve_bound_pair(
        &mut self,
        lower: &VariableConstraint,
        upper: &VariableConstraint,
        sort: Sort,
    ) {
        let mut form = lower.residual.form.compute_linear_combination(
            &upper.coefficient,
            &upper.residual.form,
            &lower.coefficient,
        );
        if sort == Sort::INT {
            let mut slack =
                &(&lower.coefficient - &Rational::ONE) * &(&upper.coefficient - &Rational::ONE);
            if &self.evaluate_linear_form(&form) + &slack > Rational::ZERO {
                // The valuation is outside the dark shadow, so `l` is rounded up to a multiple of `a`.
                let mut rounded_limit = lower.residual.form.clone();
                let offset =
                    (-&self.evaluate_linear_form(&rounded_limit)).rem_euclid(&lower.coefficient);
                rounded_limit.constant = &rounded_limit.constant + &offset;
                self.add_divisibility(&rounded_limit, &lower.coefficient);
                slack = &offset * &upper.coefficient;
            }
            form.constant = &form.constant + &slack;
        }
        let is_strict = lower.residual.is_strict() || upper.residual.is_strict();
        let literal = self.terms.make_inequality(form, is_strict);
        self.add_formula(literal);
    }

    /// Adds the literal stating that `modulus` divides `form`.
    fn add_divisibility(&mut self, form: &LinearForm, modulus: &Rational) {
        let literal = make_divisibility(self.terms, modulus, form);
        self.add_formula(literal);
    }

    fn add_comparison(&mut self, comparison: LinearComparison) {
        let literal = comparison.to_term(self.terms);
        self.add_formula(literal);
    }

    fn evaluate_linear_form(&mut self, form: &LinearForm) -> Rational {
        let mut sum = form.constant.clone();
        for (atom, coefficient) in &form.monomials {
            sum = &sum + &(&self.evaluate_number(*atom) * coefficient);
        }
        sum
    }
}
