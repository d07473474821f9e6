//! The abstract value of one partition of a predicate's state space: a product of linear domains,
//! congruence domains and a Houdini-style set of candidate formulas.
//!
//! Invariant: every component is satisfied by each state in `sample_states`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::candidate_mining::MinedCandidates;
use super::congruence_domain::CongruenceDomain;
use super::linear_domain::{LinearDomain, is_simple_form};
use super::{PrecisionLevel, templates};
use crate::mbp::evaluate_term;
use crate::rational::Rational;
use crate::term::{
    ComparisonOp, FunctionId, LinearComparison, LinearForm, Sort, Substitution, Term, TermStore,
};

const MAX_CANDIDATES: usize = 2000;

pub struct Partition {
    pub predicate: FunctionId,
    /// The conjunction of literals that distinguishes it from the predicate's other partitions.
    pub cube: Term,
    /// The abstract value as a formula. Like `cube`, it is over `parameters`.
    pub invariant: Term,
    parameters: Arc<[Term]>,
    linear_domains: Vec<LinearDomain>,
    congruence_domains: Vec<CongruenceDomain>,
    candidates: Vec<Term>,
    tried_candidates: FxHashSet<Term>,
    /// Candidate formulas that contain one of these parameters are rejected.
    ignored_parameters: BTreeSet<Term>,
    /// The initial state and each state that weakened the abstract value. They filter new
    /// candidates.
    sample_states: Vec<Substitution>,
}

impl Partition {
    /// Returns the abstraction of the single state in which the parameters have `values`.
    pub fn new(
        terms: &mut TermStore,
        predicate: FunctionId,
        cube: Term,
        values: &[Term],
        mined_candidates: &MinedCandidates,
        precision: PrecisionLevel,
    ) -> Partition {
        let parameters = terms.get_function(predicate).parameters.clone();
        let mut state = Substitution::from_slices(&parameters, values).with_default_values();
        let mut implied_values = collect_implied_values(terms, cube);
        let mut parameters_by_sort = BTreeMap::<Sort, Vec<Term>>::new();
        for &parameter in parameters.iter() {
            if implied_values.get(parameter).is_none() || terms.get_sort(parameter).is_arithmetic()
            {
                parameters_by_sort.entry(terms.get_sort(parameter)).or_default().push(parameter);
            }
        }
        let is_syntactic = precision == PrecisionLevel::Syntactic;
        let mut linear_domains = Vec::new();
        let mut congruence_domains = Vec::new();
        let mut formulas = templates::make_base_case_candidates(terms, &parameters);
        for (sort, variables) in parameters_by_sort {
            let mut free_variables = variables.clone();
            free_variables.retain(|&variable| implied_values.get(variable).is_none());
            if sort == Sort::INT && precision == PrecisionLevel::Congruences {
                congruence_domains.push(CongruenceDomain::new(terms, &variables, &state));
                formulas.extend(templates::make_congruence_candidates(
                    terms,
                    &free_variables,
                    &mined_candidates.moduli,
                    &mut state,
                ));
            }
            if !is_syntactic {
                formulas.extend(templates::make_disequality_candidate(terms, &variables));
            }
            if terms.sorts.get_bv_width(sort).is_some() && !is_syntactic {
                congruence_domains.push(CongruenceDomain::new(terms, &variables, &state));
            }
            if sort.is_arithmetic() && !is_syntactic {
                let point = get_numeric_values(terms, &variables, &state);
                let mut forms = templates::make_octagon_forms(terms, &free_variables);
                let has_only_free_variables = |form: &&LinearForm| {
                    form.monomials.iter().all(|(variable, _)| free_variables.contains(variable))
                };
                let mined_forms = mined_candidates.linear_templates.iter();
                forms.extend(mined_forms.filter(has_only_free_variables).cloned());
                linear_domains.push(LinearDomain::new(terms, variables, point, forms));
            } else {
                formulas
                    .extend(templates::make_relational_candidates(terms, &variables, &mut state));
            }
        }
        let ignored_parameters = if is_syntactic {
            mined_candidates.parameter_classes.unqueried_parameters.clone()
        } else {
            BTreeSet::new()
        };
        let mut partition = Partition {
            predicate,
            cube,
            invariant: Term::TRUE,
            parameters,
            linear_domains,
            congruence_domains,
            candidates: Vec::new(),
            tried_candidates: FxHashSet::default(),
            ignored_parameters,
            sample_states: vec![state],
        };
        for &formula in &mined_candidates.formulas {
            let formula = implied_values.apply_to_term(terms, formula);
            formulas.extend([formula, terms.make_not(formula)]);
        }
        for formula in formulas {
            partition.add_candidate_bound(terms, formula);
            partition.add_candidate_formula(terms, formula);
        }
        partition
    }

    /// Adds `literal` as a template if it is a linear bound or equality. Returns whether the
    /// abstract value may have become stronger.
    pub fn add_candidate_bound(&mut self, terms: &TermStore, literal: Term) -> bool {
        let Some((domain, LinearComparison { form, relation })) =
            self.find_linear_domain(terms, literal)
        else {
            return false;
        };
        if relation == ComparisonOp::Distinct || !is_simple_form(&form) {
            return false;
        }
        let has_new_lower_bound =
            relation == ComparisonOp::Equal && domain.add_candidate_bound(form.to_negated());
        let has_new_upper_bound = domain.add_candidate_bound(form);
        has_new_lower_bound || has_new_upper_bound
    }

