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

- op: _native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: |
    `native_batch_norm` as exported graphs spell it: the running statistics are given or left out.

    >>> tcore._native_batch_norm_legit(tcore.tensor([[1.0], [5.0]]), None, None, True, 0.1, 0.0)[1]
    tensor([3.])
  variants: [function]
  composite: tuple(ops.native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps))

- op: _native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  variants: [function]
  composite: tuple(ops.native_batch_norm(input, weight, bias, None, None, training, momentum, eps))

- op: _native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  composite: tuple(ops.native_batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps))

# The fourth result is a library's workspace, which no kernel here has.
- op: _batch_norm_with_update(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)
  composite: (*ops.native_batch_norm(input, weight, bias, running_mean, running_var, True, momentum, eps), input.new_empty(0, dtype=tcore.uint8))

- op: group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
  doc: |
    Standardises each group of adjacent channels (dimension 1) within each sample, then scales and
    shifts each channel. `cudnn_enabled` only permits a library that the CPU does not have.

    >>> tcore.group_norm(tcore.tensor([[1.0, 5.0, 8.0, 0.0]]), 2, eps=0.0)
    tensor([[-1.,  1.,  1., -1.]])
  variants: [function]
  autocast: {cuda: float32}
  composite: normalization.group_norm

- op: native_group_norm(Tensor input, Tensor? weight, Tensor? bias, int N, int C, int HxW, int group, float eps) -> (Tensor output, Tensor mean, Tensor rstd)
  doc: |
    `group_norm` of `N` samples with `C` channels of `HxW` values, with the mean and the reciprocal
    standard deviation of each sample's groups.

    >>> tcore.native_group_norm(tcore.tensor([[1.0, 5.0]]), None, None, 1, 2, 1, 1, 0.0)[1:]
    (tensor([[3.]]), tensor([[0.5000]]))
  variants: [function]
  kernel: group_norm
  vjp:
    input, weight, bias: native_group_norm_backward(grad, input, mean, rstd, weight, N, C, HxW, group, needs, eps)

- op: native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? weight, int N, int C, int HxW, int group, bool[3] output_mask, float? eps=None) -> (Tensor grad_input, Tensor grad_weight, Tensor grad_bias)
  kernel: group_norm_backward
  composite: normalization.group_norm_backward

- op: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: |
    Standardises each channel (dimension 1) of each sample, then scales and shifts it. With
    `use_input_stats` it uses the sample's own statistics, and moves the running ones towards their
    average by `momentum`; otherwise it uses the running ones.

    >>> x = tcore.tensor([[[1.0, 5.0]]])
    >>> tcore.instance_norm(x, None, None, None, None, True, 0.1, 0.0, False)
    tensor([[[-1.,  1.]]])
  variants: [function]
  composite: normalization.instance_norm

- op: rms_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
  doc: |
    Divides by the root mean square over the last dimensions, which have `normalized_shape`, then
    scales. `eps` is by default the machine epsilon of float32, or of float64 for that dtype.

    >>> tcore.rms_norm(tcore.tensor([1.0, 7.0]), [2])
    tensor([0.2000, 1.4000])
  variants: [function]
  autocast: {cuda: float32}
  composite: normalization.rms_norm

# `rstd` is at least float32.
- op: _fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? weight, float? eps) -> (Tensor output, Tensor rstd)
  kernel: rms_norm
  vjp:
    input, weight: _fused_rms_norm_backward(grad, input, normalized_shape, rstd, weight, needs, eps)

- op: _fused_rms_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor rstd, Tensor? weight, bool[2] output_mask, float? eps=None) -> (Tensor grad_input, Tensor grad_weight)
  kernel: rms_norm_backward
  composite: normalization.rms_norm_backward
