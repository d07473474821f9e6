; The program of race-message-lockset.smt2 under a happens-before monitor, which proves it safe.
;
; A release happens before the next acquire, and a send before its receive. Each write has to happen
; after the last one. Flags replace unbounded vector clocks: each means "ordered after that write".
;
;   producer: acquire; write; release; send
;   consumer: acquire; write; release; receive; write
(set-logic HORN)
(set-info :status sat)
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
; monitor's flags, one for each thread, the lock and the message.
(define-fun knows ((t Thread) (p-knows Bool) (c-knows Bool)) Bool
  (ite (= t Producer) p-knows c-knows))
(declare-fun Inv (Int Int Thread Bool Bool Bool Bool Bool) Bool)

(assert (! (Inv 0 0 Nobody false true true true true) :named start))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Acquire) (= owner Nobody))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) t sent
           (or p-knows (and (= t Producer) lock-knows))
           (or c-knows (and (= t Consumer) lock-knows))
           lock-knows
           message-knows))) :named acquire))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Write))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner sent
           (= t Producer) (= t Consumer) false false))) :named write))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Release))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) Nobody sent
           p-knows c-knows (knows t p-knows c-knows) message-knows))) :named release))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Send))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner true
           p-knows c-knows lock-knows (knows t p-knows c-knows)))) :named send))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Receive) sent)
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner false
           (or p-knows (and (= t Producer) message-knows))
           (or c-knows (and (= t Consumer) message-knows))
           lock-knows
           message-knows))) :named receive))

(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-knows Bool) (c-knows Bool) (lock-knows Bool) (message-knows Bool))
  (=> (and (Inv p c owner sent p-knows c-knows lock-knows message-knows)
           (= (action t p c) Write)
           (not (knows t p-knows c-knows)))
      false)) :named alarm))

(check-sat)
