//! Interpolation by Farkas' lemma: linear inequalities without a rational solution have a
//! contradictory non-negative combination.

use crate::error::{SolveResult, catch_incomplete};
use crate::mbp::cube::{as_bound, is_subsumed_by, normalize_cube};
use crate::smt::{Context, Solver};
use crate::term::{Substitution, Term, TermStore};

/// The search for a blocked cube in which Farkas combinations replace the bounds of a blocked cube.
///
/// The first candidate is the cube without its bounds. While [`Self::has_candidate`] holds, the
/// caller checks the candidate, and passes any counterexample to [`Self::refine_candidate`].
/// Invariant: the original cube implies the candidate.
pub struct FarkasGeneralizer<'a> {
    cube: &'a [Term],
    pub bounds: Vec<Term>,
    /// The literals of the cube that are not bounds.
    pub fixed_literals: Vec<Term>,
    pub candidate: Vec<Term>,
    remaining_check_count: usize,
}

impl<'a> FarkasGeneralizer<'a> {
    pub fn new(terms: &TermStore, cube: &'a [Term]) -> FarkasGeneralizer<'a> {
        let (bounds, fixed_literals): (Vec<Term>, Vec<Term>) =
            cube.iter().partition(|&&literal| as_bound(terms, literal).is_some());
        let remaining_check_count = if bounds.len() < 2 { 0 } else { bounds.len() + 1 };
        let candidate = fixed_literals.clone();
        FarkasGeneralizer { cube, bounds, fixed_literals, candidate, remaining_check_count }
    }

    /// Returns whether a check remains and the candidate is more general than the original cube.
    pub fn has_candidate(&self, terms: &TermStore) -> bool {
        self.remaining_check_count > 0 && !is_subsumed_by(terms, &self.candidate, self.cube)
    }

    /// Adds to the candidate the first of `interpolant` and the bounds that `is_violated` by the
    /// counterexample. Ends the search if there is none.
    pub fn refine_candidate(
        &mut self,
        terms: &mut TermStore,
        interpolant: Option<Term>,
        mut is_violated: impl FnMut(&mut TermStore, Term) -> bool,
    ) {
        let mut cuts = interpolant.iter().chain(&self.bounds);
        let Some(&cut) = cuts.find(|&&cut| is_violated(terms, cut)) else {
            self.remaining_check_count = 0;
            return;
        };
        self.remaining_check_count -= 1;
        self.candidate.push(cut);
        self.candidate = normalize_cube(terms, std::mem::take(&mut self.candidate));
    }
}

/// Returns a non-negative combination of `bounds` that contradicts the inequalities among
/// `context_literals`, or `None` if the simplex finds none.
pub fn compute_farkas_interpolant(
    cx: &mut Context,
    context_literals: &[Term],
    bounds: &[Term],
) -> SolveResult<Option<Term>> {
    let mut solver = cx.create_builtin_solver();
    let terms = &mut cx.terms;
    let mut atoms: Vec<Term> = (context_literals.iter().chain(bounds))
        .filter_map(|&literal| as_bound(terms, literal))
        .flat_map(|comparison| comparison.form.monomials)
        .map(|(atom, _)| atom)
        .collect();
    atoms.sort_unstable();
    atoms.dedup();
    // Purification: each atom, such as an array read, is replaced by a fresh variable.
    let variables: Vec<Term> =
        atoms.iter().map(|&atom| terms.make_fresh_variable(terms.get_sort(atom))).collect();
    let mut purification = Substitution::from_slices(&atoms, &variables);
    let [context_bounds, bounds] = [context_literals, bounds].map(|literals| {
        let mut purified_literals = purification.apply_to_terms(terms, literals);
        purified_literals.retain(|&literal| as_bound(terms, literal).is_some());
        purified_literals
    });
    if catch_incomplete(solver.check_sat(terms, &context_bounds))? != Some(true) {
        return Ok(None);
    }
    let interpolant = solver.get_farkas_interpolant(terms, &bounds)?;
    Ok(interpolant.map(|interpolant| terms.substitute_variables(interpolant, &variables, &atoms)))
}
