//! The command-line program: parses the arguments, runs the script and sets the exit status.

mod arguments;
mod eldarica_options;
mod golem_options;
mod input;
mod option_values;
mod termination;
mod z3_options;

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

pub use arguments::Arguments;
use clap::{CommandFactory, FromArgMatches};
use log::LevelFilter;

use crate::limits::interrupt_checks;
use crate::options::{Compatibility, Interface, Options, ProofFormat};
use crate::platform::install_interrupt_handler;
use crate::platform::process_registry::exit_process;
use crate::script::{Ending, run_script};

const SCRIPT_ERROR_STATUS: u8 = 1;
const USAGE_ERROR_STATUS: u8 = 2;

/// Runs the `sathorn` program with the arguments of this process, and exits.
pub fn run_command_line() -> ! {
    let (arguments, compatibility) = parse_process_arguments();
    let input_name = match arguments.get_input_path() {
        Some(path) => path.display().to_string(),
        None => "standard input".into(),
    };
    let result = match arguments.render_requested_document() {
        Some(document) => io::stdout().write_all(&document).map(|()| Ending::Clean),
        None => run_input_script(&arguments, compatibility, &input_name),
    };
    exit_process(match result {
        Ok(Ending::Clean) => 0,
        Ok(Ending::WithErrors) => SCRIPT_ERROR_STATUS,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => SCRIPT_ERROR_STATUS,
        Err(error) => {
            _ = writeln!(io::stderr(), "sathorn: {input_name}: {error}");
            USAGE_ERROR_STATUS
        }
    })
}

fn run_input_script(
    arguments: &Arguments,
    compatibility: Compatibility,
    input_name: &str,
) -> io::Result<Ending> {
    termination::spawn_exit_monitor(arguments.total_timeout, SCRIPT_ERROR_STATUS);
    let input: Box<dyn Read> = match arguments.get_input_path() {
        Some(path) => input::open_file(path)?,
        None => Box::new(io::stdin().lock()),
    };
    let mut options = Options { compatibility, ..arguments.to_options() };
    if io::stderr().is_terminal() {
        options.output.diagnostic_input_name = Some(input_name.into());
    } else {
        // An engine's panic becomes the reason for `unknown`, and a client may never drain stderr.
        std::panic::set_hook(Box::new(|_| {}));
    }
    if arguments.verbosity > 0 {
        let level = if arguments.verbosity == 1 { LevelFilter::Info } else { LevelFilter::Debug };
        env_logger::Builder::new().filter_level(level).init();
    }
    install_interrupt_handler(interrupt_checks)?;
    run_script(input, io::stdout(), options)
}

/// Returns the parsed arguments, after translating another solver's options. Exits if they are
/// invalid, or request the help or the version.
fn parse_process_arguments() -> (Arguments, Compatibility) {
    let raw_arguments = std::env::args_os();
    let mut compatibility = detect_interface(&std::env::args_os().next().unwrap_or_default());
    let translated = match compatibility.interface {
        Interface::Sathorn | Interface::Z3 => {
            z3_options::translate_arguments(raw_arguments, &mut compatibility)
        }
        Interface::Eldarica => {
            eldarica_options::translate_arguments(raw_arguments, &mut compatibility)
        }
        Interface::Golem => golem_options::translate_arguments(raw_arguments),
    };
    let mut command = Arguments::command();
    let translated = translated.unwrap_or_else(|message| {
        command.error(clap::error::ErrorKind::InvalidValue, message).exit()
    });
    if compatibility.interface == Interface::Z3 {
        command = command.display_name("Z3 version").version(Interface::Z3_VERSION);
    }
    let arguments = Arguments::from_arg_matches(&command.get_matches_from(translated));
    (arguments.unwrap_or_else(|error| error.exit()), compatibility)
}

/// Selects the interface by the program's file name, up to any `-`: `z3-4.13.4` selects Z3's.
fn detect_interface(program_path: &OsStr) -> Compatibility {
    let file_name = Path::new(program_path).file_name().unwrap_or_default().to_string_lossy();
    let (interface, proof_format) = match file_name.split('-').next() {
        Some("z3") => (Interface::Z3, ProofFormat::Z3),
        Some("eld") => (Interface::Eldarica, ProofFormat::EldaricaProlog),
        Some("golem") => (Interface::Golem, ProofFormat::Golem),
        _ => (Interface::Sathorn, ProofFormat::Z3),
    };
    Compatibility { interface, proof_format, ..Compatibility::default() }
}
