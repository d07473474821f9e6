//! Tests of the CDCL(T) loop on inputs that reach restarts, clause database reduction and cuts.

use fastrand::Rng;

use super::super::arithmetic::{ArithVar, LinearExpr};
use super::super::sat::Lit;
use super::{CdclSearch, SearchResult, compute_luby_term};
use crate::limits::Budget;
use crate::rational::Rational;

fn get_counter(budget: &Budget, name: &str) -> u64 {
    budget.shared().get_statistics().get(name).copied().unwrap_or(0)
}

/// Solves the CNF `clauses`, and checks that a model satisfies them. Returns the unsat core, if
/// any.
fn solve_cnf(
    search: &mut CdclSearch,
    budget: &Budget,
    clauses: &[Vec<Lit>],
    assumptions: &[Lit],
) -> Option<Vec<Lit>> {
    let roots: Vec<Lit> =
        clauses.iter().map(|clause| search.circuit.add_disjunction_node(clause)).collect();
    for clause in clauses {
        search.circuit.sat.add_clause(clause);
    }
    if let SearchResult::Unsat(core) =
        search.solve_with_assumptions(budget, roots.into_iter(), assumptions, &|| 0).unwrap()
    {
        return Some(core);
    }
    let is_true = |&literal: &Lit| search.circuit.sat.get_value(literal) == Some(true);
    assert!(assumptions.iter().all(is_true));
    assert!(clauses.iter().all(|clause| clause.iter().any(is_true)));
    None
}

#[test]
fn refutes_pigeonhole_formula_with_restarts_and_reduction() {
    const HOLE_COUNT: usize = 7;
    let budget = Budget::new_unlimited();
    let mut search = CdclSearch::new();
    let selectors = [(); HOLE_COUNT + 1].map(|()| search.circuit.add_input());
    let pigeons = selectors.map(|_| [(); HOLE_COUNT].map(|()| search.circuit.add_input()));
    let mut clauses = Vec::new();
    for (index, holes) in pigeons.iter().enumerate() {
        clauses.push([&holes[..], &[!selectors[index]]].concat());
        for other_holes in &pigeons[..index] {
            clauses
                .extend(holes.iter().zip(other_holes).map(|(&left, &right)| vec![!left, !right]));
        }
    }
    let mut core = solve_cnf(&mut search, &budget, &clauses, &selectors)
        .expect("the pigeonhole formula is unsatisfiable");
    core.sort_unstable();
    assert_eq!(core, selectors);
    assert!(get_counter(&budget, "solver-restarts") > 0);
    assert!(get_counter(&budget, "solver-reductions") > 0);
    // The learned clauses must preserve the models of each proper subset of the pigeons.
    for omitted_index in 0..selectors.len() {
        let mut assumptions = selectors.to_vec();
        assumptions.remove(omitted_index);
        assert_eq!(solve_cnf(&mut search, &budget, &clauses, &assumptions), None);
    }
}

#[test]
fn satisfies_planted_formulas_with_restarts_and_reduction() {
    const VARIABLE_COUNT: usize = 200;
    let budget = Budget::new_unlimited();
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut search = CdclSearch::new();
        let planted_model =
            [(); VARIABLE_COUNT].map(|()| search.circuit.add_input().with_polarity(rng.bool()));
        let mut clauses = Vec::new();
        while clauses.len() < VARIABLE_COUNT * 9 / 2 {
            // The complement of the planted model is a model too, so polarities do not reveal it.
            let polarities = [true, false, rng.bool()];
            clauses.push(
                polarities
                    .map(|polarity| {
                        planted_model[rng.usize(..VARIABLE_COUNT)].with_polarity(polarity)
                    })
                    .to_vec(),
            );
        }
        assert_eq!(solve_cnf(&mut search, &budget, &clauses, &[]), None, "seed {seed}");
    }
    assert!(get_counter(&budget, "solver-restarts") > 0);
    assert!(get_counter(&budget, "solver-reductions") > 0);
}

