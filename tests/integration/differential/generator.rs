//! A grammar-based generator of random Horn systems that cover every theory and every transform.
//!
//! A sort is coded as one letter (see [`get_sort_name`]). In a term template, the placeholder `$I`
//! expands to a term of sort `I`, `$k` to an integer from 1 to 3, and `$n` to any integer constant
//! of the theory. No template has an unspecified value, such as a division by zero.

use fastrand::Rng;

use super::sexpr::Script;

pub struct Theory {
    pub name: &'static str,
    /// The sort codes of predicate arguments, repeated in proportion to their probability.
    /// Terms of sort Bool are available in every theory.
    sorts: &'static str,
    /// Term templates in addition to [`COMMON_TEMPLATES`], each after its result sort.
    extra_templates: &'static [(char, &'static str)],
    /// The sampling weight. It is low for theories that need an external solver, which is slow.
    weight: usize,
}

#[rustfmt::skip]
const LINEAR_INT_TEMPLATES: &[(char, &str)] = &[
    ('I', "(+ $I $k)"), ('I', "(- $I $k)"), ('I', "(+ $I $I)"), ('I', "(- $I $I)"), ('I', "(* $k $I)"), ('I', "$n"),
    ('I', "(abs $I)"), ('I', "(div $I (- $k))"), ('I', "(to_int $R)"), ('R', "(to_real $I)"), ('B', "(is_int (+ $R $I))"),
    ('I', "(bv2nat $V)"), ('V', "((_ int2bv 2) $I)"), ('B', "(= (mod $I (+ 1 $k)) 1)"),
];

/// A theory whose systems have finitely many facts, because all integers stay in `0..5`.
pub const FINITE_THEORY: Theory = Theory {
    name: "finite",
    sorts: "IIIIBVP",
    extra_templates: &[('I', "(next $I)"), ('I', "(next $I)")],
    weight: 20,
};

#[rustfmt::skip]
const THEORIES: [Theory; 10] = [
    FINITE_THEORY,
    Theory { name: "Bool", sorts: "B", extra_templates: &[], weight: 3 },
    Theory { name: "Int", sorts: "IIIIIIB", extra_templates: LINEAR_INT_TEMPLATES, weight: 32 },
    Theory { name: "Real", sorts: "RRRRRB", extra_templates: &[], weight: 14 },
    Theory { name: "mixed", sorts: "IIRRB", extra_templates: LINEAR_INT_TEMPLATES, weight: 5 },
    Theory { name: "bit-vectors", sorts: "WWWWVB", extra_templates: &[], weight: 16 },
    Theory { name: "arrays", sorts: "IIIAA", extra_templates: LINEAR_INT_TEMPLATES, weight: 4 },
    Theory { name: "datatypes", sorts: "IILLOP", extra_templates: LINEAR_INT_TEMPLATES, weight: 4 },
    Theory { name: "products", sorts: "III", extra_templates: &[('I', "(* $I $I)"), ('I', "(+ $I $k)"), ('I', "(div $I (+ 1 (abs $I)))")], weight: 1 },
    Theory { name: "all", sorts: "IRBVWPALOT", extra_templates: LINEAR_INT_TEMPLATES, weight: 1 },
];

