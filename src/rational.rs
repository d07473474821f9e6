//! Exact rational numbers, stored in machine words when they fit and as bignums otherwise.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use dashu_base::{BitTest, DivEuclid, Gcd, RemEuclid};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

/// The value of an Int, Real or bit-vector constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rational(Repr);

/// A number uses the first variant that can represent it, so the representation is canonical.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    /// Numerator and denominator, in lowest terms.
    Fraction(i64, u32),
    Big(Arc<RBig>),
}

use Repr::{Big, Fraction, Small};

impl Rational {
    pub const ZERO: Rational = Rational(Small(0));
    pub const ONE: Rational = Rational(Small(1));
    pub const MINUS_ONE: Rational = Rational(Small(-1));

    /// Parses the unsigned integer `digits`. Returns `None` if a digit is invalid in `radix`.
    pub fn from_digits(digits: &str, radix: u32) -> Option<Rational> {
        if !digits.chars().all(|digit| digit.is_digit(radix)) {
            return None;
        }
        match i64::from_str_radix(digits, radix) {
            Ok(small) => Some(small.into()),
            Err(_) => IBig::from_str_radix(digits, radix).ok().map(Rational::from),
        }
    }

    /// Parses an unsigned decimal such as `12` or `12.5`. Returns `None` if `text` is malformed.
    pub fn from_decimal(text: &str) -> Option<Rational> {
        let (integer_digits, fraction_digits) = text.split_once('.').unwrap_or((text, ""));
        let scaled_value = Rational::from_digits(&[integer_digits, fraction_digits].concat(), 10)?;
        Some(&scaled_value / &IBig::from(10).pow(fraction_digits.len()).into())
    }

