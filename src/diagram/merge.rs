//! Semantic merging: finds an existing formula that is equivalent to a new one.
//!
//! Formulas that read and write the same state variables are the leaves of a decision tree whose
//! inner nodes are valuations. Evaluating a new formula selects one leaf, and one solver query
//! compares the two. If they differ, the counterexample becomes the inner node that separates them.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::levels::Level;
use super::partition::match_constant_assignment;
use super::relation::WriteListId;
use super::state_variables::StateVariables;
use crate::error::{SolveError, SolveResult};
use crate::options::Merge;
use crate::smt::Context;
use crate::term::{Op, Substitution, Term, TermStore};

/// [`Merge::Auto`] queries the solver only at levels with more nodes than this.
const AUTO_MERGE_NODE_THRESHOLD: u32 = 4096;
/// [`Merge::Auto`] makes at most `INITIAL_QUERY_BUDGET + EXTRA_QUERIES_PER_MERGE * merge_count`
/// queries.
const INITIAL_QUERY_BUDGET: u64 = 256;
const EXTRA_QUERIES_PER_MERGE: u64 = 4;

define_index_type! { struct TreeNodeId = usize; }

enum DecisionTreeNode {
    Leaf(Term),
    /// `subtrees` has the formulas that are false under `valuation`, then those that are true.
    Branch {
        valuation: Substitution,
        subtrees: [TreeNodeId; 2],
    },
}

pub(super) struct SemanticMerger {
    mode: Merge,
    /// Keyed by the write list and the indices of the state variables that are read.
    root_by_support: FxHashMap<(WriteListId, Vec<usize>), TreeNodeId>,
    tree_nodes: IndexVec<TreeNodeId, DecisionTreeNode>,
    node_count_by_level: FxHashMap<Level, u32>,
    query_count: u64,
    pub merge_count: u64,
}

impl SemanticMerger {
    pub fn new(mode: Merge) -> SemanticMerger {
        SemanticMerger {
            mode,
            root_by_support: FxHashMap::default(),
            tree_nodes: IndexVec::new(),
            node_count_by_level: FxHashMap::default(),
            query_count: 0,
            merge_count: 0,
        }
    }

    /// Returns an earlier formula with `write_list` that is equivalent to `formula`, or `formula`
    /// if `mode` finds none.
    pub fn find_representative(
        &mut self,
        cx: &mut Context,
        state_variables: &StateVariables,
        formula: Term,
        write_list: WriteListId,
        level: Level,
    ) -> SolveResult<Term> {
        let mode = self.mode;
        match mode {
            _ if cx.terms.has_quantifier(formula) => Ok(formula),
            Merge::Syntactic => Ok(formula),
            Merge::Semantic => {
                self.find_equivalent_formula(cx, state_variables, formula, write_list)
            }
            // Distinct constructors never merge, and the external solver is slow on many of them.
            Merge::Auto if is_constructor_assignment(&cx.terms, formula) => Ok(formula),
            Merge::Auto if !self.should_attempt_merge(level) => Ok(formula),
            // Merging is optional in this mode, so a back-end failure only disables it.
            Merge::Auto => self
                .find_equivalent_formula(cx, state_variables, formula, write_list)
                .or_else(|error| {
                    self.mode = Merge::Syntactic;
                    if matches!(error, SolveError::Backend(_)) { Ok(formula) } else { Err(error) }
                }),
        }
    }

    fn should_attempt_merge(&mut self, level: Level) -> bool {
        let node_count = self.node_count_by_level.entry(level).or_default();
        *node_count += 1;
        *node_count > AUTO_MERGE_NODE_THRESHOLD
            && self.query_count < INITIAL_QUERY_BUDGET + EXTRA_QUERIES_PER_MERGE * self.merge_count
    }

    fn find_equivalent_formula(
        &mut self,
        cx: &mut Context,
        state_variables: &StateVariables,
        formula: Term,
        write_list: WriteListId,
    ) -> SolveResult<Term> {
        let read_variables = state_variables.collect_read_variables(&cx.terms, formula);
        let mut node_id =
            *self.root_by_support.entry((write_list, read_variables)).or_insert_with(|| {
                // A new tree contains the two constants, which any valuation separates.
                let valuation = Substitution::default().with_default_values();
                let subtrees = [Term::FALSE, Term::TRUE]
                    .map(|constant| self.tree_nodes.push(DecisionTreeNode::Leaf(constant)));
                self.tree_nodes.push(DecisionTreeNode::Branch { valuation, subtrees })
            });
        let candidate = loop {
            cx.budget.charge_ticks(20)?;
            match &mut self.tree_nodes[node_id] {
                DecisionTreeNode::Leaf(candidate) => break *candidate,
                DecisionTreeNode::Branch { valuation, subtrees } => {
                    let is_true = valuation.apply_to_term(&mut cx.terms, formula) == Term::TRUE;
                    node_id = subtrees[usize::from(is_true)];
                }
            }
        };
        if candidate == formula {
            return Ok(formula);
        }
        self.query_count += 1;
        let difference = cx.terms.make_distinct(formula, candidate);
        let counterexample = match self.mode {
            Merge::Semantic => cx.find_model_with_external_solver(difference),
            _ => cx.find_model_with_solver(difference),
        };
        match counterexample {
            Ok(None) => {
                self.merge_count += 1;
                return Ok(candidate);
            }
            Ok(Some(mut valuation)) => {
                let is_true = valuation.apply_to_term(&mut cx.terms, formula) == Term::TRUE;
                let leaves = if is_true { [candidate, formula] } else { [formula, candidate] };
                let subtrees =
                    leaves.map(|leaf| self.tree_nodes.push(DecisionTreeNode::Leaf(leaf)));
                self.tree_nodes[node_id] = DecisionTreeNode::Branch { valuation, subtrees };
            }
            // Formulas that are not proved equivalent keep separate nodes.
            Err(SolveError::Incomplete(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(formula)
    }
}

/// Returns whether `formula` only equates variables with datatype values.
fn is_constructor_assignment(terms: &TermStore, formula: Term) -> bool {
    let conjuncts =
        if terms.get_op(formula) == Op::And { terms.get_args(formula) } else { &[formula] };
    conjuncts.iter().all(|&conjunct| {
        match_constant_assignment(terms, conjunct)
            .is_some_and(|(_, value)| matches!(terms.get_op(value), Op::Constructor(_)))
    })
}
