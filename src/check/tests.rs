//! Tests the checkers on incorrect witnesses, which no engine can be made to produce.

use super::{
    Validity, check_model, check_or_repair_derivation, replay_accelerated_derivation,
    validate_derivation, validate_model,
};
use crate::chc::{
    AcceleratedLoop, Atom, ChcSystem, Clause, Derivation, DerivationStep, Model, make_strided_value,
};
use crate::error::{SolveError, SolveResult};
use crate::limits::Budget;
use crate::smt::{Backend, Context};
use crate::term::{Sort, Term, TermStore};

const COUNTER_COUNT: usize = 80;

/// Returns a system of counters that start at 0, with one clause per counter that increments it
/// while it is below `limit`. The query is that the first counter equals `error_value`.
fn build_counter_system(limit: i64, error_value: i64) -> (Context, ChcSystem) {
    let mut terms = TermStore::default();
    let predicate = terms.declare_function("P".into(), &[Sort::INT; COUNTER_COUNT], Sort::BOOL);
    let variables: Vec<Term> =
        (0..COUNTER_COUNT).map(|_| terms.make_fresh_variable(Sort::INT)).collect();
    let [zero, one, limit, error_value] =
        [0, 1, limit, error_value].map(|number| terms.make_int(number));
    let make_atom = |args: &[Term]| Atom { predicate, args: args.to_vec() };
    let make_clause = |constraint, head| Clause {
        variables: variables.clone(),
        body: vec![make_atom(&variables)],
        constraint,
        head,
    };
    let initial = Some(make_atom(&[zero; COUNTER_COUNT]));
    let mut clauses = vec![Clause {
        body: Vec::new(),
        variables: Vec::new(),
        ..make_clause(Term::TRUE, initial)
    }];
    for (index, &counter) in variables.iter().enumerate() {
        let mut incremented = variables.clone();
        incremented[index] = terms.make_add(&[counter, one]);
        clauses.push(make_clause(terms.make_lt(counter, limit), Some(make_atom(&incremented))));
    }
    clauses.push(make_clause(terms.make_eq(variables[0], error_value), None));
    (
        Context::new(terms, Budget::new_unlimited(), Backend::default()),
        ChcSystem::from_clauses(clauses),
    )
}

/// Returns a model with the structure of a decision diagram. The counter at `level` is in
/// `0..=bound`, and every other counter is in `0..=2`.
fn build_bounds_model(
    terms: &mut TermStore,
    system: &ChcSystem,
    level: usize,
    bound: i64,
) -> Model {
    let mut formula = Term::TRUE;
    let parameters = terms.get_function(system.predicates[0]).parameters.clone();
    for (index, &counter) in parameters.iter().enumerate() {
        let make_edge = |value| {
            let value = terms.make_int(value);
            let equality = terms.make_eq(counter, value);
            terms.make_and(&[equality, formula])
        };
        let edges: Vec<Term> =
            (0..=if index == level { bound } else { 2 }).map(make_edge).collect();
        formula = terms.make_or(&edges);
    }
    let mut model = Model::default();
    model.set_definition(system.predicates[0], formula);
    model
}

fn is_internal_error<T>(result: SolveResult<T>) -> bool {
    matches!(result, Err(SolveError::Internal(_)))
}

#[test]
fn rejects_model_that_is_not_inductive_or_safe() {
    let (mut cx, system) = build_counter_system(2, 3);
    let valid = build_bounds_model(&mut cx.terms, &system, 0, 2);
    assert_eq!(validate_model(&mut cx, &system, &valid), Ok(()));
    for (level, bound) in [(0, 1), (5, 1), (COUNTER_COUNT - 1, 1), (0, 3), (7, -1)] {
        let invalid = build_bounds_model(&mut cx.terms, &system, level, bound);
        assert!(
            is_internal_error(validate_model(&mut cx, &system, &invalid)),
            "level {level}, bound {bound}"
        );
    }
    let not_inductive = build_bounds_model(&mut cx.terms, &system, 0, 1);
    assert!(is_internal_error(check_model(&mut cx, &system, &not_inductive)));
}

#[test]
fn rejects_loop_with_invalid_iteration() {
    const LIMIT: i64 = 1_000_000_000;
    let (mut cx, system) = build_counter_system(LIMIT, LIMIT);
    let counter = cx.terms.make_fresh_variable(Sort::INT);
    let mut is_loop_valid =
        |(first_value, stride, iteration_count, last_value): (i64, i64, i64, i64)| {
            let [first_value, stride, last_value, zero] =
                [first_value, stride, last_value, 0].map(|number| cx.terms.make_int(number));
            let make_step = |clause_index, value| {
                let values = [&[value][..], &[zero; COUNTER_COUNT - 1]].concat();
                DerivationStep { clause_index, values, premises: Vec::new() }
            };
            let initial =
                DerivationStep { clause_index: 0, values: Vec::new(), premises: Vec::new() };
            let loop_step =
                make_step(1, make_strided_value(&mut cx.terms, first_value, stride, counter));
            let loops = vec![AcceleratedLoop { step_range: 1..2, counter, iteration_count }];
            let derivation = Derivation {
                loops,
                ..Derivation::from_linear_steps([
                    initial,
                    loop_step,
                    make_step(COUNTER_COUNT + 1, last_value),
                ])
            };
            let is_valid = replay_accelerated_derivation(&mut cx, &system, &derivation).unwrap()
                == Validity::Valid;
            assert_eq!(validate_derivation(&mut cx, &system, &derivation).is_ok(), is_valid);
            is_valid
        };
    assert!(is_loop_valid((0, 1, LIMIT, LIMIT)));
    let ends_early = (0, 1, LIMIT - 1, LIMIT);
    let starts_late = (1, 1, LIMIT - 1, LIMIT);
    let skips_values = (0, LIMIT - 1, 2, LIMIT);
    let exceeds_limit = (0, 1, LIMIT + 1, LIMIT);
    for invalid in [ends_early, starts_late, skips_values, exceeds_limit] {
        assert!(!is_loop_valid(invalid), "accepted the invalid loop {invalid:?}");
    }
}

