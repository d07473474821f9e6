//! Lexes, parses, sort-checks, clausifies and prints arbitrary bytes as a script. The responses must
//! not depend on how the input is split into chunks. No engine runs.
#![no_main]

use std::io::Read;
use std::num::NonZeroU64;

use sathorn::program::{GraphKind, Options, SolverCommand, run_script};

fn get_responses(input: impl Read) -> String {
    let mut options = Options::default();
    options.output.dot_graph = Some(GraphKind::Clauses);
    // `/` is not an executable file, so no external solver starts.
    options.solver.solver_command = Some(SolverCommand(vec!["/".into()]));
    options.solver.rlimit = NonZeroU64::new(1);
    let mut output = Vec::new();
    run_script(input, &mut output, options).expect("in-memory I/O cannot fail");
    String::from_utf8(output).expect("responses are valid UTF-8")
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let expected = get_responses(bytes);
    // Statistics and timeouts are nondeterministic.
    let contains_keyword =
        |keyword: &str| bytes.windows(keyword.len()).any(|window| window == keyword.as_bytes());
    if let Some(&last_byte) = bytes
        .last()
        .filter(|_| !contains_keyword(":timeout") && !contains_keyword(":all-statistics"))
    {
        let (prefix, suffix) = bytes.split_at(usize::from(last_byte) * 31 % bytes.len());
        assert_eq!(get_responses(prefix.chain(suffix)), expected);
    }
});
