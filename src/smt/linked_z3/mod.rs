//! A [`Solver`] over the Z3 library linked into this process.
//!
//! It uses Z3's incremental core (`Z3_mk_simple_solver`), which needs no tactic setup. The z3 crate
//! does not wrap that solver, so the calls go through z3-sys. Invariant: every handle belongs to
//! the thread-local Z3 context.

mod context;
mod interpreter;
mod model;
mod translate;

use std::ffi::{CStr, CString};
use std::rc::Rc;

pub use context::Z3Context;
pub use interpreter::Z3Interpreter;
use rustc_hash::FxHashMap;
use z3::ast::Ast;
use z3_sys::*;

use super::activation_literals::ActivationLiterals;
use super::resource_slicing::{SliceResult, TICKS_PER_RESOURCE_UNIT, check_in_resource_slices};
use super::{Solver, Workload, make_unknown_error};
use crate::error::SolveResult;
use crate::term::{Term, TermStore};
use context::call_z3;
use model::Z3Model;

/// The fixed ticks charged per resource slice of a check.
const CHECK_TICKS: u64 = 2_000;
/// The ticks charged per model value.
const VALUE_TICKS: u64 = 200;

/// The `arith.solver` value that selects Z3's legacy simplex solver.
const LEGACY_ARITH_SOLVER_ID: u32 = 2;

pub struct Z3Solver {
    z3_context: Rc<Z3Context>,
    solver: Z3_solver,
    activation_literals: ActivationLiterals,
    /// The assumptions of the last check, each with its Z3 literal.
    assumptions: Vec<(Z3_ast, Term)>,
    /// The model of the last check, retrieved lazily.
    model: Option<Z3Model>,
}

impl Z3Solver {
    pub fn new(z3_context: Rc<Z3Context>, workload: Workload) -> SolveResult<Z3Solver> {
        let solver = z3_context.check_result(call_z3!(z3_context, Z3_mk_simple_solver()))?;
        call_z3!(z3_context, Z3_solver_inc_ref(solver));

        let z3_solver = Z3Solver {
            z3_context,
            solver,
            activation_literals: ActivationLiterals::default(),
            assumptions: Vec::new(),
            model: None,
        };
        z3_solver.set_parameters(workload)?;
        Ok(z3_solver)
    }

    fn set_parameters(&self, workload: Workload) -> SolveResult<()> {
        let z3_context = &self.z3_context;
        let make_symbol = |name: &CStr| {
            z3_context.check_result(call_z3!(z3_context, Z3_mk_string_symbol(name.as_ptr())))
        };
        let ctrl_c_key = make_symbol(c"ctrl_c")?;
        let arith_solver_key = make_symbol(c"arith.solver")?;
        let relevancy_key = make_symbol(c"relevancy")?;
        let parameters = z3_context.check_result(call_z3!(z3_context, Z3_mk_params()))?;
        call_z3!(z3_context, Z3_params_inc_ref(parameters));
        // With `ctrl_c` enabled, each check would install a SIGINT handler.
        call_z3!(z3_context, Z3_params_set_bool(parameters, ctrl_c_key, false));
        if workload == Workload::LraCaseSplits {
            call_z3!(
                z3_context,
                Z3_params_set_uint(parameters, arith_solver_key, LEGACY_ARITH_SOLVER_ID)
            );
            call_z3!(z3_context, Z3_params_set_uint(parameters, relevancy_key, 0));
        }
        call_z3!(z3_context, Z3_solver_set_params(self.solver, parameters));
        let status = z3_context.check_error_code();
        call_z3!(z3_context, Z3_params_dec_ref(parameters));
        status
    }

    fn assert_ast(&self, formula: Z3_ast) -> SolveResult<()> {
        call_z3!(self.z3_context, Z3_solver_assert(self.solver, formula));
        self.z3_context.check_error_code()
    }

    /// Returns a literal that implies `assumption`. `z3_context` holds a reference to it.
    fn get_assumption_literal(
        &mut self,
        terms: &TermStore,
        assumption: Term,
    ) -> SolveResult<Z3_ast> {
        if terms.is_var(terms.split_literal(assumption).0) {
            return self.z3_context.translate_term(terms, assumption);
        }
        let activation_literal = self.z3_context.get_activation_literal(assumption);
        if self.activation_literals.register_assumption(assumption) {
            let formula = self.z3_context.translate_term(terms, assumption)?;
            let implication = call_z3!(self.z3_context, Z3_mk_implies(activation_literal, formula));
            self.assert_ast(self.z3_context.retain_ast(implication)?.get_z3_ast())?;
        }
        Ok(activation_literal)
    }

