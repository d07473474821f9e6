//! The concrete edge strategy, which enumerates the exact next values at a level.
//!
//! The first of these rules that applies is used:
//! 1. The next-state variable is unconstrained, or Boolean.
//! 2. Value-set analysis of definitions, cases and bounds yields few candidates.
//! 3. The domain of the level is frozen.
//! 4. The formula splits into cases.
//! 5. A solver enumerates the values.
//!
//! If the value depends on a lower level, as in `x' = y`, the candidates are read from the operand
//! set of the relational product. This is called lookahead.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::domain_simplify::DomainSimplifier;
use super::edge_strategy::{EdgeStrategy, WriteEdges};
use super::levels::{ANY_VALUE, Level, LevelTable};
use super::node_factory::NodeFactory;
use super::relation::{
    FormulaNode, RelationEdge, RelationEdges, RelationId, WriteListEntry, WriteListId,
};
use super::state_variables::VariableRole;
use crate::error::{BackendError, SolveError, SolveResult, UnknownReason};
use crate::limits::Budget;
use crate::mdd::{MddStore, Node};
use crate::rational::Rational;
use crate::smt::{Context, Solver, ValueSet, ValueSetAnalysis};
use crate::stack::ensure_stack;
use crate::term::{Sort, Term, TermStore};

const DEFAULT_MAX_ENUMERATED_SORT_SIZE: u64 = 16;
/// With more candidates than this, case splitting and the solver are tried first.
const MAX_DIRECT_CANDIDATES: usize = 1 << 12;
/// A search that needs a solver for its edges is rarely faster than the SMT-based engines.
const SOLVER_SCHEDULING_PENALTY: u32 = 8;
const MAX_SOLVER_VALUES: usize = 1 << 10;

/// The projections of a set onto the lookahead levels of a node.
type Projections = SmallVec<[Node; 4]>;

pub struct ConcreteStrategy {
    /// An unconstrained variable gets one edge per value if its sort has at most this many values,
    /// and otherwise one edge to [`ANY_VALUE`].
    pub max_enumerated_sort_size: u64,
    domain_simplifier: DomainSimplifier,
    /// Whether some node has required solver enumeration.
    has_used_solver: bool,
    /// The lower levels on which the next values of a node have depended so far.
    lookahead_levels: FxHashMap<RelationId, Vec<Level>>,
    /// The edges of the nodes without lookahead.
    fixed_edges: FxHashMap<RelationId, RelationEdges>,
    /// The edges of the nodes with lookahead.
    pub(super) edges_by_projection: FxHashMap<(RelationId, Projections), RelationEdges>,
}

impl Default for ConcreteStrategy {
    fn default() -> ConcreteStrategy {
        ConcreteStrategy {
            max_enumerated_sort_size: DEFAULT_MAX_ENUMERATED_SORT_SIZE,
            domain_simplifier: DomainSimplifier::default(),
            has_used_solver: false,
            lookahead_levels: FxHashMap::default(),
            fixed_edges: FxHashMap::default(),
            edges_by_projection: FxHashMap::default(),
        }
    }
}

impl EdgeStrategy for ConcreteStrategy {
    const REFINES_ANY_VALUE: bool = true;

    fn make_node(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        term: Term,
        write_list: WriteListId,
    ) -> SolveResult<RelationId> {
        factory.intern_formula(cx, term, write_list, |cx, factory, term| {
            factory.normalize_formula(cx, term, 1, |cx, term| {
                Ok(self.domain_simplifier.simplify_formula(&mut cx.terms, term))
            })
        })
    }

