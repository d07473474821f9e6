//! Reconstructs concrete steps backwards through the region tree, and composes consecutive steps
//! into a path formula.

use super::{CommandId, NodeId, RegionTree, get_parameters, make_missing_step_error};
use crate::chc::DerivationStep;
use crate::engine::normalized_clause::PredicateInstance;
use crate::error::SolveResult;
use crate::mbp::evaluate_terms;
use crate::smt::Context;
use crate::term::{Substitution, Term, TermStore};

/// A command with values for its source parameters and its inputs.
pub struct ConcreteStep {
    pub command_id: CommandId,
    pub valuation: Substitution,
}

/// The sequential composition of commands, from the first one's source parameters to `end_state`.
pub struct PathSegment {
    pub formula: Term,
    /// A model of `formula`.
    pub valuation: Substitution,
    pub end_state: PredicateInstance,
    /// The derivation steps, over the variables of `formula` and without premises.
    pub steps: Vec<DerivationStep>,
}

impl RegionTree {
    /// Returns a state of `node` that satisfies `condition`, a formula over the parameters.
    pub fn sample_state(
        &self,
        cx: &mut Context,
        node: NodeId,
        condition: Term,
    ) -> SolveResult<Option<Vec<Term>>> {
        let terms = &mut cx.terms;
        let region = &self.nodes[node].region;
        let condition = region.to_substitution(terms).apply_to_term(terms, condition);
        let formula = terms.make_and(&[condition, region.constraint]);
        let Some(mut valuation) = cx.find_model(formula)? else { return Ok(None) };
        Ok(Some(evaluate_terms(&mut cx.terms, &mut valuation, &region.argument_terms)))
    }

    /// Returns the step into `node` under `valuation`, which assigns the free parameters of its
    /// parent and the inputs of its command.
    pub fn make_concrete_step(
        &self,
        terms: &mut TermStore,
        node: NodeId,
        valuation: &mut Substitution,
    ) -> ConcreteStep {
        let command_id = self.nodes[node].command_id;
        let parent_region = &self.nodes[self.nodes[node].parent].region;
        let parameters = get_parameters(terms, parent_region.predicate);
        let inputs = &self.commands[command_id].input_variables;
        let variables = [&parameters[..], inputs].concat();
        let symbolic_values = [&parent_region.argument_terms[..], inputs].concat();
        let values = evaluate_terms(terms, valuation, &symbolic_values);
        ConcreteStep {
            command_id,
            valuation: Substitution::from_slices(&variables, &values).with_default_values(),
        }
    }

    /// Returns a step from the parent of `node` to `state`, which must be in the region of `node`,
    /// and overwrites `state` with the step's pre-state.
    fn compute_predecessor_step(
        &self,
        cx: &mut Context,
        node: NodeId,
        state: &mut Vec<Term>,
    ) -> SolveResult<ConcreteStep> {
        let command_id = self.nodes[node].command_id;
        let successor = self
            .apply_command(cx, self.nodes[node].parent, command_id)?
            .ok_or_else(make_missing_step_error)?;
        let reaches_state = cx.terms.make_pairwise_eq(&successor.next_state, state);
        let mut valuation = match cx.terms.make_and(&[successor.guard, reaches_state]) {
            Term::TRUE => Substitution::default().with_default_values(),
            formula => cx.find_model(formula)?.ok_or_else(make_missing_step_error)?,
        };
        let mut step = self.make_concrete_step(&mut cx.terms, node, &mut valuation);
        let parameters = get_parameters(&cx.terms, self.commands[command_id].source_predicate);
        *state = step.valuation.apply_to_terms(&mut cx.terms, &parameters);
        Ok(step)
    }

    /// Converts `step`, whose command must be a clause, to a derivation step without premises.
    pub fn make_derivation_step(
        &self,
        terms: &mut TermStore,
        step: &mut ConcreteStep,
    ) -> DerivationStep {
        let variable_terms = &self.commands[step.command_id].clause_variable_terms;
        let values = evaluate_terms(terms, &mut step.valuation, variable_terms);
        DerivationStep { clause_index: step.command_id.index(), values, premises: Vec::new() }
    }

