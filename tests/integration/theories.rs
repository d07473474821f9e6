//! A safe and an unsafe system in each theory, with validated witnesses.

use crate::support::{assert_unknown, get_responses};

/// Returns the verdict for `clauses`. An external solver validates the witness.
fn get_verdict(options: &[&str], clauses: &str) -> String {
    let options = [&["--validate", "--timeout", "60"], options].concat();
    get_responses(&options, &format!("{clauses}(check-sat)"))
}

/// A loop over one variable `x`, with an input `in` of the same sort.
struct LoopSystem<'a> {
    sort: &'a str,
    initial_condition: &'a str,
    next_value: &'a str,
    unreachable_condition: &'a str,
    reachable_condition: &'a str,
}

impl LoopSystem<'_> {
    fn assert_verdicts(&self) {
        let LoopSystem { sort, initial_condition, next_value, .. } = self;
        for (error_condition, expected) in
            [(self.unreachable_condition, "sat"), (self.reachable_condition, "unsat")]
        {
            let clauses = format!(
                "(declare-datatype List ((nil) (cons (head Int) (tail List))))
                 (declare-datatype Cell ((cell (count Int) (slots (Array Int Int)))))
                 (declare-fun P ({sort}) Bool)
                 (assert (forall ((x {sort})) (=> {initial_condition} (P x))))
                 (assert (forall ((x {sort}) (in {sort})) (=> (P x) (P {next_value}))))
                 (assert (forall ((x {sort})) (not (and (P x) {error_condition}))))"
            );
            for engine in ["auto", "pdr"] {
                assert_eq!(
                    get_verdict(&["--engine", engine], &clauses),
                    expected,
                    "{engine}\n{clauses}"
                );
            }
        }
    }
}

#[test]
fn solves_integer_loop() {
    LoopSystem {
        sort: "Int",
        initial_condition: "(> x 100000000000000000000000)",
        next_value: "(ite (> in 0) (+ x in) (* 2 x))",
        unreachable_condition: "(< x 0)",
        reachable_condition: "(= (mod x 7) 3)",
    }
    .assert_verdicts();
}

#[test]
fn solves_loop_with_div_and_mod() {
    LoopSystem {
        sort: "Int",
        initial_condition: "(< x 0)",
        next_value: "(- (div x 2) (mod in 3))",
        unreachable_condition: "(>= x 0)",
        reachable_condition: "(= (div x (- 2)) 1)",
    }
    .assert_verdicts();
}

#[test]
fn solves_real_loop() {
    LoopSystem {
        sort: "Real",
        initial_condition: "(= x 0.0)",
        next_value: "(ite (< 0.0 in 0.5) (+ (/ x 2.0) in) x)",
        unreachable_condition: "(>= x 1.0)",
        reachable_condition: "(> x 0.8)",
    }
    .assert_verdicts();
}

#[test]
fn solves_mixed_integer_real_loop() {
    LoopSystem {
        sort: "Real",
        initial_condition: "(<= 0.5 x 0.75)",
        next_value: "(+ x (to_real (to_int x)) 0.25)",
        unreachable_condition: "(< (to_int x) 0)",
        reachable_condition: "(= (to_int x) 2)",
    }
    .assert_verdicts();
}

#[test]
fn solves_bit_vector_loop() {
    LoopSystem {
        sort: "(_ BitVec 32)",
        initial_condition: "(= x #x00000001)",
        next_value: "(bvor (bvshl x #x00000004) (bvand in #x00000006) #x00000001)",
        unreachable_condition: "(= ((_ extract 0 0) x) #b0)",
        reachable_condition: "(= x #x00000175)",
    }
    .assert_verdicts();
}

#[test]
fn solves_array_loop() {
    LoopSystem {
        sort: "(Array Int Int)",
        initial_condition: "(= (select x 0) 1)",
        next_value: "(store (store x (select in 1) 5) 0 (+ (select x 0) 1))",
        unreachable_condition: "(< (select x 0) 1)",
        reachable_condition: "(= (select x 0) 3)",
    }
    .assert_verdicts();
}

#[test]
fn solves_recursive_datatype_loop() {
    LoopSystem {
        sort: "List",
        initial_condition: "(= x (cons 0 nil))",
        next_value: "(cons (+ (head x) 1) x)",
        unreachable_condition: "(or (= x nil) (< (head x) 0))",
        reachable_condition: "(and ((_ is cons) x) (= (head x) 3))",
    }
    .assert_verdicts();
}

#[test]
fn solves_loop_over_record_with_array() {
    LoopSystem {
        sort: "Cell",
        initial_condition: "(= (count x) (select (slots x) 0) 0)",
        next_value: "(cell (+ (count x) 1) (store (slots x) 0 (count x)))",
        unreachable_condition: "(> (select (slots x) 0) (count x))",
        reachable_condition: "(= (select (slots x) 0) 2)",
    }
    .assert_verdicts();
}

