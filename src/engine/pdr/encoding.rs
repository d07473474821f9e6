//! Encodes the clauses as formulas over shared variables. The arguments of a head are its
//! predicate's parameters, and the n-th occurrence of a predicate has the same variables in every
//! body, so a solver needs one copy of each lemma per occurrence.

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashMap;

use crate::chc::{ArgumentBinder, Atom, ChcSystem, DependencyGraph};
use crate::error::SolveResult;
use crate::smt::Context;
use crate::term::{FunctionId, Op, Sort, Substitution, Term, TermStore};

define_index_type! { pub struct PredicateId = usize; }
define_index_type! { pub struct ClauseId = usize; }
define_index_type! { pub struct OccurrenceId = usize; }

/// The nullary predicate that is the head of every query.
pub const QUERY_PREDICATE: PredicateId = PredicateId::from_raw_unchecked(0);

pub struct EncodedPredicate {
    /// `None` for `QUERY_PREDICATE`.
    pub predicate: Option<FunctionId>,
    pub parameters: Vec<Term>,
    /// The clauses with this head, sorted by body length.
    pub defining_clauses: Vec<ClauseId>,
    /// The union of the premises of `defining_clauses`, sorted.
    pub premise_occurrences: Vec<OccurrenceId>,
    /// Implies the activation literal of one of `defining_clauses`.
    pub activation_literal: Term,
}

pub struct EncodedClause {
    /// The index of the clause in the original system.
    pub clause_index: usize,
    /// Implies `formula` and the activation literals of the premises.
    pub activation_literal: Term,
    pub formula: Term,
    /// The variables of `formula`, the head and the premises.
    pub variables: Vec<Term>,
    /// Each variable of the original clause, as a term over `variables`.
    pub clause_variable_terms: Vec<Term>,
    pub premise_occurrences: Vec<OccurrenceId>,
}

/// The n-th occurrence of a predicate in a clause body.
pub struct PredicateOccurrence {
    pub predicate_id: PredicateId,
    /// Sorted, because they are created consecutively.
    pub variables: Vec<Term>,
    pub activation_literal: Term,
    /// Maps the predicate's parameters to `variables`.
    pub renaming: Substitution,
}

pub struct SystemEncoding {
    pub predicates: IndexVec<PredicateId, EncodedPredicate>,
    pub clauses: IndexVec<ClauseId, EncodedClause>,
    pub occurrences: IndexVec<OccurrenceId, PredicateOccurrence>,
    /// Whether a ground term can have an unspecified value, as a division by zero does.
    pub has_partial_operations: bool,
}

impl SystemEncoding {
    /// Encodes every clause of `system`, which must be quantifier-free.
    pub fn from_system(cx: &mut Context, system: &ChcSystem) -> SolveResult<SystemEncoding> {
        let terms = &mut cx.terms;
        debug_assert!(!system.clauses.iter().any(|clause| clause.has_quantifier(terms)));
        let mut predicates = index_vec![EncodedPredicate::new(terms, None)];
        for &predicate in &system.predicates {
            predicates.push(EncodedPredicate::new(terms, Some(predicate)));
        }
        let dependency_graph = DependencyGraph::from_system(system);
        let get_predicate_id = |atom: &Atom| {
            PredicateId::new(dependency_graph.get_predicate_index(atom.predicate) + 1)
        };
        let mut clauses: IndexVec<ClauseId, EncodedClause> = IndexVec::new();
        let mut occurrences: IndexVec<OccurrenceId, PredicateOccurrence> = IndexVec::new();
        let mut occurrence_ids = FxHashMap::default();
        let mut clause_order: Vec<usize> = (0..system.clauses.len()).collect();
        clause_order.sort_by_key(|&index| system.clauses[index].body.len());
        for clause_index in clause_order {
            let clause = &system.clauses[clause_index];
            cx.budget.charge_ticks(1000 + 100 * clause.variables.len() as u64)?;
            let mut binder = ArgumentBinder::default();
            let mut premise_occurrences = Vec::new();
            let mut root_terms = Vec::new();
            for (body_index, atom) in clause.body.iter().enumerate() {
                let predicate_id = get_predicate_id(atom);
                let preceding_atoms = clause.body[..body_index].iter();
                let ordinal =
                    preceding_atoms.filter(|other| other.predicate == atom.predicate).count();
                let occurrence_id =
                    *occurrence_ids.entry((predicate_id, ordinal)).or_insert_with(|| {
                        let parameters = &predicates[predicate_id].parameters;
                        occurrences.push(PredicateOccurrence::new(terms, predicate_id, parameters))
                    });
                let occurrence_variables = &occurrences[occurrence_id].variables;
                binder.bind_arguments(terms, &atom.args, occurrence_variables);
                root_terms.extend_from_slice(occurrence_variables);
                premise_occurrences.push(occurrence_id);
            }
            let head_id = clause.head.as_ref().map_or(QUERY_PREDICATE, get_predicate_id);
            let head_predicate = &mut predicates[head_id];
            if let Some(head) = &clause.head {
                binder.bind_arguments(terms, &head.args, &head_predicate.parameters);
            }
            root_terms.extend_from_slice(&head_predicate.parameters);
            let local_variables = binder.rename_local_variables(terms, &clause.variables);
            let constraint = binder.build_constraint(terms, clause.constraint);
            let renamed_variables = binder.renaming.apply_to_terms(terms, &clause.variables);
            let is_local = |variable: Term| local_variables.binary_search(&variable).is_ok();
            let (formula, definitions) = terms.eliminate_defined_variables(constraint, is_local);
            root_terms.push(formula);
            head_predicate.defining_clauses.push(clauses.next_idx());
            head_predicate.premise_occurrences.extend(&premise_occurrences);
            clauses.push(EncodedClause {
                clause_index,
                activation_literal: terms.make_fresh_variable(Sort::BOOL),
                formula,
                variables: terms.collect_variables(&root_terms),
                clause_variable_terms: definitions
                    .to_substitution(terms)
                    .apply_to_terms(terms, &renamed_variables),
                premise_occurrences,
            });
        }
        for predicate in &mut predicates {
            predicate.premise_occurrences.sort_unstable();
            predicate.premise_occurrences.dedup();
        }
        let formulas: Vec<Term> = clauses.iter().map(|clause| clause.formula).collect();
        let has_partial_operations =
            terms.collect_subterms(&formulas).iter().any(|&term| is_partial_operation(terms, term));
        Ok(SystemEncoding { predicates, clauses, occurrences, has_partial_operations })
    }

