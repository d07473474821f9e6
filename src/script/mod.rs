//! The interpreter of SMT-LIB scripts.
//!
//! `session` routes each command. `state` holds what the commands change, including the `mode`.
//! Horn problems go to `horn_check` and `result_query`. While an assertion is not Horn,
//! `passthrough` forwards the text of the commands to an external SMT solver.

mod check_result;
mod command_log;
mod counterexample;
mod declared_names;
mod format_result;
mod horn_check;
mod mode;
mod parse_limits;
mod passthrough;
mod progress;
mod response_writer;
mod result_query;
mod session;
mod settings;
mod solver_options;
mod state;
mod statistics;
mod tactic;

use std::io::{self, Read, Write};

use crate::error::{SolveError, catch_panic};
use crate::frontend::smtlib::run_command_loop;
use crate::options::{Interface, Options};
use crate::syntax::ScriptReader;
use crate::term::quote_string;
pub use response_writer::Ending;
use session::Session;

/// Runs the SMT-LIB script `input`, and returns whether it had errors. Each response is flushed to
/// `output` as soon as its command is complete.
///
/// ```
/// use sathorn::program::{Options, run_script};
///
/// let script = "(declare-fun P (Int) Bool) (assert (P 1)) (assert (not (P 2))) (check-sat)";
/// let mut responses = Vec::new();
/// run_script(script.as_bytes(), &mut responses, Options::default())?;
/// assert_eq!(responses, b"sat\n");
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// Only if reading or writing fails. An invalid command produces an `(error …)` response.
pub fn run_script(
    input: impl Read,
    mut output: impl Write,
    options: Options,
) -> io::Result<Ending> {
    catch_panic(|| run_session(input, &mut output, options)).unwrap_or_else(|error| {
        let message = match error {
            SolveError::MemoryLimit => "out of memory".into(),
            _ => error.to_string(),
        };
        writeln!(output, "(error {})", quote_string(&message))?;
        output.flush()?;
        Ok(Ending::WithErrors)
    })
}

fn run_session(input: impl Read, output: &mut dyn Write, options: Options) -> io::Result<Ending> {
    let mut reader = ScriptReader::new(input);
    reader.set_signed_bv2int(options.compatibility.interface == Interface::Eldarica);
    let mut session = Session::new(output, options);
    if let Some(Err(write_error)) = run_command_loop(&mut reader, &mut session)? {
        return Err(write_error);
    }
    session.finish_script()
}
