//! Partial operators: division by zero, and a selector applied to the wrong constructor.
//!
//! An image computation evaluates subterms even in states where a guard makes them irrelevant. The
//! search therefore runs on totalized clauses, in which each unspecified value is the default value
//! of its sort. The result holds under every interpretation if no clause differs from its totalized
//! form in a reachable state.

use rustc_hash::FxHashMap;

use crate::chc::{ChcSystem, Clause};
use crate::diagram::{PartitionedSystem, ReachabilitySearch};
use crate::error::{SolveError, SolveResult, UnknownReason, catch_incomplete};
use crate::mbp::eliminate_variables_by_rewriting;
use crate::mdd::Node;
use crate::smt::Context;
use crate::term::{Op, Term, TermStore};

/// Gives each partial operator a default value outside its domain.
#[derive(Default)]
struct Totalizer {
    cache: FxHashMap<Term, Term>,
}

impl Totalizer {
    fn totalize_term(&mut self, terms: &mut TermStore, term: Term) -> Term {
        if terms.is_built_in(term) {
            return term;
        } else if let Some(&cached) = self.cache.get(&term) {
            return cached;
        }
        let application = terms.map_args(term, |terms, arg| self.totalize_term(terms, arg));
        let in_domain = match terms.get_op(term) {
            Op::Div | Op::Mod => {
                let divisor = self.totalize_term(terms, terms.get_arg(term, 1));
                let zero = terms.make_default_value(terms.get_sort(divisor));
                terms.make_distinct(divisor, zero)
            }
            Op::Selector(constructor, _) => {
                let operand = self.totalize_term(terms, terms.get_arg(term, 0));
                terms.make_tester(constructor, operand)
            }
            _ => Term::TRUE,
        };
        let total = if in_domain == Term::TRUE {
            application
        } else {
            let default = terms.make_default_value(terms.get_sort(term));
            terms.make_ite(in_domain, application, default)
        };
        self.cache.insert(term, total);
        total
    }
}

/// Returns `system` with total operators. Clauses keep their indices and variables.
pub fn totalize_system(terms: &mut TermStore, system: &ChcSystem) -> ChcSystem {
    let mut totalizer = Totalizer::default();
    let totalize = |clause: &Clause| clause.map_terms(|term| totalizer.totalize_term(terms, term));
    ChcSystem {
        predicates: system.predicates.clone(),
        clauses: system.clauses.iter().map(totalize).collect(),
    }
}

/// Runs [`ReachabilitySearch::explore_state_space`] on a `search` over the totalized `system`, and
/// returns the error of each location. A location also fails if a reachable transition into it
/// depends on an unspecified value.
pub fn explore_totalized_system(
    search: &mut ReachabilitySearch,
    system: &ChcSystem,
) -> SolveResult<Vec<Option<SolveError>>> {
    let mut failures = search.explore_state_space()?;
    search.manager.relations.overapproximate_unspecified_values();
    let location_by_predicate: FxHashMap<_, usize> = search
        .partitioned_system
        .locations
        .iter()
        .map(|location| location.predicate)
        .zip(0..)
        .collect();
    let mut totalizer = Totalizer::default();
    for clause in &system.clauses {
        let Some(head) = &clause.head else { continue };
        let source = clause.body.first().map_or(PartitionedSystem::INITIAL_LOCATION, |atom| {
            location_by_predicate[&Some(atom.predicate)]
        });
        let target = location_by_predicate[&Some(head.predicate)];
        let states = search.location_states[source].reached_states;
        let partitioned_system = search.partitioned_system;
        let manager = &mut *search.manager;
        if failures[target].is_some()
            || manager[states] == Node::EMPTY
            || clause.map_terms(|term| totalizer.totalize_term(&mut manager.cx.terms, term))
                == *clause
        {
            continue;
        }
        let query = make_dependence_query(manager.cx, &mut totalizer, clause)?;
        let event = partitioned_system.make_query_event(&mut manager.cx.terms, &query, source);
        let relation = manager.relations.build_event_relation(manager.cx, &event);
        let image = relation.and_then(|relation| manager.compute_image(states, relation, None));
        if catch_incomplete(image)? != Some(Node::EMPTY) {
            failures[target] =
                Some(SolveError::from(UnknownReason::UnspecifiedValue("a reachable step")));
        }
    }
    search.propagate_failures(&mut failures);
    Ok(failures)
}

/// Returns a query that is satisfiable in the states where `clause` and its total form can have
/// different successors.
fn make_dependence_query(
    cx: &mut Context,
    totalizer: &mut Totalizer,
    clause: &Clause,
) -> SolveResult<Clause> {
    let terms = &mut cx.terms;
    let mut query = clause.clone();
    let mut conjuncts = vec![clause.constraint];
    for arg in query.body.iter_mut().chain(&mut query.head).flat_map(|atom| &mut atom.args) {
        if totalizer.totalize_term(terms, *arg) != *arg {
            let variable = terms.make_fresh_variable(terms.get_sort(*arg));
            conjuncts.push(terms.make_eq(variable, *arg));
            query.variables.push(variable);
            *arg = variable;
        }
    }
    let args: Vec<Term> = query.iter_atoms().flat_map(|atom| &atom.args).copied().collect();
    let state_variables = terms.collect_variables(&args);
    let constraint = terms.make_and(&conjuncts);
    // An unspecified value in a local variable alone does not change the successors.
    let is_state_variable = |variable| state_variables.binary_search(&variable).is_ok();
    let projection = eliminate_variables_by_rewriting(cx, constraint, is_state_variable)?;
    let terms = &mut cx.terms;
    let transition = if terms.has_quantifier(projection) { constraint } else { projection };
    let (mut conjuncts, partial_conjuncts): (Vec<Term>, Vec<Term>) = terms
        .collect_conjuncts(transition)
        .into_iter()
        .partition(|&conjunct| totalizer.totalize_term(terms, conjunct) == conjunct);
    let partial = terms.make_and(&partial_conjuncts);
    let total = totalizer.totalize_term(terms, partial);
    conjuncts.push(terms.make_distinct(partial, total));
    Ok(Clause { constraint: terms.make_and(&conjuncts), head: None, ..query })
}
