//! The import graph of `src/` follows the layer table in `docs/architecture.md`, and is acyclic
//! within each directory. Test modules are exempt.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

/// The segments of a path from the crate root.
type ItemPath = Vec<String>;

/// One leaf of a `use` tree, or a qualified path in other code.
struct Import {
    path: ItemPath,
    /// The name that the import binds: its `as` alias, or else its last segment.
    name: String,
}

struct Module {
    source: String,
    /// Every path that starts with `crate`, `super` or `self`, and every top-level `use`.
    imported_paths: Vec<ItemPath>,
    /// The targets of the top-level `use` declarations, by the name that they bind.
    bindings: BTreeMap<String, ItemPath>,
}

type ModuleMap = BTreeMap<ItemPath, Module>;

/// Splits `text` after its leading identifier, which may be empty.
fn split_identifier(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// Parses the path or `use` tree at the start of `text`, relative to `prefix`. Appends its leaves
/// to `imports`, and returns the remaining text.
fn parse_use_tree<'t>(mut prefix: ItemPath, text: &'t str, imports: &mut Vec<Import>) -> &'t str {
    let text = text.trim_start();
    if let Some(mut remainder) = text.strip_prefix('{') {
        loop {
            remainder = parse_use_tree(prefix.clone(), remainder, imports).trim_start();
            match remainder.strip_prefix(',') {
                Some(next_tree) => remainder = next_tree,
                None => return remainder.strip_prefix('}').expect("a `use` group ends with `}`"),
            }
        }
    }
    if text.starts_with('}') {
        return text;
    }
    let (segment, remainder) = split_identifier(text);
    match segment {
        "crate" => prefix.clear(),
        "super" => _ = prefix.pop(),
        // The empty segment precedes a glob or generic arguments.
        "self" | "" => {}
        _ => prefix.push(segment.into()),
    }
    if let Some(subtree) = remainder.strip_prefix("::") {
        return parse_use_tree(prefix, subtree, imports);
    }
    let (name, remainder) = match remainder.strip_prefix(" as ") {
        Some(alias) => split_identifier(alias),
        None => (prefix.last().map_or("", String::as_str), remainder.trim_start_matches('*')),
    };
    imports.push(Import { name: name.into(), path: prefix.clone() });
    remainder
}

impl Module {
    fn parse(module_path: &ItemPath, source: &str) -> Module {
        let mut code = String::new();
        for line in source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines() {
            if !line.trim_start().starts_with("//") {
                code += &format!("\n{line}");
            }
        }
        let mut imports = Vec::new();
        for keyword in ["\nuse ", "\npub use ", "\npub(crate) use ", "\npub(super) use "] {
            for use_tree in code.split(keyword).skip(1) {
                parse_use_tree(module_path.clone(), use_tree, &mut imports);
            }
        }
        let bindings =
            imports.iter().map(|import| (import.name.clone(), import.path.clone())).collect();
        for keyword in ["crate::", "super::", "self::"] {
            for (offset, _) in code.match_indices(keyword) {
                if !code[..offset].ends_with("::") {
                    parse_use_tree(module_path.clone(), &code[offset..], &mut imports);
                }
            }
        }
        let imported_paths = imports.into_iter().map(|import| import.path).collect();
        Module { source: source.into(), imported_paths, bindings }
    }
}

fn find_source_files(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Vec::new();
    }
    match fs::read_dir(path) {
        Ok(entries) => {
            entries.flat_map(|entry| find_source_files(&entry.unwrap().path())).collect()
        }
        Err(_) => vec![path.into()],
    }
}

/// Parses every file under `src/`, except the two crate roots.
fn load_modules() -> ModuleMap {
    let mut modules = ModuleMap::new();
    for file in find_source_files("src".as_ref()) {
        let stem = file.strip_prefix("src").unwrap().with_extension("");
        let mut module_path: ItemPath =
            stem.iter().map(|segment| segment.to_str().unwrap().to_owned()).collect();
        module_path.retain(|segment| segment != "mod");
        if module_path != ["lib"] && module_path != ["main"] {
            let module = Module::parse(&module_path, &fs::read_to_string(file).unwrap());
            modules.insert(module_path, module);
        }
    }
    modules
}