    /// Returns the assertions that define the activation literals of `predicate_id` and its clauses.
    pub fn encode_predicate_definition(
        &self,
        terms: &mut TermStore,
        predicate_id: PredicateId,
    ) -> Vec<Term> {
        let predicate = &self.predicates[predicate_id];
        let mut assertions = Vec::new();
        let mut clause_literals = Vec::new();
        for &clause_id in &predicate.defining_clauses {
            let clause = &self.clauses[clause_id];
            let premise_literals = clause
                .premise_occurrences
                .iter()
                .map(|&occurrence_id| self.occurrences[occurrence_id].activation_literal);
            for conjunct in premise_literals.chain(terms.collect_conjuncts(clause.formula)) {
                assertions.push(terms.make_implies(clause.activation_literal, conjunct));
            }
            clause_literals.push(clause.activation_literal);
        }
        let any_clause_active = terms.make_or(&clause_literals);
        assertions.push(terms.make_implies(predicate.activation_literal, any_clause_active));
        assertions
    }
}

impl EncodedPredicate {
    fn new(terms: &mut TermStore, predicate: Option<FunctionId>) -> EncodedPredicate {
        let parameters = match predicate {
            Some(predicate) => terms.get_function(predicate).parameters.to_vec(),
            None => Vec::new(),
        };
        EncodedPredicate {
            predicate,
            parameters,
            defining_clauses: Vec::new(),
            premise_occurrences: Vec::new(),
            activation_literal: terms.make_fresh_variable(Sort::BOOL),
        }
    }
}

impl PredicateOccurrence {
    fn new(
        terms: &mut TermStore,
        predicate_id: PredicateId,
        parameters: &[Term],
    ) -> PredicateOccurrence {
        let variables: Vec<Term> =
            parameters.iter().map(|&parameter| terms.make_fresh_copy(parameter)).collect();
        let renaming = Substitution::from_slices(parameters, &variables);
        let activation_literal = terms.make_fresh_variable(Sort::BOOL);
        PredicateOccurrence { predicate_id, variables, activation_literal, renaming }
    }
}

/// Returns whether `term` is a division whose divisor may be zero, or an operation on a datatype
/// with several constructors, whose selectors are partial.
fn is_partial_operation(terms: &TermStore, term: Term) -> bool {
    match terms.get_op(term) {
        Op::Div | Op::Mod => {
            terms.as_numeral(terms.get_arg(term, 1)).is_none_or(|divisor| divisor.is_zero())
        }
        Op::Selector(constructor, _) | Op::Constructor(constructor) | Op::Tester(constructor) => {
            terms.sorts.iter_constructors(constructor.sort).len() > 1
        }
        _ => false,
    }
}
