//! The thread-local Z3 context and the state that its solvers share: translation caches and the
//! interrupt callback.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Bool, Dynamic};
use z3_sys::*;

use super::translate::SortTranslator;
use crate::error::{BackendError, SolveError, SolveResult};
use crate::limits::{Budget, StopCallbackGuard};
use crate::term::Term;

/// Calls a Z3 C API function, passing the raw context of a [`Z3Context`] as the first argument.
macro_rules! call_z3 {
    ($z3_context:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the context is thread-local, and each handle belongs to it and is either
        // reference-counted or the result of the preceding call.
        unsafe { $function($z3_context.context.get_z3_context() $(, $argument)*) }
    };
}
pub(super) use call_z3;

pub struct Z3Context {
    // Declared first so that it is dropped before `context`, which the callback uses.
    _stop_callback: StopCallbackGuard,
    pub(super) context: z3::Context,
    pub(super) budget: Rc<Budget>,
    /// Z3's resource count at the last charge to `budget`.
    pub(super) charged_resource_count: Cell<u64>,
    pub(super) sort_translator: RefCell<SortTranslator>,
    pub(super) translated_terms: RefCell<FxHashMap<Term, Dynamic>>,
    activation_literals: RefCell<FxHashMap<Term, Bool>>,
}

/// A handle through which another thread interrupts a Z3 context.
pub(super) struct Interrupter(pub(super) Z3_context);

// SAFETY: `Interrupter` only calls `Z3_interrupt`, which is thread-safe.
unsafe impl Send for Interrupter {}

impl Interrupter {
    pub(super) fn interrupt_context(&self) {
        // SAFETY: the stop callback that owns `self` is unregistered before the context is
        // released.
        unsafe { Z3_interrupt(self.0) }
    }
}

impl Z3Context {
    pub fn new(budget: Rc<Budget>) -> Z3Context {
        // Model compaction costs about as much as model construction.
        z3::set_global_param("model.compact", "false");
        let context = z3::Context::thread_local();
        let interrupter = Interrupter(context.get_z3_context());
        Z3Context {
            _stop_callback: budget.register_stop_callback(move || interrupter.interrupt_context()),
            context,
            budget,
            charged_resource_count: Cell::new(0),
            sort_translator: RefCell::default(),
            translated_terms: RefCell::default(),
            activation_literals: RefCell::default(),
        }
    }

    /// Returns the activation literal of `assumption`, creating it on first use.
    pub(super) fn get_activation_literal(&self, assumption: Term) -> Z3_ast {
        let mut literals = self.activation_literals.borrow_mut();
        literals.entry(assumption).or_insert_with(|| Bool::fresh_const("p")).get_z3_ast()
    }

    /// Returns the error of the last Z3 call, if any. If `budget` is stopped, returns its stop
    /// reason instead, because an interrupt makes Z3 calls fail.
    pub(super) fn check_error_code(&self) -> SolveResult<()> {
        let message = match call_z3!(self, Z3_get_error_code()) {
            ErrorCode::Ok => return Ok(()),
            ErrorCode::MemoutFail => return Err(SolveError::MemoryLimit),
            code => decode_z3_string(call_z3!(self, Z3_get_error_msg(code))).into_owned(),
        };
        self.budget.poll_limits()?;
        Err(BackendError::Protocol { program: "z3".into(), failure: format!("failed: {message}") }
            .into())
    }

    /// Unwraps `result`, the return value of the last Z3 call, or returns its error if it is null.
    pub(super) fn check_result<T>(&self, result: Option<T>) -> SolveResult<T> {
        result.ok_or_else(|| {
            self.check_error_code().err().unwrap_or_else(|| {
                SolveError::from(BackendError::Protocol {
                    program: "z3".into(),
                    failure: "returned a null result".into(),
                })
            })
        })
    }

    /// Returns a reference-counted handle to `result`, the AST that the last Z3 call returned.
    pub(super) fn retain_ast(&self, result: Option<Z3_ast>) -> SolveResult<Dynamic> {
        // SAFETY: the AST belongs to this context, and no Z3 call has been made since its creation.
        Ok(unsafe { Dynamic::wrap(&self.context, self.check_result(result)?) })
    }
}

/// Decodes `string`, the result of the last Z3 call. The next call may overwrite its buffer.
pub(super) fn decode_z3_string<'a>(string: Z3_string) -> Cow<'a, str> {
    // SAFETY: Z3 returns NUL-terminated strings, and an empty string on failure.
    unsafe { CStr::from_ptr(string) }.to_string_lossy()
}
