//! Craig interpolation by projection and unsat cores (Chockler, Ivrii and Matsliah, "Computing
//! Interpolants without Proofs"). The two formulas are covered in alternation by cubes that are
//! inconsistent with the other formula, and the first complete cover yields the interpolant.

use super::cube::split_equality;
use super::{CoverTarget, CubeCover, find_unsat_core, minimize_core_in_order};
use crate::chc::skolemize_existentials;
use crate::error::{SolveResult, UnknownReason};
use crate::smt::{Context, Solver};
use crate::term::{Sort, Term, TermStore};

/// The limit on the size of each of the two covers.
const MAX_CUBES: usize = 150;

/// Returns a quantifier-free formula over the variables that satisfy `is_shared`, which `left`
/// implies and which is inconsistent with `right`. The conjunction of `left` and `right` must be
/// unsatisfiable, and their common variables must satisfy `is_shared`.
pub fn compute_interpolant(
    cx: &mut Context,
    left: Term,
    right: Term,
    is_shared: impl Fn(Term) -> bool,
) -> SolveResult<Term> {
    let [left, right] = [left, right]
        .map(|formula| skolemize_existentials(&mut cx.terms, formula, &mut Vec::new()));
    if cx.terms.has_quantifier(left) || cx.terms.has_quantifier(right) {
        return Err(UnknownReason::InterpolationFailed.into());
    }
    cx.with_solver(|cx, solver| {
        let terms = &mut cx.terms;
        let left = assert_cover_target(terms, solver, left)?;
        let right = assert_cover_target(terms, solver, right)?;
        let mut left_cover = CubeCover::default();
        let mut right_cover = CubeCover::default();
        for _ in 0..MAX_CUBES {
            if !extend_cover(terms, solver, &mut left_cover, &left, &right, &is_shared)? {
                return Ok(left_cover.to_term(terms));
            }
            if !extend_cover(terms, solver, &mut right_cover, &right, &left, &is_shared)? {
                let negated_interpolant = right_cover.to_term(terms);
                return Ok(terms.make_not(negated_interpolant));
            }
        }
        Err(UnknownReason::InterpolationFailed.into())
    })
}

/// Asserts `formula` under a fresh activation literal, which is the returned target's assumption.
fn assert_cover_target(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    formula: Term,
) -> SolveResult<CoverTarget> {
    let activation_literal = terms.make_fresh_variable(Sort::BOOL);
    let guarded_formula = terms.make_implies(activation_literal, formula);
    solver.assert_formula(terms, guarded_formula)?;
    let variables = terms.collect_variables(&[formula]);
    Ok(CoverTarget { formula, variables, assumptions: vec![activation_literal] })
}

/// Adds to `cover` a minimal cube that contains an uncovered model of `target` and is inconsistent
/// with `opposite`. Returns `false` if `cover` is already complete.
fn extend_cover(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    cover: &mut CubeCover,
    target: &CoverTarget,
    opposite: &CoverTarget,
    is_shared: impl Fn(Term) -> bool,
) -> SolveResult<bool> {
    let Some((literals, _)) = cover.project_uncovered_model(terms, solver, target, is_shared)?
    else {
        return Ok(false);
    };
    let literals: Vec<Term> =
        literals.into_iter().flat_map(|literal| split_equality(terms, literal)).collect();
    let mut find_core = |cube: &[Term]| find_unsat_core(terms, solver, &opposite.assumptions, cube);
    let core = find_core(&literals)?.ok_or(UnknownReason::InterpolationFailed)?;
    let deletion_order = core.iter().rev().copied().collect();
    let cube = minimize_core_in_order(core, deletion_order, find_core)?;
    cover.add_cube(terms, cube);
    Ok(true)
}
