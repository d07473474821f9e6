//! The function symbols of the Core, Ints, Reals, ArraysEx and bit-vector theories, as a table of
//! signatures and term builders.

use super::ast::{Name, SExpr};
use super::elaborate::{Application, TICKS_PER_TERM};
use super::error::{ArityError, SortError, SymbolError, SyntaxError};
use super::overflow::{find_overflow_predicate, make_sbv_to_int};
use super::source::{check_bit_width, check_literal_length};
use super::{Elaborator, ScriptResult, make_script_error};
use crate::rational::Rational;
use crate::term::{BvOp, Sort, SortKind, Term, TermList, TermStore};

type BinaryBuilder = fn(&mut TermStore, Term, Term) -> Term;

/// The constraint on the common sort of an operator's operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OperandSort {
    Any,
    Fixed(Sort),
    Arithmetic,
    BitVector,
}

#[derive(Clone, Copy)]
pub(super) enum OperatorArity {
    Unary(fn(&mut TermStore, Term) -> Term),
    Binary(BinaryBuilder),
    /// The minimum operand count, and a builder that takes all operands.
    Variadic(usize, fn(&mut TermStore, &[Term]) -> Term),
    LeftAssociative(BinaryBuilder),
    /// The conjunction of the relation over all pairs of adjacent operands.
    Chainable(BinaryBuilder),
}

#[derive(Clone, Copy)]
pub(super) enum BuiltinFunction {
    BoolConstant(bool),
    SameSort(OperandSort, OperatorArity),
    Ite,
    Select,
    Store,
    ConstArray,
    Concat,
    Distinct,
}

impl BuiltinFunction {
    /// Returns the theory function called `name`, if there is one.
    pub fn from_name(name: &str) -> Option<BuiltinFunction> {
        use OperandSort::{Any, Arithmetic, BitVector};
        use OperatorArity::{Binary, Chainable, LeftAssociative, Unary, Variadic};
        let [bools, ints, reals] = [Sort::BOOL, Sort::INT, Sort::REAL].map(OperandSort::Fixed);
        let (operand_sort, arity) = match name {
            "true" => return Some(BuiltinFunction::BoolConstant(true)),
            "false" => return Some(BuiltinFunction::BoolConstant(false)),
            "ite" => return Some(BuiltinFunction::Ite),
            "select" => return Some(BuiltinFunction::Select),
            "store" => return Some(BuiltinFunction::Store),
            "const" => return Some(BuiltinFunction::ConstArray),
            "concat" => return Some(BuiltinFunction::Concat),
            "distinct" => return Some(BuiltinFunction::Distinct),
            "not" => (bools, Unary(TermStore::make_not)),
            "and" => (bools, Variadic(0, TermStore::make_and)),
            "or" => (bools, Variadic(0, TermStore::make_or)),
            "xor" => (bools, LeftAssociative(TermStore::make_distinct)),
            "=>" => (bools, Variadic(2, make_implication)),
            "=" => (Any, Chainable(TermStore::make_eq)),
            "+" => (Arithmetic, Variadic(1, TermStore::make_add)),
            "-" => (Arithmetic, Variadic(1, make_subtraction)),
            "*" => (Arithmetic, LeftAssociative(TermStore::make_mul)),
            "/" => (reals, LeftAssociative(TermStore::make_div)),
            "div" => (ints, LeftAssociative(TermStore::make_div)),
            "mod" => (ints, Binary(TermStore::make_mod)),
            "rem" => (ints, Binary(make_rem)),
            "abs" => (
                Arithmetic,
                Unary(|terms, operand| make_conditional_negation(terms, operand, operand)),
            ),
            "<=" => (Arithmetic, Chainable(TermStore::make_le)),
            "<" => (Arithmetic, Chainable(TermStore::make_lt)),
            ">=" => (Arithmetic, Chainable(|terms, left, right| terms.make_le(right, left))),
            ">" => (Arithmetic, Chainable(|terms, left, right| terms.make_lt(right, left))),
            "to_real" => (reals, Unary(|_, coerced| coerced)),
            "to_int" => (reals, Unary(TermStore::make_to_int)),
            "is_int" => (reals, Unary(make_is_int)),
            "bv2nat" | "bv2int" | "ubv_to_int" => (BitVector, Unary(TermStore::make_bv_to_nat)),
            "sbv_to_int" => (BitVector, Unary(make_sbv_to_int)),
            _ => (BitVector, find_bv_function(name.strip_prefix("bv")?)?),
        };
        Some(BuiltinFunction::SameSort(operand_sort, arity))
    }

