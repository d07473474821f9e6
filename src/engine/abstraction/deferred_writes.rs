//! The edges at the explicit levels of an abstraction, computed by deferring writes.
//!
//! In a large-block encoding, a next value may depend on any lower level. Enumerating candidates
//! would create a node for each combination of them, and nearly all would be empty. Instead, the
//! formula is cofactored along the paths of the operand set until it determines the value, and those
//! paths become table nodes. A value that stays undetermined gets the label [`ANY_VALUE`].

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::abstract_domain::PredicateAbstraction;
use crate::diagram::{
    ANY_VALUE, FormulaNode, Level, NodeFactory, RelationEdge, RelationEdges, RelationId, TableRow,
    WriteEdges, WriteListEntry, WriteListId, enumerate_model_values, match_constant_assignment,
};
use crate::error::SolveResult;
use crate::mdd::{Edge, Label, MddStore, Node};
use crate::smt::{Context, Solver};
use crate::stack::ensure_stack;
use crate::term::{Op, Sort, Term, TermStore};

const MAX_PROPAGATION_PASSES: usize = 32;
/// An output with more values than this is symbolic.
const MAX_ENUMERATED_VALUES: usize = 32;
/// An arbitrary constant that small domains are unlikely to contain. One query for it detects most
/// unconstrained inputs.
const PROBE_VALUE: i64 = 0x2B5A_C693;

type LevelList = SmallVec<[Level; 6]>;
type LabelList = SmallVec<[Label; 6]>;

/// An assignment to the pending levels, with the relation that applies under it.
#[derive(Clone)]
struct WriteResolution {
    /// One label per pending level.
    written_labels: LabelList,
    /// The relation for the levels below all pending levels.
    child_relation: RelationId,
}

/// A formula with deferred writes, at a node of the operand set.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DeferredWriteKey {
    formula: Term,
    /// The writes at `level` and below.
    write_list: WriteListId,
    /// The levels whose writes are deferred, in descending order.
    pending_levels: LevelList,
    /// The level of `state_set`.
    level: Level,
    state_set: Node,
}

/// The label that a formula determines for an output variable.
#[derive(Clone, Copy)]
struct FixedOutput {
    label: Label,
    /// The formula without the output variable.
    residual: Term,
}

#[derive(Default)]
pub struct DeferredWriteCache {
    resolutions: FxHashMap<DeferredWriteKey, Rc<[WriteResolution]>>,
    /// Keyed by the relation node and the child set.
    edges: FxHashMap<(RelationId, Node), RelationEdges>,
    /// Keyed by a formula and the level of an output variable.
    fixed_outputs: FxHashMap<(Term, Level), Option<FixedOutput>>,
    /// Keyed by a formula and a source label at its top level.
    cofactors: FxHashMap<(Term, Label), Term>,
}

impl DeferredWriteCache {
    /// Clears the caches that are keyed by set nodes, whose ids garbage collection reuses.
    pub fn clear_set_caches(&mut self) {
        self.resolutions.clear();
        self.edges.clear();
    }
}

/// Returns `term` after repeated literal propagation, which exposes the output values that it
/// determines. In a large block, each determined value may determine another.
pub fn normalize_formula(
    cx: &mut Context,
    factory: &mut NodeFactory,
    term: Term,
) -> SolveResult<Term> {
    factory.normalize_formula(cx, term, MAX_PROPAGATION_PASSES, |cx, term| {
        cx.budget.charge_ticks(50 + 25 * cx.terms.get_args(term).len() as u64)?;
        Ok(cx.terms.propagate_literals(term))
    })
}

/// The borrowed state of one edge computation.
pub struct DeferredWriteResolver<'a, 'f> {
    pub abstraction: &'a mut PredicateAbstraction,
    pub cache: &'a mut DeferredWriteCache,
    pub factory: &'a mut NodeFactory<'f>,
    pub store: &'a MddStore,
}

