//! Value-set analysis: over-approximates the values that a variable takes in the models of a
//! formula.
//!
//! It evaluates defining equalities, case splits and bounds in an abstract domain of finite sets
//! and intervals. The result is a superset, so callers must check each value by substitution. A
//! cyclic definition, or exceeding [`MAX_ANALYSIS_STEPS`], yields the unbounded interval.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::interval::ExtendedInterval;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{BvOp, LinearForm, Op, Sort, Substitution, Term, TermList, TermStore};

/// The maximum size of an enumerated value set.
const MAX_ENUMERATED_VALUES: usize = 1 << 20;
/// The maximum number of instances of a term in `evaluate_at_known_values`.
const MAX_INSTANCE_COUNT: usize = 1 << 16;
/// The maximum number of values enumerated for an operand that is bounded by an interval.
const MAX_OPERAND_VALUES: usize = 1 << 16;
/// The maximum number of cases and terms that one analysis visits. Mutually dependent definitions
/// would otherwise take exponential time.
const MAX_ANALYSIS_STEPS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueSet {
    /// Sorted and distinct.
    Values(Rc<[Term]>),
    /// Inclusive bounds.
    Interval(Option<Rational>, Option<Rational>),
}

use ValueSet::{Interval, Values};

const UNBOUNDED: ValueSet = Interval(None, None);

impl From<ExtendedInterval> for ValueSet {
    fn from(interval: ExtendedInterval) -> ValueSet {
        Interval(interval.low, interval.high)
    }
}

impl ValueSet {
    fn from_values(mut values: Vec<Term>) -> ValueSet {
        values.sort_unstable();
        values.dedup();
        Values(values.into())
    }

    /// Returns the elements as values of `sort`, or `None` for an interval with more than
    /// `max_count`.
    pub fn enumerate_values(
        &self,
        terms: &mut TermStore,
        sort: Sort,
        max_count: usize,
    ) -> Option<Rc<[Term]>> {
        let max_count = max_count.min(MAX_ENUMERATED_VALUES);
        match self {
            Values(values) => Some(values.clone()),
            Interval(Some(low), Some(high)) if high < low => Some([].into()),
            Interval(Some(low), Some(high))
                if (sort != Sort::REAL || low == high)
                    && high - low < (max_count as i64).into() =>
            {
                let count = (high - low).to_i64()? + 1;
                Some((0..count).map(|step| terms.make_numeral(low + &step.into(), sort)).collect())
            }
            Interval(..) => terms.enumerate_values(sort, max_count as u64).map(Rc::from),
        }
    }
}

/// The state of a value-set analysis of one formula.
pub struct ValueSetAnalysis<'a> {
    terms: &'a mut TermStore,
    /// Returns the precomputed values of a variable, if the caller has them.
    get_known_values: &'a mut dyn FnMut(Term) -> Option<Rc<[Term]>>,
    /// The formula, followed by the cases assumed on the current recursion path.
    assumptions: Vec<Term>,
    /// The variables under analysis, for cycle detection.
    variable_stack: Vec<Term>,
    /// Results keyed by the innermost assumption and the term.
    cache: FxHashMap<(Term, Term), ValueSet>,
    /// Whether bit-vector bounds use the signed interpretation.
    is_signed: bool,
    remaining_steps: usize,
    /// The accumulated ticks, which the caller charges to its budget.
    pub ticks: u64,
}

