//! Global guidance (Vediramana Krishnan et al., "Global Guidance for Local Generalization in
//! Model Checking").
//!
//! Cubes that differ only in the constants of their bounds form a cluster. The Subsume rule
//! conjectures a cluster's convex closure, and the Conjecture rule drops the varying bounds from an
//! obligation. The Concretize rule splits a bound when lemmas keep changing its coefficients.

use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding::PredicateId;
use crate::mbp::{cube, evaluate_term};
use crate::rational::Rational;
use crate::term::{
    LinearComparison, LinearForm, Sort, Substitution, Term, TermStore, make_divisibility,
};

/// A cluster generates conjectures at every size up to this one, and then at each power of two.
const SMALL_CLUSTER_SIZE: usize = 4;
/// Further conjectures require two equal consecutive deltas, because cubes over integer-encoded
/// control states also differ only in their constants.
const MAX_UNCONDITIONAL_CONJECTURES: usize = 20;
/// Obligations are concretized once lemmas bound more than this many linear forms over their atoms.
const CONCRETIZE_THRESHOLD: usize = 3;

/// A cube with the constants of its bounds removed.
#[derive(PartialEq, Eq, Hash)]
struct CubePattern {
    predicate_id: PredicateId,
    /// The literals that are not bounds.
    fixed_literals: Vec<Term>,
    /// The linear term of each bound, sorted.
    bounded_terms: Vec<Term>,
}

#[derive(Default)]
struct CubeClusters {
    /// The constants of each cube that matched the pattern, in order of insertion.
    constants_by_pattern: FxHashMap<CubePattern, Vec<Vec<Rational>>>,
}

/// The difference between the last two cubes of a cluster.
struct ClusterDelta {
    fixed_literals: Vec<Term>,
    /// Each bound of the last cube with the change in its constant. A positive change tightens it.
    bound_deltas: Vec<(LinearComparison, Rational)>,
    cluster_size: usize,
    /// Whether the preceding delta was equal to this one.
    is_repeated: bool,
}

/// The linear forms that lemmas have bounded over one set of atoms.
#[derive(Default)]
struct CoefficientHistory {
    linear_forms: FxHashSet<LinearForm>,
    concretization_count: usize,
}

impl CoefficientHistory {
    fn is_concretization_due(&self) -> bool {
        self.concretization_count < 2 * self.linear_forms.len().saturating_sub(CONCRETIZE_THRESHOLD)
    }
}

#[derive(Default)]
pub struct GlobalGuidance {
    lemma_clusters: CubeClusters,
    obligation_clusters: CubeClusters,
    coefficient_histories: FxHashMap<Vec<Term>, CoefficientHistory>,
    conjecture_count: usize,
}

impl GlobalGuidance {
    /// Records that `lemma_cube` was learned to block `obligation_cube`, and returns the cubes that
    /// are conjectured to be unreachable as well.
    pub fn generate_conjectures(
        &mut self,
        terms: &mut TermStore,
        predicate_id: PredicateId,
        lemma_cube: &[Term],
        obligation_cube: &[Term],
    ) -> Vec<Vec<Term>> {
        for bound in lemma_cube.iter().filter_map(|&literal| cube::as_bound(terms, literal)) {
            let history = self.coefficient_histories.entry(collect_atoms(&bound)).or_default();
            history.linear_forms.insert(drop_constant(&bound));
        }
        let obligation_delta =
            self.obligation_clusters.add_cube(terms, predicate_id, obligation_cube);
        let Some(lemma_delta) = self.lemma_clusters.add_cube(terms, predicate_id, lemma_cube)
        else {
            return Vec::new();
        };
        let is_within_limit =
            lemma_delta.is_repeated || self.conjecture_count < MAX_UNCONDITIONAL_CONJECTURES;
        if !lemma_delta.is_guidance_due() || !is_within_limit {
            return Vec::new();
        }
        let mut conjectures = Vec::new();
        if lemma_delta.has_weakened_bound() {
            conjectures.push(lemma_delta.compute_convex_closure(terms));
        }
        if !lemma_delta.has_opposing_deltas() {
            // The lemmas only enumerate a counter, so the obligation's other literals are what
            // makes it unreachable.
            if let Some(delta) = obligation_delta
                && delta.has_opposing_deltas()
            {
                conjectures.push(delta.compute_convex_closure(terms));
            }
            conjectures.push(lemma_delta.drop_varying_bounds(terms, obligation_cube));
        }
        let mut conjectures: Vec<Vec<Term>> =
            conjectures.into_iter().map(|cube| cube::normalize_cube(terms, cube)).collect();
        conjectures
            .retain(|cube| !cube.is_empty() && !cube::is_subsumed_by(terms, cube, lemma_cube));
        conjectures.dedup();
        self.conjecture_count += conjectures.len();
        conjectures
    }

    /// Returns `cube` with each bound whose coefficients keep changing in lemmas replaced by one
    /// bound per atom, at the atom's value in `valuation`.
    pub fn concretize_cube(
        &mut self,
        terms: &mut TermStore,
        valuation: &mut Substitution,
        cube: Vec<Term>,
    ) -> Vec<Term> {
        let mut literals = Vec::new();
        for literal in cube {
            if let Some(bound) = cube::as_bound(terms, literal)
                && let Some(history) = self.coefficient_histories.get_mut(&collect_atoms(&bound))
                && history.is_concretization_due()
            {
                history.concretization_count += 1;
                for (atom, coefficient) in bound.form.monomials {
                    let value = evaluate_term(terms, valuation, atom);
                    let (left, right) =
                        if coefficient.is_negative() { (value, atom) } else { (atom, value) };
                    literals.push(terms.make_le(left, right));
                }
            } else {
                literals.push(literal);
            }
        }
        cube::normalize_cube(terms, literals)
    }
}

