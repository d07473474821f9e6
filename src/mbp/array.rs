//! Projection for arrays (Komuravelli et al., "Compositional Verification of Procedural Programs
//! using Horn Clauses over Integers and Arrays"). An array variable is eliminated by solving an
//! equality, or else by Ackermann's reduction of its `select` terms.

use super::Projector;
use crate::rational::Rational;
use crate::term::{Op, Substitution, Term, TermList};

impl Projector<'_> {
    pub(super) fn eliminate_array(&mut self, array: Term) {
        let mut literals = self.take_literals_with(array);
        if let Some(solution) = self.solve_under_stores(array, &mut literals) {
            let substitution = Substitution::from_slices(&[array], &[solution]);
            self.add_substituted_formulas(&literals, substitution);
            return;
        }
        let mut parent_terms = self.terms.collect_subterms(&literals);
        parent_terms.retain(|&term| self.terms.get_args(term).contains(&array));
        let is_select = |&term: &Term| {
            self.terms.get_op(term) == Op::Select && self.terms.get_arg(term, 0) == array
        };
        if parent_terms.iter().all(is_select) {
            self.ackermannize_selects(&parent_terms, literals);
        } else {
            parent_terms.retain(is_select);
            self.substitute_array_value(array, &parent_terms, &literals);
        }
    }

    /// Replaces `array` in `literals` by its value, restricted to the indices of `selects` if the
    /// literals stay true. This applies when `array` also occurs outside `select` terms.
    fn substitute_array_value(&mut self, array: Term, selects: &[Term], literals: &[Term]) {
        let mut witness = self.terms.make_default_value(self.terms.get_sort(array));
        for &select in selects {
            let index = self.evaluate_term(self.terms.get_arg(select, 1));
            let element = self.evaluate_term(select);
            witness = self.terms.make_store(witness, index, element);
        }
        self.substitute_candidate_or_value(array, witness, literals);
    }

    /// Solves an equality `store(array, i, v) = other` in `literals`: returns `store(other, i, w)`
    /// for an auxiliary `w`, and replaces the equality by `select(other, i) = v`. Nested stores are
    /// handled likewise.
    fn solve_under_stores(&mut self, array: Term, literals: &mut Vec<Term>) -> Option<Term> {
        let terms = &*self.terms;
        let (literal_index, store_chain, other_side) = (literals.iter().enumerate())
            .filter(|&(_, &literal)| terms.get_op(literal) == Op::Eq)
            .flat_map(|(literal_index, &equality)| {
                let [left, right] = terms.get_operands(equality);
                [(literal_index, left, right), (literal_index, right, left)]
            })
            .find(|&(_, store_chain, other_side)| {
                let (base_array, _) = terms.split_store_chain(store_chain);
                base_array == array && !terms.contains_subterm(other_side, array)
            })?;
        literals.swap_remove(literal_index);
        let mut solution = other_side;
        let (_, indices) = self.terms.split_store_chain(store_chain);
        for mut index in indices {
            literals.push(self.make_select_equality(store_chain, other_side, index));
            if self.terms.contains_subterm(index, array) {
                let index_variable = self.make_auxiliary_variable(index);
                literals.push(self.terms.make_eq(index_variable, index));
                index = index_variable;
            }
            let overwritten_element = self.terms.make_select(array, index);
            let element = self.make_auxiliary_variable(overwritten_element);
            solution = self.terms.make_store(solution, index, element);
        }
        Some(solution)
    }

    /// Replaces `selects` in `literals` by one auxiliary variable per index value, and adds the
    /// equalities and disequalities between the indices that are true in the valuation.
    fn ackermannize_selects(&mut self, selects: &[Term], mut literals: Vec<Term>) {
        // For each index value: the first index term with that value, and the element's variable.
        let mut classes: Vec<(Term, Term)> = Vec::new();
        let mut substitution = Substitution::default();
        for &select in selects {
            let index = self.terms.get_arg(select, 1);
            let existing_class = (classes.iter().copied())
                .find(|&(representative, _)| self.has_equal_values(index, representative));
            let (representative, element_variable) = existing_class.unwrap_or_else(|| {
                let class = (index, self.make_auxiliary_variable(select));
                classes.push(class);
                class
            });
            literals.push(self.terms.make_eq(index, representative));
            substitution.bind_variable(select, element_variable);
        }
        for (class_index, &(index, _)) in classes.iter().enumerate() {
            for &(other_index, _) in &classes[..class_index] {
                literals.push(self.terms.make_distinct(index, other_index));
            }
        }
        self.add_substituted_formulas(&literals, substitution);
    }

    /// Returns `select(left, index) = select(right, index)`.
    fn make_select_equality(&mut self, left: Term, right: Term, index: Term) -> Term {
        let left_element = self.terms.make_select(left, index);
        let right_element = self.terms.make_select(right, index);
        self.terms.make_eq(left_element, right_element)
    }

    /// Adds the array equality `left = right` as equalities of elements. Returns `false`, and adds
    /// nothing, if no exact decomposition applies.
    pub(super) fn decompose_array_equality(&mut self, left: Term, right: Term) -> bool {
        let (left_base, left_indices) = self.terms.split_store_chain(left);
        let (right_base, right_indices) = self.terms.split_store_chain(right);
        if left_base != right_base {
            return self.rewrite_store_equality(left, right)
                || self.rewrite_store_equality(right, left);
        }
        for index in left_indices.into_iter().chain(right_indices) {
            let equality = self.make_select_equality(left, right, index);
            self.add_formula(equality);
        }
        true
    }

    /// Adds `store_chain = other_side` with each stored element replaced by a `select` of
    /// `other_side`. Returns `false` if a variable to eliminate occurs outside the stored elements.
    fn rewrite_store_equality(&mut self, store_chain: Term, other_side: Term) -> bool {
        let (base_array, indices) = self.terms.split_store_chain(store_chain);
        let is_pending = |&term: &Term| self.has_eliminated_variable(term);
        if indices.iter().chain([&base_array, &other_side]).any(is_pending) {
            return false;
        }
        let mut rewritten_chain = base_array;
        for index in indices {
            let equality = self.make_select_equality(store_chain, other_side, index);
            self.add_formula(equality);
            let element = self.terms.make_select(other_side, index);
            rewritten_chain = self.terms.make_store(rewritten_chain, index, element);
        }
        self.add_equality(rewritten_chain, other_side);
        true
    }

    /// Adds `left != right` as a disequality of the elements at an auxiliary index (extensionality).
    /// Returns `false` if their values agree at the stored indices and the small constants tried.
    pub(super) fn decompose_array_disequality(&mut self, left: Term, right: Term) -> bool {
        let [left_value, right_value] = [left, right].map(|array| self.evaluate_term(array));
        let mut candidates = TermList::new();
        for value in [left_value, right_value] {
            let (_, indices) = self.terms.split_store_chain(value);
            candidates.extend(indices);
        }
        let (index_sort, _) = self.terms.get_array_sorts(left);
        if index_sort.is_arithmetic() || self.terms.sorts.get_bv_width(index_sort).is_some() {
            // One of these constants is not a stored index, unless the sort is too small.
            for number in 0..=candidates.len() as i64 {
                candidates.push(self.terms.make_numeral(Rational::from(number), index_sort));
            }
        } else {
            candidates.push(self.terms.make_default_value(index_sort));
        }
        let is_witness = |&index: &Term| {
            self.make_select_equality(left_value, right_value, index) == Term::FALSE
        };
        let Some(index_value) = candidates.into_iter().find(is_witness) else { return false };
        let index = self.make_auxiliary_variable(index_value);
        let equality = self.make_select_equality(left, right, index);
        self.decide_formula(equality);
        true
    }
}
