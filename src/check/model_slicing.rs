//! Model slicing: reduces the check of a large model to small queries, for a clause that affects
//! few arguments.
//!
//! `and` and `or` are monotone, so a clause preserves a formula if it preserves the maximal
//! subformulas that test an affected argument. The solver needs only those subformulas. For the
//! formula of a decision diagram, they are the nodes at the top level of the clause's event.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::chc::{Atom, Clause, Model};
use crate::term::{Op, Substitution, Term, TermStore};

/// The free variables of a subterm of the model, abstracted with respect to one clause.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Support {
    Empty,
    Single(Term),
    Multiple { is_affected: bool },
}

/// If `clause` is a self-loop and its predicate's definition is quantifier-free, returns formulas
/// whose unsatisfiability implies that `model` satisfies `clause`. The converse does not hold.
pub fn build_sliced_violations(
    terms: &mut TermStore,
    clause: &Clause,
    model: &Model,
) -> Option<Vec<Term>> {
    let ([body_atom], Some(head_atom)) = (&clause.body[..], &clause.head) else { return None };
    let formula = model.get_definition(body_atom.predicate);
    if body_atom.predicate != head_atom.predicate || terms.has_quantifier(formula) {
        return None;
    }
    let affected_parameters =
        collect_affected_parameters(terms, clause.constraint, body_atom, head_atom);
    let parameters = terms.get_function(body_atom.predicate).parameters.clone();
    let [mut body_substitution, mut head_substitution] =
        [body_atom, head_atom].map(|atom| Substitution::from_slices(&parameters, &atom.args));
    let subformulas = collect_affected_subformulas(terms, formula, &affected_parameters);
    let make_violation = |subformula| {
        let postcondition = head_substitution.apply_to_term(terms, subformula);
        let conjuncts = [
            clause.constraint,
            body_substitution.apply_to_term(terms, subformula),
            terms.make_not(postcondition),
        ];
        terms.make_and(&conjuncts)
    };
    Some(subformulas.into_iter().map(make_violation).collect())
}

/// Returns the parameters whose arguments differ between `body_atom` and `head_atom`, are not
/// variables, or occur in `constraint`.
fn collect_affected_parameters(
    terms: &TermStore,
    constraint: Term,
    body_atom: &Atom,
    head_atom: &Atom,
) -> FxHashSet<Term> {
    let constrained = terms.collect_variables(&[constraint]);
    let parameters = terms.get_function(body_atom.predicate).parameters.iter();
    let arguments = parameters.zip(body_atom.args.iter().zip(&head_atom.args));
    let is_affected = |body_arg: &Term, head_arg: &Term| {
        body_arg != head_arg
            || !terms.is_var(*body_arg)
            || constrained.binary_search(body_arg).is_ok()
    };
    arguments
        .filter(|(_, (body_arg, head_arg))| is_affected(body_arg, head_arg))
        .map(|(&parameter, _)| parameter)
        .collect()
}

/// Returns subformulas of `formula` that are nested only in `and` and `or`, and that cover all
/// occurrences of `affected_parameters`.
fn collect_affected_subformulas(
    terms: &TermStore,
    formula: Term,
    affected_parameters: &FxHashSet<Term>,
) -> Vec<Term> {
    let is_affected = |support| match support {
        Support::Empty => false,
        Support::Single(variable) => affected_parameters.contains(&variable),
        Support::Multiple { is_affected } => is_affected,
    };
    let mut supports = FxHashMap::default();
    for term in terms.collect_subterms(&[formula]) {
        let initial_support =
            if terms.is_var(term) { Support::Single(term) } else { Support::Empty };
        let support =
            terms.get_args(term).iter().fold(initial_support, |accumulated, arg| {
                match (accumulated, supports[arg]) {
                    (Support::Empty, support) | (support, Support::Empty) => support,
                    (left, right) if left == right => left,
                    (left, right) => {
                        Support::Multiple { is_affected: is_affected(left) || is_affected(right) }
                    }
                }
            });
        supports.insert(term, support);
    }
    let is_affected_test = |term: &Term| {
        let support = supports[term];
        matches!(support, Support::Single(_)) && is_affected(support)
    };
    let has_affected_test = |&term: &Term| terms.get_args(term).iter().any(is_affected_test);
    let mut subformulas = Vec::new();
    terms.visit_subterms(&[formula], |term| {
        let is_monotone_context = match terms.get_op(term) {
            _ if !is_affected(supports[&term]) => return false,
            Op::And => !has_affected_test(&term),
            Op::Or => {
                !has_affected_test(&term) && !terms.get_args(term).iter().any(has_affected_test)
            }
            _ => false,
        };
        if !is_monotone_context {
            subformulas.push(term);
        }
        is_monotone_context
    });
    subformulas
}
