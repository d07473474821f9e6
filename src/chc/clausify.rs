//! Converts an assertion of any Boolean structure to Horn clauses.
//!
//! The negated assertion is converted to disjunctive normal form, expanding only the subformulas
//! that contain predicates. Each disjunct is the negation of one clause: its positive predicate
//! atoms are the body, and its negative predicate atom is the head.
//!
//! A clause whose head occurs in its body is retained: it derives no new fact, but is an identity
//! step.

use rustc_hash::FxHashMap;

use super::{Atom, Clause};
use crate::error::{ClausifyError, SolveResult};
use crate::term::{Op, QuotedSymbol, Sort, Term, TermStore};

const MAX_CLAUSES: usize = 100_000;

/// Returns the clauses whose conjunction is `assertion`, or an error if it is not Horn or
/// exceeds [`MAX_CLAUSES`]. An error from `charge_ticks` aborts the conversion.
pub fn clausify_assertion(
    terms: &mut TermStore,
    assertion: Term,
    charge_ticks: impl Fn(u64) -> SolveResult<()>,
) -> Result<Vec<Clause>, ClausifyError> {
    let mut clauses = Vec::new();
    let mut worklist = vec![PartialClause {
        pending_formulas: vec![(assertion, false)],
        ..PartialClause::default()
    }];
    let mut case_count = 0;
    while let Some(mut partial_clause) = worklist.pop() {
        case_count += 1;
        if case_count > MAX_CLAUSES {
            return Err(ClausifyError::CaseLimit { max_case_count: MAX_CLAUSES });
        }
        match partial_clause.expand_until_branch(terms)? {
            None => clauses.extend(partial_clause.into_clause(terms)?),
            Some(branches) => {
                for branch_formulas in branches.into_iter().rev() {
                    charge_ticks(partial_clause.estimate_clone_ticks())?;
                    let mut branch = partial_clause.clone();
                    branch.pending_formulas.extend(branch_formulas);
                    worklist.push(branch);
                }
            }
        }
    }
    Ok(clauses)
}

/// A formula and its polarity.
type SignedFormula = (Term, bool);

#[derive(Clone, Default)]
struct PartialClause {
    pending_formulas: Vec<SignedFormula>,
    visited_formulas: rustc_hash::FxHashSet<SignedFormula>,
    variables: Vec<Term>,
    constraints: Vec<Term>,
    body_atoms: Vec<Term>,
    head_atoms: Vec<Term>,
}

impl PartialClause {
    fn estimate_clone_ticks(&self) -> u64 {
        (50 + self.pending_formulas.len()
            + self.visited_formulas.len()
            + self.constraints.len()
            + self.variables.len()) as u64
    }

