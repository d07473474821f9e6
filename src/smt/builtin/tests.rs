//! Differential tests against a z3 process, on random incremental query streams. `SATHORN_STREAMS`
//! sets the stream count.

use fastrand::Rng;

use crate::error::{SolveError, SolveResult};
use crate::limits::Budget;
use crate::options::BackendChoice;
use crate::rational::Rational;
use crate::smt::{Backend, Context, Solver};
use crate::term::{BvOp, LinearComparison, NamingScheme, Sort, Term, TermPrinter, TermStore};

const QUERIES_PER_STREAM: usize = 25;
/// The term store and the z3 process are replaced after this many streams.
const STREAMS_PER_CONTEXT: u64 = 200;
const BITVECTOR_OPERATORS: [BvOp; 11] = {
    use BvOp::*;
    [And, Or, Xor, Udiv, Urem, Sdiv, Srem, Smod, Shl, Lshr, Ashr]
};

struct TermGenerator<'a> {
    terms: &'a mut TermStore,
    rng: Rng,
    sorts: Vec<Sort>,
    /// The leaves of new terms: variables, and previously generated terms to create sharing.
    term_pool: Vec<Term>,
    /// Whether to generate constants near the 32-bit and 64-bit overflow boundaries.
    has_boundary_constants: bool,
}

impl TermGenerator<'_> {
    fn new(terms: &mut TermStore, seed: u64) -> TermGenerator<'_> {
        let mut rng = Rng::with_seed(seed);
        let [narrow_sort, wide_sort] =
            [rng.u32(1..6), rng.u32(60..68)].map(|width| terms.sorts.make_bv_sort(width));
        let sorts = match seed % 8 {
            0..3 => vec![Sort::INT],
            3 | 4 => vec![Sort::REAL],
            5 => vec![narrow_sort],
            6 => vec![if seed % 32 == 6 { wide_sort } else { narrow_sort }],
            _ => vec![Sort::INT, if rng.bool() { Sort::REAL } else { narrow_sort }],
        };
        let variable_sorts =
            sorts.iter().chain([&Sort::BOOL]).flat_map(|&sort| vec![sort; rng.usize(2..6)]);
        let term_pool = variable_sorts.map(|sort| terms.make_fresh_variable(sort)).collect();
        let has_boundary_constants = sorts.len() == 1 && rng.u8(..3) == 0;
        TermGenerator { terms, rng, sorts, term_pool, has_boundary_constants }
    }

    fn generate_constant(&mut self, sort: Sort) -> Term {
        let mut value = Rational::from(self.rng.i64(-4..6));
        if self.has_boundary_constants && self.rng.u8(..6) == 0 {
            let boundary =
                Rational::from_power_of_two(self.rng.choice([31, 32, 62, 63, 64]).unwrap());
            value = if self.rng.bool() { &value + &boundary } else { &value - &boundary };
        }
        if sort == Sort::REAL && self.rng.u8(..4) == 0 {
            value = &value / &self.rng.i64(2..8).into();
        }
        self.terms.make_numeral(value, sort)
    }

    fn select_pool_term(&mut self, sort: Sort) -> Term {
        let candidates = self.term_pool.iter().filter(|&&term| self.terms.get_sort(term) == sort);
        *self.rng.choice(candidates.collect::<Vec<_>>()).unwrap()
    }

    fn generate_term(&mut self, sort: Sort, depth: u8) -> Term {
        let Some(child_depth) = depth.checked_sub(self.rng.u8(1..3)) else {
            return if self.rng.u8(..4) == 0 {
                self.generate_constant(sort)
            } else {
                self.select_pool_term(sort)
            };
        };
        let left = self.generate_term(sort, child_depth);
        let right = self.generate_term(sort, child_depth);
        let width = self.terms.sorts.get_bv_width(sort);
        let constant = self.generate_constant(sort);
        let other_sort = self.sorts.iter().copied().find(|&other_sort| other_sort != sort);
        let conversion_operand = other_sort.map(|sort| self.select_pool_term(sort));
        let term = match (self.rng.u8(..10), width, conversion_operand) {
            (0, ..) => {
                let condition = self.generate_formula(child_depth);
                self.terms.make_ite(condition, left, right)
            }
            (1, None, _) if sort == Sort::INT => {
                let divisor = self.terms.make_int(self.rng.choice([-3, 2, 3, 4, 7]).unwrap());
                if self.rng.bool() {
                    self.terms.make_div(left, divisor)
                } else {
                    self.terms.make_mod(left, divisor)
                }
            }
            (2, Some(width), Some(operand)) => self.terms.make_int_to_bv(width, operand),
            (2, None, Some(operand)) => match self.terms.get_sort(operand) {
                Sort::INT => self.terms.make_to_real(operand),
                Sort::REAL => self.terms.make_to_int(operand),
                _ => self.terms.make_bv_to_nat(operand),
            },
            (1, Some(..8), _) => self.terms.make_mul(left, right),
            (2, Some(width), _) => {
                let low_index = self.rng.u32(..width);
                let high_bits = self.terms.make_extract(width - 1, low_index, left);
                let extended = self.terms.make_sign_extend(low_index, high_bits);
                self.terms.make_rotate_left(self.rng.u32(..3), extended)
            }
            (3..7, Some(width), _) => {
                // Division of wide bit-vectors is too slow in both solvers.
                let is_division = |op| {
                    matches!(op, BvOp::Udiv | BvOp::Urem | BvOp::Sdiv | BvOp::Srem | BvOp::Smod)
                };
                let operators =
                    BITVECTOR_OPERATORS.into_iter().filter(|&op| width < 8 || !is_division(op));
                self.terms.make_bv_op(
                    self.rng.choice(operators.collect::<Vec<_>>()).unwrap(),
                    left,
                    right,
                )
            }
            (_, Some(8..), _) => self.terms.make_add(&[left, constant]),
            _ => {
                let product = self.terms.make_mul(constant, right);
                self.terms.make_add(&[left, product])
            }
        };
        if self.rng.u8(..12) == 0 {
            self.term_pool.push(term);
        }
        term
    }

    fn generate_formula(&mut self, depth: u8) -> Term {
        let formula = match self.rng.u8(if depth == 0 { 0..5 } else { 0..11 }) {
            0 => self.select_pool_term(Sort::BOOL),
            kind @ 1..5 => {
                let sort = *self.rng.choice(&self.sorts).unwrap();
                let left = self.generate_term(sort, depth + 1);
                let right = self.generate_term(sort, depth);
                match (kind, sort.is_arithmetic()) {
                    (1, _) => return self.terms.make_eq(left, right),
                    (2, _) => return self.terms.make_distinct(left, right),
                    (3, true) => self.terms.make_le(left, right),
                    (_, true) => self.terms.make_lt(left, right),
                    _ => self.terms.make_bv_op(
                        if kind == 3 { BvOp::Ule } else { BvOp::Sle },
                        left,
                        right,
                    ),
                }
            }
            kind => {
                let args = [depth - 1; 3].map(|child_depth| self.generate_formula(child_depth));
                match kind {
                    5 => self.terms.make_ite(args[0], args[1], args[2]),
                    6 => self.terms.make_eq(args[0], args[1]),
                    7 | 8 => self.terms.make_and(&args[..2]),
                    _ => self.terms.make_or(&args),
                }
            }
        };
        self.terms.make_literal(formula, self.rng.u8(..3) > 0)
    }
}