    /// Returns the connective for which Z3 accepts the legacy `name`.
    pub fn from_legacy_name(name: &str) -> Option<BuiltinFunction> {
        match name {
            "implies" => BuiltinFunction::from_name("=>"),
            "iff" => BuiltinFunction::from_name("="),
            "if" => Some(BuiltinFunction::Ite),
            _ => None,
        }
    }

    /// Returns whether this is a function of the Core theory. Only those can never be redeclared.
    pub fn is_core(self) -> bool {
        use BuiltinFunction::{BoolConstant, Distinct, Ite, SameSort};
        matches!(
            self,
            BoolConstant(_)
                | Ite
                | Distinct
                | SameSort(OperandSort::Any | OperandSort::Fixed(Sort::BOOL), _)
        )
    }
}

/// Returns the builder of the bit-vector function `name`, given without its `bv` prefix. The `_i`
/// variants are specific to Z3.
fn find_bv_function(name: &str) -> Option<OperatorArity> {
    use BvOp::*;
    use OperatorArity::{Binary, LeftAssociative, Unary, Variadic};
    fn make_negated_bv_op(terms: &mut TermStore, op: BvOp, left: Term, right: Term) -> Term {
        let application = terms.make_bv_op(op, left, right);
        if terms.get_sort(application) == Sort::BOOL {
            terms.make_not(application)
        } else {
            terms.make_bv_not(application)
        }
    }
    Some(match name {
        "not" => Unary(TermStore::make_bv_not),
        "neg" => Unary(|terms, operand| terms.make_scaled(&Rational::MINUS_ONE, operand)),
        "add" => Variadic(1, TermStore::make_add),
        "sub" => Variadic(2, make_subtraction),
        "mul" => LeftAssociative(TermStore::make_mul),
        "and" => LeftAssociative(|terms, left, right| terms.make_bv_op(And, left, right)),
        "or" => LeftAssociative(|terms, left, right| terms.make_bv_op(Or, left, right)),
        "xor" => LeftAssociative(|terms, left, right| terms.make_bv_op(Xor, left, right)),
        "nand" => Binary(|terms, left, right| make_negated_bv_op(terms, And, left, right)),
        "nor" => Binary(|terms, left, right| make_negated_bv_op(terms, Or, left, right)),
        "xnor" => Binary(|terms, left, right| make_negated_bv_op(terms, Xor, left, right)),
        "comp" => Binary(make_bv_comp),
        "udiv" | "udiv_i" => Binary(|terms, left, right| terms.make_bv_op(Udiv, left, right)),
        "urem" | "urem_i" => Binary(|terms, left, right| terms.make_bv_op(Urem, left, right)),
        "sdiv" | "sdiv_i" => Binary(|terms, left, right| terms.make_bv_op(Sdiv, left, right)),
        "srem" | "srem_i" => Binary(|terms, left, right| terms.make_bv_op(Srem, left, right)),
        "smod" | "smod_i" => Binary(|terms, left, right| terms.make_bv_op(Smod, left, right)),
        "shl" => Binary(|terms, left, right| terms.make_bv_op(Shl, left, right)),
        "lshr" => Binary(|terms, left, right| terms.make_bv_op(Lshr, left, right)),
        "ashr" => Binary(|terms, left, right| terms.make_bv_op(Ashr, left, right)),
        "ule" => Binary(|terms, left, right| terms.make_bv_op(Ule, left, right)),
        "uge" => Binary(|terms, left, right| terms.make_bv_op(Ule, right, left)),
        "ult" => Binary(|terms, left, right| make_negated_bv_op(terms, Ule, right, left)),
        "ugt" => Binary(|terms, left, right| make_negated_bv_op(terms, Ule, left, right)),
        "sle" => Binary(|terms, left, right| terms.make_bv_op(Sle, left, right)),
        "sge" => Binary(|terms, left, right| terms.make_bv_op(Sle, right, left)),
        "slt" => Binary(|terms, left, right| make_negated_bv_op(terms, Sle, right, left)),
        "sgt" => Binary(|terms, left, right| make_negated_bv_op(terms, Sle, left, right)),
        _ => return find_overflow_predicate(name),
    })
}

