//! Compares domain simplification with evaluation under random valuations.

use fastrand::Rng;

use super::domain_simplify::DomainSimplifier;
use crate::rational::Rational;
use crate::term::{Op, Sort, Substitution, Term, TermStore};

/// Returns a random formula over `variables`: three of sort Int, then two of sort Bool.
fn generate_formula(
    terms: &mut TermStore,
    rng: &mut Rng,
    variables: &[Term; 5],
    depth: u8,
) -> Term {
    let choice = rng.u8(if depth == 0 { 0..3 } else { 0..9 });
    let polarity = rng.bool();
    let mut generate_operands = |count| {
        Vec::from_iter((0..count).map(|_| generate_formula(terms, rng, variables, depth - 1)))
    };
    let (op, args) = match choice {
        0 => return terms.make_literal(variables[rng.usize(3..5)], polarity),
        1 | 2 => {
            let mut left = variables[rng.usize(..3)];
            let right =
                terms.make_scaled(&Rational::from(rng.i64(-1..3)), variables[rng.usize(..3)]);
            if depth > 0 {
                let condition = generate_formula(terms, rng, variables, 0);
                left = terms.make_ite(condition, left, right);
            }
            let sum = if rng.bool() { left } else { terms.make_add(&[left, right]) };
            let comparison = if choice == 1 { Op::Le } else { Op::Eq };
            (comparison, vec![sum, terms.make_int(rng.i64(-2..6))])
        }
        3 | 4 => (Op::And, generate_operands(2)),
        5 | 6 => (Op::Or, generate_operands(3)),
        7 => (Op::Eq, generate_operands(2)),
        _ => (Op::Ite, generate_operands(3)),
    };
    let atom = terms.make_app(op, &args);
    terms.make_literal(atom, polarity)
}

#[test]
fn simplifies_random_formulas_to_equivalent_formulas() {
    let terms = &mut TermStore::default();
    let rng = &mut Rng::with_seed(7);
    let variables = [Sort::INT, Sort::INT, Sort::INT, Sort::BOOL, Sort::BOOL]
        .map(|sort| terms.make_fresh_variable(sort));
    let mut simplifier = DomainSimplifier::default();
    let mut changed_count = 0;
    for _ in 0..500 {
        let mut conjuncts =
            Vec::from_iter((0..2).map(|_| generate_formula(terms, rng, &variables, 3)));
        for &variable in &variables[..rng.usize(..4)] {
            let [lower, upper] = [rng.i64(-1..2), rng.i64(1..4)].map(|bound| terms.make_int(bound));
            conjuncts.extend([terms.make_le(lower, variable), terms.make_le(variable, upper)]);
        }
        let formula = terms.make_and(&conjuncts);
        let simplified = simplifier.simplify_formula(terms, formula);
        changed_count += usize::from(simplified != formula);
        for _ in 0..150 {
            let mut values = [0; 5].map(|_| terms.make_int(rng.i64(-2..5)));
            values[3..].fill_with(|| rng.bool().into());
            let mut valuation = Substitution::from_slices(&variables, &values);
            let expected = valuation.apply_to_term(terms, formula);
            assert_eq!(valuation.apply_to_term(terms, simplified), expected);
        }
    }
    assert!(changed_count > 250, "only {changed_count} of 500 formulas were simplified");
}
