//! Prints a problem as a script: one line for each predicate, then one for each clause.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;

use crate::chc::{Atom, Clause};
use crate::problem::Problem;
use crate::term::{NamingScheme, QuotedSymbol, Term, TermPrinter, TermStore};

/// Writes the predicates and the clauses of `problem` to `output`. Datatypes are not declared.
pub fn write_problem(output: &mut impl Write, problem: &Problem) -> fmt::Result {
    let terms = &*problem.terms;
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    for &predicate in &problem.system.predicates {
        let function = terms.get_function(predicate);
        let format_sort = |&parameter: &Term| printer.format_sort(terms.get_sort(parameter));
        let sorts: Vec<String> = function.parameters.iter().map(format_sort).collect();
        let name = QuotedSymbol(&function.name);
        writeln!(output, "(declare-fun {name} ({}) Bool)", sorts.join(" "))?;
    }
    let reserved_names = collect_reserved_names(terms);
    for clause in &problem.system.clauses {
        assign_variable_names(terms, &mut printer, &clause.variables, &reserved_names);
        writeln!(output, "(assert {})", format_clause(terms, &mut printer, clause))?;
    }
    Ok(())
}

/// Returns the line on which [`write_problem`] prints the clause at `clause_index`, if no name
/// contains a line break.
pub fn get_printed_clause_line(predicate_count: usize, clause_index: usize) -> usize {
    predicate_count + clause_index + 1
}

/// Returns the names of the constants and functions that a variable must not shadow.
fn collect_reserved_names(terms: &TermStore) -> FxHashSet<&str> {
    let mut names = FxHashSet::from_iter(["true", "false"]);
    names.extend(terms.iter_functions().map(|function| &*terms.get_function(function).name));
    for (_, datatype) in terms.sorts.iter_datatypes() {
        names.extend(datatype.constructors.iter().map(|constructor| &*constructor.name));
    }
    names
}

/// Makes `printer` use the source names of `variables`. It generates a name, which contains `!`,
/// for each variable whose source name could clash with another symbol.
fn assign_variable_names(
    terms: &TermStore,
    printer: &mut TermPrinter,
    variables: &[Term],
    reserved_names: &FxHashSet<&str>,
) {
    printer.reset_variable_names();
    let mut used_names = FxHashSet::default();
    for &variable in variables {
        if let Some(name) = terms.get_variable_name(variable)
            && !name.contains('!')
            && !reserved_names.contains(name)
            && used_names.insert(name)
        {
            printer.set_variable_name(variable, QuotedSymbol(name).to_string());
        }
    }
}

fn format_clause(terms: &TermStore, printer: &mut TermPrinter, clause: &Clause) -> String {
    let binders = printer.format_binders(&clause.variables);
    let mut premises: Vec<String> =
        clause.body.iter().map(|atom| format_atom(terms, printer, atom)).collect();
    if clause.constraint != Term::TRUE {
        premises.push(printer.format_term(clause.constraint));
    }
    let head =
        clause.head.as_ref().map_or("false".into(), |atom| format_atom(terms, printer, atom));
    let implication = match &premises[..] {
        [] => head,
        [premise] => format!("(=> {premise} {head})"),
        _ => format!("(=> (and {}) {head})", premises.join(" ")),
    };
    if clause.variables.is_empty() {
        implication
    } else {
        format!("(forall {binders} {implication})")
    }
}

fn format_atom(terms: &TermStore, printer: &mut TermPrinter, atom: &Atom) -> String {
    let name = QuotedSymbol(&terms.get_function(atom.predicate).name);
    if atom.args.is_empty() {
        return name.to_string();
    }
    let arguments: Vec<String> =
        atom.args.iter().map(|&argument| printer.format_term(argument)).collect();
    format!("({name} {})", arguments.join(" "))
}
