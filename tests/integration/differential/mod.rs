//! Differential and metamorphic testing. A system and a mutant of it are each solved with random
//! options. Their verdicts must equal each other and Z3's, and Z3 validates their witnesses.
//! A failing script is shrunk and printed.
//!
//! | environment variable | effect |
//! | --- | --- |
//! | `SATHORN_SEEDS=100..900` | replaces the default seed range; each seed yields two systems |
//! | `SATHORN_TASKS=DIRECTORY` | mutates the `.smt2` files under `DIRECTORY` instead of the examples |
//! | `SATHORN_OPTIONS=…` | appends command-line options to every run |

mod campaign;
mod generator;
mod mutate;
mod oracle;
mod runner;
mod sexpr;
mod shrink;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

use campaign::{OPTIONS_VARIABLE, TestCase, run_campaign};
use fastrand::Rng;
use generator::{FINITE_THEORY, Theory};
use runner::{Outcome, Runner, list_option_values};
use sexpr::Script;

const SEEDS_VARIABLE: &str = "SATHORN_SEEDS";

/// The number of generated systems that each `--engine` value must solve on the default seeds.
/// Each is about two thirds of the measured count, because the wall-clock timeout can expire before
/// the work limit on a loaded machine, and because a new option value changes the random choices.
const MIN_SOLVED_COUNTS: [(&str, usize); 9] = [
    ("auto", 21),
    ("diagram", 13),
    ("abstraction", 13),
    ("bmc", 8),
    ("kind", 18),
    ("pdr", 30),
    ("concolic", 12),
    ("trl", 12),
    ("pdkind", 17),
];

/// Returns the range in `SATHORN_SEEDS`, or `0..default_seed_count` if that is unset.
fn get_seed_range(default_seed_count: u64) -> Range<u64> {
    let Ok(range) = env::var(SEEDS_VARIABLE) else { return 0..default_seed_count };
    let (start, end) = range.split_once("..").expect("SATHORN_SEEDS has the form START..END");
    let parse_bound = |bound: &str| bound.parse().expect("SATHORN_SEEDS has integer bounds");
    parse_bound(start)..parse_bound(end)
}

#[test]
fn solves_generated_systems_consistently() {
    let statistics = run_campaign(get_seed_range(150), |rng| {
        let theory = Theory::choose_random(rng);
        let max_body_size = if rng.u8(..3) == 0 { 3 } else { 1 };
        let linearity = if max_body_size == 1 { "linear" } else { "non-linear" };
        TestCase {
            category: format!("{}, {linearity}", theory.name),
            script: theory.generate_system(rng, max_body_size),
        }
    });
    if env::var_os(SEEDS_VARIABLE).is_some() || env::var_os(OPTIONS_VARIABLE).is_some() {
        return;
    }
    for engine in list_option_values("engine") {
        let (_, min_solved_count) = MIN_SOLVED_COUNTS
            .into_iter()
            .find(|(name, _)| *name == engine)
            .unwrap_or_else(|| panic!("MIN_SOLVED_COUNTS has no entry for {engine}"));
        let solved_count = statistics.get_solved_count(&format!("--engine={engine}"));
        assert!(
            solved_count >= min_solved_count,
            "--engine={engine} solved {solved_count} systems, expected at least {min_solved_count}"
        );
    }
}

/// Returns the sorted paths of the `.smt2` files under `path`, which may itself be a file.
fn find_script_files(path: &Path) -> Vec<PathBuf> {
    let mut script_paths = Vec::new();
    if let Ok(entries) = fs::read_dir(path) {
        for entry in entries {
            script_paths.extend(find_script_files(&entry.unwrap().path()));
        }
    } else if path.extension().is_some_and(|extension| extension == "smt2") {
        script_paths.push(path.into());
    }
    script_paths.sort();
    script_paths
}

#[test]
fn solves_mutated_tasks_consistently() {
    let task_directory = env::var_os("SATHORN_TASKS").unwrap_or("smtlib-examples".into());
    let paths = find_script_files(task_directory.as_ref());
    run_campaign(get_seed_range(40), |rng| {
        let script = (0..100)
            .find_map(|_| Script::parse(&fs::read_to_string(rng.choice(&paths)?).ok()?))
            .expect("one of 100 sampled task files is a script of Horn clauses");
        TestCase { category: "tasks".into(), script }
    });
}

#[test]
fn decides_finite_systems_with_each_transform_enabled_and_disabled() {
    // The engines require quantifier-free clauses, so the `quantifiers` pass is never skipped.
    let mut all_passes = list_option_values("skip");
    all_passes.retain(|pass| pass != "quantifiers");
    let mut runner = Runner::default();
    for seed in get_seed_range(14) {
        let is_linear = seed.is_multiple_of(2);
        let max_body_size = if is_linear { 1 } else { 3 };
        let script = FINITE_THEORY.generate_system(&mut Rng::with_seed(seed), max_body_size);
        let mut compute_verdict = |engine: &str, skipped_passes: &[String]| {
            let mut options = vec![format!("--engine={engine}"), "--timeout=60".into()];
            options.extend(skipped_passes.iter().map(|pass| format!("--skip={pass}")));
            match runner.solve_and_validate(&script, &options) {
                Ok(Outcome::Solved { verdict, is_validated: true }) => verdict,
                result => panic!(
                    "seed {seed} with {options:?}: expected a validated verdict, got {result:?}\n{script}"
                ),
            }
        };
        let expected = compute_verdict("pdr", &all_passes);
        let mut other_passes = all_passes.clone();
        let single_pass = [other_passes.remove(seed as usize % all_passes.len())];
        let seed_passes = [&[][..], &single_pass, &all_passes][seed as usize % 3];
        let mut configurations =
            vec![("auto", &[][..]), ("pdr", &[]), ("pdr", &single_pass), ("pdr", &other_passes)];
        if is_linear {
            configurations.push(("diagram", seed_passes));
        }
        if expected == "unsat" {
            configurations.push(("bmc", seed_passes));
        }
        for (engine, skipped_passes) in configurations {
            assert_eq!(
                compute_verdict(engine, skipped_passes),
                expected,
                "seed {seed}, engine {engine}, skipped passes {skipped_passes:?}"
            );
        }
    }
}
