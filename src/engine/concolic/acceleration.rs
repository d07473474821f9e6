//! Exact acceleration of a loop that adds a constant stride to each numeric variable and leaves the
//! other variables unchanged.
//!
//! A guard literal that is convex along the stride is true in all iterations if it is true in the
//! first and the last. For the other literals, their variables are fixed to concrete start values,
//! and a binary search with the SMT solver finds the first iteration that violates them.

use crate::chc::{DerivationStep, make_counter_bounds, make_strided_value};
use crate::engine::normalized_clause::PredicateInstance;
use crate::engine::regions::{GuardedCommand, NodeId, PathSegment, RegionTree};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::mbp::compute_implicant;
use crate::rational::Rational;
use crate::smt::Context;
use crate::term::{ComparisonOp, LinearComparison, Sort, Substitution, Term, TermStore};

/// A loop with fewer iterations is not accelerated, so that an enclosing loop can be detected.
const MIN_ACCELERATED_ITERATIONS: i64 = 12;

pub struct LoopAcceleration {
    /// The iteration index in `closed_form`. As the input of the accelerated command, it is the
    /// iteration count.
    pub iteration_counter: Term,
    closed_form: ClosedForm,
    /// The derivation steps of one iteration, over the parameters.
    iteration_steps: Vec<DerivationStep>,
}

/// One loop iteration as a function of the parameters.
struct LoopIteration {
    guard: Term,
    next_state: Vec<Term>,
    steps: Vec<DerivationStep>,
}

/// The state after `iteration_counter` iterations, as terms over the variables of `initial_state`.
struct ClosedForm {
    initial_state: PredicateInstance,
    iteration_counter: Term,
    iterated_state: Vec<Term>,
}

impl LoopAcceleration {
    /// Returns the acceleration of the last `period` steps to `node`, and its command. Returns
    /// `None` unless these steps form a constant-stride loop that a state of `node` can execute
    /// `MIN_ACCELERATED_ITERATIONS` times.
    pub fn accelerate_loop(
        cx: &mut Context,
        tree: &RegionTree,
        node: NodeId,
        period: usize,
    ) -> SolveResult<Option<(LoopAcceleration, GuardedCommand)>> {
        let Some(end_state) = tree.sample_state(cx, node, Term::TRUE)? else { return Ok(None) };
        let Some(predicate) = tree.nodes[node].region.predicate else { return Ok(None) };
        let entry_node = tree.iter_ancestors(node).nth(period);
        if entry_node.is_none_or(|entry| tree.nodes[entry].region.predicate != Some(predicate)) {
            return Ok(None);
        }
        let segment = tree.build_segment_to_state(cx, node, end_state, period)?;
        let initial_state = PredicateInstance::with_parameters(&cx.terms, predicate);
        let iteration = LoopIteration::from_segment(&mut cx.terms, segment, &initial_state);
        let Some(state) = tree.sample_state(cx, node, iteration.guard)? else { return Ok(None) };
        let terms = &mut cx.terms;
        let next_state = Substitution::from_slices(&initial_state.variables, &state)
            .apply_to_terms(terms, &iteration.next_state);
        let Some(closed_form) =
            ClosedForm::from_state_pair(terms, initial_state, &state, &next_state)
        else {
            return Ok(None);
        };
        let expected_next_state = closed_form
            .instantiate_at_iteration(terms, 1)
            .apply_to_terms(terms, &closed_form.initial_state.variables);
        let matches_closed_form =
            terms.make_pairwise_eq(&iteration.next_state, &expected_next_state);
        let guard = terms.make_and(&[iteration.guard, matches_closed_form]);
        let unrolled_guards: Vec<Term> = (0..MIN_ACCELERATED_ITERATIONS)
            .map(|index| {
                closed_form.instantiate_at_iteration(terms, index).apply_to_term(terms, guard)
            })
            .collect();
        let unrolled_guard = terms.make_and(&unrolled_guards);
        cx.budget.charge_ticks(2000 * terms.get_args(guard).len() as u64)?;
        let Some(state) = tree.sample_state(cx, node, unrolled_guard)? else { return Ok(None) };
        let accelerated_guard = closed_form.accelerate_guard(cx, guard, &state)?;
        let command = closed_form.to_guarded_command(accelerated_guard);
        let acceleration = LoopAcceleration {
            iteration_counter: closed_form.iteration_counter,
            closed_form,
            iteration_steps: iteration.steps,
        };
        Ok(Some((acceleration, command)))
    }

