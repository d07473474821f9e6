//! Greedy test-case reduction: deletes commands and simplifies subterms while a failure persists.

use super::sexpr::Sexpr::{Atom, List};
use super::sexpr::{Script, Sexpr};

/// The command lists of a script, each before the lists whose symbols it may use.
const COMMAND_LIST_ACCESSORS: [fn(&mut Script) -> &mut Vec<Sexpr>; 4] = [
    |script| &mut script.clauses,
    |script| &mut script.macros,
    |script| &mut script.predicates,
    |script| &mut script.sorts,
];

/// Returns a reduced `script` that satisfies `is_failing`, which is called at most `max_attempts`
/// times, and only on scripts that Sathorn parses.
pub fn shrink_script(
    mut script: Script,
    max_attempts: usize,
    mut is_failing: impl FnMut(&Script) -> bool,
) -> Script {
    let mut attempt_count = 0;
    let mut reproduces_failure = |candidate: &Script| {
        if attempt_count == max_attempts || sathorn::System::parse(&candidate.to_string()).is_err()
        {
            return false;
        }
        attempt_count += 1;
        is_failing(candidate)
    };
    loop {
        let previous_length = script.to_string().len();
        for get_commands in COMMAND_LIST_ACCESSORS {
            for index in (0..get_commands(&mut script).len()).rev() {
                let mut candidate = script.clone();
                get_commands(&mut candidate).remove(index);
                if reproduces_failure(&candidate) {
                    script = candidate;
                }
            }
        }
        for clause_index in 0..script.clauses.len() {
            shrink_subterm(&mut script, &mut vec![clause_index], &mut reproduces_failure);
        }
        if script.to_string().len() >= previous_length {
            return script;
        }
    }
}

/// Returns the node at `path`: a clause index, followed by one child index for each level.
fn get_node_mut<'s>(script: &'s mut Script, path: &[usize]) -> &'s mut Sexpr {
    path[1..].iter().fold(&mut script.clauses[path[0]], |node, &index| match node {
        List(children) => &mut children[index],
        Atom(text) => unreachable!("path {path:?} indexes into the atom {text}"),
    })
}

/// Replaces the list at `path` by a constant, by an operand or by itself without one child, while
/// `reproduces_failure` holds. Then shrinks the remaining children.
fn shrink_subterm(
    script: &mut Script,
    path: &mut Vec<usize>,
    reproduces_failure: &mut impl FnMut(&Script) -> bool,
) {
    loop {
        let List(children) = get_node_mut(script, path).clone() else { return };
        let omit_child = |index: usize| List([&children[..index], &children[index + 1..]].concat());
        let constants = ["true", "0"].map(|text| Atom(text.into()));
        let replacements = constants
            .into_iter()
            .chain(children.iter().skip(1).cloned())
            .chain((0..children.len()).map(omit_child));
        let mut candidates = replacements.map(|replacement| {
            let mut candidate = script.clone();
            *get_node_mut(&mut candidate, path) = replacement;
            candidate
        });
        match candidates.find(&mut *reproduces_failure) {
            Some(candidate) => *script = candidate,
            None => break,
        }
    }
    for child_index in 0..get_node_mut(script, path).get_children().len() {
        path.push(child_index);
        shrink_subterm(script, path, reproduces_failure);
        path.pop();
    }
}

#[test]
fn removes_commands_and_subterms_irrelevant_to_failure() {
    let text = "(declare-fun P (Int) Bool) (declare-fun Q () Bool) (assert Q)
        (assert (forall ((x Int) (y Int)) (=> (and Q (> y 2)) (P (+ 1 (mod x 7))))))";
    let is_failing = |script: &Script| script.to_string().contains("mod x");
    let minimal_script = shrink_script(Script::parse(text).unwrap(), 1000, is_failing);
    let expected = "(declare-fun P (Int) Bool)\n(assert (forall ((x Int)) (P (mod x 7))))\n";
    assert_eq!(minimal_script.to_string(), format!("(set-logic HORN)\n{expected}"));
}
