//! Settings that select what a check prints.

/// The graph that `--dot` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphKind {
    /// The unfolded part of the transition relation's substitution diagrams.
    Relation,
    /// The decision diagram of the reachable states.
    States,
    /// The predicate dependency graph.
    Clauses,
    /// The counterexample.
    Trace,
}

/// What each check prints, in addition to its verdict or in its place.
#[derive(Clone, Debug, Default)]
pub struct OutputOptions {
    /// `--model`: the model after `sat`.
    pub prints_model: bool,
    /// `--proof`: the proof after `unsat`.
    pub prints_proof: bool,
    /// `--trace`: the counterexample table after `unsat`.
    pub prints_trace: bool,
    /// `--json`: one JSON object with the verdict, the witness and the statistics.
    pub prints_json: bool,
    /// `--count`: each predicate's number of reachable facts.
    pub prints_counts: bool,
    /// `--stats`: statistics on standard error.
    pub prints_statistics: bool,
    /// `--dot`: a Graphviz graph.
    pub dot_graph: Option<GraphKind>,
    /// If set, standard error shows diagnostics under this input name, the progress line, and the
    /// reason for each `unknown`.
    pub diagnostic_input_name: Option<String>,
}

impl OutputOptions {
    /// Returns whether a check responds with one JSON or DOT document that contains its verdict.
    pub(crate) fn is_document_requested(&self) -> bool {
        self.prints_json || self.dot_graph.is_some()
    }

    /// Returns whether a counterexample is printed as a trace, in any format.
    pub(crate) fn is_trace_requested(&self) -> bool {
        self.prints_trace || self.is_document_requested()
    }
}