    /// Returns the iteration count in `valuation`, which is from a step of the accelerated command.
    pub fn evaluate_iteration_count(
        &self,
        terms: &mut TermStore,
        valuation: &mut Substitution,
    ) -> SolveResult<i64> {
        let counter_value = valuation.apply_to_term(terms, self.iteration_counter);
        let iteration_count = terms.as_numeral(counter_value).and_then(Rational::to_i64);
        iteration_count.ok_or_else(|| {
            SolveError::from(UnknownReason::SizeLimit {
                quantity: "the step count of the counterexample",
                limit: isize::MAX as usize,
            })
        })
    }

    /// Returns the steps of iteration `iteration_counter`, for the loop entered in `entry_state`.
    pub fn instantiate_steps(
        &self,
        terms: &mut TermStore,
        entry_state: &[Term],
    ) -> Vec<DerivationStep> {
        let parameters = &self.closed_form.initial_state.variables;
        let iterated_state = Substitution::from_slices(parameters, entry_state)
            .apply_to_terms(terms, &self.closed_form.iterated_state);
        let mut substitution = Substitution::from_slices(parameters, &iterated_state);
        substitute_steps(terms, &self.iteration_steps, &mut substitution)
    }
}

impl LoopIteration {
    /// Fixes the branches and the inputs of `segment` to those of its valuation.
    fn from_segment(
        terms: &mut TermStore,
        mut segment: PathSegment,
        initial_state: &PredicateInstance,
    ) -> LoopIteration {
        let is_local = |variable| !initial_state.has_variable(variable);
        let literals = compute_implicant(terms, &mut segment.valuation, segment.formula);
        let path_condition = terms.make_and(&literals);
        let (guard, definitions) = terms.eliminate_defined_variables(path_condition, is_local);
        let mut roots = [&[segment.formula], &segment.end_state.variables[..]].concat();
        roots.extend(segment.steps.iter().flat_map(|step| &step.values));
        let mut solution = definitions.to_substitution(terms);
        let mut inputs = terms.collect_variables(&roots);
        inputs.retain(|&variable| {
            is_local(variable) && solution.apply_to_term(terms, variable) == variable
        });
        let input_values = segment.valuation.apply_to_terms(terms, &inputs);
        let mut substitution = Substitution::from_slices(&inputs, &input_values);
        definitions.extend_substitution(terms, &mut substitution);
        LoopIteration {
            guard: substitution.apply_to_term(terms, guard),
            next_state: substitution.apply_to_terms(terms, &segment.end_state.variables),
            steps: substitute_steps(terms, &segment.steps, &mut substitution),
        }
    }
}

impl ClosedForm {
    /// Extrapolates the strides from `state` to `next_state`. Returns `None` if the states are
    /// equal, or if they differ in a value that is not an Int or Real numeral.
    fn from_state_pair(
        terms: &mut TermStore,
        initial_state: PredicateInstance,
        state: &[Term],
        next_state: &[Term],
    ) -> Option<ClosedForm> {
        let changed_indices: Vec<usize> =
            (0..state.len()).filter(|&index| state[index] != next_state[index]).collect();
        let is_numeral = |&index: &usize| {
            terms.get_sort(next_state[index]).is_arithmetic() && terms.is_value(next_state[index])
        };
        if changed_indices.is_empty() || !changed_indices.iter().all(is_numeral) {
            return None;
        }
        let iteration_counter = terms.make_fresh_variable(Sort::INT);
        let mut iterated_state = initial_state.variables.to_vec();
        for index in changed_indices {
            let stride = terms.make_sub(next_state[index], state[index]);
            iterated_state[index] =
                make_strided_value(terms, iterated_state[index], stride, iteration_counter);
        }
        Some(ClosedForm { initial_state, iteration_counter, iterated_state })
    }

    /// Returns the substitution from the parameters to the state after `iteration_count`
    /// iterations.
    fn instantiate_at_iteration(
        &self,
        terms: &mut TermStore,
        iteration_count: i64,
    ) -> Substitution {
        let counter_value = terms.make_int(iteration_count);
        let state = Substitution::from_slices(&[self.iteration_counter], &[counter_value])
            .apply_to_terms(terms, &self.iterated_state);
        Substitution::from_slices(&self.initial_state.variables, &state)
    }

