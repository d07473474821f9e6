//! Replays a derivation by evaluation.
//!
//! Each step yields a ground condition. Constant folding decides it unless it contains an
//! unspecified term, a quantifier or a loop counter; a solver then checks its validity. An
//! accelerated loop is replayed once, with a symbolic counter.

use super::model::is_satisfiable;
use crate::chc::{AcceleratedLoop, ChcSystem, Derivation, DerivationStep};
use crate::error::{InternalError, SolveError, SolveResult, UnknownReason, catch_incomplete};
use crate::smt::Context;
use crate::term::{Sort, Term, TermStore};

/// The maximum number of undecided step conditions in a solver query.
const CONDITION_BATCH_SIZE: usize = 64;

/// The result of replaying a well-formed derivation. A malformed one is a [`SolveError::Internal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Validity {
    /// Every step is valid under every interpretation of the unspecified terms.
    Valid,
    /// The step with this index is not an instance of its clause.
    Invalid(usize),
    /// A step is invalid under some interpretation of the unspecified terms, or in some loop
    /// iteration.
    Undetermined,
}

impl Validity {
    /// Succeeds for `Valid`. The derivation must come from an exact method, so `Invalid` is an
    /// internal error. `subject` names the derivation in the unknown reason for `Undetermined`.
    pub fn require_valid(self, subject: &'static str) -> SolveResult<()> {
        match self {
            Validity::Valid => Ok(()),
            Validity::Invalid(step_index) => {
                Err(make_step_error(step_index, "violates its clause"))
            }
            Validity::Undetermined => Err(UnknownReason::UnspecifiedValue(subject).into()),
        }
    }
}

