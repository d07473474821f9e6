//! A generator of random finite-state systems, with an SMT-LIB printer and an explicit-state
//! search.

use std::collections::BTreeSet;

use fastrand::Rng;

/// The sort of a variable. `BitVec` has too many values to enumerate when unconstrained, so it
/// covers `ANY_VALUE` edges.
#[derive(Clone, Copy, PartialEq)]
enum TestSort {
    Bool,
    Int,
    BitVec,
}

impl TestSort {
    fn get_cardinality(self) -> u8 {
        [2, 4, 32][self as usize]
    }

    fn as_smtlib(self) -> &'static str {
        ["Bool", "Int", "(_ BitVec 5)"][self as usize]
    }
}

type Evaluator = dyn Fn(&[u8]) -> u8;

/// A term in SMT-LIB syntax, with its evaluator. The last element of a state is the input.
struct Expr {
    text: String,
    evaluate: Box<Evaluator>,
}

fn make_expr(text: String, evaluate: impl Fn(&[u8]) -> u8 + 'static) -> Expr {
    Expr { text, evaluate: Box::new(evaluate) }
}

fn make_binary_expr(
    template: &str,
    left: Expr,
    right: Expr,
    apply: impl Fn(u8, u8) -> u8 + 'static,
) -> Expr {
    let text = template.replace("{a}", &left.text).replace("{b}", &right.text);
    make_expr(text, move |state| apply((left.evaluate)(state), (right.evaluate)(state)))
}

fn make_variable_expr(position: usize) -> Expr {
    make_expr(format!("x{position}"), move |state| state[position])
}

fn generate_expr(rng: &mut Rng, signature: &[TestSort], sort: TestSort, depth: u8) -> Expr {
    let choice = if depth == 0 { rng.u8(..4) } else { rng.u8(..10) };
    let constant = rng.u8(..sort.get_cardinality());
    let comparison_sort = signature[rng.usize(..signature.len())];
    let same_sort_positions = (0..signature.len()).filter(|&position| signature[position] == sort);
    let variable_position = rng.choice(same_sort_positions.collect::<Vec<_>>());
    let mut generate_operand = |sort| generate_expr(rng, signature, sort, depth - 1);
    match (choice, sort, variable_position) {
        (0..3, _, Some(position)) => make_variable_expr(position),
        (0..4, TestSort::Bool, _) => make_expr((constant == 1).to_string(), move |_| constant),
        (0..4, TestSort::Int, _) => make_expr(constant.to_string(), move |_| constant),
        (0..4, TestSort::BitVec, _) => make_expr(format!("(_ bv{constant} 5)"), move |_| constant),
        (4, ..) => {
            let condition = generate_operand(TestSort::Bool);
            let then_expr = generate_operand(sort);
            let else_expr = generate_operand(sort);
            let text = format!("(ite {} {} {})", condition.text, then_expr.text, else_expr.text);
            make_expr(text, move |state| {
                let branch = if (condition.evaluate)(state) == 1 { &then_expr } else { &else_expr };
                (branch.evaluate)(state)
            })
        }
        (5, TestSort::Bool, _) => make_binary_expr(
            "(or {a} (not {b}))",
            generate_operand(sort),
            generate_operand(sort),
            |a, b| a | (1 - b),
        ),
        (6, TestSort::Bool, _) => make_binary_expr(
            "(and {a} {b})",
            generate_operand(sort),
            generate_operand(sort),
            |a, b| a & b,
        ),
        (7, TestSort::Bool, _) => make_binary_expr(
            "(<= {a} {b})",
            generate_operand(TestSort::Int),
            generate_operand(TestSort::Int),
            |a, b| (a <= b).into(),
        ),
        (_, TestSort::Bool, _) => make_binary_expr(
            "(= {a} {b})",
            generate_operand(comparison_sort),
            generate_operand(comparison_sort),
            |a, b| (a == b).into(),
        ),
        (_, TestSort::Int, _) => make_binary_expr(
            "(mod (- {a} {b} 1) 4)",
            generate_operand(sort),
            generate_operand(sort),
            |a, b| (a + 7 - b) % 4,
        ),
        (5, TestSort::BitVec, _) => make_binary_expr(
            "(bvand {a} {b})",
            generate_operand(sort),
            generate_operand(sort),
            |a, b| a & b,
        ),
        (_, TestSort::BitVec, _) => make_binary_expr(
            "(bvadd {a} {b})",
            generate_operand(sort),
            generate_operand(sort),
            |a, b| (a + b) % 32,
        ),
    }
}

/// A guarded command. Each next-state value is one of its `updates`, or unconstrained if there is
/// none.
struct Event {
    guard: Expr,
    updates: Vec<Vec<Expr>>,
}

/// The events between two predicates. `source` is `None` for a fact, and `target` for a query.
struct Rule {
    source: Option<usize>,
    target: Option<usize>,
    events: Vec<Event>,
}

