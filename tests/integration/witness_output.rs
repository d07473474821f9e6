//! Traces, shortest counterexamples, JSON reports and Graphviz output.

use serde_json::{Value, json};

use crate::support::{NONTERMINATING_SCRIPT, get_responses, read_example, run_sathorn};

const COUNTER_SCRIPT: &str = "(set-logic HORN) (declare-fun Inv (Int Bool) Bool)
(assert (! (Inv 0 false) :named start))
(assert (forall ((x Int) (on Bool) (by Int))
  (=> (and (Inv x on) on (< x 4) (= by 2)) (Inv (+ x by) on))))
(assert (! (forall ((x Int) (on Bool)) (=> (and (Inv x on) (not on)) (Inv x true))) :named switch))
(assert (! (forall ((x Int) (on Bool)) (=> (Inv x on) (< x 4))) :named small))
(check-sat)";

const EXPECTED_TABLE: &str = "unsat
step  clause  predicate  changes
0     start   Inv        x = 0, on = false
1     switch  Inv        on = true
2     line 3  Inv        x = 2  (with by = 2)
3     line 3  Inv        x = 4  (with by = 2)
4     small   false";

fn get_json_report(options: &[&str], script: &str) -> Value {
    serde_json::from_str(&get_responses(&[&["--json"], options].concat(), script)).unwrap()
}

/// Returns the number of steps on the longest path of the derivation in `report`.
fn compute_trace_height(report: &Value) -> usize {
    let mut heights: Vec<usize> = Vec::new();
    for step in report["trace"].as_array().unwrap_or_else(|| panic!("{report}")) {
        let premises = step["premises"].as_array().unwrap().iter();
        let max_premise_height =
            premises.map(|premise| heights[premise.as_u64().unwrap() as usize]).max();
        heights.push(1 + max_premise_height.unwrap_or(0));
    }
    heights[heights.len() - 1]
}

#[test]
fn prints_same_trace_table_with_every_engine() {
    for engine in ["auto", "diagram", "bmc", "kind", "pdr"] {
        assert_eq!(
            get_responses(&["--trace", "--engine", engine], COUNTER_SCRIPT),
            EXPECTED_TABLE,
            "{engine}"
        );
    }
    assert_eq!(get_responses(&[], &format!("{COUNTER_SCRIPT} (get-trace)")), EXPECTED_TABLE);
}

#[test]
fn prints_no_trace_for_safe_system() {
    let script = COUNTER_SCRIPT.replace("(< x 4)))", "(< x 5)))");
    assert_eq!(get_responses(&["--trace"], &script), "sat");
    assert!(run_sathorn(&[], format!("{script} (get-trace)")).stdout.contains("there is no trace"));
}

#[test]
fn tracks_clause_labels_across_scopes_and_queries() {
    let script = "(declare-rel P (Int)) (declare-var n Int)
        (push) (assert (! (P 5) :named gone)) (assert (P 6)) (pop)
        (rule (P 1)) (rule (=> (P 1) (P 2)) second)
        (assert (forall ((m Int)) (! (=> (and (P m) (= m 2)) (P 3)) :named third)))
        (query (and (P n) (> n 2)))";
    let report = get_json_report(&[], script);
    assert_eq!(report["verdict"], "sat");
    let steps = report["trace"].as_array().unwrap();
    let labels: Vec<_> = steps.iter().map(|step| json!([step["label"], step["line"]])).collect();
    assert_eq!(
        labels,
        [json!([null, 3]), json!(["second", 3]), json!(["third", 4]), json!([null, 5])]
    );
}

