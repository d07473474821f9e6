//! A Graphviz DOT writer. It limits the node count, edge count and label size to bound layout time.

use std::fmt::Write;

use rustc_hash::FxHashSet;

const MAX_NODES: usize = 200;
const MAX_EDGES: usize = 600;
const MAX_LINE_LENGTH: usize = 44;
const MAX_LABEL_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStyle {
    Normal,
    /// An initial or accepting node.
    Success,
    /// An error or rejecting node.
    Failure,
    /// An auxiliary node, drawn with less emphasis.
    Secondary,
}

/// A directed graph. The caller assigns the node ids. Labels are arbitrary text and are escaped.
#[derive(Default)]
pub struct DotGraph {
    statements: String,
    node_ids: FxHashSet<usize>,
    edges: Vec<(usize, usize, String)>,
    caption_lines: Vec<String>,
    is_truncated: bool,
}

impl DotGraph {
    /// Adds the node `id`. Returns false if it already exists or the graph has `MAX_NODES` nodes.
    pub fn add_node(&mut self, id: usize, label: &str, style: NodeStyle) -> bool {
        if self.node_ids.contains(&id) {
            return false;
        } else if self.node_ids.len() == MAX_NODES {
            self.is_truncated = true;
            return false;
        }
        let attributes = match style {
            NodeStyle::Normal => "",
            NodeStyle::Success => ", fillcolor=\"#d9f0d3\"",
            NodeStyle::Failure => ", fillcolor=\"#f8d0cc\"",
            NodeStyle::Secondary => ", fillcolor=white, color=gray60, fontsize=10",
        };
        _ = writeln!(self.statements, "  n{id} [label={}{attributes}];", quote_label(label));
        self.node_ids.insert(id)
    }

    /// Adds the existing node `id` to the group of nodes that are laid out in a straight line.
    pub fn align_node(&mut self, id: usize) {
        _ = writeln!(self.statements, "  n{id} [group=line];");
    }

    /// Adds an edge. Its endpoints may be added later; a missing endpoint is drawn as the
    /// placeholder node for the truncated part of the graph.
    pub fn add_edge(&mut self, source: usize, target: usize, label: &str) {
        if self.edges.len() < MAX_EDGES {
            self.edges.push((source, target, label.into()));
        } else {
            self.is_truncated = true;
        }
    }

    /// Adds a line to the caption.
    pub fn add_caption(&mut self, text: &str) {
        self.caption_lines.push(text.into());
    }

    /// Returns the DOT source, without a trailing newline.
    pub fn into_string(mut self) -> String {
        let mut has_placeholder = false;
        let mut written_lines = FxHashSet::default();
        for (source, target, label) in &self.edges {
            let [source, target] =
                [source, target].map(|id| self.node_ids.contains(id).then(|| format!("n{id}")));
            has_placeholder |= source.is_some() != target.is_some();
            let line = match (source, target) {
                (Some(source), Some(target)) => {
                    format!("{source} -> {target} [label={}]", quote_label(label))
                }
                (Some(source), None) => format!("{source} -> rest [style=dashed]"),
                (None, Some(target)) => format!("rest -> {target} [style=dashed]"),
                (None, None) => continue,
            };
            if written_lines.insert(line.clone()) {
                _ = writeln!(self.statements, "  {line};");
            }
        }
        if has_placeholder {
            self.statements += "  rest [label=\"…\", shape=plaintext, style=\"\"];\n";
        }
        if self.is_truncated {
            self.add_caption(&format!("Truncated at {MAX_NODES} nodes or {MAX_EDGES} edges."));
        }
        format!(
            "digraph {{\n  graph [fontname=Helvetica, fontsize=11, ranksep=0.35, label={}];\n  \
             node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", \
             fillcolor=\"#e8eef7\", height=0.3];\n  \
             edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n{}}}",
            quote_label(&self.caption_lines.join("\n")),
            self.statements
        )
    }
}

/// Returns `text` as a DOT string literal, wrapped and truncated to `MAX_LABEL_LINES` lines.
fn quote_label(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().flat_map(wrap_line).take(MAX_LABEL_LINES + 1).collect();
    if let Some(overflow_line) = lines.get_mut(MAX_LABEL_LINES) {
        *overflow_line = "…";
    }
    // Graphviz decodes HTML entities even in non-HTML labels.
    let escape_line = |line: &str| {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        line.replace(char::is_control, " ")
    };
    format!("\"{}\"", lines.into_iter().map(escape_line).collect::<Vec<_>>().join("\\n"))
}

/// Splits `remaining` into lines of at most `MAX_LINE_LENGTH` characters, preferably after a comma,
/// otherwise at a space, otherwise at the limit.
fn wrap_line(mut remaining: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end =
            remaining.char_indices().nth(MAX_LINE_LENGTH).map_or(remaining.len(), |(limit, _)| {
                let prefix = &remaining[..limit];
                prefix
                    .rfind(", ")
                    .or(prefix.rfind(' '))
                    .map_or(limit, |separator_index| separator_index + 1)
            });
        let (line, suffix) = remaining.split_at(end);
        remaining = suffix.trim_start();
        (end > 0).then_some(line.trim_end())
    })
}
