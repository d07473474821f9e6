//! The hash-consing term arena.
//!
//! Invariants:
//! - Operands have smaller ids than their parents, so id order is a topological order.
//! - Structurally equal terms have equal ids. Variables are not in the unique table: each is
//!   distinct.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::switch::JumpTables;
use super::{BvOp, ConstructorId, Sort, SortKind, SortStore};
use crate::hash::widen_hash;
use crate::rational::Rational;

/// The id of a term in a [`TermStore`]. It is also valid in clones made after the term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Term {
        Term(value.into())
    }
}

/// The id of a declared function. Functions with result sort Bool are the predicates of Horn
/// clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct FunctionDecl {
    pub name: Arc<str>,
    /// The formal parameters: fresh variables over which a model defines the function.
    pub parameters: Arc<[Term]>,
    pub result_sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Bool(bool),
    /// An Int, Real or (unsigned) bit-vector constant; see [`TermStore::as_numeral`].
    Numeral(u32),
    Var(u32),
    Apply(FunctionId),
    Not,
    /// Sorted, distinct operands.
    And,
    Or,
    Ite,
    /// On Int and Real, either `a = b` for two atoms or `sum = constant`.
    Eq,
    /// `sum <= constant`, with a positive first coefficient.
    Le,
    /// `sum < constant`, for Reals only.
    Lt,
    /// Int, Real or bit-vector monomials sorted by atom, followed by an optional constant.
    Add,
    /// Two operands; a constant comes first.
    Mul,
    /// Euclidean division on Int. On Real, a division whose divisor is zero or non-constant.
    Div,
    Mod,
    ToReal,
    ToInt,
    Bv(BvOp),
    /// The indices of the highest and the lowest extracted bit.
    Extract(u32, u32),
    SignExtend(u32),
    BvToNat,
    IntToBv(u32),
    Select,
    Store,
    /// A constant array of the given array sort.
    ConstArray(Sort),
    Constructor(ConstructorId),
    Selector(ConstructorId, u16),
    Tester(ConstructorId),
    /// The operands are the bound variables, then the body. `forall` is encoded as `¬∃¬`.
    Exists,
}

const HAS_VARIABLE: u8 = 1;
const HAS_FUNCTION: u8 = 2;
const HAS_QUANTIFIER: u8 = 4;
const HAS_OPERATOR: u8 = 8;
/// The term contains an array, a datatype or non-linear arithmetic.
const HAS_EXTERNAL_THEORY: u8 = 16;

#[derive(Clone, Copy, Debug)]
struct TermNode {
    op: Op,
    sort: Sort,
    operand_offset: u32,
    operand_count: u32,
    hash: u32,
    flags: u8,
    /// The result of [`TermStore::count_cases`] for an `ite`, and 0 for any other term.
    case_count: u8,
}

/// A store of terms, with their sorts and functions.
#[derive(Clone, Debug)]
pub struct TermStore {
    pub sorts: SortStore,
    nodes: Vec<TermNode>,
    operands: Vec<Term>,
    unique_table: HashTable<Term>,
    numerals: Vec<Rational>,
    variable_names: Vec<Option<Arc<str>>>,
    functions: Vec<FunctionDecl>,
    macro_names: Vec<Arc<str>>,
    constant_limit: ConstantLimitState,
    pub(super) jump_tables: JumpTables,
}

/// The size limit of a folded constant. Each squaring doubles the bit length, so without a limit a
/// short input could exhaust memory.
const MAX_CONSTANT_BITS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ConstantLimitState {
    Disabled,
    Enabled,
    Exceeded,
}

#[derive(Debug, thiserror::Error)]
#[error("computed constant too large: expected at most {MAX_CONSTANT_BITS} bits")]
pub struct ConstantTooLarge;

/// The table lengths of a store, for [`TermStore::restore_checkpoint`].
#[derive(Clone, Copy, Debug)]
pub struct TermCheckpoint {
    sort_count: usize,
    node_count: usize,
    operand_count: usize,
    numeral_count: usize,
    variable_count: usize,
    function_count: usize,
    macro_name_count: usize,
}

