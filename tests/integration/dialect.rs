//! The syntax of SMT-LIB 2.7, and the functions and sorts that Z3 adds to the standard.

use crate::support::{assert_model_is_valid, assert_rejected, get_responses};

/// Checks that each of the ground `formulas` is valid after `declarations`.
fn assert_all_valid(declarations: &str, formulas: impl IntoIterator<Item = String>) {
    let formulas: Vec<String> = formulas.into_iter().collect();
    let checks: String =
        formulas.iter().map(|formula| format!("(check-sat-assuming ({formula}))\n")).collect();
    let output =
        get_responses(&["--threads", "1"], &format!("(set-logic HORN) {declarations} {checks}"));
    assert_eq!(output.lines().count(), formulas.len());
    for (verdict, formula) in output.lines().zip(&formulas) {
        assert_eq!(verdict, "sat", "{formula}");
    }
}

/// Checks that each term evaluates to its expected value after `declarations`.
fn assert_values(declarations: &str, cases: &[(impl AsRef<str>, impl AsRef<str>)]) {
    let terms: Vec<&str> = cases.iter().map(|(term, _)| term.as_ref()).collect();
    let script =
        format!("(set-logic HORN) {declarations} (check-sat) (get-value ({}))", terms.join(" "));
    let output = get_responses(&[], &script);
    assert_eq!(output.lines().count(), cases.len() + 1, "{output}");
    for (line, (term, value)) in output.lines().skip(1).zip(cases) {
        let expected = format!("({} {})", term.as_ref(), value.as_ref());
        assert!(line[1..].starts_with(&expected), "expected {expected}, got {line}");
    }
}

#[test]
fn evaluates_power_as_standard_defines() {
    assert_values(
        "",
        &[
            ("(** 3 5)", "243"),
            ("(** (- 2) 3)", "(- 8)"),
            ("(** 0 0)", "1"),
            ("(** 2 70)", "1180591620717411303424"),
            ("(** (- 1) 99999999999999999999999)", "(- 1)"),
            ("(** (- 1) (- 3))", "(- 1)"),
            ("(** (- 1) (- 4))", "1"),
            ("(** (- 2) (- 99999999999))", "0"),
            ("(** 0 (- 4))", "(div 1 0)"),
            ("(select (lambda ((x Int)) (** x 5)) (- 3))", "(- 243)"),
        ],
    );
    assert_rejected(
        "(assert (forall ((n Int)) (> (** 2 n) 0)))",
        "exponent of ** must be a constant",
    );
    assert_rejected("(assert (forall ((n Int)) (> (** n 1025) 0)))", "expected at most 1024");
    assert_rejected("(assert (> (** 2 99999999999) 0))", "at most 1048576 bits");
}

#[test]
fn evaluates_bit_vector_extensions() {
    let mut cases = Vec::new();
    for width in [1, 3] {
        let size = 1i32 << width;
        let format_bits = |value: i32| format!("#b{value:0width$b}");
        let to_signed = |value: i32| if value >= size / 2 { value - size } else { value };
        for (left, right) in (0..size).flat_map(|left| (0..size).map(move |right| (left, right))) {
            let rotate_left = |distance: usize| {
                format_bits((left << distance | left >> (width - distance)) % size)
            };
            let product = to_signed(left) * to_signed(right);
            let distance = right as usize % width;
            for (name, expected) in [
                ("bvumul_noovfl", (left * right < size).to_string()),
                ("bvsmul_noovfl", (product < size / 2).to_string()),
                ("bvsmul_noudfl", (product >= -size / 2).to_string()),
                ("ext_rotate_left", rotate_left(distance)),
                ("ext_rotate_right", rotate_left(width - distance)),
            ] {
                cases.push((
                    format!("({name} {} {})", format_bits(left), format_bits(right)),
                    expected,
                ));
            }
        }
        for value in 0..size {
            let vector = format_bits(value);
            let sign_bit_index = width - 1;
            cases.extend([
                (format!("(bvredor {vector})"), format!("#b{}", u8::from(value != 0))),
                (format!("(bvredand {vector})"), format!("#b{}", u8::from(value == size - 1))),
                (
                    format!("((_ bit2bool {sign_bit_index}) {vector})"),
                    (value >= size / 2).to_string(),
                ),
            ]);
        }
    }
    assert_values("", &cases);
    assert_rejected("(assert ((_ bit2bool 4) #xf))", "bit index 4 is out of range");
}