    /// Reconstructs a concrete path to `error_node`, and calls `visit_step` with each step and its
    /// pre-state, last step first.
    pub fn visit_error_path(
        &self,
        cx: &mut Context,
        error_node: NodeId,
        mut visit_step: impl FnMut(&mut TermStore, ConcreteStep, &[Term]) -> SolveResult<()>,
    ) -> SolveResult<()> {
        let mut state = Vec::new();
        for node in self.iter_ancestors(error_node) {
            let step = self.compute_predecessor_step(cx, node, &mut state)?;
            visit_step(&mut cx.terms, step, &state)?;
        }
        Ok(())
    }

    /// Returns the last `step_count` steps of a path to `state`, which must be in the region of
    /// `node`.
    pub fn build_segment_to_state(
        &self,
        cx: &mut Context,
        node: NodeId,
        mut state: Vec<Term>,
        step_count: usize,
    ) -> SolveResult<PathSegment> {
        let mut path = Vec::new();
        for ancestor in self.iter_ancestors(node).take(step_count) {
            path.push((ancestor, self.compute_predecessor_step(cx, ancestor, &mut state)?));
        }
        path.reverse();
        self.build_segment(cx, path)
    }

    /// Composes the steps of `path`, each paired with its target node. Control parameters that are
    /// constant in the tree are substituted, so that infeasible branches simplify away.
    pub fn build_segment(
        &self,
        cx: &mut Context,
        path: Vec<(NodeId, ConcreteStep)>,
    ) -> SolveResult<PathSegment> {
        let terms = &mut cx.terms;
        let last_index = path.len() - 1;
        let mut conjuncts = Vec::new();
        let mut steps = Vec::new();
        let mut bindings = Vec::new();
        let mut end_state: Option<PredicateInstance> = None;
        for (step_index, (node, mut step)) in path.into_iter().enumerate() {
            let command = &self.commands[step.command_id];
            let parent_region = &self.nodes[self.nodes[node].parent].region;
            let parameters = get_parameters(terms, command.source_predicate);
            let pre_state = end_state.map_or_else(|| parameters.clone(), |state| state.variables);
            let fresh_inputs: Vec<Term> =
                command.input_variables.iter().map(|&input| terms.make_fresh_copy(input)).collect();
            let command_variables = [&parameters[..], &command.input_variables].concat();
            let step_variables = [&pre_state[..], &fresh_inputs].concat();
            let mut renaming = Substitution::from_slices(&command_variables, &step_variables);
            for &index in &command.control_parameter_indices {
                let argument = parent_region.argument_terms[index];
                if terms.is_value(argument) {
                    renaming.bind_variable(parameters[index], argument);
                    conjuncts.push(terms.make_eq(pre_state[index], argument));
                }
            }
            let target = command.target_predicate.expect("`path` contains no query clause");
            let post_state = if step_index == last_index {
                self.next_state_instances[&target].clone()
            } else {
                PredicateInstance::with_fresh_variables(terms, target)
            };
            let next_state = renaming.apply_to_terms(terms, &command.next_state);
            conjuncts.push(renaming.apply_to_term(terms, command.guard));
            conjuncts.push(terms.make_pairwise_eq(&post_state.variables, &next_state));
            steps.push(DerivationStep {
                clause_index: step.command_id.index(),
                values: renaming.apply_to_terms(terms, &command.clause_variable_terms),
                premises: Vec::new(),
            });
            let symbolic_values = [&command_variables[..], &command.next_state].concat();
            let values = evaluate_terms(terms, &mut step.valuation, &symbolic_values);
            let variables = step_variables.iter().chain(&*post_state.variables);
            bindings.extend(variables.copied().zip(values));
            cx.budget.charge_ticks(500 + 100 * renaming.get_entry_count() as u64)?;
            end_state = Some(post_state);
        }
        Ok(PathSegment {
            formula: terms.make_and(&conjuncts),
            valuation: Substitution::from_iter(bindings).with_default_values(),
            end_state: end_state.expect("`path` is non-empty"),
            steps,
        })
    }
}
