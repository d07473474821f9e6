//! Backward search, CTL, invariant output, Graphviz output of diagrams, and the `Diagram` API.

use sathorn::{Diagram, Error, Merge, Node, Solver, Sort, System};

use crate::formulas;
use crate::support::{build_horn_script, get_responses, read_example, run_sathorn};

#[test]
fn runs_forward_search_only_to_bound_backward_search() {
    for (name, expected, needs_forward) in [
        ("counter", "sat", false),
        ("counter-overshoots", "unsat", false),
        ("mutex-peterson", "sat", false),
        ("mutex-test-then-set", "unsat", false),
        ("boolean-program", "sat", false),
        ("message-queue", "sat", false),
        ("petri-net", "sat", true),
    ] {
        let result =
            run_sathorn(&["--direction", "backward", "--validate", "--stats"], read_example(name));
        assert_eq!(result.stdout.trim(), expected, "{name}");
        assert_eq!(result.stderr.contains("forward-fixed-points"), needs_forward, "{name}");
    }
}

#[test]
fn terminates_backward_search_on_huge_reachable_set() {
    let script = "(declare-fun P ((_ BitVec 64) Bool) Bool) (assert (P (_ bv0 64) false))
        (assert (forall ((n (_ BitVec 64)) (b Bool)) (=> (P n b) (P (bvadd n (_ bv1 64)) (and b (= n (_ bv9 64)))))))
        (assert (forall ((n (_ BitVec 64))) (not (P n true)))) (check-sat)";
    assert_eq!(
        get_responses(&["--direction", "backward", "--validate", "--skip", "constants"], script),
        "sat"
    );
}

#[test]
fn terminates_backward_search_with_diverging_preimages() {
    let transfers = [
        "(=> (and (P a b c) (> a 0)) (P (- a 1) (+ b 1) c))",
        "(=> (and (P a b c) (> b 0)) (P (+ a 1) (- b 1) c))",
    ];
    let ring = [
        transfers[0],
        "(=> (and (P a b c) (> b 0)) (P a (- b 1) (+ c 1)))",
        "(=> (and (P a b c) (> c 0)) (P (+ a 1) b (- c 1)))",
    ];
    // The pre-images diverge in one counter while the other variables cycle through two values.
    let toggle = [
        "(=> (and (P 0 b c) (distinct b 0)) (P 1 (- b 1) c))",
        "(=> (and (P 1 b c) (distinct b 0)) (P 0 (- b 1) c))",
    ];
    for (initial, steps, query, expected) in [
        ("(P 2 0 0)", &transfers[..], "(not (P 0 0 0))", "sat"),
        ("(P 2 0 0)", &transfers, "(not (P 0 2 0))", "unsat"),
        ("(P 70 0 0)", &transfers, "(not (P 0 0 0))", "sat"),
        ("(P 2 0 0)", &ring, "(not (P 0 0 0))", "sat"),
        ("(P 0 100 0)", &toggle, "(not (P 1 0 0))", "sat"),
    ] {
        let script = build_horn_script("Int", &[("P", 3)], &[&[initial, query], steps].concat());
        for strategy in ["bfs", "saturation", "generalized"] {
            let options = ["--direction", "backward", "--strategy", strategy, "--validate"];
            assert_eq!(get_responses(&options, &script), expected, "{strategy}\n{script}");
        }
    }
}

#[test]
fn returns_unknown_at_iteration_limit() {
    let script = read_example("counter") + "(get-info :reason-unknown)";
    for strategy in ["bfs", "saturation", "generalized"] {
        let run_with_limit = |max_iterations| {
            get_responses(&["--strategy", strategy, "--max-iterations", max_iterations], &script)
        };
        assert_eq!(
            run_with_limit("50"),
            "unknown\n(:reason-unknown \"a fixed point exceeded --max-iterations\")"
        );
        assert!(run_with_limit("1001").starts_with("sat"), "{strategy}");
    }
}

#[test]
fn omits_irrelevant_variable_from_invariant() {
    let script = "(declare-fun P (Int Int) Bool) (assert (P 0 0))
        (assert (forall ((x Int) (y Int)) (=> (P x y) (and (=> (< x 9) (P (+ x 1) y)) (=> (>= y 0) (P x (+ y 1)))))))
        (assert (forall ((y Int)) (not (P 12 y)))) (check-sat)";
    let model = get_responses(&["--engine", "diagram", "--model", "--validate"], script);
    assert!(model.contains("(<= x!0 9)") && model.matches("x!1").count() == 1, "{model}");
}

