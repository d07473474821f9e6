//! Memoized simultaneous substitution. Substituting values evaluates a term.

use rustc_hash::FxHashMap;

use super::{Op, Term, TermList, TermStore};
use crate::stack::ensure_stack;

/// A map from variables to terms. It caches its results, so all bindings must precede the first
/// application.
///
/// A compound term can also be bound, provided that it contains a variable and the substitution is
/// not applied under a quantifier.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    images: FxHashMap<Term, Term>,
    is_total: bool,
    /// The most recent conjunct whose image was false.
    last_false_conjunct: Option<Term>,
}

impl Substitution {
    pub fn from_slices(variables: &[Term], images: &[Term]) -> Substitution {
        debug_assert_eq!(variables.len(), images.len());
        variables.iter().copied().zip(images.iter().copied()).collect()
    }

    pub fn with_capacity(capacity: usize) -> Substitution {
        Substitution {
            images: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
            ..Substitution::default()
        }
    }

    /// Returns a total substitution, which maps each unbound variable to the default value of its
    /// sort.
    pub fn with_default_values(self) -> Substitution {
        Substitution { is_total: true, ..self }
    }

    pub fn bind_variable(&mut self, variable: Term, image: Term) {
        self.images.insert(variable, image);
    }

    /// Returns the number of bindings and cached results, as a measure of the work done.
    pub fn get_entry_count(&self) -> usize {
        self.images.len()
    }

    pub fn get(&self, variable: Term) -> Option<Term> {
        self.images.get(&variable).copied()
    }

    /// Returns the image of `term`. If every variable maps to a value, the image is a value, unless
    /// it depends on a quantifier or on an unspecified result such as a division by zero.
    pub fn apply_to_term(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if !terms.has_variable(term) {
            return term;
        }
        if let Some(&cached) = self.images.get(&term) {
            return cached;
        }
        let image = match terms.get_op(term) {
            Op::Var(_) if self.is_total => terms.make_default_value(terms.get_sort(term)),
            Op::Var(_) => return term,
            Op::Exists => ensure_stack(|| self.apply_to_quantifier(terms, term)),
            Op::And => self.apply_to_conjunction(terms, term),
            Op::Ite => terms.map_ite(term, |terms, arg| self.apply_to_term(terms, arg)),
            _ => terms.map_args(term, |terms, arg| self.apply_to_term(terms, arg)),
        };
        self.images.insert(term, image);
        image
    }

    pub fn apply_to_terms(&mut self, terms: &mut TermStore, roots: &[Term]) -> Vec<Term> {
        roots.iter().map(|&term| self.apply_to_term(terms, term)).collect()
    }

    /// Tests `last_false_conjunct` first: the disjuncts of a transition relation share their frame
    /// equalities, so one false conjunct usually falsifies most of them.
    fn apply_to_conjunction(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if self.last_false_conjunct.is_some_and(|false_conjunct| {
            terms.get_args(term).binary_search(&false_conjunct).is_ok()
        }) {
            return Term::FALSE;
        }
        terms.map_args(term, |terms, conjunct| {
            let image = self.apply_to_term(terms, conjunct);
            if image == Term::FALSE {
                self.last_false_conjunct = Some(conjunct);
            }
            image
        })
    }

    /// Renames the bound variables of `quantified` first, to avoid variable capture.
    fn apply_to_quantifier(&mut self, terms: &mut TermStore, quantified: Term) -> Term {
        let (bound_variables, body) = terms.rename_bound_variables(quantified);
        for &variable in &bound_variables {
            self.bind_variable(variable, variable);
        }
        let body = self.apply_to_term(terms, body);
        terms.make_exists(&bound_variables, body)
    }
}

impl FromIterator<(Term, Term)> for Substitution {
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Substitution {
        Substitution { images: pairs.into_iter().collect(), ..Substitution::default() }
    }
}

impl TermStore {
    /// Returns `term` with each `variables[i]` replaced by `images[i]`.
    pub fn substitute_variables(
        &mut self,
        term: Term,
        variables: &[Term],
        images: &[Term],
    ) -> Term {
        Substitution::from_slices(variables, images).apply_to_term(self, term)
    }

    /// Returns fresh copies of the bound variables of the [`Op::Exists`] term `quantified`, and its
    /// body over these copies.
    pub fn rename_bound_variables(&mut self, quantified: Term) -> (Vec<Term>, Term) {
        let (bound_variables, body) = self.split_quantifier(quantified);
        let bound_variables = bound_variables.to_vec();
        let renamed: Vec<Term> =
            bound_variables.iter().map(|&variable| self.make_fresh_copy(variable)).collect();
        // `body` cannot bind a fresh variable, so nested binders need no renaming.
        let mut memo: FxHashMap<Term, Term> =
            bound_variables.into_iter().zip(renamed.clone()).collect();
        (renamed, self.replace_subterms(body, &mut memo))
    }

    fn replace_subterms(&mut self, term: Term, memo: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(&cached) = memo.get(&term) {
            return cached;
        }
        let image = self.map_args(term, |terms, arg| terms.replace_subterms(arg, memo));
        memo.insert(term, image);
        image
    }

    /// Returns the normal form of `term` with `map` applied to each operand. Short-circuits `and`,
    /// `or` and `ite`. Grows the stack on demand, so `map` may recurse to any depth.
    pub fn map_args(
        &mut self,
        term: Term,
        mut map: impl FnMut(&mut TermStore, Term) -> Term,
    ) -> Term {
        ensure_stack(|| {
            let op = self.get_op(term);
            let mut images = TermList::new();
            for index in 0..self.get_args(term).len() {
                let image = map(self, self.get_arg(term, index));
                match (op, image) {
                    (Op::And, Term::FALSE) | (Op::Or, Term::TRUE) => return image,
                    (Op::And, Term::TRUE) | (Op::Or, Term::FALSE) => {}
                    (Op::Ite, Term::TRUE) if index == 0 => {
                        return map(self, self.get_arg(term, 1));
                    }
                    (Op::Ite, Term::FALSE) if index == 0 => {
                        return map(self, self.get_arg(term, 2));
                    }
                    _ => images.push(image),
                }
            }
            if images[..] == *self.get_args(term) { term } else { self.make_app(op, &images) }
        })
    }
}
