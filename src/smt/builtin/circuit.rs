//! A Boolean circuit over the SAT solver's variables, with constant folding and structural hashing.
//! The `make_*` functions add the Tseitin clauses of each new gate, in both polarities.
//!
//! Invariant: SAT variable `v` is the output of node `v`.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::sat::{Lit, SatSolver, SatVar};

index_vec::define_index_type! {
    /// An atom of the arithmetic solver.
    pub struct AtomId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    Input,
    /// An upper bound on an arithmetic variable.
    Atom(AtomId),
    And,
    Xor,
    Ite,
}

#[derive(Clone, Copy)]
struct GateNode {
    gate: Gate,
    /// The offset of the node's inputs in `Circuit::inputs`.
    input_offset: u32,
    input_count: u32,
}

pub struct Circuit {
    pub sat: SatSolver,
    nodes: IndexVec<SatVar, GateNode>,
    inputs: Vec<Lit>,
    /// The output literal of each hashed gate, with its hash.
    structural_hash_table: HashTable<(Lit, u64)>,
}

impl Circuit {
    pub fn new() -> Circuit {
        let nodes = index_vec![GateNode { gate: Gate::Input, input_offset: 0, input_count: 0 }];
        Circuit {
            sat: SatSolver::new(),
            nodes,
            inputs: Vec::new(),
            structural_hash_table: HashTable::new(),
        }
    }

    #[inline]
    pub fn get_gate(&self, literal: Lit) -> Gate {
        self.nodes[literal.to_variable()].gate
    }

    #[inline]
    pub fn get_inputs(&self, literal: Lit) -> &[Lit] {
        let node = &self.nodes[literal.to_variable()];
        &self.inputs[node.input_offset as usize..][..node.input_count as usize]
    }

    /// Adds a node without clauses, and returns its output literal, whose initial phase is `phase`.
    pub fn add_node(&mut self, gate: Gate, inputs: &[Lit], phase: bool) -> Lit {
        self.nodes.push(GateNode {
            gate,
            input_offset: self.inputs.len() as u32,
            input_count: inputs.len() as u32,
        });
        self.inputs.extend_from_slice(inputs);
        self.sat.add_variable(phase)
    }

    pub fn add_input(&mut self) -> Lit {
        self.add_node(Gate::Input, &[], false)
    }

    /// Returns a literal that represents `clause` as a root for justification. Adds no Tseitin
    /// clauses.
    pub fn add_disjunction_node(&mut self, clause: &[Lit]) -> Lit {
        let negated_literals: SmallVec<[Lit; 8]> = clause.iter().map(|&literal| !literal).collect();
        !self.add_node(Gate::And, &negated_literals, true)
    }

    /// Returns a literal equivalent to the conjunction of `operands`.
    pub fn make_and(&mut self, operands: &[Lit]) -> Lit {
        let mut inputs: SmallVec<[Lit; 8]> =
            operands.iter().map(|&operand| self.sat.simplify_literal(operand)).collect();
        inputs.retain(|input| *input != Lit::TRUE);
        inputs.sort_unstable();
        inputs.dedup();
        match inputs[..] {
            [] => return Lit::TRUE,
            [input] => return input,
            [Lit::FALSE, ..] => return Lit::FALSE,
            _ if inputs.windows(2).any(|pair| pair[0] == !pair[1]) => return Lit::FALSE,
            _ => {}
        }
        let phase = inputs.iter().all(|&input| self.sat.get_phase(input));
        self.intern_gate(Gate::And, &inputs, phase, |sat, output| {
            for &input in &inputs {
                sat.add_clause(&[!output, input]);
            }
            let long_clause: SmallVec<[Lit; 8]> =
                inputs.iter().map(|&input| !input).chain([output]).collect();
            sat.add_clause(&long_clause);
        })
    }

    pub fn make_or(&mut self, left: Lit, right: Lit) -> Lit {
        !self.make_and(&[!left, !right])
    }

    /// Returns a literal equivalent to `left xor right`. The gate's inputs are sorted and positive.
    pub fn make_xor(&mut self, left: Lit, right: Lit) -> Lit {
        let [left, right] = [left, right].map(|input| self.sat.simplify_literal(input));
        let first = left.min(right).to_positive();
        let second = left.max(right).to_positive();
        let output = if first == second {
            Lit::FALSE
        } else if first == Lit::TRUE {
            !second
        } else {
            let phase = self.sat.get_phase(first) != self.sat.get_phase(second);
            self.intern_gate(Gate::Xor, &[first, second], phase, |sat, output| {
                for (first, second) in [(first, second), (!first, !second)] {
                    sat.add_clause(&[first, second, !output]);
                    sat.add_clause(&[first, !second, output]);
                }
            })
        };
        output.with_polarity(left.is_positive() == right.is_positive())
    }

    /// Returns a literal equivalent to `ite(condition, then_input, else_input)`. The gate's first
    /// two inputs are positive.
    pub fn make_ite(&mut self, condition: Lit, then_input: Lit, else_input: Lit) -> Lit {
        let inputs =
            [condition, then_input, else_input].map(|input| self.sat.simplify_literal(input));
        let [condition, then_input, else_input] = inputs;
        if !condition.is_positive() {
            self.make_ite(!condition, else_input, then_input)
        } else if condition == Lit::TRUE || then_input == else_input {
            then_input
        } else if then_input == Lit::TRUE || then_input == condition {
            self.make_or(condition, else_input)
        } else if then_input == Lit::FALSE || then_input == !condition {
            self.make_and(&[!condition, else_input])
        } else if else_input == Lit::TRUE || else_input == !condition {
            self.make_or(!condition, then_input)
        } else if else_input == Lit::FALSE || else_input == condition {
            self.make_and(&[condition, then_input])
        } else if then_input == !else_input {
            self.make_xor(condition, else_input)
        } else if !then_input.is_positive() {
            !self.make_ite(condition, !then_input, !else_input)
        } else {
            let phase = self.sat.get_phase(if self.sat.get_phase(condition) {
                then_input
            } else {
                else_input
            });
            self.intern_gate(Gate::Ite, &inputs, phase, |sat, output| {
                for (selector, branch) in [(condition, then_input), (!condition, else_input)] {
                    sat.add_clause(&[!selector, !branch, output]);
                    sat.add_clause(&[!selector, branch, !output]);
                }
            })
        }
    }

    /// Returns the output of `gate` applied to `inputs`. If the node is new, calls `add_clauses`
    /// with its output.
    fn intern_gate(
        &mut self,
        gate: Gate,
        inputs: &[Lit],
        phase: bool,
        add_clauses: impl FnOnce(&mut SatSolver, Lit),
    ) -> Lit {
        let hash = FxBuildHasher.hash_one((gate, inputs));
        let is_match = |&(output, _): &(Lit, u64)| {
            self.get_gate(output) == gate && self.get_inputs(output) == inputs
        };
        if let Some(&(output, _)) = self.structural_hash_table.find(hash, is_match) {
            return output;
        }
        let output = self.add_node(gate, inputs, phase);
        self.structural_hash_table.insert_unique(hash, (output, hash), |&(_, hash)| hash);
        add_clauses(&mut self.sat, output);
        output
    }
}