#[test]
fn solves_record_with_record_indexed_array() {
    let clauses = "(declare-datatype Key ((key (id Int))))
        (declare-datatype Table ((table (cells (Array Key Int)))))
        (declare-fun P (Table) Bool)
        (assert (forall ((t Table)) (=> (> (select (cells t) (key 1)) 0) (P t))))
        (assert (forall ((t Table) (k Key)) (=> (P t) (P (table (store (cells t) k 5))))))
        (assert (forall ((t Table)) (not (and (P t) (= (select (cells t) (key 1)) 0)))))";
    assert_eq!(get_verdict(&[], clauses), "sat");
}

/// Without transforms, an engine's derivation holds the SMT solver's values for unspecified terms.
const WITH_AND_WITHOUT_TRANSFORMS: [&[&str]; 2] =
    [&[], &["--engine", "pdr", "--skip", "equalities,inline,constants,slice,operators"]];

fn assert_verdict(clauses: &str, expected: &str) {
    for options in WITH_AND_WITHOUT_TRANSFORMS {
        assert_eq!(get_verdict(options, clauses), expected, "{options:?}\n{clauses}");
    }
}

/// Returns clauses that derive `(L left)` and `(R right)`, and a query with `error_condition` over
/// their arguments `a` and `b`.
fn build_comparison_clauses(left: &str, right: &str, error_condition: &str) -> String {
    format!(
        "(declare-datatype List ((nil) (cons (head Int) (tail List))))
         (declare-fun L (Int) Bool) (declare-fun R (Int) Bool)
         (assert (forall ((a Int)) (=> (= a {left}) (L a))))
         (assert (forall ((b Int) (n Int)) (=> (and (= n 9) (= b {right})) (R b))))
         (assert (forall ((a Int) (b Int)) (not (and (L a) (R b) {error_condition}))))"
    )
}

#[test]
fn shares_unspecified_value_across_clauses() {
    for (left, right) in
        [("(mod 9 0)", "(mod n 0)"), ("(head nil)", "(head (ite (> n 0) nil (cons 1 nil)))")]
    {
        assert_verdict(&build_comparison_clauses(left, right, "(<= a b)"), "unsat");
        assert_eq!(get_verdict(&[], &build_comparison_clauses(left, right, "(< a b)")), "sat");
    }
}

#[test]
fn rejects_derivation_that_depends_on_unspecified_value() {
    for (left, right) in [("(div 8 0)", "(div n 0)"), ("(head nil)", "n")] {
        let clauses = build_comparison_clauses(left, right, "(= a b)");
        assert_verdict(&clauses, "unknown");
        let output = get_responses(&[], &(clauses + "(check-sat) (get-info :reason-unknown)"));
        assert_unknown(&output, "unspecified");
    }
}

#[test]
fn reports_unspecified_value_of_eliminated_variable() {
    for term in ["(head nil)", "(div 8 0)"] {
        let script = format!(
            "(declare-datatype List ((nil) (cons (head Int) (tail List))))
             (declare-fun P (Int) Bool) (declare-fun Q (Int) Bool)
             (assert (forall ((a Int) (t Int)) (=> (and (= t {term}) (<= a t (+ a 1))) (P a))))
             (assert (forall ((b Int)) (=> (= b 9) (Q b))))
             (assert (forall ((a Int) (b Int)) (not (and (P a) (Q b) (= a b)))))
             (check-sat) (get-info :reason-unknown)"
        );
        for options in WITH_AND_WITHOUT_TRANSFORMS {
            assert_unknown(&get_responses(options, &script), "unspecified");
        }
    }
}

#[test]
fn prefers_derivation_with_nonzero_divisor() {
    let clauses = "(declare-fun P (Int) Bool)
        (assert (forall ((d Int)) (=> (or (= d 0) (> d 40)) (P d))))
        (assert (forall ((d Int)) (not (and (P d) (= (div 100 d) 2)))))";
    assert_verdict(clauses, "unsat");
}

#[test]
fn returns_unknown_when_quantifier_elimination_fails() {
    let clauses = "(declare-fun Sorted ((Array Int Int)) Bool)
        (assert (forall ((a (Array Int Int)))
          (=> (forall ((k Int)) (<= (select a k) (select a (+ k 1)))) (Sorted a))))
        (assert (forall ((a (Array Int Int))) (not (and (Sorted a) (> (select a 0) (select a 1))))))";
    let script = format!("{clauses}(check-sat)(get-info :reason-unknown)");
    assert_unknown(&get_responses(&[], &script), "quantifier");
}
