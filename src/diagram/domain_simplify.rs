//! Contextual simplification of a formula with the finite domains that its own bounds imply.
//!
//! A Boolean variable, or an Int variable bounded to at most 64 values, has a bitmask domain. A
//! subformula over one such variable is rebuilt from its truth table, a comparison that interval
//! evaluation decides becomes a constant, and each operand of a connective is simplified under the
//! assumption of its siblings. The result is equivalent to the input. No stored domain is empty.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::interval::Interval;
use crate::rational::Rational;
use crate::term::{Op, Sort, Term, TermList, TermStore};

/// The maximum tree size of a formula that is simplified.
const MAX_FORMULA_SIZE: usize = 400;
const MAX_ITERATIONS: usize = 3;

/// The set of values `base_value + i` for each set bit `i` of `value_mask`. False is 0, true is 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BitmaskDomain {
    base_value: i64,
    value_mask: u64,
}

impl BitmaskDomain {
    fn iter_values(self) -> impl DoubleEndedIterator<Item = i64> {
        (0..64 - i64::from(self.value_mask.leading_zeros()))
            .filter(move |i| self.value_mask >> i & 1 == 1)
            .map(move |i| self.base_value + i)
    }

    /// Returns the minimum and maximum value. The domain must not be empty.
    fn get_bounds(self) -> (i64, i64) {
        (
            self.base_value + i64::from(self.value_mask.trailing_zeros()),
            self.base_value + i64::from(self.value_mask.ilog2()),
        )
    }

    fn intersect_mask(self, mask: u64) -> BitmaskDomain {
        BitmaskDomain { value_mask: self.value_mask & mask, ..self }
    }
}

#[derive(Default)]
pub struct DomainSimplifier {
    /// The stack of variable domains in the context of the current subformula, innermost last.
    domains: Vec<(Term, BitmaskDomain)>,
    assumed_literals: Vec<(Term, bool)>,
    /// The mask of the satisfying values of a univariate formula over a domain.
    truth_table_cache: FxHashMap<(Term, BitmaskDomain), Option<u64>>,
}

impl DomainSimplifier {
    /// Returns a simplified formula that is equivalent to `formula`.
    pub fn simplify_formula(&mut self, terms: &mut TermStore, mut formula: Term) -> Term {
        let is_atom = !matches!(
            terms.get_op(terms.split_literal(formula).0),
            Op::And | Op::Or | Op::Ite | Op::Eq
        );
        if is_atom || !is_within_size_limit(terms, formula, &mut { MAX_FORMULA_SIZE }) {
            return formula;
        }
        for _ in 0..MAX_ITERATIONS {
            let mut conjuncts = terms.collect_conjuncts(formula);
            self.domains = collect_bounded_variables(terms, &conjuncts);
            let is_flat_literal = |&conjunct: &Term| {
                terms
                    .get_args(terms.split_literal(conjunct).0)
                    .iter()
                    .all(|&arg| terms.get_args(arg).is_empty())
            };
            if self.domains.is_empty() && conjuncts.iter().all(is_flat_literal) {
                break;
            }
            let bounded_count = self.domains.len();
            if self.assume_univariate_formulas(terms, &mut conjuncts, true).is_none() {
                return Term::FALSE;
            }
            let mut simplified_conjuncts = self.simplify_operands(terms, &conjuncts, true);
            for (index, (variable, _)) in self.domains.clone().into_iter().enumerate() {
                let domain =
                    self.get_domain(terms, variable).expect("an assumed variable has a domain");
                if index < bounded_count {
                    let (low, high) = domain.get_bounds();
                    let [low_term, high_term] = [low, high].map(|bound| terms.make_int(bound));
                    simplified_conjuncts.extend(if low == high {
                        [terms.make_eq(variable, low_term); 2]
                    } else {
                        [terms.make_le(low_term, variable), terms.make_le(variable, high_term)]
                    });
                    let hull = BitmaskDomain {
                        base_value: domain.base_value,
                        value_mask: (u64::MAX >> domain.value_mask.leading_zeros())
                            & (u64::MAX << domain.value_mask.trailing_zeros()),
                    };
                    simplified_conjuncts.push(make_membership_formula(
                        terms,
                        variable,
                        domain.value_mask,
                        hull,
                    ));
                } else if terms.get_sort(variable) == Sort::BOOL {
                    simplified_conjuncts.push(make_membership_formula(
                        terms,
                        variable,
                        domain.value_mask,
                        BOOLEAN_DOMAIN,
                    ));
                }
            }
            let simplified = terms.make_and(&simplified_conjuncts);
            if std::mem::replace(&mut formula, simplified) == simplified {
                break;
            }
        }
        formula
    }

