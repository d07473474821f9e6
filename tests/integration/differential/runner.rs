//! Runs Sathorn in the test process with random options, and validates the printed witness.

use std::sync::LazyLock;

use clap::{CommandFactory, Parser};
use fastrand::Rng;
use sathorn::program::{Arguments, run_script};

use super::oracle::Z3Oracle;
use super::sexpr::{Script, join_sexprs, parse_sexprs};

/// Returns the possible values of the command-line option `--{option_name}`.
pub fn list_option_values(option_name: &str) -> Vec<String> {
    static COMMAND: LazyLock<clap::Command> = LazyLock::new(Arguments::command);
    let argument = COMMAND
        .get_arguments()
        .find(|argument| argument.get_long() == Some(option_name))
        .unwrap_or_else(|| panic!("the option --{option_name} does not exist"));
    argument.get_possible_values().iter().map(|value| value.get_name().into()).collect()
}

/// Returns random command-line options, none of which may change the verdict of `script`.
pub fn choose_random_options(script: &Script, rng: &mut Rng) -> Vec<String> {
    /// The probability of each option, in percent.
    const OPTION_PROBABILITIES: [(&str, u8); 7] = [
        ("engine", 80),
        ("view", 4),
        ("backend", 4),
        ("skip", 30),
        ("skip", 15),
        ("strategy", 20),
        ("merge", 10),
    ];
    /// Each `--view` value, after a substring of the declarations that it applies to.
    const VIEW_PATTERNS: [(&str, &str); 4] =
        [("BitVec 8", "integers"), ("BitVec", "bits"), ("Array", "cells"), ("(nil)", "folds")];

    let mut options = Vec::new();
    for (option_name, probability) in OPTION_PROBABILITIES {
        let mut values = list_option_values(option_name);
        if option_name == "backend" && !cfg!(feature = "z3") {
            values.retain(|value| value != "z3");
        }
        if rng.u8(..100) < probability {
            let value = rng.choice(values).expect("the option has possible values");
            options.push(format!("--{option_name}={value}"));
        }
    }
    let declarations = join_sexprs(script.sorts.iter().chain(&script.predicates), "");
    for (pattern, view) in VIEW_PATTERNS {
        if declarations.contains(pattern) && rng.u8(..4) == 0 {
            options.push(format!("--view={view}"));
        }
    }
    match rng.u8(..40) {
        0..8 if options.contains(&"--engine=diagram".into()) => {
            options.push("--direction=backward".into())
        }
        8 | 9 => options.push("--shortest".into()),
        10 | 11 => options.push("--threads=2".into()),
        _ => {}
    }
    options
}

#[derive(Debug)]
pub enum Outcome {
    /// `is_validated` is false if Z3 could not decide whether the witness is valid.
    Solved {
        verdict: String,
        is_validated: bool,
    },
    /// Witness construction failed with `reason`, such as a limit.
    SolvedWithoutWitness {
        verdict: String,
        reason: String,
    },
    Unknown {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// An engine panicked or returned an invalid certificate.
    InternalFault,
    UnexpectedResponse,
    InvalidWitness,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    /// Truncates `message` to 1,500 characters.
    fn new(kind: FailureKind, message: &str) -> Failure {
        Failure { kind, message: format!("{message:.1500}") }
    }
}

#[derive(Default)]
pub struct Runner {
    witness_checker: Z3Oracle,
}

impl Runner {
    /// Solves `script` with the command-line `options`, and validates the model or proof with Z3.
    pub fn solve_and_validate(
        &mut self,
        script: &Script,
        options: &[String],
    ) -> Result<Outcome, Failure> {
        let mut arguments = vec!["sathorn", "--model", "--proof"];
        arguments.extend(options.iter().map(String::as_str));
        let options = Arguments::parse_from(arguments).to_options();
        let input =
            format!("{script} (check-sat) (get-info :reason-unknown) (get-info :all-statistics)");
        let mut output = Vec::new();
        run_script(input.as_bytes(), &mut output, options).expect("in-memory I/O cannot fail");
        let output = String::from_utf8(output).expect("the output is valid UTF-8");
        if output.contains("internal fault") || output.contains(":faults") {
            return Err(Failure::new(FailureKind::InternalFault, &output));
        }
        let responses = parse_sexprs(&output);
        let verdict = responses[0].get_head().to_owned();
        // The witness after `sat` or `unsat`, and `(:reason-unknown …)` after `unknown`.
        let second_response = &responses[1];
        let validation = match (verdict.as_str(), second_response.get_head()) {
            ("unknown", _) => {
                let reason = second_response.get_operands()[0].get_head().into();
                return Ok(Outcome::Unknown { reason });
            }
            ("sat" | "unsat", "error") if output.contains("could not be built") => {
                let error = second_response.to_string();
                let reason = error.rsplit(": ").next().unwrap_or_default().into();
                return Ok(Outcome::SolvedWithoutWitness { verdict, reason });
            }
            ("sat", "") => self.witness_checker.validate_model(script, second_response),
            ("unsat", "") => self.witness_checker.validate_proof(script, second_response),
            _ => return Err(Failure::new(FailureKind::UnexpectedResponse, &output)),
        };
        match validation {
            Ok(is_validated) => Ok(Outcome::Solved { verdict, is_validated }),
            Err(message) => Err(Failure::new(FailureKind::InvalidWitness, &message)),
        }
    }
}