impl Default for TermStore {
    fn default() -> TermStore {
        let mut terms = TermStore {
            sorts: SortStore::default(),
            nodes: Vec::new(),
            operands: Vec::new(),
            unique_table: HashTable::new(),
            numerals: Vec::new(),
            variable_names: Vec::new(),
            functions: Vec::new(),
            macro_names: Vec::new(),
            constant_limit: ConstantLimitState::Disabled,
            jump_tables: JumpTables::default(),
        };
        for value in [false, true] {
            terms.intern_term(Op::Bool(value), Sort::BOOL, &[]);
        }
        terms
    }
}

impl TermStore {
    #[inline]
    pub fn get_op(&self, term: Term) -> Op {
        self.nodes[term.index()].op
    }

    #[inline]
    pub fn get_sort(&self, term: Term) -> Sort {
        self.nodes[term.index()].sort
    }

    #[inline]
    pub fn get_args(&self, term: Term) -> &[Term] {
        let node = &self.nodes[term.index()];
        &self.operands[node.operand_offset as usize..][..node.operand_count as usize]
    }

    #[inline]
    pub fn get_arg(&self, term: Term, index: usize) -> Term {
        self.get_args(term)[index]
    }

    /// Returns the operands of `term`, which must have exactly `N`.
    pub fn get_operands<const N: usize>(&self, term: Term) -> [Term; N] {
        self.get_args(term).try_into().expect("term must have exactly N operands")
    }

    /// Returns the value of `term` if it is an Int, Real or bit-vector constant.
    #[inline]
    pub fn as_numeral(&self, term: Term) -> Option<&Rational> {
        match self.get_op(term) {
            Op::Numeral(index) => Some(&self.numerals[index as usize]),
            _ => None,
        }
    }

    #[inline]
    pub fn is_var(&self, term: Term) -> bool {
        matches!(self.get_op(term), Op::Var(_))
    }

    /// Returns whether `term` consists only of constants, constructors, constant arrays and stores.
    #[inline]
    pub fn is_value(&self, term: Term) -> bool {
        self.nodes[term.index()].flags & !HAS_EXTERNAL_THEORY == 0
    }

    /// Returns whether `term` uses only Bool, bit-vectors and linear arithmetic, without
    /// quantifiers or uninterpreted functions.
    #[inline]
    pub fn is_built_in(&self, term: Term) -> bool {
        self.nodes[term.index()].flags & (HAS_EXTERNAL_THEORY | HAS_FUNCTION | HAS_QUANTIFIER) == 0
    }

    /// Returns whether `term` contains a free or bound variable.
    #[inline]
    pub fn has_variable(&self, term: Term) -> bool {
        self.nodes[term.index()].flags & HAS_VARIABLE != 0
    }

    /// Returns whether `term` contains an application of a declared function.
    pub fn has_function(&self, term: Term) -> bool {
        self.nodes[term.index()].flags & HAS_FUNCTION != 0
    }

    pub fn has_quantifier(&self, term: Term) -> bool {
        self.nodes[term.index()].flags & HAS_QUANTIFIER != 0
    }

    #[inline]
    pub(super) fn get_case_count(&self, term: Term) -> u8 {
        self.nodes[term.index()].case_count
    }

    /// Returns the number of terms, which is an exclusive upper bound on [`Term::index`].
    pub fn get_term_count(&self) -> usize {
        self.nodes.len()
    }

    /// Yields the terms whose index is at least `start_index`, in creation order.
    pub fn iter_terms_since(&self, start_index: usize) -> impl Iterator<Item = Term> + use<> {
        (start_index as u32..self.nodes.len() as u32).map(Term)
    }

    /// Returns a fresh, unnamed variable of `sort`.
    pub fn make_fresh_variable(&mut self, sort: Sort) -> Term {
        self.make_named_variable(None, sort)
    }

    /// Returns a fresh variable with the name and sort of `variable`.
    pub fn make_fresh_copy(&mut self, variable: Term) -> Term {
        let Op::Var(index) = self.get_op(variable) else {
            unreachable!("expected a variable, got {variable:?}")
        };
        self.make_named_variable(
            self.variable_names[index as usize].clone(),
            self.get_sort(variable),
        )
    }

    /// Returns a fresh variable of `sort`. `name` is used only in messages.
    pub fn make_named_variable(&mut self, name: Option<Arc<str>>, sort: Sort) -> Term {
        self.variable_names.push(name);
        self.push_node(Op::Var(self.variable_names.len() as u32 - 1), sort, &[], 0)
    }

    pub fn get_variable_name(&self, variable: Term) -> Option<&str> {
        let Op::Var(index) = self.get_op(variable) else { return None };
        self.variable_names[index as usize].as_deref()
    }

