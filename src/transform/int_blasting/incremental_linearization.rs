//! Refines the non-linear operations that a spurious counterexample uses, by a case split on the
//! value of the right operand (Cimatti et al., "Incremental Linearization").
//!
//! The operation is linear in each new case, so int-blasting translates that case exactly.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::chc::{ChcSystem, Derivation};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::Term;
use crate::transform::TransformedSystem;
use crate::transform::provenance::ClauseRewrite;

/// The maximum number of cases that one counterexample adds to an operation.
const MAX_CASES_PER_REFINEMENT: usize = 4;

/// A non-linear bit-vector operation whose result is unconstrained after int-blasting.
pub struct AbstractedOperation {
    pub operation: Term,
    /// The right operand, as a term over the variables of the int-blasted clause.
    pub right_operand: Term,
}

/// Adds a case to `input` for the operand values in `derivation`, which is a derivation in
/// `int_system`. `int_system` and `abstracted_operations` are the result of int-blasting `input`.
/// Returns whether any case is new.
pub fn refine_abstracted_operations(
    cx: &mut Context,
    input: &mut TransformedSystem,
    (int_system, abstracted_operations): (&ChcSystem, &[Vec<AbstractedOperation>]),
    derivation: &Derivation,
) -> SolveResult<bool> {
    let mut values_by_operation = BTreeMap::<Term, BTreeSet<Term>>::new();
    for step in &derivation.steps {
        cx.budget.charge_ticks(100 + 10 * step.values.len() as u64)?;
        let mut valuation = step.build_valuation(int_system).with_default_values();
        for AbstractedOperation { operation, right_operand } in
            &abstracted_operations[step.clause_index]
        {
            let value = valuation.apply_to_term(&mut cx.terms, *right_operand);
            let case_values = values_by_operation.entry(*operation).or_default();
            if cx.terms.is_value(value) && case_values.len() < MAX_CASES_PER_REFINEMENT {
                case_values.insert(value);
            }
        }
    }
    let mut has_changed = false;
    input.rewrite_clauses(cx, |cx, clause| {
        let terms = &mut cx.terms;
        let mut images = FxHashMap::<Term, Term>::default();
        let subterms = terms.collect_subterms(&clause.collect_root_terms());
        cx.budget.charge_ticks(50 * subterms.len() as u64)?;
        for &term in &subterms {
            let mut image = terms.map_args(term, |_, arg| images[&arg]);
            for &value in values_by_operation.get(&term).into_iter().flatten() {
                let [left, right] = terms.get_operands(term).map(|operand| images[&operand]);
                let case_condition = terms.make_eq(right, value);
                let linear_term = terms.make_app(terms.get_op(term), &[left, value]);
                let is_in_clause = |subterm| subterms.binary_search(&subterm).is_ok();
                if !is_in_clause(case_condition) || !is_in_clause(linear_term) {
                    image = terms.make_ite(case_condition, linear_term, image);
                    has_changed = true;
                }
            }
            images.insert(term, image);
        }
        let clause = clause.map_terms(|term| images[&term]);
        Ok(Some(ClauseRewrite { variable_images: clause.variables.clone(), clause }))
    })?;
    Ok(has_changed)
}
