//! The SMT-LIB assertion stack, which builds a [`Problem`] from declarations and assertions.
//!
//! Invariants: a command that fails changes nothing. The terms of a check's assumptions are the
//! newest in the store, and are retracted before any other term is created.

use std::ops::Range;
use std::sync::Arc;

use super::command_loop::RawCommand;
use super::rules::{RuleCheckpoint, RuleIndex, UNBOUNDED};
use crate::chc::{ChcSystem, Clause, clausify_assertion};
use crate::problem::{ClauseName, Problem};
use crate::syntax::ast::{Command, Expr, Form, Offset, RuleOptions, SpannedExpr};
use crate::syntax::{
    CommandError, Elaborator, FormulaKind, Scope, ScopeCheckpoint, ScriptResult, SourceBuffer,
    make_script_error,
};
use crate::term::{QuotedSymbol, Sort, Term, TermStore};

/// `reset-assertions` collects garbage once the term count exceeds twice the live count by this.
const MIN_GARBAGE_TERM_COUNT: usize = 512;

/// The name under which an unsat core lists the clauses of an assertion or an assumption.
#[derive(Clone)]
pub struct AssertionLabel {
    pub name: String,
    pub clause_range: Range<usize>,
}

#[derive(Default)]
pub struct AssertionStack {
    pub scope: Scope,
    /// Its predicate list is updated only when a clone is returned.
    problem: Problem,
    /// The labels of the `:named` assertions.
    pub labels: Vec<AssertionLabel>,
    pub rules: RuleIndex,
    frames: Vec<ScopeFrame>,
    /// The checkpoint before the last check's assumptions, until they are retracted.
    assumption_checkpoint: Option<ScopeCheckpoint>,
    /// The term count after the last garbage collection.
    live_term_count: usize,
}

/// The state before a `(push level_count)`.
struct ScopeFrame {
    level_count: u32,
    scope_checkpoint: ScopeCheckpoint,
    rule_checkpoint: RuleCheckpoint,
    clause_count: usize,
    label_count: usize,
}

impl AssertionStack {
    pub fn get_terms(&self) -> &TermStore {
        &self.problem.terms
    }

    /// Executes `command`, which must be a declaration or an assertion.
    pub fn add_command(&mut self, raw_command: &RawCommand, command: &Command) -> ScriptResult<()> {
        let source = raw_command.source;
        let result = match command {
            Command::Assert(expr, rule_options) => {
                self.add_assertion(raw_command, expr, *rule_options)
            }
            _ => self.run_elaborator(source, |elaborator| {
                elaborate_declaration(elaborator, command, raw_command.span.start)
            }),
        };
        if let Err(error) = result {
            self.run_elaborator(source, |elaborator| elaborator.declare_dependent(command, error))?;
        }
        if let Command::DeclareFun(name, ..) | Command::DeclareRel(name, _) = command
            && let Some(function) = self.scope.get_functions_named(name.symbol).last()
        {
            self.rules.add_function(function, matches!(command, Command::DeclareRel(..)));
        }
        Ok(())
    }

    /// Adds the clauses of `expr`. `rule_options` is `Some` if the command is a `rule`.
    fn add_assertion(
        &mut self,
        raw_command: &RawCommand,
        expr: &Expr,
        rule_options: Option<RuleOptions>,
    ) -> ScriptResult<()> {
        let source = raw_command.source;
        let bound = match rule_options.and_then(|options| options.bound) {
            Some(numeral) => source.parse_numeral(numeral)?,
            None => UNBOUNDED,
        };
        let mut vacuous_heads = Vec::new();
        let clauses = self.run_elaborator(source, |elaborator| {
            let formula = elaborator.elaborate_closed_formula(expr)?;
            let offset = raw_command.span.start;
            let clauses = clausify_formula(
                source,
                elaborator.terms,
                formula,
                offset,
                FormulaKind::Assertion,
            )?;
            if clauses.is_empty() {
                vacuous_heads = elaborator.find_written_heads(expr);
            }
            Ok(clauses)
        })?;
        let position = raw_command.get_start_position();
        let label = match rule_options.and_then(|options| options.name) {
            Some(rule_name) => Some(source.get_name(rule_name.symbol).clone()),
            None => find_assertion_label(source, expr).map(Arc::from),
        };
        let clause_range =
            self.problem.add_clauses(clauses, ClauseName { label, line: position.line });
        if rule_options.is_some() {
            self.rules.add_rule(&self.problem.system, clause_range.clone(), bound, position);
        }
        self.rules.add_vacuous_heads(vacuous_heads);
        if let Some(name) = source.find_label(expr) {
            self.labels.push(AssertionLabel { name: QuotedSymbol(name).to_string(), clause_range });
        }
        Ok(())
    }

