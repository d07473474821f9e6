//! The edges at the abstraction level.
//!
//! The residual formula of an event is converted to table nodes over the predicate levels, by one
//! Cartesian post for each predicate valuation in the operand set. Sets are upward closed, so only
//! their minimal states need a post.

use std::collections::hash_map::Entry;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::abstract_domain::{PREDICATE_HOLDS, PredicateAbstraction};
use super::predicates::{DataTransition, PredicateSet};
use crate::diagram::{
    ANY_VALUE, NodeTable, RelationEdge, RelationEdges, RelationId, TableRow, WriteEdges,
};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::mdd::{Edge, MddStore, Node};
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{Substitution, Term, TermStore};

pub struct AbstractPost {
    /// The predicates that became unknown in the previous search while their liveness condition was
    /// unchanged. They are reset where that condition is false. Otherwise their values would
    /// identify the last process to run, which multiplies the state count.
    previously_lost_predicates: PredicateSet,
    /// The same set for the current search.
    lost_predicates: PredicateSet,
    /// Keyed by residual formula.
    transition_cache: FxHashMap<Term, DataTransition>,
    minimal_state_cache: FxHashMap<Node, Node>,
    /// Keyed by the relation node and the child set.
    edge_cache: FxHashMap<(RelationId, Node), RelationEdges>,
}

/// The effect of a transition on the predicates.
struct PredicateClassification {
    /// Connected to the transition by a chain of predicates with shared variables. The levels of
    /// all other predicates are skipped.
    relevant_predicates: PredicateSet,
    /// The transition changes no variable of their support.
    unmodified_predicates: PredicateSet,
    /// The transition tries to establish them.
    candidate_predicates: PredicateSet,
    /// They may be true in the abstract successor.
    expressible_predicates: PredicateSet,
    /// They have a liveness condition, which the transition leaves unchanged.
    live_predicates: PredicateSet,
}

impl AbstractPost {
    pub fn new(predicate_capacity: usize) -> AbstractPost {
        AbstractPost {
            previously_lost_predicates: PredicateSet::with_capacity(predicate_capacity),
            lost_predicates: PredicateSet::with_capacity(predicate_capacity),
            transition_cache: FxHashMap::default(),
            minimal_state_cache: FxHashMap::default(),
            edge_cache: FxHashMap::default(),
        }
    }

    /// Clears the caches that are keyed by set nodes, whose ids garbage collection reuses.
    pub fn clear_set_caches(&mut self) {
        self.minimal_state_cache.clear();
        self.edge_cache.clear();
    }

    /// Drops the cached edges, which depend on the tracked predicates, and starts a new record of
    /// lost predicates.
    pub fn reset_search(&mut self) {
        self.edge_cache.clear();
        self.previously_lost_predicates.clone_from(&self.lost_predicates);
        self.lost_predicates.clear();
    }

    /// Returns the edges of `writer`, a formula node at the abstraction level, for the predicate
    /// valuations in `child_set`.
    pub fn compute_edges(
        &mut self,
        cx: &mut Context,
        abstraction: &PredicateAbstraction,
        nodes: &mut NodeTable,
        store: &mut MddStore,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges> {
        if let Some(cached) = self.edge_cache.get(&(writer, child_set)) {
            return Ok(WriteEdges { edges: cached.clone(), depends_on_child_set: true });
        }
        let residual = nodes.get_formula_node(writer).term;
        let conjuncts = cx.terms.collect_conjuncts(residual);
        let find_event = |conjunct| abstraction.activation_literals.binary_search(conjunct).ok();
        let Some(event_index) = conjuncts.iter().find_map(find_event) else {
            // The event affects no predicate, so only its satisfiability matters.
            let (guard, _) = cx.terms.eliminate_defined_variables(residual, |_| true);
            let identity = RelationEdge { target_label: ANY_VALUE, child: RelationId::IDENTITY };
            let edges = if cx.find_model(guard)?.is_some() { &[identity][..] } else { &[] };
            return Ok(WriteEdges { edges: edges.into(), depends_on_child_set: false });
        };
        cx.budget.charge_ticks(100 + 8 * abstraction.predicates.len() as u64)?;
        let transition = match self.transition_cache.entry(residual) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(build_data_transition(
                &mut cx.terms,
                abstraction,
                residual,
                event_index,
            )),
        };
        let PredicateClassification {
            relevant_predicates,
            unmodified_predicates,
            candidate_predicates,
            expressible_predicates,
            live_predicates,
        } = classify_predicates(
            &mut cx.terms,
            abstraction,
            &self.previously_lost_predicates,
            transition,
            residual,
            event_index,
        );
        let minimal_states =
            compute_minimal_states(store, child_set, &mut self.minimal_state_cache, &cx.budget)?;
        let valuations = enumerate_predicate_valuations(
            store,
            minimal_states,
            &relevant_predicates,
            &cx.budget,
        )?;
        let mut edges = Vec::new();
        for assumed in valuations {
            let preserved = &assumed & &unmodified_predicates;
            let mut candidates = &(&assumed | &candidate_predicates) & &expressible_predicates;
            candidates.difference_with(&preserved);
            let Some(implied) = transition.compute_cartesian_post(
                cx,
                &abstraction.predicates,
                &assumed,
                &candidates,
            )?
            else {
                continue;
            };
            let rechecked_live_predicates = &(&assumed & &candidates) & &live_predicates;
            self.lost_predicates.extend(rechecked_live_predicates.difference(&implied));
            // These levels need no test: a state in which one of these predicates is unknown has
            // its own edge, whose image is larger.
            let mut skipped = preserved.clone();
            skipped.difference_with(&candidate_predicates);
            let accessed = &relevant_predicates ^ &skipped;
            let established = &implied | &preserved;
            let child =
                build_predicate_relation(nodes, abstraction, &accessed, &assumed, &established);
            cx.budget.charge_ticks(30 * accessed.count_ones(..) as u64)?;
            edges.push(RelationEdge { target_label: ANY_VALUE, child });
        }
        let edges = RelationEdges::from(edges);
        self.edge_cache.insert((writer, child_set), edges.clone());
        Ok(WriteEdges { edges, depends_on_child_set: true })
    }
}

