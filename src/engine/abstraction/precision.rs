//! The precision of the abstraction: which state variables are explicit, and which predicates are
//! tracked over the others. State variables are identified by their indices.
//!
//! A variable becomes symbolic when it exceeds its value limit, or when a refinement predicate
//! contains it. It becomes explicit again when it accumulates too many unary predicates.

use petgraph::unionfind::UnionFind;

use super::abstract_domain::PredicateAbstraction;
use super::edge_strategy::AbstractManager;
use super::interpolants::RefinementPredicate;
use super::liveness::{self, LiveRange};
use super::predicates::TrackedPredicate;
use crate::diagram::{Event, PartitionedSystem, VariableRole};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Op, Sort, Substitution, Term, TermStore};

/// A variable with this many unary predicates is made explicit again, with a higher value limit.
const MAX_UNARY_PREDICATES: usize = 6;
/// A variable with at least this many values stays explicit when it occurs in a predicate.
const MIN_EXPLICIT_VALUE_COUNT: usize = 4;
const VALUE_LIMIT_GROWTH: usize = 8;
const MAX_VALUE_LIMIT: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum TrackingMode {
    /// No event tests the variable, so it is a nondeterministic input in each step.
    Ignored,
    Explicit,
    /// The variable is explicit, and may also occur in predicates.
    ExplicitAndSymbolic,
    /// The variable is tracked only by predicates. Its own level always has the wildcard label.
    Symbolic,
}

impl TrackingMode {
    fn has_explicit_value(self) -> bool {
        matches!(self, TrackingMode::Explicit | TrackingMode::ExplicitAndSymbolic)
    }

    fn allows_predicates(self) -> bool {
        matches!(self, TrackingMode::Symbolic | TrackingMode::ExplicitAndSymbolic)
    }
}

pub struct Precision {
    /// Indexed by state variable, like the next four fields.
    tracking_modes: Vec<TrackingMode>,
    /// The modes from which `abstract_system` was built; `None` before the first update.
    applied_tracking_modes: Vec<Option<TrackingMode>>,
    /// See [`compute_dependency_classes`].
    dependency_classes: Vec<usize>,
    live_ranges: Vec<Option<LiveRange>>,
    /// The number of unary predicates added since the variable was last made explicit.
    unary_predicate_counts: Vec<usize>,
    abstract_system: PartitionedSystem,
    /// For each event, the state variables that it reads, writes or erases.
    event_supports: Vec<Vec<usize>>,
}

impl Precision {
    /// Returns the initial precision, in which each tested scalar variable of `system` is explicit.
    pub fn new(
        cx: &mut Context,
        system: &PartitionedSystem,
        abstraction: &PredicateAbstraction,
    ) -> SolveResult<Precision> {
        let terms = &mut cx.terms;
        let variable_count = abstraction.variable_index;
        let event_formulas: Vec<Term> = system.events.iter().map(|event| event.formula).collect();
        let subterms = terms.collect_subterms(&event_formulas);
        let mut tracking_modes = vec![TrackingMode::Ignored; variable_count];
        for variable in subterms.iter().flat_map(|&term| iter_tested_variables(terms, system, term))
        {
            tracking_modes[variable] =
                if is_scalar(terms, abstraction.pre_state_variables[variable]) {
                    TrackingMode::Explicit
                } else {
                    TrackingMode::Symbolic
                };
        }
        let dependency_classes =
            compute_dependency_classes(terms, system, &subterms, variable_count);
        let compute_support = |event: &Event| {
            [
                &system.state_variables.collect_read_variables(terms, event.formula)[..],
                &event.written_variables,
                &event.erased_variables,
            ]
            .concat()
        };
        let event_supports = system.events.iter().map(compute_support).collect();
        cx.budget.charge_ticks((variable_count * system.events.len()) as u64)?;
        Ok(Precision {
            tracking_modes,
            applied_tracking_modes: vec![None; variable_count],
            dependency_classes,
            live_ranges: liveness::compute_liveness(terms, system, variable_count),
            unary_predicate_counts: vec![0; variable_count],
            abstract_system: system.clone(),
            event_supports,
        })
    }

