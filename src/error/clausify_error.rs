//! The reasons why a formula cannot be converted to Horn clauses.

use super::SolveError;

/// The names are SMT-LIB symbols, quoted where necessary.
#[derive(Debug, thiserror::Error)]
pub enum ClausifyError {
    #[error("clausification exceeds the limit of {max_case_count} cases")]
    CaseLimit { max_case_count: usize },
    #[error(
        "{first_name} and {second_name} both occur positively, as conclusions or as negated premises"
    )]
    MultipleHeads { first_name: String, second_name: String },
    #[error("{name} is uninterpreted, and not a predicate")]
    UninterpretedFunction { name: String },
    #[error("{name} is under an existential conclusion or a universal premise")]
    QuantifiedPredicate { name: String },
    #[error("the predicate {name} is inside a term")]
    NestedPredicate { name: String },
    #[error(transparent)]
    SolverLimit(#[from] SolveError),
}
