//! Converts a search that has reached the error location into a derivation over the clauses.

use std::borrow::Cow;

use super::closed_formula::evaluate_closed_quantifiers;
use super::edge_strategy::EdgeStrategy;
use super::label_index::LabelIndex;
use super::levels::{ANY_VALUE, Level};
use super::path_reconstruction::{PathBuilder, StateVector};
use super::reachability::{LocationState, PredecessorLayer, ReachabilitySearch, SearchLayer};
use super::transition_system::PartitionedSystem;
use crate::chc::{ChcSystem, Clause, Derivation, DerivationStep};
use crate::error::{InternalError, SolveResult};
use crate::smt::Context;
use crate::term::{Substitution, Term};

/// The location and state of each point of a path, in reverse order.
pub type StatePath = Vec<(usize, StateVector)>;

impl ReachabilitySearch<'_, '_> {
    /// Runs the search. Returns a derivation of a query of `system`, or `None` if the fixed point
    /// reaches no query.
    pub fn find_counterexample(&mut self, system: &ChcSystem) -> SolveResult<Option<Derivation>> {
        let budget = self.manager.cx.budget.clone();
        let result = budget.measure_time("reach-microseconds", || self.run_to_fixed_point());
        if matches!(result, Ok(false)) {
            return Ok(None);
        }
        self.manager.record_statistics();
        result?;
        budget.set_scheduling_penalty(0);
        budget.measure_time("trace-microseconds", || self.build_counterexample(system)).map(Some)
    }

    /// Returns a derivation of a query of `system`. The search must have reached the error location.
    pub fn build_counterexample(&mut self, system: &ChcSystem) -> SolveResult<Derivation> {
        let path = self.reconstruct_error_path()?;
        self.build_derivation(system, &path)
    }

    /// Returns the derivation for `path`, whose final state must have a value for each argument.
    pub fn build_derivation(
        &mut self,
        system: &ChcSystem,
        path: &StatePath,
    ) -> SolveResult<Derivation> {
        let mut steps = Vec::with_capacity(path.len());
        // Steps are instantiated in reverse order, because a later step may determine a value that
        // an earlier one leaves unconstrained.
        let mut fact: Vec<Term> =
            self.get_argument_values(&path[0]).into_iter().flatten().collect();
        for pair in path.windows(2) {
            let event_index = self.find_connecting_event(&pair[1], &pair[0])?;
            let clause_index = self.partitioned_system.events[event_index].clause_index;
            let premise = self.get_argument_values(&pair[1]);
            let (values, ground_premise) = instantiate_clause(
                self.manager.cx,
                &system.clauses[clause_index],
                &premise,
                &fact,
            )?;
            fact = ground_premise;
            steps.push(DerivationStep { clause_index, values, premises: Vec::new() });
        }
        Ok(Derivation::from_linear_steps(steps.into_iter().rev()))
    }

    /// Returns the value of each argument of `location` in `state`, or `None` if it is
    /// unconstrained.
    fn get_argument_values(&self, (location, state): &(usize, StateVector)) -> Vec<Option<Term>> {
        let levels = &self.manager.relations.level_table;
        let get_value = |&variable_index| {
            let level = levels.get_variable_level(variable_index);
            levels.get_label_value(level, state[level.index() - 1])
        };
        let arguments = &self.partitioned_system.locations[*location].argument_variables;
        arguments.iter().map(get_value).collect()
    }
}

impl<S: EdgeStrategy> ReachabilitySearch<'_, '_, S> {
    /// Returns a path to the error location, which the search must have reached.
    pub fn reconstruct_error_path(&mut self) -> SolveResult<StatePath> {
        let last_index = self.layers.len() - 1;
        let path = PathBuilder::new(self.manager, self.layers[last_index].states);
        reconstruct_path(path, Vec::new(), &self.layers, &self.location_states, last_index)
    }

