# A stride that is None or empty is the kernel's size. An index counts positions within one channel.

- op: max_pool2d(Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest value in each window of the last two dimensions; NaN if the window holds one.

    >>> tcore.max_pool2d(tcore.arange(8.0).view(1, 2, 4), 2)
    tensor([[[5., 7.]]])
  variants: [function]
  kernel: max_pool2d
  composite: ops.max_pool2d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)[0]

- op: max_pool2d_with_indices(Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  kernel: max_pool2d_with_indices
  vjp:
    input: max_pool2d_with_indices_backward(grad, input, kernel_size, stride, padding, dilation, ceil_mode, indices)

- op: max_pool2d_with_indices_backward(Tensor grad_output, Tensor input, int[2] kernel_size, int[2]? stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor
  kernel: max_pool2d_backward
  vjp:
    grad_output: reshape(gather(flatten(grad, -2), -1, flatten(indices, -2)), indices.shape)
    input: null
    indices: null

- op: max_pool1d(Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest value in each window of the last dimension; NaN if the window holds one.

    >>> tcore.max_pool1d(tcore.tensor([[1.0, 4.0, 3.0, 2.0]]), 2)
    tensor([[4., 3.]])
  variants: [function]
  composite: pooling.max_pool1d

- op: max_pool1d_with_indices(Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  doc: |
    `max_pool1d`, with the position of each maximum.

    >>> tcore.max_pool1d_with_indices(tcore.tensor([[1.0, 4.0, 3.0, 2.0]]), 2)[1]
    tensor([[1, 2]])
  variants: [function]
  composite: pooling.max_pool1d_with_indices

- op: avg_pool2d(Tensor input, int[2] kernel_size, int[2]? stride=None, int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: |
    The mean of each window of the last two dimensions.

    >>> tcore.ops.avg_pool2d(tcore.arange(8.0).view(1, 2, 4), 2)
    tensor([[[2.5000, 4.5000]]])
  kernel: avg_pool2d
  vjp:
    input: avg_pool2d_backward(grad, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)

- op: avg_pool2d_backward(Tensor grad_output, Tensor input, int[2] kernel_size, int[2]? stride, int[2] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  kernel: avg_pool2d_backward
  vjp:
    grad_output: avg_pool2d(grad, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    input: null

- op: avg_pool1d(Tensor input, int[1] kernel_size, int[1]? stride=None, int[1] padding=0, bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  doc: |
    The mean of each window of the last dimension.

    >>> tcore.avg_pool1d(tcore.tensor([[1.0, 3.0, 5.0, 9.0]]), 2)
    tensor([[2., 7.]])
  variants: [function]
  composite: pooling.avg_pool1d

- op: adaptive_avg_pool2d(Tensor input, int[2] output_size) -> Tensor
  doc: |
    Means over windows of the last two dimensions, sized so that the result has `output_size`.

    >>> tcore.ops.adaptive_avg_pool2d(tcore.arange(6.0).view(1, 2, 3), (1, 2))
    tensor([[[2., 3.]]])
  composite: pooling.adaptive_avg_pool2d

- op: _adaptive_avg_pool2d(Tensor input, int[2] output_size) -> Tensor
  kernel: adaptive_avg_pool2d
  vjp:
    input: _adaptive_avg_pool2d_backward(grad, input)

- op: _adaptive_avg_pool2d_backward(Tensor grad_output, Tensor input) -> Tensor
  kernel: adaptive_avg_pool2d_backward
  vjp:
    grad_output: _adaptive_avg_pool2d(grad, [grad_output.shape[-2], grad_output.shape[-1]])
    input: null

- op: adaptive_avg_pool1d(Tensor input, int[1] output_size) -> Tensor
  doc: |
    Means over windows of the last dimension, sized so that the result has `output_size`.

    >>> tcore.adaptive_avg_pool1d(tcore.tensor([[1.0, 3.0, 7.0]]), 2)
    tensor([[2., 5.]])
  variants: [function]
  composite: pooling.adaptive_avg_pool1d

- op: max_pool3d(Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest value in each window of the last three dimensions; NaN if the window holds one.

    >>> tcore.max_pool3d(tcore.arange(8.0).view(1, 2, 2, 2), 2)
    tensor([[[[7.]]]])
  variants: [function]
  autocast: {cpu: float32}
  kernel: max_pool3d
  composite: ops.max_pool3d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)[0]

- op: max_pool3d_with_indices(Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  kernel: max_pool3d_with_indices
  vjp:
    input: _max_pool_backward(grad, input, indices, 3)

- op: max_pool3d_with_indices_backward(Tensor grad_output, Tensor input, int[3] kernel_size, int[3]? stride, int[3] padding, int[3] dilation, bool ceil_mode, Tensor indices) -> Tensor
  composite: pooling.max_pool3d_backward

# Adds each gradient to the position that its index names, among the last `rank` dimensions.
- op: _max_pool_backward(Tensor grad_output, Tensor input, Tensor indices, int rank) -> Tensor
  kernel: max_pool_backward
  vjp:
    grad_output: reshape(gather(flatten(grad, -rank), -1, flatten(indices, -rank)), indices.shape)
    input: null
    indices: null

- op: _adaptive_max_pool(Tensor input, int[] output_size) -> (Tensor values, Tensor indices)
  kernel: adaptive_max_pool
  vjp:
    input: _max_pool_backward(grad, input, indices, len(output_size))

- op: adaptive_max_pool1d(Tensor input, int[1] output_size) -> (Tensor, Tensor)
  doc: |
    Maxima and their positions, over windows sized so that the result has `output_size`.

    >>> tcore.adaptive_max_pool1d(tcore.tensor([[1.0, 7.0, 3.0, 4.0]]), 2)
    (tensor([[7., 4.]]), tensor([[1, 3]]))
  variants: [function]
  composite: pooling.adaptive_max_pool1d

- op: adaptive_max_pool2d(Tensor input, int[2] output_size) -> (Tensor, Tensor)
  composite: pooling.adaptive_max_pool2d

- op: adaptive_max_pool3d(Tensor input, int[3] output_size) -> (Tensor, Tensor)
  autocast: {cpu: float32}
  composite: pooling.adaptive_max_pool3d

- op: adaptive_max_pool2d_backward(Tensor grad_output, Tensor input, Tensor indices) -> Tensor
  composite: ops._max_pool_backward(grad_output, input, indices, 2)

- op: adaptive_max_pool3d_backward(Tensor grad_output, Tensor input, Tensor indices) -> Tensor
  composite: ops._max_pool_backward(grad_output, input, indices, 3)

- op: avg_pool3d(Tensor input, int[3] kernel_size, int[3]? stride=None, int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: |
    The mean of each window of the last three dimensions.

    >>> tcore.ops.avg_pool3d(tcore.arange(8.0).view(1, 2, 2, 2), 2)
    tensor([[[[3.5000]]]])
  autocast: {cpu: float32}
  kernel: avg_pool3d
  vjp:
    input: avg_pool3d_backward(grad, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)

- op: avg_pool3d_backward(Tensor grad_output, Tensor input, int[3] kernel_size, int[3]? stride, int[3] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  kernel: avg_pool3d_backward
  vjp:
    grad_output: avg_pool3d(grad, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    input: null

- op: adaptive_avg_pool3d(Tensor input, int[3] output_size) -> Tensor
  autocast: {cpu: float32}
  composite: pooling.adaptive_avg_pool3d

- op: _adaptive_avg_pool3d(Tensor input, int[3] output_size) -> Tensor
  kernel: adaptive_avg_pool3d
  vjp:
    input: _adaptive_avg_pool3d_backward(grad, input)

- op: _adaptive_avg_pool3d_backward(Tensor grad_output, Tensor input) -> Tensor
  kernel: adaptive_avg_pool3d_backward
  vjp:
    grad_output: _adaptive_avg_pool3d(grad, [grad_output.shape[-3], grad_output.shape[-2], grad_output.shape[-1]])
    input: null

- op: fractional_max_pool2d(Tensor input, int[2] kernel_size, int[2] output_size, Tensor random_samples) -> (Tensor, Tensor)
  autocast: {cpu: float32}
  composite: pooling.fractional_max_pool2d

- op: fractional_max_pool3d(Tensor input, int[3] kernel_size, int[3] output_size, Tensor random_samples) -> (Tensor, Tensor)
  autocast: {cpu: float32}
  composite: pooling.fractional_max_pool3d

- op: max_unpool2d(Tensor input, Tensor indices, int[2] output_size) -> Tensor
  autocast: {cpu: float32}
  composite: pooling.max_unpool2d

- op: max_unpool3d(Tensor input, Tensor indices, int[3] output_size, int[3] stride, int[3] padding) -> Tensor
  autocast: {cpu: float32}
  composite: pooling.max_unpool3d
