//! The built-in CDCL(T) solver for Bool, linear Int and Real arithmetic, and bit-vectors.
//!
//! Assertions are encoded lazily, at the next check. Each scope has an activation literal, which
//! `pop` negates. The encoding is rebuilt when most of it belongs to popped scopes and previous
//! queries. A model is validated against all assertions and assumptions before any of its values is
//! returned.

mod arithmetic;
mod bitblast;
mod circuit;
mod encode;
mod encode_arithmetic;
mod justify;
mod model;
mod sat;
mod search;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Solver;
use crate::error::{InternalError, SolveError, SolveResult, UnknownReason, UnsupportedFeature};
use crate::limits::Budget;
use crate::rational::Rational;
use crate::term::{LinearComparison, LinearForm, Op, Term, TermEvaluator, TermStore};
use encode::{Encoder, Encoding};
use model::Model;
use sat::Lit;
use search::{CdclSearch, SearchResult};

/// The encoding is rebuilt when its size reaches `2 · live_size + RESET_SIZE_MARGIN`.
const RESET_SIZE_MARGIN: usize = 3000;
/// Temporary clauses are retracted in batches of this size, because retraction backtracks to level
/// 0.
const MAX_TEMPORARY_CLAUSES: usize = 32;

/// State shared by all built-in solvers of one thread.
pub struct SharedSolverState {
    pub budget: Rc<Budget>,
    pub evaluator: RefCell<TermEvaluator>,
    /// Returns the maximum number of integer branches in one query.
    pub max_branch_count: Box<dyn Fn() -> u64>,
}

struct Assertion {
    formula: Term,
    scope_depth: usize,
}

/// The encoded assertions of one scope.
struct EncodedScope {
    depth: usize,
    /// `Lit::TRUE` for the outermost encoded scope, whose clauses are unconditional.
    activation_literal: Lit,
    roots: Vec<Lit>,
    encoding_size: usize,
}

struct EncodedAssertions {
    encoding: Encoding,
    scopes: Vec<EncodedScope>,
    /// The length of the prefix of the assertions that is encoded.
    assertion_count: usize,
    /// The encoding size of the first check's assumptions.
    query_size: Option<usize>,
    /// The activation literal of each assumed disjunction.
    temporary_clauses: FxHashMap<Term, Lit>,
}

impl EncodedAssertions {
    fn new() -> EncodedAssertions {
        EncodedAssertions {
            encoding: Encoding::new(),
            scopes: Vec::new(),
            assertion_count: 0,
            query_size: None,
            temporary_clauses: FxHashMap::default(),
        }
    }

    fn is_reset_due(&self) -> bool {
        let live_size: usize =
            self.scopes.iter().map(|scope| scope.encoding_size).chain(self.query_size).sum();
        self.encoding.estimate_size() >= 2 * live_size + RESET_SIZE_MARGIN
    }
}

/// Present once the model of the last check has been validated.
struct ModelState {
    delta: Rational,
    /// The epoch of the shared evaluator in which it caches this model's values.
    evaluator_epoch: u32,
}

/// A bound that may contribute to a Farkas interpolant.
struct InterpolantBound {
    literal: Lit,
    comparison: LinearComparison,
    /// The factor by which the comparison was divided to form the atom of `literal`.
    coefficient_gcd: Rational,
}

pub struct BuiltinSolver {
    shared_state: Rc<SharedSolverState>,
    assertions: Vec<Assertion>,
    scope_depth: usize,
    /// The index of the first assertion outside the supported theories.
    first_unsupported_index: Option<usize>,
    encoded: Option<Box<EncodedAssertions>>,
    /// The assumptions of the last check.
    assumptions: Vec<Term>,
    unsat_core: Vec<Term>,
    model_state: Option<ModelState>,
}

impl BuiltinSolver {
    pub fn new(shared_state: Rc<SharedSolverState>) -> BuiltinSolver {
        BuiltinSolver {
            shared_state,
            assertions: Vec::new(),
            scope_depth: 0,
            first_unsupported_index: None,
            encoded: None,
            assumptions: Vec::new(),
            unsat_core: Vec::new(),
            model_state: None,
        }
    }

