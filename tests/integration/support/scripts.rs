//! Input scripts.

/// Satisfiable by Fermat's last theorem for cubes, which no engine can prove. Has no `check-sat`.
pub const NONTERMINATING_SCRIPT: &str =
    "(set-logic HORN) (declare-fun T (Int Int Int) Bool) (assert (T 1 1 1))
    (assert (forall ((x Int) (y Int) (z Int)) (=> (T x y z) (and (T (+ x 1) y z) (T y z x)))))
    (assert (forall ((x Int) (y Int) (z Int))
        (=> (T x y z) (distinct (+ (* x x x) (* y y y)) (* z z z)))))";

/// Returns a script that declares `predicates` (name and arity), asserts `clauses` and checks them.
/// Every predicate argument has `sort`, as do the implicitly bound variables `a b c n x y z`.
pub fn build_horn_script(sort: &str, predicates: &[(&str, usize)], clauses: &[&str]) -> String {
    let mut script = String::from("(set-logic HORN)\n");
    for &(name, arity) in predicates {
        script += &format!("(declare-fun {name} ({}) Bool)\n", vec![sort; arity].join(" "));
    }
    let binders: String = "abcnxyz".chars().map(|name| format!("({name} {sort})")).collect();
    for clause in clauses {
        script += &format!("(assert (forall ({binders}) {clause}))\n");
    }
    script + "(check-sat)\n"
}

/// Returns the content of `smtlib-examples/{name}.smt2`.
pub fn read_example(name: &str) -> String {
    std::fs::read_to_string(format!("smtlib-examples/{name}.smt2")).unwrap()
}
