//! Symbolic model checking of CTL with fairness (Burch et al., "Symbolic Model Checking: 10^20
//! States and Beyond"), over the reachable states of one predicate.
//!
//! EU is a constrained saturation of the reversed transition relation. A deadlock state has an
//! implicit self-loop. Every computed set is a subset of the reachable states.
//!
//! An atom that depends on an unspecified value is neither true nor false, so each formula has a
//! lower and an upper bound on its states. They coincide unless such an atom affects the formula.

use rustc_hash::FxHashMap;

use super::backward::freeze_level_domains;
use crate::diagram::{
    DiagramManager, Event, PartitionedSystem, RelationId, RootHandle, SaturationScope,
};
use crate::error::{SolveResult, UnknownReason, UnsupportedFeature};
use crate::mdd::{Label, Node};
use crate::stack::ensure_stack;
use crate::temporal::{Formula, FormulaId, Property};
use crate::term::Term;

/// Bounds on the states that satisfy a formula, over all interpretations of unspecified values.
#[derive(Clone, Copy)]
pub(super) struct StateBounds {
    pub lower: RootHandle,
    pub upper: RootHandle,
}

/// Computes and caches the satisfying states of the subformulas of `property`.
pub(super) struct CtlChecker<'p> {
    pub property: &'p Property,
    /// The current-state variable of each argument of the predicate.
    argument_variables: Vec<Term>,
    pub reachable_states: RootHandle,
    /// The union of all reversed events.
    pub reverse_relation: RelationId,
    /// The union of the reversed events that change the state.
    reverse_saturation_relation: RelationId,
    deadlock_states: RootHandle,
    pub fairness_sets: Vec<RootHandle>,
    /// The states from which a fair path starts.
    fair_states: RootHandle,
    satisfying_set_cache: FxHashMap<FormulaId, StateBounds>,
}

