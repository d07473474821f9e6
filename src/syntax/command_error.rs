//! The errors of executing a well-formed command, or a call of a library builder.

use std::fmt;
use std::sync::Arc;

use thiserror::Error;

use crate::error::{ClausifyError, SolveError};
use crate::temporal::Vacuity;
use crate::term::QuotedSymbol;

/// The reason why a well-formed command cannot be executed.
#[derive(Debug, Error)]
pub enum CommandError {
    #[error("this {formula_kind} is not a Horn clause: {cause}")]
    NonHornFormula { formula_kind: FormulaKind, cause: ClausifyError },
    #[error("this query negates the relation {}, which is not supported", QuotedSymbol(.name))]
    NegatedRelation { name: Arc<str> },
    #[error(
        "this {command_name} reads {}, which is uninterpreted: no rule or assertion derives it; \
         use declare-rel for a relation, or declare-var for a variable",
        QuotedSymbol(.name)
    )]
    UnderivedPremise { command_name: &'static str, name: Arc<str> },
    #[error("cannot pop {level_count} of {open_count} open scopes")]
    ScopeUnderflow { level_count: u32, open_count: u64 },
    #[error("the logic is already set")]
    LogicAlreadySet,
    #[error("{feature} requires Horn clauses, but this script is not Horn")]
    NonHornScript { feature: &'static str },
    #[error("{option_name} takes true or false")]
    InvalidBooleanOption { option_name: Arc<str> },
    #[error("{option_name} takes a numeral, or 0 for no limit")]
    InvalidLimitOption { option_name: Arc<str> },
    #[error(transparent)]
    VacuousFormula(Vacuity),

    /// Boogie and JKind match the prefix, which is Z3's message.
    #[error("model is not available: {0}")]
    ModelUnavailable(MissingResult),
    #[error(transparent)]
    ResultUnavailable(MissingResult),
    #[error("there is no {witness_kind}: the clauses have a model")]
    MissingDerivation { witness_kind: WitnessKind },
    #[error("there is no trace: the formula has no linear witness")]
    MissingCtlPath,
    #[error("only get-trace is supported after check-ctl")]
    UnsupportedCtlQuery,
    #[error("the {witness_kind} could not be built: {reason}")]
    WitnessConstruction { witness_kind: WitnessKind, reason: SolveError },

    #[error(r"SMT-LIB has neither \ in a quoted symbol nor #| comments")]
    LexingMismatch,
    #[error("apply does not support tactics of a Horn engine")]
    HornTactic,
    #[error("apply requires all assertions: {reason}")]
    IncompleteAssertions { reason: SolveError },
    #[error("the SMT solver did not respond: {reason}")]
    MissingSolverResponse { reason: SolveError },

    #[error("System::parse does not support {command_name}")]
    UnsupportedLibraryCommand { command_name: &'static str },
    #[error("System::parse does not support the bound of a rule")]
    UnsupportedRuleBound,
    #[error("{name} is not a variable of the state")]
    UnknownStateVariable { name: String },
    #[error("{name} is updated twice")]
    DuplicateUpdate { name: String },
}

/// The reason why a result query has no result to inspect.
#[derive(Debug, Error)]
pub enum MissingResult {
    #[error("there is no check since the last change")]
    NoCheck,
    #[error("the last check answered unknown: {0}")]
    Unknown(SolveError),
    #[error("false is derivable")]
    Unsatisfiable,
}

/// The role of a formula in its command.
#[derive(Clone, Copy, Debug)]
pub enum FormulaKind {
    Assertion,
    Assumption,
    NegatedQuery,
}

impl fmt::Display for FormulaKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            FormulaKind::Assertion => "assertion",
            FormulaKind::Assumption => "assumption",
            FormulaKind::NegatedQuery => "query's negation",
        })
    }
}

/// The witness that a result query requests.
#[derive(Clone, Copy, Debug)]
pub enum WitnessKind {
    Model,
    Proof,
    Trace,
    Core,
}

impl fmt::Display for WitnessKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            WitnessKind::Model => "model",
            WitnessKind::Proof => "proof",
            WitnessKind::Trace => "trace",
            WitnessKind::Core => "core",
        })
    }
}