    /// Makes the whole dependency class of `variable` symbolic, since predicates cannot relate an
    /// explicit variable to a symbolic one.
    pub fn make_class_symbolic(&mut self, variable: usize) {
        for member in self.collect_class_members(variable) {
            self.tracking_modes[member] = TrackingMode::Symbolic;
        }
    }

    /// Returns the abstract events as of the last [`Precision::update_abstract_events`].
    pub fn abstract_system(&self) -> &PartitionedSystem {
        &self.abstract_system
    }

    /// Rebuilds the abstraction of each event of `concrete_system` in whose support a tracking mode
    /// has changed. The other events keep their terms, and thus their cached diagram nodes and
    /// edges.
    pub fn update_abstract_events(
        &mut self,
        cx: &mut Context,
        concrete_system: &PartitionedSystem,
        abstraction: &PredicateAbstraction,
    ) -> SolveResult<()> {
        for (event_index, support) in self.event_supports.iter().enumerate() {
            let has_mode_changed = |&variable: &usize| {
                self.applied_tracking_modes[variable] != Some(self.tracking_modes[variable])
            };
            if support.iter().any(has_mode_changed) {
                let terms = &mut cx.terms;
                let old_term_count = terms.get_term_count();
                self.abstract_system.events[event_index] =
                    self.build_abstract_event(terms, concrete_system, abstraction, event_index);
                cx.budget
                    .charge_ticks(100 + 20 * (terms.get_term_count() - old_term_count) as u64)?;
            }
        }
        self.applied_tracking_modes = self.tracking_modes.iter().copied().map(Some).collect();
        Ok(())
    }

    fn build_abstract_event(
        &self,
        terms: &mut TermStore,
        concrete_system: &PartitionedSystem,
        abstraction: &PredicateAbstraction,
        event_index: usize,
    ) -> Event {
        let mut event = concrete_system.events[event_index].clone();
        let read_variables =
            concrete_system.state_variables.collect_read_variables(terms, event.formula);
        let mut renaming = Substitution::default();
        let mut conjuncts = Vec::new();
        let mut rename_variable = |mode, concrete_term, explicit_term, symbolic_term| {
            let replacement = match mode {
                TrackingMode::Ignored => terms.make_fresh_copy(concrete_term),
                TrackingMode::Explicit | TrackingMode::ExplicitAndSymbolic => explicit_term,
                TrackingMode::Symbolic => symbolic_term,
            };
            renaming.bind_variable(concrete_term, replacement);
            if mode == TrackingMode::ExplicitAndSymbolic {
                conjuncts.push(terms.make_eq(explicit_term, symbolic_term));
            }
        };
        for variable in read_variables {
            let mode = self.tracking_modes[variable];
            let current = concrete_system.state_variables.variables[variable].current;
            rename_variable(mode, current, current, abstraction.pre_state_variables[variable]);
        }
        for &variable in &event.written_variables {
            let mode = self.tracking_modes[variable];
            let next = concrete_system.state_variables.variables[variable].next;
            rename_variable(
                mode,
                next,
                abstraction.output_variables[variable],
                abstraction.post_state_variables[variable],
            );
        }
        event.written_variables.retain(|&variable| self.is_explicit(variable));
        event.erased_variables.retain(|&variable| self.is_explicit(variable));
        let affects_predicates = self.event_supports[event_index]
            .iter()
            .any(|&variable| self.tracking_modes[variable].allows_predicates());
        if event.source_location == PartitionedSystem::INITIAL_LOCATION || affects_predicates {
            conjuncts.push(abstraction.activation_literals[event_index]);
            event.written_variables.push(abstraction.variable_index);
        }
        conjuncts.push(renaming.apply_to_term(terms, event.formula));
        Event { formula: terms.make_and(&conjuncts), ..event }
    }

    fn is_explicit(&self, variable: usize) -> bool {
        self.tracking_modes[variable].has_explicit_value()
    }

