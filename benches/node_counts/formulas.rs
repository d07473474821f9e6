//! Random transition formulas, and the node counts of their substitution diagrams.

use std::collections::HashMap;

use fastrand::Rng;
use sathorn::{Diagram, Merge, Node, Sort};

pub struct Formula {
    /// The state variables, each followed by its next-state copy.
    variables: Vec<(String, Sort)>,
    text: String,
}

/// Counts of the non-terminal nodes that have a path to `true`, in a diagram that skips no level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeCounts {
    /// The count before reduction, which depends on the `Merge` mode.
    pub merged: usize,
    /// The count after nodes with identical edges are merged.
    pub canonical: usize,
}

impl Formula {
    /// Returns a formula of depth 3 to 6 over 3 to 6 state variables, each Boolean or in `0..=7`.
    pub fn from_seed(seed: u64) -> Formula {
        let rng = &mut Rng::with_seed(seed);
        let mut formula = Formula { variables: Vec::new(), text: String::new() };
        for index in 0..rng.usize(3..=6) {
            let sort = if rng.bool() { Sort::Bool } else { Sort::Int };
            formula.variables.extend(
                [format!("x{index}"), format!("x{index}.next")].map(|name| (name, sort.clone())),
            );
        }
        let bounds: String = formula
            .iter_names_of_sort(&Sort::Int)
            .map(|name| format!("(<= 0 {name} 7) "))
            .collect();
        let depth = rng.u8(3..=6);
        formula.text = format!("(and {bounds}{})", formula.generate_formula(rng, depth, true));
        formula
    }

    fn iter_names_of_sort(&self, sort: &Sort) -> impl Iterator<Item = &String> {
        self.variables
            .iter()
            .filter(move |(_, variable_sort)| variable_sort == sort)
            .map(|(name, _)| name)
    }

    /// Returns a formula of exactly `depth` if `is_deepest`, and otherwise of a random depth up to
    /// `depth`. A comparison has depth 2.
    fn generate_formula(&self, rng: &mut Rng, depth: u8, is_deepest: bool) -> String {
        let depth = if is_deepest { depth } else { rng.u8(1..=depth) };
        let choose_variable = |rng: &mut Rng, sort| {
            rng.choice(self.iter_names_of_sort(sort).collect::<Vec<_>>()).cloned()
        };
        if depth > 2 {
            let (operator, arity) =
                [("and", 2), ("or", 2), ("=>", 2), ("=", 2), ("not", 1), ("ite", 3)]
                    [rng.usize(..6)];
            let deepest_index = rng.usize(..arity);
            let operands: Vec<String> = (0..arity)
                .map(|index| self.generate_formula(rng, depth - 1, index == deepest_index))
                .collect();
            return format!("({operator} {})", operands.join(" "));
        }
        match (
            choose_variable(rng, &Sort::Bool),
            choose_variable(rng, &Sort::Int),
            choose_variable(rng, &Sort::Int),
        ) {
            (Some(boolean_variable), None, _) => boolean_variable,
            (Some(boolean_variable), ..) if depth == 1 => boolean_variable,
            (_, left, right) => {
                let (left, right, constant) = (
                    left.expect("an Int variable exists"),
                    right.expect("an Int variable exists"),
                    rng.u8(..8),
                );
                let relation = ["=", "distinct", "<", "<=", ">", ">="][rng.usize(..6)];
                match rng.u8(..4) {
                    0 => format!("({relation} {left} {constant})"),
                    1 => format!("({relation} {left} {right})"),
                    2 => format!("({relation} {left} (+ {right} {constant}))"),
                    _ => format!(
                        "({relation} (+ {left} (* {} {right})) {})",
                        rng.u8(1..=2),
                        2 * constant
                    ),
                }
            }
        }
    }

    /// Returns the complete diagram of the formula under the merge mode `merge`.
    pub fn unfold_diagram(&self, merge: Merge) -> UnfoldedDiagram {
        let variables: Vec<(&str, Sort)> =
            self.variables.iter().map(|(name, sort)| (name.as_str(), sort.clone())).collect();
        let mut diagram = Diagram::new(&variables, &self.text, merge)
            .expect("the generated formula is well-formed");
        let mut edges = HashMap::new();
        let mut worklist = vec![diagram.root()];
        while let Some(node) = worklist.pop() {
            edges.entry(node).or_insert_with(|| {
                let node_edges = diagram.edges(node).expect("each variable has a finite domain");
                worklist.extend(node_edges.iter().map(|&(_, child)| child));
                node_edges
            });
        }
        UnfoldedDiagram { root: diagram.root(), edges }
    }
}

/// A substitution diagram in which the edges of every node have been computed.
pub struct UnfoldedDiagram {
    root: Node,
    edges: HashMap<Node, Vec<(Option<String>, Node)>>,
}

/// Maps each distinct edge list to the ID of its equivalence class. ID 0 is the terminal `true`.
type ClassTable<'u> = HashMap<Vec<(&'u Option<String>, usize)>, usize>;

impl UnfoldedDiagram {
    /// Returns the node counts before and after a bottom-up reduction of the diagram.
    pub fn count_nodes(&self) -> NodeCounts {
        let mut classes = ClassTable::new();
        let mut class_by_node = HashMap::new();
        self.classify_node(self.root, &mut classes, &mut class_by_node);
        NodeCounts { merged: class_by_node.values().flatten().count(), canonical: classes.len() }
    }

    /// Returns the ID of the equivalence class of `node`, or `None` if it has no path to `true`.
    fn classify_node<'u>(
        &'u self,
        node: Node,
        classes: &mut ClassTable<'u>,
        class_by_node: &mut HashMap<Node, Option<usize>>,
    ) -> Option<usize> {
        if node == Node::TRUE {
            return Some(0);
        } else if let Some(&cached_class) = class_by_node.get(&node) {
            return cached_class;
        }
        let edges = self.edges[&node].iter();
        let mut edges: Vec<_> = edges
            .filter_map(|(value, child)| {
                Some((value, self.classify_node(*child, classes, class_by_node)?))
            })
            .collect();
        edges.sort_unstable();
        let next_class = classes.len() + 1;
        let class = (!edges.is_empty()).then(|| *classes.entry(edges).or_insert(next_class));
        class_by_node.insert(node, class);
        class
    }
}
