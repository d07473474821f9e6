; A recursive function with two calls gives a clause with two predicates in its body.
;
;     f(n) = if n > 100 then n - 10 else f(f(n + 11))
;
; (F n r) says that f(n) returns r. The model is a summary of f that is strong enough to show
; that f(n) = 91 for every n <= 101.
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-fun F (Int Int) Bool)

(assert (forall ((n Int)) (=> (> n 100) (F n (- n 10)))))
(assert (forall ((n Int) (inner Int) (result Int))
  (=> (and (<= n 100) (F (+ n 11) inner) (F inner result)) (F n result))))
(assert (forall ((n Int) (result Int)) (=> (and (F n result) (<= n 101)) (= result 91))))
(check-sat)
