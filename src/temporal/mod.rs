//! The abstract syntax of temporal formulas. Their atoms are terms; no term contains an operator.

mod formula;
mod operator;

pub use formula::{Formula, FormulaId, FormulaStore};
pub use operator::Operator;

use crate::term::{FunctionId, Term};

/// A temporal formula about the transition system of one predicate.
#[derive(Clone, Debug)]
pub struct Property {
    pub predicate: FunctionId,
    /// The free variables of the atoms, one for each argument of `predicate`.
    pub variables: Vec<Term>,
    pub formulas: FormulaStore,
    pub formula: FormulaId,
    /// State formulas that a fair path satisfies infinitely often.
    pub fairness: Vec<FormulaId>,
}

/// The reason why a [`Property`] has no path to quantify over, which makes every universal formula
/// vacuously true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Vacuity {
    #[error("the formula is vacuous: the predicate has no initial state")]
    NoInitialState,
    #[error(
        "the formula is vacuous: no path from an initial state satisfies every fairness constraint \
         infinitely often"
    )]
    NoFairPath,
}
