//! Mines candidate invariants, moduli and partitioning conditions from the syntax of the clauses
//! (Fedyukovich et al., "Solving Constrained Horn Clauses Using Syntax and Data"). All results are
//! over the parameters of their predicate.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::PrecisionLevel;
use super::parameter_classes::ParameterClasses;
use super::stride_templates::make_stride_templates;
use crate::engine::normalized_clause::{NormalizedClause, NormalizedSystem, PredicateInstance};
use crate::error::SolveResult;
use crate::rational::Rational;
use crate::smt::Context;
use crate::term::{FunctionId, LinearForm, Op, Sort, Substitution, Term, TermStore};

const MAX_CANDIDATES: usize = 200;
/// The limit on the subterm count of a candidate. Larger ones slow down every SMT check.
const MAX_CANDIDATE_SIZE: usize = 40;
const MAX_SPLIT_CONDITIONS: usize = 6;
const MAX_MODULI: usize = 4;
/// The number of passes that propagate candidates along clauses that copy their variables.
const PROPAGATION_PASSES: usize = 3;

#[derive(Default)]
pub struct MinedCandidates {
    /// Each formula and its negation are candidate invariants.
    pub formulas: BTreeSet<Term>,
    pub moduli: BTreeSet<Rational>,
    pub parameter_classes: ParameterClasses,
    /// Templates for the linear domain, in addition to the octagon templates.
    pub linear_templates: Vec<LinearForm>,
    split_conditions: BTreeSet<SplitCondition>,
}

/// An atom that a clause tests in its pre-state. The field order defines the selection priority.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SplitCondition {
    /// Whether the predicate has a program counter and a loop modifies a variable of `atom`. The
    /// program counter already encodes the result of such a test, until that modification.
    is_encoded_in_location: bool,
    kind: ConditionKind,
    atom: Term,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ConditionKind {
    Branch,
    Guard,
    Query,
}

impl MinedCandidates {
    /// Returns the conditions whose truth values identify a partition at `precision`.
    pub fn select_partition_conditions(&self, precision: PrecisionLevel) -> Vec<Term> {
        let control_conditions = &self.parameter_classes.control_conditions;
        let mut conditions = Vec::new();
        if precision >= PrecisionLevel::ControlLocations {
            conditions.extend(control_conditions);
        }
        if precision >= PrecisionLevel::Phases {
            for condition in &self.split_conditions {
                if condition.is_encoded_in_location && precision != PrecisionLevel::AllConditions {
                    break;
                }
                if conditions.len() < control_conditions.len() + MAX_SPLIT_CONDITIONS
                    && !conditions.contains(&condition.atom)
                {
                    conditions.push(condition.atom);
                }
            }
        }
        conditions
    }

    /// Returns whether `precision` can yield stronger invariants than the lower levels.
    pub fn is_precision_useful(&self, precision: PrecisionLevel) -> bool {
        match precision {
            PrecisionLevel::Syntactic | PrecisionLevel::Linear => true,
            PrecisionLevel::ControlLocations => {
                !self.parameter_classes.control_conditions.is_empty()
            }
            PrecisionLevel::Phases => {
                self.select_partition_conditions(precision).len()
                    > self.parameter_classes.control_conditions.len()
            }
            PrecisionLevel::AllConditions => {
                self.select_partition_conditions(precision)
                    != self.select_partition_conditions(PrecisionLevel::Phases)
            }
            PrecisionLevel::Congruences => !self.moduli.is_empty(),
        }
    }

    fn add_candidate(&mut self, formula: Term) {
        if self.formulas.len() < MAX_CANDIDATES {
            self.formulas.insert(formula);
        }
    }

    /// Collects the moduli of `clause`, and its atoms over the variables of `instance`.
    fn mine_clause(
        &mut self,
        terms: &mut TermStore,
        clause: &NormalizedClause,
        instance: &PredicateInstance,
        is_head: bool,
    ) {
        let (reduced_constraint, _) = terms
            .eliminate_defined_variables(clause.constraint, |variable| {
                !instance.has_variable(variable)
            });
        let mut to_parameters = instance.map_variables_to_parameters(terms);
        if clause.head.is_none()
            && is_small_formula(terms, reduced_constraint)
            && instance.has_all_variables(terms, reduced_constraint)
        {
            self.formulas.insert(to_parameters.apply_to_term(terms, reduced_constraint));
        }
        let subterms = terms.collect_subterms(&[clause.constraint, reduced_constraint]);
        let ite_conditions: Vec<Term> = subterms
            .iter()
            .filter(|&&term| terms.get_op(term) == Op::Ite)
            .map(|&ite| terms.get_arg(ite, 0))
            .collect();
        let ite_condition_subterms = terms.collect_subterms(&ite_conditions);
        for term in subterms {
            self.record_modulus(terms, term);
            if !is_atom(terms, term)
                || !is_small_formula(terms, term)
                || !instance.has_all_variables(terms, term)
            {
                continue;
            }
            let atom = to_parameters.apply_to_term(terms, term);
            self.add_candidate(atom);
            if is_head {
                continue;
            }
            let kind = match clause.head {
                _ if ite_condition_subterms.binary_search(&term).is_ok() => ConditionKind::Branch,
                Some(_) => ConditionKind::Guard,
                None => ConditionKind::Query,
            };
            let ParameterClasses { control_conditions, modified_parameters, .. } =
                &self.parameter_classes;
            let is_modified = |variable: &Term| modified_parameters.contains(variable);
            let is_encoded_in_location = !control_conditions.is_empty()
                && terms.collect_variables(&[atom]).iter().any(is_modified);
            self.split_conditions.insert(SplitCondition { is_encoded_in_location, kind, atom });
        }
    }

