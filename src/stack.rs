//! Stack growth for recursions whose depth depends on the input.

const RED_ZONE_BYTES: usize = 128 << 10;
const SEGMENT_BYTES: usize = 8 << 20;

/// Returns the result of `recursive_call`, which runs on a new stack segment if the current one is
/// nearly full.
#[inline]
pub fn ensure_stack<T>(recursive_call: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RED_ZONE_BYTES, SEGMENT_BYTES, recursive_call)
}
