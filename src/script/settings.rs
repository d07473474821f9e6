//! `set-option` and `get-option`. Options that tune other solvers affect only non-Horn scripts.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use super::solver_options::normalize_option;
use crate::options::Options;
use crate::syntax::ast::{Attribute, LiteralKind, SExpr, Span};
use crate::syntax::{CommandError, ScriptResult, SourceBuffer, make_script_error};

pub struct Settings {
    /// The command-line options, which `reset` restores.
    initial_options: Options,
    pub options: Options,
    pub is_print_success_enabled: bool,
    /// Whether declarations outlive their scopes.
    pub has_global_declarations: bool,
    /// The argument of `set-logic` for the external solver, which is never `HORN`.
    pub forwarded_logic: Option<Arc<str>>,
    /// The source text of each value from `set-option`, by keyword.
    raw_values: BTreeMap<String, String>,
    /// The options to forward to the external solver, by normalized keyword.
    forwarded_options: BTreeMap<String, String>,
}

impl Settings {
    pub fn new(options: Options) -> Settings {
        let parameters = options.compatibility.solver_parameters.iter();
        let forwarded_options =
            parameters.filter_map(|(key, value)| normalize_option(&format!(":{key}"), value));
        Settings {
            forwarded_options: forwarded_options.collect(),
            initial_options: options.clone(),
            options,
            is_print_success_enabled: false,
            has_global_declarations: false,
            forwarded_logic: None,
            raw_values: BTreeMap::new(),
        }
    }

    /// Restores the initial settings. As in Z3, `:print-success` persists, since the client expects
    /// a response to `reset`.
    pub fn reset_options(&mut self) {
        let initial_settings = Settings::new(self.initial_options.clone());
        *self = Settings {
            is_print_success_enabled: self.is_print_success_enabled,
            ..initial_settings
        };
    }

    /// Lowers the timeout to `max_timeout`, if any. Returns the value for [`Self::restore_timeout`].
    pub fn restrict_timeout(&mut self, max_timeout: Option<Duration>) -> Option<Duration> {
        let old_timeout = self.options.solver.timeout;
        self.options.solver.timeout = old_timeout.into_iter().chain(max_timeout).min();
        old_timeout
    }

    pub fn restore_timeout(&mut self, old_timeout: Option<Duration>) {
        self.options.solver.timeout = old_timeout;
    }

    /// Sets `attribute`, from the command at `command_span`. Returns whether it is supported.
    pub fn set_option(
        &mut self,
        source: &SourceBuffer,
        command_span: Span,
        attribute: Attribute,
    ) -> ScriptResult<bool> {
        let Attribute { key, value } = attribute;
        let name = &**source.get_name(key.symbol);
        let value_span = Span { start: key.offset + name.len(), end: command_span.end - 1 };
        let value_text = match value {
            Some(SExpr::Name(value_name)) => source.get_name(value_name.symbol),
            Some(SExpr::Literal(literal)) => source.get_text(literal.span),
            _ => source.get_text(value_span).trim_start(),
        };
        let parse_boolean = || {
            value_text.parse().or_else(|_| {
                make_script_error(
                    key.offset,
                    CommandError::InvalidBooleanOption { option_name: name.into() },
                )
            })
        };
        let parse_limit = || match value {
            Some(SExpr::Literal(literal)) if literal.kind == LiteralKind::Numeral => {
                source.parse_numeral(literal.span).map(NonZeroU64::new)
            }
            _ => make_script_error(
                key.offset,
                CommandError::InvalidLimitOption { option_name: name.into() },
            ),
        };
        match name {
            ":print-success" | ":smtlib2_compliant" => {
                self.is_print_success_enabled = parse_boolean()?
            }
            ":global-declarations" | ":global-decls" => {
                self.has_global_declarations = parse_boolean()?
            }
            ":timeout" => {
                self.options.solver.timeout =
                    parse_limit()?.map(|limit| Duration::from_millis(limit.get()))
            }
            ":rlimit" | ":reproducible-resource-limit" => {
                self.options.solver.rlimit = parse_limit()?
            }
            ":regular-output-channel" if value_text != "\"stdout\"" => return Ok(false),
            _ if name.starts_with(":produce-") => _ = parse_boolean()?,
            _ => {}
        }
        self.forwarded_options.extend(normalize_option(name, value_text));
        self.raw_values.insert(name.into(), value_text.into());
        Ok(true)
    }

    /// Returns the value of the option `name`, or `None` if it is unknown.
    pub fn get_option(&self, name: &str) -> Option<String> {
        Some(match name {
            ":print-success" => self.is_print_success_enabled.to_string(),
            ":global-declarations" | ":global-decls" => self.has_global_declarations.to_string(),
            ":timeout" => self.options.solver.timeout.unwrap_or_default().as_millis().to_string(),
            ":rlimit" | ":reproducible-resource-limit" => self.get_rlimit().to_string(),
            _ if self.raw_values.contains_key(name) => self.raw_values[name].clone(),
            ":produce-models" => "true".into(),
            ":produce-assertions"
            | ":produce-assignments"
            | ":produce-proofs"
            | ":produce-unsat-assumptions"
            | ":produce-unsat-cores" => "false".into(),
            ":random-seed" | ":verbosity" => "0".into(),
            ":regular-output-channel" => "\"stdout\"".into(),
            ":diagnostic-output-channel" => "\"stderr\"".into(),
            _ => return None,
        })
    }

    /// Returns the options for the external solver, by keyword.
    pub fn format_forwarded_options(&self) -> BTreeMap<String, String> {
        let rlimit = self.get_rlimit().min(u32::MAX.into());
        let mut options = BTreeMap::from([
            (":print-success".into(), "false".into()),
            (":produce-models".into(), "true".into()),
            (":global-declarations".into(), self.has_global_declarations.to_string()),
            (":reproducible-resource-limit".into(), rlimit.to_string()),
        ]);
        if self.options.output.prints_proof {
            options.insert(":produce-proofs".into(), "true".into());
        }
        options.extend(self.forwarded_options.clone());
        options
    }

    /// Returns whether a forwarded option can affect the search of the external solver.
    pub fn has_tuning_options(&self) -> bool {
        self.forwarded_options.keys().any(|keyword| !keyword.starts_with(":produce-"))
    }

    fn get_rlimit(&self) -> u64 {
        self.options.solver.rlimit.map_or(0, NonZeroU64::get)
    }
}
