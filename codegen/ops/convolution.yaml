# Convolution over one, two or three spatial dimensions. A list of one number stands for all of them.

- op: convolution(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
  doc: |
    The general form of `conv1d`, `conv_transpose2d` and the rest, for an input with a batch
    dimension. Only a transposed convolution has any use for `output_padding`.

    >>> x, w = tcore.tensor([[[1, 2, 3]]]), tcore.tensor([[[10, 1]]])
    >>> tcore.convolution(x, w, None, [1], [0], [1], False, [0], 1)
    tensor([[[12, 23]]])
  variants: [function]
  autocast: {cuda: lower}
  kernel: convolution
  vjp:
    "input, weight, bias": >
      convolution_backward(grad, input, weight, None, stride, padding, dilation, transposed,
                           output_padding, groups, needs)

- op: convolution_backward(Tensor grad_output, Tensor input, Tensor weight, int[]? bias_sizes, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  kernel: convolution_backward
  composite: convolution.backward

# The two gradients on their own. With `convolution`, they are each other's derivatives.
- op: convolution_input_backward(Tensor grad_output, Tensor weight, int[] input_size, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
  kernel: convolution_input_backward
  vjp:
    grad_output: convolution(grad, weight, None, stride, padding, dilation, transposed, output_padding, groups)
    weight: >
      convolution_weight_backward(grad_output, grad, weight.shape, stride, padding, dilation,
                                  transposed, output_padding, groups)

- op: convolution_weight_backward(Tensor grad_output, Tensor input, int[] weight_size, int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
  kernel: convolution_weight_backward
  vjp:
    grad_output: convolution(input, grad, None, stride, padding, dilation, transposed, output_padding, groups)
    input: >
      convolution_input_backward(grad_output, grad, input.shape, stride, padding, dilation,
                                 transposed, output_padding, groups)

- op: conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0, int[1] dilation=1, int groups=1) -> Tensor
  doc: |
    Slides filters of shape (out, in / groups, width) along an input of shape ([batch,] in, length),
    without flipping them. `padding` is a number of zeros for each end, "valid" or "same".

    >>> tcore.conv1d(tcore.tensor([[1, 2, 3]]), tcore.tensor([[[10, 1]]]), padding=1)
    tensor([[ 1, 12, 23, 30]])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv1d

- op: conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, str padding="valid", int[1] dilation=1, int groups=1) -> Tensor
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv1d

- op: conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] dilation=1, int groups=1) -> Tensor
  doc: |
    As `conv1d`, over an input of shape ([batch,] in, height, width).

    >>> tcore.conv2d(tcore.ones(8, 3, 32, 32), tcore.ones(16, 3, 5, 5), padding="same").shape
    tcore.Size([8, 16, 32, 32])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv2d

- op: conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, str padding="valid", int[2] dilation=1, int groups=1) -> Tensor
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv2d

- op: conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0, int[3] dilation=1, int groups=1) -> Tensor
  doc: |
    As `conv1d`, over an input of shape ([batch,] in, depth, height, width).

    >>> tcore.conv3d(tcore.ones(2, 4, 4, 4), tcore.ones(5, 2, 3, 3, 3)).shape
    tcore.Size([5, 2, 2, 2])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv3d

- op: conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, str padding="valid", int[3] dilation=1, int groups=1) -> Tensor
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv3d

- op: conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0, int[1] output_padding=0, int groups=1, int[1] dilation=1) -> Tensor
  doc: |
    The adjoint of `conv1d`: each element adds a scaled copy of the filter to the result. `weight` is
    (in, out / groups, width), and `output_padding` lengthens the far end.

    >>> tcore.conv_transpose1d(tcore.tensor([[1, 2]]), tcore.tensor([[[10, 1]]]), stride=2)
    tensor([[10,  1, 20,  2]])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv_transpose1d

- op: conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] output_padding=0, int groups=1, int[2] dilation=1) -> Tensor
  doc: |
    The adjoint of `conv2d`, as `conv_transpose1d` is of `conv1d`.

    >>> tcore.conv_transpose2d(tcore.ones(8, 16, 7, 7), tcore.ones(16, 3, 2, 2), stride=2).shape
    tcore.Size([8, 3, 14, 14])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv_transpose2d

- op: conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0, int[3] output_padding=0, int groups=1, int[3] dilation=1) -> Tensor
  doc: |
    The adjoint of `conv3d`, as `conv_transpose1d` is of `conv1d`.

    >>> tcore.conv_transpose3d(tcore.ones(5, 2, 2, 2), tcore.ones(5, 2, 3, 3, 3)).shape
    tcore.Size([2, 4, 4, 4])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  compose: conv_transpose3d

- op: conv_tbc(Tensor input, Tensor weight, Tensor bias, int pad=0) -> Tensor
  doc: |
    `conv1d` for an input of shape (time, batch, in) and a weight of shape (width, in, out).

    >>> tcore.conv_tbc(tcore.ones(5, 2, 3), tcore.ones(2, 3, 7), tcore.zeros(7)).shape
    tcore.Size([4, 2, 7])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: ops.conv1d(input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad).permute(2, 0, 1).contiguous()
