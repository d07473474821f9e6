; Temporal properties of Peterson's protocol. Run with --trace to see the paths.
;
; `check-ctl` names the predicate's arguments, and evaluates a formula in its initial states.
(set-logic HORN)
(set-info :status sat)
(declare-datatype Line ((idle) (yielding) (waiting) (critical)))
; The program counter and flag of process A, those of B, and whether it is A's turn.
(declare-fun Inv (Line Bool Line Bool Bool) Bool)

(assert (forall ((turn Bool)) (Inv idle false idle false turn)))

(assert (forall ((fa Bool) (b Line) (fb Bool) (turn Bool)) (and
  (=> (Inv idle fa b fb turn) (Inv yielding true b fb turn))
  (=> (Inv yielding fa b fb turn) (Inv waiting fa b fb false))
  (=> (and (Inv waiting fa b fb turn) (or (not fb) turn)) (Inv critical fa b fb turn))
  (=> (Inv critical fa b fb turn) (Inv idle false b fb turn)))))

(assert (forall ((a Line) (fa Bool) (fb Bool) (turn Bool)) (and
  (=> (Inv a fa idle fb turn) (Inv a fa yielding true turn))
  (=> (Inv a fa yielding fb turn) (Inv a fa waiting fb true))
  (=> (and (Inv a fa waiting fb turn) (or (not fa) (not turn))) (Inv a fa critical fb turn))
  (=> (Inv a fa critical fb turn) (Inv a fa idle false turn)))))

(check-sat)

; true: mutual exclusion.
(check-ctl (Inv a fa b fb turn) (AG (not (= a b critical))))
; true: a state with both processes idle is always reachable.
(check-ctl (Inv a fa b fb turn) (AG (EF (= a b idle))))
; false: without fairness, A may never enter. The counterexample has a loop in which only B runs.
(check-ctl (Inv a fa b fb turn) (AF (= a critical)))
; true: on paths where A waits and B enters infinitely often, A also enters.
(check-ctl (Inv a fa b fb turn) (AF (= a critical)) :fair (= a waiting) :fair (= b critical))
; false: the protocol is deadlock-free.
(check-ctl (Inv a fa b fb turn) (EF deadlock))
