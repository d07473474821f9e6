//! A [`Solver`] that exchanges SMT-LIB text with an external solver process.
//!
//! Variables and datatypes are declared on first use. `:global-declarations` keeps the declarations
//! across `pop`, so each is sent once. A response that does not match its request is a
//! [`BackendError::Protocol`].

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{Read, Write};
use std::rc::Rc;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::activation_literals::ActivationLiterals;
use super::constant_arrays::{self, ConstantArrayAbstraction, Instantiation};
use super::process::SolverProcess;
use super::resource_slicing::{
    MAX_RESOURCE_LIMIT, SliceResult, TICKS_PER_RESOURCE_UNIT, check_in_resource_slices,
};
use super::response_parser::ResponseParser;
use super::{Solver, make_unknown_error, make_unsupported_value_error};
use crate::error::{BackendError, SolveError, SolveResult, UnknownReason};
use crate::limits::Budget;
use crate::syntax::ScriptReader;
use crate::syntax::ast::SExpr;
use crate::term::{NamingScheme, Substitution, Term, TermPrinter, TermStore};

const PREAMBLE: &str = "(set-option :print-success false)\n(set-option :global-declarations true)\n\
    (set-option :produce-models true)\n(set-option :produce-unsat-assumptions true)\n(set-logic ALL)";

/// The ticks charged for the round trip of one check.
const CHECK_TICKS: u64 = 10_000;

/// The maximum number of bytes written without reading a response. Otherwise unsolicited solver
/// output could fill its pipe, and both processes would deadlock in `write`.
const MAX_PENDING_BYTES: usize = 32 << 10;

/// The maximum number of constant-array refinement iterations before a check returns unknown.
const MAX_REFINEMENT_COUNT: usize = 64;

pub struct PipeSolver<S = SolverProcess> {
    reader: ScriptReader<S>,
    program: String,
    budget: Rc<Budget>,
    arena: Bump,
    /// The bytes and commands sent since the last response.
    pending_byte_count: usize,
    pending_command_count: usize,
    declared_datatype_count: usize,
    declared_variables: FxHashSet<Term>,
    declared_activation_literals: FxHashSet<Term>,
    activation_literals: ActivationLiterals,
    /// The assumptions of the last check, keyed by the term index in their activation literal's
    /// name.
    assumptions: FxHashMap<usize, Term>,
    /// The solver's cumulative `:rlimit` count, if it reports one. Solvers other than Z3 are
    /// queried only under a tick limit.
    resource_count: Option<u64>,
    /// `Some` only for cvc5.
    constant_arrays: Option<ConstantArrayAbstraction>,
    refinement_literal_count: usize,
}

impl PipeSolver {
    /// Spawns `command` and returns a solver connected to it. Stopping `budget` kills the process.
    pub fn start_process(command: &[String], budget: Rc<Budget>) -> SolveResult<PipeSolver> {
        let program = command[0].rsplit('/').next().unwrap_or_default().to_owned();
        let process = SolverProcess::spawn_solver(command, &budget).map_err(|error| {
            SolveError::from(BackendError::SpawnFailed {
                program: program.clone(),
                cause: error.to_string(),
            })
        })?;
        PipeSolver::from_stream(process, program, budget)
    }
}

impl<S: Read + Write> PipeSolver<S> {
    /// Returns a solver that communicates over `stream`. `program` is the solver's name, which
    /// selects solver-specific behavior and appears in error messages.
    pub fn from_stream(
        stream: S,
        program: String,
        budget: Rc<Budget>,
    ) -> SolveResult<PipeSolver<S>> {
        let mut solver = PipeSolver {
            reader: ScriptReader::new(stream),
            constant_arrays: program.starts_with("cvc").then(Default::default),
            refinement_literal_count: 0,
            program,
            budget,
            arena: Bump::new(),
            pending_byte_count: 0,
            pending_command_count: 0,
            declared_datatype_count: 0,
            declared_variables: FxHashSet::default(),
            declared_activation_literals: FxHashSet::default(),
            activation_literals: ActivationLiterals::default(),
            assumptions: FxHashMap::default(),
            resource_count: None,
        };
        solver.send_command(PREAMBLE)?;
        if solver.program == "z3" || solver.budget.has_tick_limit() {
            solver.resource_count = solver.query_resource_count()?;
        }
        Ok(solver)
    }

