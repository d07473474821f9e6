//! Back-translation of models through predicate inlining.
//!
//! Each eliminated predicate needs a definition that its defining clauses imply and that satisfies
//! the clauses that use it. The strongest such formula is the disjunction of the defining bodies,
//! and the weakest is the negation of the states that violate a use. A Craig interpolant replaces
//! them if both are large or quantified. Predicates are processed in reverse order of elimination,
//! so the model defines every other predicate of their clauses.

use std::sync::Arc;

use super::BackTranslator;
use super::resolve::make_renaming;
use crate::chc::{Atom, Clause, Model, skolemize_existentials};
use crate::error::{SolveResult, catch_incomplete};
use crate::mbp::{compute_interpolant, eliminate_variables_by_rewriting};
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};

/// The size by which an exact formula may exceed its clauses before an interpolant replaces it.
/// Exact formulas can double in size at each branch of a program.
const FORMULA_SIZE_MARGIN: usize = 300;
/// Interpolation is disabled after this many failures.
const MAX_INTERPOLATION_FAILURES: usize = 4;

/// An inlined predicate, with its clauses at the time of elimination.
pub struct EliminatedPredicate {
    pub predicate: FunctionId,
    pub defining_clauses: Vec<Clause>,
    /// Shared by all predicates of the batch.
    pub using_clauses: Arc<[Clause]>,
}

pub struct InliningBackTranslator {
    /// In elimination order. No defining clause of a batch uses a predicate of that batch.
    pub batches: Vec<Vec<EliminatedPredicate>>,
}

impl BackTranslator for InliningBackTranslator {
    fn translate_model(&self, cx: &mut Context, mut model: Model) -> SolveResult<Model> {
        let model_size = cx.terms.collect_subterms(&model.collect_formulas()).len();
        let mut search =
            InterpolantSearch { size_margin: FORMULA_SIZE_MARGIN + model_size, failure_count: 0 };
        for batch in self.batches.iter().rev() {
            // `reconstruct_definition` needs a definition for every other predicate of the batch.
            for eliminated in &batch[1..] {
                let strongest = eliminated.compute_strongest_definition(cx, &model)?;
                model.set_definition(eliminated.predicate, strongest);
            }
            let uses_size =
                batch[0].using_clauses.iter().map(|clause| clause.compute_size(&cx.terms)).sum();
            for eliminated in batch {
                let definition =
                    eliminated.reconstruct_definition(cx, &mut model, &mut search, uses_size)?;
                model.set_definition(eliminated.predicate, definition);
            }
        }
        Ok(model)
    }
}

struct InterpolantSearch {
    /// The subterm count by which an exact formula may exceed twice the size of its clauses.
    size_margin: usize,
    failure_count: usize,
}

impl InterpolantSearch {
    fn find_interpolant(
        &mut self,
        cx: &mut Context,
        left: Term,
        right: Term,
        is_shared: impl Fn(Term) -> bool,
    ) -> SolveResult<Option<Term>> {
        if self.failure_count == MAX_INTERPOLATION_FAILURES {
            return Ok(None);
        }
        let interpolant = catch_incomplete(compute_interpolant(cx, left, right, is_shared))?;
        self.failure_count += usize::from(interpolant.is_none());
        Ok(interpolant)
    }
}

impl EliminatedPredicate {
    fn compute_strongest_definition(&self, cx: &mut Context, model: &Model) -> SolveResult<Term> {
        let parameters = cx.terms.get_function(self.predicate).parameters.clone();
        let derivable = self.make_strongest_definition(&mut cx.terms, model);
        eliminate_variables_by_rewriting(cx, derivable, |variable| {
            parameters.binary_search(&variable).is_ok()
        })
    }

