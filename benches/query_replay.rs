//! Records the queries that the symbolic engines send to Z3, and replays them through each back end.
//!
//!     scripts/z3-env cargo bench --features z3,query-log --bench query_replay -- FILE...
//!
//! Without the `z3` feature, Z3 is a process. A verdict that differs between back ends is a failure.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use sathorn::program::{QueryLog, SolverConfig};
use sathorn::{BackendChoice, Engine, Error, System};

const Z3_BACKEND: BackendChoice =
    if cfg!(feature = "z3") { BackendChoice::Z3 } else { BackendChoice::Pipe };
const REPLAY_TIMEOUT: Duration = Duration::from_secs(10);
const ENGINES: [(Engine, &str); 3] =
    [(Engine::Pdr, "pdr"), (Engine::Kind, "kind"), (Engine::Bmc, "bmc")];

#[derive(Parser)]
struct Arguments {
    /// SMT-LIB scripts with Horn clauses
    files: Vec<PathBuf>,
    /// Recording time for each engine, in seconds
    #[arg(long, default_value_t = 0.3)]
    limit: f64,
    /// Skip logs with fewer checks, whose time is mostly start-up
    #[arg(long, default_value_t = 10)]
    min_checks: usize,
    /// The back end to compare with Z3
    #[arg(long, value_enum, default_value = "builtin")]
    backend: BackendChoice,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

/// Returns the milliseconds that `backend` takes for `query_log`. A failure counts as the timeout.
fn measure_replay(query_log: &QueryLog, backend: BackendChoice) -> f64 {
    let config = SolverConfig { backend, timeout: Some(REPLAY_TIMEOUT), ..SolverConfig::default() };
    let start_time = Instant::now();
    let elapsed = match query_log.replay_queries(&config) {
        Ok(()) => start_time.elapsed(),
        Err(error @ Error::Fault(_)) => panic!("{error}"),
        Err(_) => REPLAY_TIMEOUT,
    };
    elapsed.as_secs_f64() * 1000.0
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Arguments { files, limit, min_checks, backend, .. } = Arguments::parse();
    let timeout = Some(Duration::try_from_secs_f64(limit)?);
    let mut log_speedups = BTreeMap::<_, Vec<f64>>::new();
    println!("{:>8}{:>10}{:>12}  engine  file", "checks", "z3, ms", "backend, ms");
    for file in files {
        let script = std::fs::read_to_string(&file)?;
        let theory = if script.contains("BitVec") { "bit-vectors" } else { "arithmetic" };
        let system = System::parse(&script)?;
        for (engine, engine_name) in ENGINES {
            let config =
                SolverConfig { engine, backend: Z3_BACKEND, timeout, ..SolverConfig::default() };
            let query_log = match QueryLog::record_queries(&system, &config) {
                Ok(query_log) if query_log.count_checks() >= min_checks => query_log,
                Err(error @ Error::Fault(_)) => return Err(error.into()),
                _ => continue,
            };
            let z3_time = measure_replay(&query_log, Z3_BACKEND);
            let backend_time = measure_replay(&query_log, backend);
            println!(
                "{:8}{z3_time:10.1}{backend_time:12.1}  {engine_name:6}  {}",
                query_log.count_checks(),
                file.display()
            );
            for group in [engine_name, "all"] {
                log_speedups
                    .entry((theory, group))
                    .or_default()
                    .push((z3_time / backend_time).ln());
            }
        }
    }
    for ((theory, group), values) in log_speedups {
        let geometric_mean = (values.iter().sum::<f64>() / values.len() as f64).exp();
        println!("{theory}, {group}: {} logs, {geometric_mean:.1}x as fast as Z3", values.len());
    }
    Ok(())
}
