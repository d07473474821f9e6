//! Converts the reachable sets of a completed search to a CHC model, and counts their tuples.
//!
//! Both are memoized traversals of the MDD. An `ANY_VALUE` edge overlaps the other edges of its
//! node.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;

use super::levels::{ANY_VALUE, Level, LevelTable};
use super::transition_system::{Location, PartitionedSystem};
use crate::chc::Model;
use crate::error::SolveResult;
use crate::mdd::{Edge, MddStore, Node};
use crate::rational::Rational;
use crate::smt::Context;
use crate::stack::ensure_stack;
use crate::term::{BvOp, FunctionId, Op, Sort, SortKind, Term, TermStore};

#[derive(Clone)]
pub struct DiagramInvariant {
    pub partitioned_system: PartitionedSystem,
    pub level_table: LevelTable,
    pub store: MddStore,
    /// The reachable set of each location.
    pub location_sets: Vec<Node>,
}

/// The number of derivable facts of a predicate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FactCount {
    Finite(Rational),
    Infinite,
    Unknown,
}

impl fmt::Display for FactCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FactCount::Finite(count) => count.fmt(f),
            FactCount::Infinite => f.write_str("infinite"),
            FactCount::Unknown => f.write_str("unknown"),
        }
    }
}

/// Maps the level of each argument of a predicate to its formal parameter.
type ParametersByLevel = FxHashMap<Level, Term>;

impl DiagramInvariant {
    /// Returns the model that defines each predicate by its reachable set.
    pub fn build_model(&mut self, cx: &mut Context) -> SolveResult<Model> {
        build_model(
            cx,
            &mut self.store,
            &self.level_table,
            &self.partitioned_system,
            &self.location_sets,
            |_, _, _| Vec::new(),
        )
    }

    /// Returns the number of tuples in the reachable set of `location`.
    pub fn count_facts(&mut self, cx: &Context, location: usize) -> SolveResult<FactCount> {
        let mut count_cache = FxHashMap::from_iter([
            (Node::EMPTY, Ok(Rational::ZERO)),
            (Node::UNIT, Ok(Rational::ONE)),
        ]);
        let parameters = map_levels_to_parameters(
            &cx.terms,
            &self.level_table,
            &self.partitioned_system.locations[location],
        );
        let count = self.count_tuples(
            cx,
            &parameters,
            self.level_table.get_top_level(),
            self.location_sets[location],
            &mut count_cache,
        )?;
        Ok(count.map_or_else(|non_finite_count| non_finite_count, FactCount::Finite))
    }

    fn count_tuples(
        &mut self,
        cx: &Context,
        parameters: &ParametersByLevel,
        level: Level,
        node: Node,
        count_cache: &mut FxHashMap<Node, Result<Rational, FactCount>>,
    ) -> SolveResult<Result<Rational, FactCount>> {
        if let Some(cached) = count_cache.get(&node) {
            return Ok(cached.clone());
        }
        let edges = self.store.get_edges(node).to_vec();
        let wildcard_child = self.store.get_child(node, ANY_VALUE);
        let mut tuple_count = Ok(Rational::ZERO);
        for &Edge { label, child } in &edges {
            cx.budget.charge_ticks(10)?;
            // `ANY_VALUE` overlaps the explicit labels. Add its child to each of theirs, and count
            // it only for the remaining values.
            let child = self.store.compute_union(child, wildcard_child, &cx.budget)?;
            let value_count = match parameters.get(&level).filter(|_| label == ANY_VALUE) {
                Some(&parameter) => get_domain_size(&cx.terms, parameter)
                    .map(|domain_size| &domain_size - &(edges.len() as i64 - 1).into()),
                None => Ok(Rational::ONE),
            };
            let child_count =
                ensure_stack(|| self.count_tuples(cx, parameters, level - 1, child, count_cache))?;
            tuple_count = tuple_count
                .and_then(|tuple_count| Ok(&tuple_count + &(&value_count? * &child_count?)));
        }
        count_cache.insert(node, tuple_count.clone());
        Ok(tuple_count)
    }
}

/// Returns a model that defines the predicate of each location by its set in `sets`. Each formula
/// has one subterm per node, and does not constrain variables outside the cone of influence.
/// `build_level_terms` returns the terms of a location for levels that represent no argument.
pub fn build_model(
    cx: &mut Context,
    store: &mut MddStore,
    level_table: &LevelTable,
    system: &PartitionedSystem,
    sets: &[Node],
    build_level_terms: impl Fn(&mut TermStore, FunctionId, &Location) -> Vec<(Level, Term)>,
) -> SolveResult<Model> {
    let mut model = Model::default();
    for (location, &set) in system.locations.iter().zip(sets) {
        let Some(predicate) = location.predicate else { continue };
        let mut parameters = map_levels_to_parameters(&cx.terms, level_table, location);
        for &variable in
            location.argument_variables.iter().filter(|&&variable| system.is_outside_cone[variable])
        {
            parameters.remove(&level_table.get_variable_level(variable));
        }
        parameters.extend(build_level_terms(&mut cx.terms, predicate, location));
        let formula_cache =
            FxHashMap::from_iter([(Node::EMPTY, Term::FALSE), (Node::UNIT, Term::TRUE)]);
        let mut builder = FormulaBuilder { store, level_table, parameters, formula_cache };
        model.set_definition(
            predicate,
            builder.build_formula(cx, level_table.get_top_level(), set)?,
        );
    }
    Ok(model)
}