impl<'p> CtlChecker<'p> {
    /// Creates a checker for the `reachable_states` of `location`, and computes its fair states.
    pub fn new(
        manager: &mut DiagramManager,
        partitioned_system: &PartitionedSystem,
        location: usize,
        reachable_states: RootHandle,
        property: &'p Property,
    ) -> SolveResult<CtlChecker<'p>> {
        if !freeze_level_domains(
            manager,
            partitioned_system,
            [(location, reachable_states)].into_iter(),
        )? {
            return Err(UnknownReason::Unsupported {
                component: "CTL model checking",
                feature: UnsupportedFeature::UnconstrainedVariable,
            }
            .into());
        }
        manager.set_label_limit(Label::MAX);
        let mut event_relations = Vec::new();
        let mut state_changing_relations = Vec::new();
        for event in
            partitioned_system.reverse_events(manager.cx)?.events.iter().filter(|event| {
                event.source_location == location && event.target_location == location
            })
        {
            let relation = manager.relations.build_event_relation(manager.cx, event)?;
            event_relations.push(relation);
            if event.is_state_changing() {
                state_changing_relations.push(relation);
            }
        }
        let reverse_relation = manager.relations.make_union(event_relations);
        let reverse_saturation_relation = manager.relations.make_union(state_changing_relations);
        let non_deadlock_states =
            manager.compute_image(reachable_states, reverse_relation, Some(reachable_states))?;
        let non_deadlock_states = manager.register_root(non_deadlock_states);
        let mut checker = CtlChecker {
            property,
            argument_variables: partitioned_system.locations[location]
                .argument_variables
                .iter()
                .map(|&variable| partitioned_system.state_variables.variables[variable].current)
                .collect(),
            reachable_states,
            reverse_relation,
            reverse_saturation_relation,
            deadlock_states: subtract_sets(manager, reachable_states, non_deadlock_states)?,
            fairness_sets: Vec::new(),
            fair_states: reachable_states,
            satisfying_set_cache: FxHashMap::default(),
        };
        // The fairness constraints are evaluated without fairness.
        let constraints = property.fairness.iter().map(|&constraint| {
            let StateBounds { lower, upper } =
                checker.compute_satisfying_states(manager, constraint)?;
            if manager[lower] != manager[upper] {
                return Err(UnknownReason::UnspecifiedValue("a fairness constraint").into());
            }
            Ok(lower)
        });
        checker.fairness_sets = constraints.collect::<SolveResult<_>>()?;
        if !checker.fairness_sets.is_empty() {
            checker.satisfying_set_cache.clear();
            checker.fair_states = checker.compute_eg(manager, reachable_states)?;
        }
        Ok(checker)
    }

    /// Returns the bounds on the reachable states that satisfy `formula`.
    pub fn compute_satisfying_states(
        &mut self,
        manager: &mut DiagramManager,
        formula: FormulaId,
    ) -> SolveResult<StateBounds> {
        if let Some(&cached) = self.satisfying_set_cache.get(&formula) {
            return Ok(cached);
        }
        manager.cx.budget.charge_ticks(20)?;
        let states = ensure_stack(|| self.evaluate_operator(manager, formula))?;
        self.satisfying_set_cache.insert(formula, states);
        Ok(states)
    }

    /// Returns the states that satisfy `constraint` under some interpretation of unspecified
    /// values.
    fn evaluate_constraint(
        &self,
        manager: &mut DiagramManager,
        constraint: Term,
    ) -> SolveResult<RootHandle> {
        let formula = manager.cx.terms.substitute_variables(
            constraint,
            &self.property.variables,
            &self.argument_variables,
        );
        let mut cases = Vec::new();
        for formula in manager.cx.terms.collect_disjuncts(formula) {
            cases.push(
                manager.relations.build_event_relation(manager.cx, &Event::from_guard(formula))?,
            );
        }
        let guard = manager.relations.make_union(cases);
        manager
            .compute_image(self.reachable_states, guard, None)
            .map(|states| manager.register_root(states))
    }

    fn evaluate_operator(
        &mut self,
        manager: &mut DiagramManager,
        formula: FormulaId,
    ) -> SolveResult<StateBounds> {
        let formulas = &self.property.formulas;
        match formulas[formula] {
            Formula::Atom(constraint) => {
                let upper = self.evaluate_constraint(manager, constraint)?;
                if manager.cx.terms.is_built_in(constraint) {
                    return Ok(StateBounds { lower: upper, upper });
                }
                let negation = manager.cx.terms.make_not(constraint);
                let violating = self.evaluate_constraint(manager, negation)?;
                Ok(StateBounds {
                    lower: subtract_sets(manager, self.reachable_states, violating)?,
                    upper,
                })
            }
            Formula::Deadlock => {
                Ok(StateBounds { lower: self.deadlock_states, upper: self.deadlock_states })
            }
            Formula::Not(operand) => {
                let StateBounds { lower, upper } =
                    self.compute_satisfying_states(manager, operand)?;
                Ok(StateBounds {
                    lower: subtract_sets(manager, self.reachable_states, upper)?,
                    upper: subtract_sets(manager, self.reachable_states, lower)?,
                })
            }
            Formula::And(ref operands) => {
                self.apply_monotone_operator(manager, operands, |_, manager, sets| {
                    sets[1..]
                        .iter()
                        .try_fold(sets[0], |result, &set| intersect_sets(manager, result, set))
                })
            }
            Formula::Or(ref operands) => {
                self.apply_monotone_operator(manager, operands, |_, manager, sets| {
                    sets[1..]
                        .iter()
                        .try_fold(sets[0], |result, &set| union_sets(manager, result, set))
                })
            }
            Formula::Exists(path_formula) => match formulas[path_formula] {
                Formula::Next(goal) => {
                    self.apply_monotone_operator(manager, &[goal], |checker, manager, sets| {
                        checker
                            .restrict_to_fair_states(manager, sets[0])
                            .and_then(|goal| checker.compute_ex(manager, goal))
                    })
                }
                Formula::Until(invariant, goal) => self.apply_monotone_operator(
                    manager,
                    &[invariant, goal],
                    |checker, manager, sets| {
                        let goal = checker.restrict_to_fair_states(manager, sets[1])?;
                        checker.compute_eu(manager, sets[0], goal)
                    },
                ),
                Formula::Globally(invariant) => {
                    self.apply_monotone_operator(manager, &[invariant], |checker, manager, sets| {
                        checker.compute_eg(manager, sets[0])
                    })
                }
                _ => unreachable!("in CTL, the operand of a path quantifier is a path operator"),
            },
            Formula::Next(_) | Formula::Until(..) | Formula::Globally(_) => {
                unreachable!("in CTL, a path operator is the operand of a path quantifier")
            }
        }
    }

    /// Applies `operator` to the lower bounds of `operands`, and to the upper bounds if they differ.
    fn apply_monotone_operator(
        &mut self,
        manager: &mut DiagramManager,
        operands: &[FormulaId],
        operator: impl Fn(&Self, &mut DiagramManager, &[RootHandle]) -> SolveResult<RootHandle>,
    ) -> SolveResult<StateBounds> {
        let mut lower_sets = Vec::new();
        let mut upper_sets = Vec::new();
        let mut is_exact = true;
        for &operand in operands {
            let StateBounds { lower, upper } = self.compute_satisfying_states(manager, operand)?;
            is_exact &= manager[lower] == manager[upper];
            lower_sets.push(lower);
            upper_sets.push(upper);
        }
        let lower = operator(self, manager, &lower_sets)?;
        let upper = if is_exact { lower } else { operator(self, manager, &upper_sets)? };
        Ok(StateBounds { lower, upper })
    }

    pub fn restrict_to_fair_states(
        &self,
        manager: &mut DiagramManager,
        set: RootHandle,
    ) -> SolveResult<RootHandle> {
        intersect_sets(manager, set, self.fair_states)
    }

    /// Returns the states that satisfy `EX goal`, ignoring fairness.
    fn compute_ex(
        &self,
        manager: &mut DiagramManager,
        goal: RootHandle,
    ) -> SolveResult<RootHandle> {
        let predecessors =
            manager.compute_image(goal, self.reverse_relation, Some(self.reachable_states))?;
        let predecessors = manager.register_root(predecessors);
        let deadlocked_goal_states = intersect_sets(manager, goal, self.deadlock_states)?;
        union_sets(manager, predecessors, deadlocked_goal_states)
    }

    /// Returns the saturation scope that computes `E[invariant U goal]`. `goal` must not be empty.
    pub fn make_until_scope(
        &self,
        manager: &mut DiagramManager,
        invariant: RootHandle,
        goal: RootHandle,
    ) -> SolveResult<SaturationScope> {
        union_sets(manager, invariant, goal).map(|constraint_set| {
            manager.make_saturation_scope(self.reverse_saturation_relation, Some(constraint_set))
        })
    }

    /// Returns the states that satisfy `E[invariant U goal]`, ignoring fairness.
    pub fn compute_eu(
        &self,
        manager: &mut DiagramManager,
        invariant: RootHandle,
        goal: RootHandle,
    ) -> SolveResult<RootHandle> {
        if manager[goal] == Node::EMPTY {
            return Ok(goal);
        }
        let scope = self.make_until_scope(manager, invariant, goal)?;
        manager.saturate_set(goal, scope).map(|states| manager.register_root(states))
    }

    /// Returns the states that satisfy fair `EG states`, by the Emerson-Lei greatest fixed point.
    fn compute_eg(
        &self,
        manager: &mut DiagramManager,
        mut states: RootHandle,
    ) -> SolveResult<RootHandle> {
        for iteration_count in 1.. {
            manager.check_iteration_limit(iteration_count)?;
            manager.cx.budget.charge_ticks(20 * (1 + self.fairness_sets.len() as u64))?;
            let previous_states = manager[states];
            for &constraint in &self.fairness_sets {
                let goal = intersect_sets(manager, states, constraint)?;
                let until_states = self.compute_eu(manager, states, goal)?;
                states = self
                    .compute_ex(manager, until_states)
                    .and_then(|predecessors| intersect_sets(manager, states, predecessors))?;
            }
            if self.fairness_sets.is_empty() {
                states = self
                    .compute_ex(manager, states)
                    .and_then(|predecessors| intersect_sets(manager, states, predecessors))?;
            }
            if manager[states] == previous_states {
                break;
            }
        }
        Ok(states)
    }
}

pub fn intersect_sets(
    manager: &mut DiagramManager,
    left: RootHandle,
    right: RootHandle,
) -> SolveResult<RootHandle> {
    let (left, right) = (manager[left], manager[right]);
    manager
        .store
        .compute_intersection(left, right, &manager.cx.budget)
        .map(|set| manager.register_root(set))
}

pub fn union_sets(
    manager: &mut DiagramManager,
    left: RootHandle,
    right: RootHandle,
) -> SolveResult<RootHandle> {
    let (left, right) = (manager[left], manager[right]);
    manager
        .store
        .compute_union(left, right, &manager.cx.budget)
        .map(|set| manager.register_root(set))
}

pub fn subtract_sets(
    manager: &mut DiagramManager,
    left: RootHandle,
    right: RootHandle,
) -> SolveResult<RootHandle> {
    let (left, right) = (manager[left], manager[right]);
    manager
        .store
        .compute_difference(left, right, &manager.cx.budget)
        .map(|set| manager.register_root(set))
}
