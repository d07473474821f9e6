//! The command-line options. The help, the completions and the manual page derive from them.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{EnumValueParser, TypedValueParser};
use clap::{ArgAction, CommandFactory, Parser, ValueHint, value_parser};
use clap_complete::Shell;

use crate::options::{
    BackendChoice, Direction, Engine, GraphKind, Merge, Options, OutputOptions, SolverCommand,
    SolverConfig, Strategy, Transform, View,
};

const HELP_EPILOGUE: &str = "\
Examples:
  sathorn system.smt2                  sat (safe), unsat (unsafe) or unknown
  sathorn --model --proof system.smt2  with the invariant or the counterexample
  sathorn -in -smt2 -t:5000            on a pipe, with Z3's options

Z3's -in, -smt2, -model, -st, -t:MS, -T:SECONDS, -memory:MB and KEY=VALUE work too.
Exit status: 0 with any verdict, 1 after an error in the script, 2 for invalid arguments.";

/// Solves constrained Horn clauses given as an SMT-LIB 2 script
#[derive(Parser)]
#[command(name = "sathorn", version, after_help = HELP_EPILOGUE, args_override_self = true)]
#[command(disable_help_flag = true, disable_version_flag = true)]
pub struct Arguments {
    /// The script, gzip-compressed if named *.gz [default: standard input]
    #[arg(value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,

    /// Print the model after each sat
    #[arg(long, alias = "print-witness", help_heading = "Output")]
    model: bool,
    /// Print the proof after each unsat
    #[arg(long, help_heading = "Output")]
    proof: bool,
    /// Print the counterexample as a table after each unsat
    #[arg(long, help_heading = "Output", conflicts_with = "count")]
    trace: bool,
    /// Find a shortest counterexample
    #[arg(long, help_heading = "Output", conflicts_with = "count")]
    shortest: bool,
    /// Print verdict, witness and statistics as one JSON object
    #[arg(long, help_heading = "Output", conflicts_with = "proof")]
    json: bool,
    /// Print a Graphviz graph instead of the verdict
    #[arg(long, value_name = "GRAPH", help_heading = "Output")]
    #[arg(conflicts_with_all = ["model", "proof", "trace", "json", "count"])]
    dot: Option<GraphKind>,
    /// Print each predicate's number of reachable facts instead of the verdict
    #[arg(long, help_heading = "Output", conflicts_with_all = ["model", "proof"])]
    count: bool,
    /// Also check each witness with an external solver
    #[arg(long, help_heading = "Output")]
    validate: bool,
    /// Write statistics to standard error
    #[arg(long, help_heading = "Output")]
    stats: bool,
    /// Log phases and engines to standard error; twice for details
    #[arg(short, long = "verbose", action = ArgAction::Count, help_heading = "Output")]
    pub(super) verbosity: u8,

