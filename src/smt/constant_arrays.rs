//! Constant arrays for cvc5, whose `(as const …)` accepts only a literal in its own normal form.
//!
//! Any other constant array becomes an application of an uninterpreted function, one per array
//! sort. Read lemmas constrain it at the indices in use, and value lemmas equate it with the real
//! constant array for the element's value in a model. All lemmas hold for constant arrays, so
//! `unsat` is exact. `sat` is exact once each element has a value whose lemma is asserted.

use rustc_hash::FxHashSet;

use super::response_parser::ResponseParser;
use crate::error::{SolveResult, UnknownReason, UnsupportedFeature};
use crate::stack::ensure_stack;
use crate::syntax::ast::SExpr;
use crate::term::{NamingScheme, Op, Sort, Term, TermPrinter, TermStore};

#[derive(Default)]
pub struct ConstantArrayAbstraction {
    declared_sorts: FxHashSet<Sort>,
    /// The assertions of the open scopes.
    formulas: Vec<Term>,
    /// The indices of the `formulas` that contain an abstracted array.
    abstracted_indices: Vec<usize>,
    /// The asserted lemmas in order, and as a set.
    lemma_trail: Vec<String>,
    lemmas: FxHashSet<String>,
    /// The lengths of `formulas` and `lemma_trail` at each `push_scope`.
    scope_starts: Vec<(usize, usize)>,
}

/// The abstracted arrays of one check, with their read lemmas.
#[derive(Default)]
pub struct Instantiation {
    /// The abstracted arrays that contain no bound variable.
    pub ground_arrays: Vec<Term>,
    pub read_lemmas: Vec<String>,
    has_quantified_array: bool,
}

impl Instantiation {
    /// Fails if an array depends on a bound variable, since no value lemma covers it.
    pub fn require_ground(&self) -> SolveResult<()> {
        if self.has_quantified_array {
            return Err(UnknownReason::Unsupported {
                component: "cvc5",
                feature: UnsupportedFeature::QuantifiedConstantArray,
            }
            .into());
        }
        Ok(())
    }
}

impl ConstantArrayAbstraction {
    pub fn push_scope(&mut self) {
        self.scope_starts.push((self.formulas.len(), self.lemma_trail.len()));
    }

    pub fn pop_scope(&mut self) {
        let (formula_count, lemma_count) =
            self.scope_starts.pop().expect("pop requires an open scope");
        self.formulas.truncate(formula_count);
        self.abstracted_indices.retain(|&index| index < formula_count);
        for lemma in self.lemma_trail.drain(lemma_count..) {
            self.lemmas.remove(&lemma);
        }
    }

    /// Records that `formula` is asserted in the current scope.
    pub fn add_formula(&mut self, terms: &TermStore, formula: Term) {
        if !find_abstracted_arrays(terms, &[formula]).is_empty() {
            self.abstracted_indices.push(self.formulas.len());
        }
        self.formulas.push(formula);
    }

    /// Returns whether `lemma` is new in the open scopes, in which case the caller asserts it.
    pub fn add_lemma(&mut self, lemma: &str) -> bool {
        let is_new = self.lemmas.insert(lemma.into());
        if is_new {
            self.lemma_trail.push(lemma.into());
        }
        is_new
    }

    /// Returns the missing declarations for `formula`: for each array sort, the function and an
    /// unconstrained index.
    pub fn collect_declarations(&mut self, terms: &TermStore, formula: Term) -> Vec<String> {
        let printer = TermPrinter::new(terms, NamingScheme::Solver);
        let mut arrays = find_abstracted_arrays(terms, &[formula]);
        arrays.retain(|&array| self.declared_sorts.insert(terms.get_sort(array)));
        let format_declarations = |array| {
            let sort = terms.get_sort(array);
            let (index_sort, element_sort) = terms.get_array_sorts(array);
            let name = get_function_name(sort);
            let [sort, index, element] =
                [sort, index_sort, element_sort].map(|sort| printer.format_sort(sort));
            format!(
                "(declare-fun {name} ({element}) {sort})\n(declare-fun {name}_index () {index})"
            )
        };
        arrays.into_iter().map(format_declarations).collect()
    }

