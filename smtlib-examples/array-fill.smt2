; Arrays: a loop writes 7 into a[0], ..., a[n - 1].
;
; "Every element is 7" would need a quantified invariant. The standard encoding instead passes
; one arbitrary index k through the loop, and states the property for that element only.
; Needs an external SMT solver, and is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-fun Fill ((Array Int Int) Int Int Int) Bool)

(assert (forall ((a (Array Int Int)) (n Int) (k Int)) (=> (and (<= 0 k) (< k n)) (Fill a 0 n k))))
(assert (forall ((a (Array Int Int)) (i Int) (n Int) (k Int))
  (=> (and (Fill a i n k) (< i n)) (Fill (store a i 7) (+ i 1) n k))))
(assert (forall ((a (Array Int Int)) (i Int) (n Int) (k Int))
  (=> (and (Fill a i n k) (>= i n)) (= (select a k) 7))))
(check-sat)
