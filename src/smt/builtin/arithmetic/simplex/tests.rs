//! Property tests of the simplex against Fourier-Motzkin elimination.

use fastrand::Rng;

use super::super::bound::{Bound, BoundId, BoundSide, violates_bound};
use super::super::delta_rational::DeltaRational;
use super::super::variable::{ArithVar, SparseSum};
use super::Simplex;
use crate::limits::Budget;
use crate::rational::Rational;

const STRUCTURAL_COUNT: usize = 3;
const SLACK_COUNT: usize = 6;

/// `coefficients · x <= constant`, or `<` if `is_strict`.
#[derive(Clone)]
struct Inequality {
    coefficients: [i64; STRUCTURAL_COUNT],
    constant: i64,
    is_strict: bool,
}

fn is_feasible_by_elimination(mut inequalities: Vec<Inequality>) -> bool {
    for variable in 0..STRUCTURAL_COUNT {
        let iter_with_sign = |sign| {
            inequalities
                .iter()
                .filter(move |inequality| inequality.coefficients[variable].signum() == sign)
        };
        let mut projection: Vec<Inequality> = iter_with_sign(0).cloned().collect();
        for upper in iter_with_sign(1) {
            for lower in iter_with_sign(-1) {
                let combine = |upper_value: i64, lower_value: i64| {
                    lower_value * upper.coefficients[variable]
                        - upper_value * lower.coefficients[variable]
                };
                projection.push(Inequality {
                    coefficients: std::array::from_fn(|index| {
                        combine(upper.coefficients[index], lower.coefficients[index])
                    }),
                    constant: combine(upper.constant, lower.constant),
                    is_strict: upper.is_strict || lower.is_strict,
                });
            }
        }
        inequalities = projection;
    }
    inequalities.iter().all(|inequality| inequality.constant >= i64::from(inequality.is_strict))
}

fn to_sparse_sum(coefficients: [i64; STRUCTURAL_COUNT]) -> SparseSum {
    let monomials =
        coefficients.into_iter().enumerate().filter(|&(_, coefficient)| coefficient != 0);
    monomials.map(|(index, coefficient)| (ArithVar::new(index), coefficient.into())).collect()
}

struct AssertedBound {
    bound: BoundId,
    previous_bound: Option<BoundId>,
    inequality: Inequality,
}

struct Fixture {
    rng: Rng,
    simplex: Simplex,
    /// The coefficients of each simplex variable over the structural variables.
    definitions: Vec<[i64; STRUCTURAL_COUNT]>,
    bound_trail: Vec<AssertedBound>,
}

impl Fixture {
    fn new(seed: u64) -> Fixture {
        let mut rng = Rng::with_seed(seed);
        let mut simplex = Simplex::default();
        let mut definitions = Vec::new();
        for variable in 0..STRUCTURAL_COUNT {
            simplex.add_variable(false, SparseSum::new());
            definitions.push(std::array::from_fn(|index| i64::from(index == variable)));
        }
        while definitions.len() < STRUCTURAL_COUNT + SLACK_COUNT {
            let coefficients = std::array::from_fn(|_| rng.i64(-3..=3));
            if coefficients != [0; STRUCTURAL_COUNT] {
                simplex.add_variable(false, to_sparse_sum(coefficients));
                definitions.push(coefficients);
            }
        }
        Fixture { rng, simplex, definitions, bound_trail: Vec::new() }
    }

    /// Returns false if the new bound contradicts the opposite bound of its variable.
    fn assert_random_bound(&mut self) -> bool {
        let variable = ArithVar::new(self.rng.usize(..self.definitions.len()));
        let limit = self.rng.i64(-3..=3);
        let delta = self.rng.i64(-1..=0);
        let [lower, upper] = [delta + 1, delta].map(|delta| {
            self.simplex.bounds.push(Bound {
                variable,
                value: DeltaRational { real: limit.into(), delta: delta.into() },
            })
        });
        let (bound, sign) = if self.rng.bool() { (upper, 1) } else { (lower, -1) };
        if !self.simplex.is_tighter_bound(bound) {
            return true;
        }
        let inequality = Inequality {
            coefficients: self.definitions[variable.index()].map(|coefficient| sign * coefficient),
            constant: sign * limit,
            is_strict: !self.simplex.bounds[bound].value.delta.is_zero(),
        };
        let previous_bound = self.simplex.variables[variable].bounds[bound.to_side()];
        self.bound_trail.push(AssertedBound { bound, previous_bound, inequality });
        self.simplex.assert_bound(bound)
    }

    fn retract_bounds(&mut self, retained_count: usize) {
        for AssertedBound { bound, previous_bound, .. } in
            self.bound_trail.drain(retained_count..).rev()
        {
            let variable = self.simplex.bounds[bound].variable;
            self.simplex.variables[variable].bounds[bound.to_side()] = previous_bound;
        }
    }

    fn assert_assignment_feasible(&self) {
        for AssertedBound { inequality, .. } in &self.bound_trail {
            let value = self.simplex.evaluate_sum(&to_sparse_sum(inequality.coefficients));
            let delta = if inequality.is_strict { Rational::MINUS_ONE } else { Rational::ZERO };
            let limit = DeltaRational { real: inequality.constant.into(), delta };
            assert!(
                !violates_bound(&value, BoundSide::Upper, &limit),
                "{value:?} exceeds {limit:?}"
            );
        }
    }

    fn assert_conflict_infeasible(&self) {
        assert!(self.simplex.is_farkas_certificate_valid());
        let inequalities = self.simplex.conflict.iter().map(|(bound, _)| {
            let asserted = self.bound_trail.iter().find(|asserted| asserted.bound == *bound);
            asserted.expect("a conflict contains only asserted bounds").inequality.clone()
        });
        assert!(!is_feasible_by_elimination(inequalities.collect()));
    }
}

#[test]
fn matches_fourier_motzkin_on_incremental_bounds() {
    let budget = Budget::new_unlimited();
    let mut feasible_count = 0;
    let mut row_conflict_count = 0;
    let mut deleted_row_count = 0;
    for seed in 0..100 {
        let mut fixture = Fixture::new(seed);
        for _ in 0..40 {
            let previous_len = fixture.bound_trail.len();
            let is_consistent = (0..fixture.rng.u8(1..4)).all(|_| fixture.assert_random_bound());
            let is_feasible = is_consistent && fixture.simplex.check_feasibility(&budget).unwrap();
            fixture.simplex.assert_invariants();
            let inequalities =
                fixture.bound_trail.iter().map(|asserted| asserted.inequality.clone());
            assert_eq!(
                is_feasible,
                is_feasible_by_elimination(inequalities.collect()),
                "seed {seed}"
            );
            if is_feasible {
                fixture.assert_assignment_feasible();
                feasible_count += 1;
            } else {
                fixture.assert_conflict_infeasible();
                row_conflict_count += usize::from(is_consistent);
            }
            if !is_feasible || fixture.bound_trail.len() > 8 {
                let retained_count = fixture.rng.usize(..=previous_len);
                fixture.retract_bounds(retained_count);
            }
            deleted_row_count += fixture.simplex.free_rows.len();
        }
    }
    let counts = [feasible_count, row_conflict_count, deleted_row_count];
    assert!(counts.iter().all(|&count| count > 200), "{counts:?}");
}
