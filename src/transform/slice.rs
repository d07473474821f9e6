//! Argument slicing: removes the predicate arguments that no constraint depends on (Leuschel and
//! Sørensen, "Redundant Argument Filtering of Logic Programs").
//!
//! A backward liveness analysis finds them. In every clause body, a dead argument is a variable
//! that occurs once and flows only into dead arguments of the head.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::provenance::ClauseRewrite;
use super::signature_map::SignatureMap;
use super::{BackTranslator, TransformedSystem};
use crate::chc::{
    AcceleratedLoop, Atom, ChcSystem, Clause, DependencyGraph, Derivation, DerivationStep,
    make_strided_value,
};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Substitution, Term, TermStore};

/// For each predicate, whether each argument is live.
type Liveness = FxHashMap<FunctionId, Vec<bool>>;

#[derive(Clone, Copy)]
struct ArgumentPosition {
    predicate: FunctionId,
    index: usize,
}

/// Removes the dead arguments of the predicates of `input`.
pub fn slice_arguments(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    let system = input.system.clone();
    let liveness = compute_liveness(cx, &system)?;
    let mut signature_map = SignatureMap::default();
    for &predicate in
        system.predicates.iter().filter(|&predicate| liveness[predicate].contains(&false))
    {
        let parameters =
            cx.terms.get_function(predicate).parameters.iter().zip(&liveness[&predicate]);
        let live_parameters =
            parameters.filter(|(_, is_live)| **is_live).map(|(&parameter, _)| parameter).collect();
        signature_map.add_replacement(&mut cx.terms, predicate, live_parameters, Term::TRUE);
    }
    if signature_map.is_empty() {
        return Ok(());
    }
    input.add_back_translator(SlicingBackTranslator { system, liveness });
    input.rewrite_clauses(cx, |cx, clause| {
        cx.budget.charge_ticks(100 + 10 * clause.variables.len() as u64)?;
        let mut sliced = signature_map.rewrite_clause(&mut cx.terms, clause);
        sliced.variables = cx.terms.collect_variables(&sliced.collect_root_terms());
        Ok(Some(ClauseRewrite { clause: sliced, variable_images: clause.variables.clone() }))
    })?;
    input.add_back_translator(signature_map);
    Ok(())
}

fn compute_liveness(cx: &mut Context, system: &ChcSystem) -> SolveResult<Liveness> {
    let terms = &cx.terms;
    let graph = DependencyGraph::from_system(system);
    let make_dead_entry = |&predicate: &FunctionId| {
        (predicate, vec![false; terms.get_function(predicate).parameters.len()])
    };
    let mut liveness: Liveness = system.predicates.iter().map(make_dead_entry).collect();
    let mut dead_count: usize = liveness.values().map(Vec::len).sum();
    // The per-clause analysis would find these positions too, but in most large systems they
    // already make every argument live.
    let mut worklist: Vec<_> = system
        .clauses
        .iter()
        .flat_map(|clause| collect_constrained_positions(terms, clause))
        .collect();
    let mut clause_states: Vec<ClauseLiveness> = Vec::with_capacity(system.clauses.len());
    while dead_count > 0 {
        if let Some(ArgumentPosition { predicate, index: position }) = worklist.pop() {
            let is_live: &mut bool = &mut liveness
                .get_mut(&predicate)
                .expect("`liveness` has an entry for each predicate")[position];
            if !std::mem::replace(is_live, true) {
                dead_count -= 1;
                let defining_clauses = graph.get_defining_clauses(predicate);
                cx.budget.charge_ticks(3 * defining_clauses.len() as u64)?;
                let analyzed_count =
                    defining_clauses.partition_point(|&index| index < clause_states.len());
                for &index in &defining_clauses[..analyzed_count] {
                    let head =
                        system.clauses[index].head.as_ref().expect("a defining clause has a head");
                    clause_states[index].mark_terms_live(
                        terms,
                        vec![head.args[position]],
                        &mut worklist,
                    );
                }
            }
        } else if let Some(clause) = system.clauses.get(clause_states.len()) {
            cx.budget.charge_ticks(100 + 5 * clause.variables.len() as u64)?;
            clause_states.push(ClauseLiveness::from_clause(
                terms,
                clause,
                &liveness,
                &mut worklist,
            ));
        } else {
            break;
        }
    }
    Ok(liveness)
}

fn collect_constrained_positions(terms: &TermStore, clause: &Clause) -> Vec<ArgumentPosition> {
    let constrained = terms.collect_variables(&[clause.constraint]);
    let mut positions = Vec::new();
    for Atom { predicate, args } in &clause.body {
        let constrained_args =
            args.iter().enumerate().filter(|(_, arg)| constrained.binary_search(arg).is_ok());
        positions.extend(
            constrained_args.map(|(index, _)| ArgumentPosition { predicate: *predicate, index }),
        );
    }
    positions
}

/// The liveness state of the terms of one clause.
#[derive(Default)]
struct ClauseLiveness {
    /// The variables that occur in exactly one body position, which is not yet known to be live.
    dead_variables: FxHashMap<Term, ArgumentPosition>,
    visited_terms: FxHashSet<Term>,
}

