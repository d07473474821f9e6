//! The `bmc` and `kind` engines in isolation, and the determinism of the portfolio.
//! `--validate` checks each witness against the original clauses.

use crate::support::{build_horn_script, get_responses};

fn run_engine(engine: &str, script: &str) -> String {
    get_responses(&["--engine", engine, "--validate", "--threads", "1", "--skip", "inline"], script)
}

/// Returns two sequential loops of `n` iterations, with the error condition `query` after the second.
fn build_two_loop_script(query: &str) -> String {
    let query = format!("(=> (and (Down x y n) (>= x n) {query}) false)");
    let clauses = [
        "(=> (>= n 0) (Up 0 0 n))",
        "(=> (and (Up x y n) (< x n)) (Up (+ x 1) (+ y 2) n))",
        "(=> (and (Up x y n) (>= x n)) (Down 0 y n))",
        "(=> (and (Down x y n) (< x n)) (Down (+ x 1) (- y 1) n))",
        &query,
    ];
    build_horn_script("Int", &[("Up", 3), ("Down", 3)], &clauses)
}

fn build_fibonacci_script(query: &str) -> String {
    let query = format!("(=> (and (Fib n x) {query}) false)");
    let step = "(=> (and (> n 1) (Fib (- n 1) a) (Fib (- n 2) b)) (Fib n (+ a b)))";
    build_horn_script("Int", &[("Fib", 2)], &["(=> (<= 0 n 1) (Fib n n))", step, &query])
}

#[test]
fn finds_path_through_several_predicates() {
    for engine in ["bmc", "kind"] {
        assert_eq!(run_engine(engine, &build_two_loop_script("(= y 9)")), "unsat");
    }
}

#[test]
fn finds_derivation_tree_with_bmc() {
    assert_eq!(run_engine("bmc", &build_fibonacci_script("(= x 8)")), "unsat");
}

#[test]
fn stops_bmc_when_unrolling_is_infeasible() {
    let clauses = [
        "(=> (<= 0 x 1) (P x))",
        "(=> (and (P x) (< x 9)) (P (+ x 3)))",
        "(=> (and (P x) (= x 5)) false)",
    ];
    let output = run_engine(
        "bmc",
        &(build_horn_script("Int", &[("P", 1)], &clauses) + "(get-info :reason-unknown)"),
    );
    assert!(output.starts_with("unknown") && output.contains("no counterexample"), "{output}");
}

#[test]
fn infers_equalities_and_bounds_with_k_induction() {
    assert_eq!(run_engine("kind", &build_two_loop_script("(distinct y n)")), "sat");
    assert_eq!(run_engine("kind", &build_fibonacci_script("(< x 0)")), "sat");
}

#[test]
fn partitions_loop_phases_with_k_induction() {
    let clauses = [
        "(P 0 5000)",
        "(=> (P x y) (P (+ x 1) (ite (>= x 5000) (+ y 1) y)))",
        "(=> (and (P x y) (= x 10000) (distinct x y)) false)",
    ];
    assert_eq!(run_engine("kind", &build_horn_script("Int", &[("P", 2)], &clauses)), "sat");
}

#[test]
fn infers_congruences_with_k_induction() {
    let clauses = [
        "(P 1)",
        "(=> (and (P x) (or (= y (+ x 3)) (= y (- x 3)))) (P y))",
        "(=> (and (P x) (= x 3000)) false)",
    ];
    assert_eq!(run_engine("kind", &build_horn_script("Int", &[("P", 1)], &clauses)), "sat");
}

#[test]
fn infers_bit_vector_equalities_with_k_induction() {
    let clauses = [
        "(P n (bvadd n #x0007) #x0000)",
        "(=> (P x y c) (P (bvadd x #x0003) (bvadd y #x0003) (bvadd c #x0001)))",
        "(=> (and (P x y c) (= x y)) false)",
    ];
    assert_eq!(
        run_engine("kind", &build_horn_script("(_ BitVec 16)", &[("P", 3)], &clauses)),
        "sat"
    );
}

#[test]
fn strengthens_3_inductive_property_to_inductive_model() {
    let clauses = [
        "(=> (and (distinct a 7.0) (distinct b 8.0) (distinct c 9.0)) (P a b c))",
        "(=> (P a b c) (P (- b 1.0) (- c 1.0) (+ a 2.0)))",
        "(=> (and (P a b c) (= a 7.0)) false)",
    ];
    assert_eq!(run_engine("kind", &build_horn_script("Real", &[("P", 3)], &clauses)), "sat");
}

#[test]
fn produces_deterministic_witnesses_on_one_thread() {
    let options = ["--threads", "1", "--model", "--proof"];
    let scripts = [
        build_two_loop_script("(distinct y n)"),
        build_two_loop_script("(> y 5)"),
        build_fibonacci_script("(> x 4)"),
    ];
    for (script, expected) in scripts.iter().zip(["sat\n(", "unsat\n(", "unsat\n("]) {
        let first_output = get_responses(&options, script);
        assert!(first_output.starts_with(expected), "{first_output}");
        for _ in 0..2 {
            assert_eq!(get_responses(&options, script), first_output);
        }
    }
}
