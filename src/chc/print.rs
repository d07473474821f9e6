//! Prints models and proofs in Z3's output formats.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{Atom, ChcSystem, Derivation, Model};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::term::{FunctionId, NamingScheme, Op, QuotedSymbol, Sort, Term, TermPrinter, TermStore};

/// The ticks charged per byte of output.
const TICKS_PER_BYTE: u64 = 2;

/// Returns `model` as one `define-fun` for each of `functions`.
pub fn format_model(
    terms: &mut TermStore,
    budget: &Budget,
    functions: &[FunctionId],
    model: &Model,
) -> SolveResult<String> {
    let bodies: Vec<Term> =
        functions.iter().map(|&function| get_interpretation(terms, model, function)).collect();
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    let mut text = String::from("(\n");
    for (&function, body) in functions.iter().zip(bodies) {
        let declaration = terms.get_function(function);
        printer.reset_variable_names();
        let name = QuotedSymbol(&declaration.name);
        let parameters = printer.format_binders(&declaration.parameters);
        let sort = printer.format_sort(declaration.result_sort);
        let body = printer.format_term(body);
        budget.charge_ticks(body.len() as u64 * TICKS_PER_BYTE)?;
        _ = writeln!(text, "  (define-fun {name} {parameters} {sort}\n    {body})");
    }
    Ok(text + ")")
}

/// Returns the interpretation of `function` in `model`, as a `lambda`.
pub fn format_function_value(terms: &mut TermStore, model: &Model, function: FunctionId) -> String {
    let body = get_interpretation(terms, model, function);
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    let parameters = printer.format_binders(&terms.get_function(function).parameters);
    format!("(lambda {parameters} {})", printer.format_term(body))
}

/// Returns the value of `term` in `model`, as SMT-LIB text.
pub fn format_term_value(terms: &mut TermStore, model: &Model, term: Term) -> String {
    let value = interpret_term(terms, model, term, &mut FxHashMap::default());
    TermPrinter::new(terms, NamingScheme::User).format_term(value)
}

fn interpret_term(
    terms: &mut TermStore,
    model: &Model,
    term: Term,
    memo: &mut FxHashMap<Term, Term>,
) -> Term {
    if !terms.has_function(term) {
        return term;
    } else if let Some(&cached) = memo.get(&term) {
        return cached;
    }
    let mapped = terms.map_args(term, |terms, arg| interpret_term(terms, model, arg, memo));
    let value = match (terms.get_op(term), terms.get_sort(term)) {
        (Op::Apply(predicate), Sort::BOOL) => {
            let args = terms.get_args(mapped).to_vec();
            model.instantiate_atom(terms, &Atom { predicate, args })
        }
        (Op::Apply(function), _) => get_interpretation(terms, model, function),
        _ => mapped,
    };
    memo.insert(term, value);
    value
}

/// Returns the body of `function` in `model`. A non-predicate function occurs in no clause, so it
/// gets the default value of its result sort.
fn get_interpretation(terms: &mut TermStore, model: &Model, function: FunctionId) -> Term {
    match terms.get_function(function).result_sort {
        Sort::BOOL => model.get_definition(function),
        sort => terms.make_default_value(sort),
    }
}

/// Returns `derivation` as a proof of hyper-resolution steps with ground conclusions. Each clause
/// is printed once, in a `let` binding.
pub fn format_proof(
    terms: &mut TermStore,
    budget: &Budget,
    system: &ChcSystem,
    derivation: &Derivation,
) -> SolveResult<String> {
    let derivation = derivation.unroll_loops(terms, budget)?;
    let mut facts = Vec::with_capacity(derivation.steps.len());
    for step in &derivation.steps {
        budget.charge_ticks(100 + 10 * step.values.len() as u64)?;
        facts.push(step.compute_fact(terms, system).map(|fact| fact.to_term(terms)));
    }
    let mut rules = BTreeMap::new();
    for step in &derivation.steps {
        rules.entry(step.clause_index).or_insert_with(|| {
            let clause = &system.clauses[step.clause_index];
            let mut premises: Vec<Term> =
                clause.body.iter().map(|atom| atom.to_term(terms)).collect();
            if clause.constraint != Term::TRUE {
                premises.push(clause.constraint);
            }
            let premise = match premises[..] {
                [] | [_] => terms.make_and(&premises),
                // Not normalized, so that the atoms keep the order of the step's premises.
                _ => terms.intern_term(Op::And, Sort::BOOL, &premises),
            };
            (premise, clause.head.as_ref().map(|head| head.to_term(terms)))
        });
    }

    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    let query_name = printer.make_fresh_name("query", 0);
    let format_head = |printer: &mut TermPrinter, atom: Option<Term>| {
        atom.map_or_else(|| query_name.clone(), |atom| printer.format_term(atom))
    };
    let mut text = format!("((set-logic HORN)\n (declare-fun {query_name} () Bool)\n (proof\n");
    for (&clause, &(premise, conclusion)) in &rules {
        printer.reset_variable_names();
        let variables = &system.clauses[clause].variables;
        let binders = printer.format_binders(variables);
        let mut rule = format_head(&mut printer, conclusion);
        if premise != Term::TRUE {
            rule = format!("(=> {} {rule})", printer.format_term(premise));
        }
        if !variables.is_empty() {
            rule = format!("(forall {binders} {rule})");
        }
        budget.charge_ticks(rule.len() as u64 * TICKS_PER_BYTE)?;
        _ = writeln!(text, "  (let (({} (asserted {rule})))", printer.make_fresh_name("r", clause));
    }
    for (index, (step, fact)) in derivation.steps.iter().zip(facts).enumerate() {
        _ = write!(text, "  (let (({} ((_ hyper-res 0 0", printer.make_fresh_name("s", index));
        for position in 1..=step.premises.len() {
            _ = write!(text, " 0 {position}");
        }
        _ = write!(text, ") {}", printer.make_fresh_name("r", step.clause_index));
        for &premise in &step.premises {
            _ = write!(text, " {}", printer.make_fresh_name("s", premise));
        }
        let fact = format_head(&mut printer, fact);
        budget.charge_ticks(100 + fact.len() as u64 * TICKS_PER_BYTE)?;
        _ = writeln!(text, " {fact})))");
    }
    let last_step_name = printer.make_fresh_name("s", derivation.steps.len() - 1);
    _ = write!(text, "  (mp {last_step_name} (asserted (=> {query_name} false)) false)");
    Ok(text + &")".repeat(rules.len() + derivation.steps.len() + 2))
}
