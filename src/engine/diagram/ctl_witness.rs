//! Witness and counterexample paths for CTL formulas (Clarke et al., "Efficient Generation of
//! Counterexamples and Witnesses in Symbolic Model Checking").
//!
//! The relations of the checker are reversed, so backtracking over one extends the path forward.

use rustc_hash::FxHashSet;

use super::ctl_checker::{CtlChecker, intersect_sets};
use crate::chc::{ChcSystem, Derivation};
use crate::diagram::{PathBuilder, ReachabilitySearch, RootHandle, StatePath, reconstruct_path};
use crate::error::{InternalError, SolveResult};
use crate::mdd::Label;
use crate::stack::ensure_stack;
use crate::temporal::{Formula, FormulaId};

/// Returns a path from a state of `start_states`, with the index of its loop start. Returns `None`
/// if `is_satisfied` and the formula has no existential subformula that a single path witnesses.
pub(super) fn build_witness_path(
    search: &mut ReachabilitySearch,
    checker: &mut CtlChecker,
    system: &ChcSystem,
    location: usize,
    start_states: RootHandle,
    is_satisfied: bool,
) -> SolveResult<Option<(Derivation, Option<usize>)>> {
    let mut path_builder = PathBuilder::new(search.manager, start_states);
    let initial_state = path_builder.make_current_state_set();
    let formula = checker.property.formula;
    let mut builder = WitnessBuilder {
        path_builder,
        checker,
        loop_start_index: None,
        visited: FxHashSet::default(),
    };
    if !builder.append_witness(formula, is_satisfied)? && is_satisfied {
        return Ok(None);
    }
    let WitnessBuilder { path_builder, loop_start_index, .. } = builder;
    let mut state_path: StatePath = path_builder
        .reversed_states
        .into_iter()
        .skip(1)
        .rev()
        .map(|state| (location, state))
        .collect();
    state_path.extend(reconstruct_initial_path(search, location, initial_state)?);
    Ok(Some((search.build_derivation(system, &state_path)?, loop_start_index)))
}

/// Returns a path from the initial location to the singleton set `initial_state`, without a
/// self-loop transition of `location`.
fn reconstruct_initial_path(
    search: &mut ReachabilitySearch,
    location: usize,
    initial_state: RootHandle,
) -> SolveResult<StatePath> {
    let mut path_builder = PathBuilder::new(search.manager, initial_state);
    for (layer_index, layer) in
        search.layers.iter().enumerate().filter(|(_, layer)| layer.location != location)
    {
        for &(target, relation) in &search.location_states[layer.location].exit_relations {
            if target == location && path_builder.backtrack_step(layer.states, relation, None)? {
                return reconstruct_path(
                    path_builder,
                    vec![location],
                    &search.layers,
                    &search.location_states,
                    layer_index,
                );
            }
        }
    }
    Err(InternalError::InvariantViolated("CTL witness: an initial state has no derivation").into())
}

struct WitnessBuilder<'w, 's, 'c, 'p> {
    path_builder: PathBuilder<'s, 'c>,
    checker: &'w mut CtlChecker<'p>,
    loop_start_index: Option<usize>,
    /// The subformulas visited in the current state, so that a shared one is visited once.
    visited: FxHashSet<FormulaId>,
}

impl WitnessBuilder<'_, '_, '_, '_> {
    /// Returns whether `formula` has `value` in the current state, under every interpretation.
    fn has_value(&mut self, formula: FormulaId, value: bool) -> SolveResult<bool> {
        let bounds = self.checker.compute_satisfying_states(self.path_builder.manager, formula)?;
        Ok(self.path_builder.is_current_state_in(if value { bounds.lower } else { bounds.upper })
            == value)
    }

    /// Appends the witness of one existential subformula that holds in the current state and
    /// justifies that `formula` has `value`. Returns whether there is one.
    fn append_witness(&mut self, formula: FormulaId, value: bool) -> SolveResult<bool> {
        if !self.has_value(formula, value)? || !self.visited.insert(formula) {
            return Ok(false);
        }
        let formulas = &self.checker.property.formulas;
        match formulas[formula] {
            Formula::Not(operand) => ensure_stack(|| self.append_witness(operand, !value)),
            Formula::And(ref operands) | Formula::Or(ref operands) => {
                for &operand in operands {
                    if ensure_stack(|| self.append_witness(operand, value))? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Formula::Exists(path_formula) if value => {
                let (invariant, goal) = match formulas[path_formula] {
                    Formula::Next(goal) => (None, goal),
                    Formula::Until(invariant, goal) => (Some(invariant), goal),
                    _ => {
                        let states = self
                            .checker
                            .compute_satisfying_states(self.path_builder.manager, formula)?
                            .lower;
                        return self.append_fair_lasso(states).map(|()| true);
                    }
                };
                let goal_states =
                    self.checker.compute_satisfying_states(self.path_builder.manager, goal)?.lower;
                let goal_states =
                    self.checker.restrict_to_fair_states(self.path_builder.manager, goal_states)?;
                match invariant {
                    Some(invariant) => {
                        let states = self
                            .checker
                            .compute_satisfying_states(self.path_builder.manager, invariant)?
                            .lower;
                        self.append_until_path(states, goal_states)?;
                    }
                    None => self.append_step(goal_states)?,
                }
                self.visited.clear();
                ensure_stack(|| self.append_witness(goal, true)).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// Appends one transition into `goal`. Appends nothing in a deadlock state, whose implicit
    /// self-loop corresponds to no clause.
    fn append_step(&mut self, goal: RootHandle) -> SolveResult<()> {
        self.path_builder.manager.cx.budget.charge_ticks(10)?;
        self.path_builder
            .backtrack_step(
                goal,
                self.checker.reverse_relation,
                Some(self.checker.reachable_states),
            )
            .map(drop)
    }

    fn append_until_path(&mut self, invariant: RootHandle, goal: RootHandle) -> SolveResult<()> {
        let scope = self.checker.make_until_scope(self.path_builder.manager, invariant, goal)?;
        self.path_builder.backtrack_saturation(goal, scope, Label::MAX)
    }

    /// Extends the path within `states` until it closes a fair cycle. If the loop start is no
    /// longer reachable, the path has entered a later strongly connected component, and the loop
    /// restarts there.
    fn append_fair_lasso(&mut self, states: RootHandle) -> SolveResult<()> {
        for stride in 0.. {
            let loop_start_state = self.path_builder.make_current_state_set();
            let loop_start_index = self.path_builder.reversed_states.len() - 1;
            for constraint in self.checker.fairness_sets.clone() {
                let goal = intersect_sets(self.path_builder.manager, states, constraint)?;
                self.append_until_path(states, goal)?;
            }
            self.append_step(states)?;
            let backward_reachable =
                self.checker.compute_eu(self.path_builder.manager, states, loop_start_state)?;
            if self.path_builder.is_current_state_in(backward_reachable) {
                self.loop_start_index = Some(loop_start_index);
                return self.append_until_path(states, loop_start_state);
            }
            // Increase the stride, so that a long stem needs few EU computations.
            for _ in 0..stride {
                self.append_step(states)?;
            }
        }
        Ok(())
    }
}
