//! Propagation of a formula's top-level literals into its other conjuncts.

use super::{Op, Substitution, Term, TermStore};

impl TermStore {
    /// Returns a formula equivalent to `formula`, with each conjunct simplified under the
    /// assumption of the others.
    pub fn propagate_literals(&mut self, formula: Term) -> Term {
        let conjuncts = self.collect_conjuncts(formula);
        if conjuncts.len() < 2 {
            return formula;
        }
        let mut substitution = Substitution::default();
        let mut simplified = Vec::new();
        let mut pending_literals = Vec::new();
        for conjunct in conjuncts {
            let (atom, polarity) = self.split_literal(conjunct);
            match self.match_variable_alias(conjunct) {
                Some((variable, image)) if substitution.get(variable).is_none() => {
                    substitution.bind_variable(variable, image);
                    simplified.push(conjunct);
                }
                _ => {
                    substitution.bind_variable(atom, polarity.into());
                    pending_literals.push((atom, polarity));
                }
            }
        }
        let mut changed = false;
        for (atom, polarity) in pending_literals {
            // Only proper subterms are replaced, so no conjunct is used to justify itself.
            let image = self.map_args(atom, |terms, arg| substitution.apply_to_term(terms, arg));
            changed |= image != atom;
            simplified.push(self.make_literal(image, polarity));
        }
        if changed { self.make_and(&simplified) } else { formula }
    }

    /// Returns `(variable, image)` if `literal` equates a variable with a value or with a variable
    /// of smaller id.
    fn match_variable_alias(&self, literal: Term) -> Option<(Term, Term)> {
        if self.get_op(literal) != Op::Eq {
            return None;
        }
        match self.get_operands(literal) {
            [left, right] if self.is_var(left) && self.is_value(right) => Some((left, right)),
            [left, right] if self.is_var(left) && self.is_var(right) => Some((right, left)),
            _ => None,
        }
    }
}