    /// Returns the strongest definition if it is small and quantifier-free. Otherwise returns a
    /// conjunction with the weakest definition or an interpolant for each use, or the strongest
    /// definition if a use has neither. `uses_size` is the total size of `using_clauses`.
    fn reconstruct_definition(
        &self,
        cx: &mut Context,
        model: &mut Model,
        search: &mut InterpolantSearch,
        uses_size: usize,
    ) -> SolveResult<Term> {
        if self.using_clauses.is_empty() {
            return Ok(Term::TRUE);
        }
        let parameters = cx.terms.get_function(self.predicate).parameters.clone();
        let is_parameter = |variable| parameters.binary_search(&variable).is_ok();
        let clause_size: usize = uses_size
            + self
                .defining_clauses
                .iter()
                .map(|clause| clause.compute_size(&cx.terms))
                .sum::<usize>();
        let max_size = search.size_margin + 2 * clause_size;
        let is_small_and_quantifier_free = |cx: &Context, formula| {
            let size = cx.terms.collect_subterms(&[formula]).len();
            cx.budget
                .charge_ticks(30 * size as u64)
                .map(|()| size <= max_size && !cx.terms.has_quantifier(formula))
        };
        let strongest = self.compute_strongest_definition(cx, model)?;
        if is_small_and_quantifier_free(cx, strongest)? {
            return Ok(strongest);
        }
        model.set_definition(self.predicate, strongest);
        let mut partial_definition = Term::TRUE;
        for clause in self.using_clauses.iter() {
            for position in (0..clause.body.len())
                .filter(|&index| clause.body[index].predicate == self.predicate)
            {
                let violation = self.make_violation_condition(
                    &mut cx.terms,
                    model,
                    partial_definition,
                    clause,
                    position,
                );
                let violation = eliminate_variables_by_rewriting(cx, violation, is_parameter)?;
                let weakest = Some(cx.terms.make_not(violation))
                    .filter(|&formula| !cx.terms.has_quantifier(formula));
                let conjunct = if is_small_and_quantifier_free(cx, violation)? {
                    weakest
                } else {
                    search.find_interpolant(cx, strongest, violation, is_parameter)?
                };
                let fallback = weakest.filter(|_| cx.terms.has_quantifier(strongest));
                let Some(conjunct) = conjunct.or(fallback) else { return Ok(strongest) };
                partial_definition = cx.terms.make_and(&[partial_definition, conjunct]);
            }
        }
        Ok(partial_definition)
    }

    /// Returns the condition on the predicate's parameters under which the body atom at `position`
    /// violates `clause`. Its other variables are implicitly existential. Earlier atoms of the same
    /// predicate are interpreted by `partial_definition`.
    fn make_violation_condition(
        &self,
        terms: &mut TermStore,
        model: &Model,
        partial_definition: Term,
        clause: &Clause,
        position: usize,
    ) -> Term {
        let parameters = terms.get_function(self.predicate).parameters.clone();
        let mut conjuncts = vec![clause.constraint];
        for (other_position, atom) in
            clause.body.iter().enumerate().filter(|&(other_position, _)| other_position != position)
        {
            conjuncts.push(if other_position < position && atom.predicate == self.predicate {
                terms.substitute_variables(partial_definition, &parameters, &atom.args)
            } else {
                model.instantiate_atom(terms, atom)
            });
        }
        let conclusion =
            clause.head.as_ref().map_or(Term::FALSE, |head| model.instantiate_atom(terms, head));
        conjuncts.push(terms.make_not(conclusion));
        let violation = terms.make_and(&conjuncts);
        rename_to_parameters(terms, violation, &clause.body[position])
    }

    /// Returns the disjunction of the defining bodies under `model`, over the predicate's
    /// parameters. Its other variables are implicitly existential.
    fn make_strongest_definition(&self, terms: &mut TermStore, model: &Model) -> Term {
        let make_disjunct = |clause: &Clause| {
            let mut conjuncts = vec![clause.constraint];
            conjuncts.extend(clause.body.iter().map(|atom| model.instantiate_atom(terms, atom)));
            let premise = terms.make_and(&conjuncts);
            rename_to_parameters(
                terms,
                premise,
                clause.head.as_ref().expect("a defining clause has a head"),
            )
        };
        let disjuncts: Vec<Term> = self.defining_clauses.iter().map(make_disjunct).collect();
        terms.make_or(&disjuncts)
    }
}

/// Returns `formula` over fresh variables, conjoined with equalities between the arguments of
/// `atom` and the parameters of its predicate.
fn rename_to_parameters(terms: &mut TermStore, formula: Term, atom: &Atom) -> Term {
    let parameters = terms.get_function(atom.predicate).parameters.clone();
    let formula = skolemize_existentials(terms, formula, &mut Vec::new());
    let variables = terms.collect_variables(&[&atom.args[..], &[formula]].concat());
    let mut renaming = make_renaming(terms, &variables, &atom.args, &parameters);
    let args = renaming.apply_to_terms(terms, &atom.args);
    let conjuncts =
        [renaming.apply_to_term(terms, formula), terms.make_pairwise_eq(&args, &parameters)];
    terms.make_and(&conjuncts)
}
