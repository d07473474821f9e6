; A recursive datatype, with a function on it written as a predicate.
;
; (Length xs n) says that xs has n elements. Only the empty list has length 0.
; Needs an external SMT solver, and is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-datatype Items (par (T) ((nil) (cons (head T) (tail (Items T))))))
(declare-fun Length ((Items Int) Int) Bool)

(assert (Length (as nil (Items Int)) 0))
(assert (forall ((x Int) (xs (Items Int)) (n Int))
  (=> (Length xs n) (Length (cons x xs) (+ n 1)))))
(assert (forall ((xs (Items Int))) (=> (Length xs 0) ((_ is nil) xs))))
(check-sat)
