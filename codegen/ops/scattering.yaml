# Writes through indices that reduce what they write, and indexing by flat positions.

- op: scatter_reduce.two(Tensor input, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
  doc: |
    As `scatter`, but the values that meet at an element are reduced by "sum", "prod", "mean",
    "amax" or "amin". The element's own value is one of them, unless `include_self` is false.

    >>> tcore.zeros(2).scatter_reduce(0, tcore.tensor([0, 0, 1]), tcore.tensor([3.0, 5.0, -1.0]), "amax")
    tensor([5., 0.])
  variants: [function, method, out]
  composite: scattering.scatter_reduce

- op: scatter_reduce_.two(Tensor(a!) input, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor(a!)
  variants: [method]
  composite: scattering.scatter_reduce_

# The reductions that are not linear: "prod", "amax" and "amin".
- op: _scatter_fold(Tensor input, int dim, Tensor index, Tensor src, str reduce, bool include_self) -> Tensor
  composite: scattering.fold
  vjp:
    "input, src": _scatter_fold_backward(grad, input, dim, index, src, reduce, include_self, result)

- op: _scatter_fold_backward(Tensor grad, Tensor input, int dim, Tensor index, Tensor src, str reduce, bool include_self, Tensor result) -> (Tensor, Tensor)
  composite: scattering.fold_backward
  widen: true

- op: index_reduce(Tensor input, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
  doc: |
    As `index_add`, but positions that meet are reduced by "prod", "mean", "amax" or "amin". That
    of `input` is one of them, unless `include_self` is false.

    >>> tcore.ones(2).index_reduce(0, tcore.tensor([1, 1]), tcore.tensor([2.0, 3.0]), "prod")
    tensor([1., 6.])
  variants: [function, method, out]
  composite: scattering.index_reduce

- op: index_reduce_(Tensor(a!) input, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor(a!)
  variants: [method]
  composite: scattering.index_reduce_

- op: masked_scatter(Tensor input, Tensor mask, Tensor source) -> Tensor
  doc: |
    A copy of `input` with the elements of `source`, in order, where `mask` is true.

    >>> tcore.zeros(3).masked_scatter(tcore.tensor([True, False, True]), tcore.tensor([1.0, 2.0]))
    tensor([1., 0., 2.])
  variants: [function, method]
  composite: scattering.masked_scatter

- op: masked_scatter_(Tensor(a!) input, Tensor mask, Tensor source) -> Tensor(a!)
  variants: [method]
  composite: scattering.masked_scatter_

- op: take(Tensor input, Tensor index) -> Tensor
  doc: |
    The elements at the given positions in row-major order.

    >>> tcore.tensor([[1, 2], [3, 4]]).take(tcore.tensor([2, -1]))
    tensor([3, 4])
  variants: [function, method, out]
  composite: scattering.take

- op: put(Tensor input, Tensor index, Tensor source, bool accumulate=False) -> Tensor
  doc: |
    A copy of `input` with `source` written, or with `accumulate` added, where `take` would read.

    >>> tcore.zeros(2, 2).put(tcore.tensor([3]), tcore.tensor([7.0]))
    tensor([[0., 0.],
            [0., 7.]])
  variants: [function, method]
  composite: ops.put_(ops.clone(input), index, source, accumulate)

- op: put_(Tensor(a!) input, Tensor index, Tensor source, bool accumulate=False) -> Tensor(a!)
  variants: [method]
  composite: scattering.put_

- op: segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
  doc: |
    The "sum", "mean", "prod", "max" or "min" of each consecutive run along `axis`. The runs have
    `lengths`, or lie between `offsets`. `unsafe` skips the check of the lengths.

    >>> tcore.segment_reduce(tcore.arange(5.0), "sum", lengths=tcore.tensor([2, 3]))
    tensor([1., 9.])
  variants: [function]
  composite: segments.segment_reduce
  widen: true