impl<'a> ValueSetAnalysis<'a> {
    pub fn new(
        terms: &'a mut TermStore,
        formula: Term,
        get_known_values: &'a mut dyn FnMut(Term) -> Option<Rc<[Term]>>,
    ) -> ValueSetAnalysis<'a> {
        ValueSetAnalysis {
            terms,
            get_known_values,
            assumptions: vec![formula],
            variable_stack: Vec::new(),
            cache: FxHashMap::default(),
            is_signed: false,
            remaining_steps: MAX_ANALYSIS_STEPS,
            ticks: 0,
        }
    }

    /// Returns a superset of the values of `variable`. For a bit-vector, it is the smaller of the
    /// results under the unsigned and signed interpretations.
    pub fn compute_value_set(&mut self, variable: Term) -> ValueSet {
        let unsigned = self.analyze_term(variable);
        if self.terms.sorts.get_bv_width(self.terms.get_sort(variable)).is_none()
            || matches!(unsigned, Values(_))
        {
            return unsigned;
        }
        self.is_signed = true;
        self.cache.clear();
        let compute_size = |value_set: &ValueSet| match value_set {
            Interval(Some(low), Some(high)) => (false, high - low),
            other => (matches!(other, Interval(..)), Rational::ZERO),
        };
        std::cmp::min_by_key(unsigned, self.analyze_term(variable), compute_size)
    }

    fn analyze_term(&mut self, term: Term) -> ValueSet {
        if self.terms.is_value(term) {
            return Values([term].into());
        }
        let key =
            (*self.assumptions.last().expect("assumptions always contains the formula"), term);
        // `key` has only the innermost case, so a result that depends on outer cases is not cached.
        let is_cacheable = self.assumptions.len() <= 2;
        if let Some(cached) = self.cache.get(&key).filter(|_| is_cacheable) {
            return cached.clone();
        } else if !self.consume_step() {
            return UNBOUNDED;
        }
        let value_set = ensure_stack(|| match self.terms.get_op(term) {
            Op::Var(_) => self.analyze_variable(term),
            _ if self.terms.get_sort(term) == Sort::BOOL => {
                ValueSet::from_values(vec![Term::FALSE, Term::TRUE])
            }
            Op::Ite => {
                let [then, otherwise] =
                    [1, 2].map(|branch| self.analyze_term(self.terms.get_arg(term, branch)));
                match self.join_value_sets(then, otherwise) {
                    Interval(None, None) if !self.terms.is_built_in(term) => {
                        self.evaluate_at_known_values(term).map_or(UNBOUNDED, ValueSet::from_values)
                    }
                    value_set => value_set,
                }
            }
            _ => self.analyze_application(term),
        });
        if is_cacheable {
            self.cache.insert(key, value_set.clone());
        }
        value_set
    }

    fn analyze_variable(&mut self, variable: Term) -> ValueSet {
        if let Some(values) = (self.get_known_values)(variable) {
            return Values(values);
        } else if self.variable_stack.contains(&variable) {
            return UNBOUNDED;
        }
        self.variable_stack.push(variable);
        let mut value_set = match self.terms.sorts.get_bv_width(self.terms.get_sort(variable)) {
            Some(width) => ExtendedInterval::from_width(width, self.is_signed).into(),
            None => UNBOUNDED,
        };
        for index in (0..self.assumptions.len()).rev() {
            if matches!(value_set, Interval(..)) {
                value_set = meet_value_sets(
                    value_set,
                    self.analyze_formula(self.assumptions[index], variable),
                );
            }
        }
        self.variable_stack.pop();
        value_set
    }

    /// Returns the value set of `variable` that the conjuncts of `formula` imply.
    fn analyze_formula(&mut self, formula: Term, variable: Term) -> ValueSet {
        let mut conjuncts = self.terms.collect_conjuncts(formula);
        self.ticks += 4 * conjuncts.len() as u64;
        conjuncts.retain(|&conjunct| self.terms.contains_subterm(conjunct, variable));
        // Analyze equalities first: they are the cheapest, and usually yield a finite set.
        conjuncts.sort_by_key(|&conjunct| self.terms.get_op(conjunct) != Op::Eq);
        let mut value_set = UNBOUNDED;
        for conjunct in conjuncts {
            if matches!(value_set, Interval(..)) {
                value_set = meet_value_sets(value_set, self.analyze_conjunct(conjunct, variable));
            }
        }
        value_set
    }

    fn analyze_conjunct(&mut self, conjunct: Term, variable: Term) -> ValueSet {
        if let Some(definition) = self.terms.solve_for_variable(conjunct, variable) {
            return self.analyze_term(definition);
        }
        if let Some(cases) = self.terms.collect_cases(conjunct) {
            let mut value_set = ValueSet::from_values(Vec::new());
            for case in cases {
                if value_set == UNBOUNDED || !self.consume_step() {
                    return UNBOUNDED;
                }
                self.assumptions.push(case);
                let case_value_set = ensure_stack(|| self.analyze_formula(case, variable));
                self.assumptions.pop();
                value_set = self.join_value_sets(value_set, case_value_set);
            }
            return value_set;
        }
        let (atom, polarity) = self.terms.split_literal(conjunct);
        let comparison_op = if self.is_signed { BvOp::Sle } else { BvOp::Ule };
        match (self.terms.get_op(atom), self.terms.get_args(atom)) {
            (Op::Le | Op::Lt, &[left, right]) => {
                self.derive_arithmetic_bound(left, right, polarity, variable)
            }
            (Op::Eq, &[left, right]) if polarity && self.terms.get_sort(left).is_arithmetic() => {
                meet_value_sets(
                    self.derive_arithmetic_bound(left, right, true, variable),
                    self.derive_arithmetic_bound(right, left, true, variable),
                )
            }
            (Op::Bv(op), &[left, right])
                if op == comparison_op && (left == variable || right == variable) =>
            {
                let other = self.analyze_term(if left == variable { right } else { left });
                let ExtendedInterval { low, high } = self.compute_interval_hull(&other);
                let strictness_offset = Rational::from(i64::from(!polarity));
                if (left == variable) == polarity {
                    Interval(None, high.map(|high| &high - &strictness_offset))
                } else {
                    Interval(low.map(|low| &low + &strictness_offset), None)
                }
            }
            _ => UNBOUNDED,
        }
    }

    /// Returns the bound on `variable` implied by `left <= right` if `polarity` is true, and by
    /// `left > right` otherwise.
    fn derive_arithmetic_bound(
        &mut self,
        left: Term,
        right: Term,
        polarity: bool,
        variable: Term,
    ) -> ValueSet {
        let sort = self.terms.get_sort(left);
        let mut form = LinearForm::from_difference(self.terms, left, right);
        if !polarity {
            form.scale_coefficients(&Rational::MINUS_ONE);
            form.constant = &form.constant + &i64::from(sort == Sort::INT).into();
        }
        let Some(coefficient) = form.remove_atom(variable) else { return UNBOUNDED };
        let Some(lower_bound) = self.evaluate_interval(&form).low else { return UNBOUNDED };
        let bound = &-&lower_bound / &coefficient;
        match (coefficient.is_negative(), sort == Sort::INT) {
            (false, true) => Interval(None, Some(bound.floor())),
            (false, false) => Interval(None, Some(bound)),
            (true, true) => Interval(Some(bound.ceil()), None),
            (true, false) => Interval(Some(bound), None),
        }
    }

    fn evaluate_interval(&mut self, form: &LinearForm) -> ExtendedInterval {
        ExtendedInterval::from_form(form, |atom| {
            let value_set = self.analyze_term(atom);
            self.compute_interval_hull(&value_set)
        })
    }

    fn analyze_application(&mut self, term: Term) -> ValueSet {
        if let Some(values) = self.enumerate_results(term) {
            return ValueSet::from_values(values);
        }
        let terms = &*self.terms;
        let sort = terms.get_sort(term);
        match (terms.get_op(term), terms.get_args(term)) {
            (Op::Mod, &[_, divisor]) => match terms.as_numeral(divisor) {
                Some(modulus) if !modulus.is_zero() => {
                    ExtendedInterval::from_modulus(modulus).into()
                }
                _ => UNBOUNDED,
            },
            (op @ (Op::Add | Op::Mul), &[first, ..])
                if sort.is_arithmetic() && (op == Op::Add || terms.is_value(first)) =>
            {
                self.evaluate_interval(&LinearForm::from_term(terms, term)).into()
            }
            _ => UNBOUNDED,
        }
    }

    /// Returns the values of `term` over the Cartesian product of its operands' value sets, or
    /// `None` if the product is too large or a result is not a value.
    fn enumerate_results(&mut self, term: Term) -> Option<Vec<Term>> {
        let op = self.terms.get_op(term);
        let mut tuples = vec![TermList::new()];
        for arg in self.terms.get_args(term).to_vec() {
            let operand_values = self.analyze_term(arg).enumerate_values(
                self.terms,
                self.terms.get_sort(arg),
                MAX_OPERAND_VALUES,
            )?;
            let count = tuples.len() * operand_values.len();
            self.ticks += 8 * count as u64;
            if count > MAX_ENUMERATED_VALUES {
                return None;
            }
            let extend_tuple =
                |tuple: &TermList, value| tuple.iter().copied().chain([value]).collect();
            tuples = tuples
                .iter()
                .flat_map(|tuple| {
                    operand_values.iter().map(move |&value| extend_tuple(tuple, value))
                })
                .collect();
            if op == Op::Add {
                // Deduplicating the partial sums keeps the tuple count of a long sum polynomial.
                for tuple in &mut tuples {
                    *tuple = TermList::from_slice(&[self.terms.make_add(tuple)]);
                }
                tuples.sort_unstable();
                tuples.dedup();
            }
        }
        let results: Vec<Term> =
            tuples.iter().map(|tuple| self.terms.make_app(op, tuple)).collect();
        results.iter().all(|&result| self.terms.is_value(result)).then_some(results)
    }

    /// Returns the values of `term` over the Cartesian product of its variables' known values.
    /// Substitution skips the dead branch of an `ite`, where a partial operator may be outside its
    /// domain.
    fn evaluate_at_known_values(&mut self, term: Term) -> Option<Vec<Term>> {
        let mut instances = vec![term];
        for variable in self.terms.collect_variables(&[term]) {
            let values = (self.get_known_values)(variable)?;
            let instance_count = instances.len() * values.len();
            if instance_count > MAX_INSTANCE_COUNT {
                return None;
            }
            self.ticks += 50 * instance_count as u64;
            instances = (values.iter())
                .flat_map(|&value| {
                    Substitution::from_slices(&[variable], &[value])
                        .apply_to_terms(self.terms, &instances)
                })
                .collect();
            instances.sort_unstable();
            instances.dedup();
        }
        instances.iter().all(|&instance| self.terms.is_value(instance)).then_some(instances)
    }

    fn join_value_sets(&mut self, first: ValueSet, second: ValueSet) -> ValueSet {
        match (&first, &second) {
            (Values(values), other) | (other, Values(values)) if values.is_empty() => other.clone(),
            (Values(first_values), Values(second_values)) => {
                self.ticks += (first_values.len() + second_values.len()) as u64;
                ValueSet::from_values([&first_values[..], second_values].concat())
            }
            _ => self
                .compute_interval_hull(&first)
                .compute_hull(&self.compute_interval_hull(&second))
                .into(),
        }
    }

    fn compute_interval_hull(&self, value_set: &ValueSet) -> ExtendedInterval {
        let to_number = |&value: &Term| {
            let number = self.terms.as_numeral(value)?;
            let width = self
                .terms
                .sorts
                .get_bv_width(self.terms.get_sort(value))
                .filter(|_| self.is_signed);
            Some(width.map_or_else(|| number.clone(), |width| number.to_signed(width)))
        };
        match value_set {
            Interval(low, high) => ExtendedInterval { low: low.clone(), high: high.clone() },
            Values(values) => ExtendedInterval {
                low: values.iter().filter_map(to_number).min(),
                high: values.iter().filter_map(to_number).max(),
            },
        }
    }

    /// Counts one step, and returns whether the analysis is still below its step limit.
    fn consume_step(&mut self) -> bool {
        self.ticks += 8;
        self.remaining_steps = self.remaining_steps.saturating_sub(1);
        self.remaining_steps > 0
    }
}

/// Returns a superset of the intersection of `first` and `second`.
fn meet_value_sets(first: ValueSet, second: ValueSet) -> ValueSet {
    match (first, second) {
        (values @ Values(_), _) | (_, values @ Values(_)) => values,
        (Interval(low, high), Interval(other_low, other_high)) => {
            Interval(low.max(other_low), high.into_iter().chain(other_high).min())
        }
    }
}
