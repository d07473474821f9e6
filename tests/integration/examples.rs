//! Every example in `smtlib-examples/` gets the verdict in its `:status`, with a valid witness.

use std::fs;
use std::path::PathBuf;

use crate::support::{RunResult, create_command, get_responses, run_command};

struct Example {
    path: PathBuf,
    script: String,
    expected_verdict: String,
}

impl Example {
    /// Runs the example with an empty `PATH`.
    fn run_without_external_solver(&self, options: &[&str]) -> RunResult {
        run_command(create_command().env("PATH", "").args(options).arg(&self.path))
    }
}

fn load_examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for entry in fs::read_dir("smtlib-examples").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "smt2") {
            let script = fs::read_to_string(&path).unwrap();
            let (status, _) = script
                .split_once("(set-info :status ")
                .and_then(|(_, suffix)| suffix.split_once(')'))
                .unwrap_or_else(|| panic!("{path:?} has no :status"));
            examples.push(Example { expected_verdict: status.to_owned(), path, script });
        }
    }
    assert!(examples.len() >= 12, "found only {} examples", examples.len());
    examples
}

#[test]
fn validates_witness_of_every_example() {
    for Example { path, script, expected_verdict } in load_examples() {
        assert_eq!(get_responses(&["--validate"], &script), expected_verdict, "{path:?}");
    }
}

#[test]
fn requires_external_solver_only_for_marked_examples() {
    for example in load_examples() {
        let get_stdout = |backend| {
            example.run_without_external_solver(&["--backend", backend, "--view", "plain"]).stdout
        };
        if example.script.contains("Needs an external SMT solver") {
            assert_eq!(get_stdout("builtin"), "unknown\n", "{:?}", example.path);
        } else {
            let expected = format!("{}\n", example.expected_verdict);
            for backend in ["auto", "builtin"] {
                assert_eq!(get_stdout(backend), expected, "{:?}, {backend}", example.path);
            }
        }
    }
}

#[test]
fn solves_finite_examples_with_each_diagram_strategy() {
    let mut examples = load_examples();
    examples.retain(|example| !example.script.contains("not for the diagram engine"));
    assert!(!examples.is_empty());
    for example in examples {
        let Example { path, expected_verdict, .. } = &example;
        for strategy in ["auto", "bfs", "saturation", "generalized"] {
            let options = ["--engine", "diagram", "--strategy", strategy, "--model", "--proof"];
            let result = example.run_without_external_solver(&options);
            let (verdict, witness) = result.stdout.split_once('\n').unwrap();
            assert_eq!(
                (verdict, result.exit_code),
                (&**expected_verdict, 0),
                "{path:?} {strategy}"
            );
            let expected_keyword = if verdict == "sat" { "(define-fun" } else { "hyper-res" };
            assert!(witness.contains(expected_keyword), "{path:?}");
        }
    }
}
