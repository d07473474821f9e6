//! Predicate inlining: eliminates predicates without a self-loop by resolution.
//!
//! A priority queue selects the predicate with the lowest cost, so a long chain is resolved as a
//! balanced tree. Queue entries may be stale, and are validated when popped. The predicates of a
//! wide body are eliminated in batches. `Inliner::occurrences` indexes exactly the live clauses.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::TransformedSystem;
use super::linearize::find_bounded_depth_predicates;
use super::model_reconstruction::{EliminatedPredicate, InliningBackTranslator};
use super::provenance::{Provenance, TracedClause};
use super::resolve::{WIDE_BODY_ATOM_COUNT, resolve_clauses};
use crate::chc::{ChcSystem, Clause, DependencyGraph};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, TermStore};

/// The maximum number of terms that one elimination copies, unless it linearizes the system.
const MAX_COPIED_TERMS: usize = 2_000;
/// All eliminations together copy at most `BASE_COPY_BUDGET + COPY_BUDGET_FACTOR * system size`
/// terms.
const BASE_COPY_BUDGET: usize = 100_000;
const COPY_BUDGET_FACTOR: usize = 4;

/// The cost of a predicate in more clauses than this is estimated only when the queue is empty.
/// Estimating it after each change to one of those clauses would take quadratic time.
const HIGH_DEGREE_THRESHOLD: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InlineMode {
    /// Does not turn predicate arguments into local variables, except to linearize the system.
    Conservative,
    Aggressive,
}

/// Eliminates each predicate of `input` that `mode` and the copy limits permit.
pub fn inline_predicates(
    cx: &mut Context,
    input: &mut TransformedSystem,
    mode: InlineMode,
) -> SolveResult<()> {
    let system = input.system.clone();
    let graph = DependencyGraph::from_system(&system);
    if system.predicates.iter().all(|&predicate| graph.is_recursive(&system, &[predicate])) {
        return Ok(());
    }
    let mut inliner =
        Inliner::new(&cx.terms, &system, find_linearization_targets(&system, &graph), mode);
    let mut batches = Vec::new();
    let mut queue = BinaryHeap::new();
    let mut changed_predicates: BTreeSet<FunctionId> = system.predicates.iter().copied().collect();
    let mut deferred_predicates = BTreeSet::new();
    loop {
        let make_queue_entry = |predicate| {
            inliner.estimate_cost(cx, predicate).map(|cost| Some(Reverse((cost?, predicate))))
        };
        for predicate in std::mem::take(&mut changed_predicates) {
            match inliner.occurrences.get(&predicate) {
                Some(occurrences)
                    if occurrences.defining_clauses.len() + occurrences.using_clauses.len()
                        > HIGH_DEGREE_THRESHOLD =>
                {
                    deferred_predicates.insert(predicate);
                }
                _ => queue.extend(make_queue_entry(predicate)?),
            }
        }
        if queue.is_empty() {
            for predicate in std::mem::take(&mut deferred_predicates) {
                queue.extend(make_queue_entry(predicate)?);
            }
        }
        let Some(Reverse((cost, predicate))) = queue.pop() else { break };
        if inliner.estimate_cost(cx, predicate)? == Some(cost) {
            inliner.copy_budget -= cost.copied_term_count;
            let batch = match inliner.find_wide_use(predicate) {
                Some(clause_index) => {
                    let predicates = inliner.select_batch(cx, predicate, clause_index)?;
                    inliner.eliminate_batch(cx, &predicates)?
                }
                None => vec![inliner.eliminate_predicate(cx, predicate)?],
            };
            let definitions = batch.iter().flat_map(|eliminated| &eliminated.defining_clauses);
            let clauses = definitions.chain(batch[0].using_clauses.iter());
            changed_predicates
                .extend(clauses.flat_map(Clause::iter_atoms).map(|atom| atom.predicate));
            batches.push(batch);
        }
    }
    if !batches.is_empty() {
        input.add_back_translator(InliningBackTranslator { batches });
        let clauses =
            inliner.clauses.into_iter().flatten().map(|live_clause| live_clause.traced).collect();
        input.replace_clauses(inliner.provenance, clauses);
    }
    Ok(())
}

