//! Transformations of a CHC system, each with a back-translator for models and derivations.
//!
//! Except for the abstractions, every pass preserves satisfiability under each interpretation of
//! the unspecified terms, such as division by zero. A pass adds a back-translator if and only if it
//! replaces the system.

mod array_abstraction;
mod catamorphisms;
mod constant_propagation;
mod equalities;
mod inline;
mod int_blasting;
mod ite_lifting;
mod linearize;
mod local_variables;
mod merge;
mod model_reconstruction;
mod provenance;
mod prune;
mod quantifiers;
mod records;
mod resolve;
mod signature_map;
mod slice;
mod sort_abstraction;

use std::sync::Arc;

pub use catamorphisms::{CatamorphismAbstraction, CatamorphismLevel};
use inline::InlineMode;
pub use int_blasting::{apply_int_blasting, refine_abstracted_operations};
pub use linearize::{find_bounded_depth_predicates, remove_redundant_clauses};
use provenance::{ClauseRewrite, Provenance, TracedClause};

use crate::chc::{ChcSystem, Clause, Derivation, Model};
use crate::error::SolveResult;
use crate::options::Transform;
use crate::smt::Context;
use crate::term::FunctionId;

/// Translates a witness for the output of a pass to a witness for its input.
trait BackTranslator: Send + Sync {
    fn translate_model(&self, _cx: &mut Context, model: Model) -> SolveResult<Model> {
        Ok(model)
    }

    fn translate_derivation(
        &self,
        _cx: &mut Context,
        derivation: Derivation,
    ) -> SolveResult<Derivation> {
        Ok(derivation)
    }
}

/// A system, with the back-translators of the passes that produced it.
#[derive(Clone)]
pub struct TransformedSystem {
    pub system: Arc<ChcSystem>,
    back_translators: Vec<Arc<dyn BackTranslator>>,
}

impl TransformedSystem {
    pub fn new(system: Arc<ChcSystem>) -> TransformedSystem {
        TransformedSystem { system, back_translators: Vec::new() }
    }

    /// Translates a `model` of `self.system` to a model of the original system.
    pub fn back_translate_model(&self, cx: &mut Context, model: Model) -> SolveResult<Model> {
        self.back_translators
            .iter()
            .rev()
            .try_fold(model, |model, translator| translator.translate_model(cx, model))
    }

    /// Translates a `derivation` in `self.system` to a derivation in the original system.
    pub fn back_translate_derivation(
        &self,
        cx: &mut Context,
        derivation: Derivation,
    ) -> SolveResult<Derivation> {
        self.back_translators.iter().rev().try_fold(derivation, |derivation, translator| {
            translator.translate_derivation(cx, derivation)
        })
    }

    fn add_back_translator(&mut self, back_translator: impl BackTranslator + 'static) {
        self.back_translators.push(Arc::new(back_translator));
    }

    /// Replaces the system by `clauses` and the predicates that occur in them.
    fn replace_clauses(&mut self, provenance: Provenance, clauses: Vec<TracedClause>) {
        self.add_back_translator(provenance.with_outputs(&clauses));
        self.system = Arc::new(ChcSystem::from_clauses(
            clauses.into_iter().map(|traced| traced.clause).collect(),
        ));
    }

    /// Replaces each clause for which `rewrite` returns `Some`.
    fn rewrite_clauses(
        &mut self,
        cx: &mut Context,
        mut rewrite: impl FnMut(&mut Context, &Clause) -> SolveResult<Option<ClauseRewrite>>,
    ) -> SolveResult<()> {
        let clauses = &self.system.clauses;
        let rewrites: Vec<_> =
            clauses.iter().map(|clause| rewrite(cx, clause)).collect::<SolveResult<_>>()?;
        if rewrites.iter().any(Option::is_some) {
            let mut provenance = Provenance::default();
            let trace_clause = |(index, rewrite)| {
                let provenance_id = provenance.record_input(index, &clauses[index]);
                match rewrite {
                    Some(rewrite) => provenance.record_rewrite(provenance_id, rewrite),
                    None => TracedClause { clause: clauses[index].clone(), provenance_id },
                }
            };
            let clauses = rewrites.into_iter().enumerate().map(trace_clause).collect();
            self.replace_clauses(provenance, clauses);
        }
        Ok(())
    }

