//! Copying garbage collection of a store.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FunctionId, Op, Sort, Term, TermList, TermStore};

/// Maps the old id of each term and function that [`TermStore::compact`] retained to its new id.
#[derive(Default)]
pub struct Relocation {
    pub terms: FxHashMap<Term, Term>,
    pub functions: FxHashMap<FunctionId, FunctionId>,
}

impl Relocation {
    /// Returns the new ids of the retained elements of `functions`.
    pub fn relocate_functions(&self, functions: &FxHashSet<FunctionId>) -> FxHashSet<FunctionId> {
        functions.iter().filter_map(|function| self.functions.get(function)).copied().collect()
    }
}

impl TermStore {
    /// Returns a new store with all sorts and with only the terms and functions reachable from
    /// `roots` and `functions`, and the id mapping. Terms retain their relative order, and hence
    /// their normal form.
    pub fn compact(
        &self,
        roots: &[Term],
        mut functions: Vec<FunctionId>,
    ) -> (TermStore, Relocation) {
        let live_terms = self.collect_subterms(roots);
        functions.extend(live_terms.iter().filter_map(|&term| match self.get_op(term) {
            Op::Apply(function) => Some(function),
            _ => None,
        }));
        functions.sort_unstable();
        functions.dedup();

        let mut compacted = TermStore::default();
        let mut relocation = Relocation::default();
        compacted.sorts = self.sorts.clone();
        let macro_names: FxHashSet<_> = self.macro_names().iter().cloned().collect();
        for name in macro_names {
            compacted.add_macro_name(name);
        }
        for function in functions {
            let declaration = self.get_function(function);
            let sorts: Vec<Sort> =
                declaration.parameters.iter().map(|&parameter| self.get_sort(parameter)).collect();
            let copy = compacted.declare_function(
                declaration.name.clone(),
                &sorts,
                declaration.result_sort,
            );
            relocation.functions.insert(function, copy);
        }
        for term in live_terms {
            let sort = self.get_sort(term);
            let args: TermList =
                self.get_args(term).iter().map(|arg| relocation.terms[arg]).collect();
            let copy = match self.get_op(term) {
                Op::Var(_) => compacted
                    .make_named_variable(self.get_variable_name(term).map(Into::into), sort),
                Op::Numeral(_) => compacted.make_numeral(
                    self.as_numeral(term).expect("Op::Numeral must have a value").clone(),
                    sort,
                ),
                Op::Apply(function) => {
                    compacted.intern_term(Op::Apply(relocation.functions[&function]), sort, &args)
                }
                op => compacted.intern_term(op, sort, &args),
            };
            relocation.terms.insert(term, copy);
        }
        (compacted, relocation)
    }
}
