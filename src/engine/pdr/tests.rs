//! Property tests of the cube operations, against exhaustive evaluation over a small domain.

use fastrand::Rng;

use crate::mbp::cube;
use crate::term::{BvOp, Substitution, Term, TermStore};

fn satisfies_cube(terms: &mut TermStore, valuation: &Substitution, cube: &[Term]) -> bool {
    let conjunction = terms.make_and(cube);
    valuation.clone().apply_to_term(terms, conjunction) == Term::TRUE
}

#[test]
fn splits_signed_comparisons_into_bounds_containing_model() {
    let terms = &mut TermStore::default();
    let mut rng = Rng::with_seed(1);
    let sort = terms.sorts.make_bv_sort(4);
    let variable = terms.make_fresh_variable(sort);
    let values = terms.enumerate_values(sort, 16).unwrap();
    let valuations: Vec<_> = values
        .iter()
        .map(|&value| Substitution::from_slices(&[variable], &[value]).with_default_values())
        .collect();
    for _ in 0..500 {
        let mut model = valuations[rng.usize(..16)].clone();
        let mut literals = Vec::new();
        for _ in 0..2 {
            let product = terms.make_scaled(&[1, -1, 3][rng.usize(..3)].into(), variable);
            let mut operands =
                [terms.make_add(&[product, values[rng.usize(..16)]]), values[rng.usize(..16)]];
            rng.shuffle(&mut operands);
            let atom = terms.make_bv_op(BvOp::Sle, operands[0], operands[1]);
            let polarity = satisfies_cube(terms, &model, &[atom]);
            literals.push(terms.make_literal(atom, polarity));
        }
        let bounds = cube::split_literals(terms, &mut model, literals.clone());
        assert!(satisfies_cube(terms, &model, &bounds));
        for valuation in &valuations {
            if satisfies_cube(terms, valuation, &bounds) {
                assert!(satisfies_cube(terms, valuation, &literals));
            }
        }
    }
}