    /// Returns the index of an event with a transition from `source` at `source_location` to
    /// `target` at `target_location`.
    pub fn find_connecting_event(
        &mut self,
        (source_location, source): &(usize, StateVector),
        (target_location, target): &(usize, StateVector),
    ) -> SolveResult<usize> {
        let ReachabilitySearch { manager, location_states, partitioned_system, .. } = self;
        let changed_levels = (1..=source.len()).map(Level::new).filter(|&level| {
            let index = level.index() - 1;
            !manager.relations.is_matching_label(source[index], target[index])
        });
        let lowest_changed_level = changed_levels.clone().next().unwrap_or(Level::MAX);
        let highest_changed_level = changed_levels.clone().next_back().unwrap_or(Level::TERMINAL);
        let LocationState { outgoing_events, event_index: label_index, .. } =
            &mut location_states[*source_location];
        let candidates = if LabelIndex::is_profitable(outgoing_events.len(), source.len() + 1) {
            let relations = outgoing_events.iter().map(|&(_, relation)| relation);
            let label_index = label_index
                .get_or_insert_with(|| LabelIndex::new(&manager.relations.nodes, relations));
            let labels = (1..)
                .map(Level::new)
                .zip(source.iter().copied())
                .chain([(Level::TERMINAL, ANY_VALUE)]);
            let indices = label_index.find_accepting_relations(labels);
            indices.into_iter().map(|index| outgoing_events[index]).collect()
        } else {
            Cow::Borrowed(&outgoing_events[..])
        };
        manager.cx.budget.charge_ticks((candidates.len() + source.len()) as u64 / 4)?;
        for &(event_index, relation) in candidates.iter() {
            if manager.relations.get_level(relation) >= highest_changed_level
                && partitioned_system.events[event_index].target_location == *target_location
                && manager.has_transition(relation, source, target, lowest_changed_level)?
            {
                return Ok(event_index);
            }
        }
        Err(InternalError::InvariantViolated("trace reconstruction: no event produces the step")
            .into())
    }
}

/// Extends `path`, whose first state is in layer `layer_index`, back to the initial location.
/// `locations` has the locations of its other states.
pub fn reconstruct_path(
    mut path: PathBuilder<impl EdgeStrategy>,
    mut locations: Vec<usize>,
    layers: &[SearchLayer],
    location_states: &[LocationState],
    mut layer_index: usize,
) -> SolveResult<StatePath> {
    loop {
        let SearchLayer { location, seed_states, label_limit, ref predecessor_layers, .. } =
            layers[layer_index];
        let LocationState { self_loop_scope, constraint_set, .. } = location_states[location];
        path.backtrack_saturation(seed_states, self_loop_scope, label_limit)?;
        locations.resize(path.reversed_states.len(), location);
        if location == PartitionedSystem::INITIAL_LOCATION {
            return Ok(locations.into_iter().zip(path.reversed_states).collect());
        }
        let mut predecessor_index = None;
        for &PredecessorLayer { layer_index, step } in predecessor_layers {
            if path.backtrack_step(layers[layer_index].states, step, constraint_set)? {
                predecessor_index = Some(layer_index);
                break;
            }
        }
        let contains_state = |layer: &SearchLayer| {
            layer.location == location && path.is_current_state_in(layer.states)
        };
        layer_index = predecessor_index
            .or_else(|| layers[..layer_index].iter().rposition(contains_state))
            .ok_or(InternalError::InvariantViolated(
                "trace reconstruction: a reachable state has no predecessor",
            ))?;
    }
}

/// Returns values for the variables of `clause` that derive `fact` from a ground instance of
/// `premise`, and that instance. `None` in `premise` is an unconstrained argument.
pub fn instantiate_clause(
    cx: &mut Context,
    clause: &Clause,
    premise: &[Option<Term>],
    fact: &[Term],
) -> SolveResult<(Vec<Term>, Vec<Term>)> {
    cx.budget.charge_ticks(20 + 4 * clause.variables.len() as u64)?;
    let body_args = clause.body.first().map_or(&[][..], |atom| &atom.args);
    let body_values = body_args.iter().zip(premise).filter_map(|(arg, &value)| Some((arg, value?)));
    let head_values = clause.head.iter().flat_map(|atom| &atom.args).zip(fact.iter().copied());
    let mut bindings = Substitution::default();
    let mut equations = Vec::new();
    for (&arg, value) in body_values.chain(head_values) {
        if cx.terms.is_var(arg) {
            bindings.bind_variable(arg, value);
        } else {
            equations.push((arg, value));
        }
    }
    let mut values: Vec<Term> = clause
        .variables
        .iter()
        .map(|&variable| bindings.get(variable).unwrap_or(variable))
        .collect();
    if values.iter().any(|&value| cx.terms.is_var(value)) {
        let mut conjuncts: Vec<Term> =
            equations.into_iter().map(|(arg, value)| cx.terms.make_eq(arg, value)).collect();
        conjuncts.push(clause.constraint);
        let constraint = cx.terms.make_and(&conjuncts);
        let residual = bindings.apply_to_term(&mut cx.terms, constraint);
        let residual = evaluate_closed_quantifiers(cx, residual)?;
        let mut model = cx.find_model(residual)?.ok_or(InternalError::InvariantViolated(
            "trace reconstruction: the clause instance of a step is unsatisfiable",
        ))?;
        values = model.apply_to_terms(&mut cx.terms, &values);
    }
    let ground_premise = match premise.iter().copied().collect() {
        Some(premise_values) => premise_values,
        None => Substitution::from_slices(&clause.variables, &values)
            .apply_to_terms(&mut cx.terms, body_args),
    };
    Ok((values, ground_premise))
}
