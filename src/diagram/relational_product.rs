//! The relational product, combined with saturation (Ciardo, Lüttgen and Siminiceanu, "Saturation:
//! An Efficient Iteration Strategy for Symbolic State-Space Generation").
//!
//! One recursion computes the image of a set under a `step` relation, and saturates each node that
//! it builds, bottom-up, under the relation of a [`SaturationScope`]. With an empty scope relation,
//! it computes the image. With the identity as `step`, it is saturation. Either can be restricted
//! to a constraint set, which is constrained saturation (Zhao and Ciardo).
//!
//! Invariants:
//! - A product recurses only to lower levels, so each level needs one [`NodeBuilder`], and all
//!   builders are empty between root products.
//! - The operand of every active product is reachable from a root or from a builder, so garbage
//!   collection may run during the recursion.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::edge_strategy::EdgeStrategy;
use super::invariant::DiagramInvariant;
use super::levels::{ANY_VALUE, Level};
use super::next_values::ConcreteStrategy;
use super::progress::ProgressReporter;
use super::relation::{RelationEdge, RelationId};
use super::relation_store::RelationStore;
use super::saturation_split::SaturationSplitter;
use super::transition_system::PartitionedSystem;
use crate::error::{SolveError, SolveResult, UnknownReason};
use crate::mdd::{Edge, Label, MddStore, Node, OperationCache};
use crate::smt::Context;
use crate::stack::ensure_stack;

define_index_type! {
    /// Identifies a garbage collection root. The next product may free any set that is not
    /// reachable from a root.
    pub struct RootHandle = usize;
}

/// The relation under which the result of a product is closed, and the set that constrains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SaturationScope {
    pub relation: RelationId,
    /// `Node::EMPTY` means unconstrained. Any other set must remain reachable from a root, and
    /// none of its nodes may have both [`ANY_VALUE`] and other labels.
    pub(super) constraint_set: Node,
}

impl SaturationScope {
    pub const NONE: SaturationScope =
        SaturationScope { relation: RelationId::EMPTY, constraint_set: Node::EMPTY };
}

/// Records that a relation edge added states to the child under its target label.
pub(super) struct FiringRecord {
    pub source_edge: Edge,
    pub relation_edge: RelationEdge,
    /// The scope of the child product.
    pub saturation_scope: SaturationScope,
    /// Whether `relation_edge` belongs to the scope relation rather than to the step relation.
    pub is_saturating: bool,
    pub added_states: Node,
}

/// The sets, relations and operation caches of one search.
pub struct DiagramManager<'c, S = ConcreteStrategy> {
    pub cx: &'c mut Context,
    pub store: MddStore,
    pub relations: RelationStore<S>,
    pub(super) saturation_splitter: SaturationSplitter,
    /// Keyed by the operand set, the step relation and the cache tag of the scope.
    product_cache: OperationCache,
    /// Tags count down from `u32::MAX`, so they differ from the relation ids that tag unconstrained
    /// scopes.
    constrained_cache_tags: FxHashMap<SaturationScope, u32>,
    node_builders: IndexVec<Level, NodeBuilder>,
    roots: IndexVec<RootHandle, Node>,
    /// Saturation skips firings whose target label exceeds this limit, which ensures termination.
    label_limit: Label,
    /// Whether a firing has been skipped under the current `label_limit`. The flag is global,
    /// because cached results do not record truncation.
    pub is_truncated: bool,
    /// The maximum number of iterations of a fixed point.
    pub max_iterations: u64,
    /// A fixed point fails once a level has more values than this.
    pub max_value_count: usize,
    pub(super) is_gc_enabled: bool,
    gc_count: u64,
    pub built_node_count: u64,
    /// A product fails with [`SolveError::IterationLimit`] once `built_node_count` exceeds this.
    pub max_built_node_count: u64,
    progress_reporter: ProgressReporter,
}

/// A set node under construction.
#[derive(Default)]
struct NodeBuilder {
    children: IndexVec<Label, Node>,
    /// Whether each label is in `label_queue`.
    is_queued: IndexVec<Label, bool>,
    /// The labels with a non-empty child.
    labels: Vec<Label>,
    /// The labels whose children have grown since events were last fired from them.
    label_queue: VecDeque<Label>,
    /// A buffer for [`DiagramManager::finalize_node`].
    edges: Vec<Edge>,
}

impl NodeBuilder {
    fn iter_children(&self) -> impl Iterator<Item = Node> {
        self.labels.iter().map(|&label| self.children[label])
    }
}

