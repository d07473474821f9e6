//! Abstraction of recursive datatypes to catamorphisms, such as size (Suter et al., "Decision
//! Procedures for Algebraic Data Types with Abstractions").
//!
//! A catamorphism is encoded as an array variable from datatype values to integers, which its
//! recursion equations determine uniquely. A predicate definition can therefore quantify over it,
//! and needs no auxiliary function.

use std::collections::{BTreeMap, BTreeSet};

use super::TransformedSystem;
use super::sort_abstraction::{
    self, SortAbstraction, make_abstract_equality, make_congruence_lemma, quantify_universally,
};
use crate::chc::{ChcSystem, Clause, Model};
use crate::error::{SolveResult, UnknownReason};
use crate::smt::Context;
use crate::term::{ConstructorId, Op, Sort, Term, TermStore};

/// Selects the catamorphisms in addition to the constructor counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CatamorphismLevel {
    Sizes,
    /// The sum of each Int field, and the height of trees.
    Sums,
    /// The number of occurrences of each Int value.
    Elements,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Catamorphism {
    /// The number of applications of the constructor with this sort and constructor index.
    ConstructorCount(Sort, u16),
    /// The sum of the field with this sort, constructor index and field index.
    FieldSum(Sort, u16, usize),
    Height(Sort),
    OccurrenceCount,
}

/// The maximum number of catamorphisms per sort. Each adds a predicate argument per datatype
/// argument.
const MAX_CATAMORPHISMS: usize = 8;
/// The maximum number of Int terms at which a clause instantiates `OccurrenceCount`.
const MAX_INSTANTIATION_TERMS: usize = 4;

#[derive(Clone, Default)]
pub struct CatamorphismAbstraction {
    /// For each sort with a recursive component, the array variable of each catamorphism.
    variables_by_sort: BTreeMap<Sort, BTreeMap<Catamorphism, Term>>,
    /// The Int variable whose occurrences are counted, at level `Elements`.
    ghost_variable: Option<Term>,
}

/// Replaces the datatype arguments in `input`, whose records must be flattened, by the
/// catamorphisms of `level`. Returns those catamorphisms, whose variables are free in a
/// back-translated model.
pub fn abstract_datatypes(
    cx: &mut Context,
    input: &mut TransformedSystem,
    level: CatamorphismLevel,
) -> SolveResult<CatamorphismAbstraction> {
    let abstraction = CatamorphismAbstraction::from_system(&mut cx.terms, &input.system, level);
    let mut catamorphisms = abstraction.variables_by_sort.values().flat_map(BTreeMap::keys);
    if level != CatamorphismLevel::Sizes
        && catamorphisms
            .all(|catamorphism| matches!(catamorphism, Catamorphism::ConstructorCount(..)))
    {
        return Err(UnknownReason::NotApplicable {
            component: "this catamorphism level",
            requirement: "a datatype with an Int field or with several recursive fields",
        }
        .into());
    }
    sort_abstraction::apply_sort_abstraction(cx, input, &abstraction)?;
    Ok(abstraction)
}

impl CatamorphismAbstraction {
    fn from_system(
        terms: &mut TermStore,
        system: &ChcSystem,
        level: CatamorphismLevel,
    ) -> CatamorphismAbstraction {
        let roots: Vec<Term> = system.clauses.iter().flat_map(Clause::collect_root_terms).collect();
        let used_sorts: BTreeSet<Sort> =
            terms.collect_subterms(&roots).iter().map(|&term| terms.get_sort(term)).collect();
        let component_sorts: BTreeSet<Sort> =
            used_sorts.iter().flat_map(|&sort| terms.sorts.collect_component_sorts(sort)).collect();
        let mut variables_by_sort = BTreeMap::new();
        for sort in component_sorts
            .into_iter()
            .filter(|&sort| terms.sorts.has_recursive_component(sort))
            .collect::<Vec<_>>()
        {
            let component_sorts = terms.sorts.collect_component_sorts(sort).into_iter();
            let component_sorts =
                component_sorts.filter(|&component| terms.sorts.has_recursive_component(component));
            let mut catamorphisms: Vec<Catamorphism> = component_sorts
                .flat_map(|component| collect_sort_catamorphisms(terms, component, level))
                .collect();
            catamorphisms.truncate(if terms.sorts.get_datatype(sort).is_some() {
                MAX_CATAMORPHISMS
            } else {
                0
            });
            let declare_variable = |catamorphism| {
                let mut function = terms.sorts.make_array_sort(sort, Sort::INT);
                if catamorphism == Catamorphism::OccurrenceCount {
                    function = terms.sorts.make_array_sort(Sort::INT, function);
                }
                (catamorphism, terms.make_fresh_variable(function))
            };
            variables_by_sort
                .insert(sort, catamorphisms.into_iter().map(declare_variable).collect());
        }
        CatamorphismAbstraction {
            variables_by_sort,
            ghost_variable: (level == CatamorphismLevel::Elements)
                .then(|| terms.make_fresh_variable(Sort::INT)),
        }
    }