pub struct RandomSystem {
    predicates: Vec<Vec<TestSort>>,
    rules: Vec<Rule>,
}

impl RandomSystem {
    pub fn generate(rng: &mut Rng, predicate_count: usize) -> RandomSystem {
        let generate_signature = |rng: &mut Rng| {
            let mut signature: Vec<TestSort> = (0..rng.usize(1..5))
                .map(|_| [TestSort::Bool, TestSort::Int][rng.usize(..2)])
                .collect();
            if rng.u8(..3) == 0 {
                signature.push(TestSort::BitVec);
            }
            rng.shuffle(&mut signature);
            signature
        };
        let mut system = RandomSystem {
            predicates: (0..predicate_count).map(|_| generate_signature(rng)).collect(),
            rules: Vec::new(),
        };
        let mut endpoints =
            vec![(None, Some(0)), (Some(0), Some(0)), (Some(predicate_count - 1), None)];
        endpoints.extend(
            (0..3 * predicate_count - 2)
                .map(|_| (Some(rng.usize(..predicate_count)), Some(rng.usize(..predicate_count)))),
        );
        for (source, target) in endpoints {
            let event_count =
                if source.is_some() && target.is_some() { rng.usize(1..4) } else { 1 };
            let events =
                (0..event_count).map(|_| system.generate_event(rng, source, target)).collect();
            system.rules.push(Rule { source, target, events });
        }
        system
    }

    fn get_signature(&self, predicate: Option<usize>) -> Vec<TestSort> {
        predicate.map_or(Vec::new(), |predicate| self.predicates[predicate].clone())
    }

    fn generate_event(&self, rng: &mut Rng, source: Option<usize>, target: Option<usize>) -> Event {
        let signature = [self.get_signature(source), vec![TestSort::Int]].concat();
        let mut guard = generate_expr(rng, &signature, TestSort::Bool, 2);
        match (source, target) {
            (None, _) => guard = make_expr("true".into(), |_| 1),
            (_, None) => {
                guard = make_binary_expr(
                    "(and {a} {b})",
                    guard,
                    generate_expr(rng, &signature, TestSort::Bool, 2),
                    |a, b| a & b,
                )
            }
            _ => {}
        }
        let generate_update = |(position, sort): (usize, TestSort)| match rng.u8(..12) {
            ..6 if source == target => vec![make_variable_expr(position)],
            6 => Vec::new(),
            choice => (0..1 + u8::from(choice == 7))
                .map(|_| generate_expr(rng, &signature, sort, 1))
                .collect(),
        };
        Event {
            guard,
            updates: self
                .get_signature(target)
                .into_iter()
                .enumerate()
                .map(generate_update)
                .collect(),
        }
    }

