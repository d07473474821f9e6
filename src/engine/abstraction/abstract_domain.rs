//! The abstract domain and its diagram levels. From the top, these are the explicit variables, the
//! abstraction level, and one level per tracked predicate.
//!
//! Every symbolic variable belongs to the abstraction level, so an event reaches that level as a
//! formula over symbolic variables only.
//!
//! A predicate level has the label [`PREDICATE_HOLDS`] if the predicate is true, and `ANY_VALUE` if
//! it is unknown. Sets are upward closed: with a state, they contain every state in which more
//! predicates are true.

use fixedbitset::FixedBitSet;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::predicates::{PredicateSet, TrackedPredicate};
use crate::diagram::{Level, LevelTable, PartitionedSystem, StateVector};
use crate::error::{SolveResult, UnknownReason};
use crate::mdd::Label;
use crate::term::{Sort, Term, TermStore};

pub const PREDICATE_HOLDS: Label = Label::from_raw_unchecked(1);

/// The properties of an event that the abstract post depends on.
pub struct EventFootprint {
    /// The indices of the state variables that the event writes or erases.
    pub changed_variables: Vec<usize>,
    pub target_location: usize,
    pub is_initial: bool,
    /// The predicates that the event tries to establish. It can only preserve the others.
    pub predicate_scope: PredicateSet,
}

/// The variables, predicates and value limits of an abstraction. `pre_state_variables`,
/// `post_state_variables` and `activation_literals` are sorted, for binary search.
pub struct PredicateAbstraction {
    /// The index of the abstraction variable, which an event writes if it affects predicates.
    pub variable_index: usize,
    /// For each state variable, its symbolic value before a transition.
    pub pre_state_variables: Vec<Term>,
    /// For each state variable, its symbolic value after a transition.
    pub post_state_variables: Vec<Term>,
    /// For each state variable, the term that represents its explicit next value in an event.
    pub output_variables: Vec<Term>,
    /// For each event, the conjunct that identifies it at the abstraction level.
    pub activation_literals: Vec<Term>,
    pub predicates: Vec<TrackedPredicate>,
    /// The predicates that every event which accesses their support tries to establish.
    pub global_predicates: PredicateSet,
    /// For each state variable, the limit on the size of its `computed_values`.
    pub value_limits: Vec<usize>,
    /// The state variable that aborted the last search by exceeding its value limit.
    pub over_limit_variable: Option<usize>,
    pub event_footprints: Vec<EventFootprint>,
    /// For each location, the state variables of its arguments.
    pub location_variables: Vec<FixedBitSet>,
    /// Connects the state variables that occur in a common predicate.
    pub variable_components: UnionFind<usize>,
    clause_constants: FxHashSet<Term>,
    /// For each state variable, its explicit values that are not in `clause_constants`.
    computed_values: Vec<FxHashSet<Term>>,
}

impl PredicateAbstraction {
    /// Adds the abstraction variable to `system`, and reserves levels for `capacity` predicates.
    /// Each state variable starts with `value_limit`.
    pub fn new(
        terms: &mut TermStore,
        system: &mut PartitionedSystem,
        capacity: usize,
        value_limit: usize,
    ) -> PredicateAbstraction {
        let variables = &system.state_variables.variables;
        let variable_count = variables.len();
        let first_term_id = terms.get_term_count();
        let mut copy_variables = || -> Vec<Term> {
            variables.iter().map(|variable| terms.make_fresh_copy(variable.current)).collect()
        };
        let pre_state_variables = copy_variables();
        let post_state_variables = copy_variables();
        let output_variables = copy_variables();
        let activation_literals: Vec<Term> =
            system.events.iter().map(|_| terms.make_fresh_variable(Sort::BOOL)).collect();
        assert!(
            pre_state_variables.is_sorted()
                && post_state_variables.is_sorted()
                && activation_literals.is_sorted(),
            "fresh variables must have ascending ids"
        );
        system.state_variables.add_abstraction_variable(terms, first_term_id);
        let formulas: Vec<Term> = system.events.iter().map(|event| event.formula).collect();
        let subterms = terms.collect_subterms(&formulas).into_iter();
        let event_footprints = system.events.iter().map(|event| EventFootprint {
            changed_variables: [&event.written_variables[..], &event.erased_variables].concat(),
            target_location: event.target_location,
            is_initial: event.source_location == PartitionedSystem::INITIAL_LOCATION,
            predicate_scope: PredicateSet::with_capacity(capacity),
        });
        PredicateAbstraction {
            variable_index: variable_count,
            pre_state_variables,
            post_state_variables,
            output_variables,
            activation_literals,
            predicates: Vec::new(),
            global_predicates: PredicateSet::with_capacity(capacity),
            value_limits: vec![value_limit; variable_count],
            over_limit_variable: None,
            event_footprints: event_footprints.collect(),
            location_variables: system
                .locations
                .iter()
                .map(|location| location.argument_variables.iter().copied().collect())
                .collect(),
            variable_components: UnionFind::new(variable_count),
            clause_constants: subterms.filter(|&term| terms.is_value(term)).collect(),
            computed_values: vec![FxHashSet::default(); variable_count],
        }
    }