impl ClauseLiveness {
    fn from_clause(
        terms: &TermStore,
        clause: &Clause,
        liveness: &Liveness,
        worklist: &mut Vec<ArgumentPosition>,
    ) -> ClauseLiveness {
        let mut clause_state = ClauseLiveness::default();
        let mut live_terms = vec![clause.constraint];
        for atom in &clause.body {
            for (position, (&arg, &is_live)) in
                atom.args.iter().zip(&liveness[&atom.predicate]).enumerate()
            {
                let argument_position =
                    ArgumentPosition { predicate: atom.predicate, index: position };
                if is_live || !terms.is_var(arg) || clause_state.dead_variables.contains_key(&arg) {
                    if !is_live {
                        worklist.push(argument_position);
                    }
                    live_terms.push(arg);
                } else {
                    clause_state.dead_variables.insert(arg, argument_position);
                }
            }
        }
        if let Some(head) = &clause.head {
            let args = head.args.iter().zip(&liveness[&head.predicate]);
            live_terms.extend(args.filter(|(_, is_live)| **is_live).map(|(&arg, _)| arg));
        }
        clause_state.mark_terms_live(terms, live_terms, worklist);
        clause_state
    }

    fn mark_terms_live(
        &mut self,
        terms: &TermStore,
        mut pending: Vec<Term>,
        worklist: &mut Vec<ArgumentPosition>,
    ) {
        while let Some(term) = pending.pop().filter(|_| !self.dead_variables.is_empty()) {
            if terms.is_var(term) {
                worklist.extend(self.dead_variables.remove(&term));
            } else if terms.has_variable(term) && self.visited_terms.insert(term) {
                pending.extend(terms.get_args(term));
            }
        }
    }
}

/// Assigns to each variable in a dead position the corresponding argument of the premise.
struct SlicingBackTranslator {
    system: Arc<ChcSystem>,
    liveness: Liveness,
}

impl BackTranslator for SlicingBackTranslator {
    fn translate_derivation(
        &self,
        cx: &mut Context,
        mut derivation: Derivation,
    ) -> SolveResult<Derivation> {
        let Derivation { steps, loops } = &mut derivation;
        let mut facts = Vec::with_capacity(steps.len());
        for accelerated_loop in loops {
            self.restore_step_values(
                cx,
                &mut steps[facts.len()..accelerated_loop.step_range.start],
                &mut facts,
            )?;
            self.restore_loop_values(
                cx,
                accelerated_loop,
                &mut steps[accelerated_loop.step_range.clone()],
                &mut facts,
            )?;
        }
        self.restore_step_values(cx, &mut steps[facts.len()..], &mut facts)?;
        Ok(derivation)
    }
}

impl SlicingBackTranslator {
    /// Restores the values of `steps`. `facts` contains the head arguments of all earlier steps,
    /// and is extended by those of `steps`.
    fn restore_step_values(
        &self,
        cx: &mut Context,
        steps: &mut [DerivationStep],
        facts: &mut Vec<Vec<Term>>,
    ) -> SolveResult<()> {
        for step in steps {
            cx.budget.charge_ticks(20 + 10 * step.values.len() as u64)?;
            let clause = &self.system.clauses[step.clause_index];
            let mut valuation = step.build_valuation(&self.system);
            for (atom, &premise) in clause.body.iter().zip(&step.premises) {
                let arguments =
                    atom.args.iter().zip(&facts[premise]).zip(&self.liveness[&atom.predicate]);
                for ((&variable, &value), _) in arguments.filter(|(_, is_live)| !**is_live) {
                    valuation.bind_variable(variable, value);
                }
            }
            step.values = valuation.apply_to_terms(&mut cx.terms, &clause.variables);
            let args = clause.head.as_ref().map_or(&[][..], |head| &head.args);
            facts.push(valuation.apply_to_terms(&mut cx.terms, args));
        }
        Ok(())
    }

    /// Restores the values of the `steps` of `accelerated_loop`. One symbolic iteration determines
    /// whether each argument is unchanged, has a constant stride, or is overwritten. Any other
    /// argument gets an incorrect value, and the replay of the loop then fails.
    fn restore_loop_values(
        &self,
        cx: &mut Context,
        accelerated_loop: &AcceleratedLoop,
        steps: &mut [DerivationStep],
        facts: &mut Vec<Vec<Term>>,
    ) -> SolveResult<()> {
        let entry_args = facts[accelerated_loop.get_entry_step()].clone();
        let symbolic_args: Vec<Term> = entry_args
            .iter()
            .map(|&arg| cx.terms.make_fresh_variable(cx.terms.get_sort(arg)))
            .collect();
        facts[accelerated_loop.get_entry_step()] = symbolic_args.clone();
        self.restore_step_values(cx, &mut steps.to_vec(), facts)?;
        let exit_args = facts
            .drain(accelerated_loop.step_range.start..)
            .next_back()
            .expect("a loop has at least one step");
        let terms = &mut cx.terms;
        let first_exit_args = Substitution::from_slices(&symbolic_args, &entry_args)
            .apply_to_terms(terms, &exit_args);
        let make_iteration_value = |index: usize| {
            let sort = terms.get_sort(entry_args[index]);
            let is_numeric = sort.is_arithmetic() || terms.sorts.get_bv_width(sort).is_some();
            match is_numeric.then(|| terms.make_sub(exit_args[index], symbolic_args[index])) {
                Some(stride) if terms.is_value(stride) => {
                    make_strided_value(terms, entry_args[index], stride, accelerated_loop.counter)
                }
                _ => accelerated_loop.make_loop_carried_value(
                    terms,
                    entry_args[index],
                    first_exit_args[index],
                ),
            }
        };
        facts[accelerated_loop.get_entry_step()] =
            (0..entry_args.len()).map(make_iteration_value).collect();
        self.restore_step_values(cx, steps, facts)?;
        facts[accelerated_loop.get_entry_step()] = entry_args;
        let mut last_iteration =
            accelerated_loop.bind_iteration(&mut cx.terms, accelerated_loop.iteration_count - 1);
        for args in &mut facts[accelerated_loop.step_range.clone()] {
            *args = last_iteration.apply_to_terms(&mut cx.terms, args);
        }
        Ok(())
    }
}