    fn compute_write_edges(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        store: &mut MddStore,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges> {
        if let Some(edges) = self.fixed_edges.get(&writer) {
            return Ok(WriteEdges { edges: edges.clone(), depends_on_child_set: false });
        }
        let FormulaNode { term, write_list, .. } = factory.nodes.get_formula_node(writer);
        let writer_level = factory.nodes.get_level(writer);
        let write = factory.nodes.get_first_write(write_list);
        debug_assert_eq!(write.level, writer_level, "{writer:?} must write its level");
        let mut lookahead = Lookahead { store, child_set, writer_level, read_levels: Vec::new() };
        if let Some(levels) = self.lookahead_levels.get(&writer) {
            let projections = lookahead.project_onto_levels(&cx.budget, levels)?;
            if let Some(edges) = self.edges_by_projection.get(&(writer, projections)) {
                return Ok(WriteEdges { edges: edges.clone(), depends_on_child_set: true });
            }
            lookahead.read_levels.clone_from(levels);
        }
        let mut edges = Vec::new();
        self.append_write_edges(cx, factory, &mut lookahead, term, write, &mut edges)?;
        edges.retain(|edge| edge.child != RelationId::EMPTY);
        edges.sort_unstable();
        edges.dedup();
        let edges = RelationEdges::from(edges);
        let levels = std::mem::take(&mut lookahead.read_levels);
        if levels.is_empty() {
            self.fixed_edges.insert(writer, edges.clone());
            return Ok(WriteEdges { edges, depends_on_child_set: false });
        }
        let projections = lookahead.project_onto_levels(&cx.budget, &levels)?;
        self.edges_by_projection.insert((writer, projections), edges.clone());
        self.lookahead_levels.insert(writer, levels);
        Ok(WriteEdges { edges, depends_on_child_set: true })
    }

    fn is_write_only_level(&self, _level: Level) -> bool {
        false
    }

    fn get_symbolic_value(&self, _variable_index: usize) -> Option<Term> {
        None
    }

    fn get_scheduling_penalty(&self) -> u32 {
        if self.has_used_solver { SOLVER_SCHEDULING_PENALTY } else { 1 }
    }

    fn clear_set_caches(&mut self) {
        self.edges_by_projection.clear();
    }
}

impl ConcreteStrategy {
    /// Appends to `edges` one edge for each candidate next value of `term` at `write.level`.
    fn append_write_edges(
        &mut self,
        cx: &mut Context,
        factory: &mut NodeFactory,
        lookahead: &mut Lookahead,
        term: Term,
        write: WriteListEntry,
        edges: &mut Vec<RelationEdge>,
    ) -> SolveResult<()> {
        let WriteListEntry { level, is_erasure, tail } = write;
        let next = factory.level_table.get_state_variable(level).next;
        let sort = cx.terms.get_sort(next);
        let is_unconstrained = !factory.is_top_variable(&cx.terms, term, next);
        let enumerates_sort = if is_unconstrained { !is_erasure } else { sort == Sort::BOOL };
        let sort_values = if enumerates_sort {
            cx.terms.enumerate_values(sort, self.max_enumerated_sort_size)
        } else {
            None
        };
        let candidates = match sort_values {
            Some(values) => values.into(),
            None if is_unconstrained => {
                let child = self.make_node(cx, factory, term, tail)?;
                edges.push(RelationEdge { target_label: ANY_VALUE, child });
                return Ok(());
            }
            None => {
                let value_set = lookahead.compute_value_set(cx, factory.level_table, term, next)?;
                let frozen_values = factory.level_table.get_frozen_values(level);
                let max_count = frozen_values.map_or(MAX_DIRECT_CANDIDATES, <[Term]>::len);
                if let Some(values) = value_set
                    .enumerate_values(&mut cx.terms, sort, max_count)
                    .or_else(|| frozen_values.map(Rc::from))
                {
                    values
                } else if let Some(cases) = cx
                    .terms
                    .split_on_cases(term, |terms, conjunct| terms.contains_subterm(conjunct, next))
                {
                    for case in cases {
                        let state_variables = &factory.level_table.state_variables;
                        let (case, _) = cx.terms.eliminate_defined_variables(case, |variable| {
                            state_variables.get_role(variable) == VariableRole::Local
                        });
                        ensure_stack(|| {
                            self.append_write_edges(cx, factory, lookahead, case, write, edges)
                        })?;
                    }
                    return Ok(());
                } else {
                    let levels = &factory.level_table;
                    match self.enumerate_values_with_solver(cx, levels, lookahead, term, next) {
                        Err(error @ (SolveError::Incomplete(_) | SolveError::Backend(_))) => {
                            value_set
                                .enumerate_values(&mut cx.terms, sort, usize::MAX)
                                .ok_or(error)?
                        }
                        result => result?,
                    }
                }
            }
        };
        for &value in candidates.iter() {
            let cofactor = factory.compute_cofactor(cx, term, next, value)?;
            if cofactor != Term::FALSE {
                let child = self.make_node(cx, factory, cofactor, tail)?;
                let target_label = factory.level_table.intern_value(level, value);
                edges.push(RelationEdge { target_label, child });
            }
        }
        Ok(())
    }

    /// Returns the values of `next` in the models of `term`, with the current-state variables
    /// restricted to their values in the child set.
    fn enumerate_values_with_solver(
        &mut self,
        cx: &mut Context,
        levels: &LevelTable,
        lookahead: &mut Lookahead,
        term: Term,
        next: Term,
    ) -> SolveResult<Rc<[Term]>> {
        if cx.terms.has_quantifier(term) {
            return Err(UnknownReason::QuantifierEliminationFailed.into());
        }
        self.has_used_solver = true;
        cx.budget.set_scheduling_penalty(SOLVER_SCHEDULING_PENALTY);
        let mut conjuncts = vec![term];
        for variable in cx.terms.collect_variables(&[term]) {
            if let Some(values) = lookahead.collect_values(&cx.budget, levels, variable)? {
                let equalities: Vec<Term> =
                    values.iter().map(|&value| cx.terms.make_eq(variable, value)).collect();
                conjuncts.push(cx.terms.make_or(&equalities));
            }
        }
        let formula = cx.terms.make_and(&conjuncts);
        let values =
            cx.with_solver(|cx, solver| enumerate_bounded_values(cx, solver, formula, next))?;
        values.map(Rc::from).ok_or_else(|| {
            SolveError::from(UnknownReason::SizeLimit {
                quantity: "diagram: the number of next values of a state variable",
                limit: MAX_SOLVER_VALUES,
            })
        })
    }
}

/// Read access to the set below the level that is being written.
struct Lookahead<'a> {
    store: &'a mut MddStore,
    child_set: Node,
    writer_level: Level,
    /// The levels of `child_set` on which the result depends.
    read_levels: Vec<Level>,
}

