//! Systems for which PDR needs more than inductive generalization by dropping literals.

use crate::support::get_responses;

fn get_validated_verdict(clauses: &str) -> String {
    let options = ["--engine", "pdr", "--validate", "--timeout", "60"];
    get_responses(&options, &format!("{clauses}(check-sat)"))
}

#[test]
fn summarizes_nested_recursive_calls() {
    for (limit, expected) in [(101, "sat"), (102, "unsat")] {
        let mccarthy = format!(
            "(declare-fun M (Int Int) Bool)
             (assert (forall ((n Int)) (=> (> n 100) (M n (- n 10)))))
             (assert (forall ((n Int) (t Int) (r Int))
               (=> (and (<= n 100) (M (+ n 11) t) (M t r)) (M n r))))
             (assert (forall ((n Int) (r Int)) (=> (and (M n r) (<= n {limit})) (= r 91))))"
        );
        assert_eq!(get_validated_verdict(&mccarthy), expected);
    }
}

#[test]
fn reuses_reach_facts_in_wide_derivation() {
    for (property, expected) in [("(= r 610)", "sat"), ("(distinct r 610)", "unsat")] {
        let fibonacci = format!(
            "(declare-fun F (Int Int) Bool)
             (assert (F 0 0)) (assert (F 1 1))
             (assert (forall ((n Int) (a Int) (b Int))
               (=> (and (> n 1) (F (- n 1) a) (F (- n 2) b)) (F n (+ a b)))))
             (assert (forall ((r Int)) (=> (F 15 r) {property})))"
        );
        assert_eq!(get_validated_verdict(&fibonacci), expected);
    }
}

#[test]
fn infers_linear_relation_between_counters() {
    let clauses = "(declare-fun P (Int Int) Bool)
        (assert (P 0 0))
        (assert (forall ((x Int) (y Int)) (=> (P x y) (P (+ x 1) (+ y 3)))))
        (assert (forall ((x Int) (y Int)) (=> (and (P x y) (>= x 1000000)) (>= y 3000000))))";
    assert_eq!(get_validated_verdict(clauses), "sat");
}

#[test]
fn infers_bounds_for_dependent_accumulators() {
    let clauses = "(declare-fun P (Int Int Int) Bool)
        (assert (P 0 0 0))
        (assert (forall ((x Int) (y Int) (z Int)) (=> (P x y z) (P (+ x 1) (+ y x) (+ z y)))))
        (assert (forall ((x Int) (y Int) (z Int)) (=> (P x y z) (>= z 0))))";
    assert_eq!(get_validated_verdict(clauses), "sat");
}
