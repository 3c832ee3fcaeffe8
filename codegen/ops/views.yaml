# Views that reorder, repeat or reinterpret the elements of a tensor.

- op: alias(Tensor(a) input) -> Tensor(a)
  view: alias
  vjp: {input: grad}

- op: detach(Tensor input) -> Tensor
  doc: |
    A tensor that shares the memory of `input` and has no part in its history.

    >>> tcore.ones(2, requires_grad=True).detach()
    tensor([1., 1.])
  variants: [function, method]
  shape: alias
  differentiable: false

- op: as_strided(Tensor(a) input, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)
  doc: |
    A view with any geometry that stays inside the storage. The offset defaults to that of `input`.

    >>> tcore.arange(4).as_strided((2, 3), (1, 1))
    tensor([[0, 1, 2],
            [1, 2, 3]])
  variants: [function, method]
  view: as_strided
  vjp:
    input: as_strided_backward(grad, input.shape, input.strides, input.offset, stride, storage_offset)

- op: as_strided_backward(Tensor grad, int[] input_size, int[] input_stride, int input_offset, int[] stride, int? storage_offset) -> Tensor
  composite: views.as_strided_backward

# Adds `input` into a zeroed storage by one geometry, and reads that storage by another.
- op: sum_strided(Tensor input, int[] stride, int offset, int[] result_size, int[] result_stride, int result_offset) -> Tensor
  kernel: sum_strided
  vjp:
    input: sum_strided(grad, result_stride, result_offset, input.shape, stride, offset)

- op: expand(Tensor(a) input, int[] size) -> Tensor(a)
  doc: |
    A view that repeats dimensions of size 1, and may add leading ones. A size of -1 is kept.

    >>> tcore.arange(3).expand(2, -1).stride()
    (0, 1)
  variants: [method]
  view: expand
  vjp: {input: grad}

- op: expand_as(Tensor(a) input, Tensor other) -> Tensor(a)
  doc: |
    `expand` to the shape of `other`.

    >>> tcore.ones(1).expand_as(tcore.zeros(3))
    tensor([1., 1., 1.])
  variants: [method]
  mixed_devices: true
  composite: ops.expand(input, other.shape)

- op: broadcast_to(Tensor(a) input, int[] size) -> Tensor(a)
  doc: |
    `expand`, under NumPy's name.

    >>> tcore.broadcast_to(tcore.ones(1), (3,))
    tensor([1., 1., 1.])
  variants: [function, method]
  composite: ops.expand(input, size)

- op: permute(Tensor(a) input, int[] dims) -> Tensor(a)
  doc: |
    A view whose dimension `i` is dimension `dims[i]` of `input`.

    >>> tuple(tcore.ones(2, 3, 4).permute(2, 0, 1).shape)
    (4, 2, 3)
  variants: [function, method]
  view: permute
  vjp: {input: "permute_backward(grad, dims)"}

- op: permute_backward(Tensor(a) input, int[] dims) -> Tensor(a)
  view: unpermute
  vjp: {input: "permute(grad, dims)"}

- op: movedim.int(Tensor(a) input, int source, int destination) -> Tensor(a)
  doc: |
    A view with the dimensions `source` at the positions `destination`, and the rest in their order.

    >>> tuple(tcore.ones(2, 3, 4).movedim(0, -1).shape)
    (3, 4, 2)
  variants: [function, method]
  aliases: [moveaxis]
  compose: movedim

- op: movedim.intlist(Tensor(a) input, int[] source, int[] destination) -> Tensor(a)
  variants: [function, method]
  aliases: [moveaxis]
  compose: movedim

- op: transpose.int(Tensor(a) input, int dim0, int dim1) -> Tensor(a)
  doc: |
    A view with two dimensions exchanged.

    >>> tuple(tcore.ones(2, 3, 4).transpose(0, -1).shape)
    (4, 3, 2)
  variants: [function, method]
  aliases: [swapdims]
  view: transpose
  vjp: {input: "transpose.int(grad, dim0, dim1)"}

- op: swapaxes(Tensor(a) input, int axis0, int axis1) -> Tensor(a)
  doc: |
    `transpose`, under NumPy's name.

    >>> tuple(tcore.ones(2, 3).swapaxes(0, 1).shape)
    (3, 2)
  variants: [function, method]
  composite: ops.transpose(input, axis0, axis1)

- op: t(Tensor(a) input) -> Tensor(a)
  doc: |
    The transpose of a matrix, as a view. Vectors and scalars keep their shape.

    >>> tcore.ones(2, 3).t().stride()
    (1, 3)
  variants: [function, method]
  view: t
  vjp: {input: t(grad)}

- op: T(Tensor(a) input) -> Tensor(a)
  doc: |
    A view with the dimensions in reverse order.

    >>> tuple(tcore.ones(2, 3).T.shape)
    (3, 2)
  variants: [property]
  compose: reverse_dims