    fn get_domain(&self, terms: &TermStore, variable: Term) -> Option<BitmaskDomain> {
        match self.domains.iter().rev().find(|&&(other, _)| other == variable) {
            Some(&(_, domain)) => Some(domain),
            None => (terms.get_sort(variable) == Sort::BOOL).then_some(BOOLEAN_DOMAIN),
        }
    }

    /// Returns the only variable of `formula`, its domain and the mask of the satisfying values.
    /// Returns `None` unless `formula` is univariate over a finite domain and can be evaluated.
    fn compute_truth_table(
        &mut self,
        terms: &mut TermStore,
        formula: Term,
    ) -> Option<(Term, BitmaskDomain, u64)> {
        let variable = find_single_variable(terms, formula, None)??;
        let domain = self.get_domain(terms, variable)?;
        let evaluate = || {
            domain.iter_values().try_fold(0, |mask, number| {
                let value = make_constant(terms, variable, number);
                let result = terms.substitute_variables(formula, &[variable], &[value]);
                terms
                    .is_value(result)
                    .then(|| mask | u64::from(result == Term::TRUE) << (number - domain.base_value))
            })
        };
        let mask = (*self.truth_table_cache.entry((formula, domain)).or_insert_with(evaluate))?;
        Some((variable, domain, mask))
    }

    /// Removes the univariate formulas from `formulas` and restricts the domains so that each
    /// equals `polarity`. Returns their variables with the previous domains, or `None` on a
    /// conflict.
    fn assume_univariate_formulas(
        &mut self,
        terms: &mut TermStore,
        formulas: &mut Vec<Term>,
        polarity: bool,
    ) -> Option<Vec<(Term, BitmaskDomain)>> {
        let mut previous_domains: Vec<(Term, BitmaskDomain)> = Vec::new();
        let mut is_consistent = true;
        formulas.retain(|&formula| {
            let Some((variable, domain, mask)) = self.compute_truth_table(terms, formula) else {
                return true;
            };
            let restricted_domain = domain.intersect_mask(if polarity { mask } else { !mask });
            if restricted_domain.value_mask == 0 {
                is_consistent = false;
            } else {
                self.domains.push((variable, restricted_domain));
            }
            if previous_domains.iter().all(|&(other, _)| other != variable) {
                previous_domains.push((variable, domain));
            }
            false
        });
        is_consistent.then_some(previous_domains)
    }

    /// Returns each of `formulas` simplified under the assumption that the others equal `polarity`.
    fn simplify_operands(
        &mut self,
        terms: &mut TermStore,
        formulas: &[Term],
        polarity: bool,
    ) -> Vec<Term> {
        let outer_literal_count = self.assumed_literals.len();
        let mut results = formulas.to_vec();
        for index in 0..results.len() {
            let siblings = results.iter().enumerate().filter(|&(other, _)| other != index);
            self.assumed_literals.extend(
                siblings
                    .map(|(_, &other)| terms.split_literal(other))
                    .map(|(atom, sign)| (atom, sign == polarity)),
            );
            results[index] = self.simplify_term(terms, results[index]);
            self.assumed_literals.truncate(outer_literal_count);
        }
        results
    }

    fn simplify_term(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if !terms.has_variable(term) {
            return term;
        } else if terms.get_sort(term) == Sort::BOOL {
            if let Some(&(_, polarity)) =
                self.assumed_literals.iter().find(|&&(atom, _)| atom == term)
            {
                return polarity.into();
            } else if let Some((variable, domain, mask)) = self.compute_truth_table(terms, term) {
                return make_membership_formula(terms, variable, mask, domain);
            }
        }
        match (terms.get_op(term), terms.split_literal(term)) {
            (Op::Var(_), _) => match self.get_domain(terms, term).map(BitmaskDomain::get_bounds) {
                Some((low, high)) if low == high => make_constant(terms, term, low),
                _ => term,
            },
            (Op::And, _) => self.simplify_connective(terms, term, true),
            (Op::Or, _) => self.simplify_connective(terms, term, false),
            (Op::Not, (atom, _)) if matches!(terms.get_op(atom), Op::And | Op::Or) => {
                self.simplify_connective(terms, term, terms.get_op(atom) == Op::Or)
            }
            (Op::Ite, _) => {
                let [condition, then_term, else_term] = terms.get_operands(term);
                let condition = self.simplify_term(terms, condition);
                let [then_term, else_term] =
                    [(then_term, true), (else_term, false)].map(|(branch, polarity)| {
                        self.simplify_under_condition(terms, condition, polarity, branch)
                    });
                terms.make_ite(condition, then_term, else_term)
            }
            _ => {
                let simplified = terms.map_args(term, |terms, arg| self.simplify_term(terms, arg));
                self.evaluate_comparison(terms, simplified).map_or(simplified, Term::from)
            }
        }
    }