    /// Returns the solver's cumulative resource count, or `None` if it does not report one.
    fn query_resource_count(&mut self) -> SolveResult<Option<u64>> {
        self.send_request("(get-info :rlimit)", |parser, info| match info {
            SExpr::List([_, count]) => Some(parser.format_excerpt(count).parse().ok()),
            _ => Some(None),
        })
    }

    /// Sends the check `command` under `resource_limit`, and charges the resources that it used. If
    /// the solver reports no resource count, the check is unlimited and uses zero resources.
    fn check_slice(&mut self, command: &str, resource_limit: u64) -> SolveResult<SliceResult> {
        if self.resource_count.is_some() {
            self.send_command(format_args!(
                "(set-option :reproducible-resource-limit {resource_limit})"
            ))?;
        }
        let verdict = self.budget.clone().measure_time("solver-microseconds", || {
            self.send_request(command, |parser, verdict| match parser.get_symbol_text(verdict)? {
                "sat" => Some(Some(true)),
                "unsat" => Some(Some(false)),
                "unknown" => Some(None),
                _ => None,
            })
        })?;
        let mut used_resources = 0;
        if let Some(previous_count) = self.resource_count {
            self.send_command("(set-option :reproducible-resource-limit 0)")?;
            self.resource_count = self.query_resource_count()?;
            used_resources = self.resource_count.unwrap_or(0).saturating_sub(previous_count);
            // A count above the maximum limit is invalid, and could overflow the product.
            let ticks = used_resources.min(MAX_RESOURCE_LIMIT) * TICKS_PER_RESOURCE_UNIT;
            self.budget.charge_ticks(ticks)?;
        }
        Ok(match verdict {
            Some(true) => SliceResult::Sat,
            Some(false) => SliceResult::Unsat,
            None => {
                SliceResult::Unknown { used_resources, error: make_unknown_error(&self.program) }
            }
        })
    }

    fn send_command(&mut self, command: impl Display) -> SolveResult<()> {
        let text = format!("{command}\n");
        if self.pending_byte_count > 0 && self.pending_byte_count + text.len() > MAX_PENDING_BYTES {
            self.pending_byte_count = 0;
            self.send_request("(get-info :name)", |parser, response| {
                let keyword =
                    if let SExpr::List([keyword, ..]) = response { keyword } else { response };
                matches!(parser.get_symbol_text(keyword)?, ":name" | "unsupported").then_some(())
            })?;
        }
        self.pending_byte_count += text.len();
        self.pending_command_count += text.lines().count();
        let write_result = self.reader.input_mut().write_all(text.as_bytes());
        write_result.map_err(|_| self.make_backend_error("ended unexpectedly"))
    }

    /// Sends `command` and returns its parsed response. `parse_response` returns `None` for an
    /// unexpected response.
    fn send_request<T>(
        &mut self,
        command: impl Display,
        parse_response: impl FnOnce(&ResponseParser, &SExpr) -> Option<T>,
    ) -> SolveResult<T> {
        self.send_command(command)?;
        self.reader
            .input_mut()
            .flush()
            .map_err(|_| self.make_backend_error("ended unexpectedly"))?;
        self.arena.reset();
        loop {
            let expression = match self.reader.read_sexpr(&self.arena) {
                Ok(Some(Ok(expression))) => expression,
                Ok(Some(Err(syntax_error))) => {
                    return Err(self
                        .make_backend_error(format!("gave a malformed response: {syntax_error}")));
                }
                Ok(None) | Err(_) => return Err(self.make_backend_error("ended unexpectedly")),
            };
            let parser = ResponseParser::new(self.reader.source());
            if parser.get_symbol_text(&expression) == Some("success")
                && self.pending_command_count > 1
            {
                self.pending_command_count -= 1;
                continue;
            }
            self.pending_byte_count = 0;
            self.pending_command_count = 0;
            let make_error = || {
                self.make_backend_error(format!(
                    "gave an unexpected response: {}",
                    parser.format_excerpt(&expression)
                ))
            };
            return parse_response(&parser, &expression).ok_or_else(make_error);
        }
    }

