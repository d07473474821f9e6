//! BMC for non-linear clauses: derivation trees are expanded from the queries, guided by unsat
//! cores (Lal et al., "A Solver for Reachability Modulo Theories").
//!
//! A derivation has one fact at each tree position, so all clauses of a node share their child
//! nodes. Unexpanded nodes are assumed inactive. For any derivation, every unsat core contains an
//! unexpanded node that the derivation uses, so the search is refutationally complete.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use crate::chc::{Derivation, DerivationStep};
use crate::engine::normalized_clause::{
    ClauseInstance, NormalizedSystem, PredicateInstance, assert_disjunction, find_true_selector,
};
use crate::error::SolveResult;
use crate::smt::{Context, Solver};
use crate::stack::ensure_stack;
use crate::term::{FunctionId, Sort, Term, TermStore};

define_index_type! { struct NodeId = usize; }
define_index_type! {
    /// Identifies a path of body indices from the root. A position has one node per predicate.
    struct PositionId = usize;
}

const ROOT_POSITION: PositionId = PositionId::from_raw_unchecked(0);

struct DerivationNode {
    position_id: PositionId,
    depth: usize,
    /// `None` at the root.
    predicate_instance: Option<PredicateInstance>,
    activation_literal: Term,
    /// Each defining clause with the nodes of its body atoms. Empty until the node is expanded.
    clause_instances: Vec<(ClauseInstance, Vec<NodeId>)>,
    selector_literals: Vec<Term>,
}

struct DerivationTree<'a> {
    system: &'a NormalizedSystem,
    solver: Box<dyn Solver>,
    nodes: IndexVec<NodeId, DerivationNode>,
    /// Maps a position and a body index to the child position.
    child_positions: FxHashMap<(PositionId, usize), PositionId>,
    node_by_position: FxHashMap<(PositionId, FunctionId), NodeId>,
    /// The unexpanded nodes, keyed by their negated activation literals.
    frontier: FxHashMap<Term, NodeId>,
}

/// Returns a derivation of a query, or `None` if there is none. Nodes deeper than `depth_limit`
/// are expanded only after every derivation within that limit has been refuted.
pub fn search_derivation_tree(
    cx: &mut Context,
    system: &NormalizedSystem,
    mut depth_limit: usize,
) -> SolveResult<Option<Derivation>> {
    let mut tree = DerivationTree {
        system,
        solver: cx.create_solver()?,
        nodes: IndexVec::new(),
        child_positions: FxHashMap::default(),
        node_by_position: FxHashMap::default(),
        frontier: FxHashMap::default(),
    };
    let root = tree.add_node(ROOT_POSITION, 0, None, Term::TRUE);
    tree.expand_node(&mut cx.terms, root)?;
    loop {
        let mut assumptions: Vec<Term> = tree.frontier.keys().copied().collect();
        assumptions.sort_unstable();
        if tree.solver.check_sat(&cx.terms, &assumptions)? {
            let mut steps = Vec::new();
            tree.extract_derivation(&mut cx.terms, root, &mut steps)?;
            return Ok(Some(steps.into()));
        }
        let core = tree.solver.get_unsat_core()?;
        if core.is_empty() {
            return Ok(None);
        }
        let core_nodes = core.iter().filter_map(|assumption| tree.frontier.get(assumption));
        let min_core_depth = core_nodes.map(|&node| tree.nodes[node].depth).min();
        depth_limit = depth_limit.max(min_core_depth.unwrap_or(0));
        for assumption in core {
            if let Some(&node) = tree.frontier.get(&assumption)
                && tree.nodes[node].depth <= depth_limit
            {
                tree.frontier.remove(&assumption);
                tree.expand_node(&mut cx.terms, node)?;
            }
        }
    }
}

impl DerivationTree<'_> {
    fn add_node(
        &mut self,
        position_id: PositionId,
        depth: usize,
        predicate_instance: Option<PredicateInstance>,
        activation_literal: Term,
    ) -> NodeId {
        self.nodes.push(DerivationNode {
            position_id,
            depth,
            predicate_instance,
            activation_literal,
            clause_instances: Vec::new(),
            selector_literals: Vec::new(),
        })
    }

    /// Returns the node of `predicate` at `body_index` below `parent`. A new node joins the frontier.
    fn get_or_add_child(
        &mut self,
        terms: &mut TermStore,
        parent: NodeId,
        body_index: usize,
        predicate: FunctionId,
    ) -> NodeId {
        let unused_position = PositionId::new(self.child_positions.len() + 1);
        let position_key = (self.nodes[parent].position_id, body_index);
        let position = *self.child_positions.entry(position_key).or_insert(unused_position);
        if let Some(&child) = self.node_by_position.get(&(position, predicate)) {
            return child;
        }
        let activation_literal = terms.make_fresh_variable(Sort::BOOL);
        let depth = self.nodes[parent].depth + 1;
        let instance = PredicateInstance::with_fresh_variables(terms, predicate);
        let child = self.add_node(position, depth, Some(instance), activation_literal);
        self.node_by_position.insert((position, predicate), child);
        self.frontier.insert(terms.make_not(activation_literal), child);
        child
    }

    /// Asserts that if `node` is active, a defining clause derives it from active children.
    fn expand_node(&mut self, terms: &mut TermStore, node: NodeId) -> SolveResult<()> {
        let system = self.system;
        let clause_indices = match &self.nodes[node].predicate_instance {
            Some(instance) => {
                system.dependency_graph.get_defining_clauses(instance.predicate).to_vec()
            }
            None => system.iter_query_indices().collect(),
        };
        let mut disjuncts = Vec::new();
        for clause_index in clause_indices {
            let body_atoms = system.clauses[clause_index].body.iter().enumerate();
            let children: Vec<NodeId> = body_atoms
                .map(|(index, atom)| self.get_or_add_child(terms, node, index, atom.predicate))
                .collect();
            let atoms =
                children.iter().chain([&node]).flat_map(|&id| &self.nodes[id].predicate_instance);
            let instance = system.instantiate_clause(terms, clause_index, atoms)?;
            let mut conjuncts: Vec<Term> =
                children.iter().map(|&child| self.nodes[child].activation_literal).collect();
            conjuncts.push(instance.constraint);
            disjuncts.push(terms.make_and(&conjuncts));
            self.nodes[node].clause_instances.push((instance, children));
        }
        let node = &mut self.nodes[node];
        node.selector_literals =
            assert_disjunction(terms, &mut *self.solver, node.activation_literal, &disjuncts)?;
        Ok(())
    }

    /// Appends the model's derivation of `node` to `steps`, and returns the index of its last step.
    fn extract_derivation(
        &mut self,
        terms: &mut TermStore,
        node: NodeId,
        steps: &mut Vec<DerivationStep>,
    ) -> SolveResult<usize> {
        let selected_index =
            find_true_selector(terms, &mut *self.solver, &self.nodes[node].selector_literals)?;
        let (instance, children) = self.nodes[node].clause_instances[selected_index].clone();
        let mut premises = Vec::new();
        for child in children {
            premises.push(ensure_stack(|| self.extract_derivation(terms, child, steps))?);
        }
        steps.push(instance.extract_derivation_step(terms, &mut *self.solver, premises)?);
        Ok(steps.len() - 1)
    }
}
