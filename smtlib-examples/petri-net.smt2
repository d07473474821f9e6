; A Petri net of an assembly line: 40 pallets circulate through a lathe and a press, each of which
; has a buffer and processes one pallet at a time.
;
; A place is an Int and a transition is a clause. Run with --count for the number of markings.
(set-logic HORN)
(set-info :status sat)
; Free pallets; the lathe's buffer and whether it is busy; the same for the press.
(declare-fun Marking (Int Int Int Int Int) Bool)

(assert (Marking 40 0 0 0 0))
(assert (forall ((free Int) (raw Int) (lathe Int) (turned Int) (press Int))
  (=> (Marking free raw lathe turned press)
      (and (=> (> free 0) (Marking (- free 1) (+ raw 1) lathe turned press))
           (=> (> raw 0) (= lathe 0) (Marking free (- raw 1) 1 turned press))
           (=> (= lathe 1) (Marking free raw 0 (+ turned 1) press))
           (=> (> turned 0) (= press 0) (Marking free raw lathe (- turned 1) 1))
           (=> (= press 1) (Marking (+ free 1) raw lathe turned 0))))))

; The number of pallets is invariant.
(assert (forall ((free Int) (raw Int) (lathe Int) (turned Int) (press Int))
  (=> (Marking free raw lathe turned press) (= (+ free raw lathe turned press) 40))))

(check-sat)