#[test]
fn evaluates_pseudo_boolean_constraints() {
    let mut cases = Vec::new();
    for bits in 0..8 {
        let values = [1, 2, 4].map(|mask| bits & mask != 0);
        let [a, b, c] = values.map(i32::from);
        let count = a + b + c;
        let sum = 3 * a - 2 * b + c;
        for (indices, expected) in [
            ("at-most 1", count <= 1),
            ("at-least 2", count >= 2),
            ("pble -1 3 -2 1", sum <= -1),
            ("pbge 2 3 -2 1", sum >= 2),
            ("pbeq 1 3 -2 1", sum == 1),
        ] {
            let operands = values.map(|value| value.to_string()).join(" ");
            cases.push((format!("((_ {indices}) {operands})"), expected.to_string()));
        }
    }
    assert_values("", &cases);
    assert_rejected("(assert ((_ pble 1 1) true true))", "an integer bound and 2 coefficients");
    assert_rejected("(assert ((_ at-most 1.5) true))", "invalid indices for at-most");
}

#[test]
fn parses_wildcard_patterns_and_qualified_indexed_identifiers() {
    assert_values(
        "(declare-datatype Shape ((dot) (box (w Int) (h Int) (d Int))))",
        &[
            ("(match (box 1 2 3) (((box _ y _) y) (_ 0)))", "2"),
            ("(match dot (((box _ _ _) 1) (_ 7)))", "7"),
            ("((as (_ is dot) Bool) dot)", "true"),
            ("(as (_ bv5 4) (_ BitVec 4))", "#x5"),
        ],
    );
    assert_rejected("(assert (= 1 (as (_ bv5 4) Int)))", "expected Int, found (_ BitVec 4)");
}

#[test]
fn beta_reduces_lambdas_without_capture() {
    let macros = "(define-fun adder ((n Int)) (Array Int Int) (lambda ((i Int)) (+ i n)))
        (define-fun twice ((f (Array Int Int))) (Array Int Int)
          (lambda ((i Int)) (select f (select f i))))";
    assert_values(
        macros,
        &[
            ("(select (twice (twice (adder 3))) 1)", "13"),
            ("(select (lambda ((i Int)) (select (adder i) (* 10 i))) 2)", "22"),
            ("(let ((f (adder 1))) (+ (select (store f 4 0) 4) (select (store f 4 0) 5)))", "6"),
            ("(select (select (lambda ((i Int)) (lambda ((j Int)) (- i j))) 9) 2)", "7"),
            ("(select (lambda ((i Int) (b Bool)) (ite b i 0)) 8 true)", "8"),
            ("((lambda ((i Int) (j Int)) (- i j)) 5 1)", "4"),
            ("(@ (lambda ((i Int)) (* i i)) 6)", "36"),
            ("(lambda ((i Int)) (ite (= i 2) 5 0))", "(store ((as const (Array Int Int)) 0) 2 5)"),
        ],
    );
    assert_all_valid(
        macros,
        [
            "(forall ((i Int) (b Bool)) (> (select (ite b (adder 1) (adder 2)) i) i))",
            "(= (twice (adder 2)) (adder 4))",
            "(distinct (adder 2) (adder 4))",
        ]
        .map(String::from),
    );
}

#[test]
fn rejects_irreducible_lambda_at_its_position() {
    let declaration = "(declare-fun P ((Array Int Int)) Bool)\n";
    assert_rejected(
        &format!("{declaration}(assert (P (lambda ((i Int)) i)))"),
        "line 2 column 13: the array that lambda defines cannot be eliminated",
    );
    assert_rejected(
        &format!(
            "{declaration}(define-const id (Array Int Int) (lambda ((i Int)) i))\n(assert (P id))"
        ),
        "line 3 column 9: the array that lambda defines",
    );
    assert_rejected("(assert (lamda ((i Int)) true))", "sorted variables, found 'lamda'");
    assert_rejected(
        "(declare-fun P ((Set Int)) Bool) (assert (forall ((s (Set Int))) (P (complement s))))",
        "the array that complement defines cannot be eliminated",
    );
}

