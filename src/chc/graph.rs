//! The predicate dependency graph: the clauses that define and use each predicate.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::ChcSystem;
use crate::term::FunctionId;

pub struct DependencyGraph {
    predicate_indices: FxHashMap<FunctionId, usize>,
    defining_clauses: Vec<Vec<usize>>,
    using_clauses: Vec<Vec<usize>>,
}

impl DependencyGraph {
    pub fn from_system(system: &ChcSystem) -> DependencyGraph {
        let predicate_indices: FxHashMap<FunctionId, usize> =
            system.predicates.iter().copied().zip(0..).collect();
        let mut defining_clauses = vec![Vec::new(); predicate_indices.len()];
        let mut using_clauses = defining_clauses.clone();
        for (index, clause) in system.clauses.iter().enumerate() {
            if let Some(head) = &clause.head {
                defining_clauses[predicate_indices[&head.predicate]].push(index);
            }
            for atom in &clause.body {
                using_clauses[predicate_indices[&atom.predicate]].push(index);
            }
        }
        DependencyGraph { predicate_indices, defining_clauses, using_clauses }
    }

    /// Returns the index of `predicate` in [`ChcSystem::predicates`].
    pub fn get_predicate_index(&self, predicate: FunctionId) -> usize {
        self.predicate_indices[&predicate]
    }

    /// Returns the indices of the clauses with `predicate` in their head.
    pub fn get_defining_clauses(&self, predicate: FunctionId) -> &[usize] {
        &self.defining_clauses[self.get_predicate_index(predicate)]
    }

    /// Returns the indices of the clauses with `predicate` in their body, once per occurrence.
    pub fn get_using_clauses(&self, predicate: FunctionId) -> &[usize] {
        &self.using_clauses[self.get_predicate_index(predicate)]
    }

    /// Returns the strongly connected components in topological order, dependencies first.
    pub fn compute_sccs(&self, system: &ChcSystem) -> Vec<Vec<FunctionId>> {
        let mut graph = DiGraph::<FunctionId, ()>::new();
        for &predicate in &system.predicates {
            graph.add_node(predicate);
        }
        let get_node = |predicate| NodeIndex::new(self.get_predicate_index(predicate));
        for clause in &system.clauses {
            let Some(head) = &clause.head else { continue };
            for atom in &clause.body {
                graph.add_edge(get_node(head.predicate), get_node(atom.predicate), ());
            }
        }
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
        components.map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect()
    }

    /// Returns whether the strongly connected `component` contains a cycle.
    pub fn is_recursive(&self, system: &ChcSystem, component: &[FunctionId]) -> bool {
        let is_self_loop = |&clause_index: &usize| {
            system.clauses[clause_index]
                .head
                .as_ref()
                .is_some_and(|head| head.predicate == component[0])
        };
        component.len() > 1 || self.get_using_clauses(component[0]).iter().any(is_self_loop)
    }
}
