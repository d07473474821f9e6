//! Satisfiability-preserving mutations of a script.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::sexpr::Sexpr::{Atom, List};
use super::sexpr::{Script, Sexpr, join_sexprs, parse_sexprs};

const MUTATIONS: [fn(&mut Script, &mut Rng); 6] = [
    split_clause_by_cases,
    insert_intermediate_predicate,
    add_unused_predicate,
    permute_arguments,
    shuffle_commands,
    rename_symbols,
];

/// Returns a copy of `script` with a random non-empty subset of [`MUTATIONS`] applied.
pub fn mutate_script(script: &Script, rng: &mut Rng) -> Script {
    let mut mutant = script.clone();
    let mutation_mask = rng.u32(1..1 << MUTATIONS.len());
    for (index, apply_mutation) in MUTATIONS.iter().enumerate() {
        if mutation_mask >> index & 1 == 1 {
            apply_mutation(&mut mutant, rng);
        }
    }
    mutant
}

/// A clause of the form `(forall (binders…) (=> premises… conclusion))`.
struct Implication {
    clause_index: usize,
    binders: Vec<Sexpr>,
    premises: String,
    conclusion: String,
}

impl Implication {
    /// Returns `None` if the clause at `clause_index` has another form.
    fn from_clause(script: &Script, clause_index: usize) -> Option<Implication> {
        let clause = &script.clauses[clause_index];
        let ("forall", [List(binders), body]) = (clause.get_head(), clause.get_operands()) else {
            return None;
        };
        if body.get_head() != "=>" || binders.is_empty() {
            return None;
        }
        let (conclusion, premises) = body.get_operands().split_last()?;
        Some(Implication {
            clause_index,
            binders: binders.clone(),
            premises: join_sexprs(premises, " "),
            conclusion: conclusion.to_string(),
        })
    }

    /// Returns the first implication in `script` from a random index on, wrapping around.
    fn choose_random(script: &Script, rng: &mut Rng) -> Option<Implication> {
        let clause_count = script.clauses.len();
        let start_index = rng.choice(0..clause_count)?;
        (start_index..clause_count)
            .chain(0..start_index)
            .find_map(|index| Implication::from_clause(script, index))
    }

    /// Returns the clause `premises => conclusion`, quantified over `self.binders`.
    fn build_clause(&self, premises: &str, conclusion: &str) -> Sexpr {
        let binders = join_sexprs(&self.binders, " ");
        parse_sexprs(&format!("(forall ({binders}) (=> (and {premises}) {conclusion}))")).remove(0)
    }

    /// Declares a predicate over all bound variables in `script`, and returns its application.
    fn declare_fresh_predicate(&self, script: &mut Script) -> String {
        let variables =
            join_sexprs(self.binders.iter().map(|binder| &binder.get_children()[0]), " ");
        let sorts = join_sexprs(self.binders.iter().map(get_binder_sort), " ");
        let name = format!("added!{}", script.predicates.len());
        script.predicates.extend(parse_sexprs(&format!("(declare-fun {name} ({sorts}) Bool)")));
        format!("({name} {variables})")
    }

    fn replace_clause(&self, script: &mut Script, replacements: [Sexpr; 2]) {
        script.clauses.splice(self.clause_index..=self.clause_index, replacements);
    }
}

fn get_binder_sort(binder: &Sexpr) -> &Sexpr {
    &binder.get_children()[1]
}

/// Replaces `B => H` by `B ∧ c => H` and `B ∧ ¬c => H`, for a random condition `c`.
fn split_clause_by_cases(script: &mut Script, rng: &mut Rng) {
    let Some(original) = Implication::choose_random(script, rng) else { return };
    let binder = rng.choice(&original.binders).expect("`binders` is non-empty");
    let variable = binder.get_head();
    let sort = get_binder_sort(binder);
    let condition = match sort.get_head() {
        "Bool" => variable.into(),
        "Int" => format!("(< {variable} {})", rng.u8(..5)),
        "Real" => format!("(< {variable} 1.5)"),
        _ => {
            let same_sort_binder = original
                .binders
                .iter()
                .rfind(|other| get_binder_sort(other) == sort)
                .expect("`binder` itself has this sort");
            format!("(= {variable} {})", same_sort_binder.get_head())
        }
    };
    let build_case = |guard: &str| {
        original.build_clause(&format!("{} {guard}", original.premises), &original.conclusion)
    };
    let cases = [build_case(&condition), build_case(&format!("(not {condition})"))];
    original.replace_clause(script, cases);
}