impl DeferredWriteResolver<'_, '_> {
    /// Returns the edges of `writer`, a formula node that writes an explicit level, for the states
    /// in `child_set`.
    pub fn compute_edges(
        &mut self,
        cx: &mut Context,
        writer: RelationId,
        child_set: Node,
    ) -> SolveResult<WriteEdges> {
        if let Some(cached) = self.cache.edges.get(&(writer, child_set)) {
            return Ok(WriteEdges { edges: cached.clone(), depends_on_child_set: true });
        }
        let FormulaNode { term, write_list, .. } = self.factory.nodes.get_formula_node(writer);
        let level = self.factory.nodes.get_level(writer);
        let write = self.factory.nodes.get_first_write(write_list);
        debug_assert_eq!(write.level, level, "{writer:?} must write its level");
        let depends_on_child_set = self.find_fixed_output(cx, term, level)?.is_none();
        let key = DeferredWriteKey {
            formula: term,
            write_list: write.tail,
            pending_levels: LevelList::from_slice(&[level]),
            level: level - 1,
            state_set: child_set,
        };
        let mut edges = Vec::new();
        for resolution in self.resolve_pending_writes(cx, key)?.iter() {
            let label = resolution.written_labels[0];
            for target_label in self.expand_boolean_labels(&cx.terms, write, label) {
                edges.push(RelationEdge { target_label, child: resolution.child_relation });
            }
        }
        let edges = RelationEdges::from(edges);
        if depends_on_child_set {
            self.cache.edges.insert((writer, child_set), edges.clone());
        }
        Ok(WriteEdges { edges, depends_on_child_set })
    }

    /// Returns the assignments to `key.pending_levels` that occur for the states in `key.state_set`.
    fn resolve_pending_writes(
        &mut self,
        cx: &mut Context,
        mut key: DeferredWriteKey,
    ) -> SolveResult<Rc<[WriteResolution]>> {
        let mut fixed_labels = SmallVec::<[Option<Label>; 16]>::new();
        for level in std::mem::take(&mut key.pending_levels) {
            let fixed_output = self.find_fixed_output(cx, key.formula, level)?;
            fixed_labels.push(fixed_output.map(|output| output.label));
            match fixed_output {
                Some(output) => key.formula = output.residual,
                None => key.pending_levels.push(level),
            }
        }
        cx.budget.charge_ticks(5 + 3 * fixed_labels.len() as u64)?;
        if key.formula == Term::FALSE {
            return Ok(Rc::default());
        }
        let has_fixed_label = key.pending_levels.len() < fixed_labels.len();
        let resolutions = if key.pending_levels.is_empty() {
            match self.factory.intern_formula(cx, key.formula, key.write_list, normalize_formula)? {
                RelationId::EMPTY => return Ok(Rc::default()),
                child_relation => {
                    Rc::from([WriteResolution { written_labels: LabelList::new(), child_relation }])
                }
            }
        } else {
            self.resolve_undetermined_writes(cx, key)?
        };
        if !has_fixed_label {
            return Ok(resolutions);
        }
        let insert_fixed_labels = |resolution: &WriteResolution| {
            let mut resolved_labels = resolution.written_labels.iter().copied();
            let labels =
                fixed_labels.iter().filter_map(|label| label.or_else(|| resolved_labels.next()));
            WriteResolution { written_labels: labels.collect(), ..*resolution }
        };
        Ok(resolutions.iter().map(insert_fixed_labels).collect())
    }

    /// Resolves `key.pending_levels`, none of which `key.formula` determines.
    fn resolve_undetermined_writes(
        &mut self,
        cx: &mut Context,
        mut key: DeferredWriteKey,
    ) -> SolveResult<Rc<[WriteResolution]>> {
        let reads_explicit_level = self.factory.get_term_level(&cx.terms, key.formula)
            > self.abstraction.get_abstraction_level();
        if !reads_explicit_level {
            // The result is independent of the set, so all sets share one cache entry.
            key.level = Level::TERMINAL;
            key.state_set = Node::EMPTY;
        }
        if let Some(cached) = self.cache.resolutions.get(&key) {
            return Ok(cached.clone());
        }
        let resolutions = Rc::<[WriteResolution]>::from(ensure_stack(|| {
            if reads_explicit_level {
                self.expand_next_level(cx, &key)
            } else {
                self.branch_on_output(cx, &key)
            }
        })?);
        self.cache.resolutions.insert(key, resolutions.clone());
        Ok(resolutions)
    }

