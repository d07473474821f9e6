//! Scalable concurrent systems as Horn clauses: finite-state families with known state counts, and
//! families with unbounded data.

use std::collections::BTreeMap;

use dashu_int::UBig;

pub struct Family {
    pub name: &'static str,
    pub build_model: fn(usize) -> Model,
    /// The instance sizes of the benchmark. The integration tests include this file and ignore them.
    #[allow(dead_code)]
    pub sizes: [usize; 3],
}

pub const FINITE_FAMILIES: &[Family] = &[
    Family { name: "token-ring", build_model: build_token_ring, sizes: [8, 60, 250] },
    Family { name: "readers-writer", build_model: build_readers_writer, sizes: [6, 30, 120] },
    Family { name: "conveyor", build_model: build_conveyor, sizes: [4, 16, 50] },
    Family { name: "ripple-counter", build_model: build_ripple_counter, sizes: [5, 10, 14] },
    Family { name: "tree-arbiter", build_model: build_tree_arbiter, sizes: [7, 63, 255] },
    Family { name: "swaps", build_model: build_swaps, sizes: [5, 8, 11] },
    Family { name: "kanban", build_model: build_kanban, sizes: [3, 50, 200] },
];

/// Infinite-state families, whose `state_count` is 0.
#[allow(dead_code)]
pub const UNBOUNDED_FAMILIES: &[Family] = &[
    Family { name: "ticket-lock", build_model: build_ticket_lock, sizes: [4, 12, 20] },
    Family { name: "bakery", build_model: build_bakery, sizes: [3, 4, 5] },
    Family { name: "fischer", build_model: build_fischer, sizes: [2, 3, 4] },
    Family { name: "producer-consumer", build_model: build_producer_consumer, sizes: [2, 10, 30] },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// One clause per event, with the variables in declaration order.
    Events,
    /// One disjunction, over shuffled variables.
    Disjunction,
    /// One `ite` chain per shuffled variable, over an input that selects the event.
    Scheduler,
}

pub struct Event {
    guard: String,
    updates: BTreeMap<String, String>,
}

/// A system of guarded commands. A variable is a Real if its name starts with `clock`, and
/// otherwise an Int.
#[derive(Default)]
pub struct Model {
    initial_values: Vec<(String, usize)>,
    /// SMT-LIB binders for the nondeterministic inputs of the events.
    input_binders: &'static str,
    pub events: Vec<Event>,
    /// A formula that no reachable state satisfies.
    unreachable_formula: String,
    /// A formula that some reachable state satisfies.
    reachable_formula: String,
    pub state_count: UBig,
}

fn format_application(operator: &str, operands: impl IntoIterator<Item = String>) -> String {
    format!("({operator} {})", operands.into_iter().collect::<Vec<_>>().join(" "))
}

impl Model {
    /// Adds a guarded command. `updates` has the form `x:=1; y:=(+ y 1)`.
    fn add_event(&mut self, guard: String, updates: &str) {
        let parse_update = |text: &str| {
            text.trim().split_once(":=").map(|(name, value)| (name.into(), value.into()))
        };
        self.events
            .push(Event { guard, updates: updates.split(';').filter_map(parse_update).collect() });
    }

    /// Adds a Petri net transition. `inputs` and `outputs` are space-separated lists of places.
    fn add_transition(&mut self, inputs: &str, outputs: &str) {
        let decrements = inputs.split(' ').map(|place| format!("{place}:=(- {place} 1);"));
        let increments = outputs.split(' ').map(|place| format!("{place}:=(+ {place} 1);"));
        let guard =
            format_application("and", inputs.split(' ').map(|place| format!("(> {place} 0)")));
        self.add_event(guard, &decrements.chain(increments).collect::<String>());
    }