/// Replaces `B => H` by `B => P` and `P => H`, for a fresh predicate `P`.
fn insert_intermediate_predicate(script: &mut Script, rng: &mut Rng) {
    let Some(original) = Implication::choose_random(script, rng) else { return };
    let intermediate_atom = original.declare_fresh_predicate(script);
    let replacements = [
        original.build_clause(&original.premises, &intermediate_atom),
        original.build_clause(&intermediate_atom, &original.conclusion),
    ];
    original.replace_clause(script, replacements);
}

fn add_unused_predicate(script: &mut Script, rng: &mut Rng) {
    let Some(original) = Implication::choose_random(script, rng) else { return };
    let unused_atom = original.declare_fresh_predicate(script);
    script.clauses.push(original.build_clause(&original.premises, &unused_atom));
}

/// Applies one random permutation for each predicate to its declaration and its applications.
fn permute_arguments(script: &mut Script, rng: &mut Rng) {
    let mut permutations = BTreeMap::new();
    for (name, sorts) in script.iter_signatures().filter(|(_, sorts)| sorts.len() > 1) {
        let mut permutation: Vec<usize> = (0..sorts.len()).collect();
        rng.shuffle(&mut permutation);
        permutations.insert(name.to_owned(), permutation);
    }
    script.visit_nodes_mut(|node| {
        let is_declaration = node.get_head() == "declare-fun" && !node.get_operands().is_empty();
        let name = if is_declaration { node.get_operands()[0].get_head() } else { node.get_head() };
        let Some(permutation) = permutations.get(name) else { return };
        let List(children) = node else { return };
        let arguments = match &mut children[..] {
            [_, _, List(sorts), _] if is_declaration => sorts,
            children => &mut children[1..],
        };
        if arguments.len() == permutation.len() {
            let permuted: Vec<Sexpr> =
                permutation.iter().map(|&index| arguments[index].clone()).collect();
            arguments.clone_from_slice(&permuted);
        }
    });
}

fn shuffle_commands(script: &mut Script, rng: &mut Rng) {
    rng.shuffle(&mut script.predicates);
    rng.shuffle(&mut script.clauses);
}

/// Renames predicates and bound variables to symbols that need quoting, or that can collide with
/// the symbols generated for a witness.
fn rename_symbols(script: &mut Script, rng: &mut Rng) {
    let mut old_names: Vec<String> =
        script.iter_signatures().map(|(name, _)| name.into()).collect();
    for clause in &mut script.clauses {
        clause.visit_nodes_mut(&mut |node| {
            if let ("forall", [List(binders), _]) = (node.get_head(), node.get_operands()) {
                old_names.extend(binders.iter().map(|binder| binder.get_head().into()));
            }
        });
    }
    let mut reserved_names = Vec::new();
    for declaration in &mut script.sorts {
        declaration.visit_nodes_mut(&mut |node| reserved_names.push(node.get_head().to_owned()));
    }
    old_names.sort();
    old_names.dedup();
    old_names.retain(|name| !reserved_names.contains(name));
    rng.shuffle(&mut old_names);

    let text = script.to_string();
    let mut renaming = BTreeMap::new();
    for (index, old_name) in old_names.into_iter().enumerate() {
        let prefix =
            rng.choice(["x!", "a!", "s!", "query!", "v_"]).expect("the array is non-empty");
        // A prefix that occurs in the script could produce an existing symbol.
        let new_name = if text.contains(prefix) {
            format!("|é ({index};|")
        } else {
            format!("{prefix}{index}")
        };
        renaming.insert(old_name, new_name);
    }
    script.visit_nodes_mut(|node| {
        if let Atom(symbol) = node
            && let Some(new_name) = renaming.get(symbol)
        {
            symbol.clone_from(new_name);
        }
    });
}