    /// Returns the variables in the dependency class of `variable`, except the ignored ones.
    fn collect_class_members(&self, variable: usize) -> Vec<usize> {
        let is_member = |&other: &usize| {
            self.dependency_classes[other] == self.dependency_classes[variable]
                && self.tracking_modes[other] != TrackingMode::Ignored
        };
        (0..self.tracking_modes.len()).filter(is_member).collect()
    }

    /// Returns whether `variable` is tracked only by predicates.
    pub fn is_symbolic(&self, variable: usize) -> bool {
        self.tracking_modes[variable] == TrackingMode::Symbolic
    }

    /// Tracks each of `predicates` at its event. Returns whether the precision increased.
    pub fn refine_precision(
        &mut self,
        manager: &mut AbstractManager,
        predicates: Vec<RefinementPredicate>,
    ) -> SolveResult<bool> {
        let mut is_refined = false;
        let mut variables_at_predicate_limit = Vec::new();
        let initial_predicate_count = manager.relations.strategy.abstraction.predicates.len();
        for RefinementPredicate { event_index, formula } in predicates {
            let next_predicate_index = manager.relations.strategy.abstraction.predicates.len();
            let predicate_index = self.track_predicate(manager, formula)?;
            let is_new_predicate = predicate_index == next_predicate_index;
            let abstraction = &mut manager.relations.strategy.abstraction;
            manager.cx.budget.add_to_counter("abstract-predicates", is_new_predicate.into());
            let is_new_at_event = abstraction.add_predicate_to_scope(event_index, predicate_index);
            is_refined |= is_new_at_event;
            // A predicate that a second counterexample needs at another event is likely to be
            // needed at all events.
            if is_new_at_event && predicate_index < initial_predicate_count {
                abstraction.global_predicates.insert(predicate_index);
            }
            if is_new_predicate
                && let [variable] = abstraction.predicates[predicate_index].support[..]
            {
                self.unary_predicate_counts[variable] += 1;
                if self.unary_predicate_counts[variable] == MAX_UNARY_PREDICATES {
                    variables_at_predicate_limit.push(variable);
                }
            }
        }
        for variable in variables_at_predicate_limit {
            self.make_class_explicit(
                manager.cx,
                &mut manager.relations.strategy.abstraction,
                variable,
            );
        }
        manager.cx.budget.add_to_counter("abstract-refinements", is_refined.into());
        Ok(is_refined)
    }

    /// Makes `variables` symbolic, without their dependency classes. Returns whether any changed.
    pub fn make_variables_symbolic(&mut self, variables: Vec<usize>) -> bool {
        let mut has_changed = false;
        for variable in variables {
            has_changed |= !self.is_symbolic(variable);
            self.tracking_modes[variable] = TrackingMode::Symbolic;
        }
        has_changed
    }

    /// Returns the index of the predicate for `formula`, which is over
    /// [`PredicateAbstraction::pre_state_variables`], and adds the predicate if it is new. It is
    /// guarded by the live ranges of its variables.
    pub fn track_predicate(
        &mut self,
        manager: &mut AbstractManager,
        formula: Term,
    ) -> SolveResult<usize> {
        let terms = &mut manager.cx.terms;
        let mut liveness_conditions = Vec::new();
        for variable in
            manager.relations.strategy.abstraction.collect_state_variables(terms, formula)
        {
            if !self.tracking_modes[variable].allows_predicates() {
                let value_count = manager.relations.level_table.count_values(variable);
                self.tracking_modes[variable] = if value_count >= MIN_EXPLICIT_VALUE_COUNT {
                    TrackingMode::ExplicitAndSymbolic
                } else {
                    TrackingMode::Symbolic
                };
            }
            if let Some(LiveRange { program_counter, live_counter_values }) =
                &self.live_ranges[variable]
                && self.is_explicit(*program_counter)
            {
                self.tracking_modes[*program_counter] = TrackingMode::ExplicitAndSymbolic;
                let counter_term =
                    manager.relations.strategy.abstraction.pre_state_variables[*program_counter];
                let equalities: Vec<Term> = live_counter_values
                    .iter()
                    .map(|&value| terms.make_eq(counter_term, value))
                    .collect();
                liveness_conditions.push(terms.make_or(&equalities));
            }
        }
        let is_live = terms.make_and(&liveness_conditions);
        let abstraction = &mut manager.relations.strategy.abstraction;
        let level_table = &mut manager.relations.level_table;
        let predicate_index =
            abstraction.register_predicate(terms, level_table, is_live, formula)?;
        if !liveness_conditions.is_empty() {
            abstraction.global_predicates.insert(predicate_index);
        }
        Ok(predicate_index)
    }

