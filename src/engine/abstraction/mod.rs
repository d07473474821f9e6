//! Lazy predicate abstraction (Henzinger, Jhala, Majumdar and Sutre, "Lazy Abstraction") over
//! substitution diagrams.
//!
//! State variables with few values are tracked explicitly, and the others through predicates. The
//! diagram engine computes the reachable states of that abstraction. An abstract path to a query is
//! either feasible, or its interpolants determine which predicates to track at which events.

mod abstract_domain;
mod abstract_post;
mod deferred_writes;
mod divergence;
mod edge_strategy;
mod infeasible_subpath;
mod interpolants;
mod liveness;
mod path_formula;
mod precision;
mod predicates;
mod sharing;
#[cfg(test)]
mod tests;

use abstract_domain::PredicateAbstraction;
use divergence::DivergenceDetector;
use edge_strategy::{
    AbstractManager, AbstractStrategy, build_abstract_model, reset_after_refinement,
};
use interpolants::SequenceInterpolator;
use path_formula::PathFormula;
use precision::Precision;
use sharing::ImportedLemmas;

use super::Certificate;
use super::lemma_sharing::LemmaChannel;
use crate::chc::ChcSystem;
use crate::diagram::{
    DiagramManager, LevelTable, OrderVariant, PartitionedSystem, ReachabilitySearch, RelationStore,
    compute_variable_order,
};
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::mdd::Node;
use crate::options::{Merge, Strategy};
use crate::smt::{Context, Solver};

/// Bounds on the number of predicate levels, which is otherwise proportional to the event count.
const MIN_PREDICATE_CAPACITY: usize = 256;
const MAX_PREDICATE_CAPACITY: usize = 2048;
/// A variable that takes more computed values than this becomes symbolic.
const INITIAL_VALUE_LIMIT: usize = 4;
/// Lemmas are imported after this many refinements. The reachable set is published whenever the
/// refinement count has grown by this factor.
const LEMMA_SHARING_INTERVAL: u32 = 4;
/// The scheduling penalty increases with the refinement count, since most solved tasks need few.
const REFINEMENTS_PER_PENALTY_UNIT: u32 = 16;
const MAX_SCHEDULING_PENALTY: u32 = 8;
/// The constant and the factor of the limit in [`CegarEngine::run_with_node_limit`].
const MIN_NODE_LIMIT: u64 = 20_000;
const NODE_LIMIT_GROWTH: u64 = 4;

struct CegarEngine<'a> {
    system: &'a ChcSystem,
    /// The concrete events.
    partitioned_system: PartitionedSystem,
    manager: AbstractManager<'a>,
    precision: Precision,
    divergence_detector: DivergenceDetector,
    /// A stack of groups of query events, each to be proved unreachable in its cone of influence.
    pending_query_groups: Vec<Vec<usize>>,
    /// The number of diagram nodes built by the search that found the last counterexample.
    last_search_node_count: u64,
    /// Counts only the refinements that follow a search over all events.
    refinement_count: u32,
    /// The value of `refinement_count` at which the reachable set is published next.
    next_publish_refinement: u32,
    imported_lemmas: ImportedLemmas,
}

enum AbstractSearchResult {
    /// The reachable set of each location.
    FixedPoint(Vec<Node>),
    Counterexample(PathFormula),
}

/// Returns a model or a counterexample for `system`, which must be linear and quantifier-free.
pub fn solve_system(
    cx: &mut Context,
    system: &ChcSystem,
    lemma_channel: &mut LemmaChannel,
) -> SolveResult<Certificate> {
    let mut engine = CegarEngine::new(cx, system)?;
    let result = engine.run_cegar_loop(lemma_channel);
    engine.manager.record_statistics();
    result
}

/// Returns a stack that yields each query event alone, then the first 2, 4, 8, … query events.
///
/// A query over a few processes is thus first checked against their events only. That search is
/// small, and its paths have no steps of other processes, which would yield irrelevant predicates.
fn build_query_groups(system: &PartitionedSystem) -> Vec<Vec<usize>> {
    let is_query = |&event_index: &usize| {
        system.events[event_index].target_location == PartitionedSystem::ERROR_LOCATION
    };
    let queries: Vec<usize> = (0..system.events.len()).filter(is_query).collect();
    let group_sizes = (1..=queries.len().max(1).ilog2()).rev().map(|exponent| 1 << exponent);
    let prefixes = group_sizes.map(|size| queries[..size].to_vec());
    let singletons = queries.iter().rev().map(|&query| vec![query]);
    prefixes.chain(singletons).collect()
}

