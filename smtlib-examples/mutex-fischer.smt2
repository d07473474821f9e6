; Fischer's timed lock for two processes, with real-valued clocks.
; It is not for the diagram engine.
;
; A process is idle (0), requesting (1), waiting (2) or in the critical section (3). It writes its
; ID within one time unit and waits for two, so a competing write precedes its second read.
; With a wait of 1.0 the answer is unsat.
(set-logic HORN)
(set-info :status sat)
; The last ID written, then each process's program counter and clock.
(declare-fun Inv (Int Int Real Int Real) Bool)

(define-fun step ((id Int) (owner Int) (pc Int) (clock Real) (owner1 Int) (pc1 Int) (clock1 Real)) Bool
  (or (and (= pc 0) (= owner 0) (= pc1 1) (= owner1 owner) (= clock1 0.0))
      (and (= pc 1) (<= clock 1.0) (= pc1 2) (= owner1 id) (= clock1 0.0))
      (and (= pc 2) (>= clock 2.0) (= owner id) (= pc1 3) (= owner1 owner) (= clock1 clock))
      (and (= pc 2) (distinct owner id) (= pc1 0) (= owner1 owner) (= clock1 clock))
      (and (= pc 3) (= pc1 0) (= owner1 0) (= clock1 clock))))

(assert (Inv 0 0 0.0 0 0.0))
(assert (forall ((owner Int) (a Int) (x Real) (b Int) (y Real)
                 (owner1 Int) (pc1 Int) (clock1 Real) (delay Real))
  (=> (Inv owner a x b y)
      (and (=> (step 1 owner a x owner1 pc1 clock1) (Inv owner1 pc1 clock1 b y))
           (=> (step 2 owner b y owner1 pc1 clock1) (Inv owner1 a x pc1 clock1))
           (=> (>= delay 0.0) (Inv owner a (+ x delay) b (+ y delay)))
           (not (= a b 3))))))

(check-sat)