#[test]
fn evaluates_set_operations() {
    // Bit 2 of a mask represents all integers except 0 and 1.
    let format_set = |mask: u8| {
        let [first, second, others] = [1, 2, 4].map(|bit| mask & bit != 0);
        format!("(store (store ((as const (Set Int)) {others}) 0 {first}) 1 {second})")
    };
    let mut cases = Vec::new();
    for (left, right) in (0..8).flat_map(|left| (0..8).map(move |right| (left, right))) {
        let operands = format!("{} {}", format_set(left), format_set(right));
        for (name, mask) in
            [("union", left | right), ("intersection", left & right), ("setminus", left & !right)]
        {
            cases.push((format!("(= ({name} {operands}) {})", format_set(mask)), "true"));
        }
        cases.push((format!("(= (subset {operands}) {})", left & !right == 0), "true"));
        cases
            .push((format!("(= (complement {}) {})", format_set(left), format_set(!left)), "true"));
    }
    assert_values("", &cases);
    assert_all_valid(
        "",
        ["(forall ((s (Set Int)) (t (Set Int)) (x Int))
        (=> (select (setminus s t) x) (select (union t s) x)))"
            .into()],
    );
}

#[test]
fn accepts_union_with_finite_set_as_argument() {
    let script = "(declare-fun Seen ((Set Int) Int) Bool)
        (define-const empty (Set Int) ((as const (Set Int)) false))
        (assert (Seen empty 1))
        (assert (forall ((s (Set Int)) (n Int))
          (=> (Seen s n) (Seen (union s (store empty n true)) (* 2 n)))))
        (assert (forall ((s (Set Int)) (n Int))
          (=> (Seen s n) (not (subset (store (store empty 1 true) 4 true) s)))))";
    assert_eq!(get_responses(&[], &format!("(set-logic HORN) {script} (check-sat)")), "unsat");
}

#[test]
fn prints_multi_index_arrays_in_witnesses() {
    let clauses = "(assert (Grid ((as const (Array Int Bool Int)) 0) 0))
        (assert (forall ((g (Array Int Bool Int)) (n Int))
          (=> (Grid g n) (Grid (store g n true (+ n 1)) (+ n 1)))))";
    let declaration = "(declare-fun Grid ((Array Int Bool Int) Int) Bool)";
    let format_query = |property: &str| {
        format!(
            "(assert (forall ((g (Array Int Bool Int)) (n Int) (i Int) (b Bool)) (=> (Grid g n) {property})))"
        )
    };
    let model = assert_model_is_valid(
        "",
        declaration,
        &format!("{clauses} {}", format_query("(>= (select g i b) 0)")),
    );
    assert!(model.contains("(x!0 (Array Int Bool Int))"), "{model}");
    let query = format_query("(< (select g i b) 1)");
    let proof = get_responses(
        &["--proof"],
        &format!("(set-logic HORN) {declaration} {clauses} {query} (check-sat)"),
    );
    assert!(
        proof.contains("(Grid (store ((as const (Array Int Bool Int)) 0) 0 true 1) 1)"),
        "{proof}"
    );
    let query = format_query("(= 0 (select g 1))");
    assert_rejected(&format!("{declaration} {query}"), "for select: expected 3, found 2");
}

#[test]
fn allows_redeclaring_names_of_predefined_list() {
    let declarations = "(define-const ints (List Int) (insert 4 (as nil (List Int))))
        (define-const flags (List Bool) (as nil (List Bool)))
        (declare-datatype Queue ((queue (head Int))))";
    assert_values(
        declarations,
        &[
            ("(+ (head ints) (head (queue 1)))", "5"),
            ("(tail ints)", "(as nil (List Int))"),
            ("(and (is-nil flags) ((_ is insert) ints))", "true"),
            ("(match ints ((nil 0) ((insert x _) x)))", "4"),
        ],
    );
    assert_rejected(&format!("{declarations} (declare-datatype List ((end)))"), "already declared");
    assert_values(
        &format!("(push) {declarations} (pop) (declare-datatype List ((nil)))"),
        &[("nil", "nil")],
    );
}

#[test]
fn keeps_lambda_in_macro_after_reset_assertions() {
    let macros = "(define-fun shift ((n Int)) (Array Int Int) (lambda ((i Int)) (+ i n)))
        (define-const double (Array Int Int) (lambda ((i Int)) (select (shift i) i)))";
    // Enough terms to trigger garbage collection.
    let sums: String = (0..3000)
        .map(|n| format!("(assert (= (select (shift {n}) 1) {})) (reset-assertions)", n + 1))
        .collect();
    assert_values(&format!("{macros} {sums}"), &[("(select double 21)", "42")]);
}

#[test]
fn resolves_qualified_list_constructor_beside_declared_name() {
    let formula = "((_ is insert) (insert 3 (as nil (List Int))))";
    for declarations in [
        "(declare-datatype Tree ((nil) (node (child Tree))))",
        "(define-const nil Int 0)",
        "(declare-datatype Left ((nil))) (declare-datatype Right ((nil)))",
    ] {
        assert_all_valid(declarations, [formula.to_string()]);
    }
}
