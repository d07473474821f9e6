; A transition system as model checkers export it: init, trans and bad are defined separately,
; and three clauses join them. They may be predicates, as Init and Trans are, or macros, as bad is.
;
; Two jugs hold 3 and 5 litres. Filling, emptying and pouring can measure out 4, so it is `unsat`.
(set-logic HORN)
(set-info :status unsat)
(declare-fun Init (Int Int) Bool)
(declare-fun Trans (Int Int Int Int) Bool)
(declare-fun Inv (Int Int) Bool)
(define-fun bad ((small Int) (big Int)) Bool (= big 4))
(define-fun min ((a Int) (b Int)) Int (ite (< a b) a b))

(assert (Init 0 0))
(assert (forall ((small Int) (big Int) (small1 Int) (big1 Int))
  (=> (or (and (or (= small1 0) (= small1 3)) (= big1 big))
          (and (or (= big1 0) (= big1 5)) (= small1 small))
          (let ((poured (min small (- 5 big))))
            (and (= small1 (- small poured)) (= big1 (+ big poured))))
          (let ((poured (min big (- 3 small))))
            (and (= small1 (+ small poured)) (= big1 (- big poured)))))
      (Trans small big small1 big1))))

(assert (forall ((small Int) (big Int)) (=> (Init small big) (Inv small big))))
(assert (forall ((small Int) (big Int) (small1 Int) (big1 Int))
  (=> (and (Inv small big) (Trans small big small1 big1)) (Inv small1 big1))))
(assert (forall ((small Int) (big Int)) (=> (and (Inv small big) (bad small big)) false)))

(check-sat)