    /// Returns an SMT-LIB script that is unsatisfiable if `has_bug`, and satisfiable otherwise.
    pub fn generate_script(&self, encoding: Encoding, has_bug: bool) -> String {
        let mut variables = self.initial_values.clone();
        if encoding != Encoding::Events {
            fastrand::Rng::with_seed(1).shuffle(&mut variables);
        }
        let iter_names = || variables.iter().map(|(name, _)| name);
        let format_atom = |get_argument: &dyn Fn(&String) -> String| {
            format_application("Inv", iter_names().map(get_argument))
        };
        let is_real = |name: &String| name.starts_with("clock");
        let get_sort = |name| if is_real(name) { "Real" } else { "Int" };
        let format_binders = |suffix| {
            iter_names()
                .map(|name| format!("({name}{suffix} {})", get_sort(name)))
                .collect::<String>()
        };
        let format_clause = |extra_binders: &str, constraint: &str, head: &str| {
            format!(
                "(assert (forall ({}{}{extra_binders}) (=> (and {} {constraint}) {head})))\n",
                format_binders(""),
                self.input_binders,
                format_atom(&String::clone)
            )
        };
        let get_next_value =
            |event: &Event, name: &String| event.updates.get(name).unwrap_or(name).clone();
        let transition_clauses = match encoding {
            Encoding::Events => self
                .events
                .iter()
                .map(|event| {
                    format_clause(
                        "",
                        &event.guard,
                        &format_atom(&|name| get_next_value(event, name)),
                    )
                })
                .collect(),
            Encoding::Disjunction => {
                let format_equalities = |event| {
                    format_application(
                        "and",
                        iter_names()
                            .map(|name| format!("(= {name}.next {})", get_next_value(event, name))),
                    )
                };
                let disjuncts = self
                    .events
                    .iter()
                    .map(|event| format!("(and {} {})\n", event.guard, format_equalities(event)));
                format_clause(
                    &format_binders(".next"),
                    &format_application("or", disjuncts),
                    &format_atom(&|name| format!("{name}.next")),
                )
            }
            Encoding::Scheduler => {
                let guards = self
                    .events
                    .iter()
                    .enumerate()
                    .map(|(index, event)| format!("(=> (= turn {index}) {})", event.guard));
                let select_next_value = |name: &String| {
                    let updates = self
                        .events
                        .iter()
                        .enumerate()
                        .filter_map(|(index, event)| Some((index, event.updates.get(name)?)));
                    updates.fold(name.clone(), |else_branch, (index, value)| {
                        format!("(ite (= turn {index}) {value} {else_branch})")
                    })
                };
                format_clause(
                    "(turn Int)",
                    &format_application("and", guards),
                    &format_atom(&select_next_value),
                )
            }
        };
        let initial_arguments = variables.iter().map(|(name, value)| {
            if is_real(name) { format!("{value}.0") } else { value.to_string() }
        });
        let bad_states = if has_bug { &self.reachable_formula } else { &self.unreachable_formula };
        format!(
            "(set-logic HORN)\n(declare-fun Inv ({}) Bool)\n(assert {})\n{transition_clauses}{}(check-sat)\n",
            iter_names().map(get_sort).collect::<Vec<_>>().join(" "),
            format_application("Inv", initial_arguments),
            format_clause("", bad_states, "false"),
        )
    }
}

/// Each station is idle (0), waiting (1) or sending (2). Only the token holder can send.
fn build_token_ring(size: usize) -> Model {
    let mut model = Model::default();
    for (i, successor) in (0..size).map(|i| (i, (i + 1) % size)) {
        model
            .initial_values
            .extend([(format!("s{i}"), 0), (format!("token{i}"), usize::from(i == 0))]);
        model.add_event(format!("(= s{i} 0)"), &format!("s{i}:=1"));
        model.add_event(format!("(and (= s{i} 1) (= token{i} 1))"), &format!("s{i}:=2"));
        model.add_event(
            format!("(and (distinct s{i} 1) (= token{i} 1))"),
            &format!("s{i}:=0; token{i}:=0; token{successor}:=1"),
        );
    }
    model.unreachable_formula =
        format_application("or", (1..size).map(|i| format!("(= s{} s{i} 2)", i - 1)));
    model.reachable_formula = format!("(and (= s{} 2) (= s0 1))", size - 1);
    model.state_count = UBig::from(3 * size) << (size - 1);
    model
}