    /// Adds `formula` as a candidate, unless a linear domain can express it or a sample state
    /// violates it. Returns whether it was added.
    pub fn add_candidate_formula(&mut self, terms: &mut TermStore, formula: Term) -> bool {
        let relation =
            self.find_linear_domain(terms, formula).map(|(_, comparison)| comparison.relation);
        let is_accepted = !matches!(relation, Some(ComparisonOp::Equal | ComparisonOp::LessEqual))
            && self.tried_candidates.len() < MAX_CANDIDATES
            && self.tried_candidates.insert(formula)
            && !terms
                .collect_variables(&[formula])
                .iter()
                .any(|variable| self.ignored_parameters.contains(variable))
            && self
                .sample_states
                .iter_mut()
                .all(|state| evaluate_term(terms, state, formula) == Term::TRUE);
        if is_accepted {
            self.candidates.push(formula);
        }
        is_accepted
    }

    /// Returns `literal` as a linear comparison, with the domain that has all of its variables.
    fn find_linear_domain(
        &mut self,
        terms: &TermStore,
        literal: Term,
    ) -> Option<(&mut LinearDomain, LinearComparison)> {
        let comparison = LinearComparison::from_literal(terms, literal)?;
        let mut domains = self.linear_domains.iter_mut();
        let domain = domains.find(|domain| domain.has_all_variables(&comparison.form))?;
        Some((domain, comparison))
    }

    /// Joins the state with parameter `values` into the abstract value, and returns whether the
    /// abstract value changed.
    pub fn join_state(
        &mut self,
        terms: &mut TermStore,
        values: &[Term],
        is_back_edge: bool,
    ) -> bool {
        let mut state = Substitution::from_slices(&self.parameters, values).with_default_values();
        let old_candidate_count = self.candidates.len();
        self.candidates.retain(|&formula| state.apply_to_term(terms, formula) == Term::TRUE);
        let mut has_changed = self.candidates.len() < old_candidate_count;
        for domain in &mut self.linear_domains {
            let point = get_numeric_values(terms, domain.variables(), &state);
            has_changed |= domain.join_point(point, is_back_edge);
        }
        for domain in &mut self.congruence_domains {
            has_changed |= domain.join_state(terms, &state);
        }
        if has_changed {
            self.sample_states
                .push(Substitution::from_slices(&self.parameters, values).with_default_values());
        }
        has_changed
    }

    /// Recomputes [`Partition::invariant`] from the domains and the remaining candidates.
    pub fn rebuild_invariant(&mut self, terms: &mut TermStore) {
        let mut definitions: Substitution = self
            .linear_domains
            .iter()
            .flat_map(|domain| domain.collect_variable_definitions(terms))
            .collect();
        let is_boolean_literal = |&formula: &Term| {
            let (atom, _) = terms.split_literal(formula);
            terms.is_var(atom)
        };
        let (boolean_literals, mut formulas): (Vec<Term>, Vec<Term>) =
            self.candidates.iter().copied().partition(is_boolean_literal);
        for &literal in &boolean_literals {
            let (variable, polarity) = terms.split_literal(literal);
            definitions.bind_variable(variable, polarity.into());
        }
        for domain in &self.congruence_domains {
            formulas.extend(domain.to_constraints(terms));
        }
        let mut conjuncts = definitions.apply_to_terms(terms, &formulas);
        conjuncts.retain(|&conjunct| match LinearComparison::from_literal(terms, conjunct) {
            Some(LinearComparison { form, relation: ComparisonOp::Distinct }) => {
                !self.linear_domains.iter().any(|domain| domain.is_provably_nonzero(&form))
            }
            _ => true,
        });
        conjuncts.extend(boolean_literals);
        for domain in &self.linear_domains {
            conjuncts.extend(domain.to_constraints(terms));
        }
        self.invariant = terms.make_and(&conjuncts);
    }

    /// Returns the conjunction of `cube` and `invariant`.
    pub fn to_formula(&self, terms: &mut TermStore) -> Term {
        terms.make_and(&[self.cube, self.invariant])
    }
}

/// Returns a substitution that maps each atom of `cube` to its truth value, and each variable that
/// `cube` equates with a constant to that constant.
pub fn collect_implied_values(terms: &mut TermStore, cube: Term) -> Substitution {
    let mut implied_values = Substitution::default();
    for literal in terms.collect_conjuncts(cube) {
        let (atom, polarity) = terms.split_literal(literal);
        implied_values.bind_variable(atom, polarity.into());
        if let [variable] = terms.collect_solvable_variables(literal)[..]
            && let Some(value) = terms.solve_for_variable(literal, variable)
            && terms.is_value(value)
        {
            implied_values.bind_variable(variable, value);
        }
    }
    implied_values
}

fn get_numeric_values(
    terms: &TermStore,
    variables: &[Term],
    state: &Substitution,
) -> Vec<Rational> {
    let get_value = |&variable: &Term| {
        let value = state.get(variable).and_then(|value| terms.as_numeral(value));
        value.expect("`state` maps each variable to a numeral").clone()
    };
    variables.iter().map(get_value).collect()
}
