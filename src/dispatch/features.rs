//! The structural features of a system that determine its schedule.

use rustc_hash::FxHashSet;

use crate::chc::{ChcSystem, Clause};
use crate::term::{Sort, SortKind, TermStore};

const MIN_LOCAL_TRANSITIONS: usize = 10;

/// A column of the schedule. Boolean arguments do not affect the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemClass {
    /// Linear clauses over Int, or over both Int and Real.
    Linear,
    /// Linear clauses with many transitions that each modify few arguments.
    Concurrent,
    /// Some clause has several predicates in its body.
    NonLinear,
    /// Linear clauses over Real, as in timed and fault-tolerant protocols.
    Reals,
    /// All arguments are bit-vectors.
    BitVectors,
    /// Some argument is an array or a datatype.
    ArraysOrDatatypes,
}

pub struct SystemFeatures {
    pub class: SystemClass,
    pub is_linear: bool,
    /// Whether the sort of a predicate argument contains an array.
    pub has_array_state: bool,
    /// Whether the sort of a predicate argument contains a recursive datatype.
    pub has_recursive_state: bool,
}

impl SystemFeatures {
    pub fn from_system(terms: &TermStore, system: &ChcSystem) -> SystemFeatures {
        let predicates: FxHashSet<_> =
            system.clauses.iter().flat_map(Clause::iter_atoms).map(|atom| atom.predicate).collect();
        let state_sorts: FxHashSet<Sort> = predicates
            .into_iter()
            .flat_map(|predicate| terms.get_function(predicate).parameters.iter())
            .map(|&parameter| terms.get_sort(parameter))
            .collect();
        let data_kinds: Vec<SortKind> = state_sorts
            .iter()
            .map(|&sort| terms.sorts.get_kind(sort))
            .filter(|&kind| kind != SortKind::Bool)
            .collect();
        SystemFeatures {
            class: classify_system(system, &data_kinds),
            is_linear: system.is_linear(),
            has_array_state: state_sorts.iter().any(|&sort| terms.sorts.contains_array(sort)),
            has_recursive_state: state_sorts
                .iter()
                .any(|&sort| terms.sorts.has_recursive_component(sort)),
        }
    }
}

/// `data_kinds` are the kinds of the non-Boolean argument sorts.
fn classify_system(system: &ChcSystem, data_kinds: &[SortKind]) -> SystemClass {
    let has_only =
        |is_match: fn(&SortKind) -> bool| !data_kinds.is_empty() && data_kinds.iter().all(is_match);
    let local_transitions = system.clauses.iter().filter(|clause| is_local_transition(clause));
    if data_kinds.iter().any(|kind| matches!(kind, SortKind::Array(..) | SortKind::Datatype(_))) {
        SystemClass::ArraysOrDatatypes
    } else if has_only(|kind| matches!(kind, SortKind::BitVec(_))) {
        SystemClass::BitVectors
    } else if !system.is_linear() {
        SystemClass::NonLinear
    } else if local_transitions.count() >= MIN_LOCAL_TRANSITIONS {
        SystemClass::Concurrent
    } else if has_only(|kind| *kind == SortKind::Real) {
        SystemClass::Reals
    } else {
        SystemClass::Linear
    }
}

/// Returns whether `clause` is a self-loop that modifies fewer than half of the arguments.
fn is_local_transition(clause: &Clause) -> bool {
    let (Some(head), [body]) = (&clause.head, &clause.body[..]) else { return false };
    let modified_count = head.args.iter().zip(&body.args).filter(|(new, old)| new != old).count();
    head.predicate == body.predicate && 2 * modified_count < head.args.len()
}
