//! Encodes formulas as circuits, with one cache entry for each term.
//!
//! An unconditional equality that defines an unencoded variable is eliminated by substitution: the
//! variable gets the encoding of its definition, and the equality folds to true.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::encode_arithmetic::ArithmeticEncoding;
use super::sat::Lit;
use super::search::CdclSearch;
use crate::error::SolveResult;
use crate::limits::Budget;

use crate::stack::ensure_stack;
use crate::term::{BvOp, LinearForm, Op, Sort, Term, TermStore};

pub type ClauseLiterals = SmallVec<[Lit; 8]>;

/// The search state, and the maps from terms to its literals and linear expressions.
pub struct Encoding {
    pub search: CdclSearch,
    /// The literals that every query must justify, regardless of scope.
    pub roots: Vec<Lit>,
    pub formula_literals: FxHashMap<Term, Lit>,
    /// The bits of each bit-vector term, least significant first.
    pub bitvector_literals: FxHashMap<Term, Rc<[Lit]>>,
    pub arithmetic_terms: ArithmeticEncoding,
    /// Candidate definitions of unencoded variables. A Bool or bit-vector definition is one
    /// monomial.
    pending_definitions: FxHashMap<Term, LinearForm>,
    /// The definitions that were substituted for their variables.
    pub definitions: FxHashMap<Term, LinearForm>,
}

pub struct Encoder<'a> {
    pub terms: &'a TermStore,
    pub budget: &'a Budget,
    pub encoding: &'a mut Encoding,
}

impl Encoding {
    pub fn new() -> Encoding {
        Encoding {
            search: CdclSearch::new(),
            roots: Vec::new(),
            formula_literals: FxHashMap::default(),
            bitvector_literals: FxHashMap::default(),
            arithmetic_terms: ArithmeticEncoding::default(),
            pending_definitions: FxHashMap::default(),
            definitions: FxHashMap::default(),
        }
    }

    /// Returns the number of SAT variables plus the weighted number of quotients.
    pub fn estimate_size(&self) -> usize {
        self.search.circuit.sat.get_variable_count() + self.arithmetic_terms.weighted_size
    }
}

