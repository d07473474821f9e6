; A loop with an unknown bound, so there are infinitely many states.
;
;     assume n >= 0;  i = 0;  sum = 0;
;     while (i < n) { i += 1;  sum += 2; }
;     assert sum == 2 * n;
;
; Loop denotes the states at the loop head. The verdict sat means that some formula for
; Loop satisfies all three clauses: an inductive invariant. Run with --model to see it.
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-fun Loop (Int Int Int) Bool)

(assert (forall ((n Int)) (=> (>= n 0) (Loop n 0 0))))
(assert (forall ((n Int) (i Int) (sum Int))
  (=> (and (Loop n i sum) (< i n)) (Loop n (+ i 1) (+ sum 2)))))
(assert (forall ((n Int) (i Int) (sum Int))
  (=> (and (Loop n i sum) (>= i n)) (= sum (* 2 n)))))
(check-sat)
