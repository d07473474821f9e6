//! Verdicts and witnesses of inputs above the size thresholds of indexing and garbage collection.

use crate::support::{get_responses, run_sathorn};

fn join_formatted_items(count: usize, format_item: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| format_item(index) + " ").collect()
}

/// Asserts that `clauses` derive `(Goal reachable)` and not `(Goal unreachable)`, with valid witnesses.
fn assert_goal_values(options: &[&str], clauses: &str, reachable: &str, unreachable: &str) {
    for (value, expected) in [(reachable, "unsat"), (unreachable, "sat")] {
        let script =
            format!("(set-logic HORN) {clauses} (assert (not (Goal {value}))) (check-sat)");
        let output = run_sathorn(&[options, &["--validate", "--stats"]].concat(), script);
        assert_eq!(output.stdout.trim_end(), expected, "{}", output.stderr);
        assert!(!output.stderr.contains("fault"), "{}", output.stderr);
    }
}

#[test]
fn stops_at_gap_in_long_chain_of_facts() {
    let edges = join_formatted_items(300, |index| {
        format!("(assert (Edge {} {}))", index + index / 280, index + index / 280 + 1)
    });
    let clauses = format!(
        "(declare-fun Edge (Int Int) Bool) (declare-fun Goal (Int) Bool) {edges} (assert (Goal 0))
         (assert (forall ((x Int) (y Int)) (=> (and (Goal x) (Edge x y)) (Goal y))))"
    );
    assert_goal_values(&["--engine", "diagram"], &clauses, "280", "282");
}

#[test]
fn selects_each_case_of_large_enumeration() {
    let constructors = join_formatted_items(101, |index| format!("(c{index})"));
    let cases = join_formatted_items(101, |index| format!("(c{index} c{})", (index + 2) % 100));
    let clauses = format!(
        "(declare-datatype State ({constructors})) (declare-fun Goal (State) Bool) (assert (Goal c0))
         (assert (forall ((x State)) (=> (Goal x) (Goal (match x ({cases}))))))"
    );
    assert_goal_values(&["--engine", "diagram"], &clauses, "c98", "c97");
}

#[test]
fn keeps_declarations_across_garbage_collection() {
    let preamble = "(declare-fun Old (Int) Bool) (declare-rel Empty (Int)) (declare-var v Int)
        (define-fun is-old ((x Int)) Bool (and (Old x) (> x 1)))";
    let format_round = |round: usize| {
        let padding =
            join_formatted_items(100, |index| format!("(distinct v {})", 100 * round + index + 10));
        format!(
            "(declare-rel Goal ()) (rule (is-old 2)) (rule (=> (Empty v) Goal)) (query Goal)
             (rule (=> (and (is-old v) {padding}) Goal)) (query Goal)
             (reset-assertions) (declare-fun Old (Bool) Bool)"
        )
    };
    let script = format!("{preamble} {}", join_formatted_items(12, format_round));
    assert_eq!(get_responses(&[], &script), ["unsat\nsat"; 12].join("\n"));
}

#[test]
fn retracts_assumptions_before_next_command() {
    let script = "(set-logic HORN) (declare-fun P (Int) Bool) (assert (P 1))
        (check-sat-assuming ((forall ((y Int)) (=> (P y) (< y 5))) (P 2))) (get-value ((P 2)))
        (declare-fun Q (Int) Bool) (assert (forall ((y Int)) (=> (P y) (Q (+ y 1)))))
        (check-sat-assuming ((not (Q 3)))) (push) (assert (P 2))
        (check-sat-assuming ((not (Q 3)))) (get-unsat-assumptions) (pop)
        (check-sat-assuming ((not (Q 3))))";
    assert_eq!(get_responses(&[], script), "sat\n(((P 2) true))\nsat\nunsat\n((not (Q 3)))\nsat");
}

#[test]
fn inlines_wide_body_with_valid_witnesses() {
    // Odd predicates are defined by their predecessors, and `Count` is recursive.
    let definitions = join_formatted_items(80, |index| {
        let premise = if index % 2 == 1 {
            format!("(P{} (- x 1))", index - 1)
        } else {
            format!("(= x {index})")
        };
        format!(
            "(declare-fun P{index} (Int) Bool) (assert (forall ((x Int)) (=> {premise} (P{index} x))))"
        )
    });
    let variables = join_formatted_items(160, |index| format!("(x{index} Int)"));
    let atoms = join_formatted_items(160, |index| match index {
        50 => "(Count x50)".into(),
        _ => format!("(P{} x{index})", index % 80),
    });
    let clauses = format!(
        "(declare-fun Goal (Int) Bool) (declare-fun Count (Int) Bool) {definitions} (assert (Count 0))
         (assert (forall ((x Int)) (=> (and (Count x) (< x 3)) (Count (+ x 1)))))
         (assert (forall ({variables}) (=> (and {atoms}) (Goal (+ x7 x50 x159)))))"
    );
    assert_goal_values(&[], &clauses, "89", "90");
    let counts = get_responses(&["--count"], &format!("(set-logic HORN) {clauses} (check-sat)"));
    assert!(counts.starts_with("(Goal 4)\n(Count 4)\n(P0 1)"), "{counts}");
}