/// The parameters of the product that is building a node.
struct ProductTask<'l> {
    level: Level,
    saturation_scope: SaturationScope,
    /// Whether the scope relation has an event whose top level is `level`.
    has_events_at_level: bool,
    /// Whether the image under the step is complete, and the scope relation is being fired.
    is_saturating: bool,
    firing_log: Option<&'l mut Vec<FiringRecord>>,
}

impl<'c, S: EdgeStrategy> DiagramManager<'c, S> {
    /// `is_generalized` selects generalized saturation.
    pub fn new(cx: &'c mut Context, relations: RelationStore<S>, is_generalized: bool) -> Self {
        DiagramManager {
            cx,
            store: MddStore::default(),
            node_builders: (0..=relations.level_table.count_levels())
                .map(|_| NodeBuilder::default())
                .collect(),
            relations,
            saturation_splitter: SaturationSplitter::new(is_generalized),
            product_cache: OperationCache::default(),
            constrained_cache_tags: FxHashMap::default(),
            max_iterations: u64::MAX,
            max_value_count: usize::MAX,
            roots: IndexVec::new(),
            label_limit: Label::MAX,
            is_truncated: false,
            is_gc_enabled: true,
            gc_count: 0,
            built_node_count: 0,
            max_built_node_count: u64::MAX,
            progress_reporter: ProgressReporter::default(),
        }
    }

    /// Returns a handle that protects `set` from garbage collection.
    pub fn register_root(&mut self, set: Node) -> RootHandle {
        self.roots.push(set)
    }

    /// Prepares for another search: invalidates all root handles, and drops the cached products
    /// that use a relation for which `is_stale` is true. No constrained scope may have been used.
    pub fn reset_search(&mut self, is_stale: impl Fn(&S, RelationId) -> bool) {
        assert!(
            self.constrained_cache_tags.is_empty(),
            "`reset_search` would free the constraint set of a cached product"
        );
        self.roots.clear();
        self.is_gc_enabled = true;
        let is_valid = |id| !is_stale(&self.relations.strategy, RelationId::from_raw(id));
        self.product_cache.retain_by_key(|step, scope| is_valid(step) && is_valid(scope));
    }

    /// Sets `label_limit`, and returns whether it changed. A change clears the product cache, so
    /// that a truncated result is never reused as complete.
    pub fn set_label_limit(&mut self, label_limit: Label) -> bool {
        let has_changed = std::mem::replace(&mut self.label_limit, label_limit) != label_limit;
        if has_changed {
            self.product_cache = OperationCache::default();
            self.is_truncated = false;
        }
        has_changed
    }

    /// Returns the scope for `relation` within `constraint`, which must not be an empty set.
    pub fn make_saturation_scope(
        &self,
        relation: RelationId,
        constraint: Option<RootHandle>,
    ) -> SaturationScope {
        SaturationScope {
            relation,
            constraint_set: constraint.map_or(Node::EMPTY, |set| self[set]),
        }
    }

    /// Returns the states that are reachable from `set` in `scope`, up to `label_limit`.
    pub fn saturate_set(&mut self, set: RootHandle, scope: SaturationScope) -> SolveResult<Node> {
        self.saturation_splitter.begin_saturation(&self.relations.nodes, scope.relation);
        self.compute_root_product(set, RelationId::UNSATURATED_IDENTITY, scope)
    }

    /// Returns the image of `set` under `step`, intersected with `constraint`.
    pub fn compute_image(
        &mut self,
        set: RootHandle,
        step: RelationId,
        constraint: Option<RootHandle>,
    ) -> SolveResult<Node> {
        let scope = self.make_saturation_scope(RelationId::EMPTY, constraint);
        self.compute_root_product(set, step, scope)
    }

    /// Fails if `iteration_count` exceeds `max_iterations`.
    pub fn check_iteration_limit(&self, iteration_count: u64) -> SolveResult<()> {
        if iteration_count <= self.max_iterations {
            return Ok(());
        }
        Err(SolveError::IterationLimit)
    }

    /// Returns whether some level has more than `max_value_count` values.
    pub fn exceeds_value_limit(&self) -> bool {
        self.relations.level_table.max_domain_size > self.max_value_count
    }

    pub(super) fn check_value_count(&self) -> SolveResult<()> {
        if self.exceeds_value_limit() {
            return Err(UnknownReason::DivergingValues.into());
        }
        Ok(())
    }

