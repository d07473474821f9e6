//! The substitution diagram of a formula.

use super::error::Error;
use super::sort::{Sort, bind_sorted_variables};
use crate::chc::skolemize_existentials;
use crate::diagram::{FormulaDiagram, RelationId};
use crate::limits::{Budget, SharedBudget};
use crate::options::{Merge, SolverConfig};
use crate::smt::{Backend, Context};
use crate::syntax::{Declarations, TextElaborator};
use crate::term::{NamingScheme, QuotedSymbol, Term, TermPrinter, TermStore};

/// A decision diagram whose nodes are formulas. Each variable has a level, and the edge for a value
/// leads to the formula with that value substituted. Edges are computed lazily.
///
/// ```
/// use sathorn::{Diagram, Merge, Node, Sort};
///
/// let variables = [("x", Sort::Int), ("y", Sort::Int)];
/// let mut diagram = Diagram::new(&variables, "(= y (+ x 1))", Merge::Syntactic)?;
/// // The root has an edge for every integer, and `child` computes a single one.
/// let child = diagram.child(diagram.root(), "41")?;
/// assert_eq!(diagram.formula(child), "(= y 42)");
/// assert_eq!(diagram.edges(child)?, [(Some("42".into()), Node::TRUE)]);
/// # Ok::<(), sathorn::Error>(())
/// ```
pub struct Diagram {
    cx: Context,
    diagram: FormulaDiagram,
    variable_names: Vec<String>,
}

/// A node of one [`Diagram`]. A node other than [`Node::FALSE`] may still have no path to
/// [`Node::TRUE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(RelationId);

impl Node {
    /// The formula `false`, at any level.
    pub const FALSE: Node = Node(RelationId::EMPTY);
    /// The formula `true`, below the last level.
    pub const TRUE: Node = Node(RelationId::IDENTITY);
}

impl Diagram {
    /// Returns the diagram of `formula`, whose nodes are merged as `merge` specifies. The first of
    /// `variables` is the top level, and no path skips a level.
    ///
    /// # Errors
    /// [`Error::Part`] if `formula` is malformed or ill-sorted; [`Error::SmtSolver`] if semantic
    /// merging has no solver.
    pub fn new(variables: &[(&str, Sort)], formula: &str, merge: Merge) -> Result<Diagram, Error> {
        let convert_error = |error| Error::from_script_error("formula", error);
        let mut terms = TermStore::default();
        let mut elaborator = TextElaborator::new(&mut terms, Declarations::default());
        let level_variables =
            bind_sorted_variables(&mut elaborator, variables).map_err(convert_error)?;
        let formula = elaborator.elaborate_formula(formula).map_err(convert_error)?;
        let formula = skolemize_existentials(&mut terms, formula, &mut Vec::new());
        let budget = Budget::new(SharedBudget::new(SolverConfig::default().create_limits()));
        let mut cx = Context::new(terms, budget, Backend::default());
        let diagram = FormulaDiagram::new(&mut cx, &level_variables, formula, merge)
            .map_err(Error::from_solve_error)?;
        let variable_names = variables.iter().map(|(name, _)| name.to_string()).collect();
        Ok(Diagram { cx, diagram, variable_names })
    }

    /// Returns the node of the whole formula.
    pub fn root(&self) -> Node {
        Node(self.diagram.root)
    }

    /// Returns the variable that the edges of `node` assign, or `None` if `node` is a terminal.
    pub fn variable(&self, node: Node) -> Option<&str> {
        Some(&self.variable_names[self.diagram.get_variable_index(node.0)?])
    }

    /// Returns the normalized formula of `node`, in SMT-LIB syntax.
    pub fn formula(&self, node: Node) -> String {
        let mut printer = TermPrinter::new(&self.cx.terms, NamingScheme::User);
        for (&variable, name) in self.diagram.variables.iter().zip(&self.variable_names) {
            printer.set_variable_name(variable, QuotedSymbol(name).to_string());
        }
        printer.format_term(self.diagram.get_formula(node.0))
    }

    /// Returns the value and the child of each edge of `node` that does not lead to
    /// [`Node::FALSE`]. The value `None` represents all values of a large sort.
    ///
    /// # Errors
    /// [`Error::GaveUp`] or [`Error::SmtSolver`] if there are too many edges to enumerate.
    pub fn edges(&mut self, node: Node) -> Result<Vec<(Option<String>, Node)>, Error> {
        let edges =
            self.diagram.compute_edges(&mut self.cx, node.0).map_err(Error::from_solve_error)?;
        let mut printer = TermPrinter::new(&self.cx.terms, NamingScheme::User);
        Ok(edges
            .into_iter()
            .map(|(value, child)| (value.map(|value| printer.format_term(value)), Node(child)))
            .collect())
    }

    /// Returns the node that results from substituting the constant `value` for the variable of
    /// `node`. For a terminal, returns `node`.
    ///
    /// # Errors
    /// [`Error::Part`] if `value` is not a constant of the variable's sort.
    pub fn child(&mut self, node: Node, value: &str) -> Result<Node, Error> {
        let Some(index) = self.diagram.get_variable_index(node.0) else { return Ok(node) };
        let variable = self.diagram.variables[index];
        let Some(constant) = parse_value(&mut self.cx.terms, variable, value) else {
            return Err(Error::Part {
                part: self.variable_names[index].clone(),
                cause: format!("'{value}' is not a constant of its sort"),
            });
        };
        let child = self.diagram.compute_child(&mut self.cx, node.0, constant);
        child.map(Node).map_err(Error::from_solve_error)
    }
}

/// Returns the constant that `text` denotes, if it has the sort of `variable`.
fn parse_value(terms: &mut TermStore, variable: Term, text: &str) -> Option<Term> {
    let term = TextElaborator::new(terms, Declarations::default()).elaborate_term(text).ok()?;
    (terms.is_value(term) && terms.get_sort(term) == terms.get_sort(variable)).then_some(term)
}