/// Every event updates the shared `permits`, so no variable order makes all events local.
fn build_readers_writer(size: usize) -> Model {
    let mut model = Model { initial_values: vec![("permits".into(), size)], ..Model::default() };
    for i in 0..size {
        model.initial_values.push((format!("p{i}"), 0));
        for (role, permit_count) in [(1, 1), (2, size)] {
            let acquire_updates = format!("p{i}:={role}; permits:=(- permits {permit_count})");
            model.add_event(
                format!("(and (= p{i} 0) (>= permits {permit_count}))"),
                &acquire_updates,
            );
            model.add_event(
                format!("(= p{i} {role})"),
                &format!("p{i}:=0; permits:=(+ permits {permit_count})"),
            );
        }
    }
    model.unreachable_formula =
        format_application("or", (1..size).map(|i| format!("(and (= p{} 2) (> p{i} 0))", i - 1)));
    model.reachable_formula = format_application("and", (0..size).map(|i| format!("(= p{i} 1)")));
    model.state_count = (UBig::ONE << size) + size;
    model
}

/// A cyclic Petri net with `size` places and `size` tokens.
fn build_conveyor(size: usize) -> Model {
    let mut model = Model::default();
    for i in 0..size {
        model.initial_values.push((format!("at{i}"), if i == 0 { size } else { 0 }));
        model.add_transition(&format!("at{i}"), &format!("at{}", (i + 1) % size));
    }
    model.unreachable_formula = format!("(> (+ at0 at{}) {size})", size / 2);
    model.reachable_formula = format!("(= at{} {size})", size - 1);
    model.state_count = (1..size).fold(UBig::ONE, |binomial, k| binomial * (size + k) / k);
    model
}

/// A binary counter of `size` bits. Its shortest counterexample has `2^size - 1` steps.
fn build_ripple_counter(size: usize) -> Model {
    let mut model = Model::default();
    for i in 0..size {
        model.initial_values.push((format!("bit{i}"), 0));
        let guard = format_application(
            "and",
            (0..=i).map(|j| format!("(= bit{j} {})", usize::from(j < i))),
        );
        model.add_event(
            guard,
            &(0..=i).map(|j| format!("bit{j}:={};", usize::from(j == i))).collect::<String>(),
        );
    }
    model.unreachable_formula =
        format_application("or", (0..size).map(|i| format!("(> bit{i} 1)")));
    model.reachable_formula = format_application("and", (0..size).map(|i| format!("(= bit{i} 1)")));
    model.state_count = UBig::ONE << size;
    model
}

/// Each node of a binary tree is idle (0), requesting (1) or granted (2). The single grant moves
/// along the tree's edges.
fn build_tree_arbiter(size: usize) -> Model {
    let mut model = Model::default();
    for i in 1..=size {
        model.initial_values.push((format!("node{i}"), if i == 1 { 2 } else { 0 }));
        model.add_event(format!("(= node{i} 0)"), &format!("node{i}:=1"));
        model.add_event(format!("(= node{i} 1)"), &format!("node{i}:=0"));
        for (from, to) in [(i, i / 2), (i / 2, i)].into_iter().filter(|_| i > 1) {
            model.add_event(
                format!("(and (= node{from} 2) (= node{to} 1))"),
                &format!("node{from}:=0; node{to}:=2"),
            );
        }
    }
    model.unreachable_formula =
        format_application("or", (1..size).map(|i| format!("(= node{i} node{} 2)", i + 1)));
    model.reachable_formula = format!("(= node{size} 2)");
    model.state_count = UBig::from(size) << (size - 1);
    model
}

