//! Bounds on arithmetic variables. Each atom has two: its upper bound, and the lower bound that is
//! its negation.

use std::ops::{Index, IndexMut};

use super::delta_rational::DeltaRational;
use super::variable::ArithVar;
use crate::rational::Rational;
use crate::smt::builtin::circuit::AtomId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundSide {
    Lower,
    Upper,
}

impl BoundSide {
    pub const ALL: [BoundSide; 2] = [BoundSide::Lower, BoundSide::Upper];

    /// Returns the side that an atom bounds when its truth value is `polarity`.
    #[inline]
    pub fn from_polarity(polarity: bool) -> BoundSide {
        if polarity { BoundSide::Upper } else { BoundSide::Lower }
    }

    #[inline]
    pub fn to_opposite(self) -> BoundSide {
        BoundSide::from_polarity(self == BoundSide::Lower)
    }

    /// Returns the side on which a bound of `x` bounds `coefficient · x`, and vice versa.
    #[inline]
    pub fn apply_sign(self, coefficient: &Rational) -> BoundSide {
        BoundSide::from_polarity((self == BoundSide::Upper) != coefficient.is_negative())
    }
}

impl<T> Index<BoundSide> for [T; 2] {
    type Output = T;
    #[inline]
    fn index(&self, side: BoundSide) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<BoundSide> for [T; 2] {
    #[inline]
    fn index_mut(&mut self, side: BoundSide) -> &mut T {
        &mut self[side as usize]
    }
}

index_vec::define_index_type! {
    /// An index of `Simplex::bounds`: `2 · atom` for the lower bound, `2 · atom + 1` for the upper.
    pub struct BoundId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

impl BoundId {
    /// Returns the bound that holds when the truth value of `atom` is `polarity`.
    #[inline]
    pub fn from_atom(atom: AtomId, polarity: bool) -> BoundId {
        BoundId::from_raw_unchecked(2 * atom.raw() + u32::from(polarity))
    }

    #[inline]
    pub fn to_atom(self) -> AtomId {
        AtomId::from_raw_unchecked(self.raw() / 2)
    }

    #[inline]
    pub fn to_side(self) -> BoundSide {
        BoundSide::from_polarity(self.raw() & 1 == 1)
    }
}

pub struct Bound {
    pub variable: ArithVar,
    pub value: DeltaRational,
}

/// Returns whether `value` violates a bound with value `limit` on `side`.
#[inline]
pub fn violates_bound(value: &DeltaRational, side: BoundSide, limit: &DeltaRational) -> bool {
    if side == BoundSide::Upper { value > limit } else { value < limit }
}
