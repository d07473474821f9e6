//! S-expressions and Horn scripts, with a parser that is independent of Sathorn's.

use std::fmt;

use Sexpr::{Atom, List};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sexpr {
    Atom(String),
    List(Vec<Sexpr>),
}

/// Returns the top-level expressions of `text`, whose parentheses must be balanced.
pub fn parse_sexprs(mut text: &str) -> Vec<Sexpr> {
    let mut list_stack = vec![Vec::new()];
    while let Some(first_char) = text.chars().next() {
        let find_end = |delimiter| text[1..].find(delimiter).map_or(text.len(), |index| index + 2);
        let token_length = match first_char {
            ';' => find_end('\n'),
            '|' | '"' => find_end(first_char),
            _ => text
                .find(|c: char| c.is_whitespace() || "()|;\"".contains(c))
                .unwrap_or(text.len())
                .max(1),
        };
        let (token, remainder) = text.split_at(token_length);
        text = remainder;
        let expression = match first_char {
            '(' => {
                list_stack.push(Vec::new());
                continue;
            }
            ')' => List(list_stack.pop().expect("parentheses are balanced")),
            _ if first_char == ';' || first_char.is_whitespace() => continue,
            _ => Atom(strip_redundant_quotes(token).into()),
        };
        list_stack.last_mut().expect("parentheses are balanced").push(expression);
    }
    list_stack.swap_remove(0)
}

/// Removes the `|` quotes from `token` if they enclose a simple symbol.
fn strip_redundant_quotes(token: &str) -> &str {
    let symbol = token.trim_matches('|');
    let is_simple = symbol.starts_with(|c: char| !c.is_ascii_digit() && c != '-')
        && symbol.chars().all(|c| c.is_ascii_alphanumeric() || "~!@$%^&*_-+=<>.?/".contains(c));
    if is_simple { symbol } else { token }
}

pub fn join_sexprs<'s>(sexprs: impl IntoIterator<Item = &'s Sexpr>, separator: &str) -> String {
    sexprs.into_iter().map(Sexpr::to_string).collect::<Vec<_>>().join(separator)
}

impl Sexpr {
    /// Returns the text of an atom or of a list's leading atom, or `""` for any other list.
    pub fn get_head(&self) -> &str {
        match self {
            Atom(text) => text,
            List(children) => match children.first() {
                Some(Atom(text)) => text,
                _ => "",
            },
        }
    }

    /// Returns the elements of a list, or an empty slice for an atom.
    pub fn get_children(&self) -> &[Sexpr] {
        if let List(children) = self { children } else { &[] }
    }

    /// Returns the children after the first.
    pub fn get_operands(&self) -> &[Sexpr] {
        self.get_children().get(1..).unwrap_or_default()
    }

    /// Calls `visitor` on every node in post-order.
    pub fn visit_nodes_mut(&mut self, visitor: &mut impl FnMut(&mut Sexpr)) {
        if let List(children) = self {
            for child in children {
                child.visit_nodes_mut(visitor);
            }
        }
        visitor(self);
    }
}

impl fmt::Display for Sexpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let List(children) = self else { return f.write_str(self.get_head()) };
        f.write_str("(")?;
        for (index, child) in children.iter().enumerate() {
            write!(f, "{}{child}", if index == 0 { "" } else { " " })?;
        }
        f.write_str(")")
    }
}

/// The declarations and assertions of a script, grouped by kind.
#[derive(Clone, Default)]
pub struct Script {
    pub sorts: Vec<Sexpr>,
    pub predicates: Vec<Sexpr>,
    pub macros: Vec<Sexpr>,
    /// The asserted formulas, without the enclosing `assert`.
    pub clauses: Vec<Sexpr>,
}

impl Script {
    /// Parses `text` up to its first `check-sat`. Returns `None` on an unsupported command.
    pub fn parse(text: &str) -> Option<Script> {
        let mut script = Script::default();
        for command in parse_sexprs(text) {
            match (command.get_head(), command.get_operands()) {
                ("check-sat", _) => break,
                ("set-logic" | "set-info" | "set-option", _) => {}
                ("declare-datatype" | "declare-datatypes" | "define-sort", _) => {
                    script.sorts.push(command)
                }
                ("declare-fun", [_, _, result_sort]) if result_sort.get_head() == "Bool" => {
                    script.predicates.push(command)
                }
                ("define-fun" | "define-const", _) => script.macros.push(command),
                ("assert", [formula]) => script.clauses.push(formula.clone()),
                _ => return None,
            }
        }
        Some(script)
    }

    /// Yields the name and the argument sorts of each predicate.
    pub fn iter_signatures(&self) -> impl Iterator<Item = (&str, &[Sexpr])> {
        self.predicates.iter().map(|declaration| {
            let operands = declaration.get_operands();
            (operands[0].get_head(), operands[1].get_children())
        })
    }

    /// Calls `visitor` on every node of the predicate declarations, macros and clauses.
    pub fn visit_nodes_mut(&mut self, mut visitor: impl FnMut(&mut Sexpr)) {
        for root in self.predicates.iter_mut().chain(&mut self.macros).chain(&mut self.clauses) {
            root.visit_nodes_mut(&mut visitor);
        }
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let declarations = self.sorts.iter().chain(&self.predicates).chain(&self.macros);
        writeln!(f, "(set-logic HORN)\n{}", join_sexprs(declarations, "\n"))?;
        for clause in &self.clauses {
            writeln!(f, "(assert {clause})")?;
        }
        Ok(())
    }
}
