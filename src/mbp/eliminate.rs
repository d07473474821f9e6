//! Exact elimination of existential quantifiers.
//!
//! Defined variables are substituted, and the remaining conjuncts are partitioned into components
//! that share no eliminated variable (miniscoping). A component is split into cases where possible,
//! and otherwise passed to a fallback, which enumerates model-based projections or keeps the
//! quantifier.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::{evaluate_term, extract_valuation, project_formula};
use crate::error::{SolveResult, UnknownReason, catch_incomplete};
use crate::smt::{Context, ValueSetAnalysis};
use crate::stack::ensure_stack;
use crate::term::{Sort, Term, TermStore};

/// An enumeration of projections is assumed to diverge beyond this number of cubes.
const MAX_CUBES: usize = 400;
/// The limit on the total subterm count of all branches in one elimination by rewriting.
const MAX_EXPANSION_SIZE: usize = 20_000;
/// A variable with at most this many values is eliminated by substituting each value.
const MAX_ENUMERATED_VALUES: usize = 256;
/// The number of variables of a component whose value sets are analyzed.
const MAX_BRANCH_VARIABLES: usize = 4;

/// Returns a quantifier-free formula that is equivalent to `formula` with every variable that does
/// not satisfy `is_kept` existentially quantified.
pub fn eliminate_variables(
    cx: &mut Context,
    formula: Term,
    is_kept: impl Fn(Term) -> bool,
) -> SolveResult<Term> {
    if cx.terms.has_quantifier(formula) {
        return Err(UnknownReason::QuantifierEliminationFailed.into());
    }
    let mut eliminator = QuantifierEliminator {
        is_kept: &is_kept,
        fallback: enumerate_projections,
        remaining_expansion_size: 0,
        cache: FxHashMap::default(),
    };
    eliminator.eliminate_in_formula(cx, formula)
}

/// Like [`eliminate_variables`], but subformulas that would require projection stay quantified.
pub fn eliminate_variables_by_rewriting(
    cx: &mut Context,
    formula: Term,
    is_kept: impl Fn(Term) -> bool,
) -> SolveResult<Term> {
    let mut eliminator = QuantifierEliminator {
        is_kept: &is_kept,
        fallback: quantify_local_variables,
        remaining_expansion_size: MAX_EXPANSION_SIZE,
        cache: FxHashMap::default(),
    };
    eliminator.eliminate_in_formula(cx, formula)
}

type VariableFilter<'a> = &'a dyn Fn(Term) -> bool;

struct QuantifierEliminator<'a> {
    is_kept: VariableFilter<'a>,
    /// Applied to each component that rewriting cannot make quantifier-free.
    fallback: fn(&mut Context, Term, VariableFilter) -> SolveResult<Term>,
    remaining_expansion_size: usize,
    cache: FxHashMap<Term, Term>,
}

impl QuantifierEliminator<'_> {
    fn eliminate_in_formula(&mut self, cx: &mut Context, formula: Term) -> SolveResult<Term> {
        if let Some(&cached) = self.cache.get(&formula) {
            return Ok(cached);
        }
        cx.budget.charge_ticks(500)?;
        let is_local = |variable| !(self.is_kept)(variable);
        let simplified = cx.terms.propagate_literals(formula);
        let (simplified, _) = cx.terms.eliminate_defined_variables(simplified, is_local);
        let (mut conjuncts, components) =
            partition_conjuncts(&mut cx.terms, simplified, self.is_kept);
        for component in components {
            conjuncts.push(ensure_stack(|| self.eliminate_in_component(cx, component))?);
        }
        let result = cx.terms.make_and(&conjuncts);
        self.cache.insert(formula, result);
        Ok(result)
    }

    fn eliminate_in_component(&mut self, cx: &mut Context, component: Term) -> SolveResult<Term> {
        let mut disjuncts = Vec::new();
        if let Some(cases) = cx.terms.collect_cases(component) {
            for case in cases {
                disjuncts.push(self.eliminate_in_formula(cx, case)?);
            }
            return Ok(cx.terms.make_or(&disjuncts));
        }
        let subterm_count = cx.terms.collect_subterms(&[component]).len();
        cx.budget.charge_ticks(50 * subterm_count as u64)?;
        if subterm_count <= self.remaining_expansion_size
            && let Some(branches) = self.split_into_branches(&mut cx.terms, component)
            && subterm_count * branches.len() <= self.remaining_expansion_size
        {
            self.remaining_expansion_size -= subterm_count * branches.len();
            for branch in branches {
                let disjunct = self.eliminate_in_formula(cx, branch)?;
                if cx.terms.has_quantifier(disjunct) {
                    return (self.fallback)(cx, component, self.is_kept);
                }
                disjuncts.push(disjunct);
            }
            return Ok(cx.terms.make_or(&disjuncts));
        }
        (self.fallback)(cx, component, self.is_kept)
    }

    /// Returns simpler formulas whose disjunction has the same projection as `component`.
    fn split_into_branches(&self, terms: &mut TermStore, component: Term) -> Option<Vec<Term>> {
        let rewritten =
            terms.extract_ite_definitions(component, |variable| !(self.is_kept)(variable));
        if rewritten != component {
            return Some(vec![rewritten]);
        }
        let mut local_variables = collect_local_variables(terms, component, self.is_kept);
        local_variables.sort_by_key(|&variable| terms.get_sort(variable) != Sort::BOOL);
        for &variable in local_variables.iter().take(MAX_BRANCH_VARIABLES) {
            let value_set =
                ValueSetAnalysis::new(terms, component, &mut |_| None).compute_value_set(variable);
            let sort = terms.get_sort(variable);
            if let Some(values) = value_set.enumerate_values(terms, sort, MAX_ENUMERATED_VALUES) {
                let substitute_value =
                    |&value: &Term| terms.substitute_variables(component, &[variable], &[value]);
                return Some(values.iter().map(substitute_value).collect());
            }
        }
        terms.split_on_cases(component, |_, _| true)
    }
}

