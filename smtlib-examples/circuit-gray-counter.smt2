; A synchronous circuit: a 6-bit counter with an enable input, and a register with its Gray code.
;
; In each clock cycle, at most one bit of the Gray code may change. A word d has at most
; one bit set when d & (d - 1) is 0.
(set-logic HORN)
(set-info :status sat)
(define-sort Word () (_ BitVec 6))
; The counter, its Gray code, and the Gray code of the previous cycle.
(declare-fun Inv (Word Word Word) Bool)
(define-fun gray ((n Word)) Word (bvxor n (bvlshr n #b000001)))

(assert (Inv #b000000 #b000000 #b000000))
(assert (forall ((count Word) (code Word) (before Word) (enable Bool))
  (let ((next (ite enable (bvadd count #b000001) count)))
    (=> (Inv count code before) (Inv next (gray next) code)))))
(assert (forall ((count Word) (code Word) (before Word))
  (let ((d (bvxor code before)))
    (=> (Inv count code before) (= (bvand d (bvsub d #b000001)) #b000000)))))

(check-sat)