const DIMENSION: usize = 3;
/// Each integer variable is in `-BOX_RADIUS..=BOX_RADIUS`.
const BOX_RADIUS: i64 = 5;

/// `coefficients · x <= limit`.
struct Inequality {
    coefficients: [i64; DIMENSION],
    limit: i64,
}

impl Inequality {
    fn is_satisfied(&self, point: [i64; DIMENSION]) -> bool {
        self.coefficients
            .iter()
            .zip(point)
            .map(|(coefficient, value)| coefficient * value)
            .sum::<i64>()
            <= self.limit
    }

    fn encode_literal(&self, search: &mut CdclSearch, variables: [ArithVar; DIMENSION]) -> Lit {
        let monomials = variables.into_iter().zip(self.coefficients.map(Rational::from)).collect();
        let expr = LinearExpr::from_monomials(monomials, (-self.limit).into());
        search.arithmetic.make_inequality(&mut search.circuit, expr, false)
    }
}

/// Returns the bounds of the box, and narrow two-sided constraints, which tend to have only
/// fractional solutions.
fn generate_inequalities(rng: &mut Rng) -> Vec<Inequality> {
    let mut inequalities = Vec::new();
    let mut add_range = |coefficients: [i64; DIMENSION], lower: i64, upper: i64| {
        inequalities.push(Inequality { coefficients, limit: upper });
        inequalities.push(Inequality {
            coefficients: coefficients.map(|coefficient| -coefficient),
            limit: -lower,
        });
    };
    for variable in 0..DIMENSION {
        add_range(
            std::array::from_fn(|index| i64::from(index == variable)),
            -BOX_RADIUS,
            BOX_RADIUS,
        );
    }
    for _ in 0..rng.u8(2..4) {
        let lower = rng.i64(-9..=9);
        add_range(std::array::from_fn(|_| rng.i64(-9..=9)), lower, lower + rng.i64(0..7));
    }
    inequalities
}

fn has_integer_solution(inequalities: &[&Inequality]) -> bool {
    let side_len = 2 * BOX_RADIUS + 1;
    (0..side_len.pow(DIMENSION as u32)).any(|point_index| {
        let point = std::array::from_fn(|axis| {
            point_index / side_len.pow(axis as u32) % side_len - BOX_RADIUS
        });
        inequalities.iter().all(|inequality| inequality.is_satisfied(point))
    })
}

#[test]
fn matches_enumeration_on_integer_constraints_with_cuts() {
    let budget = Budget::new_unlimited();
    let mut sat_count = 0;
    let mut unsat_count = 0;
    for seed in 0..400 {
        let inequalities = generate_inequalities(&mut Rng::with_seed(seed));
        let mut search = CdclSearch::new();
        let variables = [(); DIMENSION].map(|()| search.arithmetic.add_variable(true, false));
        let literals: Vec<Lit> = inequalities
            .iter()
            .map(|inequality| inequality.encode_literal(&mut search, variables))
            .collect();
        match search
            .solve_with_assumptions(&budget, std::iter::empty(), &literals, &|| 10_000)
            .unwrap()
        {
            SearchResult::Sat => {
                let point = variables.map(|variable| {
                    search
                        .arithmetic
                        .get_model_value(variable, &Rational::ONE)
                        .to_i64()
                        .expect("the model value is an integer")
                });
                assert!(
                    inequalities.iter().all(|inequality| inequality.is_satisfied(point)),
                    "seed {seed}"
                );
                sat_count += 1;
            }
            SearchResult::Unsat(core) => {
                let pairs = inequalities.iter().zip(&literals);
                let core_inequalities: Vec<&Inequality> = pairs
                    .filter(|(_, literal)| core.contains(literal))
                    .map(|(inequality, _)| inequality)
                    .collect();
                assert!(!has_integer_solution(&core_inequalities), "seed {seed}");
                unsat_count += 1;
            }
        }
    }
    let counts = [sat_count, unsat_count, get_counter(&budget, "solver-cuts")];
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn computes_luby_sequence() {
    let terms: Vec<u64> = (0..15).map(compute_luby_term).collect();
    assert_eq!(terms, [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8]);
}
