//! Hash-consed temporal formulas, in the existential basis of CTL*.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::term::Term;

/// An index into a [`FormulaStore`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormulaId(usize);

/// The path quantifier is separate from the path operators. CTL is the fragment in which each
/// path operator is the operand of an [`Formula::Exists`], and each such operand is a path operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// A constraint on the current state.
    Atom(Term),
    /// The current state has no successor.
    Deadlock,
    Not(FormulaId),
    And(Vec<FormulaId>),
    Or(Vec<FormulaId>),
    /// Some fair path from the current state satisfies the operand.
    Exists(FormulaId),
    Next(FormulaId),
    Until(FormulaId, FormulaId),
    Globally(FormulaId),
}

/// A DAG of formulas. Equal subformulas have the same id.
#[derive(Clone, Debug, Default)]
pub struct FormulaStore {
    formulas: Vec<Formula>,
    ids: FxHashMap<Formula, FormulaId>,
}

impl FormulaStore {
    /// Returns the unique id of `formula`.
    pub fn intern(&mut self, formula: Formula) -> FormulaId {
        *self.ids.entry(formula).or_insert_with_key(|formula| {
            self.formulas.push(formula.clone());
            FormulaId(self.formulas.len() - 1)
        })
    }

    /// Returns `¬operand`, eliminating double negation.
    pub fn make_not(&mut self, operand: FormulaId) -> FormulaId {
        match self[operand] {
            Formula::Not(negated) => negated,
            _ => self.intern(Formula::Not(operand)),
        }
    }

    /// Returns `(condition ∧ then_branch) ∨ (¬condition ∧ else_branch)`.
    pub fn make_ite(
        &mut self,
        condition: FormulaId,
        then_branch: FormulaId,
        else_branch: FormulaId,
    ) -> FormulaId {
        let cases = [vec![condition, then_branch], vec![self.make_not(condition), else_branch]];
        let cases = cases.map(|conjuncts| self.intern(Formula::And(conjuncts)));
        self.intern(Formula::Or(cases.into()))
    }

    /// Returns `E path_formula`.
    pub fn make_exists(&mut self, path_formula: Formula) -> FormulaId {
        let operand = self.intern(path_formula);
        self.intern(Formula::Exists(operand))
    }
}

impl Index<FormulaId> for FormulaStore {
    type Output = Formula;

    fn index(&self, id: FormulaId) -> &Formula {
        &self.formulas[id.0]
    }
}
