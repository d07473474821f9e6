//! Differential tests of every strategy, direction and merge mode against explicit-state search.
//!
//! Unit test builds collect garbage very frequently and use short saturation iterations, so these
//! tests also cover both mechanisms.

mod ctl;
mod random;

use std::ops::Range;

use random::RandomSystem;

use crate::options::{
    Direction, Engine, Merge, Options, OutputOptions, SolverConfig, Strategy, Transform,
};

fn run_to_string(script: &str, options: &Options) -> String {
    let mut output = Vec::new();
    crate::script::run_script(script.as_bytes(), &mut output, options.clone()).unwrap();
    String::from_utf8(output).unwrap()
}

/// Compares verdicts and fact counts for each of `seeds`. Witness validation calls an external
/// solver and is slow, so it runs only for multiples of `validation_interval`.
fn compare_with_explicit_search(seeds: Range<u64>, merge: Merge, validation_interval: u64) {
    let mut unsafe_count = 0;
    for seed in seeds.clone() {
        let system =
            RandomSystem::generate(&mut fastrand::Rng::with_seed(seed), 1 + seed as usize / 3 % 3);
        let script = system.format_script(seed);
        let (is_unsafe, counts) = system.explore_states();
        let counts: String = counts
            .iter()
            .enumerate()
            .map(|(index, count)| format!("(P{index} {count})\n"))
            .collect();
        unsafe_count += usize::from(is_unsafe);
        for strategy in [Strategy::Auto, Strategy::Bfs, Strategy::Saturation, Strategy::Generalized]
        {
            let config = SolverConfig {
                engine: Engine::Diagram,
                strategy,
                merge,
                validates_witness: seed % validation_interval == 0,
                // Preprocessing would eliminate most of such a small system.
                skipped_transforms: <Transform as clap::ValueEnum>::value_variants().to_vec(),
                ..SolverConfig::default()
            };
            let context = format!("seed {seed}, {strategy:?}\n{script}");
            for direction in [Direction::Forward, Direction::Backward] {
                let response = run_to_string(
                    &script,
                    &Options {
                        solver: SolverConfig { direction, ..config.clone() },
                        ..Options::default()
                    },
                );
                assert_eq!(
                    response,
                    if is_unsafe { "unsat\n" } else { "sat\n" },
                    "{direction:?}, {context}"
                );
            }
            assert_eq!(
                run_to_string(
                    &script,
                    &Options {
                        solver: config,
                        output: OutputOptions { prints_counts: true, ..OutputOptions::default() },
                        ..Options::default()
                    }
                ),
                counts,
                "{context}"
            );
        }
    }
    assert!(
        (1..seeds.count()).contains(&unsafe_count),
        "expected both verdicts, but unsafe_count = {unsafe_count}"
    );
}

#[test]
fn matches_explicit_search_with_abstraction() {
    let skipped_transforms = <Transform as clap::ValueEnum>::value_variants().to_vec();
    let options = Options {
        solver: SolverConfig {
            engine: Engine::Abstraction,
            skipped_transforms,
            ..SolverConfig::default()
        },
        ..Options::default()
    };
    for seed in 3000..3300 {
        let system =
            RandomSystem::generate(&mut fastrand::Rng::with_seed(seed), 1 + seed as usize % 3);
        let script = system.format_script(seed);
        let (is_unsafe, _) = system.explore_states();
        let expected_verdict = if is_unsafe { "unsat\n" } else { "sat\n" };
        assert_eq!(run_to_string(&script, &options), expected_verdict, "seed {seed}\n{script}");
    }
}

#[test]
fn matches_explicit_search_with_syntactic_merging() {
    compare_with_explicit_search(0..250, Merge::Syntactic, 10);
}

#[test]
fn matches_explicit_search_with_automatic_merging() {
    compare_with_explicit_search(1000..1050, Merge::Auto, 10);
}

#[test]
fn matches_explicit_search_with_semantic_merging() {
    compare_with_explicit_search(2000..2015, Merge::Semantic, 5);
}
