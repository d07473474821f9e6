//! Unsat cores of cubes, and their deletion-based minimization.

use crate::error::SolveResult;
use crate::smt::Solver;
use crate::term::{Term, TermStore};

/// Returns a subset of `literals` that is inconsistent with `assumptions` in `solver`, or `None` if
/// `literals` are consistent with them.
pub fn find_unsat_core(
    terms: &TermStore,
    solver: &mut dyn Solver,
    assumptions: &[Term],
    literals: &[Term],
) -> SolveResult<Option<Vec<Term>>> {
    if solver.check_sat(terms, &[assumptions, literals].concat())? {
        return Ok(None);
    }
    let core = solver.get_unsat_core()?;
    Ok(Some(literals.iter().copied().filter(|literal| core.contains(literal)).collect()))
}

/// Returns a minimal subset of `core`, deleting literals from first to last. `find_core` returns an
/// unsat core of its argument, or `None` to reject the deletion.
pub fn minimize_core(
    core: Vec<Term>,
    find_core: impl FnMut(&[Term]) -> SolveResult<Option<Vec<Term>>>,
) -> SolveResult<Vec<Term>> {
    minimize_core_in_order(core.clone(), core, find_core)
}

/// Like [`minimize_core`], but tries to delete the literals in `deletion_order`.
pub fn minimize_core_in_order(
    mut core: Vec<Term>,
    deletion_order: Vec<Term>,
    mut find_core: impl FnMut(&[Term]) -> SolveResult<Option<Vec<Term>>>,
) -> SolveResult<Vec<Term>> {
    for literal in deletion_order {
        let candidate: Vec<Term> = core.iter().copied().filter(|&other| other != literal).collect();
        if candidate.len() < core.len() {
            core = find_core(&candidate)?.unwrap_or(core);
        }
    }
    Ok(core)
}
