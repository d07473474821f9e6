//! Declarations that share a name with a theory function, a generated name or each other.

use crate::support::{assert_model_is_valid, assert_rejected, get_responses};

const PREDICATE: &str = "(declare-fun Even (Int) Bool)";

/// Every model of these clauses needs `mod` or `div`.
const PARITY_CLAUSES: &str = "(assert (Even 0))
    (assert (forall ((x Int)) (=> (Even x) (Even (+ x 2)))))
    (assert (forall ((x Int) (y Int)) (=> (Even x) (distinct x (+ y y 1)))))";

#[test]
fn rejects_redefinition_of_theory_function_used_in_witnesses() {
    for declaration in [
        "(define-fun mod ((a Int) (b Int)) Int 0)",
        "(define-fun mod ((a Real) (b Real)) Int 0)",
        "(define-fun-rec mod ((a Int) (b Int)) Int (mod b a))",
        "(declare-fun div (Int Int) Bool)",
        "(declare-rel >= (Int Int))",
        "(define-fun - ((a Int)) Int a)",
        "(declare-fun bvule ((_ BitVec 8) (_ BitVec 8)) Bool)",
        "(declare-fun select ((Array Int Int) Int) Bool)",
        "(declare-fun store ((Array Int Int Int) Int Int Int) Bool)",
        "(declare-fun const (Int) (Array Int Int))",
        "(declare-datatype Op ((mod (left Int) (right Int))))",
        "(declare-datatype Pair (par (T) ((+ (left T) (right T)))))",
        "(declare-datatype Box (par (T) ((box (const T)))))",
    ] {
        assert_rejected(declaration, "is a theory function for these argument sorts");
    }
    assert_rejected("(define-sort Int () Real)", "the sort Int is already declared");
    assert_rejected("(declare-datatype Array ((cell)))", "the sort Array is already declared");
}

#[test]
fn allows_theory_name_with_other_argument_sorts() {
    for prelude in [
        "(define-fun mod ((a Int)) Int 0)",
        "(declare-datatype Expr ((const (div Int)) (mod (left Expr) (right Expr)) (store)))",
    ] {
        assert_model_is_valid(prelude, PREDICATE, PARITY_CLAUSES);
    }
}

#[test]
fn allows_redefinition_of_names_unused_in_witnesses() {
    let script = "(set-logic HORN)
        (declare-datatypes ((List 0) (Set 0))
          (((nil) (insert (head Int) (tail List))) ((union (complement List)))))
        (define-fun abs ((a Int)) Int 7)
        (define-fun ** ((a Int) (b Int)) Int (- a b))
        (define-fun lambda ((a Int) (b Int)) Int (+ a b))
        (declare-fun rem (Int Int) Bool)
        (declare-fun subset (Set) Bool)
        (assert (rem (lambda (abs 1) 2) (** 5 2)))
        (assert (forall ((lambda Int) (mod Int))
          (=> (rem lambda mod) (subset (union (insert (+ lambda mod) nil))))))
        (check-sat-assuming ((not (subset (union (insert 12 nil))))))
        (check-sat-assuming ((not (subset (union (insert 13 nil))))))";
    assert_eq!(get_responses(&[], script), "unsat\nsat");
    assert_eq!(get_responses(&["--backend", "pipe", "--validate"], script), "unsat\nsat");
}

#[test]
fn avoids_macro_names_in_proof() {
    let script = "(set-logic HORN) (declare-fun P (Int) Bool)
        (define-fun bv2nat ((v (_ BitVec 4))) Int 0) (define-const query!0 Int 3)
        (assert (forall ((v (_ BitVec 4))) (P (bv2int v)))) (assert (not (P query!0))) (check-sat)";
    let proof = get_responses(&["--proof"], script);
    assert!(proof.contains("(P (ubv_to_int x!!0))"), "{proof}");
    assert!(proof.contains("(declare-fun query!!0 () Bool)"), "{proof}");
    let aliases = ["bv2nat", "bv2int", "ubv_to_int"]
        .map(|name| format!("(define-fun {name} ((v (_ BitVec 4))) Int 0)"));
    assert_rejected(&aliases.concat(), "ubv_to_int is a theory function");
}

#[test]
fn qualifies_shared_constructors_in_model() {
    let prelude = "(declare-datatypes ((Left 0) (Right 0))
        (((none) (some (left Int))) ((none) (some (right Int)))))";
    let assertions = "(assert (P (as none Left) ((as some Right) 1)))
        (assert (forall ((l Left) (r Right) (n Int)) (=> (P l r) (P l ((as some Right) n)))))
        (assert (forall ((l Left) (r Right))
          (=> (P l r) (and (= l (as none Left)) (distinct r (as none Right))))))";
    assert_model_is_valid(prelude, "(declare-fun P (Left Right) Bool)", assertions);
    let script = format!(
        "(set-logic HORN) {prelude} (declare-fun P (Left) Bool)
        (assert (forall ((l Left)) (=> (is-some l) (P l)))) (assert (not (P ((as some Left) 2)))) (check-sat)"
    );
    let proof = get_responses(&["--proof"], &script);
    assert!(proof.contains("(match x!0 (((some s!0) true) (s!0 false)))"), "{proof}");
    assert!(proof.contains("(P ((as some Left) 2))"), "{proof}");
}

#[test]
fn overloads_predicates_by_arity_and_sorts() {
    let predicates = "(declare-fun P (Int) Bool) (declare-fun P (Int Int) Bool)
        (declare-fun P ((_ BitVec 4)) Bool) (declare-fun P () Bool)";
    let assertions = "(assert (P 1 2)) (assert (P #x5))
        (assert (forall ((x Int) (y Int)) (=> (P x y) (P (+ x y)))))
        (assert (=> (P 5) P)) (assert (not P)) (assert (not (P #x3)))";
    let model = assert_model_is_valid("", predicates, assertions);
    assert_eq!(model.matches("(define-fun P ").count(), 4, "{model}");
    assert_rejected(
        &format!("{predicates} (assert (P true))"),
        "no overload of P matches the argument sorts (Bool)",
    );
    assert_rejected(&format!("{predicates} (declare-fun P (Int) Int)"), "P is already declared");
}

#[test]
fn prefers_exact_overload_to_real_coercion() {
    let script =
        "(set-logic HORN) (declare-fun P (Real) Bool) (declare-fun P (Int) Bool) (assert (P 1))
        (check-sat-assuming ((not (P 1.0)))) (check-sat-assuming ((not (P 1))))";
    assert_eq!(get_responses(&[], script), "sat\nunsat");
}

#[test]
fn counts_and_temporal_formulas_distinguish_overloads() {
    let script = "(set-logic HORN) (declare-fun P (Int) Bool) (declare-fun P (Int Bool) Bool)
        (assert (P 1)) (assert (P 2)) (assert (P 7 true))";
    let counts = get_responses(&["--count"], &format!("{script} (check-sat)"));
    assert_eq!(counts, "((P (Int)) 2)\n((P (Int Bool)) 1)");
    let checks = "(check-ctl (P x) (AG (select (lambda ((i Int)) (< i 3)) x)))
        (check-ctl (P x b) (AG (< x 3)))";
    assert_eq!(get_responses(&[], &format!("{script} {checks}")), "true\nfalse");
}
