//! Construction of formula nodes, with syntactic and semantic merging.
//!
//! A formula is normalized, then looked up by its term and write list, then compared semantically
//! with the existing formulas. Only if all of these fail is a node allocated.

use rustc_hash::FxHashMap;

use super::cofactor::CofactorCache;
use super::levels::{ANY_VALUE, Level, LevelTable};
use super::merge::SemanticMerger;
use super::node_table::{NodeHeader, NodeTable};
use super::partition::match_constant_assignment;
use super::relation::{FormulaNode, RelationId, RelationNode, WriteListId};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::options::Merge;
use crate::smt::Context;
use crate::term::{Op, Term, TermStore};

/// The unique table of formula nodes.
pub(super) struct FormulaTable {
    /// Has entries for formulas both before and after normalization.
    interned_formulas: FxHashMap<(Term, WriteListId), RelationId>,
    semantic_merger: SemanticMerger,
    syntactic_merge_count: u64,
}

impl FormulaTable {
    pub fn new(merge_mode: Merge) -> FormulaTable {
        FormulaTable {
            interned_formulas: FxHashMap::default(),
            semantic_merger: SemanticMerger::new(merge_mode),
            syntactic_merge_count: 0,
        }
    }

    fn find_node(&mut self, term: Term, write_list: WriteListId) -> Option<RelationId> {
        match (term, write_list) {
            (Term::FALSE, _) => Some(RelationId::EMPTY),
            (Term::TRUE, WriteListId::EMPTY) => Some(RelationId::IDENTITY),
            _ => {
                let relation = *self.interned_formulas.get(&(term, write_list))?;
                self.syntactic_merge_count += 1;
                Some(relation)
            }
        }
    }

    pub fn record_statistics(&self, budget: &Budget) {
        budget.add_to_counter("syntactic-merges", self.syntactic_merge_count);
        budget.add_to_counter("semantic-merges", self.semantic_merger.merge_count);
    }
}

/// Borrows the components of a relation store that an edge strategy needs to create nodes.
pub struct NodeFactory<'a> {
    pub level_table: &'a mut LevelTable,
    pub nodes: &'a mut NodeTable,
    pub(super) formulas: &'a mut FormulaTable,
    pub(super) cofactor_cache: &'a mut CofactorCache,
}

impl NodeFactory<'_> {
    /// Returns the highest level of a state variable in `term`, or 0 if there is none.
    pub fn get_term_level(&mut self, terms: &TermStore, term: Term) -> Level {
        self.cofactor_cache.get_top_level(terms, self.level_table, term)
    }

    /// Returns whether `variable` is the top variable of `term`.
    pub(super) fn is_top_variable(
        &mut self,
        terms: &TermStore,
        term: Term,
        variable: Term,
    ) -> bool {
        self.cofactor_cache.is_top_variable(terms, self.level_table, term, variable)
    }

    /// See [`CofactorCache::compute_cofactor`].
    pub fn compute_cofactor(
        &mut self,
        cx: &mut Context,
        term: Term,
        variable: Term,
        replacement: Term,
    ) -> SolveResult<Term> {
        self.cofactor_cache.compute_cofactor(cx, self.level_table, term, variable, replacement)
    }

    /// Returns `term` after local variable elimination, alternated with `simplify` until a fixed
    /// point or for `max_pass_count` passes.
    pub fn normalize_formula(
        &mut self,
        cx: &mut Context,
        term: Term,
        max_pass_count: usize,
        mut simplify: impl FnMut(&mut Context, Term) -> SolveResult<Term>,
    ) -> SolveResult<Term> {
        let mut term = self.cofactor_cache.eliminate_local_variables(cx, self.level_table, term)?;
        for _ in 0..max_pass_count {
            let simplified = simplify(cx, term)?;
            if simplified == term {
                break;
            }
            term =
                self.cofactor_cache.eliminate_local_variables(cx, self.level_table, simplified)?;
        }
        Ok(term)
    }

    /// Returns the node of `term` with `write_list`. Calls `normalize` on `term` unless that node is
    /// cached.
    pub fn intern_formula(
        &mut self,
        cx: &mut Context,
        term: Term,
        write_list: WriteListId,
        normalize: impl FnOnce(&mut Context, &mut Self, Term) -> SolveResult<Term>,
    ) -> SolveResult<RelationId> {
        if let Some(relation) = self.formulas.find_node(term, write_list) {
            return Ok(relation);
        }
        let normalized = normalize(cx, self, term)?;
        let relation = self.intern_normalized_formula(cx, normalized, write_list, true)?;
        self.formulas.interned_formulas.insert((term, write_list), relation);
        Ok(relation)
    }

    fn intern_normalized_formula(
        &mut self,
        cx: &mut Context,
        term: Term,
        write_list: WriteListId,
        allows_semantic_merge: bool,
    ) -> SolveResult<RelationId> {
        if let Some(relation) = self.formulas.find_node(term, write_list) {
            return Ok(relation);
        }
        let written_level = self.nodes.get_first_write(write_list).level;
        let level = self.get_term_level(&cx.terms, term).max(written_level);
        let representative = if allows_semantic_merge {
            let state_variables = &self.level_table.state_variables;
            let merger = &mut self.formulas.semantic_merger;
            merger.find_representative(cx, state_variables, term, write_list, level)?
        } else {
            term
        };
        let relation = if representative == term {
            self.push_formula_node(&cx.terms, term, write_list, level)
        } else {
            self.intern_normalized_formula(cx, representative, write_list, false)?
        };
        self.formulas.interned_formulas.insert((term, write_list), relation);
        Ok(relation)
    }

    fn push_formula_node(
        &mut self,
        terms: &TermStore,
        term: Term,
        write_list: WriteListId,
        level: Level,
    ) -> RelationId {
        let current = self.level_table.get_state_variable(level).current;
        let conjuncts = if terms.get_op(term) == Op::And { terms.get_args(term) } else { &[term] };
        let required_label = conjuncts
            .iter()
            .filter_map(|&conjunct| match_constant_assignment(terms, conjunct))
            .find(|&(variable, _)| variable == current)
            .map_or(ANY_VALUE, |(_, value)| self.level_table.intern_value(level, value));
        let reads_top_level = self.is_top_variable(terms, term, current);
        let node = RelationNode::Formula(FormulaNode { term, write_list, reads_top_level });
        self.nodes.push_node(node, NodeHeader { level, required_label })
    }
}
