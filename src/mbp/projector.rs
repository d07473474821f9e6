//! The state of one projection: a cube whose literals are true in the valuation.
//!
//! Adding a formula decomposes it into literals, following the valuation at each disjunction, `ite`
//! and read over a write. A literal is *pending* if it has a variable to eliminate. The theory
//! modules remove the pending literals of a variable, and add literals without that variable.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate_term;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{Op, Sort, SortKind, Substitution, Term, TermList, TermStore};

struct PendingLiteral {
    literal: Term,
    /// The variables of `literal` that are to be eliminated.
    variables: TermList,
}

pub struct Projector<'a> {
    pub terms: &'a mut TermStore,
    pub valuation: &'a mut Substitution,
    is_kept: &'a dyn Fn(Term) -> bool,
    /// Variables from this term index on are auxiliary, and are always eliminated.
    first_fresh_index: usize,
    /// While set, equalities that may define a variable are not decomposed, because that would add
    /// the `ite` conditions of unused definitions to the cube.
    is_deferring_definitions: bool,
    /// The literals that have only kept variables.
    projected_literals: Vec<Term>,
    pending_literals: Vec<PendingLiteral>,
    /// The formulas that the cube is known to imply. Cleared when literals are removed.
    implied_formulas: FxHashSet<Term>,
    /// The cache of `simplify_term`. Cleared when literals are removed.
    simplified_terms: FxHashMap<Term, Term>,
}