    /// Returns the result of `elaborate`. If that is an error, its terms and declarations are undone.
    pub fn run_elaborator<T>(
        &mut self,
        source: &SourceBuffer,
        elaborate: impl FnOnce(&mut Elaborator) -> ScriptResult<T>,
    ) -> ScriptResult<T> {
        self.retract_assumptions();
        let terms = Arc::make_mut(&mut self.problem.terms);
        let checkpoint = self.scope.create_checkpoint(terms);
        let result = elaborate(&mut Elaborator::new(source, &mut self.scope, terms));
        if result.is_err() {
            self.scope.restore_checkpoint(terms, checkpoint);
        }
        result
    }

    /// Like [`Self::run_elaborator`], but the terms and `:named` labels that `elaborate` creates
    /// are retracted by the next command that changes the stack or builds a problem.
    fn run_temporary_elaborator<T>(
        &mut self,
        source: &SourceBuffer,
        elaborate: impl FnOnce(&mut Elaborator) -> ScriptResult<T>,
    ) -> ScriptResult<T> {
        let checkpoint = self.assumption_checkpoint.take();
        let checkpoint = checkpoint.unwrap_or_else(|| self.create_checkpoint());
        let result = self.run_elaborator(source, elaborate);
        self.assumption_checkpoint = Some(checkpoint);
        result
    }

    /// Frees the terms of the last check's assumptions, which every later check would copy. It must
    /// precede any change to the scope or the terms. A check result has its own term store.
    fn retract_assumptions(&mut self) {
        if let Some(checkpoint) = self.assumption_checkpoint.take() {
            self.restore_checkpoint(checkpoint);
        }
    }

    /// Returns a checkpoint of the declarations and the terms.
    pub fn create_checkpoint(&self) -> ScopeCheckpoint {
        self.scope.create_checkpoint(&self.problem.terms)
    }

    /// Discards the declarations and the terms after `checkpoint`. No clause may refer to them.
    pub fn restore_checkpoint(&mut self, checkpoint: ScopeCheckpoint) {
        self.scope.restore_checkpoint(Arc::make_mut(&mut self.problem.terms), checkpoint);
    }

    /// Returns the asserted clauses, with every declared predicate.
    pub fn build_problem(&mut self) -> Problem {
        self.retract_assumptions();
        self.update_predicates();
        self.add_shadowed_predicates(self.problem.clone())
    }

    /// Returns the problem of the check `command`, which includes the clauses of its assumptions
    /// or of its negated goal, and a label for each assumption or for the goal.
    pub fn build_check_problem(
        &mut self,
        raw_command: &RawCommand,
        command: &Command,
    ) -> ScriptResult<(Problem, Vec<AssertionLabel>)> {
        self.retract_assumptions();
        self.update_predicates();
        let source = raw_command.source;
        let mut assumptions = Vec::new();
        match *command {
            Command::CheckSat(exprs) => {
                for SpannedExpr { span, expr } in exprs {
                    let clauses = self.clausify_assumption(source, expr)?;
                    assumptions.push((source.get_text(*span), clauses));
                }
            }
            Command::Query(goal, _) => assumptions.push(("", self.clausify_goal(source, &goal)?)),
            _ => {}
        }
        let mut problem = self.problem.clone();
        let mut labels = Vec::with_capacity(assumptions.len());
        if !assumptions.is_empty() {
            let line = raw_command.get_start_position().line;
            for (name, clauses) in assumptions {
                let clause_range = problem.add_clauses(clauses, ClauseName { label: None, line });
                labels.push(AssertionLabel { name: name.into(), clause_range });
            }
        }
        Ok((self.add_shadowed_predicates(problem), labels))
    }

