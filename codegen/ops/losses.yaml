# The ops behind tnn.functional's losses. `reduction` is 0 for none, 1 for the mean, 2 for the sum.

- op: nll_loss_forward(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index) -> (Tensor output, Tensor total_weight)
  kernel: nll_loss
  vjp:
    input: nll_loss_backward(grad, input, target, weight, reduction, ignore_index, total_weight)

- op: nll_loss_backward(Tensor grad_output, Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index, Tensor total_weight) -> Tensor
  kernel: nll_loss_backward
  composite: losses.nll_loss_backward

- op: nll_loss(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: ops.nll_loss_forward(input, target, weight, reduction, ignore_index)[0]

- op: nll_loss_nd(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: losses.nll_loss_nd

# nll_loss_forward of log_softmax, which is never written out. Each row of `log_sums` holds a
# sample's largest score, and how far its log-sum-exp is above that.
- op: _cross_entropy_forward(Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index) -> (Tensor output, Tensor total_weight, Tensor log_sums)
  kernel: cross_entropy
  vjp:
    input: >-
      _cross_entropy_backward(grad, input, target, weight, reduction, ignore_index, total_weight,
      log_sums)

- op: _cross_entropy_backward(Tensor grad_output, Tensor input, Tensor target, Tensor? weight, int reduction, int ignore_index, Tensor total_weight, Tensor log_sums) -> Tensor
  kernel: cross_entropy_backward
  composite: losses.cross_entropy_backward

- op: cross_entropy_loss(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100, float label_smoothing=0.0) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: losses.cross_entropy

- op: mse_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: losses.mse_loss
  widen: true
