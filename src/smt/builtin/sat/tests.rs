//! Property tests of the CDCL core against truth tables.

use fastrand::Rng;

use super::{Lit, SatSolver};

const VARIABLE_COUNT: usize = 10;

/// Returns the value of `literal` under `model`, whose bit `v` is the value of variable `v`.
fn evaluate_literal(model: u32, literal: Lit) -> bool {
    (model >> literal.to_variable().index() & 1 == 1) == literal.is_positive()
}

#[derive(Debug, Default)]
struct Coverage {
    sat_count: usize,
    unsat_count: usize,
    core_count: usize,
    conflict_count: usize,
    reduction_count: usize,
}

/// A solver, with all models of its clauses as the oracle.
struct Fixture {
    rng: Rng,
    sat: SatSolver,
    variables: Vec<Lit>,
    models: Vec<u32>,
}

impl Fixture {
    fn new(seed: u64) -> Fixture {
        let mut sat = SatSolver::new();
        let variables = (0..VARIABLE_COUNT).map(|_| sat.add_variable(false)).collect();
        let models = (0..1 << VARIABLE_COUNT).map(|bits| bits << 1 | 1).collect();
        Fixture { rng: Rng::with_seed(seed), sat, variables, models }
    }

    /// The result may contain duplicate and complementary literals.
    fn generate_literals(&mut self, count: usize) -> Vec<Lit> {
        (0..count)
            .map(|_| {
                self.variables[self.rng.usize(..VARIABLE_COUNT)].with_polarity(self.rng.bool())
            })
            .collect()
    }

    fn add_random_clause(&mut self) {
        let clause_len = self.rng.choice([2, 3, 3, 3, 3, 3, 4, 5]).unwrap();
        let clause = self.generate_literals(clause_len);
        self.sat.add_clause(&clause);
        self.models.retain(|&model| clause.iter().any(|&literal| evaluate_literal(model, literal)));
    }

    fn has_model_with(&self, literals: &[Lit]) -> bool {
        self.models
            .iter()
            .any(|&model| literals.iter().all(|&literal| evaluate_literal(model, literal)))
    }

    /// Runs CDCL with random clause additions and reductions, and checks the model or the unsat
    /// core.
    fn check_query(&mut self, assumptions: &[Lit], coverage: &mut Coverage) {
        self.sat.backtrack_to_level(0);
        while !self.sat.is_unsat {
            if !self.sat.propagate_units() {
                self.sat.analyze_conflict(assumptions.len());
                coverage.conflict_count += 1;
                continue;
            }
            self.sat.assert_invariants();
            let level = self.sat.get_decision_level();
            if self.rng.u8(..4) == 0 {
                self.add_random_clause();
            } else if level == 0 && self.rng.u8(..4) == 0 {
                self.sat.reduce_clause_db();
                coverage.reduction_count += 1;
            } else if let Some(&assumption) = assumptions.get(level) {
                if self.sat.get_value(assumption) == Some(false) {
                    let mut core = self.sat.analyze_final(assumption);
                    core.push(assumption);
                    assert!(core.iter().all(|literal| assumptions.contains(literal)));
                    assert!(!self.has_model_with(&core), "core {core:?} is satisfiable");
                    coverage.core_count += 1;
                    return;
                }
                self.sat.decide_literal(assumption);
            } else if let Some(decision) = self.select_decision() {
                self.sat.decide_literal(decision);
            } else {
                assert!(self.has_model_with(&self.sat.trail), "the trail violates a clause");
                assert!(assumptions.iter().all(|literal| self.sat.trail.contains(literal)));
                coverage.sat_count += 1;
                return;
            }
        }
        assert!(self.models.is_empty(), "satisfiable clauses are reported as unsatisfiable");
        coverage.unsat_count += 1;
    }

    fn select_decision(&mut self) -> Option<Lit> {
        self.sat.pick_branch_literal().or_else(|| {
            let variable =
                self.variables.iter().find(|&&variable| self.sat.get_value(variable).is_none())?;
            Some(variable.with_polarity(self.rng.bool()))
        })
    }

    fn assert_clauses_implied(&self) {
        for clause_ref in self.sat.clause_db.iter_clause_refs() {
            let clause = self.sat.clause_db.get_literals(clause_ref);
            let negation: Vec<Lit> = clause.iter().map(|&literal| !literal).collect();
            assert!(!self.has_model_with(&negation), "the input does not imply {clause:?}");
        }
    }
}

#[test]
fn matches_truth_table_on_incremental_clause_sets() {
    let mut coverage = Coverage::default();
    for seed in 0..300 {
        let mut fixture = Fixture::new(seed);
        for _ in 0..20 {
            fixture.add_random_clause();
        }
        while !fixture.sat.is_unsat {
            let assumption_count = fixture.rng.usize(..4);
            let assumptions = fixture.generate_literals(assumption_count);
            fixture.check_query(&assumptions, &mut coverage);
            fixture.assert_clauses_implied();
        }
    }
    let Coverage { sat_count, unsat_count, core_count, conflict_count, reduction_count } = coverage;
    let counts = [sat_count, unsat_count, core_count, conflict_count, reduction_count];
    assert!(counts.iter().all(|&count| count >= 300), "{coverage:?}");
}

#[test]
fn retains_core_and_used_clauses_in_reduction() {
    let mut sat = SatSolver::new();
    let mut add_clause = |glue| {
        let clause = [(); 3].map(|()| sat.add_variable(false));
        (sat.clause_db.add_clause(&clause, glue), clause[0])
    };
    let clauses = [None, Some(2), Some(3), Some(4), Some(5), Some(9)].map(&mut add_clause);
    sat.clause_db.clear_used_flags();
    let (used_clause_ref, _) = clauses[5];
    sat.clause_db.mark_used(used_clause_ref);
    let retained: Vec<Lit> =
        sat.clause_db.iter_retained_clauses().map(|(literals, _)| literals[0]).collect();
    assert_eq!(retained, [0, 1, 2, 5].map(|index| clauses[index]).map(|(_, literal)| literal));
}
