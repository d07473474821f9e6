//! Interval arithmetic over the rationals, and the interval evaluation of linear forms.

use std::borrow::Borrow;

use crate::linear::SparseLinearForm;
use crate::rational::Rational;

/// The type of an interval's endpoints: `Rational`, or `Option<Rational>` with `None` for infinity.
pub trait Endpoint: Clone + From<Rational> {
    /// Applies `operation` to two endpoints. The result is infinite if either of them is.
    fn apply_operation(
        &self,
        other: &Self,
        operation: impl FnOnce(&Rational, &Rational) -> Rational,
    ) -> Self;
}

impl Endpoint for Rational {
    fn apply_operation(
        &self,
        other: &Self,
        operation: impl FnOnce(&Rational, &Rational) -> Rational,
    ) -> Self {
        operation(self, other)
    }
}

impl Endpoint for Option<Rational> {
    fn apply_operation(
        &self,
        other: &Self,
        operation: impl FnOnce(&Rational, &Rational) -> Rational,
    ) -> Self {
        Some(operation(self.as_ref()?, other.as_ref()?))
    }
}

/// The closed interval from `low` to `high`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interval<E = Rational> {
    pub low: E,
    pub high: E,
}

/// An interval whose endpoints may be infinite. The default is unbounded on both sides.
pub type ExtendedInterval = Interval<Option<Rational>>;

impl<E: Endpoint> Interval<E> {
    pub fn from_point(value: &Rational) -> Self {
        Interval { low: value.clone().into(), high: value.clone().into() }
    }

    /// Returns the range of a bit-vector of `width` bits, in two's complement if `is_signed`.
    pub fn from_width(width: u32, is_signed: bool) -> Self {
        let low = if is_signed { -&Rational::from_power_of_two(width - 1) } else { Rational::ZERO };
        let high = &(&low + &Rational::from_power_of_two(width)) - &Rational::ONE;
        Interval { low: low.into(), high: high.into() }
    }

    /// Returns the range of Euclidean remainders modulo the non-zero integer `modulus`.
    pub fn from_modulus(modulus: &Rational) -> Self {
        Interval { low: Rational::ZERO.into(), high: (&modulus.abs() - &Rational::ONE).into() }
    }

    /// Returns the range of `form` when each variable is in `get_interval(variable)`. Calls
    /// `get_interval` once for each monomial, in order.
    pub fn from_form<V: Copy, I: Borrow<Self>>(
        form: &SparseLinearForm<V>,
        mut get_interval: impl FnMut(V) -> I,
    ) -> Self {
        form.monomials.iter().fold(
            Self::from_point(&form.constant),
            |sum, (variable, coefficient)| {
                sum.add_scaled(coefficient, get_interval(*variable).borrow())
            },
        )
    }

    /// Like [`Interval::from_form`], but returns `None` as soon as `get_interval` does.
    pub fn try_from_form<V: Copy, I: Borrow<Self>>(
        form: &SparseLinearForm<V>,
        mut get_interval: impl FnMut(V) -> Option<I>,
    ) -> Option<Self> {
        form.monomials.iter().try_fold(
            Self::from_point(&form.constant),
            |sum, (variable, coefficient)| {
                Some(sum.add_scaled(coefficient, get_interval(*variable)?.borrow()))
            },
        )
    }

    /// Returns the range of `x + factor · y` for `x` in `self` and `y` in `other`.
    pub fn add_scaled(&self, factor: &Rational, other: &Self) -> Self {
        let add_product = |sum: &Rational, value: &Rational| sum + &(factor * value);
        let (minimizer, maximizer) = if factor.is_negative() {
            (&other.high, &other.low)
        } else {
            (&other.low, &other.high)
        };
        Interval {
            low: self.low.apply_operation(minimizer, add_product),
            high: self.high.apply_operation(maximizer, add_product),
        }
    }

    /// Returns the smallest interval that contains `self` and `other`.
    pub fn compute_hull(&self, other: &Self) -> Self {
        Interval {
            low: self.low.apply_operation(&other.low, |left, right| left.min(right).clone()),
            high: self.high.apply_operation(&other.high, |left, right| left.max(right).clone()),
        }
    }
}

impl Interval {
    /// Returns the range of the Euclidean quotients by the positive `divisor`.
    pub fn divide_by_constant(&self, divisor: &Rational) -> Interval {
        Interval { low: self.low.div_euclid(divisor), high: self.high.div_euclid(divisor) }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::{ExtendedInterval, Interval, Rational, SparseLinearForm};

    fn make_interval(low: i64, high: i64) -> Interval {
        Interval { low: low.into(), high: high.into() }
    }

    #[test]
    fn matches_enumeration_on_linear_forms() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..300 {
            let ranges = [(); 2].map(|()| rng.i64(-4..=0)..=rng.i64(0..=4));
            let [x_factor, y_factor, constant] = [(); 3].map(|()| rng.i64(-3..=3));
            let mut values = Vec::new();
            for x in ranges[0].clone() {
                values.extend(ranges[1].clone().map(|y| x_factor * x + y_factor * y + constant));
            }
            let expected =
                make_interval(*values.iter().min().unwrap(), *values.iter().max().unwrap());
            let monomials = [x_factor, y_factor].map(Rational::from).into_iter().enumerate();
            let form = SparseLinearForm::from_monomials(monomials.collect(), constant.into());
            let intervals = ranges.map(|range| make_interval(*range.start(), *range.end()));
            assert_eq!(Interval::from_form(&form, |variable| &intervals[variable]), expected);
        }
    }

    #[test]
    fn propagates_infinite_endpoints() {
        let at_least_two = ExtendedInterval { low: Some(2.into()), high: None };
        let one = ExtendedInterval::from_point(&Rational::ONE);
        assert_eq!(
            one.add_scaled(&(-3).into(), &at_least_two),
            Interval { low: None, high: Some((-5).into()) }
        );
        assert_eq!(
            one.compute_hull(&at_least_two),
            Interval { low: Some(Rational::ONE), high: None }
        );
    }

    #[test]
    fn computes_ranges_of_widths_and_remainders() {
        assert_eq!(Interval::from_width(4, true), make_interval(-8, 7));
        assert_eq!(Interval::from_width(4, false), make_interval(0, 15));
        assert_eq!(Interval::from_modulus(&(-5).into()), make_interval(0, 4));
    }
}
