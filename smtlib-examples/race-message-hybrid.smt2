; The program of race-message-lockset.smt2 under a hybrid monitor, which proves it safe.
;
; Only messages order writes here. Two writes that no message orders must both hold the lock.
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

; The state: both program counters, the lock's owner, whether the message is in transit, and three
; write sets: the producer's since its send, the producer's that are not yet ordered before the
; consumer, and the consumer's. A set is 0 if empty, 1 if all its writes held the lock, else 2.
(define-fun add ((set Int) (writes Bool) (holds-lock Bool)) Int
  (ite writes (ite (and holds-lock (< set 2)) 1 2) set))
(declare-fun Inv (Int Int Thread Bool Int Int Int) Bool)

(assert (! (Inv 0 0 Nobody false 0 0 0) :named start))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Acquire) (= owner Nobody))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) t sent
           p-unsent p-unseen c-unseen))) :named acquire))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Write))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner sent
           (add p-unsent (= t Producer) (= owner t))
           (add p-unseen (= t Producer) (= owner t))
           (add c-unseen (= t Consumer) (= owner t))))) :named write))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Release))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) Nobody sent
           p-unsent p-unseen c-unseen))) :named release))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Send))
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner true
           0 p-unseen c-unseen))) :named send))
(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Receive) sent)
      (Inv (advance p (= t Producer)) (advance c (= t Consumer)) owner false
           p-unsent p-unsent c-unseen))) :named receive))

(assert (! (forall ((p Int) (c Int) (owner Thread) (sent Bool) (t Thread)
                    (p-unsent Int) (p-unseen Int) (c-unseen Int))
  (=> (and (Inv p c owner sent p-unsent p-unseen c-unseen)
           (= (action t p c) Write)
           (> (ite (= t Producer) c-unseen p-unseen) (ite (= owner t) 1 0)))
      false)) :named alarm))

(check-sat)
