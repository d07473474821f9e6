; A counter that is incremented by 3 overshoots its limit of 10.
;
; `unsat` means that no invariant exists: a bad state is reachable. Run with --proof to see the
; trace, whose facts are (Inv 0), (Inv 3), … (Inv 12).
(set-logic HORN)
(set-info :status unsat)
(declare-fun Inv (Int) Bool)

(assert (Inv 0))
(assert (forall ((x Int)) (=> (and (Inv x) (< x 10)) (Inv (+ x 3)))))
; A constraint in the head is a property to prove.
(assert (forall ((x Int)) (=> (Inv x) (<= x 10))))

(check-sat)
