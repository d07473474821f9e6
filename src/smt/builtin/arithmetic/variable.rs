//! Arithmetic variables, and the linear expressions over them.

use crate::linear::SparseLinearForm;
use crate::rational::Rational;

index_vec::define_index_type! {
    /// A variable of the simplex, or a parameter of the Diophantine solver.
    pub struct ArithVar = usize;
    DISABLE_MAX_INDEX_CHECK = true;
}

pub type LinearExpr = SparseLinearForm<ArithVar>;

/// The monomials of a tableau row or a slack definition, with the invariant of [`LinearExpr`].
pub type SparseSum = Vec<(ArithVar, Rational)>;
