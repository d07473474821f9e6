//! A store-independent term representation, for transferring terms between clones of a
//! [`TermStore`] that have diverged.

use super::{Op, Sort, Term, TermList, TermStore};
use crate::rational::Rational;

enum SerializedNode {
    Parameter(usize),
    Bool(Term),
    /// An Int or Real constant. These two sorts have the same id in every store.
    Numeral(Rational, Sort),
    BitVector(Rational, u32),
    /// An operator, and the indices of its operands among the preceding nodes.
    Application(Op, Vec<usize>),
}

/// The subterms in topological order. Array and datatype sorts must have been created before the
/// store was cloned.
pub struct SerializedTerm(Vec<SerializedNode>);

impl SerializedTerm {
    /// Serializes `term`. Returns `None` if it contains a function, a quantifier, or a variable
    /// that is not in the sorted slice `parameters`.
    pub fn from_term(terms: &TermStore, term: Term, parameters: &[Term]) -> Option<SerializedTerm> {
        let subterms = terms.collect_subterms(&[term]);
        let serialize_node = |&subterm: &Term| {
            let sort = terms.get_sort(subterm);
            Some(
                match (
                    terms.get_op(subterm),
                    terms.as_numeral(subterm),
                    terms.sorts.get_bv_width(sort),
                ) {
                    (_, Some(value), Some(width)) => {
                        SerializedNode::BitVector(value.clone(), width)
                    }
                    (_, Some(value), None) => SerializedNode::Numeral(value.clone(), sort),
                    (Op::Bool(_), ..) => SerializedNode::Bool(subterm),
                    (Op::Var(_), ..) => {
                        SerializedNode::Parameter(parameters.binary_search(&subterm).ok()?)
                    }
                    (Op::Apply(_) | Op::Exists, ..) => return None,
                    (op, ..) => {
                        let find_index =
                            |arg: &Term| subterms.partition_point(|candidate| candidate < arg);
                        SerializedNode::Application(
                            op,
                            terms.get_args(subterm).iter().map(find_index).collect(),
                        )
                    }
                },
            )
        };
        subterms.iter().map(serialize_node).collect::<Option<_>>().map(SerializedTerm)
    }

    /// Rebuilds the term in `terms`, substituting `parameters` by index.
    pub fn to_term(&self, terms: &mut TermStore, parameters: &[Term]) -> Term {
        let mut subterms: Vec<Term> = Vec::with_capacity(self.0.len());
        for node in &self.0 {
            subterms.push(match node {
                SerializedNode::Parameter(index) => parameters[*index],
                SerializedNode::Bool(value) => *value,
                SerializedNode::Numeral(value, sort) => terms.make_numeral(value.clone(), *sort),
                SerializedNode::BitVector(value, width) => {
                    let sort = terms.sorts.make_bv_sort(*width);
                    terms.make_numeral(value.clone(), sort)
                }
                SerializedNode::Application(op, operands) => terms.make_app(
                    *op,
                    &operands.iter().map(|&index| subterms[index]).collect::<TermList>(),
                ),
            });
        }
        subterms[subterms.len() - 1]
    }
}