    fn compute_root_product(
        &mut self,
        set: RootHandle,
        step: RelationId,
        scope: SaturationScope,
    ) -> SolveResult<Node> {
        if self[set] == Node::EMPTY || step == RelationId::EMPTY {
            return Ok(Node::EMPTY);
        }
        let top_level = self.relations.level_table.get_top_level();
        let result = self.compute_relational_product(top_level, self[set], step, scope);
        if result.is_err() {
            self.node_builders.raw.fill_with(NodeBuilder::default);
        }
        result
    }

    /// Returns the image of `set` under `step`, saturated in `scope`. `set` must be saturated,
    /// unless `step` is [`RelationId::UNSATURATED_IDENTITY`] or the scope relation is empty.
    #[inline(always)]
    fn compute_relational_product(
        &mut self,
        level: Level,
        set: Node,
        step: RelationId,
        scope: SaturationScope,
    ) -> SolveResult<Node> {
        if self.is_identity_product(set, step, scope) {
            return Ok(set);
        }
        // Most steps fail this test, and caching those results would evict useful entries.
        if let Some(required_label) = self.relations.get_required_label(level, step)
            && self.store.get_edges(set)[0].label != ANY_VALUE
            && self.store.get_child(set, required_label) == Node::EMPTY
        {
            return Ok(Node::EMPTY);
        }
        let key = (set, step.raw(), self.get_cache_tag(scope));
        match self.product_cache.get(key) {
            Some(cached) => Ok(cached),
            None => {
                let product =
                    ensure_stack(|| self.build_product_node(level, set, step, scope, None))?;
                self.product_cache.insert(key, product, &self.cx.budget);
                Ok(product)
            }
        }
    }

    #[inline]
    fn get_cache_tag(&mut self, scope: SaturationScope) -> u32 {
        if scope.constraint_set == Node::EMPTY {
            return scope.relation.raw();
        }
        let next_tag = u32::MAX - self.constrained_cache_tags.len() as u32;
        *self.constrained_cache_tags.entry(scope).or_insert(next_tag)
    }

    /// Returns whether the product is known to equal `set` without recursion.
    #[inline]
    pub(super) fn is_identity_product(
        &self,
        set: Node,
        step: RelationId,
        SaturationScope { relation, constraint_set }: SaturationScope,
    ) -> bool {
        match step {
            // A set that equals its constraint cannot grow.
            RelationId::IDENTITY | RelationId::UNSATURATED_IDENTITY
                if constraint_set != Node::EMPTY =>
            {
                set == constraint_set
            }
            RelationId::IDENTITY => self.saturation_splitter.is_already_saturated(relation),
            RelationId::UNSATURATED_IDENTITY => relation == RelationId::EMPTY,
            _ => false,
        }
    }

    /// Computes the relational product at `level`, without a cache lookup. Appends each firing that adds states
    /// to `firing_log`.
    #[inline(never)]
    pub(super) fn build_product_node(
        &mut self,
        level: Level,
        set: Node,
        step: RelationId,
        scope: SaturationScope,
        firing_log: Option<&mut Vec<FiringRecord>>,
    ) -> SolveResult<Node> {
        debug_assert!(
            self.node_builders[level].labels.is_empty(),
            "the node builder of level {level:?} is already in use"
        );
        debug_assert!(
            self.relations.get_level(step).max(self.relations.get_level(scope.relation)) <= level,
            "{step:?} or {scope:?} is above level {level:?}"
        );
        if self.store.is_gc_due() && self.is_gc_enabled {
            self.collect_garbage()?;
        }
        self.built_node_count += 1;
        if self.built_node_count > self.max_built_node_count {
            return Err(SolveError::IterationLimit);
        }
        // The builders contain reached states only during saturation.
        if self.is_progress_update_due() && scope.relation != RelationId::EMPTY {
            self.report_partial_progress();
        }
        let has_events_at_level = self.relations.get_level(scope.relation) == level;
        let task = &mut ProductTask {
            level,
            saturation_scope: scope,
            has_events_at_level,
            is_saturating: false,
            firing_log,
        };
        let edge_count = self.store.get_edges(set).len();
        self.cx.budget.charge_ticks(3 + edge_count as u64)?;
        let skips_level = self.relations.get_level(step) < level;
        for edge_index in 0..edge_count {
            let source_edge = self.store.get_edges(set)[edge_index];
            let Edge { label, child } = source_edge;
            if skips_level {
                self.fire_edge(
                    task,
                    source_edge,
                    RelationEdge { target_label: label, child: step },
                )?;
            } else if self.relations.nodes.accepts_label(step, label) {
                let relation_edges =
                    self.relations.compute_edges(self.cx, &mut self.store, step, label, child)?;
                for &relation_edge in relation_edges.iter() {
                    self.fire_edge(task, source_edge, relation_edge)?;
                }
            }
        }
        if has_events_at_level {
            self.saturate_node(task)?;
        }
        Ok(self.finalize_node(level, set))
    }

