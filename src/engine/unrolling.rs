//! The unrolling of a linear system in one incremental solver, shared by BMC, k-induction and
//! PD-KIND.
//!
//! Frame `i` has one state, with an activation literal and fresh variables, for each predicate
//! that a path can reach at step `i`. The assertions ensure that every frame has an active state,
//! and that an active state follows by one clause from an active state of the previous frame, or
//! from a fact clause where those are enabled.

use std::collections::BTreeMap;

use super::normalized_clause::{
    ClauseInstance, NormalizedSystem, PredicateInstance, assert_disjunction, find_true_selector,
};
use crate::chc::{Derivation, Model};
use crate::error::SolveResult;
use crate::mbp::{cube, extract_valuation, project_formula};
use crate::smt::{Context, Solver};
use crate::term::{FunctionId, Sort, Substitution, Term, TermStore};

pub struct UnrolledState {
    pub activation_literal: Term,
    pub predicate_instance: PredicateInstance,
    incoming_clauses: ClauseDisjunction,
}

/// The clause instances that can derive one state, or the queries of one frame.
#[derive(Default)]
struct ClauseDisjunction {
    clause_instances: Vec<ClauseInstance>,
    selector_literals: Vec<Term>,
}

/// The path that the solver's model selects.
pub struct UnrolledPath {
    /// In execution order. In a path to a query, the query is last.
    pub clause_instances: Vec<ClauseInstance>,
    /// The path's state in each frame.
    pub predicate_instances: Vec<PredicateInstance>,
}

pub struct Unrolling<'a> {
    system: &'a NormalizedSystem,
    pub solver: Box<dyn Solver>,
    frames: Vec<BTreeMap<FunctionId, UnrolledState>>,
    /// The instances created by the latest call of `encode_queries`.
    query_clauses: ClauseDisjunction,
}