#[test]
fn rejects_derivation_with_invalid_step() {
    let (mut cx, system) = build_counter_system(2, 2);
    let mut make_step = |clause_index, first_value: i64, premise| {
        let mut values = vec![cx.terms.make_int(0); COUNTER_COUNT];
        values[0] = cx.terms.make_int(first_value);
        DerivationStep { clause_index, values, premises: vec![premise] }
    };
    let initial = DerivationStep { clause_index: 0, values: Vec::new(), premises: Vec::new() };
    let query_index = COUNTER_COUNT + 1;
    let valid =
        vec![initial.clone(), make_step(1, 0, 0), make_step(1, 1, 1), make_step(query_index, 2, 2)];
    let skips_step = vec![initial.clone(), make_step(1, 1, 0), make_step(query_index, 2, 1)];
    let violates_guard = vec![initial, make_step(1, 0, 0), make_step(query_index, 1, 1)];
    let mut has_no_query = Derivation::from(valid[..3].to_vec());
    let mut has_cyclic_premise = Derivation::from(valid.clone());
    has_cyclic_premise.steps[2].premises[0] = 2;

    let mut valid = Derivation::from(valid);
    assert_eq!(validate_derivation(&mut cx, &system, &valid), Ok(()));
    assert_eq!(check_or_repair_derivation(&mut cx, &system, &mut valid), Ok(Validity::Valid));
    for malformed in [&mut has_no_query, &mut has_cyclic_premise] {
        assert!(is_internal_error(replay_accelerated_derivation(&mut cx, &system, malformed)));
        assert!(is_internal_error(check_or_repair_derivation(&mut cx, &system, malformed)));
    }
    for (steps, invalid_step) in [(skips_step, 1), (violates_guard, 2)] {
        let mut invalid = Derivation::from(steps);
        assert!(is_internal_error(validate_derivation(&mut cx, &system, &invalid)));
        let validity = check_or_repair_derivation(&mut cx, &system, &mut invalid).unwrap();
        assert_eq!(validity, Validity::Invalid(invalid_step));
        assert!(is_internal_error(validity.require_valid("the counterexample")));
    }
}

#[test]
fn distinguishes_unspecified_value_from_invalid_step() {
    // Replays `P(quotient)` in the system `x = (div 8 divisor) ∧ x < 10 → P(x)`, and then the query
    // `P(x) ∧ x = error_value` with `x = error_value`.
    let replay_quotient = |divisor: i64, quotient: i64, error_value: i64| {
        let mut terms = TermStore::default();
        let predicate = terms.declare_function("P".into(), &[Sort::INT], Sort::BOOL);
        let variable = terms.make_fresh_variable(Sort::INT);
        let [dividend, bound, divisor, quotient, error_value] =
            [8, 10, divisor, quotient, error_value].map(|number| terms.make_int(number));
        let division = terms.make_div(dividend, divisor);
        let conjuncts = [terms.make_eq(variable, division), terms.make_lt(variable, bound)];
        let atom = Atom { predicate, args: vec![variable] };
        let fact = Clause {
            variables: vec![variable],
            body: Vec::new(),
            constraint: terms.make_and(&conjuncts),
            head: Some(atom.clone()),
        };
        let query = Clause {
            variables: vec![variable],
            body: vec![atom],
            constraint: terms.make_eq(variable, error_value),
            head: None,
        };
        let system = ChcSystem::from_clauses(vec![fact, query]);
        let mut derivation = Derivation::from(vec![
            DerivationStep { clause_index: 0, values: vec![quotient], premises: Vec::new() },
            DerivationStep { clause_index: 1, values: vec![error_value], premises: vec![0] },
        ]);
        let mut cx = Context::new(terms, Budget::new_unlimited(), Backend::default());
        check_or_repair_derivation(&mut cx, &system, &mut derivation).unwrap()
    };
    assert_eq!(replay_quotient(2, 4, 4), Validity::Valid);
    // The two steps interpret `(div 8 0)` as 0 and as 4.
    assert_eq!(replay_quotient(0, 0, 4), Validity::Undetermined);
    // No term is unspecified, so the incorrect quotient is an error.
    assert_eq!(replay_quotient(2, 0, 4), Validity::Invalid(0));
    // No interpretation of `(div 8 0)` is both below 10 and equal to 12.
    assert_eq!(replay_quotient(0, 0, 12), Validity::Invalid(1));
}
