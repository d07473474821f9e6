//! Disjunctive partitioning of a transition formula into events that each write few variables.
//!
//! A disjunction that constrains most next-state variables is split into its disjuncts. Guarded
//! implications and `ite`s are split on their most frequent guard, such as a program counter or a
//! scheduler input. In each case, frame conditions `x' = x` become top-level conjuncts and are
//! removed. The union of the partitions is equivalent to the original transition.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::state_variables::{StateVariables, VariableRole};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Op, Substitution, Term, TermStore};

/// The event count per clause at which splitting stops. The last split may exceed it.
const MAX_EVENTS_PER_CLAUSE: usize = 4096;

#[derive(Clone, Debug)]
pub struct PartialTransition {
    pub formula: Term,
    /// Sorted indices. Every other state variable keeps its value.
    pub written_variables: Vec<usize>,
}

/// Returns partial transitions whose union is `transition`.
pub fn partition_transition(
    cx: &mut Context,
    state_variables: &StateVariables,
    transition: PartialTransition,
) -> SolveResult<Vec<PartialTransition>> {
    let mut partitioner = TransitionPartitioner { cx, state_variables };
    let mut pending = VecDeque::from([
        partitioner.simplify_transition(transition.formula, &transition.written_variables)?
    ]);
    let mut partitions = Vec::new();
    while let Some(transition) = pending.pop_front() {
        let is_below_limit = partitions.len() + pending.len() < MAX_EVENTS_PER_CLAUSE;
        let cases = if is_below_limit { partitioner.split_into_cases(&transition)? } else { None };
        match cases {
            Some(cases) => pending.extend(cases),
            None if transition.formula == Term::FALSE => {}
            None => partitions.push(transition),
        }
    }
    Ok(partitions)
}

/// The occurrences of one guard in the updates of a transition.
#[derive(Default)]
struct GuardUsage {
    update_count: usize,
    conditions: FxHashSet<Term>,
}

struct TransitionPartitioner<'a> {
    cx: &'a mut Context,
    state_variables: &'a StateVariables,
}