    /// If the dependency class of `variable` has exceeded a value limit below `MAX_VALUE_LIMIT`,
    /// makes its scalar members explicit with a higher limit, and stops tracking its predicates.
    fn make_class_explicit(
        &mut self,
        cx: &Context,
        abstraction: &mut PredicateAbstraction,
        variable: usize,
    ) {
        let members = self.collect_class_members(variable);
        if !members.iter().any(|&member| abstraction.is_over_value_limit(member))
            || abstraction.value_limits[variable] >= MAX_VALUE_LIMIT
        {
            return;
        }
        cx.budget.add_to_counter("switches-to-explicit", 1);
        for &member in &members {
            if is_scalar(&cx.terms, abstraction.pre_state_variables[member]) {
                self.tracking_modes[member] = TrackingMode::Explicit;
                self.unary_predicate_counts[member] = 0;
                abstraction.value_limits[member] *= VALUE_LIMIT_GROWTH;
            }
        }
        for predicate_index in 0..abstraction.predicates.len() {
            let TrackedPredicate { support, .. } = &abstraction.predicates[predicate_index];
            if support.iter().any(|variable| members.contains(variable)) {
                abstraction.disable_predicate(predicate_index);
            }
        }
    }
}

/// Returns the state variables whose current values are operands of `term`, except in a frame
/// condition `x = x'`. A Boolean variable counts as a test of itself.
fn iter_tested_variables(
    terms: &TermStore,
    system: &PartitionedSystem,
    term: Term,
) -> impl Iterator<Item = usize> {
    let operands = if terms.is_var(term) && terms.get_sort(term) == Sort::BOOL {
        vec![term]
    } else {
        terms.get_args(term).to_vec()
    };
    let is_frame_condition = move |variable: usize| {
        terms.get_op(term) == Op::Eq
            && terms.get_arg(term, 1) == system.state_variables.variables[variable].next
    };
    operands.into_iter().filter_map(move |operand| match system.state_variables.get_role(operand) {
        VariableRole::Current(variable) if !is_frame_condition(variable) => Some(variable),
        _ => None,
    })
}

/// Returns a class id for each state variable. Two variables are in one class if `subterms` connect
/// them through non-Boolean operands.
fn compute_dependency_classes(
    terms: &TermStore,
    system: &PartitionedSystem,
    subterms: &[Term],
    variable_count: usize,
) -> Vec<usize> {
    let get_element_id = |term: Term| match system.state_variables.get_role(term) {
        VariableRole::Next(variable) => system.state_variables.variables[variable].current.index(),
        _ => term.index(),
    };
    let mut classes = UnionFind::new(terms.get_term_count());
    for &term in subterms {
        for &operand in terms.get_args(term) {
            if terms.get_sort(operand) != Sort::BOOL && terms.has_variable(operand) {
                classes.union(term.index(), get_element_id(operand));
            }
        }
    }
    let variables = &system.state_variables.variables[..variable_count];
    variables.iter().map(|variable| classes.find(variable.current.index())).collect()
}

/// Returns whether `variable` has a numeric sort, or a finite sort without arrays.
fn is_scalar(terms: &TermStore, variable: Term) -> bool {
    let sort = terms.get_sort(variable);
    sort.is_arithmetic()
        || terms.sorts.get_bv_width(sort).is_some()
        || !terms.sorts.contains_array(sort) && terms.sorts.compute_cardinality(sort).is_some()
}
