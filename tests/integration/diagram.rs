//! The diagram engine: scalable models, infinite domains, limits and node merging.

use crate::models::{Encoding, FINITE_FAMILIES};

use crate::support::{assert_unknown, get_responses, parse_statistic, read_example, run_sathorn};

const STRATEGIES: [&str; 4] = ["auto", "bfs", "saturation", "generalized"];

fn run_diagram_engine(options: &[&str], script: &str) -> String {
    get_responses(&[&["--engine", "diagram"], options].concat(), script)
}

fn get_statistic(options: &[&str], script: &str, name: &str) -> u64 {
    let stderr = run_sathorn(
        &[&["--engine", "diagram", "--stats", "--threads", "1"], options].concat(),
        script,
    )
    .stderr;
    parse_statistic(&stderr, name)
}

#[test]
fn counts_and_solves_model_families_in_every_encoding() {
    for family in FINITE_FAMILIES {
        let model = (family.build_model)(4);
        for encoding in [Encoding::Events, Encoding::Disjunction, Encoding::Scheduler] {
            let [safe_script, unsafe_script] =
                [false, true].map(|has_bug| model.generate_script(encoding, has_bug));
            let context = format!("{} {encoding:?}", family.name);
            assert_eq!(
                run_diagram_engine(&["--count"], &safe_script),
                format!("(Inv {})", model.state_count),
                "{context}"
            );
            assert_eq!(run_diagram_engine(&["--validate"], &safe_script), "sat", "{context}");
            assert_eq!(run_diagram_engine(&["--validate"], &unsafe_script), "unsat", "{context}");
        }
    }
}

#[test]
fn partitions_and_orders_monolithic_relation() {
    let model = (FINITE_FAMILIES[0].build_model)(40);
    let baseline_node_count =
        get_statistic(&[], &model.generate_script(Encoding::Events, false), "invariant-nodes");
    assert!(baseline_node_count > 0);
    for encoding in [Encoding::Disjunction, Encoding::Scheduler] {
        let script = model.generate_script(encoding, false);
        assert!(get_statistic(&[], &script, "events") >= model.events.len() as u64, "{encoding:?}");
        assert!(
            get_statistic(&[], &script, "invariant-nodes") <= 2 * baseline_node_count,
            "{encoding:?}"
        );
    }
}

const TWO_COUNTER_CLAUSES: &str = "(declare-fun P (Int Int) Bool) (assert (P 0 0))
    (assert (forall ((x Int) (y Int)) (=> (P x y) (and (P (+ x 1) y) (P x (+ y 1))))))";

#[test]
fn finds_counterexample_when_saturation_diverges() {
    for strategy in STRATEGIES {
        for (x, y) in [(3, 2), (1, 300)] {
            let script = format!("{TWO_COUNTER_CLAUSES} (assert (not (P {x} {y}))) (check-sat)");
            assert_eq!(run_diagram_engine(&["--strategy", strategy], &script), "unsat");
        }
    }
}

#[test]
fn reports_exceeded_limit_on_infinite_state_space() {
    let script = format!(
        "{TWO_COUNTER_CLAUSES} (assert (not (P (- 1) 0))) (check-sat) (get-info :reason-unknown)"
    );
    assert_eq!(
        run_diagram_engine(&["--timeout", "0.2"], &script),
        "unknown\n(:reason-unknown \"timeout\")"
    );
    assert_eq!(
        run_diagram_engine(&["--memory", "100"], &script),
        "unknown\n(:reason-unknown \"memout\")"
    );
}

#[test]
fn assigns_every_value_to_unconstrained_argument() {
    let build_script = |sort: &str, value: &str| {
        format!(
            "(declare-fun P (Int {sort}) Bool) (assert (P 0 {value}))
             (assert (forall ((old {sort}) (any {sort})) (=> (P 0 old) (and (P 1 any) (P 1 {value})))))
             (assert (forall ((any {sort})) (=> (P 1 any) (distinct any {value}) false))) (check-sat)"
        )
    };
    let int_script = build_script("Int", "7");
    let bit_vector_script = build_script("(_ BitVec 70)", "(_ bv7 70)");
    assert_eq!(run_diagram_engine(&["--count"], &int_script), "(P infinite)");
    assert_eq!(
        run_diagram_engine(&["--count"], &bit_vector_script),
        format!("(P {})", (1u128 << 70) + 1)
    );
    for script in [int_script, bit_vector_script] {
        assert_eq!(run_diagram_engine(&["--validate", "--skip", "inline"], &script), "unsat");
    }
}