impl TransitionPartitioner<'_> {
    /// Removes frame conditions, eliminates defined local variables and propagates constants in
    /// `formula`, up to a fixed point.
    fn simplify_transition(
        &mut self,
        mut formula: Term,
        written_variables: &[usize],
    ) -> SolveResult<PartialTransition> {
        let mut is_unchanged = vec![false; self.state_variables.variables.len()];
        loop {
            let terms = &mut self.cx.terms;
            let term_count = terms.get_term_count();
            let mut conjuncts = terms.collect_conjuncts(formula);
            self.cx.budget.charge_ticks(20 + conjuncts.len() as u64)?;
            conjuncts.retain(|&conjunct| {
                let Some(index) = match_frame_condition(terms, self.state_variables, conjunct)
                else {
                    return true;
                };
                is_unchanged[index] = true;
                false
            });
            let variables = terms.collect_variables(&conjuncts);
            self.cx.budget.charge_ticks(10 * variables.len() as u64)?;
            let next_to_current = variables.iter().filter_map(|&variable| {
                match self.state_variables.get_role(variable) {
                    VariableRole::Next(index) if is_unchanged[index] => {
                        Some((variable, self.state_variables.variables[index].current))
                    }
                    _ => None,
                }
            });
            let without_frames = terms.make_and(&conjuncts);
            let substituted =
                substitute_free_variables(terms, &mut next_to_current.collect(), without_frames);
            let is_local =
                |variable| self.state_variables.get_role(variable) == VariableRole::Local;
            let without_locals = if variables.iter().any(|&variable| is_local(variable)) {
                terms.eliminate_defined_variables(substituted, is_local).0
            } else {
                substituted
            };
            formula = propagate_constants(terms, self.state_variables, without_locals);
            self.cx.budget.charge_ticks(10 * (terms.get_term_count() - term_count) as u64)?;
            if formula == without_frames {
                return Ok(PartialTransition {
                    formula,
                    written_variables: written_variables
                        .iter()
                        .copied()
                        .filter(|&index| !is_unchanged[index])
                        .collect(),
                });
            }
        }
    }

    /// Returns the cases of `transition`, or `None` if no split is profitable.
    fn split_into_cases(
        &mut self,
        transition: &PartialTransition,
    ) -> SolveResult<Option<Vec<PartialTransition>>> {
        let terms = &mut self.cx.terms;
        let state_variables = self.state_variables;
        let mut conjuncts = terms.collect_conjuncts(transition.formula);
        conjuncts.retain(|&conjunct| match_constant_assignment(terms, conjunct).is_none());
        let count_next_variables = |conjunct| {
            let variables = terms.collect_variables(&[conjunct]).into_iter();
            variables
                .filter(|&variable| {
                    matches!(state_variables.get_role(variable), VariableRole::Next(_))
                })
                .count()
        };
        let disjunction = match conjuncts[..] {
            [] => return Ok(None),
            // Splitting a disjunctive guard is profitable only in a query.
            [conjunct]
                if is_disjunction(terms, conjunct)
                    && (transition.written_variables.is_empty()
                        || count_next_variables(conjunct) > 0) =>
            {
                Some(conjunct)
            }
            _ if !conjuncts.iter().any(|&conjunct| {
                has_potential_frame_condition(terms, state_variables, conjunct)
            }) =>
            {
                return Ok(None);
            }
            _ => {
                conjuncts.retain(|&conjunct| count_next_variables(conjunct) > 0);
                let is_dominant_disjunction = |&&conjunct: &&Term| {
                    is_disjunction(terms, conjunct)
                        && 2 * count_next_variables(conjunct) > transition.written_variables.len()
                };
                let dominant_disjunctions: Vec<&Term> =
                    conjuncts.iter().filter(is_dominant_disjunction).take(2).collect();
                (dominant_disjunctions.len() == 1).then(|| *dominant_disjunctions[0])
            }
        };
        let Some(disjunction) = disjunction else {
            return self.split_on_guard(transition, &conjuncts);
        };
        let cases = terms.split_on_cases(transition.formula, |_, conjunct| conjunct == disjunction);
        cases
            .map(|cases| {
                cases
                    .into_iter()
                    .map(|case| self.simplify_transition(case, &transition.written_variables))
                    .collect()
            })
            .transpose()
    }

    /// Splits `transition` on the most frequent guard of `updates`, its conjuncts that contain
    /// next-state variables. Returns `None` if the split is not profitable.
    fn split_on_guard(
        &mut self,
        transition: &PartialTransition,
        updates: &[Term],
    ) -> SolveResult<Option<Vec<PartialTransition>>> {
        // The conditions `x = 1`, `x = 2`, … count as one guard, `x`.
        let mut guards: BTreeMap<Term, GuardUsage> = BTreeMap::new();
        for &update in updates {
            let terms = &self.cx.terms;
            let mut counted_guards = FxHashSet::default();
            let conditions = collect_branch_conditions(terms, self.state_variables, update);
            self.cx.budget.charge_ticks(20 * conditions.len() as u64)?;
            for condition in conditions {
                let guard = match_constant_assignment(terms, condition)
                    .map_or(condition, |(variable, _)| variable);
                let usage = guards.entry(guard).or_default();
                usage.update_count += usize::from(counted_guards.insert(guard));
                usage.conditions.insert(condition);
            }
        }
        let best_guard =
            guards.into_values().max_by_key(|usage| (usage.update_count, usage.conditions.len()));
        let Some(GuardUsage { update_count, conditions }) =
            best_guard.filter(|_| updates.len() > 1)
        else {
            return Ok(None);
        };
        let mut conditions = Vec::from_iter(conditions);
        conditions.sort_unstable();

        let mut cases = Vec::new();
        for &condition in &conditions {
            let case = self.assume_conditions(transition, &[condition], true)?;
            let is_local = 2 * case.written_variables.len() <= transition.written_variables.len();
            if cases.is_empty()
                && !is_local
                && (update_count < 2 || 2 * update_count <= updates.len())
            {
                return Ok(None);
            }
            cases.push(case);
        }
        cases.push(self.assume_conditions(transition, &conditions, false)?);
        // A case equal to `transition` would be split again, without termination.
        Ok(cases.iter().all(|case| case.formula != transition.formula).then_some(cases))
    }

    /// Returns `transition` restricted to the case where each of `conditions` equals `polarity`.
    fn assume_conditions(
        &mut self,
        transition: &PartialTransition,
        conditions: &[Term],
        polarity: bool,
    ) -> SolveResult<PartialTransition> {
        let terms = &mut self.cx.terms;
        let mut conjuncts: Vec<Term> =
            conditions.iter().map(|&condition| terms.make_literal(condition, polarity)).collect();
        let mut substitution: Substitution =
            conditions.iter().map(|&condition| (condition, polarity.into())).collect();
        if terms.has_quantifier(transition.formula) {
            // Skip quantified conjuncts: substitution would rename their bound variables, and an
            // unchanged case must equal `transition`.
            for conjunct in terms.collect_conjuncts(transition.formula) {
                let is_quantified = terms.has_quantifier(conjunct);
                conjuncts.push(if is_quantified {
                    conjunct
                } else {
                    substitution.apply_to_term(terms, conjunct)
                });
            }
        } else {
            conjuncts.push(substitution.apply_to_term(terms, transition.formula));
        }
        let formula = terms.make_and(&conjuncts);
        self.simplify_transition(formula, &transition.written_variables)
    }
}

/// Returns the index of `x` if `conjunct` is the frame condition `x' = x`.
fn match_frame_condition(
    terms: &TermStore,
    state_variables: &StateVariables,
    conjunct: Term,
) -> Option<usize> {
    let (Op::Eq, &[left, right]) = (terms.get_op(conjunct), terms.get_args(conjunct)) else {
        return None;
    };
    match state_variables.get_role(left) {
        VariableRole::Current(index) if state_variables.variables[index].next == right => {
            Some(index)
        }
        _ => None,
    }
}

