//! Term traversals: subterms, free variables, conjuncts and disjuncts.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Op, Term, TermStore};
use crate::stack::ensure_stack;

#[derive(Default)]
struct TraversalBuffers {
    is_visited: Vec<bool>,
    visited_terms: Vec<Term>,
    stack: Vec<Term>,
}

thread_local! {
    /// Buffers are reused because most traversals are short. They form a pool because traversals
    /// can nest.
    static TRAVERSAL_BUFFER_POOL: RefCell<Vec<TraversalBuffers>> = RefCell::default();
}

impl TermStore {
    /// Returns the distinct subterms of `roots`, sorted by id, so that operands precede their
    /// parents.
    pub fn collect_subterms(&self, roots: &[Term]) -> Vec<Term> {
        let mut subterms = Vec::new();
        self.visit_subterms(roots, |term| {
            subterms.push(term);
            true
        });
        subterms.sort_unstable();
        subterms
    }

    /// Calls `visit` once on each distinct subterm of `roots`, and descends into those for which it
    /// returns true.
    pub fn visit_subterms(&self, roots: &[Term], mut visit: impl FnMut(Term) -> bool) {
        let mut buffers = TRAVERSAL_BUFFER_POOL.with_borrow_mut(Vec::pop).unwrap_or_default();
        let TraversalBuffers { is_visited, visited_terms, stack } = &mut buffers;
        is_visited.resize(is_visited.len().max(self.get_term_count()), false);
        stack.extend_from_slice(roots);
        while let Some(term) = stack.pop() {
            if !std::mem::replace(&mut is_visited[term.index()], true) {
                visited_terms.push(term);
                if visit(term) {
                    stack.extend_from_slice(self.get_args(term));
                }
            }
        }
        for term in visited_terms.drain(..) {
            is_visited[term.index()] = false;
        }
        TRAVERSAL_BUFFER_POOL.with_borrow_mut(|pool| pool.push(buffers));
    }

    /// Returns the free variables of `roots`, sorted by id.
    pub fn collect_variables(&self, roots: &[Term]) -> Vec<Term> {
        self.collect_variables_cached(roots, &mut FxHashMap::default())
    }

    /// `cache` maps each visited quantified formula to its free variables.
    fn collect_variables_cached(
        &self,
        roots: &[Term],
        cache: &mut FxHashMap<Term, Vec<Term>>,
    ) -> Vec<Term> {
        let mut free_variables = Vec::new();
        self.visit_subterms(roots, |term| match self.get_op(term) {
            Op::Var(_) => {
                free_variables.push(term);
                false
            }
            Op::Exists => {
                if !cache.contains_key(&term) {
                    let (bound_variables, body) = self.split_quantifier(term);
                    let bound_variables: FxHashSet<&Term> = bound_variables.iter().collect();
                    let mut body_variables =
                        ensure_stack(|| self.collect_variables_cached(&[body], cache));
                    body_variables.retain(|variable| !bound_variables.contains(variable));
                    cache.insert(term, body_variables);
                }
                free_variables.extend(&cache[&term]);
                false
            }
            _ => self.has_variable(term),
        });
        free_variables.sort_unstable();
        free_variables.dedup();
        free_variables
    }

    /// Returns whether `target` occurs in `term`.
    pub fn contains_subterm(&self, term: Term, target: Term) -> bool {
        if term <= target || self.get_args(term).is_empty() {
            return term == target;
        }
        let mut occurs = false;
        self.visit_subterms(self.get_args(term), |subterm| {
            occurs |= subterm == target;
            !occurs && subterm > target
        });
        occurs
    }

    /// Returns the distinct conjuncts of `formula`, sorted by id. Nested conjunctions and negated
    /// disjunctions are flattened.
    pub fn collect_conjuncts(&mut self, formula: Term) -> Vec<Term> {
        self.flatten_operands(Op::And, Op::Or, formula)
    }

    /// Returns the distinct disjuncts of `formula`: the dual of [`TermStore::collect_conjuncts`].
    pub fn collect_disjuncts(&mut self, formula: Term) -> Vec<Term> {
        self.flatten_operands(Op::Or, Op::And, formula)
    }

    /// Returns two or more formulas whose disjunction is `formula`, or `None` if it is neither a
    /// disjunction nor a Boolean `ite`.
    pub fn collect_cases(&mut self, formula: Term) -> Option<Vec<Term>> {
        let (atom, polarity) = self.split_literal(formula);
        match (self.get_op(atom), polarity) {
            (Op::Or, true) | (Op::And, false) => Some(self.collect_disjuncts(formula)),
            (Op::Ite, _) => {
                let [condition, then_branch, else_branch] = self.get_operands(atom);
                let make_case = |(condition_value, branch)| {
                    let conjuncts = [
                        self.make_literal(condition, condition_value),
                        self.make_literal(branch, polarity),
                    ];
                    self.make_and(&conjuncts)
                };
                Some([(true, then_branch), (false, else_branch)].map(make_case).into())
            }
            _ => None,
        }
    }

    /// Distributes `formula` over the cases ([`TermStore::collect_cases`]) of the first conjunct
    /// that satisfies `should_split` and has cases. Returns the resulting disjuncts, or `None` if
    /// there is no such conjunct.
    pub fn split_on_cases(
        &mut self,
        formula: Term,
        should_split: impl Fn(&TermStore, Term) -> bool,
    ) -> Option<Vec<Term>> {
        let mut conjuncts = self.collect_conjuncts(formula);
        let (index, cases) = conjuncts.iter().enumerate().find_map(|(index, &conjunct)| {
            Some((index, should_split(self, conjunct).then(|| self.collect_cases(conjunct))??))
        })?;
        let substitute_case = |case| {
            conjuncts[index] = case;
            self.make_and(&conjuncts)
        };
        Some(cases.into_iter().map(substitute_case).collect())
    }

    fn flatten_operands(&mut self, op: Op, dual: Op, formula: Term) -> Vec<Term> {
        let mut operands = Vec::new();
        let mut expanded = FxHashSet::default();
        let mut stack = vec![formula];
        while let Some(operand) = stack.pop() {
            let (atom, polarity) = self.split_literal(operand);
            if self.get_op(atom) != if polarity { op } else { dual } {
                operands.push(operand);
            } else if expanded.insert(operand) {
                for index in (0..self.get_args(atom).len()).rev() {
                    stack.push(self.make_literal(self.get_arg(atom, index), polarity));
                }
            }
        }
        operands.retain(|&operand| operand != Term::from(op == Op::And));
        operands.sort_unstable();
        operands.dedup();
        operands
    }
}
