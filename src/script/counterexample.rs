//! Derivations in the formats of Eldarica and Golem: one numbered ground fact per line, followed
//! by the numbers of its premises.

use std::fmt::Write;

use crate::chc::{Atom, ChcSystem, Derivation, format_proof};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::options::ProofFormat;
use crate::term::{NamingScheme, QuotedSymbol, Term, TermPrinter, TermStore};

/// The cost of one output line, excluding its bytes.
const TICKS_PER_LINE: u64 = 100;

struct ProofNode<'d> {
    /// The ground fact as an atom and as a term, or `None` for the query.
    fact: Option<(Atom, Term)>,
    premises: &'d [usize],
}

/// Returns `derivation`, which refers to the clauses of `system`, in `format`.
pub fn format_derivation(
    terms: &mut TermStore,
    budget: &Budget,
    system: &ChcSystem,
    derivation: &Derivation,
    format: ProofFormat,
) -> SolveResult<String> {
    if format == ProofFormat::Z3 {
        return format_proof(terms, budget, system, derivation);
    }
    let derivation = derivation.unroll_loops(terms, budget)?;
    let mut nodes: Vec<ProofNode> = Vec::with_capacity(derivation.steps.len());
    for step in &derivation.steps {
        budget.charge_ticks(TICKS_PER_LINE + 10 * step.values.len() as u64)?;
        let fact = step.compute_fact(terms, system).map(|atom| {
            let term = atom.to_term(terms);
            (atom, term)
        });
        nodes.push(ProofNode { fact, premises: &step.premises });
    }

    // Golem lists premises first, after the axiom `true`. Eldarica starts with the query.
    let is_golem = format == ProofFormat::Golem;
    let node_count = nodes.len();
    let get_line_number = |index: usize| if is_golem { index + 1 } else { node_count - 1 - index };
    let mut text = String::from(if is_golem { "0:\ttrue" } else { "" });
    let mut printer = TermPrinter::new(terms, NamingScheme::User);
    for line_index in 0..node_count {
        let index = if is_golem { line_index } else { node_count - 1 - line_index };
        let ProofNode { fact, premises } = &nodes[index];
        let fact = match (fact, format) {
            (None, ProofFormat::EldaricaProlog) => "FALSE".into(),
            (None, _) => "false".into(),
            (Some((atom, _)), ProofFormat::EldaricaProlog) => {
                format_prolog_atom(terms, &mut printer, atom)
            }
            (Some((_, term)), _) => printer.format_term(*term),
        };
        budget.charge_ticks(TICKS_PER_LINE + fact.len() as u64)?;
        let number = get_line_number(index);
        let premises: Vec<String> =
            premises.iter().map(|&premise| get_line_number(premise).to_string()).collect();
        _ = match (is_golem, premises.is_empty()) {
            (true, true) => write!(text, "\n{number}:\t{fact} ->  0"),
            (true, false) => write!(text, "\n{number}:\t{fact} ->  {}", premises.join(" ")),
            (false, true) => write!(text, "\n{number}: {fact}"),
            (false, false) => write!(text, "\n{number}: {fact} -> {}", premises.join(", ")),
        };
    }
    Ok(text)
}

/// Formats `P(1, -2)`. Numbers, including bit-vectors, are decimal; other values are SMT-LIB terms.
fn format_prolog_atom(terms: &TermStore, printer: &mut TermPrinter, atom: &Atom) -> String {
    let name = QuotedSymbol(&terms.get_function(atom.predicate).name);
    let format_argument = |&argument: &Term| {
        terms
            .as_numeral(argument)
            .map_or_else(|| printer.format_term(argument), ToString::to_string)
    };
    let arguments: Vec<String> = atom.args.iter().map(format_argument).collect();
    if arguments.is_empty() {
        name.to_string()
    } else {
        format!("{name}({})", arguments.join(", "))
    }
}
