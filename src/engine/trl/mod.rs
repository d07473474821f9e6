//! Transitive relation learning (Frohn and Giesl, "Infinite State Model Checking by Learning
//! Transitive Relations").
//!
//! Whenever a path ends in a loop, the loop is replaced by a transitive relation that contains that
//! execution of it, which reduces the diameter of the system. The paper unrolls the transitions in
//! an SMT solver and builds no model. This engine explores a region tree, whose union is a model.
//!
//! Learned relations over-approximate, so only an error path without them is a counterexample.

mod transitive;

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::Certificate;
use super::lemma_sharing::LemmaChannel;
use super::regions::{
    CommandId, ConcreteStep, MAX_REGIONS, NodeId, PathSegment, ROOT_NODE, RegionTree,
    get_parameters,
};
use crate::chc::{ChcSystem, Derivation, Model};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::mbp::{compute_implicant, cube, project_formula};
use crate::smt::Context;
use crate::term::{Op, Substitution, Term};

/// The limit on learned relations per attempt. Exceeding it indicates a non-linear loop.
const MAX_LEARNED_RELATIONS: usize = 30;

/// The label of a tree edge, which identifies the transition for loop detection.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TransitionCase {
    /// The placeholder for the root, which has no incoming edge.
    Root,
    /// A fact or a learned relation.
    Command(CommandId),
    /// A clause, with a conjunction of literals that implies its transition relation.
    Implicant(CommandId, Term),
}

struct TrlEngine<'a> {
    cx: &'a mut Context,
    region_tree: RegionTree,
    /// Whether learned relations include constraints from the loop's entry region.
    uses_loop_context: bool,
    /// The label of each node's incoming edge.
    incoming_cases: IndexVec<NodeId, TransitionCase>,
    /// The pairs of labels that occur on consecutive edges.
    consecutive_cases: FxHashSet<(TransitionCase, TransitionCase)>,
    node_queue: VecDeque<NodeId>,
}

/// Returns a model or a counterexample for the linear `system`. The first attempt learns relations
/// from the loop bodies alone. If they are too coarse, a second attempt adds the constraints at the
/// loop entries and the invariants from `lemma_channel`.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    lemma_channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    if let Some(certificate) = TrlEngine::new(cx, system, false)?.explore_regions()? {
        return Ok(certificate);
    }
    let mut invariants = Model::new_all_true(&system.predicates);
    lemma_channel.strengthen_model(&mut cx.terms, &mut invariants);
    let mut strengthened_system = system.clone();
    for clause in &mut strengthened_system.clauses {
        let body_invariant = clause
            .body
            .first()
            .map_or(Term::TRUE, |atom| invariants.instantiate_atom(&mut cx.terms, atom));
        clause.constraint = cx.terms.make_and(&[clause.constraint, body_invariant]);
    }
    let mut certificate = TrlEngine::new(cx, &strengthened_system, true)?
        .explore_regions()?
        .ok_or(UnknownReason::SpuriousCounterexample("trl: a learned relation"))?;
    if let Certificate::Model(model) = &mut certificate {
        for &predicate in &system.predicates {
            let conjuncts = [model.get_definition(predicate), invariants.get_definition(predicate)];
            model.set_definition(predicate, cx.terms.make_and(&conjuncts));
        }
    }
    Ok(certificate)
}

