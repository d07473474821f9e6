//! Sparse linear forms with rational coefficients, generic over the type of their variables.

use smallvec::{SmallVec, smallvec};

use crate::rational::Rational;

pub type Monomials<V> = SmallVec<[(V, Rational); 4]>;

/// `Σ coefficient · variable + constant`.
///
/// Invariant: the monomials are sorted by variable, with distinct variables and non-zero
/// coefficients.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SparseLinearForm<V> {
    pub monomials: Monomials<V>,
    pub constant: Rational,
}

impl<V: Copy + Ord> SparseLinearForm<V> {
    pub fn from_constant(constant: Rational) -> Self {
        Self { monomials: SmallVec::new(), constant }
    }

    pub fn from_variable(variable: V) -> Self {
        Self { monomials: smallvec![(variable, Rational::ONE)], constant: Rational::ZERO }
    }

    /// Returns the sum of `constant` and `monomials`, which need not satisfy the invariant.
    pub fn from_monomials(monomials: Monomials<V>, constant: Rational) -> Self {
        let mut form = Self { monomials, constant };
        form.merge_like_monomials();
        form
    }

    /// Restores the invariant after monomials were appended.
    pub fn merge_like_monomials(&mut self) {
        let merged_len = merge_monomials_in_place(&mut self.monomials);
        self.monomials.truncate(merged_len);
    }

    /// Appends `factor · other` unsorted. [`Self::merge_like_monomials`] restores the invariant.
    pub fn append_scaled(&mut self, factor: &Rational, other: &Self) {
        self.monomials.extend(
            other.monomials.iter().map(|(variable, coefficient)| (*variable, coefficient * factor)),
        );
        self.constant = &self.constant + &(&other.constant * factor);
    }

    /// Returns `self + factor · other`.
    pub fn add_scaled(mut self, factor: &Rational, other: &Self) -> Self {
        self.append_scaled(factor, other);
        self.merge_like_monomials();
        self
    }

    /// Returns `factor · self + other_factor · other`.
    pub fn compute_linear_combination(
        &self,
        factor: &Rational,
        other: &Self,
        other_factor: &Rational,
    ) -> Self {
        let mut scaled = self.clone();
        scaled.scale_coefficients(factor);
        scaled.add_scaled(other_factor, other)
    }

    /// Multiplies the coefficients and the constant by `factor`.
    pub fn scale_coefficients(&mut self, factor: &Rational) {
        if factor.is_one() {
            return;
        }
        if factor.is_zero() {
            self.monomials.clear();
        }
        for (_, coefficient) in &mut self.monomials {
            *coefficient = &*coefficient * factor;
        }
        self.constant = &self.constant * factor;
    }

    pub fn to_negated(&self) -> Self {
        let mut negated = self.clone();
        negated.scale_coefficients(&Rational::MINUS_ONE);
        negated
    }

    /// Returns the positive rational that divides the coefficients into coprime integers, or 0 if
    /// the form is constant.
    pub fn compute_coefficient_gcd(&self) -> Rational {
        Rational::compute_content(self.monomials.iter().map(|(_, coefficient)| coefficient))
    }

    /// Scales a non-constant form so that its coefficients are coprime integers and the first is
    /// positive. Returns whether the scaling factor is negative.
    pub fn normalize_coefficients(&mut self) -> bool {
        let gcd = self.compute_coefficient_gcd();
        let (_, leading_coefficient) = &self.monomials[0];
        let is_negated = leading_coefficient.is_negative();
        let divisor = if is_negated { -&gcd } else { gcd };
        if !divisor.is_one() {
            for (_, coefficient) in &mut self.monomials {
                *coefficient = &*coefficient / &divisor;
            }
            self.constant = &self.constant / &divisor;
        }
        is_negated
    }

    /// Returns the value of the form, or `None` if `get_value` returns `None` for one of its
    /// variables.
    pub fn evaluate<'a>(&self, get_value: impl Fn(V) -> Option<&'a Rational>) -> Option<Rational> {
        self.monomials.iter().try_fold(self.constant.clone(), |sum, (variable, coefficient)| {
            Some(&sum + &(coefficient * get_value(*variable)?))
        })
    }

    /// Removes the monomial of `atom`, and returns its coefficient.
    pub fn remove_atom(&mut self, atom: V) -> Option<Rational> {
        let index = find_monomial_index(&self.monomials, atom).ok()?;
        let (_, coefficient) = self.monomials.remove(index);
        Some(coefficient)
    }
}

/// Sorts `monomials`, sums the coefficients of each variable, and moves the non-zero sums to the
/// front. Returns their count, to which the caller must truncate `monomials`.
pub fn merge_monomials_in_place<V: Copy + Ord>(monomials: &mut [(V, Rational)]) -> usize {
    monomials.sort_unstable_by_key(|(variable, _)| *variable);
    let mut merged_len = 0;
    for index in 0..monomials.len() {
        match &mut monomials[index..] {
            [(variable, coefficient), (next_variable, next_coefficient), ..]
                if variable == next_variable =>
            {
                *next_coefficient = &*next_coefficient + coefficient;
            }
            [(_, coefficient), ..] if coefficient.is_zero() => {}
            _ => {
                if merged_len != index {
                    monomials.swap(merged_len, index);
                }
                merged_len += 1;
            }
        }
    }
    merged_len
}

/// Returns the index of `variable` in the sorted `monomials`, or its insertion index as the error.
pub fn find_monomial_index<V: Copy + Ord>(
    monomials: &[(V, Rational)],
    variable: V,
) -> Result<usize, usize> {
    monomials.binary_search_by_key(&variable, |(key, _)| *key)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::{Rational, SparseLinearForm};

    const VARIABLE_COUNT: usize = 5;

    /// Returns a random form and its dense coefficients, with the constant last.
    fn generate_form(rng: &mut Rng) -> (SparseLinearForm<usize>, [i64; VARIABLE_COUNT + 1]) {
        let mut dense = [0; VARIABLE_COUNT + 1];
        dense[VARIABLE_COUNT] = rng.i64(-2..=2);
        let monomials = (0..rng.u8(..10)).map(|_| {
            let variable = rng.usize(..VARIABLE_COUNT);
            let coefficient = rng.i64(-2..=2);
            dense[variable] += coefficient;
            (variable, coefficient.into())
        });
        (SparseLinearForm::from_monomials(monomials.collect(), dense[VARIABLE_COUNT].into()), dense)
    }

    #[test]
    fn matches_dense_vectors_on_linear_combinations() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..1000 {
            let (left, dense_left) = generate_form(&mut rng);
            let (right, dense_right) = generate_form(&mut rng);
            let [left_factor, right_factor] = [rng.i64(-2..=2), rng.i64(-2..=2)];
            let actual =
                left.compute_linear_combination(&left_factor.into(), &right, &right_factor.into());
            let get_expected = |index: usize| {
                Rational::from(left_factor * dense_left[index] + right_factor * dense_right[index])
            };
            let monomials = (0..VARIABLE_COUNT).map(|variable| (variable, get_expected(variable)));
            let monomials = monomials.filter(|(_, coefficient)| !coefficient.is_zero()).collect();
            assert_eq!(
                actual,
                SparseLinearForm { monomials, constant: get_expected(VARIABLE_COUNT) }
            );
        }
    }
}