    /// Declares a new function and returns its id. `name` need not be unique.
    pub fn declare_function(
        &mut self,
        name: Arc<str>,
        parameter_sorts: &[Sort],
        result_sort: Sort,
    ) -> FunctionId {
        let parameters =
            parameter_sorts.iter().map(|&sort| self.make_fresh_variable(sort)).collect();
        self.functions.push(FunctionDecl { name, parameters, result_sort });
        FunctionId(self.functions.len() as u32 - 1)
    }

    pub fn get_function(&self, function: FunctionId) -> &FunctionDecl {
        &self.functions[function.index()]
    }

    pub fn iter_functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    /// Records a global `name` that no term refers to, so that the printer avoids collisions with
    /// it.
    pub fn add_macro_name(&mut self, name: Arc<str>) {
        self.macro_names.push(name);
    }

    pub fn macro_names(&self) -> &[Arc<str>] {
        &self.macro_names
    }

    /// Returns the constant `value` of the Int, Real or bit-vector `sort`. For a bit-vector,
    /// `value` is truncated to the width.
    pub fn make_numeral(&mut self, value: Rational, sort: Sort) -> Term {
        let value = match self.sorts.get_bv_width(sort) {
            Some(width) => value.wrap_to_width(width),
            None if self.constant_limit != ConstantLimitState::Disabled
                && value.count_words() > MAX_CONSTANT_BITS / 64 =>
            {
                self.constant_limit = ConstantLimitState::Exceeded;
                Rational::ONE
            }
            None => value,
        };
        debug_assert!(sort == Sort::REAL || value.is_integer());
        let hash = FxBuildHasher.hash_one((&value, sort)) as u32;
        let is_match =
            |&term: &Term| self.as_numeral(term) == Some(&value) && self.get_sort(term) == sort;
        if let Some(&existing) = self.unique_table.find(widen_hash(hash), is_match) {
            return existing;
        }
        self.numerals.push(value);
        self.insert_node(Op::Numeral(self.numerals.len() as u32 - 1), sort, &[], hash)
    }

    /// Limits new constants to [`MAX_CONSTANT_BITS`], for constant folding that no budget can
    /// interrupt.
    #[inline]
    pub fn enable_constant_limit(&mut self) {
        self.constant_limit = ConstantLimitState::Enabled;
    }

    /// Removes the limit, and returns an error if a constant exceeded it. In that case the terms
    /// created since [`TermStore::enable_constant_limit`] are invalid and must be discarded.
    #[inline]
    pub fn disable_constant_limit(&mut self) -> Result<(), ConstantTooLarge> {
        match std::mem::replace(&mut self.constant_limit, ConstantLimitState::Disabled) {
            ConstantLimitState::Exceeded => Err(ConstantTooLarge),
            _ => Ok(()),
        }
    }

    pub fn make_int(&mut self, value: i64) -> Term {
        self.make_numeral(value.into(), Sort::INT)
    }

    /// Returns the unique term `op(args)` of `sort`, without normalization.
    pub fn intern_term(&mut self, op: Op, sort: Sort, args: &[Term]) -> Term {
        let hash = FxBuildHasher.hash_one((op, args)) as u32;
        let is_match = |&term: &Term| self.get_op(term) == op && self.get_args(term) == args;
        match self.unique_table.find(widen_hash(hash), is_match) {
            Some(&existing) => existing,
            None => self.insert_node(op, sort, args, hash),
        }
    }