#[test]
fn prints_nonlinear_derivation_as_tree() {
    let script = "(set-logic HORN) (declare-fun Leaf (Int) Bool) (declare-fun Pair (Int) Bool)
        (declare-fun Sum (Int) Bool)
        (assert (! (and (Leaf 1) (Leaf 2)) :named leaf))
        (assert (! (=> (Leaf 2) (Pair 4)) :named pair))
        (assert (! (Sum 0) :named zero))
        (assert (! (forall ((s Int)) (=> (and (Leaf 1) (Sum s) (= s 0)) (Sum 1))) :named one))
        (assert (! (forall ((p Int)) (=> (and (Sum 1) (Pair p)) (Sum (+ p 1)))) :named more))
        (assert (! (not (Sum 5)) :named five)) (check-sat)";
    let table = get_responses(&["--trace"], script);
    let rows: Vec<&str> = table.lines().collect();
    let expected_rows = [
        "unsat",
        "step  clause  from  predicate  changes",
        "0     zero          Sum        s = 0",
        "1     leaf          ├ Leaf     x!0 = 1",
        "2     one     1 0   Sum        s = 1",
        "3     leaf          │ Leaf     x!0 = 2",
        "4     pair    3     ├ Pair     p = 4",
        "5     more    2 4   Sum        s = 5",
        "6     five    5     false",
    ];
    assert_eq!(rows, expected_rows, "{table}");
}

#[test]
fn prints_long_trace_without_growing_indentation() {
    let script = "(set-logic HORN) (declare-fun Inv (Int) Bool) (declare-fun Next (Int Int) Bool)
        (assert (Inv 0)) (assert (forall ((a Int)) (=> (< a 3000) (Next a (+ a 1)))))
        (assert (forall ((x Int) (y Int)) (=> (and (Next x y) (Inv x)) (Inv y))))
        (assert (not (Inv 3000))) (check-sat)";
    let table = get_responses(&["--trace", "--engine", "diagram"], script);
    assert_eq!(table.lines().count(), 2 + 6002);
    assert!(table.lines().all(|line| line.len() < 70));
    let dot_graph = get_responses(&["--dot", "trace", "--engine", "diagram"], script);
    assert!(
        dot_graph.contains("6001: false") && dot_graph.contains("first 5802 steps are omitted")
    );
    assert!(dot_graph.lines().count() < 700);
}

/// Uses random ground clauses. A naive fixed-point iteration computes the minimum derivation height.
#[test]
fn finds_counterexample_of_minimum_height() {
    let mut unsafe_count = 0;
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let max_body_size = 1 + seed as usize % 2;
        let format_fact = |index: usize| format!("(P{} {})", index % 5, index / 5);
        let mut script = String::from("(set-logic HORN)");
        for index in 0..5 {
            script += &format!("(declare-fun P{index} (Int) Bool)");
        }
        let mut clauses = vec![(vec![], 0)];
        for _ in 0..36 {
            let head = rng.usize(1..12);
            let premise_range = head.saturating_sub(4)..(head + 2).min(12);
            let body = (0..rng.usize(1..=max_body_size)).map(|_| rng.usize(premise_range.clone()));
            clauses.push((body.collect(), head));
        }
        for (body, head) in &clauses {
            let body: String = body.iter().map(|&premise| format_fact(premise)).collect();
            script += &format!("(assert (=> (and true {body}) {}))", format_fact(*head));
        }
        script += &format!("(assert (not {})) (check-sat)", format_fact(11));
        let mut derived_facts: Vec<usize> = Vec::new();
        let min_height = (2..15).find(|_| {
            let enabled_clauses = clauses
                .iter()
                .filter(|(body, _)| body.iter().all(|premise| derived_facts.contains(premise)));
            derived_facts = enabled_clauses.map(|&(_, head)| head).collect();
            derived_facts.contains(&11)
        });
        let Some(min_height) = min_height else { continue };
        unsafe_count += 1;
        for engine in if max_body_size == 1 { ["diagram", "bmc"] } else { ["auto", "pdr"] } {
            let report = get_json_report(&["--shortest", "--engine", engine], &script);
            assert_eq!(compute_trace_height(&report), min_height, "{engine} {script}");
        }
    }
    assert!(unsafe_count >= 15, "only {unsafe_count} of the systems are unsafe");
}

#[test]
fn finds_shortest_counterexample_through_auxiliary_predicates() {
    let report =
        get_json_report(&["--shortest", "--engine", "diagram"], &read_example("init-trans-bad"));
    // Init, the first state, six transitions and the query.
    assert_eq!(compute_trace_height(&report), 9);
    assert_eq!(get_responses(&["--shortest"], &read_example("loop-invariant")), "sat");
}

