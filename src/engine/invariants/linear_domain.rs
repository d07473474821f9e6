//! Numeric abstract domain: the affine hull of the sample points (Karr, "Affine Relationships Among
//! Variables of a Program"), and upper bounds on linear templates, with delayed widening with
//! thresholds. The variables of one domain are all Int or all Real.
//!
//! Invariant: the equalities are in reduced row echelon form and sorted by pivot variable.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::samples::UNBOUNDED_STEP_SIZE;
use crate::interval::ExtendedInterval;
use crate::rational::Rational;
use crate::term::{LinearForm, Term, TermStore};

/// The initial [`TemplateBound::widening_delay`]. A join on a forward edge subtracts one.
const WIDENING_DELAY: u8 = 10;
/// A join on a back edge subtracts more, since the bound is likely to increase again.
const BACK_EDGE_WIDENING_COST: u8 = 4;
/// The limit on templates that are added after construction.
const MAX_LEARNED_TEMPLATES: usize = 150;
/// The number of other bounds against which a bound is checked for redundancy.
const MAX_REDUNDANCY_CHECKS: usize = 30;

/// The constraint `form <= upper_bound`.
struct TemplateBound {
    form: LinearForm,
    /// `None` after widening to infinity.
    upper_bound: Option<Rational>,
    widening_thresholds: BTreeSet<Rational>,
    /// Joins are exact until this is exhausted; later ones widen to the next threshold.
    widening_delay: u8,
    /// Whether `form` was derived from the clauses.
    is_mined: bool,
}

/// The constraint `form = 0`.
struct AffineEquality {
    /// Has coefficient one in `form`, and occurs in no other equality.
    pivot: Term,
    form: LinearForm,
}

pub struct LinearDomain {
    variables: Vec<Term>,
    sample_points: Vec<Vec<Rational>>,
    equalities: Vec<AffineEquality>,
    bounds: Vec<TemplateBound>,
    bound_index_by_form: FxHashMap<LinearForm, usize>,
    max_bound_count: usize,
}

impl TemplateBound {
    /// Returns `form - upper_bound`, or `None` if the form is unbounded.
    fn to_nonpositive_form(&self) -> Option<LinearForm> {
        let upper_bound = self.upper_bound.as_ref()?;
        Some(LinearForm { constant: -upper_bound, ..self.form.clone() })
    }
}

impl LinearDomain {
    /// Returns the abstraction of `point`, with a bound on each of `templates`. `variables` must be
    /// sorted.
    pub fn new(
        terms: &TermStore,
        variables: Vec<Term>,
        point: Vec<Rational>,
        templates: Vec<LinearForm>,
    ) -> LinearDomain {
        let make_equality = |(&pivot, value): (&Term, &Rational)| AffineEquality {
            pivot,
            form: LinearForm { constant: -value, ..LinearForm::from_term(terms, pivot) },
        };
        let equalities = variables.iter().zip(&point).map(make_equality).collect();
        let mut domain = LinearDomain {
            variables,
            sample_points: vec![point],
            equalities,
            bounds: Vec::new(),
            bound_index_by_form: FxHashMap::default(),
            max_bound_count: templates.len() + MAX_LEARNED_TEMPLATES,
        };
        for form in templates {
            domain.get_or_add_bound(form, WIDENING_DELAY);
        }
        domain
    }

    pub fn variables(&self) -> &[Term] {
        &self.variables
    }

    /// Returns whether every atom of `form` is a variable of this domain.
    pub fn has_all_variables(&self, form: &LinearForm) -> bool {
        form.monomials.iter().all(|(atom, _)| self.variables.binary_search(atom).is_ok())
    }

    /// Adds `form <= 0` as a template with a widening threshold. Returns whether the template is
    /// new, in which case the abstract value may have become stronger.
    pub fn add_candidate_bound(&mut self, mut form: LinearForm) -> bool {
        let threshold = take_upper_bound(&mut form);
        let old_bound_count = self.bounds.len();
        if let Some(bound) = self.get_or_add_bound(form, BACK_EDGE_WIDENING_COST - 1) {
            bound.is_mined = true;
            bound.widening_thresholds.insert(threshold);
        }
        self.bounds.len() > old_bound_count
    }

    /// Returns `None` if `form` is constant, or is new and `max_bound_count` is reached.
    fn get_or_add_bound(
        &mut self,
        form: LinearForm,
        widening_delay: u8,
    ) -> Option<&mut TemplateBound> {
        if let Some(&index) = self.bound_index_by_form.get(&form) {
            return Some(&mut self.bounds[index]);
        }
        if self.bounds.len() >= self.max_bound_count || form.monomials.is_empty() {
            return None;
        }
        let upper_bound = self
            .sample_points
            .iter()
            .map(|point| evaluate_at_point(&form, &self.variables, point))
            .max();
        self.bound_index_by_form.insert(form.clone(), self.bounds.len());
        self.bounds.push(TemplateBound {
            form,
            upper_bound,
            widening_thresholds: [Rational::MINUS_ONE, Rational::ZERO, Rational::ONE].into(),
            widening_delay,
            is_mined: false,
        });
        self.bounds.last_mut()
    }

