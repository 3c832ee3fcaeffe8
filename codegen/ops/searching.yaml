# Finding values in tensors, and where they are.

- op: searchsorted.Tensor(Tensor sorted_sequence, Tensor input, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  doc: |
    Where each value would go in the last dimension of a sorted sequence: before its equals, or
    after them with `right`. An unsorted sequence needs its `argsort` as `sorter`.

    >>> tcore.searchsorted(tcore.tensor([1, 3, 5]), tcore.tensor([3, 6]))
    tensor([1, 3])
  variants: [function, out]
  kernel: searchsorted
  differentiable: false

- op: searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  variants: [function, out]
  composite: searching.searchsorted_number

- op: bucketize.Tensor(Tensor input, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  also:
    - bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  doc: |
    For each value, how many of the sorted `boundaries` are below it, or with `right` not above it.

    >>> tcore.bucketize(tcore.tensor([0, 3, 9]), tcore.tensor([1, 3, 5]))
    tensor([0, 1, 3])
  variants: [function, out]
  composite: searching.bucketize

- op: isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  also:
    - isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool invert=False) -> Tensor
    - isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  doc: |
    Whether each element equals any of `test_elements`. The answer is right with repeated values
    too, whatever `assume_unique` says.

    >>> tcore.isin(tcore.tensor([1, 2, 3]), tcore.tensor([3, 1]))
    tensor([ True, False,  True])
  variants: [function, out]
  composite: searching.isin

- op: _is_among(Tensor input, Tensor sorted, bool invert) -> Tensor
  kernel: is_among
  differentiable: false

- op: argwhere(Tensor input) -> Tensor
  doc: |
    The coordinates of the elements that are not zero, a row for each.

    >>> tcore.tensor([0, 5, 7]).argwhere()
    tensor([[1],
            [2]])
  variants: [function, method]
  composite: ops.nonzero.default(input)

- op: nonzero_static(Tensor input, *, int size, int fill_value=-1) -> Tensor
  doc: |
    `nonzero`, cut or padded to `size` rows so that its shape does not depend on data.

    >>> tcore.tensor([0, 5, 0]).nonzero_static(size=2)
    tensor([[ 1],
            [-1]])
  variants: [function, method, out]
  composite: searching.nonzero_static

- op: unravel_index(Tensor indices, int[1] shape) -> Tensor[]
  doc: |
    The coordinates in `shape` of positions in row-major order, a tensor for each dimension.

    >>> tcore.unravel_index(tcore.tensor([1, 5]), (2, 3))
    (tensor([0, 1]), tensor([1, 2]))
  variants: [function]
  composite: searching.unravel_index
