//! Translates Z3's command line into Sathorn's.

use std::ffi::OsString;
use std::path::Path;

use crate::options::Compatibility;

/// Returns the arguments for clap, or the error message for the first invalid argument.
pub fn translate_arguments(
    mut arguments: impl Iterator<Item = OsString>,
    compatibility: &mut Compatibility,
) -> Result<Vec<OsString>, String> {
    let mut translated: Vec<OsString> = arguments.next().into_iter().collect();
    while let Some(argument) = arguments.next() {
        match argument.to_str() {
            Some("--") => translated.extend([argument].into_iter().chain(&mut arguments)),
            Some("--solver") => translated.extend([argument].into_iter().chain(arguments.next())),
            Some(text) => {
                translated.extend(translate_argument(text, compatibility)?.map(OsString::from));
            }
            None => translated.push(argument),
        }
    }
    Ok(translated)
}

/// Returns `None` if `argument` is ignored, or only modifies `compatibility`.
fn translate_argument(
    argument: &str,
    compatibility: &mut Compatibility,
) -> Result<Option<String>, String> {
    let (key, value) = match (argument.split_once(':'), argument.split_once('=')) {
        (Some((key, value)), _) if argument.starts_with('-') => (key, value),
        (_, Some((key, value))) if is_parameter(argument, key) => (key, value),
        _ => (argument, ""),
    };
    // In Z3, a limit of 0 means unlimited.
    let translate_limit = |option: &str, divisor: f64| match value.parse::<u64>() {
        Ok(0) => Ok(None),
        Ok(limit) => Ok(Some(format!("{option}={}", limit as f64 / divisor))),
        Err(_) => Err(format!("{argument}: expected a non-negative integer")),
    };
    let has_value = key != argument;
    Ok(Some(match key {
        "-v" if has_value => return Ok(None),
        "-vv" => argument.into(),
        "-in" | "-smt2" | "-nw" => return Ok(None),
        "-model" | "-ssol" => "--model".into(),
        "-st" => {
            compatibility.prints_final_statistics = true;
            return Ok(None);
        }
        "-version" => "--version".into(),
        "-?" => "--help".into(),
        "-file" if has_value => value.into(),
        "-t" => return translate_limit("--timeout", 1000.0),
        "-T" => return translate_limit("--total-timeout", 1.0),
        "-memory" => return translate_limit("--memory", 1.0),
        _ if argument.len() > 2 && argument.starts_with('-') && !argument.starts_with("--") => {
            return Err(format!("unknown option {argument}"));
        }
        _ if !has_value || argument.starts_with('-') => argument.into(),
        "timeout" => return translate_limit("--timeout", 1000.0),
        "rlimit" => return translate_limit("--rlimit", 1.0),
        "memory_max_size" => return translate_limit("--memory", 1.0),
        "dump_models" if value == "true" => "--model".into(),
        _ => {
            compatibility.solver_parameters.push((key.into(), value.into()));
            return Ok(None);
        }
    }))
}

/// Returns whether `argument` is a `KEY=VALUE` parameter, and not a file name that contains `=`.
fn is_parameter(argument: &str, key: &str) -> bool {
    key.starts_with(|character: char| character.is_ascii_alphabetic())
        && key
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "._-".contains(character))
        && !argument.ends_with(".smt2")
        && !argument.ends_with(".gz")
        && !Path::new(argument).exists()
}