fn make_implication(terms: &mut TermStore, operands: &[Term]) -> Term {
    let (&conclusion, premises) = operands.split_last().expect("=> has at least two operands");
    let premise = terms.make_and(premises);
    terms.make_implies(premise, conclusion)
}

fn make_subtraction(terms: &mut TermStore, operands: &[Term]) -> Term {
    let first_subtrahend_index = usize::from(operands.len() > 1);
    let mut summands = TermList::from_slice(operands);
    for summand in &mut summands[first_subtrahend_index..] {
        *summand = terms.make_scaled(&Rational::MINUS_ONE, *summand);
    }
    terms.make_add(&summands)
}

/// Returns `(ite (< sign 0) (- value) value)`.
fn make_conditional_negation(terms: &mut TermStore, value: Term, sign: Term) -> Term {
    let zero = terms.make_numeral(Rational::ZERO, terms.get_sort(sign));
    let is_negative = terms.make_lt(sign, zero);
    let negated = terms.make_scaled(&Rational::MINUS_ONE, value);
    terms.make_ite(is_negative, negated, value)
}

fn make_rem(terms: &mut TermStore, dividend: Term, divisor: Term) -> Term {
    let modulo = terms.make_mod(dividend, divisor);
    make_conditional_negation(terms, modulo, divisor)
}

fn make_is_int(terms: &mut TermStore, real: Term) -> Term {
    let floor = terms.make_to_int(real);
    let floor = terms.make_to_real(floor);
    terms.make_eq(floor, real)
}

fn make_bv_comp(terms: &mut TermStore, left: Term, right: Term) -> Term {
    let [one, zero] = [Rational::ONE, Rational::ZERO].map(|bit| terms.make_bv_constant(bit, 1));
    let is_equal = terms.make_eq(left, right);
    terms.make_ite(is_equal, one, zero)
}

