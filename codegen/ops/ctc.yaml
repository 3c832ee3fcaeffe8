# Connectionist temporal classification (Graves et al., 2006). `reduction` is 0 for none, 1 for the
# mean and 2 for the sum.

- op: ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor
  doc: |
    Minus the log of the probability of all the alignments of `log_probs`, which is (steps, [batch,]
    classes), that spell a target. `tnn.functional.ctc_loss` has the details.

    >>> tcore.ctc_loss(tcore.full((2, 1, 2), 0.5).log(), tcore.tensor([[1]]), [2], [1])
    tensor(0.2877)
  variants: [function]
  autocast: {cpu: float32}
  composite: ctc.loss
  mixed_devices: true

- op: ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor
  variants: [function]
  autocast: {cpu: float32}
  composite: ctc.loss_of_tensors
  mixed_devices: true

# `targets` is padded (batch, length), or the targets end to end. log_alpha is (batch, steps,
# 2 * longest target + 1). `zero_infinity` changes only the gradient.
- op: _ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor neg_log_likelihood, Tensor log_alpha)
  kernel: ctc_loss
  vjp:
    log_probs: >-
      _ctc_loss_backward(grad, log_probs, targets, input_lengths, target_lengths,
      neg_log_likelihood, log_alpha, blank, zero_infinity)
    targets: null

# As in PyTorch, this is exp(log_probs) more than the derivative. A log_softmax in front removes that.
- op: _ctc_loss_backward(Tensor grad, Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int blank, bool zero_infinity=False) -> Tensor
  kernel: ctc_loss_backward
  composite: ctc.backward
