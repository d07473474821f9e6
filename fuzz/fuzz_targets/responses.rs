//! Parses arbitrary bytes as SMT solver responses: verdicts, values, models, cores and errors.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| sathorn::program::fuzz_solver_responses(bytes));
