//! Forward symbolic exploration of a linear system, as a tree of regions rooted before the facts.
//!
//! A region is a model-based projection of the transition from its parent.
//!
//! Invariant: every state of a region is the successor of a state of its parent under one guarded
//! command. Once the regions are closed under the clauses, their union is an inductive invariant,
//! regardless of which learned commands were used.

mod guarded_command;
mod index;
mod path_segment;
mod region;

use std::collections::BTreeMap;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::normalized_clause::{NormalizedSystem, PredicateInstance};
use crate::chc::{ChcSystem, Model};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::mbp::{evaluate_term, extract_valuation, project_formula};
use crate::smt::Context;
use crate::term::{FunctionId, Op, Substitution, Term, TermStore};
pub use guarded_command::{GuardedCommand, get_parameters};
use index::RegionIndex;
pub use path_segment::{ConcreteStep, PathSegment};
pub use region::Region;
use region::split_disequalities;

define_index_type! {
    /// Nodes are numbered in creation order.
    pub struct NodeId = u32;
}

define_index_type! {
    /// An index into [`RegionTree::commands`]. For a clause, it equals the clause index.
    pub struct CommandId = usize;
}

/// The parent of the nodes that the fact clauses derive.
pub const ROOT_NODE: NodeId = NodeId::from_raw_unchecked(0);
/// The limit on the regions of a model. A larger model is unreadable and slow to check.
pub const MAX_REGIONS: usize = 3000;
/// The limit on the size of a numeral. A loop that multiplies would otherwise exhaust the memory.
const MAX_NUMBER_WORDS: usize = 64;
/// A `mod` by a larger constant is treated as counter wraparound, and any other as a case split.
const WRAPAROUND_MODULUS_THRESHOLD: i64 = 16;

pub struct RegionNode {
    pub region: Region,
    pub parent: NodeId,
    /// The command on the edge from `parent`.
    pub command_id: CommandId,
    /// Excludes the region from containment lookups and from the model, for example because other
    /// regions cover its states.
    pub is_disabled: bool,
}

pub struct RegionTree {
    /// One command per clause, in clause order, followed by the learned commands.
    pub commands: IndexVec<CommandId, GuardedCommand>,
    pub nodes: IndexVec<NodeId, RegionNode>,
    clause_count: usize,
    /// The clauses by source predicate, queries first.
    outgoing_clauses: FxHashMap<Option<FunctionId>, Vec<CommandId>>,
    /// The next-state variables of each predicate.
    next_state_instances: FxHashMap<FunctionId, PredicateInstance>,
    region_index: RegionIndex,
    /// A region with more literals is replaced by a single concrete state.
    max_region_literals: usize,
}

/// A command applied to a region. Its terms are over the region's free parameters and the
/// command's inputs.
struct SymbolicSuccessor {
    guard: Term,
    next_state: Vec<Term>,
}

impl RegionTree {
    /// Returns a tree with only the root node. Fails if `system` is non-linear.
    pub fn new(
        cx: &mut Context,
        system: &ChcSystem,
        max_region_literals: usize,
    ) -> SolveResult<RegionTree> {
        debug_assert!(system.is_linear(), "a region tree requires linear clauses");
        let mut commands = IndexVec::<CommandId, _>::new();
        for clause in &NormalizedSystem::from_system(cx, system)?.clauses {
            cx.budget.charge_ticks(50 * clause.weighted_size as u64)?;
            commands.push(GuardedCommand::from_clause(&mut cx.terms, clause));
        }
        let mut command_ids: Vec<CommandId> = commands.indices().collect();
        command_ids.sort_by_key(|&command_id| commands[command_id].target_predicate.is_some());
        let mut outgoing_clauses = FxHashMap::<_, Vec<CommandId>>::default();
        for command_id in command_ids {
            let source_predicate = commands[command_id].source_predicate;
            outgoing_clauses.entry(source_predicate).or_default().push(command_id);
        }
        let make_instance = |&predicate: &FunctionId| {
            (predicate, PredicateInstance::with_fresh_variables(&mut cx.terms, predicate))
        };
        let mut tree = RegionTree {
            clause_count: commands.len(),
            commands,
            nodes: IndexVec::new(),
            outgoing_clauses,
            next_state_instances: system.predicates.iter().map(make_instance).collect(),
            region_index: RegionIndex::default(),
            max_region_literals,
        };
        let root_region = Region::from_state(None, Vec::new());
        tree.add_node(&cx.terms, root_region, ROOT_NODE, CommandId::new(0));
        // The error state has no predicate either, and the root must not subsume it.
        tree.nodes[ROOT_NODE].is_disabled = true;
        Ok(tree)
    }

    /// Returns whether `command_id` is a clause of the system, as opposed to a learned command.
    pub fn is_clause(&self, command_id: CommandId) -> bool {
        command_id < self.clause_count
    }

    /// Returns the ids of the commands that were added after construction.
    pub fn iter_learned_commands(&self) -> impl ExactSizeIterator<Item = CommandId> + use<> {
        (self.clause_count..self.commands.len()).map(CommandId::new)
    }

