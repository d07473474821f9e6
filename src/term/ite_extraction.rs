//! Extracts `ite` definitions from case splits: `(c → x = a) ∧ (¬c → x = b)` becomes
//! `x = ite(c, a, b)`.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Op, Term, TermStore};
use crate::stack::ensure_stack;

/// A disjunction with more operands is not matched as an implication `guard → consequent`.
const MAX_DISJUNCTS: usize = 8;

impl TermStore {
    /// Returns a formula equivalent to `formula`, with `ite` definitions for variables that satisfy
    /// `is_eliminable`.
    pub fn extract_ite_definitions(
        &mut self,
        formula: Term,
        is_eliminable: impl Fn(Term) -> bool,
    ) -> Term {
        let mut equation_counts = FxHashMap::default();
        for term in self.collect_subterms(&[formula]) {
            for variable in self
                .collect_solvable_variables(term)
                .into_iter()
                .filter(|&variable| is_eliminable(variable))
            {
                *equation_counts.entry(variable).or_default() +=
                    usize::from(self.get_op(term) != Op::Not);
            }
        }
        IteExtractor { terms: self, equation_counts, memo: FxHashMap::default() }
            .rewrite_formula(formula)
    }
}

/// A disjunction viewed as `guard → consequent`. Each of its disjuncts can be the consequent.
struct Implication {
    conjunct_index: usize,
    guard: Term,
    consequent: Term,
}

/// The `consequent` of an [`Implication`], with the `variables` that it may define.
struct GuardedCandidate {
    conjunct_index: usize,
    consequent: Term,
    variables: Vec<Term>,
}

struct IteExtractor<'a> {
    terms: &'a mut TermStore,
    /// The number of equations of each eliminable variable. A variable defined by a case split has
    /// one per case.
    equation_counts: FxHashMap<Term, usize>,
    memo: FxHashMap<Term, Term>,
}

