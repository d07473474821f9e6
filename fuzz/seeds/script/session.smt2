(set-option :print-success true) (set-option :global-declarations false) (set-info :status sat)
(declare-rel |é| (Int)) (declare-var x Int) (define-const one Int 1) ; café
(push 2) (rule (=> (let ((y x)) (exists ((z Int)) (< y z one))) (|é| x)) first) (query |é| :print-answer true)
(assert (! (not (|é| 2)) :named two)) (check-sat-assuming (two)) (get-value (x)) (get-assertions) (pop 1)
(reset-assertions) (echo "a ""b""") (get-info :name) (get-option :rlimit) (reset) (set-logic QF_LIA) (exit)