#[test]
fn reports_trace_counts_and_unknown_as_json() {
    let report = get_json_report(&[], COUNTER_SCRIPT);
    assert_eq!(report["verdict"], "unsat");
    let step = json!({"label": null, "line": 3, "premises": [1], "predicate": "Inv",
        "arguments": {"x": "2", "on": "true"}, "inputs": {"by": "2"}});
    assert_eq!(report["trace"][2], step);
    assert!(report["model"].is_null() && report["statistics"]["work"].is_u64());

    let report = get_json_report(&["--count"], COUNTER_SCRIPT);
    assert_eq!((&report["verdict"], &report["counts"]), (&Value::Null, &json!({"Inv": "4"})));

    let report =
        get_json_report(&["--timeout", "0.3"], &format!("{NONTERMINATING_SCRIPT} (check-sat)"));
    assert_eq!((&report["verdict"], &report["reason"]), (&json!("unknown"), &json!("timeout")));
}

#[test]
fn renames_json_parameter_that_shadows_constructor() {
    let sorts = "(declare-datatype Colour ((red) (green) (blue)))";
    let clauses = "(assert (P red 0)) (assert (P green 1))
        (assert (forall ((red Colour) (|a b| Int)) (=> (and (P red |a b|) (< |a b| 0)) (P red 7))))
        (assert (not (P blue 0))) (assert (not (P green 0))) (check-sat)";
    let script = format!("{sorts} (declare-fun P (Colour Int) Bool) {clauses}");
    let report = get_json_report(&["--engine", "diagram"], &script);
    let definition = &report["model"][0];
    assert_eq!(definition["parameters"][1], json!({"name": "a b", "sort": "Int"}));
    let [first_parameter, formula] = [&definition["parameters"][0]["name"], &definition["formula"]]
        .map(|value| value.as_str().unwrap());
    let model = format!("(define-fun P (({first_parameter} Colour) (|a b| Int)) Bool {formula})");
    assert_eq!(get_responses(&[], &format!("{sorts} {model} {clauses}")), "sat");
}

#[test]
fn prints_escaped_dot_graph_instead_of_verdict() {
    let script = COUNTER_SCRIPT.replace("switch", "|say \"on\" & go|") + "(get-model)";
    let clauses = get_responses(&["--dot", "clauses"], &script);
    assert!(clauses.starts_with("digraph {") && clauses.ends_with('}'));
    assert!(clauses.contains(r#"n0 [label="Inv\nx, on"]"#), "{clauses}");
    assert!(clauses.contains(r#"n0 -> n0 [label=" line 3, say \"on\" &amp; go"]"#), "{clauses}");
    let trace = get_responses(&["--dot", "trace"], &script);
    assert!(trace.contains(r#"n1 -> n2 [label=" line 3 (with by = 2)"]"#), "{trace}");
    let safe_output = get_responses(&["--dot", "trace"], &read_example("race-counter-locked"));
    assert!(safe_output.starts_with("digraph {") && safe_output.contains("There is no trace"));
    assert_eq!(run_sathorn(&["--dot", "trace", "--json"], COUNTER_SCRIPT).exit_code, 2);
}

#[test]
fn finds_data_race_after_three_transitions() {
    let report = get_json_report(&["--shortest"], &read_example("race-counter"));
    assert_eq!((compute_trace_height(&report), &report["trace"][4]["label"]), (5, &json!("race")));
}

#[test]
fn detects_data_race_without_message_synchronization() {
    for monitor in ["happens-before", "hybrid"] {
        let script = read_example(&format!("race-message-{monitor}"));
        let racy_script = script.replace("(ite (= c 3) Receive", "(ite (= c 3) Write");
        assert_eq!(
            [get_responses(&[], &script), get_responses(&[], &racy_script)],
            ["sat", "unsat"],
            "{monitor}"
        );
    }
}