    fn clausify_assumption(
        &mut self,
        source: &SourceBuffer,
        expr: &Expr,
    ) -> ScriptResult<Vec<Clause>> {
        self.run_temporary_elaborator(source, |elaborator| {
            let formula = elaborator.elaborate_closed_formula(expr)?;
            clausify_formula(
                source,
                elaborator.terms,
                formula,
                expr.get_offset(),
                FormulaKind::Assumption,
            )
        })
    }

    /// Returns the clauses of the negation of `goal`.
    fn clausify_goal(&mut self, source: &SourceBuffer, goal: &Expr) -> ScriptResult<Vec<Clause>> {
        let offset = goal.get_offset();
        let clauses = self.run_temporary_elaborator(source, |elaborator| {
            let formula = elaborator.elaborate_negated_query(goal)?;
            clausify_formula(source, elaborator.terms, formula, offset, FormulaKind::NegatedQuery)
        })?;
        self.rules.check_goal(&self.problem, &clauses, offset)?;
        Ok(clauses)
    }

    fn update_predicates(&mut self) {
        let terms = self.get_terms();
        let mut predicates = self.scope.collect_visible_functions(terms);
        predicates.retain(|&function| terms.get_function(function).result_sort == Sort::BOOL);
        if self.problem.system.predicates != predicates {
            Arc::make_mut(&mut self.problem.system).predicates = predicates;
        }
    }

    /// Adds the predicates that occur in the clauses of `problem` but whose names were redeclared.
    fn add_shadowed_predicates(&self, mut problem: Problem) -> Problem {
        if self.scope.has_shadowed_functions() {
            let ChcSystem { predicates, clauses } = Arc::make_mut(&mut problem.system);
            predicates
                .extend(clauses.iter().flat_map(Clause::iter_atoms).map(|atom| atom.predicate));
            predicates.sort_unstable();
            predicates.dedup();
        }
        problem
    }

    /// Returns the number of open scopes.
    pub fn get_scope_depth(&self) -> u64 {
        self.frames.iter().map(|frame| u64::from(frame.level_count)).sum()
    }

    /// Returns the number of frames. The scopes that one `push` opens share a frame.
    pub fn get_frame_count(&self) -> usize {
        self.frames.len()
    }

    /// Opens `level_count` scopes.
    pub fn push_scopes(&mut self, level_count: u32) {
        self.retract_assumptions();
        if level_count > 0 {
            self.frames.push(ScopeFrame {
                level_count,
                scope_checkpoint: self.create_checkpoint(),
                rule_checkpoint: self.rules.create_checkpoint(),
                clause_count: self.problem.get_clause_count(),
                label_count: self.labels.len(),
            });
        }
    }

    /// Closes `level_count` scopes, or fails at `offset` if fewer are open. Returns the number of
    /// unaffected frames. A frame that loses only some of its scopes is closed and opened again.
    pub fn pop_scopes(
        &mut self,
        offset: Offset,
        mut level_count: u32,
        keeps_declarations: bool,
    ) -> ScriptResult<usize> {
        let mut open_count = 0;
        let is_outermost_affected = |frame: &ScopeFrame| {
            open_count += u64::from(frame.level_count);
            open_count >= level_count.into()
        };
        if level_count > 0 && !self.frames.iter().rev().any(is_outermost_affected) {
            return make_script_error(
                offset,
                CommandError::ScopeUnderflow { level_count, open_count },
            );
        }
        let mut unaffected_count = self.frames.len();
        while let Some(frame) = self.frames.pop_if(|_| level_count > 0) {
            unaffected_count -= 1;
            self.close_frame(&frame, keeps_declarations);
            self.push_scopes(frame.level_count.saturating_sub(level_count));
            level_count = level_count.saturating_sub(frame.level_count);
        }
        Ok(unaffected_count)
    }