    /// Adds the new assertions and the assumptions to `encoded`, and returns one literal per
    /// assumption.
    fn encode_query(
        &self,
        terms: &TermStore,
        encoded: &mut EncodedAssertions,
    ) -> SolveResult<Vec<Lit>> {
        let EncodedAssertions { encoding, scopes, assertion_count, query_size, temporary_clauses } =
            encoded;
        let encoder = &mut Encoder { terms, budget: &self.shared_state.budget, encoding };
        let new_assertions = &self.assertions[*assertion_count..];
        for scope_assertions in
            new_assertions.chunk_by(|left, right| left.scope_depth == right.scope_depth)
        {
            let depth = scope_assertions[0].scope_depth;
            let previous_size = encoder.encoding.estimate_size();
            if scopes.last().is_none_or(|scope| scope.depth < depth) {
                let circuit = &mut encoder.encoding.search.circuit;
                let activation_literal =
                    if scopes.is_empty() { Lit::TRUE } else { circuit.add_input() };
                scopes.push(EncodedScope {
                    depth,
                    activation_literal,
                    roots: Vec::new(),
                    encoding_size: 0,
                });
            }
            let scope = scopes.last_mut().expect("`scopes` has an entry for `depth`");
            let formulas: Vec<Term> =
                scope_assertions.iter().map(|assertion| assertion.formula).collect();
            scope.roots.extend(encoder.assert_formulas(&formulas, scope.activation_literal)?);
            scope.encoding_size += encoder.encoding.estimate_size() - previous_size;
        }
        *assertion_count = self.assertions.len();

        if temporary_clauses.len() > MAX_TEMPORARY_CLAUSES + self.assumptions.len() {
            for (_, activation_literal) in temporary_clauses.drain() {
                encoder.encoding.search.circuit.sat.add_clause(&[!activation_literal]);
            }
        }
        let previous_size = encoder.encoding.estimate_size();
        let mut literals = Vec::with_capacity(self.assumptions.len());
        for &assumption in &self.assumptions {
            let (atom, polarity) = terms.split_literal(assumption);
            let is_clause = terms.get_op(atom) == if polarity { Op::Or } else { Op::And };
            literals.push(match temporary_clauses.get(&assumption) {
                Some(&activation_literal) => activation_literal,
                None if is_clause => {
                    let mut clause = encoder.encode_clause(atom, polarity)?;
                    let activation_literal =
                        encoder.encoding.search.circuit.add_disjunction_node(&clause);
                    clause.push(!activation_literal);
                    encoder.encoding.search.circuit.sat.add_clause(&clause);
                    temporary_clauses.insert(assumption, activation_literal);
                    activation_literal
                }
                None => encoder.encode_formula(assumption)?,
            });
        }
        query_size.get_or_insert(encoder.encoding.estimate_size() - previous_size);
        Ok(literals)
    }

    /// Calls `callback` with the model of the last check, and returns its result. The first call
    /// after a check validates the model.
    fn with_model<T>(
        &mut self,
        terms: &TermStore,
        callback: impl FnOnce(&mut TermEvaluator, &Model) -> T,
    ) -> SolveResult<T> {
        let encoding = &self
            .encoded
            .as_ref()
            .expect("a model is requested only after a satisfiable check")
            .encoding;
        let evaluator = &mut *self.shared_state.evaluator.borrow_mut();
        let is_validated = self.model_state.is_some();
        let model_state = self.model_state.get_or_insert_with(|| {
            let CdclSearch { circuit, arithmetic, justification, .. } = &encoding.search;
            let delta = arithmetic.compute_delta(circuit, || {
                justification.collect_satisfied_bounds(circuit, arithmetic)
            });
            ModelState { delta, evaluator_epoch: evaluator.reset_cache() }
        });
        if model_state.evaluator_epoch != evaluator.epoch() {
            model_state.evaluator_epoch = evaluator.reset_cache();
        }
        let model = Model { encoding, delta: &model_state.delta };
        let mut formulas =
            self.assertions.iter().map(|assertion| &assertion.formula).chain(&self.assumptions);
        if !is_validated
            && !formulas.all(|&formula| evaluator.evaluate_formula(terms, &model, formula))
        {
            self.model_state = None;
            return Err(InternalError::InvariantViolated(
                "the model of the built-in solver violates an assertion or assumption",
            )
            .into());
        }
        let result = callback(evaluator, &model);
        self.shared_state
            .budget
            .charge_ticks(2 * std::mem::take(&mut evaluator.evaluation_count))?;
        Ok(result)
    }

