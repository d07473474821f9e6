//! The portfolio schedule: each engine configuration's start delay and weight per system class.

use std::fmt;
use std::time::Duration;

use EngineConfig::{Diagram, Symbolic};

use super::features::{SystemClass, SystemFeatures};
use super::requirements::{check_diagram_requirements, check_view_requirements};
use crate::chc::ChcSystem;
use crate::diagram::OrderVariant;
use crate::engine::diagram::SearchVariant;
use crate::engine::lemma_sharing::LemmaChannel;
use crate::engine::{Certificate, abstraction, bmc, concolic, k_induction, pdkind, pdr, trl};
use crate::error::{SolveResult, UnknownReason};
use crate::options::{Direction, Engine, SolverConfig, Strategy, View};
use crate::smt::Context;

/// The entry point of a symbolic engine.
pub type SolveFn = fn(&mut Context, &ChcSystem, &mut LemmaChannel) -> SolveResult<Certificate>;

#[derive(Clone, Copy)]
pub enum EngineConfig {
    Diagram(SearchVariant),
    /// An SMT-based engine, with the values of `--view` and `--engine` that select it.
    Symbolic(View, Engine, SolveFn),
}

pub struct ScheduleEntry {
    pub config: EngineConfig,
    /// The start delay in milliseconds and the scheduling weight, indexed by [`SystemClass`].
    delays_and_weights: [(u64, u32); 6],
}

/// The configuration solves no additional task in this class, so it runs only if an option selects it.
const DISABLED: (u64, u32) = (0, 0);

const DEFAULT_VARIANT: SearchVariant = SearchVariant {
    order_variant: OrderVariant::Best,
    merges_union_edges: true,
    is_breadth_first: false,
    is_backward: false,
};
const REVERSED_VARIANT: SearchVariant =
    SearchVariant { order_variant: OrderVariant::Reversed, ..DEFAULT_VARIANT };
const UNMERGED_VARIANT: SearchVariant = SearchVariant {
    order_variant: OrderVariant::Alternative,
    merges_union_edges: false,
    ..DEFAULT_VARIANT
};
const BACKWARD_VARIANT: SearchVariant = SearchVariant { is_backward: true, ..DEFAULT_VARIANT };
const BREADTH_FIRST_VARIANT: SearchVariant =
    SearchVariant { is_breadth_first: true, ..DEFAULT_VARIANT };

const fn make_entry(delays_and_weights: [(u64, u32); 6], config: EngineConfig) -> ScheduleEntry {
    ScheduleEntry { config, delays_and_weights }
}

// With arrays or datatypes each engine starts a solver process, so those delays are longer.
// Quantified models are harder for a client to check, so the views that produce them start last.
#[rustfmt::skip]
const SCHEDULE: &[ScheduleEntry] = &[
    //          Linear     Concurrent NonLinear  Reals      BitVectors ArraysOrDatatypes
    make_entry([(0, 48),   (0, 64),   DISABLED,  (0, 4),    (0, 24),   (0, 16)],   Diagram(DEFAULT_VARIANT)),
    make_entry([(0, 24),   (0, 10),   (0, 24),   (0, 14),   (0, 14),   (1, 24)],   Symbolic(View::Plain, Engine::Pdr, pdr::solve_system)),
    make_entry([(1, 8),    (20, 2),   (20, 3),   (10, 3),   DISABLED,  (150, 2)],  Symbolic(View::Plain, Engine::Trl, trl::solve_system)),
    make_entry([(2, 4),    (10, 2),   (1, 6),    (30, 2),   (10, 2),   (30, 4)],   Symbolic(View::Plain, Engine::Bmc, |cx, system, _| bmc::solve_system(cx, system))),
    make_entry([(2, 8),    (10, 3),   (3, 4),    (50, 3),   (10, 3),   (40, 6)],   Symbolic(View::Plain, Engine::Kind, k_induction::solve_with_invariant_generation)),
    make_entry([(3, 4),    (10, 2),   (3, 4),    (5, 4),    (1, 6),    (150, 2)],  Symbolic(View::Plain, Engine::Concolic, concolic::solve_system)),
    make_entry([(8, 5),    (30, 2),   (2, 8),    (100, 3),  (100, 2),  (80, 6)],   Symbolic(View::Plain, Engine::Pdr, pdr::solve_with_invariants)),
    make_entry([(8, 3),    (100, 1),  (20, 2),   (0, 16),   (100, 1),  DISABLED],  Symbolic(View::Plain, Engine::Pdkind, pdkind::solve_system)),
    make_entry([(30, 2),   (100, 1),  (10, 2),   (20, 8),   DISABLED,  (30, 3)],   Symbolic(View::Plain, Engine::Kind, k_induction::solve_system)),
    make_entry([(15, 6),   (2, 64),   (50, 3),   (10, 8),   (15, 8),   DISABLED],  Symbolic(View::Plain, Engine::Abstraction, abstraction::solve_system)),
    make_entry([(300, 4),  (300, 4),  DISABLED,  (300, 1),  (300, 2),  (300, 3)],  Diagram(REVERSED_VARIANT)),
    make_entry([(600, 1),  (600, 1),  DISABLED,  (600, 1),  (600, 1),  (600, 1)],  Diagram(BREADTH_FIRST_VARIANT)),
    make_entry([(1000, 2), (1000, 2), DISABLED,  (1000, 1), (1000, 1), (1000, 2)], Diagram(UNMERGED_VARIANT)),
    make_entry([(1000, 1), (1000, 1), DISABLED,  (1000, 1), (1000, 1), (1000, 1)], Diagram(BACKWARD_VARIANT)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  (1, 14),   DISABLED],  Symbolic(View::Integers, Engine::Pdr, pdr::solve_system)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  (4, 7),    DISABLED],  Symbolic(View::Integers, Engine::Pdr, pdr::solve_with_invariants)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  (6, 3),    DISABLED],  Symbolic(View::Integers, Engine::Concolic, concolic::solve_system)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  (6, 3),    DISABLED],  Symbolic(View::Integers, Engine::Trl, trl::solve_system)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  (6, 4),    DISABLED],  Symbolic(View::Bits, Engine::Pdr, pdr::solve_with_bit_cubes)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  DISABLED,  (200, 16)], Symbolic(View::Folds, Engine::Pdr, pdr::solve_with_invariants)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  DISABLED,  (200, 8)],  Symbolic(View::Folds, Engine::Kind, k_induction::solve_with_invariant_generation)),
    make_entry([DISABLED,  DISABLED,  DISABLED,  DISABLED,  DISABLED,  (200, 8)],  Symbolic(View::Cells, Engine::Pdr, pdr::solve_system)),
];

