//! Translates sorts and terms to Z3. The translations are cached and shared by the solvers of a
//! thread.

use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use z3::ast::{Ast, Dynamic};
use z3::datatype_builder::create_datatypes;
use z3::{DatatypeAccessor, DatatypeBuilder, DatatypeSort, DatatypeVariant};
use z3_sys::*;

use super::context::{Z3Context, call_z3};
use crate::error::{SolveResult, UnknownReason, UnsupportedFeature};
use crate::stack::ensure_stack;
use crate::term::{BvOp, ConstructorId, Op, Sort, SortKind, Term, TermStore};

/// The ticks charged per translated term, for its construction, rewriting and internalization in
/// Z3.
const TERM_TICKS: u64 = 400;

/// A counter that keeps datatype names unique when several term stores share one Z3 context.
static DATATYPE_DECLARATION_COUNT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct SortTranslator {
    sorts: FxHashMap<Sort, z3::Sort>,
    original_sorts: FxHashMap<Z3_sort, Sort>,
    datatypes: FxHashMap<Sort, DatatypeSort>,
}

impl SortTranslator {
    /// Returns the sort whose translation is the Z3 sort `sort`, if any.
    pub fn get_original_sort(&self, sort: &z3::Sort) -> Option<Sort> {
        self.original_sorts.get(&sort.get_z3_sort()).copied()
    }

    fn translate_sort(&mut self, terms: &TermStore, sort: Sort) -> SolveResult<z3::Sort> {
        if let Some(cached) = self.sorts.get(&sort) {
            return Ok(cached.clone());
        }
        let z3_sort = match terms.sorts.get_kind(sort) {
            SortKind::Bool => z3::Sort::bool(),
            SortKind::Int => z3::Sort::int(),
            SortKind::Real => z3::Sort::real(),
            SortKind::BitVec(width) => z3::Sort::bitvector(width),
            SortKind::Array(index, element) => {
                let mut translate_component =
                    |component| ensure_stack(|| self.translate_sort(terms, component));
                z3::Sort::array(&translate_component(index)?, &translate_component(element)?)
            }
            SortKind::Datatype(_) => {
                if !self.datatypes.contains_key(&sort) {
                    ensure_stack(|| self.declare_datatype(terms, sort))?;
                }
                self.datatypes[&sort].sort.clone()
            }
        };
        self.original_sorts.insert(z3_sort.get_z3_sort(), sort);
        self.sorts.insert(sort, z3_sort.clone());
        Ok(z3_sort)
    }

    /// Declares `datatype` and the datatypes that are mutually recursive with it.
    fn declare_datatype(&mut self, terms: &TermStore, datatype: Sort) -> SolveResult<()> {
        let mut recursive_group = terms.sorts.collect_component_sorts(datatype);
        recursive_group.retain(|&component| {
            terms.sorts.collect_component_sorts(component).contains(&datatype)
        });
        if recursive_group.iter().any(|&member| terms.sorts.get_datatype(member).is_none()) {
            return Err(UnknownReason::Unsupported {
                component: "the linked Z3",
                feature: UnsupportedFeature::DatatypeThroughArray,
            }
            .into());
        }
        let declaration_id = DATATYPE_DECLARATION_COUNT.fetch_add(1, Relaxed);
        let format_name = |member: Sort| format!("D{declaration_id}_{}", member.index());
        let mut builders = Vec::new();
        for &member in &recursive_group {
            let mut builder = DatatypeBuilder::new(format_name(member));
            for constructor in terms.sorts.iter_constructors(member) {
                let constructor_name = format!("c{}_{}", format_name(member), constructor.index);
                let fields = &terms.sorts.get_constructor(constructor).fields;
                let field_names: Vec<_> =
                    (0..fields.len()).map(|index| format!("{constructor_name}_{index}")).collect();
                let mut accessors = Vec::new();
                for (field, field_name) in fields.iter().zip(&field_names) {
                    let accessor = if recursive_group.contains(&field.sort) {
                        DatatypeAccessor::datatype(format_name(field.sort))
                    } else {
                        DatatypeAccessor::sort(self.translate_sort(terms, field.sort)?)
                    };
                    accessors.push((field_name.as_str(), accessor));
                }
                builder = builder.variant(&constructor_name, accessors);
            }
            builders.push(builder);
        }
        self.datatypes.extend(recursive_group.iter().copied().zip(create_datatypes(builders)));
        for member in recursive_group {
            self.translate_sort(terms, member)?;
        }
        Ok(())
    }

