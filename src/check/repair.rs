//! Repairs a derivation whose values depend on a solver's interpretation of an unspecified term.
//!
//! The clauses of the steps are fixed, and the values are recomputed. A variable that an equality
//! defines is assigned its defining term, such as `(div 8 0)`, instead of the solver's constant.

use super::derivation::{Validity, build_step_conditions, replay_derivation};
use super::unspecified::{
    has_unspecified_term, is_infeasible_under_all_interpretations, make_definedness_guard,
};
use crate::chc::{ChcSystem, Derivation};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Substitution, Term};

/// Returns the validity of `derivation` in `system`. Replaces an undetermined `derivation` by a
/// valid one with the same clauses and premises, if it finds one.
///
/// A derivation with a false step counts as undetermined if it contains an unspecified term, and
/// its clauses and premises are feasible for some values of the unspecified terms.
pub fn check_or_repair_derivation(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &mut Derivation,
) -> SolveResult<Validity> {
    let validity = replay_derivation(cx, system, derivation)?;
    let has_false_step = matches!(validity, Validity::Invalid(_));
    if validity == Validity::Valid
        || has_false_step && !has_unspecified_term(cx, system, derivation)?
    {
        return Ok(validity);
    }
    let mut symbolic = derivation.clone();
    let mut original_values = Substitution::default();
    for value in symbolic.steps.iter_mut().flat_map(|step| &mut step.values) {
        let variable = cx.terms.make_fresh_variable(cx.terms.get_sort(*value));
        original_values.bind_variable(variable, std::mem::replace(value, variable));
    }
    let conditions = build_step_conditions(cx, system, &symbolic)?;
    if has_false_step && is_infeasible_under_all_interpretations(cx, &conditions)? {
        return Ok(validity);
    }
    let condition = cx.terms.make_and(&conditions);
    let (residual, definitions) = cx.terms.eliminate_defined_variables(condition, |_| true);
    for avoids_unspecified in [false, true] {
        let valuation = if avoids_unspecified {
            find_well_defined_valuation(cx, residual)?
        } else {
            Some(std::mem::take(&mut original_values))
        };
        let Some(mut valuation) = valuation else { break };
        definitions.extend_substitution(&mut cx.terms, &mut valuation);
        if valuation.apply_to_term(&mut cx.terms, condition) != Term::FALSE {
            let mut repaired = symbolic.clone();
            for step in &mut repaired.steps {
                step.values = valuation.apply_to_terms(&mut cx.terms, &step.values);
            }
            if replay_derivation(cx, system, &repaired)? == Validity::Valid {
                *derivation = repaired;
                return Ok(Validity::Valid);
            }
        }
    }
    Ok(Validity::Undetermined)
}

/// Returns a model of `formula`, if there is one. Greedily keeps the operands of partial operations
/// within their domains.
fn find_well_defined_valuation(
    cx: &mut Context,
    formula: Term,
) -> SolveResult<Option<Substitution>> {
    let subterms = cx.terms.collect_subterms(&[formula]).into_iter();
    let mut guards: Vec<Term> =
        subterms.filter_map(|term| make_definedness_guard(&mut cx.terms, term)).collect();
    let variables = cx.terms.collect_variables(&[formula]);
    guards.retain(|&guard| {
        let guard_variables = cx.terms.collect_variables(&[guard]);
        !guard_variables.is_empty()
            && guard_variables.iter().all(|variable| variables.binary_search(variable).is_ok())
    });
    cx.with_solver(|cx, solver| {
        solver.assert_formula(&cx.terms, formula)?;
        while !solver.check_sat(&cx.terms, &guards)? {
            let Some(dropped_guard) = solver.get_unsat_core()?.into_iter().max() else {
                return Ok(None);
            };
            guards.retain(|&guard| guard != dropped_guard);
        }
        Ok(Some(solver.get_assignment(&mut cx.terms, &variables)?.with_default_values()))
    })
}
