//! The model of a satisfiable check. Unassigned and unencoded variables default to 0 or false.

use rustc_hash::FxHashSet;

use super::encode::Encoding;
use super::sat::Lit;
use crate::rational::Rational;
use crate::stack::ensure_stack;
use crate::term::{Op, Sort, Term, TermEvaluator, TermStore, VariableAssignment};

pub struct Model<'a> {
    pub encoding: &'a Encoding,
    /// The rational value of the infinitesimal δ.
    pub delta: &'a Rational,
}

impl Model<'_> {
    /// Returns atoms, each with its value in the model, that imply the value of `formula`. Boolean
    /// equalities count as atoms, because model-based projection can use them as definitions.
    pub fn compute_implicant(
        &self,
        terms: &TermStore,
        evaluator: &mut TermEvaluator,
        formula: Term,
    ) -> Vec<(Term, bool)> {
        let mut literals = Vec::new();
        let mut visited = FxHashSet::default();
        let mut stack = vec![formula];
        while let Some(formula) = stack.pop() {
            let (atom, _) = terms.split_literal(formula);
            if !visited.insert(atom) {
                continue;
            }
            let args = terms.get_args(atom);
            let value = evaluator.evaluate_formula(terms, self, atom);
            match (terms.get_op(atom), value) {
                (Op::And, true) | (Op::Or, false) => stack.extend(args.iter().rev()),
                (Op::And | Op::Or, _) => {
                    // One controlling argument suffices. Prefer one that is already in the
                    // implicant.
                    let mut is_controlling =
                        |arg: &&Term| evaluator.evaluate_formula(terms, self, **arg) == value;
                    let is_visited = |arg: &&Term| visited.contains(&terms.split_literal(**arg).0);
                    if !args.iter().filter(is_visited).any(|arg| is_controlling(&arg)) {
                        stack.extend(args.iter().find(is_controlling));
                    }
                }
                (Op::Ite, _) => {
                    let branch = if evaluator.evaluate_formula(terms, self, args[0]) {
                        args[1]
                    } else {
                        args[2]
                    };
                    stack.extend([branch, args[0]]);
                }
                _ => literals.push((atom, value)),
            }
        }
        literals
    }
}

impl VariableAssignment for Model<'_> {
    fn get_value(
        &self,
        terms: &TermStore,
        evaluator: &mut TermEvaluator,
        variable: Term,
    ) -> Rational {
        let Encoding {
            search,
            formula_literals,
            bitvector_literals,
            arithmetic_terms,
            definitions,
            ..
        } = self.encoding;
        // Evaluate the definition, because its encoding may contain irrelevant, unassigned gates.
        if let Some(definition) = definitions.get(&variable) {
            return definition.monomials.iter().fold(
                definition.constant.clone(),
                |sum, (atom, coefficient)| {
                    &sum + &(coefficient
                        * &ensure_stack(|| evaluator.evaluate_term(terms, self, *atom)))
                },
            );
        }
        let is_true = |&literal: &Lit| search.circuit.sat.get_value(literal) == Some(true);
        let value = match terms.get_sort(variable) {
            Sort::BOOL => {
                formula_literals.get(&variable).map(|literal| i64::from(is_true(literal)).into())
            }
            Sort::INT | Sort::REAL => arithmetic_terms.linear_exprs.get(&variable).map(|expr| {
                let (arith_variable, _) = expr.monomials[0];
                search.arithmetic.get_model_value(arith_variable, self.delta)
            }),
            _ => bitvector_literals
                .get(&variable)
                .map(|bits| Rational::from_bits(bits.iter().map(is_true))),
        };
        value.unwrap_or(Rational::ZERO)
    }
}