impl Encoder<'_> {
    /// Asserts `formulas` under `activation_literal`, and returns their roots for justification.
    pub fn assert_formulas(
        &mut self,
        formulas: &[Term],
        activation_literal: Lit,
    ) -> SolveResult<Vec<Lit>> {
        let conjuncts = self.flatten_conjunction(formulas, true);
        if activation_literal == Lit::TRUE {
            for &(atom, polarity) in &conjuncts {
                self.record_pending_definition(atom, polarity);
            }
        }
        let mut roots = Vec::new();
        for (atom, polarity) in conjuncts {
            let mut clause = self.encode_clause(atom, polarity)?;
            let circuit = &mut self.encoding.search.circuit;
            if clause.iter().any(|&literal| circuit.sat.simplify_literal(literal) == Lit::TRUE) {
                continue;
            }
            roots.push(match clause[..] {
                [unit] => unit,
                _ => circuit.add_disjunction_node(&clause),
            });
            clause.push(!activation_literal);
            circuit.sat.add_clause(&clause);
        }
        self.encoding.pending_definitions.clear();
        Ok(roots)
    }

    /// Returns the conjuncts of `formulas`, each with its polarity. If `polarity` is false, each of
    /// `formulas` is negated first.
    fn flatten_conjunction(
        &self,
        formulas: &[Term],
        polarity: bool,
    ) -> SmallVec<[(Term, bool); 8]> {
        let mut stack: SmallVec<[_; 16]> =
            formulas.iter().rev().map(|&formula| (formula, polarity)).collect();
        let mut conjuncts = SmallVec::new();
        let mut visited = FxHashSet::default();
        while let Some((formula, polarity)) = stack.pop() {
            match (self.terms.get_op(formula), polarity) {
                (Op::Not, _) => stack.push((self.terms.get_arg(formula, 0), !polarity)),
                (Op::And, true) | (Op::Or, false) => {
                    // A sole root cannot recur, so a flat conjunction never allocates `visited`.
                    let is_sole_root = conjuncts.is_empty() && stack.is_empty();
                    if is_sole_root || visited.insert(formula) {
                        stack.extend(
                            self.terms.get_args(formula).iter().rev().map(|&arg| (arg, polarity)),
                        );
                    }
                }
                _ => conjuncts.push((formula, polarity)),
            }
        }
        conjuncts
    }

    /// Returns a clause equivalent to `formula`, or to its negation if `polarity` is false.
    pub fn encode_clause(&mut self, formula: Term, polarity: bool) -> SolveResult<ClauseLiterals> {
        let negated_disjuncts = self.flatten_conjunction(&[formula], !polarity);
        negated_disjuncts
            .into_iter()
            .map(|(atom, polarity)| Ok(self.encode_formula(atom)?.with_polarity(!polarity)))
            .collect()
    }

    /// If `atom` is an equality with positive `polarity`, solves it for its newest unencoded
    /// variable and records the solution in `pending_definitions`.
    fn record_pending_definition(&mut self, atom: Term, polarity: bool) {
        let terms = self.terms;
        let encoding = &*self.encoding;
        let is_definable = |variable: &Term| {
            terms.is_var(*variable)
                && !encoding.pending_definitions.contains_key(variable)
                && !encoding.formula_literals.contains_key(variable)
                && !encoding.bitvector_literals.contains_key(variable)
                && !encoding.arithmetic_terms.linear_exprs.contains_key(variable)
        };
        let (Op::Eq, &[left, right], true) = (terms.get_op(atom), terms.get_args(atom), polarity)
        else {
            return;
        };
        let solution = if terms.get_sort(left).is_arithmetic() {
            let mut definition = LinearForm::from_difference(terms, left, right);
            let index = definition
                .monomials
                .iter()
                .rposition(|(atom, coefficient)| coefficient.is_unit() && is_definable(atom));
            index.map(|index| {
                let (variable, sign) = definition.monomials.remove(index);
                definition.scale_coefficients(&-&sign);
                (variable, definition)
            })
        } else {
            let orientations = [(left, right), (right, left)].into_iter();
            orientations
                .filter(|(variable, _)| is_definable(variable))
                .max()
                .map(|(variable, value)| (variable, LinearForm::from_variable(value)))
        };
        if let Some((variable, definition)) = solution {
            self.encoding.pending_definitions.insert(variable, definition);
        }
    }

    /// Returns the result of `encode_definition` for the pending definition of `variable`, if there
    /// is one. A cyclic definition is discarded: encoding it has already encoded `variable`, and
    /// the result is then that of `get_cached`.
    pub fn encode_pending_definition<T>(
        &mut self,
        variable: Term,
        encode_definition: impl FnOnce(&mut Self, &LinearForm) -> SolveResult<Option<T>>,
        get_cached: impl FnOnce(&Encoding) -> Option<T>,
    ) -> SolveResult<Option<T>> {
        let Some(definition) = self.encoding.pending_definitions.remove(&variable) else {
            return Ok(None);
        };
        let encoded = encode_definition(self, &definition)?;
        let cached = get_cached(self.encoding);
        if cached.is_none() && encoded.is_some() {
            self.encoding.definitions.insert(variable, definition);
        }
        Ok(cached.or(encoded))
    }

    /// Returns a literal equivalent to `formula`.
    pub fn encode_formula(&mut self, formula: Term) -> SolveResult<Lit> {
        let (atom, polarity) = self.terms.split_literal(formula);
        if let Some(cached) = self.encoding.formula_literals.get(&atom) {
            return Ok(cached.with_polarity(polarity));
        }
        self.encoding.search.charge_ticks(self.budget)?;
        let literal = ensure_stack(|| self.encode_formula_uncached(atom))?;
        self.encoding.formula_literals.insert(atom, literal);
        Ok(literal.with_polarity(polarity))
    }

    fn encode_formula_uncached(&mut self, atom: Term) -> SolveResult<Lit> {
        let op = self.terms.get_op(atom);
        let args = self.terms.get_args(atom);
        match op {
            Op::Bool(value) => return Ok(Lit::TRUE.with_polarity(value)),
            Op::Var(_) => {
                let substituted = self.encode_pending_definition(
                    atom,
                    |encoder, definition| {
                        let (formula, _) = definition.monomials[0];
                        encoder.encode_formula(formula).map(Some)
                    },
                    |encoding| encoding.formula_literals.get(&atom).copied(),
                )?;
                return Ok(substituted.unwrap_or_else(|| self.encoding.search.circuit.add_input()));
            }
            Op::Eq | Op::Le | Op::Lt if self.terms.get_sort(args[0]).is_arithmetic() => {
                let difference = self.encode_linear_sum(&LinearForm::from_difference(
                    self.terms, args[0], args[1],
                ))?;
                return self.encode_comparison(op, difference);
            }
            Op::Eq if self.terms.get_sort(args[0]) != Sort::BOOL => {
                return self.blast_equality(args[0], args[1]);
            }
            Op::Bv(predicate) => {
                return self.blast_less_or_equal(args[0], args[1], predicate == BvOp::Sle);
            }
            _ => {}
        }
        let mut inputs = ClauseLiterals::new();
        for &arg in args {
            inputs.push(self.encode_formula(arg)?.with_polarity(op != Op::Or));
        }
        let circuit = &mut self.encoding.search.circuit;
        Ok(match op {
            Op::And | Op::Or => circuit.make_and(&inputs).with_polarity(op == Op::And),
            Op::Eq => !circuit.make_xor(inputs[0], inputs[1]),
            Op::Ite => circuit.make_ite(inputs[0], inputs[1], inputs[2]),
            _ => unreachable!("unsupported Boolean operator {op:?}"),
        })
    }
}
