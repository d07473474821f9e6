//! The `--view` encodings and abstractions. Z3 checks each printed model against the source clauses.

use assert_cmd::Command;

use crate::support::{assert_unknown, get_responses};

/// A Horn system without its query.
struct HornSystem<'a> {
    sort_declarations: &'a str,
    /// The name and the argument sorts of each predicate.
    predicates: &'a [(&'a str, &'a str)],
    /// The variables that every clause binds.
    binders: &'a str,
    /// The premises and the conclusion of each clause.
    rules: &'a [(&'a str, &'a str)],
}

impl HornSystem<'_> {
    fn format_clause(&self, (premise, conclusion): (&str, &str)) -> String {
        format!("(forall ({}) (=> (and {premise}) {conclusion}))", self.binders)
    }

    /// Returns the responses to the system with the query `error_condition => false`, followed by
    /// `check_commands`.
    fn run_check(&self, options: &[&str], error_condition: &str, check_commands: &str) -> String {
        let mut script = self.sort_declarations.to_owned();
        for (name, argument_sorts) in self.predicates {
            script += &format!("(declare-fun {name} ({argument_sorts}) Bool)");
        }
        for &rule in self.rules.iter().chain([&(error_condition, "false")]) {
            script += &format!("(assert {})", self.format_clause(rule));
        }
        let options = [&["--validate", "--timeout", "20"], options].concat();
        get_responses(&options, &(script + check_commands))
    }

    fn get_verdict(&self, options: &[&str], error_condition: &str) -> String {
        self.run_check(options, error_condition, "(check-sat)")
    }

    #[track_caller]
    fn assert_unknown_with_reason(
        &self,
        options: &[&str],
        error_condition: &str,
        expected_reason: &str,
    ) {
        let output =
            self.run_check(options, error_condition, "(check-sat) (get-info :reason-unknown)");
        assert_unknown(&output, expected_reason);
    }

    /// Asserts that `view` finds a model, and that Z3 proves the clauses under it.
    fn assert_safe(&self, view: &str, error_condition: &str) {
        let output = self.get_verdict(&["--view", view, "--model"], error_condition);
        let model =
            output.strip_prefix("sat\n(").unwrap_or_else(|| panic!("{error_condition}: {output}"));
        let mut script = format!("{} {}", self.sort_declarations, &model[..model.len() - 1]);
        let mut clauses = self.rules.to_vec();
        // The existence of a catamorphism needs induction, so only `--validate` checks that query.
        if view != "folds" {
            clauses.push((error_condition, "false"));
        }
        for &rule in &clauses {
            script +=
                &format!("(push) (assert (not {})) (check-sat) (pop)", self.format_clause(rule));
        }
        let expected = "unsat\n".repeat(clauses.len());
        Command::new("z3").args(["-in", "-T:60"]).write_stdin(script).assert().stdout(expected);
    }

    /// Asserts that the system is unsafe, and that the abstraction `view` returns `unknown` for it.
    fn assert_abstraction_is_inconclusive(&self, view: &str, error_condition: &str) {
        self.assert_unknown_with_reason(&["--view", view], error_condition, "abstract");
        assert_eq!(self.get_verdict(&[], error_condition), "unsat", "{error_condition}");
    }
}

const WORD_SORT_DEFINITION: &str = "(define-sort W () (_ BitVec 32))";

/// `x` and `y` are incremented together until `y` reaches `n`.
const COUNTERS: HornSystem = HornSystem {
    sort_declarations: WORD_SORT_DEFINITION,
    predicates: &[("P", "W W W")],
    binders: "(x W) (y W) (n W)",
    rules: &[
        ("(bvsle #x00000000 x) (bvsle x y) (bvsle y n)", "(P x y n)"),
        ("(P x y n) (bvslt y n)", "(P (bvadd x #x00000001) (bvadd y #x00000001) n)"),
    ],
};

#[test]
fn bounds_counters_with_integer_encoding() {
    COUNTERS.assert_safe("integers", "(P x y n) (bvslt (bvsub n x) #x00000000)");
}

#[test]
fn finds_overflow_with_integer_encoding() {
    let error_condition = "(P x y n) (bvslt (bvadd x y) #x00000000)";
    assert_eq!(COUNTERS.get_verdict(&["--view", "integers"], error_condition), "unsat");
}