/// Returns the predicates whose elimination linearizes `system`, or an empty set if that is
/// impossible.
fn find_linearization_targets(
    system: &ChcSystem,
    graph: &DependencyGraph,
) -> FxHashSet<FunctionId> {
    let bounded_depth_predicates = find_bounded_depth_predicates(system, graph);
    let mut targets = FxHashSet::default();
    let mut pending = Vec::new();
    for clause in system.clauses.iter().filter(|clause| clause.body.len() > 1) {
        let previous_length = pending.len();
        pending.extend(
            clause
                .body
                .iter()
                .map(|atom| atom.predicate)
                .filter(|predicate| bounded_depth_predicates.contains(predicate)),
        );
        if clause.body.len() - (pending.len() - previous_length) > 1 {
            return targets;
        }
    }
    while let Some(predicate) = pending.pop() {
        if targets.insert(predicate) {
            let premises = graph
                .get_defining_clauses(predicate)
                .iter()
                .flat_map(|&index| &system.clauses[index].body);
            pending.extend(premises.map(|atom| atom.predicate));
        }
    }
    targets
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct InlineCost {
    resolvent_count: usize,
    /// The total size of the resolvents.
    term_count: usize,
    /// The amount by which `term_count` exceeds the size of the replaced clauses.
    copied_term_count: usize,
}

struct LiveClause {
    traced: TracedClause,
    term_count: usize,
    /// Whether the head has a variable that occurs in the constraint but is not a body argument.
    has_relational_head: bool,
    /// The number of body atoms of each predicate. `None` unless the body is wide.
    atom_counts: Option<FxHashMap<FunctionId, usize>>,
}

impl LiveClause {
    fn count_atoms(&self, predicate: FunctionId) -> usize {
        let body = &self.traced.clause.body;
        match &self.atom_counts {
            Some(counts) => counts[&predicate],
            None => body.iter().filter(|atom| atom.predicate == predicate).count(),
        }
    }
}

#[derive(Default)]
struct PredicateOccurrences {
    defining_clauses: BTreeSet<usize>,
    using_clauses: BTreeSet<usize>,
}

struct Inliner {
    provenance: Provenance,
    clauses: Vec<Option<LiveClause>>,
    occurrences: FxHashMap<FunctionId, PredicateOccurrences>,
    linearization_targets: FxHashSet<FunctionId>,
    mode: InlineMode,
    copy_budget: usize,
}

impl Inliner {
    fn new(
        terms: &TermStore,
        system: &ChcSystem,
        linearization_targets: FxHashSet<FunctionId>,
        mode: InlineMode,
    ) -> Inliner {
        let mut inliner = Inliner {
            provenance: Provenance::default(),
            clauses: Vec::new(),
            occurrences: FxHashMap::default(),
            linearization_targets,
            mode,
            copy_budget: BASE_COPY_BUDGET,
        };
        for (index, clause) in system.clauses.iter().enumerate() {
            let traced = inliner.provenance.copy_input(index, clause);
            inliner.insert_clause(terms, traced);
            inliner.copy_budget += COPY_BUDGET_FACTOR * inliner.get_live_clause(index).term_count;
        }
        inliner
    }

    fn get_live_clause(&self, index: usize) -> &LiveClause {
        self.clauses[index].as_ref().expect("`occurrences` contains only indices of live clauses")
    }

    fn insert_clause(&mut self, terms: &TermStore, traced: TracedClause) {
        let index = self.clauses.len();
        let clause = &traced.clause;
        for atom in &clause.body {
            self.occurrences.entry(atom.predicate).or_default().using_clauses.insert(index);
        }
        if let Some(head) = &clause.head {
            self.occurrences.entry(head.predicate).or_default().defining_clauses.insert(index);
        }
        let is_relational =
            self.mode == InlineMode::Conservative && has_relational_head(terms, clause);
        let atom_counts = (clause.body.len() >= WIDE_BODY_ATOM_COUNT).then(|| {
            let mut counts = FxHashMap::default();
            for atom in &clause.body {
                *counts.entry(atom.predicate).or_default() += 1;
            }
            counts
        });
        let term_count = clause.compute_size(terms);
        self.clauses.push(Some(LiveClause {
            term_count,
            has_relational_head: is_relational,
            atom_counts,
            traced,
        }));
    }

    fn remove_clause(&mut self, index: usize) -> TracedClause {
        let LiveClause { traced, .. } =
            self.clauses[index].take().expect("each clause is removed at most once");
        for atom in traced.clause.iter_atoms() {
            if let Some(PredicateOccurrences { defining_clauses, using_clauses }) =
                self.occurrences.get_mut(&atom.predicate)
            {
                defining_clauses.remove(&index);
                using_clauses.remove(&index);
            }
        }
        traced
    }

    /// Returns the cost of eliminating `predicate`, or `None` if that is impossible or
    /// unprofitable.
    fn estimate_cost(
        &self,
        cx: &Context,
        predicate: FunctionId,
    ) -> SolveResult<Option<InlineCost>> {
        let Some(PredicateOccurrences { defining_clauses, using_clauses }) =
            self.occurrences.get(&predicate)
        else {
            return Ok(None);
        };
        let is_linearization_target = self.linearization_targets.contains(&predicate);
        let max_resolvent_count = defining_clauses.len() + using_clauses.len();
        if !is_linearization_target
            && defining_clauses.len() * using_clauses.len() > max_resolvent_count
            || !defining_clauses.is_disjoint(using_clauses)
        {
            return Ok(None);
        }
        cx.budget.charge_ticks(20 + 2 * (defining_clauses.len() + using_clauses.len()) as u64)?;
        let iter_definitions = || defining_clauses.iter().map(|&index| self.get_live_clause(index));
        let defining_term_count: usize =
            iter_definitions().map(|live_clause| live_clause.term_count).sum();
        let max_body_length = iter_definitions()
            .map(|live_clause| live_clause.traced.clause.body.len())
            .max()
            .unwrap_or(0);
        let mut resolvent_count = 0usize;
        let mut term_count = 0usize;
        let mut replaced_term_count = defining_term_count;
        let mut widens_body = false;
        for using_clause in using_clauses.iter().map(|&index| self.get_live_clause(index)) {
            let body = &using_clause.traced.clause.body;
            let atom_count = using_clause.count_atoms(predicate);
            let copy_count = defining_clauses.len().saturating_pow(atom_count as u32);
            let resolvent_size = using_clause.term_count
                + atom_count * defining_term_count / defining_clauses.len().max(1);
            resolvent_count = resolvent_count.saturating_add(copy_count);
            term_count = term_count.saturating_add(copy_count.saturating_mul(resolvent_size));
            replaced_term_count += using_clause.term_count;
            widens_body |= max_body_length > 1 && body.len() > 1;
        }
        let copied_term_count = term_count.saturating_sub(replaced_term_count);
        let is_profitable = if max_body_length == 0 && is_linearization_target {
            true
        } else {
            resolvent_count <= max_resolvent_count
                && copied_term_count <= MAX_COPIED_TERMS
                && (copied_term_count == 0 || !widens_body)
                && !iter_definitions().any(|live_clause| live_clause.has_relational_head)
        };
        Ok((is_profitable && copied_term_count <= self.copy_budget).then_some(InlineCost {
            resolvent_count,
            term_count,
            copied_term_count,
        }))
    }

    fn eliminate_predicate(
        &mut self,
        cx: &mut Context,
        predicate: FunctionId,
    ) -> SolveResult<EliminatedPredicate> {
        let PredicateOccurrences { defining_clauses, using_clauses } =
            self.occurrences.remove(&predicate).unwrap_or_default();
        let [definitions, uses]: [Vec<TracedClause>; 2] = [defining_clauses, using_clauses]
            .map(|indices| indices.into_iter().map(|index| self.remove_clause(index)).collect());
        let mut pending: Vec<TracedClause> = uses.iter().rev().cloned().collect();
        while let Some(outer) = pending.pop() {
            match outer.clause.body.iter().position(|atom| atom.predicate == predicate) {
                Some(position) => {
                    for inner in definitions.iter().rev() {
                        pending.extend(resolve_clauses(
                            cx,
                            &mut self.provenance,
                            &outer,
                            &[(position, inner)],
                        )?);
                    }
                }
                None => self.insert_clause(&cx.terms, outer),
            }
        }
        let [definitions, uses]: [Vec<Clause>; 2] = [definitions, uses]
            .map(|clauses| clauses.into_iter().map(|traced| traced.clause).collect());
        Ok(EliminatedPredicate {
            predicate,
            defining_clauses: definitions,
            using_clauses: uses.into(),
        })
    }

    /// Returns the clause that defines `predicate`, if there is exactly one.
    fn get_only_definition(&self, predicate: FunctionId) -> Option<&Clause> {
        let defining_clauses = &self.occurrences.get(&predicate)?.defining_clauses;
        let index = defining_clauses.first().filter(|_| defining_clauses.len() == 1)?;
        Some(&self.get_live_clause(*index).traced.clause)
    }

    /// Returns the index of a clause with `predicate` in its wide body, if `predicate` has exactly
    /// one defining clause.
    fn find_wide_use(&self, predicate: FunctionId) -> Option<usize> {
        self.get_only_definition(predicate)?;
        let mut using_clauses = self.occurrences[&predicate].using_clauses.iter().copied();
        using_clauses.find(|&index| self.get_live_clause(index).atom_counts.is_some())
    }

    /// Returns `first_predicate` and other eliminable predicates in the body of the clause at
    /// `clause_index`. Each has one defining clause, which uses no predicate of the batch.
    /// Subtracts the cost of the other predicates from `copy_budget`.
    fn select_batch(
        &mut self,
        cx: &Context,
        first_predicate: FunctionId,
        clause_index: usize,
    ) -> SolveResult<Vec<FunctionId>> {
        let body = &self.get_live_clause(clause_index).traced.clause.body;
        let other_predicates: BTreeSet<FunctionId> = body
            .iter()
            .map(|atom| atom.predicate)
            .filter(|&other| other != first_predicate)
            .collect();
        let mut batch = BTreeSet::new();
        let mut batch_premises = FxHashSet::default();
        for predicate in [first_predicate].into_iter().chain(other_predicates) {
            let Some(definition) = self.get_only_definition(predicate) else { continue };
            let definition_premises = definition.body.iter().map(|atom| atom.predicate);
            if batch_premises.contains(&predicate)
                || definition_premises.clone().any(|premise| batch.contains(&premise))
            {
                continue;
            }
            let copied_term_count = if predicate == first_predicate {
                Some(0)
            } else {
                self.estimate_cost(cx, predicate)?.map(|cost| cost.copied_term_count)
            };
            if let Some(copied_term_count) = copied_term_count {
                batch_premises.extend(definition_premises);
                batch.insert(predicate);
                self.copy_budget -= copied_term_count;
            }
        }
        Ok(batch.into_iter().collect())
    }

    /// Eliminates the predicates in `batch`, with one resolvent per clause that uses them.
    fn eliminate_batch(
        &mut self,
        cx: &mut Context,
        batch: &[FunctionId],
    ) -> SolveResult<Vec<EliminatedPredicate>> {
        let mut definitions = FxHashMap::default();
        let mut use_indices = BTreeSet::new();
        for &predicate in batch {
            let PredicateOccurrences { defining_clauses, using_clauses } =
                self.occurrences.remove(&predicate).unwrap_or_default();
            for index in defining_clauses {
                definitions.insert(predicate, self.remove_clause(index));
            }
            use_indices.extend(using_clauses);
        }
        let uses: Vec<TracedClause> =
            use_indices.into_iter().map(|index| self.remove_clause(index)).collect();
        for outer in &uses {
            let inners: Vec<(usize, &TracedClause)> = (outer.clause.body.iter().enumerate())
                .filter_map(|(index, atom)| Some((index, definitions.get(&atom.predicate)?)))
                .collect();
            if let Some(resolvent) = resolve_clauses(cx, &mut self.provenance, outer, &inners)? {
                self.insert_clause(&cx.terms, resolvent);
            }
        }
        let uses: Arc<[Clause]> = uses.into_iter().map(|traced| traced.clause).collect();
        let make_elimination = |&predicate: &FunctionId| EliminatedPredicate {
            predicate,
            defining_clauses: vec![definitions[&predicate].clause.clone()],
            using_clauses: uses.clone(),
        };
        Ok(batch.iter().map(make_elimination).collect())
    }
}

fn has_relational_head(terms: &TermStore, clause: &Clause) -> bool {
    let Some(head) = &clause.head else { return false };
    let body_arguments = clause.collect_body_arguments();
    let mut output_variables = terms.collect_variables(&head.args);
    output_variables.retain(|variable| !body_arguments.contains(variable));
    !output_variables.is_empty()
        && terms
            .collect_variables(&[clause.constraint])
            .iter()
            .any(|variable| output_variables.binary_search(variable).is_ok())
}
