# Running products and extremes along a dimension. The running sum is with the reductions.

- op: cumprod(Tensor input, int dim, *, Dtype? dtype=None) -> Tensor
  doc: |
    The running product along `dim`. Integers are multiplied as int64.

    >>> tcore.tensor([2, 3, 4]).cumprod(0)
    tensor([ 2,  6, 24])
  variants: [function, method, inplace, out]
  autocast: {cuda: float32}
  shape: cumsum
  kernel: cumprod
  vjp: {input: "_cumprod_backward(grad, input, result, dim)"}

- op: _cumprod_backward(Tensor grad, Tensor input, Tensor result, int dim) -> Tensor
  composite: scans.cumprod_backward

- op: logcumsumexp(Tensor input, int dim) -> Tensor
  doc: |
    `log(cumsum(exp(input), dim))`, without overflow.

    >>> tcore.tensor([100.0, 100.0]).logcumsumexp(0)
    tensor([100.0000, 100.6931])
  variants: [function, method, out]
  kernel: logcumsumexp
  vjp: {input: "_logcumsumexp_backward(grad, input, result, dim)"}

- op: _logcumsumexp_backward(Tensor grad, Tensor input, Tensor result, int dim) -> Tensor
  composite: scans.logcumsumexp_backward
  widen: true

- op: cummax(Tensor input, int dim) -> (Tensor values, Tensor indices)
  doc: |
    The largest value so far along `dim`, and the last index at which it was seen.

    >>> tcore.tensor([1, 3, 2, 3]).cummax(0).indices
    tensor([0, 1, 1, 3])
  variants: [function, method, out]
  shape: running_extreme
  kernel: cummax
  vjp: &to_each_source
    input: scatter_add_(new_zeros(grad, input.shape), dim, indices, grad)

- op: cummin(Tensor input, int dim) -> (Tensor values, Tensor indices)
  doc: |
    The smallest value so far along `dim`, and the last index at which it was seen.

    >>> tcore.tensor([2, 3, 1, 4]).cummin(0).values
    tensor([2, 2, 1, 1])
  variants: [function, method, out]
  shape: running_extreme
  kernel: cummin
  vjp: *to_each_source

# y[i] = terms[i] + factors[i] * y[i - 1], or backwards its transpose,
# y[i] = terms[i] + factors[i + 1] * y[i + 1]. Its derivative is another such recurrence, so the
# scans above have derivatives of every order with no division, and zeros are no special case.
- op: _recurrence(Tensor factors, Tensor terms, int dim, bool backwards) -> Tensor
  kernel: recurrence
  vjp:
    "factors, terms": _recurrence_backward(grad, factors, result, dim, backwards)

- op: _recurrence_backward(Tensor grad, Tensor factors, Tensor result, int dim, bool backwards) -> (Tensor, Tensor)
  composite: scans.recurrence_backward