    /// Fires the events at `task.level` from each queued label until no child grows.
    fn saturate_node(&mut self, task: &mut ProductTask) -> SolveResult<()> {
        task.is_saturating = true;
        let level = task.level;
        let mut iteration_count = 0;
        let mut remaining_label_count = 0;
        while let Some(label) = self.node_builders[level].label_queue.pop_front() {
            if remaining_label_count == 0 {
                iteration_count += 1;
                remaining_label_count = self.node_builders[level].label_queue.len() + 1;
                self.check_iteration_limit(iteration_count)?;
                self.check_value_count()?;
            }
            remaining_label_count -= 1;
            self.node_builders[level].is_queued[label] = false;
            let events = self.saturation_splitter.get_fired_relation(
                &mut self.relations,
                task.saturation_scope.relation,
                label,
            );
            if events == RelationId::EMPTY || !self.relations.nodes.accepts_label(events, label) {
                continue;
            }
            let child = self.node_builders[level].children[label];
            let relation_edges =
                self.relations.compute_edges(self.cx, &mut self.store, events, label, child)?;
            self.cx.budget.charge_ticks(1 + relation_edges.len() as u64)?;
            for &relation_edge in relation_edges.iter() {
                // An earlier firing may have replaced `child`, and the old node may have been freed.
                let child = self.node_builders[level].children[label];
                self.fire_edge(task, Edge { label, child }, relation_edge)?;
            }
        }
        Ok(())
    }

    /// Adds the image of `source_edge` under `relation_edge` to the builder of `task.level`.
    #[inline(always)]
    fn fire_edge(
        &mut self,
        task: &mut ProductTask,
        source_edge: Edge,
        relation_edge: RelationEdge,
    ) -> SolveResult<()> {
        match task.saturation_scope.constraint_set {
            Node::EMPTY => {
                self.compute_child_product(task, source_edge, relation_edge, Node::EMPTY)
            }
            constraint => self.fire_constrained_edge(task, source_edge, relation_edge, constraint),
        }
    }