/// Returns `(variable, value)` if `conjunct` is a Boolean literal or `variable = value`.
pub fn match_constant_assignment(terms: &TermStore, conjunct: Term) -> Option<(Term, Term)> {
    let (atom, polarity) = terms.split_literal(conjunct);
    match (terms.get_op(atom), terms.get_args(atom)) {
        (Op::Var(_), _) => Some((atom, polarity.into())),
        (Op::Eq, &[left, right]) if polarity && terms.is_var(left) && terms.is_value(right) => {
            Some((left, right))
        }
        _ => None,
    }
}

/// Substitutes the constant assignments of `formula` into its other conjuncts. Rewrites `x = 1 ∧ x'
/// = 1` to `x = 1 ∧ x' = x`.
fn propagate_constants(
    terms: &mut TermStore,
    state_variables: &StateVariables,
    formula: Term,
) -> Term {
    let mut values = Substitution::default();
    let (mut assignments, other_conjuncts): (Vec<Term>, Vec<Term>) = terms
        .collect_conjuncts(formula)
        .into_iter()
        .partition(|&conjunct| match match_constant_assignment(terms, conjunct) {
            Some((variable, value)) if values.get(variable).is_none() => {
                values.bind_variable(variable, value);
                true
            }
            _ => false,
        });
    for conjunct in &mut assignments {
        if let Some((next, value)) = match_constant_assignment(terms, *conjunct)
            && let VariableRole::Next(index) = state_variables.get_role(next)
            && values.get(state_variables.variables[index].current) == Some(value)
        {
            *conjunct = terms.make_eq(state_variables.variables[index].current, next);
        }
    }
    assignments.extend(
        other_conjuncts
            .into_iter()
            .map(|other| substitute_free_variables(terms, &mut values, other)),
    );
    terms.make_and(&assignments)
}

/// Applies `substitution`, but returns `formula` itself if none of its free variables is mapped.
/// [`Substitution::apply_to_term`] renames bound variables on every call, so iterating it has no
/// fixed point.
fn substitute_free_variables(
    terms: &mut TermStore,
    substitution: &mut Substitution,
    formula: Term,
) -> Term {
    let is_unmapped = |&variable: &Term| substitution.get(variable).is_none();
    if terms.has_quantifier(formula) && terms.collect_variables(&[formula]).iter().all(is_unmapped)
    {
        return formula;
    }
    substitution.apply_to_term(terms, formula)
}

fn is_disjunction(terms: &TermStore, formula: Term) -> bool {
    let (atom, polarity) = terms.split_literal(formula);
    matches!((terms.get_op(atom), polarity), (Op::Or, true) | (Op::And, false) | (Op::Ite, _))
}

/// Returns whether some case of `formula` may simplify to a frame condition `x' = x`.
fn has_potential_frame_condition(
    terms: &TermStore,
    state_variables: &StateVariables,
    formula: Term,
) -> bool {
    let may_preserve_value = |side: Term, other: Term| match state_variables.get_role(side) {
        VariableRole::Next(index) => {
            terms.get_op(other) != Op::Add
                && terms.contains_subterm(other, state_variables.variables[index].current)
        }
        _ => false,
    };
    let mut has_candidate = false;
    terms.visit_subterms(&[formula], |term| {
        if let (Op::Eq, &[left, right]) = (terms.get_op(term), terms.get_args(term)) {
            has_candidate |= may_preserve_value(left, right) || may_preserve_value(right, left);
        }
        !has_candidate
    });
    has_candidate
}

/// Returns the branch conditions of `update` that contain only current-state and local variables.
fn collect_branch_conditions(
    terms: &TermStore,
    state_variables: &StateVariables,
    update: Term,
) -> Vec<Term> {
    // A condition is not substituted under a quantifier, so each case would be split on it again.
    if terms.has_quantifier(update) {
        return Vec::new();
    }
    let mut next_state_terms = FxHashSet::default();
    let mut conditions = Vec::new();
    for term in terms.collect_subterms(&[update]) {
        let args = terms.get_args(term);
        if matches!(state_variables.get_role(term), VariableRole::Next(_))
            || args.iter().any(|arg| next_state_terms.contains(arg))
        {
            next_state_terms.insert(term);
        }
        let is_connective = |&condition: &Term| matches!(terms.get_op(condition), Op::And | Op::Or);
        match terms.get_op(term) {
            Op::Ite => conditions.push(args[0]),
            Op::And | Op::Or => {
                conditions.extend(
                    args.iter()
                        .map(|&arg| terms.split_literal(arg).0)
                        .filter(|condition| !is_connective(condition)),
                );
            }
            _ => {}
        }
    }
    conditions.retain(|condition| {
        !next_state_terms.contains(condition) && terms.has_variable(*condition)
    });
    conditions
}