impl<'a> TrlEngine<'a> {
    fn new(
        cx: &'a mut Context,
        system: &ChcSystem,
        uses_loop_context: bool,
    ) -> SolveResult<TrlEngine<'a>> {
        cx.budget.add_to_counter("trl-attempts", 1);
        let region_tree = RegionTree::new(cx, system, usize::MAX)?;
        Ok(TrlEngine {
            cx,
            region_tree,
            uses_loop_context,
            incoming_cases: index_vec![TransitionCase::Root],
            consecutive_cases: FxHashSet::default(),
            node_queue: VecDeque::from([ROOT_NODE]),
        })
    }

    /// Explores the tree breadth-first. Returns `None` if an error path uses a learned relation, or
    /// if the number of relations exceeds `MAX_LEARNED_RELATIONS`.
    fn explore_regions(&mut self) -> SolveResult<Option<Certificate>> {
        while let Some(node) = self.node_queue.pop_front() {
            if self.region_tree.nodes.len() > MAX_REGIONS {
                return Err(UnknownReason::SizeLimit {
                    quantity: "trl: the region count",
                    limit: MAX_REGIONS,
                }
                .into());
            }
            if self.region_tree.iter_learned_commands().len() > MAX_LEARNED_RELATIONS {
                return Ok(None);
            }
            if self.replace_loop(node)? {
                continue;
            }
            let old_node_count = self.region_tree.nodes.len();
            for clause in self.region_tree.get_outgoing_clauses(node) {
                for (child, mut valuation) in
                    self.region_tree.add_successor_regions(self.cx, node, clause, MAX_REGIONS)?
                {
                    if self.region_tree.is_error(child) {
                        return self.build_derivation(child);
                    }
                    let case = self.compute_transition_case(child, &mut valuation)?;
                    self.record_transition_case(child, case);
                }
            }
            let children = (old_node_count..self.region_tree.nodes.len()).map(NodeId::new);
            // The new entries of `consecutive_cases` may close a loop on the path to `node`.
            if self.find_loop_length(node).is_some() {
                for child in children {
                    self.region_tree.nodes[child].is_disabled = true;
                }
                self.replace_loop(node)?;
            } else {
                self.node_queue.extend(children);
            }
        }
        Ok(Some(Certificate::Model(self.region_tree.build_model(&mut self.cx.terms))))
    }

    /// Returns the label of the edge into `node`, from the `valuation` that reaches `node`.
    fn compute_transition_case(
        &mut self,
        node: NodeId,
        valuation: &mut Substitution,
    ) -> SolveResult<TransitionCase> {
        let command_id = self.region_tree.nodes[node].command_id;
        let Some(source) = self.region_tree.commands[command_id].source_predicate else {
            return Ok(TransitionCase::Command(command_id));
        };
        let step = self.region_tree.make_concrete_step(&mut self.cx.terms, node, valuation);
        let mut segment = self.region_tree.build_segment(self.cx, vec![(node, step)])?;
        let terms = &mut self.cx.terms;
        let parameters = get_parameters(terms, Some(source));
        let literals =
            project_formula(terms, &mut segment.valuation, segment.formula, |variable| {
                parameters.contains(&variable) || segment.end_state.has_variable(variable)
            });
        Ok(TransitionCase::Implicant(command_id, terms.make_and(&literals)))
    }

    /// Must be called once per non-root node, in creation order.
    fn record_transition_case(&mut self, node: NodeId, case: TransitionCase) {
        self.cx.budget.add_to_counter("trl-regions", 1);
        let parent_case = self.incoming_cases[self.region_tree.nodes[node].parent];
        self.consecutive_cases.insert((parent_case, case));
        self.incoming_cases.push(case);
    }

    /// Returns the length of the shortest suffix of the path to `node` whose first transition can
    /// follow its last. A single learned relation is not a loop, since it is already transitive.
    fn find_loop_length(&self, node: NodeId) -> Option<usize> {
        let tree = &self.region_tree;
        let ends_with_clause = tree.is_clause(tree.nodes[node].command_id);
        let last_case = self.incoming_cases[node];
        for (ancestor, length) in tree.iter_ancestors(node).zip(1..) {
            if (length > 1 || ends_with_clause)
                && self.consecutive_cases.contains(&(last_case, self.incoming_cases[ancestor]))
            {
                return Some(length);
            }
        }
        None
    }

    /// If the path to `node` ends in a loop, disables `node` and covers its states with successors
    /// of the loop entry under learned relations. Returns whether there was a loop.
    fn replace_loop(&mut self, node: NodeId) -> SolveResult<bool> {
        let Some(loop_length) = self.find_loop_length(node) else { return Ok(false) };
        let entry_node = self
            .region_tree
            .iter_ancestors(node)
            .nth(loop_length)
            .expect("a loop does not start with a fact clause");
        self.region_tree.nodes[node].is_disabled = true;
        let predicate = self.region_tree.nodes[node].region.predicate;
        let mut uncovered = Term::TRUE;
        while let Some(state) = self.region_tree.sample_state(self.cx, node, uncovered)? {
            let tree = &self.region_tree;
            let covering_node = match tree.find_containing_region(self.cx, predicate, &state)? {
                Some(covering_node) => covering_node,
                None => {
                    let segment = tree.build_segment_to_state(self.cx, node, state, loop_length)?;
                    let step = self.find_or_learn_relation(segment, entry_node)?;
                    let case = TransitionCase::Command(step.command_id);
                    let child = self.region_tree.add_region_for_step(self.cx, entry_node, step)?;
                    self.record_transition_case(child, case);
                    self.node_queue.push_front(child);
                    child
                }
            };
            let terms = &mut self.cx.terms;
            let covered = self.region_tree.nodes[covering_node].region.to_formula(terms);
            let blocking_clause = terms.make_not(covered);
            let remaining = terms.make_and(&[uncovered, blocking_clause]);
            if remaining == uncovered || self.region_tree.nodes.len() > MAX_REGIONS {
                return Err(UnknownReason::NotApplicable {
                    component: "trl",
                    requirement: "learned relations that cover every loop",
                }
                .into());
            }
            uncovered = remaining;
        }
        Ok(true)
    }

    /// Returns the concrete execution of `segment` as one step of a learned relation. Learns a new
    /// relation if no existing one contains that execution.
    fn find_or_learn_relation(
        &mut self,
        mut segment: PathSegment,
        entry_node: NodeId,
    ) -> SolveResult<ConcreteStep> {
        let predicate = segment.end_state.predicate;
        for command_id in self.region_tree.iter_learned_commands() {
            if self.region_tree.commands[command_id].source_predicate == Some(predicate)
                && let Some(step) = self.find_matching_step(command_id, &mut segment)?
            {
                return Ok(step);
            }
        }
        if self.uses_loop_context {
            self.add_loop_context(&mut segment, entry_node);
        }
        let command = transitive::compute_transitive_projection(&mut self.cx.terms, &mut segment);
        let command_id = self.region_tree.commands.push(command);
        self.cx.budget.add_to_counter("trl-relations", 1);
        let step = self.find_matching_step(command_id, &mut segment)?;
        step.ok_or_else(|| SolveError::from(UnknownReason::UnspecifiedValue("a loop")))
    }

    /// Strengthens `segment.formula`: replaces each disequality by the satisfied inequality, and
    /// adds the literals of the region of `entry_node` that the end state still satisfies.
    fn add_loop_context(&mut self, segment: &mut PathSegment, entry_node: NodeId) {
        let terms = &mut self.cx.terms;
        let valuation = &mut segment.valuation;
        let (negated_literals, mut conjuncts): (Vec<Term>, Vec<Term>) =
            compute_implicant(terms, valuation, segment.formula)
                .into_iter()
                .partition(|&literal| terms.get_op(literal) == Op::Not);
        conjuncts.extend(cube::split_literals(terms, valuation, negated_literals));
        let entry_formula = self.region_tree.nodes[entry_node].region.to_formula(terms);
        let entry_literals = terms.collect_conjuncts(entry_formula);
        for precondition in cube::split_literals(terms, valuation, entry_literals) {
            let postcondition = segment.end_state.instantiate_formula(terms, precondition);
            if valuation.apply_to_term(terms, postcondition) == Term::TRUE {
                conjuncts.extend([precondition, postcondition]);
            }
        }
        segment.formula = terms.make_and(&conjuncts);
    }

    /// Returns a step of `command_id` from the concrete start state of `segment` to its concrete
    /// end state, if one exists.
    fn find_matching_step(
        &mut self,
        command_id: CommandId,
        segment: &mut PathSegment,
    ) -> SolveResult<Option<ConcreteStep>> {
        let terms = &mut self.cx.terms;
        let command = &self.region_tree.commands[command_id];
        let parameters = get_parameters(terms, command.source_predicate);
        let start_values = segment.valuation.apply_to_terms(terms, &parameters);
        let end_values = segment.valuation.apply_to_terms(terms, &segment.end_state.variables);
        let reaches_end = terms.make_pairwise_eq(&command.next_state, &end_values);
        let transition = terms.make_and(&[command.guard, reaches_end]);
        let input_constraint = terms.substitute_variables(transition, &parameters, &start_values);
        let Some(mut model) = self.cx.find_model(input_constraint)? else { return Ok(None) };
        let input_values = model.apply_to_terms(&mut self.cx.terms, &command.input_variables);
        let variables = parameters.iter().chain(&command.input_variables).copied();
        let values = start_values.into_iter().chain(input_values);
        let valuation = Substitution::from_iter(variables.zip(values)).with_default_values();
        Ok(Some(ConcreteStep { command_id, valuation }))
    }

    /// Returns the derivation along the path to `error_node`, or `None` if the path uses a learned
    /// relation.
    fn build_derivation(&mut self, error_node: NodeId) -> SolveResult<Option<Certificate>> {
        let tree = &self.region_tree;
        if !tree.iter_ancestors(error_node).all(|node| tree.is_clause(tree.nodes[node].command_id))
        {
            return Ok(None);
        }
        let mut steps = Vec::new();
        tree.visit_error_path(self.cx, error_node, |terms, mut step, _| {
            steps.push(tree.make_derivation_step(terms, &mut step));
            Ok(())
        })?;
        Ok(Some(Certificate::Derivation(Derivation::from_linear_steps(steps.into_iter().rev()))))
    }
}