/// Each event swaps two adjacent variables, so each next-state value depends on another level.
fn build_swaps(size: usize) -> Model {
    let mut model = Model {
        initial_values: (0..size).map(|i| (format!("a{i}"), i)).collect(),
        ..Model::default()
    };
    for i in 1..size {
        model.add_event("true".into(), &format!("a{0}:=a{i}; a{i}:=a{0}", i - 1));
    }
    model.unreachable_formula = format!("(= a0 a{})", size - 1);
    model.reachable_formula =
        format_application("and", (0..size).map(|i| format!("(= a{i} {})", size - 1 - i)));
    model.state_count = (1..=size).map(UBig::from).product();
    model
}

/// Ciardo and Tilgner's Kanban net, with `size` cards in each of its four cells.
fn build_kanban(size: usize) -> Model {
    let mut model = Model::default();
    for cell in ["a", "b", "c", "d"] {
        let [cards, machine, back, out] =
            ["cards", "machine", "back", "out"].map(|place| format!("{cell}.{place}"));
        model.add_transition(&machine, &back);
        model.add_transition(&back, &machine);
        model.add_transition(&machine, &out);
        model.initial_values.extend([(cards, size), (machine, 0), (back, 0), (out, 0)]);
    }
    model.add_transition("a.cards", "a.machine");
    model.add_transition("a.out b.cards c.cards", "a.cards b.machine c.machine");
    model.add_transition("b.out c.out d.cards", "b.cards c.cards d.machine");
    model.add_transition("d.out", "d.cards");
    model.unreachable_formula = "(distinct b.cards c.cards)".into();
    model.reachable_formula = format!("(= a.out b.out c.back d.back {size})");
    // Cells `a` and `d` are independent. Cells `b` and `c` have equal numbers of cards in use.
    let count_distributions =
        |card_count: usize| UBig::from((card_count + 1) * (card_count + 2) / 2);
    model.state_count = (0..=size).map(count_distributions).sum::<UBig>().sqr()
        * (0..=size).map(|used_count| count_distributions(used_count).sqr()).sum::<UBig>();
    model
}

/// Returns a formula that holds iff two of `size` processes are at the location `critical`.
fn format_mutex_violation(size: usize, critical: usize) -> String {
    let pairs = (0..size).flat_map(|i| (0..i).map(move |j| format!("(= pc{i} pc{j} {critical})")));
    format_application("or", pairs.chain(["false".into()]))
}

/// Each process is idle (0), waiting with a ticket (1) or in the critical section (2).
fn build_ticket_lock(size: usize) -> Model {
    let mut model = Model {
        initial_values: vec![("next".into(), 0), ("serving".into(), 0)],
        ..Model::default()
    };
    for i in 0..size {
        model.initial_values.extend([(format!("pc{i}"), 0), (format!("ticket{i}"), 0)]);
        model.add_event(
            format!("(= pc{i} 0)"),
            &format!("pc{i}:=1; ticket{i}:=next; next:=(+ next 1)"),
        );
        model.add_event(format!("(and (= pc{i} 1) (= ticket{i} serving))"), &format!("pc{i}:=2"));
        model.add_event(format!("(= pc{i} 2)"), &format!("pc{i}:=0; serving:=(+ serving 1)"));
    }
    model.unreachable_formula = format_mutex_violation(size, 2);
    model.reachable_formula = format!("(and (= pc0 2) (= pc{} 1) (> serving 2))", size - 1);
    model
}

