; Peterson's mutual exclusion for two processes, with one clause for each statement.
;
; A process sets its flag, yields the turn, and waits until the other's flag is clear or it has the
; turn again. Each clause changes one or two arguments and leaves the rest unchanged.
; Saturation exploits this locality.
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

(assert (forall ((fa Bool) (fb Bool) (turn Bool)) (not (Inv critical fa critical fb turn))))

(check-sat)
