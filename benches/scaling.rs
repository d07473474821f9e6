//! Scales one dimension of an easy system by 10, and compares the peak memory and the time outside
//! the search.
//!
//!     cargo bench --bench scaling                 every dimension
//!     cargo bench --bench scaling -- arguments    only the dimensions whose names contain `arguments`
//!     cargo bench --bench scaling -- --write DIR  writes the scripts without running them
//!
//! Fails if either grows by more than `MAX_GROWTH_FACTOR`. For `LINEAR_SEARCH_DIMENSIONS`, the same
//! bound applies to the tick count, which includes the search.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;

const MAX_GROWTH_FACTOR: f64 = 15.0;

#[derive(Parser)]
struct Arguments {
    /// Run only the dimensions whose names contain this substring
    #[arg(default_value = "")]
    filter: String,
    /// Number of runs of each script; the fastest is reported
    #[arg(long = "runs", default_value_t = 5)]
    run_count: usize,
    /// The value of Sathorn's `--engine` option
    #[arg(long, default_value = "diagram")]
    engine: String,
    /// Write the scripts to this directory instead of running them
    #[arg(long = "write")]
    output_directory: Option<PathBuf>,
    /// Passed by `cargo bench`, and ignored
    #[arg(long, hide = true)]
    bench: bool,
}

