//! The sorts that the builders accept.

use std::fmt;

use crate::syntax::{ScriptResult, TextElaborator};
use crate::term::{self, Term};

/// The sort of a variable or an argument. For datatypes, use [`System::parse`](crate::System::parse).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// Booleans.
    Bool,
    /// Unbounded integers.
    Int,
    /// Exact reals.
    Real,
    /// Bit-vectors of the given width.
    BitVec(u32),
    /// Arrays with the given index sort and element sort.
    Array(Box<Sort>, Box<Sort>),
}

impl Sort {
    /// Returns this sort in the term store of `elaborator`, unless it exceeds an input limit.
    pub(super) fn intern_sort(&self, elaborator: &mut TextElaborator) -> ScriptResult<term::Sort> {
        match self {
            Sort::Bool => Ok(term::Sort::BOOL),
            Sort::Int => Ok(term::Sort::INT),
            Sort::Real => Ok(term::Sort::REAL),
            Sort::BitVec(width) => elaborator.make_bv_sort(*width),
            Sort::Array(index, element) => {
                let index = index.intern_sort(elaborator)?;
                let element = element.intern_sort(elaborator)?;
                elaborator.make_array_sort(index, element)
            }
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sort::Bool => formatter.write_str("Bool"),
            Sort::Int => formatter.write_str("Int"),
            Sort::Real => formatter.write_str("Real"),
            Sort::BitVec(width) => write!(formatter, "(_ BitVec {width})"),
            Sort::Array(index, element) => write!(formatter, "(Array {index} {element})"),
        }
    }
}

/// Interns the sorts of `binders`, and calls [`TextElaborator::bind_variables`].
pub(super) fn bind_sorted_variables(
    elaborator: &mut TextElaborator,
    binders: &[(impl AsRef<str>, Sort)],
) -> ScriptResult<Vec<Term>> {
    let mut interned_binders = Vec::with_capacity(binders.len());
    for (name, sort) in binders {
        interned_binders.push((name.as_ref(), sort.intern_sort(elaborator)?));
    }
    elaborator.bind_variables(&interned_binders)
}
