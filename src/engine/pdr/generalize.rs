//! Inductive generalization of a blocked cube: its bounds are replaced by their Farkas
//! combinations, and then literals are dropped in order of increasing activity.

use super::encoding::PredicateId;
use super::frame_solver::{BlockedCube, InductionQuery, InductionResult, TransitionModel};
use super::frames::Level;
use super::{PdrEngine, farkas};
use crate::error::SolveResult;
use crate::mbp::{cube, minimize_core_in_order};
use crate::term::Term;

impl PdrEngine<'_> {
    /// Returns a generalization of `blocked` that is still blocked at `level`.
    pub(super) fn generalize_cube(
        &mut self,
        predicate_id: PredicateId,
        blocked: BlockedCube,
        level: Level,
    ) -> SolveResult<BlockedCube> {
        let blocked =
            self.generalize_with_farkas(predicate_id, &blocked.cube, level)?.unwrap_or(blocked);
        let activity = &self.frames[predicate_id].literal_activity;
        let mut deletion_order = blocked.cube.clone();
        deletion_order.sort_by_key(|literal| activity.get(literal).copied());
        let mut blocked_level = blocked.level;
        let cube = minimize_core_in_order(blocked.cube, deletion_order, |candidate| {
            if candidate.is_empty() && self.has_fact_clause(predicate_id) {
                return Ok(None);
            }
            let query = InductionQuery::with_induction_hypothesis(predicate_id, candidate, level);
            let InductionResult::Blocked(generalized) = self.check_relative_induction(query)?
            else {
                return Ok(None);
            };
            blocked_level = generalized.level;
            Ok(Some(generalized.cube))
        })?;
        for &literal in &cube {
            *self.frames[predicate_id].literal_activity.entry(literal).or_default() += 1;
        }
        Ok(BlockedCube { cube, level: blocked_level })
    }

    fn has_fact_clause(&self, predicate_id: PredicateId) -> bool {
        let shortest_clause = self.encoding.predicates[predicate_id].defining_clauses.first();
        shortest_clause.is_some_and(|&id| self.encoding.clauses[id].premise_occurrences.is_empty())
    }

    /// Returns a blocked cube in which Farkas combinations replace the bounds of `cube`, if any.
    fn generalize_with_farkas(
        &mut self,
        predicate_id: PredicateId,
        cube: &[Term],
        level: Level,
    ) -> SolveResult<Option<BlockedCube>> {
        let mut generalizer = farkas::FarkasGeneralizer::new(&self.cx.terms, cube);
        while generalizer.has_candidate(&self.cx.terms) {
            let query = InductionQuery {
                hypothesis_cube: Some(cube),
                interpolation_bounds: &generalizer.bounds,
                ..InductionQuery::new(predicate_id, &generalizer.candidate, level)
            };
            let model = match self.check_relative_induction(query)? {
                InductionResult::Blocked(blocked) => return Ok(Some(blocked)),
                InductionResult::Counterexample(model) => model,
            };
            let interpolant = if self.frame_solver.supports_interpolation {
                model.interpolant
            } else {
                self.compute_interpolant(query, &model, &generalizer.fixed_literals)?
            };
            generalizer.refine_candidate(&mut self.cx.terms, interpolant, |terms, cut| {
                !model.satisfies_formula(terms, cut)
            });
        }
        Ok(None)
    }

    /// Returns a Farkas combination of `query.interpolation_bounds` that excludes the projection of
    /// `model`. External solvers need this, because they do not return interpolants.
    fn compute_interpolant(
        &mut self,
        query: InductionQuery,
        model: &TransitionModel,
        fixed_literals: &[Term],
    ) -> SolveResult<Option<Term>> {
        let clause = &self.encoding.clauses[model.clause_id];
        let premises = clause.premise_occurrences.clone();
        let mut conjuncts = [fixed_literals, &[clause.formula]].concat();
        for (occurrence_id, hypothesis) in self.build_induction_hypothesis(query) {
            if premises.contains(&occurrence_id) {
                conjuncts.push(hypothesis);
            }
        }
        for occurrence_id in premises {
            conjuncts.extend(self.instantiate_frame(occurrence_id, query.level - 1));
        }
        conjuncts.retain(|&conjunct| model.satisfies_formula(&mut self.cx.terms, conjunct));
        let shared_variables = self.cx.terms.collect_variables(query.interpolation_bounds);
        let (literals, mut valuation) = self.project_model(model, &conjuncts, &shared_variables)?;
        let image = cube::split_literals(&mut self.cx.terms, &mut valuation, literals);
        farkas::compute_farkas_interpolant(self.cx, &image, query.interpolation_bounds)
    }
}