    /// Expands `pending_formulas` up to the first disjunction, and returns its branches. Returns
    /// `None` if no formula is pending.
    fn expand_until_branch(
        &mut self,
        terms: &mut TermStore,
    ) -> Result<Option<Vec<Vec<SignedFormula>>>, ClausifyError> {
        while let Some((formula, polarity)) = self.pending_formulas.pop() {
            if !terms.has_function(formula) {
                let literal = terms.make_literal(formula, polarity);
                self.constraints.push(skolemize_existentials(terms, literal, &mut self.variables));
                continue;
            } else if !self.visited_formulas.insert((formula, polarity)) {
                continue;
            }
            let args = terms.get_args(formula);
            match (terms.get_op(formula), polarity) {
                (Op::Apply(_), _) if !args.iter().any(|&arg| terms.has_function(arg)) => {
                    if polarity {
                        self.body_atoms.push(formula);
                    } else {
                        self.head_atoms.push(formula);
                    }
                }
                (Op::Not, _) => self.pending_formulas.push((args[0], !polarity)),
                (Op::And, true) | (Op::Or, false) => {
                    self.pending_formulas.extend(args.iter().rev().map(|&arg| (arg, polarity)))
                }
                (Op::And | Op::Or, _) if terms.has_complementary_operands(formula) => {}
                (op @ (Op::And | Op::Or), _) => {
                    let (mut cases, constraints): (Vec<Term>, Vec<Term>) =
                        args.iter().partition(|&&arg| terms.has_function(arg));
                    cases.push(terms.make_app(op, &constraints));
                    cases.retain(|&case| case != Term::from(!polarity));
                    return Ok(Some(
                        cases.into_iter().map(|case| vec![(case, polarity)]).collect(),
                    ));
                }
                (Op::Ite, _) => {
                    let make_case = |condition_value: bool, branch| {
                        vec![(args[0], condition_value), (branch, polarity)]
                    };
                    return Ok(Some(vec![make_case(true, args[1]), make_case(false, args[2])]));
                }
                (Op::Eq, _) if terms.get_sort(args[0]) == Sort::BOOL => {
                    let make_case = |left: bool| vec![(args[0], left), (args[1], left == polarity)];
                    return Ok(Some(vec![make_case(false), make_case(true)]));
                }
                (Op::Exists, true) => {
                    let body = self.skolemize_quantifier(terms, formula);
                    self.pending_formulas.push((body, true));
                }
                _ => {
                    let cache = &mut FxHashMap::default();
                    let folded = fold_complements(terms, formula, cache);
                    let is_unsatisfiable = |&(conjunct, polarity): &SignedFormula| {
                        fold_complements(terms, conjunct, cache) == Term::from(!polarity)
                    };
                    if folded != formula {
                        self.pending_formulas.push((folded, polarity));
                    } else if self
                        .visited_formulas
                        .iter()
                        .chain(&self.pending_formulas)
                        .any(is_unsatisfiable)
                    {
                        return Ok(Some(Vec::new()));
                    } else {
                        return Err(make_non_horn_error(terms, formula));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Adds the bound variables of `quantified` to the clause variables, and returns its body.
    fn skolemize_quantifier(&mut self, terms: &mut TermStore, quantified: Term) -> Term {
        let (variables, body) = match terms.split_quantifier(quantified) {
            // The first quantifier cannot capture a variable, so it needs no renaming. Most clauses
            // have only one.
            (variables, body) if self.variables.is_empty() => (variables.to_vec(), body),
            _ => terms.rename_bound_variables(quantified),
        };
        self.variables.extend(variables);
        body
    }

    /// Returns the clause, `None` if it is a tautology to discard, or an error if it has several
    /// heads.
    fn into_clause(self, terms: &mut TermStore) -> Result<Option<Clause>, ClausifyError> {
        let constraint = terms.make_and(&self.constraints);
        let is_non_horn_tautology = self.head_atoms.len() > 1
            && self.head_atoms.iter().any(|&atom| self.visited_formulas.contains(&(atom, true)));
        if constraint == Term::FALSE || is_non_horn_tautology {
            return Ok(None);
        }
        let to_atom = |&application: &Term| match terms.get_op(application) {
            Op::Apply(predicate) => Atom { predicate, args: terms.get_args(application).to_vec() },
            op => unreachable!("expected a predicate application, got {op:?}"),
        };
        let mut heads = self.head_atoms.iter().map(to_atom);
        match (heads.next(), heads.next()) {
            (Some(first), Some(second)) => {
                let [first_name, second_name] = [first, second]
                    .map(|head| QuotedSymbol(&terms.get_function(head.predicate).name).to_string());
                Err(ClausifyError::MultipleHeads { first_name, second_name })
            }
            (head, _) => {
                let body = self.body_atoms.iter().map(to_atom).collect();
                Ok(Some(Clause { variables: self.variables, body, constraint, head }))
            }
        }
    }
}

/// Returns `formula` with its positive existential quantifiers removed. Their bound variables are
/// replaced by fresh variables, which are appended to `variables`.
pub fn skolemize_existentials(
    terms: &mut TermStore,
    formula: Term,
    variables: &mut Vec<Term>,
) -> Term {
    skolemize_subformula(terms, (formula, true), variables, &mut FxHashMap::default())
}

fn skolemize_subformula(
    terms: &mut TermStore,
    key @ (formula, polarity): SignedFormula,
    variables: &mut Vec<Term>,
    memo: &mut FxHashMap<SignedFormula, Term>,
) -> Term {
    if !terms.has_quantifier(formula) {
        return formula;
    } else if let Some(&cached) = memo.get(&key) {
        return cached;
    }
    let skolemized = match terms.get_op(formula) {
        Op::Exists if polarity => {
            let (fresh_variables, body) = terms.rename_bound_variables(formula);
            variables.extend(fresh_variables);
            crate::stack::ensure_stack(|| {
                skolemize_subformula(terms, (body, true), variables, memo)
            })
        }
        op @ (Op::And | Op::Or | Op::Not) => terms.map_args(formula, |terms, arg| {
            skolemize_subformula(terms, (arg, polarity != (op == Op::Not)), variables, memo)
        }),
        _ => formula,
    };
    memo.insert(key, skolemized);
    skolemized
}

/// Folds each `and` and `or` with complementary operands, including those that contain functions.
fn fold_complements(terms: &mut TermStore, term: Term, cache: &mut FxHashMap<Term, Term>) -> Term {
    if !terms.has_function(term) {
        return term;
    } else if let Some(&cached) = cache.get(&term) {
        return cached;
    }
    let mut folded = terms.map_args(term, |terms, arg| fold_complements(terms, arg, cache));
    if terms.has_complementary_operands(folded) {
        folded = Term::from(terms.get_op(folded) == Op::Or);
    }
    cache.insert(term, folded);
    folded
}

fn make_non_horn_error(terms: &TermStore, formula: Term) -> ClausifyError {
    let function = terms.collect_subterms(terms.get_args(formula)).into_iter().find_map(|term| {
        match terms.get_op(term) {
            Op::Apply(id) => Some(terms.get_function(id)),
            _ => None,
        }
    });
    let function = function.expect("formula must contain a function application");
    let name = QuotedSymbol(&function.name).to_string();
    match terms.get_op(formula) {
        _ if function.result_sort != Sort::BOOL => ClausifyError::UninterpretedFunction { name },
        Op::Exists => ClausifyError::QuantifiedPredicate { name },
        _ => ClausifyError::NestedPredicate { name },
    }
}
