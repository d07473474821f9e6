//! Constructors for Boolean connectives, equality, `ite` and quantifiers.

use super::{MAX_FLATTENED_ARITY, Op, Sort, SortKind, Term, TermList, TermStore};
use crate::stack::ensure_stack;

impl TermStore {
    pub fn make_not(&mut self, formula: Term) -> Term {
        match self.get_op(formula) {
            Op::Bool(value) => (!value).into(),
            Op::Not => self.get_arg(formula, 0),
            _ => self.intern_term(Op::Not, Sort::BOOL, &[formula]),
        }
    }

    /// Returns `formula` if `polarity` is true, and its negation otherwise.
    pub fn make_literal(&mut self, formula: Term, polarity: bool) -> Term {
        if polarity { formula } else { self.make_not(formula) }
    }

    /// Returns the atom and the polarity of `literal`: the inverse of [`TermStore::make_literal`].
    #[inline]
    pub fn split_literal(&self, literal: Term) -> (Term, bool) {
        match self.get_op(literal) {
            Op::Not => (self.get_arg(literal, 0), false),
            _ => (literal, true),
        }
    }

    pub fn make_and(&mut self, operands: &[Term]) -> Term {
        self.make_and_or(Op::And, operands)
    }

    pub fn make_or(&mut self, operands: &[Term]) -> Term {
        self.make_and_or(Op::Or, operands)
    }

