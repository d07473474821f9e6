//! The conditions that `rule` and `query` add to Horn clauses: each premise is a relation or is
//! derived, each goal is positive, and no verdict depends on the recursion bound of a rule.

use std::cell::LazyCell;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::chc::{ChcSystem, Clause, Derivation};
use crate::error::{SolveError, UnknownReason};
use crate::position::Position;
use crate::problem::Problem;
use crate::syntax::ast::Offset;
use crate::syntax::{CommandError, ScriptError, ScriptResult, make_script_error};
use crate::term::{FunctionId, Relocation, TermStore};

/// Z3's default recursion bound.
pub const UNBOUNDED: u32 = u32::MAX;

/// An error whose position remains valid after the reader has released the text of its command.
pub struct PositionedError {
    pub position: Position,
    pub cause: ErrorCause,
}

#[derive(Debug, thiserror::Error)]
pub enum ErrorCause {
    /// The error of the current command.
    #[error("{0}")]
    Command(ScriptError),
    /// The error of an earlier rule, which a check detects.
    #[error(transparent)]
    Rule(Box<CommandError>),
}

#[derive(Default)]
pub struct RuleIndex {
    /// The predicates from `declare-rel`, which are empty unless a clause derives them.
    relations: FxHashSet<FunctionId>,
    /// The other predicates in the bodies of rules, each with the position of its rule.
    premises: Vec<(FunctionId, Position)>,
    /// The heads of rules and assertions that simplified to `true`, and so have no clause.
    vacuous_heads: Vec<FunctionId>,
    bounded_rules: Vec<BoundedRule>,
}

struct BoundedRule {
    clause_range: Range<usize>,
    bound: u32,
    position: Position,
}

/// The lengths of the lists of a [`RuleIndex`] when a scope was opened.
#[derive(Clone, Copy, Default)]
pub struct RuleCheckpoint {
    premise_count: usize,
    vacuous_head_count: usize,
    bounded_rule_count: usize,
}

impl RuleIndex {
    /// Records whether `function` is a relation. It must be called for every declared function,
    /// since a `pop` frees identifiers for reuse.
    pub(super) fn add_function(&mut self, function: FunctionId, is_relation: bool) {
        if is_relation {
            self.relations.insert(function);
        } else {
            self.relations.remove(&function);
        }
    }

    /// Records the rule at `position`, whose clauses are those of `system` in `clause_range`.
    pub(super) fn add_rule(
        &mut self,
        system: &ChcSystem,
        clause_range: Range<usize>,
        bound: u32,
        position: Position,
    ) {
        let atoms = system.clauses[clause_range.clone()].iter().flat_map(|clause| &clause.body);
        let premises = atoms.filter(|atom| !self.relations.contains(&atom.predicate));
        self.premises.extend(premises.map(|atom| (atom.predicate, position)));
        if bound != UNBOUNDED {
            self.bounded_rules.push(BoundedRule { clause_range, bound, position });
        }
    }

    pub(super) fn add_vacuous_heads(&mut self, heads: Vec<FunctionId>) {
        self.vacuous_heads.extend(heads);
    }

    pub(super) fn create_checkpoint(&self) -> RuleCheckpoint {
        RuleCheckpoint {
            premise_count: self.premises.len(),
            vacuous_head_count: self.vacuous_heads.len(),
            bounded_rule_count: self.bounded_rules.len(),
        }
    }

    pub(super) fn restore_checkpoint(&mut self, checkpoint: RuleCheckpoint) {
        self.premises.truncate(checkpoint.premise_count);
        self.vacuous_heads.truncate(checkpoint.vacuous_head_count);
        self.bounded_rules.truncate(checkpoint.bounded_rule_count);
    }

    /// Applies the `relocation` of a garbage collection. The index must contain no rule.
    pub(super) fn relocate_relations(&mut self, relocation: &Relocation) {
        self.relations = relocation.relocate_functions(&self.relations);
    }

    /// Fails at the first rule with a premise that is neither a relation nor derived by a clause of
    /// `problem`.
    pub fn check_premises(&self, problem: &Problem) -> Result<(), PositionedError> {
        let derived_predicates = LazyCell::new(|| self.collect_derived_predicates(&problem.system));
        match self.premises.iter().find(|(predicate, _)| !derived_predicates.contains(predicate)) {
            Some(&(predicate, position)) => Err(PositionedError {
                position,
                cause: ErrorCause::Rule(Box::new(make_underived_error(
                    &problem.terms,
                    predicate,
                    "rule",
                ))),
            }),
            None => Ok(()),
        }
    }

    /// Checks `goal_clauses`, the negated goal of the `query` at `offset`, against `problem`.
    pub(super) fn check_goal(
        &self,
        problem: &Problem,
        goal_clauses: &[Clause],
        offset: Offset,
    ) -> ScriptResult<()> {
        // A relation that is negated in the goal is a head here, and would gain facts.
        if let Some(head) = goal_clauses.iter().find_map(|clause| clause.head.as_ref()) {
            let name = problem.terms.get_function(head.predicate).name.clone();
            return make_script_error(offset, CommandError::NegatedRelation { name });
        }
        let derived_predicates = LazyCell::new(|| self.collect_derived_predicates(&problem.system));
        for atom in goal_clauses.iter().flat_map(|clause| &clause.body) {
            let predicate = atom.predicate;
            if !self.relations.contains(&predicate) && !derived_predicates.contains(&predicate) {
                let error = make_underived_error(&problem.terms, predicate, "query");
                return make_script_error(offset, error);
            }
        }
        Ok(())
    }

    /// If a rule has a bound, returns the unknown reason for a result that depends on all
    /// derivable facts.
    pub fn find_bound(&self) -> Option<SolveError> {
        let &BoundedRule { bound, position, .. } = self.bounded_rules.first()?;
        Some(SolveError::from(UnknownReason::RuleBound { position, bound }))
    }

    /// Returns an unknown reason if `derivation` applies a rule more often than its bound allows.
    pub fn find_exceeded_bound(&self, derivation: &Derivation) -> Option<SolveError> {
        let mut use_counts = vec![0_i64; self.bounded_rules.last()?.clause_range.end];
        for (step_index, step) in derivation.steps.iter().enumerate() {
            if let Some(use_count) = use_counts.get_mut(step.clause_index) {
                let iteration_count = derivation
                    .find_enclosing_loop(step_index)
                    .map_or(1, |enclosing_loop| enclosing_loop.iteration_count);
                *use_count = use_count.saturating_add(iteration_count);
            }
        }
        for &BoundedRule { ref clause_range, bound, position } in &self.bounded_rules {
            let use_count =
                use_counts[clause_range.clone()].iter().copied().fold(0, i64::saturating_add);
            if use_count > i64::from(bound) {
                return Some(
                    UnknownReason::RuleBoundExceeded { position, bound, use_count }.into(),
                );
            }
        }
        None
    }

    fn collect_derived_predicates(&self, system: &ChcSystem) -> FxHashSet<FunctionId> {
        let heads = system.clauses.iter().filter_map(|clause| clause.head.as_ref());
        heads.map(|head| head.predicate).chain(self.vacuous_heads.iter().copied()).collect()
    }
}

fn make_underived_error(
    terms: &TermStore,
    predicate: FunctionId,
    command_name: &'static str,
) -> CommandError {
    let name = terms.get_function(predicate).name.clone();
    CommandError::UnderivedPremise { command_name, name }
}