impl<'a> Unrolling<'a> {
    /// Returns an unrolling of depth 0 whose first frame is constrained by the fact clauses.
    pub fn from_facts(
        cx: &mut Context,
        system: &'a NormalizedSystem,
    ) -> SolveResult<Unrolling<'a>> {
        let mut unrolling = Unrolling::new(cx, system)?;
        unrolling.add_frame(cx, true)?;
        Ok(unrolling)
    }

    /// Returns an unrolling of depth 0 whose first frame is unconstrained.
    pub fn from_any_state(
        cx: &mut Context,
        system: &'a NormalizedSystem,
    ) -> SolveResult<Unrolling<'a>> {
        let mut unrolling = Unrolling::new(cx, system)?;
        unrolling.add_states(&mut cx.terms, &system.predicates)?;
        Ok(unrolling)
    }

    fn new(cx: &mut Context, system: &'a NormalizedSystem) -> SolveResult<Unrolling<'a>> {
        Ok(Unrolling {
            system,
            solver: cx.create_solver()?,
            frames: Vec::new(),
            query_clauses: ClauseDisjunction::default(),
        })
    }

    /// Returns the index of the last frame.
    pub fn get_depth(&self) -> usize {
        self.frames.len() - 1
    }

    /// Returns the state of `predicate` in frame `frame_index`, if a path can reach it there.
    pub fn get_state(&self, frame_index: usize, predicate: FunctionId) -> Option<&UnrolledState> {
        self.frames[frame_index].get(&predicate)
    }

    /// Appends a frame. If `includes_facts`, fact clauses may also derive its states.
    pub fn add_frame(&mut self, cx: &mut Context, includes_facts: bool) -> SolveResult<()> {
        let previous_frame = self.frames.len().checked_sub(1);
        let mut clauses_by_head = BTreeMap::<FunctionId, Vec<usize>>::new();
        for (clause_index, clause) in self.system.clauses.iter().enumerate() {
            let is_enabled = match clause.body.first() {
                Some(source) => previous_frame
                    .is_some_and(|index| self.get_state(index, source.predicate).is_some()),
                None => includes_facts,
            };
            if is_enabled && let Some(head) = &clause.head {
                clauses_by_head.entry(head.predicate).or_default().push(clause_index);
            }
        }
        self.add_states(&mut cx.terms, &clauses_by_head.keys().copied().collect::<Vec<_>>())?;
        let depth = self.get_depth();
        for (predicate, clause_indices) in clauses_by_head {
            let state = &self.frames[depth][&predicate];
            let incoming_clauses = self.assert_clause_disjunction(
                cx,
                state.activation_literal,
                &clause_indices,
                previous_frame,
                Some(state.predicate_instance.clone()),
            )?;
            if let Some(state) = self.frames[depth].get_mut(&predicate) {
                state.incoming_clauses = incoming_clauses;
            }
        }
        Ok(())
    }

    /// Appends a frame with a state for each of `predicates`, and asserts that one is active.
    fn add_states(&mut self, terms: &mut TermStore, predicates: &[FunctionId]) -> SolveResult<()> {
        let mut frame = BTreeMap::new();
        for &predicate in predicates {
            let activation_literal = if predicates.len() == 1 {
                Term::TRUE
            } else {
                terms.make_fresh_variable(Sort::BOOL)
            };
            let state = UnrolledState {
                activation_literal,
                predicate_instance: PredicateInstance::with_fresh_variables(terms, predicate),
                incoming_clauses: ClauseDisjunction::default(),
            };
            frame.insert(predicate, state);
        }
        let activation_literals: Vec<Term> =
            frame.values().map(|state| state.activation_literal).collect();
        let any_state_active = terms.make_or(&activation_literals);
        self.frames.push(frame);
        self.solver.assert_formula(terms, any_state_active)
    }

    /// Asserts that under `activation_literal`, one of the clauses at `clause_indices` derives
    /// `target` from an active state of `source_frame`.
    fn assert_clause_disjunction(
        &mut self,
        cx: &mut Context,
        activation_literal: Term,
        clause_indices: &[usize],
        source_frame: Option<usize>,
        target: Option<PredicateInstance>,
    ) -> SolveResult<ClauseDisjunction> {
        let terms = &mut cx.terms;
        let mut clause_instances = Vec::new();
        let mut disjuncts = Vec::new();
        for &clause_index in clause_indices {
            let body_atom = self.system.clauses[clause_index].body.first();
            let source = body_atom
                .zip(source_frame)
                .map(|(atom, frame_index)| &self.frames[frame_index][&atom.predicate]);
            let atoms = source.map(|state| &state.predicate_instance).into_iter().chain(&target);
            let instance = self.system.instantiate_clause(terms, clause_index, atoms)?;
            let source_literal = source.map_or(Term::TRUE, |state| state.activation_literal);
            disjuncts.push(terms.make_and(&[source_literal, instance.constraint]));
            clause_instances.push(instance);
        }
        let selector_literals =
            assert_disjunction(terms, &mut *self.solver, activation_literal, &disjuncts)?;
        Ok(ClauseDisjunction { clause_instances, selector_literals })
    }

    /// Asserts the result of [`Self::make_frame_constraint`].
    pub fn assert_at_frame(
        &mut self,
        terms: &mut TermStore,
        frame_index: usize,
        predicate: FunctionId,
        formula: Term,
    ) -> SolveResult<()> {
        let constraint = self.make_frame_constraint(terms, frame_index, predicate, formula);
        self.solver.assert_formula(terms, constraint)
    }

    /// Returns the constraint that the state of `predicate` in frame `frame_index`, if active,
    /// satisfies `formula`, which is over the predicate's parameters.
    pub fn make_frame_constraint(
        &self,
        terms: &mut TermStore,
        frame_index: usize,
        predicate: FunctionId,
        formula: Term,
    ) -> Term {
        let Some(state) = self.get_state(frame_index, predicate) else { return Term::TRUE };
        let formula = state.predicate_instance.instantiate_formula(terms, formula);
        terms.make_implies(state.activation_literal, formula)
    }

    /// Checks under `assumptions` whether a path ends at `predicate` in `cube`. Returns `None` if
    /// so, and otherwise the literals of `cube` that are in the unsat core.
    pub fn find_unsat_core(
        &mut self,
        terms: &mut TermStore,
        predicate: FunctionId,
        cube: &[Term],
        mut assumptions: Vec<Term>,
    ) -> SolveResult<Option<Vec<Term>>> {
        let Some(state) = self.get_state(self.get_depth(), predicate) else {
            return Ok(Some(Vec::new()));
        };
        let renamed_cube =
            state.predicate_instance.map_parameters_to_variables(terms).apply_to_terms(terms, cube);
        assumptions.extend(renamed_cube.iter().chain([&state.activation_literal]));
        if self.solver.check_sat(terms, &assumptions)? {
            return Ok(None);
        }
        let core = self.solver.get_unsat_core()?;
        let core_pairs =
            cube.iter().zip(renamed_cube).filter(|(_, renamed)| core.contains(renamed));
        Ok(Some(core_pairs.map(|(&literal, _)| literal).collect()))
    }

    /// Returns the predicate of the model's first state, and a cube of its states from which the
    /// same clauses reach `goal`. The latest check must have found a path to `goal` at `predicate`.
    pub fn compute_predecessor_cube(
        &mut self,
        cx: &mut Context,
        predicate: FunctionId,
        goal: Term,
    ) -> SolveResult<(FunctionId, Vec<Term>)> {
        let terms = &mut cx.terms;
        let path = self.extract_path_to_predicate(terms, predicate)?;
        let states = &path.predicate_instances;
        let first_state = &states[0];
        let goal = states[states.len() - 1].instantiate_formula(terms, goal);
        let (literals, mut valuation) = self.project_path(terms, &path, &[goal])?;
        let cube = cube::split_literals(terms, &mut valuation, literals);
        cx.budget.charge_ticks(100 * valuation.get_entry_count() as u64)?;
        let cube = first_state.map_variables_to_parameters(terms).apply_to_terms(terms, &cube);
        Ok((first_state.predicate, cube))
    }

    /// Projects the constraints of `path`, conjoined with `state_constraints`, onto the variables
    /// of its first state. Returns the literals, and the solver's model as a valuation.
    pub fn project_path(
        &mut self,
        terms: &mut TermStore,
        path: &UnrolledPath,
        state_constraints: &[Term],
    ) -> SolveResult<(Vec<Term>, Substitution)> {
        let mut conjuncts: Vec<Term> =
            path.clause_instances.iter().map(|instance| instance.constraint).collect();
        conjuncts.extend(state_constraints);
        let formula = terms.make_and(&conjuncts);
        let variables = terms.collect_variables(&[formula]);
        let mut valuation = extract_valuation(terms, &mut *self.solver, &variables, &[formula])?;
        let is_kept = |variable| path.predicate_instances[0].has_variable(variable);
        let literals = project_formula(terms, &mut valuation, formula, is_kept);
        Ok((literals, valuation))
    }

    /// Calls [`Self::assert_at_frame`] with the definition of each predicate in `model`.
    pub fn assert_model_at_frame(
        &mut self,
        terms: &mut TermStore,
        frame_index: usize,
        model: &Model,
    ) -> SolveResult<()> {
        for &predicate in &self.system.predicates {
            self.assert_at_frame(terms, frame_index, predicate, model.get_definition(predicate))?;
        }
        Ok(())
    }

    /// Returns an activation literal that implies that a query applies to the last frame, or
    /// `false` if that frame has no state of a query's body predicate.
    pub fn encode_queries(&mut self, cx: &mut Context) -> SolveResult<Term> {
        let depth = self.get_depth();
        let is_enabled = |&query_index: &usize| {
            let body_atom = self.system.clauses[query_index].body.first();
            body_atom.is_some_and(|atom| self.get_state(depth, atom.predicate).is_some())
        };
        let queries: Vec<usize> = self.system.iter_query_indices().filter(is_enabled).collect();
        let query_literal =
            if queries.is_empty() { Term::FALSE } else { cx.terms.make_fresh_variable(Sort::BOOL) };
        self.query_clauses =
            self.assert_clause_disjunction(cx, query_literal, &queries, Some(depth), None)?;
        Ok(query_literal)
    }

    /// Returns whether some path satisfies a query in the last frame.
    pub fn check_query_reachability(&mut self, cx: &mut Context) -> SolveResult<bool> {
        let query_literal = self.encode_queries(cx)?;
        if query_literal != Term::FALSE && self.solver.check_sat(&cx.terms, &[query_literal])? {
            return Ok(true);
        }
        // Asserting the negation lets the solver delete the clauses that `query_literal` guards.
        let negated_literal = cx.terms.make_not(query_literal);
        self.solver.assert_formula(&cx.terms, negated_literal)?;
        Ok(false)
    }

    /// Returns the model's path to a query. The latest check must have satisfied the literal that
    /// [`Self::encode_queries`] returned.
    pub fn extract_query_path(&mut self, terms: &mut TermStore) -> SolveResult<UnrolledPath> {
        self.extract_path(terms, None)
    }

    /// Returns the model's path to the last frame's state of `predicate`, which the latest check
    /// must have activated.
    pub fn extract_path_to_predicate(
        &mut self,
        terms: &mut TermStore,
        predicate: FunctionId,
    ) -> SolveResult<UnrolledPath> {
        self.extract_path(terms, Some(predicate))
    }

    /// Follows the true selectors backwards from `last_predicate`, or from the queries if `None`.
    fn extract_path(
        &mut self,
        terms: &mut TermStore,
        last_predicate: Option<FunctionId>,
    ) -> SolveResult<UnrolledPath> {
        let mut path =
            UnrolledPath { clause_instances: Vec::new(), predicate_instances: Vec::new() };
        let mut disjunction = &self.query_clauses;
        let mut frames = self.frames.iter().rev();
        if let Some(state) = last_predicate.and_then(|predicate| frames.next()?.get(&predicate)) {
            path.predicate_instances.push(state.predicate_instance.clone());
            disjunction = &state.incoming_clauses;
        }
        while !disjunction.clause_instances.is_empty() {
            let selected_index =
                find_true_selector(terms, &mut *self.solver, &disjunction.selector_literals)?;
            let instance = &disjunction.clause_instances[selected_index];
            path.clause_instances.push(instance.clone());
            let body_atom = self.system.clauses[instance.clause_index].body.first();
            let Some((atom, frame)) = body_atom.zip(frames.next()) else { break };
            let state = &frame[&atom.predicate];
            path.predicate_instances.push(state.predicate_instance.clone());
            disjunction = &state.incoming_clauses;
        }
        path.clause_instances.reverse();
        path.predicate_instances.reverse();
        Ok(path)
    }

    /// Returns the ground derivation along [`Self::extract_query_path`], which must start with a
    /// fact clause.
    pub fn extract_derivation(&mut self, terms: &mut TermStore) -> SolveResult<Derivation> {
        let mut steps = Vec::new();
        for instance in self.extract_query_path(terms)?.clause_instances {
            let premises = if steps.is_empty() { Vec::new() } else { vec![steps.len() - 1] };
            steps.push(instance.extract_derivation_step(terms, &mut *self.solver, premises)?);
        }
        Ok(steps.into())
    }
}

/// Returns a shortest derivation of a query of `system`, or `None` if every path terminates without
/// one. Unrolls forwards, so that the solver propagates the constants of the fact clauses.
pub fn find_shortest_counterexample(
    cx: &mut Context,
    system: &NormalizedSystem,
) -> SolveResult<Option<Derivation>> {
    let mut unrolling = Unrolling::from_facts(cx, system)?;
    while !unrolling.check_query_reachability(cx)? {
        if unrolling.get_depth().is_power_of_two() && !unrolling.solver.check_sat(&cx.terms, &[])? {
            return Ok(None);
        }
        unrolling.add_frame(cx, false)?;
    }
    unrolling.extract_derivation(&mut cx.terms).map(Some)
}
