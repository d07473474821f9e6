//! Sets of states in solved form.

use super::guarded_command::get_parameters;
use crate::mbp::cube;
use crate::term::{ComparisonOp, FunctionId, LinearComparison, Substitution, Term, TermStore};

/// The states `argument_terms`, for all values of the free parameters that satisfy `constraint`.
#[derive(Clone)]
pub struct Region {
    /// `None` for the root and for the error state.
    pub predicate: Option<FunctionId>,
    /// For each parameter, the parameter itself if it is free, or else a term over the free ones.
    pub argument_terms: Box<[Term]>,
    /// A conjunction of literals.
    pub constraint: Term,
}

impl Region {
    /// Returns the region that contains only the concrete `state`.
    pub fn from_state(predicate: Option<FunctionId>, state: Vec<Term>) -> Region {
        Region { predicate, argument_terms: state.into(), constraint: Term::TRUE }
    }

    /// Returns the solved form of `argument_terms` constrained by `literals`, which are over the
    /// parameters. Each argument must be a constant or the corresponding parameter.
    pub fn from_literals(
        terms: &mut TermStore,
        predicate: Option<FunctionId>,
        mut argument_terms: Vec<Term>,
        mut literals: Vec<Term>,
    ) -> Region {
        loop {
            let sorted_literals = cube::normalize_cube(terms, literals);
            let merged_literals: Vec<Term> = sorted_literals
                .iter()
                .map(|&literal| merge_opposite_bounds(terms, literal, &sorted_literals))
                .collect();
            let conjunction = terms.make_and(&merged_literals);
            let (constraint, definitions) =
                terms.eliminate_defined_variables(conjunction, |_| true);
            if definitions.is_empty() {
                return Region { predicate, argument_terms: argument_terms.into(), constraint };
            }
            argument_terms =
                definitions.to_substitution(terms).apply_to_terms(terms, &argument_terms);
            literals = terms.collect_conjuncts(constraint);
        }
    }

    /// Returns the substitution from the parameters to `argument_terms`.
    pub fn to_substitution(&self, terms: &TermStore) -> Substitution {
        Substitution::from_slices(&get_parameters(terms, self.predicate), &self.argument_terms)
    }

    /// Returns a formula that is true iff the state `args` is in the region.
    pub fn make_membership_formula(&self, terms: &mut TermStore, args: &[Term]) -> Term {
        let mut state = Substitution::from_slices(&get_parameters(terms, self.predicate), args);
        let mut conjuncts = vec![state.apply_to_term(terms, self.constraint)];
        for (&term, &arg) in self.argument_terms.iter().zip(args) {
            if conjuncts.last() != Some(&Term::FALSE) && (term != arg || !terms.is_value(term)) {
                let expected = state.apply_to_term(terms, term);
                conjuncts.push(terms.make_eq(arg, expected));
            }
        }
        terms.make_and(&conjuncts)
    }

    /// Returns the region as a formula over the parameters.
    pub fn to_formula(&self, terms: &mut TermStore) -> Term {
        self.make_membership_formula(terms, &get_parameters(terms, self.predicate))
    }
}

/// Returns `literals`, with multiple disequalities on one linear form replaced by the bounds of the
/// interval that contains `valuation`. A loop would otherwise add a disequality in each iteration.
pub fn split_disequalities(
    terms: &mut TermStore,
    valuation: &mut Substitution,
    literals: Vec<Term>,
) -> Vec<Term> {
    let get_disequality_form = |&literal: &Term| {
        LinearComparison::from_literal(terms, literal)
            .filter(|comparison| comparison.relation == ComparisonOp::Distinct)
            .map(|comparison| comparison.form.monomials)
    };
    let forms: Vec<_> = literals.iter().map(get_disequality_form).collect();
    let mut disequalities = Vec::new();
    let mut result = Vec::new();
    for (&literal, form) in literals.iter().zip(&forms) {
        if form.is_some() && forms.iter().filter(|&other| other == form).count() > 1 {
            disequalities.push(literal);
        } else {
            result.push(literal);
        }
    }
    result.extend(cube::split_literals(terms, valuation, disequalities));
    result
}

/// Returns an equality if `literal` is a non-strict bound whose opposite bound is in
/// `sorted_literals`, and `literal` otherwise.
fn merge_opposite_bounds(terms: &mut TermStore, literal: Term, sorted_literals: &[Term]) -> Term {
    let Some(bound) = cube::as_bound(terms, literal) else { return literal };
    let opposite_bound = terms.make_inequality(bound.form.to_negated(), false);
    if sorted_literals.binary_search(&opposite_bound).is_ok() && !bound.is_strict() {
        return terms.make_equality_with_zero(bound.form);
    }
    literal
}