    /// Cofactors `key.formula` on each edge of `key.state_set`, and builds one table node for each
    /// resulting assignment to `key.pending_levels`.
    fn expand_next_level(
        &mut self,
        cx: &mut Context,
        key: &DeferredWriteKey,
    ) -> SolveResult<Vec<WriteResolution>> {
        let level = key.level;
        let write = self.factory.nodes.get_first_write(key.write_list);
        let mut lower_key = DeferredWriteKey { level: level - 1, ..key.clone() };
        if write.level == level {
            lower_key.write_list = write.tail;
            lower_key.pending_levels.push(level);
        }
        let mut rows_by_labels: BTreeMap<LabelList, Vec<TableRow>> = BTreeMap::new();
        for &Edge { label: source_label, child } in self.store.get_edges(key.state_set) {
            let formula = self.compute_abstract_cofactor(cx, key.formula, level, source_label)?;
            let child_key = DeferredWriteKey { formula, state_set: child, ..lower_key.clone() };
            let resolutions = self.resolve_pending_writes(cx, child_key)?;
            cx.budget.charge_ticks(15 * resolutions.len() as u64)?;
            for WriteResolution { written_labels, child_relation } in resolutions.iter() {
                let (upper_labels, level_labels) =
                    written_labels.split_at(key.pending_levels.len());
                let target_labels = match level_labels.first() {
                    Some(&label) => self.expand_boolean_labels(&cx.terms, write, label),
                    None => LabelList::from_slice(&[source_label]),
                };
                let rows = target_labels.into_iter().map(|target_label| TableRow {
                    source_label,
                    edge: RelationEdge { target_label, child: *child_relation },
                });
                rows_by_labels.entry(upper_labels.into()).or_default().extend(rows);
            }
        }
        let make_resolution = |(written_labels, rows): (_, Vec<_>)| WriteResolution {
            written_labels,
            child_relation: self.factory.nodes.intern_table(level, &rows),
        };
        Ok(rows_by_labels.into_iter().map(make_resolution).collect())
    }

    /// Returns the normalized cofactor of `term` for the source label `label` at `level`.
    /// [`ANY_VALUE`] substitutes the pre-state variable.
    fn compute_abstract_cofactor(
        &mut self,
        cx: &mut Context,
        term: Term,
        level: Level,
        label: Label,
    ) -> SolveResult<Term> {
        if self.factory.get_term_level(&cx.terms, term) < level {
            return Ok(term);
        } else if let Some(&cached) = self.cache.cofactors.get(&(term, label)) {
            return Ok(cached);
        }
        let levels = &self.factory.level_table;
        let current = levels.get_state_variable(level).current;
        let pre_state = self.abstraction.pre_state_variables[levels.get_variable_index(level)];
        let replacement = levels.get_label_value(level, label).unwrap_or(pre_state);
        let cofactor = self.factory.compute_cofactor(cx, term, current, replacement)?;
        let cofactor = normalize_formula(cx, self.factory, cofactor)?;
        self.cache.cofactors.insert((term, label), cofactor);
        Ok(cofactor)
    }

    /// Splits `key.formula`, which reads no explicit level, on its first pending output. There is
    /// one case per value and one for an unchanged variable. With too many values, the output
    /// becomes symbolic.
    fn branch_on_output(
        &mut self,
        cx: &mut Context,
        key: &DeferredWriteKey,
    ) -> SolveResult<Vec<WriteResolution>> {
        let formula = key.formula;
        let variable_index = self.factory.level_table.get_variable_index(key.pending_levels[0]);
        let output = self.abstraction.output_variables[variable_index];
        let pre_state = self.abstraction.pre_state_variables[variable_index];
        let frame_condition = cx.terms.make_eq(pre_state, output);
        let changing_formula =
            cx.terms.substitute_variables(formula, &[frame_condition], &[Term::FALSE]);
        let output_values = cx.with_solver(|cx, solver| {
            solver.assert_formula(&cx.terms, formula)?;
            let can_be_unchanged =
                changing_formula != formula && solver.check_sat(&cx.terms, &[frame_condition])?;
            solver.assert_formula(&cx.terms, changing_formula)?;
            let mut values = enumerate_small_domain(cx, solver, output)?;
            if can_be_unchanged && let Some(values) = &mut values {
                values.push(pre_state);
            }
            Ok(values)
        })?;
        let terms = &mut cx.terms;
        let make_case = |value| {
            let case_formula = if value == pre_state { formula } else { changing_formula };
            let conjuncts = [
                terms.make_eq(output, value),
                terms.substitute_variables(case_formula, &[output], &[value]),
            ];
            terms.make_and(&conjuncts)
        };
        let cases = match output_values {
            Some(values) => values.into_iter().map(make_case).collect(),
            None => {
                self.abstraction.record_computed_value(variable_index, formula)?;
                let post_state = self.abstraction.post_state_variables[variable_index];
                vec![cx.terms.substitute_variables(formula, &[output], &[post_state])]
            }
        };
        let mut resolutions = Vec::new();
        for case in cases {
            let formula = normalize_formula(cx, self.factory, case)?;
            let case_key = DeferredWriteKey { formula, ..key.clone() };
            resolutions.extend_from_slice(&self.resolve_pending_writes(cx, case_key)?);
        }
        Ok(resolutions)
    }

