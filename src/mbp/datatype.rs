//! Projection for datatypes: a variable is replaced by the constructor of its value in the
//! valuation, applied to auxiliary variables.

use super::Projector;
use crate::term::{Op, Substitution, Term, TermList};

impl Projector<'_> {
    pub(super) fn eliminate_datatype(&mut self, variable: Term) {
        let literals = self.take_literals_with(variable);
        if self.has_only_disequalities(variable, &literals) {
            return;
        }
        let value = self.evaluate_term(variable);
        let field_values = TermList::from_slice(self.terms.get_args(value));
        let field_variables: TermList =
            field_values.iter().map(|&field| self.make_auxiliary_variable(field)).collect();
        let application = self.terms.make_app(self.terms.get_op(value), &field_variables);
        let substitution = Substitution::from_slices(&[variable], &[application]);
        self.add_substituted_formulas(&literals, substitution);
    }

    /// Returns whether `literals` are disequalities between `variable` and terms without it, and are
    /// fewer than the values of its sort. Such literals are always satisfiable.
    pub(super) fn has_only_disequalities(&self, variable: Term, literals: &[Term]) -> bool {
        let terms = &*self.terms;
        let is_disequality = |&literal: &Term| {
            let (atom, is_positive) = terms.split_literal(literal);
            let operands = terms.get_args(atom);
            !is_positive
                && terms.get_op(atom) == Op::Eq
                && operands.contains(&variable)
                && operands.iter().any(|&operand| !terms.contains_subterm(operand, variable))
        };
        let cardinality = terms.sorts.compute_cardinality(terms.get_sort(variable));
        literals.iter().all(is_disequality)
            && cardinality.is_none_or(|value_count| value_count > literals.len() as u64)
    }

    /// Adds `left = right`, negated unless `is_positive`, as a tester and field comparisons. Returns
    /// `false` unless one side is a constructor application with a variable to eliminate.
    pub(super) fn decompose_constructor_equality(
        &mut self,
        left: Term,
        right: Term,
        is_positive: bool,
    ) -> bool {
        for (application, other_side) in [(left, right), (right, left)] {
            let Op::Constructor(constructor) = self.terms.get_op(application) else { continue };
            // `substitute_definitions` will replace such a variable by `application`.
            let is_definition = is_positive
                && self.terms.is_var(other_side)
                && self.has_eliminated_variable(other_side);
            if is_definition || !self.has_eliminated_variable(application) {
                continue;
            }
            let tester = self.terms.make_tester(constructor, other_side);
            if self.decide_formula(tester) {
                let arguments = TermList::from_slice(self.terms.get_args(application));
                let fields = self.terms.make_all_selectors(constructor, other_side);
                let field_equalities = self.terms.make_pairwise_eq(&arguments, &fields);
                self.decide_formula(field_equalities);
            }
            return true;
        }
        false
    }
}
