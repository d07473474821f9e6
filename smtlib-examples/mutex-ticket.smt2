; A ticket lock for three processes. The counters grow without bound.
; It is not for the diagram engine.
;
; A process is idle (0), waiting (1) or in the critical section (2). `--engine abstraction` keeps
; the program counters explicit, and learns predicates such as "waiting tickets are distinct".
(set-logic HORN)
(set-info :status sat)
; The next ticket, the one being served, then each process's program counter and ticket.
(declare-fun Inv (Int Int Int Int Int Int Int Int) Bool)

(define-fun step ((next Int) (serving Int) (pc Int) (ticket Int)
                  (next1 Int) (serving1 Int) (pc1 Int) (ticket1 Int)) Bool
  (or (and (= pc 0) (= pc1 1) (= ticket1 next) (= next1 (+ next 1)) (= serving1 serving))
      (and (= pc 1) (= ticket serving) (= pc1 2) (= ticket1 ticket) (= next1 next) (= serving1 serving))
      (and (= pc 2) (= pc1 0) (= ticket1 ticket) (= next1 next) (= serving1 (+ serving 1)))))

(assert (Inv 0 0 0 0 0 0 0 0))
(assert (forall ((n Int) (s Int) (a Int) (ta Int) (b Int) (tb Int) (c Int) (tc Int)
                 (n1 Int) (s1 Int) (pc1 Int) (t1 Int))
  (=> (Inv n s a ta b tb c tc)
      (and (=> (step n s a ta n1 s1 pc1 t1) (Inv n1 s1 pc1 t1 b tb c tc))
           (=> (step n s b tb n1 s1 pc1 t1) (Inv n1 s1 a ta pc1 t1 c tc))
           (=> (step n s c tc n1 s1 pc1 t1) (Inv n1 s1 a ta b tb pc1 t1))
           (not (or (= a b 2) (= a c 2) (= b c 2)))))))

(check-sat)
