//! Solves the script in the first argument with a 10 s timeout, and prints the witness.

use std::error::Error;
use std::time::Duration;

use sathorn::{Solver, System, Verdict};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: solve_file FILE")?;
    let system = System::parse(&std::fs::read_to_string(path)?)?;
    match Solver::new().timeout(Duration::from_secs(10)).solve(&system)? {
        Verdict::Safe(invariant) => {
            println!("safe");
            for definition in invariant.definitions()? {
                println!("{definition}");
            }
        }
        Verdict::Unsafe(trace) => println!("unsafe\n{trace}"),
    }
    Ok(())
}