    pub fn make_implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let negated_premise = self.make_not(premise);
        self.make_or(&[negated_premise, conclusion])
    }

    /// Returns the `op` (`And` or `Or`) of `operands`, flattened, sorted and deduplicated.
    fn make_and_or(&mut self, op: Op, operands: &[Term]) -> Term {
        let neutral = Term::from(op == Op::And);
        let absorbing = Term::from(op == Op::Or);
        let mut flattened = TermList::with_capacity(operands.len());
        for &operand in operands {
            if operand == absorbing {
                return absorbing;
            } else if self.get_op(operand) == op
                && self.get_args(operand).len() <= MAX_FLATTENED_ARITY
            {
                flattened.extend_from_slice(self.get_args(operand));
            } else if operand != neutral {
                flattened.push(operand);
            }
        }
        flattened.sort_unstable();
        flattened.dedup();
        match flattened[..] {
            [] => neutral,
            [operand] => operand,
            // `P(x) ∨ ¬P(x)` is an identity step of `P`, which a temporal formula can observe.
            _ if self.find_complemented(op, &flattened).any(|atom| !self.has_function(atom)) => {
                absorbing
            }
            _ => self.intern_term(op, Sort::BOOL, &flattened),
        }
    }

    /// Yields the formulas that occur in both polarities in the sorted `operands` of `op`.
    fn find_complemented(&self, op: Op, operands: &[Term]) -> impl Iterator<Item = Term> {
        let is_operand = move |term: &Term| operands.binary_search(term).is_ok();
        operands.iter().filter_map(move |&operand| {
            let (atom, polarity) = self.split_literal(operand);
            let is_complemented = !polarity
                && (is_operand(&atom)
                    || self.get_op(atom) == op && self.get_args(atom).iter().all(is_operand));
            is_complemented.then_some(atom)
        })
    }

    /// Returns whether `formula` is an `and` or `or` that has an operand in both polarities. The
    /// constructors fold such a formula unless that operand contains a function.
    pub fn has_complementary_operands(&self, formula: Term) -> bool {
        let op = self.get_op(formula);
        matches!(op, Op::And | Op::Or)
            && self.find_complemented(op, self.get_args(formula)).next().is_some()
    }

    pub fn make_ite(&mut self, condition: Term, then_branch: Term, else_branch: Term) -> Term {
        match self.get_op(condition) {
            Op::Bool(value) => return if value { then_branch } else { else_branch },
            Op::Not => return self.make_ite(self.get_arg(condition, 0), else_branch, then_branch),
            _ => {}
        }
        match (then_branch, else_branch) {
            _ if then_branch == else_branch => then_branch,
            (Term::TRUE, _) => self.make_or(&[condition, else_branch]),
            (_, Term::FALSE) => self.make_and(&[condition, then_branch]),
            (_, Term::TRUE) => self.make_implies(condition, then_branch),
            (Term::FALSE, _) => {
                let negated_condition = self.make_not(condition);
                self.make_and(&[negated_condition, else_branch])
            }
            _ => self.intern_term(
                Op::Ite,
                self.get_sort(then_branch),
                &[condition, then_branch, else_branch],
            ),
        }
    }

    /// Returns the normal form of `left = right`. Both must have the same sort.
    pub fn make_eq(&mut self, left: Term, right: Term) -> Term {
        debug_assert_eq!(self.get_sort(left), self.get_sort(right));
        if left == right {
            let has_predicate = self.has_function(left) && self.get_sort(left) == Sort::BOOL;
            return if has_predicate { self.make_implies(left, left) } else { Term::TRUE };
        }
        match (self.get_op(left), self.get_op(right)) {
            (Op::Var(_), Op::Var(_)) => return self.make_ordered_eq(left, right),
            (Op::Numeral(_), Op::Numeral(_)) => return Term::FALSE,
            _ => {}
        }
        match self.sorts.get_kind(self.get_sort(left)) {
            SortKind::Bool => self.make_iff(left, right),
            SortKind::Int | SortKind::Real => self.make_arithmetic_eq(left, right),
            SortKind::BitVec(_) => self.make_bv_eq(left, right),
            SortKind::Array(..) => ensure_stack(|| self.make_array_eq(left, right)),
            SortKind::Datatype(_) => ensure_stack(|| self.make_datatype_eq(left, right)),
        }
    }

    pub fn make_distinct(&mut self, left: Term, right: Term) -> Term {
        let equality = self.make_eq(left, right);
        self.make_not(equality)
    }

    /// Returns the conjunction of `left[i] = right[i]` over all `i`.
    pub fn make_pairwise_eq(&mut self, left: &[Term], right: &[Term]) -> Term {
        let equalities: TermList =
            left.iter().zip(right).map(|(&a, &b)| self.make_eq(a, b)).collect();
        self.make_and(&equalities)
    }

    /// Returns `left = right` without theory simplification. The operands are sorted by id, values
    /// last.
    pub(super) fn make_ordered_eq(&mut self, left: Term, right: Term) -> Term {
        let mut sides = [left, right];
        sides.sort_by_key(|&side| (self.is_value(side), side));
        self.make_comparison(Op::Eq, sides[0], sides[1])
    }

    /// Returns `op(left, right)`. Distributes it over the `ite` in `left` if a branch then folds to
    /// a constant.
    pub(super) fn make_comparison(&mut self, op: Op, left: Term, right: Term) -> Term {
        if self.get_op(left) == Op::Ite && self.is_value(right) {
            let [condition, then_branch, else_branch] = self.get_operands(left);
            if self.is_value(then_branch) || self.is_value(else_branch) {
                let [then_branch, else_branch] = [then_branch, else_branch]
                    .map(|branch| ensure_stack(|| self.make_app(op, &[branch, right])));
                return self.make_ite(condition, then_branch, else_branch);
            }
        }
        self.intern_term(op, Sort::BOOL, &[left, right])
    }

    fn make_iff(&mut self, left: Term, right: Term) -> Term {
        let (left, left_polarity) = self.split_literal(left);
        let (right, right_polarity) = self.split_literal(right);
        let equality = match (self.get_op(left), self.get_op(right)) {
            _ if left == right => self.make_eq(left, right),
            (Op::Bool(value), _) => self.make_literal(right, value),
            (_, Op::Bool(value)) => self.make_literal(left, value),
            _ => self.make_ordered_eq(left, right),
        };
        self.make_literal(equality, left_polarity == right_polarity)
    }

    pub fn make_exists(&mut self, variables: &[Term], body: Term) -> Term {
        if variables.is_empty() || !self.has_variable(body) {
            return body;
        }
        self.intern_term(Op::Exists, Sort::BOOL, &[variables, &[body]].concat())
    }

    /// Returns `¬∃ variables. ¬body`.
    pub fn make_forall(&mut self, variables: &[Term], body: Term) -> Term {
        let negated_body = self.make_not(body);
        let existential = self.make_exists(variables, negated_body);
        self.make_not(existential)
    }

    /// Returns the bound variables and the body of the [`Op::Exists`] term `quantified`.
    pub fn split_quantifier(&self, quantified: Term) -> (&[Term], Term) {
        let (&body, variables) =
            self.get_args(quantified).split_last().expect("a quantifier must have a body operand");
        (variables, body)
    }
}
