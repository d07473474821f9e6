//! Int-blasting: translates bit-vectors to bounded integers with explicit overflow cases (Zohar et
//! al., "Bit-Precise Reasoning via Int-Blasting").
//!
//! The translation is exact, except that the result of a non-linear operation is unconstrained.

mod bv_to_int;
mod incremental_linearization;
mod int_to_bv;
mod model_minimization;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::provenance::ClauseRewrite;
use super::{BackTranslator, TransformedSystem};
use crate::chc::{Atom, Clause, Model};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{BvOp, FunctionId, Op, Sort, Term, TermStore};
use bv_to_int::BvToIntTranslator;
pub use incremental_linearization::{AbstractedOperation, refine_abstracted_operations};
use int_to_bv::IntToBvTranslator;
use model_minimization::ModelMinimizer;

/// Selects a signed or an unsigned integer range for each bit-vector width.
#[derive(Default)]
struct Signedness {
    /// For each width, the number of signed operations minus the number of unsigned operations.
    balance_by_width: FxHashMap<u32, i64>,
}

impl Signedness {
    fn from_terms(terms: &TermStore, roots: &[Term]) -> Signedness {
        let mut signedness = Signedness::default();
        for term in terms.collect_subterms(roots) {
            let increment = match terms.get_op(term) {
                Op::Bv(BvOp::Sle | BvOp::Sdiv | BvOp::Srem | BvOp::Ashr) | Op::SignExtend(_) => 1,
                Op::Bv(BvOp::Ule | BvOp::Udiv | BvOp::Urem | BvOp::Lshr | BvOp::Concat) => -1,
                _ => continue,
            };
            let last_operand = terms.get_args(term)[terms.get_args(term).len() - 1];
            *signedness.balance_by_width.entry(terms.get_bv_width(last_operand)).or_default() +=
                increment;
        }
        signedness
    }

    fn is_signed(&self, width: u32) -> bool {
        width > 1 && self.balance_by_width.get(&width).is_none_or(|&balance| balance >= 0)
    }
}

struct IntBlastingBackTranslator {
    signedness: Signedness,
    /// Maps each bit-vector predicate to the integer predicate that replaces it.
    int_predicates: FxHashMap<FunctionId, FunctionId>,
}

/// Translates `input`, whose sorts must be Bool and bit-vectors, to integers. Returns the
/// abstracted non-linear operations of each clause.
pub fn apply_int_blasting(
    cx: &mut Context,
    input: &mut TransformedSystem,
) -> SolveResult<Vec<Vec<AbstractedOperation>>> {
    let roots: Vec<Term> =
        input.system.clauses.iter().flat_map(Clause::collect_root_terms).collect();
    let signedness = Signedness::from_terms(&cx.terms, &roots);
    let declare_int_predicate = |&predicate: &FunctionId| {
        let function = cx.terms.get_function(predicate).clone();
        let translate_sort = |&parameter: &Term| {
            if cx.terms.get_sort(parameter) == Sort::BOOL { Sort::BOOL } else { Sort::INT }
        };
        let sorts: Vec<Sort> = function.parameters.iter().map(translate_sort).collect();
        (predicate, cx.terms.declare_function(function.name, &sorts, Sort::BOOL))
    };
    let int_predicates: FxHashMap<FunctionId, FunctionId> =
        input.system.predicates.iter().map(declare_int_predicate).collect();
    let mut abstracted_operations = Vec::new();
    input.rewrite_clauses(cx, |cx, clause| {
        cx.budget.charge_ticks(300 * clause.compute_size(&cx.terms) as u64)?;
        let mut translator =
            BvToIntTranslator::new(&mut cx.terms, &signedness, &clause.collect_root_terms())?;
        let mut int_clause = clause.map_terms(|term| translator.translate_argument(term));
        let images = clause
            .variables
            .iter()
            .map(|&variable| translator.get_back_translation(variable))
            .collect();
        abstracted_operations.push(std::mem::take(&mut translator.abstracted_operations));
        int_clause.constraint = translator.conjoin_range_constraints(int_clause.constraint);
        for Atom { predicate, .. } in int_clause.body.iter_mut().chain(&mut int_clause.head) {
            *predicate = int_predicates[predicate];
        }
        int_clause.variables = cx.terms.collect_variables(&int_clause.collect_root_terms());
        Ok(Some(ClauseRewrite { clause: int_clause, variable_images: images }))
    })?;
    input.add_back_translator(IntBlastingBackTranslator { signedness, int_predicates });
    input.add_back_translator(ModelMinimizer { system: input.system.clone() });
    input.log_pass_result("int-blasting");
    Ok(abstracted_operations)
}

impl BackTranslator for IntBlastingBackTranslator {
    fn translate_model(&self, cx: &mut Context, model: Model) -> SolveResult<Model> {
        let mut bv_model = Model::default();
        for (&predicate, &int_predicate) in &self.int_predicates {
            let formula = model.get_definition(int_predicate);
            cx.budget.charge_ticks(300 * cx.terms.collect_subterms(&[formula]).len() as u64)?;
            let [bv_parameters, int_parameters] = [predicate, int_predicate]
                .map(|function| cx.terms.get_function(function).parameters.clone());
            let parameters =
                int_parameters.iter().copied().zip(bv_parameters.iter().copied()).collect();
            let formula = IntToBvTranslator::new(&mut cx.terms, &self.signedness, parameters)
                .translate_formula(formula)?;
            bv_model.set_definition(predicate, formula);
        }
        Ok(bv_model)
    }
}
