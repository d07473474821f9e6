//! The operators of the concrete syntax, and their reduction to [`Formula`].

use super::{Formula, FormulaId, FormulaStore};
use crate::term::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Deadlock,
    ExistsNext,
    ForallNext,
    ExistsFinally,
    ForallFinally,
    ExistsGlobally,
    ForallGlobally,
    ExistsUntil,
    ForallUntil,
}

impl Operator {
    /// Returns the operator whose concrete syntax is `name`, if any.
    pub fn from_name(name: &str) -> Option<Operator> {
        Some(match name {
            "deadlock" => Operator::Deadlock,
            "EX" => Operator::ExistsNext,
            "AX" => Operator::ForallNext,
            "EF" => Operator::ExistsFinally,
            "AF" => Operator::ForallFinally,
            "EG" => Operator::ExistsGlobally,
            "AG" => Operator::ForallGlobally,
            "EU" => Operator::ExistsUntil,
            "AU" => Operator::ForallUntil,
            _ => return None,
        })
    }

    pub fn get_arity(self) -> usize {
        match self {
            Operator::Deadlock => 0,
            Operator::ExistsUntil | Operator::ForallUntil => 2,
            _ => 1,
        }
    }
}

impl FormulaStore {
    /// Returns `operator(operands)` in the existential basis. The length of `operands` must equal
    /// the arity of `operator`.
    pub fn apply_operator(&mut self, operator: Operator, operands: &[FormulaId]) -> FormulaId {
        match operator {
            Operator::Deadlock => self.intern(Formula::Deadlock),
            Operator::ExistsNext => self.make_exists(Formula::Next(operands[0])),
            Operator::ExistsGlobally => self.make_exists(Formula::Globally(operands[0])),
            Operator::ExistsUntil => self.make_exists(Formula::Until(operands[0], operands[1])),
            Operator::ExistsFinally => {
                let true_atom = self.intern(Formula::Atom(Term::TRUE));
                self.make_exists(Formula::Until(true_atom, operands[0]))
            }
            Operator::ForallNext => self.apply_dual(Operator::ExistsNext, operands[0]),
            Operator::ForallFinally => self.apply_dual(Operator::ExistsGlobally, operands[0]),
            Operator::ForallGlobally => self.apply_dual(Operator::ExistsFinally, operands[0]),
            // A[p U q] = ¬(E[¬q U (¬p ∧ ¬q)] ∨ EG ¬q)
            Operator::ForallUntil => {
                let [not_p, not_q] = [0, 1].map(|index| self.make_not(operands[index]));
                let neither = self.intern(Formula::And(vec![not_p, not_q]));
                let violations = [Formula::Until(not_q, neither), Formula::Globally(not_q)]
                    .map(|path_formula| self.make_exists(path_formula));
                let violation = self.intern(Formula::Or(violations.into()));
                self.make_not(violation)
            }
        }
    }

    /// Returns `¬operator(¬operand)`.
    fn apply_dual(&mut self, operator: Operator, operand: FormulaId) -> FormulaId {
        let negated = self.make_not(operand);
        let violation = self.apply_operator(operator, &[negated]);
        self.make_not(violation)
    }
}