fn map_levels_to_parameters(
    terms: &TermStore,
    level_table: &LevelTable,
    location: &Location,
) -> ParametersByLevel {
    let parameters = location
        .predicate
        .iter()
        .flat_map(|&predicate| terms.get_function(predicate).parameters.iter().copied());
    location
        .argument_variables
        .iter()
        .map(|&variable| level_table.get_variable_level(variable))
        .zip(parameters)
        .collect()
}

/// Converts the MDD nodes of one location to formulas.
struct FormulaBuilder<'a> {
    store: &'a mut MddStore,
    level_table: &'a LevelTable,
    parameters: ParametersByLevel,
    formula_cache: FxHashMap<Node, Term>,
}

impl FormulaBuilder<'_> {
    fn build_formula(&mut self, cx: &mut Context, level: Level, node: Node) -> SolveResult<Term> {
        if let Some(&cached) = self.formula_cache.get(&node) {
            return Ok(cached);
        }
        if !self.parameters.contains_key(&level) {
            let mut children =
                self.store.get_edges(node).to_vec().into_iter().map(|edge| edge.child);
            let child_union = children.try_fold(Node::EMPTY, |child_union, child| {
                self.store.compute_union(child_union, child, &cx.budget)
            })?;
            let formula = ensure_stack(|| self.build_formula(cx, level - 1, child_union))?;
            self.formula_cache.insert(node, formula);
            return Ok(formula);
        }
        // The edge values of each child, or `None` if it has an `ANY_VALUE` edge.
        let mut values_by_child: BTreeMap<Node, Option<Vec<Term>>> = BTreeMap::new();
        for &Edge { label, child } in self.store.get_edges(node) {
            cx.budget.charge_ticks(20)?;
            let values =
                values_by_child.entry(child).or_insert((label != ANY_VALUE).then(Vec::new));
            if let Some(values) = values {
                values.extend(self.level_table.get_label_value(level, label));
            }
        }
        let mut cases = Vec::new();
        for (child, values) in values_by_child {
            let child_formula = ensure_stack(|| self.build_formula(cx, level - 1, child))?;
            let condition = values.map_or(Term::TRUE, |values| {
                make_membership_formula(&mut cx.terms, self.parameters[&level], values)
            });
            cases.push(match (condition, child_formula) {
                (Term::TRUE, conjunct) | (conjunct, Term::TRUE) => conjunct,
                // Flattening would copy a chain of single-edge nodes into each parent.
                _ => cx.terms.intern_term(Op::And, Sort::BOOL, &[condition, child_formula]),
            });
        }
        let formula = cx.terms.make_or(&cases);
        self.formula_cache.insert(node, formula);
        Ok(formula)
    }
}

/// Returns the cardinality of the sort of `variable`.
fn get_domain_size(terms: &TermStore, variable: Term) -> Result<Rational, FactCount> {
    let sort = terms.get_sort(variable);
    match (terms.sorts.get_kind(sort), terms.sorts.compute_cardinality(sort).map(i64::try_from)) {
        (SortKind::BitVec(width), _) => Ok(Rational::from_power_of_two(width)),
        (_, Some(Ok(count))) => Ok(count.into()),
        _ if terms
            .sorts
            .collect_component_sorts(sort)
            .iter()
            .any(|component| component.is_arithmetic()) =>
        {
            Err(FactCount::Infinite)
        }
        _ => Err(FactCount::Unknown),
    }
}

/// Returns a formula for `variable ∈ values`, with consecutive integers merged into ranges.
fn make_membership_formula(terms: &mut TermStore, variable: Term, mut values: Vec<Term>) -> Term {
    let sort = terms.get_sort(variable);
    if terms.sorts.compute_cardinality(sort) == Some(values.len() as u64) {
        return Term::TRUE;
    }
    let runs: Vec<Vec<Term>> =
        terms.group_consecutive_values(&mut values).map(<[Term]>::to_vec).collect();
    let less_equal_op = if sort == Sort::INT { Op::Le } else { Op::Bv(BvOp::Ule) };
    let make_range_formula = |run: Vec<Term>| match run[..] {
        [low, .., high] => {
            let bounds = [
                terms.make_app(less_equal_op, &[low, variable]),
                terms.make_app(less_equal_op, &[variable, high]),
            ];
            terms.make_and(&bounds)
        }
        _ => terms.make_eq(variable, run[0]),
    };
    let disjuncts: Vec<Term> = runs.into_iter().map(make_range_formula).collect();
    terms.make_or(&disjuncts)
}
