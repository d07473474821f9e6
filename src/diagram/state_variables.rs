//! Maps each predicate argument to a state variable.
//!
//! All predicates share one state vector. An argument that a clause copies from its body to its
//! head keeps its state variable, so the clause does not write that variable. The arguments of one
//! predicate have distinct state variables.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::chc::{ChcSystem, Clause, DependencyGraph};
use crate::term::{Sort, Term, TermStore};

/// A component of the state vector, with the term variables that represent it in events.
#[derive(Clone, Copy, Debug)]
pub struct StateVariable {
    pub current: Term,
    pub next: Term,
    /// An existential variable that replaces `current` when its value is unconstrained.
    pub havoc_variable: Term,
}

impl StateVariable {
    /// The number of terms that [`StateVariable::new`] creates.
    const TERM_COUNT: usize = 3;

    fn new(terms: &mut TermStore, sort: Sort) -> StateVariable {
        StateVariable {
            current: terms.make_fresh_variable(sort),
            next: terms.make_fresh_variable(sort),
            havoc_variable: terms.make_fresh_variable(sort),
        }
    }
}

/// The role of a term variable in an event. `Current` and `Next` hold a state variable index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableRole {
    Current(usize),
    Next(usize),
    /// Existentially quantified.
    Local,
}

/// The state variables of a system. Their terms have consecutive ids, from which
/// [`StateVariables::get_role`] computes a role without a table lookup.
#[derive(Clone, Debug)]
pub struct StateVariables {
    pub variables: Vec<StateVariable>,
    first_term_id: usize,
    /// The ids of the terms that have the role `Next` of the abstraction variable.
    abstraction_term_ids: Range<usize>,
}

impl StateVariables {
    /// Creates one state variable for each of `sorts`.
    pub(super) fn new(terms: &mut TermStore, sorts: &[Sort]) -> StateVariables {
        let first_term_id = terms.get_term_count();
        let variables = sorts.iter().map(|&sort| StateVariable::new(terms, sort)).collect();
        let state_variables =
            StateVariables { variables, first_term_id, abstraction_term_ids: 0..0 };
        for (index, variable) in state_variables.variables.iter().enumerate() {
            assert_eq!(
                [variable.current, variable.next, variable.havoc_variable]
                    .map(|term| state_variables.get_role(term)),
                [VariableRole::Current(index), VariableRole::Next(index), VariableRole::Local],
                "the term ids of state variable {index} must be consecutive"
            );
        }
        state_variables
    }

    /// Appends the abstraction variable. All terms with an id from `first_term_id` on must be
    /// variables, and get the role `Next` of the new state variable.
    pub fn add_abstraction_variable(&mut self, terms: &mut TermStore, first_term_id: usize) {
        assert!(self.abstraction_term_ids.is_empty(), "duplicate abstraction variable");
        assert!(
            terms.iter_terms_since(first_term_id).all(|term| terms.is_var(term)),
            "every term from id {first_term_id} on must be a variable"
        );
        self.variables.push(StateVariable::new(terms, Sort::BOOL));
        self.abstraction_term_ids = first_term_id..terms.get_term_count();
    }

    /// Returns [`VariableRole::Local`] unless `term` is a current-state or next-state variable.
    #[inline]
    pub fn get_role(&self, term: Term) -> VariableRole {
        let offset = term.index().wrapping_sub(self.first_term_id);
        let concrete_count =
            self.variables.len() - usize::from(!self.abstraction_term_ids.is_empty());
        match (offset / StateVariable::TERM_COUNT, offset % StateVariable::TERM_COUNT) {
            (index, 0) if index < concrete_count => VariableRole::Current(index),
            (index, 1) if index < concrete_count => VariableRole::Next(index),
            _ if self.abstraction_term_ids.contains(&term.index()) => {
                VariableRole::Next(concrete_count)
            }
            _ => VariableRole::Local,
        }
    }