impl Elaborator<'_> {
    /// Sort-checks `call` as an application of `builtin`, and returns its term.
    pub(super) fn apply_builtin(
        &mut self,
        builtin: BuiltinFunction,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        match builtin {
            BuiltinFunction::BoolConstant(value) => {
                self.expect_arity(call, 0).map(|()| value.into())
            }
            BuiltinFunction::SameSort(operand_sort, arity) => {
                self.apply_same_sort_operator(operand_sort, arity, call)
            }
            BuiltinFunction::Ite => {
                self.expect_arity(call, 3)?;
                let sort = self.get_common_sort(&call.args[1..]);
                self.expect_sorts(call, &[Sort::BOOL, sort, sort])?;
                Ok(self.terms.make_ite(call.args[0], call.args[1], call.args[2]))
            }
            BuiltinFunction::Select | BuiltinFunction::Store
                if self.has_multi_index_operand(call) =>
            {
                self.access_array(call, matches!(builtin, BuiltinFunction::Store))
            }
            BuiltinFunction::Select => {
                let [array, index, _] = self.expect_array_operand(call, 2)?;
                self.expect_sorts(call, &[array, index])?;
                Ok(self.terms.make_select(call.args[0], call.args[1]))
            }
            BuiltinFunction::Store => {
                let sorts = self.expect_array_operand(call, 3)?;
                self.expect_sorts(call, &sorts)?;
                Ok(self.terms.make_store(call.args[0], call.args[1], call.args[2]))
            }
            BuiltinFunction::ConstArray => {
                match call.sort.map(|sort| (sort, self.terms.sorts.get_kind(sort))) {
                    Some((sort, SortKind::Array(_, element))) => {
                        self.expect_sorts(call, &[element])?;
                        Ok(self.terms.make_const_array(sort, call.args[0]))
                    }
                    _ => make_script_error(call.name.offset, SortError::MissingArraySort),
                }
            }
            BuiltinFunction::Distinct => self.apply_distinct(call),
            BuiltinFunction::Concat => {
                self.expect_min_arity(call, 1)?;
                let widths = (0..call.args.len())
                    .map(|arg_index| self.expect_bv_operand(call, arg_index).map(u64::from));
                check_bit_width(call.name.offset, widths.sum::<ScriptResult<u64>>()?)?;
                Ok(self.make_concat(call.args))
            }
        }
    }

    fn apply_distinct(&mut self, call: &mut Application) -> ScriptResult<Term> {
        self.expect_min_arity(call, 1)?;
        let sort = self.get_common_sort(call.args);
        let mut disequalities = TermList::new();
        for arg_index in 0..call.args.len() {
            self.expect_sort(call, arg_index, sort)?;
            self.source.charge_ticks(arg_index as u64 * TICKS_PER_TERM)?;
            for &preceding in &call.args[..arg_index] {
                disequalities.push(self.terms.make_distinct(preceding, call.args[arg_index]));
            }
        }
        Ok(self.terms.make_and(&disequalities))
    }

    fn apply_same_sort_operator(
        &mut self,
        operand_sort: OperandSort,
        arity: OperatorArity,
        call: &mut Application,
    ) -> ScriptResult<Term> {
        match arity {
            OperatorArity::Unary(_) => self.expect_arity(call, 1)?,
            OperatorArity::Binary(_) => self.expect_arity(call, 2)?,
            OperatorArity::Variadic(min_arity, _) => self.expect_min_arity(call, min_arity)?,
            OperatorArity::LeftAssociative(_) if operand_sort == OperandSort::Arithmetic => {
                self.expect_min_arity(call, 1)?
            }
            OperatorArity::LeftAssociative(_) | OperatorArity::Chainable(_) => {
                self.expect_min_arity(call, 2)?
            }
        }
        let sort = match operand_sort {
            OperandSort::Fixed(sort) => sort,
            OperandSort::Any => self.get_common_sort(call.args),
            OperandSort::Arithmetic if self.get_common_sort(call.args) == Sort::REAL => Sort::REAL,
            OperandSort::Arithmetic => Sort::INT,
            OperandSort::BitVector => {
                self.expect_bv_operand(call, 0).map(|_| self.terms.get_sort(call.args[0]))?
            }
        };
        for arg_index in 0..call.args.len() {
            self.expect_sort(call, arg_index, sort)?;
        }
        let terms = &mut *self.terms;
        let args = &*call.args;
        Ok(match (arity, args) {
            (OperatorArity::Unary(build_term), _) => build_term(terms, args[0]),
            (OperatorArity::Binary(build_term), _)
            | (OperatorArity::Chainable(build_term), [_, _]) => build_term(terms, args[0], args[1]),
            (OperatorArity::Variadic(_, build_term), _) => build_term(terms, args),
            (OperatorArity::LeftAssociative(build_term), _) => {
                args[1..].iter().fold(args[0], |left, &right| build_term(terms, left, right))
            }
            (OperatorArity::Chainable(build_term), _) => {
                let conjuncts: TermList =
                    args.windows(2).map(|pair| build_term(terms, pair[0], pair[1])).collect();
                terms.make_and(&conjuncts)
            }
        })
    }

    /// Elaborates `((_ name indices…) args…)`.
    pub(super) fn apply_indexed_function(
        &mut self,
        indices: &[SExpr],
        call: &mut Application,
    ) -> ScriptResult<Term> {
        let Name { symbol, offset } = call.name;
        let name = &**self.source.get_name(symbol);
        match (name, indices) {
            ("is", [SExpr::Name(constructor) | SExpr::List([SExpr::Name(constructor), ..])]) => {
                self.apply_tester(constructor.symbol, call)
            }
            ("at-most" | "at-least" | "pble" | "pbge" | "pbeq", _) => {
                self.apply_pseudo_boolean(name, indices, call)
            }
            ("bit2bool", _) => self.apply_bit_test(indices, call),
            ("divisible", &[SExpr::Literal(literal)]) => {
                self.expect_sorts(call, &[Sort::INT])?;
                let divisor = self.source.parse_constant(self.terms, literal)?;
                let zero = self.terms.make_int(0);
                if divisor == zero || self.terms.get_sort(divisor) != Sort::INT {
                    return make_script_error(
                        offset,
                        SyntaxError::from_unexpected_text(
                            "a positive numeral as the index of divisible",
                            self.source.get_text(literal.span),
                        ),
                    );
                }
                let remainder = self.terms.make_mod(call.args[0], divisor);
                Ok(self.terms.make_eq(remainder, zero))
            }
            ("int2bv" | "int_to_bv" | "nat2bv", _) => {
                let [width] = self.parse_numeral_indices(call.name, indices)?;
                self.expect_sorts(call, &[Sort::INT])?;
                Ok(self.terms.make_int_to_bv(check_bit_width(offset, width.into())?, call.args[0]))
            }
            ("extract", _) => {
                let [high, low] = self.parse_numeral_indices(call.name, indices)?;
                self.expect_arity(call, 1)?;
                match self.expect_bv_operand(call, 0)? {
                    width if low <= high && high < width => {
                        Ok(self.terms.make_extract(high, low, call.args[0]))
                    }
                    width => {
                        make_script_error(offset, SortError::InvalidBitRange { high, low, width })
                    }
                }
            }
            ("zero_extend" | "sign_extend" | "repeat" | "rotate_left" | "rotate_right", _) => {
                let [count] = self.parse_numeral_indices(call.name, indices)?;
                self.apply_indexed_bv_op(name, count, call)
            }
            _ => {
                let digits =
                    name.strip_prefix("bv").map(|digits| check_literal_length(offset, digits));
                let Some(value) =
                    digits.transpose()?.and_then(|digits| Rational::from_digits(digits, 10))
                else {
                    return make_script_error(
                        offset,
                        SymbolError::UnknownIndexedFunction { name: name.into() },
                    );
                };
                let [width] = self.parse_numeral_indices(call.name, indices)?;
                self.expect_arity(call, 0)?;
                Ok(self.terms.make_bv_constant(value, check_bit_width(offset, width.into())?))
            }
        }
    }

    fn apply_indexed_bv_op(
        &mut self,
        name: &str,
        count: u32,
        call: &Application,
    ) -> ScriptResult<Term> {
        self.expect_arity(call, 1)?;
        let vector = call.args[0];
        let width = self.expect_bv_operand(call, 0)?;
        let extended_width = check_bit_width(call.name.offset, u64::from(width) + u64::from(count));
        Ok(match name {
            "zero_extend" => extended_width.map(|_| self.terms.make_zero_extend(count, vector))?,
            "sign_extend" => extended_width.map(|_| self.terms.make_sign_extend(count, vector))?,
            "rotate_left" => self.terms.make_rotate_left(count, vector),
            "rotate_right" => self.terms.make_rotate_left(width - count % width, vector),
            _ => {
                check_bit_width(call.name.offset, u64::from(width) * u64::from(count))?;
                self.make_repeat(vector, count)
            }
        })
    }

    fn make_repeat(&mut self, vector: Term, count: u32) -> Term {
        if count == 1 {
            return vector;
        }
        let half = self.make_repeat(vector, count / 2);
        self.make_concat(&[half, half, vector][..2 + count as usize % 2])
    }

    fn make_concat(&mut self, vectors: &[Term]) -> Term {
        vectors[1..]
            .iter()
            .fold(vectors[0], |upper, &lower| self.terms.make_bv_op(BvOp::Concat, upper, lower))
    }

    pub(super) fn expect_min_arity(
        &self,
        call: &Application,
        min_arity: usize,
    ) -> ScriptResult<()> {
        if call.args.len() >= min_arity {
            return Ok(());
        }
        let name = self.clone_name(call.name);
        make_script_error(
            call.name.offset,
            ArityError::TooFewArguments { name, minimum: min_arity, found: call.args.len() },
        )
    }

    /// Checks that the arguments of `call` have exactly `sorts`, with coercion from Int to Real.
    pub(super) fn expect_sorts(
        &mut self,
        call: &mut Application,
        sorts: &[Sort],
    ) -> ScriptResult<()> {
        self.expect_arity(call, sorts.len())?;
        for (arg_index, &sort) in sorts.iter().enumerate() {
            self.expect_sort(call, arg_index, sort)?;
        }
        Ok(())
    }

    /// Checks that `call` has `arity` operands, of which the first is an array. Returns the array's
    /// sort, index sort and element sort.
    fn expect_array_operand(&self, call: &Application, arity: usize) -> ScriptResult<[Sort; 3]> {
        self.expect_arity(call, arity)?;
        let sort = self.terms.get_sort(call.args[0]);
        match self.terms.sorts.get_kind(sort) {
            SortKind::Array(index, element) => Ok([sort, index, element]),
            _ => self.reject_argument_sort(call, 0, "an array"),
        }
    }

    /// Returns the width of the operand at `arg_index`, which must be a bit-vector.
    pub(super) fn expect_bv_operand(
        &self,
        call: &Application,
        arg_index: usize,
    ) -> ScriptResult<u32> {
        let sort = self.terms.get_sort(call.args[arg_index]);
        match self.terms.sorts.get_bv_width(sort) {
            Some(width) => Ok(width),
            None => self.reject_argument_sort(call, arg_index, "a bit-vector"),
        }
    }
}
