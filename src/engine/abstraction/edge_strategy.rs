//! Predicate abstraction as an [`EdgeStrategy`], so that the diagram search runs on the abstraction.

use index_vec::IndexVec;

use super::abstract_domain::PredicateAbstraction;
use super::abstract_post::AbstractPost;
use super::deferred_writes::{DeferredWriteCache, DeferredWriteResolver, normalize_formula};
use crate::chc::Model;
use crate::diagram::{
    DiagramManager, EdgeStrategy, Level, Location, NodeFactory, NodeTable, PartitionedSystem,
    RelationId, RelationNode, WriteEdges, WriteListId, build_model,
};
use crate::error::SolveResult;
use crate::mdd::{MddStore, Node};
use crate::smt::Context;
use crate::term::{Substitution, Term, TermStore};

pub type AbstractManager<'c> = DiagramManager<'c, AbstractStrategy>;

pub struct AbstractStrategy {
    pub abstraction: PredicateAbstraction,
    abstract_post: AbstractPost,
    deferred_write_cache: DeferredWriteCache,
    /// Whether a relation or a descendant writes the abstraction level. Covers the relations that
    /// existed at the last [`reset_after_refinement`].
    affects_predicates: IndexVec<RelationId, bool>,
}

impl AbstractStrategy {
    pub fn new(abstraction: PredicateAbstraction) -> AbstractStrategy {
        AbstractStrategy {
            abstract_post: AbstractPost::new(abstraction.get_predicate_capacity()),
            abstraction,
            deferred_write_cache: DeferredWriteCache::default(),
            affects_predicates: IndexVec::new(),
        }
    }

    /// Extends `affects_predicates` to all of `nodes`.
    fn classify_new_relations(&mut self, nodes: &NodeTable) {
        for index in self.affects_predicates.len()..nodes.count_nodes() {
            let affects_predicates = match nodes.get_node(RelationId::new(index)) {
                RelationNode::Formula(formula_node) => {
                    nodes.find_lowest_written_level(formula_node.write_list)
                        == self.abstraction.get_abstraction_level()
                }
                RelationNode::Union(union) => {
                    let mut members = union.top_level_members.iter().chain([&union.lower_union]);
                    members.any(|&member| self.affects_predicates[member])
                }
                RelationNode::Table(rows) => {
                    rows.iter().any(|row| self.affects_predicates[row.edge.child])
                }
            };
            self.affects_predicates.push(affects_predicates);
        }
    }
}

impl EdgeStrategy for AbstractStrategy {
    const REFINES_ANY_VALUE: bool = false;

    fn make_node(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        term: Term,
        write_list: WriteListId,
    ) -> SolveResult<RelationId> {
        factory.intern_formula(cx, term, write_list, normalize_formula)
    }

    fn compute_write_edges(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        store: &mut MddStore,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges> {
        let AbstractStrategy { abstraction, abstract_post, deferred_write_cache: cache, .. } = self;
        if factory.nodes.get_level(writer) == abstraction.get_abstraction_level() {
            abstract_post.compute_edges(cx, abstraction, factory.nodes, store, writer, child_set)
        } else {
            let mut resolver = DeferredWriteResolver { abstraction, cache, factory, store };
            resolver.compute_edges(cx, writer, child_set)
        }
    }

    fn is_write_only_level(&self, level: Level) -> bool {
        level == self.abstraction.get_abstraction_level()
    }

    fn get_symbolic_value(&self, variable_index: usize) -> Option<Term> {
        Some(self.abstraction.pre_state_variables[variable_index])
    }

    fn get_scheduling_penalty(&self) -> u32 {
        1
    }

    fn clear_set_caches(&mut self) {
        self.abstract_post.clear_set_caches();
        self.deferred_write_cache.clear_set_caches();
    }
}

/// Prepares `manager` for a search of the refined abstraction. Drops only the cached edges and
/// products that depend on the tracked predicates.
pub fn reset_after_refinement(manager: &mut AbstractManager) {
    let relations = &mut manager.relations;
    relations.strategy.classify_new_relations(&relations.nodes);
    relations.strategy.abstract_post.reset_search();
    manager.reset_search(|strategy, relation| strategy.affects_predicates[relation]);
}

/// Returns the model for `sets`, which has one abstract set per location of `system`.
pub fn build_abstract_model(
    manager: &mut AbstractManager,
    system: &PartitionedSystem,
    sets: &[Node],
) -> SolveResult<Model> {
    let DiagramManager { cx, store, relations, .. } = manager;
    let abstraction = &relations.strategy.abstraction;
    let instantiate_predicates = |terms: &mut TermStore, predicate, location: &Location| {
        // `argument_variables` is empty if no clause derives `predicate`.
        let arguments = location.argument_variables.iter();
        let variables = arguments.map(|&index| abstraction.pre_state_variables[index]);
        let parameters = terms.get_function(predicate).parameters.iter().copied();
        let mut to_parameters: Substitution = variables.zip(parameters).collect();
        let mut level_formulas = Vec::new();
        for (index, tracked_predicate) in abstraction.predicates.iter().enumerate() {
            let formula = to_parameters.apply_to_term(terms, tracked_predicate.formula);
            level_formulas.push((abstraction.get_predicate_level(index), formula));
        }
        level_formulas
    };
    build_model(cx, store, &relations.level_table, system, sets, instantiate_predicates)
}
