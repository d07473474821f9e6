//! `--validate`: checks a witness against the original clauses with an external solver.

use std::collections::BTreeMap;

use super::model::{build_violation_formula, check_sat_with_solver};
use super::model_slicing::build_sliced_violations;
use crate::chc::{ChcSystem, Clause, Derivation, DerivationStep, Model};
use crate::error::{InternalError, SolveResult};
use crate::smt::Context;
use crate::term::{Term, TermStore};

/// The maximum number of instances of one clause in a solver query.
const STEP_BATCH_SIZE: usize = 32;
/// A model with more subterms is validated per disjunct of each constraint, with model slicing.
const MODEL_SLICING_THRESHOLD: usize = 200;

/// The values of a derivation step, for the variables from [`build_instance_violation`].
struct StepInstance {
    /// The range of the loop counter, or true outside a loop.
    range_constraint: Term,
    values: Vec<Term>,
}

/// Succeeds if the solver proves that `model` satisfies every clause of `system`.
pub fn validate_model(cx: &mut Context, system: &ChcSystem, model: &Model) -> SolveResult<()> {
    let is_large =
        cx.terms.collect_subterms(&model.collect_formulas()).len() > MODEL_SLICING_THRESHOLD;
    for (clause_index, clause) in system.clauses.iter().enumerate() {
        let cases = if is_large {
            cx.terms.collect_disjuncts(clause.constraint)
        } else {
            vec![clause.constraint]
        };
        for case in cases {
            // After the frame equalities are solved, body and head share most subterms of the
            // model.
            let (constraint, definitions) = cx.terms.eliminate_defined_variables(case, |_| true);
            let mut substitution = definitions.to_substitution(&mut cx.terms);
            let mut case = Clause { constraint, ..clause.clone() };
            case = case.map_terms(|term| substitution.apply_to_term(&mut cx.terms, term));
            if is_large && is_valid_by_slicing(cx, &case, model)? {
                continue;
            }
            let violation = build_violation_formula(&mut cx.terms, &case, model);
            if check_sat_with_solver(cx, violation)? {
                return Err(InternalError::ValidationFailed {
                    witness_kind: "model",
                    clause_index,
                }
                .into());
            }
        }
    }
    Ok(())
}

fn is_valid_by_slicing(cx: &mut Context, clause: &Clause, model: &Model) -> SolveResult<bool> {
    let Some(violations) = build_sliced_violations(&mut cx.terms, clause, model) else {
        return Ok(false);
    };
    let any_violation = cx.terms.make_or(&violations);
    Ok(!check_sat_with_solver(cx, any_violation)?)
}

/// Succeeds if each step of `derivation` is an instance of its clause. The solver receives the
/// clause and the values separately, so the check does not depend on Sathorn's evaluation of
/// constraints.
pub fn validate_derivation(
    cx: &mut Context,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<()> {
    let terms = &mut cx.terms;
    let facts = derivation.compute_facts(terms, &cx.budget, system)?;
    let mut instances: BTreeMap<usize, Vec<StepInstance>> = BTreeMap::new();
    for (step_index, DerivationStep { clause_index, values, premises }) in
        derivation.steps.iter().enumerate()
    {
        cx.budget.charge_ticks(50 + 5 * values.len() as u64)?;
        let mut values = values.clone();
        for &premise in premises {
            values.extend(&*derivation.get_premise_arguments(terms, &facts, premise, step_index));
        }
        values.extend(&facts[step_index]);
        let range_constraint = derivation
            .find_enclosing_loop(step_index)
            .map_or(Term::TRUE, |enclosing_loop| enclosing_loop.make_range_constraint(terms));
        instances.entry(*clause_index).or_default().push(StepInstance { range_constraint, values });
    }
    for (clause_index, clause_instances) in instances {
        let (variables, clause_violation) =
            build_instance_violation(&mut cx.terms, system, clause_index);
        for batch in clause_instances.chunks(STEP_BATCH_SIZE) {
            let make_assignment = |StepInstance { range_constraint, values }: &StepInstance| {
                let conjuncts = [*range_constraint, cx.terms.make_pairwise_eq(&variables, values)];
                cx.terms.make_and(&conjuncts)
            };
            let assignments: Vec<Term> = batch.iter().map(make_assignment).collect();
            let conjuncts = [clause_violation, cx.terms.make_or(&assignments)];
            let violation = cx.terms.make_and(&conjuncts);
            if check_sat_with_solver(cx, violation)? {
                return Err(InternalError::ValidationFailed {
                    witness_kind: "derivation",
                    clause_index,
                }
                .into());
            }
        }
    }
    Ok(())
}

/// Returns variables for the values of a step and for the arguments of its premises and head, and a
/// formula that is true if they are not an instance of the clause at `clause_index`.
fn build_instance_violation(
    terms: &mut TermStore,
    system: &ChcSystem,
    clause_index: usize,
) -> (Vec<Term>, Term) {
    let clause = &system.clauses[clause_index];
    let args: Vec<Term> = clause.iter_atoms().flat_map(|atom| &atom.args).copied().collect();
    let argument_variables: Vec<Term> =
        args.iter().map(|&arg| terms.make_fresh_variable(terms.get_sort(arg))).collect();
    let conjuncts = [clause.constraint, terms.make_pairwise_eq(&argument_variables, &args)];
    let instance = terms.make_and(&conjuncts);
    ([&clause.variables[..], &argument_variables].concat(), terms.make_not(instance))
}