    /// Returns `2^exponent`.
    pub fn from_power_of_two(exponent: u32) -> Rational {
        match exponent {
            ..63 => Rational(Small(1 << exponent)),
            _ => (IBig::ONE << exponent as usize).into(),
        }
    }

    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(small) => Some(small),
            _ => None,
        }
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small(0))
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        matches!(self.0, Small(1))
    }

    /// Returns whether `self` is 1 or -1.
    #[inline]
    pub fn is_unit(&self) -> bool {
        matches!(self.0, Small(1 | -1))
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Small(small) | Fraction(small, _) => *small < 0,
            Big(big) => *big.numerator() < IBig::ZERO,
        }
    }

    #[inline]
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Small(_) => true,
            Fraction(..) => false,
            Big(big) => big.denominator().is_one(),
        }
    }

    /// Returns the approximate size of `self` in 64-bit words.
    #[inline]
    pub fn count_words(&self) -> usize {
        match &self.0 {
            Small(_) | Fraction(..) => 1,
            Big(big) => 1 + (big.numerator().bit_len() + big.denominator().bit_len()) / 64,
        }
    }

    /// Returns `⌈log2(self)⌉`. `self` must be a positive integer.
    pub fn compute_ceil_log2(&self) -> u32 {
        (self.to_big_numerator() - IBig::ONE).bit_len() as u32
    }

    pub fn abs(&self) -> Rational {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Rational {
        match &self.0 {
            Small(_) => self.clone(),
            Fraction(numerator, denominator) => numerator.div_euclid((*denominator).into()).into(),
            Big(big) => big.floor().into(),
        }
    }

    pub fn ceil(&self) -> Rational {
        -&(-self).floor()
    }

    pub fn get_numerator(&self) -> Rational {
        self.to_small_fraction()
            .map_or_else(|| self.to_big_numerator().into(), |(numerator, _)| numerator.into())
    }

    pub fn get_denominator(&self) -> Rational {
        match &self.0 {
            Small(_) => Rational::ONE,
            Fraction(_, denominator) => i64::from(*denominator).into(),
            Big(big) => IBig::from(big.denominator().clone()).into(),
        }
    }

    /// Returns the Euclidean quotient of two integers. `divisor` must be non-zero.
    pub fn div_euclid(&self, divisor: &Rational) -> Rational {
        self.apply_integer_op(divisor, i64::checked_div_euclid, DivEuclid::div_euclid)
    }

    /// Returns the non-negative remainder of two integers. `divisor` must be non-zero.
    pub fn rem_euclid(&self, divisor: &Rational) -> Rational {
        self.apply_integer_op(divisor, i64::checked_rem_euclid, |a, b| a.rem_euclid(b).into())
    }

    /// Returns the non-negative greatest common divisor of the integers `self` and `other`.
    pub fn gcd(&self, other: &Rational) -> Rational {
        if self.is_zero() || other.is_zero() {
            return (self + other).abs();
        }
        let small_gcd = |a: i64, b: i64| a.unsigned_abs().gcd(b.unsigned_abs()).try_into().ok();
        self.apply_integer_op(other, small_gcd, |a, b| a.gcd(b).into())
    }

    /// Returns the positive least common multiple of the non-zero integers `self` and `other`.
    pub fn lcm(&self, other: &Rational) -> Rational {
        (&self.div_euclid(&self.gcd(other)) * other).abs()
    }

    /// Returns the positive `c` such that `numbers` divided by `c` are coprime integers, or 0 if
    /// `numbers` is empty.
    pub fn compute_content<'a>(numbers: impl Iterator<Item = &'a Rational>) -> Rational {
        let (mut numerator_gcd, mut denominator_lcm) = (Rational::ZERO, Rational::ONE);
        for number in numbers {
            if !number.is_integer() {
                numerator_gcd = numerator_gcd.gcd(&number.get_numerator());
                denominator_lcm = denominator_lcm.lcm(&number.get_denominator());
            } else if !numerator_gcd.is_one() {
                numerator_gcd = numerator_gcd.gcd(number);
            }
        }
        &numerator_gcd / &denominator_lcm
    }

    /// Yields the `count` low bits of a non-negative integer, least significant first.
    pub fn iter_bits(&self, count: u32) -> impl Iterator<Item = bool> + use<> {
        let value = self.to_big_numerator();
        (0..count as usize).map(move |index| value.bit(index))
    }

    /// Returns the integer with `bits`, least significant first: the inverse of
    /// [`Rational::iter_bits`].
    pub fn from_bits(bits: impl Iterator<Item = bool>) -> Rational {
        let mut value = UBig::ZERO;
        for (index, bit) in bits.enumerate() {
            if bit {
                value.set_bit(index);
            }
        }
        i64::try_from(&value).map_or_else(|_| IBig::from(value).into(), Rational::from)
    }

    pub fn bit_and(&self, other: &Rational) -> Rational {
        self.apply_integer_op(other, |a, b| Some(a & b), |a, b| a & b)
    }

    pub fn bit_or(&self, other: &Rational) -> Rational {
        self.apply_integer_op(other, |a, b| Some(a | b), |a, b| a | b)
    }

    pub fn bit_xor(&self, other: &Rational) -> Rational {
        self.apply_integer_op(other, |a, b| Some(a ^ b), |a, b| a ^ b)
    }

    /// Returns the integer `self` modulo `2^width`.
    pub fn wrap_to_width(&self, width: u32) -> Rational {
        match self.0 {
            Small(small) if width < 63 => Rational(Small(small & ((1 << width) - 1))),
            Small(0..) => self.clone(),
            _ => self.rem_euclid(&Rational::from_power_of_two(width)),
        }
    }

    /// Returns the two's complement value of the unsigned `width`-bit integer `self`.
    pub fn to_signed(&self, width: u32) -> Rational {
        if *self < Rational::from_power_of_two(width - 1) {
            self.clone()
        } else {
            self - &Rational::from_power_of_two(width)
        }
    }

    fn to_big_numerator(&self) -> IBig {
        match &self.0 {
            Small(small) | Fraction(small, _) => IBig::from(*small),
            Big(big) => big.numerator().clone(),
        }
    }

    fn to_big(&self) -> RBig {
        match &self.0 {
            Small(small) => RBig::from(*small),
            Fraction(numerator, denominator) => {
                RBig::from_parts((*numerator).into(), (*denominator).into())
            }
            Big(big) => RBig::clone(big),
        }
    }

    /// Returns the numerator and denominator as `i128`, in which their products cannot overflow, or
    /// `None` for a bignum.
    #[inline]
    fn to_wide_fraction(&self) -> Option<(i128, i128)> {
        self.to_small_fraction()
            .map(|(numerator, denominator)| (numerator.into(), denominator.into()))
    }

    #[inline]
    fn to_small_fraction(&self) -> Option<(i64, u32)> {
        match self.0 {
            Small(small) => Some((small, 1)),
            Fraction(numerator, denominator) => Some((numerator, denominator)),
            Big(_) => None,
        }
    }

    /// Returns `numerator / denominator` in lowest terms, or `None` if an argument exceeds `i64` or
    /// the result needs a bignum.
    #[inline]
    fn reduce_fraction(numerator: i128, denominator: i128) -> Option<Rational> {
        let (numerator, denominator) =
            if denominator < 0 { (-numerator, -denominator) } else { (numerator, denominator) };
        let (numerator, denominator) =
            (i64::try_from(numerator).ok()?, i64::try_from(denominator).ok()?);
        let divisor = match numerator.checked_rem(denominator)? {
            0 => return Some((numerator / denominator).into()),
            remainder => remainder.unsigned_abs().gcd(denominator.unsigned_abs()) as i64,
        };
        let (numerator, denominator) = if divisor == 1 {
            (numerator, denominator)
        } else {
            (numerator / divisor, denominator / divisor)
        };
        Some(Rational(Fraction(numerator, denominator.try_into().ok()?)))
    }

    /// The slow path of an arithmetic operation, for operands or results that are not `i64`
    /// integers. Tries `small_op` on numerator-denominator pairs, and falls back to `big_op`.
    #[inline(never)]
    fn apply_fraction_op(
        &self,
        other: &Rational,
        small_op: impl Fn((i128, i128), (i128, i128)) -> (i128, i128),
        big_op: impl Fn(RBig, RBig) -> RBig,
    ) -> Rational {
        let unreduced =
            self.to_wide_fraction().zip(other.to_wide_fraction()).map(|(a, b)| small_op(a, b));
        let reduced = unreduced
            .and_then(|(numerator, denominator)| Rational::reduce_fraction(numerator, denominator));
        reduced.unwrap_or_else(|| big_op(self.to_big(), other.to_big()).into())
    }

    #[inline]
    fn apply_i64_op(
        &self,
        other: &Rational,
        small_op: impl Fn(i64, i64) -> Option<i64>,
    ) -> Option<Rational> {
        small_op(self.to_i64()?, other.to_i64()?).map(Rational::from)
    }

    fn apply_integer_op(
        &self,
        other: &Rational,
        small_op: impl Fn(i64, i64) -> Option<i64>,
        big_op: impl Fn(IBig, IBig) -> IBig,
    ) -> Rational {
        debug_assert!(self.is_integer() && other.is_integer());
        self.apply_i64_op(other, small_op)
            .unwrap_or_else(|| big_op(self.to_big_numerator(), other.to_big_numerator()).into())
    }
}

