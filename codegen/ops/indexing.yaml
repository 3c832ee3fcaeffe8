# Reading and writing the elements that tensors of indices pick.

- op: index.Tensor(Tensor input, Tensor?[] indices) -> Tensor
  kernel: index
  mixed_devices: true
  vjp: {input: "index_put_(new_zeros(grad, input.shape), indices, grad, True)"}

- op: index_put_(Tensor(a!) input, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
  variants: [function, method]
  kernel: index_put
  mixed_devices: true
  vjp:
    input: grad if accumulate else index_put(grad, indices, new_zeros(grad, []))
    values: index.Tensor(grad, indices)

- op: index_put(Tensor input, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  doc: |
    A copy of `input` after `input[indices] = values`. With `accumulate` the values are added
    instead, once for each time that an index is repeated.

    >>> tcore.zeros(3).index_put((tcore.tensor([2, 2]),), tcore.tensor(1.0), accumulate=True)
    tensor([0., 0., 2.])
  variants: [function, method]
  mixed_devices: true
  autocast: {cuda: widest}
  composite: ops.index_put_(ops.clone(input), indices, values, accumulate)

- op: index_select(Tensor input, int dim, Tensor index) -> Tensor
  doc: |
    The positions along a dimension that the vector `index` lists.

    >>> tcore.tensor([10, 20, 30]).index_select(0, tcore.tensor([2, 0, 2]))
    tensor([30, 10, 30])
  variants: [function, method, out]
  kernel: index_select
  vjp: {input: "index_add_(new_zeros(grad, input.shape), dim, index, grad)"}

- op: index_add_(Tensor(a!) input, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
  variants: [method]
  kernel: index_add
  vjp:
    input: grad
    source: index_source_backward(grad, dim, index, source.shape, alpha)

- op: index_add(Tensor input, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  doc: |
    A copy of `input` with `alpha` times position `i` of `source` added to its position
    `index[i]`, along a dimension.

    >>> tcore.zeros(3).index_add(0, tcore.tensor([2, 0, 2]), tcore.ones(3))
    tensor([1., 0., 2.])
  variants: [function, method, out]
  composite: >-
    ops.index_add_(ops.clone(input, memory_format=tcore.contiguous_format), dim, index, source,
    alpha=alpha)

- op: index_copy_(Tensor(a!) input, int dim, Tensor index, Tensor source) -> Tensor(a!)
  variants: [method]
  kernel: index_copy
  vjp:
    input: index_fill.int_Scalar(grad, dim, index, 0)
    source: index_source_backward(grad, dim, index, source.shape, 1)

- op: index_copy(Tensor input, int dim, Tensor index, Tensor source) -> Tensor
  doc: |
    A copy of `input` with position `i` of `source` at its position `index[i]`, along a dimension.

    >>> tcore.zeros(3).index_copy(0, tcore.tensor([2, 0]), tcore.tensor([1.0, 2.0]))
    tensor([2., 0., 1.])
  variants: [function, method, out]
  autocast: {cpu: widest}
  composite: >-
    ops.index_copy_(ops.clone(input, memory_format=tcore.contiguous_format), dim, index, source)

- op: index_source_backward(Tensor grad, int dim, Tensor index, int[] source_sizes, Scalar alpha) -> Tensor
  composite: indexing.index_source_backward

- op: index_fill_.int_Scalar(Tensor(a!) input, int dim, Tensor index, Scalar value) -> Tensor(a!)
  variants: [method]
  kernel: index_fill
  vjp: {input: "index_fill.int_Scalar(grad, dim, index, 0)"}

- op: index_fill_.int_Tensor(Tensor(a!) input, int dim, Tensor index, Tensor value) -> Tensor(a!)
  variants: [method]
  kernel: index_fill
  vjp:
    input: index_fill.int_Scalar(grad, dim, index, 0)
    value: index_fill_backward(grad, dim, index)

- op: index_fill.int_Scalar(Tensor input, int dim, Tensor index, Scalar value) -> Tensor
  also:
    - index_fill.int_Tensor(Tensor input, int dim, Tensor index, Tensor value) -> Tensor
  doc: |
    A copy of `input` with `value` at the positions along a dimension that `index` lists.

    >>> tcore.zeros(3).index_fill(0, tcore.tensor([0, -1]), 7)
    tensor([7., 0., 7.])
  variants: [function, method]
  composite: ops.index_fill_(ops.clone(input), dim, index, value)

# A repeated index counts once.
- op: index_fill_backward(Tensor grad, int dim, Tensor index) -> Tensor
  composite: >-
    tcore.where(tcore.zeros_like(grad, dtype=tcore.bool).index_fill_(dim, index, True), grad, 0).sum()

- op: gather(Tensor input, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  doc: |
    For each element of `index`, the element of `input` at the same coordinates except along
    `dim`, where the index gives the coordinate.

    >>> tcore.tensor([[1, 2], [3, 4]]).gather(1, tcore.tensor([[1], [0]]))
    tensor([[2],
            [3]])
  variants: [function, method, out]
  kernel: gather
  vjp:
    input: >-
      _gather_sparse_backward(grad, input.shape, dim, index) if sparse_grad else
      scatter_add_(new_zeros(grad, input.shape), dim, index, grad)

- op: _gather_sparse_backward(Tensor grad, int[] input_sizes, int dim, Tensor index) -> Tensor
  composite: indexing.gather_sparse_backward

- op: take_along_dim(Tensor input, Tensor indices, int? dim=None) -> Tensor
  doc: |
    `gather` with the other dimensions broadcast, or over all the elements if `dim` is None.

    >>> tcore.tensor([[1, 2], [3, 4]]).take_along_dim(tcore.tensor([[1]]), 1)
    tensor([[2],
            [4]])
  variants: [function, method, out]
  composite: indexing.take_along_dim

- op: scatter_.src(Tensor(a!) input, int dim, Tensor index, Tensor src) -> Tensor(a!)
  variants: [method]
  kernel: scatter
  vjp:
    input: scatter.value(grad, dim, index, 0)
    src: scatter_backward(grad, dim, index, src.shape)

- op: scatter_.value(Tensor(a!) input, int dim, Tensor index, Scalar value) -> Tensor(a!)
  variants: [method]
  kernel: scatter
  vjp: {input: "scatter.value(grad, dim, index, 0)"}

- op: scatter_.reduce(Tensor(a!) input, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor(a!)
  variants: [method]
  kernel: scatter

- op: scatter_.value_reduce(Tensor(a!) input, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor(a!)
  variants: [method]
  kernel: scatter

- op: scatter.src(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
  also:
    - scatter.value(Tensor input, int dim, Tensor index, Scalar value) -> Tensor
  doc: |
    A copy of `input` with `src`, or one value, written where `gather` would read. Of repeated
    indices the last wins, unless `reduce` is `"add"` or `"multiply"`.

    >>> tcore.zeros(3).scatter(0, tcore.tensor([2, 0]), tcore.tensor([1.0, 2.0]))
    tensor([2., 0., 1.])
  variants: [function, method, out]
  composite: ops.scatter_(ops.clone(input, memory_format=tcore.contiguous_format), dim, index, src)

- op: scatter.reduce(Tensor input, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor
  also:
    - scatter.value_reduce(Tensor input, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor
  variants: [function, method, out]
  composite: >-
    ops.scatter_(ops.clone(input, memory_format=tcore.contiguous_format), dim, index, src,
    reduce=reduce)

- op: scatter_add_(Tensor(a!) input, int dim, Tensor index, Tensor src) -> Tensor(a!)
  variants: [method]
  shape: scatter
  kernel: scatter_add
  vjp:
    input: grad
    src: scatter_backward(grad, dim, index, src.shape)

- op: scatter_add(Tensor input, int dim, Tensor index, Tensor src) -> Tensor
  doc: |
    A copy of `input` with each element of `src` added where `gather` would read it.

    >>> tcore.zeros(3).scatter_add(0, tcore.tensor([2, 0, 2]), tcore.ones(3))
    tensor([1., 0., 2.])
  variants: [function, method, out]
  autocast: {cuda: widest}
  composite: >-
    ops.scatter_add_(ops.clone(input, memory_format=tcore.contiguous_format), dim, index, src)

# As scatter_add_, but each element keeps the largest or smallest value that it meets.
- op: _scatter_extreme_(Tensor(a!) input, int dim, Tensor index, Tensor src, bool largest) -> Tensor(a!)
  kernel: scatter_extreme

- op: scatter_backward(Tensor grad, int dim, Tensor index, int[] src_sizes) -> Tensor
  composite: indexing.scatter_backward

- op: masked_select(Tensor input, Tensor mask) -> Tensor
  doc: |
    A vector of the elements where `mask` is true. The two are broadcast together.

    >>> x = tcore.arange(4)
    >>> x.masked_select(x > 1)
    tensor([2, 3])
  variants: [function, method, out]
  composite: indexing.masked_select

- op: nonzero(Tensor input) -> Tensor
  doc: |
    The coordinates of the elements that are not zero, a row for each. With `as_tuple=True`, a
    vector for each dimension instead, ready for indexing.

    >>> tcore.tensor([[0, 5], [7, 0]]).nonzero()
    tensor([[0, 1],
            [1, 0]])
  variants: [function, method, out]
  kernel: nonzero
  needs_data: true
  differentiable: false

- op: nonzero.as_tuple(Tensor input, *, bool as_tuple) -> Tensor[]
  variants: [function, method]
  composite: ops.where.default(input) if as_tuple else ops.nonzero.default(input)

- op: nonzero.as_tuple_out(Tensor input, *, bool as_tuple, Tensor(a!) out) -> Tensor(a!)
  variants: [function]
  composite: indexing.nonzero_into

- op: where(Tensor condition) -> Tensor[]
  doc: |
    `where(condition, input, other)` takes each element from `input` where the condition is true,
    and from `other` elsewhere. `where(condition)` is `condition.nonzero(as_tuple=True)`.

    >>> tcore.where(tcore.tensor([True, False]), 1, 2)
    tensor([1, 2])
  variants: [function]
  composite: ops.nonzero.default(condition if condition.ndim else condition.view(1)).unbind(1)

- op: one_hot(Tensor tensor, int num_classes=-1) -> Tensor
  composite: indexing.one_hot