    /// Returns the maximum number of predicates.
    pub fn get_predicate_capacity(&self) -> usize {
        self.global_predicates.len()
    }

    pub fn get_abstraction_level(&self) -> Level {
        Level::new(self.get_predicate_capacity() + 1)
    }

    pub fn get_predicate_level(&self, predicate_index: usize) -> Level {
        self.get_abstraction_level() - 1 - predicate_index
    }

    /// Returns the state variable index of each pre-state or post-state variable in `formula`.
    pub fn collect_state_variables(&self, terms: &TermStore, formula: Term) -> Vec<usize> {
        let find_index = |variable| {
            let pre_state_index = self.pre_state_variables.binary_search(&variable);
            pre_state_index.or(self.post_state_variables.binary_search(&variable)).ok()
        };
        terms.collect_variables(&[formula]).into_iter().filter_map(find_index).collect()
    }

    /// Returns the predicates that are true in the abstract `state`.
    pub fn iter_true_predicates(
        &self,
        state: &StateVector,
    ) -> impl Iterator<Item = &TrackedPredicate> {
        let labels = state[..self.get_predicate_capacity()].iter().rev();
        self.predicates
            .iter()
            .zip(labels)
            .filter(|(_, label)| **label == PREDICATE_HOLDS)
            .map(|(predicate, _)| predicate)
    }

    /// Returns the index of the predicate `liveness_condition → conclusion`, which is over the
    /// pre-state variables. A new predicate is assigned a level of `level_table`.
    pub fn register_predicate(
        &mut self,
        terms: &mut TermStore,
        level_table: &mut LevelTable,
        liveness_condition: Term,
        conclusion: Term,
    ) -> SolveResult<usize> {
        let formula = terms.make_implies(liveness_condition, conclusion);
        let new_index = self.predicates.len();
        if let Some(index) =
            self.predicates.iter().position(|predicate| predicate.formula == formula)
        {
            return Ok(index);
        } else if new_index == self.get_predicate_capacity() {
            let quantity = "abstraction: the predicate count";
            return Err(UnknownReason::SizeLimit { quantity, limit: new_index }.into());
        }
        let support = self.collect_state_variables(terms, formula);
        for &variable in &support {
            self.variable_components.union(support[0], variable);
        }
        self.predicates.push(TrackedPredicate { formula, liveness_condition, support });
        let label = level_table.intern_value(self.get_predicate_level(new_index), Term::TRUE);
        assert_eq!(label, PREDICATE_HOLDS, "the level of predicate {new_index} must be unused");
        Ok(new_index)
    }

    /// Makes the event `event_index` try to establish the predicate `predicate_index`. Returns
    /// whether its scope changed.
    pub fn add_predicate_to_scope(&mut self, event_index: usize, predicate_index: usize) -> bool {
        !self.event_footprints[event_index].predicate_scope.put(predicate_index)
    }

    /// Removes `predicate_index` from the scope of every event and from `global_predicates`.
    pub fn disable_predicate(&mut self, predicate_index: usize) {
        for footprint in &mut self.event_footprints {
            footprint.predicate_scope.remove(predicate_index);
        }
        self.global_predicates.remove(predicate_index);
    }

    pub fn is_over_value_limit(&self, variable_index: usize) -> bool {
        self.computed_values[variable_index].len() > self.value_limits[variable_index]
    }

    /// Counts `value` against the value limit of `variable_index`, and fails if that is exceeded. A
    /// formula that assigns a symbolic value to the variable is passed as one `value`.
    pub fn record_computed_value(&mut self, variable_index: usize, value: Term) -> SolveResult<()> {
        if !self.clause_constants.contains(&value) {
            self.computed_values[variable_index].insert(value);
        }
        if self.is_over_value_limit(variable_index) {
            self.over_limit_variable = Some(variable_index);
            return Err(UnknownReason::DivergingValues.into());
        }
        Ok(())
    }
}
