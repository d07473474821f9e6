//! Checks of the invariants of [`SatSolver`], for debug builds and tests.

use super::{BINARY_CLAUSE_REF, Lit, Reason, SatSolver, get_reason_literals};

impl SatSolver {
    pub(super) fn are_all_false(&self, literals: &[Lit]) -> bool {
        literals.iter().all(|&literal| self.get_value(literal) == Some(false))
    }

    /// Returns whether `reason` implies the unassigned `literal` under the trail.
    pub(super) fn is_valid_reason(&self, literal: Lit, reason: &Reason) -> bool {
        let is_first_literal = match *reason {
            Reason::Clause(clause_ref) => self.clause_db.get_literals(clause_ref)[0] == literal,
            _ => true,
        };
        is_first_literal
            && self.are_all_false(get_reason_literals(&self.clause_db, &self.explanations, reason))
    }

    /// Panics if an invariant is violated. Takes time linear in the size of the solver.
    pub(super) fn assert_invariants(&self) {
        self.assert_trail_invariants();
        self.assert_watch_invariants();
    }

    fn assert_trail_invariants(&self) {
        assert!(self.propagated_count <= self.trail.len());
        assert_eq!(self.values.iter().flatten().count(), 2 * self.trail.len());
        let mut is_assigned_earlier = vec![false; self.get_variable_count()];
        for (trail_index, &literal) in self.trail.iter().enumerate() {
            assert_eq!(
                [literal, !literal].map(|literal| self.get_value(literal)),
                [Some(true), Some(false)]
            );
            let level = self.level_starts.partition_point(|start| start.trail_len <= trail_index);
            assert_eq!(self.get_literal_level(literal), level, "wrong level of {literal:?}");
            // Reduction invalidates the reasons at level 0, which conflict analysis never reads.
            if level > 0 {
                let reason = &self.assignments[literal.to_variable()].reason;
                assert!(self.is_valid_reason(literal, reason), "invalid reason of {literal:?}");
                for premise in get_reason_literals(&self.clause_db, &self.explanations, reason) {
                    assert!(
                        is_assigned_earlier[premise.to_variable().index()],
                        "{premise:?} is assigned after {literal:?}"
                    );
                }
            }
            is_assigned_earlier[literal.to_variable().index()] = true;
        }
    }

    fn assert_watch_invariants(&self) {
        let is_propagated = self.propagated_count == self.trail.len() && !self.is_unsat;
        let assert_not_unit = |clause: &[Lit]| {
            let has_false_watch =
                clause[..2].iter().any(|&literal| self.get_value(literal) == Some(false));
            let is_satisfied = clause.iter().any(|&literal| self.get_value(literal) == Some(true));
            assert!(
                !is_propagated || !has_false_watch || is_satisfied,
                "unsatisfied clause {clause:?} has a false watched literal"
            );
        };
        let mut long_watch_count = 0;
        for (literal_index, watches) in self.watches.iter().enumerate() {
            let watched = Lit(literal_index as u32);
            for watch in watches {
                if watch.clause_ref == BINARY_CLAUSE_REF {
                    assert_not_unit(&[watched, watch.blocker]);
                } else {
                    let clause = self.clause_db.get_literals(watch.clause_ref);
                    assert!(
                        clause[..2].contains(&watched) && clause.contains(&watch.blocker),
                        "stale watch of {watched:?} on {clause:?}"
                    );
                    assert_not_unit(clause);
                    long_watch_count += 1;
                }
            }
        }
        assert_eq!(long_watch_count, 2 * self.clause_db.iter_clause_refs().count());
    }
}
