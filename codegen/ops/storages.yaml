# A tensor and the memory under it. `Tensor.set_` also takes storages, so it wraps these.

- op: set_.source_Tensor(Tensor(a!) input, Tensor source) -> Tensor(a!)
  shape: take_memory

- op: set_.source_Tensor_storage_offset(Tensor(a!) input, Tensor source, int storage_offset, int[] size, int[] stride=[]) -> Tensor(a!)
  shape: take_window

- op: is_set_to(Tensor input, Tensor tensor) -> bool
  doc: |
    Whether both show the same memory in the same way.

    >>> x = tcore.ones(2)
    >>> x.is_set_to(x[:]), x.is_set_to(x[1:])
    (True, False)
  variants: [method]
  composite: storages.is_set_to

- op: is_same_size(Tensor input, Tensor other) -> bool
  doc: |
    Whether both have the same shape.

    >>> tcore.ones(2).is_same_size(tcore.zeros(2))
    True
  variants: [function, method]
  composite: input.shape == other.shape

- op: is_nonzero(Tensor input) -> bool
  doc: |
    `bool(input)`, for a tensor with one element.

    >>> tcore.is_nonzero(tcore.zeros(1))
    False
  variants: [function, method]
  composite: bool(input)

- op: is_conj(Tensor input) -> bool
  doc: |
    Whether a conjugation is still to be applied: never, since `conj` computes its result at once.

    >>> tcore.tensor(1j).conj().is_conj()
    False
  variants: [function, method]
  aliases: [is_neg]
  composite: "False"

- op: resolve_conj(Tensor(a) input) -> Tensor(a)
  doc: |
    The tensor itself, since no conjugation or negation is ever pending.

    >>> tcore.tensor(1j).conj().resolve_conj().item()
    -1j
  variants: [function, method]
  aliases: [resolve_neg]
  composite: input

- op: adjoint(Tensor(a) input) -> Tensor(a)
  doc: |
    `input.mH`: the conjugate transpose of each matrix.

    >>> tcore.adjoint(tcore.ones(2, 3)).shape
    tcore.Size([3, 2])
  variants: [function, method]
  composite: ops.mH(input)

- op: fill_diagonal_(Tensor(a!) input, Scalar fill_value, bool wrap=False) -> Tensor(a!)
  doc: |
    Sets the elements whose indices are all equal. With `wrap`, the diagonal of a tall matrix
    starts again after skipping a row.

    >>> tcore.zeros(2, 2).fill_diagonal_(1).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
  variants: [method]
  composite: storages.fill_diagonal
