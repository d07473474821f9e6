//! Bounded model checking (Biere et al., "Symbolic Model Checking without BDDs"): searches for a
//! derivation of a query at increasing bounds. It never returns a model.

mod tree;

use super::Certificate;
use super::normalized_clause::NormalizedSystem;
use super::unrolling::find_shortest_counterexample;
use crate::chc::ChcSystem;
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::smt::Context;

/// Returns a derivation of a query of `system`.
pub fn solve_system(cx: &mut Context, system: &ChcSystem) -> SolveResult<Certificate> {
    search_counterexample(cx, system, usize::MAX)
}

/// Returns a derivation of a query of `system` that has minimal height.
pub fn find_min_height_derivation(
    cx: &mut Context,
    system: &ChcSystem,
) -> SolveResult<Certificate> {
    search_counterexample(cx, system, 0)
}

fn search_counterexample(
    cx: &mut Context,
    system: &ChcSystem,
    initial_depth_limit: usize,
) -> SolveResult<Certificate> {
    let system = NormalizedSystem::from_system(cx, system)?;
    let derivation = if system.has_only_linear_derivations() {
        find_shortest_counterexample(cx, &system)?
    } else {
        tree::search_derivation_tree(cx, &system, initial_depth_limit)?
    };
    derivation
        .map(Certificate::Derivation)
        .ok_or_else(|| SolveError::from(UnknownReason::NoCounterexample))
}