    /// Returns the SMT-LIB script. `encoding` selects one clause per event, a disjunction of the
    /// events, or implications guarded by a selector variable.
    pub fn format_script(&self, encoding: u64) -> String {
        let format_list =
            |signature: &[TestSort], format_item: &dyn Fn(usize, TestSort) -> String| {
                signature
                    .iter()
                    .enumerate()
                    .map(|(position, &sort)| format_item(position, sort))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
        let mut text = String::from("(set-logic HORN)\n");
        for (index, signature) in self.predicates.iter().enumerate() {
            text += &format!(
                "(declare-fun P{index} ({}) Bool)\n",
                format_list(signature, &|_, sort| sort.as_smtlib().into())
            );
        }
        for Rule { source, target, events } in &self.rules {
            let current = self.get_signature(*source);
            let next = self.get_signature(*target);
            let format_atom =
                |predicate: &Option<usize>, prefix: char, default_text: &str| match *predicate {
                    Some(index) => format!(
                        "(P{index} {})",
                        format_list(&self.predicates[index], &|position, _| format!(
                            "{prefix}{position}"
                        ))
                    ),
                    None => default_text.into(),
                };
            let format_case = |event: &Event| {
                let format_update = |position: usize, sort| match &event.updates[position][..] {
                    [] if sort == TestSort::Int => format!("(<= 0 y{position} 3)"),
                    [] => "true".into(),
                    choices => format!(
                        "(or {})",
                        choices
                            .iter()
                            .map(|choice| format!("(= y{position} {})", choice.text))
                            .collect::<String>()
                    ),
                };
                format!("(and {} {})", event.guard.text, format_list(&next, &format_update))
            };
            let cases: Vec<String> = events.iter().map(format_case).collect();
            let guarded_cases = cases
                .iter()
                .enumerate()
                .map(|(index, case)| format!("(=> (= turn {index}) {case})"));
            let constraints = match encoding % 3 {
                0 => cases.clone(),
                1 => vec![format!("(or {})", cases.join(" "))],
                _ => {
                    vec![format!(
                        "(<= 0 turn {}) {}",
                        cases.len() - 1,
                        guarded_cases.collect::<String>()
                    )]
                }
            };
            for constraint in constraints {
                text += &format!(
                    "(assert (forall ({} {} (x{input} Int) (turn Int))\n  (=> (and {} (<= 0 x{input} 1) {constraint}) {})))\n",
                    format_list(&current, &|position, sort| format!(
                        "(x{position} {})",
                        sort.as_smtlib()
                    )),
                    format_list(&next, &|position, sort| format!(
                        "(y{position} {})",
                        sort.as_smtlib()
                    )),
                    format_atom(source, 'x', "true"),
                    format_atom(target, 'y', "false"),
                    input = current.len(),
                );
            }
        }
        text + "(check-sat)\n"
    }

    /// Returns clauses that add a self-loop to each state of `P0` that satisfies `guard`. `syntax`
    /// selects their form.
    pub fn format_identity_step(&self, guard: &str, syntax: usize) -> String {
        let format_list = |template: &str| -> String {
            let format_item = |(index, sort): (usize, &TestSort)| {
                template.replace('#', &index.to_string()).replace("SORT", sort.as_smtlib()) + " "
            };
            self.predicates[0].iter().enumerate().map(format_item).collect()
        };
        let [sorts, current, next, binders, frame] =
            ["SORT", "x#", "y#", "(x# SORT) (y# SORT)", "(= x# y#)"].map(format_list);
        let state = format!("(P0 {current})");
        let successor = format!("(P0 {next})");
        let format_assertion = |clause: String| format!("(assert (forall ({binders}) {clause}))\n");
        match syntax % 7 {
            0 => format_assertion(format!("(=> (and {state} {guard}) {state})")),
            1 => format_assertion(format!("(=> {guard} (=> {state} {state}))")),
            2 => format_assertion(format!("(=> (and {state} {guard}) (and {state} {guard}))")),
            3 => format_assertion(format!("(not (and {state} {guard} (not {state})))")),
            4 => format_assertion(format!("(=> {guard} (= {state} {state}))")),
            5 => {
                format!("(define-fun step ({binders}) Bool (=> {state} {successor}))\n")
                    + &format_assertion(format!("(=> {guard} (step {}))", format_list("x# x#")))
            }
            _ => {
                format!("(declare-fun Step ({sorts}{sorts}) Bool)\n")
                    + &format_assertion(format!(
                        "(=> (and {guard} {frame}) (Step {current}{next}))"
                    ))
                    + &format_assertion(format!(
                        "(=> (and {state} (Step {current}{next})) {successor})"
                    ))
            }
        }
    }

    /// Returns the text and the evaluator of a random condition on the arguments of `P0`.
    pub fn generate_condition(&self, rng: &mut Rng) -> (String, impl Fn(&[u8]) -> bool + use<>) {
        let Expr { text, evaluate } = generate_expr(rng, &self.predicates[0], TestSort::Bool, 1);
        (text, move |state: &[u8]| evaluate(state) == 1)
    }

    pub fn compute_successors(
        &self,
        source: Option<usize>,
        state: &[u8],
        target: Option<usize>,
    ) -> BTreeSet<Vec<u8>> {
        let rules = self.rules.iter().filter(|rule| (rule.source, rule.target) == (source, target));
        let events = rules.flat_map(|rule| &rule.events).flat_map(|event| [(event, 0), (event, 1)]);
        events
            .flat_map(|(event, input)| {
                event.compute_successors(&[state, &[input]].concat(), &self.get_signature(target))
            })
            .collect()
    }

    /// Returns whether a query is reachable, and the fact count of each predicate.
    pub fn explore_states(&self) -> (bool, Vec<usize>) {
        let iter_predicates = || (0..self.predicates.len()).map(Some);
        let mut facts = BTreeSet::new();
        let mut pending = vec![(None, Vec::new())];
        while let Some((source, state)) = pending.pop() {
            for target in iter_predicates().chain([None]) {
                let new_facts = self
                    .compute_successors(source, &state, target)
                    .into_iter()
                    .map(|next| (target, next));
                pending.extend(
                    new_facts.filter(|fact| facts.insert(fact.clone()) && target.is_some()),
                );
            }
        }
        let count_facts = |predicate| facts.iter().filter(|(head, _)| *head == predicate).count();
        (count_facts(None) > 0, iter_predicates().map(count_facts).collect())
    }
}

impl Event {
    fn compute_successors(&self, state: &[u8], signature: &[TestSort]) -> Vec<Vec<u8>> {
        let mut tuples = vec![Vec::new(); (self.guard.evaluate)(state).into()];
        for (choices, sort) in self.updates.iter().zip(signature) {
            let values: Vec<u8> = match choices[..] {
                [] => (0..sort.get_cardinality()).collect(),
                _ => choices.iter().map(|choice| (choice.evaluate)(state)).collect(),
            };
            tuples = tuples
                .iter()
                .flat_map(|tuple| {
                    values.iter().map(move |&element| [&tuple[..], &[element]].concat())
                })
                .collect();
        }
        tuples
    }
}
