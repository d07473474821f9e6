//! Satisfiability by backtracking search, without an SMT solver.
//!
//! Each branch eliminates the variables that equalities define, then splits on the values of a
//! variable with a small value set or on the cases of the formula. If neither exists, it samples a
//! few values. `Unsat` is returned only if every case split was exhaustive.

use super::{ValueSet, ValueSetAnalysis};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{Sort, Substitution, Term, TermStore, VariableDefinitions};

/// The maximum number of values in a case split on one variable.
const MAX_VALUES_PER_VARIABLE: usize = 1 << 16;
/// The maximum number of variables analyzed in the search for a small value set.
const MAX_CANDIDATE_VARIABLES: usize = 8;

pub enum EnumerationResult {
    /// A model. Unconstrained variables have default values.
    Sat(Substitution),
    Unsat,
    Unknown,
}

pub struct EnumerationSolver<'a> {
    pub terms: &'a mut TermStore,
    pub budget: &'a Budget,
    /// The number of branches left before the result is `Unknown`.
    pub remaining_branch_count: usize,
}

/// The branches of one search node.
struct CaseSplit {
    variable: Option<Term>,
    /// The values of `variable`, or complete formulas if `variable` is `None`.
    cases: Vec<Term>,
    /// Whether refuting all `cases` refutes the formula.
    is_exhaustive: bool,
}

impl EnumerationSolver<'_> {
    /// Returns a model of `formula`, `Unsat`, or `Unknown` if the search is incomplete.
    pub fn find_model(&mut self, formula: Term) -> SolveResult<EnumerationResult> {
        let mut trail = Vec::new();
        Ok(match self.search_branch(formula, &mut trail)? {
            Some(false) => EnumerationResult::Unsat,
            None => EnumerationResult::Unknown,
            Some(true) => {
                let mut model = Substitution::default().with_default_values();
                for definitions in &trail {
                    definitions.extend_substitution(self.terms, &mut model);
                }
                EnumerationResult::Sat(model)
            }
        })
    }

    /// Returns whether `formula` is satisfiable, or `None` if unknown. If it is, appends the
    /// definitions along the satisfying branch to `trail`, innermost first.
    fn search_branch(
        &mut self,
        formula: Term,
        trail: &mut Vec<VariableDefinitions>,
    ) -> SolveResult<Option<bool>> {
        let initial_term_count = self.terms.get_term_count();
        let (formula, definitions) = self.terms.eliminate_defined_variables(formula, |_| true);
        self.budget
            .charge_ticks(100 + 30 * (self.terms.get_term_count() - initial_term_count) as u64)?;
        let mut verdict = Some(formula == Term::TRUE);
        if !self.terms.is_value(formula) {
            let CaseSplit { variable, cases, is_exhaustive } = self.select_case_split(formula)?;
            verdict = is_exhaustive.then_some(false);
            for case in cases {
                let Some(remaining_branch_count) = self.remaining_branch_count.checked_sub(1)
                else {
                    return Ok(None);
                };
                self.remaining_branch_count = remaining_branch_count;
                let branch = match variable {
                    Some(variable) => {
                        let conjuncts = [
                            self.terms.substitute_variables(formula, &[variable], &[case]),
                            self.terms.make_eq(variable, case),
                        ];
                        self.terms.make_and(&conjuncts)
                    }
                    None => case,
                };
                match ensure_stack(|| self.search_branch(branch, trail))? {
                    Some(false) => {}
                    None => verdict = None,
                    Some(true) => {
                        verdict = Some(true);
                        break;
                    }
                }
            }
        }
        if verdict == Some(true) {
            trail.push(definitions);
        }
        Ok(verdict)
    }

    fn select_case_split(&mut self, formula: Term) -> SolveResult<CaseSplit> {
        let mut variables = self.terms.collect_variables(&[formula]);
        variables.sort_by_key(|&variable| self.terms.get_sort(variable) != Sort::BOOL);
        let mut large_value_sets = Vec::new();
        for &variable in variables.iter().take(MAX_CANDIDATE_VARIABLES) {
            let get_known_values = &mut |_| None;
            let mut analysis = ValueSetAnalysis::new(self.terms, formula, get_known_values);
            let value_set = analysis.compute_value_set(variable);
            self.budget.charge_ticks(analysis.ticks)?;
            let max_value_count = self.remaining_branch_count.clamp(2, MAX_VALUES_PER_VARIABLE);
            match value_set.enumerate_values(
                self.terms,
                self.terms.get_sort(variable),
                max_value_count,
            ) {
                Some(values) => {
                    return Ok(CaseSplit {
                        variable: Some(variable),
                        cases: values.to_vec(),
                        is_exhaustive: true,
                    });
                }
                None => large_value_sets.push((variable, value_set)),
            }
        }
        if let Some(cases) = self.terms.split_on_cases(formula, |_, _| true) {
            return Ok(CaseSplit { variable: None, cases, is_exhaustive: true });
        }
        let bounded = large_value_sets
            .iter()
            .find(|(_, value_set)| *value_set != ValueSet::Interval(None, None));
        let (variable, cases) = match bounded.or(large_value_sets.first()) {
            Some((variable, value_set)) => (
                Some(*variable),
                self.generate_candidate_values(self.terms.get_sort(*variable), value_set),
            ),
            None => (None, Vec::new()),
        };
        Ok(CaseSplit { variable, cases, is_exhaustive: false })
    }

    /// Returns sample values of `sort` at or near the bounds of `value_set`.
    fn generate_candidate_values(&mut self, sort: Sort, value_set: &ValueSet) -> Vec<Term> {
        let is_numeric = sort.is_arithmetic() || self.terms.sorts.get_bv_width(sort).is_some();
        let numbers = match value_set {
            _ if !is_numeric => return vec![self.terms.make_default_value(sort)],
            ValueSet::Interval(Some(low), Some(high)) => {
                let midpoint = &(low + high) / &2.into();
                [
                    low.clone(),
                    high.clone(),
                    if sort == Sort::REAL { midpoint } else { low + &Rational::ONE },
                ]
            }
            ValueSet::Interval(Some(low), None) => [0, 1, 2].map(|step| low + &step.into()),
            ValueSet::Interval(None, Some(high)) => [0, 1, 2].map(|step| high - &step.into()),
            _ => [0, 1, -1].map(Rational::from),
        };
        numbers.map(|number| self.terms.make_numeral(number, sort)).into()
    }
}
