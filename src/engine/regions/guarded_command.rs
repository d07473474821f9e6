//! Linear clauses as guarded commands, so that the successor of a concrete state is computed by
//! evaluation.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::engine::normalized_clause::{NormalizedClause, PredicateInstance};
use crate::term::{FunctionId, Op, Sort, Term, TermStore};

/// A guarded assignment. Its terms are over the source parameters and `input_variables`.
pub struct GuardedCommand {
    /// `None` for a fact.
    pub source_predicate: Option<FunctionId>,
    /// `None` for a query.
    pub target_predicate: Option<FunctionId>,
    pub input_variables: Vec<Term>,
    pub guard: Term,
    /// The arguments of the target predicate.
    pub next_state: Vec<Term>,
    /// A term for each variable of the original clause. Empty for a learned command.
    pub clause_variable_terms: Vec<Term>,
    /// The indices of the source parameters that are Boolean or occur only in `=` and `ite`.
    pub control_parameter_indices: Vec<usize>,
}

impl GuardedCommand {
    pub fn from_clause(terms: &mut TermStore, clause: &NormalizedClause) -> GuardedCommand {
        GuardedCommand::new(
            terms,
            clause.body.first().map(|atom| atom.predicate),
            clause.head.as_ref(),
            clause.constraint,
            &clause.clause_variable_terms,
        )
    }

    /// Solves `relation`, which relates the parameters of `source_predicate` to the variables of
    /// `target`. The variables without a definition become inputs.
    pub fn new(
        terms: &mut TermStore,
        source_predicate: Option<FunctionId>,
        target: Option<&PredicateInstance>,
        relation: Term,
        clause_variable_terms: &[Term],
    ) -> GuardedCommand {
        let parameters = get_parameters(terms, source_predicate);
        let is_input = |variable| parameters.binary_search(&variable).is_err();
        let (guard, definitions) = terms.eliminate_defined_variables(relation, is_input);
        let mut solution = definitions.to_substitution(terms);
        let next_state = solution.apply_to_terms(terms, target.map_or(&[], |atom| &atom.variables));
        let clause_variable_terms = solution.apply_to_terms(terms, clause_variable_terms);
        let mut input_variables =
            terms.collect_variables(&[&[guard], &next_state[..], &clause_variable_terms].concat());
        input_variables.retain(|&variable| is_input(variable));
        let data_operands = collect_data_operands(terms, &[&[guard], &next_state[..]].concat());
        let control_parameter_indices = (0..parameters.len())
            .filter(|&index| !data_operands.contains(&parameters[index]))
            .collect();
        GuardedCommand {
            source_predicate,
            target_predicate: target.map(|atom| atom.predicate),
            input_variables,
            guard,
            next_state,
            clause_variable_terms,
            control_parameter_indices,
        }
    }
}

/// Returns the sorted parameters of `predicate`, or an empty slice for `None`.
pub fn get_parameters(terms: &TermStore, predicate: Option<FunctionId>) -> Arc<[Term]> {
    predicate.map(|predicate| terms.get_function(predicate).parameters.clone()).unwrap_or_default()
}

/// Returns the non-Boolean operands of all operators in `roots` other than `=` and `ite`.
fn collect_data_operands(terms: &TermStore, roots: &[Term]) -> FxHashSet<Term> {
    terms
        .collect_subterms(roots)
        .into_iter()
        .filter(|&term| !matches!(terms.get_op(term), Op::Eq | Op::Ite))
        .flat_map(|term| terms.get_args(term))
        .copied()
        .filter(|&operand| terms.get_sort(operand) != Sort::BOOL)
        .collect()
}
