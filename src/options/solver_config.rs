//! The configuration of one check: its limits, and the engines and transforms that run.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::limits::Limits;
use crate::platform::get_default_memory_limit;

/// Z3's resource unit takes up to about a microsecond, so an `rlimit` that was chosen for Z3 allows
/// at least as much time here.
pub(crate) const TICKS_PER_RLIMIT_UNIT: u64 = 200;

/// A proof of this many steps can be printed within a few gigabytes of memory.
const DEFAULT_MAX_STEPS: usize = 10_000_000;

/// A solving algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// A portfolio that is selected by the system's features.
    #[default]
    Auto,
    /// Reachability over substitution diagrams.
    Diagram,
    /// Predicate abstraction over substitution diagrams, with counterexample-guided refinement.
    Abstraction,
    /// Bounded model checking.
    Bmc,
    /// k-induction.
    Kind,
    /// Property-directed reachability.
    Pdr,
    /// Concolic execution with loop acceleration.
    Concolic,
    /// Transitive relation learning.
    Trl,
    /// Property-directed k-induction.
    Pdkind,
}

impl Engine {
    /// Returns the value of `--engine` that selects this engine.
    pub(crate) fn get_name(self) -> &'static str {
        match self {
            Engine::Auto => "auto",
            Engine::Diagram => "diagram",
            Engine::Abstraction => "abstraction",
            Engine::Bmc => "bmc",
            Engine::Kind => "kind",
            Engine::Pdr => "pdr",
            Engine::Concolic => "concolic",
            Engine::Trl => "trl",
            Engine::Pdkind => "pdkind",
        }
    }
}

/// The encoding of the clauses that a symbolic engine solves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// Every encoding that applies.
    #[default]
    Auto,
    /// The original theories.
    Plain,
    /// Int-blasting of bit-vectors.
    Integers,
    /// Bit-level cubes over bit-vectors.
    Bits,
    /// Abstraction of each array to a few cells.
    Cells,
    /// Abstraction of recursive datatypes to catamorphisms, such as size.
    Folds,
}

/// A preprocessing pass that `--skip` can disable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// Elimination of variables that an equality defines.
    Equalities,
    /// Propagation of constant and duplicate predicate arguments.
    Constants,
    /// Removal of clauses that no derivation of a query uses.
    Prune,
    /// Predicate inlining.
    Inline,
    /// Merging of clauses with the same body and head predicates.
    Merge,
    /// Removal of predicate arguments that no query depends on.
    Slice,
    /// Flattening of single-constructor datatypes.
    Records,
    /// Elimination of variables that occur only in a constraint.
    Locals,
    /// Lifting of `ite` terms.
    Operators,
    /// Quantifier elimination in constraints.
    Quantifiers,
}

/// The fixed-point iteration of the diagram engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Generalized saturation and breadth-first search in parallel.
    #[default]
    Auto,
    /// Breadth-first search.
    Bfs,
    /// Saturation.
    Saturation,
    /// Saturation that fires each event from the highest level that it writes.
    Generalized,
}

/// The search direction of the diagram engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Forward and backward search in parallel.
    #[default]
    Auto,
    /// From the initial states.
    Forward,
    /// From the bad states.
    Backward,
}

/// The equivalence under which the nodes of a substitution diagram are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    /// Syntactic, and also semantic on a level with many nodes, while that merges enough of them.
    #[default]
    Auto,
    /// The formulas have the same normal form.
    Syntactic,
    /// An SMT solver proves the formulas equivalent.
    Semantic,
}

/// The SMT solver that answers the engines' queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendChoice {
    /// The built-in solver, with an external solver as its fallback.
    #[default]
    Auto,
    /// Only the built-in solver.
    Builtin,
    /// Only an external solver process, over a pipe.
    Pipe,
    /// Only the linked Z3, in a build with the `z3` feature.
    Z3,
}

/// A program name followed by its arguments.
#[derive(Clone, Debug)]
pub struct SolverCommand(pub Vec<String>);

/// The limits of a check, and the engines that run it. Each field is a command-line option.
#[derive(Clone, Debug, Default)]
pub struct SolverConfig {
    pub timeout: Option<Duration>,
    /// A deterministic limit, in units of 200 ticks.
    pub rlimit: Option<NonZeroU64>,
    /// By default half of the machine's memory.
    pub max_memory_megabytes: Option<u64>,
    /// The maximum length of a counterexample with accelerated loops.
    pub max_steps: Option<usize>,
    /// The number of engines that run at once.
    pub thread_count: Option<NonZeroUsize>,
    pub engine: Engine,
    pub view: View,
    pub strategy: Strategy,
    pub direction: Direction,
    /// The iteration limit of each fixed point of the diagram engine.
    pub max_iterations: Option<u64>,
    pub merge: Merge,
    pub skipped_transforms: Vec<Transform>,
    pub backend: BackendChoice,
    /// By default `z3` or `cvc5` from `PATH`.
    pub solver_command: Option<SolverCommand>,
    /// Whether a counterexample must have minimum length.
    pub requires_shortest: bool,
    /// Whether an external solver also checks each witness.
    pub validates_witness: bool,
}

impl SolverConfig {
    /// Returns the limits of a check that starts now.
    pub(crate) fn create_limits(&self) -> Limits {
        let max_memory_bytes = match self.max_memory_megabytes {
            Some(megabytes) => megabytes.saturating_mul(1 << 20),
            None => get_default_memory_limit(),
        };
        Limits {
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            max_memory_bytes: Some(max_memory_bytes),
            max_ticks: self.rlimit.map(|rlimit| rlimit.get().saturating_mul(TICKS_PER_RLIMIT_UNIT)),
        }
    }

    /// Returns `max_steps` or its default.
    pub(crate) fn get_max_steps(&self) -> usize {
        self.max_steps.unwrap_or(DEFAULT_MAX_STEPS)
    }

    /// Returns `thread_count` or its default.
    pub(crate) fn get_thread_count(&self) -> usize {
        static CORE_COUNT: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
        match (self.thread_count, self.rlimit) {
            (Some(thread_count), _) => thread_count.get(),
            // A tick limit is deterministic only with one thread.
            (None, Some(_)) => 1,
            (None, None) => *CORE_COUNT,
        }
    }
}