/// Returns the validity of `derivation`, whose last step must be an instance of a query.
pub fn replay_derivation(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<Validity> {
    match derivation.steps.last().map(|last_step| &system.clauses[last_step.clause_index].head) {
        Some(None) => replay_steps(cx, system, derivation),
        _ => Err(InternalError::InvariantViolated("the derivation does not end in a query").into()),
    }
}

/// Returns the validity of a `derivation` whose accelerated loops are unverified candidates. It is
/// `Invalid` if a counter overflows its sort, and `Undetermined` if no solver decides a query.
pub fn replay_accelerated_derivation(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<Validity> {
    if let Some(overflowing_loop) = derivation
        .loops
        .iter()
        .find(|accelerated_loop| has_counter_overflow(&cx.terms, accelerated_loop))
    {
        return Ok(Validity::Invalid(overflowing_loop.step_range.start));
    }
    Ok(catch_incomplete(replay_derivation(cx, system, derivation))?
        .unwrap_or(Validity::Undetermined))
}

fn has_counter_overflow(
    terms: &TermStore,
    AcceleratedLoop { counter, iteration_count, .. }: &AcceleratedLoop,
) -> bool {
    let width = terms.sorts.get_bv_width(terms.get_sort(*counter));
    width.is_some_and(|width| iteration_count.checked_shr(width).unwrap_or(0) != 0)
}

fn replay_steps(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<Validity> {
    for (index, step) in derivation.steps.iter().enumerate() {
        let counter =
            derivation.find_enclosing_loop(index).map(|accelerated_loop| accelerated_loop.counter);
        if step.values.iter().any(|&value| cx.terms.has_variable(value))
            && cx
                .terms
                .collect_variables(&step.values)
                .into_iter()
                .any(|variable| Some(variable) != counter)
        {
            return Err(make_step_error(index, "is not ground"));
        }
    }
    let mut undecided_conditions = Vec::new();
    for (index, condition) in build_step_conditions(cx, system, derivation)?.into_iter().enumerate()
    {
        match condition {
            Term::TRUE => {}
            Term::FALSE => return Ok(Validity::Invalid(index)),
            _ => undecided_conditions.push(condition),
        }
    }
    for batch in undecided_conditions.chunks(CONDITION_BATCH_SIZE) {
        let conjunction = cx.terms.make_and(batch);
        let violation = cx.terms.make_not(conjunction);
        if is_satisfiable(cx, violation)? {
            return Ok(Validity::Undetermined);
        }
    }
    Ok(Validity::Valid)
}

/// Returns, for each step, the condition under which it follows from its premises in every loop
/// iteration.
pub fn build_step_conditions(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<Vec<Term>> {
    check_well_formedness(&cx.terms, system, derivation)?;
    let terms = &mut cx.terms;
    let facts = derivation.compute_facts(terms, &cx.budget, system)?;
    let mut conditions = Vec::with_capacity(derivation.steps.len());
    for (index, step) in derivation.steps.iter().enumerate() {
        let clause = &system.clauses[step.clause_index];
        let mut valuation = step.build_valuation(system);
        let mut conjuncts = vec![valuation.apply_to_term(terms, clause.constraint)];
        for (atom, &premise) in clause.body.iter().zip(&step.premises) {
            let args = valuation.apply_to_terms(terms, &atom.args);
            let premise_args = derivation.get_premise_arguments(terms, &facts, premise, index);
            conjuncts.push(terms.make_pairwise_eq(&args, &premise_args));
        }
        let range_constraint = derivation
            .find_enclosing_loop(index)
            .map_or(Term::TRUE, |accelerated_loop| accelerated_loop.make_range_constraint(terms));
        let step_condition = terms.make_and(&conjuncts);
        conditions.push(terms.make_implies(range_constraint, step_condition));
        cx.budget.charge_ticks(50 + 5 * clause.variables.len() as u64)?;
    }
    Ok(conditions)
}

/// Checks the structure of `derivation`: value sorts, premise predicates and loop ranges.
fn check_well_formedness(
    terms: &TermStore,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<()> {
    let Derivation { steps, loops } = derivation;
    let get_head_predicate = |step: &DerivationStep| {
        system.clauses[step.clause_index].head.as_ref().map(|head| head.predicate)
    };
    for (index, step) in steps.iter().enumerate() {
        let clause = &system.clauses[step.clause_index];
        let has_same_sort =
            |(&variable, &value): (&Term, &Term)| terms.get_sort(variable) == terms.get_sort(value);
        if step.values.len() != clause.variables.len()
            || step.premises.len() != clause.body.len()
            || !clause.variables.iter().zip(&step.values).all(has_same_sort)
        {
            return Err(make_step_error(
                index,
                "has values or premises that do not match its clause in number or sort",
            ));
        }
        for (atom, &premise) in clause.body.iter().zip(&step.premises) {
            if steps[..index].get(premise).and_then(get_head_predicate) != Some(atom.predicate) {
                return Err(make_step_error(
                    index,
                    "has a premise that is not an earlier step for the body atom's predicate",
                ));
            }
        }
    }
    let mut min_loop_start = 1;
    for accelerated_loop @ AcceleratedLoop { step_range, counter, iteration_count } in loops {
        let is_counter_sort_valid = match terms.sorts.get_bv_width(terms.get_sort(*counter)) {
            Some(_) => !has_counter_overflow(terms, accelerated_loop),
            None => terms.get_sort(*counter) == Sort::INT,
        };
        let is_counter_valid =
            terms.is_var(*counter) && *iteration_count > 0 && is_counter_sort_valid;
        let is_range_valid = min_loop_start <= step_range.start
            && step_range.start < step_range.end
            && step_range.end <= steps.len();
        if !(is_counter_valid
            && is_range_valid
            && get_head_predicate(&steps[accelerated_loop.get_entry_step()])
                == get_head_predicate(&steps[step_range.end - 1]))
        {
            return Err(make_step_error(
                step_range.start,
                "starts a loop with an invalid counter, iteration count or step range",
            ));
        }
        min_loop_start = step_range.end;
    }
    Ok(())
}

/// Succeeds if each step of `path` follows from its premises. The last step need not be a query.
pub fn check_path(cx: &mut Context, system: &ChcSystem, path: &Derivation) -> SolveResult<()> {
    replay_steps(cx, system, path)?.require_valid("the path")
}

fn make_step_error(step_index: usize, violation: &'static str) -> SolveError {
    SolveError::from(InternalError::InvalidDerivation { step_index, violation })
}
