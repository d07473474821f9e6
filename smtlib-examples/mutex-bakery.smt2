; Lamport's bakery lock for two processes. The numbers grow without bound.
; It is not for the diagram engine.
;
; A process is idle (0), waiting (1) or in the critical section (2). It picks a number above the
; other's, and enters when the other has none or a higher one.
(set-logic HORN)
(set-info :status sat)
; Each process's program counter and number.
(declare-fun Inv (Int Int Int Int) Bool)

(define-fun step ((pc Int) (own Int) (other Int) (pc1 Int) (own1 Int)) Bool
  (or (and (= pc 0) (= pc1 1) (= own1 (+ other 1)))
      (and (= pc 1) (or (= other 0) (< own other)) (= pc1 2) (= own1 own))
      (and (= pc 2) (= pc1 0) (= own1 0))))

(assert (Inv 0 0 0 0))
(assert (forall ((a Int) (x Int) (b Int) (y Int) (pc1 Int) (own1 Int))
  (=> (Inv a x b y)
      (and (=> (step a x y pc1 own1) (Inv pc1 own1 b y))
           (=> (step b y x pc1 own1) (Inv a x pc1 own1))
           (not (= a b 2))))))

(check-sat)