impl Lookahead<'_> {
    fn project_onto_level(&mut self, budget: &Budget, level: Level) -> SolveResult<Node> {
        let depth = self.writer_level.raw() - 1 - level.raw();
        self.store.project_level(self.child_set, depth, budget)
    }

    fn project_onto_levels(
        &mut self,
        budget: &Budget,
        levels: &[Level],
    ) -> SolveResult<Projections> {
        levels.iter().map(|&level| self.project_onto_level(budget, level)).collect()
    }

    /// Returns the values of `variable` in `child_set`. Returns `None` if it is not a current-state
    /// variable, or if its labels include [`ANY_VALUE`].
    fn collect_values(
        &mut self,
        budget: &Budget,
        levels: &LevelTable,
        variable: Term,
    ) -> SolveResult<Option<Rc<[Term]>>> {
        let VariableRole::Current(variable_index) = levels.state_variables.get_role(variable)
        else {
            return Ok(None);
        };
        let level = levels.get_variable_level(variable_index);
        if !self.read_levels.contains(&level) {
            self.read_levels.push(level);
        }
        let projection = self.project_onto_level(budget, level)?;
        let edges = self.store.get_edges(projection);
        Ok(edges.iter().map(|edge| levels.get_label_value(level, edge.label)).collect())
    }

    /// Returns an over-approximation of the values of `next` under `term` and `child_set`.
    fn compute_value_set(
        &mut self,
        cx: &mut Context,
        levels: &LevelTable,
        term: Term,
        next: Term,
    ) -> SolveResult<ValueSet> {
        let mut lookahead_error = None;
        let budget = cx.budget.clone();
        let get_values = &mut |variable| {
            self.collect_values(&budget, levels, variable).unwrap_or_else(|error| {
                lookahead_error = Some(error);
                None
            })
        };
        let mut analysis = ValueSetAnalysis::new(&mut cx.terms, term, get_values);
        let value_set = analysis.compute_value_set(next);
        let ticks = analysis.ticks;
        if let Some(error) = lookahead_error {
            return Err(error);
        }
        cx.budget.charge_ticks(ticks)?;
        Ok(value_set)
    }
}

/// Returns all values of `variable` under `formula`, or `None` if it appears unbounded or has more
/// than `MAX_SOLVER_VALUES` values.
fn enumerate_bounded_values(
    cx: &mut Context,
    solver: &mut dyn Solver,
    formula: Term,
    variable: Term,
) -> SolveResult<Option<Vec<Term>>> {
    let terms = &mut cx.terms;
    solver.assert_formula(terms, formula)?;
    let sort = terms.get_sort(variable);
    if sort.is_arithmetic() {
        // A value of magnitude above 2^1024 indicates an unbounded range, without enumeration.
        for sign in &[Rational::ONE, Rational::MINUS_ONE] {
            let bound = terms.make_numeral(Rational::from_power_of_two(1024), sort);
            let signed_variable = terms.make_scaled(sign, variable);
            let exceeds_bound = terms.make_lt(bound, signed_variable);
            if solver.check_sat(terms, &[exceeds_bound])? {
                return Ok(None);
            }
        }
    }
    enumerate_model_values(terms, solver, variable, MAX_SOLVER_VALUES)
}

/// Returns the values of `variable` in the models of `solver`, or `None` if there are more than
/// `max_count`. Asserts a blocking clause for each value.
pub fn enumerate_model_values(
    terms: &mut TermStore,
    solver: &mut dyn Solver,
    variable: Term,
    max_count: usize,
) -> SolveResult<Option<Vec<Term>>> {
    let mut values = Vec::new();
    while solver.check_sat(terms, &[])? {
        let value = solver.get_values(terms, &[variable])?[0];
        if values.contains(&value) {
            return Err(BackendError::InvalidModel.into());
        } else if values.len() == max_count {
            return Ok(None);
        }
        values.push(value);
        let blocking_clause = terms.make_distinct(variable, value);
        solver.assert_formula(terms, blocking_clause)?;
    }
    Ok(Some(values))
}
