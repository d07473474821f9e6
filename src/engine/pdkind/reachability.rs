//! Bounded reachability for PD-KIND: PDR's recursive blocking, without lemma propagation.
//!
//! Invariant: a lemma in `frames[i]` holds in every state that is reachable within `i` steps.

use crate::engine::farkas;
use crate::engine::lemma_sharing::Lemma;
use crate::engine::normalized_clause::NormalizedSystem;
use crate::engine::unrolling::Unrolling;
use crate::error::SolveResult;
use crate::mbp::{cube, extract_valuation, minimize_core, project_formula};
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{FunctionId, Sort, Term, TermStore};

pub struct ReachabilityChecker<'a> {
    initial_unrolling: Unrolling<'a>,
    pub step_unrolling: Unrolling<'a>,
    /// Delta-encoded: each lemma is stored only at the level at which it was proved.
    frames: Vec<ReachabilityFrame>,
}

struct ReachabilityFrame {
    /// Enables `lemmas` in the first frame of `step_unrolling`.
    activation_literal: Term,
    lemmas: Vec<Lemma>,
}

enum InductionResult {
    /// Contains the literals of the cube that are in the unsat core.
    Blocked(Vec<Term>),
    ReachedByFact,
    ReachedByStep,
}

impl<'a> ReachabilityChecker<'a> {
    pub fn new(
        cx: &mut Context,
        system: &'a NormalizedSystem,
    ) -> SolveResult<ReachabilityChecker<'a>> {
        let mut step_unrolling = Unrolling::from_any_state(cx, system)?;
        step_unrolling.add_frame(cx, false)?;
        Ok(ReachabilityChecker {
            initial_unrolling: Unrolling::from_facts(cx, system)?,
            step_unrolling,
            frames: Vec::new(),
        })
    }

    /// Returns a generalization of `cube` that is unreachable at `predicate` within `level` steps,
    /// or `None` if `cube` is reachable.
    pub fn block_cube(
        &mut self,
        cx: &mut Context,
        predicate: FunctionId,
        cube: &[Term],
        level: usize,
    ) -> SolveResult<Option<Vec<Term>>> {
        while self.frames.len() <= level {
            let activation_literal = cx.terms.make_fresh_variable(Sort::BOOL);
            self.frames.push(ReachabilityFrame { activation_literal, lemmas: Vec::new() });
        }
        let core = loop {
            match self.check_relative_induction(&mut cx.terms, predicate, cube, cube, level)? {
                InductionResult::ReachedByFact => return Ok(None),
                InductionResult::Blocked(core) => break core,
                InductionResult::ReachedByStep => {
                    let goal = cx.terms.make_and(cube);
                    let (source, predecessor) =
                        self.step_unrolling.compute_predecessor_cube(cx, predicate, goal)?;
                    if ensure_stack(|| self.block_cube(cx, source, &predecessor, level - 1))?
                        .is_none()
                    {
                        return Ok(None);
                    }
                }
            }
        };
        let terms = &mut cx.terms;
        let minimal_core = minimize_core(core, |candidate| {
            match self.check_relative_induction(terms, predicate, candidate, candidate, level)? {
                InductionResult::Blocked(core) => Ok(Some(core)),
                _ => Ok(None),
            }
        })?;
        let blocked_cube = self
            .generalize_with_farkas(cx, predicate, &minimal_core, level)?
            .unwrap_or(minimal_core);
        let terms = &mut cx.terms;
        let frame = &mut self.frames[level];
        let lemma = cube::negate_cube(terms, &blocked_cube);
        frame.lemmas.push((predicate, lemma));
        let guarded_lemma = terms.make_implies(frame.activation_literal, lemma);
        self.step_unrolling.assert_at_frame(terms, 0, predicate, guarded_lemma)?;
        cx.budget.add_to_counter("pdkind-lemmas", 1);
        Ok(Some(blocked_cube))
    }

    /// Checks whether `cube` contains an initial state, or a successor of a state that satisfies
    /// frame `level - 1` and is outside `hypothesis_cube`.
    fn check_relative_induction(
        &mut self,
        terms: &mut TermStore,
        predicate: FunctionId,
        cube: &[Term],
        hypothesis_cube: &[Term],
        level: usize,
    ) -> SolveResult<InductionResult> {
        let Some(mut core) =
            self.initial_unrolling.find_unsat_core(terms, predicate, cube, Vec::new())?
        else {
            return Ok(InductionResult::ReachedByFact);
        };
        if level > 0 {
            let unrolling = &mut self.step_unrolling;
            let mut assumptions: Vec<Term> =
                self.frames[level - 1..].iter().map(|frame| frame.activation_literal).collect();
            let hypothesis = cube::negate_cube(terms, hypothesis_cube);
            assumptions.push(unrolling.make_frame_constraint(terms, 0, predicate, hypothesis));
            let Some(step_core) = unrolling.find_unsat_core(terms, predicate, cube, assumptions)?
            else {
                return Ok(InductionResult::ReachedByStep);
            };
            core.extend(step_core);
        }
        Ok(InductionResult::Blocked(cube::normalize_cube(terms, core)))
    }

    /// Returns a blocked cube in which Farkas combinations replace the bounds of `cube`, if any.
    fn generalize_with_farkas(
        &mut self,
        cx: &mut Context,
        predicate: FunctionId,
        cube: &[Term],
        level: usize,
    ) -> SolveResult<Option<Vec<Term>>> {
        let mut generalizer = farkas::FarkasGeneralizer::new(&cx.terms, cube);
        while generalizer.has_candidate(&cx.terms) {
            let terms = &mut cx.terms;
            let candidate = &generalizer.candidate;
            let unrolling =
                match self.check_relative_induction(terms, predicate, candidate, cube, level)? {
                    InductionResult::Blocked(core) => return Ok(Some(core)),
                    InductionResult::ReachedByFact => &mut self.initial_unrolling,
                    InductionResult::ReachedByStep => &mut self.step_unrolling,
                };
            let path = unrolling.extract_path_to_predicate(terms, predicate)?;
            let mut conjuncts = vec![path.clause_instances[0].constraint];
            if let [source, _] = &path.predicate_instances[..] {
                let mut source_lemmas: Vec<Term> = (self.frames[level - 1..].iter())
                    .flat_map(|frame| &frame.lemmas)
                    .filter(|&&(lemma_predicate, _)| lemma_predicate == source.predicate)
                    .map(|&(_, lemma)| lemma)
                    .collect();
                if source.predicate == predicate {
                    source_lemmas.push(cube::negate_cube(terms, cube));
                }
                let source_frame = terms.make_and(&source_lemmas);
                conjuncts.push(source.instantiate_formula(terms, source_frame));
            }
            let formula = terms.make_and(&conjuncts);
            let target = &path.predicate_instances[path.predicate_instances.len() - 1];
            let mut renaming = target.map_parameters_to_variables(terms);
            let target_bounds = renaming.apply_to_terms(terms, &generalizer.bounds);
            let shared_variables = terms.collect_variables(&target_bounds);
            let variables = terms.collect_variables(&[&conjuncts[..], &target_bounds].concat());
            let mut valuation =
                extract_valuation(terms, &mut *unrolling.solver, &variables, &[formula])?;
            let is_shared = |variable| shared_variables.contains(&variable);
            let image = project_formula(terms, &mut valuation, formula, is_shared);
            let image = cube::split_literals(terms, &mut valuation, image);
            let interpolant = farkas::compute_farkas_interpolant(cx, &image, &target_bounds)?;
            let terms = &mut cx.terms;
            let interpolant = interpolant.map(|formula| {
                target.map_variables_to_parameters(terms).apply_to_term(terms, formula)
            });
            generalizer.refine_candidate(terms, interpolant, |terms, cut| {
                let target_cut = renaming.apply_to_term(terms, cut);
                valuation.apply_to_term(terms, target_cut) == Term::FALSE
            });
        }
        Ok(None)
    }
}
