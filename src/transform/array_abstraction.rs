//! Abstracts each array to its elements at one or two universally quantified indices (Monniaux and
//! Gonnord, "Cell Morphing").
//!
//! A model of the abstract system back-translates to a quantified model of the original system.

use super::TransformedSystem;
use super::sort_abstraction::{self, SortAbstraction};
use crate::chc::Clause;
use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;
use crate::term::{Op, Sort, SortKind, Term, TermStore};

struct ArrayAbstraction {
    index_sort: Sort,
    ghost_variables: Vec<Term>,
}

/// Abstracts arrays to `cell_count` cells. Applies to the arrays with the index sort of the first
/// non-nested array argument, and fails if there is none.
pub fn abstract_arrays(
    cx: &mut Context,
    input: &mut TransformedSystem,
    cell_count: usize,
) -> SolveResult<()> {
    let terms = &mut cx.terms;
    let index_sort = (input.system.predicates.iter())
        .flat_map(|&predicate| terms.get_function(predicate).parameters.iter())
        .find_map(|&parameter| get_flat_index_sort(terms, terms.get_sort(parameter)))
        .ok_or(UnknownReason::NotApplicable {
            component: "array abstraction",
            requirement: "an array argument whose index sort contains no array",
        })?;
    let ghost_variables = (0..cell_count).map(|_| terms.make_fresh_variable(index_sort)).collect();
    sort_abstraction::apply_sort_abstraction(
        cx,
        input,
        &ArrayAbstraction { index_sort, ghost_variables },
    )
}

/// Returns the index sort of `sort`, if it is an array sort that contains no other array sort.
fn get_flat_index_sort(terms: &TermStore, sort: Sort) -> Option<Sort> {
    let SortKind::Array(index, element) = terms.sorts.get_kind(sort) else { return None };
    (!terms.sorts.contains_array(index) && !terms.sorts.contains_array(element)).then_some(index)
}

impl SortAbstraction for ArrayAbstraction {
    fn get_ghost_variables(&self) -> &[Term] {
        &self.ghost_variables
    }

    fn is_abstracted_sort(&self, terms: &TermStore, sort: Sort) -> bool {
        get_flat_index_sort(terms, sort) == Some(self.index_sort)
    }

    fn abstract_value(
        &self,
        terms: &mut TermStore,
        array: Term,
        cell_indices: &[Term],
    ) -> Vec<Term> {
        cell_indices.iter().map(|&cell_index| terms.make_select(array, cell_index)).collect()
    }

    fn collect_instantiation_terms(&self, terms: &TermStore, clause: &Clause) -> Vec<Term> {
        let is_read = |&term: &Term| {
            terms.get_op(term) == Op::Select
                && self.is_abstracted_sort(terms, terms.get_sort(terms.get_arg(term, 0)))
        };
        let reads =
            terms.collect_subterms(&clause.collect_root_terms()).into_iter().filter(is_read);
        let mut indices: Vec<Term> = reads.map(|read| terms.get_arg(read, 1)).collect();
        indices.sort_unstable();
        indices.dedup();
        indices
    }

    fn generate_lemmas(
        &self,
        terms: &mut TermStore,
        subterms: Vec<Term>,
        cell_indices: &[Term],
    ) -> Vec<Term> {
        let mut lemmas = Vec::new();
        for term in subterms {
            if self.is_abstracted_sort(terms, terms.get_sort(term)) {
                for (position, &cell_index) in cell_indices.iter().enumerate() {
                    lemmas.push(make_cell_lemma(
                        terms,
                        term,
                        cell_index,
                        &cell_indices[..position],
                    ));
                }
            } else {
                lemmas.extend(sort_abstraction::make_congruence_lemma(
                    self,
                    terms,
                    term,
                    cell_indices,
                ));
            }
        }
        lemmas
    }
}

/// Returns the read-over-write or `ite` axiom for `array` at `cell_index`. For any other array
/// term, returns the congruence axioms between `cell_index` and `other_indices`.
fn make_cell_lemma(
    terms: &mut TermStore,
    array: Term,
    cell_index: Term,
    other_indices: &[Term],
) -> Term {
    let cell = terms.make_select(array, cell_index);
    let (condition, then_value, else_branch) = match (terms.get_op(array), terms.get_args(array)) {
        (Op::Store, &[base_array, index, element]) => {
            (terms.make_eq(index, cell_index), element, base_array)
        }
        (Op::Ite, &[condition, then_value, else_branch]) => {
            (condition, terms.make_select(then_value, cell_index), else_branch)
        }
        _ => {
            let make_congruence = |&other_index: &Term| {
                let is_same_index = terms.make_eq(other_index, cell_index);
                let other_cell = terms.make_select(array, other_index);
                let is_equal = terms.make_eq(other_cell, cell);
                terms.make_implies(is_same_index, is_equal)
            };
            let congruences: Vec<Term> = other_indices.iter().map(make_congruence).collect();
            return terms.make_and(&congruences);
        }
    };
    let else_branch = terms.make_select(else_branch, cell_index);
    let cell_value = terms.make_ite(condition, then_value, else_branch);
    terms.make_eq(cell, cell_value)
}