/// Lamport's bakery algorithm. A process atomically picks any number greater than all the others.
fn build_bakery(size: usize) -> Model {
    let mut model = Model { input_binders: "(drawn Int)", ..Model::default() };
    for i in 0..size {
        model.initial_values.extend([(format!("pc{i}"), 0), (format!("number{i}"), 0)]);
        let iter_other_processes = || (0..size).filter(|&j| j != i);
        let maximum_conditions = iter_other_processes().map(|j| format!("(> drawn number{j})"));
        let minimum_conditions =
            iter_other_processes().map(|j| format!("(or (= number{j} 0) (< number{i} number{j}))"));
        let request_guard = format_application(
            "and",
            maximum_conditions.chain([format!("(= pc{i} 0) (> drawn 0)")]),
        );
        model.add_event(request_guard, &format!("pc{i}:=1; number{i}:=drawn"));
        model.add_event(
            format_application("and", minimum_conditions.chain([format!("(= pc{i} 1)")])),
            &format!("pc{i}:=2"),
        );
        model.add_event(format!("(= pc{i} 2)"), &format!("pc{i}:=0; number{i}:=0"));
    }
    model.unreachable_formula = format_mutex_violation(size, 2);
    model.reachable_formula = format!("(and (= pc0 2) (= pc{} 1) (> number0 100))", size - 1);
    model
}

/// Fischer's protocol. Each process is idle (0), requesting (1), waiting (2) or in the critical
/// section (3). It writes `owner` within one time unit, then waits for two.
fn build_fischer(size: usize) -> Model {
    let mut model = Model {
        initial_values: vec![("owner".into(), 0)],
        input_binders: "(delay Real)",
        ..Model::default()
    };
    for (i, id) in (0..size).zip(1..) {
        model.initial_values.extend([(format!("pc{i}"), 0), (format!("clock{i}"), 0)]);
        let mut add_step = |from, guard: &str, to, updates: &str| {
            model.add_event(
                format!("(and (= pc{i} {from}) {guard})"),
                &format!("pc{i}:={to}; {updates}"),
            );
        };
        add_step(0, "(= owner 0)", 1, &format!("clock{i}:=0.0"));
        add_step(1, &format!("(<= clock{i} 1.0)"), 2, &format!("owner:={id}; clock{i}:=0.0"));
        add_step(2, &format!("(>= clock{i} 2.0) (= owner {id})"), 3, "");
        add_step(2, &format!("(distinct owner {id})"), 0, "");
        add_step(3, "true", 0, "owner:=0");
    }
    let clock_updates = (0..size).map(|i| format!("clock{i}:=(+ clock{i} delay);"));
    model.add_event("(>= delay 0.0)".into(), &clock_updates.collect::<String>());
    model.unreachable_formula = format_mutex_violation(size, 3);
    model.reachable_formula = format!("(and (= pc0 3) (= pc{} 2))", size - 1);
    model
}

/// `size` producers and `size` consumers update the counters of an unbounded buffer under one lock.
fn build_producer_consumer(size: usize) -> Model {
    let shared_variables = ["lock", "produced", "buffered", "consumed"];
    let mut model = Model {
        initial_values: shared_variables.map(|name| (name.into(), 0)).into(),
        ..Model::default()
    };
    let roles = [
        ("producer", "true", "produced:=(+ produced 1)", "buffered:=(+ buffered 1)"),
        ("consumer", "(> buffered 0)", "buffered:=(- buffered 1)", "consumed:=(+ consumed 1)"),
    ];
    for (i, (role, guard, first_update, second_update)) in
        (0..size).flat_map(|i| roles.map(|role| (i, role)))
    {
        let pc = format!("{role}{i}");
        model.initial_values.push((pc.clone(), 0));
        model.add_event(
            format!("(and (= {pc} 0) (= lock 0) {guard})"),
            &format!("{pc}:=1; lock:=1"),
        );
        model.add_event(format!("(= {pc} 1)"), &format!("{pc}:=2; {first_update}"));
        model.add_event(format!("(= {pc} 2)"), &format!("{pc}:=0; lock:=0; {second_update}"));
    }
    model.unreachable_formula = "(> consumed produced)".into();
    model.reachable_formula = "(and (= consumed 2) (= buffered 2))".into();
    model
}
