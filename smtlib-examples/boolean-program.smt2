; A Boolean program, as from predicate abstraction of a driver, with a predicate for each location:
;
;   do {  Loop:     acquire(); same = true;
;         Locked:   if (*) { release(); same = false; }
;   } while (!same);
;   Done: release();
;
; The lock must never be acquired while held, nor released while free: two queries.
(set-logic HORN)
(set-info :status sat)
(declare-fun Loop (Bool) Bool)
(declare-fun Locked (Bool Bool) Bool)
(declare-fun Test (Bool Bool) Bool)
(declare-fun Done (Bool) Bool)

(assert (Loop false))
(assert (forall ((held Bool)) (=> (Loop held) (Locked true true))))
(assert (forall ((held Bool) (same Bool) (choice Bool))
  (=> (Locked held same) (ite choice (Test false false) (Test held same)))))
(assert (forall ((held Bool) (same Bool)) (=> (Test held same) (ite same (Done held) (Loop held)))))

(assert (not (Loop true)))
(assert (not (Done false)))

(check-sat)