    fn get_variant(&self, constructor: ConstructorId) -> &DatatypeVariant {
        &self.datatypes[&constructor.sort].variants[usize::from(constructor.index)]
    }
}

impl Z3Context {
    /// Returns the Z3 AST for `term`, which is valid for the lifetime of this context.
    pub(super) fn translate_term(&self, terms: &TermStore, term: Term) -> SolveResult<Z3_ast> {
        if let Some(cached) = self.translated_terms.borrow().get(&term) {
            return Ok(cached.get_z3_ast());
        }
        self.budget.charge_ticks(TERM_TICKS)?;
        let args = terms
            .get_args(term)
            .iter()
            .map(|&arg| ensure_stack(|| self.translate_term(terms, arg)));
        let ast = self.build_ast(terms, term, &args.collect::<SolveResult<SmallVec<[_; 4]>>>()?)?;
        Ok(self.translated_terms.borrow_mut().entry(term).or_insert(ast).get_z3_ast())
    }

    fn build_ast(&self, terms: &TermStore, term: Term, args: &[Z3_ast]) -> SolveResult<Dynamic> {
        let mut sort_translator = self.sort_translator.borrow_mut();
        let sort = sort_translator.translate_sort(terms, terms.get_sort(term))?;
        let is_arithmetic = terms.get_sort(term).is_arithmetic();
        let arg_count = args.len() as u32;
        let args_pointer = args.as_ptr();
        let apply_function = |function: &z3::FuncDecl| {
            let retained_args = args
                .iter()
                .map(|&arg| self.retain_ast(Some(arg)))
                .collect::<SolveResult<Vec<_>>>()?;
            Ok(function.apply(&retained_args.iter().map(|arg| arg as &dyn Ast).collect::<Vec<_>>()))
        };
        self.retain_ast(match terms.get_op(term) {
            Op::Bool(true) => call_z3!(self, Z3_mk_true()),
            Op::Bool(false) => call_z3!(self, Z3_mk_false()),
            Op::Numeral(_) => {
                let value = terms.as_numeral(term).expect("Op::Numeral has a numeric value");
                let digits = format!("{}/{}", value.get_numerator(), value.get_denominator());
                let digits = CString::new(digits).expect("a numeral contains no NUL byte");
                call_z3!(self, Z3_mk_numeral(digits.as_ptr(), sort.get_z3_sort()))
            }
            Op::Var(index) => return Ok(Dynamic::new_const(index, &sort)),
            Op::Apply(function_id) => {
                let domain = terms
                    .get_args(term)
                    .iter()
                    .map(|&arg| sort_translator.translate_sort(terms, terms.get_sort(arg)));
                let domain = domain.collect::<SolveResult<Vec<_>>>()?;
                let domain: Vec<&z3::Sort> = domain.iter().collect();
                return apply_function(&z3::FuncDecl::new(
                    format!("f{}", function_id.index()),
                    &domain,
                    &sort,
                ));
            }
            Op::Not => call_z3!(self, Z3_mk_not(args[0])),
            Op::And => call_z3!(self, Z3_mk_and(arg_count, args_pointer)),
            Op::Or => call_z3!(self, Z3_mk_or(arg_count, args_pointer)),
            Op::Ite => call_z3!(self, Z3_mk_ite(args[0], args[1], args[2])),
            Op::Eq => call_z3!(self, Z3_mk_eq(args[0], args[1])),
            Op::Le => call_z3!(self, Z3_mk_le(args[0], args[1])),
            Op::Lt => call_z3!(self, Z3_mk_lt(args[0], args[1])),
            Op::Add if is_arithmetic => call_z3!(self, Z3_mk_add(arg_count, args_pointer)),
            Op::Add => {
                return args[1..].iter().try_fold(
                    self.retain_ast(Some(args[0]))?,
                    |sum, &summand| {
                        self.retain_ast(call_z3!(self, Z3_mk_bvadd(sum.get_z3_ast(), summand)))
                    },
                );
            }
            Op::Mul if is_arithmetic => call_z3!(self, Z3_mk_mul(arg_count, args_pointer)),
            Op::Mul => call_z3!(self, Z3_mk_bvmul(args[0], args[1])),
            Op::Div => call_z3!(self, Z3_mk_div(args[0], args[1])),
            Op::Mod => call_z3!(self, Z3_mk_mod(args[0], args[1])),
            Op::ToReal => call_z3!(self, Z3_mk_int2real(args[0])),
            Op::ToInt => call_z3!(self, Z3_mk_real2int(args[0])),
            Op::Bv(op) => {
                let make_ast = get_bitvector_constructor(op);
                call_z3!(self, make_ast(args[0], args[1]))
            }
            Op::Extract(high, low) => call_z3!(self, Z3_mk_extract(high, low, args[0])),
            Op::SignExtend(bit_count) => call_z3!(self, Z3_mk_sign_ext(bit_count, args[0])),
            Op::BvToNat => call_z3!(self, Z3_mk_bv2int(args[0], false)),
            Op::IntToBv(width) => call_z3!(self, Z3_mk_int2bv(width, args[0])),
            Op::Select => call_z3!(self, Z3_mk_select(args[0], args[1])),
            Op::Store => call_z3!(self, Z3_mk_store(args[0], args[1], args[2])),
            Op::ConstArray(_) => {
                let index = sort_translator.translate_sort(terms, terms.get_array_sorts(term).0)?;
                call_z3!(self, Z3_mk_const_array(index.get_z3_sort(), args[0]))
            }
            Op::Constructor(constructor) => {
                return apply_function(&sort_translator.get_variant(constructor).constructor);
            }
            Op::Selector(constructor, field_index) => {
                return apply_function(
                    &sort_translator.get_variant(constructor).accessors[usize::from(field_index)],
                );
            }
            Op::Tester(constructor) => {
                return apply_function(&sort_translator.get_variant(constructor).tester);
            }
            Op::Exists => {
                let bound_variables = args_pointer.cast();
                let body = args[args.len() - 1];
                let no_patterns = [].as_ptr();
                call_z3!(
                    self,
                    Z3_mk_exists_const(1, arg_count - 1, bound_variables, 0, no_patterns, body)
                )
            }
        })
    }
}

fn get_bitvector_constructor(
    op: BvOp,
) -> unsafe extern "C" fn(Z3_context, Z3_ast, Z3_ast) -> Option<Z3_ast> {
    match op {
        BvOp::And => Z3_mk_bvand,
        BvOp::Or => Z3_mk_bvor,
        BvOp::Xor => Z3_mk_bvxor,
        BvOp::Udiv => Z3_mk_bvudiv,
        BvOp::Urem => Z3_mk_bvurem,
        BvOp::Sdiv => Z3_mk_bvsdiv,
        BvOp::Srem => Z3_mk_bvsrem,
        BvOp::Smod => Z3_mk_bvsmod,
        BvOp::Shl => Z3_mk_bvshl,
        BvOp::Lshr => Z3_mk_bvlshr,
        BvOp::Ashr => Z3_mk_bvashr,
        BvOp::Concat => Z3_mk_concat,
        BvOp::Ule => Z3_mk_bvule,
        BvOp::Sle => Z3_mk_bvsle,
    }
}