/// Term templates, each after its result sort. A theory uses those whose placeholders have its sorts.
#[rustfmt::skip]
const COMMON_TEMPLATES: &[(char, &str)] = &[
    ('B', "(or $B (not $B))"), ('B', "(xor $B $B)"), ('B', "(and $B $B)"), ('B', "(= $I $I)"), ('B', "(< $I $I)"),
    ('I', "(div $I (ite $B 1 $k))"), ('I', "(mod (+ $I $I) 5)"),
    ('B', "(< $R $R)"), ('B', "(<= $R $R)"), ('B', "(= $R $R)"),
    ('R', "(+ $R $R)"), ('R', "(- $R $R)"), ('R', "(+ $R 0.5)"), ('R', "(/ $R $k.0)"), ('R', "(* (- $k.5) $R)"),
    ('B', "(bvult $V $V)"), ('B', "(bvsle $W $W)"), ('B', "(bvult $W $W)"), ('B', "(= $W $W)"),
    ('V', "(bvadd $V $V)"), ('V', "((_ extract 4 3) $W)"),
    ('W', "(bvadd $W $W)"), ('W', "(bvadd $W #x01)"), ('W', "(bvsub $W $W)"), ('W', "(bvmul $W (_ bv$k 8))"), ('W', "(bvneg $W)"),
    ('W', "(bvmul $W $W)"), ('W', "(bvand $W $W)"), ('W', "(bvor $W (bvnot $W))"), ('W', "(bvxor $W $W)"),
    ('W', "(bvudiv $W $W)"), ('W', "(bvurem $W $W)"), ('W', "(bvsdiv $W $W)"), ('W', "(bvsrem $W $W)"), ('W', "(bvsmod $W $W)"),
    ('W', "(bvshl $W $W)"), ('W', "(bvlshr $W $W)"), ('W', "(bvashr $W $W)"), ('W', "((_ rotate_left $k) $W)"),
    ('W', "((_ sign_extend 6) $V)"), ('W', "((_ zero_extend 6) $V)"), ('W', "(concat $V ((_ extract 5 0) $W))"),
    ('B', "(bvuaddo $W $W)"), ('B', "(bvssubo $W $W)"), ('B', "(bvsmulo $V $V)"),
    ('P', "(pair $I $B)"), ('I', "(number $P)"), ('B', "(flag $P)"), ('B', "(distinct $P $P)"),
    ('A', "(store $A $I $I)"), ('A', "(store $A $I $I)"), ('I', "(select $A $I)"), ('B', "(= $A $A)"),
    ('T', "(store $T $V $B)"), ('B', "(select $T $V)"), ('B', "(= $T $T)"),
    ('L', "(cons $I $L)"), ('L', "(match $L ((nil nil) ((cons h t) t)))"), ('I', "(match $L ((nil 0) ((cons h t) h)))"),
    ('B', "((_ is cons) $L)"), ('B', "(= $L $L)"),
    ('O', "(some $I)"), ('I', "(match $O (((some w) w) (other $I)))"), ('B', "((_ is failed) $O)"),
];

/// Declarations, each after the substring whose occurrence in a system requires it.
const DECLARATIONS: [(&str, &str); 4] = [
    ("Pair", "(declare-datatype Pair ((pair (number Int) (flag Bool))))"),
    ("Chain", "(declare-datatype Chain ((nil) (cons (first Int) (rest Chain))))"),
    ("Maybe", "(declare-datatype Maybe ((none) (failed) (some (content Int))))"),
    ("(next ", "(define-fun next ((n Int)) Int (ite (< n 4) (+ n 1) 0))"),
];

fn get_sort_name(sort: char) -> &'static str {
    match sort {
        'B' => "Bool",
        'I' => "Int",
        'R' => "Real",
        'V' => "(_ BitVec 2)",
        'W' => "(_ BitVec 8)",
        'P' => "Pair",
        'A' => "(Array Int Int)",
        'T' => "(Array (_ BitVec 2) Bool)",
        'L' => "Chain",
        'O' => "Maybe",
        _ => unreachable!("unknown sort code {sort}"),
    }
}

fn get_constant_templates(sort: char) -> &'static [&'static str] {
    match sort {
        'B' => &["true", "false"],
        'I' => &["0", "$k", "$k", "$n"],
        'R' => &["0.0", "$k.0", "$k.5", "(/ $n 3.0)"],
        'V' => &["#b00", "(_ bv$k 2)", "(_ bv$k 2)"],
        'W' => &["#x00", "#x0$k", "#x0$k", "#x$k0", "#x7f", "#x80", "#xff"],
        'P' => &["(pair 0 true)", "(pair $k false)"],
        'A' => &["((as const (Array Int Int)) 0)", "((as const (Array Int Int)) $k)"],
        'T' => &["((as const (Array (_ BitVec 2) Bool)) false)"],
        'L' => &["nil", "(cons $k nil)"],
        'O' => &["none", "failed", "(some $k)"],
        _ => unreachable!("unknown sort code {sort}"),
    }
}

