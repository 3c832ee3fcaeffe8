# Views of parts of a tensor.

- op: select.int(Tensor(a) input, int dim, int index) -> Tensor(a)
  doc: |
    A view of one position along a dimension, without that dimension.

    >>> tcore.arange(6).view(2, 3).select(1, -1)
    tensor([2, 5])
  variants: [function, method]
  view: select
  vjp: {input: "select_backward(grad, input.shape, dim, index)"}

- op: select_backward(Tensor input, int[] input_sizes, int dim, int index) -> Tensor
  kernel: select_backward
  vjp: {input: "select.int(grad, dim, index)"}

- op: slice.Tensor(Tensor(a) input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)
  view: slice
  vjp: {input: "slice_backward(grad, input.shape, dim, start, end, step)"}

- op: slice_backward(Tensor input, int[] input_sizes, int dim, int? start, int? end, int step) -> Tensor
  kernel: slice_backward
  vjp: {input: "slice.Tensor(grad, dim, start, end, step)"}

- op: narrow(Tensor(a) input, int dim, int start, int length) -> Tensor(a)
  doc: |
    A view of `length` positions from `start` along a dimension. Unlike a slice, it must fit.

    >>> tcore.arange(5).narrow(0, 1, 3)
    tensor([1, 2, 3])
  variants: [function, method]
  compose: narrow

- op: narrow.Tensor(Tensor(a) input, int dim, Tensor start, int length) -> Tensor(a)
  variants: [function, method]
  composite: views.narrow_from_tensor

- op: split.Tensor(Tensor(a) input, int split_size, int dim=0) -> Tensor(a)[]
  doc: |
    Views of consecutive parts along a dimension: of the sizes listed, or all of one size but for
    a shorter last part.

    >>> tcore.arange(5).split(3)
    (tensor([0, 1, 2]), tensor([3, 4]))
  variants: [function, method]
  view: split
  vjp: {input: "cat(grads, dim)"}

- op: split.sizes(Tensor(a) input, int[] split_size, int dim=0) -> Tensor(a)[]
  variants: [function, method]
  view: split_with_sizes
  vjp: {input: "cat(grads, dim)"}

# The function's keywords differ from the method's.
- op: split.size_keyword(Tensor(a) tensor, int split_size_or_sections, int dim=0) -> Tensor(a)[]
  also:
    - split.sections_keyword(Tensor(a) tensor, int[] split_size_or_sections, int dim=0) -> Tensor(a)[]
  variants: [function]
  composite: ops.split(tensor, split_size_or_sections, dim)

- op: split_with_sizes(Tensor(a) input, int[] split_sizes, int dim=0) -> Tensor(a)[]
  doc: |
    Views of consecutive parts along a dimension, whose sizes must add up to its size.

    >>> tcore.arange(3).split_with_sizes([1, 2])
    (tensor([0]), tensor([1, 2]))
  variants: [function, method]
  view: split_with_sizes
  vjp: {input: "cat(grads, dim)"}

- op: chunk(Tensor(a) input, int chunks, int dim=0) -> Tensor(a)[]
  doc: |
    Views of at most `chunks` parts along a dimension, all of one size but for a shorter last part.

    >>> tcore.arange(5).chunk(2)
    (tensor([0, 1, 2]), tensor([3, 4]))
  variants: [function, method]
  view: chunk
  vjp: {input: "cat(grads, dim)"}

- op: unbind.int(Tensor(a) input, int dim=0) -> Tensor(a)[]
  doc: |
    A view of each position along a dimension, without that dimension.

    >>> tcore.arange(4).view(2, 2).unbind(1)
    (tensor([0, 2]), tensor([1, 3]))
  variants: [function, method]
  view: unbind
  vjp: {input: "stack(grads, dim)"}

- op: select_scatter(Tensor input, Tensor src, int dim, int index) -> Tensor
  doc: |
    A copy of `input` with `src` in the place of `input.select(dim, index)`.

    >>> tcore.select_scatter(tcore.zeros(2, 2), tcore.ones(2), 1, 0)
    tensor([[1., 0.],
            [1., 0.]])
  variants: [function, method]
  kernel: select_scatter
  vjp:
    input: select_scatter(grad, new_zeros(grad, src.shape), dim, index)
    src: select.int(grad, dim, index)

- op: slice_scatter(Tensor input, Tensor src, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  doc: |
    A copy of `input` with `src` in the place of the slice `start:end:step` of a dimension.

    >>> tcore.slice_scatter(tcore.zeros(4), tcore.ones(2), step=2)
    tensor([1., 0., 1., 0.])
  variants: [function, method, out]
  kernel: slice_scatter
  vjp:
    input: slice_scatter(grad, new_zeros(grad, src.shape), dim, start, end, step)
    src: slice.Tensor(grad, dim, start, end, step)