    /// Simplifies `formula` as a conjunction if `is_conjunction`, and otherwise as a disjunction.
    /// Negations are pushed inwards.
    fn simplify_connective(
        &mut self,
        terms: &mut TermStore,
        formula: Term,
        is_conjunction: bool,
    ) -> Term {
        let outer_domain_count = self.domains.len();
        let mut operands = if is_conjunction {
            terms.collect_conjuncts(formula)
        } else {
            terms.collect_disjuncts(formula)
        };
        let result = self.assume_univariate_formulas(terms, &mut operands, is_conjunction).map_or(
            (!is_conjunction).into(),
            |previous_domains| {
                let mut simplified_operands =
                    self.simplify_operands(terms, &operands, is_conjunction);
                for (variable, domain) in previous_domains {
                    let mask = self
                        .get_domain(terms, variable)
                        .expect("an assumed variable has a domain")
                        .value_mask;
                    simplified_operands.push(make_membership_formula(
                        terms,
                        variable,
                        if is_conjunction { mask } else { !mask },
                        domain,
                    ));
                }
                terms.make_app(if is_conjunction { Op::And } else { Op::Or }, &simplified_operands)
            },
        );
        self.domains.truncate(outer_domain_count);
        result
    }

    fn simplify_under_condition(
        &mut self,
        terms: &mut TermStore,
        condition: Term,
        polarity: bool,
        term: Term,
    ) -> Term {
        let outer_domain_count = self.domains.len();
        let (atom, sign) = terms.split_literal(condition);
        self.assume_univariate_formulas(terms, &mut vec![condition], polarity);
        self.assumed_literals.push((atom, sign == polarity));
        let result = self.simplify_term(terms, term);
        self.assumed_literals.pop();
        self.domains.truncate(outer_domain_count);
        result
    }

    /// Returns the truth value of the Int comparison `literal` if its operands' intervals decide
    /// it.
    fn evaluate_comparison(&self, terms: &TermStore, literal: Term) -> Option<bool> {
        let (atom, sign) = terms.split_literal(literal);
        let (op @ (Op::Le | Op::Eq), &[left, right]) = (terms.get_op(atom), terms.get_args(atom))
        else {
            return None;
        };
        let left = self.compute_interval(terms, left)?;
        let right = self.compute_interval(terms, right)?;
        match op {
            _ if left.low > right.high => Some(!sign),
            Op::Le if left.high <= right.low => Some(sign),
            Op::Eq if left.high < right.low => Some(!sign),
            _ => None,
        }
    }

    /// Returns the range of the Int `term` under the variables' domains.
    fn compute_interval(&self, terms: &TermStore, term: Term) -> Option<Interval> {
        let zero = Interval::from_point(&Rational::ZERO);
        match (terms.get_op(term), terms.get_args(term)) {
            _ if terms.get_sort(term) != Sort::INT => None,
            (Op::Numeral(_), _) => terms.as_numeral(term).map(Interval::from_point),
            (Op::Var(_), _) => {
                let (low, high) = self.get_domain(terms, term)?.get_bounds();
                Some(Interval { low: low.into(), high: high.into() })
            }
            (Op::Add, summands) => summands.iter().try_fold(zero, |sum, &summand| {
                Some(sum.add_scaled(&Rational::ONE, &self.compute_interval(terms, summand)?))
            }),
            (Op::Mul, &[factor, atom]) => Some(
                zero.add_scaled(terms.as_numeral(factor)?, &self.compute_interval(terms, atom)?),
            ),
            (Op::Ite, &[_, then_term, else_term]) => {
                let then_interval = self.compute_interval(terms, then_term)?;
                Some(then_interval.compute_hull(&self.compute_interval(terms, else_term)?))
            }
            _ => None,
        }
    }
}

const BOOLEAN_DOMAIN: BitmaskDomain = BitmaskDomain { base_value: 0, value_mask: 0b11 };

