//! Record flattening: replaces variables and predicate arguments of single-constructor datatypes by
//! their fields, recursively.

use rustc_hash::FxHashMap;

use super::TransformedSystem;
use super::equalities::normalize_clause;
use super::signature_map::SignatureMap;
use crate::error::SolveResult;
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{ConstructorId, Field, Op, Sort, Term, TermList, TermStore};

/// A record with more fields is not flattened. Nesting can make the field count exponential.
const MAX_FIELDS: usize = 256;

/// Flattens the records in the predicates and clauses of `input`.
pub fn flatten_records(cx: &mut Context, input: &mut TransformedSystem) -> SolveResult<()> {
    let flattener = RecordFlattener::from_terms(&cx.terms);
    if flattener.constructors.is_empty() {
        return Ok(());
    }
    let mut signature_map = SignatureMap::default();
    for &predicate in &input.system.predicates {
        let parameters = cx.terms.get_function(predicate).parameters.to_vec();
        let mut fields = Vec::new();
        for &parameter in &parameters {
            flattener.collect_leaf_fields(&mut cx.terms, parameter, &mut fields);
        }
        if fields != parameters {
            signature_map.add_replacement(&mut cx.terms, predicate, fields, Term::TRUE);
        }
    }
    input.rewrite_clauses(cx, |cx, clause| {
        let terms = &mut cx.terms;
        let images: Vec<Term> = clause
            .variables
            .iter()
            .map(|&variable| flattener.expand_variable(terms, variable))
            .collect();
        let mut memo = clause.variables.iter().copied().zip(images.iter().copied()).collect();
        let flattened = signature_map
            .rewrite_clause(terms, clause)
            .map_terms(|term| flattener.flatten_term(terms, term, &mut memo));
        normalize_clause(cx, &flattened, &images).map(Some)
    })?;
    input.add_back_translator(signature_map);
    Ok(())
}

struct RecordFlattener {
    /// The constructor of each sort that is flattened.
    constructors: FxHashMap<Sort, ConstructorId>,
}

impl RecordFlattener {
    fn from_terms(terms: &TermStore) -> RecordFlattener {
        let get_only_constructor = |sort| {
            terms
                .sorts
                .iter_constructors(sort)
                .next()
                .filter(|_| terms.sorts.iter_constructors(sort).len() == 1)
        };
        // Datatypes are well-founded, so every cycle of fields contains a sort that is not a
        // record.
        let is_within_field_limit = |&record: &ConstructorId| {
            let mut pending = vec![record];
            let mut field_count = 0;
            while let Some(constructor) = pending.pop().filter(|_| field_count <= MAX_FIELDS) {
                let fields = &terms.sorts.get_constructor(constructor).fields;
                field_count += fields.len();
                pending.extend(fields.iter().filter_map(|field| get_only_constructor(field.sort)));
            }
            field_count <= MAX_FIELDS
        };
        let constructors =
            terms.sorts.iter_datatypes().filter_map(|(sort, _)| get_only_constructor(sort));
        RecordFlattener {
            constructors: constructors
                .filter(is_within_field_limit)
                .map(|constructor| (constructor.sort, constructor))
                .collect(),
        }
    }

    fn collect_leaf_fields(&self, terms: &mut TermStore, term: Term, leaves: &mut Vec<Term>) {
        match self.constructors.get(&terms.get_sort(term)) {
            Some(&constructor) => {
                for field in terms.make_all_selectors(constructor, term) {
                    self.collect_leaf_fields(terms, field, leaves);
                }
            }
            None => leaves.push(term),
        }
    }

    /// Returns a constructor application over fresh variables if `variable` is a record, and
    /// otherwise `variable`.
    fn expand_variable(&self, terms: &mut TermStore, variable: Term) -> Term {
        let Some(&constructor) = self.constructors.get(&terms.get_sort(variable)) else {
            return variable;
        };
        let fields = terms.sorts.get_constructor(constructor).fields.clone();
        let expand_field = |field: &Field| {
            let field_variable = terms.make_named_variable(Some(field.name.clone()), field.sort);
            self.expand_variable(terms, field_variable)
        };
        let fields: TermList = fields.iter().map(expand_field).collect();
        terms.make_constructor(constructor, &fields)
    }

    /// Returns `term` with the substitution in `memo` applied, and with equalities and `ite` terms
    /// over records distributed over their fields.
    fn flatten_term(
        &self,
        terms: &mut TermStore,
        term: Term,
        memo: &mut FxHashMap<Term, Term>,
    ) -> Term {
        if let Some(&cached) = memo.get(&term) {
            return cached;
        }
        let image = if terms.get_op(term) == Op::Exists {
            let (bound_variables, body) = terms.rename_bound_variables(term);
            let body = ensure_stack(|| self.flatten_term(terms, body, memo));
            terms.make_exists(&bound_variables, body)
        } else {
            let image = terms.map_args(term, |terms, arg| self.flatten_term(terms, arg, memo));
            self.distribute_over_fields(terms, image)
        };
        memo.insert(term, image);
        image
    }

    fn distribute_over_fields(&self, terms: &mut TermStore, term: Term) -> Term {
        let (op @ (Op::Eq | Op::Ite), &[ref condition @ .., left, right]) =
            (terms.get_op(term), terms.get_args(term))
        else {
            return term;
        };
        let Some(&constructor) = self.constructors.get(&terms.get_sort(left)) else { return term };
        let condition = condition.to_vec();
        let pairs = terms
            .make_all_selectors(constructor, left)
            .into_iter()
            .zip(terms.make_all_selectors(constructor, right));
        let distribute_field = |(left, right)| {
            let field_term = terms.make_app(op, &[&condition[..], &[left, right]].concat());
            self.distribute_over_fields(terms, field_term)
        };
        let field_terms: TermList = pairs.map(distribute_field).collect();
        if op == Op::Eq {
            terms.make_and(&field_terms)
        } else {
            terms.make_constructor(constructor, &field_terms)
        }
    }
}
