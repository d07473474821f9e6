; Three statecharts in parallel: a train, a gate and their controller.
;
; Each region is an enumeration. A transition that sends an event and the one that receives it are
; one clause. The property is that the gate is down whenever the train is on the crossing.
(set-logic HORN)
(set-info :status sat)
(declare-datatypes ((Train 0) (Gate 0) (Control 0))
  (((far) (near) (crossing) (past))
   ((up) (lowering) (down) (raising))
   ((clear) (closing) (go) (opening))))
(declare-fun State (Train Gate Control) Bool)

(assert (State far up clear))
(assert (forall ((t Train) (g Gate) (c Control)) (and
  ; The train signals its approach, passes the signal, and reports its exit.
  (=> (State far g clear) (State near g closing))
  (=> (State near g go) (State crossing g go))
  (=> (State crossing g c) (State past g c))
  (=> (State past g go) (State far g opening))
  ; The gate executes the controller's commands asynchronously.
  (=> (and (State t g closing) (or (= g up) (= g raising))) (State t lowering closing))
  (=> (State t lowering c) (State t down c))
  (=> (State t raising c) (State t up c))
  ; The signal shows go only once the gate is down.
  (=> (State t down closing) (State t down go))
  (=> (State t down opening) (State t raising clear)))))

(assert (forall ((g Gate) (c Control)) (=> (State crossing g c) (= g down))))

(check-sat)