    /// Returns a formula that implies `guard` in each iteration from 0 to `iteration_counter`.
    /// `state` satisfies it when the counter is 0.
    fn accelerate_guard(&self, cx: &mut Context, guard: Term, state: &[Term]) -> SolveResult<Term> {
        let terms = &mut cx.terms;
        let parameters = &self.initial_state.variables;
        let mut to_iterated_state = Substitution::from_slices(parameters, &self.iterated_state);
        let mut valuation = Substitution::from_slices(parameters, state);
        let mut conjuncts = Vec::new();
        let mut nonconvex_literals = Vec::new();
        for literal in terms.collect_conjuncts(guard) {
            match find_convex_implicant(terms, literal, &mut valuation, &mut to_iterated_state) {
                Some(convex) => {
                    conjuncts.extend([convex, to_iterated_state.apply_to_term(terms, convex)])
                }
                None => nonconvex_literals.push(literal),
            }
        }
        let fixed_variables = terms.collect_variables(&nonconvex_literals);
        let fixed_values = valuation.apply_to_terms(terms, &fixed_variables);
        conjuncts.push(terms.make_pairwise_eq(&fixed_variables, &fixed_values));
        let nonconvex_guard = terms.make_and(&nonconvex_literals);
        let iterated_guard = to_iterated_state.apply_to_term(terms, nonconvex_guard);
        let counter_condition = valuation.apply_to_term(terms, iterated_guard);
        let counter = self.iteration_counter;
        let last_iteration = find_last_valid_iteration(cx, counter, counter_condition)?;
        conjuncts.push(make_counter_bounds(
            &mut cx.terms,
            counter,
            last_iteration.unwrap_or(counter),
        ));
        Ok(cx.terms.make_and(&conjuncts))
    }

    fn to_guarded_command(&self, guard: Term) -> GuardedCommand {
        GuardedCommand {
            source_predicate: Some(self.initial_state.predicate),
            target_predicate: Some(self.initial_state.predicate),
            input_variables: vec![self.iteration_counter],
            guard,
            next_state: self.iterated_state.clone(),
            clause_variable_terms: Vec::new(),
            control_parameter_indices: Vec::new(),
        }
    }
}

/// Returns a literal that implies `literal`, is true under `valuation`, and is true on a contiguous
/// range of iterations. Returns `None` if `literal` has a non-linear subterm that the loop
/// modifies.
fn find_convex_implicant(
    terms: &mut TermStore,
    literal: Term,
    valuation: &mut Substitution,
    to_iterated_state: &mut Substitution,
) -> Option<Term> {
    if to_iterated_state.apply_to_term(terms, literal) == literal {
        return Some(literal);
    }
    let LinearComparison { form, relation } = LinearComparison::from_literal(terms, literal)?;
    for &(atom, _) in &form.monomials {
        if !terms.is_var(atom) && to_iterated_state.apply_to_term(terms, atom) != atom {
            return None;
        }
    }
    if relation != ComparisonOp::Distinct {
        return Some(literal);
    }
    let inequalities = [form.to_negated(), form].map(|form| terms.make_inequality(form, true));
    inequalities
        .into_iter()
        .find(|&inequality| valuation.apply_to_term(terms, inequality) == Term::TRUE)
}

/// Returns the largest `n` such that `condition` is true for all values of `counter` from 0 to `n`,
/// or `None` if there is no violation. `condition` must be true at 0.
fn find_last_valid_iteration(
    cx: &mut Context,
    counter: Term,
    condition: Term,
) -> SolveResult<Option<Term>> {
    if condition == Term::TRUE {
        return Ok(None);
    }
    let violation = cx.terms.make_not(condition);
    let mut find_violation = |upper_bound: Option<Rational>| -> SolveResult<Option<Rational>> {
        let upper_bound =
            upper_bound.map_or(counter, |bound| cx.terms.make_numeral(bound, Sort::INT));
        let is_in_range = make_counter_bounds(&mut cx.terms, counter, upper_bound);
        let formula = cx.terms.make_and(&[violation, is_in_range]);
        let Some(mut valuation) = cx.find_model_with_solver(formula)? else { return Ok(None) };
        let counter_value = valuation.apply_to_term(&mut cx.terms, counter);
        Ok(cx.terms.as_numeral(counter_value).cloned())
    };
    let Some(mut violating_iteration) = find_violation(None)? else { return Ok(None) };
    let mut valid_iteration = Rational::ZERO;
    // The solver's first model is often minimal, so the first probe checks for that.
    let mut probe = &violating_iteration - &Rational::ONE;
    while probe > valid_iteration {
        match find_violation(Some(probe.clone()))? {
            Some(iteration) => violating_iteration = iteration.min(probe),
            None => valid_iteration = probe,
        }
        probe = (&valid_iteration + &violating_iteration).div_euclid(&2.into());
    }
    Ok(Some(cx.terms.make_numeral(valid_iteration, Sort::INT)))
}

fn substitute_steps(
    terms: &mut TermStore,
    steps: &[DerivationStep],
    substitution: &mut Substitution,
) -> Vec<DerivationStep> {
    let substitute_step = |step: &DerivationStep| DerivationStep {
        values: substitution.apply_to_terms(terms, &step.values),
        ..step.clone()
    };
    steps.iter().map(substitute_step).collect()
}