    /// Returns the clauses whose body has the predicate of `node`, queries first.
    pub fn get_outgoing_clauses(&self, node: NodeId) -> Vec<CommandId> {
        self.outgoing_clauses.get(&self.nodes[node].region.predicate).cloned().unwrap_or_default()
    }

    /// Returns whether `node` is derived by a query clause.
    pub fn is_error(&self, node: NodeId) -> bool {
        node != ROOT_NODE && self.nodes[node].region.predicate.is_none()
    }

    /// Returns `node` and its ancestors, bottom-up, excluding the root.
    pub fn iter_ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&child| Some(self.nodes[child].parent))
            .take_while(|&ancestor| ancestor != ROOT_NODE)
    }

    /// Adds up to `max_child_count` children of `node` for its uncovered successors under
    /// `command_id`. Returns each child with a valuation of the free parameters of `node` and of
    /// the command's inputs that reaches it.
    pub fn add_successor_regions(
        &mut self,
        cx: &mut Context,
        node: NodeId,
        command_id: CommandId,
        max_child_count: usize,
    ) -> SolveResult<Vec<(NodeId, Substitution)>> {
        let Some(successor) = self.apply_command(cx, node, command_id)? else {
            return Ok(Vec::new());
        };
        let target = self.commands[command_id].target_predicate;
        if successor.next_state.iter().all(|&value| cx.terms.is_value(value)) {
            if self.find_containing_region(cx, target, &successor.next_state)?.is_some() {
                return Ok(Vec::new());
            }
            if successor.guard == Term::TRUE {
                let region = Region::from_state(target, successor.next_state);
                let child = self.add_node(&cx.terms, region, node, command_id);
                return Ok(vec![(child, Substitution::default().with_default_values())]);
            }
        }
        let (formula, args) = self.encode_successor(&mut cx.terms, target, &successor);
        let variables = cx.terms.collect_variables(&[formula]);
        cx.with_solver(|cx, solver| {
            let mut children = Vec::new();
            let mut assertion = formula;
            while children.len() < max_child_count && assertion != Term::FALSE {
                solver.assert_formula(&cx.terms, assertion)?;
                if !solver.check_sat(&cx.terms, &[])? {
                    break;
                }
                let mut valuation =
                    extract_valuation(&mut cx.terms, solver, &variables, &[formula])?;
                let state = valuation.apply_to_terms(&mut cx.terms, &args);
                let covering_node = match self.find_containing_region(cx, target, &state)? {
                    Some(covering_node) => covering_node,
                    None => {
                        let terms = &mut cx.terms;
                        let implicant = solver.get_implicant(terms, formula)?;
                        let implicant =
                            fix_wraparound_quotients(terms, implicant, &successor, &mut valuation);
                        let region =
                            self.project_region(cx, target, implicant, &args, &mut valuation)?;
                        let child = self.add_node(&cx.terms, region, node, command_id);
                        children.push((child, valuation));
                        child
                    }
                };
                let membership =
                    self.nodes[covering_node].region.make_membership_formula(&mut cx.terms, &args);
                assertion = cx.terms.make_not(membership);
            }
            Ok(children)
        })
    }

    /// Adds and returns a child of `node` whose region contains the post-state of `step`.
    pub fn add_region_for_step(
        &mut self,
        cx: &mut Context,
        node: NodeId,
        mut step: ConcreteStep,
    ) -> SolveResult<NodeId> {
        let successor =
            self.apply_command(cx, node, step.command_id)?.ok_or_else(make_missing_step_error)?;
        let target = self.commands[step.command_id].target_predicate;
        let (formula, args) = self.encode_successor(&mut cx.terms, target, &successor);
        for (&arg, &next_term) in args.iter().zip(&successor.next_state) {
            let value = evaluate_term(&mut cx.terms, &mut step.valuation, next_term);
            step.valuation.bind_variable(arg, value);
        }
        let region = self.project_region(cx, target, formula, &args, &mut step.valuation)?;
        Ok(self.add_node(&cx.terms, region, node, step.command_id))
    }

    /// Returns an enabled node of `predicate` whose region contains the concrete `state`.
    pub fn find_containing_region(
        &self,
        cx: &mut Context,
        predicate: Option<FunctionId>,
        state: &[Term],
    ) -> SolveResult<Option<NodeId>> {
        let (candidates, lookup_ticks) = self.region_index.find_candidates(predicate, state);
        cx.budget.charge_ticks(lookup_ticks)?;
        for node in candidates {
            let RegionNode { region, is_disabled, .. } = &self.nodes[node];
            cx.budget.charge_ticks(100 + 10 * state.len() as u64)?;
            if !is_disabled
                && region.predicate == predicate
                && region.make_membership_formula(&mut cx.terms, state) == Term::TRUE
            {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    /// Returns the model that defines each predicate as the union of its enabled regions.
    pub fn build_model(&self, terms: &mut TermStore) -> Model {
        let mut disjuncts_by_predicate = BTreeMap::<FunctionId, Vec<Term>>::new();
        for RegionNode { region, .. } in self.nodes.iter().filter(|node| !node.is_disabled) {
            if let Some(predicate) = region.predicate {
                disjuncts_by_predicate.entry(predicate).or_default().push(region.to_formula(terms));
            }
        }
        let mut model = Model::default();
        for (predicate, disjuncts) in disjuncts_by_predicate {
            model.set_definition(predicate, terms.make_or(&disjuncts));
        }
        model
    }

    fn add_node(
        &mut self,
        terms: &TermStore,
        region: Region,
        parent: NodeId,
        command_id: CommandId,
    ) -> NodeId {
        self.region_index.add_region(terms, &region);
        self.nodes.push(RegionNode { region, parent, command_id, is_disabled: false })
    }

    /// Executes `command_id` symbolically on the region of `node`. Returns `None` if the guard
    /// simplifies to false.
    fn apply_command(
        &self,
        cx: &mut Context,
        node: NodeId,
        command_id: CommandId,
    ) -> SolveResult<Option<SymbolicSuccessor>> {
        let terms = &mut cx.terms;
        let region = &self.nodes[node].region;
        let command = &self.commands[command_id];
        let mut state = region.to_substitution(terms);
        let guard = state.apply_to_term(terms, command.guard);
        let guard = terms.make_and(&[guard, region.constraint]);
        let next_state =
            (guard != Term::FALSE).then(|| state.apply_to_terms(terms, &command.next_state));
        cx.budget.charge_ticks(50 + 15 * state.get_entry_count() as u64)?;
        let Some(next_state) = next_state else { return Ok(None) };
        let mut numerals = next_state.iter().filter_map(|&value| terms.as_numeral(value));
        if numerals.any(|numeral| numeral.count_words() > MAX_NUMBER_WORDS) {
            return Err(UnknownReason::SizeLimit {
                quantity: "concolic execution: the word count of a value",
                limit: MAX_NUMBER_WORDS,
            }
            .into());
        }
        Ok(Some(SymbolicSuccessor { guard, next_state }))
    }

    /// Returns `successor` as a formula, and the arguments of `target` in it. Each argument is a
    /// constant or a next-state variable.
    fn encode_successor(
        &self,
        terms: &mut TermStore,
        target: Option<FunctionId>,
        successor: &SymbolicSuccessor,
    ) -> (Term, Vec<Term>) {
        let args: Vec<Term> = target
            .iter()
            .flat_map(|target| &*self.next_state_instances[target].variables)
            .zip(&successor.next_state)
            .map(|(&variable, &value)| if terms.is_value(value) { value } else { variable })
            .collect();
        let assignment = terms.make_pairwise_eq(&args, &successor.next_state);
        (terms.make_and(&[successor.guard, assignment]), args)
    }

    /// Returns the model-based projection of `formula` onto `args` under `valuation`, as a region.
    /// `formula` and `args` come from [`RegionTree::encode_successor`].
    fn project_region(
        &self,
        cx: &mut Context,
        target: Option<FunctionId>,
        formula: Term,
        args: &[Term],
        valuation: &mut Substitution,
    ) -> SolveResult<Region> {
        let terms = &mut cx.terms;
        if let Some(predicate) = target
            && args.iter().any(|&arg| !terms.is_value(arg))
        {
            let instance = &self.next_state_instances[&predicate];
            let literals = project_formula(terms, valuation, formula, |variable| {
                instance.has_variable(variable)
            });
            let literals = split_disequalities(terms, valuation, literals);
            cx.budget.charge_ticks(1000 + 150 * valuation.get_entry_count() as u64)?;
            let mut to_parameters = instance.map_variables_to_parameters(terms);
            let argument_terms = to_parameters.apply_to_terms(terms, args);
            let literals = to_parameters.apply_to_terms(terms, &literals);
            let region = Region::from_literals(terms, target, argument_terms, literals);
            if terms.collect_conjuncts(region.constraint).len() <= self.max_region_literals {
                return Ok(region);
            }
        }
        Ok(Region::from_state(target, valuation.apply_to_terms(terms, args)))
    }
}

/// Returns `formula` with the quotient of each wraparound counter in `successor` fixed to its value
/// in `valuation`. The projection then needs no divisibility constraint, which would prevent the
/// detection of constant-stride loops.
fn fix_wraparound_quotients(
    terms: &mut TermStore,
    formula: Term,
    successor: &SymbolicSuccessor,
    valuation: &mut Substitution,
) -> Term {
    let mut conjuncts = vec![formula];
    for &next_term in &successor.next_state {
        if let (Op::Mod, &[dividend, modulus]) =
            (terms.get_op(next_term), terms.get_args(next_term))
            && let Some(modulus_value) = terms.as_numeral(modulus)
            && *modulus_value > WRAPAROUND_MODULUS_THRESHOLD.into()
        {
            let quotient = terms.make_div(dividend, modulus);
            let quotient_value = evaluate_term(terms, valuation, quotient);
            conjuncts.push(terms.make_eq(quotient, quotient_value));
        }
    }
    terms.make_and(&conjuncts)
}

fn make_missing_step_error() -> SolveError {
    SolveError::from(UnknownReason::UnspecifiedValue("a concrete step"))
}