    /// Returns `system` with the catamorphism axioms conjoined to each constraint.
    pub fn add_axioms_to_clauses(&self, terms: &mut TermStore, system: &ChcSystem) -> ChcSystem {
        let mut system = system.clone();
        let (_, equations) = self.make_axioms(terms, |_| true);
        for clause in &mut system.clauses {
            clause.constraint = terms.make_and(&[clause.constraint, equations]);
        }
        system
    }

    /// Returns `model` with each definition universally quantified over the catamorphism variables
    /// that satisfy their axioms.
    pub fn quantify_model(
        &self,
        terms: &mut TermStore,
        system: &ChcSystem,
        mut model: Model,
    ) -> Model {
        let free_variables = terms.collect_variables(&model.collect_formulas());
        let is_used = |catamorphism: Catamorphism| {
            let mut functions = self
                .variables_by_sort
                .values()
                .filter_map(|catamorphisms| catamorphisms.get(&catamorphism));
            functions.any(|function| free_variables.contains(function))
        };
        let (functions, equations) = self.make_axioms(terms, is_used);
        for &predicate in &system.predicates {
            let formula =
                quantify_universally(terms, model.get_definition(predicate), &functions, equations);
            model.set_definition(predicate, formula);
        }
        model
    }

    /// Returns the variables and the axioms of the catamorphisms that satisfy `is_selected`. The
    /// axioms are a structural recursion, so they have exactly one solution. That solution
    /// satisfies the redundant lower bounds that are added to help the solver.
    fn make_axioms(
        &self,
        terms: &mut TermStore,
        is_selected: impl Fn(Catamorphism) -> bool,
    ) -> (Vec<Term>, Term) {
        let mut functions = Vec::new();
        let mut equations = Vec::new();
        for (&sort, catamorphisms) in &self.variables_by_sort {
            for (&catamorphism, &function) in
                catamorphisms.iter().filter(|(catamorphism, _)| is_selected(**catamorphism))
            {
                functions.push(function);
                let ghost_value = (catamorphism == Catamorphism::OccurrenceCount)
                    .then(|| terms.make_fresh_variable(Sort::INT));
                let mut values = vec![terms.make_fresh_variable(sort)];
                for constructor in terms.sorts.iter_constructors(sort) {
                    let fields = terms.sorts.get_constructor(constructor).fields.clone();
                    let fields: Vec<Term> =
                        fields.iter().map(|field| terms.make_fresh_variable(field.sort)).collect();
                    values.push(terms.make_constructor(constructor, &fields));
                }
                for value in values {
                    let mut bound_variables = terms.collect_variables(&[value]);
                    bound_variables.extend(ghost_value);
                    let equation = self.instantiate_axiom(terms, catamorphism, value, ghost_value);
                    equations.push(terms.make_forall(&bound_variables, equation));
                }
            }
        }
        (functions, terms.make_and(&equations))
    }

    fn apply_catamorphism(
        &self,
        terms: &mut TermStore,
        catamorphism: Catamorphism,
        value: Term,
        ghost_value: Option<Term>,
    ) -> Option<Term> {
        let function = *self.variables_by_sort.get(&terms.get_sort(value))?.get(&catamorphism)?;
        let function =
            ghost_value.map_or(function, |ghost_value| terms.make_select(function, ghost_value));
        Some(terms.make_select(function, value))
    }