- op: mT(Tensor(a) input) -> Tensor(a)
  doc: |
    A view of a batch of matrices with each one transposed.

    >>> tuple(tcore.ones(4, 2, 3).mT.shape)
    (4, 3, 2)
  variants: [property]
  compose: transpose_matrices

- op: H(Tensor(a) input) -> Tensor(a)
  doc: |
    The conjugate transpose of a matrix.

    >>> tcore.tensor([[1j, 2]]).H.tolist() == [[-1j], [2]]
    True
  variants: [property]
  composite: views.hermitian

- op: mH(Tensor(a) input) -> Tensor(a)
  doc: |
    The conjugate transpose of each matrix in a batch.

    >>> tuple(tcore.ones(4, 2, 3).mH.shape)
    (4, 3, 2)
  variants: [property]
  composite: ops.conj(ops.mT(input))

- op: diagonal(Tensor(a) input, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  doc: |
    A view of one diagonal of two dimensions, which becomes the last dimension. A positive
    `offset` is above the main diagonal.

    >>> tcore.arange(9).view(3, 3).diagonal(1)
    tensor([1, 5])
  variants: [function, method]
  view: diagonal
  vjp: {input: "diagonal_backward(grad, input.shape, offset, dim1, dim2)"}

- op: diagonal_backward(Tensor input, int[] input_sizes, int offset, int dim1, int dim2) -> Tensor
  kernel: diagonal_backward
  vjp: {input: "diagonal(grad, offset, dim1, dim2)"}

- op: unfold(Tensor(a) input, int dimension, int size, int step) -> Tensor(a)
  doc: |
    A view of the windows of `size` elements, `step` apart, along a dimension. The elements of
    each window make a new last dimension.

    >>> tcore.arange(5).unfold(0, 3, 2)
    tensor([[0, 1, 2],
            [2, 3, 4]])
  variants: [method]
  view: unfold
  vjp: {input: "unfold_backward(grad, input.shape, dimension, size, step)"}

- op: unfold_backward(Tensor input, int[] input_sizes, int dim, int size, int step) -> Tensor
  kernel: unfold_backward
  vjp: {input: "unfold(grad, dim, size, step)"}

- op: view_as_real(Tensor(a) input) -> Tensor(a)
  doc: |
    A real view of a complex tensor, with the two parts in a new last dimension.

    >>> tcore.view_as_real(tcore.tensor([1 + 2j]))
    tensor([[1., 2.]])
  variants: [function]
  view: view_as_real
  vjp: {input: view_as_real_backward(grad)}

# A gradient may have any strides and offset, which a complex view cannot.
- op: view_as_real_backward(Tensor grad) -> Tensor
  composite: ops.view_as_complex(ops.clone(grad, memory_format=tcore.contiguous_format))

- op: view_as_complex(Tensor(a) input) -> Tensor(a)
  doc: |
    A complex view of a real tensor whose last dimension holds the two parts, side by side.

    >>> tcore.view_as_complex(tcore.tensor([1.0, 2.0])).item()
    (1+2j)
  variants: [function]
  autocast: {cpu: float32}
  view: view_as_complex
  vjp: {input: view_as_real(grad)}

# No derivative: earlier views of `input` could lose the part of their history that it leaves.
- op: as_strided_(Tensor(a!) input, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a!)
  doc: |
    `as_strided`, which changes the tensor itself.

    >>> tcore.as_strided_(tcore.arange(4), (2,), (2,))
    tensor([0, 2])
  variants: [function, method]
  shape: as_strided_in_place
  vjp:
    input: as_strided_backward(grad, input.shape, input.strides, input.offset, stride, storage_offset)

- op: t_(Tensor(a!) input) -> Tensor(a!)
  variants: [method]
  shape: t_in_place
  vjp: {input: t(grad)}

- op: transpose_(Tensor(a!) input, int dim0, int dim1) -> Tensor(a!)
  variants: [method]
  shape: transpose_in_place
  vjp: {input: "transpose.int(grad, dim0, dim1)"}

- op: swapaxes_(Tensor(a!) input, int axis0, int axis1) -> Tensor(a!)
  variants: [method]
  composite: input.transpose_(axis0, axis1)

- op: swapdims_(Tensor(a!) input, int dim0, int dim1) -> Tensor(a!)
  variants: [method]
  composite: input.transpose_(dim0, dim1)

# tcore.broadcast_tensors and tcore.meshgrid take their tensors as separate arguments.
- op: broadcast_tensors(Tensor[] tensors) -> Tensor[]
  composite: views.broadcast_tensors

- op: meshgrid(Tensor[] tensors, *, str indexing="ij") -> Tensor[]
  composite: views.meshgrid
