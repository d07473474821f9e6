//! An [`Interpreter`] over the linked Z3, with a dedicated Z3 context.

use std::collections::VecDeque;
use std::ffi::CString;

use z3_sys::*;

use super::context::{Interrupter, decode_z3_string};
use crate::error::{SolveError, SolveResult};
use crate::limits::Budget;
use crate::smt::Interpreter;

pub struct Z3Interpreter {
    context: Z3_context,
    pending_commands: VecDeque<CString>,
}

impl Z3Interpreter {
    pub fn new() -> SolveResult<Z3Interpreter> {
        // SAFETY: `config` is used only between `Z3_mk_config` and `Z3_del_config`.
        let context = unsafe {
            Z3_mk_config().and_then(|config| {
                let context = Z3_mk_context_rc(config);
                Z3_del_config(config);
                context
            })
        };
        let context = context.ok_or(SolveError::MemoryLimit)?;
        // SAFETY: `context` is valid. Without a handler, errors appear in the response and do not
        // terminate the process.
        unsafe { Z3_set_error_handler(context, None) };
        Ok(Z3Interpreter { context, pending_commands: VecDeque::new() })
    }
}

impl Interpreter for Z3Interpreter {
    fn send_commands(&mut self, batches: &[&str], _: &Budget) {
        let to_c_string = |batch: &&str| {
            CString::new(batch.replace('\0', " ")).expect("NUL bytes have been replaced")
        };
        self.pending_commands.extend(batches.iter().map(to_c_string));
    }

    fn receive_response(&mut self, budget: &Budget) -> SolveResult<String> {
        let interrupter = Interrupter(self.context);
        let _stop_callback = budget.register_stop_callback(move || interrupter.interrupt_context());
        let commands =
            self.pending_commands.pop_front().expect("receive_response requires a pending batch");
        // SAFETY: `self.context` is valid, and the response is copied before the next Z3 call.
        let response =
            decode_z3_string(unsafe { Z3_eval_smtlib2_string(self.context, commands.as_ptr()) });
        budget.shared().stop_reason().cloned().map_or(Ok(response.into_owned()), Err)
    }
}

impl Drop for Z3Interpreter {
    fn drop(&mut self) {
        // SAFETY: each `Interrupter` of this context was dropped when `receive_response` returned.
        unsafe { Z3_del_context(self.context) };
        // Reset the global parameters that the script's `set-option` commands have changed.
        z3::reset_all_global_params();
    }
}
