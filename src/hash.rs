//! Hash helpers for the unique tables of the term store and the MDD store.

/// Returns a 64-bit hash with `hash` in both halves. Nodes store only 32 bits, but hashbrown takes
/// the bucket index from the low bits and the control byte from the high bits.
#[inline]
pub fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
