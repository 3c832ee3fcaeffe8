# Changes of shape that keep the elements in row-major order.

- op: view(Tensor(a) input, int[] size) -> Tensor(a)
  doc: |
    A view in another shape, of which one size may be -1 to be inferred; `reshape` also works
    where the strides allow no view. Given a dtype, a view of the same bytes as that dtype.

    >>> tcore.arange(6).view(2, -1)
    tensor([[0, 1, 2],
            [3, 4, 5]])
  variants: [method]
  view: view
  vjp: {input: "reshape(grad, input.shape)"}

- op: view.dtype(Tensor input, Dtype dtype) -> Tensor
  variants: [method]
  shape: view_dtype
  differentiable: false

- op: view_as(Tensor(a) input, Tensor other) -> Tensor(a)
  doc: |
    `view` in the shape of `other`.

    >>> tcore.ones(2, 2).view_as(tcore.zeros(4))
    tensor([1., 1., 1., 1.])
  variants: [method]
  mixed_devices: true
  compose: view_as

- op: reshape(Tensor(a) input, int[] shape) -> Tensor(a)
  doc: |
    The elements in another shape, of which one size may be -1 to be inferred. The result is a
    view if the strides allow one, and otherwise a copy.

    >>> tcore.arange(4).view(2, 2).t().reshape(-1)
    tensor([0, 2, 1, 3])
  variants: [function, method]
  compose: reshape

- op: _reshape_copy(Tensor input, int[] size) -> Tensor
  kernel: reshape_copy
  vjp: {input: "reshape(grad, input.shape)"}

- op: reshape_as(Tensor(a) input, Tensor other) -> Tensor(a)
  doc: |
    `reshape` to the shape of `other`.

    >>> tcore.ones(2, 2).reshape_as(tcore.zeros(4))
    tensor([1., 1., 1., 1.])
  variants: [method]
  mixed_devices: true
  composite: ops.reshape(input, other.shape)

- op: contiguous(Tensor(a) input, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  doc: |
    `input` itself if it is contiguous in that format, or else a copy that is.

    >>> tcore.ones(2, 3).t().contiguous().stride()
    (2, 1)
  variants: [method]
  compose: contiguous

- op: flatten.using_ints(Tensor(a) input, int start_dim=0, int end_dim=-1) -> Tensor(a)
  doc: |
    `reshape` so that the dimensions from `start_dim` to `end_dim`, inclusive, become one.

    >>> tuple(tcore.ones(2, 3, 4).flatten(1).shape)
    (2, 12)
  variants: [function, method]
  compose: flatten

- op: unflatten.int(Tensor(a) input, int dim, int[] sizes) -> Tensor(a)
  doc: |
    A view in which one dimension becomes several. One of `sizes` may be -1 to be inferred.

    >>> tuple(tcore.ones(2, 12).unflatten(1, (3, -1)).shape)
    (2, 3, 4)
  variants: [function, method]
  compose: unflatten

- op: ravel(Tensor(a) input) -> Tensor(a)
  doc: |
    The elements as a contiguous vector, copied only if need be.

    >>> tcore.arange(4).view(2, 2).ravel()
    tensor([0, 1, 2, 3])
  variants: [function, method]
  composite: ops.view(ops.contiguous(input), (-1,))

- op: squeeze(Tensor(a) input) -> Tensor(a)
  doc: |
    A view without the dimensions of size 1: all of them, or those among `dim`.

    >>> tuple(tcore.ones(1, 2, 1).squeeze(0).shape)
    (2, 1)
  variants: [function, method]
  view: squeeze
  vjp: {input: "reshape(grad, input.shape)"}

- op: squeeze.dim(Tensor(a) input, int dim) -> Tensor(a)
  variants: [function, method]
  view: squeeze
  vjp: {input: "reshape(grad, input.shape)"}

- op: squeeze.dims(Tensor(a) input, int[] dim) -> Tensor(a)
  variants: [function, method]
  view: squeeze
  vjp: {input: "reshape(grad, input.shape)"}

- op: unsqueeze(Tensor(a) input, int dim) -> Tensor(a)
  doc: |
    A view with a new dimension of size 1, which is dimension `dim` of the result.

    >>> tuple(tcore.ones(2).unsqueeze(-1).shape)
    (2, 1)
  variants: [function, method]
  view: unsqueeze
  vjp: {input: "squeeze.dim(grad, dim)"}

- op: squeeze_(Tensor(a!) input) -> Tensor(a!)
  variants: [method]
  shape: squeeze_in_place
  vjp: {input: "reshape(grad, input.shape)"}

- op: squeeze_.dim(Tensor(a!) input, int dim) -> Tensor(a!)
  variants: [method]
  shape: squeeze_in_place
  vjp: {input: "reshape(grad, input.shape)"}

- op: squeeze_.dims(Tensor(a!) input, int[] dim) -> Tensor(a!)
  variants: [method]
  shape: squeeze_in_place
  vjp: {input: "reshape(grad, input.shape)"}

- op: unsqueeze_(Tensor(a!) input, int dim) -> Tensor(a!)
  variants: [method]
  shape: unsqueeze_in_place
  vjp: {input: "reshape(grad, input.shape)"}

- op: resize_(Tensor(a!) input, int[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  doc: |
    Give `input` a new shape over the start of its memory, whatever its strides were. The storage
    grows if need be, and new elements are uninitialised.

    >>> tcore.arange(6).resize_(2, 2)
    tensor([[0, 1],
            [2, 3]])
  variants: [method]
  shape: resize
