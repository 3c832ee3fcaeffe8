# Distinct values, and how often values occur.

- op: unique.values(Tensor input, bool sorted=True, *, int? dim=None) -> Tensor
  doc: |
    The distinct elements, or slices along `dim`, always in order. `return_inverse` adds where
    each of the input's is among them, and `return_counts` how often each occurs.

    >>> tcore.tensor([3, 1, 3]).unique(return_inverse=True, return_counts=True)
    (tensor([1, 3]), tensor([1, 0, 1]), tensor([1, 2]))
  variants: [function, method]
  composite: ops.unique.default(input, sorted, False, False, dim)

- op: unique(Tensor input, bool sorted=True, bool return_inverse=False, bool return_counts=False, int? dim=None) -> Tensor[]
  variants: [function, method]
  composite: distinct.unique

- op: unique_consecutive.values(Tensor input, *, int? dim=None) -> Tensor
  doc: |
    As `unique`, but it only merges equal neighbours, and keeps their order.

    >>> tcore.tensor([3, 3, 1, 3]).unique_consecutive()
    tensor([3, 1, 3])
  variants: [function, method]
  composite: ops.unique_consecutive.default(input, False, False, dim)

- op: unique_consecutive(Tensor input, bool return_inverse=False, bool return_counts=False, int? dim=None) -> Tensor[]
  variants: [function, method]
  composite: distinct.unique_consecutive

- op: bincount(Tensor input, Tensor? weights=None, int minlength=0) -> Tensor
  doc: |
    How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`.

    >>> tcore.tensor([1, 3, 1]).bincount()
    tensor([0, 2, 0, 1])
  variants: [function, method]
  kernel: bincount
  needs_data: true
  vjp: {weights: "index_select(grad, 0, long(input))"}

- op: histc(Tensor input, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
  doc: |
    How many elements lie in each of `bins` equal parts of the range from `min` to `max`. If those
    are equal, the range is that of the data.

    >>> tcore.tensor([1.0, 2.0, 1.0]).histc(4, 0, 4)
    tensor([0., 2., 1., 0.])
  variants: [function, method, out]
  composite: histograms.histc

- op: histogram.bins_tensor(Tensor input, Tensor bins, *, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
  doc: |
    How many elements, or how much `weight`, lies in each bin. `bins` gives their edges, or how many
    equal ones divide `range`. With `density` the histogram's integral is 1.

    >>> tuple(tcore.tensor([1.0, 2.0, 5.0]).histogram(2))
    (tensor([2., 1.]), tensor([1., 3., 5.]))
  variants: [function, method, out]
  composite: histograms.histogram_by_edges

- op: histogram.bin_ct(Tensor input, int bins=100, *, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
  variants: [function, method, out]
  composite: histograms.histogram

- op: histogramdd.TensorList_bins(Tensor input, Tensor[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
  also:
    - histogramdd.int_bins(Tensor input, int bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
    - histogramdd(Tensor input, int[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
  doc: |
    The `histogram` of points whose coordinates lie along the last dimension. `bins` has an item for
    each coordinate, and `range` two.

    >>> tcore.histogramdd(tcore.tensor([[0.0, 0.0], [1.0, 1.0], [1.0, 1.0]]), [2, 2]).hist
    tensor([[1., 0.],
            [0., 2.]])
  variants: [function]
  composite: histograms.histogramdd

# With `trusts_spacing` the edges are taken to be evenly spaced, and only the outer two are read.
- op: _count_in_bins(Tensor points, Tensor[] edges, Tensor? weight, bool trusts_spacing) -> Tensor
  kernel: count_in_bins

- op: _xor_reduce(Tensor input, int[1]? dim, bool keepdim=False) -> Tensor
  reduce: {dtypes: [integer], result: to_int64, identity: 0, combine: "bitwise_xor(a, b)"}
  differentiable: false

- op: hash_tensor(Tensor input, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor
  doc: |
    The exclusive or, as uint64, of the elements' bits in int64 or float64. Their order does not
    count, and equal elements cancel in pairs.

    >>> tcore.hash_tensor(tcore.tensor([1, 2, 7]))
    tensor(4, dtype=tcore.uint64)
  variants: [function, method, out]
  composite: reductions.hash_tensor