    /// Joins `point` into the abstract value, and returns whether the abstract value changed.
    pub fn join_point(&mut self, point: Vec<Rational>, is_back_edge: bool) -> bool {
        let removed_equality = self.extend_affine_hull(&point);
        let mut has_changed = removed_equality.is_some();
        if is_back_edge && let Some(equality) = removed_equality {
            self.add_combined_bounds(&equality);
        }
        let cost = if is_back_edge { BACK_EDGE_WIDENING_COST } else { 1 };
        for bound in &mut self.bounds {
            let Some(upper_bound) = &bound.upper_bound else { continue };
            let value = evaluate_at_point(&bound.form, &self.variables, &point);
            if value > *upper_bound {
                has_changed = true;
                bound.upper_bound = match bound.widening_delay.checked_sub(cost) {
                    Some(remaining_delay) if value.abs() < (UNBOUNDED_STEP_SIZE / 2).into() => {
                        bound.widening_delay = remaining_delay;
                        Some(value)
                    }
                    _ => bound.widening_thresholds.range(value..).next().cloned(),
                };
            }
        }
        if has_changed {
            self.sample_points.push(point);
        }
        has_changed
    }

    /// Extends the affine hull to contain `point`. Returns the form of the removed equality, with
    /// its sign chosen to be positive at `point`, or `None` if the hull already contains `point`.
    fn extend_affine_hull(&mut self, point: &[Rational]) -> Option<LinearForm> {
        let compute_residual = |form: &LinearForm| evaluate_at_point(form, &self.variables, point);
        let sparsest_violated_row = (0..self.equalities.len())
            .filter(|&row| !compute_residual(&self.equalities[row].form).is_zero())
            .min_by_key(|&row| self.equalities[row].form.monomials.len())?;
        let mut removed_form = self.equalities.remove(sparsest_violated_row).form;
        let removed_residual = compute_residual(&removed_form);
        for AffineEquality { form, .. } in &mut self.equalities {
            let factor = -&(&compute_residual(form) / &removed_residual);
            if !factor.is_zero() {
                *form = form.compute_linear_combination(&Rational::ONE, &removed_form, &factor);
            }
        }
        if removed_residual.is_negative() {
            removed_form.scale_coefficients(&Rational::MINUS_ONE);
        }
        Some(removed_form)
    }

    /// Adds each mined bound plus or minus `removed_equality` as a template, which approximates the
    /// convex hull. For example, when a loop invalidates `i = 0`, `k >= n` yields `k >= n + i`.
    fn add_combined_bounds(&mut self, removed_equality: &LinearForm) {
        if !is_simple_form(removed_equality) {
            return;
        }
        let mut combinations = Vec::new();
        let mined_bounds = self.bounds.iter().filter(|bound| bound.is_mined);
        for form in mined_bounds.filter_map(TemplateBound::to_nonpositive_form) {
            for sign in [Rational::ONE, Rational::MINUS_ONE] {
                combinations.push(form.compute_linear_combination(
                    &Rational::ONE,
                    removed_equality,
                    &sign,
                ));
            }
        }
        for mut form in combinations.into_iter().filter(is_simple_form) {
            // The previous abstract value implies this bound, so no clause has to be rechecked.
            let upper_bound = take_upper_bound(&mut form);
            if !self.bound_index_by_form.contains_key(&form)
                && let Some(bound) = self.get_or_add_bound(form, 0)
            {
                bound.upper_bound = Some(upper_bound);
            }
        }
    }

    /// Returns whether a single bound implies `form != 0`.
    pub fn is_provably_nonzero(&self, form: &LinearForm) -> bool {
        [form.clone(), form.to_negated()].into_iter().any(|mut template| {
            let excluded_value = take_upper_bound(&mut template);
            self.bound_index_by_form
                .get(&template)
                .and_then(|&index| self.bounds[index].upper_bound.as_ref())
                .is_some_and(|upper_bound| *upper_bound < excluded_value)
        })
    }

    /// Returns `(pivot, definition)` for each equality with at most two variables.
    pub fn collect_variable_definitions(&self, terms: &mut TermStore) -> Vec<(Term, Term)> {
        let solve_for_pivot = |AffineEquality { pivot, form }: &AffineEquality| {
            let equality = terms.make_equality_with_zero(form.clone());
            Some((*pivot, terms.solve_for_variable(equality, *pivot)?))
        };
        self.equalities
            .iter()
            .filter(|equality| equality.form.monomials.len() <= 2)
            .filter_map(solve_for_pivot)
            .collect()
    }