    /// Time limit for each check
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = "Limits")]
    timeout: Option<Duration>,
    /// Time limit for the whole run, which then prints timeout
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = "Limits")]
    pub(super) total_timeout: Option<Duration>,
    /// Deterministic resource limit for each check
    #[arg(long, value_name = "N", help_heading = "Limits")]
    rlimit: Option<NonZeroU64>,
    /// Memory limit, including SMT solver processes [default: half of the machine's]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u64).range(1..))]
    #[arg(help_heading = "Limits")]
    memory: Option<u64>,
    /// Maximum length of a counterexample with accelerated loops [default: 10000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_steps: Option<usize>,
    /// Number of engines that run at once; 1 is deterministic [default: the core count]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,

    /// The solving algorithm
    #[arg(long, value_enum, default_value_t, help_heading = "Search")]
    engine: Engine,
    /// The encoding of the clauses for the symbolic engines
    #[arg(long, value_enum, default_value_t, help_heading = "Search")]
    view: View,
    /// The fixed-point iteration of the diagram engine
    #[arg(long, value_enum, default_value_t, help_heading = "Search")]
    strategy: Strategy,
    /// The search direction of the diagram engine; backward selects that engine
    #[arg(long, value_enum, default_value_t, help_heading = "Search")]
    direction: Direction,
    /// Iteration limit of each fixed point; selects the diagram engine
    #[arg(long, value_name = "N", help_heading = "Search")]
    max_iterations: Option<u64>,
    /// The equivalence under which diagram nodes are merged
    #[arg(long, value_enum, default_value_t, help_heading = "Search")]
    merge: Merge,
    /// Preprocessing passes to disable
    #[arg(long = "skip", value_enum, value_name = "PASS", value_delimiter = ',')]
    #[arg(help_heading = "Search")]
    skipped_transforms: Vec<Transform>,
    /// The SMT solver that answers the engines' queries
    #[arg(long, default_value = "auto", value_parser = create_backend_parser())]
    #[arg(help_heading = "Search")]
    backend: BackendChoice,
    /// The command of the external SMT solver [default: z3 or cvc5 from PATH]
    #[arg(long, value_name = "COMMAND", value_parser = parse_solver_command)]
    #[arg(help_heading = "Search")]
    solver: Option<SolverCommand>,

    /// Print completions for a shell
    #[arg(long, value_name = "SHELL", help_heading = "About")]
    completions: Option<Shell>,
    /// Print the manual page
    #[arg(long, help_heading = "About")]
    manual: bool,
    /// Print a summary of the options
    #[arg(short = 'h', action = ArgAction::HelpShort, help_heading = "About")]
    short_help: (),
    /// Print the options with a description of each value
    #[arg(long, action = ArgAction::HelpLong, help_heading = "About")]
    help: (),
    /// Print the version
    #[arg(short = 'V', long, action = ArgAction::Version, help_heading = "About")]
    version: (),
}

impl Arguments {
    /// Returns the settings that these arguments select for
    /// [`run_script`](crate::program::run_script).
    pub fn to_options(&self) -> Options {
        let solver = SolverConfig {
            timeout: self.timeout,
            rlimit: self.rlimit,
            max_memory_megabytes: self.memory,
            max_steps: self.max_steps,
            thread_count: self.threads,
            engine: self.engine,
            view: self.view,
            strategy: self.strategy,
            direction: self.direction,
            max_iterations: self.max_iterations,
            merge: self.merge,
            skipped_transforms: self.skipped_transforms.clone(),
            backend: self.backend,
            solver_command: self.solver.clone(),
            requires_shortest: self.shortest,
            validates_witness: self.validate,
        };
        let output = OutputOptions {
            prints_model: self.model,
            prints_proof: self.proof,
            prints_trace: self.trace,
            prints_json: self.json,
            prints_counts: self.count,
            prints_statistics: self.stats,
            dot_graph: self.dot,
            diagnostic_input_name: None,
        };
        Options { solver, output, ..Options::default() }
    }

    /// Returns the path of the script, or `None` for standard input.
    pub(super) fn get_input_path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// Returns the completions or the manual page, if `--completions` or `--manual` is given.
    pub(super) fn render_requested_document(&self) -> Option<Vec<u8>> {
        let mut document = Vec::new();
        if let Some(shell) = self.completions {
            clap_complete::generate(shell, &mut Arguments::command(), "sathorn", &mut document);
        } else if self.manual {
            let manual = clap_mangen::Man::new(Arguments::command());
            manual.render(&mut document).expect("writing to a Vec cannot fail");
        } else {
            return None;
        }
        Some(document)
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a positive number of seconds")
}

fn create_backend_parser() -> impl TypedValueParser<Value = BackendChoice> {
    EnumValueParser::new().try_map(|choice| match choice {
        BackendChoice::Z3 if !cfg!(feature = "z3") => {
            Err("this build has no linked Z3; use `pipe`, or build with the `z3` feature")
        }
        choice => Ok(choice),
    })
}

fn parse_solver_command(text: &str) -> Result<SolverCommand, &'static str> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    words.map(SolverCommand).ok_or("expected a program and its arguments")
}
