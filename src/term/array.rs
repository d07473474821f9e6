//! Array constructors. An array value is a chain of stores into a constant array.
//!
//! Different chains may denote the same array, so values that contain arrays must be compared with
//! [`TermStore::make_eq`], not by id.

use super::{Op, Sort, SortKind, Term, TermList, TermStore};

impl TermStore {
    /// Returns the index sort and the element sort of `array`.
    pub fn get_array_sorts(&self, array: Term) -> (Sort, Sort) {
        match self.sorts.get_kind(self.get_sort(array)) {
            SortKind::Array(index, element) => (index, element),
            kind => unreachable!("expected an array sort, got {kind:?}"),
        }
    }

    pub fn make_const_array(&mut self, sort: Sort, element: Term) -> Term {
        self.intern_term(Op::ConstArray(sort), sort, &[element])
    }

    /// Returns `(select array index)`, applying read-over-write while index equality folds to a
    /// constant.
    pub fn make_select(&mut self, mut array: Term, index: Term) -> Term {
        loop {
            match self.get_op(array) {
                Op::ConstArray(_) => return self.get_arg(array, 0),
                Op::Store => {
                    let [base, store_index, element] = self.get_operands(array);
                    match self.make_eq(store_index, index) {
                        Term::TRUE => return element,
                        Term::FALSE => array = base,
                        _ => break,
                    }
                }
                _ => break,
            }
        }
        self.intern_term(Op::Select, self.get_array_sorts(array).1, &[array, index])
    }

    /// Returns `(store array index element)`, omitting an overwritten or redundant store.
    pub fn make_store(&mut self, mut array: Term, index: Term, element: Term) -> Term {
        if self.get_op(array) == Op::Store && self.get_arg(array, 1) == index {
            array = self.get_arg(array, 0);
        }
        let is_redundant = match self.get_op(array) {
            Op::ConstArray(_) if self.get_arg(array, 0) == element => true,
            _ => self.get_op(element) == Op::Select && self.get_args(element) == [array, index],
        };
        if is_redundant {
            array
        } else {
            self.intern_term(Op::Store, self.get_sort(array), &[array, index, element])
        }
    }

    /// Returns the base array of the store chain `array`, and the store indices, outermost first.
    pub fn split_store_chain(&self, mut array: Term) -> (Term, TermList) {
        let mut indices = TermList::new();
        while self.get_op(array) == Op::Store {
            indices.push(self.get_arg(array, 1));
            array = self.get_arg(array, 0);
        }
        (array, indices)
    }

    /// Returns `left = right`, decided by extensionality if both are values.
    pub(super) fn make_array_eq(&mut self, left: Term, right: Term) -> Term {
        if !self.is_value(left) || !self.is_value(right) {
            return self.make_ordered_eq(left, right);
        }
        let (left_base, left_indices) = self.split_store_chain(left);
        let (right_base, right_indices) = self.split_store_chain(right);
        let mut distinct_indices = TermList::new();
        for index in left_indices.into_iter().chain(right_indices) {
            let left_element = self.make_select(left, index);
            let right_element = self.make_select(right, index);
            if self.make_eq(left_element, right_element) == Term::FALSE {
                return Term::FALSE;
            }
            if distinct_indices.iter().all(|&previous| self.make_eq(previous, index) == Term::FALSE)
            {
                distinct_indices.push(index);
            }
        }
        if self.sorts.compute_cardinality(self.get_array_sorts(left).0)
            == Some(distinct_indices.len() as u64)
        {
            return Term::TRUE;
        }
        self.make_eq(self.get_arg(left_base, 0), self.get_arg(right_base, 0))
    }
}
