//! Jump tables for long `ite` chains that compare one term with constants, as a `match` does.
//!
//! Without them, evaluating a chain for each of its constants takes quadratic time.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Op, Term, TermStore};
use crate::stack::ensure_stack;

/// A chain with fewer cases is evaluated case by case.
const MIN_CASE_COUNT: u8 = 32;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    constant: Term,
    /// The index of the case in its chain.
    index: usize,
    branch: Term,
}

#[derive(Debug)]
struct JumpTable {
    /// Sorted by `constant`, then by `index`.
    cases: Vec<Case>,
    default_branch: Term,
}

/// Maps an `ite` to the table of its chain and to its case index in that chain.
#[derive(Clone, Debug, Default)]
pub(super) struct JumpTables(FxHashMap<Term, (Arc<JumpTable>, usize)>);

impl TermStore {
    /// [`TermStore::map_args`] for a `map` that is a substitution. If `term` has at least
    /// [`MIN_CASE_COUNT`] cases and its scrutinee maps to a constant, only the selected branch is
    /// mapped.
    #[inline]
    pub fn map_ite(
        &mut self,
        term: Term,
        mut map: impl FnMut(&mut TermStore, Term) -> Term,
    ) -> Term {
        if let Some(scrutinee) = self.get_scrutinee(term)
            && let value = ensure_stack(|| map(self, scrutinee))
            && self.is_constant(value)
        {
            let branch = self.select_branch(term, value);
            return ensure_stack(|| map(self, branch));
        }
        self.map_args(term, map)
    }

    /// Returns the term that the chain `term` compares with constants, or `None` if it has fewer
    /// than [`MIN_CASE_COUNT`] cases.
    #[inline]
    fn get_scrutinee(&self, term: Term) -> Option<Term> {
        (self.get_case_count(term) >= MIN_CASE_COUNT)
            .then(|| self.get_arg(self.get_arg(term, 0), 0))
    }

    /// Returns the subterm that `chain` equals when its scrutinee is the constant `value`.
    fn select_branch(&mut self, chain: Term, value: Term) -> Term {
        if !self.jump_tables.0.contains_key(&chain) {
            self.build_jump_table(chain);
        }
        let (table, first_index) = &self.jump_tables.0[&chain];
        let start =
            table.cases.partition_point(|case| (case.constant, case.index) < (value, *first_index));
        let matching_case = table.cases.get(start).filter(|case| case.constant == value);
        matching_case.map_or(table.default_branch, |case| case.branch)
    }

    /// Returns the number of cases, saturating at `u8::MAX`, of the `ite` chain with `condition`
    /// and `else_branch`.
    pub(super) fn count_cases(&self, condition: Term, else_branch: Term) -> u8 {
        if self.get_op(condition) != Op::Eq || !self.is_constant(self.get_arg(condition, 1)) {
            return 0;
        }
        let tail_count = self.get_case_count(else_branch);
        let continues_chain = tail_count > 0
            && self.get_arg(self.get_arg(else_branch, 0), 0) == self.get_arg(condition, 0);
        if continues_chain { tail_count.saturating_add(1) } else { 1 }
    }

    /// Returns whether `term` is a value without operands. Such values are equal only if their ids
    /// are equal.
    fn is_constant(&self, term: Term) -> bool {
        self.is_value(term) && self.get_args(term).is_empty()
    }

    /// Builds the table of `chain`. It stops at a suffix that already has a table, so that each
    /// case is stored once.
    fn build_jump_table(&mut self, chain: Term) {
        let mut cases = Vec::new();
        let mut suffixes = Vec::new();
        let mut suffix = chain;
        while self.get_case_count(suffix) > 1 && !self.jump_tables.0.contains_key(&suffix) {
            let [condition, branch, else_branch] = self.get_operands(suffix);
            cases.push(Case { constant: self.get_arg(condition, 1), index: cases.len(), branch });
            suffixes.push(suffix);
            suffix = else_branch;
        }
        cases.sort_unstable();
        let table = Arc::new(JumpTable { cases, default_branch: suffix });
        let entries = suffixes.into_iter().zip((0..).map(|index| (table.clone(), index)));
        self.jump_tables.0.extend(entries);
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use crate::term::{Sort, TermStore};

    #[test]
    fn selects_first_matching_case_of_chain() {
        let mut terms = TermStore::default();
        let mut rng = Rng::with_seed(12);
        let variables = [Sort::INT; 2].map(|sort| terms.make_fresh_variable(sort));
        let checkpoint = terms.create_checkpoint();
        for _ in 0..10 {
            // The innermost case comes first. Constants repeat, and a few cases test variable 1.
            let cases: Vec<(usize, i64)> =
                (0..300).map(|_| (usize::from(rng.u8(..100) == 0), rng.i64(0..100))).collect();
            let mut chains = vec![terms.make_int(-1)];
            for (index, &(variable, constant)) in cases.iter().enumerate() {
                let [constant, branch] =
                    [constant, index as i64].map(|number| terms.make_int(number));
                let condition = terms.make_eq(variables[variable], constant);
                chains.push(terms.make_ite(condition, branch, chains[index]));
            }
            assert!(chains.iter().any(|&chain| terms.get_scrutinee(chain).is_some()));
            for _ in 0..300 {
                let length = rng.usize(..=300);
                let values = [rng.i64(0..100), rng.i64(0..100)];
                let expected = cases[..length]
                    .iter()
                    .rposition(|&(variable, constant)| values[variable] == constant);
                let expected = terms.make_int(expected.map_or(-1, |index| index as i64));
                let images = values.map(|value| terms.make_int(value));
                assert_eq!(
                    terms.substitute_variables(chains[length], &variables, &images),
                    expected
                );
            }
            terms.restore_checkpoint(checkpoint);
        }
    }
}
