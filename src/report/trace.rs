//! Converts a derivation to a printable trace.
//!
//! Steps are ordered by heavy-path decomposition (Sleator and Tarjan). The premise with the largest
//! derivation is the main premise of a step, and the others are side branches, so the nesting depth
//! stays small even with non-linear clauses. Every step follows its premises.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collect_argument_names;
use crate::chc::{ChcSystem, Clause, Derivation};
use crate::error::SolveResult;
use crate::limits::Budget;
use crate::problem::ClauseName;
use crate::term::{NamingScheme, Term, TermPrinter, TermStore};

/// A counterexample, or a witness path of a temporal formula. `Display` formats it as a table.
#[derive(Clone, Debug)]
pub struct Trace {
    steps: Vec<Step>,
    loop_start: Option<usize>,
}

/// One clause application. Values are SMT-LIB constants, such as `true`, `(- 3)` or `#x0f`.
#[derive(Clone, Debug)]
pub struct Step {
    layout: Arc<StepLayout>,
    premises: Vec<usize>,
    /// The argument values, followed by the input values.
    values: Vec<Arc<str>>,
    /// The index of the preceding step on the same heavy path.
    pub(super) main_premise: Option<usize>,
    /// The number of enclosing side branches.
    pub(super) branch_depth: usize,
}

/// The metadata shared by all steps of one clause.
#[derive(Debug)]
struct StepLayout {
    clause_name: ClauseName,
    predicate: Option<Arc<str>>,
    argument_names: Vec<String>,
    input_names: Vec<String>,
    /// The head's arguments, then the inputs.
    displayed_terms: Vec<Term>,
}

impl Trace {
    /// Returns the trace of the last step of `derivation` and its transitive premises. That step
    /// need not be a query. `clause_names` has one entry per clause. For `loop_start`, see
    /// [`Trace::loop_start`].
    pub(crate) fn new(
        terms: &mut TermStore,
        budget: &Budget,
        system: &ChcSystem,
        clause_names: &[ClauseName],
        derivation: &Derivation,
        loop_start: Option<usize>,
    ) -> SolveResult<Trace> {
        let derivation = &derivation.unroll_loops(terms, budget)?;
        let argument_names = collect_argument_names(terms, system);
        let mut layouts = FxHashMap::default();
        let mut trace_indices = vec![0; derivation.steps.len()];
        let mut steps = Vec::new();
        let mut value_rows = Vec::new();
        for StepPosition { step_index, branch_depth, main_premise } in
            compute_display_order(system, derivation)
        {
            let step = &derivation.steps[step_index];
            let layout = layouts.entry(step.clause_index).or_insert_with(|| {
                let clause = &system.clauses[step.clause_index];
                let head_argument_names =
                    clause.head.as_ref().map(|head| argument_names[&head.predicate].clone());
                Arc::new(StepLayout::from_clause(
                    terms,
                    clause,
                    &clause_names[step.clause_index],
                    head_argument_names.unwrap_or_default(),
                ))
            });
            budget.charge_ticks(
                100 + 10 * (step.values.len() + layout.displayed_terms.len()) as u64,
            )?;
            value_rows
                .push(step.build_valuation(system).apply_to_terms(terms, &layout.displayed_terms));
            trace_indices[step_index] = steps.len();
            steps.push(Step {
                layout: layout.clone(),
                premises: step.premises.iter().map(|&premise| trace_indices[premise]).collect(),
                values: Vec::new(),
                main_premise: main_premise.map(|premise| trace_indices[premise]),
                branch_depth,
            });
        }
        let mut printer = TermPrinter::new(terms, NamingScheme::User);
        let mut text_cache = FxHashMap::<Term, Arc<str>>::default();
        for (step, row) in steps.iter_mut().zip(value_rows) {
            for value in row {
                let text =
                    text_cache.entry(value).or_insert_with(|| printer.format_term(value).into());
                budget.charge_ticks(text.len() as u64)?;
                step.values.push(text.clone());
            }
        }
        Ok(Trace { steps, loop_start: loop_start.map(|step_index| trace_indices[step_index]) })
    }

    /// Returns the steps in topological order. The last step of a counterexample applies a query.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Returns, for a lasso-shaped path, the index of the step whose state equals the last state.
    /// If that is the last step itself, its state is a deadlock and repeats forever.
    pub fn loop_start(&self) -> Option<usize> {
        self.loop_start
    }

    /// Returns the `(name, value)` arguments of `step` that its main premise does not have.
    pub(super) fn collect_changed_arguments<'t>(
        &'t self,
        step: &'t Step,
    ) -> Vec<(&'t str, &'t str)> {
        let previous = step.main_premise.map(|previous| &self.steps[previous]);
        let previous_arguments: FxHashSet<_> =
            previous.into_iter().flat_map(Step::arguments).collect();
        step.arguments().filter(|argument| !previous_arguments.contains(argument)).collect()
    }
}

