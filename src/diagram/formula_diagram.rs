//! The substitution diagram of an arbitrary formula, for traversal through the library API. Every
//! variable is treated as a next-state variable, so no level is skipped.

use super::edge_strategy::EdgeStrategy;
use super::levels::{Level, LevelTable};
use super::relation::{FormulaNode, RelationEdge, RelationId};
use super::relation_store::RelationStore;
use super::state_variables::StateVariables;
use super::transition_system::Event;
use crate::error::SolveResult;
use crate::mdd::{MddStore, Node};
use crate::options::Merge;
use crate::smt::Context;
use crate::term::{Sort, Term};

pub struct FormulaDiagram {
    relations: RelationStore,
    /// Stays empty, because a formula without current-state variables needs no lookahead.
    store: MddStore,
    pub root: RelationId,
    /// The variables that replace the caller's variables in the node formulas.
    pub variables: Vec<Term>,
}

impl FormulaDiagram {
    /// Creates the diagram of `formula` with `variables[0]` at the top level. Variables that are
    /// not in `variables` are existentially quantified.
    pub fn new(
        cx: &mut Context,
        variables: &[Term],
        formula: Term,
        merge_mode: Merge,
    ) -> SolveResult<FormulaDiagram> {
        let sorts: Vec<Sort> =
            variables.iter().map(|&variable| cx.terms.get_sort(variable)).collect();
        let state_variables = StateVariables::new(&mut cx.terms, &sorts);
        let variable_order: Vec<usize> = (0..sorts.len()).rev().collect();
        let next_variables: Vec<Term> =
            state_variables.variables.iter().map(|variable| variable.next).collect();
        let level_table = LevelTable::new(state_variables, &variable_order);
        let mut relations = RelationStore::new(level_table, merge_mode, false);
        let formula = cx.terms.substitute_variables(formula, variables, &next_variables);
        let event = Event { written_variables: variable_order, ..Event::from_guard(formula) };
        let root = relations.build_event_relation(cx, &event)?;
        Ok(FormulaDiagram {
            relations,
            store: MddStore::default(),
            root,
            variables: next_variables,
        })
    }

    /// Returns the index of the variable of `node`, or `None` for a terminal.
    pub fn get_variable_index(&self, node: RelationId) -> Option<usize> {
        let level = self.relations.get_level(node).index();
        (level > 0).then(|| self.variables.len() - level)
    }

    pub fn get_formula(&self, node: RelationId) -> Term {
        if node == RelationId::EMPTY {
            Term::FALSE
        } else {
            self.relations.nodes.get_formula_node(node).term
        }
    }

    /// Returns each value of `node` with its child, except where the child is syntactically false.
    /// The value `None` is a wildcard.
    pub fn compute_edges(
        &mut self,
        cx: &mut Context,
        node: RelationId,
    ) -> SolveResult<Vec<(Option<Term>, RelationId)>> {
        let level = self.relations.get_level(node);
        if level == Level::TERMINAL {
            return Ok(Vec::new());
        }
        let write_edges =
            self.relations.compute_write_edges(cx, &mut self.store, node, Node::UNIT)?;
        let decode_edge = |edge: &RelationEdge| {
            (self.relations.level_table.get_label_value(level, edge.target_label), edge.child)
        };
        Ok(write_edges.edges.iter().map(decode_edge).collect())
    }

    /// Returns the child of the non-terminal `node` for `value`, even if `node` has infinitely many
    /// edges.
    pub fn compute_child(
        &mut self,
        cx: &mut Context,
        node: RelationId,
        value: Term,
    ) -> SolveResult<RelationId> {
        let (strategy, mut factory) = self.relations.borrow_components();
        let FormulaNode { mut term, write_list, .. } = factory.nodes.get_formula_node(node);
        let write = factory.nodes.get_first_write(write_list);
        let next = factory.level_table.get_state_variable(write.level).next;
        if factory.is_top_variable(&cx.terms, term, next) {
            term = factory.compute_cofactor(cx, term, next, value)?;
        }
        strategy.make_node(cx, &mut factory, term, write.tail)
    }
}