#[test]
fn prints_ctl_paths_and_lassos() {
    let script = read_example("ctl/peterson");
    assert_eq!(get_responses(&[], &script), "sat\ntrue\ntrue\nfalse\ntrue\nfalse");
    let (system, _) = script.split_once("(check-sat)").unwrap();
    let check_formula = |formula: &str| {
        run_sathorn(&[], format!("{system}(check-ctl (Inv a fa b fb turn) {formula})(get-trace)"))
            .stdout
    };
    assert!(
        check_formula("(EF (= b critical))").starts_with("true\nstep")
            && check_formula("(EF (= b critical))").contains("b = critical")
    );
    assert!(
        check_formula("(AF (= a critical))").starts_with("false\nstep")
            && check_formula("(AF (= a critical))").contains("loop: the last state equals")
    );
    assert!(check_formula("(AG (EF (= a idle)))").contains("there is no trace"));
    for (formula, expected_cause) in [
        ("(EF a)", "argument 1 of EF: expected Bool"),
        ("(EU fa)", "for EU: expected 2, found 1"),
        ("(EF (Inv a fa b fb turn))", "Inv cannot occur in a CTL formula"),
        ("(= a (ite (EF fa) idle critical) b)", "inside an atom"),
        ("(EF fa) :unfair fb", "expected :fair, found ':unfair'"),
    ] {
        assert!(
            check_formula(formula).starts_with("(error")
                && check_formula(formula).contains(expected_cause),
            "{}",
            check_formula(formula)
        );
    }
}

#[test]
fn inlines_auxiliary_predicates_for_ctl() {
    let jug_script = read_example("init-trans-bad")
        .replace("(check-sat)", "(check-ctl (Inv s b) (AG (distinct b 4)))");
    let table = get_responses(&["--trace"], &jug_script);
    assert!(table.starts_with("false") && table.contains("big = 4"), "{table}");
    let program = read_example("boolean-program")
        .replace("(check-sat)", "(check-ctl (Loop h) (EF h)) (get-info :reason-unknown)");
    assert!(
        get_responses(&[], &program).starts_with("unknown\n(:reason-unknown \"CTL model checking")
    );
}

#[test]
fn checks_ctl_through_library() {
    let system = System::parse(&read_example("counter")).unwrap();
    let answer = Solver::new().check_ctl(&system, "(Inv n)", "(EG (< n 2000))", &[]).unwrap();
    let path = answer.path.unwrap();
    assert!(answer.holds);
    assert_eq!((path.steps().len(), path.loop_start()), (1001, Some(1000)));
    assert!(matches!(
        Solver::new().check_ctl(&system, "(Inv n)", "(EF m)", &[]),
        Err(Error::Part { .. })
    ));
}

#[test]
fn prints_and_truncates_dot_diagrams() {
    let relation = get_responses(&["--dot", "relation"], &read_example("counter-overshoots"));
    assert!(
        relation.starts_with("digraph")
            && relation.contains("(<= x 9)")
            && relation.contains("0→3"),
        "{relation}"
    );
    assert!(get_responses(&["--dot", "states"], &read_example("counter")).contains("0..1000"));
    let unbounded_script = read_example("counter").replace("(< x 1000)", "true");
    assert!(
        get_responses(&["--dot", "relation", "--max-iterations", "5"], &unbounded_script)
            .contains("Incomplete")
    );
    let large_script = read_example("petri-net").replace("40", "150");
    assert!(get_responses(&["--dot", "states"], &large_script).contains("Truncated at"));
}

#[test]
fn builds_canonical_diagram_with_semantic_merging() {
    for formula in (0..40).map(formulas::Formula::from_seed) {
        let [syntactic, semantic] = [Merge::Syntactic, Merge::Semantic]
            .map(|merge| formula.unfold_diagram(merge).count_nodes());
        assert!(syntactic.merged >= syntactic.canonical);
        assert_eq!(
            (semantic.merged, semantic.canonical),
            (syntactic.canonical, syntactic.canonical)
        );
    }
}

#[test]
fn represents_exactly_the_models_of_formula() {
    let variables = [("a", Sort::Int), ("p", Sort::Bool), ("b", Sort::Int)];
    let formula = "(and (<= 0 a 5) (<= (- 2) b 3) (distinct b 1)
        (ite (or p (> a 3)) (and (< (+ a b) 7) (or (= a 2) (< b a))) (= p (or (> b 2) (= (- a (* 2 b)) 4)))))";
    let mut diagram = Diagram::new(&variables, formula, Merge::Syntactic).unwrap();
    for (a, p, b) in (-1..7).flat_map(|a| (-3..5).flat_map(move |b| [(a, false, b), (a, true, b)]))
    {
        let ite_value = if p || a > 3 {
            a + b < 7 && (a == 2 || b < a)
        } else {
            p == (b > 2 || a - 2 * b == 4)
        };
        let is_model = (0..=5).contains(&a) && (-2..=3).contains(&b) && b != 1 && ite_value;
        let values = [a.to_string(), p.to_string(), b.to_string()];
        let terminal =
            values.iter().fold(diagram.root(), |node, value| diagram.child(node, value).unwrap());
        assert_eq!(terminal, if is_model { Node::TRUE } else { Node::FALSE }, "{values:?}");
    }
    assert_eq!(diagram.variable(diagram.root()), Some("a"));
    assert!(matches!(diagram.child(diagram.root(), "true"), Err(Error::Part { .. })));
}