/// Returns the variables of `formula` that do not satisfy `is_kept`.
fn collect_local_variables(terms: &TermStore, formula: Term, is_kept: VariableFilter) -> Vec<Term> {
    let mut variables = terms.collect_variables(&[formula]);
    variables.retain(|&variable| !is_kept(variable));
    variables
}

/// Returns the truth value of the existential closure of `formula`. Returns `None` if `formula` has
/// a quantifier or a kept variable, or if the model found depends on an unspecified value.
fn decide_closed_formula(
    cx: &mut Context,
    formula: Term,
    is_kept: VariableFilter,
) -> SolveResult<Option<Term>> {
    if cx.terms.has_quantifier(formula)
        || cx.terms.collect_variables(&[formula]).into_iter().any(is_kept)
    {
        return Ok(None);
    }
    let Some(mut valuation) = cx.find_model(formula)? else { return Ok(Some(Term::FALSE)) };
    let is_true = valuation.apply_to_term(&mut cx.terms, formula) == Term::TRUE;
    Ok(is_true.then_some(Term::TRUE))
}

/// Returns `formula` with its local variables existentially quantified, or a decided truth value.
fn quantify_local_variables(
    cx: &mut Context,
    formula: Term,
    is_kept: VariableFilter,
) -> SolveResult<Term> {
    if let Some(value) = catch_incomplete(decide_closed_formula(cx, formula, is_kept))?.flatten() {
        return Ok(value);
    }
    let local_variables = collect_local_variables(&cx.terms, formula, is_kept);
    Ok(cx.terms.make_exists(&local_variables, formula))
}

/// Returns the conjuncts of `formula` without a local variable, and the connected components of
/// the other conjuncts, where two conjuncts are adjacent if they share a local variable.
fn partition_conjuncts(
    terms: &mut TermStore,
    formula: Term,
    is_kept: VariableFilter,
) -> (Vec<Term>, Vec<Term>) {
    let conjuncts = terms.collect_conjuncts(formula);
    let mut union_find = UnionFind::new(conjuncts.len());
    let mut first_occurrences = FxHashMap::default();
    let mut projected_conjuncts = Vec::new();
    let mut pending_indices = Vec::new();
    for (index, &conjunct) in conjuncts.iter().enumerate() {
        let local_variables = collect_local_variables(terms, conjunct, is_kept);
        if local_variables.is_empty() {
            projected_conjuncts.push(conjunct);
        } else {
            pending_indices.push(index);
        }
        for variable in local_variables {
            union_find.union(index, *first_occurrences.entry(variable).or_insert(index));
        }
    }
    pending_indices.sort_by_key(|&index| union_find.find(index));
    let mut components = Vec::new();
    for indices in pending_indices.chunk_by(|&left, &right| union_find.equiv(left, right)) {
        let members: Vec<Term> = indices.iter().map(|&index| conjuncts[index]).collect();
        components.push(terms.make_and(&members));
    }
    (projected_conjuncts, components)
}

/// Returns a disjunction of model-based projections that covers every model of `formula`.
fn enumerate_projections(
    cx: &mut Context,
    formula: Term,
    is_kept: VariableFilter,
) -> SolveResult<Term> {
    if let Some(value) = decide_closed_formula(cx, formula, is_kept)? {
        return Ok(value);
    }
    let variables = cx.terms.collect_variables(&[formula]);
    cx.with_solver(|cx, solver| {
        solver.assert_formula(&cx.terms, formula)?;
        let mut cubes = Vec::new();
        while solver.check_sat(&cx.terms, &[])? {
            let terms = &mut cx.terms;
            let mut valuation = extract_valuation(terms, solver, &variables, &[formula])?;
            if cubes.len() == MAX_CUBES
                || evaluate_term(terms, &mut valuation, formula) != Term::TRUE
            {
                return Err(UnknownReason::QuantifierEliminationFailed.into());
            }
            let literals = project_formula(terms, &mut valuation, formula, is_kept);
            let cube = terms.make_and(&literals);
            let blocking_clause = terms.make_not(cube);
            solver.assert_formula(terms, blocking_clause)?;
            cubes.push(cube);
        }
        Ok(cx.terms.make_or(&cubes))
    })
}
