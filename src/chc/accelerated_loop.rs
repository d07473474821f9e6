//! Accelerated loops in derivations: a range of steps, parameterized by a counter, that represents
//! many iterations.

use std::borrow::Cow;
use std::ops::Range;

use super::{Derivation, DerivationStep};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::term::{BvOp, Op, Sort, Substitution, Term, TermStore};

/// The approximate memory use of a derivation step, and of each of its values.
const STEP_BYTES: usize = 120;
const VALUE_BYTES: usize = 20;

/// The steps in `step_range`, repeated with `counter` bound to each value in `0..iteration_count`.
/// After iteration 0, a premise that refers to the entry step refers instead to the last step of
/// the previous iteration. A premise of a step after the loop refers to the last iteration.
#[derive(Clone, Debug)]
pub struct AcceleratedLoop {
    pub step_range: Range<usize>,
    /// An Int variable, or a bit-vector variable wide enough for `iteration_count`.
    pub counter: Term,
    pub iteration_count: i64,
}

impl AcceleratedLoop {
    /// Returns the index of the step before the loop, whose fact is the input of iteration 0.
    pub fn get_entry_step(&self) -> usize {
        self.step_range.start - 1
    }

    /// Returns `0 <= counter < iteration_count`.
    pub fn make_range_constraint(&self, terms: &mut TermStore) -> Term {
        let max_value = self.make_counter_value(terms, self.iteration_count - 1);
        make_counter_bounds(terms, self.counter, max_value)
    }

    /// Returns the substitution that maps `counter` to `iteration`.
    pub fn bind_iteration(&self, terms: &mut TermStore, iteration: i64) -> Substitution {
        Substitution::from_slices(&[self.counter], &[self.make_counter_value(terms, iteration)])
    }

    /// Returns a term that equals `entry_value` in iteration 0, and otherwise `exit_value` of the
    /// previous iteration.
    pub fn make_loop_carried_value(
        &self,
        terms: &mut TermStore,
        entry_value: Term,
        exit_value: Term,
    ) -> Term {
        let [zero, one] = [0, 1].map(|iteration| self.make_counter_value(terms, iteration));
        let previous_counter = terms.make_sub(self.counter, one);
        let carried_value =
            terms.substitute_variables(exit_value, &[self.counter], &[previous_counter]);
        // Prefer a closed form without `ite`: normalization can then usually decide equalities on
        // it.
        let value_at_zero = terms.substitute_variables(carried_value, &[self.counter], &[zero]);
        let is_first_iteration = terms.make_eq(self.counter, zero);
        if value_at_zero == entry_value {
            carried_value
        } else {
            terms.make_ite(is_first_iteration, entry_value, carried_value)
        }
    }

    /// If `steps` convert the Int counter with `int2bv`, replaces it by a bit-vector counter and
    /// extrapolates their values linearly from iterations 0 and 1. SMT solvers are slow on
    /// conversions between the two sorts.
    pub fn convert_counter_to_bv(&mut self, terms: &mut TermStore, steps: &mut [DerivationStep]) {
        let values = steps.iter().flat_map(|step| &step.values);
        let conversions = values.filter(|&&value| matches!(terms.get_op(value), Op::IntToBv(_)));
        let Some(max_width) = conversions.map(|&value| terms.get_bv_width(value)).max() else {
            return;
        };
        let mut substitutions = [0, 1].map(|iteration| self.bind_iteration(terms, iteration));
        let sort = terms.sorts.make_bv_sort(max_width.max(self.iteration_count.ilog2() + 1));
        self.counter = terms.make_fresh_variable(sort);
        for value in steps.iter_mut().flat_map(|step| &mut step.values) {
            let [first, second] = substitutions
                .each_mut()
                .map(|substitution| substitution.apply_to_term(terms, *value));
            *value = first;
            if first != second && terms.as_numeral(first).is_some() {
                let stride = terms.make_sub(second, first);
                *value = make_strided_value(terms, first, stride, self.counter);
            }
        }
    }

    fn make_counter_value(&self, terms: &mut TermStore, iteration: i64) -> Term {
        terms.make_numeral(iteration.into(), terms.get_sort(self.counter))
    }
}

/// Returns `0 <= counter <= max_value` for an Int or unsigned bit-vector `counter`.
pub fn make_counter_bounds(terms: &mut TermStore, counter: Term, max_value: Term) -> Term {
    if terms.get_sort(counter) != Sort::INT {
        return terms.make_bv_op(BvOp::Ule, counter, max_value);
    }
    let zero = terms.make_int(0);
    let bounds = [terms.make_le(zero, counter), terms.make_le(counter, max_value)];
    terms.make_and(&bounds)
}

