//! Compares both translations with evaluation, on random formulas over narrow bit-vectors.

use fastrand::Rng;

use super::{BvToIntTranslator, IntToBvTranslator, Signedness};
use crate::term::{BvOp, Op, Sort, Substitution, Term, TermStore};

const WIDTH: u32 = 4;
const OPERATORS: [BvOp; 11] = {
    use BvOp::*;
    [And, Or, Xor, Udiv, Urem, Sdiv, Srem, Smod, Shl, Lshr, Ashr]
};

struct TermGenerator {
    terms: TermStore,
    rng: Rng,
    variables: [Term; 2],
}

impl TermGenerator {
    fn generate_bitvector(&mut self, width: u32, depth: u32) -> Term {
        let constant = self.terms.make_bv_constant(self.rng.i64(-9..9).into(), width);
        if depth == 0 {
            let variable = self.variables[self.rng.usize(..2)];
            let wide = self.terms.make_sign_extend(width.saturating_sub(WIDTH), variable);
            return self.terms.make_extract(width - 1, 0, wide);
        }
        let [left, right] = [(); 2].map(|()| self.generate_bitvector(width, depth - 1));
        let op = OPERATORS[self.rng.usize(..OPERATORS.len())];
        let upper_width = self.rng.u32(..width);
        match self.rng.u8(..9) {
            0 => self.terms.make_add(&[left, right, constant]),
            1 => self.terms.make_mul(constant, left),
            2 => {
                let condition = self.generate_formula(depth - 1);
                self.terms.make_ite(condition, left, constant)
            }
            3 => {
                let wide = self.generate_bitvector(width + 2, depth - 1);
                let low = self.rng.u32(..3);
                self.terms.make_extract(low + width - 1, low, wide)
            }
            4 if upper_width > 0 => {
                let [upper, lower] = [upper_width, width - upper_width]
                    .map(|width| self.generate_bitvector(width, depth - 1));
                self.terms.make_bv_op(BvOp::Concat, upper, lower)
            }
            5 if upper_width > 0 => {
                let [upper, lower] = [upper_width, width - upper_width]
                    .map(|width| self.generate_bitvector(width, depth - 1));
                let zeros = self.terms.make_default_value(self.terms.get_sort(lower));
                let upper = self.terms.make_bv_op(BvOp::Concat, upper, zeros);
                let lower = self.terms.make_zero_extend(upper_width, lower);
                self.terms.make_bv_op(OPERATORS[self.rng.usize(..3)], upper, lower)
            }
            6 => self.terms.make_bv_op(op, left, right),
            _ => self.terms.make_bv_op(op, left, constant),
        }
    }

    fn generate_formula(&mut self, depth: u32) -> Term {
        let width = self.rng.u32(1..7);
        let operands = [depth, depth / 2].map(|depth| self.generate_bitvector(width, depth));
        let op = [Op::Eq, Op::Bv(BvOp::Sle), Op::Bv(BvOp::Ule)][self.rng.usize(..3)];
        self.terms.make_app(op, &operands)
    }
}

#[test]
fn preserves_formula_value_in_round_trip() {
    let mut exact_count = 0;
    for seed in 0..600 {
        let mut terms = TermStore::default();
        let sort = terms.sorts.make_bv_sort(WIDTH);
        let variables = [terms.make_fresh_variable(sort), terms.make_fresh_variable(sort)];
        let mut generator = TermGenerator { terms, rng: Rng::with_seed(seed), variables };
        let formula = generator.generate_formula(1 + seed as u32 % 3);
        let TermGenerator { terms, rng, .. } = &mut generator;
        let signedness =
            Signedness { balance_by_width: [(WIDTH, rng.i64(-1..1))].into_iter().collect() };

        let mut translator =
            BvToIntTranslator::new(terms, &signedness, &[formula, variables[0], variables[1]])
                .unwrap();
        let int_formula = translator.translate_argument(formula);
        let int_variables = variables.map(|variable| translator.translate_argument(variable));
        if !translator.abstracted_operations.is_empty() {
            continue;
        }
        exact_count += 1;
        let int_formula = translator.conjoin_range_constraints(int_formula);
        let images = int_variables.into_iter().zip(variables).collect();
        let bv_formula = IntToBvTranslator::new(terms, &signedness, images)
            .translate_formula(int_formula)
            .unwrap();
        let min_value = if signedness.is_signed(WIDTH) { -8 } else { 0 };
        for _ in 0..40 {
            let assignment = [(); 2].map(|()| min_value + rng.i64(0..16));
            let mut valuation = Substitution::default();
            for (index, value) in assignment.into_iter().enumerate() {
                valuation.bind_variable(variables[index], terms.make_numeral(value.into(), sort));
                valuation.bind_variable(
                    int_variables[index],
                    terms.make_numeral(value.into(), Sort::INT),
                );
            }
            let expected = valuation.apply_to_term(terms, formula);
            assert_eq!(
                valuation.apply_to_terms(terms, &[int_formula, bv_formula]),
                [expected; 2],
                "seed {seed}, assignment {assignment:?}"
            );
        }
    }
    assert!(exact_count > 300, "only {exact_count} formulas have an exact translation");
}
