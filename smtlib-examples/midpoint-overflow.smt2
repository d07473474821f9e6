; Bit-vector arithmetic is modular: the classic overflow bug in binary search.
;
; Search relates the bounds of a search over any range of signed 32-bit indices. The midpoint
; (low + high) / 2 should lie between them, but the sum can overflow. Run with --proof for bounds
; that trigger the overflow.
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status unsat)
(define-sort Word () (_ BitVec 32))
(define-fun middle ((low Word) (high Word)) Word (bvsdiv (bvadd low high) #x00000002))
(declare-fun Search (Word Word) Bool)

(assert (forall ((high Word)) (=> (bvsge high #x00000000) (Search #x00000000 high))))
(assert (forall ((low Word) (high Word))
  (=> (and (Search low high) (bvslt low high))
      (and (Search low (middle low high))
           (Search (bvadd (middle low high) #x00000001) high)))))
(assert (forall ((low Word) (high Word))
  (=> (and (Search low high) (bvslt low high)) (bvsle low (middle low high)))))
(check-sat)
