; A real data race. Threads a and b each think, then run `copy = count; count = copy + 1`.
;
; The state includes each thread's program counter. A clause is one atomic step of one
; thread, so the derivations are the interleavings. `--trace --shortest` prints one that races.
(set-logic HORN)
(set-info :status unsat)
(declare-datatype Line ((Think) (Read) (Write) (Done)))
(declare-fun Inv (Line Line Int Int Int) Bool)

(assert (! (Inv Think Think 0 0 0) :named start))

(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= a Think))
      (Inv Read b a-copy b-copy count))) :named a-thinks))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= a Read))
      (Inv Write b count b-copy count))) :named a-reads))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= a Write))
      (Inv Done b a-copy b-copy (+ a-copy 1)))) :named a-writes))

(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= b Think))
      (Inv a Read a-copy b-copy count))) :named b-thinks))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= b Read))
      (Inv a Write a-copy count count))) :named b-reads))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (= b Write))
      (Inv a Done a-copy b-copy (+ b-copy 1)))) :named b-writes))

; A race: both threads are about to access the counter, and one of them to write it.
(define-fun conflicts ((one Line) (other Line)) Bool
  (and (= one Write) (or (= other Read) (= other Write))))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int))
  (=> (and (Inv a b a-copy b-copy count) (or (conflicts a b) (conflicts b a)))
      false)) :named race))

(check-sat)
