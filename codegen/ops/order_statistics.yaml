# Statistics that depend on the order of the elements, and those that pass over NaN.

- op: kthvalue(Tensor input, int k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: |
    The `k`-th smallest value along `dim`, counting from 1, and its index.

    >>> tcore.tensor([30, 10, 20]).kthvalue(2).values
    tensor(20)
  variants: [function, method, out]
  kernel: kthvalue
  vjp: &to_the_selected
    input: _selection_backward(grad, input.shape, dim, indices, keepdim)

- op: median(Tensor input) -> Tensor
  doc: |
    The middle value, or the lower of the two in the middle; NaN if there is one. With `dim`, the
    medians along it and their indices.

    >>> tcore.tensor([4, 1, 3, 2]).median()
    tensor(2)
  variants: [function, method]
  composite: order_statistics.median
  vjp: &shared_by_ties
    input: _ties_backward(grad, where.self(isnan(result), isnan(input), input == result), None, False)

- op: median.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: [function, method, out]
  kernel: median
  vjp: *to_the_selected

- op: nanmedian(Tensor input) -> Tensor
  doc: |
    The `median` of the elements that are not NaN.

    >>> tcore.tensor([1.0, tcore.nan, 3.0, 2.0]).nanmedian()
    tensor(2.)
  variants: [function, method]
  composite: order_statistics.nanmedian
  vjp: *shared_by_ties

- op: nanmedian.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: [function, method, out]
  shape: median
  kernel: nanmedian
  vjp: *to_the_selected

- op: mode(Tensor input, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: |
    The commonest value along `dim`, or the smallest of several, and its last index.

    >>> tcore.tensor([5, 7, 7, 1]).mode().values
    tensor(7)
  variants: [function, method, out]
  kernel: mode
  vjp: *to_the_selected

- op: msort(Tensor input) -> Tensor
  doc: |
    The values sorted along the first dimension.

    >>> tcore.tensor([3, 1, 2]).msort()
    tensor([1, 2, 3])
  variants: [function, method, out]
  composite: ops.sort.default(input, 0)[0]

- op: quantile(Tensor input, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor
  also:
    - quantile.scalar(Tensor input, float q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor
  doc: |
    The value a fraction `q` of the way through the sorted elements. Between two of them,
    `interpolation` is "linear", "lower", "higher", "midpoint" or "nearest". A vector `q` adds a
    first dimension to the result.

    >>> tcore.tensor([0.0, 10.0, 20.0]).quantile(0.25)
    tensor(5.)
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: order_statistics.quantile

- op: nanquantile(Tensor input, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor
  also:
    - nanquantile.scalar(Tensor input, float q, int? dim=None, bool keepdim=False, *, str interpolation="linear") -> Tensor
  doc: |
    The `quantile` of the elements that are not NaN.

    >>> tcore.tensor([0.0, tcore.nan, 20.0]).nanquantile(0.25)
    tensor(5.)
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: order_statistics.nanquantile

- op: aminmax(Tensor input, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
  doc: |
    `amin` and `amax`, overall or along `dim`.

    >>> tuple(tcore.tensor([3, 1, 2]).aminmax())
    (tensor(1), tensor(3))
  variants: [function, method, out]
  composite: order_statistics.aminmax

- op: nansum(Tensor input, int[1]? dim=None, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  doc: |
    The `sum` of the elements that are not NaN.

    >>> tcore.tensor([1.0, tcore.nan, 2.0]).nansum()
    tensor(3.)
  variants: [function, method, out]
  composite: order_statistics.nansum

- op: _floating_nansum(Tensor input, int[1]? dim, bool keepdim, Dtype? dtype) -> Tensor
  reduce:
    dtypes: [floating]
    map: where(isnan(input), 0, input)
    identity: 0
    combine: a + b
    simd: true
  vjp: {input: "_unreduce(grad, input.shape, dim, keepdim) * (input == input)"}

- op: nanmean(Tensor input, int[1]? dim=None, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  doc: |
    The `mean` of the elements that are not NaN.

    >>> tcore.tensor([1.0, tcore.nan, 2.0]).nanmean()
    tensor(1.5000)
  variants: [function, method, out]
  composite: order_statistics.nanmean
