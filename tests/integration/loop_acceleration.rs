//! The `concolic`, `trl` and `pdkind` engines in isolation. `--validate` checks each witness against
//! the original clauses.

use fastrand::Rng;

use crate::support::{build_horn_script, get_responses, parse_statistic, run_sathorn};

/// Raises the limit on the counterexample length above every length in these tests.
const UNLIMITED_STEPS_OPTION: &str = "--max-steps=9000000000000";

fn run_engine(engine: &str, extra_options: &[&str], script: &str) -> String {
    get_responses(
        &[&["--engine", engine, "--validate", "--threads", "1", "--timeout", "60"], extra_options]
            .concat(),
        script,
    )
}

fn run_engine_without_step_limit(engine: &str, script: &str) -> String {
    run_engine(engine, &[UNLIMITED_STEPS_OPTION], script)
}

/// Returns a script with one predicate `P` of `arity`, its `rules`, and the query `error_condition`.
fn build_loop_script(sort: &str, arity: usize, rules: &[&str], error_condition: &str) -> String {
    build_horn_script(
        sort,
        &[("P", arity)],
        &[rules, &[&format!("(=> (and {error_condition}) false)")]].concat(),
    )
}

/// Returns a loop of `length` iterations that increments `x` always, and `y` in the second half.
fn build_two_phase_script(length: u64, error_condition: &str) -> String {
    let half = length / 2;
    let step =
        format!("(=> (and (P x y) (< x {length})) (P (+ x 1) (ite (< x {half}) y (+ y 1))))");
    build_loop_script(
        "Int",
        2,
        &["(P 0 0)", &step],
        &format!("(P x y) (= x {length}) {error_condition}"),
    )
}

#[test]
fn checks_billion_step_counterexample_in_bounded_memory() {
    let script = build_two_phase_script(1_000_000_000, "(= y 500000000)");
    let options = ["--memory", "200", "--max-steps", "2000000000"];
    assert_eq!(run_engine("concolic", &options, &script), "unsat");
    let proof_output =
        run_sathorn(&[&["--engine", "concolic"], &options[..]].concat(), script + "(get-proof)")
            .stdout;
    assert!(
        proof_output.starts_with("unsat\n(error") && proof_output.contains("memout"),
        "{proof_output}"
    );
}

#[test]
fn returns_unknown_when_counterexample_exceeds_max_steps() {
    let script =
        build_two_phase_script(1_000_000_000, "(= y 500000000)") + "(get-info :reason-unknown)";
    for engine in ["concolic", "auto"] {
        let output = run_engine(engine, &["--rlimit", "100000"], &script);
        assert!(output.starts_with("unknown") && output.contains("1000000002 steps"), "{output}");
    }
}

#[test]
fn expands_accelerated_loop_in_proof() {
    let proof = run_engine("concolic", &["--proof"], &build_two_phase_script(1000, "(= y 500)"));
    let facts =
        proof.lines().filter_map(|line| Some(line.split_once(" (P ")?.1.trim_end_matches(')')));
    let facts: Vec<&str> = facts
        .filter(|arguments| arguments.chars().all(|c| c == ' ' || c.is_ascii_digit()))
        .collect();
    let expected: Vec<String> = (0..=1000).map(|x| format!("{x} {}", (x - 500).max(0))).collect();
    assert_eq!(facts[facts.len() - expected.len()..], expected);
}

#[test]
fn reconstructs_sliced_arguments_in_accelerated_loop() {
    for (iteration_count, update) in
        [(1 << 40, "(+ y 7)"), (1 << 40, "x"), (1 << 40, "y"), (500_u64, "(+ y x)")]
    {
        let step = format!("(=> (P x y) (P (+ x 1) {update}))");
        let script = build_loop_script(
            "Int",
            2,
            &["(P 0 3)", &step],
            &format!("(P x y) (= x {iteration_count})"),
        );
        assert_eq!(run_engine_without_step_limit("concolic", &script), "unsat", "{update}");
    }
}

#[test]
fn chooses_input_that_satisfies_later_guard() {
    let clauses = [
        "(=> (> n 0) (Up 0 0 n))",
        "(=> (and (Up x y n) (distinct x n)) (Up (+ x 1) (+ y 3) n))",
        "(=> (Up n y n) (Down y 0))",
        "(=> (and (Down y z) (> y 1)) (Down (- y 2) (+ z 1)))",
        "(=> (Down 1 30000001) false)",
    ];
    let script = build_horn_script("Int", &[("Up", 3), ("Down", 2)], &clauses);
    assert_eq!(run_engine_without_step_limit("concolic", &script), "unsat");
}

#[test]
fn accelerates_real_and_bit_vector_loops() {
    let step = "(=> (P x y) (P (+ x 0.25) (- y 1.0)))";
    let real_script =
        build_loop_script("Real", 2, &["(P 0.0 0.0)", step], "(P x y) (= x 1000000.5)");
    assert_eq!(run_engine_without_step_limit("concolic", &real_script), "unsat");
    let step = "(=> (and (P x) (bvsge x #x00000000)) (P (bvadd x #x00000003)))";
    let overflow_script = build_loop_script(
        "(_ BitVec 32)",
        1,
        &["(P #x00000000)", step],
        "(P x) (bvslt x #x00000000)",
    );
    assert_eq!(
        run_engine("concolic", &["--view", "integers", UNLIMITED_STEPS_OPTION], &overflow_script),
        "unsat"
    );
}