/// Returns `start + counter · stride`. The Int or bit-vector `counter` is converted to the Int,
/// Real or bit-vector sort of `stride`.
pub fn make_strided_value(terms: &mut TermStore, start: Term, stride: Term, counter: Term) -> Term {
    let widths = [counter, stride].map(|term| terms.sorts.get_bv_width(terms.get_sort(term)));
    let mut multiplier = match widths {
        [Some(counter_width), Some(stride_width)] if counter_width <= stride_width => {
            terms.make_zero_extend(stride_width - counter_width, counter)
        }
        [Some(_), Some(stride_width)] => terms.make_extract(stride_width - 1, 0, counter),
        [Some(_), None] => terms.make_bv_to_nat(counter),
        [None, Some(stride_width)] => terms.make_int_to_bv(stride_width, counter),
        [None, None] => counter,
    };
    if terms.get_sort(stride) == Sort::REAL {
        multiplier = terms.make_to_real(multiplier);
    }
    let offset = terms.make_mul(stride, multiplier);
    terms.make_add(&[start, offset])
}

impl Derivation {
    /// Returns the loop whose `step_range` contains `step_index`, if any.
    pub fn find_enclosing_loop(&self, step_index: usize) -> Option<&AcceleratedLoop> {
        let loop_index =
            self.loops.partition_point(|candidate| candidate.step_range.end <= step_index);
        self.loops.get(loop_index).filter(|candidate| candidate.step_range.contains(&step_index))
    }

    /// Returns the number of steps after unrolling all loops, saturating at `usize::MAX`.
    pub fn count_unrolled_steps(&self) -> usize {
        let count_repeated_steps = |accelerated_loop: &AcceleratedLoop| {
            accelerated_loop
                .step_range
                .len()
                .saturating_mul(accelerated_loop.iteration_count as usize - 1)
        };
        self.loops.iter().map(count_repeated_steps).fold(self.steps.len(), usize::saturating_add)
    }

    /// Returns the arguments that step `consumer_index` receives from step `premise_index`. `facts`
    /// contains the arguments of the fact of each step.
    pub fn get_premise_arguments<'f>(
        &self,
        terms: &mut TermStore,
        facts: &'f [Vec<Term>],
        premise_index: usize,
        consumer_index: usize,
    ) -> Cow<'f, [Term]> {
        let mut args = Cow::from(&facts[premise_index]);
        if let Some(premise_loop) = self
            .find_enclosing_loop(premise_index)
            .filter(|candidate| candidate.step_range.end <= consumer_index)
        {
            args = premise_loop
                .bind_iteration(terms, premise_loop.iteration_count - 1)
                .apply_to_terms(terms, &args)
                .into();
        }
        if let Some(consumer_loop) = self
            .find_enclosing_loop(consumer_index)
            .filter(|candidate| candidate.get_entry_step() == premise_index)
        {
            let pairs = args.iter().zip(&facts[consumer_loop.step_range.end - 1]);
            args = pairs
                .map(|(&entry_value, &exit_value)| {
                    consumer_loop.make_loop_carried_value(terms, entry_value, exit_value)
                })
                .collect();
        }
        args
    }

    /// Returns the equivalent derivation with all loops unrolled.
    pub fn unroll_loops(
        &self,
        terms: &mut TermStore,
        budget: &Budget,
    ) -> SolveResult<Cow<'_, Derivation>> {
        if self.loops.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let max_value_count = self.steps.iter().map(|step| step.values.len()).max().unwrap_or(0);
        let bytes =
            self.count_unrolled_steps().saturating_mul(STEP_BYTES + max_value_count * VALUE_BYTES);
        budget.reserve_memory(bytes.min(isize::MAX as usize))?;
        let mut steps = Vec::new();
        // Maps each step index to the index of its most recent copy in `steps`.
        let mut unrolled_indices = vec![0; self.steps.len()];
        let mut start = 0;
        while start < self.steps.len() {
            let enclosing_loop = self.find_enclosing_loop(start);
            let end = enclosing_loop.map_or(start + 1, |current_loop| current_loop.step_range.end);
            let entry = enclosing_loop.map(|current_loop| {
                (current_loop.get_entry_step(), unrolled_indices[current_loop.get_entry_step()])
            });
            for iteration in
                0..enclosing_loop.map_or(1, |current_loop| current_loop.iteration_count)
            {
                let mut substitution = enclosing_loop
                    .map(|current_loop| current_loop.bind_iteration(terms, iteration))
                    .unwrap_or_default();
                for index in start..end {
                    let DerivationStep { clause_index, values, premises } = &self.steps[index];
                    budget.charge_ticks(50 + 20 * values.len() as u64)?;
                    let premises =
                        premises.iter().map(|&premise| unrolled_indices[premise]).collect();
                    unrolled_indices[index] = steps.len();
                    let values = substitution.apply_to_terms(terms, values);
                    steps.push(DerivationStep { clause_index: *clause_index, values, premises });
                }
                if let Some((entry_step, _)) = entry {
                    unrolled_indices[entry_step] = steps.len() - 1;
                }
            }
            if let Some((entry_step, unrolled_index)) = entry {
                unrolled_indices[entry_step] = unrolled_index;
            }
            start = end;
        }
        Ok(Cow::Owned(steps.into()))
    }
}
