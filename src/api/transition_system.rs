//! The builder for transition systems, which become linear clauses over one predicate.

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Error;
use super::sort::{Sort, bind_sorted_variables};
use super::system::System;
use super::system_builder::{SystemBuilder, build_system};
use crate::syntax::ast::Offset;
use crate::syntax::{CommandError, ScriptResult, TextElaborator, make_script_error};
use crate::term::{FunctionId, Op, Term};

const STATE_PREDICATE_NAME: &str = "Inv";

/// Builds a [`System`] from variables, initial states, steps and properties. Its only predicate,
/// `Inv`, represents the reachable states.
///
/// ```
/// use sathorn::{Solver, Sort, TransitionSystem};
///
/// let system = TransitionSystem::new()
///     .variable("x", Sort::Int)
///     .variable("y", Sort::Int)
///     .init("(and (= x 0) (= y 0))")
///     .event("count", "(< x 3)", &[("x", "(+ x 1)")])
///     .transition("swap", "(and (= x.next y) (= y.next x))")
///     .property("bounded", "(<= (+ x y) 6)")
///     .build()?;
/// assert!(Solver::new().solve(&system)?.is_safe());
/// # Ok::<(), sathorn::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TransitionSystem {
    state_variables: Vec<(String, Sort)>,
    input_variables: Vec<(String, Sort)>,
    components: Vec<Component>,
}

/// An initial condition, a step or a property, before elaboration.
#[derive(Clone, Debug)]
struct Component {
    name: String,
    /// For an event, its guard.
    formula: String,
    kind: ComponentKind,
}

#[derive(Clone, Debug)]
enum ComponentKind {
    Init,
    Transition,
    /// With the name and the new value of each updated variable.
    Event(Vec<(String, String)>),
    Property,
}

impl TransitionSystem {
    /// Returns a builder without variables or initial states.
    pub fn new() -> TransitionSystem {
        TransitionSystem::default()
    }

    /// Adds the state variable `name`.
    pub fn variable(mut self, name: &str, sort: Sort) -> TransitionSystem {
        self.state_variables.push((name.into(), sort));
        self
    }

    /// Adds the input variable `name`, which is not part of the state and is unconstrained in each
    /// step.
    pub fn input(mut self, name: &str, sort: Sort) -> TransitionSystem {
        self.input_variables.push((name.into(), sort));
        self
    }

    /// Adds the states that satisfy `formula` to the initial states.
    pub fn init(self, formula: &str) -> TransitionSystem {
        self.add_component("init", formula, ComponentKind::Init)
    }

    /// Adds the transition relation `formula`, in which `x.next` is the value of `x` after the
    /// step. A next-state variable that `formula` does not constrain can take any value.
    pub fn transition(self, name: &str, formula: &str) -> TransitionSystem {
        self.add_component(name, formula, ComponentKind::Transition)
    }

    /// Adds a guarded command: if `guard` is true, it simultaneously assigns each term of `updates`
    /// to its variable. The other variables are unchanged.
    pub fn event(self, name: &str, guard: &str, updates: &[(&str, &str)]) -> TransitionSystem {
        let updates = updates.iter().map(|&(variable, term)| (variable.into(), term.into()));
        self.add_component(name, guard, ComponentKind::Event(updates.collect()))
    }

    /// Adds the safety property that every reachable state satisfies `formula`.
    pub fn property(self, name: &str, formula: &str) -> TransitionSystem {
        self.add_component(name, formula, ComponentKind::Property)
    }

    /// Parses and sort-checks the formulas, and returns the system.
    ///
    /// # Errors
    /// [`Error::Part`] for the first initial condition, step or property that is malformed or
    /// ill-sorted.
    pub fn build(self) -> Result<System, Error> {
        build_system(|builder| {
            let state_sorts = self.state_variables.iter().map(|(_, sort)| sort);
            let predicate = builder
                .add_predicate(STATE_PREDICATE_NAME, state_sorts)
                .map_err(|error| Error::from_script_error(STATE_PREDICATE_NAME, error))?;
            let encoder = ComponentEncoder::new(&self, predicate);
            for component in &self.components {
                encoder
                    .encode_component(builder, component)
                    .map_err(|error| Error::from_script_error(&component.name, error))?;
            }
            Ok(())
        })
    }

    fn add_component(mut self, name: &str, formula: &str, kind: ComponentKind) -> TransitionSystem {
        self.components.push(Component { name: name.into(), formula: formula.into(), kind });
        self
    }
}

/// Translates the components of a transition system to clauses.
struct ComponentEncoder<'s> {
    state_predicate: FunctionId,
    /// The state variables, then the inputs, then the next-state variables.
    binders: Vec<(String, Sort)>,
    state_variable_count: usize,
    state_indices: FxHashMap<&'s str, usize>,
}

impl<'s> ComponentEncoder<'s> {
    fn new(system: &'s TransitionSystem, state_predicate: FunctionId) -> ComponentEncoder<'s> {
        let mut binders = [&system.state_variables[..], &system.input_variables].concat();
        let mut state_indices = FxHashMap::default();
        for (index, (name, sort)) in system.state_variables.iter().enumerate() {
            binders.push((format!("{name}.next"), sort.clone()));
            state_indices.insert(name.as_str(), index);
        }
        let state_variable_count = system.state_variables.len();
        ComponentEncoder { state_predicate, binders, state_variable_count, state_indices }
    }

    fn encode_component(
        &self,
        builder: &mut SystemBuilder,
        component: &Component,
    ) -> ScriptResult<()> {
        let elaborator = &mut builder.elaborator;
        let next_state_start = self.binders.len() - self.state_variable_count;
        let binders = match component.kind {
            ComponentKind::Transition => &self.binders,
            _ => &self.binders[..next_state_start],
        };
        let variables = bind_sorted_variables(elaborator, binders)?;
        let state = &variables[..self.state_variable_count];
        let state_atom = elaborator.terms.make_app(Op::Apply(self.state_predicate), state);
        let formula = elaborator.elaborate_formula(&component.formula)?;
        let next_state = match &component.kind {
            ComponentKind::Init => {
                return builder.add_implication(&component.name, &variables, formula, state_atom);
            }
            ComponentKind::Property => {
                return builder.add_implication(&component.name, &variables, state_atom, formula);
            }
            ComponentKind::Transition => variables[next_state_start..].to_vec(),
            ComponentKind::Event(updates) => self.apply_updates(elaborator, state, updates)?,
        };
        let body = elaborator.terms.make_and(&[state_atom, formula]);
        let head = elaborator.terms.make_app(Op::Apply(self.state_predicate), &next_state);
        builder.add_implication(&component.name, &variables, body, head)
    }

    /// Returns the value of each variable of `state` after `updates`.
    fn apply_updates(
        &self,
        elaborator: &mut TextElaborator,
        state: &[Term],
        updates: &[(String, String)],
    ) -> ScriptResult<Vec<Term>> {
        let mut next_state = state.to_vec();
        let mut updated_indices = FxHashSet::default();
        for (name, value) in updates {
            let Some(&index) = self.state_indices.get(name.as_str()) else {
                let error = CommandError::UnknownStateVariable { name: name.clone() };
                return make_script_error(Offset::ZERO, error);
            };
            if !updated_indices.insert(index) {
                let error = CommandError::DuplicateUpdate { name: name.clone() };
                return make_script_error(Offset::ZERO, error);
            }
            next_state[index] = elaborator.elaborate_assigned_value(state[index], value)?;
        }
        Ok(next_state)
    }
}