    /// Returns the defining equation of `catamorphism` if `value` is a constructor application or
    /// an `ite`, and otherwise its lower bound.
    fn instantiate_axiom(
        &self,
        terms: &mut TermStore,
        catamorphism: Catamorphism,
        value: Term,
        ghost_value: Option<Term>,
    ) -> Term {
        let application = self
            .apply_catamorphism(terms, catamorphism, value, ghost_value)
            .expect("`catamorphism` is declared for the sort of `value`");
        let args = terms.get_args(value).to_vec();
        let zero = terms.make_int(0);
        let one = terms.make_int(1);
        let mut summands: Vec<Term> = args
            .iter()
            .filter_map(|&arg| self.apply_catamorphism(terms, catamorphism, arg, ghost_value))
            .collect();
        match (terms.get_op(value), catamorphism) {
            (Op::Ite, _) => summands = vec![terms.make_ite(args[0], summands[0], summands[1])],
            (Op::Constructor(constructor), Catamorphism::ConstructorCount(sort, index)) => {
                if constructor == (ConstructorId { sort, index }) {
                    summands.push(one);
                }
            }
            (Op::Constructor(constructor), Catamorphism::FieldSum(sort, index, field)) => {
                if constructor == (ConstructorId { sort, index }) {
                    summands.push(args[field]);
                }
            }
            (Op::Constructor(constructor), Catamorphism::Height(sort)) => {
                let make_max = |left, right| {
                    let is_lower = terms.make_le(left, right);
                    terms.make_ite(is_lower, right, left)
                };
                summands = summands.into_iter().reduce(make_max).into_iter().collect();
                if constructor.sort == sort && !args.is_empty() {
                    summands.push(one);
                }
            }
            (Op::Constructor(_), Catamorphism::OccurrenceCount) => {
                for (field, ghost_value) in args.into_iter().zip(ghost_value.into_iter().cycle()) {
                    if terms.get_sort(field) == Sort::INT {
                        let is_match = terms.make_eq(field, ghost_value);
                        summands.push(terms.make_ite(is_match, one, zero));
                    }
                }
            }
            (_, Catamorphism::FieldSum(..)) => return Term::TRUE,
            _ => return terms.make_le(zero, application),
        }
        summands.push(zero);
        let sum = terms.make_add(&summands);
        terms.make_eq(application, sum)
    }

    /// Returns each catamorphism of `sort`. `OccurrenceCount` is paired with each of
    /// `ghost_values`.
    fn list_instances(
        &self,
        sort: Sort,
        ghost_values: &[Term],
    ) -> Vec<(Catamorphism, Option<Term>)> {
        let expand_instances = |&catamorphism: &Catamorphism| match catamorphism {
            Catamorphism::OccurrenceCount => {
                ghost_values.iter().map(|&ghost_value| (catamorphism, Some(ghost_value))).collect()
            }
            _ => vec![(catamorphism, None)],
        };
        self.variables_by_sort
            .get(&sort)
            .into_iter()
            .flat_map(BTreeMap::keys)
            .flat_map(expand_instances)
            .collect()
    }

    /// Returns the abstracted value for which `term` requires a case split on the constructor.
    fn find_case_split_term(&self, terms: &TermStore, term: Term) -> Option<Term> {
        let is_constant = |side: Term| terms.is_value(side) && terms.get_args(side).is_empty();
        let value = match (terms.get_op(term), terms.get_args(term)) {
            (Op::Tester(_) | Op::Selector(..), &[value]) => value,
            (Op::Eq, &[left, right]) if is_constant(left) => right,
            (Op::Eq, &[left, right]) if is_constant(right) => left,
            (Op::Var(_), _) if !terms.sorts.is_recursive(terms.get_sort(term)) => term,
            _ => return None,
        };
        let sort = terms.get_sort(value);
        (self.is_abstracted_sort(terms, sort) && terms.sorts.get_datatype(sort).is_some())
            .then_some(value)
    }
}

