//! Selects the options that are forwarded to the external solver of a non-Horn script.

/// Standard options, by prefix. Their names are forwarded unchanged.
const STANDARD_PREFIXES: [&str; 2] = [":produce-", ":random-seed"];

/// Z3's global parameters and modules that tune SMT solving, and cvc5's `mbqi`. The Horn engines'
/// module `fp` and the options that redirect or add output are excluded.
const TUNING_NAMESPACES: &str = "auto_config encoding mbqi model model_compress model_validate \
    proof type_check unsat_core well_sorted_check ackermannization algebraic combined_solver factor \
    lp model_evaluator nlsat nnf opt parallel parser pi pp rcf rewriter sat sls smt tactic";

/// Parameters in those modules that can select a Horn engine.
const ENGINE_SELECTORS: [&str; 2] = ["smt.logic", "tactic.default_tactic"];

/// Returns the normalized keyword and the value as a single token, or `None` if the option is not
/// forwarded.
pub fn normalize_option(keyword: &str, value: &str) -> Option<(String, String)> {
    let value = format_value(value)?;
    if STANDARD_PREFIXES.iter().any(|prefix| keyword.starts_with(prefix)) {
        return Some((keyword.into(), value));
    }
    // Z3 ignores case in parameter names, and treats `-` as `_`.
    let name = keyword.strip_prefix(':')?.to_ascii_lowercase().replace('-', "_");
    let namespace = name.split('.').next()?;
    let is_tuning = TUNING_NAMESPACES.split(' ').any(|allowed| allowed == namespace);
    (is_tuning && !ENGINE_SELECTORS.contains(&name.as_str())).then(|| (format!(":{name}"), value))
}

/// Quotes `value` unless it is a simple token, so that the solver cannot parse it as commands.
fn format_value(value: &str) -> Option<String> {
    let is_simple =
        |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    if !value.is_empty() && value.chars().all(is_simple) {
        return Some(value.into());
    }
    let content =
        value.strip_prefix('"').and_then(|suffix| suffix.strip_suffix('"')).unwrap_or(value);
    let needs_escape = |character: char| matches!(character, '"' | '\\') || character.is_control();
    (!content.contains(needs_escape)).then(|| format!("\"{content}\""))
}