    fn fire_constrained_edge(
        &mut self,
        task: &mut ProductTask,
        mut source_edge: Edge,
        relation_edge: RelationEdge,
        constraint: Node,
    ) -> SolveResult<()> {
        let allowed_edges = self.store.get_edges(constraint);
        if allowed_edges[0].label == ANY_VALUE {
            debug_assert_eq!(allowed_edges.len(), 1, "a constraint mixes ANY_VALUE and values");
            let child_constraint = allowed_edges[0].child;
            return self.compute_child_product(task, source_edge, relation_edge, child_constraint);
        }
        let target_label = relation_edge.target_label;
        let edge_indices =
            match allowed_edges.binary_search_by_key(&target_label, |edge| edge.label) {
                Ok(index) => index..index + 1,
                // The wildcard expands to every label of `constraint`.
                Err(_) if target_label == ANY_VALUE => 0..allowed_edges.len(),
                Err(_) => 0..0,
            };
        for edge_index in edge_indices {
            let allowed_edge = self.store.get_edges(constraint)[edge_index];
            if task.is_saturating {
                let builder = &self.node_builders[task.level];
                source_edge.child = builder.children[source_edge.label];
            }
            let relation_edge = RelationEdge { target_label: allowed_edge.label, ..relation_edge };
            self.compute_child_product(task, source_edge, relation_edge, allowed_edge.child)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn compute_child_product(
        &mut self,
        task: &mut ProductTask,
        source_edge: Edge,
        relation_edge: RelationEdge,
        constraint_set: Node,
    ) -> SolveResult<()> {
        let RelationEdge { target_label, child: step } = relation_edge;
        let relation = self.saturation_splitter.get_child_relation(
            self.cx,
            &mut self.relations,
            task.saturation_scope.relation,
            task.level,
            target_label,
        )?;
        let child_scope = SaturationScope { relation, constraint_set };
        let states =
            self.compute_relational_product(task.level - 1, source_edge.child, step, child_scope)?;
        if states == Node::EMPTY {
            return Ok(());
        }
        if task.is_saturating && target_label > self.label_limit {
            self.is_truncated = true;
        } else if self.add_child_states(task, target_label, states)?
            && let Some(firing_log) = &mut task.firing_log
        {
            firing_log.push(FiringRecord {
                source_edge,
                relation_edge,
                saturation_scope: child_scope,
                is_saturating: task.is_saturating,
                added_states: states,
            });
        }
        Ok(())
    }

    /// Adds `states` to the builder's child under `label`. Returns whether the child grew.
    #[inline(always)]
    fn add_child_states(
        &mut self,
        task: &ProductTask,
        label: Label,
        states: Node,
    ) -> SolveResult<bool> {
        let builder = &mut self.node_builders[task.level];
        if builder.children.len() <= label.index() {
            builder.children.resize(label.index() + 1, Node::EMPTY);
            builder.is_queued.resize(label.index() + 1, false);
        }
        let old_child = builder.children[label];
        let new_child = self.store.compute_union(old_child, states, &self.cx.budget)?;
        if new_child == old_child {
            return Ok(false);
        }
        builder.children[label] = new_child;
        if old_child == Node::EMPTY {
            builder.labels.push(label);
        }
        if task.has_events_at_level && !std::mem::replace(&mut builder.is_queued[label], true) {
            builder.label_queue.push_back(label);
        }
        Ok(true)
    }

    /// Returns the node in the builder of `level`, and resets the builder. The node often equals
    /// `operand`, which saves the unique table lookup.
    fn finalize_node(&mut self, level: Level, operand: Node) -> Node {
        let NodeBuilder { children, labels, edges, .. } = &mut self.node_builders[level];
        labels.sort_unstable();
        edges.clear();
        let take_edge = |label: Label| Edge {
            label,
            child: std::mem::replace(&mut children[label], Node::EMPTY),
        };
        edges.extend(labels.drain(..).map(take_edge));
        if self.store.get_edges(operand) == edges { operand } else { self.store.make_node(edges) }
    }

    /// Frees the set nodes that are reachable from neither a root nor a builder.
    #[cold]
    fn collect_garbage(&mut self) -> SolveResult<()> {
        let builder_children = self.node_builders.iter().flat_map(NodeBuilder::iter_children);
        let live_sets = builder_children.chain(self.roots.iter().copied());
        self.store.collect_garbage(live_sets, &mut self.product_cache);
        self.relations.strategy.clear_set_caches();
        self.gc_count += 1;
        self.cx.budget.reserve_memory(
            self.store.get_memory_bytes() / 2 + self.relations.estimate_growth_bytes(),
        )
    }

    pub fn is_progress_update_due(&self) -> bool {
        self.progress_reporter.is_update_due(self.built_node_count)
    }

    /// Displays the total size of the disjoint reached `sets` on the progress line.
    pub fn update_progress(&mut self, sets: &[Node]) {
        let budget = &self.cx.budget;
        self.progress_reporter.update_gauges(budget, &self.store, self.built_node_count, sets);
    }

    /// Displays the size of the highest non-empty builder on the progress line.
    #[cold]
    fn report_partial_progress(&mut self) {
        let top_builder = self.node_builders.iter().rfind(|builder| !builder.labels.is_empty());
        let sets: Vec<Node> =
            top_builder.into_iter().flat_map(NodeBuilder::iter_children).collect();
        self.update_progress(&sets);
    }

    pub fn record_statistics(&self) {
        self.relations.record_statistics(self.cx);
        self.cx.budget.add_to_counter("set-nodes", self.store.created_node_count);
        self.cx.budget.add_to_counter("garbage-collections", self.gc_count);
    }
}

impl DiagramManager<'_> {
    /// Returns `location_sets`, one set per location of `partitioned_system`, as an invariant, and
    /// frees all other nodes.
    pub fn into_invariant(
        mut self,
        partitioned_system: PartitionedSystem,
        location_sets: Vec<Node>,
    ) -> DiagramInvariant {
        self.record_statistics();
        self.store.collect_garbage(location_sets.iter().copied(), &mut OperationCache::default());
        self.cx.budget.add_to_counter("invariant-nodes", self.store.get_node_count() as u64);
        self.relations.level_table.unfreeze_domains();
        DiagramInvariant {
            partitioned_system,
            level_table: self.relations.level_table,
            store: self.store,
            location_sets,
        }
    }
}

impl<S> Index<RootHandle> for DiagramManager<'_, S> {
    type Output = Node;
    fn index(&self, handle: RootHandle) -> &Node {
        &self.roots[handle]
    }
}

impl<S> IndexMut<RootHandle> for DiagramManager<'_, S> {
    fn index_mut(&mut self, handle: RootHandle) -> &mut Node {
        &mut self.roots[handle]
    }
}