    /// Runs those of `passes` that are not in `skipped_transforms`. Returns whether any changed the
    /// system.
    fn run_passes(
        &mut self,
        cx: &mut Context,
        passes: &[Pass],
        skipped_transforms: &[Transform],
    ) -> SolveResult<bool> {
        let mut has_changed = false;
        for pass in passes.iter().filter(|pass| !skipped_transforms.contains(&pass.transform)) {
            let translator_count = self.back_translators.len();
            (pass.apply)(cx, self)?;
            if self.back_translators.len() > translator_count {
                self.log_pass_result(pass.name);
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Logs the size of the system after the pass `pass_name` has changed it.
    fn log_pass_result(&self, pass_name: &str) {
        log::debug!(
            "transform {pass_name}: {} clauses, {} predicates",
            self.system.clauses.len(),
            self.system.predicates.len()
        );
    }
}

struct Pass {
    /// The name in log messages.
    name: &'static str,
    /// The `--skip` value that disables the pass.
    transform: Transform,
    apply: fn(&mut Context, &mut TransformedSystem) -> SolveResult<()>,
}

const PRUNE: Pass =
    Pass { name: "prune", transform: Transform::Prune, apply: prune::prune_clauses };
const EQUALITIES: Pass = Pass {
    name: "equalities",
    transform: Transform::Equalities,
    apply: equalities::eliminate_equalities,
};
const QUANTIFIERS: Pass = Pass {
    name: "quantifiers",
    transform: Transform::Quantifiers,
    apply: quantifiers::eliminate_quantifiers,
};
const OPERATORS: Pass = Pass {
    name: "operators",
    transform: Transform::Operators,
    apply: ite_lifting::rewrite_ite_terms,
};
const LOCALS: Pass = Pass {
    name: "locals",
    transform: Transform::Locals,
    apply: local_variables::eliminate_local_variables,
};
const RECORDS: Pass =
    Pass { name: "records", transform: Transform::Records, apply: records::flatten_records };
const SLICE: Pass =
    Pass { name: "slice", transform: Transform::Slice, apply: slice::slice_arguments };
const CONSTANTS: Pass = Pass {
    name: "constants",
    transform: Transform::Constants,
    apply: constant_propagation::propagate_constants,
};
const MERGE: Pass =
    Pass { name: "merge", transform: Transform::Merge, apply: merge::merge_parallel_clauses };
const INLINE_CONSERVATIVE: Pass = Pass {
    name: "inline (conservative)",
    transform: Transform::Inline,
    apply: |cx, input| inline::inline_predicates(cx, input, InlineMode::Conservative),
};
const INLINE_AGGRESSIVE: Pass = Pass {
    name: "inline (aggressive)",
    transform: Transform::Inline,
    apply: |cx, input| inline::inline_predicates(cx, input, InlineMode::Aggressive),
};

/// Each iteration of merging and inlining collapses one level of nested branches.
const MAX_MERGE_ITERATIONS: usize = 12;

/// Returns `input` after the passes that all engines use, except `skipped_transforms`.
pub fn simplify_system(
    cx: &mut Context,
    mut input: TransformedSystem,
    skipped_transforms: &[Transform],
) -> SolveResult<TransformedSystem> {
    input.run_passes(
        cx,
        &[PRUNE, QUANTIFIERS, EQUALITIES, RECORDS, SLICE, INLINE_CONSERVATIVE],
        skipped_transforms,
    )?;
    run_cleanup_passes(cx, &mut input, skipped_transforms)?;
    let ChcSystem { predicates, clauses } = &*input.system;
    let arities = predicates
        .iter()
        .map(|&predicate| cx.terms.get_function(predicate).parameters.len() as u64);
    cx.budget.add_to_counter("arguments", arities.sum());
    cx.budget.add_to_counter("predicates", predicates.len() as u64);
    cx.budget.add_to_counter("clauses", clauses.len() as u64);
    cx.budget.add_to_counter(
        "nonlinear-clauses",
        clauses.iter().filter(|clause| clause.body.len() > 1).count() as u64,
    );
    Ok(input)
}

/// Returns `input` after the additional passes for the SMT-based engines.
pub fn preprocess_for_symbolic_engines(
    cx: &mut Context,
    mut input: TransformedSystem,
    skipped_transforms: &[Transform],
) -> SolveResult<TransformedSystem> {
    if input.run_passes(cx, &[OPERATORS, INLINE_AGGRESSIVE], skipped_transforms)? {
        run_cleanup_passes(cx, &mut input, skipped_transforms)?;
    }
    for _ in 0..MAX_MERGE_ITERATIONS {
        if !input.run_passes(cx, &[MERGE], skipped_transforms)?
            || !input.run_passes(cx, &[INLINE_AGGRESSIVE], skipped_transforms)?
        {
            break;
        }
    }
    Ok(input)
}

#[derive(Clone, Copy)]
pub enum Abstraction {
    /// Array abstraction with this number of cells.
    ArrayCells(usize),
    Catamorphisms(CatamorphismLevel),
}

/// Returns the preprocessed `abstraction` of `system`, and the catamorphisms whose variables are
/// free in a back-translated model. Inlining runs after the abstraction, because its
/// back-translation requires quantifier-free models.
pub fn abstract_system(
    cx: &mut Context,
    system: Arc<ChcSystem>,
    abstraction: Abstraction,
    skipped_transforms: &[Transform],
) -> SolveResult<(TransformedSystem, CatamorphismAbstraction)> {
    let mut input = TransformedSystem::new(system);
    let mut catamorphisms = CatamorphismAbstraction::default();
    input.run_passes(cx, &[PRUNE, QUANTIFIERS, EQUALITIES, RECORDS, SLICE], skipped_transforms)?;
    match abstraction {
        Abstraction::ArrayCells(cell_count) => {
            array_abstraction::abstract_arrays(cx, &mut input, cell_count)?;
            input.log_pass_result("array abstraction");
        }
        Abstraction::Catamorphisms(level) => {
            catamorphisms = catamorphisms::abstract_datatypes(cx, &mut input, level)?;
            input.log_pass_result("catamorphism abstraction");
        }
    }
    input.run_passes(cx, &[SLICE], skipped_transforms)?;
    Ok((preprocess_for_symbolic_engines(cx, input, skipped_transforms)?, catamorphisms))
}

/// Removes the variables, arguments and clauses that inlining has made redundant.
fn run_cleanup_passes(
    cx: &mut Context,
    input: &mut TransformedSystem,
    skipped_transforms: &[Transform],
) -> SolveResult<()> {
    input.run_passes(cx, &[LOCALS, PRUNE, CONSTANTS, PRUNE, SLICE], skipped_transforms).map(drop)
}

/// Returns `input` with its clauses linearized where possible. Preserves every predicate and its
/// least model, for state counting, and the step relation of `step_predicate`, for temporal
/// formulas.
pub fn linearize_system(
    cx: &mut Context,
    mut input: TransformedSystem,
    skipped_transforms: &[Transform],
    step_predicate: Option<FunctionId>,
) -> SolveResult<TransformedSystem> {
    let predicates = input.system.predicates.clone();
    remove_redundant_clauses(&mut input, step_predicate);
    if input.run_passes(cx, &[QUANTIFIERS], skipped_transforms)? {
        Arc::make_mut(&mut input.system).predicates = predicates;
    }
    if !skipped_transforms.contains(&Transform::Inline) {
        linearize::linearize_clauses(cx, &mut input, step_predicate)?;
    }
    Ok(input)
}
