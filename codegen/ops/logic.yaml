# Logic on truth values, for which any element but zero is true, and on bits.

- op: logical_and(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether both of each pair are true.

    >>> tcore.logical_and(tcore.tensor([0, 2, 2]), tcore.tensor([0, 0, 1]))
    tensor([False, False,  True])
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [bool, integer, floating, complex]
    result: bool
    expr: logical_and(input, other)

- op: logical_or(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether either of each pair is true.

    >>> tcore.logical_or(tcore.tensor([0, 2, 2]), tcore.tensor([0, 0, 1]))
    tensor([False,  True,  True])
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [bool, integer, floating, complex]
    result: bool
    expr: logical_or(input, other)

- op: logical_xor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether exactly one of each pair is true.

    >>> tcore.logical_xor(tcore.tensor([0, 2, 2]), tcore.tensor([0, 0, 1]))
    tensor([False,  True, False])
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [bool, integer, floating, complex]
    result: bool
    expr: logical_xor(input, other)

- op: logical_not(Tensor input) -> Tensor
  doc: |
    Whether each element is zero.

    >>> tcore.logical_not(tcore.tensor([0, 3]))
    tensor([ True, False])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [bool, integer, floating, complex], result: bool, expr: logical_not(input)}

- op: bitwise_and.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The bits that are set in both elements of each pair.

    >>> tcore.bitwise_and(tcore.tensor([6, -8]), 3)
    tensor([2, 0])
  variants: [function, method, inplace, out]
  also:
    - bitwise_and.Scalar(Tensor input, Scalar other) -> Tensor
    - bitwise_and.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [bool, integer], expr: "bitwise_and(input, other)"}
  differentiable: false

- op: bitwise_or.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The bits that are set in either element of each pair.

    >>> tcore.bitwise_or(tcore.tensor([6, -8]), 3)
    tensor([ 7, -5])
  variants: [function, method, inplace, out]
  also:
    - bitwise_or.Scalar(Tensor input, Scalar other) -> Tensor
    - bitwise_or.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [bool, integer], expr: "bitwise_or(input, other)"}
  differentiable: false

- op: bitwise_xor.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The bits that differ within each pair of elements.

    >>> tcore.bitwise_xor(tcore.tensor([6, -8]), 3)
    tensor([ 5, -5])
  variants: [function, method, inplace, out]
  also:
    - bitwise_xor.Scalar(Tensor input, Scalar other) -> Tensor
    - bitwise_xor.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [bool, integer], expr: "bitwise_xor(input, other)"}
  differentiable: false

- op: bitwise_not(Tensor input) -> Tensor
  doc: |
    Each element with every bit flipped.

    >>> tcore.bitwise_not(tcore.tensor([True, False]))
    tensor([False,  True])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [bool, integer], expr: bitwise_not(input)}
  differentiable: false

- op: bitwise_left_shift.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    `input << other`. A count that is negative or too large shifts every bit out.

    >>> tcore.bitwise_left_shift(tcore.tensor([6, -8]), 1)
    tensor([ 12, -16])
  variants: [function, method, inplace, out]
  also:
    - bitwise_left_shift.Tensor_Scalar(Tensor input, Scalar other) -> Tensor
    - bitwise_left_shift.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [integer], expr: "bitwise_left_shift(input, other)"}
  differentiable: false

- op: bitwise_right_shift.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    `input >> other`, which keeps the sign. A count that is negative or too large shifts every bit
    out.

    >>> tcore.bitwise_right_shift(tcore.tensor([6, -8]), 1)
    tensor([ 3, -4])
  variants: [function, method, inplace, out]
  also:
    - bitwise_right_shift.Tensor_Scalar(Tensor input, Scalar other) -> Tensor
    - bitwise_right_shift.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [integer], expr: "bitwise_right_shift(input, other)"}
  differentiable: false