    /// Returns the indices of the state variables whose current values occur in `formula`.
    pub fn collect_read_variables(&self, terms: &TermStore, formula: Term) -> Vec<usize> {
        let get_read_index = |variable| match self.get_role(variable) {
            VariableRole::Current(index) => Some(index),
            _ => None,
        };
        terms.collect_variables(&[formula]).into_iter().filter_map(get_read_index).collect()
    }

    /// Returns the sorted indices of the state variables that occur in `formula`.
    pub fn collect_support(&self, terms: &TermStore, formula: Term) -> Vec<usize> {
        let get_index = |variable| match self.get_role(variable) {
            VariableRole::Current(index) | VariableRole::Next(index) => Some(index),
            VariableRole::Local => None,
        };
        let mut support: Vec<usize> =
            terms.collect_variables(&[formula]).into_iter().filter_map(get_index).collect();
        debug_assert!(support.is_sorted(), "term order must agree with state variable order");
        support.dedup();
        support
    }
}

/// Returns the sort of each state variable and, for each predicate of `system`, the state variable
/// index of each argument. The entry is `None` for a predicate that is unreachable from the facts.
pub fn assign_state_variables(
    terms: &TermStore,
    system: &ChcSystem,
    graph: &DependencyGraph,
) -> (Vec<Sort>, Vec<Option<Vec<usize>>>) {
    let mut sorts = Vec::new();
    let mut variables_by_predicate: Vec<Option<Vec<usize>>> = vec![None; system.predicates.len()];
    let mut pending: VecDeque<&Clause> =
        system.clauses.iter().filter(|clause| clause.body.is_empty()).collect();
    while let Some(clause) = pending.pop_front() {
        let Some(head) = &clause.head else { continue };
        if variables_by_predicate[graph.get_predicate_index(head.predicate)].is_some() {
            continue;
        }
        let body_variables = clause.body.iter().flat_map(|atom| {
            let variables =
                variables_by_predicate[graph.get_predicate_index(atom.predicate)].iter().flatten();
            atom.args.iter().copied().zip(variables.copied())
        });
        let variables =
            assign_argument_variables(terms, &head.args, &body_variables.collect(), &mut sorts);
        variables_by_predicate[graph.get_predicate_index(head.predicate)] = Some(variables);
        pending.extend(
            graph.get_using_clauses(head.predicate).iter().map(|&clause| &system.clauses[clause]),
        );
    }
    (sorts, variables_by_predicate)
}

/// Returns a distinct state variable for each of `args`. In order of preference, it is the variable
/// of an equal body argument, that of a body argument that occurs in the argument, an unused
/// variable of the same sort, or a new variable, whose sort is appended to `sorts`.
fn assign_argument_variables(
    terms: &TermStore,
    args: &[Term],
    body_variables: &FxHashMap<Term, usize>,
    sorts: &mut Vec<Sort>,
) -> Vec<usize> {
    let mut used_variables = FxHashSet::default();
    let mut assignments: Vec<Option<usize>> = args
        .iter()
        .map(|arg| {
            body_variables.get(arg).copied().filter(|&variable| used_variables.insert(variable))
        })
        .collect();
    for (variable, &arg) in
        assignments.iter_mut().zip(args).filter(|(variable, _)| variable.is_none())
    {
        let mut inputs = terms
            .collect_variables(&[arg])
            .into_iter()
            .filter_map(|input| body_variables.get(&input).copied());
        *variable = inputs
            .find(|&input| sorts[input] == terms.get_sort(arg) && used_variables.insert(input));
    }
    let mut unused_by_sort: FxHashMap<Sort, Vec<usize>> = FxHashMap::default();
    for variable in (0..sorts.len()).rev().filter(|variable| !used_variables.contains(variable)) {
        unused_by_sort.entry(sorts[variable]).or_default().push(variable);
    }
    let complete_assignment = |(variable, &arg): (Option<usize>, &Term)| {
        variable.or_else(|| unused_by_sort.get_mut(&terms.get_sort(arg))?.pop()).unwrap_or_else(
            || {
                sorts.push(terms.get_sort(arg));
                sorts.len() - 1
            },
        )
    };
    assignments.into_iter().zip(args).map(complete_assignment).collect()
}
