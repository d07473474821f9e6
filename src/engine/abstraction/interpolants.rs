//! Computes sequence interpolants for a spurious counterexample, by model-based projection and
//! unsat cores.
//!
//! The infeasible subpath is traversed backwards. At each state, a set of cubes covers the pre-image
//! of the remaining suffix, and each cube is generalized while it stays inconsistent with the
//! prefix. The negated cubes are the refinement predicates.
//!
//! A `prefix` parameter is the list of solver assumptions that execute the steps before a state.

use super::divergence::{DivergenceDetector, combine_bounds, derive_weaker_cubes};
use super::infeasible_subpath::{
    collect_path_assumptions, find_infeasible_prefix_length, find_infeasible_subpath,
};
use super::path_formula::{PathFormula, PathStep};
use crate::error::{SolveResult, UnknownReason, catch_incomplete};
use crate::mbp::{CoverTarget, CubeCover, cube, find_unsat_core, minimize_core};
use crate::smt::{Context, Solver};
use crate::term::{Substitution, Term};

const MAX_CUBES_PER_STATE: usize = 64;
/// The limit on cubes from the optional pass over the whole path, which progress does not need.
const MAX_CUBE_LITERALS: usize = 3;

type Cube = Vec<Term>;

/// A predicate to track in the post-state of an event.
pub struct RefinementPredicate {
    pub event_index: usize,
    pub formula: Term,
}

pub struct SequenceInterpolator<'a> {
    pub cx: &'a mut Context,
    /// The solver for which [`PathFormula::is_feasible`] has returned `false`.
    pub solver: &'a mut dyn Solver,
    pub path_formula: &'a PathFormula,
    pub divergence_detector: &'a mut DivergenceDetector,
}