impl Step {
    /// Returns the `:named` label or the rule name of the clause, if any.
    pub fn label(&self) -> Option<&str> {
        self.layout.clause_name.label.as_deref()
    }

    /// Returns the line number at which the assertion of the clause starts.
    pub fn line(&self) -> usize {
        self.layout.clause_name.line
    }

    /// Returns, for each body atom of the clause, the index of the step that derives it.
    pub fn premises(&self) -> &[usize] {
        &self.premises
    }

    /// Returns the name of the head predicate, or `None` for a query.
    pub fn predicate(&self) -> Option<&str> {
        self.layout.predicate.as_deref()
    }

    /// Returns the name and value of each argument of the head predicate.
    pub fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        zip_names_and_values(&self.layout.argument_names, &self.values)
    }

    /// Returns the name and value of each clause variable that is not a predicate argument.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        zip_names_and_values(
            &self.layout.input_names,
            &self.values[self.layout.argument_names.len()..],
        )
    }

    /// Returns the value of the argument called `name`, or otherwise of the input called `name`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.arguments().chain(self.inputs()).find(|&(key, _)| key == name).map(|(_, value)| value)
    }

    pub(super) fn get_clause_name(&self) -> &ClauseName {
        &self.layout.clause_name
    }
}

fn zip_names_and_values<'s>(
    names: &'s [String],
    values: &'s [Arc<str>],
) -> impl Iterator<Item = (&'s str, &'s str)> {
    names.iter().zip(values).map(|(name, value)| (&**name, &**value))
}

impl StepLayout {
    fn from_clause(
        terms: &TermStore,
        clause: &Clause,
        name: &ClauseName,
        argument_names: Vec<String>,
    ) -> StepLayout {
        let mut input_variables: FxHashSet<Term> =
            terms.collect_variables(&clause.collect_root_terms()).into_iter().collect();
        for arg in clause.iter_atoms().flat_map(|atom| &atom.args) {
            input_variables.remove(arg);
        }
        let mut displayed_terms =
            clause.head.as_ref().map(|head| head.args.clone()).unwrap_or_default();
        let mut input_names = Vec::new();
        let mut used_names = FxHashSet::default();
        for &variable in
            clause.variables.iter().filter(|variable| input_variables.contains(variable))
        {
            let Some(mut name) = terms.get_variable_name(variable).map(String::from) else {
                continue;
            };
            // Nested quantifiers may bind the same name twice.
            while !used_names.insert(name.clone()) {
                name.push('!');
            }
            input_names.push(name);
            displayed_terms.push(variable);
        }
        let predicate =
            clause.head.as_ref().map(|head| terms.get_function(head.predicate).name.clone());
        StepLayout {
            clause_name: name.clone(),
            predicate,
            argument_names,
            input_names,
            displayed_terms,
        }
    }
}

/// The position of a derivation step in the heavy-path decomposition.
struct StepPosition {
    step_index: usize,
    branch_depth: usize,
    main_premise: Option<usize>,
}

/// Returns the steps in depth-first postorder, each once, visiting the main premise first.
fn compute_display_order(
    system: &ChcSystem,
    Derivation { steps, .. }: &Derivation,
) -> Vec<StepPosition> {
    let mut subtree_sizes: Vec<u64> = Vec::with_capacity(steps.len());
    for step in steps {
        subtree_sizes.push(
            step.premises
                .iter()
                .fold(1, |size, &premise| size.saturating_add(subtree_sizes[premise])),
        );
    }
    let get_head_predicate = |step_index: usize| {
        system.clauses[steps[step_index].clause_index].head.as_ref().map(|atom| atom.predicate)
    };
    let mut order = Vec::new();
    let mut is_visited = vec![false; steps.len()];
    let make_position =
        |step_index, branch_depth| StepPosition { step_index, branch_depth, main_premise: None };
    let mut stack =
        Vec::from_iter(steps.len().checked_sub(1).map(|last| (make_position(last, 0), false)));
    while let Some((current, is_expanded)) = stack.pop() {
        let StepPosition { step_index, branch_depth, .. } = current;
        if is_expanded {
            order.push(current);
        } else if !std::mem::replace(&mut is_visited[step_index], true) {
            let unvisited_premises = steps[step_index]
                .premises
                .iter()
                .rev()
                .copied()
                .filter(|&premise| !is_visited[premise]);
            let main_premise = unvisited_premises.clone().max_by_key(|&premise| {
                (
                    subtree_sizes[premise],
                    get_head_predicate(premise) == get_head_predicate(step_index),
                )
            });
            stack.push((StepPosition { main_premise, ..current }, true));
            stack.extend(
                unvisited_premises
                    .filter(|&premise| Some(premise) != main_premise)
                    .map(|premise| (make_position(premise, branch_depth + 1), false)),
            );
            stack.extend(main_premise.map(|premise| (make_position(premise, branch_depth), false)));
        }
    }
    order
}
