//! Extracts the names that a declaration introduces from its text. It needs no elaboration, so it
//! also works for the theories that only an external solver supports.

use std::sync::Arc;

use bumpalo::Bump;

use crate::syntax::ast::SExpr;
use crate::syntax::{ScriptReader, SourceBuffer};

/// Sorts and functions have separate namespaces.
#[derive(PartialEq, Eq, Hash)]
pub enum DeclaredName {
    Sort(Arc<str>),
    Function(Arc<str>),
}

/// Returns the names that the command `declaration_text` declares, or none if it is malformed. For
/// datatypes, each sort, constructor and selector is returned in both namespaces.
pub fn collect_declared_names(declaration_text: &str) -> Vec<DeclaredName> {
    let arena = Bump::new();
    let mut reader = ScriptReader::new(declaration_text.as_bytes());
    let Ok(Some(Ok(SExpr::List([SExpr::Name(command), arguments @ ..])))) =
        reader.read_sexpr(&arena)
    else {
        return Vec::new();
    };
    let source = reader.source();
    let get_first_name = |items| get_head_name(source, items).into_iter();
    match (&**source.get_name(command.symbol), arguments) {
        ("declare-sort" | "declare-sort-parameter" | "define-sort", _) => {
            get_first_name(arguments).map(DeclaredName::Sort).collect()
        }
        ("define-funs-rec", [SExpr::List(signatures), ..]) => {
            iter_lists(signatures).flat_map(get_first_name).map(DeclaredName::Function).collect()
        }
        ("declare-datatype" | "declare-datatypes", _) => {
            let mut names = Vec::new();
            let mut pending_lists = vec![arguments];
            while let Some(items) = pending_lists.pop() {
                if let Some(name) = get_head_name(source, items) {
                    names.extend([DeclaredName::Sort(name.clone()), DeclaredName::Function(name)]);
                }
                pending_lists.extend(iter_lists(items));
            }
            names
        }
        _ => get_first_name(arguments).map(DeclaredName::Function).collect(),
    }
}

fn get_head_name(source: &SourceBuffer, items: &[SExpr]) -> Option<Arc<str>> {
    let SExpr::Name(name) = items.first()? else { return None };
    Some(source.get_name(name.symbol).clone())
}

fn iter_lists<'a>(items: &'a [SExpr<'a>]) -> impl Iterator<Item = &'a [SExpr<'a>]> {
    items.iter().filter_map(|item| match item {
        SExpr::List(children) => Some(*children),
        _ => None,
    })
}