/// Returns the guard and update of `residual`, a residual formula of the event `event_index`.
fn build_data_transition(
    terms: &mut TermStore,
    abstraction: &PredicateAbstraction,
    residual: Term,
    event_index: usize,
) -> DataTransition {
    let PredicateAbstraction { pre_state_variables, post_state_variables, .. } = abstraction;
    let activation_literal = abstraction.activation_literals[event_index];
    let formula = terms.substitute_variables(residual, &[activation_literal], &[Term::TRUE]);
    let (guard, definitions) = terms.eliminate_defined_variables(formula, |variable| {
        pre_state_variables.binary_search(&variable).is_err()
    });
    let mut definitions = definitions.to_substitution(terms);
    let changed_variables = &abstraction.event_footprints[event_index].changed_variables;
    let assignments = changed_variables.iter().map(|&index| {
        (pre_state_variables[index], definitions.apply_to_term(terms, post_state_variables[index]))
    });
    DataTransition::new(guard, Substitution::from_iter(assignments))
}

/// Classifies the predicates for `transition`, which was built from `residual` and `event_index`.
fn classify_predicates(
    terms: &mut TermStore,
    abstraction: &PredicateAbstraction,
    previously_lost_predicates: &PredicateSet,
    transition: &mut DataTransition,
    residual: Term,
    event_index: usize,
) -> PredicateClassification {
    let PredicateAbstraction { predicates, global_predicates, variable_components, .. } =
        abstraction;
    let footprint = &abstraction.event_footprints[event_index];
    let target_variables = &abstraction.location_variables[footprint.target_location];
    let changed_variables = FixedBitSet::from_iter(footprint.changed_variables.iter().copied());
    let mut accessed_variables = changed_variables.clone();
    accessed_variables.extend(abstraction.collect_state_variables(terms, residual));
    let scope = &footprint.predicate_scope;
    let scope_variables = scope.ones().flat_map(|index| predicates[index].support.iter().copied());
    let relevant_components: FixedBitSet = accessed_variables
        .ones()
        .chain(scope_variables)
        .map(|variable| variable_components.find(variable))
        .collect();
    let empty_set = PredicateSet::with_capacity(scope.len());
    let mut classification = PredicateClassification {
        relevant_predicates: empty_set.clone(),
        unmodified_predicates: empty_set.clone(),
        candidate_predicates: empty_set.clone(),
        expressible_predicates: empty_set.clone(),
        live_predicates: empty_set,
    };
    for (index, predicate) in predicates.iter().enumerate() {
        let support = &predicate.support;
        let intersects_support =
            |variables: &FixedBitSet| support.iter().any(|&variable| variables.contains(variable));
        let is_relevant = footprint.is_initial
            || relevant_components.contains(variable_components.find(support[0]));
        let is_unmodified = !intersects_support(&changed_variables);
        let is_candidate =
            scope[index] || global_predicates[index] && intersects_support(&accessed_variables);
        let condition = predicate.liveness_condition;
        let next_condition = if is_unmodified {
            condition
        } else {
            transition.compute_weakest_precondition(terms, condition)
        };
        let is_expressible = support.iter().all(|&variable| target_variables.contains(variable))
            && !(previously_lost_predicates[index] && next_condition == Term::FALSE);
        let is_live = next_condition == condition && condition != Term::TRUE;
        classification.relevant_predicates.set(index, is_relevant);
        classification.unmodified_predicates.set(index, is_unmodified);
        classification.candidate_predicates.set(index, is_candidate);
        classification.expressible_predicates.set(index, is_expressible);
        classification.live_predicates.set(index, is_live);
    }
    classification
}

