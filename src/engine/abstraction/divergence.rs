//! Detects refinement divergence: a linear form that recurs in interpolants with different
//! constants, as when refinement unrolls a loop. Also derives weaker cubes to replace such literals.

use rustc_hash::FxHashMap;

use super::path_formula::PathFormula;
use crate::mbp::cube::as_bound;
use crate::rational::Rational;
use crate::term::{LinearComparison, Term, TermStore};

/// A form diverges if it has more constants than this. Up to this many also occur without a loop.
const DIVERGENCE_THRESHOLD: usize = 2;
/// Only this many literals of a cube are summed pairwise, since the pair count is quadratic.
const MAX_SUMMED_LITERALS: usize = 6;

#[derive(Default)]
pub struct DivergenceDetector {
    /// For each linear form over the state variables, its constants in the recorded literals.
    constants_by_form: FxHashMap<Term, Vec<Rational>>,
    /// The number of times that a new constant was recorded for a diverging form.
    pub divergence_count: usize,
}

impl DivergenceDetector {
    /// Records the constant of `literal`, which is over a state of `path`. Returns whether its form
    /// diverges or was first recorded with a different constant.
    pub fn record_literal(
        &mut self,
        terms: &mut TermStore,
        path: &PathFormula,
        literal: Term,
    ) -> bool {
        let Some((form, constant)) = split_linear_literal(terms, path, literal) else {
            return false;
        };
        let constants = self.constants_by_form.entry(form).or_default();
        if !constants.contains(&constant) {
            constants.push(constant.clone());
            if constants.len() > DIVERGENCE_THRESHOLD {
                self.divergence_count += 1;
            }
        }
        constants[0] != constant || constants.len() > DIVERGENCE_THRESHOLD
    }

    /// Returns whether the form of `literal` has more than `DIVERGENCE_THRESHOLD` constants.
    pub fn is_diverging(&self, terms: &mut TermStore, path: &PathFormula, literal: Term) -> bool {
        split_linear_literal(terms, path, literal)
            .and_then(|(form, _)| self.constants_by_form.get(&form))
            .is_some_and(|constants| constants.len() > DIVERGENCE_THRESHOLD)
    }
}

/// Returns the linear form and the constant of an arithmetic `literal`, ignoring its polarity.
fn split_linear_literal(
    terms: &mut TermStore,
    path: &PathFormula,
    literal: Term,
) -> Option<(Term, Rational)> {
    let predicate = path.to_predicate(terms, literal);
    let (atom, _) = terms.split_literal(predicate);
    let LinearComparison { mut form, .. } = LinearComparison::from_literal(terms, atom)?;
    let constant = std::mem::replace(&mut form.constant, Rational::ZERO);
    Some((terms.make_linear_term(&form, terms.get_sort(terms.get_arg(atom, 0))), constant))
}

/// Returns consequences of `cube` with fewer literals, the preferred one last. Each eliminates a
/// variable that an equality defines, or replaces two bounds by a linear combination of them.
pub fn derive_weaker_cubes(terms: &mut TermStore, cube: &[Term]) -> Vec<Vec<Term>> {
    let conjunction = terms.make_and(cube);
    let mut weaker_cubes = Vec::new();
    for variable in terms.collect_variables(cube) {
        let (reduced, _) =
            terms.eliminate_defined_variables(conjunction, |other| other == variable);
        weaker_cubes.push(terms.collect_conjuncts(reduced));
    }
    for (index, &first) in cube.iter().enumerate().take(MAX_SUMMED_LITERALS) {
        for &second in &cube[..index] {
            let other_literals =
                cube.iter().copied().filter(|&literal| literal != first && literal != second);
            for sum in combine_bounds(terms, first, second) {
                weaker_cubes.push(other_literals.clone().chain([sum]).collect());
            }
        }
    }
    weaker_cubes.retain(|weaker_cube| (1..cube.len()).contains(&weaker_cube.len()));
    weaker_cubes.dedup();
    weaker_cubes.reverse();
    weaker_cubes
}

/// Returns consequences of the bounds `first` and `second`: each Fourier–Motzkin combination that
/// eliminates a variable, followed by their unweighted sum. Empty unless both are linear bounds.
pub fn combine_bounds(terms: &mut TermStore, first: Term, second: Term) -> Vec<Term> {
    let (Some(left), Some(right)) = (as_bound(terms, first), as_bound(terms, second)) else {
        return Vec::new();
    };
    let [left_sort, right_sort] = [&left, &right].map(|bound| {
        let (atom, _) = bound.form.monomials[0];
        terms.get_sort(atom)
    });
    if left_sort != right_sort {
        return Vec::new();
    }
    let eliminating_factors = left.form.monomials.iter().filter_map(|(atom, left_coefficient)| {
        let (_, right_coefficient) =
            right.form.monomials.iter().find(|(other, _)| other == atom)?;
        let has_opposite_signs = left_coefficient.is_negative() != right_coefficient.is_negative();
        has_opposite_signs.then(|| (right_coefficient.abs(), left_coefficient.abs()))
    });
    let mut sums = Vec::new();
    for (left_factor, right_factor) in eliminating_factors.chain([(Rational::ONE, Rational::ONE)]) {
        let form = left.form.compute_linear_combination(&left_factor, &right.form, &right_factor);
        sums.push(terms.make_inequality(form, left.is_strict() || right.is_strict()));
    }
    sums.retain(|&sum| terms.has_variable(sum));
    sums.dedup();
    sums
}
