//! Memoized evaluation of Bool, Int, Real and bit-vector terms, without creating terms. Booleans
//! are represented as 0 and 1.

use super::bitvector::evaluate_bv_op;
use super::{Op, Sort, Term, TermStore};
use crate::rational::Rational;
use crate::stack::ensure_stack;

/// Caches the value of each term under one variable assignment. Incrementing `epoch` invalidates
/// the cache in constant time.
#[derive(Default)]
pub struct TermEvaluator {
    /// The epoch in which each entry of `values` was computed, or 0 if it never was.
    value_epochs: Vec<u32>,
    values: Vec<Rational>,
    epoch: u32,
    /// The number of term evaluations, excluding cache hits.
    pub evaluation_count: u64,
}

/// Provides the values of variables. An implementation may call `evaluator` on other terms.
pub trait VariableAssignment {
    fn get_value(
        &self,
        terms: &TermStore,
        evaluator: &mut TermEvaluator,
        variable: Term,
    ) -> Rational;
}

impl TermEvaluator {
    /// Invalidates all cached values, and returns the new epoch.
    pub fn reset_cache(&mut self) -> u32 {
        self.epoch = self.epoch.checked_add(1).unwrap_or_else(|| {
            self.value_epochs.fill(0);
            1
        });
        self.epoch
    }

    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// Returns the value of `term` under `assignment`. `term` must satisfy
    /// [`TermStore::is_built_in`].
    #[inline]
    pub fn evaluate_term(
        &mut self,
        terms: &TermStore,
        assignment: &impl VariableAssignment,
        term: Term,
    ) -> Rational {
        self.evaluate_cached(terms, assignment, term, 0)
    }

    /// Returns whether `formula` is true under `assignment`.
    #[inline]
    pub fn evaluate_formula(
        &mut self,
        terms: &TermStore,
        assignment: &impl VariableAssignment,
        formula: Term,
    ) -> bool {
        self.evaluate_term(terms, assignment, formula).is_one()
    }

    #[inline]
    fn evaluate_cached(
        &mut self,
        terms: &TermStore,
        assignment: &impl VariableAssignment,
        term: Term,
        depth: u8,
    ) -> Rational {
        if let Some(constant) = terms.as_numeral(term) {
            return constant.clone();
        } else if self.value_epochs.get(term.index()) == Some(&self.epoch) {
            return self.values[term.index()].clone();
        }
        // A stack check costs as much as evaluating a term, so it runs only when `depth` reaches
        // 32.
        let value = match depth {
            ..32 => self.compute_value(terms, assignment, term, depth + 1),
            _ => ensure_stack(|| self.compute_value(terms, assignment, term, 0)),
        };
        if term.index() >= self.value_epochs.len() {
            self.value_epochs.resize(terms.get_term_count(), 0);
            self.values.resize(terms.get_term_count(), Rational::ZERO);
        }
        self.value_epochs[term.index()] = self.epoch;
        self.values[term.index()] = value.clone();
        value
    }

    fn compute_value(
        &mut self,
        terms: &TermStore,
        assignment: &impl VariableAssignment,
        term: Term,
        depth: u8,
    ) -> Rational {
        self.evaluation_count += 1;
        let op = terms.get_op(term);
        let args = terms.get_args(term);
        if let Op::Var(_) = op {
            return assignment.get_value(terms, self, term);
        }
        let mut evaluate_arg =
            |index: usize| self.evaluate_cached(terms, assignment, args[index], depth);
        let from_bool = |value: bool| Rational::from(i64::from(value));
        let unwrapped_value = match op {
            Op::Bool(value) => return from_bool(value),
            Op::Not => return from_bool(evaluate_arg(0).is_zero()),
            Op::And => return from_bool((0..args.len()).all(|index| evaluate_arg(index).is_one())),
            Op::Or => return from_bool((0..args.len()).any(|index| evaluate_arg(index).is_one())),
            Op::Eq => return from_bool(evaluate_arg(0) == evaluate_arg(1)),
            Op::Le => return from_bool(evaluate_arg(0) <= evaluate_arg(1)),
            Op::Lt => return from_bool(evaluate_arg(0) < evaluate_arg(1)),
            Op::Ite if evaluate_arg(0).is_one() => return evaluate_arg(1),
            Op::Ite => return evaluate_arg(2),
            Op::Add => {
                (1..args.len()).fold(evaluate_arg(0), |sum, index| &sum + &evaluate_arg(index))
            }
            Op::Mul => &evaluate_arg(0) * &evaluate_arg(1),
            Op::Div => evaluate_arg(0).div_euclid(&evaluate_arg(1)),
            Op::Mod => evaluate_arg(0).rem_euclid(&evaluate_arg(1)),
            Op::ToReal | Op::BvToNat | Op::IntToBv(_) => evaluate_arg(0),
            Op::ToInt => evaluate_arg(0).floor(),
            Op::Bv(op) => {
                evaluate_bv_op(op, &evaluate_arg(0), &evaluate_arg(1), terms.get_bv_width(args[1]))
            }
            Op::Extract(_, low) => evaluate_arg(0).div_euclid(&Rational::from_power_of_two(low)),
            Op::SignExtend(_) => evaluate_arg(0).to_signed(terms.get_bv_width(args[0])),
            _ => unreachable!("{op:?} is not supported by TermEvaluator"),
        };
        match terms.get_sort(term) {
            Sort::INT | Sort::REAL | Sort::BOOL => unwrapped_value,
            _ => unwrapped_value.wrap_to_width(terms.get_bv_width(term)),
        }
    }
}

impl TermStore {
    /// Returns the constant of `sort` for a `value` computed by a [`TermEvaluator`].
    pub fn make_constant(&mut self, value: Rational, sort: Sort) -> Term {
        if sort == Sort::BOOL { value.is_one().into() } else { self.make_numeral(value, sort) }
    }
}