#[derive(Debug, Default)]
struct VerdictCounts {
    sat: u64,
    unsat: u64,
    unknown: u64,
}

/// Runs the query stream for `seed` on both solvers, and checks each verdict, model and unsat core.
fn run_stream(
    seed: u64,
    terms: &mut TermStore,
    builtin: &mut dyn Solver,
    z3: &mut dyn Solver,
    counts: &mut VerdictCounts,
) -> SolveResult<()> {
    let mut generator = TermGenerator::new(terms, seed);
    let mut scopes = vec![Vec::new()];
    let mut assumptions = Vec::new();
    for _ in 0..QUERIES_PER_STREAM {
        if scopes.len() > 1 && generator.rng.u8(..3) == 0 {
            scopes.pop();
            builtin.pop_scope().and(z3.pop_scope())?;
        }
        if generator.rng.u8(..3) == 0 || scopes.len() == 1 && scopes[0].len() > 3 {
            scopes.push(Vec::new());
            builtin.push_scope().and(z3.push_scope())?;
        }
        for _ in 0..generator.rng.u8(..3) {
            let depth = generator.rng.u8(..3);
            let formula = generator.generate_formula(depth);
            scopes.last_mut().unwrap().push(formula);
            builtin
                .assert_formula(generator.terms, formula)
                .and(z3.assert_formula(generator.terms, formula))?;
        }
        assumptions.truncate(generator.rng.usize(..4));
        assumptions
            .extend((0..generator.rng.u8(..4)).map(|index| generator.generate_formula(index % 2)));
        let terms = &mut *generator.terms;
        let query = terms.make_and(&[scopes.concat(), assumptions.clone()].concat());
        let format_query = |terms: &TermStore| {
            format!(
                "seed {seed}: {}",
                TermPrinter::new(terms, NamingScheme::Solver).format_term(query)
            )
        };
        let is_sat = match builtin.check_sat(terms, &assumptions) {
            Err(SolveError::Incomplete(_)) => {
                counts.unknown += 1;
                continue;
            }
            result => result?,
        };
        if is_sat {
            let variables = terms.collect_variables(&[query]);
            let model = builtin.get_assignment(terms, &variables);
            let mut model =
                model.unwrap_or_else(|error| panic!("{error}, {}", format_query(terms)));
            assert_eq!(model.apply_to_term(terms, query), Term::TRUE, "{}", format_query(terms));
        } else {
            let core = builtin.get_unsat_core()?;
            assert!(
                core.iter().all(|literal| assumptions.contains(literal)),
                "{}",
                format_query(terms)
            );
            assumptions = core;
        }
        assert_eq!(z3.check_sat(terms, &assumptions)?, is_sat, "{}", format_query(terms));
        if is_sat {
            counts.sat += 1;
        } else {
            counts.unsat += 1;
        }
    }
    (1..scopes.len()).try_for_each(|_| z3.pop_scope())
}

