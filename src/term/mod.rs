//! Hash-consed, many-sorted terms in an inexpensive normal form.
//!
//! Terms are built only through the constructors of [`TermStore`], which fold constants and reduce
//! the SMT-LIB operators to those of [`Op`]. Values are terms too, so evaluation is substitution.

mod arithmetic;
mod array;
mod bitvector;
mod boolean;
mod compact;
mod comparison;
mod datatype;
mod evaluator;
mod ite_extraction;
mod linear;
mod print;
mod propagate;
mod serialized;
mod solve_equalities;
mod sort;
mod store;
mod substitute;
mod switch;
#[cfg(test)]
mod tests;
mod traversal;

pub use bitvector::BvOp;
pub use compact::Relocation;
pub use comparison::{ComparisonOp, LinearComparison, make_divisibility};
pub use evaluator::{TermEvaluator, VariableAssignment};
pub use linear::LinearForm;
pub use print::{BV_TO_NAT_NAMES, NamingScheme, QuotedSymbol, TermPrinter, quote_string};
pub use serialized::SerializedTerm;
pub use solve_equalities::VariableDefinitions;
pub use sort::{Constructor, ConstructorId, Field, Sort, SortKind, SortStore};
pub use store::{ConstantTooLarge, FunctionId, Op, Term, TermCheckpoint, TermStore};
pub use substitute::Substitution;

/// A list of terms that is stored inline up to 8 elements.
pub type TermList = smallvec::SmallVec<[Term; 8]>;

/// An `and`, `or` or sum with more operands than this is not flattened into a parent with the same
/// operator. Otherwise a long chain of such terms would take quadratic space.
const MAX_FLATTENED_ARITY: usize = 256;
