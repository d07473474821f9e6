//! Cofactors: substitution for the top variable of a formula.
//!
//! Each term caches the rank of its top variable, so a substitution visits only the subterms that
//! contain that variable.

use rustc_hash::FxHashMap;

use super::closed_formula::decide_formula;
use super::levels::{Level, LevelTable};
use super::state_variables::VariableRole;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{Term, TermStore};

#[derive(Clone, Copy, Default)]
struct TermRank {
    /// Twice the level of the top state variable, plus 1 for a current-state variable. 0 if the
    /// term has no state variable.
    top_variable_rank: u32,
    has_local_variable: bool,
}

#[derive(Default)]
pub struct CofactorCache {
    /// Indexed by term id.
    term_ranks: Vec<TermRank>,
    /// Keyed by a term and the replacement of its top variable.
    cofactors: FxHashMap<(Term, Term), Term>,
    /// Whether a closed conjunct counts as true if some interpretation of its unspecified values
    /// satisfies it. Otherwise such a conjunct is an error.
    pub is_overapproximating: bool,
}

impl CofactorCache {
    /// Returns the highest level of a state variable in `term`, or 0 if there is none.
    pub fn get_top_level(&mut self, terms: &TermStore, levels: &LevelTable, term: Term) -> Level {
        Level::from_raw(self.compute_rank(terms, levels, term).top_variable_rank / 2)
    }

    /// Returns whether `variable` is the top variable of `term`.
    pub fn is_top_variable(
        &mut self,
        terms: &TermStore,
        levels: &LevelTable,
        term: Term,
        variable: Term,
    ) -> bool {
        self.compute_rank(terms, levels, term).top_variable_rank
            == self.term_ranks[variable.index()].top_variable_rank
    }

    /// Returns `term` with `replacement` substituted for `variable`. `term` must not contain a
    /// variable of higher rank.
    pub fn compute_cofactor(
        &mut self,
        cx: &mut Context,
        levels: &LevelTable,
        term: Term,
        variable: Term,
        replacement: Term,
    ) -> SolveResult<Term> {
        let variable_rank = self.compute_rank(&cx.terms, levels, variable).top_variable_rank;
        debug_assert!(
            self.term_ranks[term.index()].top_variable_rank <= variable_rank,
            "`term` contains a variable above rank {variable_rank}"
        );
        let mut ticks =
            10 * cx.terms.as_numeral(replacement).map_or(1, |number| number.count_words() as u64);
        // The caller caches the result for `term`, so only its subterms are cached here.
        let cofactor = if term == variable {
            replacement
        } else {
            cx.terms.map_args(term, |terms, arg| {
                self.compute_subterm_cofactor(terms, arg, variable_rank, replacement, &mut ticks)
            })
        };
        cx.budget.charge_ticks(ticks)?;
        Ok(cofactor)
    }

    fn compute_subterm_cofactor(
        &mut self,
        terms: &mut TermStore,
        term: Term,
        variable_rank: u32,
        replacement: Term,
        ticks: &mut u64,
    ) -> Term {
        *ticks += 1;
        if self.term_ranks[term.index()].top_variable_rank < variable_rank {
            return term;
        } else if terms.is_var(term) {
            return replacement;
        } else if let Some(&cached) = self.cofactors.get(&(term, replacement)) {
            return cached;
        }
        *ticks += 10;
        let cofactor = terms.map_ite(term, |terms, arg| {
            self.compute_subterm_cofactor(terms, arg, variable_rank, replacement, ticks)
        });
        self.cofactors.insert((term, replacement), cofactor);
        cofactor
    }

    /// Returns `term` without the local variables that have definitions. Decides and removes the
    /// conjuncts that no chain of shared local variables connects to a state variable.
    pub fn eliminate_local_variables(
        &mut self,
        cx: &mut Context,
        levels: &LevelTable,
        term: Term,
    ) -> SolveResult<Term> {
        let rank = self.compute_rank(&cx.terms, levels, term);
        if !rank.has_local_variable && (rank.top_variable_rank > 0 || term == Term::TRUE) {
            return Ok(term);
        }
        let (term, _) = cx.terms.eliminate_defined_variables(term, |variable| {
            levels.state_variables.get_role(variable) == VariableRole::Local
        });
        let conjuncts = cx.terms.collect_conjuncts(term).into_iter();
        let (mut state_conjuncts, mut closed_conjuncts): (Vec<Term>, Vec<Term>) = conjuncts
            .partition(|&conjunct| {
                self.get_top_level(&cx.terms, levels, conjunct) > Level::TERMINAL
            });
        let mut processed_count = 0;
        while processed_count < state_conjuncts.len() && !closed_conjuncts.is_empty() {
            cx.budget.charge_ticks(closed_conjuncts.len() as u64)?;
            let connected_variables =
                cx.terms.collect_variables(&state_conjuncts[processed_count..]);
            debug_assert!(connected_variables.is_sorted(), "binary search needs sorted variables");
            processed_count = state_conjuncts.len();
            let is_connected = |&mut conjunct: &mut Term| {
                let variables = cx.terms.collect_variables(&[conjunct]);
                variables.iter().any(|variable| connected_variables.binary_search(variable).is_ok())
            };
            state_conjuncts.extend(closed_conjuncts.extract_if(.., is_connected));
        }
        cx.budget.charge_ticks(40 * (state_conjuncts.len() + closed_conjuncts.len()) as u64)?;
        let closed_formula = cx.terms.make_and(&closed_conjuncts);
        if !decide_formula(cx, closed_formula, self.is_overapproximating)? {
            return Ok(Term::FALSE);
        }
        Ok(cx.terms.make_and(&state_conjuncts))
    }

    /// Returns the rank of `term`. Arguments have lower ids than their parents, so one pass in id
    /// order ranks all new terms.
    fn compute_rank(&mut self, terms: &TermStore, levels: &LevelTable, term: Term) -> TermRank {
        for new_term in terms.iter_terms_since(self.term_ranks.len()) {
            let mut rank = TermRank::default();
            match levels.state_variables.get_role(new_term) {
                VariableRole::Current(index) => {
                    rank.top_variable_rank = 2 * levels.get_variable_level(index).raw() + 1;
                }
                VariableRole::Next(index) => {
                    rank.top_variable_rank = 2 * levels.get_variable_level(index).raw();
                }
                VariableRole::Local => rank.has_local_variable = terms.is_var(new_term),
            }
            for arg in terms.get_args(new_term) {
                let arg_rank = self.term_ranks[arg.index()];
                rank.top_variable_rank = rank.top_variable_rank.max(arg_rank.top_variable_rank);
                rank.has_local_variable |= arg_rank.has_local_variable;
            }
            self.term_ranks.push(rank);
        }
        self.term_ranks[term.index()]
    }
}
