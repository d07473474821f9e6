//! Differential test of CTL verdicts against an explicit-state model checker. Witness paths are
//! validated against the explicit state graph.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::random::RandomSystem;
use super::run_to_string;
use crate::options::{Options, Strategy};

type StateSet = BTreeSet<usize>;

struct StateGraph<'s> {
    system: &'s RandomSystem,
    states: Vec<Vec<u8>>,
    /// A deadlock state is its own successor.
    successors: Vec<StateSet>,
    initial: StateSet,
    deadlocks: StateSet,
    fairness: Vec<StateSet>,
}

/// A formula in SMT-LIB syntax, with its satisfying states, its top-level operator and the
/// satisfying states of its operands.
struct Formula {
    text: String,
    satisfying_states: StateSet,
    operator: &'static str,
    operands: Vec<StateSet>,
}

impl StateGraph<'_> {
    fn from_system(
        system: &RandomSystem,
        has_identity_step: impl Fn(&[u8]) -> bool,
    ) -> StateGraph<'_> {
        let mut states: Vec<Vec<u8>> =
            system.compute_successors(None, &[], Some(0)).into_iter().collect();
        let mut state_indices: BTreeMap<Vec<u8>, usize> = states.iter().cloned().zip(0..).collect();
        let initial = (0..states.len()).collect();
        let mut successors: Vec<StateSet> = Vec::new();
        while let Some(state) = states.get(successors.len()).cloned() {
            let intern_state = |next: Vec<u8>| {
                *state_indices.entry(next.clone()).or_insert_with(|| {
                    states.push(next);
                    states.len() - 1
                })
            };
            successors.push(
                system
                    .compute_successors(Some(0), &state, Some(0))
                    .into_iter()
                    .map(intern_state)
                    .collect(),
            );
        }
        for (index, state) in states.iter().enumerate() {
            if has_identity_step(state) {
                successors[index].insert(index);
            }
        }
        let deadlocks: StateSet =
            (0..states.len()).filter(|&state| successors[state].is_empty()).collect();
        for &state in &deadlocks {
            successors[state].insert(state);
        }
        StateGraph { system, states, successors, initial, deadlocks, fairness: Vec::new() }
    }

    fn filter_states(&self, predicate: impl Fn(usize) -> bool) -> StateSet {
        (0..self.states.len()).filter(|&state| predicate(state)).collect()
    }

    fn compute_fixed_point(
        &self,
        mut states: StateSet,
        is_in_next_set: impl Fn(&StateSet, usize) -> bool,
    ) -> StateSet {
        loop {
            let next_states = self.filter_states(|state| is_in_next_set(&states, state));
            if std::mem::replace(&mut states, next_states.clone()) == next_states {
                return states;
            }
        }
    }

    /// Returns the states that reach `goal` in at least one step through states of `invariant`.
    fn compute_backward_reachable(&self, invariant: &StateSet, goal: &StateSet) -> StateSet {
        let has_successor_in = |reached: &StateSet, state: usize| {
            self.successors[state]
                .iter()
                .any(|successor| goal.contains(successor) || reached.contains(successor))
        };
        self.compute_fixed_point(StateSet::new(), |reached, state| {
            invariant.contains(&state) && has_successor_in(reached, state)
        })
    }

    /// Returns the states of fair `EG invariant`: those that reach, within `invariant`, a strongly
    /// connected component that intersects every fairness constraint.
    fn compute_fair_eg(&self, invariant: &StateSet) -> StateSet {
        let ancestors: Vec<StateSet> = (0..self.states.len())
            .map(|state| self.compute_backward_reachable(invariant, &[state].into()))
            .collect();
        let is_same_component = |state: usize, other: usize| {
            ancestors[state].contains(&other) && ancestors[other].contains(&state)
        };
        let is_fair = |state| {
            is_same_component(state, state)
                && self.fairness.iter().all(|constraint| {
                    constraint.iter().any(|&other| is_same_component(state, other))
                })
        };
        self.compute_backward_reachable(invariant, &self.filter_states(is_fair))
    }

    fn generate_formula(&self, rng: &mut Rng, depth: u8) -> Formula {
        let all_states = self.filter_states(|_| true);
        let choice = if depth == 0 { rng.usize(11..16) } else { rng.usize(..12) };
        let make_atom = |text, satisfying_states| Formula {
            text,
            satisfying_states,
            operator: "",
            operands: Vec::new(),
        };
        let operators = ["EX", "AX", "EF", "AG", "EG", "AF", "not", "EU", "AU", "and", "="];
        let Some(&operator) = operators.get(choice) else {
            let (text, evaluate) = self.system.generate_condition(rng);
            return match choice {
                11 => make_atom("deadlock".into(), self.deadlocks.clone()),
                _ => make_atom(text, self.filter_states(|state| evaluate(&self.states[state]))),
            };
        };
        let operands: Vec<Formula> = (0..1 + usize::from(choice > 6))
            .map(|_| self.generate_formula(rng, depth - 1))
            .collect();
        let left = &operands[0].satisfying_states;
        let right = &operands[operands.len() - 1].satisfying_states;
        let fair_states = self.compute_fair_eg(&all_states);
        let compute_eu = |invariant: &StateSet, goal: &StateSet| {
            &self.compute_backward_reachable(invariant, &(goal & &fair_states))
                | &(goal & &fair_states)
        };
        let satisfying_states = match operator {
            "EX" => self
                .filter_states(|state| !(&self.successors[state] & &fair_states).is_disjoint(left)),
            "AX" => {
                self.filter_states(|state| (&self.successors[state] & &fair_states).is_subset(left))
            }
            "EF" => compute_eu(&all_states, left),
            "AG" => &all_states - &compute_eu(&all_states, &(&all_states - left)),
            "EG" => self.compute_fair_eg(left),
            "AF" => &all_states - &self.compute_fair_eg(&(&all_states - left)),
            "EU" => compute_eu(left, right),
            "AU" if self.fairness.is_empty() => {
                self.compute_fixed_point(StateSet::new(), |reached, state| {
                    right.contains(&state)
                        || left.contains(&state) && self.successors[state].is_subset(reached)
                })
            }
            "AU" => {
                &(&all_states
                    - &compute_eu(&(&all_states - right), &(&(&all_states - left) - right)))
                    - &self.compute_fair_eg(&(&all_states - right))
            }
            "not" => &all_states - left,
            "and" => left & right,
            _ => &all_states - &(left ^ right),
        };
        let text = format!(
            "({operator} {})",
            operands.iter().map(|operand| operand.text.as_str()).collect::<Vec<_>>().join(" ")
        );
        Formula {
            text,
            satisfying_states,
            operator,
            operands: operands.into_iter().map(|operand| operand.satisfying_states).collect(),
        }
    }

    fn check_path(&self, formula: &Formula, is_satisfied: bool, report: &serde_json::Value) {
        let requires_witness = formula.operator.starts_with(if is_satisfied { 'E' } else { 'A' });
        let Some(steps) = report["trace"].as_array() else {
            return assert!(
                is_satisfied && !requires_witness,
                "expected a witness path, but the report has no `trace`"
            );
        };
        let parse_state = |step: &serde_json::Value| {
            let values = step["arguments"].as_object().unwrap().values().map(|value| {
                match value.as_str().unwrap() {
                    literal @ ("true" | "false") => u8::from(literal == "true"),
                    literal => literal
                        .strip_prefix("#b")
                        .map_or_else(|| literal.parse(), |bits| u8::from_str_radix(bits, 2))
                        .unwrap(),
                }
            });
            let values: Vec<u8> = values.collect();
            self.states
                .iter()
                .position(|state| *state == values)
                .expect("every state of the trace must be reachable")
        };
        let is_state = |step: &&serde_json::Value| step["predicate"] == "P0";
        let path: Vec<usize> = steps.iter().filter(is_state).map(parse_state).collect();
        assert!(
            self.initial.contains(&path[0])
                && formula.satisfying_states.contains(&path[0]) == is_satisfied
        );
        assert!(path.windows(2).all(|step| self.successors[step[0]].contains(&step[1])));
        let cycle = report["loop"]
            .as_u64()
            .map(|start| &path[steps[..start as usize].iter().filter(is_state).count()..]);
        if let Some(cycle) = cycle {
            assert!(
                cycle[0] == path[path.len() - 1]
                    && (cycle.len() > 1 || self.deadlocks.contains(&cycle[0]))
            );
            assert!(
                self.fairness
                    .iter()
                    .all(|constraint| cycle.iter().any(|state| constraint.contains(state)))
            );
        }
        let matches_verdict = |operand: usize, state: &usize| {
            formula.operands[operand].contains(state) == is_satisfied
        };
        match formula.operator {
            _ if !requires_witness => {}
            "EX" | "AX" => assert!(matches_verdict(0, path.get(1).unwrap_or(&path[0]))),
            "EF" | "AG" => assert!(path.iter().any(|state| matches_verdict(0, state))),
            "EG" | "AF" => {
                assert!(cycle.is_some() && path.iter().all(|state| matches_verdict(0, state)))
            }
            "EU" => assert!(
                path.iter()
                    .find(|state| matches_verdict(1, state) || !matches_verdict(0, state))
                    .is_some_and(|state| matches_verdict(1, state))
            ),
            _ => assert!(
                path.iter()
                    .find(|state| matches_verdict(0, state) || !matches_verdict(1, state))
                    .map_or(cycle.is_some(), |state| matches_verdict(1, state))
            ),
        }
    }
}

