//! Caches the preprocessing for the symbolic engines, so that engines that start later reuse it.

use std::sync::{Arc, OnceLock};

use crate::error::SolveResult;
use crate::options::Transform;
use crate::smt::Context;
use crate::term::TermStore;
use crate::transform::{self, TransformedSystem};

#[derive(Clone, Default)]
pub struct PreprocessCache(Arc<OnceLock<(TermStore, TransformedSystem)>>);

impl PreprocessCache {
    /// Returns the result of [`transform::preprocess_for_symbolic_engines`]. A cache hit replaces
    /// `cx.terms`, so `cx` must be unused.
    ///
    /// It never blocks on another thread's computation, since that thread may be suspended until
    /// this one yields its core.
    pub fn get_or_preprocess(
        &self,
        cx: &mut Context,
        input: TransformedSystem,
        skipped_transforms: &[Transform],
    ) -> SolveResult<TransformedSystem> {
        if let Some((terms, transformed)) = self.0.get() {
            cx.terms.clone_from(terms);
            return Ok(transformed.clone());
        }
        let transformed =
            transform::preprocess_for_symbolic_engines(cx, input, skipped_transforms)?;
        self.0.get_or_init(|| (cx.terms.clone(), transformed.clone()));
        Ok(transformed)
    }
}
