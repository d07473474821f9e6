//! Converts an array value that a solver represents as a function into a chain of stores.

use crate::term::{Op, Sort, Substitution, Term, TermStore};

/// The maximum cardinality of an index sort whose values are enumerated.
const MAX_ENUMERATED_INDICES: u64 = 256;

/// Returns the array of `sort` that equals `(lambda (index) element)`. Returns `None` if the
/// conversion is not exact, which requires a small index sort or that `index` occurs in `element`
/// only in equalities with values.
pub fn build_store_chain(
    terms: &mut TermStore,
    sort: Sort,
    index: Term,
    element: Term,
) -> Option<Term> {
    let (index_values, default_element) = match terms
        .enumerate_values(terms.get_sort(index), MAX_ENUMERATED_INDICES)
    {
        Some(index_values) => (
            index_values.clone(),
            terms.substitute_variables(element, &[index], &index_values[..1]),
        ),
        None => {
            let is_index_equality =
                |&term: &Term| terms.get_op(term) == Op::Eq && terms.get_arg(term, 0) == index;
            let equalities: Vec<Term> =
                terms.collect_subterms(&[element]).into_iter().filter(is_index_equality).collect();
            let index_values =
                equalities.iter().map(|&equality| terms.get_arg(equality, 1)).collect();
            let mut all_false: Substitution =
                equalities.iter().map(|&equality| (equality, Term::FALSE)).collect();
            (index_values, all_false.apply_to_term(terms, element))
        }
    };
    let mut array = terms.make_const_array(sort, default_element);
    for index_value in index_values {
        let value = terms.substitute_variables(element, &[index], &[index_value]);
        if value != default_element {
            array = terms.make_store(array, index_value, value);
        }
    }
    (!terms.contains_subterm(array, index)).then_some(array)
}
