//! Exact forward reachability by substitution, for protocols that terminate after a few rounds.
//!
//! If a transition only assigns variables that were constant before it, substitution eliminates
//! every quantifier from its image. Such an image is a lemma that has no compact form as cubes.

use crate::chc::Model;
use crate::engine::normalized_clause::{NormalizedSystem, PredicateInstance};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Term, TermStore};

const MAX_IMAGE_COUNT: usize = 12;

/// Returns the reachable states of `system`, or `None` if an image is not computable by
/// substitution or the fixed point needs more than `MAX_IMAGE_COUNT` images.
pub fn compute_reachable_states(
    cx: &mut Context,
    system: &NormalizedSystem,
) -> SolveResult<Option<Model>> {
    let mut reachable_states = Model::default();
    // The entry without a predicate is the source of the fact clauses.
    let mut worklist: Vec<(Option<FunctionId>, Term)> = vec![(None, Term::TRUE)];
    for index in 0..MAX_IMAGE_COUNT {
        let Some(&(source_predicate, source_states)) = worklist.get(index) else {
            return Ok(Some(reachable_states));
        };
        for clause in &system.clauses {
            if clause.body.first().map(|atom| atom.predicate) != source_predicate {
                continue;
            }
            let Some(head) = &clause.head else { continue };
            cx.budget.charge_ticks(100 * clause.weighted_size as u64)?;
            let Some(image) =
                compute_exact_image(&mut cx.terms, clause.constraint, head, source_states)
            else {
                return Ok(None);
            };
            let visited_states = reachable_states.get_definition(head.predicate);
            let unvisited_states = cx.terms.make_not(visited_states);
            let new_states = cx.terms.make_and(&[image, unvisited_states]);
            let entry = (Some(head.predicate), image);
            if !worklist.contains(&entry) && cx.find_model(new_states)?.is_some() {
                worklist.push(entry);
                reachable_states
                    .set_definition(head.predicate, cx.terms.make_or(&[visited_states, image]));
            }
        }
    }
    Ok(None)
}

/// Returns the image of `source_states` under `constraint`, over the parameters of `head`'s
/// predicate, or `None` unless equalities define every variable outside `head`.
fn compute_exact_image(
    terms: &mut TermStore,
    constraint: Term,
    head: &PredicateInstance,
    source_states: Term,
) -> Option<Term> {
    let transition = terms.make_and(&[source_states, constraint]);
    let (image, _) =
        terms.eliminate_defined_variables(transition, |variable| !head.has_variable(variable));
    head.has_all_variables(terms, image)
        .then(|| head.map_variables_to_parameters(terms).apply_to_term(terms, image))
}