    /// Returns a protocol error for `failure`. If the budget is stopped, returns its stop reason
    /// instead, because stopping it kills the process.
    fn make_backend_error(&self, failure: impl Display) -> SolveError {
        self.budget.poll_limits().err().unwrap_or_else(|| {
            SolveError::from(BackendError::Protocol {
                program: self.program.clone(),
                failure: failure.to_string(),
            })
        })
    }

    /// Declares the undeclared datatypes of `terms` and the undeclared variables of `roots`.
    fn declare_symbols(&mut self, terms: &TermStore, roots: &[Term]) -> SolveResult<()> {
        let mut printer = TermPrinter::new(terms, NamingScheme::Solver);
        // Z3 rejects a declaration block that uses one of its datatypes as an array index, so only
        // mutually recursive datatypes, which have equal component sets, share a block.
        let pair_with_components =
            |(sort, _)| (BTreeSet::from_iter(terms.sorts.collect_component_sorts(sort)), sort);
        let mut datatypes: Vec<_> = terms
            .sorts
            .iter_datatypes()
            .skip(self.declared_datatype_count)
            .map(pair_with_components)
            .collect();
        datatypes.sort_by(|(left, _), (right, _)| (left.len(), left).cmp(&(right.len(), right)));
        self.declared_datatype_count += datatypes.len();
        for block in datatypes.chunk_by(|(left, _), (right, _)| left == right) {
            let mut names = String::new();
            let mut bodies = String::new();
            for &(_, sort) in block {
                names += &format!("({} 0)", printer.format_sort(sort));
                bodies.push('(');
                for constructor in terms.sorts.iter_constructors(sort) {
                    let fields = terms.sorts.get_constructor(constructor).fields.iter().enumerate();
                    let fields = fields.map(|(field_index, field)| {
                        format!(
                            " ({} {})",
                            printer.format_selector(constructor, field_index),
                            printer.format_sort(field.sort)
                        )
                    });
                    bodies += &format!(
                        "({}{})",
                        printer.format_constructor(constructor),
                        fields.collect::<String>()
                    );
                }
                bodies.push(')');
            }
            self.send_command(format_args!("(declare-datatypes ({names}) ({bodies}))"))?;
        }
        for variable in terms.collect_variables(roots) {
            if self.declared_variables.insert(variable) {
                let name = printer.format_term(variable);
                let sort = printer.format_sort(terms.get_sort(variable));
                self.send_command(format_args!("(declare-fun {name} () {sort})"))?;
            }
        }
        Ok(())
    }

    /// Declares the symbols of `formula` and returns its SMT-LIB text.
    fn serialize_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<String> {
        self.declare_symbols(terms, &[formula])?;
        let text = match &mut self.constant_arrays {
            Some(abstraction) => {
                for declaration in abstraction.collect_declarations(terms, formula) {
                    self.send_command(declaration)?;
                }
                constant_arrays::create_printer(terms, &[formula]).format_term(formula)
            }
            None => TermPrinter::new(terms, NamingScheme::Solver).format_term(formula),
        };
        self.budget.charge_ticks(text.len() as u64 * 4)?;
        Ok(text)
    }

    /// Returns the name of an activation literal that implies `assumption`. `check-sat-assuming`
    /// accepts only literals.
    fn get_activation_literal(
        &mut self,
        terms: &TermStore,
        assumption: Term,
    ) -> SolveResult<String> {
        let name = format!("p{}", assumption.index());
        if self.declared_activation_literals.insert(assumption) {
            self.send_command(format_args!("(declare-fun {name} () Bool)"))?;
        }
        if self.activation_literals.register_assumption(assumption) {
            let text = self.serialize_formula(terms, assumption)?;
            self.send_command(format_args!("(assert (=> {name} {text}))"))?;
        }
        Ok(name)
    }

