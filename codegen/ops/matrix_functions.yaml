# Norms, powers and products of tcore.linalg. Leading dimensions are batches.

# Norms

- op: linalg_matrix_norm(Tensor input, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  doc: |
    A norm of the matrices in `dim`: `"fro"`, `"nuc"`, or the largest column sum (1), singular value
    (2) or row sum (`inf`). A negative order takes the smallest.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.matrix_norm(A, 1)
    tensor(6.)
  namespace: linalg
  variants: [function, out]
  autocast: {cuda: float32}
  composite: matrix_norms.matrix_norm

- op: linalg_matrix_norm.str_ord(Tensor input, str ord="fro", int[] dim=[-2, -1], bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cuda: float32}
  composite: matrix_norms.matrix_norm

- op: linalg_norm(Tensor input, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  doc: |
    `vector_norm` over one dimension, or `matrix_norm` over two. With neither `ord` nor `dim`, the
    Euclidean norm of all the elements.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.norm(A, 1, dim=1)
    tensor([3., 8.])
  namespace: linalg
  variants: [function, out]
  autocast: {cuda: float32}
  composite: matrix_norms.norm

- op: linalg_norm.ord_str(Tensor input, str ord, int[1]? dim=None, bool keepdim=False, *, Dtype? dtype=None) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cuda: float32}
  composite: matrix_norms.norm

- op: linalg_cond(Tensor input, Scalar? p=None) -> Tensor
  doc: |
    The condition number: the `matrix_norm` of order `p`, by default 2, times that of the inverse.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> tcore.linalg.cond(A)
    tensor(2.)
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: matrix_norms.cond

- op: linalg_cond.p_str(Tensor input, str p) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: matrix_norms.cond

# Powers

- op: linalg_matrix_power(Tensor input, int n) -> Tensor
  doc: |
    The product of `n` copies of a square matrix, or of its inverse if `n` is negative.

    >>> tcore.linalg.matrix_power(tcore.tensor([[1, 1], [1, 0]]), 10)
    tensor([[89, 55],
            [55, 34]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: inner, cuda: inner}
  composite: matrix_functions.matrix_power

- op: matrix_power(Tensor input, int n) -> Tensor
  doc: |
    The older name of `linalg.matrix_power`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> A.matrix_power(2)
    tensor([[ 9., 10.],
            [20., 24.]])
  variants: [function, method, out]
  autocast: {cpu: inner, cuda: inner}
  composite: ops.linalg_matrix_power(input, n)

- op: linalg_matrix_exp(Tensor input) -> Tensor
  doc: |
    The exponential of a square matrix: the sum of `matrix_power(input, k) / k!`.

    >>> tcore.linalg.matrix_exp(tcore.tensor([[0.0, 3.0], [0.0, 0.0]]))
    tensor([[1., 3.],
            [0., 1.]])
  namespace: linalg
  variants: [function]
  composite: matrix_functions.matrix_exp
  widen: true
  vjp: {input: "_matrix_exp_backward(grad, input)"}

- op: _matrix_exp_backward(Tensor grad, Tensor A) -> Tensor
  composite: linalg_gradients.matrix_exp
  widen: true

- op: matrix_exp(Tensor input) -> Tensor
  doc: |
    The older name of `linalg.matrix_exp`.

    >>> tcore.tensor([[0.0, 3.0], [0.0, 0.0]]).matrix_exp()
    tensor([[1., 3.],
            [0., 1.]])
  variants: [function, method]
  composite: ops.linalg_matrix_exp(input)

- op: linalg_vander(Tensor x, *, int? N=None) -> Tensor
  doc: |
    The powers 0 to `N - 1` of each element, along a new last dimension. By default the matrices are
    square.

    >>> tcore.linalg.vander(tcore.tensor([2, 3]), N=3)
    tensor([[1, 2, 4],
            [1, 3, 9]])
  namespace: linalg
  variants: [function]
  composite: matrix_functions.linalg_vander

- op: vander(Tensor x, int? N=None, bool increasing=False) -> Tensor
  doc: |
    `linalg.vander` of one vector, with the highest power first unless `increasing`.

    >>> tcore.vander(tcore.tensor([2, 3]), 3)
    tensor([[4, 2, 1],
            [9, 3, 1]])
  variants: [function]
  composite: matrix_functions.vander

# Products

- op: linalg_matmul(Tensor input, Tensor other) -> Tensor
  doc: |
    Another name for `matmul`.

    >>> tcore.linalg.matmul(tcore.ones(2, 3), tcore.ones(3))
    tensor([3., 3.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: lower, cuda: lower}
  composite: ops.matmul(input, other)

- op: linalg_multi_dot(Tensor[] tensors) -> Tensor
  doc: |
    The product of several matrices, grouped so as to need the fewest operations. The first and the
    last may be vectors.

    >>> tcore.linalg.multi_dot([tcore.ones(2), tcore.ones(2, 3), tcore.ones(3)])
    tensor(6.)
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: inner, cuda: lower}
  composite: matrix_functions.multi_dot

- op: linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
  doc: |
    The sum of `conj(x) * y` along `dim`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.vecdot(A, A)
    tensor([ 5., 32.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: lower, cuda: lower}
  composite: matrix_functions.vecdot

- op: linalg_cross(Tensor input, Tensor other, *, int dim=-1) -> Tensor
  doc: |
    The cross product of the vectors of three elements along `dim`.

    >>> tcore.linalg.cross(tcore.tensor([1, 0, 0]), tcore.tensor([0, 1, 0]))
    tensor([0, 0, 1])
  namespace: linalg
  variants: [function, out]
  composite: matrix_functions.linalg_cross

- op: cross(Tensor input, Tensor other, int? dim=None) -> Tensor
  doc: |
    `linalg.cross`, but by default along the first dimension whose size is 3.

    >>> tcore.tensor([0, 1, 0]).cross(tcore.tensor([1, 0, 0]))
    tensor([ 0,  0, -1])
  variants: [function, method, out]
  autocast: {cuda: widest}
  composite: matrix_functions.cross

- op: linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)
  doc: |
    `diagonal`, but by default of the last two dimensions.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.diagonal(A)
    tensor([1., 4.])
  namespace: linalg
  variants: [function]
  composite: ops.diagonal(A, offset, dim1, dim2)
