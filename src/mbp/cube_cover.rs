//! Covers the projection of a formula with cubes. The caller repeatedly takes the projection of an
//! uncovered model, generalizes it, and adds it to the cover, which blocks it in later queries.

use super::cube::negate_cube;
use super::{extract_valuation, project_formula};
use crate::error::SolveResult;
use crate::smt::Solver;
use crate::term::{Substitution, Term, TermStore};

/// A formula whose projection is to be covered.
pub struct CoverTarget {
    pub formula: Term,
    /// The variables of `formula`.
    pub variables: Vec<Term>,
    /// Solver assumptions that imply `formula`.
    pub assumptions: Vec<Term>,
}

#[derive(Default)]
pub struct CubeCover {
    cubes: Vec<Vec<Term>>,
    /// The negation of each of `cubes`.
    blocking_clauses: Vec<Term>,
}

impl CubeCover {
    /// Returns the projection, onto the variables that satisfy `is_kept`, of a model of `target`
    /// outside the cover, with that model. Returns `None` if the cover is complete.
    pub fn project_uncovered_model(
        &self,
        terms: &mut TermStore,
        solver: &mut dyn Solver,
        target: &CoverTarget,
        is_kept: impl Fn(Term) -> bool,
    ) -> SolveResult<Option<(Vec<Term>, Substitution)>> {
        if !solver.check_sat(terms, &[&target.assumptions[..], &self.blocking_clauses].concat())? {
            return Ok(None);
        }
        let mut valuation = extract_valuation(terms, solver, &target.variables, &[target.formula])?;
        let literals = project_formula(terms, &mut valuation, target.formula, is_kept);
        Ok(Some((literals, valuation)))
    }

    pub fn add_cube(&mut self, terms: &mut TermStore, cube: Vec<Term>) {
        self.blocking_clauses.push(negate_cube(terms, &cube));
        self.cubes.push(cube);
    }

    pub fn count_cubes(&self) -> usize {
        self.cubes.len()
    }

    pub fn into_cubes(self) -> Vec<Vec<Term>> {
        self.cubes
    }

    /// Returns the disjunction of the cubes.
    pub fn to_term(&self, terms: &mut TermStore) -> Term {
        let disjuncts: Vec<Term> = self.cubes.iter().map(|cube| terms.make_and(cube)).collect();
        terms.make_or(&disjuncts)
    }
}
