# Products that reduce to `mm`, `bmm` or a broadcast multiplication.

- op: einsum(str equation, Tensor[] tensors) -> Tensor
  autocast: {cpu: inner, cuda: lower}
  composite: einsum.einsum

- op: tensordot(Tensor input, Tensor other, int[] dims_self, int[] dims_other) -> Tensor
  variants: [out]
  autocast: {cpu: inner, cuda: widest}
  composite: products.tensordot

- op: chain_matmul(Tensor[] matrices) -> Tensor
  variants: [out]
  autocast: {cpu: inner, cuda: lower}
  composite: products.chain_matmul

- op: inner(Tensor input, Tensor other) -> Tensor
  doc: |
    The dot product of each vector along the last dimension of `input` with each of `other`. A
    tensor with no dimensions just scales the other.

    >>> tcore.inner(tcore.tensor([[1, 2], [3, 4]]), tcore.tensor([1, 10]))
    tensor([21, 43])
  variants: [function, method, out]
  autocast: {cpu: inner, cuda: widest}
  composite: products.inner

- op: vdot(Tensor input, Tensor other) -> Tensor
  doc: |
    `dot`, with the first vector conjugated.

    >>> tcore.vdot(tcore.tensor([1j]), tcore.tensor([1j]))
    tensor(1.+0.j)
  variants: [function, method, out]
  autocast: {cuda: widest}
  composite: products.vdot

- op: kron(Tensor input, Tensor other) -> Tensor
  doc: |
    The Kronecker product: a copy of `other` for each element of `input`, scaled by it.

    >>> tcore.kron(tcore.tensor([1, 10]), tcore.tensor([1, 2]))
    tensor([ 1,  2, 10, 20])
  variants: [function, method, out]
  composite: products.kron

- op: addbmm(Tensor input, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    `beta * input + alpha * bmm(batch1, batch2).sum(0)`, computed as one product.

    >>> tcore.addbmm(tcore.ones(1), tcore.ones(5, 1, 2), tcore.ones(5, 2, 2))
    tensor([[11., 11.]])
  variants: [function, method, inplace, out]
  autocast: {cpu: lower, cuda: lower}
  composite: products.addbmm

- op: addr(Tensor input, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    `beta * input + alpha * outer(vec1, vec2)`. With `beta=0`, even a NaN in `input` has no effect.

    >>> tcore.addr(tcore.tensor(100), tcore.tensor([2]), tcore.tensor([3, 4]))
    tensor([[106, 108]])
  variants: [function, method, inplace, out]
  autocast: {cuda: lower}
  composite: products.addr
  widen: true

- op: trace(Tensor input) -> Tensor
  doc: |
    The sum of a matrix's main diagonal.

    >>> tcore.tensor([[1, 2], [3, 4]]).trace()
    tensor(5)
  variants: [function, method]
  autocast: {cpu: float32}
  composite: products.trace
