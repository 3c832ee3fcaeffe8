# Each backward op pairs a fused kernel with a composite, which gives the higher derivatives.

- op: layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  doc: |
    Standardises over the last dimensions, which have `normalized_shape`, then scales and shifts.
    `cudnn_enable` only permits a library that the CPU does not have.

    >>> tcore.layer_norm(tcore.tensor([1.0, 5.0]), [2])
    tensor([-1.0000,  1.0000])
  variants: [function]
  autocast: {cuda: float32}
  composite: ops.native_layer_norm(input, normalized_shape, weight, bias, eps)[0]

- op: native_layer_norm(Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor output, Tensor mean, Tensor rstd)
  doc: |
    `layer_norm`, with the mean and the reciprocal standard deviation that it used.

    >>> tcore.native_layer_norm(tcore.tensor([1.0, 5.0]), [2], None, None, 0.0)[1:]
    (tensor([3.]), tensor([0.5000]))
  variants: [function]
  autocast: {cuda: float32}
  kernel: layer_norm
  vjp:
    input, weight, bias: native_layer_norm_backward(grad, input, normalized_shape, mean, rstd, weight, bias, needs, eps)

# `eps` lets the statistics be computed again, where they must be differentiable or were rounded.
- op: native_layer_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask, float? eps=None) -> (Tensor grad_input, Tensor grad_weight, Tensor grad_bias)
  kernel: layer_norm_backward
  composite: normalization.layer_norm_backward

- op: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: |
    Standardises each channel (dimension 1), then scales and shifts it. Training uses the batch's
    statistics and moves the running ones towards them by `momentum`; evaluation uses the running
    ones. `cudnn_enabled` only permits a library that the CPU does not have.

    >>> x = tcore.tensor([[1.0], [5.0]])
    >>> tcore.batch_norm(x, None, None, None, None, True, 0.1, 0.0, False).tolist()
    [[-1.0], [1.0]]
  variants: [function]
  composite: input.clone() if input.shape == (0,) else ops.native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)[0]

# The running statistics are written but not marked so: a layer that runs twice before one backward
# pass would otherwise fail the version check on them.
- op: native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps) -> (Tensor output, Tensor save_mean, Tensor save_invstd)
  doc: |
    `batch_norm`, with the batch's mean and reciprocal standard deviation (empty in evaluation).

    >>> x = tcore.tensor([[1.0], [5.0]])
    >>> tcore.native_batch_norm(x, None, None, None, None, True, 0.1, 0.0)[1:]
    (tensor([3.]), tensor([0.5000]))
  variants: [function]
  kernel: batch_norm
  vjp:
    input, weight, bias: native_batch_norm_backward(grad, input, weight, running_mean, running_var, save_mean, save_invstd, training, eps, needs)

- op: native_batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight, Tensor? running_mean, Tensor? running_var, Tensor? save_mean, Tensor? save_invstd, bool train, float eps, bool[3] output_mask) -> (Tensor grad_input, Tensor grad_weight, Tensor grad_bias)
  kernel: batch_norm_backward
  composite: normalization.batch_norm_backward
