//! Generic abstraction that replaces each value of an abstracted sort by a tuple of terms of other
//! sorts.
//!
//! The tuple may depend on ghost variables, such as the index of an array cell. An original
//! predicate is then the abstract predicate, universally quantified over the ghost variables. The
//! result over-approximates the system, so models back-translate and derivations do not.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::equalities::normalize_clause;
use super::signature_map::SignatureMap;
use super::{BackTranslator, TransformedSystem};
use crate::chc::{Atom, ChcSystem, Clause, Model};
use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;
use crate::term::{FunctionId, Op, Sort, Substitution, Term, TermStore};

/// The maximum number of instances of each body atom.
const MAX_INSTANCES: usize = 12;

pub trait SortAbstraction {
    /// Returns at most two variables, which have the same sort.
    fn get_ghost_variables(&self) -> &[Term];

    fn is_abstracted_sort(&self, terms: &TermStore, sort: Sort) -> bool;

    /// Returns the abstraction of `value` with the ghost variables instantiated to `ghost_values`.
    fn abstract_value(
        &self,
        terms: &mut TermStore,
        value: Term,
        ghost_values: &[Term],
    ) -> Vec<Term>;

    /// Returns the terms at which to instantiate the ghost variables in the body of `clause`, in
    /// addition to the ghost variables of the head.
    fn collect_instantiation_terms(&self, terms: &TermStore, clause: &Clause) -> Vec<Term>;

    /// Returns valid formulas about the abstractions of `subterms`, which is closed under subterms.
    fn generate_lemmas(
        &self,
        terms: &mut TermStore,
        subterms: Vec<Term>,
        ghost_values: &[Term],
    ) -> Vec<Term>;
}

/// Replaces `input` by its image under `abstraction`. Fails if a clause contains a quantifier.
pub fn apply_sort_abstraction(
    cx: &mut Context,
    input: &mut TransformedSystem,
    abstraction: &impl SortAbstraction,
) -> SolveResult<()> {
    let mut signature_map = SignatureMap::default();
    let ghost_variables = abstraction.get_ghost_variables();
    let has_abstracted_term = |terms: &TermStore, args: &[Term]| {
        args.iter().any(|&arg| abstraction.is_abstracted_sort(terms, terms.get_sort(arg)))
    };
    for &predicate in &input.system.predicates {
        let terms = &mut cx.terms;
        let parameters = terms.get_function(predicate).parameters.clone();
        if has_abstracted_term(terms, &parameters) {
            let mut args = ghost_variables.to_vec();
            for &parameter in parameters.iter() {
                if has_abstracted_term(terms, &[parameter]) {
                    args.extend(abstraction.abstract_value(terms, parameter, ghost_variables));
                } else {
                    args.push(parameter);
                }
            }
            signature_map.add_replacement(terms, predicate, args, Term::TRUE);
        }
    }
    let mut clauses = Vec::new();
    for clause in &input.system.clauses {
        let terms = &mut cx.terms;
        if clause.collect_root_terms().into_iter().any(|term| terms.has_quantifier(term)) {
            return Err(UnknownReason::QuantifierEliminationFailed.into());
        }
        let mut ghost_values = abstraction.collect_instantiation_terms(terms, clause);
        if ghost_values.is_empty()
            || clause.head.iter().any(|head| has_abstracted_term(terms, &head.args))
        {
            ghost_values.splice(..0, ghost_variables.iter().copied());
        }
        ghost_values.truncate(MAX_INSTANCES);
        let mut abstract_clause = signature_map.rewrite_clause(terms, clause);
        abstract_clause.body =
            instantiate_body(terms, &abstract_clause.body, ghost_variables, &ghost_values);
        let subterms = terms.collect_subterms(&clause.collect_root_terms());
        cx.budget.charge_ticks(100 * (subterms.len() * (ghost_values.len() + 1).pow(2)) as u64)?;
        let mut conjuncts = abstraction.generate_lemmas(terms, subterms, &ghost_values);
        conjuncts.push(abstract_clause.constraint);
        abstract_clause.constraint = terms.make_and(&conjuncts);
        let mut memo = FxHashMap::default();
        let abstract_clause = abstract_clause.map_terms(|term| {
            replace_abstracted_terms(terms, term, &has_abstracted_term, &mut memo)
        });
        clauses.push(normalize_clause(cx, &abstract_clause, &[])?.clause);
    }
    input.add_back_translator(GhostQuantifier {
        ghost_variables: ghost_variables.to_vec(),
        predicates: input.system.predicates.clone(),
    });
    input.add_back_translator(signature_map);
    input.system = Arc::new(ChcSystem::from_clauses(clauses));
    Ok(())
}

