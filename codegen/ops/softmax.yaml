# softmax and its logarithm.

- op: softmax.int(Tensor input, int dim, Dtype? dtype=None) -> Tensor
  doc: |
    `exp(input)`, scaled to sum to 1 along `dim`. With `dtype`, the input is cast to it first.

    >>> tcore.tensor([0.0, 1.0]).softmax(0)
    tensor([0.2689, 0.7311])
  variants: [function, method, out]
  also_in: {special: [softmax]}
  autocast: {cuda: float32}
  composite: ops._softmax(input if dtype is None else input.to(dtype), dim, False)

- op: log_softmax.int(Tensor input, int dim, Dtype? dtype=None) -> Tensor
  doc: |
    The logarithm of `softmax`, which stays accurate where that would underflow.

    >>> tcore.tensor([0.0, 200.0]).log_softmax(0)
    tensor([-200.,    0.])
  variants: [function, method, out]
  also_in: {special: [log_softmax]}
  autocast: {cuda: float32}
  composite: ops._log_softmax(input if dtype is None else input.to(dtype), dim, False)

- op: _softmax(Tensor input, int dim, bool half_to_float) -> Tensor
  kernel: softmax
  vjp: {input: "_softmax_backward_data(grad, result, dim, input.dtype)"}

- op: _log_softmax(Tensor input, int dim, bool half_to_float) -> Tensor
  shape: softmax
  kernel: log_softmax
  vjp: {input: "_log_softmax_backward_data(grad, result, dim, input.dtype)"}

- op: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, Dtype input_dtype) -> Tensor
  kernel: softmax_backward
  composite: (output * (grad_output - ops.sum(grad_output * output, dim, True))).to(input_dtype)

- op: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, Dtype input_dtype) -> Tensor
  shape: softmax_backward
  kernel: log_softmax_backward
  composite: (grad_output - ops.exp(output) * ops.sum(grad_output, dim, True)).to(input_dtype)
