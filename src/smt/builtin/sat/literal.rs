//! Boolean variables and literals, in MiniSat's encoding: `2 · variable + is_negated`.

use std::ops::Not;

index_vec::define_index_type! {
    /// A Boolean variable. Variable 0 is the constant true.
    pub struct SatVar = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(pub(super) u32);

impl Lit {
    pub const TRUE: Lit = Lit(0);
    pub const FALSE: Lit = Lit(1);

    /// Returns the positive literal of `variable`.
    #[inline]
    pub(super) fn from_variable(variable: SatVar) -> Lit {
        Lit(2 * variable.raw())
    }

    #[inline]
    pub fn to_variable(self) -> SatVar {
        SatVar::from_raw_unchecked(self.0 >> 1)
    }

    #[inline]
    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    /// Returns `self` if `polarity` is true, and its negation otherwise.
    #[inline]
    pub fn with_polarity(self, polarity: bool) -> Lit {
        Lit(self.0 ^ u32::from(!polarity))
    }

    pub fn to_positive(self) -> Lit {
        Lit(self.0 & !1)
    }

    /// Returns the index of this literal in per-literal arrays.
    #[inline]
    pub(super) fn to_index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Lit {
    type Output = Lit;
    #[inline]
    fn not(self) -> Lit {
        Lit(self.0 ^ 1)
    }
}
