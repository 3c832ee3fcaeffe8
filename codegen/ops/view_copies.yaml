# For each view, an op that returns the same elements in new memory.

- op: alias_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy of what `alias` would view.

    >>> tcore.alias_copy(tcore.arange(3))
    tensor([0, 1, 2])
  variants: [function, out]
  composite: input.clone(memory_format=tcore.contiguous_format)

- op: detach_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy with no history.

    >>> tcore.detach_copy(tcore.ones(1, requires_grad=True))
    tensor([1.])
  variants: [function, out]
  composite: input.detach().clone(memory_format=tcore.contiguous_format)

- op: as_strided_copy(Tensor input, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  doc: |
    A contiguous copy of what `as_strided` would view.

    >>> tcore.as_strided_copy(tcore.arange(3), (2,), (2,))
    tensor([0, 2])
  variants: [function, out]
  composite: input.as_strided(size, stride, storage_offset).clone(memory_format=tcore.contiguous_format)

- op: diagonal_copy(Tensor input, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: |
    A contiguous copy of what `diagonal` would view.

    >>> tcore.diagonal_copy(tcore.tensor([[1, 2]]), 1)
    tensor([2])
  variants: [function, out]
  composite: input.diagonal(offset, dim1, dim2).clone(memory_format=tcore.contiguous_format)

- op: expand_copy(Tensor input, int[] size) -> Tensor
  doc: |
    A contiguous copy of what `expand` would view.

    >>> tcore.expand_copy(tcore.arange(3), (1, 3))
    tensor([[0, 1, 2]])
  variants: [function, out]
  composite: input.expand(size).clone(memory_format=tcore.contiguous_format)

- op: narrow_copy(Tensor input, int dim, int start, int length) -> Tensor
  doc: |
    A contiguous copy of what `narrow` would view.

    >>> tcore.narrow_copy(tcore.arange(3), 0, 1, 2)
    tensor([1, 2])
  variants: [function, method, out]
  composite: view_copies.narrow_copy

- op: permute_copy(Tensor input, int[] dims) -> Tensor
  doc: |
    A contiguous copy of what `permute` would view.

    >>> tcore.permute_copy(tcore.tensor([[1, 2]]), (1, 0))
    tensor([[1],
            [2]])
  variants: [function, out]
  composite: input.permute(dims).clone(memory_format=tcore.contiguous_format)

- op: select_copy.int(Tensor input, int dim, int index) -> Tensor
  doc: |
    A contiguous copy of what `select` would view.

    >>> tcore.select_copy(tcore.tensor([[1, 2]]), 1, 1)
    tensor([2])
  variants: [function, out]
  composite: input.select(dim, index).clone(memory_format=tcore.contiguous_format)

- op: slice_copy.Tensor(Tensor input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  doc: |
    A contiguous copy of what `input[start:end:step]` would view.

    >>> tcore.slice_copy(tcore.arange(3), step=2)
    tensor([0, 2])
  variants: [function, out]
  composite: ops.slice(input, dim, start, end, step).clone(memory_format=tcore.contiguous_format)

- op: squeeze_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy of what `squeeze` would view.

    >>> tcore.squeeze_copy(tcore.tensor([[1, 2]]))
    tensor([1, 2])
  variants: [function, out]
  composite: input.squeeze().clone(memory_format=tcore.contiguous_format)

- op: squeeze_copy.dim(Tensor input, int dim) -> Tensor
  also:
    - squeeze_copy.dims(Tensor input, int[] dim) -> Tensor
  variants: [function, out]
  composite: input.squeeze(dim).clone(memory_format=tcore.contiguous_format)

- op: t_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy of what `t` would view.

    >>> tcore.t_copy(tcore.tensor([[1, 2]]))
    tensor([[1],
            [2]])
  variants: [function, out]
  composite: input.t().clone(memory_format=tcore.contiguous_format)

- op: transpose_copy.int(Tensor input, int dim0, int dim1) -> Tensor
  doc: |
    A contiguous copy of what `transpose` would view.

    >>> tcore.transpose_copy(tcore.tensor([[1, 2]]), 0, 1)
    tensor([[1],
            [2]])
  variants: [function, out]
  composite: input.transpose(dim0, dim1).clone(memory_format=tcore.contiguous_format)

- op: unfold_copy(Tensor input, int dimension, int size, int step) -> Tensor
  doc: |
    A contiguous copy of what `unfold` would view.

    >>> tcore.unfold_copy(tcore.arange(3), 0, 2, 1)
    tensor([[0, 1],
            [1, 2]])
  variants: [function, out]
  composite: input.unfold(dimension, size, step).clone(memory_format=tcore.contiguous_format)

- op: unsqueeze_copy(Tensor input, int dim) -> Tensor
  doc: |
    A contiguous copy of what `unsqueeze` would view.

    >>> tcore.unsqueeze_copy(tcore.arange(3), 0)
    tensor([[0, 1, 2]])
  variants: [function, out]
  composite: input.unsqueeze(dim).clone(memory_format=tcore.contiguous_format)

- op: view_copy(Tensor input, int[] size) -> Tensor
  doc: |
    A contiguous copy in another shape, or with its bytes read as another dtype.

    >>> tcore.view_copy(tcore.arange(3), (1, -1))
    tensor([[0, 1, 2]])
  variants: [function, out]
  composite: ops._reshape_copy(input, size)

- op: view_copy.dtype(Tensor input, Dtype dtype) -> Tensor
  variants: [function, out]
  composite: input.view(dtype).clone(memory_format=tcore.contiguous_format)

- op: view_as_real_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy of what `view_as_real` would view.

    >>> tcore.view_as_real_copy(tcore.tensor(1 + 2j))
    tensor([1., 2.])
  variants: [function, out]
  composite: ops.view_as_real(input).clone(memory_format=tcore.contiguous_format)

- op: view_as_complex_copy(Tensor input) -> Tensor
  doc: |
    A contiguous copy of what `view_as_complex` would view.

    >>> tcore.view_as_complex_copy(tcore.tensor([1.0, 2.0]))
    tensor(1.+2.j)
  variants: [function, out]
  composite: ops.view_as_complex(input).clone(memory_format=tcore.contiguous_format)

- op: split_copy.Tensor(Tensor input, int split_size, int dim=0) -> Tensor[]
  doc: |
    A contiguous copy of each part that `split` would view. With `out`, a tensor for each part, it
    returns nothing.

    >>> tcore.split_copy(tcore.arange(3), 2)
    (tensor([0, 1]), tensor([2]))
  variants: [function]
  composite: view_copies.split_copy

- op: split_copy.Tensor_out(Tensor input, int split_size, int dim=0, *, Tensor(a!)[] out) -> ()
  variants: [function]
  composite: view_copies.split_copy

- op: split_with_sizes_copy(Tensor input, int[] split_sizes, int dim=0) -> Tensor[]
  doc: |
    A contiguous copy of each part that `split_with_sizes` would view. With `out`, a tensor for each
    part, it returns nothing.

    >>> tcore.split_with_sizes_copy(tcore.arange(3), [1, 2])
    (tensor([0]), tensor([1, 2]))
  variants: [function]
  composite: view_copies.split_copy

- op: split_with_sizes_copy.out(Tensor input, int[] split_sizes, int dim=0, *, Tensor(a!)[] out) -> ()
  variants: [function]
  composite: view_copies.split_copy

- op: unbind_copy.int(Tensor input, int dim=0) -> Tensor[]
  doc: |
    A contiguous copy of each part that `unbind` would view. With `out`, a tensor for each part, it
    returns nothing.

    >>> tcore.unbind_copy(tcore.tensor([[1, 2]]), 1)
    (tensor([1]), tensor([2]))
  variants: [function]
  composite: view_copies.unbind_copy

- op: unbind_copy.int_out(Tensor input, int dim=0, *, Tensor(a!)[] out) -> ()
  variants: [function]
  composite: view_copies.unbind_copy