impl<'a> Projector<'a> {
    pub fn new(
        terms: &'a mut TermStore,
        valuation: &'a mut Substitution,
        is_kept: &'a dyn Fn(Term) -> bool,
    ) -> Projector<'a> {
        Projector {
            first_fresh_index: terms.get_term_count(),
            terms,
            valuation,
            is_kept,
            is_deferring_definitions: false,
            projected_literals: Vec::new(),
            pending_literals: Vec::new(),
            implied_formulas: FxHashSet::default(),
            simplified_terms: FxHashMap::default(),
        }
    }

    /// Returns the projected literals, sorted and without duplicates.
    pub fn into_literals(mut self) -> Vec<Term> {
        self.projected_literals.sort_unstable();
        self.projected_literals.dedup();
        self.projected_literals
    }

    pub fn evaluate_term(&mut self, term: Term) -> Term {
        evaluate_term(self.terms, self.valuation, term)
    }

    pub fn is_satisfied(&mut self, formula: Term) -> bool {
        self.evaluate_term(formula) == Term::TRUE
    }

    pub fn evaluate_number(&mut self, term: Term) -> Rational {
        let value = self.evaluate_term(term);
        self.terms.as_numeral(value).expect("an arithmetic term evaluates to a numeral").clone()
    }

    pub fn has_equal_values(&mut self, left: Term, right: Term) -> bool {
        let left_value = self.evaluate_term(left);
        let right_value = self.evaluate_term(right);
        self.terms.make_eq(left_value, right_value) == Term::TRUE
    }

    /// Returns a fresh variable to eliminate, and binds it to the value of `term` in the valuation.
    pub fn make_auxiliary_variable(&mut self, term: Term) -> Term {
        let variable = self.terms.make_fresh_variable(self.terms.get_sort(term));
        let value = self.evaluate_term(term);
        self.valuation.bind_variable(variable, value);
        variable
    }

    fn collect_eliminated_variables(&self, term: Term) -> TermList {
        let variables = self.terms.collect_variables(&[term]).into_iter();
        variables.filter(|&variable| self.is_eliminated(variable)).collect()
    }

    fn is_eliminated(&self, variable: Term) -> bool {
        variable.index() >= self.first_fresh_index || !(self.is_kept)(variable)
    }

    /// Adds the input `formula`, and eliminates the variables that its equalities define.
    pub fn load_formula(&mut self, formula: Term) {
        self.is_deferring_definitions = true;
        self.add_formula(formula);
        self.substitute_definitions();
        self.is_deferring_definitions = false;
        let deferred_literals = self.take_pending_literals();
        self.add_formulas(&deferred_literals);
        self.substitute_definitions();
    }

    fn is_definition_candidate(&self, equality: Term) -> bool {
        let solvable_variables = self.terms.collect_solvable_variables(equality);
        solvable_variables.into_iter().any(|variable| self.is_eliminated(variable))
    }

    pub fn has_eliminated_variable(&self, term: Term) -> bool {
        !self.collect_eliminated_variables(term).is_empty()
    }

    pub fn iter_pending_literals(&self) -> impl Iterator<Item = Term> {
        self.pending_literals.iter().map(|pending| pending.literal)
    }

    /// Iterates over the variables to eliminate, once per pending literal that contains them.
    pub fn iter_pending_variables(&self) -> impl Iterator<Item = Term> {
        self.pending_literals.iter().flat_map(|pending| &pending.variables).copied()
    }

    /// Returns the next variable to eliminate, preferring Reals, and then variables of equalities.
    pub fn select_scalar_variable(&self) -> Option<Term> {
        let ranked_variables = self.pending_literals.iter().flat_map(|pending| {
            let is_non_equality = self.terms.get_op(pending.literal) != Op::Eq;
            pending.variables.iter().map(move |&variable| {
                (self.terms.get_sort(variable) != Sort::REAL, is_non_equality, variable)
            })
        });
        ranked_variables.min().map(|(_, _, variable)| variable)
    }

    /// Removes and returns the literals that contain `variable`.
    pub fn take_literals_with(&mut self, variable: Term) -> Vec<Term> {
        self.take_literals_if(|variables| variables.contains(&variable))
    }

    pub fn take_pending_literals(&mut self) -> Vec<Term> {
        self.take_literals_if(|_| true)
    }

    /// Removes the pending literals whose variables satisfy `is_selected`, and returns them sorted.
    fn take_literals_if(&mut self, is_selected: impl Fn(&[Term]) -> bool) -> Vec<Term> {
        self.implied_formulas.clear();
        self.simplified_terms.clear();
        let mut literals: Vec<Term> = self
            .pending_literals
            .extract_if(.., |pending| is_selected(&pending.variables))
            .map(|pending| pending.literal)
            .collect();
        literals.sort_unstable();
        literals.dedup();
        literals
    }

    pub fn add_formulas(&mut self, formulas: &[Term]) {
        for &formula in formulas {
            self.add_formula(formula);
        }
    }

    pub fn add_substituted_formulas(&mut self, formulas: &[Term], mut substitution: Substitution) {
        let images = substitution.apply_to_terms(self.terms, formulas);
        self.add_formulas(&images);
    }

    /// Eliminates the variables that pending equalities define, until none is left.
    pub fn substitute_definitions(&mut self) {
        loop {
            let literals: Vec<Term> = self.iter_pending_literals().collect();
            let variables: FxHashSet<Term> = self.iter_pending_variables().collect();
            let conjunction = self.terms.make_and(&literals);
            let (residual, definitions) = self
                .terms
                .eliminate_defined_variables(conjunction, |variable| variables.contains(&variable));
            if definitions.is_empty() {
                return;
            }
            self.take_pending_literals();
            self.add_formula(residual);
        }
    }

    /// Adds `formula` with the polarity that it has in the valuation, and returns that polarity.
    pub fn decide_formula(&mut self, formula: Term) -> bool {
        let polarity = self.is_satisfied(formula);
        let literal = self.terms.make_literal(formula, polarity);
        self.add_formula(literal);
        polarity
    }

    pub fn add_equality(&mut self, left: Term, right: Term) {
        let equality = self.terms.make_eq(left, right);
        self.add_formula(equality);
    }

    /// Adds literals that imply `formula`, which must be true in the valuation.
    pub fn add_formula(&mut self, formula: Term) {
        if formula != Term::TRUE && self.implied_formulas.insert(formula) {
            ensure_stack(|| self.decompose_formula(formula));
        }
    }

    fn decompose_formula(&mut self, formula: Term) {
        let (atom, polarity) = self.terms.split_literal(formula);
        let args = TermList::from_slice(self.terms.get_args(atom));
        match self.terms.get_op(atom) {
            Op::Eq if self.is_deferring_definitions && self.is_definition_candidate(atom) => {
                let variables = self.collect_eliminated_variables(formula);
                self.pending_literals.push(PendingLiteral { literal: formula, variables });
            }
            op @ (Op::And | Op::Or) => {
                let operands: TermList =
                    args.iter().map(|&arg| self.terms.make_literal(arg, polarity)).collect();
                let is_conjunction = (op == Op::And) == polarity;
                if is_conjunction {
                    self.add_formulas(&operands);
                } else if !operands.iter().any(|operand| self.implied_formulas.contains(operand)) {
                    let true_operand =
                        operands.iter().copied().find(|&operand| self.is_satisfied(operand));
                    self.add_formula(true_operand.unwrap_or(Term::FALSE));
                }
            }
            Op::Ite => {
                let branch = if self.decide_formula(args[0]) { args[1] } else { args[2] };
                let branch = self.terms.make_literal(branch, polarity);
                self.add_formula(branch);
            }
            Op::Eq if self.terms.get_sort(args[0]) == Sort::BOOL => {
                self.decide_formula(args[0]);
                self.decide_formula(args[1]);
            }
            _ => {
                let simplified_atom = self.simplify_term(atom);
                if simplified_atom == atom {
                    self.add_literal(formula);
                } else {
                    let literal = self.terms.make_literal(simplified_atom, polarity);
                    self.add_formula(literal);
                }
            }
        }
    }

    fn add_literal(&mut self, literal: Term) {
        let variables = self.collect_eliminated_variables(literal);
        if variables.is_empty() {
            self.projected_literals.push(literal);
            return;
        }
        let (atom, is_positive) = self.terms.split_literal(literal);
        if self.terms.get_op(atom) == Op::Eq {
            let [left, right] = self.terms.get_operands(atom);
            let is_decomposed = match self.terms.sorts.get_kind(self.terms.get_sort(left)) {
                SortKind::Array(..) if is_positive => self.decompose_array_equality(left, right),
                SortKind::Array(..) => self.decompose_array_disequality(left, right),
                SortKind::Datatype(_) => {
                    self.decompose_constructor_equality(left, right, is_positive)
                }
                _ => false,
            };
            if is_decomposed {
                return;
            }
        }
        self.pending_literals.push(PendingLiteral { literal, variables });
    }

    /// Returns `term` with each `ite` and each read over a write resolved under the valuation, and
    /// adds the conditions of those choices to the cube.
    fn simplify_term(&mut self, term: Term) -> Term {
        if self.terms.get_args(term).is_empty() || self.terms.is_value(term) {
            return term;
        } else if let Some(&cached) = self.simplified_terms.get(&term) {
            return cached;
        }
        let simplified = ensure_stack(|| self.simplify_term_uncached(term));
        self.simplified_terms.insert(term, simplified);
        simplified
    }

    fn simplify_term_uncached(&mut self, term: Term) -> Term {
        let op = self.terms.get_op(term);
        let args = TermList::from_slice(self.terms.get_args(term));
        if op == Op::Ite {
            let branch = if self.decide_formula(args[0]) { args[1] } else { args[2] };
            return self.simplify_term(branch);
        }
        let new_args: TermList = args.iter().map(|&arg| self.simplify_term(arg)).collect();
        if op != Op::Select {
            return if new_args == args { term } else { self.terms.make_app(op, &new_args) };
        }
        let mut array = new_args[0];
        let read_index = new_args[1];
        while self.terms.get_op(array) == Op::Store {
            let [inner_array, write_index, element] = self.terms.get_operands(array);
            let index_equality = self.terms.make_eq(write_index, read_index);
            if self.decide_formula(index_equality) {
                return element;
            }
            array = inner_array;
        }
        self.terms.make_select(array, read_index)
    }
}
