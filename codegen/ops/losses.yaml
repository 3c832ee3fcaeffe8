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

- op: nll_loss2d(Tensor input, Tensor target, Tensor? weight=None, int reduction=1, int ignore_index=-100) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: losses.nll_loss_nd

- op: multi_margin_loss(Tensor input, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.multi_margin_loss
  widen: true

# Each row's sum of max(0, margin - its target's score + another score) ** p. With a derivative of
# its own it saves nothing of the input's size.
- op: _margin_sums(Tensor rows, Tensor index, Scalar p, Scalar margin) -> Tensor
  composite: margin_losses.margin_sums
  vjp: {rows: "_margin_sums_backward(grad, rows, index, p, margin)"}

- op: _margin_sums_backward(Tensor grad, Tensor rows, Tensor index, Scalar p, Scalar margin) -> Tensor
  composite: margin_losses.margin_sums_backward

- op: multilabel_margin_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.multilabel_margin_loss
  widen: true

- op: margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=1) -> Tensor
  doc: |
    `max(0, margin - target * (input1 - input2))`. `reduction` is 0 (none), 1 (mean) or 2 (sum).

    >>> tcore.margin_ranking_loss(tcore.ones(1), tcore.tensor([3.0]), tcore.ones(1))
    tensor(2.)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.margin_ranking_loss
  widen: true

- op: hinge_embedding_loss(Tensor input, Tensor target, float margin=1.0, int reduction=1) -> Tensor
  doc: |
    `input` where the target is 1, and `max(0, margin - input)` where it is -1. `reduction` is
    0 (none), 1 (mean) or 2 (sum).

    >>> tcore.hinge_embedding_loss(tcore.full((2,), 0.25), tcore.tensor([1, -1]), reduction=0)
    tensor([0.2500, 0.7500])
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.hinge_embedding_loss
  widen: true

- op: cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=1) -> Tensor
  doc: |
    For rows at an angle with cosine `c`: `1 - c` where the target is 1, and `max(0, c - margin)`
    where it is -1. `reduction` is 0 (none), 1 (mean) or 2 (sum).

    >>> tcore.cosine_embedding_loss(*tcore.eye(2), tcore.tensor(1))
    tensor(1.)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.cosine_embedding_loss
  widen: true

- op: triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2.0, float eps=1e-06, bool swap=False, int reduction=1) -> Tensor
  doc: |
    How far `positive` is from being `margin` nearer to `anchor` than `negative` is. With `swap`,
    the negative's distance is to the nearer of the other two. `reduction` is 0 (none), 1 (mean)
    or 2 (sum).

    >>> tcore.triplet_margin_loss(*tcore.tensor([[0.0], [3.0], [2.0]]), eps=0.0)
    tensor(2.)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: margin_losses.triplet_margin_loss
  widen: true