impl<'a> CegarEngine<'a> {
    fn new(cx: &'a mut Context, system: &'a ChcSystem) -> SolveResult<CegarEngine<'a>> {
        let mut partitioned_system = PartitionedSystem::new(cx, system)?;
        cx.budget.add_to_counter("abstract-events", partitioned_system.events.len() as u64);
        partitioned_system.reduce_to_cone_of_influence(&cx.terms);
        let explicit_order = compute_variable_order(cx, &partitioned_system, OrderVariant::Best)?;
        let capacity = (4 * partitioned_system.events.len())
            .clamp(MIN_PREDICATE_CAPACITY, MAX_PREDICATE_CAPACITY);
        let abstraction = PredicateAbstraction::new(
            &mut cx.terms,
            &mut partitioned_system,
            capacity,
            INITIAL_VALUE_LIMIT,
        );
        let precision = Precision::new(cx, &partitioned_system, &abstraction)?;
        let level_order = [vec![abstraction.variable_index; capacity + 1], explicit_order].concat();
        let levels = LevelTable::new(partitioned_system.state_variables.clone(), &level_order);
        let strategy = AbstractStrategy::new(abstraction);
        let relations = RelationStore::with_strategy(levels, Merge::Syntactic, false, strategy);
        Ok(CegarEngine {
            pending_query_groups: build_query_groups(&partitioned_system),
            last_search_node_count: 0,
            system,
            partitioned_system,
            manager: DiagramManager::new(cx, relations, true),
            precision,
            divergence_detector: DivergenceDetector::default(),
            refinement_count: 0,
            next_publish_refinement: 1,
            imported_lemmas: ImportedLemmas::default(),
        })
    }

    /// Iterates until there is a certificate. When a variable exceeds its value limit, its
    /// dependency class becomes symbolic and the search restarts.
    fn run_cegar_loop(&mut self, lemma_channel: &mut LemmaChannel) -> SolveResult<Certificate> {
        loop {
            match self.run_cegar_iteration(lemma_channel) {
                Ok(Some(certificate)) => return Ok(certificate),
                Ok(None) => {}
                Err(error @ SolveError::Internal(_)) => return Err(error),
                Err(error) => {
                    let variable = self
                        .manager
                        .relations
                        .strategy
                        .abstraction
                        .over_limit_variable
                        .take()
                        .ok_or(error)?;
                    self.manager.cx.budget.add_to_counter("switches-to-symbolic", 1);
                    self.precision.make_class_symbolic(variable);
                    self.pending_query_groups = build_query_groups(&self.partitioned_system);
                    self.imported_lemmas.reset_processed_count();
                }
            }
        }
    }

    /// Searches the abstraction once. Returns a certificate, or `None` after a refinement.
    fn run_cegar_iteration(
        &mut self,
        lemma_channel: &mut LemmaChannel,
    ) -> SolveResult<Option<Certificate>> {
        self.manager.cx.budget.add_to_counter("abstract-iterations", 1);
        if self.refinement_count >= LEMMA_SHARING_INTERVAL {
            self.import_predicates(lemma_channel)?;
        }
        let DiagramManager { cx, relations, .. } = &mut self.manager;
        self.precision.update_abstract_events(
            cx,
            &self.partitioned_system,
            &relations.strategy.abstraction,
        )?;
        if self.refinement_count == self.next_publish_refinement {
            self.run_with_node_limit(|engine| engine.publish_invariant(lemma_channel))?;
            self.next_publish_refinement *= LEMMA_SHARING_INTERVAL;
        }
        while let Some(queries) = self.pending_query_groups.last() {
            if let Some(is_in_cone) = self.find_small_cone(queries)?
                && let AbstractSearchResult::Counterexample(path) =
                    self.explore_abstraction(|event_index| is_in_cone[event_index])?
            {
                return self.analyze_counterexample(path);
            }
            self.pending_query_groups.pop();
        }
        match self.explore_abstraction(|_| true)? {
            AbstractSearchResult::FixedPoint(reachable_sets) => {
                let model = build_abstract_model(
                    &mut self.manager,
                    &self.partitioned_system,
                    &reachable_sets,
                )?;
                Ok(Some(Certificate::Model(model)))
            }
            AbstractSearchResult::Counterexample(path) => {
                self.refinement_count += 1;
                self.analyze_counterexample(path)
            }
        }
    }

    /// Returns for each event whether it is in the cone of influence of the explicit variables of
    /// `queries`, or `None` if the cone contains at least two thirds of the self-loops.
    fn find_small_cone(&self, queries: &[usize]) -> SolveResult<Option<Vec<bool>>> {
        let system = self.precision.abstract_system();
        let is_self_loop = |&index: &usize| {
            system.events[index].source_location == system.events[index].target_location
        };
        let is_root = |index: usize| match system.events[index].target_location {
            PartitionedSystem::ERROR_LOCATION => queries.contains(&index),
            _ => !is_self_loop(&index),
        };
        let is_in_cone = system.compute_cone_of_influence(&self.manager.cx.terms, is_root);
        self.manager.cx.budget.charge_ticks(100 * is_in_cone.len() as u64)?;
        let self_loops = (0..is_in_cone.len()).filter(is_self_loop);
        let cone_loop_count = self_loops.clone().filter(|&index| is_in_cone[index]).count();
        let is_small = 3 * cone_loop_count < 2 * self_loops.count();
        Ok(is_small.then_some(is_in_cone))
    }

    /// Runs saturation on the events that satisfy `is_event_enabled`. A shortest counterexample
    /// yields better predicates, so a node-limited breadth-first search runs before saturation, and
    /// again with a higher limit if saturation finds a counterexample.
    fn explore_abstraction(
        &mut self,
        is_event_enabled: impl Fn(usize) -> bool,
    ) -> SolveResult<AbstractSearchResult> {
        let run_bfs =
            |engine: &mut Self| engine.run_abstract_search(Strategy::Bfs, &is_event_enabled);
        if let Some(bfs_result) = self.run_with_node_limit(run_bfs)? {
            return Ok(bfs_result);
        }
        let saturation_result =
            self.run_abstract_search(Strategy::Generalized, &is_event_enabled)?;
        if matches!(saturation_result, AbstractSearchResult::FixedPoint(_)) {
            return Ok(saturation_result);
        }
        let saturation_node_count = self.last_search_node_count;
        self.last_search_node_count = NODE_LIMIT_GROWTH * saturation_node_count;
        if let Some(bfs_result) = self.run_with_node_limit(run_bfs)? {
            return Ok(bfs_result);
        }
        self.last_search_node_count = saturation_node_count;
        Ok(saturation_result)
    }

    /// Runs `operation`, and returns `None` if it builds more than
    /// `MIN_NODE_LIMIT + NODE_LIMIT_GROWTH * last_search_node_count` diagram nodes.
    fn run_with_node_limit<T>(
        &mut self,
        operation: impl FnOnce(&mut Self) -> SolveResult<T>,
    ) -> SolveResult<Option<T>> {
        self.manager.max_built_node_count = self.manager.built_node_count
            + MIN_NODE_LIMIT
            + NODE_LIMIT_GROWTH * self.last_search_node_count;
        let result = operation(self);
        self.manager.max_built_node_count = u64::MAX;
        match result {
            Err(SolveError::IterationLimit) => Ok(None),
            result => result.map(Some),
        }
    }

    fn run_abstract_search(
        &mut self,
        strategy: Strategy,
        is_event_enabled: impl Fn(usize) -> bool,
    ) -> SolveResult<AbstractSearchResult> {
        reset_after_refinement(&mut self.manager);
        let mut search =
            ReachabilitySearch::new(&mut self.manager, self.precision.abstract_system(), strategy);
        search.retain_events(is_event_enabled);
        search.min_scheduling_penalty =
            (1 + self.refinement_count / REFINEMENTS_PER_PENALTY_UNIT).min(MAX_SCHEDULING_PENALTY);
        let budget = search.manager.cx.budget.clone();
        let initial_node_count = search.manager.built_node_count;
        let is_query_reached =
            budget.measure_time("abstract-reach-microseconds", || search.run_to_fixed_point())?;
        if !is_query_reached {
            return Ok(AbstractSearchResult::FixedPoint(search.get_reached_sets()));
        }
        self.last_search_node_count = search.manager.built_node_count - initial_node_count;
        search.manager.max_built_node_count = u64::MAX;
        let reversed_path = search.reconstruct_error_path()?;
        let mut event_indices = Vec::new();
        for pair in reversed_path.windows(2).rev() {
            event_indices.push(search.find_connecting_event(&pair[1], &pair[0])?);
        }
        let states = reversed_path.iter().rev().map(|(_, state)| state);
        PathFormula::new(&mut self.manager, &self.partitioned_system, event_indices, states)
            .map(AbstractSearchResult::Counterexample)
    }

    /// Returns a derivation if `path` is feasible. Otherwise refines the precision to exclude it,
    /// and returns `None`.
    fn analyze_counterexample(
        &mut self,
        mut path: PathFormula,
    ) -> SolveResult<Option<Certificate>> {
        let budget = self.manager.cx.budget.clone();
        for _ in 0..2 {
            let mut predicates = Vec::new();
            let check_path = |cx: &mut Context, solver: &mut dyn Solver| {
                if path.is_feasible(cx, solver)? {
                    return path
                        .build_derivation(cx, solver, self.system, &self.partitioned_system)
                        .map(Some);
                }
                let divergence_detector = &mut self.divergence_detector;
                let mut interpolator =
                    SequenceInterpolator { cx, solver, path_formula: &path, divergence_detector };
                predicates = interpolator.compute_refinement_predicates()?;
                Ok(None)
            };
            if let Some(derivation) = budget
                .measure_time("refine-microseconds", || self.manager.cx.with_solver(check_path))?
            {
                return Ok(Some(Certificate::Derivation(derivation)));
            }
            if self.precision.refine_precision(&mut self.manager, predicates)? {
                return Ok(None);
            }
            // With the explicit values substituted, a source predicate may be stronger than what
            // the abstract events can use. The second attempt interpolates without these
            // predicates.
            for step in &mut path.steps {
                step.source_predicates.clear();
            }
        }
        let variables = path.collect_symbolic_variables(&self.manager.cx.terms);
        if !self.precision.make_variables_symbolic(variables) {
            return Err(UnknownReason::SpuriousCounterexample("predicate abstraction").into());
        }
        Ok(None)
    }
}