impl ScheduleEntry {
    /// Returns the start delay and the scheduling weight for a system of `class`.
    pub fn get_delay_and_weight(&self, class: SystemClass) -> (Duration, u32) {
        let (delay_milliseconds, weight) = self.delays_and_weights[class as usize];
        (Duration::from_millis(delay_milliseconds), weight.max(1))
    }

    fn is_enabled(&self, class: SystemClass) -> bool {
        self.delays_and_weights[class as usize] != DISABLED
    }
}

impl EngineConfig {
    /// Returns the value of `--engine` that selects this configuration.
    pub fn get_engine(self) -> Engine {
        match self {
            Diagram(_) => Engine::Diagram,
            Symbolic(_, engine, _) => engine,
        }
    }

    fn get_view(self) -> View {
        match self {
            Diagram(_) => View::Plain,
            Symbolic(view, ..) => view,
        }
    }

    fn is_selected(self, config: &SolverConfig) -> bool {
        let has_iteration_limit = config.max_iterations.is_some();
        let selected_engine = match config.engine {
            Engine::Auto if has_iteration_limit || config.direction == Direction::Backward => {
                Engine::Diagram
            }
            engine => engine,
        };
        let is_variant_selected = match self {
            Diagram(SearchVariant { is_breadth_first: true, .. }) => {
                config.strategy == Strategy::Auto
            }
            Diagram(SearchVariant { is_backward: true, .. }) => {
                config.direction == Direction::Auto && !has_iteration_limit
            }
            _ => true,
        };
        let is_view_selected = selected_engine == Engine::Diagram
            || [View::Auto, self.get_view()].contains(&config.view);
        let is_engine_selected = [Engine::Auto, self.get_engine()].contains(&selected_engine);
        is_variant_selected && is_view_selected && is_engine_selected
    }

    fn check_requirements(self, features: &SystemFeatures) -> Result<(), UnknownReason> {
        match self {
            Diagram(_) => check_diagram_requirements(features),
            Symbolic(view, ..) => check_view_requirements(view, features),
        }
    }
}

impl fmt::Display for EngineConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.get_engine().get_name();
        match self {
            Diagram(variant) if variant.is_backward => write!(formatter, "{name} (backward)"),
            Diagram(variant) if variant.is_breadth_first => write!(formatter, "{name} (bfs)"),
            Diagram(_) | Symbolic(View::Plain, ..) => formatter.write_str(name),
            Symbolic(view, ..) => write!(formatter, "{name} (view {view:?})"),
        }
    }
}

/// Returns the entries that `config` selects and that support a system with `features`. If there
/// are none, returns the first unmet requirement.
pub fn select_schedule_entries(
    features: &SystemFeatures,
    config: &SolverConfig,
) -> SolveResult<Vec<&'static ScheduleEntry>> {
    let mut entries = Vec::new();
    let mut first_reason = None;
    for entry in SCHEDULE.iter().filter(|entry| entry.config.is_selected(config)) {
        match entry.config.check_requirements(features) {
            Ok(()) => entries.push(entry),
            Err(reason) => first_reason = first_reason.or(Some(reason)),
        }
    }
    if entries.is_empty() {
        let view_mismatch = UnknownReason::NotApplicable {
            component: "this engine",
            requirement: "another --view",
        };
        return Err(first_reason.unwrap_or(view_mismatch).into());
    }
    if entries.iter().any(|entry| entry.is_enabled(features.class)) {
        entries.retain(|entry| entry.is_enabled(features.class));
    }
    Ok(entries)
}