#[test]
fn discards_spurious_counterexample_from_abstracted_product() {
    let error_condition = "(P x y n) (= (bvmul x x) #x00000002)";
    COUNTERS.assert_unknown_with_reason(
        &["--view", "integers", "--engine", "pdr"],
        error_condition,
        "abstract",
    );
}

#[test]
fn refines_variable_shifts_in_integer_encoding() {
    let shifts = HornSystem {
        sort_declarations: WORD_SORT_DEFINITION,
        predicates: &[("P", "W W")],
        binders: "(x W) (by W) (in W)",
        rules: &[
            ("(bvule x #x00000009) (= by #x00000001)", "(P x by)"),
            ("(P x by) (bvule in #x00000009)", "(P in (bvsub #x00000003 by))"),
        ],
    };
    shifts.assert_safe("integers", "(P x by) (bvugt (bvshl x by) #x00000024)");
    let error_condition = "(P x by) (= (bvshl x by) #x00000024)";
    assert_eq!(
        shifts.get_verdict(&["--view", "integers", "--engine", "pdr"], error_condition),
        "unsat"
    );
}

/// Returns the verdict of k-induction for three counters that start at 0. `steps` are the heads of
/// the transition clauses.
fn run_k_induction(steps: &[&str], error_condition: &str) -> String {
    let steps = steps.iter().map(|&head| ("(P x y z)", head));
    let rules = &Vec::from_iter(steps.chain([("true", "(P 0 0 0)")]));
    let predicates = &[("P", "Int Int Int")];
    let binders = "(x Int) (y Int) (z Int)";
    HornSystem { sort_declarations: "", predicates, binders, rules }
        .get_verdict(&["--engine", "kind"], error_condition)
}

#[test]
fn infers_invariant_from_counter_strides() {
    let steps = ["(P (+ x 1) (+ y 1) z)", "(P (+ x 1) (+ y 50) z)"];
    assert_eq!(run_k_induction(&steps, "(P x y z) (= x 1000) (> y 50000)"), "sat");
}

#[test]
fn infers_parity_of_sum() {
    let steps = ["(P (+ x 1) (+ y 1) z)", "(P (+ x 1) y (+ z 1))", "(P x (+ y 1) (+ z 1))"];
    assert_eq!(run_k_induction(&steps, "(P x y z) (= x 1001) (= y 1000) (= z 1000)"), "sat");
}

#[test]
fn infers_bit_vector_equalities_modulo_overflow() {
    let sums = HornSystem {
        sort_declarations: WORD_SORT_DEFINITION,
        predicates: &[("P", "W W W")],
        binders: "(x W) (y W) (z W) (in W)",
        rules: &[
            ("(= x #x00000004) (= z (bvadd x y))", "(P x y z)"),
            ("(P x y z)", "(P (bvadd x #x00000008) (bvsub y #x00000009) (bvsub z #x00000001))"),
        ],
    };
    for error_condition in
        ["(P x y z) (= (bvadd x y) (bvadd z #x00000001))", "(P x y z) (= x #x00000010)"]
    {
        assert_eq!(
            sums.get_verdict(&["--engine", "kind", "--view", "plain"], error_condition),
            "sat",
            "{error_condition}"
        );
    }
}

#[test]
fn solves_bit_masks_with_bit_encoding() {
    let masks = HornSystem {
        sort_declarations: WORD_SORT_DEFINITION,
        predicates: &[("P", "W W")],
        binders: "(x W) (y W) (in W)",
        rules: &[
            ("(= (bvand x y) #x00000000)", "(P x y)"),
            (
                "(P x y)",
                "(P (bvor x (bvand in (bvnot y))) (bvlshr (bvshl y #x00000001) #x00000001))",
            ),
        ],
    };
    masks.assert_safe("bits", "(P x y) (= ((_ extract 7 4) (bvand x y)) #x6)");
    assert_eq!(
        masks.get_verdict(&["--view", "bits"], "(P x y) (= (bvxor x y) #x12345678)"),
        "unsat"
    );
}