fn is_within_size_limit(terms: &TermStore, term: Term, remaining_size: &mut usize) -> bool {
    *remaining_size = remaining_size.saturating_sub(1);
    *remaining_size > 0
        && terms.get_op(term) != Op::Exists
        && terms.get_args(term).iter().all(|&arg| is_within_size_limit(terms, arg, remaining_size))
}

/// Returns `Some` of the only variable among `term` and `candidate`, `Some(None)` if there is no
/// variable, and `None` if there are several.
fn find_single_variable(
    terms: &TermStore,
    term: Term,
    candidate: Option<Term>,
) -> Option<Option<Term>> {
    if terms.is_var(term) {
        return candidate.is_none_or(|variable| variable == term).then_some(Some(term));
    }
    terms
        .get_args(term)
        .iter()
        .try_fold(candidate, |candidate, &arg| find_single_variable(terms, arg, candidate))
}

fn make_constant(terms: &mut TermStore, variable: Term, number: i64) -> Term {
    if terms.get_sort(variable) == Sort::BOOL {
        (number == 1).into()
    } else {
        terms.make_int(number)
    }
}

/// Returns the Int variables that `conjuncts` bound to at most 64 values, with their domains.
fn collect_bounded_variables(terms: &TermStore, conjuncts: &[Term]) -> Vec<(Term, BitmaskDomain)> {
    let mut bounds = BTreeMap::<Term, (i64, i64)>::new();
    for (atom, polarity) in conjuncts.iter().map(|&conjunct| terms.split_literal(conjunct)) {
        if let (op @ (Op::Le | Op::Eq), &[variable, bound]) =
            (terms.get_op(atom), terms.get_args(atom))
            && terms.is_var(variable)
            && terms.get_sort(variable) == Sort::INT
            && let Some(bound) = terms
                .as_numeral(bound)
                .and_then(Rational::to_i64)
                .filter(|bound| bound.unsigned_abs() < 1 << 62)
        {
            let (low, high) = bounds.entry(variable).or_insert((i64::MIN, i64::MAX));
            match (op, polarity) {
                (Op::Le, true) => *high = bound.min(*high),
                (Op::Le, false) => *low = (bound + 1).max(*low),
                (_, true) => (*low, *high) = (bound.max(*low), bound.min(*high)),
                (_, false) => {}
            }
        }
    }
    let make_domain = |(variable, (low, high)): (Term, (i64, i64))| {
        let span = high.checked_sub(low).filter(|span| (0..64).contains(span))?;
        Some((variable, BitmaskDomain { base_value: low, value_mask: u64::MAX >> (63 - span) }))
    };
    bounds.into_iter().filter_map(make_domain).collect()
}

/// Returns a small formula that is true exactly if `variable` is in `mask`, assuming that it is in
/// `domain`.
fn make_membership_formula(
    terms: &mut TermStore,
    variable: Term,
    mask: u64,
    domain: BitmaskDomain,
) -> Term {
    let (included, excluded) = (domain.intersect_mask(mask), domain.intersect_mask(!mask));
    let is_singleton = |values: BitmaskDomain| values.value_mask.is_power_of_two();
    if included.value_mask == 0 || excluded.value_mask == 0 {
        return (excluded.value_mask == 0).into();
    } else if is_singleton(included) || is_singleton(excluded) {
        let value = make_constant(
            terms,
            variable,
            if is_singleton(included) { included } else { excluded }.get_bounds().0,
        );
        let equality = terms.make_eq(variable, value);
        return terms.make_literal(equality, is_singleton(included));
    }
    let values: Vec<(i64, bool)> = domain
        .iter_values()
        .map(|value| (value, mask >> (value - domain.base_value) & 1 == 1))
        .collect();
    let (domain_min, domain_max) = domain.get_bounds();
    let make_range_formula = |run: &[(i64, bool)]| {
        let (low, high) = (run[0].0, run[run.len() - 1].0);
        let [low_term, high_term] = [low, high].map(|bound| terms.make_int(bound));
        let lower_bound =
            if low == domain_min { Term::TRUE } else { terms.make_le(low_term, variable) };
        let upper_bound =
            if high == domain_max { Term::TRUE } else { terms.make_le(variable, high_term) };
        terms.make_and(&[lower_bound, upper_bound])
    };
    let runs: TermList = values
        .chunk_by(|(_, is_left_member), (_, is_right_member)| is_left_member == is_right_member)
        .filter(|run| matches!(run, [(_, true), ..]))
        .map(make_range_formula)
        .collect();
    terms.make_or(&runs)
}
