; Real arithmetic: a controller samples a tank's level once per tick.
;
; While the pump runs, the level rises by any amount up to 1.5 a tick. Otherwise it falls by up
; to 0.5. The controller starts the pump below 3 and stops it above 8. The tank holds 10.
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-fun Tank (Real Bool) Bool)

(assert (Tank 5.0 false))
(assert (forall ((level Real) (pump Bool) (flow Real) (next Real))
  (=> (and (Tank level pump)
           (ite pump (<= 0.0 flow 1.5) (<= (- 0.5) flow 0.0))
           (= next (+ level flow)))
      (Tank next (or (< next 3.0) (and pump (<= next 8.0)))))))
; The tank neither empties nor overflows.
(assert (forall ((level Real) (pump Bool)) (=> (Tank level pump) (< 0.0 level 10.0))))
(check-sat)
