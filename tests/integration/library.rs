//! The public API.

use std::time::Duration;

use sathorn::{Cancel, Clauses, Engine, Error, Solver, Sort, System, TransitionSystem, Verdict};

use crate::support::{NONTERMINATING_SCRIPT, get_responses};

fn create_counter_system() -> TransitionSystem {
    TransitionSystem::new()
        .variable("x", Sort::Int)
        .variable("on", Sort::Bool)
        .init("(and (= x 0) on)")
}

#[test]
fn keeps_unassigned_variables_in_events_but_not_transitions() {
    let count_states = |system: TransitionSystem| {
        Solver::new().count(&system.build().unwrap()).unwrap()["Inv"].to_u128()
    };
    assert_eq!(
        count_states(create_counter_system().event(
            "up",
            "(< x 3) ; a comment",
            &[("x", "(+ x 1)")]
        )),
        Some(4)
    );
    assert_eq!(
        count_states(create_counter_system().transition("up", "(and (< x 3) (= x.next (+ x 1)))")),
        Some(7)
    );
    assert_eq!(count_states(TransitionSystem::new().init("true")), Some(1));
    let unconstrained_system =
        TransitionSystem::new().variable("x", Sort::Int).init("true").build().unwrap();
    assert!(Solver::new().count(&unconstrained_system).unwrap()["Inv"].is_infinite());
}

#[test]
fn reports_event_labels_and_inputs_in_trace() {
    let system = create_counter_system()
        .input("by", Sort::Int)
        .event("step up", "(and (< x 9) (<= 1 by 3))", &[("x", "(+ x by)")])
        .property("not six", "(distinct x 6)")
        .build()
        .unwrap();
    let Ok(Verdict::Unsafe(trace)) = Solver::new().shortest(true).solve(&system) else { panic!() };
    let steps: Vec<_> =
        trace.steps().iter().map(|step| (step.label().unwrap(), step.value("by"))).collect();
    let increment_step = ("step up", Some("3"));
    assert_eq!(steps, [("init", None), increment_step, increment_step, ("not six", None)]);
    assert_eq!(get_responses(&[], &format!("{system} (check-sat)")), "unsat");
}

#[test]
fn returns_invariant_that_satisfies_clauses() {
    let system = create_counter_system().event("up", "(< x 9)", &[("x", "(+ x 3)")]);
    let system = system.property("p", "(and on (distinct x 5))").build().unwrap();
    let Ok(Verdict::Safe(invariant)) = Solver::new().solve(&system) else { panic!() };
    let definition = invariant.definitions().unwrap()[0].to_string();
    assert!(definition.starts_with("(define-fun Inv ((x Int) (on Bool)) Bool "), "{definition}");
    let script = system.to_string().replace("(declare-fun Inv (Int Bool) Bool)", &definition);
    assert_eq!(get_responses(&[], &format!("{script} (check-sat)")), "sat");
}

#[test]
fn names_invalid_component_in_error() {
    let cases = [
        (create_counter_system().property("bad", "(< x y)"), "y"),
        (create_counter_system().property("bad", "(+ x\n1)"), "Bool"),
        (create_counter_system().property("bad", "(< x 1"), "unclosed parenthesis"),
        (create_counter_system().property("bad", "on false"), "exactly one"),
        (create_counter_system().transition("bad", ""), "exactly one"),
        (create_counter_system().event("bad", "on", &[("y", "1")]), "not a variable"),
        (create_counter_system().event("bad", "on", &[("x", "1"), ("x", "2")]), "twice"),
    ];
    for (system, expected_cause) in cases {
        let error = system.property("good", "on").build().unwrap_err();
        let Error::Part { part, cause } = &error else { panic!("{error}") };
        assert!(part == "bad" && cause.contains(expected_cause), "{error}");
    }
    let clauses = Clauses::new().predicate("P", &[]).predicate("Q", &[]);
    let error = clauses.clause("either", &[], "true", "(or P Q)").build().unwrap_err();
    assert!(error.to_string().starts_with("either: this assertion is not a Horn clause"));
    assert!(Clauses::new().predicate("a|b", &[]).build().is_err());
}

#[test]
fn parses_script_up_to_first_check() {
    let is_safe = |commands: &str| {
        let system = System::parse(&format!("(declare-rel P (Int)) (rule (P 1)) {commands}"))?;
        Ok::<_, Error>(Solver::new().solve(&system)?.is_safe())
    };
    assert_eq!(is_safe("(check-sat) (assert false)"), Ok(true));
    assert_eq!(is_safe("(query (P 1))"), Ok(false));
    assert_eq!(is_safe("(check-sat-assuming ((not (P 1))))"), Ok(false));
    assert!(matches!(is_safe("\n (push)"), Err(Error::Script { line: 2, column: 2, .. })));
}