impl SequenceInterpolator<'_> {
    /// Returns predicates that exclude `path_formula` from the abstraction.
    pub fn compute_refinement_predicates(&mut self) -> SolveResult<Vec<RefinementPredicate>> {
        let steps = &self.path_formula.steps;
        let subpath = find_infeasible_subpath(&self.cx.terms, self.solver, steps)?;
        let old_divergence_count = self.divergence_detector.divergence_count;
        let mut predicates =
            self.compute_sequence_interpolants(&subpath, subpath.len(), usize::MAX)?;
        // The bound that cancels a diverging constant is often in a guard outside the subpath.
        if self.divergence_detector.divergence_count > old_divergence_count {
            let prefix_length = find_infeasible_prefix_length(&self.cx.terms, self.solver, steps)?;
            let result =
                self.compute_sequence_interpolants(steps, prefix_length, MAX_CUBE_LITERALS);
            predicates.extend(catch_incomplete(result)?.unwrap_or_default());
        }
        Ok(predicates)
    }

    /// Returns the interpolant clauses along `steps` that have at most `max_literal_count` literals.
    /// From step `infeasible_prefix_length` on, the prefix is infeasible, and only one cube per
    /// state is computed.
    fn compute_sequence_interpolants(
        &mut self,
        steps: &[PathStep],
        infeasible_prefix_length: usize,
        max_literal_count: usize,
    ) -> SolveResult<Vec<RefinementPredicate>> {
        let mut predicates = Vec::new();
        let mut bad_cubes = vec![Cube::new()];
        for (step_index, step) in steps.iter().enumerate().rev() {
            let preimage_cubes = if step_index == 0 {
                Vec::new()
            } else {
                let prefix = collect_path_assumptions(&steps[..step_index]);
                let is_prefix_feasible = step_index < infeasible_prefix_length;
                self.compute_preimage_cubes(&prefix, is_prefix_feasible, step, &bad_cubes)?
            };
            for bad_cube in &bad_cubes {
                if preimage_cubes.contains(bad_cube) || bad_cube.len() > max_literal_count {
                    continue;
                }
                let clause = cube::negate_cube(&mut self.cx.terms, bad_cube);
                let formula = self.path_formula.to_predicate(&mut self.cx.terms, clause);
                if self.cx.terms.has_variable(formula) {
                    predicates.push(RefinementPredicate { event_index: step.event_index, formula });
                }
            }
            bad_cubes = preimage_cubes;
        }
        Ok(predicates)
    }

    /// Returns cubes that are inconsistent with `prefix` and cover the pre-image of `bad_cubes`
    /// under `step`. If `is_prefix_feasible` is false, returns at most one cube of the pre-image.
    fn compute_preimage_cubes(
        &mut self,
        prefix: &[Term],
        is_prefix_feasible: bool,
        step: &PathStep,
        bad_cubes: &[Cube],
    ) -> SolveResult<Vec<Cube>> {
        let mut cover = CubeCover::default();
        let path = self.path_formula;
        let is_source_variable = |variable| path.is_source_variable(step, variable);
        for bad_cube in bad_cubes {
            let is_unmodified =
                self.cx.terms.collect_variables(bad_cube).into_iter().all(is_source_variable);
            if is_prefix_feasible
                && is_unmodified
                && find_unsat_core(&self.cx.terms, self.solver, prefix, bad_cube)?.is_some()
            {
                cover.add_cube(&mut self.cx.terms, bad_cube.clone());
                continue;
            }
            let transition =
                self.cx.terms.make_and(&[bad_cube, &step.guards, &[step.update][..]].concat());
            let variables = self.cx.terms.collect_variables(&[transition]);
            let mut assumptions: Vec<Term> =
                step.iter_assumptions().chain(bad_cube.iter().copied()).collect();
            if is_prefix_feasible {
                assumptions.extend(&step.source_predicates);
            }
            let target = CoverTarget { formula: transition, variables, assumptions };
            while let Some((literals, mut valuation)) = cover.project_uncovered_model(
                &mut self.cx.terms,
                self.solver,
                &target,
                is_source_variable,
            )? {
                self.cx.budget.charge_ticks(2000 + 100 * target.variables.len() as u64)?;
                let cube = if is_prefix_feasible {
                    self.generalize_cube(prefix, literals, &mut valuation)?
                } else {
                    Some(cube::normalize_cube(&self.cx.terms, literals))
                };
                let cube = cube.filter(|_| cover.count_cubes() < MAX_CUBES_PER_STATE);
                let cube = cube.ok_or(UnknownReason::InterpolationFailed)?;
                cover.add_cube(&mut self.cx.terms, cube);
                if !is_prefix_feasible {
                    return Ok(cover.into_cubes());
                }
            }
        }
        Ok(cover.into_cubes())
    }

    /// Generalizes `literals`, which `valuation` satisfies, to a cube that contains `valuation` and
    /// is inconsistent with `prefix`. Returns `None` if `literals` are consistent with `prefix`.
    fn generalize_cube(
        &mut self,
        prefix: &[Term],
        literals: Cube,
        valuation: &mut Substitution,
    ) -> SolveResult<Option<Cube>> {
        let Some(mut cube) = self.weaken_cube(prefix, &literals)? else { return Ok(None) };
        let terms = &mut self.cx.terms;
        let (varying_literals, stable_literals): (Cube, Cube) =
            cube.iter().partition(|&&literal| {
                self.divergence_detector.record_literal(terms, self.path_formula, literal)
            });
        if !varying_literals.is_empty() {
            // An equality yields the weakest predicate, but a counter would need a new one in each
            // iteration. Its two bounds are generalized separately instead.
            let varying_bounds = cube::split_literals(terms, valuation, varying_literals);
            let all_bounds = cube::split_literals(terms, valuation, literals);
            let split_cube = [varying_bounds, stable_literals].concat();
            cube = self.weaken_cube(prefix, &split_cube)?.unwrap_or(cube);
            for literal in cube.clone() {
                cube = self
                    .replace_diverging_bound(prefix, &cube, literal, &all_bounds)?
                    .unwrap_or(cube);
            }
        }
        cube.sort_unstable();
        Ok(Some(cube))
    }

    /// If `literal` is a diverging bound, tries to replace it in `cube` by a non-diverging linear
    /// combination with one of `other_bounds`. Returns the first such cube that is inconsistent
    /// with `prefix`, minimized.
    fn replace_diverging_bound(
        &mut self,
        prefix: &[Term],
        cube: &[Term],
        literal: Term,
        other_bounds: &[Term],
    ) -> SolveResult<Option<Cube>> {
        let path = self.path_formula;
        if !self.divergence_detector.is_diverging(&mut self.cx.terms, path, literal) {
            return Ok(None);
        }
        for &other_bound in other_bounds {
            for sum in combine_bounds(&mut self.cx.terms, literal, other_bound) {
                let candidate: Cube =
                    cube.iter().map(|&term| if term == literal { sum } else { term }).collect();
                if !self.divergence_detector.is_diverging(&mut self.cx.terms, path, sum)
                    && let Some(core) = self.find_minimal_core(prefix, &candidate)?
                {
                    self.divergence_detector.record_literal(&mut self.cx.terms, path, sum);
                    return Ok(Some(core));
                }
            }
        }
        Ok(None)
    }

    /// Returns a consequence of `literals` that is inconsistent with `prefix`, by alternating core
    /// minimization and [`derive_weaker_cubes`]. Returns `None` if `literals` are consistent with it.
    fn weaken_cube(&mut self, prefix: &[Term], literals: &[Term]) -> SolveResult<Option<Cube>> {
        let Some(mut cube) = self.find_minimal_core(prefix, literals)? else { return Ok(None) };
        let mut candidates = derive_weaker_cubes(&mut self.cx.terms, &cube);
        while let Some(candidate) = candidates.pop() {
            if let Some(core) = self.find_minimal_core(prefix, &candidate)? {
                candidates = derive_weaker_cubes(&mut self.cx.terms, &core);
                cube = core;
            }
        }
        Ok(Some(cube))
    }

    /// Returns a minimal subset of `literals` that is inconsistent with `prefix`, or `None` if
    /// `literals` are consistent with it. Minimization does not try the empty cube.
    fn find_minimal_core(
        &mut self,
        prefix: &[Term],
        literals: &[Term],
    ) -> SolveResult<Option<Cube>> {
        let mut find_core =
            |cube: &[Term]| find_unsat_core(&self.cx.terms, self.solver, prefix, cube);
        let Some(core) = find_core(literals)? else { return Ok(None) };
        minimize_core(core, |cube| if cube.is_empty() { Ok(None) } else { find_core(cube) })
            .map(Some)
    }
}
