//! Recording and replay of SMT queries, for the `query_replay` benchmark.

use super::error::Error;
use super::system::System;
use crate::dispatch::RecordedQueries;
use crate::options::SolverConfig;

/// The SMT queries that one engine made on one system.
pub struct QueryLog(RecordedQueries);

impl QueryLog {
    /// Returns the queries that `config.engine` makes until it terminates or reaches a limit.
    ///
    /// # Errors
    /// If `config.engine` is not a symbolic engine that supports `system`, or preprocessing
    /// reaches a limit.
    pub fn record_queries(system: &System, config: &SolverConfig) -> Result<QueryLog, Error> {
        RecordedQueries::record_queries(
            &system.problem.terms,
            system.problem.system.clone(),
            config,
        )
        .map(QueryLog)
        .map_err(Error::from_solve_error)
    }

    /// Returns the number of `check-sat` calls.
    pub fn count_checks(&self) -> usize {
        self.0.query_log.count_checks()
    }

    /// Sends the queries to `config.backend`.
    ///
    /// # Errors
    /// If a verdict differs from the log or is unknown, or the replay reaches a limit.
    pub fn replay_queries(&self, config: &SolverConfig) -> Result<(), Error> {
        self.0.replay_queries(config).map_err(Error::from_solve_error)
    }
}
