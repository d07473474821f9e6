//! The effect of each preprocessing pass, and the back-translation of witnesses through it.

use crate::support::{create_command, get_responses, parse_statistic, run_command, run_sathorn};

/// Returns the `--stats` value `name` for the preprocessed `clauses`.
fn get_statistic(name: &str, options: &[&str], clauses: &str) -> u64 {
    let stderr =
        run_sathorn(&[&["--stats"], options].concat(), format!("{clauses}(check-sat)")).stderr;
    parse_statistic(&stderr, name)
}

/// Returns the verdict and the witness, which an external solver validates on `clauses`.
fn get_validated_witness(options: &[&str], clauses: &str) -> String {
    let options = [&["--validate", "--model", "--proof"], options].concat();
    get_responses(&options, &format!("{clauses}(check-sat)"))
}

/// Returns the verdict and the witness, computed without an external solver.
fn get_witness_without_solver(clauses: &str) -> String {
    let mut command = create_command();
    command.args(["--model", "--proof", "--solver", "no-such-solver"]);
    run_command(command.write_stdin(format!("{clauses}(check-sat)"))).stdout
}

/// Asserts that `build_clauses(safe_argument)` has a quantifier-free model, and that
/// `build_clauses(unsafe_argument)` has a proof that contains `expected_fact`.
fn assert_witnesses(
    build_clauses: impl Fn(&str) -> String,
    safe_argument: &str,
    unsafe_argument: &str,
    expected_fact: &str,
) {
    let model = get_validated_witness(&[], &build_clauses(safe_argument));
    assert!(
        model.starts_with("sat") && !model.contains("exists") && !model.contains("forall"),
        "{model}"
    );
    let proof = get_validated_witness(&[], &build_clauses(unsafe_argument));
    assert!(proof.starts_with("unsat") && proof.contains(expected_fact), "{proof}");
}

/// Returns a predicate over a counter from 0 to 5, a running sum, the constant 7 and a copy of the
/// counter, with the query condition `query_argument`.
fn build_counter_clauses(query_argument: &str) -> String {
    format!(
        "(declare-fun P (Int Int Int Int) Bool)
         (assert (P 0 0 7 0))
         (assert (forall ((i Int) (total Int) (c Int) (j Int))
           (=> (and (P i total c j) (< i 5)) (P (+ i 1) (+ total i) c (+ j 1)))))
         (assert (forall ((i Int) (total Int) (c Int) (j Int)) (not (and (P i total c j) {query_argument}))))"
    )
}

#[test]
fn slices_argument_that_no_constraint_reads() {
    let clauses = build_counter_clauses("(> (+ i j) (+ c 3))");
    assert_eq!(get_statistic("arguments", &["--skip", "constants,slice"], &clauses), 4);
    assert_eq!(get_statistic("arguments", &["--skip", "constants"], &clauses), 3);
    assert_witnesses(build_counter_clauses, "(> i 5)", "(= i 5)", "(P 5 10 7 5)");
}

#[test]
fn removes_constant_and_duplicate_arguments() {
    let query_argument = "(> (+ i j) (+ c 3))";
    assert_eq!(
        get_statistic("arguments", &["--skip", "slice"], &build_counter_clauses(query_argument)),
        2
    );
    assert_witnesses(build_counter_clauses, query_argument, "(> (+ i j) c)", "(P 4 6 7 4)");
}

#[test]
fn prunes_underivable_and_irrelevant_predicates() {
    let build_clauses = |query_argument: &str| {
        build_counter_clauses(query_argument)
            + "(declare-fun Never (Int) Bool) (declare-fun Unasked (Int) Bool)
               (assert (forall ((x Int)) (=> (Never x) (and (Never (+ x 1)) (P x x x x)))))
               (assert (forall ((x Int)) (=> (P x x x x) (Unasked x))))
               (assert (forall ((x Int)) (=> (Unasked x) (Unasked (- x 1)))))"
    };
    assert_eq!(get_statistic("predicates", &[], &build_clauses("(> i 5)")), 1);
    assert_eq!(
        get_statistic("predicates", &["--skip", "prune,constants"], &build_clauses("(> i 5)")),
        3
    );
    assert_witnesses(build_clauses, "(> i 5)", "(= i 2)", "(P 2 1 7 2)");
}

#[test]
fn flattens_records_before_slicing() {
    let build_clauses = |query_argument: &str| {
        format!(
            "(declare-datatype In ((in (a Int) (b Int))))
             (declare-datatype Out ((out (inner In) (c Int))))
             (declare-fun P (Out) Bool)
             (assert (P (out (in 0 1) 2)))
             (assert (forall ((o Out) (n Out)) (=> (and (P o)
               (= n (ite (< (a (inner o)) 3) (out (in (+ (a (inner o)) 1) (c o)) (b (inner o))) o)))
               (P n))))
             (assert (forall ((o Out)) (not (and (P o) ({query_argument} (a (inner o)) 3)))))"
        )
    };
    assert_eq!(get_statistic("arguments", &["--skip", "slice"], &build_clauses(">")), 3);
    assert_eq!(get_statistic("arguments", &[], &build_clauses(">")), 1);
    assert_witnesses(build_clauses, ">", "=", "(P (out (in 3 2) 1))");
}