    /// Returns the normal form of `op(args)`. `args` must be well-sorted.
    pub fn make_app(&mut self, op: Op, args: &[Term]) -> Term {
        match op {
            Op::Bool(_) | Op::Numeral(_) | Op::Var(_) => unreachable!("{op:?} takes no operands"),
            Op::Apply(function) => {
                self.intern_term(op, self.get_function(function).result_sort, args)
            }
            Op::Not => self.make_not(args[0]),
            Op::And => self.make_and(args),
            Op::Or => self.make_or(args),
            Op::Ite => self.make_ite(args[0], args[1], args[2]),
            Op::Eq => self.make_eq(args[0], args[1]),
            Op::Le => self.make_le(args[0], args[1]),
            Op::Lt => self.make_lt(args[0], args[1]),
            Op::Add => self.make_add(args),
            Op::Mul => self.make_mul(args[0], args[1]),
            Op::Div => self.make_div(args[0], args[1]),
            Op::Mod => self.make_mod(args[0], args[1]),
            Op::ToReal => self.make_to_real(args[0]),
            Op::ToInt => self.make_to_int(args[0]),
            Op::Bv(bv_op) => self.make_bv_op(bv_op, args[0], args[1]),
            Op::Extract(high, low) => self.make_extract(high, low, args[0]),
            Op::SignExtend(bits) => self.make_sign_extend(bits, args[0]),
            Op::BvToNat => self.make_bv_to_nat(args[0]),
            Op::IntToBv(width) => self.make_int_to_bv(width, args[0]),
            Op::Select => self.make_select(args[0], args[1]),
            Op::Store => self.make_store(args[0], args[1], args[2]),
            Op::ConstArray(sort) => self.intern_term(op, sort, args),
            Op::Constructor(constructor) => self.make_constructor(constructor, args),
            Op::Selector(constructor, index) => self.make_selector(constructor, index, args[0]),
            Op::Tester(constructor) => self.make_tester(constructor, args[0]),
            Op::Exists => self.make_exists(&args[..args.len() - 1], args[args.len() - 1]),
        }
    }

    pub fn create_checkpoint(&self) -> TermCheckpoint {
        TermCheckpoint {
            sort_count: self.sorts.len(),
            node_count: self.nodes.len(),
            operand_count: self.operands.len(),
            numeral_count: self.numerals.len(),
            variable_count: self.variable_names.len(),
            function_count: self.functions.len(),
            macro_name_count: self.macro_names.len(),
        }
    }

    /// Removes every term, sort and function created since `checkpoint`.
    pub fn restore_checkpoint(&mut self, checkpoint: TermCheckpoint) {
        for (node, id) in
            self.nodes.drain(checkpoint.node_count..).zip(checkpoint.node_count as u32..)
        {
            if let Ok(entry) =
                self.unique_table.find_entry(widen_hash(node.hash), |term| term.0 == id)
            {
                entry.remove();
            }
        }
        self.jump_tables = JumpTables::default();
        self.sorts.truncate(checkpoint.sort_count);
        self.operands.truncate(checkpoint.operand_count);
        self.numerals.truncate(checkpoint.numeral_count);
        self.variable_names.truncate(checkpoint.variable_count);
        self.functions.truncate(checkpoint.function_count);
        self.macro_names.truncate(checkpoint.macro_name_count);
    }

    fn insert_node(&mut self, op: Op, sort: Sort, args: &[Term], hash: u32) -> Term {
        let term = self.push_node(op, sort, args, hash);
        self.unique_table.insert_unique(widen_hash(hash), term, |existing| {
            widen_hash(self.nodes[existing.index()].hash)
        });
        term
    }

    fn push_node(&mut self, op: Op, sort: Sort, args: &[Term], hash: u32) -> Term {
        let op_flags = match op {
            Op::Bool(_) | Op::Numeral(_) | Op::Constructor(_) | Op::ConstArray(_) | Op::Store => 0,
            Op::Var(_) => HAS_VARIABLE,
            Op::Apply(_) => HAS_FUNCTION,
            Op::Exists => HAS_QUANTIFIER,
            _ => HAS_OPERATOR,
        };
        let is_external_theory = match op {
            Op::Mul => sort.is_arithmetic() && self.as_numeral(args[0]).is_none(),
            Op::Div | Op::Mod => self.as_numeral(args[1]).is_none_or(Rational::is_zero),
            _ => matches!(self.sorts.get_kind(sort), SortKind::Array(..) | SortKind::Datatype(_)),
        };
        let op_flags = if is_external_theory { op_flags | HAS_EXTERNAL_THEORY } else { op_flags };
        let flags = args.iter().fold(op_flags, |flags, arg| flags | self.nodes[arg.index()].flags);
        let operand_offset =
            u32::try_from(self.operands.len()).expect("the operand count must fit in u32");
        self.operands.extend_from_slice(args);
        let operand_count = args.len() as u32;
        let case_count = if op == Op::Ite { self.count_cases(args[0], args[2]) } else { 0 };
        self.nodes.push(TermNode {
            op,
            sort,
            operand_offset,
            operand_count,
            hash,
            flags,
            case_count,
        });
        Term(self.nodes.len() as u32 - 1)
    }
}
