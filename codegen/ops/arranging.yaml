# Copies of a tensor with its elements reversed, repeated, padded or masked by position.

- op: flip(Tensor input, int[] dims) -> Tensor
  doc: |
    A copy in reverse order along the dimensions listed.

    >>> tcore.arange(3).flip(0)
    tensor([2, 1, 0])
  variants: [function, method]
  kernel: flip
  vjp: {input: "flip(grad, dims)"}

- op: roll(Tensor input, int[1] shifts, int[1] dims=[]) -> Tensor
  doc: |
    A copy shifted along `dims`, with what leaves one end coming in at the other. Without `dims`
    the elements are shifted in row-major order.

    >>> tcore.arange(4).roll(1)
    tensor([3, 0, 1, 2])
  variants: [function, method]
  composite: arranging.roll
  vjp: {input: "_unroll(grad, shifts, dims)"}

- op: _unroll(Tensor input, int[1] shifts, int[1] dims) -> Tensor
  composite: arranging.unroll

- op: repeat(Tensor input, int[] repeats) -> Tensor
  doc: |
    Copies of the whole tensor, so many along each dimension. Extra counts add leading dimensions.

    >>> tcore.arange(2).repeat(2)
    tensor([0, 1, 0, 1])
  variants: [method]
  composite: arranging.repeat

- op: tile(Tensor input, int[] dims) -> Tensor
  doc: |
    `repeat`, with a count of 1 for leading dimensions that have none.

    >>> tuple(tcore.ones(2, 3).tile(2).shape)
    (2, 6)
  variants: [function, method]
  composite: ops.repeat(input, (1,) * (input.ndim - len(dims)) + dims)

- op: repeat_interleave.self_int(Tensor input, int repeats, int? dim=None, *, int? output_size=None) -> Tensor
  doc: |
    Each position along a dimension repeated in place, by one count or by a count of its own.
    Without `dim` the tensor is flattened first. Given only counts, it repeats 0, 1, 2 and so on.

    >>> tcore.tensor([5, 6]).repeat_interleave(tcore.tensor([1, 2]))
    tensor([5, 6, 6])
  variants: [function, method]
  composite: arranging.repeat_each

- op: repeat_interleave.self_Tensor(Tensor input, Tensor repeats, int? dim=None, *, int? output_size=None) -> Tensor
  variants: [function, method]
  composite: arranging.repeat_by_counts

- op: repeat_interleave.Tensor(Tensor repeats, *, int? output_size=None) -> Tensor
  variants: [function]
  kernel: repeat_positions
  differentiable: false

- op: tril(Tensor input, int diagonal=0) -> Tensor
  doc: |
    A copy of each matrix with zeros above a diagonal. A positive `diagonal` is above the main one.

    >>> tcore.ones(2, 2).tril()
    tensor([[1., 0.],
            [1., 1.]])
  variants: [function, method, inplace, out]
  shape: triangle
  kernel: tril
  vjp: {input: "tril(grad, diagonal)"}

- op: triu(Tensor input, int diagonal=0) -> Tensor
  doc: |
    A copy of each matrix with zeros below a diagonal. A positive `diagonal` is above the main one.

    >>> tcore.ones(2, 2).triu(1)
    tensor([[0., 1.],
            [0., 0.]])
  variants: [function, method, inplace, out]
  shape: triangle
  kernel: triu
  vjp: {input: "triu(grad, diagonal)"}

- op: diag(Tensor input, int diagonal=0) -> Tensor
  doc: |
    A matrix with a vector on one of its diagonals, or a copy of that diagonal of a matrix.

    >>> tcore.tensor([1, 2]).diag()
    tensor([[1, 0],
            [0, 2]])
  variants: [function, method, out]
  composite: arranging.diag

- op: diag_embed(Tensor input, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  doc: |
    Zeros, with the last dimension of `input` on a diagonal of the new dimensions `dim1` and `dim2`.

    >>> tuple(tcore.ones(5, 2).diag_embed(1).shape)
    (5, 3, 3)
  variants: [function, method]
  composite: arranging.diag_embed

- op: constant_pad_nd(Tensor input, int[] pad, Scalar value=0) -> Tensor
  doc: |
    A copy with a border of one value. `pad` gives the widths before and after the last
    dimension, then the one before it, and so on. A negative width crops.

    >>> tcore.constant_pad_nd(tcore.ones(2), (1, 2))
    tensor([0., 1., 1., 0., 0.])
  variants: [function]
  kernel: constant_pad
  vjp: {input: "constant_pad_nd_backward(grad, pad)"}

- op: constant_pad_nd_backward(Tensor grad, int[] pad) -> Tensor
  composite: ops.constant_pad_nd(grad, [-width for width in pad])

- op: pad(Tensor input, int[] pad, str mode="constant", float? value=None) -> Tensor
  autocast: {cpu: inner}
  composite: arranging.pad

- op: border_pad(Tensor input, int[] pad, str mode) -> Tensor
  autocast: {cpu: float32}
  kernel: border_pad
  vjp: {input: "border_pad_backward(grad, input.shape, pad, mode)"}

- op: border_pad_backward(Tensor input, int[] input_sizes, int[] pad, str mode) -> Tensor
  kernel: border_pad_backward
  vjp: {input: "border_pad(grad, pad, mode)"}

- op: reflection_pad1d(Tensor input, int[2] padding) -> Tensor
  autocast: {cpu: inner}
  composite: ops.border_pad(input, padding, "reflect")

- op: reflection_pad2d(Tensor input, int[4] padding) -> Tensor
  autocast: {cpu: inner}
  composite: ops.border_pad(input, padding, "reflect")

- op: reflection_pad3d(Tensor input, int[6] padding) -> Tensor
  composite: ops.border_pad(input, padding, "reflect")

- op: replication_pad1d(Tensor input, int[2] padding) -> Tensor
  autocast: {cpu: inner}
  composite: ops.border_pad(input, padding, "replicate")

- op: replication_pad2d(Tensor input, int[4] padding) -> Tensor
  autocast: {cpu: inner}
  composite: ops.border_pad(input, padding, "replicate")

- op: replication_pad3d(Tensor input, int[6] padding) -> Tensor
  autocast: {cpu: inner}
  composite: ops.border_pad(input, padding, "replicate")
