//! Linear templates that are constant when two counters are incremented together, such as
//! `y - 100 x`. If the counters are also incremented separately, such a template yields no
//! equality, but it is often bounded on one side.

use std::collections::BTreeSet;

use crate::engine::normalized_clause::NormalizedSystem;
use crate::rational::Rational;
use crate::term::{FunctionId, LinearForm, Op, Term, TermStore};

/// No templates are generated for more strides, since the number of pairs is quadratic.
const MAX_STRIDES: usize = 8;

/// Returns `±(y_stride * x - x_stride * y)` for each pair of counters `x` and `y` of `predicate`
/// whose strides differ in magnitude.
pub fn make_stride_templates(
    terms: &TermStore,
    system: &NormalizedSystem,
    predicate: FunctionId,
) -> Vec<LinearForm> {
    let strides = Vec::from_iter(collect_strides(terms, system, predicate));
    if strides.len() > MAX_STRIDES {
        return Vec::new();
    }
    let mut templates = Vec::new();
    for (index, (x, x_stride)) in strides.iter().enumerate() {
        for (y, y_stride) in &strides[..index] {
            if x != y
                && x_stride.abs() != y_stride.abs()
                && terms.get_sort(*x) == terms.get_sort(*y)
            {
                let form =
                    LinearForm::from_weighted_sum(terms, [(*x, y_stride.clone()), (*y, -x_stride)]);
                templates.extend([form.to_negated(), form]);
            }
        }
    }
    templates
}

/// Returns `(parameter, stride)` for each constant increment in a self-loop of `predicate`.
fn collect_strides(
    terms: &TermStore,
    system: &NormalizedSystem,
    predicate: FunctionId,
) -> BTreeSet<(Term, Rational)> {
    let mut strides = BTreeSet::new();
    for &clause_index in system.dependency_graph.get_using_clauses(predicate) {
        let clause = &system.clauses[clause_index];
        let Some(head) = clause.head.as_ref().filter(|head| head.predicate == predicate) else {
            continue;
        };
        let to_parameters = head.map_variables_to_parameters(terms);
        for term in terms.collect_subterms(&[clause.constraint]) {
            // Matches `parameter - head_variable = difference`.
            if let (Op::Eq, &[left, right]) = (terms.get_op(term), terms.get_args(term))
                && terms.get_sort(left).is_arithmetic()
                && let Some(difference) = terms.as_numeral(right)
                && let [(parameter, parameter_coefficient), (head_variable, head_coefficient)] =
                    &LinearForm::from_term(terms, left).monomials[..]
                && *parameter_coefficient == Rational::ONE
                && *head_coefficient == Rational::MINUS_ONE
                && to_parameters.get(*head_variable) == Some(*parameter)
            {
                strides.insert((*parameter, -difference));
            }
        }
    }
    strides
}