    /// Returns the label of the output variable of `level`, if a conjunct of `term` assigns it a
    /// constant or its pre-state variable, or if `term` does not contain it.
    fn find_fixed_output(
        &mut self,
        cx: &mut Context,
        term: Term,
        level: Level,
    ) -> SolveResult<Option<FixedOutput>> {
        if let Some(&cached) = self.cache.fixed_outputs.get(&(term, level)) {
            return Ok(cached);
        }
        let terms = &mut cx.terms;
        let variable_index = self.factory.level_table.get_variable_index(level);
        let output = self.abstraction.output_variables[variable_index];
        let pre_state = self.abstraction.pre_state_variables[variable_index];
        let conjuncts = if terms.get_op(term) == Op::And { terms.get_args(term) } else { &[term] };
        cx.budget.charge_ticks(10 + 4 * conjuncts.len() as u64)?;
        let match_output_value = |&conjunct: &Term| match match_constant_assignment(terms, conjunct)
        {
            Some((variable, value)) => (variable == output).then_some(value),
            None => {
                let is_frame_condition = terms.get_op(conjunct) == Op::Eq
                    && terms.get_args(conjunct) == [pre_state, output];
                is_frame_condition.then_some(pre_state)
            }
        };
        let fixed_output = match conjuncts.iter().find_map(match_output_value) {
            Some(value) => {
                let label = if value == pre_state {
                    ANY_VALUE
                } else {
                    self.abstraction.record_computed_value(variable_index, value)?;
                    self.factory.level_table.intern_value(level, value)
                };
                let residual = terms.substitute_variables(term, &[output], &[value]);
                Some(FixedOutput { label, residual })
            }
            None if terms.contains_subterm(term, output) => None,
            None => Some(FixedOutput { label: ANY_VALUE, residual: term }),
        };
        self.cache.fixed_outputs.insert((term, level), fixed_output);
        Ok(fixed_output)
    }

    /// Returns the target labels for `label` at `write.level`. An unconstrained Boolean gets both
    /// values, so that it needs no predicate.
    fn expand_boolean_labels(
        &mut self,
        terms: &TermStore,
        write: WriteListEntry,
        label: Label,
    ) -> LabelList {
        let levels = &mut self.factory.level_table;
        let is_boolean = terms.get_sort(levels.get_state_variable(write.level).next) == Sort::BOOL;
        if label == ANY_VALUE && is_boolean && !write.is_erasure {
            let labels =
                [Term::FALSE, Term::TRUE].map(|value| levels.intern_value(write.level, value));
            LabelList::from_slice(&labels)
        } else {
            LabelList::from_slice(&[label])
        }
    }
}

/// Returns the values of `variable` in the models of `solver`, or `None` if they include
/// `PROBE_VALUE` or number more than `MAX_ENUMERATED_VALUES`.
fn enumerate_small_domain(
    cx: &mut Context,
    solver: &mut dyn Solver,
    variable: Term,
) -> SolveResult<Option<Vec<Term>>> {
    let sort = cx.terms.get_sort(variable);
    if sort.is_arithmetic() || cx.terms.sorts.get_bv_width(sort).is_some_and(|width| width > 8) {
        let probe_value = cx.terms.make_numeral(PROBE_VALUE.into(), sort);
        let equals_probe = cx.terms.make_eq(variable, probe_value);
        if solver.check_sat(&cx.terms, &[equals_probe])? {
            return Ok(None);
        }
    }
    enumerate_model_values(&mut cx.terms, solver, variable, MAX_ENUMERATED_VALUES)
}
