//! Datatype constructors, selectors and testers, and default values and value enumeration for any
//! sort.

use super::{ConstructorId, Op, Sort, SortKind, Term, TermList, TermStore};
use crate::rational::Rational;
use crate::stack::ensure_stack;

impl TermStore {
    pub fn make_constructor(&mut self, constructor: ConstructorId, fields: &[Term]) -> Term {
        self.intern_term(Op::Constructor(constructor), constructor.sort, fields)
    }

    /// Returns field `field_index` of `constructor` in `value`. If `value` has a different
    /// constructor, the result is unspecified and is not folded.
    pub fn make_selector(
        &mut self,
        constructor: ConstructorId,
        field_index: u16,
        value: Term,
    ) -> Term {
        if self.get_op(value) == Op::Constructor(constructor) {
            return self.get_arg(value, field_index.into());
        }
        let sort = self.sorts.get_constructor(constructor).fields[usize::from(field_index)].sort;
        self.intern_term(Op::Selector(constructor, field_index), sort, &[value])
    }

    /// Returns each selector of `constructor` applied to `value`, in field order.
    pub fn make_all_selectors(&mut self, constructor: ConstructorId, value: Term) -> TermList {
        let count = self.sorts.get_constructor(constructor).fields.len() as u16;
        (0..count).map(|field_index| self.make_selector(constructor, field_index, value)).collect()
    }

    /// Returns `((_ is constructor) value)`.
    pub fn make_tester(&mut self, constructor: ConstructorId, value: Term) -> Term {
        match self.get_op(value) {
            Op::Constructor(actual) => (actual == constructor).into(),
            _ if self.sorts.iter_constructors(constructor.sort).len() == 1 => Term::TRUE,
            _ if self.sorts.get_constructor(constructor).fields.is_empty() => {
                let constant = self.make_constructor(constructor, &[]);
                self.make_eq(value, constant)
            }
            _ => self.intern_term(Op::Tester(constructor), Sort::BOOL, &[value]),
        }
    }

    pub(super) fn make_datatype_eq(&mut self, left: Term, right: Term) -> Term {
        match (self.get_op(left), self.get_op(right)) {
            (Op::Constructor(a), Op::Constructor(b)) if a != b => Term::FALSE,
            (Op::Constructor(_), Op::Constructor(_)) => {
                let [left, right] =
                    [left, right].map(|side| TermList::from_slice(self.get_args(side)));
                self.make_pairwise_eq(&left, &right)
            }
            // Acyclicity: a datatype value cannot equal one of its fields.
            (Op::Constructor(_), _) if self.get_args(left).contains(&right) => Term::FALSE,
            (_, Op::Constructor(_)) if self.get_args(right).contains(&left) => Term::FALSE,
            _ => self.make_ordered_eq(left, right),
        }
    }

    /// Returns a fixed value of `sort`: false, zero, a constant array or a base constructor term.
    pub fn make_default_value(&mut self, sort: Sort) -> Term {
        match self.sorts.get_kind(sort) {
            SortKind::Bool => Term::FALSE,
            SortKind::Int | SortKind::Real | SortKind::BitVec(_) => {
                self.make_numeral(Rational::ZERO, sort)
            }
            SortKind::Array(_, element) => {
                let element = self.make_default_value(element);
                self.make_const_array(sort, element)
            }
            SortKind::Datatype(_) => {
                let constructor =
                    self.sorts.find_base_constructor(sort).expect("datatypes are well-founded");
                let fields = self.sorts.get_constructor(constructor).fields.clone();
                let fields: TermList = fields
                    .iter()
                    .map(|field| ensure_stack(|| self.make_default_value(field.sort)))
                    .collect();
                self.make_constructor(constructor, &fields)
            }
        }
    }

    /// Sorts `values`, which have one sort, and yields the maximal runs of consecutive Int or
    /// bit-vector constants. Any other value is a run of length 1.
    pub fn group_consecutive_values<'v>(
        &'v self,
        values: &'v mut [Term],
    ) -> impl Iterator<Item = &'v [Term]> {
        values.sort_by(|&a, &b| self.as_numeral(a).cmp(&self.as_numeral(b)));
        values.chunk_by(|&a, &b| {
            self.get_sort(a) != Sort::REAL
                && self.as_numeral(a).zip(self.as_numeral(b)).is_some_and(|(a, b)| (b - a).is_one())
        })
    }

    /// Returns all values of `sort`, or `None` if there are more than `max_count` or `sort`
    /// contains an array.
    pub fn enumerate_values(&mut self, sort: Sort, max_count: u64) -> Option<Vec<Term>> {
        let count = self.sorts.compute_cardinality(sort).filter(|&count| count <= max_count)?;
        match self.sorts.get_kind(sort) {
            SortKind::Bool => Some(vec![Term::FALSE, Term::TRUE]),
            SortKind::BitVec(_) => {
                Some((0..count as i64).map(|value| self.make_numeral(value.into(), sort)).collect())
            }
            SortKind::Int | SortKind::Real | SortKind::Array(..) => None,
            SortKind::Datatype(_) => {
                let mut values = Vec::new();
                for constructor in self.sorts.iter_constructors(sort) {
                    let mut tuples = vec![Vec::new()];
                    for field in self.sorts.get_constructor(constructor).fields.clone() {
                        let field_values = self.enumerate_values(field.sort, max_count)?;
                        tuples = (tuples.iter())
                            .flat_map(|tuple| {
                                field_values
                                    .iter()
                                    .map(move |&field_value| [tuple, &[field_value][..]].concat())
                            })
                            .collect();
                    }
                    values.extend(
                        tuples.iter().map(|tuple| self.make_constructor(constructor, tuple)),
                    );
                }
                Some(values)
            }
        }
    }
}
