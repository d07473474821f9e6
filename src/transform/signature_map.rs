//! Replaces predicates by predicates with other signatures, for the passes that remove or split
//! arguments.

use std::collections::BTreeMap;

use super::BackTranslator;
use crate::chc::{Atom, Clause, Model};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Sort, Substitution, Term, TermStore};

struct PredicateReplacement {
    /// The new predicate, applied to terms over the parameters of the old predicate.
    new_atom: Atom,
    /// A formula over the old parameters that every derivable fact satisfies.
    invariant: Term,
}

#[derive(Default)]
pub struct SignatureMap {
    replacements: BTreeMap<FunctionId, PredicateReplacement>,
}

impl SignatureMap {
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    /// Defines `predicate` as the conjunction of `invariant` and a new predicate applied to `args`.
    /// Both are over the parameters of `predicate`.
    pub fn add_replacement(
        &mut self,
        terms: &mut TermStore,
        predicate: FunctionId,
        args: Vec<Term>,
        invariant: Term,
    ) {
        let sorts: Vec<Sort> = args.iter().map(|&arg| terms.get_sort(arg)).collect();
        let new_predicate =
            terms.declare_function(terms.get_function(predicate).name.clone(), &sorts, Sort::BOOL);
        self.replacements.insert(
            predicate,
            PredicateReplacement { new_atom: Atom { predicate: new_predicate, args }, invariant },
        );
    }

    /// Returns `clause` over the new predicates, with the invariants of its body atoms conjoined to
    /// the constraint. The `variables` of the result are empty.
    pub fn rewrite_clause(&self, terms: &mut TermStore, clause: &Clause) -> Clause {
        let mut constraints = vec![clause.constraint];
        let mut rewrite_atom = |atom: &Atom, is_premise: bool| {
            let Some(replacement) = self.replacements.get(&atom.predicate) else {
                return atom.clone();
            };
            let mut substitution = Substitution::from_slices(
                &terms.get_function(atom.predicate).parameters,
                &atom.args,
            );
            if is_premise {
                constraints.push(substitution.apply_to_term(terms, replacement.invariant));
            }
            replacement.new_atom.apply_substitution(terms, &mut substitution)
        };
        let body = clause.body.iter().map(|atom| rewrite_atom(atom, true)).collect();
        let head = clause.head.as_ref().map(|atom| rewrite_atom(atom, false));
        Clause { variables: Vec::new(), body, constraint: terms.make_and(&constraints), head }
    }
}

impl BackTranslator for SignatureMap {
    fn translate_model(&self, cx: &mut Context, mut model: Model) -> SolveResult<Model> {
        for (&predicate, PredicateReplacement { new_atom, invariant }) in &self.replacements {
            cx.budget.charge_ticks(1000)?;
            let conjuncts = [model.instantiate_atom(&mut cx.terms, new_atom), *invariant];
            model.set_definition(predicate, cx.terms.make_and(&conjuncts));
        }
        Ok(model)
    }
}