/// Fills `a` with increasing values, then copies it to `b`.
const FILL_AND_COPY: HornSystem = HornSystem {
    sort_declarations: "(define-sort A () (Array Int Int))",
    predicates: &[("Fill", "A Int Int"), ("Copy", "A A Int Int"), ("Done", "A A Int")],
    binders: "(a A) (b A) (i Int) (j Int) (n Int)",
    rules: &[
        ("true", "(Fill a 0 n)"),
        ("(Fill a i n) (< i n)", "(Fill (store a i (+ i 5)) (+ i 1) n)"),
        ("(Fill a i n) (>= i n)", "(Copy a b 0 n)"),
        ("(Copy a b i n) (< i n)", "(Copy a (store b i (select a i)) (+ i 1) n)"),
        ("(Copy a b i n) (>= i n)", "(Done a b n)"),
    ],
};

#[test]
fn infers_quantified_invariant_with_one_cell() {
    FILL_AND_COPY.assert_safe("cells", "(Done a b n) (<= 0 i) (< i n) (< (select b i) 5)");
    FILL_AND_COPY
        .assert_abstraction_is_inconclusive("cells", "(Done a b n) (<= 0 i n) (< (select b i) 5)");
}

#[test]
fn proves_sortedness_with_two_cells() {
    let sorted_array = HornSystem {
        sort_declarations: "(define-sort A () (Array Int Int))",
        predicates: &[("P", "A Int Int")],
        binders: "(a A) (i Int) (j Int) (n Int) (last Int) (in Int)",
        rules: &[
            ("true", "(P a 0 last)"),
            ("(P a n last) (<= last in)", "(P (store a n in) (+ n 1) in)"),
        ],
    };
    sorted_array
        .assert_safe("cells", "(P a n last) (<= 0 i) (< i j n) (> (select a i) (select a j))");
}

const LISTS: HornSystem = HornSystem {
    sort_declarations: "(declare-datatype L ((nil) (cons (head Int) (tail L))))",
    predicates: &[("Length", "L Int"), ("Count", "L Int Int"), ("Append", "L L L")],
    binders: "(x L) (y L) (z L) (e Int) (h Int) (i Int) (j Int) (k Int)",
    rules: &[
        ("true", "(Length nil 0)"),
        ("((_ is cons) x) (Length (tail x) i)", "(Length x (+ i 1))"),
        ("true", "(Count nil e 0)"),
        ("(Count x e i)", "(Count (cons h x) e (ite (= h e) (+ i 1) i))"),
        ("true", "(Append nil y y)"),
        ("(Append x y z)", "(Append (cons h x) y (cons h z))"),
    ],
};

#[test]
fn proves_list_lengths_with_catamorphisms() {
    let lengths = "(Append x y z) (Length x i) (Length y j) (Length z k)";
    LISTS.assert_safe("folds", &format!("{lengths} (distinct k (+ i j))"));
    LISTS.assert_abstraction_is_inconclusive("folds", &format!("{lengths} (> k (+ i 1))"));
}

#[test]
fn proves_element_counts_with_catamorphisms() {
    let counts = "(Append x y z) (Count x e i) (Count y e j) (Count z e k)";
    LISTS.assert_safe("folds", &format!("{counts} (distinct k (+ i j))"));
}

#[test]
fn proves_tree_sum_and_height_with_catamorphisms() {
    let trees = HornSystem {
        sort_declarations: "(declare-datatype T ((leaf) (node (left T) (key Int) (right T))))",
        predicates: &[("Sum", "T Int"), ("Height", "T Int"), ("Mirror", "T T")],
        binders: "(a T) (b T) (c T) (d T) (k Int) (i Int) (j Int)",
        rules: &[
            ("true", "(Sum leaf 0)"),
            ("(Sum a i) (Sum b j)", "(Sum (node a k b) (+ i j k))"),
            ("true", "(Height leaf 0)"),
            ("(Height a i) (Height b j)", "(Height (node a k b) (+ 1 (ite (< i j) j i)))"),
            ("true", "(Mirror leaf leaf)"),
            ("(Mirror a c) (Mirror b d)", "(Mirror (node a k b) (node d k c))"),
        ],
    };
    trees.assert_safe("folds", "(Mirror a b) (Sum a i) (Sum b j) (< i j)");
    trees.assert_safe("folds", "(Mirror a b) (Height a i) (Height b j) (< i j)");
}

#[test]
fn reports_inapplicable_view() {
    COUNTERS.assert_unknown_with_reason(
        &["--view", "folds"],
        "(P x y n) (bvslt n x)",
        "recursive datatype",
    );
    let options = ["--view", "folds", "--engine", "bmc"];
    LISTS.assert_unknown_with_reason(&options, "(Length x i) (< i 0)", "view");
}
