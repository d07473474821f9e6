//! Model-based projection (Komuravelli, Gurfinkel and Chaki, "SMT-Based Model Checking for
//! Recursive Programs"), and the cube operations, quantifier elimination and interpolation
//! that are based on it.
//!
//! Invariant: every step replaces literals by literals that are true in the valuation, and that
//! imply the replaced ones for some values of the eliminated variables.

mod arithmetic;
mod array;
pub mod cube;
mod cube_cover;
mod datatype;
mod eliminate;
mod evaluate;
mod interpolate;
mod projector;
#[cfg(test)]
mod tests;
mod unsat_core;
mod witness;

pub use cube_cover::{CoverTarget, CubeCover};
pub use eliminate::{eliminate_variables, eliminate_variables_by_rewriting};
pub use evaluate::{evaluate_term, evaluate_terms, extract_valuation};
pub use interpolate::compute_interpolant;
use projector::Projector;
pub use unsat_core::{find_unsat_core, minimize_core, minimize_core_in_order};

use crate::term::{SortKind, Substitution, Term, TermStore};

/// Returns `ite`-free literals that are true in `valuation` and whose conjunction implies `formula`.
///
/// `valuation` must be total and satisfy `formula`, as a result of [`extract_valuation`] does.
pub fn compute_implicant(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    formula: Term,
) -> Vec<Term> {
    project_formula(terms, valuation, formula, |_| true)
}

/// Returns literals over the variables that satisfy `is_kept`. They are true in `valuation`, and
/// imply `formula` with its other variables existentially quantified.
///
/// `valuation` must be total and satisfy `formula`.
pub fn project_formula(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    formula: Term,
    is_kept: impl Fn(Term) -> bool,
) -> Vec<Term> {
    let mut projector = Projector::new(terms, valuation, &is_kept);
    projector.load_formula(formula);
    while projector.eliminate_composite_variable() {
        projector.substitute_definitions();
    }
    projector.purify_quotients();
    while let Some(variable) = projector.select_scalar_variable() {
        let is_eliminated = projector.terms.get_sort(variable).is_arithmetic()
            && projector.eliminate_arithmetic_variable(variable);
        if !is_eliminated {
            projector.substitute_witness(variable);
        }
    }
    projector.into_literals()
}

impl Projector<'_> {
    /// Eliminates the array or datatype variable whose sort has the most component sorts. Returns
    /// `false` if no such variable remains.
    fn eliminate_composite_variable(&mut self) -> bool {
        let sorts = &self.terms.sorts;
        let rank_variable = |variable: Term| {
            let sort = self.terms.get_sort(variable);
            match sorts.get_kind(sort) {
                SortKind::Array(..) | SortKind::Datatype(_) => {
                    Some((sorts.collect_component_sorts(sort).len(), variable))
                }
                _ => None,
            }
        };
        let Some((_, variable)) = self.iter_pending_variables().filter_map(rank_variable).max()
        else {
            return false;
        };
        match sorts.get_kind(self.terms.get_sort(variable)) {
            SortKind::Array(..) => self.eliminate_array(variable),
            _ => self.eliminate_datatype(variable),
        }
        true
    }
}