    /// Closes every scope and removes every clause. The outermost declarations remain valid until
    /// their names are redeclared.
    pub fn reset_assertions(&mut self, keeps_declarations: bool) {
        self.retract_assumptions();
        if let Some(outermost_frame) = std::mem::take(&mut self.frames).first() {
            self.close_frame(outermost_frame, keeps_declarations);
        }
        self.problem.system = Arc::default();
        self.problem.clause_names = Arc::default();
        self.labels = Vec::new();
        self.rules.restore_checkpoint(RuleCheckpoint::default());
        self.scope.allow_redeclaration();
        if self.get_terms().get_term_count() > 2 * self.live_term_count + MIN_GARBAGE_TERM_COUNT {
            let (terms, relocation) = self.scope.collect_garbage(&self.problem.terms);
            self.rules.relocate_relations(&relocation);
            self.live_term_count = terms.get_term_count();
            self.problem.terms = Arc::new(terms);
        }
    }

    fn close_frame(&mut self, frame: &ScopeFrame, keeps_declarations: bool) {
        self.retract_assumptions();
        if !keeps_declarations {
            self.restore_checkpoint(frame.scope_checkpoint);
        }
        self.problem.truncate_clauses(frame.clause_count);
        self.labels.truncate(frame.label_count);
        self.rules.restore_checkpoint(frame.rule_checkpoint);
    }
}

/// Adds the declaration or definition `command`, which starts at `offset`, to the scope.
fn elaborate_declaration(
    elaborator: &mut Elaborator,
    command: &Command,
    offset: Offset,
) -> ScriptResult<()> {
    match command {
        Command::DeclareDatatype(name, body) => {
            elaborator.declare_named_datatypes(&[(*name, None)], &[*body], offset)
        }
        Command::DeclareDatatypes(heads, bodies) => {
            elaborator.declare_datatypes(heads, bodies, offset)
        }
        Command::DeclareFun(name, parameters, result_sort) => {
            elaborator.declare_function(*name, parameters, Some(result_sort))
        }
        Command::DeclareRel(name, parameters) => {
            elaborator.declare_function(*name, parameters, None)
        }
        Command::DeclareSort(name) => elaborator.declare_sort(*name),
        Command::DeclareVar(name, sort) => elaborator.declare_rule_variable(*name, sort),
        Command::DefineFun(name, parameters, result_sort, body) => {
            elaborator.define_function(*name, parameters, result_sort, body)
        }
        Command::DefineFunsRec(signatures, bodies) => {
            elaborator.define_recursive_functions(signatures, bodies, offset)
        }
        Command::DefineSort(name, parameters, body) => {
            elaborator.define_sort(*name, parameters, body)
        }
        _ => unreachable!("`command` must be a declaration command"),
    }
}

/// Returns the clauses of `formula`, or an error at `offset` that calls it a `formula_kind`.
fn clausify_formula(
    source: &SourceBuffer,
    terms: &mut TermStore,
    formula: Term,
    offset: Offset,
    formula_kind: FormulaKind,
) -> ScriptResult<Vec<Clause>> {
    let charge_ticks = |tick_count| source.charge_budget(tick_count);
    clausify_assertion(terms, formula, charge_ticks).or_else(|cause| {
        make_script_error(offset, CommandError::NonHornFormula { formula_kind, cause })
    })
}

/// Returns the `:named` label of the assertion `expr`, or of the body of its quantifier.
fn find_assertion_label<'s>(source: &'s SourceBuffer, expr: &Expr) -> Option<&'s str> {
    match expr {
        Expr::Compound(_, Form::Forall(_, body)) => source.find_label(body),
        _ => source.find_label(expr),
    }
}