#[test]
fn distinguishes_integers_wider_than_64_bits() {
    let script = "(declare-fun P (Int) Bool) (assert (P 5))
        (assert (forall ((x Int)) (=> (P x) (< x 100000000000000000000) (P (+ x 18446744073709551616)))))
        (check-sat)";
    assert_eq!(run_diagram_engine(&["--count"], script), "(P 7)");
}

#[test]
fn prints_intervals_in_model() {
    let model = run_diagram_engine(&["--model"], &read_example("counter"));
    assert!(model.contains("(<= x!0 1000)") && model.len() < 120, "{model}");
}

/// The successor is a square root, so only the SMT solver can enumerate it.
const SQUARE_ROOT_SCRIPT: &str = "(declare-fun P (Int) Bool) (assert (P 16))
    (assert (forall ((x Int) (y Int)) (=> (P x) (= (* y y) x) (P y))))
    (check-sat) (get-info :reason-unknown)";

#[test]
fn enumerates_nonlinear_successors_with_smt_solver() {
    assert!(run_diagram_engine(&["--count"], SQUARE_ROOT_SCRIPT).starts_with("(P 5)"));
    let output =
        run_diagram_engine(&["--count", "--solver", "/nonexistent/solver"], SQUARE_ROOT_SCRIPT);
    assert_unknown(&output, "was not found");
}

/// Substituting for either of `a` and `b` yields cofactors that are equivalent but not identical.
const EQUIVALENT_GUARDS_SCRIPT: &str = "(declare-fun P (Int Int) Bool) (assert (P 0 0))
    (assert (forall ((a Int) (b Int))
      (=> (P a b) (or (<= b 100) (<= (- b a) 5)) (or (<= a 100) (<= (- a b) 5))
          (P (mod (+ a 1) 3) (mod (+ b 1) 4)))))
    (assert (not (P 0 7))) (check-sat) (get-info :reason-unknown)";

#[test]
fn reduces_node_count_with_semantic_merging() {
    let [syntactic, semantic] = ["syntactic", "semantic"].map(|mode| ["--count", "--merge", mode]);
    assert_eq!(get_statistic(&syntactic, EQUIVALENT_GUARDS_SCRIPT, "solver-calls"), 0);
    assert!(get_statistic(&semantic, EQUIVALENT_GUARDS_SCRIPT, "semantic-merges") > 0);
    let count_nodes =
        |options: &[&str]| get_statistic(options, EQUIVALENT_GUARDS_SCRIPT, "relation-nodes");
    assert!(count_nodes(&semantic) < count_nodes(&syntactic));
    for options in [syntactic, semantic] {
        assert!(run_diagram_engine(&options, EQUIVALENT_GUARDS_SCRIPT).starts_with("(P 12)"));
    }
}

#[test]
fn rejects_invariant_from_unsound_semantic_merging() {
    let unsound_solver =
        "sh -c 'while read line; do case $line in *check-sat*) echo unsat;; esac; done'";
    let script = EQUIVALENT_GUARDS_SCRIPT.replace("(P 0 7)", "(P 2 3)");
    let output = run_diagram_engine(&["--merge", "semantic", "--solver", unsound_solver], &script);
    assert!(output.starts_with("unknown") && output.contains("not closed"), "{output}");
}

#[test]
fn reports_nonlinear_clause_as_unsupported() {
    let script = "(declare-fun P (Int) Bool) (assert (P 1)) (assert (not (P 0)))
        (assert (forall ((a Int) (b Int)) (=> (P a) (P b) (P (+ a b))))) (check-sat) (get-info :reason-unknown)";
    assert_unknown(&run_diagram_engine(&[], script), "several predicates");
}
