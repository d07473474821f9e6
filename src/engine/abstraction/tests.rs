//! Tests lemma sharing. A second context on the same lemma store simulates another engine.

use crate::chc::{Atom, ChcSystem, Clause, Model};
use crate::check::check_model;
use crate::engine::Certificate;
use crate::engine::lemma_sharing::SharedLemmaStore;
use crate::limits::Budget;
use crate::smt::{Backend, Context};
use crate::term::{Sort, Term, TermStore};

/// Returns a loop that increments `x` by 1 and `y` by 3, with the property that `x = 1000` implies
/// `y = 3000`. A third argument alternates between 0 and 1.
fn build_two_counter_system(terms: &mut TermStore) -> ChcSystem {
    let predicate = terms.declare_function("P".into(), &[Sort::INT; 3], Sort::BOOL);
    let [x, y, parity] = [(); 3].map(|()| terms.make_fresh_variable(Sort::INT));
    let [zero, one, three, final_x, final_y] =
        [0, 1, 3, 1000, 3000].map(|value| terms.make_int(value));
    let make_atom = |args: [Term; 3]| Atom { predicate, args: args.into() };
    let make_clause =
        |body, constraint, head| Clause { variables: vec![x, y, parity], body, constraint, head };
    let next_state =
        [terms.make_add(&[x, one]), terms.make_add(&[y, three]), terms.make_sub(one, parity)];
    let bad_cube = [terms.make_eq(x, final_x), terms.make_distinct(y, final_y)];
    ChcSystem::from_clauses(vec![
        make_clause(vec![], Term::TRUE, Some(make_atom([zero; 3]))),
        make_clause(vec![make_atom([x, y, parity])], Term::TRUE, Some(make_atom(next_state))),
        make_clause(vec![make_atom([x, y, parity])], terms.make_and(&bad_cube), None),
    ])
}

#[test]
fn imports_lemma_as_predicate_and_publishes_invariant() {
    let mut terms = TermStore::default();
    let mut system = build_two_counter_system(&mut terms);
    let predicate = system.predicates[0];
    let lemma_store = SharedLemmaStore::default();
    let create_context =
        || Context::new(terms.clone(), Budget::new_unlimited(), Backend::default());
    let cx = &mut create_context();
    let peer_cx = &mut create_context();
    let mut peer_channel = lemma_store.open_channel(&system);
    let parameters = peer_cx.terms.get_function(predicate).parameters.clone();
    let tripled_x = peer_cx.terms.make_scaled(&3.into(), parameters[0]);
    let lemma = peer_cx.terms.make_eq(tripled_x, parameters[1]);
    peer_channel.publish_lemmas(&mut peer_cx.terms, [(predicate, lemma)]);

    let Ok(Certificate::Model(model)) =
        super::solve_system(cx, &system, &mut lemma_store.open_channel(&system))
    else {
        panic!("expected `solve` to return a model")
    };
    assert_eq!(check_model(cx, &system, &model), Ok(()));
    assert!(cx.budget.shared().get_statistics()["imported-predicates"] > 0);

    let mut invariant = Model::default();
    invariant.set_definition(predicate, Term::TRUE);
    assert!(!peer_channel.strengthen_model(&mut peer_cx.terms, &mut invariant).is_empty());
    system.clauses.retain(|clause| clause.head.is_some());
    assert_eq!(check_model(peer_cx, &system, &invariant), Ok(()));
}