/// If `term` is an equality of an abstracted sort, returns the lemma that it implies the equality
/// of the abstractions.
pub fn make_congruence_lemma(
    abstraction: &impl SortAbstraction,
    terms: &mut TermStore,
    term: Term,
    ghost_values: &[Term],
) -> Option<Term> {
    if terms.get_op(term) != Op::Eq
        || !abstraction.is_abstracted_sort(terms, terms.get_sort(terms.get_arg(term, 0)))
    {
        return None;
    }
    let abstract_equality =
        make_abstract_equality(abstraction, terms, terms.get_operands(term), ghost_values);
    Some(terms.make_implies(term, abstract_equality))
}

/// Returns the equality of the abstractions of both `values` at `ghost_values`.
pub fn make_abstract_equality(
    abstraction: &impl SortAbstraction,
    terms: &mut TermStore,
    values: [Term; 2],
    ghost_values: &[Term],
) -> Term {
    let [left, right] = values.map(|value| abstraction.abstract_value(terms, value, ghost_values));
    terms.make_pairwise_eq(&left, &right)
}

/// Returns the instances of `body` that assign `ghost_values` to `ghost_variables`. The values in
/// an instance are distinct, unless there is only one.
fn instantiate_body(
    terms: &mut TermStore,
    body: &[Atom],
    ghost_variables: &[Term],
    ghost_values: &[Term],
) -> Vec<Atom> {
    let assignments: Vec<Vec<Term>> = match (ghost_variables, ghost_values) {
        ([], _) => vec![Vec::new()],
        ([_], _) | (_, [_]) => ghost_values
            .iter()
            .map(|&ghost_value| vec![ghost_value; ghost_variables.len()])
            .collect(),
        _ => {
            let pairs =
                (0..ghost_values.len()).flat_map(|j| (0..j).flat_map(move |i| [[i, j], [j, i]]));
            pairs
                .take(MAX_INSTANCES)
                .map(|pair| pair.map(|index| ghost_values[index]).into())
                .collect()
        }
    };
    let mut atoms = Vec::new();
    let mut seen_atoms = FxHashSet::default();
    for assignment in assignments {
        let mut substitution = Substitution::from_slices(ghost_variables, &assignment);
        let instances = body.iter().map(|atom| atom.apply_substitution(terms, &mut substitution));
        atoms.extend(instances.filter(|atom| seen_atoms.insert(atom.clone())));
    }
    atoms
}

/// Returns `term` with each operation on an abstracted value replaced by a fresh variable.
fn replace_abstracted_terms(
    terms: &mut TermStore,
    term: Term,
    has_abstracted_term: &impl Fn(&TermStore, &[Term]) -> bool,
    memo: &mut FxHashMap<Term, Term>,
) -> Term {
    if let Some(&cached) = memo.get(&term) {
        return cached;
    }
    let image = if has_abstracted_term(terms, terms.get_args(term)) {
        terms.make_fresh_variable(terms.get_sort(term))
    } else {
        terms.map_args(term, |terms, arg| {
            replace_abstracted_terms(terms, arg, has_abstracted_term, memo)
        })
    };
    memo.insert(term, image);
    image
}

/// Universally quantifies `ghost_variables` in the definitions of `predicates`.
struct GhostQuantifier {
    ghost_variables: Vec<Term>,
    predicates: Vec<FunctionId>,
}

impl BackTranslator for GhostQuantifier {
    fn translate_model(&self, cx: &mut Context, mut model: Model) -> SolveResult<Model> {
        for &predicate in &self.predicates {
            cx.budget.charge_ticks(1000)?;
            let formula = model.get_definition(predicate);
            model.set_definition(
                predicate,
                quantify_universally(&mut cx.terms, formula, &self.ghost_variables, Term::TRUE),
            );
        }
        Ok(model)
    }
}

/// Returns `∀ variables. premise → formula`, for a satisfiable `premise`. Conjuncts of `formula`
/// that contain none of `variables` are moved out of the quantifier.
pub fn quantify_universally(
    terms: &mut TermStore,
    formula: Term,
    variables: &[Term],
    premise: Term,
) -> Term {
    let conjuncts = terms.collect_conjuncts(formula);
    let is_dependent = |&conjunct: &Term| {
        variables.iter().any(|&variable| terms.contains_subterm(conjunct, variable))
    };
    let (dependent, mut independent): (Vec<Term>, Vec<Term>) =
        conjuncts.into_iter().partition(is_dependent);
    let conclusion = terms.make_and(&dependent);
    let body = terms.make_implies(premise, conclusion);
    let mut bound_variables = terms.collect_variables(&[body]);
    bound_variables.retain(|variable| variables.contains(variable));
    independent.push(terms.make_forall(&bound_variables, body));
    terms.make_and(&independent)
}