    /// Returns the abstracted arrays in the assertions and `assumptions`, with a read lemma for
    /// each ground index of their sort.
    pub fn instantiate_read_lemmas(
        &self,
        terms: &TermStore,
        assumptions: &[Term],
    ) -> Instantiation {
        if self.abstracted_indices.is_empty()
            && find_abstracted_arrays(terms, assumptions).is_empty()
        {
            return Instantiation::default();
        }
        let roots = [&self.formulas, assumptions].concat();
        let mut bound_variables = FxHashSet::<Term>::default();
        let mut accesses = Vec::new();
        for term in terms.collect_subterms(&roots) {
            match terms.get_op(term) {
                Op::Exists => bound_variables.extend(terms.split_quantifier(term).0),
                Op::Select | Op::Store => {
                    accesses.push((terms.get_sort(terms.get_arg(term, 0)), terms.get_arg(term, 1)));
                }
                _ => {}
            }
        }
        let is_ground = |term: Term| {
            terms
                .collect_variables(&[term])
                .iter()
                .all(|variable| !bound_variables.contains(variable))
        };
        let mut unique_accesses = FxHashSet::default();
        accesses.retain(|&(sort, index)| unique_accesses.insert((sort, index)) && is_ground(index));
        let (ground_arrays, quantified_arrays): (Vec<Term>, Vec<Term>) =
            find_abstracted_arrays(terms, &roots).into_iter().partition(|&array| is_ground(array));

        let mut printer = create_printer(terms, &roots);
        let mut read_lemmas = Vec::new();
        for &array in &ground_arrays {
            let sort = terms.get_sort(array);
            let same_sort_accesses = accesses.iter().filter(|(array_sort, _)| *array_sort == sort);
            let mut indices: Vec<String> =
                same_sort_accesses.map(|&(_, index)| printer.format_term(index)).collect();
            // An index that no store writes separates arrays with different default elements.
            indices.push(if terms.get_array_sorts(array).0 == Sort::INT && !indices.is_empty() {
                format!("(+ 1 (abs {}))", indices.join(") (abs "))
            } else {
                format!("{}_index", get_function_name(sort))
            });
            let [array, element] =
                [array, terms.get_arg(array, 0)].map(|term| printer.format_term(term));
            let format_lemma = |index| format!("(= (select {array} {index}) {element})");
            read_lemmas.extend(indices.into_iter().map(format_lemma));
        }
        Instantiation {
            ground_arrays,
            read_lemmas,
            has_quantified_array: !quantified_arrays.is_empty(),
        }
    }
}

/// Returns the constant arrays in `roots` that cvc5's parser rejects.
pub fn find_abstracted_arrays(terms: &TermStore, roots: &[Term]) -> Vec<Term> {
    let is_literal = |element: Term| {
        let is_normalized = |&term: &Term| terms.get_op(term) != Op::Store;
        let is_parsable = |&term: &Term| {
            let real_value = terms.as_numeral(term).filter(|_| terms.get_sort(term) == Sort::REAL);
            real_value.is_none_or(|value| value.is_integer() && !value.is_negative())
        };
        terms.is_value(element)
            && terms
                .collect_subterms(&[element])
                .iter()
                .all(|term| is_normalized(term) && is_parsable(term))
    };
    let mut arrays = terms.collect_subterms(roots);
    arrays.retain(|&term| {
        matches!(terms.get_op(term), Op::ConstArray(_)) && !is_literal(terms.get_arg(term, 0))
    });
    arrays
}

/// Returns a printer that writes the abstracted arrays in `roots` as function applications.
pub fn create_printer<'term>(terms: &'term TermStore, roots: &[Term]) -> TermPrinter<'term> {
    let mut printer = TermPrinter::new(terms, NamingScheme::Solver);
    for array in find_abstracted_arrays(terms, roots) {
        printer.set_variable_name(array, get_function_name(terms.get_sort(array)));
    }
    printer
}

/// Returns the lemma that defines the function of `array`'s sort at `value`.
pub fn format_value_lemma(terms: &TermStore, array: Term, value: &str) -> String {
    let sort = TermPrinter::new(terms, NamingScheme::Solver).format_sort(terms.get_sort(array));
    format!(
        "(= ({} {value}) ((as const {sort}) {value}))",
        get_function_name(terms.get_sort(array))
    )
}

/// Converts a value in cvc5's response to text that its parser accepts as a literal.
pub fn format_literal(parser: &ResponseParser, value: &SExpr) -> String {
    let SExpr::List(items) = value else { return parser.format_atom(value).into() };
    let items: Vec<String> =
        items.iter().map(|item| ensure_stack(|| format_literal(parser, item))).collect();
    if let [operator, operand] = &items[..]
        && let ("-", Some(magnitude)) = (operator.as_str(), operand.strip_suffix(".0"))
    {
        return format!("(/ (- {magnitude}) 1)");
    }
    format!("({})", items.join(" "))
}

fn get_function_name(array_sort: Sort) -> String {
    format!("k{}", array_sort.index())
}
