; Records, as a compiler for smart contracts writes them.
;
; Sathorn replaces a record by its fields, and then drops the fields that no constraint reads:
; here the count of transactions. The model speaks of the record again.
; It is not for the diagram engine.
(set-logic HORN)
(set-info :status sat)
(declare-datatype Account ((account (balance Int) (credit Int) (transactions Int))))
(declare-fun Open (Account) Bool)
(declare-fun Transfer (Account Int Account) Bool)

; A transfer of any amount, in or out, that the credit covers.
(assert (forall ((a Account) (amount Int))
  (=> (>= (+ (balance a) amount (credit a)) 0)
      (Transfer a amount (account (+ (balance a) amount) (credit a) (+ (transactions a) 1))))))

(assert (forall ((limit Int)) (=> (<= 0 limit 500) (Open (account 0 limit 0)))))
(assert (forall ((a Account) (amount Int) (b Account))
  (=> (and (Open a) (Transfer a amount b)) (Open b))))
(assert (forall ((a Account)) (=> (Open a) (>= (balance a) (- 500)))))
(check-sat)