#[test]
fn matches_z3_on_random_query_streams() {
    let stream_count = std::env::var("SATHORN_STREAMS").map_or(160, |count| count.parse().unwrap());
    // A stream on which z3 exceeds this resource limit is skipped.
    let z3_command = ["z3", "-in", "rlimit=3000000"].map(String::from).into();
    let mut counts = VerdictCounts::default();
    let mut skipped_count = 0;
    let backends = [Backend::default(), Backend::new(BackendChoice::Pipe, Some(z3_command))];
    for first_seed in (0..stream_count).step_by(STREAMS_PER_CONTEXT as usize) {
        let [builtin_cx, mut z3_cx] = backends
            .clone()
            .map(|backend| Context::new(TermStore::default(), Budget::new_unlimited(), backend));
        for seed in first_seed..stream_count.min(first_seed + STREAMS_PER_CONTEXT) {
            let result = z3_cx.with_solver(|cx, z3| {
                run_stream(
                    seed,
                    &mut cx.terms,
                    &mut builtin_cx.create_builtin_solver(),
                    z3,
                    &mut counts,
                )
            });
            match result {
                Err(SolveError::Incomplete(_)) => skipped_count += 1,
                result => result.unwrap(),
            }
        }
    }
    println!("{counts:?}; skipped streams: {skipped_count}");
    let query_count = stream_count * QUERIES_PER_STREAM as u64;
    assert!(
        counts.sat.min(counts.unsat) > query_count / 5 && counts.unknown < query_count / 100,
        "{counts:?}"
    );
}

#[test]
fn computes_interpolant_implied_by_bounds() {
    let mut separating_count = 0;
    for seed in (0..1600).filter(|seed| seed % 8 < 5) {
        let cx =
            &mut Context::new(TermStore::default(), Budget::new_unlimited(), Backend::default());
        let mut solver = cx.create_builtin_solver();
        let mut generator = TermGenerator::new(&mut cx.terms, seed);
        generator.has_boundary_constants = false;
        let sort = generator.sorts[0];
        let mut bounds = Vec::new();
        while bounds.len() < 8 {
            let [left, right] = [2, 0].map(|depth| generator.generate_term(sort, depth));
            let bound = generator.terms.make_le(left, right);
            if LinearComparison::from_literal(generator.terms, bound).is_some() {
                bounds.push(bound);
            }
        }
        let (asserted_bounds, bounds) = bounds.split_at(4);
        let assertion = cx.terms.make_and(asserted_bounds);
        solver.assert_formula(&cx.terms, assertion).unwrap();
        if solver.check_sat(&cx.terms, &[]) != Ok(true) {
            continue;
        }
        let Some(interpolant) = solver.get_farkas_interpolant(&mut cx.terms, bounds).unwrap()
        else {
            continue;
        };
        let negated_interpolant = cx.terms.make_not(interpolant);
        assert_eq!(
            cx.create_builtin_solver()
                .check_sat(&cx.terms, &[bounds, &[negated_interpolant]].concat()),
            Ok(false)
        );
        separating_count += usize::from(solver.check_sat(&cx.terms, &[interpolant]) == Ok(false));
    }
    assert!(
        separating_count > 100,
        "only {separating_count} interpolants contradict the assertion"
    );
}
