; A minimal safety problem: a counter starts at 0 and is incremented while it is below 1000.
;
; Inv is the unknown. The three clauses say that it holds initially, that it is inductive, and that
; it excludes the bad states. `sat` means that such an invariant exists, so the system is safe.
; No bound on x is declared: x' = x + 1 is unfolded only for the values that are reached.
(set-logic HORN)
(set-info :status sat)
(declare-fun Inv (Int) Bool)

(assert (Inv 0))
(assert (forall ((x Int)) (=> (and (Inv x) (< x 1000)) (Inv (+ x 1)))))
(assert (forall ((x Int)) (=> (and (Inv x) (> x 1000)) false)))

(check-sat)