impl IteExtractor<'_> {
    fn rewrite_formula(&mut self, formula: Term) -> Term {
        if let Some(&cached) = self.memo.get(&formula) {
            return cached;
        }
        let (atom, polarity) = self.terms.split_literal(formula);
        let rewritten = ensure_stack(|| match (self.terms.get_op(atom), polarity) {
            (Op::And, true) | (Op::Or, false) => self.rewrite_conjunction(formula),
            (Op::And | Op::Or, _) => self.rewrite_disjunction(formula),
            (Op::Ite, true) => {
                let [condition, then_branch, else_branch] = self.terms.get_operands(atom);
                let (then_branch, else_branch) =
                    (self.rewrite_formula(then_branch), self.rewrite_formula(else_branch));
                let merged = self.merge_branches(condition, then_branch, else_branch);
                merged.unwrap_or_else(|| self.terms.make_ite(condition, then_branch, else_branch))
            }
            _ => formula,
        });
        self.memo.insert(formula, rewritten);
        rewritten
    }

    fn rewrite_disjunction(&mut self, formula: Term) -> Term {
        let disjuncts = self.terms.collect_disjuncts(formula);
        let rewritten: Vec<Term> =
            disjuncts.iter().map(|&disjunct| self.rewrite_formula(disjunct)).collect();
        if let [first, second] = rewritten[..] {
            let [mut first, mut second] =
                [first, second].map(|case| self.terms.collect_conjuncts(case));
            for first_index in 0..first.len() {
                let negation = self.terms.make_not(first[first_index]);
                if let Ok(second_index) = second.binary_search(&negation) {
                    let condition = first.remove(first_index);
                    second.remove(second_index);
                    let (then_branch, else_branch) =
                        (self.terms.make_and(&first), self.terms.make_and(&second));
                    match self.merge_branches(condition, then_branch, else_branch) {
                        Some(merged) => return merged,
                        None => break,
                    }
                }
            }
        }
        if rewritten == disjuncts { formula } else { self.terms.make_or(&rewritten) }
    }

    fn rewrite_conjunction(&mut self, formula: Term) -> Term {
        let conjuncts = self.terms.collect_conjuncts(formula);
        let mut rewritten: Vec<Term> =
            conjuncts.iter().map(|&conjunct| self.rewrite_formula(conjunct)).collect();
        let mut implications = Vec::new();
        for (index, &conjunct) in rewritten.iter().enumerate() {
            let disjuncts = self.terms.collect_disjuncts(conjunct);
            if (2..=MAX_DISJUNCTS).contains(&disjuncts.len()) {
                for &consequent in &disjuncts {
                    let other_disjuncts = disjuncts.iter().filter(|&&other| other != consequent);
                    let guards: Vec<Term> =
                        other_disjuncts.map(|&other| self.terms.make_not(other)).collect();
                    let guard = self.terms.make_and(&guards);
                    implications.push(Implication { conjunct_index: index, guard, consequent });
                }
            }
        }
        let mut candidates_by_guard: FxHashMap<Term, Vec<GuardedCandidate>> = FxHashMap::default();
        for &Implication { conjunct_index, guard, consequent } in &implications {
            let variables = self
                .collect_definition_candidates(consequent)
                .into_iter()
                .map(|(variable, _)| variable)
                .collect();
            let candidate = GuardedCandidate { conjunct_index, consequent, variables };
            candidates_by_guard.entry(self.flatten_conjunction(guard)).or_default().push(candidate);
        }
        let mut is_merged = vec![false; rewritten.len()];
        for Implication { conjunct_index: index, guard, consequent } in implications {
            let negated_guard = self.terms.make_not(guard);
            let Some(else_candidates) =
                candidates_by_guard.get(&self.flatten_conjunction(negated_guard))
            else {
                continue;
            };
            let candidates = self.collect_definition_candidates(consequent);
            // Iterate by variable, so that the highest-ranked candidate is matched first.
            let matches = candidates.iter().flat_map(|(variable, _)| {
                else_candidates.iter().filter(|candidate| candidate.variables.contains(variable))
            });
            for &GuardedCandidate {
                conjunct_index: other_index, consequent: else_branch, ..
            } in matches
            {
                if other_index != index
                    && !is_merged[index]
                    && !is_merged[other_index]
                    && let Some(merged) = self.merge_branches(guard, consequent, else_branch)
                {
                    rewritten[index] = merged;
                    rewritten[other_index] = Term::TRUE;
                    is_merged[index] = true;
                    is_merged[other_index] = true;
                }
            }
        }
        if rewritten == conjuncts { formula } else { self.terms.make_and(&rewritten) }
    }

    fn flatten_conjunction(&mut self, formula: Term) -> Term {
        let conjuncts = self.terms.collect_conjuncts(formula);
        self.terms.make_and(&conjuncts)
    }

    /// Returns the `(variable, conjunct)` pairs in which a conjunct of `formula` may define the
    /// variable, by descending equation count.
    fn collect_definition_candidates(&mut self, formula: Term) -> Vec<(Term, Term)> {
        let mut candidates = Vec::new();
        for conjunct in self.terms.collect_conjuncts(formula) {
            let variables = self.terms.collect_solvable_variables(conjunct).into_iter();
            candidates.extend(
                variables
                    .filter(|variable| self.equation_counts.contains_key(variable))
                    .map(|variable| (variable, conjunct)),
            );
        }
        candidates
            .sort_by_key(|(variable, _)| Reverse((self.equation_counts[variable], *variable)));
        candidates
    }

    /// Returns `ite(condition, then_branch, else_branch)` with an `ite` definition for each
    /// variable that both branches define, or `None` if there is no such variable.
    fn merge_branches(
        &mut self,
        condition: Term,
        then_branch: Term,
        else_branch: Term,
    ) -> Option<Term> {
        let else_equations: FxHashMap<Term, Term> =
            self.collect_definition_candidates(else_branch).into_iter().collect();
        let mut residuals =
            [then_branch, else_branch].map(|branch| self.terms.collect_conjuncts(branch));
        let mut conjuncts = Vec::new();
        for (variable, then_equation) in self.collect_definition_candidates(then_branch) {
            if let Some(&else_equation) = else_equations.get(&variable)
                && let Ok(then_index) = residuals[0].binary_search(&then_equation)
                && let Ok(else_index) = residuals[1].binary_search(&else_equation)
                && !self.terms.contains_subterm(condition, variable)
                && let Some(then_value) = self.terms.solve_for_variable(then_equation, variable)
                && let Some(else_value) = self.terms.solve_for_variable(else_equation, variable)
            {
                residuals[0].remove(then_index);
                residuals[1].remove(else_index);
                let value = self.terms.make_ite(condition, then_value, else_value);
                conjuncts.push(self.terms.make_eq(variable, value));
            }
        }
        if conjuncts.is_empty() {
            return None;
        }
        let [then_branch, else_branch] = residuals.map(|residual| self.terms.make_and(&residual));
        conjuncts.push(self.terms.make_ite(condition, then_branch, else_branch));
        Some(self.terms.make_and(&conjuncts))
    }
}