/// Returns the clause of a loop with `length` iterations and random guards and strides, and the
/// final values of `y` and `z`.
fn generate_random_loop(rng: &mut Rng, length: i64) -> (String, [i64; 2]) {
    let updates = ["y", "z"].map(|name| {
        let guard_kind = rng.u8(..4);
        let limit = rng.i64(1..length);
        let modulus = rng.i64(2..5);
        let guard = match guard_kind {
            0 => format!("(< x {limit})"),
            1 => format!("(distinct x {limit})"),
            2 => format!("(= (mod x {modulus}) 1)"),
            _ => format!("(< (div x {modulus}) {})", limit / 4),
        };
        let evaluate_guard = |x: i64| {
            [x < limit, x != limit, x % modulus == 1, x / modulus < limit / 4][guard_kind as usize]
        };
        let strides = [rng.i64(0..3), rng.i64(0..4)];
        let total = (0..length).map(|x| strides[usize::from(evaluate_guard(x))]).sum();
        (format!("(+ {name} (ite {guard} {} {}))", strides[1], strides[0]), total)
    });
    let [(y_update, y_total), (z_update, z_total)] = updates;
    (
        format!("(=> (and (P x y z) (< x {length})) (P (+ x 1) {y_update} {z_update}))"),
        [y_total, z_total],
    )
}

#[test]
fn matches_concrete_execution_on_random_loops() {
    let mut trl_solved_count = 0;
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let length = rng.i64(300..3000);
        let (step, [y, z]) = generate_random_loop(rng, length);
        let is_safe = seed % 2 == 0;
        let (query_operator, expected) = if is_safe { ("not", "sat") } else { ("and", "unsat") };
        let error_condition =
            format!("(P {length} y z) ({query_operator} (and (= y {y}) (= z {z})))");
        let script = build_loop_script("Int", 3, &["(P 0 0 0)", &step], &error_condition);
        assert_eq!(run_engine_without_step_limit("concolic", &script), expected, "{script}");
        let script = script + "(get-info :reason-unknown)";
        let trl_output = run_engine("trl", &["--rlimit", "50000"], &script);
        if trl_output.starts_with(expected) {
            trl_solved_count += 1;
        } else {
            assert!(
                trl_output.starts_with("unknown") && !trl_output.contains("fault"),
                "{trl_output}{script}"
            );
        }
    }
    assert!(trl_solved_count >= 3, "trl solved only {trl_solved_count} of 12 systems");
}

#[test]
fn learns_transitive_relations_of_nested_loops() {
    let solve_nested_loops = |error_condition| {
        let clauses = [
            "(Outer 0 0)",
            "(=> (and (Outer x y) (>= n 0)) (Inner x y n))",
            "(=> (and (Inner x y n) (> n 0)) (Inner (+ x 2) (+ y 4) (- n 1)))",
            "(=> (Inner x y 0) (Outer (+ x 2) (+ y 5)))",
            error_condition,
        ];
        run_engine(
            "trl",
            &["--skip", "inline"],
            &build_horn_script("Int", &[("Outer", 2), ("Inner", 3)], &clauses),
        )
    };
    assert_eq!(solve_nested_loops("(=> (Outer x y) (and (>= y (* 2 x)) (= (mod x 2) 0)))"), "sat");
    assert_eq!(solve_nested_loops("(=> (Outer x y) (> y 0))"), "unsat");
}

#[test]
fn retries_trl_with_loop_context() {
    let rules = ["(=> (> y 0) (P 0 y))", "(=> (P x y) (P (+ x y) y))"];
    let script =
        build_loop_script("Int", 2, &rules, "(P x y) (< x 0)") + "(get-info :all-statistics)";
    let output = run_engine_without_step_limit("trl", &script);
    assert!(output.starts_with("sat"), "{output}");
    assert_eq!(parse_statistic(&output, "trl-attempts"), 2);
}

/// Returns a loop that rotates `a`, `b` and `c`, and accumulates the differences of `a` in `x`.
fn build_rotation_script(error_condition: &str) -> String {
    let rules = ["(P 1.0 2.0 3.0 0.0)", "(=> (P a b c x) (P b c a (+ x (- b a))))"];
    build_loop_script("Real", 4, &rules, &format!("(P a b c x) {error_condition}"))
}

#[test]
fn strengthens_non_k_inductive_property_with_pdkind() {
    let rules = [
        "(P 0.0 0.0 0.0 0.0)",
        "(=> (and (P a b c x) (< 0.0 n 1.0)) (P (+ b n) (+ a n) c (+ x (* 2.0 n))))",
        "(=> (and (P a b c x) (< (+ a b) x)) (P a b 1.0 x))",
    ];
    assert_eq!(
        run_engine_without_step_limit(
            "pdkind",
            &build_loop_script("Real", 4, &rules, "(P a b c x) (> c 0.0)")
        ),
        "sat"
    );
    assert_eq!(
        run_engine_without_step_limit(
            "pdkind",
            &build_loop_script("Real", 4, &rules, "(P a b c x) (> a 4.0)")
        ),
        "unsat"
    );
}

#[test]
fn computes_exact_images_with_pdkind() {
    assert_eq!(run_engine_without_step_limit("pdkind", &build_rotation_script("(> x 2.0)")), "sat");
    assert_eq!(
        run_engine_without_step_limit("pdkind", &build_rotation_script("(> x 1.0)")),
        "unsat"
    );
}