/// Returns the states of `set` whose sets of true predicates are minimal under inclusion.
fn compute_minimal_states(
    store: &mut MddStore,
    set: Node,
    cache: &mut FxHashMap<Node, Node>,
    budget: &Budget,
) -> SolveResult<Node> {
    if set == Node::EMPTY || set == Node::UNIT {
        return Ok(set);
    } else if let Some(&cached) = cache.get(&set) {
        return Ok(cached);
    }
    let unknown_child = store.get_child(set, ANY_VALUE);
    let true_child = store.get_child(set, PREDICATE_HOLDS);
    let true_only_child = store.compute_difference(true_child, unknown_child, budget)?;
    let mut edges = Vec::new();
    for (label, child) in [(ANY_VALUE, unknown_child), (PREDICATE_HOLDS, true_only_child)] {
        let child = ensure_stack(|| compute_minimal_states(store, child, cache, budget))?;
        if child != Node::EMPTY {
            edges.push(Edge { label, child });
        }
    }
    let minimal_states = store.make_node(&edges);
    cache.insert(set, minimal_states);
    Ok(minimal_states)
}

/// A path prefix in a set over the predicate levels. The field order defines the sort order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PartialValuation {
    true_predicates: PredicateSet,
    node: Node,
}

/// Returns the distinct projections of the states of `set` onto `relevant_predicates`, each as the
/// set of true predicates.
fn enumerate_predicate_valuations(
    store: &MddStore,
    set: Node,
    relevant_predicates: &PredicateSet,
    budget: &Budget,
) -> SolveResult<Vec<PredicateSet>> {
    let true_predicates = PredicateSet::with_capacity(relevant_predicates.len());
    let mut prefixes = vec![PartialValuation { true_predicates, node: set }];
    for predicate_index in 0..relevant_predicates.maximum().map_or(0, |maximum| maximum + 1) {
        budget.charge_ticks(prefixes.len() as u64)?;
        let is_relevant = relevant_predicates.contains(predicate_index);
        for prefix_index in 0..prefixes.len() {
            let edges = store.get_edges(prefixes[prefix_index].node);
            let last_edge = edges[edges.len() - 1];
            if let [unknown_edge, _] = edges {
                let true_predicates = prefixes[prefix_index].true_predicates.clone();
                prefixes.push(PartialValuation { true_predicates, node: unknown_edge.child });
            }
            let prefix = &mut prefixes[prefix_index];
            let is_true = last_edge.label == PREDICATE_HOLDS && is_relevant;
            prefix.true_predicates.set(predicate_index, is_true);
            prefix.node = last_edge.child;
        }
        if !is_relevant && prefixes.len() > 1 {
            prefixes.sort_unstable();
            prefixes.dedup();
        }
    }
    let mut valuations: Vec<PredicateSet> =
        prefixes.into_iter().map(|prefix| prefix.true_predicates).collect();
    valuations.sort_unstable();
    valuations.dedup();
    Ok(valuations)
}

/// Returns the relation over the levels of `accessed_predicates` from the valuation
/// `source_predicates` to the upward closure of `target_predicates`.
fn build_predicate_relation(
    nodes: &mut NodeTable,
    abstraction: &PredicateAbstraction,
    accessed_predicates: &PredicateSet,
    source_predicates: &PredicateSet,
    target_predicates: &PredicateSet,
) -> RelationId {
    accessed_predicates.ones().rev().fold(RelationId::IDENTITY, |child, index| {
        let source_label = if source_predicates[index] { PREDICATE_HOLDS } else { ANY_VALUE };
        let rows = [ANY_VALUE, PREDICATE_HOLDS].map(|target_label| TableRow {
            source_label,
            edge: RelationEdge { target_label, child },
        });
        let rows = if target_predicates[index] { &rows[1..] } else { &rows[..] };
        nodes.intern_table(abstraction.get_predicate_level(index), rows)
    })
}
