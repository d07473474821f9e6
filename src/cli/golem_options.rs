//! Translates Golem's command line into Sathorn's.

use std::ffi::OsString;

const IGNORED_FLAGS: [&str; 6] = [
    "--validate",
    "--compute-witness",
    "--force-ts",
    "--forced-covering",
    "--simplify-nested",
    "--verbose",
];
const ENGINE_OPTION_PREFIXES: [&str; 3] = ["--spacer.", "--tpa.", "--ic3ia."];

/// Returns the arguments for clap, or the error message for the first invalid argument.
pub fn translate_arguments(
    arguments: impl Iterator<Item = OsString>,
) -> Result<Vec<OsString>, String> {
    let mut arguments = arguments.peekable();
    let mut translated: Vec<OsString> = arguments.next().into_iter().collect();
    while let Some(argument) = arguments.next() {
        let (name, attached_value) = split_option(argument.to_str().unwrap_or_default());
        let mut take_value = || {
            let value = attached_value.map(OsString::from).or_else(|| arguments.next());
            value.ok_or_else(|| format!("{name} requires a value"))
        };
        match name {
            "--" => translated.extend([argument].into_iter().chain(&mut arguments)),
            "--print-witness" => translated.extend(["--model".into(), "--proof".into()]),
            "-i" | "--input" => translated.push(take_value()?),
            "-l" | "--logic" | "-e" | "--engine" | "--lra-itp-algorithm" => drop(take_value()?),
            "--proof-format" => {
                let format = take_value()?;
                if format != "legacy" {
                    return Err(format!("{name} supports only legacy, not {}", format.display()));
                }
            }
            _ if name == "-v" || IGNORED_FLAGS.contains(&name) => {}
            _ if ENGINE_OPTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                arguments.next_if(|value| value.to_string_lossy().parse::<u64>().is_ok());
            }
            _ => translated.push(argument),
        }
    }
    Ok(translated)
}

/// Splits `--name=VALUE` or `-nVALUE` into the option's name and value.
fn split_option(argument: &str) -> (&str, Option<&str>) {
    let parts = match argument.as_bytes() {
        [b'-', b'-', ..] => argument.split_once('='),
        [b'-', _, _, ..] => argument.split_at_checked(2),
        _ => None,
    };
    parts.map_or((argument, None), |(name, value)| (name, Some(value)))
}
