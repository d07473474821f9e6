//! The source names of predicates and of their arguments.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::chc::{Atom, ChcSystem};
use crate::term::{FunctionId, NamingScheme, QuotedSymbol, TermPrinter, TermStore};

/// Replaces each predicate in `entries` by its name, formatted with `format_name`, or by `(NAME
/// (SORT…))` if the name is overloaded.
pub fn label_predicates<T>(
    terms: &TermStore,
    entries: Vec<(FunctionId, T)>,
    format_name: impl Fn(&str) -> String,
) -> Vec<(String, T)> {
    let mut name_counts = FxHashMap::<&str, usize>::default();
    for &(predicate, _) in &entries {
        *name_counts.entry(&terms.get_function(predicate).name).or_default() += 1;
    }
    let printer = TermPrinter::new(terms, NamingScheme::User);
    let label_entry = |(predicate, value)| {
        let function = terms.get_function(predicate);
        if name_counts[&*function.name] == 1 {
            return (format_name(&function.name), value);
        }
        let sorts = Vec::from_iter(
            function
                .parameters
                .iter()
                .map(|&parameter| printer.format_sort(terms.get_sort(parameter))),
        );
        (format!("({} ({}))", QuotedSymbol(&function.name), sorts.join(" ")), value)
    };
    entries.into_iter().map(label_entry).collect()
}

/// Returns distinct, unquoted argument names for each predicate of `system`. Each is the name of a
/// clause variable at that position, or `x!0`, `x!1`, … by position, as in a model.
pub fn collect_argument_names(
    terms: &TermStore,
    system: &ChcSystem,
) -> FxHashMap<FunctionId, Vec<String>> {
    let mut atoms: Vec<&Atom> = system.clauses.iter().flat_map(|clause| &clause.body).collect();
    atoms.sort_by_cached_key(|atom| !atom.args.iter().all(|&arg| terms.is_var(arg)));
    // Heads have the lowest priority, because they usually contain next-state variables.
    atoms.extend(system.clauses.iter().flat_map(|clause| &clause.head));

    let mut used_names = FxHashSet::default();
    let mut names_by_position = FxHashMap::default();
    for &Atom { predicate, ref args } in atoms {
        for (position, &arg) in args.iter().enumerate() {
            if !names_by_position.contains_key(&(predicate, position))
                && let Some(name) = terms.get_variable_name(arg)
                && used_names.insert((predicate, name))
            {
                names_by_position.insert((predicate, position), name);
            }
        }
    }
    let make_name = |predicate, position| match names_by_position.get(&(predicate, position)) {
        Some(&name) => name.to_owned(),
        None => {
            let mut name = format!("x!{position}");
            while used_names.contains(&(predicate, name.as_str())) {
                name.push('!');
            }
            name
        }
    };
    let make_argument_names = |&predicate: &FunctionId| {
        let positions = 0..terms.get_function(predicate).parameters.len();
        (predicate, positions.map(|position| make_name(predicate, position)).collect())
    };
    system.predicates.iter().map(make_argument_names).collect()
}
