//! Eliminates local variables, which occur in the constraint of a clause but in no atom.
//!
//! A local variable that is only compared with constants is replaced by a satisfying constant. A
//! local array that is only read, at constant indices or at a single index, is replaced by one
//! fresh variable per element read. Both substitutions preserve the set of derivable facts.

use std::collections::BTreeMap;

use super::TransformedSystem;
use super::equalities::normalize_clause;
use crate::chc::Clause;
use crate::error::SolveResult;
use crate::rational::Rational;
use crate::smt::Context;
use crate::term::{Op, SortKind, Substitution, Term, TermStore};

/// A variable with more conjuncts or reads is not eliminated. Also limits the candidate constants.
const MAX_USES: usize = 32;

/// Scalarizes the local arrays of each clause, then replaces local variables by constants.
pub fn eliminate_local_variables(
    cx: &mut Context,
    input: &mut TransformedSystem,
) -> SolveResult<()> {
    // Scalarization runs first, because it introduces local variables.
    for find_bindings in [scalarize_local_arrays, find_satisfying_constants] {
        input.rewrite_clauses(cx, |cx, clause| {
            let terms = &mut cx.terms;
            let locals = collect_local_variables(terms, clause);
            if locals.is_empty() {
                return Ok(None);
            }
            cx.budget.charge_ticks(30 * clause.compute_size(terms) as u64)?;
            let bindings = find_bindings(terms, clause.constraint, &locals);
            if bindings.is_empty() {
                return Ok(None);
            }
            let mut substitution = Substitution::from_iter(bindings);
            let instance = Clause {
                constraint: substitution.apply_to_term(terms, clause.constraint),
                ..clause.clone()
            };
            let images = substitution.apply_to_terms(terms, &clause.variables);
            normalize_clause(cx, &instance, &images).map(Some)
        })?;
    }
    Ok(())
}

/// Returns the sorted local variables of `clause`, or none if its constraint has a quantifier.
fn collect_local_variables(terms: &TermStore, clause: &Clause) -> Vec<Term> {
    let mut locals = terms.collect_variables(&[clause.constraint]);
    if locals.is_empty() || terms.has_quantifier(clause.constraint) {
        return Vec::new();
    }
    let mut args: Vec<Term> = clause.iter_atoms().flat_map(|atom| &atom.args).copied().collect();
    args.retain(|arg| !terms.is_var(*arg) || locals.binary_search(arg).is_ok());
    let atom_variables = terms.collect_variables(&args);
    locals.retain(|variable| atom_variables.binary_search(variable).is_err());
    locals
}

/// Maps each of `locals` to the `candidates` whose `get_operands` result contains it. Omits a
/// variable with more than `MAX_USES` uses.
fn collect_uses(
    locals: &[Term],
    candidates: Vec<Term>,
    get_operands: impl Fn(Term) -> Vec<Term>,
) -> BTreeMap<Term, Vec<Term>> {
    let mut uses: BTreeMap<Term, Vec<Term>> = BTreeMap::new();
    for user in candidates {
        for operand in
            get_operands(user).into_iter().filter(|operand| locals.binary_search(operand).is_ok())
        {
            uses.entry(operand).or_default().push(user);
        }
    }
    uses.retain(|_, users| users.len() <= MAX_USES);
    uses
}

/// Returns a replacement for each array in `locals` that is only read, at constant indices or at a
/// single index.
fn scalarize_local_arrays(
    terms: &mut TermStore,
    constraint: Term,
    locals: &[Term],
) -> Vec<(Term, Term)> {
    let mut arrays = locals.to_vec();
    arrays.retain(|&local| {
        matches!(terms.sorts.get_kind(terms.get_sort(local)), SortKind::Array(..))
    });
    if arrays.is_empty() {
        return Vec::new();
    }
    let mut bindings = Vec::new();
    for (array, reads) in collect_uses(&arrays, terms.collect_subterms(&[constraint]), |term| {
        terms.get_args(term).to_vec()
    }) {
        let is_scalar_read = |&read: &Term| {
            terms.get_op(read) == Op::Select
                && terms.get_arg(read, 0) == array
                && (reads.len() == 1 || terms.is_value(terms.get_arg(read, 1)))
        };
        if reads.iter().all(is_scalar_read) {
            let element = terms.make_fresh_variable(terms.get_sort(reads[0]));
            let mut image = terms.make_const_array(terms.get_sort(array), element);
            for &read in &reads[1..] {
                let element = terms.make_fresh_variable(terms.get_sort(read));
                image = terms.make_store(image, terms.get_arg(read, 1), element);
            }
            bindings.push((array, image));
        }
    }
    bindings
}

/// Returns a satisfying constant for each of `locals` that shares no conjunct with another
/// variable, if a candidate near a numeral of those conjuncts satisfies them.
fn find_satisfying_constants(
    terms: &mut TermStore,
    constraint: Term,
    locals: &[Term],
) -> Vec<(Term, Term)> {
    let mut bindings = Vec::new();
    for (local, conditions) in
        collect_uses(locals, terms.collect_conjuncts(constraint), |conjunct| {
            terms.collect_variables(&[conjunct])
        })
    {
        if terms.collect_variables(&conditions).len() > 1 {
            continue;
        }
        let sort = terms.get_sort(local);
        let mut candidates = vec![terms.make_default_value(sort)];
        for term in terms.collect_subterms(&conditions) {
            if let Some(bound) =
                terms.as_numeral(term).filter(|_| terms.get_sort(term) == sort).cloned()
            {
                let neighbors = [Rational::ZERO, Rational::ONE, Rational::MINUS_ONE]
                    .map(|offset| &bound + &offset);
                candidates.extend(neighbors.map(|number| terms.make_numeral(number, sort)));
            }
        }
        let condition = terms.make_and(&conditions);
        let is_satisfying =
            |&value: &Term| terms.substitute_variables(condition, &[local], &[value]) == Term::TRUE;
        if let Some(value) = candidates.into_iter().take(MAX_USES).find(is_satisfying) {
            bindings.push((local, value));
        }
    }
    bindings
}
