# Tensors laid out in blocks, grids and turns.

- op: atleast_1d(Tensor(a) input) -> Tensor(a)
  composite: joining.atleast_1d

- op: atleast_2d(Tensor(a) input) -> Tensor(a)
  composite: joining.atleast_2d

- op: atleast_3d(Tensor(a) input) -> Tensor(a)
  composite: joining.atleast_3d

- op: dstack(Tensor[] tensors) -> Tensor
  doc: |
    Join tensors along their third dimension, after `atleast_3d`.

    >>> tcore.dstack([tcore.zeros(1), tcore.ones(1)])
    tensor([[[0., 1.]]])
  variants: [function, out]
  composite: joining.dstack

- op: column_stack(Tensor[] tensors) -> Tensor
  doc: |
    Join tensors along their second dimension, taking vectors and scalars as columns.

    >>> tcore.column_stack([tcore.zeros(2), tcore.ones(2)])
    tensor([[0., 1.],
            [0., 1.]])
  variants: [function, out]
  composite: joining.column_stack

- op: block_diag(Tensor[] tensors) -> Tensor
  composite: joining.block_diag

- op: cartesian_prod(Tensor[] tensors) -> Tensor
  composite: enumerating.cartesian_prod

- op: combinations(Tensor input, int r=2, bool with_replacement=False) -> Tensor
  doc: |
    Each choice of `r` elements of a vector as a row, in the order of `itertools.combinations`.

    >>> tcore.combinations(tcore.tensor([1, 2, 3]))
    tensor([[1, 2],
            [1, 3],
            [2, 3]])
  variants: [function]
  composite: enumerating.combinations

- op: tril_indices(int row, int col, int offset=0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The rows, and under them the columns, of the elements that `tril` keeps in a `row` by `col`
    matrix.

    >>> tcore.tril_indices(2, 2)
    tensor([[0, 1, 1],
            [0, 0, 1]])
  variants: [function]
  factory: true
  composite: enumerating.tril_indices

- op: triu_indices(int row, int col, int offset=0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The rows, and under them the columns, of the elements that `triu` keeps in a `row` by `col`
    matrix.

    >>> tcore.triu_indices(2, 3, 1)
    tensor([[0, 0, 1],
            [1, 2, 2]])
  variants: [function]
  factory: true
  composite: enumerating.triu_indices

- op: diagflat(Tensor input, int offset=0) -> Tensor
  doc: |
    A matrix with all the elements of `input` on one diagonal.

    >>> tcore.tensor([[1], [2]]).diagflat()
    tensor([[1, 0],
            [0, 2]])
  variants: [function, method]
  composite: ops.diag_embed(input.reshape(-1), offset)

- op: fliplr(Tensor input) -> Tensor
  doc: |
    A copy in reverse order along the second dimension.

    >>> tcore.tensor([[1, 2]]).fliplr()
    tensor([[2, 1]])
  variants: [function, method]
  composite: arranging.fliplr

- op: flipud(Tensor input) -> Tensor
  doc: |
    A copy in reverse order along the first dimension.

    >>> tcore.tensor([1, 2]).flipud()
    tensor([2, 1])
  variants: [function, method]
  composite: arranging.flipud

- op: rot90(Tensor input, int k=1, int[] dims=[0, 1]) -> Tensor
  doc: |
    A copy after `k` quarter turns from the first of `dims` towards the second.

    >>> tcore.tensor([[1, 2], [3, 4]]).rot90()
    tensor([[2, 4],
            [1, 3]])
  variants: [function, method]
  composite: arranging.rot90

- op: diagonal_scatter(Tensor input, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: |
    A copy of `input` with `src` in the place of `input.diagonal(offset, dim1, dim2)`.

    >>> tcore.zeros(2, 2).diagonal_scatter(tcore.ones(1), 1)
    tensor([[0., 1.],
            [0., 0.]])
  variants: [function, method]
  composite: view_copies.diagonal_scatter
  vjp:
    input: diagonal_scatter(grad, new_zeros(grad, src.shape), offset, dim1, dim2)
    src: diagonal(grad, offset, dim1, dim2)

- op: as_strided_scatter(Tensor input, Tensor src, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  doc: |
    A copy of `input` with `src` in the place of `input.as_strided(size, stride, storage_offset)`.

    >>> tcore.zeros(4).as_strided_scatter(tcore.ones(2), (2,), (3,))
    tensor([1., 0., 0., 1.])
  variants: [function, method]
  composite: view_copies.as_strided_scatter

- op: resize_as_(Tensor(a!) input, Tensor the_template, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  doc: |
    `resize_` to the shape of another tensor. With `preserve_format` it takes that tensor's memory
    format too.

    >>> tuple(tcore.empty(0).resize_as_(tcore.ones(2, 3)).shape)
    (2, 3)
  variants: [function, method]
  composite: view_copies.resize_as_

- op: empty_permuted(int[] size, int[] physical_layout, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    An uninitialised dense tensor whose dimensions lie in memory in the order `physical_layout`,
    outermost first.

    >>> tcore.empty_permuted((2, 3, 4), (0, 2, 1)).stride()
    (12, 1, 3)
  variants: [function]
  factory: true
  composite: view_copies.empty_permuted
