# Losses that compare each element with its own target, and the fused terms that they reduce.
# `reduction` is 0 for none, 1 for the mean, 2 for the sum.

- op: mse_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.mse_loss

- op: _squared_error(Tensor input, Tensor target) -> Tensor
  pointwise: {dtypes: [floating], expr: square(input - target), simd: true}
  partials: {input: 2 * (input - target), target: 2 * (target - input)}

- op: l1_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.l1_loss

- op: smooth_l1_loss(Tensor input, Tensor target, int reduction=1, float beta=1.0) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.smooth_l1_loss

- op: huber_loss(Tensor input, Tensor target, int reduction=1, float delta=1.0) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.huber_loss

# A parabola within `knee` of the target, and straight lines beyond.
- op: _huber_error(Tensor input, Tensor target, float knee, float curvature, float slope) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: >
      where(abs(input - target) < knee, 0.5 * curvature * (input - target) * (input - target),
            slope * (abs(input - target) - 0.5 * knee))
    simd: true
  partials:
    input: where(abs(input - target) > knee, slope * sign(input - target), curvature * (input - target))
    target: where(abs(input - target) > knee, slope * sign(target - input), curvature * (target - input))

- op: binary_cross_entropy(Tensor input, Tensor target, Tensor? weight=None, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: refuse}
  composite: pointwise_losses.binary_cross_entropy

# The floors keep the loss and its gradient finite at probabilities of 0 and 1.
- op: _probability_error(Tensor input, Tensor target) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: >
      (target - 1) * where(input == 1, -100, log1p(-input))
      - target * where(log(input) < -100, -100, log(input))
    simd: true
  partials:
    input: (input - target) / where((1 - input) * input < 1e-12, 1e-12, (1 - input) * input)
    target: log1p(-input) - log(input)
  samples: {input: [0.1, 0.9], target: [0, 1]}

- op: binary_cross_entropy_with_logits(Tensor input, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=1) -> Tensor
  doc: |
    The cross entropy of `sigmoid(input)` against the probabilities `target`. `weight` scales each
    term, and `pos_weight` its positive part. `reduction` is 0 (none), 1 (mean) or 2 (sum).

    >>> tcore.binary_cross_entropy_with_logits(tcore.zeros(1), tcore.ones(1))
    tensor(0.6931)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.binary_cross_entropy_with_logits

# `positive` is the target times its weight. The last factor is log_sigmoid.
- op: _logit_error(Tensor input, Tensor target, Tensor positive) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: >
      (1 - target) * input
      - (positive - target + 1) * (minimum(input, 0) - log1p(exp(-abs(input))))
    simd: true
  partials:
    input: (positive - target + 1) * sigmoid(input) - positive
    target: where(input < 0, 0, -input) - log1p(exp(where(input < 0, input, -input)))
    positive: log1p(exp(where(input < 0, input, -input))) - where(input < 0, input, 0)

- op: soft_margin_loss(Tensor input, Tensor target, int reduction=1) -> Tensor
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.soft_margin_loss
  widen: true

- op: kl_div(Tensor input, Tensor target, int reduction=1, *, bool log_target=False) -> Tensor
  doc: |
    `target * (log(target) - input)`, where `input` holds log-probabilities, as does `target` with
    `log_target`. `reduction` is 0 (none), 1 (mean) or 2 (sum).

    >>> tcore.kl_div(tcore.tensor([0.5, 0.5]).log(), tcore.tensor([1.0, 0.0]), 2)
    tensor(0.6931)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.kl_div

# The gradient in a target of zero is NaN, by way of 0 / 0, as in PyTorch.
- op: _relative_entropy(Tensor input, Tensor target, bool log_target) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: >
      exp(target) * (target - input) if log_target
      else target * (log(where(target == 0, 1, target)) - input)
    simd: true
  partials:
    input: -exp(target) if log_target else -target
    target: >
      exp(target) * (target - input + 1) if log_target
      else log(target) + target / target - input
  samples: {target: [0.1, 1]}

- op: poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> Tensor
  doc: |
    Minus the log-likelihood of the counts `target` at the rates `input`, or `exp(input)` with
    `log_input`. `full` adds Stirling's approximation of `log(target!)`. `reduction` is 0 (none),
    1 (mean) or 2 (sum).

    >>> tcore.poisson_nll_loss(tcore.zeros(1), tcore.ones(1), True, False, 0.0, 1)
    tensor(1.)
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: pointwise_losses.poisson_nll_loss
  widen: true

# Raises unless every element is from `low` to `high`; `message` has a {} for the offending value.
# It gives the smallest and the largest. As an op, it can see the values inside `vmap`.
- op: _check_range(Tensor input, float low, float high, str message) -> Tensor
  composite: pointwise_losses.check_range
  vjp: {input: null}
