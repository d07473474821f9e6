//! Runs an external solver's check as a sequence of calls with growing resource limits (`rlimit`).
//!
//! Ticks are charged between calls, and only then can the scheduler suspend the thread or a tick
//! limit stop the check. Each call restarts the search, so the limit grows geometrically to bound
//! the repeated work. Z3's resource count is deterministic, and therefore so are the slices.

use crate::error::{SolveError, SolveResult};

const INITIAL_RESOURCE_LIMIT: u64 = 200_000;
/// Z3's `rlimit` parameter is an unsigned 32-bit integer.
pub const MAX_RESOURCE_LIMIT: u64 = u32::MAX as u64;
pub const TICKS_PER_RESOURCE_UNIT: u64 = 20;

/// The result of one solver call under a resource limit.
pub enum SliceResult {
    Sat,
    Unsat,
    /// `error` is the result of the check if `used_resources` is below the limit, since a larger
    /// limit would not help.
    Unknown {
        used_resources: u64,
        error: SolveError,
    },
}

/// Returns whether the query is satisfiable. `check_slice` runs it under the given resource limit
/// and charges the ticks; it is called again with a larger limit whenever it exhausts the limit.
pub fn check_in_resource_slices(
    mut check_slice: impl FnMut(u64) -> SolveResult<SliceResult>,
) -> SolveResult<bool> {
    let mut resource_limit = INITIAL_RESOURCE_LIMIT;
    loop {
        match check_slice(resource_limit)? {
            SliceResult::Sat => return Ok(true),
            SliceResult::Unsat => return Ok(false),
            SliceResult::Unknown { used_resources, error } if used_resources < resource_limit => {
                return Err(error);
            }
            SliceResult::Unknown { .. } => {
                resource_limit = (resource_limit + resource_limit / 2).min(MAX_RESOURCE_LIMIT);
            }
        }
    }
}
