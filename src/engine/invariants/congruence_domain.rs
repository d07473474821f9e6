//! Abstract domain of affine equalities modulo a power of two (Müller-Olm and Seidl, "Analysis of
//! Modular Arithmetic"). For bit-vectors these equalities are valid under overflow. For Int
//! variables the modulus is 2, so they express the parities of sums.

use std::cmp::Reverse;

use crate::rational::Rational;
use crate::term::{LinearForm, Sort, Substitution, Term, TermStore, make_divisibility};

pub struct CongruenceDomain {
    sort: Sort,
    bit_width: u32,
    /// Forms that are zero modulo `2^bit_width`. They generate all equalities that every joined
    /// state satisfies.
    equalities: Vec<LinearForm>,
}

impl CongruenceDomain {
    /// Returns the abstraction of `state`. `variables` must be non-empty and have one sort.
    pub fn new(terms: &TermStore, variables: &[Term], state: &Substitution) -> CongruenceDomain {
        let make_equality = |&variable: &Term| {
            let form = LinearForm::from_term(terms, variable);
            LinearForm { constant: -&evaluate_in_state(terms, &form, state), ..form }
        };
        let equalities = variables.iter().map(make_equality).collect();
        let sort = terms.get_sort(variables[0]);
        CongruenceDomain {
            sort,
            bit_width: terms.sorts.get_bv_width(sort).unwrap_or(1),
            equalities,
        }
    }

    /// Joins `state` into the abstract value, and returns whether the abstract value changed.
    pub fn join_state(&mut self, terms: &TermStore, state: &Substitution) -> bool {
        let width = self.bit_width;
        let modulus = Rational::from_power_of_two(width);
        let compute_residue =
            |form: &LinearForm| evaluate_in_state(terms, form, state).wrap_to_width(width);
        // The pivot's residue has the fewest factors of two, so it divides the other residues. Ties
        // prefer the form that constrains the fewest bits, which loses the least precision.
        let compute_pivot_rank = |form: &LinearForm| {
            let residue_gcd = compute_residue(form).gcd(&modulus);
            (residue_gcd, Reverse(compute_coefficient_gcd(form, &modulus)), form.monomials.len())
        };
        let pivot_row = (0..self.equalities.len())
            .filter(|&row| !compute_residue(&self.equalities[row]).is_zero())
            .min_by_key(|&row| compute_pivot_rank(&self.equalities[row]));
        let Some(pivot_row) = pivot_row else { return false };
        let mut pivot_form = self.equalities.remove(pivot_row);
        let pivot_residue = compute_residue(&pivot_form);
        let residue_gcd = pivot_residue.gcd(&modulus);
        let inverse = compute_modular_inverse(&(&pivot_residue / &residue_gcd), width);
        for form in &mut self.equalities {
            let factor = &(&compute_residue(form) / &residue_gcd) * &inverse;
            *form = form.compute_linear_combination(&Rational::ONE, &pivot_form, &-&factor);
        }
        pivot_form.scale_coefficients(&(&modulus / &residue_gcd));
        self.equalities.push(pivot_form);
        for form in &mut self.equalities {
            for (_, coefficient) in &mut form.monomials {
                *coefficient = coefficient.wrap_to_width(width);
            }
            form.monomials.retain(|(_, coefficient)| !coefficient.is_zero());
            form.constant = form.constant.wrap_to_width(width);
        }
        self.equalities.retain(|form| !form.monomials.is_empty());
        true
    }

    /// Returns a formula for each equality. A bit-vector equality is restricted to the low bits
    /// that it constrains, and its negative monomials move to the right-hand side.
    pub fn to_constraints(&self, terms: &mut TermStore) -> Vec<Term> {
        let modulus = Rational::from_power_of_two(self.bit_width);
        let make_constraint = |form: &LinearForm| {
            if self.sort == Sort::INT {
                return make_divisibility(terms, &modulus, form);
            }
            let gcd = compute_coefficient_gcd(form, &modulus);
            let width = (1..)
                .find(|&width| &Rational::from_power_of_two(width) * &gcd == modulus)
                .expect("`gcd` is a power of two below `modulus`");
            let mut left_summands = vec![terms.make_bv_constant(&form.constant / &gcd, width)];
            let mut right_summands = vec![terms.make_bv_constant(Rational::ZERO, width)];
            for (variable, coefficient) in &form.monomials {
                let coefficient = (coefficient / &gcd).to_signed(width);
                let low_bits = terms.make_extract(width - 1, 0, *variable);
                let summand = terms.make_scaled(&coefficient.abs(), low_bits);
                if coefficient.is_negative() {
                    right_summands.push(summand);
                } else {
                    left_summands.push(summand);
                }
            }
            let left = terms.make_add(&left_summands);
            let right = terms.make_add(&right_summands);
            terms.make_eq(left, right)
        };
        self.equalities.iter().map(make_constraint).collect()
    }
}

/// Returns the greatest common divisor of `modulus` and the coefficients of `form`.
fn compute_coefficient_gcd(form: &LinearForm, modulus: &Rational) -> Rational {
    form.monomials.iter().fold(modulus.clone(), |gcd, (_, coefficient)| gcd.gcd(coefficient))
}

/// Returns the inverse of `odd_value` modulo `2^width`. Each Newton iteration doubles the number of
/// correct low bits.
fn compute_modular_inverse(odd_value: &Rational, width: u32) -> Rational {
    let mut inverse = Rational::ONE;
    for _ in 0..=width.ilog2() {
        inverse = (&inverse * &(&Rational::from(2) - &(odd_value * &inverse))).wrap_to_width(width);
    }
    inverse
}

fn evaluate_in_state(terms: &TermStore, form: &LinearForm, state: &Substitution) -> Rational {
    form.evaluate(|variable| terms.as_numeral(state.get(variable)?))
        .expect("`state` maps each variable of `form` to a numeral")
}