impl From<i64> for Rational {
    #[inline]
    fn from(small: i64) -> Rational {
        Rational(Small(small))
    }
}

impl From<IBig> for Rational {
    fn from(integer: IBig) -> Rational {
        RBig::from_parts(integer, UBig::ONE).into()
    }
}

impl From<RBig> for Rational {
    fn from(big: RBig) -> Rational {
        match (i64::try_from(big.numerator()), u32::try_from(big.denominator())) {
            (Ok(small), Ok(1)) => small.into(),
            (Ok(numerator), Ok(denominator)) => Rational(Fraction(numerator, denominator)),
            _ => Rational(Big(Arc::new(big))),
        }
    }
}

macro_rules! impl_arithmetic_op {
    ($trait:ident, $method:ident, $integer_op:expr, $fraction_op:expr) => {
        impl $trait for &Rational {
            type Output = Rational;
            #[inline]
            fn $method(self, other: &Rational) -> Rational {
                self.apply_i64_op(other, $integer_op)
                    .unwrap_or_else(|| self.apply_fraction_op(other, $fraction_op, $trait::$method))
            }
        }
    };
}

impl_arithmetic_op!(Add, add, i64::checked_add, |(a, b), (c, d)| (a * d + c * b, b * d));
impl_arithmetic_op!(Sub, sub, i64::checked_sub, |(a, b), (c, d)| (a * d - c * b, b * d));
impl_arithmetic_op!(Mul, mul, i64::checked_mul, |(a, b), (c, d)| (a * c, b * d));
impl_arithmetic_op!(Div, div, divide_by_unit, |(a, b), (c, d)| (a * d, b * c));

