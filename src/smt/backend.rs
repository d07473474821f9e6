//! Backend selection: the built-in solver, the linked Z3, or a solver process found on `PATH`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use super::Interpreter;
use super::fallback::SolverLauncher;
use super::interpreter::PipeInterpreter;
use super::pipe::PipeSolver;
use crate::error::{BackendError, SolveError, SolveResult};
use crate::limits::Budget;
use crate::options::{BackendChoice, SolverConfig};
use crate::platform::ANCESTORS_ENV_VAR;

/// The solvers searched for on `PATH`, in order, with the arguments for incremental use on stdin.
const DEFAULT_SOLVERS: [(&str, &[&str]); 2] =
    [("z3", &["-in", "-smt2"]), ("cvc5", &["--incremental", "--lang=smt2", "--arrays-exp"])];

#[derive(Clone, Debug, Default)]
pub struct Backend {
    choice: BackendChoice,
    /// The program and arguments given with `--solver`.
    user_command: Option<Vec<String>>,
    /// The cached result of the `PATH` search, shared by all clones.
    resolved_command: Arc<OnceLock<SolveResult<Vec<String>>>>,
}

impl Backend {
    pub fn new(choice: BackendChoice, user_command: Option<Vec<String>>) -> Backend {
        Backend { choice, user_command, resolved_command: Arc::default() }
    }

    pub fn from_config(config: &SolverConfig) -> Backend {
        Backend::new(config.backend, config.solver_command.clone().map(|command| command.0))
    }

    /// Returns a copy that always uses a solver process, for checks that must be independent of the
    /// built-in solver.
    pub fn to_pipe_backend(&self) -> Backend {
        Backend { choice: BackendChoice::Pipe, ..self.clone() }
    }

    /// Returns whether the built-in solver is enabled.
    pub(super) fn has_builtin(&self) -> bool {
        matches!(self.choice, BackendChoice::Auto | BackendChoice::Builtin)
    }

    /// Returns whether an external solver is both enabled and available.
    pub(super) fn has_external(&self) -> bool {
        !self.is_builtin_only() && self.is_external_available()
    }

    /// Returns whether the linked Z3 or a solver executable is available.
    pub fn is_external_available(&self) -> bool {
        self.is_linked() || self.get_command().is_ok()
    }

    pub(super) fn is_builtin_only(&self) -> bool {
        self.choice == BackendChoice::Builtin
    }

    /// Returns a factory of external solvers that charge `budget`. They must all be used with one
    /// thread and one [`TermStore`](crate::term::TermStore).
    pub(super) fn create_launcher(&self, budget: Rc<Budget>) -> SolverLauncher {
        #[cfg(feature = "z3")]
        if self.is_linked() {
            use super::linked_z3::{Z3Context, Z3Solver};
            let z3_context = std::cell::LazyCell::new(|| Rc::new(Z3Context::new(budget)));
            return Rc::new(move |workload| {
                Ok(Box::new(Z3Solver::new(Rc::clone(&z3_context), workload)?))
            });
        }
        let backend = self.clone();
        Rc::new(move |_| {
            Ok(Box::new(PipeSolver::start_process(backend.get_command()?, budget.clone())?))
        })
    }

    /// Starts an external solver that executes SMT-LIB commands verbatim, and returns its
    /// interface.
    pub fn start_interpreter(&self, budget: &Budget) -> SolveResult<Box<dyn Interpreter>> {
        #[cfg(feature = "z3")]
        if self.is_linked() {
            return Ok(Box::new(super::linked_z3::Z3Interpreter::new()?));
        }
        Ok(Box::new(PipeInterpreter::start_process(self.get_command()?, budget)?))
    }

    /// Returns whether another Sathorn process spawned this process as its external SMT solver.
    pub fn is_sathorn_subprocess() -> bool {
        std::env::var_os(ANCESTORS_ENV_VAR).is_some()
    }

    /// Returns whether the external solver is the linked Z3.
    pub fn is_linked(&self) -> bool {
        let is_selected = match self.choice {
            BackendChoice::Auto | BackendChoice::Builtin => self.user_command.is_none(),
            choice => choice == BackendChoice::Z3,
        };
        cfg!(feature = "z3") && is_selected
    }

    fn get_command(&self) -> SolveResult<&[String]> {
        let command = self.resolved_command.get_or_init(|| match self.user_command.as_deref() {
            Some([program, arguments @ ..]) => {
                resolve_command(program, arguments).ok_or_else(|| {
                    SolveError::from(BackendError::NotFound { program: program.clone() })
                })
            }
            _ => DEFAULT_SOLVERS
                .iter()
                .find_map(|(program, _)| resolve_command(program, &[]))
                .ok_or_else(|| SolveError::from(BackendError::NoSolver)),
        });
        command.as_deref().map_err(SolveError::clone)
    }
}

/// Returns the path of `program` followed by `arguments`, or by its default arguments if
/// `arguments` is empty. Sathorn's own executable is skipped, since it may be installed as `z3`.
fn resolve_command(program: &str, arguments: &[String]) -> Option<Vec<String>> {
    let open_handle = |path: &PathBuf| same_file::Handle::from_path(path).ok();
    let ancestors = std::env::var_os(ANCESTORS_ENV_VAR).unwrap_or_default();
    let sathorn_paths = std::env::split_paths(&ancestors).chain(std::env::current_exe());
    let sathorn_handles: Vec<_> = sathorn_paths.filter_map(|path| open_handle(&path)).collect();
    let is_other_program =
        |path: &PathBuf| open_handle(path).is_none_or(|handle| !sathorn_handles.contains(&handle));
    let path = which::which_all(program).ok()?.find(is_other_program)?;
    let default_solver =
        DEFAULT_SOLVERS.iter().find(|(name, _)| path.file_name() == Some(&OsString::from(name)));
    let mut command = vec![path.to_string_lossy().into_owned()];
    match (arguments, default_solver) {
        ([], Some((_, default_arguments))) => {
            command.extend(default_arguments.iter().map(|argument| argument.to_string()))
        }
        _ => command.extend_from_slice(arguments),
    }
    Some(command)
}