    /// Returns the value of `term` in the model of the last check.
    fn get_value(&mut self, terms: &mut TermStore, term: Term) -> SolveResult<Term> {
        if terms.is_built_in(term) {
            let value = self.with_model(terms, |evaluator, model| {
                evaluator.evaluate_term(terms, model, term)
            })?;
            return Ok(terms.make_constant(value, terms.get_sort(term)));
        }
        // An unsupported term occurs in no assertion, so its value is arbitrary unless it
        // constant-folds.
        let args = terms.get_args(term).to_vec();
        let arg_values = crate::stack::ensure_stack(|| self.get_values(terms, &args))?;
        let folded =
            if args.is_empty() { term } else { terms.make_app(terms.get_op(term), &arg_values) };
        Ok(if terms.is_value(folded) {
            folded
        } else {
            terms.make_default_value(terms.get_sort(term))
        })
    }
}

impl Solver for BuiltinSolver {
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()> {
        if !terms.is_built_in(formula) {
            self.first_unsupported_index.get_or_insert(self.assertions.len());
        }
        self.assertions.push(Assertion { formula, scope_depth: self.scope_depth });
        Ok(())
    }

    fn push_scope(&mut self) -> SolveResult<()> {
        self.scope_depth += 1;
        Ok(())
    }

    fn pop_scope(&mut self) -> SolveResult<()> {
        self.scope_depth -= 1;
        let retained_count =
            self.assertions.partition_point(|assertion| assertion.scope_depth <= self.scope_depth);
        self.assertions.truncate(retained_count);
        self.first_unsupported_index.take_if(|index| *index >= retained_count);
        if let Some(encoded) = &mut self.encoded {
            encoded.assertion_count = encoded.assertion_count.min(retained_count);
            if let Some(scope) = encoded.scopes.pop_if(|scope| scope.depth > self.scope_depth) {
                if scope.activation_literal == Lit::TRUE {
                    self.encoded = None;
                } else {
                    encoded.encoding.search.circuit.sat.add_clause(&[!scope.activation_literal]);
                }
            }
        }
        Ok(())
    }

    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool> {
        static UNSUPPORTED_THEORY_ERROR: std::sync::LazyLock<SolveError> =
            std::sync::LazyLock::new(|| {
                SolveError::from(UnknownReason::Unsupported {
                    component: "the built-in solver",
                    feature: UnsupportedFeature::ExternalTheories,
                })
            });
        if self.first_unsupported_index.is_some()
            || !assumptions.iter().all(|&assumption| terms.is_built_in(assumption))
        {
            return Err(UNSUPPORTED_THEORY_ERROR.clone());
        }
        self.shared_state.budget.add_to_counter("builtin-calls", 1);
        self.shared_state.budget.charge_ticks(50 + 5 * assumptions.len() as u64)?;
        assumptions.clone_into(&mut self.assumptions);
        self.model_state = None;
        // The encoding is moved out of `self`, so that an error discards its partially updated
        // state.
        let mut encoded = self
            .encoded
            .take()
            .filter(|encoded| !encoded.is_reset_due())
            .unwrap_or_else(|| Box::new(EncodedAssertions::new()));
        let assumption_literals = self.encode_query(terms, &mut encoded)?;
        let EncodedAssertions { encoding: Encoding { search, roots, .. }, scopes, .. } =
            &mut *encoded;
        let activation_literals = scopes.iter().skip(1).map(|scope| scope.activation_literal);
        let search_assumptions: Vec<Lit> =
            activation_literals.chain(assumption_literals.iter().copied()).collect();
        let roots = scopes.iter().flat_map(|scope| &scope.roots).chain(&*roots).copied();
        let result = search.solve_with_assumptions(
            &self.shared_state.budget,
            roots,
            &search_assumptions,
            &self.shared_state.max_branch_count,
        )?;
        self.encoded = Some(encoded);
        let SearchResult::Unsat(mut core) = result else { return Ok(true) };
        core.sort_unstable();
        // If several assumptions encode to the same literal, only the first enters the unsat core.
        let mut is_reported = vec![false; core.len()];
        self.unsat_core.clear();
        for (&assumption, literal) in assumptions.iter().zip(assumption_literals) {
            if let Ok(index) = core.binary_search(&literal)
                && !is_reported[index]
            {
                is_reported[index] = true;
                self.unsat_core.push(assumption);
            }
        }
        Ok(false)
    }

    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>> {
        requested_terms.iter().map(|&term| self.get_value(terms, term)).collect()
    }

    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>> {
        Ok(self.unsat_core.clone())
    }

