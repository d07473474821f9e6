//! The mapping between diagram levels and state variables, and between edge labels and values.

use index_vec::define_index_type;
use rustc_hash::FxHashMap;

use super::state_variables::{StateVariable, StateVariables};
use crate::mdd::Label;
use crate::term::Term;

define_index_type! {
    /// Terminals have level 0, and variable levels are numbered from 1 at the bottom.
    pub struct Level = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

impl Level {
    pub const TERMINAL: Level = Level::from_raw_unchecked(0);
    pub const MAX: Level = Level::from_raw_unchecked(u32::MAX);
}

/// The wildcard label, for an unconstrained value or a variable that a location does not use. Set
/// operations treat it as an ordinary label, so its states may overlap those of other labels.
pub const ANY_VALUE: Label = Label::from_raw_unchecked(0);

/// The variable order, and the values discovered at each level.
#[derive(Clone)]
pub struct LevelTable {
    pub state_variables: StateVariables,
    level_by_variable: Vec<Level>,
    /// Indexed by `level - 1`.
    domains: Vec<LevelDomain>,
    /// The maximum number of values at any level.
    pub max_domain_size: usize,
}

/// The values of a level. They are labeled from 1 in order of discovery.
#[derive(Clone)]
struct LevelDomain {
    variable_index: usize,
    values: Vec<Term>,
    label_by_value: FxHashMap<Term, Label>,
    /// Whether relational products are constrained to `values`.
    is_frozen: bool,
}

impl LevelTable {
    /// `variable_order` lists the state variable index of each level, starting at level 1.
    pub fn new(state_variables: StateVariables, variable_order: &[usize]) -> LevelTable {
        let mut level_by_variable = vec![Level::TERMINAL; variable_order.len()];
        for (&variable_index, level) in variable_order.iter().zip((1..).map(Level::new)) {
            level_by_variable[variable_index] = level;
        }
        let make_domain = |&variable_index| LevelDomain {
            variable_index,
            values: Vec::new(),
            label_by_value: FxHashMap::default(),
            is_frozen: false,
        };
        LevelTable {
            state_variables,
            level_by_variable,
            domains: variable_order.iter().map(make_domain).collect(),
            max_domain_size: 0,
        }
    }

    /// Returns the number of levels, excluding [`Level::TERMINAL`].
    pub fn count_levels(&self) -> usize {
        self.domains.len()
    }

    pub fn get_top_level(&self) -> Level {
        Level::new(self.count_levels())
    }

    pub fn get_variable_level(&self, variable_index: usize) -> Level {
        self.level_by_variable[variable_index]
    }

    pub fn get_variable_index(&self, level: Level) -> usize {
        self.domains[level.index() - 1].variable_index
    }

    pub fn get_state_variable(&self, level: Level) -> StateVariable {
        self.state_variables.variables[self.get_variable_index(level)]
    }

    /// Returns the value of `label` at `level`, or `None` for [`ANY_VALUE`].
    pub fn get_label_value(&self, level: Level, label: Label) -> Option<Term> {
        Some(self.domains[level.index() - 1].values[label.index().checked_sub(1)?])
    }

    /// Returns the number of values discovered for the state variable `variable_index`.
    pub fn count_values(&self, variable_index: usize) -> usize {
        self.domains[self.get_variable_level(variable_index).index() - 1].values.len()
    }

    /// Marks the domain of `level` as complete. The caller must constrain every later product to
    /// the current values of `level`.
    pub fn freeze_domain(&mut self, level: Level) {
        self.domains[level.index() - 1].is_frozen = true;
    }

    pub(super) fn unfreeze_domains(&mut self) {
        for domain in &mut self.domains {
            domain.is_frozen = false;
        }
    }

    /// Returns the values of `level`, or `None` if its domain is not frozen.
    pub(super) fn get_frozen_values(&self, level: Level) -> Option<&[Term]> {
        let domain = &self.domains[level.index() - 1];
        domain.is_frozen.then_some(&domain.values)
    }

    /// Returns the label of `value` at `level`, and allocates one if `value` is new.
    pub fn intern_value(&mut self, level: Level, value: Term) -> Label {
        let LevelDomain { values, label_by_value, .. } = &mut self.domains[level.index() - 1];
        *label_by_value.entry(value).or_insert_with(|| {
            values.push(value);
            self.max_domain_size = self.max_domain_size.max(values.len());
            Label::new(values.len())
        })
    }
}
