//! Selects an infeasible subpath of a spurious counterexample (Beyer, Löwe and Wendler, "Sliced
//! Path Prefixes"). A path often has several. The one nearest to the query is selected, since its
//! interpolants are the most likely to exclude other paths to the query too.

use super::path_formula::PathStep;
use crate::error::SolveResult;
use crate::smt::Solver;
use crate::term::{Term, TermStore};

/// Returns the assumptions that execute `steps` from the abstract source state of the first one.
pub fn collect_path_assumptions(steps: &[PathStep]) -> Vec<Term> {
    let step_assumptions = steps.iter().flat_map(PathStep::iter_assumptions);
    steps[0].source_predicates.iter().copied().chain(step_assumptions).collect()
}

/// Returns the last infeasible subpath of the infeasible `steps`, with a minimal set of guards.
pub fn find_infeasible_subpath(
    terms: &TermStore,
    solver: &mut dyn Solver,
    steps: &[PathStep],
) -> SolveResult<Vec<PathStep>> {
    let mut is_unsat = |assumptions: &[Term]| Ok(!solver.check_sat(terms, assumptions)?);
    let suffix_length = find_min_satisfying(1, steps.len(), |length| {
        is_unsat(&collect_path_assumptions(&steps[steps.len() - length..]))
    })?;
    let mut subpath = steps[steps.len() - suffix_length..].to_vec();

    let mut guards = Vec::new();
    let mut guard_step_indices = Vec::new();
    for (step_index, step) in subpath.iter_mut().enumerate() {
        guards.append(&mut step.guards);
        guard_step_indices.resize(guards.len(), step_index);
    }
    // Each iteration finds the shortest suffix of `guards` that is unsatisfiable with
    // `assumptions`. Its first guard is necessary, and only the later ones remain candidates.
    let mut assumptions = collect_path_assumptions(&subpath);
    let mut candidate_count = guards.len();
    loop {
        let required_count = find_min_satisfying(0, candidate_count, |count| {
            is_unsat(&[&assumptions, &guards[guards.len() - count..]].concat())
        })?;
        if required_count == 0 {
            break;
        }
        let guard_index = guards.len() - required_count;
        assumptions.push(guards[guard_index]);
        subpath[guard_step_indices[guard_index]].guards.push(guards[guard_index]);
        candidate_count = required_count - 1;
    }
    subpath.truncate(find_infeasible_prefix_length(terms, solver, &subpath)?);
    Ok(subpath)
}

/// Returns the length of the shortest infeasible prefix of the infeasible `steps`.
pub fn find_infeasible_prefix_length(
    terms: &TermStore,
    solver: &mut dyn Solver,
    steps: &[PathStep],
) -> SolveResult<usize> {
    find_min_satisfying(1, steps.len(), |length| {
        Ok(!solver.check_sat(terms, &collect_path_assumptions(&steps[..length]))?)
    })
}

/// Returns the minimum in `low..=high` that satisfies the monotone `condition`, by exponential and
/// binary search. `high` must satisfy it.
fn find_min_satisfying(
    mut low: usize,
    mut high: usize,
    mut condition: impl FnMut(usize) -> SolveResult<bool>,
) -> SolveResult<usize> {
    while low < high {
        let probe = low.midpoint(high).min(2 * low);
        if condition(probe)? {
            high = probe;
        } else {
            low = probe + 1;
        }
    }
    Ok(low)
}
