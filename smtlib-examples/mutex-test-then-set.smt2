; An incorrect lock: the test and the set are not atomic, so two processes can both acquire it.
;
; The transition relation is one formula, in which an input selects the process that runs.
; Sathorn partitions it on that input, into events that each access one process and the lock.
(set-logic HORN)
(set-info :status unsat)
(declare-fun Inv (Int Int Int Bool) Bool)

; Locations: 0 tests the lock, 1 sets it, 2 is the critical section and releases it.
(define-fun next-line ((line Int) (locked Bool)) Int
  (ite (and (= line 0) locked) 0 (mod (+ line 1) 3)))
(define-fun next-lock ((line Int) (locked Bool)) Bool
  (ite (= line 0) locked (= line 1)))

(assert (Inv 0 0 0 false))
(assert (forall ((a Int) (b Int) (c Int) (locked Bool) (mover Int))
  (=> (and (Inv a b c locked) (<= 1 mover 3))
      (Inv (ite (= mover 1) (next-line a locked) a)
           (ite (= mover 2) (next-line b locked) b)
           (ite (= mover 3) (next-line c locked) c)
           (next-lock (ite (= mover 1) a (ite (= mover 2) b c)) locked)))))
(assert (forall ((a Int) (b Int) (c Int) (locked Bool))
  (=> (and (Inv a b c locked) (= a 2) (or (= b 2) (= c 2))) false)))

(check-sat)