/// Returns a transition system with the predicates `init`, `trans` and `bad`.
/// `transition_clauses` define `trans`, and `query_argument` defines `bad`.
fn build_transition_system(transition_clauses: &str, query_argument: &str) -> String {
    format!(
        "(declare-fun init (Int) Bool) (declare-fun trans (Int Int) Bool)
         (declare-fun bad (Int) Bool) (declare-fun Inv (Int) Bool)
         (assert (init 0)) (assert (init 1))
         {transition_clauses}
         (assert (forall ((x Int)) (= (bad x) {query_argument})))
         (assert (forall ((x Int)) (=> (init x) (Inv x))))
         (assert (forall ((x Int) (y Int)) (=> (and (Inv x) (trans x y)) (Inv y))))
         (assert (forall ((x Int)) (not (and (Inv x) (bad x)))))"
    )
}

const TRANSITION_ENCODINGS: [&str; 3] = [
    "(assert (forall ((x Int) (y Int))
       (= (trans x y) (or (and (< x 6) (= y (+ x 2))) (and (= x 7) (= y 0))))))",
    "(assert (forall ((x Int)) (=> (< x 6) (trans x (+ x 2))))) (assert (trans 7 0))",
    "(assert (forall ((x Int) (y Int) (choice Int)) (=> (and (<= 0 choice 1)
       (=> (= choice 0) (and (< x 6) (= y (+ x 2)))) (=> (= choice 1) (and (= x 7) (= y 0))))
       (trans x y))))",
];

#[test]
fn inlines_init_trans_and_bad_without_external_solver() {
    for transition_clauses in TRANSITION_ENCODINGS {
        let build_clauses =
            |query_argument: &str| build_transition_system(transition_clauses, query_argument);
        assert_eq!(
            get_statistic("nonlinear-clauses", &["--skip", "inline"], &build_clauses("(> x 7)")),
            2
        );
        assert_eq!(get_statistic("nonlinear-clauses", &[], &build_clauses("(> x 7)")), 0);
        let model = get_witness_without_solver(&build_clauses("(> x 7)"));
        assert!(
            model.starts_with("sat") && !model.contains("exists") && !model.contains("forall"),
            "{model}"
        );
        let proof = get_witness_without_solver(&build_clauses("(> x 6)"));
        assert!(proof.starts_with("unsat") && proof.contains("(trans 5 7)"), "{proof}");
        assert_witnesses(build_clauses, "(> x 7)", "(> x 6)", "(Inv 7)");
    }
}

#[test]
fn counts_facts_of_inlined_predicates() {
    let script = "(declare-fun step (Int Int) Bool) (declare-fun Inv (Int) Bool)
        (assert (forall ((x Int)) (=> (<= 0 x 9) (step x (+ x 2)))))
        (assert (Inv 0))
        (assert (forall ((x Int) (y Int)) (=> (and (Inv x) (step x y)) (Inv y))))
        (check-sat)";
    assert_eq!(get_responses(&["--count"], script), "(step 10)\n(Inv 6)");
}

#[test]
fn interpolates_predicate_used_twice_in_body() {
    // Substitution eliminates the local variables of neither the definition nor the use of `Sum`.
    let build_clauses = |query_argument: &str| {
        format!(
            "(declare-fun Sum (Int) Bool)
             (assert (forall ((a Int) (b Int)) (=> (and (> a b) (> b 0)) (Sum (+ (* 2 a) (* 3 b))))))
             (assert (forall ((x Int) (y Int)) (not (and (Sum x) (Sum y) (< (+ x (* 2 y)) {query_argument})))))"
        )
    };
    assert_witnesses(build_clauses, "21", "22", "(Sum 7)");
}

#[test]
fn restores_merged_clauses_in_proof() {
    let build_clauses = |query_argument: &str| {
        format!(
            "(declare-fun P (Int Int) Bool) (declare-fun Q (Int Int) Bool)
             (assert (forall ((x Int)) (=> (> x 99) (P x 0))))
             (assert (forall ((x Int) (y Int)) (=> (and (P x y) (= y 0)) (Q (+ x 1) 1))))
             (assert (forall ((x Int) (y Int)) (=> (and (P x y) (= y 1)) (Q (+ x 10) 2))))
             (assert (forall ((x Int) (y Int)) (=> (and (P x y) (= y 2)) (Q (- x 5) 3))))
             (assert (forall ((x Int) (y Int)) (=> (Q x y) (P x y))))
             (assert (forall ((x Int)) (not (and (P x 3) (< x {query_argument})))))"
        )
    };
    assert_witnesses(build_clauses, "106", "107", "(Q 111 2)");
}

