# Matrix and vector products. In all but `outer`, the operands must have one dtype.

- op: mm(Tensor input, Tensor mat2) -> Tensor
  doc: |
    The product of two matrices. It does not broadcast: see `matmul`.

    >>> tcore.mm(tcore.tensor([[1, 2]]), tcore.tensor([[3], [4]]))
    tensor([[11]])
  variants: [function, method, out]
  autocast: {cpu: lower, cuda: lower}
  kernel: mm
  vjp:
    input: mm(grad, conj(t(mat2)))
    # A transposed weight gets a transposed gradient, which then accumulates without a copy.
    mat2: t(mm(t(grad), conj(input))) if mat2.strides[0] == 1 else mm(conj(t(input)), grad)

- op: addmm(Tensor input, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    `beta * input + alpha * (mat1 @ mat2)`. With `beta=0`, even a NaN in `input` has no effect.

    >>> tcore.addmm(tcore.tensor([1, 2]), tcore.tensor([[3]]), tcore.tensor([[4, 5]]), beta=10)
    tensor([[22, 35]])
  variants: [function, method, inplace, out]
  autocast: {cpu: lower, cuda: lower}
  kernel: addmm
  vjp:
    input: scale_by_conjugate(grad, beta)
    mat1: scale_by_conjugate(mm(grad, conj(t(mat2))), alpha)
    mat2: >
      scale_by_conjugate(
        t(mm(t(grad), conj(mat1))) if mat2.strides[0] == 1 else mm(conj(t(mat1)), grad), alpha)

- op: bmm(Tensor input, Tensor mat2) -> Tensor
  doc: |
    The products of two equally long stacks of matrices, pair by pair.

    >>> tcore.bmm(tcore.ones(5, 2, 3), tcore.ones(5, 3, 4)).shape
    tcore.Size([5, 2, 4])
  variants: [function, method, out]
  autocast: {cpu: lower, cuda: lower}
  kernel: bmm
  vjp:
    input: bmm(grad, conj(transpose(mat2, 1, 2)))
    mat2: bmm(conj(transpose(input, 1, 2)), grad)

- op: baddbmm(Tensor input, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    `beta * input + alpha * bmm(batch1, batch2)`.

    >>> tcore.baddbmm(tcore.ones(1), tcore.ones(1, 1, 4), tcore.ones(1, 4, 2), alpha=0.5)
    tensor([[[3., 3.]]])
  variants: [function, method, inplace, out]
  autocast: {cpu: lower, cuda: lower}
  kernel: baddbmm
  vjp:
    input: scale_by_conjugate(grad, beta)
    batch1: scale_by_conjugate(bmm(grad, conj(transpose(batch2, 1, 2))), alpha)
    batch2: scale_by_conjugate(bmm(conj(transpose(batch1, 1, 2)), grad), alpha)

# With `out_dtype`, halves are multiplied into float32. As in PyTorch, the CPU refuses that.
- op: mm.dtype(Tensor input, Tensor mat2, Dtype out_dtype) -> Tensor
  variants: [function, out]
  composite: products.mm_in

- op: bmm.dtype(Tensor input, Tensor mat2, Dtype out_dtype) -> Tensor
  variants: [function, out]
  composite: products.bmm_in

- op: addmm.dtype(Tensor input, Tensor mat1, Tensor mat2, Dtype out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: [function, out]
  composite: products.addmm_in

- op: baddbmm.dtype(Tensor input, Tensor batch1, Tensor batch2, Dtype out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: [function, out]
  composite: products.baddbmm_in

- op: mv(Tensor input, Tensor vec) -> Tensor
  doc: |
    The product of a matrix and a vector.

    >>> tcore.mv(tcore.tensor([[1, 2], [3, 4]]), tcore.tensor([1, 10]))
    tensor([21, 43])
  variants: [function, method, out]
  autocast: {cuda: lower}
  kernel: mv
  vjp:
    input: outer(grad, conj(vec))
    vec: mv(conj(t(input)), grad)

- op: addmv(Tensor input, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    `beta * input + alpha * (mat @ vec)`.

    >>> tcore.addmv(tcore.tensor([100]), tcore.tensor([[1, 2], [3, 4]]), tcore.tensor([1, 10]))
    tensor([121, 143])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: lower}
  kernel: addmv
  vjp:
    input: scale_by_conjugate(grad, beta)
    mat: scale_by_conjugate(outer(grad, conj(vec)), alpha)
    vec: scale_by_conjugate(mv(conj(t(mat)), grad), alpha)

- op: dot(Tensor input, Tensor tensor) -> Tensor
  doc: |
    The sum of the products of two vectors' elements. Neither is conjugated.

    >>> tcore.dot(tcore.tensor([1, 2]), tcore.tensor([3, 4]))
    tensor(11)
  variants: [function, method, out]
  autocast: {cuda: widest}
  kernel: dot
  vjp:
    input: grad * conj(tensor)
    tensor: grad * conj(input)

- op: outer(Tensor input, Tensor vec2) -> Tensor
  doc: |
    The matrix of `input[i] * vec2[j]`.

    >>> tcore.outer(tcore.tensor([2]), tcore.tensor([3, 4]))
    tensor([[6, 8]])
  variants: [function, method, out]
  aliases: [ger]
  compose: outer

- op: matmul(Tensor input, Tensor other) -> Tensor
  doc: |
    `input @ other`: the matrix product over the last two dimensions, broadcast over the rest. A
    vector counts as a row on the left and as a column on the right, and the result lacks that
    dimension.

    >>> tcore.matmul(tcore.ones(7, 1, 2, 3), tcore.ones(5, 3, 4)).shape
    tcore.Size([7, 5, 2, 4])
  variants: [function, method, out]
  autocast: {cpu: lower, cuda: lower}
  compose: matmul

- op: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  doc: |
    `input @ weight.T + bias` in one pass, for an `input` with any number of leading dimensions.

    >>> tcore.ops.linear(tcore.ones(3), tcore.ones(2, 3), tcore.tensor([10.0, 20.0]))
    tensor([13., 23.])
  variants: [out]
  autocast: {cpu: lower, cuda: lower}
  kernel: linear
  vjp:
    input: linear(grad, conj(t(weight))) if weight.ndim == 2 else unsqueeze(grad, -1) * conj(weight)
    weight: linear_weight_backward(grad, conj(input))
    bias: grad

- op: linear_weight_backward(Tensor grad_output, Tensor input) -> Tensor
  compose: linear_weight_backward

# `input` itself when the factor is 1.
- op: scale_by_conjugate(Tensor input, Scalar factor) -> Tensor
  compose: scale_by_conjugate

# Reshapes a temporary that nothing else refers to, so that the result need not count as a view.
- op: _unsafe_view(Tensor input, int[] size) -> Tensor
  shape: unsafe_view
  vjp:
    input: reshape(grad, input.shape)
