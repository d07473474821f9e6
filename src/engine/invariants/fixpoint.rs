//! Worklist algorithm that weakens the partitions' invariants until they are inductive.
//!
//! A worklist item is a clause with a partition of its body predicate. Items are ordered by the
//! creation order of that partition, so a loop stabilizes before its successors are explored.
//!
//! Termination: new candidates propagate only from older partitions to newer ones, so each
//! partition changes finitely often.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::partition::{Partition, collect_implied_values};
use super::samples::sample_neighbor_states;
use super::{InvariantGenerator, PrecisionLevel, instantiate_model};
use crate::chc::Model;
use crate::engine::normalized_clause::{NormalizedClause, PredicateInstance};
use crate::error::{SolveResult, UnknownReason};
use crate::mbp::{evaluate_term, extract_valuation, project_formula};
use crate::smt::{Context, Solver};
use crate::term::{FunctionId, Substitution, Term, TermStore};

/// The limit on partitions, in addition to one per predicate.
const MAX_PARTITIONS: usize = 300;
/// The limit on solver models, averaged over the partitions.
const MAX_SAMPLES_PER_PARTITION: usize = 60;
/// Added to the partition count in the sample limit, so that a single partition gets more samples.
const EXTRA_PARTITION_COUNT: usize = 8;

define_index_type! {
    /// Partitions are numbered in creation order.
    struct PartitionId = usize;
}

/// The field order defines the processing order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WorklistItem {
    /// `None` for a fact, and for a non-linear clause, which uses all partitions of its body.
    source_partition: Option<PartitionId>,
    /// Whether the head predicate differs from the source predicate. Self-loops sort first.
    is_exit: bool,
    clause_index: usize,
}

struct FixpointSolver<'a> {
    generator: &'a InvariantGenerator<'a>,
    precision: PrecisionLevel,
    partitions: IndexVec<PartitionId, Partition>,
    partition_by_cube: FxHashMap<(FunctionId, Term), PartitionId>,
    sample_count: usize,
    worklist: BTreeSet<WorklistItem>,
    /// For each item, the partitions in which it has derived a state.
    target_partitions: BTreeMap<WorklistItem, Vec<PartitionId>>,
}

/// Returns a model of the non-query clauses that is inductive relative to `generator.model`.
pub fn compute_least_fixpoint(
    cx: &mut Context,
    generator: &InvariantGenerator,
    precision: PrecisionLevel,
) -> SolveResult<Model> {
    let mut fixpoint = FixpointSolver {
        generator,
        precision,
        partitions: IndexVec::new(),
        partition_by_cube: FxHashMap::default(),
        sample_count: 0,
        worklist: BTreeSet::new(),
        target_partitions: BTreeMap::new(),
    };
    for (clause_index, clause) in generator.system.clauses.iter().enumerate() {
        if clause.body.is_empty() && clause.head.is_some() {
            let item = WorklistItem { source_partition: None, is_exit: false, clause_index };
            fixpoint.worklist.insert(item);
        }
    }
    while let Some(item) = fixpoint.worklist.pop_first() {
        cx.with_solver(|cx, solver| fixpoint.process_worklist_item(cx, solver, item))?;
    }
    Ok(fixpoint.build_model(&mut cx.terms, &generator.system.predicates))
}