impl CubeClusters {
    /// Adds `cube` to its cluster, and returns its difference from the previous member. Returns
    /// `None` if `cube` is a duplicate or the first member.
    fn add_cube(
        &mut self,
        terms: &mut TermStore,
        predicate_id: PredicateId,
        cube: &[Term],
    ) -> Option<ClusterDelta> {
        let mut fixed_literals = Vec::new();
        let mut bounds = Vec::new();
        for &literal in cube {
            match cube::as_bound(terms, literal) {
                Some(bound) => {
                    let sort = get_bound_sort(terms, &bound);
                    bounds.push((terms.make_linear_term(&drop_constant(&bound), sort), bound));
                }
                None => fixed_literals.push(literal),
            }
        }
        bounds.sort_by_key(|&(bounded_term, _)| bounded_term);
        let (bounded_terms, bounds): (Vec<Term>, Vec<LinearComparison>) =
            bounds.into_iter().unzip();
        let constants: Vec<Rational> =
            bounds.iter().map(|bound| bound.form.constant.clone()).collect();
        let pattern =
            CubePattern { predicate_id, fixed_literals: fixed_literals.clone(), bounded_terms };
        let members = self.constants_by_pattern.entry(pattern).or_default();
        if members.contains(&constants) {
            return None;
        }
        members.push(constants);
        let subtract_constants = |pair: &[Vec<Rational>]| {
            pair[1].iter().zip(&pair[0]).map(|(new, old)| new - old).collect()
        };
        let mut delta_history = members.windows(2).rev().map(subtract_constants);
        let deltas: Vec<Rational> = delta_history.next()?;
        let is_repeated = delta_history.next().is_some_and(|previous| previous == deltas);
        Some(ClusterDelta {
            fixed_literals,
            bound_deltas: bounds.into_iter().zip(deltas).collect(),
            cluster_size: members.len(),
            is_repeated,
        })
    }
}

impl ClusterDelta {
    fn is_guidance_due(&self) -> bool {
        self.cluster_size <= SMALL_CLUSTER_SIZE || self.cluster_size.is_power_of_two()
    }

    fn has_weakened_bound(&self) -> bool {
        self.bound_deltas.iter().any(|(_, delta)| delta.is_negative())
    }

    /// Returns whether one bound is weakened and another is tightened.
    fn has_opposing_deltas(&self) -> bool {
        self.has_weakened_bound()
            && self.bound_deltas.iter().any(|(_, delta)| *delta > Rational::ZERO)
    }

    /// Returns `cube` without the bounds that have the same atoms as a bound with a non-zero delta.
    fn drop_varying_bounds(&self, terms: &TermStore, cube: &[Term]) -> Vec<Term> {
        let varying_bounds = self.bound_deltas.iter().filter(|(_, delta)| !delta.is_zero());
        let varying_atoms: Vec<Vec<Term>> =
            varying_bounds.map(|(bound, _)| collect_atoms(bound)).collect();
        let is_retained = |&literal: &Term| {
            cube::as_bound(terms, literal)
                .is_none_or(|bound| !varying_atoms.contains(&collect_atoms(&bound)))
        };
        cube.iter().copied().filter(is_retained).collect()
    }

    /// Returns the convex closure of the cubes that repeated application of this delta generates.
    fn compute_convex_closure(&self, terms: &mut TermStore) -> Vec<Term> {
        let mut literals = self.fixed_literals.clone();
        for (bound, delta) in self.bound_deltas.iter().filter(|(_, delta)| !delta.is_negative()) {
            let mut previous_bound = bound.clone();
            previous_bound.form.constant = &bound.form.constant - delta;
            literals.push(previous_bound.to_term(terms));
            let sort = get_bound_sort(terms, bound);
            for (other_bound, other_delta) in &self.bound_deltas {
                if delta.is_zero()
                    || !other_delta.is_negative()
                    || sort != get_bound_sort(terms, other_bound)
                {
                    continue;
                }
                // A Fourier-Motzkin step that eliminates the iteration count.
                let sum = bound.form.compute_linear_combination(
                    &other_delta.abs(),
                    &other_bound.form,
                    delta,
                );
                let is_equality = sum.monomials.is_empty() && sum.constant.is_zero();
                if is_equality && sort == Sort::INT {
                    literals.push(make_divisibility(terms, delta, &bound.form));
                }
                literals
                    .push(terms.make_inequality(sum, bound.is_strict() || other_bound.is_strict()));
            }
        }
        literals
    }
}

fn collect_atoms(bound: &LinearComparison) -> Vec<Term> {
    bound.form.monomials.iter().map(|(atom, _)| *atom).collect()
}

fn drop_constant(bound: &LinearComparison) -> LinearForm {
    LinearForm { constant: Rational::ZERO, ..bound.form.clone() }
}

fn get_bound_sort(terms: &TermStore, bound: &LinearComparison) -> Sort {
    let (first_atom, _) = bound.form.monomials[0];
    terms.get_sort(first_atom)
}
