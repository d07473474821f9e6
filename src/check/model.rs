//! Checks a model with one satisfiability query per clause.

use crate::chc::{ChcSystem, Clause, Model, skolemize_existentials};
use crate::error::{InternalError, SolveResult};
use crate::smt::Context;
use crate::term::{Term, TermStore};

/// Formulas up to this subterm count are first tried by enumeration, which may avoid starting a
/// solver process.
const MAX_ENUMERATION_SIZE: usize = 40;
/// A violation formula with more subterms is split into one query per case.
const CASE_SPLIT_THRESHOLD: usize = 300;
/// A premise with more disjuncts is treated as a single case.
const MAX_CASES: usize = 16;

/// Succeeds if `model` satisfies every clause of `system`.
pub fn check_model(cx: &mut Context, system: &ChcSystem, model: &Model) -> SolveResult<()> {
    let mut uses_solver = false;
    for (clause_index, clause) in system.clauses.iter().enumerate() {
        let violation = build_violation_formula(&mut cx.terms, clause, model);
        let size = cx.terms.collect_subterms(&[violation]).len();
        cx.budget.charge_ticks(30 * size as u64)?;
        uses_solver |= cx.is_built_in(violation)
            || size > MAX_ENUMERATION_SIZE && cx.has_solver_for(violation);
        let is_violated = match violation {
            Term::FALSE => false,
            _ if size > CASE_SPLIT_THRESHOLD && cx.is_built_in(violation) => {
                is_violated_by_cases(cx, clause, model)?
            }
            _ if uses_solver => check_sat_with_solver(cx, violation)?,
            _ => is_satisfiable(cx, violation)?,
        };
        if is_violated {
            return Err(InternalError::InvalidModel { clause_index }.into());
        }
    }
    Ok(())
}

/// Returns whether `model` violates `clause`, with one query per disjunct of the premise and
/// conjunct of the conclusion. The equalities of each disjunct are solved first, so that an
/// unchanged argument is the same term in premise and conclusion.
fn is_violated_by_cases(cx: &mut Context, clause: &Clause, model: &Model) -> SolveResult<bool> {
    let terms = &mut cx.terms;
    let premises: Vec<Term> =
        clause.body.iter().map(|atom| model.instantiate_atom(terms, atom)).collect();
    let premise = terms.make_and(&premises);
    let cases = Some(terms.collect_disjuncts(premise))
        .filter(|disjuncts| disjuncts.len() <= MAX_CASES)
        .unwrap_or(vec![premise]);
    let conclusion =
        clause.head.as_ref().map_or(Term::FALSE, |head| model.instantiate_atom(terms, head));
    for &case in &cases {
        let terms = &mut cx.terms;
        let antecedent = terms.make_and(&[case, clause.constraint]);
        let (antecedent, definitions) =
            terms.eliminate_defined_variables(antecedent, |_| cases.len() > 1);
        let consequent = definitions.to_substitution(terms).apply_to_term(terms, conclusion);
        let is_violated = cx.with_solver(|cx, solver| {
            solver.assert_formula(&cx.terms, antecedent)?;
            for conjunct in cx.terms.collect_conjuncts(consequent) {
                let negation = cx.terms.make_not(conjunct);
                if solver.check_sat(&cx.terms, &[negation])? {
                    return Ok(true);
                }
            }
            Ok(false)
        })?;
        if is_violated {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns a formula that is satisfiable if and only if `model` violates `clause`.
pub fn build_violation_formula(terms: &mut TermStore, clause: &Clause, model: &Model) -> Term {
    let mut conjuncts = vec![clause.constraint];
    conjuncts.extend(clause.body.iter().map(|atom| model.instantiate_atom(terms, atom)));
    let conclusion =
        clause.head.as_ref().map_or(Term::FALSE, |head| model.instantiate_atom(terms, head));
    conjuncts.push(terms.make_not(conclusion));
    terms.make_and(&conjuncts)
}

/// Returns whether `formula`, which may contain quantifiers, is satisfiable.
pub fn is_satisfiable(cx: &mut Context, formula: Term) -> SolveResult<bool> {
    let formula = skolemize_existentials(&mut cx.terms, formula, &mut Vec::new());
    if cx.terms.has_quantifier(formula) {
        check_sat_with_solver(cx, formula)
    } else {
        Ok(cx.find_model(formula)?.is_some())
    }
}

/// Returns whether `formula` is satisfiable, without trying enumeration first.
pub fn check_sat_with_solver(cx: &mut Context, formula: Term) -> SolveResult<bool> {
    cx.with_solver(|cx, solver| {
        solver.assert_formula(&cx.terms, formula)?;
        solver.check_sat(&cx.terms, &[])
    })
}
