//! The checked answer of a query.

use std::sync::Arc;

use crate::chc::{Derivation, Model};
use crate::diagram::DiagramInvariant;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::TermStore;
use crate::transform::{CatamorphismAbstraction, TransformedSystem};

/// A checked answer. Its term store extends the query's.
pub enum Solution {
    Sat(PendingModel),
    /// A derivation over the query's original clauses.
    Unsat(Box<TermStore>, Derivation),
}

/// A checked model of a transformed system. It is back-translated only on request, since most
/// clients need only the verdict.
#[derive(Clone)]
pub struct PendingModel {
    pub(super) terms: Arc<TermStore>,
    pub(super) transformed_system: TransformedSystem,
    pub(super) model: CheckedModel,
}

#[derive(Clone)]
pub(super) enum CheckedModel {
    Formulas(Model),
    Diagram(Arc<DiagramInvariant>),
    /// A model of the clauses under the catamorphism axioms, in which the catamorphisms are free.
    WithCatamorphisms(Model, CatamorphismAbstraction),
}

impl PendingModel {
    /// Returns the model of the original clauses. `cx.terms` must be a copy of `self.terms`.
    pub(super) fn into_original_model(self, cx: &mut Context) -> SolveResult<Model> {
        let model = match self.model {
            CheckedModel::Formulas(model) => model,
            CheckedModel::Diagram(invariant) => {
                DiagramInvariant::clone(&invariant).build_model(cx)?
            }
            CheckedModel::WithCatamorphisms(model, catamorphisms) => {
                catamorphisms.quantify_model(&mut cx.terms, &self.transformed_system.system, model)
            }
        };
        self.transformed_system.back_translate_model(cx, model)
    }
}
