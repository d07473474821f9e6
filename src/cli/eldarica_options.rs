//! Translates Eldarica's command line into Sathorn's.

use std::ffi::OsString;

use crate::options::{Compatibility, ProofFormat};

/// Options without effect on the verdict or the witness format, by the name before any `:VALUE`.
const IGNORED_OPTIONS: &str = "-in -horn -hsmt -log -statistics -logPreds -assert -verifySolutions \
    -verifyInterpolants -solutionReconstruction -abstract -abstractPO -abstractTO -portfolio -disj \
    -stac -lbe -sym -splitClauses -arrayQuans -cloneArrays -noSlicing -noIntervals -hints \
    -postHints -fairNIASplitting -princess -pngNo";

/// Returns the arguments for clap, or the error message for the first invalid argument.
pub fn translate_arguments(
    mut arguments: impl Iterator<Item = OsString>,
    compatibility: &mut Compatibility,
) -> Result<Vec<OsString>, String> {
    let mut translated: Vec<OsString> = arguments.next().into_iter().collect();
    while let Some(argument) = arguments.next() {
        match argument.to_str() {
            Some("--") => translated.extend([argument].into_iter().chain(&mut arguments)),
            Some(option) if option.starts_with('-') && !option.starts_with("--") => {
                translated.extend(translate_option(option, compatibility)?.map(OsString::from));
            }
            _ => translated.push(argument),
        }
    }
    Ok(translated)
}

/// Returns `None` for an ignored option.
fn translate_option(
    option: &str,
    compatibility: &mut Compatibility,
) -> Result<Option<String>, String> {
    let (name, value) = option.split_once(':').unwrap_or((option, ""));
    Ok(Some(match name {
        "-" | "-h" => option.into(),
        "-ssol" => "--model".into(),
        "-cex" => "--proof".into(),
        "-scex" => {
            compatibility.proof_format = ProofFormat::EldaricaSmtLib;
            "--proof".into()
        }
        "-t" => match value.parse::<f64>() {
            Ok(0.0) => return Ok(None),
            Ok(seconds) if seconds > 0.0 => format!("--timeout={seconds}"),
            _ => return Err(format!("{option}: expected a timeout in seconds")),
        },
        _ if IGNORED_OPTIONS.split(' ').any(|ignored| ignored == name) => return Ok(None),
        _ => return Err(format!("unsupported Eldarica option {option}")),
    }))
}
