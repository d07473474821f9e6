//! The predicate abstraction engine: its witnesses and its choice of predicates.

use crate::models::{Encoding, UNBOUNDED_FAMILIES};

use crate::support::{assert_unknown, build_horn_script, parse_statistic, run_sathorn};

const PREDICATE_COUNT_STATISTIC: &str = "abstract-predicates";

struct Outcome {
    responses: String,
    statistics: String,
}

impl Outcome {
    fn get_statistic(&self, name: &str) -> u64 {
        parse_statistic(&self.statistics, name)
    }
}

/// Runs `engine` deterministically on `script`. An external solver validates the witness.
fn run_engine(engine: &str, script: &str) -> Outcome {
    let options =
        ["--engine", engine, "--validate", "--stats", "--threads", "1", "--rlimit", "5000000"];
    let result = run_sathorn(&[&options[..], &["--skip", "inline,slice"]].concat(), script);
    assert!(!result.stderr.contains("fault"), "{}\n{script}", result.stderr);
    Outcome { responses: result.stdout.trim_end().into(), statistics: result.stderr }
}

fn run_abstraction_engine(script: &str) -> Outcome {
    run_engine("abstraction", script)
}

fn build_family_script(name: &str, size: usize) -> String {
    let family = UNBOUNDED_FAMILIES.iter().find(|family| family.name == name).unwrap();
    (family.build_model)(size).generate_script(Encoding::Events, false)
}

#[test]
fn solves_unbounded_families_in_every_encoding() {
    for family in UNBOUNDED_FAMILIES {
        for encoding in [Encoding::Events, Encoding::Disjunction, Encoding::Scheduler] {
            for (has_bug, expected) in [(false, "sat"), (true, "unsat")] {
                let script = (family.build_model)(2).generate_script(encoding, has_bug);
                assert_eq!(
                    run_abstraction_engine(&script).responses,
                    expected,
                    "{} {encoding:?}",
                    family.name
                );
            }
        }
    }
}

#[test]
fn proves_ticket_lock_with_quadratic_predicate_count() {
    let outcome = run_abstraction_engine(&build_family_script("ticket-lock", 6));
    assert_eq!(outcome.responses, "sat");
    assert!(
        (15..=60).contains(&outcome.get_statistic(PREDICATE_COUNT_STATISTIC)),
        "{}",
        outcome.statistics
    );
}

#[test]
fn refutes_fischer_protocol_with_short_delay() {
    assert_eq!(
        run_abstraction_engine(&build_family_script("fischer", 2).replace("2.0", "1.0")).responses,
        "unsat"
    );
}

#[test]
fn tracks_no_predicate_for_irrelevant_variable() {
    let clauses = [
        "(P 0 n)",
        "(=> (P 0 x) (> x 7) (P 1 (+ x 1)))",
        "(=> (P 1 x) (P 0 (* 2 x)))",
        "(=> (P 2 x) false)",
        "(=> (P a x) (> a 2) false)",
    ];
    let outcome = run_abstraction_engine(&build_horn_script("Int", &[("P", 2)], &clauses));
    assert_eq!(outcome.responses, "sat");
    // The counter is listed only once it has been incremented.
    assert!(!outcome.statistics.contains(PREDICATE_COUNT_STATISTIC), "{}", outcome.statistics);
}

#[test]
fn switches_counter_between_explicit_and_symbolic() {
    let build_script = |error_condition: &str| {
        let query = format!("(=> (P 0 y) {error_condition} false)");
        build_horn_script(
            "Int",
            &[("P", 2)],
            &["(P 25 1)", "(=> (P x y) (> x 0) (P (- x 1) (* 2 y)))", &query],
        )
    };
    for (error_condition, expected) in [("(= y 67108864)", "sat"), ("(= y 33554432)", "unsat")] {
        let outcome = run_abstraction_engine(&build_script(error_condition));
        assert_eq!(outcome.responses, expected);
        assert!(outcome.get_statistic("switches-to-symbolic") > 0, "{}", outcome.statistics);
        assert!(outcome.get_statistic("switches-to-explicit") > 0, "{}", outcome.statistics);
    }
}

#[test]
fn propagates_predicates_across_locations_in_each_sort() {
    for (sort, less_or_equal) in [("Int", "<="), ("Real", "<="), ("(_ BitVec 16)", "bvule")] {
        for (query_operands, expected) in [("x y", "sat"), ("y x", "unsat")] {
            let clauses = [
                &format!("(=> ({less_or_equal} x y) (P x y))"),
                &format!("(=> (P x y) ({less_or_equal} y z) (P x z))"),
                "(=> (P x y) (Q y n x))",
                &format!("(=> (Q x n y) ({less_or_equal} z y) (Q x n z))"),
                &format!("(=> (Q y n x) ({less_or_equal} {query_operands}))"),
            ];
            let script = build_horn_script(sort, &[("P", 2), ("Q", 3)], &clauses);
            assert_eq!(run_abstraction_engine(&script).responses, expected, "{sort}");
        }
    }
}

#[test]
fn reports_nonlinear_clause_as_unsupported() {
    let clauses = ["(P 1)", "(=> (P x) (P y) (P (+ x y)))", "(=> (P 0) false)"];
    let script = build_horn_script("Int", &[("P", 1)], &clauses) + "(get-info :reason-unknown)";
    assert_unknown(&run_abstraction_engine(&script).responses, "several predicates");
}

#[test]
fn keeps_lemma_sharing_deterministic() {
    let [first, second] =
        [(); 2].map(|()| run_engine("auto", &build_family_script("ticket-lock", 4)));
    assert_eq!(first.responses, "sat");
    for name in ["abstract-edges", "pdr-imported-lemmas", "builtin-calls"] {
        assert_eq!(first.get_statistic(name), second.get_statistic(name), "{name}");
    }
}
