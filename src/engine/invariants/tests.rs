//! Tests the abstract domains and the state sampling against evaluation at concrete points.

use fastrand::Rng;

use super::congruence_domain::CongruenceDomain;
use super::linear_domain::LinearDomain;
use super::samples::sample_neighbor_states;
use super::templates::make_octagon_forms;
use crate::rational::Rational;
use crate::term::{LinearForm, Sort, Substitution, Term, TermStore};

fn make_numerals(terms: &mut TermStore, point: &[i64], sort: Sort) -> Vec<Term> {
    point.iter().map(|&value| terms.make_numeral(value.into(), sort)).collect()
}

#[test]
fn preserves_points_and_hyperplane_in_linear_join() {
    let mut rng = Rng::with_seed(1);
    for sort in [Sort::INT, Sort::REAL].repeat(100) {
        let terms = &mut TermStore::default();
        let variables = [sort; 4].map(|sort| terms.make_fresh_variable(sort));
        let [x_coefficient, y_coefficient, constant] = [(); 3].map(|()| rng.i64(-3..4));
        let mut generate_point = || {
            let [x, y, z] = [(); 3].map(|()| rng.i64(-5..6));
            [x, x_coefficient * x + y_coefficient * y + constant, y, z]
        };
        let points: Vec<[i64; 4]> = (0..8).map(|_| generate_point()).collect();
        let to_rationals = |point: &[i64; 4]| point.map(Rational::from).to_vec();
        let forms = make_octagon_forms(terms, &variables);
        let mut domain =
            LinearDomain::new(terms, variables.into(), to_rationals(&points[0]), forms);
        for _ in 0..5 {
            let monomials = variables.map(|variable| (variable, rng.i64(-1..2).into()));
            domain.add_candidate_bound(LinearForm::from_weighted_sum(terms, monomials));
        }
        for (index, point) in points.iter().enumerate() {
            domain.join_point(to_rationals(point), index % 2 == 0);
            assert!(!domain.join_point(to_rationals(point), true));
            let constraints = domain.to_constraints(terms);
            let invariant = terms.make_and(&constraints);
            for &[x, dependent_value, y, z] in &points[..=index] {
                for offset in [0, 1] {
                    let state = make_numerals(terms, &[x, dependent_value + offset, y, z], sort);
                    let actual = terms.substitute_variables(invariant, &variables, &state);
                    assert_eq!(actual, (offset == 0).into());
                }
            }
        }
    }
}

#[test]
fn computes_exact_affine_hull_in_congruence_join() {
    let mut rng = Rng::with_seed(2);
    for is_int in [false, true].repeat(20) {
        let terms = &mut TermStore::default();
        let (sort, modulus) =
            if is_int { (Sort::INT, 2) } else { (terms.sorts.make_bv_sort(3), 8) };
        let variables = [sort; 3].map(|sort| terms.make_fresh_variable(sort));
        let make_state = |terms: &mut TermStore, point: [i64; 3]| {
            Substitution::from_slices(&variables, &make_numerals(terms, &point, sort))
        };
        let [origin, joined_points @ ..] = [(); 3].map(|()| [(); 3].map(|()| rng.i64(0..8)));
        let initial_state = make_state(terms, origin);
        let mut domain = CongruenceDomain::new(terms, &variables, &initial_state);
        for point in joined_points {
            let state = make_state(terms, point);
            domain.join_state(terms, &state);
        }
        // The two octal digits of `index` are the coefficients of the affine combination.
        let compute_hull_point = |index: i64| {
            [0, 1, 2].map(|axis| {
                let offsets = joined_points.map(|point| point[axis] - origin[axis]);
                (origin[axis] + index % 8 * offsets[0] + index / 8 * offsets[1]).rem_euclid(modulus)
            })
        };
        let hull: Vec<[i64; 3]> = (0..64).map(compute_hull_point).collect();
        let constraints = domain.to_constraints(terms);
        let invariant = terms.make_and(&constraints);
        for point in (0..512).map(|index| [index % 8, index / 8 % 8, index / 64]) {
            let expected = hull.contains(&point.map(|value| value % modulus));
            let actual = make_state(terms, point).apply_to_term(terms, invariant);
            assert_eq!(actual, expected.into(), "point {point:?}");
        }
    }
}

#[test]
fn samples_neighbors_at_bounds_and_updates_defined_variables() {
    let terms = &mut TermStore::default();
    let variables @ [x, y] = [Sort::INT; 2].map(|sort| terms.make_fresh_variable(sort));
    let [lower_bound, upper_bound] = [-2, 7].map(|value| terms.make_int(value));
    let doubled_x = terms.make_scaled(&2.into(), x);
    let conjuncts =
        [terms.make_le(lower_bound, x), terms.make_lt(x, upper_bound), terms.make_eq(y, doubled_x)];
    let region = terms.make_and(&conjuncts);
    let state = make_numerals(terms, &[1, 2], Sort::INT);
    let expected = [[6, 12], [-2, -4]].map(|point| make_numerals(terms, &point, Sort::INT));
    assert_eq!(sample_neighbor_states(terms, region, &variables, &state), expected);
}