#[inline]
fn divide_by_unit(dividend: i64, divisor: i64) -> Option<i64> {
    dividend.checked_mul(divisor).filter(|_| divisor.unsigned_abs() == 1)
}

impl Neg for &Rational {
    type Output = Rational;
    #[inline]
    fn neg(self) -> Rational {
        &Rational::ZERO - self
    }
}

impl Ord for Rational {
    #[inline]
    fn cmp(&self, other: &Rational) -> Ordering {
        #[inline(never)]
        fn compare_fractions(left: &Rational, right: &Rational) -> Ordering {
            match left.to_wide_fraction().zip(right.to_wide_fraction()) {
                Some(((a, b), (c, d))) => (a * d).cmp(&(c * b)),
                None => left.to_big().cmp(&right.to_big()),
            }
        }
        match (&self.0, &other.0) {
            (Small(a), Small(b)) => a.cmp(b),
            _ => compare_fractions(self, other),
        }
    }
}

impl PartialOrd for Rational {
    #[inline]
    fn partial_cmp(&self, other: &Rational) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Small(small) => small.fmt(f),
            _ => self.to_big().fmt(f),
        }
    }
}

impl fmt::Binary for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Binary::fmt(&self.to_big_numerator(), f)
    }
}

impl fmt::LowerHex for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.to_big_numerator(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_bignum_fractions_at_word_boundaries() {
        let numerators = [i64::MIN, i64::MIN + 1, -(1 << 32), -6, -1, 0, 1, 4, 1 << 31, i64::MAX];
        let denominators = [1, 2, 3, 6, u64::from(u32::MAX), 1 << 32];
        let make_fractions = |numerator: i64| {
            denominators.map(|denominator| RBig::from_parts(numerator.into(), denominator.into()))
        };
        let values: Vec<RBig> = numerators.into_iter().flat_map(make_fractions).collect();
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let (x, y) = (Rational::from(a.clone()), Rational::from(b.clone()));
            assert_eq!([&x + &y, &x - &y, &x * &y], [a + b, a - b, a * b].map(Rational::from));
            assert_eq!((x.cmp(&y), x.floor()), (a.cmp(b), a.floor().into()));
            assert!(y.is_zero() || &x / &y == (a / b).into());
        }
    }

    #[test]
    fn matches_i128_arithmetic_at_word_boundaries() {
        let boundary_values =
            [i64::MIN, i64::MIN + 1, -7, -2, -1, 0, 1, 2, 7, i64::MAX - 1, i64::MAX];
        let from_i128 = |wide: i128| Rational::from(IBig::from(wide));
        for (a, b) in boundary_values.iter().flat_map(|&a| boundary_values.map(|b| (a, b))) {
            let (x, y) = (Rational::from(a), Rational::from(b));
            let (a, b) = (i128::from(a), i128::from(b));
            assert_eq!(&x + &y, from_i128(a + b));
            assert_eq!(&x - &y, from_i128(a - b));
            assert_eq!(&x * &y, from_i128(a * b));
            assert_eq!(x.wrap_to_width(64), from_i128(a.rem_euclid(1 << 64)));
            assert_eq!(x.wrap_to_width(63), from_i128(a.rem_euclid(1 << 63)));
            assert_eq!(x.wrap_to_width(64).to_signed(64), x);
            if b != 0 {
                assert_eq!(x.div_euclid(&y), from_i128(a.div_euclid(b)));
                assert_eq!(x.rem_euclid(&y), from_i128(a.rem_euclid(b)));
                assert_eq!(&(&x / &y) * &y, x);
            }
        }
    }
}