    /// Returns the equalities and the bounds, without the bounds that interval arithmetic derives
    /// from simpler ones.
    pub fn to_constraints(&self, terms: &mut TermStore) -> Vec<Term> {
        let bounds = self.collect_normalized_bounds();
        let (unary_bounds, relational_bounds) =
            bounds.split_at(bounds.partition_point(|form| form.monomials.len() == 1));
        let intervals = VariableIntervals::from_bounds(unary_bounds);
        let mut irredundant_bounds: Vec<&LinearForm> = Vec::new();
        for form in relational_bounds {
            let is_implied_by = |other: &&LinearForm| {
                intervals.implies_nonpositive(&form.compute_linear_combination(
                    &Rational::ONE,
                    other,
                    &Rational::MINUS_ONE,
                ))
            };
            if !intervals.implies_nonpositive(form)
                && !irredundant_bounds.iter().take(MAX_REDUNDANCY_CHECKS).any(is_implied_by)
            {
                irredundant_bounds.push(form);
            }
        }
        let mut constraints: Vec<Term> = self
            .equalities
            .iter()
            .map(|equality| terms.make_equality_with_zero(equality.form.clone()))
            .collect();
        for form in unary_bounds.iter().chain(irredundant_bounds) {
            constraints.push(terms.make_inequality(form.clone(), false));
        }
        constraints
    }

    /// Returns the tightest bound `form <= 0` for each template modulo the equalities, with leading
    /// coefficient ±1, sorted by variable count and then by coefficient norm.
    fn collect_normalized_bounds(&self) -> Vec<LinearForm> {
        let mut upper_bound_by_form = FxHashMap::<LinearForm, Rational>::default();
        for form in self.bounds.iter().filter_map(TemplateBound::to_nonpositive_form) {
            let mut form = self.eliminate_pivot_variables(form);
            let Some((_, leading_coefficient)) = form.monomials.first() else { continue };
            form.scale_coefficients(&(&Rational::ONE / &leading_coefficient.abs()));
            let upper_bound = take_upper_bound(&mut form);
            let minimum = upper_bound_by_form.entry(form).or_insert_with(|| upper_bound.clone());
            *minimum = upper_bound.min(minimum.clone());
        }
        let mut bounds: Vec<LinearForm> = upper_bound_by_form
            .into_iter()
            .map(|(form, upper_bound)| LinearForm { constant: -&upper_bound, ..form })
            .collect();
        bounds.sort_by_cached_key(|form| {
            let magnitudes = form.monomials.iter().map(|(_, coefficient)| coefficient.abs());
            let norm = magnitudes.fold(Rational::ZERO, |sum, magnitude| &sum + &magnitude);
            (form.monomials.len(), norm, form.monomials.clone())
        });
        bounds
    }

    /// Returns `form` with each pivot variable replaced by its definition.
    fn eliminate_pivot_variables(&self, form: LinearForm) -> LinearForm {
        form.monomials.iter().fold(form.clone(), |sum, (variable, coefficient)| {
            match self.equalities.binary_search_by_key(variable, |equality| equality.pivot) {
                Ok(row) => sum.compute_linear_combination(
                    &Rational::ONE,
                    &self.equalities[row].form,
                    &-coefficient,
                ),
                Err(_) => sum,
            }
        })
    }
}

/// The interval of each variable that has a bound.
struct VariableIntervals(FxHashMap<Term, ExtendedInterval>);

impl VariableIntervals {
    /// Each of `bounds` has the shape `±variable + constant <= 0`.
    fn from_bounds(bounds: &[LinearForm]) -> VariableIntervals {
        let mut intervals = FxHashMap::<Term, ExtendedInterval>::default();
        for bound in bounds {
            let (variable, sign) = &bound.monomials[0];
            let interval = intervals.entry(*variable).or_default();
            if sign.is_negative() {
                interval.low = Some(bound.constant.clone());
            } else {
                interval.high = Some(-&bound.constant);
            }
        }
        VariableIntervals(intervals)
    }

    /// Returns whether the intervals imply `form <= 0`.
    fn implies_nonpositive(&self, form: &LinearForm) -> bool {
        let range = ExtendedInterval::try_from_form(form, |variable| self.0.get(&variable));
        range.and_then(|range| range.high).is_some_and(|maximum| maximum <= Rational::ZERO)
    }
}

/// Returns whether `form` has few variables and small integer coefficients. Other forms usually
/// overfit the sample points.
pub fn is_simple_form(form: &LinearForm) -> bool {
    let has_small_coefficient = |(_, coefficient): &(Term, Rational)| {
        coefficient.is_integer() && coefficient.abs() <= 10.into()
    };
    form.monomials.len() <= 5 && form.monomials.iter().all(has_small_coefficient)
}

/// Rewrites `form <= 0` as `form <= upper_bound` with a zero constant, and returns `upper_bound`.
fn take_upper_bound(form: &mut LinearForm) -> Rational {
    -&std::mem::replace(&mut form.constant, Rational::ZERO)
}

/// Returns the value of `form` at `point`, which has a value for each of the sorted `variables`.
fn evaluate_at_point(form: &LinearForm, variables: &[Term], point: &[Rational]) -> Rational {
    form.evaluate(|variable| Some(&point[variables.binary_search(&variable).ok()?]))
        .expect("`variables` contains each atom of `form`")
}
