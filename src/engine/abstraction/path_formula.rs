//! The SSA path formula of an abstract counterexample: its concrete events, with the explicit
//! values of the abstract states substituted.

use rustc_hash::FxHashMap;

use super::edge_strategy::AbstractManager;
use crate::chc::{ChcSystem, Derivation, DerivationStep};
use crate::diagram::{PartitionedSystem, StateVector, VariableRole, instantiate_clause};
use crate::error::SolveResult;
use crate::smt::{Context, Solver};
use crate::term::{Sort, Substitution, Term, TermStore};

/// A step of the path that constrains or writes a variable without an explicit value.
#[derive(Clone)]
pub struct PathStep {
    pub event_index: usize,
    /// The conjuncts over the source state only.
    pub guards: Vec<Term>,
    /// The conjunction of the other conjuncts.
    pub update: Term,
    /// Implies `update` in the solver.
    activation_literal: Term,
    /// An index into [`PathFormula::states`].
    source_state_index: usize,
    /// The predicates that are true in the abstract source state.
    pub source_predicates: Vec<Term>,
}

impl PathStep {
    /// Returns the solver assumptions that enable this step.
    pub fn iter_assumptions(&self) -> impl Iterator<Item = Term> {
        self.guards.iter().copied().chain([self.activation_literal])
    }
}

/// The state variable of which an SSA variable is a version.
struct VariableOrigin {
    variable_index: usize,
    /// The term that represents the state variable in predicates.
    predicate_variable: Term,
}

pub struct PathFormula {
    pub event_indices: Vec<usize>,
    /// In path order. Each state has a constant or an SSA variable for each state variable.
    states: Vec<Vec<Term>>,
    pub steps: Vec<PathStep>,
    /// Keyed by SSA variable.
    variable_origins: FxHashMap<Term, VariableOrigin>,
}

