; The program of race-counter.smt2, with a lock around `copy = count; count = copy + 1`.
;
; The query is the same, and now no interleaving reaches it.
(set-logic HORN)
(set-info :status sat)
(declare-datatype Line ((Think) (Acquire) (Read) (Write) (Release) (Done)))
(declare-fun Inv (Line Line Int Int Int Bool) Bool)

(assert (! (Inv Think Think 0 0 0 false) :named start))

(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Think))
      (Inv Acquire b a-copy b-copy count locked))) :named a-thinks))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Acquire) (not locked))
      (Inv Read b a-copy b-copy count true))) :named a-acquires))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Read))
      (Inv Write b count b-copy count locked))) :named a-reads))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Write))
      (Inv Release b a-copy b-copy (+ a-copy 1) locked))) :named a-writes))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Release))
      (Inv Done b a-copy b-copy count false))) :named a-releases))

(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= b Think))
      (Inv a Acquire a-copy b-copy count locked))) :named b-thinks))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= b Acquire) (not locked))
      (Inv a Read a-copy b-copy count true))) :named b-acquires))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= b Read))
      (Inv a Write a-copy count count locked))) :named b-reads))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= b Write))
      (Inv a Release a-copy b-copy (+ b-copy 1) locked))) :named b-writes))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= b Release))
      (Inv a Done a-copy b-copy count false))) :named b-releases))

; A race: both threads are about to access the counter, and one of them to write it.
(define-fun conflicts ((one Line) (other Line)) Bool
  (and (= one Write) (or (= other Read) (= other Write))))
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (or (conflicts a b) (conflicts b a)))
      false)) :named race))
; No update is lost either.
(assert (! (forall ((a Line) (b Line) (a-copy Int) (b-copy Int) (count Int) (locked Bool))
  (=> (and (Inv a b a-copy b-copy count locked) (= a Done) (= b Done))
      (= count 2))) :named lost-update))

(check-sat)