/// The name, the base size and the clause generator of a dimension. The generated clauses derive
/// `(Goal 7)` and do not derive `(Goal -1)`.
type Dimension = (&'static str, usize, fn(usize) -> String);

const DIMENSIONS: [Dimension; 16] = [
    ("clauses", 1000, generate_clauses),
    ("arguments", 300, generate_arguments),
    ("predicates", 500, generate_predicates),
    ("let-depth", 2000, generate_nested_lets),
    ("definitions", 1000, generate_definitions),
    ("sharing", 1000, generate_shared_subterms),
    ("scopes", 2000, generate_scopes),
    ("checks", 100, generate_checks),
    ("trace-length", 10_000, generate_long_trace),
    ("repeated-atoms", 1000, generate_repeated_atoms),
    ("distinct-atoms", 1000, generate_distinct_atoms),
    ("edge-facts", 1000, generate_edge_facts),
    ("enumeration-rules", 1000, generate_enumeration_rules),
    ("enumeration-match", 1000, generate_enumeration_match),
    ("assumptions", 300, generate_assumptions),
    ("resets", 300, generate_resets),
];

const LINEAR_SEARCH_DIMENSIONS: [&str; 3] =
    ["edge-facts", "enumeration-rules", "enumeration-match"];

/// Concatenates `format_item(i)` for each `i` in `0..count`, with a space after each item.
fn join_indexed(count: usize, format_item: impl Fn(usize) -> String) -> String {
    (0..count).map(|i| format_item(i) + " ").collect()
}

fn format_rule(variables: &str, body: &str, head: &str) -> String {
    format!("(assert (forall ({variables}) (=> (and {body}) {head})))\n")
}

/// Returns a loop from `(Goal 0)` with the guard `x < 7`. `body` defines the next value `y` from `x`.
fn format_counter_loop(variables: &str, body: &str) -> String {
    let body = format!("(Goal x) (< x 7) {body}");
    "(assert (Goal 0))".to_owned()
        + &format_rule(&format!("(x Int) (y Int) {variables}"), &body, "(Goal y)")
}

fn generate_clauses(count: usize) -> String {
    let format_clause =
        |i| format_rule("(x Int)", &format!("(Goal x) (= x {})", i + 10), &format!("(Goal {i})"));
    format_counter_loop("", "(= y (+ x 1))") + &join_indexed(count, format_clause)
}

/// Each step rotates the `count` arguments, so slicing can remove none of them.
fn generate_arguments(count: usize) -> String {
    let format_atom =
        |prefix: &str| format!("(P {})", join_indexed(count, |i| format!("{prefix}{i}")));
    let variables = join_indexed(count, |i| format!("(x{i} Int) (y{i} Int)"));
    let shifts = join_indexed(count - 1, |i| format!("(= y{i} x{})", i + 1));
    let step = format!("{} {shifts} (= y{} (mod (+ x0 7) 7))", format_atom("x"), count - 1);
    format!("(declare-fun P ({}) Bool) (assert (P {}))", "Int ".repeat(count), "0 ".repeat(count))
        + &format_rule(&variables, &step, &format_atom("y"))
        + &format_rule(&variables, &format_atom("x"), "(Goal (+ x0 7))")
}

fn generate_predicates(count: usize) -> String {
    let format_level = |i| {
        let atom = format!("(P{i} x)");
        let next_atom = format!("(P{} (- 14 x))", i + 1);
        format_rule("(x Int)", &atom, &next_atom)
            + &format_rule("(x Int)", &format!("{atom} (> x 9)"), "(Goal x)")
    };
    join_indexed(count + 1, |i| format!("(declare-fun P{i} (Int) Bool)"))
        + "(assert (P0 7))"
        + &join_indexed(count, format_level)
        + &format_rule("(x Int)", &format!("(P{count} x)"), "(Goal x)")
}

fn generate_nested_lets(depth: usize) -> String {
    let lets = join_indexed(depth, |i| format!("(let ((z (ite (= z {}) x z)))", i + 10));
    format_counter_loop("", &format!("(let ((z (+ x 1))) {lets} (= y z) {})", ")".repeat(depth)))
}

/// A chain of `count` local variables, each defined by an equality over its predecessor.
fn generate_definitions(count: usize) -> String {
    let chain = join_indexed(count, |i| format!("(= z{} (ite (= z{i} {}) x z{i}))", i + 1, i + 10));
    let variables = join_indexed(count + 1, |i| format!("(z{i} Int)"));
    format_counter_loop(&variables, &format!("(= z0 (+ x 1)) {chain} (= y z{count})"))
}

/// `count` local variables that are defined by nested subterms of one shared term.
fn generate_shared_subterms(count: usize) -> String {
    let format_level = |i| format!("(let ((t (ite (= t {}) x t))) (and (= z{i} t)", i + 10);
    let chain = join_indexed(count, format_level);
    let closing_parentheses = "))".repeat(count);
    let variables = join_indexed(count, |i| format!("(z{i} Int)"));
    format_counter_loop(
        &variables,
        &format!("(let ((t (+ x 1))) {chain} (= y z{}) {closing_parentheses})", count - 1),
    )
}

fn format_scope(index: usize) -> String {
    format!("(push) (declare-fun Q{index} (Int) Bool) (assert (Q{index} {index}))")
}

fn generate_scopes(count: usize) -> String {
    let pushes = join_indexed(count, format_scope);
    let pops = "(pop)".repeat(count / 2);
    format_counter_loop("", "(= y (+ x 1))") + &pushes + &pops
}

fn generate_checks(count: usize) -> String {
    format_counter_loop("", "(= y (+ x 1))")
        + &join_indexed(count, |i| format_scope(i) + "(check-sat) (pop)")
}

fn generate_long_trace(length: usize) -> String {
    "(declare-fun P (Int) Bool) (assert (P 0))".to_owned()
        + &format_rule("(x Int)", &format!("(P x) (< x {length})"), "(P (+ x 1))")
        + &format_rule("(x Int)", &format!("(P x) (= x {length})"), "(Goal 7)")
}

/// One body with `atom_count` atoms, whose predicates `get_predicate` names by index.
fn generate_wide_rule(atom_count: usize, get_predicate: impl Fn(usize) -> String) -> String {
    let variables = join_indexed(atom_count, |i| format!("(x{i} Int)"));
    format_rule(
        &variables,
        &join_indexed(atom_count, |i| format!("({} x{i})", get_predicate(i))),
        "(Goal x0)",
    )
}

fn generate_repeated_atoms(atom_count: usize) -> String {
    "(declare-fun P (Int) Bool) (assert (P 7))".to_owned()
        + &generate_wide_rule(atom_count, |_| "P".into())
}

fn generate_distinct_atoms(atom_count: usize) -> String {
    join_indexed(atom_count, |i| format!("(declare-fun P{i} (Int) Bool) (assert (P{i} {}))", i + 7))
        + &generate_wide_rule(atom_count, |i| format!("P{i}"))
}

/// A path of `edge_count` edges that ends at 7.
fn generate_edge_facts(edge_count: usize) -> String {
    format!("(declare-fun Edge (Int Int) Bool) (assert (Goal {}))", edge_count + 7)
        + &join_indexed(edge_count, |i| format!("(assert (Edge {} {}))", i + 8, i + 7))
        + &format_rule("(x Int) (y Int)", "(Goal x) (Edge x y)", "(Goal y)")
}

/// `P` starts at the first constructor, and `Goal` needs the last.
fn declare_enumeration(constructor_count: usize) -> String {
    let constructors = join_indexed(constructor_count, |i| format!("(c{i})"));
    format!("(declare-datatype State ({constructors})) (declare-fun P (State) Bool)")
        + &format!("(assert (P c0)) (assert (=> (P c{}) (Goal 7)))", constructor_count - 1)
        // Without this clause, constant propagation would refute `(< x 0)` before any search.
        + &format_rule("(x Int)", "(Goal x) (> x 6)", "(Goal (- x 1))")
}

fn generate_enumeration_rules(constructor_count: usize) -> String {
    declare_enumeration(constructor_count)
        + &join_indexed(constructor_count - 1, |i| format!("(assert (=> (P c{i}) (P c{})))", i + 1))
}

fn generate_enumeration_match(constructor_count: usize) -> String {
    let cases =
        join_indexed(constructor_count, |i| format!("(c{i} c{})", (i + 1) % constructor_count));
    declare_enumeration(constructor_count)
        + &format_rule("(x State)", "(P x)", &format!("(P (match x ({cases})))"))
}

fn generate_assumptions(check_count: usize) -> String {
    let generate_check = |i| {
        let bounds = join_indexed(10, |j| format!("(distinct x {})", 10 * i + j + 8));
        format!("(check-sat-assuming ((forall ((x Int)) (=> (Goal x) (and {bounds})))))")
    };
    format_counter_loop("", "(= y (+ x 1))") + &join_indexed(check_count, generate_check)
}

/// Each iteration redeclares `Goal`. The final `check-sat` solves the clauses of the last one.
fn generate_resets(reset_count: usize) -> String {
    let generate_iteration = |i| {
        "(check-sat) (reset-assertions) (declare-fun Goal (Int) Bool)".to_owned()
            + &format_counter_loop("", "(= y (+ x 1))")
            + &format_rule("(x Int)", &format!("(Goal x) (= x {})", i + 8), "false")
    };
    format_counter_loop("", "(= y (+ x 1))") + &join_indexed(reset_count, generate_iteration)
}

/// The resource usage of one run. Times are in milliseconds.
struct Measurement {
    read_time: f64,
    transform_time: f64,
    search_time: f64,
    check_time: f64,
    /// The remaining wall time, which is mostly witness output.
    other_time: f64,
    peak_megabytes: f64,
    tick_count: f64,
}

impl Measurement {
    fn get_time_outside_search(&self) -> f64 {
        self.read_time + self.transform_time + self.check_time + self.other_time
    }
}

/// Runs `engine` on `script`. Panics unless it exits with status 0 and prints `expected_verdict`.
#[expect(clippy::zombie_processes, reason = "wait4 reaps the child and returns its peak memory")]
fn measure_run(engine: &str, script: &Path, expected_verdict: &str) -> Measurement {
    let start_time = Instant::now();
    let output_path = script.with_extension("out");
    let mut child = Command::new(env!("CARGO_BIN_EXE_sathorn"))
        .args(["--model", "--proof", "--stats", "--threads", "1", "--timeout", "20"])
        .args(["--engine", engine])
        .arg(script)
        .stdout(std::fs::File::create(&output_path).expect("failed to create the output file"))
        .stderr(Stdio::piped())
        .spawn()
        .expect("failed to start sathorn");
    let mut statistics = String::new();
    let mut stderr = child.stderr.take().expect("stderr is piped");
    stderr.read_to_string(&mut statistics).expect("failed to read the statistics from stderr");
    let mut wait_status = 0;
    // SAFETY: an all-zero `rusage` is valid, and both pointers are valid during the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut wait_status, 0, &mut usage);
        usage
    };
    let wall_time = start_time.elapsed().as_secs_f64() * 1000.0;
    assert_eq!(wait_status, 0, "sathorn failed on {script:?}");
    let mut verdict = vec![0; expected_verdict.len()];
    std::fs::File::open(output_path)
        .and_then(|mut file| file.read_exact(&mut verdict))
        .expect("failed to read the verdict from the output file");
    assert_eq!(String::from_utf8_lossy(&verdict), expected_verdict, "wrong verdict for {script:?}");
    let sum_statistic = |name: &str| {
        let key = format!(":{name} ");
        let values = statistics.lines().filter_map(|line| line.split_once(&key));
        values.filter_map(|(_, value)| value.trim_end_matches(')').parse::<f64>().ok()).sum::<f64>()
    };
    let [read_time, transform_time, check_time, total_time] =
        ["read", "transform", "check", "total"]
            .map(|phase| sum_statistic(&format!("{phase}-microseconds")) / 1000.0);
    Measurement {
        read_time,
        transform_time,
        search_time: total_time - transform_time - check_time,
        check_time,
        other_time: wall_time - read_time - total_time,
        peak_megabytes: usage.ru_maxrss as f64 / 1024.0,
        tick_count: sum_statistic("work"),
    }
}