impl PathFormula {
    /// `abstract_states` must have one more element than `event_indices`.
    pub fn new<'a>(
        manager: &mut AbstractManager,
        system: &PartitionedSystem,
        event_indices: Vec<usize>,
        abstract_states: impl Iterator<Item = &'a StateVector> + Clone,
    ) -> SolveResult<PathFormula> {
        let terms = &mut manager.cx.terms;
        let levels = &manager.relations.level_table;
        let abstraction = &manager.relations.strategy.abstraction;
        let variable_count = abstraction.variable_index;
        let mut variable_origins = FxHashMap::default();
        let mut make_ssa_variable = |terms: &mut TermStore, variable_index: usize| {
            let predicate_variable = abstraction.pre_state_variables[variable_index];
            let variable = terms.make_fresh_copy(predicate_variable);
            variable_origins
                .insert(variable, VariableOrigin { variable_index, predicate_variable });
            variable
        };
        let initial_state: Vec<Term> =
            (0..variable_count).map(|index| make_ssa_variable(terms, index)).collect();
        let mut states = vec![initial_state];
        let mut steps = Vec::new();
        let state_pairs = abstract_states.clone().zip(abstract_states.skip(1));
        for (&event_index, (abstract_source, abstract_target)) in
            event_indices.iter().zip(state_pairs)
        {
            let event = &system.events[event_index];
            let old_term_count = terms.get_term_count();
            let source_state_index = states.len() - 1;
            let source = &states[source_state_index];
            let mut target = source.clone();
            for &index in &event.written_variables {
                let level = levels.get_variable_level(index);
                let explicit_value =
                    levels.get_label_value(level, abstract_target[level.index() - 1]);
                target[index] = explicit_value.unwrap_or_else(|| make_ssa_variable(terms, index));
            }
            let formula = instantiate_event(terms, system, event.formula, source, &mut target);
            let has_new_variable =
                source.iter().zip(&target).any(|(old, new)| old != new && terms.is_var(*new));
            if formula != Term::TRUE || has_new_variable {
                let mut to_source_state =
                    Substitution::from_slices(&abstraction.pre_state_variables, source);
                let source_predicates: Vec<Term> = abstraction
                    .iter_true_predicates(abstract_source)
                    .map(|predicate| to_source_state.apply_to_term(terms, predicate.formula))
                    .filter(|&predicate| predicate != Term::TRUE)
                    .collect();
                let conjuncts = terms.collect_conjuncts(formula).into_iter();
                let is_guard = |&conjunct: &Term| {
                    let variables = terms.collect_variables(&[conjunct]);
                    variables.iter().all(|variable| variable.index() < old_term_count)
                };
                let (guards, updates): (Vec<Term>, Vec<Term>) = conjuncts.partition(is_guard);
                steps.push(PathStep {
                    event_index,
                    guards,
                    update: terms.make_and(&updates),
                    activation_literal: terms.make_fresh_variable(Sort::BOOL),
                    source_state_index,
                    source_predicates,
                });
            }
            let new_term_count = terms.get_term_count() - old_term_count;
            manager.cx.budget.charge_ticks(100 + (variable_count + 40 * new_term_count) as u64)?;
            states.push(target);
        }
        Ok(PathFormula { event_indices, states, steps, variable_origins })
    }

    /// Asserts the updates in `solver` under their activation literals, and returns whether the
    /// whole path is satisfiable.
    pub fn is_feasible(&self, cx: &mut Context, solver: &mut dyn Solver) -> SolveResult<bool> {
        for step in &self.steps {
            let implication = cx.terms.make_implies(step.activation_literal, step.update);
            solver.assert_formula(&cx.terms, implication)?;
        }
        let assumptions: Vec<Term> =
            self.steps.iter().flat_map(PathStep::iter_assumptions).collect();
        solver.check_sat(&cx.terms, &assumptions)
    }

    /// Returns the derivation in the model of `solver`, after [`PathFormula::is_feasible`] has
    /// returned `true`.
    pub fn build_derivation(
        &self,
        cx: &mut Context,
        solver: &mut dyn Solver,
        system: &ChcSystem,
        partitioned_system: &PartitionedSystem,
    ) -> SolveResult<Derivation> {
        cx.budget.set_scheduling_penalty(0);
        let variables = cx.terms.collect_variables(&self.states.concat());
        let mut valuation = solver.get_assignment(&mut cx.terms, &variables)?;
        let mut steps = Vec::new();
        for (&event_index, state_pair) in self.event_indices.iter().zip(self.states.windows(2)) {
            let event = &partitioned_system.events[event_index];
            let mut evaluate_arguments = |location: usize, state: &[Term]| -> Vec<Term> {
                let indices = partitioned_system.locations[location].argument_variables.iter();
                indices.map(|&index| valuation.apply_to_term(&mut cx.terms, state[index])).collect()
            };
            let body_values: Vec<Option<Term>> =
                evaluate_arguments(event.source_location, &state_pair[0])
                    .into_iter()
                    .map(Some)
                    .collect();
            let head_values = evaluate_arguments(event.target_location, &state_pair[1]);
            let clause = &system.clauses[event.clause_index];
            let (values, _) = instantiate_clause(cx, clause, &body_values, &head_values)?;
            steps.push(DerivationStep {
                clause_index: event.clause_index,
                values,
                premises: Vec::new(),
            });
        }
        Ok(Derivation::from_linear_steps(steps))
    }

    /// Returns whether the SSA `variable` is in the source state of `step`.
    pub fn is_source_variable(&self, step: &PathStep, variable: Term) -> bool {
        let source_state = &self.states[step.source_state_index];
        let origin = self.variable_origins.get(&variable);
        origin.is_some_and(|origin| source_state[origin.variable_index] == variable)
    }

    /// Renames `formula`, which is over the SSA variables of one state, to the predicate variables.
    pub fn to_predicate(&self, terms: &mut TermStore, formula: Term) -> Term {
        let mut renaming: Substitution = terms
            .collect_variables(&[formula])
            .into_iter()
            .map(|variable| (variable, self.variable_origins[&variable].predicate_variable))
            .collect();
        renaming.apply_to_term(terms, formula)
    }

    /// Returns the indices of the state variables that occur in a step without an explicit value.
    pub fn collect_symbolic_variables(&self, terms: &TermStore) -> Vec<usize> {
        let formulas = self.steps.iter().flat_map(|step| step.guards.iter().chain([&step.update]));
        terms
            .collect_variables(&Vec::from_iter(formulas.copied()))
            .iter()
            .filter_map(|variable| self.variable_origins.get(variable))
            .map(|origin| origin.variable_index)
            .collect()
    }
}

/// Returns `event_formula` instantiated between `source_state` and `target_state`. If the result
/// implies that a variable is unchanged, `target_state` reuses its SSA variable from
/// `source_state`.
fn instantiate_event(
    terms: &mut TermStore,
    system: &PartitionedSystem,
    event_formula: Term,
    source_state: &[Term],
    target_state: &mut [Term],
) -> Term {
    let variables = terms.collect_variables(&[event_formula]);
    let first_local_index = terms.get_term_count();
    let rename_variable = |&variable: &Term| match system.state_variables.get_role(variable) {
        VariableRole::Current(index) => source_state[index],
        VariableRole::Next(index) => target_state[index],
        VariableRole::Local => terms.make_fresh_copy(variable),
    };
    let replacements: Vec<Term> = variables.iter().map(rename_variable).collect();
    let formula = terms.substitute_variables(event_formula, &variables, &replacements);
    let (formula, _) = terms
        .eliminate_defined_variables(formula, |variable| variable.index() >= first_local_index);
    let conjuncts = terms.collect_conjuncts(formula);
    let mut frame_substitution = Substitution::default();
    for (&old, new) in source_state.iter().zip(target_state) {
        if old != *new
            && terms.is_var(old)
            && terms.is_var(*new)
            && conjuncts.contains(&terms.make_eq(old, *new))
        {
            frame_substitution.bind_variable(*new, old);
            *new = old;
        }
    }
    frame_substitution.apply_to_term(terms, formula)
}