#[test]
fn matches_explicit_ctl_checker_and_returns_valid_paths() {
    let (mut verdict_counts, mut vacuous_count) = ([0; 2], 0);
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let system = RandomSystem::generate(rng, 1);
        let (guard, evaluate_guard) = system.generate_condition(rng);
        let has_identity_clause = seed % 2 == 1;
        let identity_clauses = if has_identity_clause {
            system.format_identity_step(&guard, rng.usize(..))
        } else {
            String::new()
        };
        let mut graph =
            StateGraph::from_system(&system, |state| has_identity_clause && evaluate_guard(state));
        if graph.states.len() > 60 {
            continue;
        }
        let constraints: Vec<Formula> =
            (0..rng.usize(..5).saturating_sub(2)).map(|_| graph.generate_formula(rng, 0)).collect();
        let fairness: String =
            constraints.iter().map(|constraint| format!(" :fair {}", constraint.text)).collect();
        graph.fairness =
            constraints.into_iter().map(|constraint| constraint.satisfying_states).collect();
        let names: String =
            (0..graph.states[0].len()).map(|position| format!(" x{position}")).collect();
        for depth in [1, 1, 2, 3] {
            let formula = graph.generate_formula(rng, depth);
            let script = system.format_script(seed).replace(
                "(check-sat)",
                &format!("{identity_clauses}(check-ctl (P0{names}) {}{fairness})", formula.text),
            );
            let strategy =
                [Strategy::Bfs, Strategy::Saturation, Strategy::Generalized][rng.usize(..3)];
            let mut options = Options::default();
            options.output.prints_json = true;
            options.solver.strategy = strategy;
            let response = run_to_string(&script, &options);
            println!("seed {seed}\n{script}{response}");
            if graph.initial.is_disjoint(&graph.compute_fair_eg(&graph.filter_states(|_| true))) {
                assert!(response.starts_with("(error") && response.contains("fairness constraint"));
                vacuous_count += 1;
                break;
            }
            let report: serde_json::Value = serde_json::from_str(&response).unwrap();
            let is_satisfied = graph.initial.is_subset(&formula.satisfying_states);
            assert_eq!(report["verdict"], is_satisfied.to_string());
            graph.check_path(&formula, is_satisfied, &report);
            verdict_counts[usize::from(is_satisfied)] += 1;
        }
    }
    assert!(
        verdict_counts.iter().all(|&count| count > 100),
        "expected over 100 of each verdict: {verdict_counts:?}"
    );
    assert!(vacuous_count > 10, "expected over 10 vacuous properties: {vacuous_count}");
}