    fn check_literals(&mut self, literals: &[String]) -> SolveResult<bool> {
        let command = match literals {
            [] => "(check-sat)".into(),
            _ => format!("(check-sat-assuming ({}))", literals.join(" ")),
        };
        check_in_resource_slices(|resource_limit| self.check_slice(&command, resource_limit))
    }

    /// Checks under `literals`, refining the abstraction of constant arrays until it is exact in
    /// the model.
    fn check_with_refinement(
        &mut self,
        terms: &TermStore,
        literals: &[String],
        instantiation: &Instantiation,
    ) -> SolveResult<bool> {
        let arrays = &instantiation.ground_arrays;
        self.assert_lemmas(&instantiation.read_lemmas)?;
        let mut printer = constant_arrays::create_printer(terms, arrays);
        let elements: Vec<String> =
            arrays.iter().map(|&array| printer.format_term(terms.get_arg(array, 0))).collect();
        for _ in 0..MAX_REFINEMENT_COUNT {
            if !self.check_literals(literals)? {
                return Ok(false);
            }
            instantiation.require_ground()?;
            if arrays.is_empty() {
                return Ok(true);
            }
            let values = self.request_value_literals(&elements)?;
            let lemmas: Vec<String> = (arrays.iter().zip(&values))
                .map(|(&array, value)| constant_arrays::format_value_lemma(terms, array, value))
                .collect();
            if self.assert_lemmas(&lemmas)? == 0 {
                return Ok(true);
            }
            // Retry with the same element values, for which the abstraction is now exact.
            self.refinement_literal_count += 1;
            let literal = format!("q{}", self.refinement_literal_count);
            self.send_command(format_args!("(declare-fun {literal} () Bool)"))?;
            for (element, value) in elements.iter().zip(&values) {
                self.send_command(format_args!("(assert (=> {literal} (= {element} {value})))"))?;
            }
            if self.check_literals(&[literals, &[literal]].concat())? {
                return Ok(true);
            }
        }
        Err(UnknownReason::SizeLimit {
            quantity: "the number of refinements for constant arrays",
            limit: MAX_REFINEMENT_COUNT,
        }
        .into())
    }

    /// Asserts the `lemmas` that are not yet asserted, and returns their count.
    fn assert_lemmas(&mut self, lemmas: &[String]) -> SolveResult<usize> {
        let mut new_count = 0;
        for lemma in lemmas {
            self.budget.charge_ticks(lemma.len() as u64)?;
            if self.constant_arrays.as_mut().is_some_and(|arrays| arrays.add_lemma(lemma)) {
                new_count += 1;
                self.send_command(format_args!("(assert {lemma})"))?;
            }
        }
        Ok(new_count)
    }

    /// Returns the model value of each of `expressions` as an SMT-LIB literal.
    fn request_value_literals(&mut self, expressions: &[String]) -> SolveResult<Vec<String>> {
        self.send_request(
            format_args!("(get-value ({}))", expressions.join(" ")),
            |parser, response| {
                let SExpr::List(pairs) = response else { return None };
                let format_value = |pair: &SExpr| match pair {
                    SExpr::List([_, value]) => Some(constant_arrays::format_literal(parser, value)),
                    _ => None,
                };
                (pairs.len() == expressions.len())
                    .then(|| pairs.iter().map(format_value).collect())?
            },
        )
    }

    /// Returns the value of `term` under the `get-model` response. This resolves a `get-value`
    /// response that refers to a model function, such as `(_ as-array f)`.
    fn get_value_from_model(&mut self, terms: &mut TermStore, term: Term) -> SolveResult<Term> {
        let variables = terms.collect_variables(&[term]);
        let values: Option<Vec<Term>> = self.send_request("(get-model)", |parser, model| {
            Some(
                variables
                    .iter()
                    .map(|&variable| parser.parse_model_value(terms, model, variable))
                    .collect(),
            )
        })?;
        let value = values.map(|values| terms.substitute_variables(term, &variables, &values));
        value
            .filter(|&value| terms.is_value(value))
            .ok_or_else(|| make_unsupported_value_error(&self.program))
    }
}

