//! The output formats of a check: plain text, or one JSON or DOT document.

use super::response_writer::ResponseWriter;
use super::statistics::CheckStatistics;
use crate::diagram::FactCount;
use crate::error::{SolveError, SolveResult};
use crate::options::{GraphKind, Options};
use crate::report::{
    Definition, DotGraph, JsonReport, NodeStyle, Trace, label_predicates, render_trace_graph,
};
use crate::term::{FunctionId, QuotedSymbol, TermStore};

/// The witness of a verdict, if the output options request it.
pub enum WitnessReport {
    None,
    Model(Vec<Definition>),
    Trace(Trace),
}

/// Writes the verdict `unknown` with `reason`, in the format that `options` select.
pub fn write_unknown_result(
    writer: &mut ResponseWriter,
    options: &Options,
    statistics: &CheckStatistics,
    reason: &SolveError,
) {
    if options.output.is_document_requested() {
        writer.write_response(format_document(options, statistics, "unknown", Err(reason.clone())));
    } else {
        writer.write_unknown(reason);
    }
}

/// Returns the JSON or DOT document for `verdict`, with `witness` or the reason why there is none.
pub fn format_document(
    options: &Options,
    statistics: &CheckStatistics,
    verdict: &'static str,
    witness: SolveResult<WitnessReport>,
) -> String {
    let mut report = JsonReport { verdict: Some(verdict), ..create_report(statistics) };
    match witness {
        Ok(WitnessReport::None) => {}
        Ok(WitnessReport::Model(model)) => report.model = Some(model),
        Ok(WitnessReport::Trace(trace)) => report.trace = Some(trace),
        Err(reason) => report.reason = Some(reason.to_string()),
    }
    match (options.output.dot_graph, &report.trace) {
        (None, _) => report.to_json(),
        (Some(GraphKind::Trace), Some(trace)) => render_trace_graph(trace),
        (Some(_), _) => {
            let mut graph = DotGraph::default();
            graph.add_node(0, verdict, NodeStyle::Normal);
            graph.add_caption(report.reason.as_deref().unwrap_or("There is no trace."));
            graph.into_string()
        }
    }
}

/// Returns the output of `--count` for the `counts` of the predicates.
pub fn format_fact_counts(
    options: &Options,
    statistics: &CheckStatistics,
    terms: &TermStore,
    counts: Vec<(FunctionId, FactCount)>,
) -> String {
    if options.output.prints_json {
        let counts = label_predicates(terms, counts, str::to_owned);
        let counts = counts.into_iter().map(|(label, count)| (label, count.to_string()));
        let report =
            JsonReport { fact_counts: Some(counts.collect()), ..create_report(statistics) };
        return report.to_json();
    }
    let counts = label_predicates(terms, counts, |name| QuotedSymbol(name).to_string());
    let lines: Vec<String> =
        counts.iter().map(|(label, count)| format!("({label} {count})")).collect();
    lines.join("\n")
}

fn create_report(statistics: &CheckStatistics) -> JsonReport {
    JsonReport { statistics: statistics.counters.clone(), ..JsonReport::default() }
}
