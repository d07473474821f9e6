//! The systems that each engine and each view supports. The engines assume these requirements.
//!
//! The requirements of the diagram engine and of the views apply to the simplified system, before
//! any job starts. Those of a symbolic engine apply to its own input, since further inlining can
//! make a system linear and an encoding changes its sorts.

use super::features::{SystemClass, SystemFeatures};
use crate::chc::ChcSystem;
use crate::error::{UnknownReason, UnsupportedFeature};
use crate::options::{Engine, View};
use crate::term::{Sort, TermStore};

/// Returns an error unless the diagram engine supports a system with `features`.
pub fn check_diagram_requirements(features: &SystemFeatures) -> Result<(), UnknownReason> {
    let feature = if !features.is_linear {
        UnsupportedFeature::NonLinearClauses
    } else if features.has_array_state {
        UnsupportedFeature::ArrayArguments
    } else {
        return Ok(());
    };
    Err(UnknownReason::Unsupported { component: "the diagram engine", feature })
}

/// Returns an error unless `view` applies to a system with `features`.
pub fn check_view_requirements(view: View, features: &SystemFeatures) -> Result<(), UnknownReason> {
    match view {
        View::Integers | View::Bits if features.class != SystemClass::BitVectors => {
            let feature = UnsupportedFeature::NonBitVectorSorts;
            Err(UnknownReason::Unsupported { component: "this view", feature })
        }
        View::Cells if !features.has_array_state => Err(UnknownReason::NotApplicable {
            component: "the view cells",
            requirement: "an array argument",
        }),
        View::Folds if !features.has_recursive_state => Err(UnknownReason::NotApplicable {
            component: "the view folds",
            requirement: "an argument of a recursive datatype",
        }),
        _ => Ok(()),
    }
}

/// Returns an error unless the symbolic `engine` supports `system`.
pub fn check_symbolic_requirements(
    engine: Engine,
    terms: &TermStore,
    system: &ChcSystem,
) -> Result<(), UnknownReason> {
    let component = engine.get_name();
    let requires_linear =
        matches!(engine, Engine::Abstraction | Engine::Concolic | Engine::Trl | Engine::Pdkind);
    if requires_linear && !system.is_linear() {
        let feature = UnsupportedFeature::NonLinearClauses;
        return Err(UnknownReason::Unsupported { component, feature });
    }
    if engine == Engine::Trl && !has_only_arithmetic_arguments(terms, system) {
        let feature = UnsupportedFeature::NonArithmeticSorts;
        return Err(UnknownReason::Unsupported { component, feature });
    }
    if engine == Engine::Pdkind
        && system.clauses.iter().any(|clause| clause.iter_atoms().next().is_none())
    {
        let requirement = "a predicate in every clause";
        return Err(UnknownReason::NotApplicable { component, requirement });
    }
    if system.clauses.iter().any(|clause| clause.has_quantifier(terms)) {
        return Err(UnknownReason::QuantifierEliminationFailed);
    }
    Ok(())
}

fn has_only_arithmetic_arguments(terms: &TermStore, system: &ChcSystem) -> bool {
    system
        .predicates
        .iter()
        .flat_map(|&predicate| &*terms.get_function(predicate).parameters)
        .map(|&parameter| terms.get_sort(parameter))
        .all(|sort| sort.is_arithmetic() || sort == Sort::BOOL)
}