impl<S: Read + Write> Solver for PipeSolver<S> {
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()> {
        if let Some(abstraction) = &mut self.constant_arrays {
            abstraction.add_formula(terms, formula);
        }
        let text = self.serialize_formula(terms, formula)?;
        self.send_command(format_args!("(assert {text})"))
    }

    fn push_scope(&mut self) -> SolveResult<()> {
        self.activation_literals.push_scope();
        if let Some(abstraction) = &mut self.constant_arrays {
            abstraction.push_scope();
        }
        self.send_command("(push 1)")
    }

    fn pop_scope(&mut self) -> SolveResult<()> {
        self.activation_literals.pop_scope();
        if let Some(abstraction) = &mut self.constant_arrays {
            abstraction.pop_scope();
        }
        self.send_command("(pop 1)")
    }

    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool> {
        self.budget.charge_ticks(CHECK_TICKS)?;
        self.budget.add_to_counter("solver-calls", 1);
        self.assumptions = assumptions.iter().map(|&formula| (formula.index(), formula)).collect();
        let literals: Vec<String> = assumptions
            .iter()
            .map(|&assumption| self.get_activation_literal(terms, assumption))
            .collect::<SolveResult<_>>()?;
        match self
            .constant_arrays
            .as_ref()
            .map(|arrays| arrays.instantiate_read_lemmas(terms, assumptions))
        {
            Some(instantiation) => self.check_with_refinement(terms, &literals, &instantiation),
            None => self.check_literals(&literals),
        }
    }

    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>> {
        // A declaration would invalidate the model, so undeclared variables get default values.
        let mut undeclared = terms.collect_variables(requested_terms);
        undeclared.retain(|variable| !self.declared_variables.contains(variable));
        let pair_with_default =
            |variable| (variable, terms.make_default_value(terms.get_sort(variable)));
        let mut defaults: Substitution = undeclared.into_iter().map(pair_with_default).collect();
        let mut requested_terms = defaults.apply_to_terms(terms, requested_terms);
        if self.constant_arrays.is_some()
            && !constant_arrays::find_abstracted_arrays(terms, &requested_terms).is_empty()
        {
            // The model constrains only the abstracted arrays that occur in the assertions.
            let variables = terms.collect_variables(&requested_terms);
            requested_terms =
                self.get_assignment(terms, &variables)?.apply_to_terms(terms, &requested_terms);
        }
        let non_value_terms: Vec<Term> =
            requested_terms.iter().copied().filter(|&term| !terms.is_value(term)).collect();
        if non_value_terms.is_empty() {
            return Ok(requested_terms);
        }
        let mut printer = TermPrinter::new(terms, NamingScheme::Solver);
        let texts: Vec<String> =
            non_value_terms.iter().map(|&term| printer.format_term(term)).collect();
        let command = format!("(get-value ({}))", texts.join(" "));
        let values = self.send_request(command, |parser, pairs| {
            parser.parse_values(terms, pairs, &non_value_terms)
        })?;
        let mut values_by_term = FxHashMap::default();
        for (term, value) in non_value_terms.into_iter().zip(values) {
            values_by_term
                .insert(term, value.map_or_else(|| self.get_value_from_model(terms, term), Ok)?);
        }
        Ok(requested_terms.iter().map(|term| *values_by_term.get(term).unwrap_or(term)).collect())
    }

    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>> {
        if self.assumptions.is_empty() {
            return Ok(Vec::new());
        }
        let assumptions = self.assumptions.clone();
        self.send_request("(get-unsat-assumptions)", |parser, core| {
            let SExpr::List(literals) = core else { return None };
            let parse_index =
                |literal| parser.get_symbol_text(literal)?.strip_prefix('p')?.parse().ok();
            literals
                .iter()
                .map(|literal| assumptions.get(&parse_index(literal)?).copied())
                .collect()
        })
    }
}
