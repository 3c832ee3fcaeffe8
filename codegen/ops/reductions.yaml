# Ops that reduce, scan or order along dimensions. codegen/reductions.py explains `reduce`.

- op: sum(Tensor input, *, Dtype? dtype=None) -> Tensor
  doc: |
    The sum of all elements, or along `dim`. Integers are summed as int64, and floating sums are
    pairwise along any dimension.

    >>> tcore.tensor([[1, 2], [3, 4]]).sum(0)
    tensor([4, 6])
  variants: [function, method, out]
  autocast: {cuda: float32}
  reduce: &sum
    dtypes: &all_kinds [bool, integer, floating, complex]
    result: to_int64
    identity: 0
    combine: a + b
    simd: true
    linear: true
  vjp: {input: "expand(grad, input.shape)"}

- op: sum.dim_IntList(Tensor input, int[1]? dim, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  variants: [function, method, out]
  autocast: {cuda: float32}
  reduce: *sum
  vjp: {input: "_unreduce(grad, input.shape, dim, keepdim)"}

# Repeats the result of a reduction along the dimensions that were reduced.
- op: _unreduce(Tensor(a) input, int[] size, int[1]? dim, bool keepdim) -> Tensor(a)
  view: unreduce
  vjp: {input: "sum.dim_IntList(grad, dim, keepdim)"}

- op: sum_to_size(Tensor input, int[] size) -> Tensor
  doc: |
    Undoes broadcasting, by summing down to a shape that broadcasts to this tensor's.

    >>> tcore.ones(2, 3).sum_to_size(1, 3)
    tensor([[2., 2., 2.]])
  variants: [method]
  autocast: {cuda: inner}
  composite: reductions.sum_to_size

- op: mean(Tensor input, *, Dtype? dtype=None) -> Tensor
  doc: |
    The mean of all elements, or along `dim`.

    >>> tcore.tensor([[1.0, 2.0], [3.0, 4.0]]).mean(1)
    tensor([1.5000, 3.5000])
  variants: [function, method, out]
  reduce: &mean
    dtypes: [floating, complex]
    result: inexact
    identity: 0
    combine: a + b
    finish: total / count
    simd: true
    linear: true
  vjp: {input: "expand(grad / input.numel, input.shape)"}

- op: mean.dim(Tensor input, int[1]? dim, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  variants: [function, method, out]
  reduce: *mean
  vjp: {input: "_mean_backward(grad, input.shape, dim, keepdim)"}

- op: _mean_backward(Tensor grad, int[] size, int[1]? dim, bool keepdim) -> Tensor
  composite: reduction_gradients.mean

- op: prod(Tensor input, *, Dtype? dtype=None) -> Tensor
  doc: |
    The product of all elements, or along `dim`.

    >>> tcore.tensor([[1, 2], [3, 4]]).prod(1)
    tensor([ 2, 12])
  variants: [function, method, out]
  autocast: {cpu: float32, cuda: float32}
  reduce: &prod {dtypes: *all_kinds, result: to_int64, identity: 1, combine: a * b, simd: true}
  vjp: {input: "_prod_backward(grad, input, None, False)"}

- op: prod.dim_int(Tensor input, int dim, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  variants: [function, method, out]
  autocast: {cpu: float32, cuda: float32}
  reduce: *prod
  vjp: {input: "_prod_backward(grad, input, dim, keepdim)"}

- op: _prod_backward(Tensor grad, Tensor input, int? dim, bool keepdim) -> Tensor
  composite: reduction_gradients.prod
  widen: true

# Largest and smallest

- op: amax(Tensor input, int[1]? dim=None, bool keepdim=False) -> Tensor
  doc: |
    The largest element along any dimensions, or NaN if there is one. Ties share the gradient.

    >>> tcore.tensor([[1, 5], [3, 4]]).amax(1)
    tensor([5, 4])
  variants: [function, method, out]
  reduce: &largest
    dtypes: [bool, integer, floating]
    identity: lowest
    combine: maximum(a, b)
    needs_elements: true
    simd: true
  vjp: &shared_by_ties
    input: _ties_backward(grad, input == _unreduce(result, input.shape, dim, keepdim), dim, keepdim)

- op: amin(Tensor input, int[1]? dim=None, bool keepdim=False) -> Tensor
  doc: |
    The smallest element along any dimensions, or NaN if there is one. Ties share the gradient.

    >>> tcore.tensor([[1, 5], [3, 4]]).amin(1)
    tensor([1, 3])
  variants: [function, method, out]
  reduce: &smallest
    dtypes: [bool, integer, floating]
    identity: highest
    combine: minimum(a, b)
    needs_elements: true
    simd: true
  vjp: *shared_by_ties

- op: _ties_backward(Tensor grad, Tensor ties, int[1]? dim, bool keepdim) -> Tensor
  composite: ops._unreduce(grad / ops.sum(ties, dim, keepdim), ties.shape, dim, keepdim) * ties
  widen: true

- op: max(Tensor input) -> Tensor
  doc: |
    The largest element. With `dim`, the largest values along it and the first index of each; with
    a second tensor, `maximum`.

    >>> tcore.tensor([[1, 5], [3, 2]]).max(1).indices
    tensor([1, 0])
  variants: [function, method, out]
  reduce: *largest
  vjp: &shared_by_ties_or_nans
    input: _ties_backward(grad, logical_or(input == result, input != input), None, False)

- op: max.other(Tensor input, Tensor other) -> Tensor
  variants: [function, method, out]
  composite: ops.maximum(input, other)

- op: max.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: [function, method, out]
  shape: extreme
  kernel: max_along
  vjp: {input: "_selection_backward(grad, input.shape, dim, indices, keepdim)"}

- op: min(Tensor input) -> Tensor
  doc: |
    The smallest element. With `dim`, the smallest values along it and the first index of each;
    with a second tensor, `minimum`.

    >>> tcore.tensor([[1, 5], [3, 2]]).min(1).values
    tensor([1, 2])
  variants: [function, method, out]
  reduce: *smallest
  vjp: *shared_by_ties_or_nans

- op: min.other(Tensor input, Tensor other) -> Tensor
  variants: [function, method, out]
  composite: ops.minimum(input, other)

- op: min.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: [function, method, out]
  shape: extreme
  kernel: min_along
  vjp: {input: "_selection_backward(grad, input.shape, dim, indices, keepdim)"}

- op: _selection_backward(Tensor grad, int[] size, int dim, Tensor indices, bool keepdim) -> Tensor
  composite: reduction_gradients.selection

- op: argmax(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
  doc: |
    The first index of the largest element along `dim`, or in the flattened tensor.

    >>> tcore.tensor([[1, 5], [7, 7]]).argmax(1)
    tensor([1, 0])
  variants: [function, method, out]
  shape: extreme_index
  kernel: argmax
  differentiable: false

- op: argmin(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
  doc: |
    The first index of the smallest element along `dim`, or in the flattened tensor.

    >>> tcore.tensor([[4, 5], [2, 7]]).argmin()
    tensor(2)
  variants: [function, method, out]
  shape: extreme_index
  kernel: argmin
  differentiable: false

# Truth

- op: any(Tensor input) -> Tensor
  doc: |
    Whether any element is not zero, overall or along `dim`.

    >>> tcore.tensor([[0, 1], [0, 0]]).any(1)
    tensor([ True, False])
  variants: [function, method, out]
  reduce: &any
    dtypes: [bool, integer]
    result: truth
    identity: 0
    combine: maximum(a, b)
    empty_dim: none
    simd: true
  differentiable: false

- op: any.dim(Tensor input, int dim, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  reduce: *any
  differentiable: false

- op: any.dims(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  reduce: *any
  differentiable: false

- op: all(Tensor input) -> Tensor
  doc: |
    Whether no element is zero, overall or along `dim`.

    >>> tcore.tensor([[1, 1], [0, 1]]).all(1)
    tensor([ True, False])
  variants: [function, method, out]
  reduce: &all
    dtypes: [bool, integer]
    result: truth
    identity: 1
    combine: minimum(a, b)
    empty_dim: none
    simd: true
  differentiable: false

- op: all.dim(Tensor input, int dim, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  reduce: *all
  differentiable: false

- op: all.dims(Tensor input, int[]? dim=None, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  reduce: *all
  differentiable: false

- op: count_nonzero(Tensor input, int? dim=None) -> Tensor
  doc: |
    How many elements are not zero, overall or along `dim`.

    >>> tcore.tensor([0.0, 2.0, -1.0]).count_nonzero()
    tensor(2)
  variants: [function, method]
  composite: reductions.count_nonzero

- op: count_nonzero.dim_IntList(Tensor input, int[] dim) -> Tensor
  variants: [function, method]
  composite: reductions.count_nonzero

- op: equal(Tensor input, Tensor other) -> bool
  doc: |
    Whether two tensors have the same shape and equal elements. NaN equals nothing.

    >>> tcore.equal(tcore.ones(2), tcore.ones(1, 2))
    False
  variants: [function, method]
  composite: reductions.equal

- op: allclose(Tensor input, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> bool
  doc: |
    Whether `isclose` holds for every element.

    >>> tcore.allclose(tcore.ones(2), tcore.ones(2) + 1e-6)
    True
  variants: [function, method]
  composite: bool(ops.all(ops.isclose(input, other, rtol, atol, equal_nan)))

# Spread. Each op has two older overloads, whose `unbiased` is a correction of 1 or 0.
# A first result with no name makes the pair a plain tuple, as PyTorch's is.

- op: var_mean(Tensor input, bool unbiased=True) -> (Tensor, Tensor mean)
  doc: |
    `var` and `mean`, computed together.

    >>> tcore.var_mean(tcore.tensor([1.0, 2.0, 6.0]))
    (tensor(7.), tensor(3.))
  variants: [function]
  composite: ops.var_mean.correction(input, correction=int(unbiased))

- op: var_mean.correction(Tensor input, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor mean)
  variants: [function]
  shape: moments
  kernel: var_mean
  vjp:
    input: _moments_backward(grad, grad_mean, input, mean, dim, correction, keepdim)

- op: var_mean.dim(Tensor input, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor mean)
  variants: [function]
  composite: ops.var_mean.correction(input, dim, correction=int(unbiased), keepdim=keepdim)

- op: std_mean(Tensor input, bool unbiased=True) -> (Tensor, Tensor mean)
  doc: |
    `std` and `mean`, computed together.

    >>> tcore.std_mean(tcore.tensor([1.0, 3.0, 5.0]))
    (tensor(2.), tensor(3.))
  variants: [function]
  composite: ops.std_mean.correction(input, correction=int(unbiased))

- op: std_mean.correction(Tensor input, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor mean)
  variants: [function]
  shape: moments
  kernel: std_mean
  vjp:
    input: _moments_backward(_root_backward(grad, result) / 2, grad_mean, input, mean, dim, correction, keepdim)

- op: std_mean.dim(Tensor input, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor mean)
  variants: [function]
  composite: ops.std_mean.correction(input, dim, correction=int(unbiased), keepdim=keepdim)

- op: var(Tensor input, bool unbiased=True) -> Tensor
  doc: |
    The variance: the sum of squared distances from the mean, divided by the number of elements
    less `correction`, which is 1 by default.

    >>> tcore.tensor([1.0, 2.0, 6.0]).var()
    tensor(7.)
  variants: [function, method, out]
  composite: ops.var_mean.correction(input, correction=int(unbiased))[0]

- op: var.correction(Tensor input, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  composite: ops.var_mean.correction(input, dim, correction=correction, keepdim=keepdim)[0]

- op: var.dim(Tensor input, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  composite: ops.var_mean.correction(input, dim, correction=int(unbiased), keepdim=keepdim)[0]

- op: std(Tensor input, bool unbiased=True) -> Tensor
  doc: |
    The standard deviation, which is the square root of `var`.

    >>> tcore.tensor([1.0, 5.0]).std(correction=0)
    tensor(2.)
  variants: [function, method, out]
  composite: ops.std_mean.correction(input, correction=int(unbiased))[0]

- op: std.correction(Tensor input, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  composite: ops.std_mean.correction(input, dim, correction=correction, keepdim=keepdim)[0]

- op: std.dim(Tensor input, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  variants: [function, method, out]
  composite: ops.std_mean.correction(input, dim, correction=int(unbiased), keepdim=keepdim)[0]

- op: _moments_backward(Tensor grad_variance, Tensor grad_mean, Tensor input, Tensor mean, int[1]? dim, Scalar? correction, bool keepdim) -> Tensor
  composite: reduction_gradients.moments
  widen: true

# grad / root, but 0 where the root is 0: the subgradient of a length at the origin.
- op: _root_backward(Tensor grad, Tensor root) -> Tensor
  composite: reduction_gradients.over_root

# Norms

- op: logsumexp(Tensor input, int[1] dim, bool keepdim=False) -> Tensor
  doc: |
    `log(sum(exp(input)))` along `dim`, without overflow.

    >>> tcore.logsumexp(tcore.tensor([100.0, 100.0]), 0)
    tensor(100.6931)
  variants: [function, method, out]
  also_in: {special: [logsumexp]}
  autocast: {cuda: float32}
  composite: reductions.logsumexp
  widen: true

- op: _euclidean_norm(Tensor input, int[1]? dim, bool keepdim) -> Tensor
  reduce:
    dtypes: [floating]
    map: input * input
    identity: 0
    combine: a + b
    finish: sqrt(total)
    simd: true
  vjp: {input: "input * _unreduce(_root_backward(grad, result), input.shape, dim, keepdim)"}

- op: linalg_vector_norm(Tensor input, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  doc: |
    `sum(abs(input) ** ord) ** (1 / ord)`, overall or along `dim`. The order 0 counts the elements
    that are not zero, and an infinite order gives the largest or smallest magnitude.

    >>> tcore.linalg.vector_norm(tcore.tensor([3.0, -4.0]))
    tensor(5.)
  namespace: linalg
  variants: [function, out]
  autocast: {cuda: float32}
  composite: reductions.vector_norm

- op: norm.ScalarOpt_dim(Tensor input, Scalar? p=None, int[1]? dim=None, bool keepdim=False, Dtype? dtype=None) -> Tensor
  doc: |
    `linalg.vector_norm` of order `p`. The default, also written `"fro"`, is the Euclidean norm.

    >>> tcore.tensor([[3.0, 0.0], [0.0, -4.0]]).norm(p=1)
    tensor(7.)
  variants: [function, method, out]
  autocast: {cuda: float32}
  composite: ops.linalg_vector_norm(input, 2 if p is None else p, dim, keepdim, dtype=dtype)

- op: norm.named(Tensor input, str p, int[1]? dim=None, bool keepdim=False, Dtype? dtype=None) -> Tensor
  variants: [function, method, out]
  autocast: {cuda: float32}
  composite: reductions.named_norm

# Scans and order

- op: cumsum(Tensor input, int dim, *, Dtype? dtype=None) -> Tensor
  doc: |
    The running sum along `dim`. Integers are summed as int64.

    >>> tcore.tensor([1, 2, 3]).cumsum(0)
    tensor([1, 3, 6])
  variants: [function, method, inplace, out]
  autocast: {cuda: float32}
  kernel: cumsum
  vjp: {input: "flip(cumsum(flip(grad, [dim]), dim), [dim])"}

- op: sort(Tensor input, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  doc: |
    The values in order along `dim`, and where each came from. The sort is always stable, and NaN
    counts as the largest value.

    >>> tcore.tensor([3, 1, 2]).sort().indices
    tensor([1, 2, 0])
  variants: [function, method, out]
  kernel: sort
  vjp: {input: "_selection_backward(grad, input.shape, dim, indices, True)"}

- op: sort.stable(Tensor input, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  variants: [function, method, out]
  composite: ops.sort.default(input, dim, descending)

- op: argsort(Tensor input, int dim=-1, bool descending=False) -> Tensor
  doc: |
    The indices that `sort` gives.

    >>> tcore.tensor([3, 1, 2]).argsort(descending=True)
    tensor([0, 2, 1])
  variants: [function, method, out]
  composite: ops.sort.default(input, dim, descending)[1]

- op: argsort.stable(Tensor input, *, bool stable, int dim=-1, bool descending=False) -> Tensor
  variants: [function, method, out]
  composite: ops.sort.default(input, dim, descending)[1]

- op: topk(Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  doc: |
    The `k` largest or smallest values along `dim`, and their indices. They always come in order,
    and of equal values the earlier comes first.

    >>> tcore.tensor([3, 9, 1, 7]).topk(2).values
    tensor([9, 7])
  variants: [function, method, out]
  kernel: topk
  vjp: {input: "_selection_backward(grad, input.shape, dim, indices, True)"}
