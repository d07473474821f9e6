//! Classifies the parameters of a predicate as control or data, by how its self-loops assign them.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::normalized_clause::{NormalizedClause, NormalizedSystem};
use crate::term::{FunctionId, Op, Term, TermStore};

/// Up to this count, candidates over unqueried parameters are cheap, and are not filtered out.
const MAX_UNQUERIED_PARAMETERS: usize = 16;

#[derive(Default)]
pub struct ParameterClasses {
    /// Atoms over the parameters that act as a program counter: those that each self-loop leaves
    /// unchanged or assigns a constant.
    pub control_conditions: BTreeSet<Term>,
    /// The parameters that a self-loop may modify.
    pub modified_parameters: BTreeSet<Term>,
    /// The modified parameters that occur in no query of the predicate. Empty unless their count
    /// exceeds `MAX_UNQUERIED_PARAMETERS`.
    pub unqueried_parameters: BTreeSet<Term>,
}

impl ParameterClasses {
    /// Returns the classes for `predicate`, which are empty if it has no self-loop.
    pub fn classify_parameters(
        terms: &mut TermStore,
        system: &NormalizedSystem,
        predicate: FunctionId,
    ) -> ParameterClasses {
        let outgoing_clauses = system
            .dependency_graph
            .get_using_clauses(predicate)
            .iter()
            .map(|&index| &system.clauses[index]);
        let is_self_loop = |clause: &&NormalizedClause| {
            clause.head.as_ref().is_some_and(|head| head.predicate == predicate)
        };
        let self_loops = outgoing_clauses.clone().filter(is_self_loop);
        let Some(head) = self_loops.clone().find_map(|clause| clause.head.as_ref()) else {
            return ParameterClasses::default();
        };
        let loop_constraints: Vec<Term> = self_loops.map(|clause| clause.constraint).collect();
        let mut to_parameters = head.map_variables_to_parameters(terms);
        let mut conditions_by_parameter = BTreeMap::<Term, Vec<Term>>::new();
        let mut data_parameters = BTreeSet::new();
        for parent in terms.collect_subterms(&loop_constraints) {
            let args = terms.get_args(parent);
            for &head_variable in args.iter().filter(|&&arg| head.has_variable(arg)) {
                let parameter =
                    to_parameters.get(head_variable).expect("each head variable has a parameter");
                match (terms.get_op(parent), args) {
                    (Op::Not | Op::And | Op::Or, _) => {
                        conditions_by_parameter.entry(parameter).or_default().push(head_variable);
                    }
                    (Op::Eq, &[_, value]) if terms.is_value(value) => {
                        conditions_by_parameter.entry(parameter).or_default().push(parent);
                    }
                    (Op::Eq, &[left, _]) if left == parameter => {}
                    _ => {
                        data_parameters.insert(parameter);
                    }
                }
            }
        }
        let modified_parameters: BTreeSet<Term> =
            data_parameters.iter().chain(conditions_by_parameter.keys()).copied().collect();
        conditions_by_parameter.retain(|parameter, _| !data_parameters.contains(parameter));
        let control_conditions = conditions_by_parameter
            .into_values()
            .flatten()
            .map(|condition| to_parameters.apply_to_term(terms, condition))
            .collect();

        let query_constraints: Vec<Term> = outgoing_clauses
            .filter(|clause| clause.head.is_none())
            .map(|query| query.constraint)
            .collect();
        let queried_variables = BTreeSet::from_iter(terms.collect_variables(&query_constraints));
        let mut unqueried_parameters = &modified_parameters - &queried_variables;
        if queried_variables.is_empty() || unqueried_parameters.len() <= MAX_UNQUERIED_PARAMETERS {
            unqueried_parameters.clear();
        }
        ParameterClasses { control_conditions, modified_parameters, unqueried_parameters }
    }
}
