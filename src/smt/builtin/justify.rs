//! The justification decision heuristic: it decides only the circuit inputs that the values of the
//! roots depend on, so a query can be satisfiable under a partial assignment.
//!
//! A literal is *relevant* if it is a root, or an input that justifies a relevant gate. A
//! disjunction with an unassigned bound that the simplex assignment satisfies is *postponed*
//! instead of decided, so most lemmas of a PDR frame never assert a bound. Postponed disjunctions
//! are checked again before the search ends, because pivoting changes the simplex assignment.

use index_vec::IndexVec;

use super::arithmetic::ArithmeticSolver;
use super::circuit::{Circuit, Gate};
use super::sat::{Lit, SatVar};

/// The heuristic's state before a call of `select_decision` at trail length `trail_len`.
#[derive(Default)]
struct JustificationCheckpoint {
    trail_len: usize,
    relevant_count: usize,
    justified_count: usize,
    postponed_count: usize,
}

enum DisjunctChoice {
    AssignedTrue(Lit),
    /// An unassigned bound that the simplex assignment satisfies.
    SatisfiedBound(Lit),
    Unassigned(Lit),
}

#[derive(Default)]
pub struct JustificationHeuristic {
    /// The queue of relevant literals. The first `justified_count` are justified or postponed.
    relevant_literals: Vec<Lit>,
    justified_count: usize,
    is_relevant: IndexVec<SatVar, bool>,
    postponed_disjunctions: Vec<Lit>,
    /// The cursor of the cyclic, backward scan of `postponed_disjunctions`.
    postponed_index: usize,
    checkpoints: Vec<JustificationCheckpoint>,
    pub ticks: u64,
}

impl JustificationHeuristic {
    /// Starts a query in which only `roots` are relevant.
    pub fn reset_roots(&mut self, circuit: &Circuit, roots: impl Iterator<Item = Lit>) {
        self.checkpoints.clear();
        self.restore_checkpoint(JustificationCheckpoint::default());
        self.is_relevant.resize(circuit.sat.get_variable_count(), false);
        for root in roots {
            self.mark_relevant(root);
        }
    }

    /// Undoes the justifications that were made with a trail longer than `trail_len`.
    pub fn backtrack_to_trail_len(&mut self, trail_len: usize) {
        while let Some(checkpoint) =
            self.checkpoints.pop_if(|checkpoint| checkpoint.trail_len > trail_len)
        {
            self.restore_checkpoint(checkpoint);
        }
    }

    fn restore_checkpoint(&mut self, checkpoint: JustificationCheckpoint) {
        for literal in self.relevant_literals.drain(checkpoint.relevant_count..) {
            self.is_relevant[literal.to_variable()] = false;
        }
        self.postponed_disjunctions.truncate(checkpoint.postponed_count);
        self.justified_count = checkpoint.justified_count;
    }

    #[inline]
    fn mark_relevant(&mut self, literal: Lit) {
        if !std::mem::replace(&mut self.is_relevant[literal.to_variable()], true) {
            self.relevant_literals.push(literal);
        }
    }

    /// Returns the next decision, or `None` if the trail and the simplex assignment satisfy all
    /// roots.
    pub fn select_decision(
        &mut self,
        circuit: &Circuit,
        arithmetic: &ArithmeticSolver,
    ) -> Option<Lit> {
        self.checkpoints.push(JustificationCheckpoint {
            trail_len: circuit.sat.trail.len(),
            relevant_count: self.relevant_literals.len(),
            justified_count: self.justified_count,
            postponed_count: self.postponed_disjunctions.len(),
        });
        let mut needs_rescan = !self.postponed_disjunctions.is_empty();
        loop {
            while let Some(&literal) = self.relevant_literals.get(self.justified_count) {
                self.ticks += 2;
                if let Err(decision) = self.justify_literal(circuit, arithmetic, literal) {
                    return Some(decision);
                }
                self.justified_count += 1;
            }
            if !needs_rescan {
                return None;
            }
            needs_rescan = false;
            for _ in 0..self.postponed_disjunctions.len() {
                self.ticks += 3;
                let last_index = self.postponed_disjunctions.len() - 1;
                self.postponed_index = self.postponed_index.wrapping_sub(1).min(last_index);
                match select_disjunct(
                    circuit,
                    arithmetic,
                    self.postponed_disjunctions[self.postponed_index],
                ) {
                    DisjunctChoice::AssignedTrue(disjunct) => self.mark_relevant(disjunct),
                    DisjunctChoice::SatisfiedBound(_) => {}
                    DisjunctChoice::Unassigned(decision) => return Some(decision),
                }
            }
        }
    }

