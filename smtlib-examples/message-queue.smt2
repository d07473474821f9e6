; A producer sends numbers modulo 4 through a queue of three slots, and a consumer checks that
; they arrive in order.
;
; Dequeuing shifts the queue: the next value of one slot is the current value of another.
; Such a transition has no finite diagram, so candidate values come from the reached states.
(set-logic HORN)
(set-info :status sat)
; The number to send next, the queue's length and slots, and the number expected next.
(declare-fun Inv (Int Int Int Int Int Int) Bool)

(assert (Inv 0 0 0 0 0 0))

; Send.
(assert (forall ((next Int) (len Int) (q0 Int) (q1 Int) (q2 Int) (want Int))
  (=> (and (Inv next len q0 q1 q2 want) (< len 3))
      (Inv (mod (+ next 1) 4) (+ len 1)
           (ite (= len 0) next q0) (ite (= len 1) next q1) (ite (= len 2) next q2) want))))

; Receive.
(assert (forall ((next Int) (len Int) (q0 Int) (q1 Int) (q2 Int) (want Int))
  (=> (and (Inv next len q0 q1 q2 want) (> len 0))
      (Inv next (- len 1) q1 q2 0 (mod (+ want 1) 4)))))

(assert (forall ((next Int) (len Int) (q0 Int) (q1 Int) (q2 Int) (want Int))
  (=> (and (Inv next len q0 q1 q2 want) (> len 0)) (= q0 want))))

(check-sat)
