//! Why an algorithm that works correctly and within its resource limits has no answer.

use crate::position::Position;

/// The cause of a [`SolveError::Incomplete`](super::SolveError::Incomplete).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownReason {
    #[error("{component} does not support {feature}")]
    Unsupported { component: &'static str, feature: UnsupportedFeature },
    /// `component` needs `requirement`, which the input lacks.
    #[error("{component} requires {requirement}")]
    NotApplicable { component: &'static str, requirement: &'static str },
    /// An internal size cap, as opposed to a resource limit that the user sets.
    #[error("{quantity} exceeds the limit of {limit}")]
    SizeLimit { quantity: &'static str, limit: usize },
    /// The subject's value differs between interpretations of a partial operator.
    #[error(
        "{0} depends on an unspecified value: a division by zero or a selector on the wrong constructor"
    )]
    UnspecifiedValue(&'static str),
    #[error("quantifier elimination failed for a clause constraint")]
    QuantifierEliminationFailed,
    #[error("interpolation failed: the projected cubes do not separate the formulas")]
    InterpolationFailed,
    #[error("diagram: the value set of a state variable does not converge")]
    DivergingValues,
    #[error("bmc: no counterexample exists, but bounded model checking cannot construct a model")]
    NoCounterexample,
    #[error("kind: the candidate invariants do not exclude the queries")]
    InvariantsTooWeak,
    #[error("strengthening the k-inductive invariant to an inductive invariant failed")]
    StrengtheningFailed,
    /// The named abstraction has a spurious counterexample that refinement does not remove.
    #[error("{0} is too coarse: refinement does not remove a spurious counterexample")]
    SpuriousCounterexample(&'static str),
    #[error("a counterexample exists, but no engine that finds a shortest one supports the system")]
    NoShortestCounterexample,

    #[error("the built-in solver exceeded its branch-and-bound limit on integer variables")]
    BranchLimit,
    #[error("the SMT solver {program} answered unknown")]
    SolverUnknown { program: String },
    #[error("the SMT solver {program} returned a model value that is not a constant")]
    NonConstantValue { program: String },
    #[error("the external solver's result is unavailable after an earlier error")]
    SolverResultUnavailable,

    #[error("the command at {0} was rejected")]
    RejectedCommand(Position),
    #[error("the scopes are uncertain: the command at {0} was rejected")]
    UncertainScopes(Position),
    #[error("the assertions are unsatisfiable without the query")]
    InconsistentAssertions,
    #[error("the result may depend on the bound {bound} of the rule at {position}")]
    RuleBound { position: Position, bound: u32 },
    #[error(
        "the counterexample applies the rule at {position} {use_count} times, and its bound is {bound}"
    )]
    RuleBoundExceeded { position: Position, bound: u32, use_count: i64 },
}

/// A property of the input that an engine, a transform or a solver may not support.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnsupportedFeature {
    #[error("non-linear clauses, which have several predicates in the body")]
    NonLinearClauses,
    #[error("predicates with array arguments")]
    ArrayArguments,
    #[error("sorts other than Bool, Int and Real")]
    NonArithmeticSorts,
    #[error("sorts other than Bool and bit-vectors")]
    NonBitVectorSorts,
    #[error("non-linear arithmetic")]
    NonLinearArithmetic,
    #[error("arrays, datatypes, quantifiers or non-linear arithmetic")]
    ExternalTheories,
    #[error("a constant array of a bound variable")]
    QuantifiedConstantArray,
    #[cfg(feature = "z3")]
    #[error("a datatype that is recursive through an array; select a solver process with --solver")]
    DatatypeThroughArray,
    #[error("a state variable that is unconstrained in some reachable states")]
    UnconstrainedVariable,
    #[error("transitions that pass through another predicate")]
    IntermediatePredicates,
    #[error("scripts that are not Horn clauses")]
    NonHornScript,
}