#[test]
fn shares_subproofs_in_deep_call_tree() {
    let mut clauses = String::from("(declare-fun P0 (Int) Bool) (assert (P0 1))");
    for level in 1..=60 {
        let callee_level = level - 1;
        clauses += &format!(
            "(declare-fun P{level} (Int) Bool) (assert (forall ((x Int) (y Int))
               (=> (and (P{callee_level} x) (P{callee_level} y)) (P{level} (+ x y)))))"
        );
    }
    let proof =
        get_validated_witness(&[], &(clauses + "(assert (forall ((x Int)) (not (P60 x))))"));
    assert!(proof.contains(&format!("(P60 {})", 1u64 << 60)), "{proof}");
    assert_eq!(proof.matches("hyper-res").count(), 62);
}

#[test]
fn inlines_long_predicate_chain() {
    let build_clauses = |query_argument: &str| {
        let format_predicate = |n: usize| {
            format!(
                "(declare-fun P{} (Int) Bool)
                 (assert (forall ((x Int)) (=> (P{n} x) (P{0} (+ x 1)))))",
                n + 1
            )
        };
        let predicates: String = (0..1000).map(format_predicate).collect();
        format!(
            "(declare-fun P0 (Int) Bool) (assert (P0 0)) {predicates} (assert (not (P1000 {query_argument})))"
        )
    };
    assert_eq!(get_statistic("predicates", &[], &build_clauses("1000")), 0);
    assert_witnesses(build_clauses, "999", "1000", "(P500 500)");
}

#[test]
fn builds_small_model_for_branch_chain() {
    let mut clauses =
        String::from("(declare-fun P0 (Int) Bool) (assert (forall ((x Int)) (=> (> x 0) (P0 x))))");
    for level in 0..24 {
        let next_level = level + 1;
        let step = 3u64.pow(level);
        clauses += &format!(
            "(declare-fun P{next_level} (Int) Bool) (assert (forall ((x Int))
               (=> (P{level} x) (and (P{next_level} (+ x {step})) (P{next_level} (* 2 x))))))"
        );
    }
    let model =
        get_validated_witness(&[], &(clauses + "(assert (forall ((x Int)) (=> (P24 x) (> x 0))))"));
    assert!(model.starts_with("sat") && model.len() < 200_000, "{}", model.len());
}

#[test]
fn linearizes_product_with_constant_ite() {
    let build_clauses = |query_argument: &str| {
        format!(
            "(declare-fun P (Int Bool) Bool)
             (assert (forall ((x Int)) (=> (> x 4) (P x true))))
             (assert (forall ((x Int) (up Bool)) (=> (P x up)
               (P (div (* x (ite up 4 3)) (ite up 2 3)) (not up)))))
             (assert (forall ((x Int)) (not (and (P x false) (< x {query_argument})))))"
        )
    };
    assert_witnesses(build_clauses, "10", "11", "(P 10 false)");
}

#[test]
fn eliminates_local_variables_without_external_solver() {
    let build_clauses = |query_argument: &str| {
        format!(
            "(declare-fun P (Int) Bool)
             (assert (forall ((a (Array Int Int)) (gas Int))
               (=> (and (> gas 20) (distinct gas 21) (= (select a 0) 3) (< 0 (select a 1) 256)
                        (> (select a 2) (select a 0)))
                   (P 4))))
             (assert (not (P {query_argument})))"
        )
    };
    assert!(get_witness_without_solver(&build_clauses("4")).starts_with("unsat"));
    assert_witnesses(build_clauses, "5", "4", "(P 4)");
}

#[test]
fn eliminates_universal_constraints() {
    let build_integer_clauses = |query_argument: &str| {
        format!(
            "(declare-fun Odd (Int) Bool)
             (assert (forall ((n Int)) (=> (forall ((k Int)) (distinct n (* 2 k))) (Odd n))))
             (assert (not (Odd {query_argument})))"
        )
    };
    assert_witnesses(build_integer_clauses, "6", "7", "(Odd 7)");
    let build_array_clauses = |query_argument: &str| {
        format!(
            "(declare-fun Flat ((Array Int Int)) Bool)
             (assert (forall ((a (Array Int Int)))
               (=> (forall ((k Int)) (= (select a k) 3)) (Flat a))))
             (assert (forall ((a (Array Int Int))) (not (and (Flat a) (= (select a 9) {query_argument})))))"
        )
    };
    assert_witnesses(build_array_clauses, "4", "3", "(Flat ((as const (Array Int Int)) 3))");
}