impl FixpointSolver<'_> {
    /// Defines each of `predicates` as the disjunction of its partitions.
    fn build_model(&self, terms: &mut TermStore, predicates: &[FunctionId]) -> Model {
        let mut model = Model::default();
        for &predicate in predicates {
            let disjuncts: Vec<Term> = self
                .partitions
                .iter()
                .filter(|partition| partition.predicate == predicate)
                .map(|partition| partition.to_formula(terms))
                .collect();
            model.set_definition(predicate, terms.make_or(&disjuncts));
        }
        model
    }

    /// Joins states into the target partitions until they contain the post-image of `item`.
    fn process_worklist_item(
        &mut self,
        cx: &mut Context,
        solver: &mut dyn Solver,
        item: WorklistItem,
    ) -> SolveResult<()> {
        let clause = &self.generator.system.clauses[item.clause_index];
        let head = clause.head.as_ref().expect("the worklist contains no query clause");
        let terms = &mut cx.terms;
        let cube = item.source_partition.map_or(Term::TRUE, |source| self.partitions[source].cube);
        let mut implied_values = collect_implied_values(terms, cube);
        let body_invariant = instantiate_model(terms, &self.generator.model, &clause.body);
        let constraint = implied_values.apply_to_term(terms, clause.constraint);
        let body_invariant = implied_values.apply_to_term(terms, body_invariant);
        let relation = terms.make_and(&[cube, constraint, body_invariant]);
        solver.assert_formula(terms, relation)?;
        // An item that weakens its own premise is repeated here, with `relation` still asserted.
        loop {
            solver.push_scope()?;
            self.join_all_successors(cx, solver, item, head, relation)?;
            solver.pop_scope()?;
            if !self.worklist.remove(&item) {
                return Ok(());
            }
        }
    }

    /// Enumerates the successor states of `item` outside the target partitions, and joins each.
    /// Returns early, with `item` in the worklist, if an assertion in `solver` becomes stale.
    fn join_all_successors(
        &mut self,
        cx: &mut Context,
        solver: &mut dyn Solver,
        item: WorklistItem,
        head: &PredicateInstance,
        relation: Term,
    ) -> SolveResult<()> {
        for &target in self.target_partitions.get(&item).into_iter().flatten() {
            self.block_partition(&mut cx.terms, solver, head, target)?;
        }
        // At this level candidates are only removed. Passing them as assumptions preserves the
        // solver's learned clauses.
        let uses_assumptions = self.precision == PrecisionLevel::Syntactic;
        let mut premise = self.build_premise(&mut cx.terms, item);
        if !uses_assumptions {
            solver.assert_formula(&cx.terms, premise)?;
        }
        loop {
            let assumptions =
                if uses_assumptions { cx.terms.collect_conjuncts(premise) } else { Vec::new() };
            if !solver.check_sat(&cx.terms, &assumptions)? {
                return Ok(());
            }
            let transition = cx.terms.make_and(&[relation, premise]);
            let target = self.join_model_state(cx, solver, item, head, transition)?;
            if uses_assumptions && self.worklist.remove(&item) {
                premise = self.build_premise(&mut cx.terms, item);
            } else if self.worklist.contains(&item) {
                return Ok(());
            }
            self.block_partition(&mut cx.terms, solver, head, target)?;
        }
    }

    /// Returns the current abstract value of the clause body of `item`, as a formula.
    fn build_premise(&self, terms: &mut TermStore, item: WorklistItem) -> Term {
        if let Some(source) = item.source_partition {
            return self.partitions[source].invariant;
        }
        let body = &self.generator.system.clauses[item.clause_index].body;
        let predicates: Vec<FunctionId> = body.iter().map(|atom| atom.predicate).collect();
        let model = self.build_model(terms, &predicates);
        instantiate_model(terms, &model, body)
    }

    /// Asserts that the state of `head` is outside `partition`.
    fn block_partition(
        &self,
        terms: &mut TermStore,
        solver: &mut dyn Solver,
        head: &PredicateInstance,
        partition: PartitionId,
    ) -> SolveResult<()> {
        let formula = self.partitions[partition].to_formula(terms);
        let membership = head.instantiate_formula(terms, formula);
        let blocking_clause = terms.make_not(membership);
        solver.assert_formula(terms, blocking_clause)
    }

    /// Joins the state of `head` in the solver's model of `transition` into its partition, and
    /// returns that partition.
    fn join_model_state(
        &mut self,
        cx: &mut Context,
        solver: &mut dyn Solver,
        item: WorklistItem,
        head: &PredicateInstance,
        transition: Term,
    ) -> SolveResult<PartitionId> {
        let terms = &mut cx.terms;
        let variables = terms.collect_variables(&[&[transition], &head.variables[..]].concat());
        let mut valuation = extract_valuation(terms, solver, &variables, &[transition])?;
        let state = valuation.apply_to_terms(terms, &head.variables);
        let old_partition_count = self.partitions.len();
        let max_samples = MAX_SAMPLES_PER_PARTITION * (old_partition_count + EXTRA_PARTITION_COUNT);
        self.sample_count += 1;
        if self.sample_count > max_samples {
            return Err(UnknownReason::SizeLimit {
                quantity: "invariant generation: the sample count",
                limit: max_samples,
            }
            .into());
        }
        let target = self.get_or_add_partition(terms, head, &state)?;
        let is_new_partition = self.partitions.len() > old_partition_count;
        let targets = self.target_partitions.entry(item).or_default();
        let is_new_target = !targets.contains(&target);
        if is_new_target {
            targets.push(target);
        }

        let partition = &mut self.partitions[target];
        let target_cube = head.instantiate_formula(terms, partition.cube);
        let transition = terms.make_and(&[transition, target_cube]);
        if evaluate_term(terms, &mut valuation, transition) != Term::TRUE {
            return Err(UnknownReason::UnspecifiedValue("a state").into());
        }
        let image = project_formula(terms, &mut valuation, transition, |variable| {
            head.has_variable(variable)
        });
        let image = head.map_variables_to_parameters(terms).apply_to_terms(terms, &image);

        let is_forward_edge = item.source_partition.map_or(is_new_target, |source| source < target);
        let mut is_stronger = false;
        if is_forward_edge {
            for &literal in &image {
                is_stronger |= partition.add_candidate_bound(terms, literal);
            }
            if is_new_target && (is_new_partition || self.precision > PrecisionLevel::Syntactic) {
                for formula in extract_head_conjuncts(terms, transition, head, partition.cube) {
                    is_stronger |= partition.add_candidate_formula(terms, formula);
                }
            }
        }

        let image = terms.make_and(&image);
        let parameters = terms.get_function(head.predicate).parameters.clone();
        let neighbors = sample_neighbor_states(terms, image, &parameters, &state);
        let mut is_weaker = is_new_partition;
        for sample in std::iter::once(&state).chain(&neighbors) {
            is_weaker |= partition.join_state(terms, sample, !is_forward_edge);
        }
        if !is_weaker && !is_new_target {
            return Err(UnknownReason::UnspecifiedValue("a candidate invariant").into());
        }
        let old_invariant = partition.invariant;
        partition.rebuild_invariant(terms);
        let has_changed = is_new_partition || partition.invariant != old_invariant;
        cx.budget.add_to_counter("invariant-samples", 1);
        cx.budget.charge_ticks(((neighbors.len() + 20) * (variables.len() + 10) * 20) as u64)?;
        if is_stronger && !is_new_partition {
            self.enqueue_incoming_items(target);
        }
        if is_weaker && has_changed {
            self.enqueue_dependent_clauses(target);
        }
        Ok(target)
    }

    /// Returns the partition of the predicate of `head` whose cube contains `state`.
    fn get_or_add_partition(
        &mut self,
        terms: &mut TermStore,
        head: &PredicateInstance,
        state: &[Term],
    ) -> SolveResult<PartitionId> {
        let predicate = head.predicate;
        let mined_candidates = &self.generator.mined_candidates[&predicate];
        let mut valuation =
            Substitution::from_slices(&terms.get_function(predicate).parameters, state)
                .with_default_values();
        let mut literals = Vec::new();
        for condition in mined_candidates.select_partition_conditions(self.precision) {
            let polarity = evaluate_term(terms, &mut valuation, condition) == Term::TRUE;
            literals.push(terms.make_literal(condition, polarity));
        }
        let cube = terms.make_and(&literals);
        if let Some(&partition_id) = self.partition_by_cube.get(&(predicate, cube)) {
            return Ok(partition_id);
        }
        if self.partitions.len() >= MAX_PARTITIONS + self.generator.system.predicates.len() {
            return Err(UnknownReason::SizeLimit {
                quantity: "invariant generation: the partition count",
                limit: MAX_PARTITIONS,
            }
            .into());
        }
        let partition =
            Partition::new(terms, predicate, cube, state, mined_candidates, self.precision);
        let partition_id = self.partitions.push(partition);
        self.partition_by_cube.insert((predicate, cube), partition_id);
        Ok(partition_id)
    }

    /// Enqueues the items that derive states in `target`, to check its new candidates.
    fn enqueue_incoming_items(&mut self, target: PartitionId) {
        for (&item, targets) in &self.target_partitions {
            if targets.contains(&target) {
                self.worklist.insert(item);
            }
        }
    }

    /// Enqueues the non-query clauses whose body contains the predicate of `source`.
    fn enqueue_dependent_clauses(&mut self, source: PartitionId) {
        let system = self.generator.system;
        let predicate = self.partitions[source].predicate;
        for &clause_index in system.dependency_graph.get_using_clauses(predicate) {
            let NormalizedClause { body, head: Some(head), .. } = &system.clauses[clause_index]
            else {
                continue;
            };
            self.worklist.insert(WorklistItem {
                source_partition: (body.len() == 1).then_some(source),
                is_exit: head.predicate != predicate,
                clause_index,
            });
        }
    }
}

/// Returns the conjuncts of `transition` that contain only variables of `head` after equality
/// substitution, renamed to the predicate's parameters. Unlike a model-based projection, this
/// preserves their Boolean structure.
fn extract_head_conjuncts(
    terms: &mut TermStore,
    transition: Term,
    head: &PredicateInstance,
    cube: Term,
) -> Vec<Term> {
    let cube = head.instantiate_formula(terms, cube);
    let transition = collect_implied_values(terms, cube).apply_to_term(terms, transition);
    let (reduced, _) =
        terms.eliminate_defined_variables(transition, |variable| !head.has_variable(variable));
    let mut conjuncts = terms.collect_conjuncts(reduced);
    conjuncts.retain(|&conjunct| head.has_all_variables(terms, conjunct));
    head.map_variables_to_parameters(terms).apply_to_terms(terms, &conjuncts)
}
