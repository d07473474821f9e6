//! Decides satisfiability with the whole portfolio, then applies `--shortest` and `--validate`.

use super::encodings::SymbolicRunner;
use super::portfolio::run_with_watchdog;
use super::preprocess_cache::PreprocessCache;
use super::query::Query;
use super::schedule::EngineConfig;
use super::solution::{CheckedModel, Solution};
use crate::check::{validate_derivation, validate_model};
use crate::engine::diagram;
use crate::engine::lemma_sharing::SharedLemmaStore;
use crate::error::SolveResult;
use crate::options::View;
use crate::smt::Context;
use crate::transform;

impl Query {
    /// Returns the checked solution of the first engine that finds one.
    pub fn solve_system(&self) -> SolveResult<Solution> {
        let mut solution = self.run_full_portfolio()?;
        if self.config.requires_shortest && matches!(solution, Solution::Unsat(..)) {
            solution = self.find_shortest_derivation()?;
        }
        if self.config.validates_witness {
            self.validate_solution(&solution)?;
        }
        Ok(solution)
    }

    fn run_full_portfolio(&self) -> SolveResult<Solution> {
        let lemma_store = SharedLemmaStore::default();
        let preprocess_cache = PreprocessCache::default();
        self.run_engines(transform::simplify_system, move |cx, query, input, engine_config| {
            let (transformed, certificate) = match engine_config {
                EngineConfig::Diagram(variant) => {
                    let certificate =
                        diagram::solve_system(cx, &input.system, &query.config, variant)?;
                    (input, certificate)
                }
                EngineConfig::Symbolic(view, engine, solve_fn) => {
                    let runner = SymbolicRunner {
                        query,
                        lemma_store: &lemma_store,
                        preprocess_cache: &preprocess_cache,
                        engine,
                        solve_fn,
                    };
                    if view != View::Plain {
                        return runner.solve_encoded(cx, view, input);
                    }
                    runner.solve_unencoded(cx, input)?
                }
            };
            let budget = cx.budget.clone();
            budget.set_scheduling_penalty(0);
            budget.measure_time("check-microseconds", || {
                query.check_certificate(cx, &transformed, certificate)
            })
        })
    }

    /// Checks the witness of `solution` against the original clauses with a solver process.
    fn validate_solution(&self, solution: &Solution) -> SolveResult<()> {
        log::info!("validating the witness with an external solver");
        let system = self.problem.system.clone();
        let query = Query {
            backend: self.backend.to_pipe_backend(),
            ..self.with_shared_budget(self.shared_budget.create_successor())
        };
        match solution {
            Solution::Sat(pending) => match &pending.model {
                // That the catamorphism axioms are satisfiable takes induction, so they are assumed.
                CheckedModel::WithCatamorphisms(model, _) => {
                    let system = pending.transformed_system.system.clone();
                    let model = model.clone();
                    query.with_model(pending, move |cx, _| validate_model(cx, &system, &model))
                }
                _ => {
                    query.with_model(pending, move |cx, model| validate_model(cx, &system, &model))
                }
            },
            Solution::Unsat(terms, derivation) => {
                let terms = terms.clone();
                let derivation = derivation.clone();
                run_with_watchdog(&query.shared_budget, move |budget| {
                    let mut cx = Context::new(*terms, budget, query.backend);
                    validate_derivation(&mut cx, &system, &derivation)
                })
            }
        }
    }
}