fn print_row(task_name: &str, measurement: &Measurement, growth_factors: &[f64]) {
    let &Measurement {
        read_time,
        transform_time,
        search_time,
        check_time,
        other_time,
        peak_megabytes,
        ..
    } = measurement;
    print!("{task_name:28}");
    for value in [read_time, transform_time, search_time, check_time, other_time, peak_megabytes] {
        print!("{value:10.1}");
    }
    for factor in growth_factors {
        print!("{factor:9.1}x");
    }
    println!();
}

fn main() -> std::io::Result<ExitCode> {
    let Arguments { filter, run_count, engine, output_directory, .. } = Arguments::parse();
    let temporary_directory = tempfile::tempdir()?;
    let script_directory = output_directory.as_deref().unwrap_or(temporary_directory.path());
    std::fs::create_dir_all(script_directory)?;
    let columns =
        ["read", "transform", "search", "check", "other", "MB", "time", "memory", "ticks"];
    println!("{:28}{}", "milliseconds", columns.map(|name| format!("{name:>10}")).concat());
    let mut is_linear = true;
    for (name, base_size, generate_body) in DIMENSIONS {
        if !name.contains(&filter) {
            continue;
        }
        for (verdict, bad_states) in [("sat", "(< x 0)"), ("unsat", "(= x 7)")] {
            let mut baseline: Option<Measurement> = None;
            for size in [base_size, 10 * base_size] {
                let task_name = format!("{name}-{size}-{verdict}");
                let script = script_directory.join(&task_name).with_extension("smt2");
                let query = format_rule("(x Int)", &format!("(Goal x) {bad_states}"), "false");
                let preamble = "(set-logic HORN) (declare-fun Goal (Int) Bool)";
                std::fs::write(
                    &script,
                    format!("{preamble} {query} {} (check-sat)", generate_body(size)),
                )?;
                if output_directory.is_some() {
                    continue;
                }
                let measurement = (0..run_count)
                    .map(|_| measure_run(&engine, &script, verdict))
                    .min_by_key(|run| (run.get_time_outside_search() * 1e3) as u64)
                    .expect("--runs must be at least 1");
                let mut growth_factors = Vec::new();
                if let Some(baseline) = &baseline {
                    growth_factors.push(
                        measurement.get_time_outside_search() / baseline.get_time_outside_search(),
                    );
                    growth_factors.push(measurement.peak_megabytes / baseline.peak_megabytes);
                    if LINEAR_SEARCH_DIMENSIONS.contains(&name) {
                        growth_factors.push(measurement.tick_count / baseline.tick_count);
                    }
                }
                is_linear &= growth_factors.iter().all(|&factor| factor <= MAX_GROWTH_FACTOR);
                print_row(&task_name, &measurement, &growth_factors);
                baseline = Some(measurement);
            }
        }
    }
    Ok(if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