/// The predicate indices of a clause. `head` is `None` for a query.
struct ClauseSkeleton {
    body: Vec<usize>,
    head: Option<usize>,
}

impl Theory {
    pub fn choose_random(rng: &mut Rng) -> &'static Theory {
        let weighted_theories: Vec<&Theory> =
            THEORIES.iter().flat_map(|theory| std::iter::repeat_n(theory, theory.weight)).collect();
        rng.choice(weighted_theories).expect("THEORIES is non-empty")
    }

    fn is_finite(&self) -> bool {
        self.name == FINITE_THEORY.name
    }

    fn choose_sort(&self, rng: &mut Rng) -> char {
        char::from(*rng.choice(self.sorts.as_bytes()).expect("`sorts` is non-empty"))
    }

    /// Returns the templates of `result_sort` whose placeholders this theory can expand.
    fn list_templates(&self, result_sort: char) -> Vec<&'static str> {
        let is_expandable = |placeholder: &str| {
            placeholder.starts_with(|code| "Bkn".contains(code) || self.sorts.contains(code))
        };
        COMMON_TEMPLATES
            .iter()
            .chain(self.extra_templates)
            .filter(|(sort, _)| *sort == result_sort)
            .map(|(_, template)| *template)
            .filter(|template| template.split('$').skip(1).all(is_expandable))
            .collect()
    }

    /// Returns a random system with at most `max_body_size` predicate atoms in a clause body.
    pub fn generate_system(&self, rng: &mut Rng, max_body_size: usize) -> Script {
        let predicate_count = rng.usize(1..=5);
        let mut signatures: Vec<Vec<char>> = Vec::new();
        for _ in 0..predicate_count {
            let arity = rng.usize(0..5).max(rng.usize(0..3));
            signatures.push((0..arity).map(|_| self.choose_sort(rng)).collect());
        }
        let mut commands = String::new();
        for (predicate, sorts) in signatures.iter().enumerate() {
            let sort_names: Vec<&str> = sorts.iter().copied().map(get_sort_name).collect();
            commands += &format!("(declare-fun P{predicate} ({}) Bool)\n", sort_names.join(" "));
        }
        for skeleton in generate_skeletons(rng, predicate_count, max_body_size) {
            let generator = ClauseGenerator {
                theory: self,
                rng,
                variable_sorts: Vec::new(),
                premises: Vec::new(),
            };
            commands += &generator.generate_clause(&signatures, &skeleton);
        }
        let mut text = String::new();
        for (name, declaration) in DECLARATIONS {
            if commands.contains(name) || self.sorts.chars().any(|sort| get_sort_name(sort) == name)
            {
                text += declaration;
            }
        }
        Script::parse(&(text + &commands)).expect("the generator emits only supported commands")
    }
}

/// Returns a path from a fact through every predicate to a query, plus random clauses.
fn generate_skeletons(
    rng: &mut Rng,
    predicate_count: usize,
    max_body_size: usize,
) -> Vec<ClauseSkeleton> {
    let mut skeletons = vec![
        ClauseSkeleton { body: vec![predicate_count - 1], head: None },
        ClauseSkeleton { body: vec![], head: Some(0) },
    ];
    for head in 0..predicate_count {
        skeletons.push(ClauseSkeleton { body: vec![head.saturating_sub(1)], head: Some(head) });
        for _ in 0..rng.usize(1..4) {
            // Prefers indices below `head`, so that some predicates are not recursive.
            let index_bound = if rng.u8(..3) == 0 { predicate_count } else { head.max(1) };
            let body_size = rng.usize(0..=max_body_size).max(rng.usize(..2));
            let body = (0..body_size)
                .map(|_| if rng.u8(..3) == 0 { head } else { rng.usize(..index_bound) })
                .collect();
            let is_query = rng.u8(..12) == 0;
            skeletons.push(ClauseSkeleton { body, head: if is_query { None } else { Some(head) } });
        }
    }
    skeletons
}

