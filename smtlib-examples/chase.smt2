; A system with a small diagram: x counts up to 3, and y is the previous value of x.
;
; Run with --dot relation to see the transition as a substitution diagram. Each node is the
; transition formula after substituting the values on the path from the root.
(set-logic HORN)
(set-info :status sat)
(declare-fun Inv (Int Int) Bool)

(assert (Inv 0 0))
(assert (forall ((x Int) (y Int)) (=> (and (Inv x y) (< y 2)) (Inv (+ x 1) x))))
(assert (forall ((x Int) (y Int)) (=> (Inv x y) (<= y x 3))))

(check-sat)
