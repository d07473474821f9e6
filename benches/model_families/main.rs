//! Times the diagram and abstraction engines against z3 on scalable models, and checks each verdict.
//!
//!     cargo bench --bench model_families                  every family, size and encoding
//!     cargo bench --bench model_families -- kanban        only the tasks whose names contain `kanban`
//!     cargo bench --bench model_families -- --write DIR   writes the scripts without running them

mod models;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use clap::Parser;
use models::{Encoding, FINITE_FAMILIES, UNBOUNDED_FAMILIES};

#[derive(Parser)]
struct Arguments {
    /// Run only the tasks whose names contain this substring
    #[arg(default_value = "")]
    filter: String,
    /// Timeout of each run, in seconds
    #[arg(long = "limit", default_value_t = 10)]
    timeout_seconds: u32,
    /// Write the scripts to this directory instead of running them
    #[arg(long = "write")]
    output_directory: Option<PathBuf>,
    /// Passed by `cargo bench`, and ignored
    #[arg(long, hide = true)]
    bench: bool,
}

/// Returns the wall time of `program` on `script` in milliseconds, or `None` if `program` cannot be
/// started or prints no verdict. Panics unless its response starts with `expected`.
fn measure_time(program: &str, options: &[&str], script: &Path, expected: &str) -> Option<f64> {
    let start_time = Instant::now();
    let output = Command::new(program).args(options).arg(script).output().ok()?;
    let milliseconds = start_time.elapsed().as_secs_f64() * 1000.0;
    let response = String::from_utf8_lossy(&output.stdout);
    if matches!(response.trim(), "" | "unknown" | "timeout") {
        return None;
    }
    assert!(
        response.starts_with(expected),
        "{program} on {script:?}: expected {expected}, got {response}"
    );
    Some(milliseconds)
}

fn format_cell(milliseconds: Option<f64>) -> String {
    milliseconds.map_or(format!("{:>10}", "-"), |milliseconds| format!("{milliseconds:10.1}"))
}

fn main() -> std::io::Result<()> {
    let Arguments { filter, timeout_seconds, output_directory, .. } = Arguments::parse();
    let timeout_option = format!("-T:{timeout_seconds}");
    let temporary_directory = tempfile::tempdir()?;
    let script_directory = output_directory.as_deref().unwrap_or(temporary_directory.path());
    std::fs::create_dir_all(script_directory)?;
    println!("{:44}{:>10}{:>10}{:>10}{:>10}", "milliseconds", "verdict", "witness", "count", "z3");
    let mut task_count = 0;
    let mut solved_count = 0;
    let mut log_speedups = Vec::new();
    let families = FINITE_FAMILIES.iter().chain(UNBOUNDED_FAMILIES);
    for (family, size) in families.flat_map(|family| family.sizes.map(|size| (family, size))) {
        let model = (family.build_model)(size);
        let is_finite = !model.state_count.is_zero();
        let engine = if is_finite { "diagram" } else { "abstraction" };
        let variants = [Encoding::Events, Encoding::Disjunction, Encoding::Scheduler]
            .into_iter()
            .flat_map(|encoding| [(encoding, "sat"), (encoding, "unsat")]);
        for (encoding, verdict) in variants {
            let task_name = format!("{}-{size}-{encoding:?}-{verdict}", family.name).to_lowercase();
            if !task_name.contains(&filter) {
                continue;
            }
            let script = script_directory.join(&task_name).with_extension("smt2");
            std::fs::write(&script, model.generate_script(encoding, verdict == "unsat"))?;
            if output_directory.is_some() {
                continue;
            }
            let measure_sathorn = |options: &[&str], expected: &str| {
                let options = [&["--engine", engine, &timeout_option], options].concat();
                measure_time(env!("CARGO_BIN_EXE_sathorn"), &options, &script, expected)
            };
            let verdict_time = measure_sathorn(&[], verdict);
            let witness_time = measure_sathorn(&["--model", "--proof"], verdict);
            let count_time = if is_finite {
                measure_sathorn(&["--count"], &format!("(Inv {})", model.state_count))
            } else {
                None
            };
            let z3_time = measure_time("z3", &[&timeout_option], &script, verdict);
            let cells = [verdict_time, witness_time, count_time, z3_time].map(format_cell);
            println!("{task_name:44}{}", cells.concat());
            task_count += 1;
            solved_count += usize::from(verdict_time.is_some());
            if let (Some(z3_time), Some(verdict_time)) = (z3_time, verdict_time) {
                log_speedups.push((z3_time / verdict_time).ln());
            }
        }
    }
    if !log_speedups.is_empty() {
        let common_count = log_speedups.len();
        let speedup = (log_speedups.iter().sum::<f64>() / common_count as f64).exp();
        println!("solved {solved_count} of {task_count} tasks");
        println!("geometric mean speedup on the {common_count} that z3 also solves: {speedup:.1}x");
    }
    Ok(())
}
