; The alternating bit protocol, over two channels that each hold one message and may lose it.
;
; A channel is a datatype, and `match` reads it. Despite losses and retransmissions, the receiver
; accepts each payload once and in order.
(set-logic HORN)
(set-info :status sat)
(declare-datatype Channel ((silent) (frame (bit Bool) (payload Int))))
; The sender's bit and payload, the two channels, and the receiver's expected bit and payload.
(declare-fun Inv (Bool Int Channel Channel Bool Int) Bool)
(define-fun after ((n Int)) Int (mod (+ n 1) 5))
(define-fun carries ((channel Channel) (wanted Bool)) Bool
  (match channel ((silent false) ((frame b p) (= b wanted)))))

(assert (Inv false 0 silent silent false 0))

(assert (forall ((sb Bool) (sp Int) (data Channel) (ack Channel) (rb Bool) (rp Int))
  (=> (Inv sb sp data ack rb rp)
      (and
        ; Either channel loses its message.
        (Inv sb sp silent ack rb rp)
        (Inv sb sp data silent rb rp)
        ; The sender retransmits its frame, and the receiver its last acknowledgement.
        (Inv sb sp (frame sb sp) ack rb rp)
        (Inv sb sp data (frame (not rb) 0) rb rp)
        ; The receiver accepts a new frame, which must have the expected payload.
        (=> (carries data rb) (and (= data (frame rb rp)) (Inv sb sp silent ack (not rb) (after rp))))
        ; The sender receives the acknowledgement, and advances to the next payload.
        (=> (carries ack sb) (Inv (not sb) (after sp) data silent rb rp))))))

(check-sat)