/// Returns the top-level modules in the order of the table, each before those that may import it.
fn read_layer_order() -> Vec<String> {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| modules |")).skip(2);
    let cells = rows.map_while(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

#[test]
fn imports_only_from_lower_layers() {
    let layers = read_layer_order();
    let find_layer_index = |name: &String| layers.iter().position(|layer| layer == name);
    let mut cross_layer_import_count = 0;
    for (module_path, module) in load_modules() {
        let layer = &module_path[0];
        // `cli` belongs to the binary, which sees only the library's exports.
        if layer == "cli" {
            continue;
        }
        let layer_index = find_layer_index(layer)
            .unwrap_or_else(|| panic!("the table in docs/architecture.md omits `{layer}`"));
        for path in module.imported_paths.iter().filter(|path| path[0] != *layer) {
            assert!(
                find_layer_index(&path[0]).is_some_and(|index| index < layer_index),
                "{module_path:?} imports {path:?}, which is not in a lower layer"
            );
            cross_layer_import_count += 1;
        }
    }
    assert!(cross_layer_import_count > 1000, "found only {cross_layer_import_count} imports");
}

/// An engine is a submodule of `engine` with a public `solve_system`. The other submodules are shared.
#[test]
fn keeps_engines_independent() {
    let mut modules = load_modules();
    modules.retain(|module_path, _| module_path[0] == "engine");
    let engines: BTreeSet<&[String]> = modules
        .iter()
        .filter(|(_, module)| module.source.contains("\npub fn solve_system("))
        .map(|(module_path, _)| &module_path[..2])
        .collect();
    assert!(engines.len() >= 4, "found only the engines {engines:?}");
    for (module_path, module) in &modules {
        for engine in engines.iter().filter(|engine| !module_path.starts_with(engine)) {
            let import = module.imported_paths.iter().find(|path| path.starts_with(engine));
            assert_eq!(import, None, "{module_path:?} imports from the engine {engine:?}");
        }
    }
}

/// Returns the module that defines the item at `path`, following re-exports.
fn find_defining_module(modules: &ModuleMap, path: &[String]) -> ItemPath {
    let module_length = (1..=path.len()).rfind(|&length| modules.contains_key(&path[..length]));
    let Some(module_length) = module_length else { return ItemPath::new() };
    let (module_path, item_segments) = path.split_at(module_length);
    match item_segments.first().and_then(|name| modules[module_path].bindings.get(name)) {
        // `use smallvec::smallvec` binds the first segment of its own target.
        Some(target) if !target.starts_with(&path[..=module_length]) => {
            find_defining_module(modules, &[target, &item_segments[1..]].concat())
        }
        _ => module_path.to_vec(),
    }
}

/// Returns the edges of each cyclic strongly connected component of the import graph between
/// sibling modules. A subdirectory is one node. Imports between a module and its ancestors add no edge.
fn find_import_cycles(modules: &ModuleMap) -> Vec<Vec<String>> {
    let mut edges = BTreeSet::new();
    for (source, module) in modules {
        for path in &module.imported_paths {
            let target = find_defining_module(modules, path);
            if let Some(depth) = source.iter().zip(&target).position(|(left, right)| left != right)
            {
                edges.insert((source[..=depth].join("::"), target[..=depth].join("::")));
            }
        }
    }
    let mut graph = DiGraph::new();
    let mut node_indices = BTreeMap::new();
    for (source, target) in &edges {
        let [source_index, target_index] = [source, target]
            .map(|name| *node_indices.entry(name).or_insert_with(|| graph.add_node(())));
        graph.add_edge(source_index, target_index, ());
    }
    let mut cycles = Vec::new();
    for component in tarjan_scc(&graph).iter().filter(|component| component.len() > 1) {
        let is_member = |name: &String| component.contains(&node_indices[name]);
        let cycle_edges =
            edges.iter().filter(|(source, target)| is_member(source) && is_member(target));
        cycles.push(cycle_edges.map(|(source, target)| format!("{source} -> {target}")).collect());
    }
    cycles
}

/// The modules in which files import each other because they share the definition of one type,
/// such as the term store or the elaborator.
const MODULES_WITH_SPLIT_TYPES: [&str; 6] =
    ["chc::", "engine::pdr::", "mdd::", "smt::", "syntax::", "term::"];

#[test]
fn finds_no_import_cycle_between_sibling_modules() {
    let mut cycles = find_import_cycles(&load_modules());
    cycles.retain(|edges| !MODULES_WITH_SPLIT_TYPES.iter().any(|name| edges[0].starts_with(name)));
    assert!(cycles.is_empty(), "import cycles: {cycles:#?}");
}

#[test]
fn detects_cycle_through_reexport_and_subdirectory() {
    let find_cycles_with_leaf = |leaf_source: &str| {
        let sources = [
            ("top", "pub use first::{self as alias, Item as Renamed};\npub struct Shared;"),
            (
                "top::first",
                "use smallvec::smallvec;\nuse super::{\n    Shared,\n    second::Leaf,\n};",
            ),
            ("top::second", "pub use leaf::Leaf;"),
            ("top::second::leaf", leaf_source),
        ];
        let modules = sources.map(|(name, source)| {
            let module_path: ItemPath = name.split("::").map(String::from).collect();
            let module = Module::parse(&module_path, source);
            (module_path, module)
        });
        find_import_cycles(&modules.into())
    };
    for leaf_source in [
        "use crate::top::Renamed;",
        "use super::super::first::*;",
        "fn call() { crate::top::alias::call() }",
    ] {
        let expected = [["top::first -> top::second", "top::second -> top::first"]];
        assert_eq!(find_cycles_with_leaf(leaf_source), expected, "{leaf_source}");
    }
    assert!(find_cycles_with_leaf("use crate::top::Shared;\n// crate::top::first").is_empty());
}
