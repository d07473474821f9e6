//! Rationals with an infinitesimal part, which turn strict bounds into non-strict ones.

use crate::rational::Rational;

/// `real + delta · δ` for a positive infinitesimal δ. The order is lexicographic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeltaRational {
    pub real: Rational,
    pub delta: Rational,
}

impl DeltaRational {
    pub const ZERO: DeltaRational = DeltaRational { real: Rational::ZERO, delta: Rational::ZERO };

    pub fn from_rational(real: Rational) -> DeltaRational {
        DeltaRational { real, delta: Rational::ZERO }
    }

    /// Adds `factor · other` to `self`.
    #[inline]
    pub fn add_scaled(&mut self, factor: &Rational, other: &DeltaRational) {
        self.real = &self.real + &(factor * &other.real);
        if !other.delta.is_zero() {
            self.delta = &self.delta + &(factor * &other.delta);
        }
    }

    /// Returns `(self - other) / divisor`.
    pub fn divide_difference(&self, other: &DeltaRational, divisor: &Rational) -> DeltaRational {
        DeltaRational {
            real: &(&self.real - &other.real) / divisor,
            delta: &(&self.delta - &other.delta) / divisor,
        }
    }

    pub fn is_integer(&self) -> bool {
        self.real.is_integer() && self.delta.is_zero()
    }

    /// Returns the greatest integer that is at most `self`.
    pub fn floor(&self) -> Rational {
        if self.real.is_integer() && self.delta.is_negative() {
            &self.real - &Rational::ONE
        } else {
            self.real.floor()
        }
    }

    /// Returns the rational value of `self` for δ = `delta`.
    pub fn substitute_delta(&self, delta: &Rational) -> Rational {
        &self.real + &(&self.delta * delta)
    }
}