/// Returns the catamorphisms of `level` that depend on the constructors of `sort`.
fn collect_sort_catamorphisms(
    terms: &TermStore,
    sort: Sort,
    level: CatamorphismLevel,
) -> Vec<Catamorphism> {
    let get_fields = |constructor| &terms.sorts.get_constructor(constructor).fields;
    // The count of one nullary constructor follows from the counts of the other constructors.
    let implied_constructor =
        terms.sorts.iter_constructors(sort).find(|&constructor| get_fields(constructor).is_empty());
    let mut catamorphisms = Vec::new();
    for constructor in terms
        .sorts
        .iter_constructors(sort)
        .filter(|&constructor| Some(constructor) != implied_constructor)
    {
        catamorphisms.push(Catamorphism::ConstructorCount(sort, constructor.index));
        let iter_fields_of_sort = |field_sort| {
            (0..get_fields(constructor).len())
                .filter(move |&index| get_fields(constructor)[index].sort == field_sort)
        };
        match level {
            CatamorphismLevel::Sizes => {}
            CatamorphismLevel::Sums => {
                catamorphisms.extend(
                    iter_fields_of_sort(Sort::INT)
                        .map(|field| Catamorphism::FieldSum(sort, constructor.index, field)),
                );
                if iter_fields_of_sort(sort).count() > 1 {
                    catamorphisms.push(Catamorphism::Height(sort));
                }
            }
            CatamorphismLevel::Elements => {
                if iter_fields_of_sort(Sort::INT).next().is_some() {
                    catamorphisms.push(Catamorphism::OccurrenceCount);
                }
            }
        }
    }
    catamorphisms
}

impl SortAbstraction for CatamorphismAbstraction {
    fn get_ghost_variables(&self) -> &[Term] {
        self.ghost_variable.as_slice()
    }

    fn is_abstracted_sort(&self, _: &TermStore, sort: Sort) -> bool {
        self.variables_by_sort.contains_key(&sort)
    }

    fn abstract_value(
        &self,
        terms: &mut TermStore,
        value: Term,
        ghost_values: &[Term],
    ) -> Vec<Term> {
        let instances = self.list_instances(terms.get_sort(value), ghost_values).into_iter();
        instances
            .filter_map(|(catamorphism, ghost_value)| {
                self.apply_catamorphism(terms, catamorphism, value, ghost_value)
            })
            .collect()
    }

    /// If the head of `clause` has no abstracted argument, returns the most frequent Int terms of
    /// its body arguments.
    fn collect_instantiation_terms(&self, terms: &TermStore, clause: &Clause) -> Vec<Term> {
        let mut head_args = clause.head.iter().flat_map(|head| &head.args);
        if self.ghost_variable.is_none()
            || head_args.any(|&arg| self.is_abstracted_sort(terms, terms.get_sort(arg)))
        {
            return Vec::new();
        }
        let mut use_counts = BTreeMap::<Term, usize>::new();
        for &arg in clause.body.iter().flat_map(|atom| &atom.args) {
            let fields = terms
                .get_args(arg)
                .iter()
                .filter(|_| self.is_abstracted_sort(terms, terms.get_sort(arg)));
            for &int_term in fields.chain([&arg]).filter(|&&term| terms.get_sort(term) == Sort::INT)
            {
                *use_counts.entry(int_term).or_default() += 1;
            }
        }
        let mut ghost_values: Vec<Term> = use_counts.keys().copied().collect();
        ghost_values.sort_by_key(|ghost_value| std::cmp::Reverse(use_counts[ghost_value]));
        ghost_values.truncate(MAX_INSTANTIATION_TERMS);
        ghost_values
    }

    fn generate_lemmas(
        &self,
        terms: &mut TermStore,
        mut subterms: Vec<Term>,
        ghost_values: &[Term],
    ) -> Vec<Term> {
        let split_values: BTreeSet<Term> =
            subterms.iter().filter_map(|&term| self.find_case_split_term(terms, term)).collect();
        let mut lemmas = Vec::new();
        for value in split_values {
            let mut testers = Vec::new();
            for constructor in terms.sorts.iter_constructors(terms.get_sort(value)) {
                let fields = terms.make_all_selectors(constructor, value);
                let tester = terms.make_tester(constructor, value);
                let reconstructed = terms.make_constructor(constructor, &fields);
                let abstract_equality =
                    make_abstract_equality(self, terms, [value, reconstructed], ghost_values);
                lemmas.push(terms.make_implies(tester, abstract_equality));
                testers.push(tester);
                subterms.extend(fields.into_iter().chain([reconstructed]));
            }
            lemmas.push(terms.make_or(&testers));
        }
        for term in subterms {
            lemmas.extend(make_congruence_lemma(self, terms, term, ghost_values));
            for (catamorphism, ghost_value) in
                self.list_instances(terms.get_sort(term), ghost_values)
            {
                lemmas.push(self.instantiate_axiom(terms, catamorphism, term, ghost_value));
            }
        }
        lemmas
    }
}