    fn get_implicant(&mut self, terms: &mut TermStore, formula: Term) -> SolveResult<Term> {
        if !terms.is_built_in(formula) {
            return Ok(formula);
        }
        let implicant = self.with_model(terms, |evaluator, model| {
            model.compute_implicant(terms, evaluator, formula)
        })?;
        let literals: Vec<Term> = implicant
            .into_iter()
            .map(|(atom, polarity)| terms.make_literal(atom, polarity))
            .collect();
        Ok(terms.make_and(&literals))
    }

    fn get_farkas_interpolant(
        &mut self,
        terms: &mut TermStore,
        bounds: &[Term],
    ) -> SolveResult<Option<Term>> {
        let mut encoded = self
            .encoded
            .take()
            .expect("an interpolant is requested only after a satisfiable check");
        let CdclSearch { circuit, arithmetic, justification, .. } = &encoded.encoding.search;
        let mut literals = [
            justification.relevant_literals(),
            &justification.collect_satisfied_bounds(circuit, arithmetic),
        ]
        .concat();
        let encoder = &mut Encoder {
            terms,
            budget: &self.shared_state.budget,
            encoding: &mut encoded.encoding,
        };
        let mut candidates = Vec::new();
        for &bound in bounds.iter().filter(|&&bound| terms.is_built_in(bound)) {
            let comparison = LinearComparison::from_literal(terms, bound)
                .expect("each element of `bounds` is a linear comparison");
            let coefficient_gcd =
                encoder.encode_linear_sum(&comparison.form)?.compute_coefficient_gcd();
            candidates.push(InterpolantBound {
                literal: encoder.encode_formula(bound)?,
                comparison,
                coefficient_gcd,
            });
        }
        // Constant bounds, and bounds that are literals of the model's implicant, stay out of the
        // interpolant.
        candidates
            .retain(|bound| !bound.coefficient_gcd.is_zero() && !literals.contains(&bound.literal));
        literals.extend(candidates.iter().map(|bound| bound.literal));
        let certificate = encoded
            .encoding
            .search
            .compute_farkas_coefficients(&self.shared_state.budget, &literals)?;
        self.encoded = Some(encoded);
        let mut sum = LinearForm::from_constant(Rational::ZERO);
        let mut is_strict = false;
        for (literal, coefficient) in certificate.into_iter().flatten() {
            if let Some(bound) = candidates.iter().find(|bound| bound.literal == literal) {
                sum = sum.compute_linear_combination(
                    &Rational::ONE,
                    &bound.comparison.form,
                    &(&coefficient / &bound.coefficient_gcd),
                );
                is_strict |= bound.comparison.is_strict();
            }
        }
        let mut sorts = sum.monomials.iter().map(|(atom, _)| terms.get_sort(*atom));
        let is_well_sorted =
            sorts.next().is_some_and(|first_sort| sorts.all(|sort| sort == first_sort));
        Ok(is_well_sorted.then(|| terms.make_inequality(sum, is_strict)))
    }
}