#[test]
fn reports_limits_as_typed_errors() {
    let system = System::parse(NONTERMINATING_SCRIPT).unwrap();
    let get_error = |solver: Solver| solver.engine(Engine::Diagram).solve(&system).unwrap_err();
    assert_eq!(get_error(Solver::new().timeout(Duration::from_millis(20))), Error::Timeout);
    assert_eq!(get_error(Solver::new().work_limit(1000)), Error::Work);
    let cancel = Cancel::new();
    std::thread::scope(|scope| {
        let solver_thread = scope.spawn(|| Solver::new().cancelled_by(&cancel).solve(&system));
        std::thread::sleep(Duration::from_millis(50));
        cancel.cancel();
        assert_eq!(solver_thread.join().unwrap().unwrap_err(), Error::Cancelled);
    });
}

#[test]
fn shares_public_types_between_threads() {
    fn clone_on_thread<T: Clone + Send + Sync>(value: &T) -> T {
        std::thread::scope(|scope| scope.spawn(|| value.clone()).join().unwrap())
    }
    let system = clone_on_thread(&create_counter_system()).build().unwrap();
    assert!(clone_on_thread(&system).predicates().eq(["Inv"]));
    assert_eq!(clone_on_thread(&Clauses::new()).build().unwrap().to_string(), "");
}

#[test]
fn prints_built_system_without_variable_capture() {
    // The nested quantifier repeats a name, and `x!0` resembles a generated name.
    let binders = [("a b", Sort::Int), ("x!0", Sort::Int), ("true", Sort::Bool)];
    let body =
        "(and true (<= 0 |a b| 1) (exists ((|a b| Int)) (and (<= 5 |a b| 7) (= x!0 |a b|))))";
    let system = Clauses::new()
        .predicate("P Q", &[Sort::Int, Sort::Int])
        .clause("pairs", &binders, body, "(|P Q| |a b| x!0)")
        .predicate("Done", &[])
        .clause("finish", &[], "(|P Q| 1 7)", "Done")
        .clause("query", &[], "Done", "false")
        .build()
        .unwrap();
    let script = system.to_string();
    for system in [system, System::parse(&script).unwrap()] {
        assert_eq!(Solver::new().count(&system).unwrap()["P Q"].to_u128(), Some(6), "{script}");
        let Ok(Verdict::Unsafe(trace)) = Solver::new().solve(&system) else { panic!("{script}") };
        assert!(trace.steps().iter().map(|step| step.line()).eq([3, 4, 5]), "{script}");
    }
}

#[test]
fn rejects_invalid_binders_and_sorts() {
    let oversized_sort =
        (0..600).fold(Sort::Int, |element, _| Sort::Array(Sort::Int.into(), element.into()));
    for (binders, body, expected_cause) in [
        (vec![("n", Sort::Int), ("n", Sort::Int)], "true", "duplicate binding"),
        (vec![("n", Sort::BitVec(0))], "true", "bit-vector width"),
        (vec![("n", oversized_sort)], "true", "sort too large"),
        (vec![], "(> earlier 0)", "earlier"),
        (vec![], "true) (assert false", "exactly one term"),
    ] {
        let error = Clauses::new()
            .clause("good", &[("earlier", Sort::Int)], "(> earlier 0)", "true")
            .clause("bad", &binders, body, "false")
            .build()
            .unwrap_err();
        let Error::Part { part, cause } = &error else { panic!("{error}") };
        assert!(part == "bad" && cause.contains(expected_cause), "{error}");
    }
}

#[test]
fn keeps_identity_steps_of_built_system() {
    let system = create_counter_system()
        .event("up", "(< x 1)", &[("x", "(+ x 1)")])
        .event("wait", "true", &[])
        .build()
        .unwrap();
    for system in [System::parse(&system.to_string()).unwrap(), system] {
        let check_progress = |fairness| {
            Solver::new().check_ctl(&system, "(Inv n b)", "(AF (= n 1))", fairness).unwrap().holds
        };
        assert!(!check_progress(&[]));
        assert!(check_progress(&["(> n 0)"]));
    }
}

#[test]
fn checks_ctl_with_macros_and_assumptions_of_script() {
    let system = System::parse(
        "(declare-fun P (Int) Bool)
         (define-fun is-small ((n Int)) Bool (< n 40))
         (assert (P 0))
         (check-sat-assuming ((P 77)))",
    )
    .unwrap();
    let check_formula = |state, formula| {
        Solver::new().check_ctl(&system, state, formula, &[]).map(|result| result.holds)
    };
    assert_eq!(check_formula("(P n)", "(is-small n)"), Ok(false));
    assert_eq!(check_formula("(P n)", "(or (is-small n) (= n 77))"), Ok(true));
    assert!(matches!(check_formula("(P 1)", "true"), Err(Error::Part { .. })));
    assert!(matches!(check_formula("(P n)", "true :fair false"), Err(Error::Part { .. })));
}