struct ClauseGenerator<'a> {
    theory: &'a Theory,
    rng: &'a mut Rng,
    /// The sort of each bound variable `v{index}`.
    variable_sorts: Vec<char>,
    premises: Vec<String>,
}

impl ClauseGenerator<'_> {
    /// Returns an `assert` command for `skeleton`. `signatures` has each predicate's sorts.
    fn generate_clause(mut self, signatures: &[Vec<char>], skeleton: &ClauseSkeleton) -> String {
        let ClauseSkeleton { body, head } = skeleton;
        let is_loop = head.is_some_and(|head| body.first() == Some(&head)) && self.rng.u8(..4) > 0;
        for &predicate in body {
            let mut arguments = Vec::new();
            for &sort in &signatures[predicate] {
                arguments.push(if !is_loop && self.rng.u8(..10) == 0 {
                    self.generate_leaf(sort)
                } else {
                    self.declare_variable(sort)
                });
            }
            self.premises.push(format_atom(predicate, &arguments));
        }
        for _ in 0..self.rng.usize(0..3) {
            self.add_local_variable();
        }
        let mut guard_count = self.rng.usize(0..2);
        if head.is_none() {
            guard_count += self.rng.usize(1..3);
        }
        for _ in 0..guard_count {
            let guard = self.generate_guard();
            self.premises.push(guard);
        }
        let conclusion = head.map_or("false".into(), |predicate| {
            let mut arguments = Vec::new();
            for (index, &sort) in signatures[predicate].iter().enumerate() {
                arguments.push(if is_loop {
                    self.generate_loop_update(index, sort)
                } else {
                    self.generate_term(sort, 1)
                });
            }
            format_atom(predicate, &arguments)
        });
        let format_binder = |(index, &sort)| format!("(v{index} {})", get_sort_name(sort));
        let binders: String = self.variable_sorts.iter().enumerate().map(format_binder).collect();
        let premises = self.premises.join(" ");
        format!("(assert (forall ((u Bool) {binders}) (=> (and true {premises}) {conclusion})))\n")
    }

    /// Binds a fresh variable of `sort`, and returns its name.
    fn declare_variable(&mut self, sort: char) -> String {
        self.variable_sorts.push(sort);
        format!("v{}", self.variable_sorts.len() - 1)
    }

    /// Returns the next value of the loop variable `variable_index`, usually a typical program
    /// update such as an increment. In the templates, `@` is the current value.
    fn generate_loop_update(&mut self, variable_index: usize, sort: char) -> String {
        let templates: &[&str] = match sort {
            'I' if !self.theory.is_finite() => {
                &["(+ @ 1)", "(+ @ 1)", "(+ @ $k)", "(- @ $k)", "(+ @ $I)", "(ite $B (+ @ 1) @)"]
            }
            'R' => &["(+ @ 1.0)", "(- @ 0.5)", "(+ @ $R)", "(/ @ 2.0)"],
            'W' => &["(bvadd @ #x01)", "(bvsub @ #x0$k)", "(bvadd @ $W)", "(bvshl @ #x01)"],
            'A' => &["(store @ $I $I)"],
            'L' => &["(cons $I @)"],
            _ => &[],
        };
        let variable = format!("v{variable_index}");
        match (self.rng.u8(..6), self.rng.choice(templates)) {
            (0, _) => variable,
            (2.., Some(template)) => self.expand_template(&template.replace('@', &variable), 0),
            _ => self.generate_term(sort, 1),
        }
    }

    /// Binds a variable that occurs in no body atom, and adds a premise that constrains it.
    /// In the finite theory, the premise leaves it finitely many values.
    fn add_local_variable(&mut self) {
        let sort = self.theory.choose_sort(self.rng);
        let guard = self.generate_guard();
        let first_value = self.generate_term(sort, 1);
        let second_value = self.generate_term(sort, 1);
        let variable = self.declare_variable(sort);
        let first_equality = format!("(= {variable} {first_value})");
        let second_equality = format!("(= {variable} {second_value})");
        self.premises.push(match (self.rng.u8(..7), sort) {
            (0, 'I') => format!("(<= 0 {variable} 2)"),
            (0, 'R') => format!("(< 0.0 {variable} 1.0)"),
            (0, 'B' | 'V') => "true".into(),
            (1, _) => format!("(=> {guard} {first_equality}) (or {guard} {second_equality})"),
            (2, _) => format!("(or {first_equality} {second_equality})"),
            (3, 'I' | 'R') if !self.theory.is_finite() => format!("(>= {variable} {first_value})"),
            (3, 'W' | 'A' | 'L' | 'O' | 'T') => "true".into(),
            _ => first_equality,
        });
    }

    /// Returns a constraint on a random bound variable, or `true` if there is none.
    fn generate_guard(&mut self) -> String {
        let Some(index) = self.rng.choice(0..self.variable_sorts.len()) else {
            return "true".into();
        };
        let sort = self.variable_sorts[index];
        let max_depth = self.rng.u8(..3);
        let operand = self.generate_term(sort, max_depth);
        match (self.rng.u8(..10), sort) {
            (0, 'I') => format!("(forall ((k Int)) (=> (> k {operand}) (> k v{index})))"),
            (1..3, 'I' | 'R') => format!("(>= v{index} {operand})"),
            (3..6, 'I' | 'R') => format!("(< v{index} {operand})"),
            (1..5, 'W') => format!("(bvult v{index} {operand})"),
            (6, _) => format!("(distinct v{index} {operand})"),
            (7, _) => self.generate_term('B', 2),
            _ => format!("(= v{index} {operand})"),
        }
    }

    /// Returns a term of `sort` with at most `max_depth` nested templates.
    fn generate_term(&mut self, sort: char, max_depth: u8) -> String {
        if max_depth == 0 || self.rng.u8(..3) == 0 {
            return self.generate_leaf(sort);
        }
        match self.rng.choice(self.theory.list_templates(sort)) {
            Some(template) if self.rng.u8(..8) > 0 => self.expand_template(template, max_depth - 1),
            _ => self.expand_template(&format!("(ite $B ${sort} ${sort})"), max_depth - 1),
        }
    }

    /// Returns a bound variable or a constant of `sort`.
    fn generate_leaf(&mut self, sort: char) -> String {
        let candidate_indices: Vec<usize> = (0..self.variable_sorts.len())
            .filter(|&index| self.variable_sorts[index] == sort)
            .collect();
        match self.rng.choice(candidate_indices) {
            Some(index) if self.rng.u8(..5) > 0 => format!("v{index}"),
            _ => {
                let templates = get_constant_templates(sort);
                let template = self.rng.choice(templates).expect("every sort has a constant");
                self.expand_template(template, 0)
            }
        }
    }

    /// Replaces each placeholder in `template` by a random term of at most `max_depth`.
    fn expand_template(&mut self, template: &str, max_depth: u8) -> String {
        let mut segments = template.split('$');
        let mut text = segments.next().unwrap_or_default().to_owned();
        for segment in segments {
            let placeholder = char::from(segment.as_bytes()[0]);
            text += &match (placeholder, self.rng.u8(..24)) {
                ('k', sample) => (1 + sample % 3).to_string(),
                ('n', sample) if self.theory.is_finite() => (sample % 5).to_string(),
                ('n', 0) => i64::MAX.to_string(),
                ('n', 1..3) => self.rng.u16(50..300).to_string(),
                ('n', sample @ 3..8) => format!("(- {sample})"),
                ('n', sample) => (sample - 4).to_string(),
                (sort, _) => self.generate_term(sort, max_depth),
            };
            text += &segment[1..];
        }
        text
    }
}

fn format_atom(predicate: usize, arguments: &[String]) -> String {
    if arguments.is_empty() {
        format!("P{predicate}")
    } else {
        format!("(P{predicate} {})", arguments.join(" "))
    }
}