    /// Checks under the assumption `literals` and `resource_limit`, and charges the used resources.
    fn check_slice(&self, literals: &[Z3_ast], resource_limit: u64) -> SolveResult<SliceResult> {
        let z3_context = &self.z3_context;
        let budget = &z3_context.budget;
        let limit_text =
            CString::new(resource_limit.to_string()).expect("a numeral contains no NUL byte");
        call_z3!(z3_context, Z3_update_param_value(c"rlimit".as_ptr(), limit_text.as_ptr()));
        let verdict = budget.measure_time("solver-microseconds", || {
            let literal_count = literals.len() as u32;
            call_z3!(
                z3_context,
                Z3_solver_check_assumptions(self.solver, literal_count, literals.as_ptr())
            )
        });
        let status = z3_context.check_error_code();
        let resource_count = self.get_resource_count()?;
        let previous_count = z3_context.charged_resource_count.replace(resource_count);
        let used_resources = resource_count.saturating_sub(previous_count);
        budget.add_to_counter("solver-resources", used_resources);
        budget.charge_ticks(CHECK_TICKS + used_resources * TICKS_PER_RESOURCE_UNIT)?;
        match verdict {
            Z3_L_TRUE => Ok(SliceResult::Sat),
            Z3_L_FALSE => Ok(SliceResult::Unsat),
            _ => {
                budget.poll_limits()?;
                let error = status.err().unwrap_or_else(|| make_unknown_error("z3"));
                Ok(SliceResult::Unknown { used_resources, error })
            }
        }
    }

    /// Returns the cumulative `rlimit count` of the Z3 context, which is deterministic.
    fn get_resource_count(&self) -> SolveResult<u64> {
        let z3_context = &self.z3_context;
        let statistics =
            z3_context.check_result(call_z3!(z3_context, Z3_solver_get_statistics(self.solver)))?;
        call_z3!(z3_context, Z3_stats_inc_ref(statistics));
        let is_resource_count = |&entry_index: &u32| {
            context::decode_z3_string(call_z3!(
                z3_context,
                Z3_stats_get_key(statistics, entry_index)
            )) == "rlimit count"
        };
        let entry_index =
            (0..call_z3!(z3_context, Z3_stats_size(statistics))).rfind(is_resource_count);
        let count = match entry_index {
            None => 0,
            Some(index) if call_z3!(z3_context, Z3_stats_is_uint(statistics, index)) => {
                call_z3!(z3_context, Z3_stats_get_uint_value(statistics, index)).into()
            }
            Some(index) => {
                call_z3!(z3_context, Z3_stats_get_double_value(statistics, index)) as u64
            }
        };
        call_z3!(z3_context, Z3_stats_dec_ref(statistics));
        Ok(count)
    }
}

impl Solver for Z3Solver {
    fn assert_formula(&mut self, terms: &TermStore, formula: Term) -> SolveResult<()> {
        self.assert_ast(self.z3_context.translate_term(terms, formula)?)
    }

    fn push_scope(&mut self) -> SolveResult<()> {
        self.activation_literals.push_scope();
        call_z3!(self.z3_context, Z3_solver_push(self.solver));
        self.z3_context.check_error_code()
    }

    fn pop_scope(&mut self) -> SolveResult<()> {
        self.activation_literals.pop_scope();
        call_z3!(self.z3_context, Z3_solver_pop(self.solver, 1));
        self.z3_context.check_error_code()
    }

    fn check_sat(&mut self, terms: &TermStore, assumptions: &[Term]) -> SolveResult<bool> {
        self.z3_context.budget.add_to_counter("solver-calls", 1);
        self.model = None;
        self.assumptions.clear();
        for &assumption in assumptions {
            let literal = self.get_assumption_literal(terms, assumption)?;
            self.assumptions.push((literal, assumption));
        }
        let literals: Vec<Z3_ast> = self.assumptions.iter().map(|&(literal, _)| literal).collect();
        check_in_resource_slices(|resource_limit| self.check_slice(&literals, resource_limit))
    }

    fn get_values(
        &mut self,
        terms: &mut TermStore,
        requested_terms: &[Term],
    ) -> SolveResult<Vec<Term>> {
        self.z3_context.budget.charge_ticks(VALUE_TICKS * requested_terms.len() as u64)?;
        let model = match &mut self.model {
            Some(model) => model,
            model_slot => {
                model_slot.insert(Z3Model::from_solver(self.z3_context.clone(), self.solver)?)
            }
        };
        requested_terms.iter().map(|&term| model.get_value(terms, term)).collect()
    }

    fn get_unsat_core(&mut self) -> SolveResult<Vec<Term>> {
        let z3_context = &self.z3_context;
        let core =
            z3_context.check_result(call_z3!(z3_context, Z3_solver_get_unsat_core(self.solver)))?;
        call_z3!(z3_context, Z3_ast_vector_inc_ref(core));
        let assumptions_by_literal: FxHashMap<Z3_ast, Term> =
            self.assumptions.iter().copied().collect();
        let get_assumption = |index| {
            assumptions_by_literal
                .get(&call_z3!(z3_context, Z3_ast_vector_get(core, index))?)
                .copied()
        };
        let core_assumptions =
            (0..call_z3!(z3_context, Z3_ast_vector_size(core))).map(get_assumption).collect();
        call_z3!(z3_context, Z3_ast_vector_dec_ref(core));
        z3_context.check_result(core_assumptions)
    }
}

impl Drop for Z3Solver {
    fn drop(&mut self) {
        call_z3!(self.z3_context, Z3_solver_dec_ref(self.solver));
    }
}
