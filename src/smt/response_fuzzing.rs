//! Fuzzing entry point for the response parser: runs a query against a mock solver with predefined
//! responses.

use std::io::{self, Read, Write};
use std::rc::Rc;

use super::pipe::PipeSolver;
use super::{Solver, parse_error_responses};
use crate::error::SolveResult;
use crate::limits::{Budget, Limits, SharedBudget};
use crate::term::{Constructor, Field, NamingScheme, Sort, Term, TermPrinter, TermStore};

struct MockSolverStream<'a>(&'a [u8]);

impl Read for MockSolverStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for MockSolverStream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Parses `bytes[1..]` as solver responses. `bytes[0]` selects the solver name and the sort of the
/// requested value.
///
/// # Panics
/// If a parsed term is not a value of that sort, or does not survive a print/parse round trip.
pub fn fuzz_solver_responses(bytes: &[u8]) {
    let [selector, responses @ ..] = bytes else { return };
    parse_error_responses(&String::from_utf8_lossy(responses)).for_each(drop);
    let terms = &mut TermStore::default();
    let sorts = create_test_sorts(terms);
    let variable = terms.make_fresh_variable(sorts[usize::from(*selector) % sorts.len()]);
    let program = if selector.is_ascii_lowercase() { "z3" } else { "other" };
    let Ok(Some(value)) = query_mock_solver(terms, variable, program, responses) else { return };
    assert!(terms.is_value(value) && terms.get_sort(value) == terms.get_sort(variable));
    let text =
        format!("sat ((v {}))", TermPrinter::new(terms, NamingScheme::Solver).format_term(value));
    // A computed numeral may exceed the length limit for literals.
    if text.len() < 100_000 {
        let reparsed = query_mock_solver(terms, variable, "other", text.as_bytes()).ok().flatten();
        assert_eq!(
            reparsed.map(|reparsed| terms.make_eq(reparsed, value)),
            Some(Term::TRUE),
            "round trip failed for {text}"
        );
    }
}

fn query_mock_solver(
    terms: &mut TermStore,
    variable: Term,
    program: &str,
    responses: &[u8],
) -> SolveResult<Option<Term>> {
    let budget = Rc::new(Budget::new(SharedBudget::new(Limits::default())));
    let mut solver = PipeSolver::from_stream(MockSolverStream(responses), program.into(), budget)?;
    let other_variable = terms.make_fresh_variable(terms.get_sort(variable));
    let assumption = terms.make_eq(variable, other_variable);
    if solver.check_sat(terms, &[assumption])? {
        return Ok(solver.get_values(terms, &[variable])?.pop());
    }
    assert!(solver.get_unsat_core()?.iter().all(|&core_assumption| core_assumption == assumption));
    Ok(None)
}

fn create_test_sorts(terms: &mut TermStore) -> Vec<Sort> {
    let sorts = &mut terms.sorts;
    let [narrow_bv, wide_bv] = [2, 260].map(|width| sorts.make_bv_sort(width));
    let list = sorts.declare_datatype("List".into(), Vec::new());
    let real_array = sorts.make_array_sort(Sort::INT, Sort::REAL);
    let make_constructor = |fields: &[Sort]| Constructor {
        name: "c".into(),
        fields: fields.iter().map(|&sort| Field { name: "f".into(), sort }).collect(),
    };
    sorts.define_datatype(
        list,
        vec![
            make_constructor(&[]),
            make_constructor(&[Sort::INT, list]),
            make_constructor(&[real_array]),
        ],
    );
    let index_element_sorts = [
        (narrow_bv, Sort::BOOL),
        (Sort::BOOL, wide_bv),
        (Sort::INT, real_array),
        (list, narrow_bv),
        (real_array, list),
    ];
    let array_sorts =
        index_element_sorts.map(|(index, element)| sorts.make_array_sort(index, element));
    let base_sorts = [Sort::BOOL, Sort::INT, Sort::REAL, narrow_bv, wide_bv, list, real_array];
    base_sorts.into_iter().chain(array_sorts).collect()
}
