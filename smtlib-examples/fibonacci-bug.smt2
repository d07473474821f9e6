; A property of a recursive function that does not hold: no Fibonacci number is 8.
;
; The answer unsat means that false can be derived. With two predicates in a body the derivation
; is a tree and not a trace. Run with --proof to see it end in (Fib 6 8).
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status unsat)
(declare-fun Fib (Int Int) Bool)

(assert (Fib 0 0))
(assert (Fib 1 1))
(assert (forall ((n Int) (a Int) (b Int))
  (=> (and (Fib n a) (Fib (+ n 1) b)) (Fib (+ n 2) (+ a b)))))
(assert (forall ((n Int)) (not (Fib n 8))))
(check-sat)