    /// Marks the inputs that imply `literal` as relevant. If a required input is unassigned,
    /// returns the literal to decide as the error.
    fn justify_literal(
        &mut self,
        circuit: &Circuit,
        arithmetic: &ArithmeticSolver,
        literal: Lit,
    ) -> Result<(), Lit> {
        let inputs = circuit.get_inputs(literal);
        let get_true_literal = |input: Lit| match circuit.sat.get_value(input) {
            Some(value) => Ok(input.with_polarity(value)),
            None => Err(input.with_polarity(select_phase(circuit, arithmetic, input))),
        };
        match circuit.get_gate(literal) {
            Gate::Input => {}
            Gate::Atom(atom) => {
                for definition_literal in arithmetic.iter_definition_literals(atom) {
                    self.mark_relevant(definition_literal);
                }
            }
            Gate::And if literal.is_positive() => {
                for &input in inputs {
                    self.mark_relevant(input);
                }
            }
            Gate::And => match select_disjunct(circuit, arithmetic, literal) {
                DisjunctChoice::AssignedTrue(disjunct) => self.mark_relevant(disjunct),
                DisjunctChoice::SatisfiedBound(_) => self.postponed_disjunctions.push(literal),
                DisjunctChoice::Unassigned(decision) => return Err(decision),
            },
            Gate::Xor => {
                for input in [get_true_literal(inputs[0])?, get_true_literal(inputs[1])?] {
                    self.mark_relevant(input);
                }
            }
            Gate::Ite => {
                let condition = get_true_literal(inputs[0])?;
                self.mark_relevant(condition);
                let branch = if condition == inputs[0] { inputs[1] } else { inputs[2] };
                self.mark_relevant(get_true_literal(branch)?);
            }
        }
        Ok(())
    }

    /// Returns the unassigned bounds that satisfy the postponed disjunctions. Call it only after
    /// `select_decision` has returned `None`.
    pub fn collect_satisfied_bounds(
        &self,
        circuit: &Circuit,
        arithmetic: &ArithmeticSolver,
    ) -> Vec<Lit> {
        let find_satisfied_bound =
            |&disjunction: &Lit| match select_disjunct(circuit, arithmetic, disjunction) {
                DisjunctChoice::SatisfiedBound(bound) => Some(bound),
                _ => None,
            };
        self.postponed_disjunctions.iter().filter_map(find_satisfied_bound).collect()
    }

    pub fn relevant_literals(&self) -> &[Lit] {
        &self.relevant_literals
    }
}

/// Selects a disjunct of `disjunction`, a negated AND gate. After propagation, one of them is not
/// false.
#[inline]
fn select_disjunct(
    circuit: &Circuit,
    arithmetic: &ArithmeticSolver,
    disjunction: Lit,
) -> DisjunctChoice {
    let disjuncts = circuit.get_inputs(disjunction).iter().map(|&input| !input);
    if let Some(disjunct) =
        disjuncts.clone().find(|&disjunct| circuit.sat.get_value(disjunct) == Some(true))
    {
        return DisjunctChoice::AssignedTrue(disjunct);
    }
    let mut first_unassigned = None;
    let mut first_with_true_phase = None;
    for disjunct in disjuncts.filter(|&disjunct| circuit.sat.get_value(disjunct).is_none()) {
        first_unassigned.get_or_insert(disjunct);
        if let Gate::Atom(atom) = circuit.get_gate(disjunct)
            && arithmetic.is_underived_atom(atom)
            && arithmetic.is_atom_satisfied(atom, disjunct.is_positive())
        {
            return DisjunctChoice::SatisfiedBound(disjunct);
        }
        if first_with_true_phase.is_none() && select_phase(circuit, arithmetic, disjunct) {
            first_with_true_phase = Some(disjunct);
        }
    }
    let decision = first_with_true_phase.or(first_unassigned);
    DisjunctChoice::Unassigned(
        decision.expect("an unsatisfied disjunction has an unassigned literal after propagation"),
    )
}

/// Returns the decision phase of `literal`. For an atom or an equality (a conjunction of two atoms)
/// it is the value under the simplex assignment, which avoids pivots. Otherwise it is the saved
/// phase.
pub fn select_phase(circuit: &Circuit, arithmetic: &ArithmeticSolver, literal: Lit) -> bool {
    let evaluate_atom = |atom_literal: Lit| match circuit.get_gate(atom_literal) {
        Gate::Atom(atom) => {
            Some(arithmetic.is_atom_satisfied(atom, true) == atom_literal.is_positive())
        }
        _ => None,
    };
    let evaluate_equality = || match (circuit.get_gate(literal), circuit.get_inputs(literal)) {
        (Gate::And, &[left, right]) => {
            Some((evaluate_atom(left)? & evaluate_atom(right)?) == literal.is_positive())
        }
        _ => None,
    };
    evaluate_atom(literal)
        .or_else(evaluate_equality)
        .unwrap_or_else(|| circuit.sat.get_phase(literal))
}
