//! Solving equalities for variables, and eliminating the variables that they define.

use rustc_hash::FxHashMap;

use super::{LinearForm, Op, Sort, Substitution, Term, TermList, TermStore};
use crate::rational::Rational;

/// The occurs check stops descending after this many subterms. Cycle detection finds the remaining
/// occurrences, and visits subterms shared between definitions only once.
const MAX_OCCURS_CHECK_SIZE: usize = 64;

/// `(variable, definition)` pairs of eliminated variables. A definition contains only variables
/// that are not eliminated or that occur later in the list.
#[derive(Clone, Debug, Default)]
pub struct VariableDefinitions(Vec<(Term, Term)>);

impl VariableDefinitions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Extends `substitution` from the remaining variables to the eliminated variables.
    pub fn extend_substitution(&self, terms: &mut TermStore, substitution: &mut Substitution) {
        for &(variable, definition) in self.0.iter().rev() {
            let image = substitution.apply_to_term(terms, definition);
            substitution.bind_variable(variable, image);
        }
    }

    /// Returns the substitution that maps each eliminated variable to a term over the remaining
    /// variables.
    pub fn to_substitution(&self, terms: &mut TermStore) -> Substitution {
        let mut substitution = Substitution::default();
        self.extend_substitution(terms, &mut substitution);
        substitution
    }
}

impl TermStore {
    /// Returns a term `t` without `variable` such that `formula` is equivalent to `variable = t`,
    /// or `None` if it finds none.
    pub fn solve_for_variable(&mut self, formula: Term, variable: Term) -> Option<Term> {
        self.rearrange_equality(formula, variable)
            .filter(|&solution| !self.contains_subterm(solution, variable))
    }

    /// Like [`TermStore::solve_for_variable`], but without the occurs check.
    fn rearrange_equality(&mut self, formula: Term, variable: Term) -> Option<Term> {
        let (atom, polarity) = self.split_literal(formula);
        if atom == variable {
            return Some(polarity.into());
        }
        if self.get_op(atom) != Op::Eq {
            return None;
        }
        let [left, right] = self.get_operands(atom);
        let sort = self.get_sort(left);
        if sort != self.get_sort(variable) || !polarity && sort != Sort::BOOL {
            return None;
        }
        if left == variable || right == variable {
            Some(self.make_literal(if left == variable { right } else { left }, polarity))
        } else {
            self.isolate_variable(left, right, variable)
        }
    }

    /// A bounded occurs check: returns whether `variable` is found in `term` within
    /// [`MAX_OCCURS_CHECK_SIZE`].
    fn has_shallow_occurrence(&self, term: Term, variable: Term) -> bool {
        let mut occurs = false;
        let mut visited_count = 0;
        self.visit_subterms(&[term], |subterm| {
            occurs |= subterm == variable;
            visited_count += 1;
            !occurs && subterm > variable && visited_count < MAX_OCCURS_CHECK_SIZE
        });
        occurs
    }

    /// Solves the linear equation `left = right` for `variable`, whose coefficient must be ±1
    /// unless the sort is Real.
    fn isolate_variable(&mut self, left: Term, right: Term, variable: Term) -> Option<Term> {
        let sort = self.get_sort(left);
        let mut form = LinearForm::from_difference(self, left, right);
        let mut coefficient = form.remove_atom(variable)?;
        if let Some(width) = self.sorts.get_bv_width(sort) {
            coefficient = coefficient.wrap_to_width(width).to_signed(width);
        }
        if sort != Sort::REAL && !coefficient.abs().is_one() {
            return None;
        }
        form.scale_coefficients(&(&Rational::MINUS_ONE / &coefficient));
        Some(self.make_linear_term(&form, sort))
    }

    /// Returns the candidate variables of `formula` for [`TermStore::solve_for_variable`].
    pub fn collect_solvable_variables(&self, formula: Term) -> TermList {
        let (atom, _) = self.split_literal(formula);
        match self.get_op(atom) {
            Op::Var(_) => TermList::from_slice(&[atom]),
            Op::Eq => {
                let [left, right] = self.get_operands(atom);
                if self.is_var(left) && self.is_var(right) {
                    return TermList::from_slice(&[right, left]);
                }
                let atoms = LinearForm::from_difference(self, left, right).monomials.into_iter();
                atoms.rev().map(|(atom, _)| atom).filter(|&atom| self.is_var(atom)).collect()
            }
            _ => TermList::new(),
        }
    }

    /// Eliminates the variables that satisfy `is_eliminable` and that a conjunct of `formula`
    /// defines. Returns a formula equivalent to `formula` with those variables existentially
    /// quantified, and their definitions.
    pub fn eliminate_defined_variables(
        &mut self,
        mut formula: Term,
        is_eliminable: impl Fn(Term) -> bool,
    ) -> (Term, VariableDefinitions) {
        let mut definitions = VariableDefinitions::default();
        loop {
            let new_definitions = self.find_definitions(formula, &is_eliminable);
            if new_definitions.is_empty() {
                return (formula, definitions);
            }
            formula = new_definitions.to_substitution(self).apply_to_term(self, formula);
            definitions.0.extend(new_definitions.0);
        }
    }

    /// Returns an acyclic set of definitions, at most one from each conjunct of `formula`.
    fn find_definitions(
        &mut self,
        formula: Term,
        is_eliminable: impl Fn(Term) -> bool,
    ) -> VariableDefinitions {
        let mut definitions = FxHashMap::default();
        let mut roots = Vec::new();
        for conjunct in self.collect_conjuncts(formula) {
            for variable in self.collect_solvable_variables(conjunct) {
                if is_eliminable(variable)
                    && !definitions.contains_key(&variable)
                    && let Some(definition) = self.rearrange_equality(conjunct, variable)
                    && !self.has_shallow_occurrence(definition, variable)
                {
                    definitions.insert(variable, definition);
                    roots.push(variable);
                    break;
                }
            }
        }
        self.remove_cyclic_definitions(definitions, roots)
    }

    /// Returns `definitions` in topological order, by depth-first search from `roots` through
    /// operands and definitions. The definition of a variable that is the target of a back edge is
    /// removed.
    fn remove_cyclic_definitions(
        &self,
        mut definitions: FxHashMap<Term, Term>,
        roots: Vec<Term>,
    ) -> VariableDefinitions {
        let mut is_on_path = FxHashMap::default();
        let mut postorder = Vec::new();
        let mut stack: Vec<(Term, bool)> = roots.into_iter().map(|root| (root, false)).collect();
        let make_entry_frame = |term| (term, false);
        while let Some((term, is_exit)) = stack.pop() {
            match (is_on_path.get(&term), self.get_op(term)) {
                _ if is_exit => {
                    is_on_path.insert(term, false);
                    if let Some(&definition) = definitions.get(&term) {
                        postorder.push((term, definition));
                    }
                }
                (Some(false), _) => {}
                (Some(true), Op::Var(_)) => _ = definitions.remove(&term),
                (Some(true), _) | (None, Op::Exists) => {
                    stack.extend(self.collect_variables(&[term]).into_iter().map(make_entry_frame))
                }
                (None, _) if self.has_variable(term) => {
                    is_on_path.insert(term, true);
                    stack.push((term, true));
                    let successors = definitions.get(&term).into_iter().chain(self.get_args(term));
                    stack.extend(successors.copied().map(make_entry_frame));
                }
                (None, _) => {}
            }
        }
        postorder.reverse();
        VariableDefinitions(postorder)
    }
}