    /// Records the constant divisor or increment of `term`, if it has one, as a modulus.
    fn record_modulus(&mut self, terms: &TermStore, term: Term) {
        let modulus = match (terms.get_op(term), terms.get_args(term)) {
            (Op::Mod | Op::Div, &[_, divisor]) if terms.get_sort(term) == Sort::INT => divisor,
            (Op::Eq, &[sum, stride]) if terms.get_sort(sum) == Sort::INT => {
                if LinearForm::from_term(terms, sum).monomials.len() < 2 {
                    return;
                }
                stride
            }
            (Op::Add, &[_, stride]) if terms.get_sort(term) == Sort::INT => stride,
            _ => return,
        };
        let Some(modulus) = terms.as_numeral(modulus).map(Rational::abs) else { return };
        // A stride of 1 yields modulus 2: counters incremented together preserve their sum's
        // parity.
        if !modulus.is_zero() && self.moduli.len() < MAX_MODULI {
            self.moduli.insert(modulus.max(2.into()));
        }
    }
}

/// Returns the mined candidates for each predicate of `system`.
pub fn mine_candidates(
    cx: &mut Context,
    system: &NormalizedSystem,
) -> SolveResult<FxHashMap<FunctionId, MinedCandidates>> {
    let mut candidates_by_predicate: FxHashMap<FunctionId, MinedCandidates> = FxHashMap::default();
    for &predicate in &system.predicates {
        let candidates = candidates_by_predicate.entry(predicate).or_default();
        candidates.parameter_classes =
            ParameterClasses::classify_parameters(&mut cx.terms, system, predicate);
        candidates.linear_templates = make_stride_templates(&cx.terms, system, predicate);
    }
    let (queries, definite_clauses): (Vec<_>, Vec<_>) =
        system.clauses.iter().partition(|clause| clause.head.is_none());
    for clause in queries.into_iter().chain(definite_clauses) {
        for (index, instance) in clause.iter_atoms().enumerate() {
            cx.budget
                .charge_ticks(200 * cx.terms.collect_subterms(&[clause.constraint]).len() as u64)?;
            let candidates = candidates_by_predicate.entry(instance.predicate).or_default();
            candidates.mine_clause(&mut cx.terms, clause, instance, index == clause.body.len());
        }
    }
    for clause in (0..PROPAGATION_PASSES).flat_map(|_| system.clauses.iter().rev()) {
        let Some(head) = &clause.head else { continue };
        for body_atom in clause.body.iter().filter(|atom| atom.predicate != head.predicate) {
            cx.budget.charge_ticks(100 * MAX_CANDIDATES as u64)?;
            let terms = &mut cx.terms;
            propagate_candidates(terms, &mut candidates_by_predicate, clause, head, body_atom);
            propagate_candidates(terms, &mut candidates_by_predicate, clause, body_atom, head);
        }
    }
    Ok(candidates_by_predicate)
}

/// Adds to `target` each candidate of `source` whose variables `clause` all equates with variables
/// of `target`.
fn propagate_candidates(
    terms: &mut TermStore,
    candidates_by_predicate: &mut FxHashMap<FunctionId, MinedCandidates>,
    clause: &NormalizedClause,
    source: &PredicateInstance,
    target: &PredicateInstance,
) {
    let mut source_to_target = Substitution::default();
    for conjunct in terms.collect_conjuncts(clause.constraint) {
        if let (Op::Eq, &[left, right]) = (terms.get_op(conjunct), terms.get_args(conjunct)) {
            for (source_variable, target_variable) in [(left, right), (right, left)] {
                if source.has_variable(source_variable) && target.has_variable(target_variable) {
                    source_to_target.bind_variable(source_variable, target_variable);
                }
            }
        }
    }
    let mut parameters_to_source = source.map_parameters_to_variables(terms);
    let mut target_to_parameters = target.map_variables_to_parameters(terms);
    for formula in candidates_by_predicate[&source.predicate].formulas.clone() {
        let source_formula = parameters_to_source.apply_to_term(terms, formula);
        let is_copied = |variable| source_to_target.get(variable).is_some();
        if terms.collect_variables(&[source_formula]).into_iter().all(is_copied) {
            let target_formula = source_to_target.apply_to_term(terms, source_formula);
            let candidate = target_to_parameters.apply_to_term(terms, target_formula);
            candidates_by_predicate.entry(target.predicate).or_default().add_candidate(candidate);
        }
    }
}

/// Returns whether `formula` is non-ground and has at most `MAX_CANDIDATE_SIZE` subterms.
fn is_small_formula(terms: &TermStore, formula: Term) -> bool {
    let mut subterm_count = 0;
    terms.visit_subterms(&[formula], |_| {
        subterm_count += 1;
        subterm_count <= MAX_CANDIDATE_SIZE
    });
    terms.has_variable(formula) && subterm_count <= MAX_CANDIDATE_SIZE
}

fn is_atom(terms: &TermStore, term: Term) -> bool {
    match terms.get_op(term) {
        Op::Bool(_) | Op::Not | Op::And | Op::Or | Op::Ite => false,
        Op::Eq => terms.get_sort(terms.get_arg(term, 0)) != Sort::BOOL,
        _ => terms.get_sort(term) == Sort::BOOL,
    }
}
