; Ownership transfer by message, under a lockset monitor, which reports a false positive.
;
; Two threads write a buffer under a lock. Then the producer sends it, and the consumer writes it
; without the lock. The monitor requires a lock that all writes hold, and ignores messages.
;
;   producer: acquire; write; release; send
;   consumer: acquire; write; release; receive; write
(set-logic HORN)
(set-info :status unsat)
(declare-datatype Thread ((Producer) (Consumer) (Nobody)))
(declare-datatype Action ((Acquire) (Write) (Release) (Send) (Receive) (Stop)))

; The program: the next operation of thread t, given the program counters p and c.
(define-fun action ((t Thread) (p Int) (c Int)) Action
  (match t (
    (Producer (ite (= p 0) Acquire (ite (= p 1) Write (ite (= p 2) Release
              (ite (= p 3) Send Stop)))))
    (Consumer (ite (= c 0) Acquire (ite (= c 1) Write (ite (= c 2) Release
              (ite (= c 3) Receive (ite (= c 4) Write Stop))))))
    (Nobody Stop))))
(define-fun advance ((line Int) (moves Bool)) Int (ite moves (+ line 1) line))

; The state: both program counters, the lock's owner, whether the message is in transit, and the
; monitor: writer is the last writing thread, shared is true if two threads have written, and
; guarded is true if the lock is still in the buffer's lockset, so every write has held it.
(declare-fun Inv (Int Int Thread Bool Thread Bool Bool) Bool)

(assert (! (Inv 0 0 Nobody false Nobody false true) :named start))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Acquire) (= owner Nobody))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) t sent
           writer shared guarded))) :named acquire))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Write))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner sent
           t (or shared (distinct writer t Nobody)) (and guarded (= owner t))))) :named write))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Release))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) Nobody sent
           writer shared guarded))) :named release))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Send))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner true
           writer shared guarded))) :named send))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Receive) sent)
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner false
           writer shared guarded))) :named receive))

(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (writer Thread) (shared Bool) (guarded Bool))
  (=> (and (Inv p c owner sent writer shared guarded)
           (= (action t p c) Write)
           (or shared (distinct writer t Nobody))
           (not (and guarded (= owner t))))
      false)) :named alarm))

(check-sat)
