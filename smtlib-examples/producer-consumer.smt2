; A producer and a consumer share an unbounded buffer under a lock.
; It is not for the diagram engine.
;
; Each updates two counters in separate steps. consumed never exceeds produced, because
; produced = buffered + consumed whenever the lock is free.
(set-logic HORN)
(set-info :status sat)
; The lock, the two program counters, and how many items are produced, buffered and consumed.
(declare-fun Inv (Bool Int Int Int Int Int) Bool)

(assert (Inv false 0 0 0 0 0))
(assert (forall ((locked Bool) (p Int) (c Int) (made Int) (held Int) (used Int))
  (=> (Inv locked p c made held used)
      (and (=> (= p 0) (not locked) (Inv true 1 c made held used))
           (=> (= p 1) (Inv locked 2 c (+ made 1) held used))
           (=> (= p 2) (Inv false 0 c made (+ held 1) used))
           (=> (= c 0) (not locked) (> held 0) (Inv true p 1 made held used))
           (=> (= c 1) (Inv locked p 2 made (- held 1) used))
           (=> (= c 2) (Inv false p 0 made held (+ used 1)))
           (<= used made)))))

(check-sat)
