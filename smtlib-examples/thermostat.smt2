; The diagram engine supports Reals if finitely many values are reachable.
;
; A heater adds 0.75 degrees a tick and the room loses 0.5. The thermostat switches on below 19
; and off above 21, and the temperature stays between 18 and 22. The arithmetic is exact.
(set-logic HORN)
(set-info :status sat)
(declare-fun Inv (Real Bool) Bool)

(assert (Inv 20.0 false))
(assert (forall ((degrees Real) (heating Bool))
  (let ((next (+ degrees (ite heating 0.75 (- 0.5)))))
    (=> (Inv degrees heating) (Inv next (or (< next 19.0) (and heating (<= next 21.0))))))))
(assert (forall ((degrees Real) (heating Bool)) (=> (Inv degrees heating) (<= 18.0 degrees 22.0))))

(check-sat)
