# Determinants, inverses and the solution of linear systems. Leading dimensions are batches.

# LU

- op: linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
  doc: |
    `lu_factor`, with `info` in place of an error: 0, or the 1-based position of a zero pivot.

    >>> tcore.linalg.lu_factor_ex(tcore.ones(2, 2)).info
    tensor(2, dtype=tcore.int32)
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.lu_factor_ex

- op: linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
  doc: |
    The factors of `A = P @ L @ U`, packed for `lu_solve`. Step `i` exchanges row `i` with row
    `pivots[i] - 1`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.lu_factor(A).LU
    tensor([[4.0000, 4.0000],
            [0.2500, 1.0000]])
  namespace: linalg
  variants: [function, out]
  composite: ops.linalg_lu_factor_ex(A, pivot=pivot, check_errors=True)[:2]

- op: linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
  doc: |
    A permutation, a lower triangle with a unit diagonal and an upper triangle, whose product is
    `A`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.lu(A).U
    tensor([[4., 4.],
            [0., 1.]])
  namespace: linalg
  variants: [function, out]
  composite: ops.lu_unpack(*ops.linalg_lu_factor_ex(A, pivot=pivot)[:2])

- op: lu(Tensor A, bool pivot=True, bool get_infos=False) -> Tensor[]
  doc: |
    The older form of `linalg.lu_factor_ex`, which returns `info` only with `get_infos`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.lu(A)[1]
    tensor([2, 2], dtype=tcore.int32)
  variants: [function, method]
  autocast: {cpu: float32}
  composite: linear_systems.lu

# The number of results varies, so the `out` variant cannot be generated.
- op: lu.into(Tensor A, bool pivot=True, bool get_infos=False, *, Tensor[] out) -> Tensor[]
  variants: [function]
  autocast: {cpu: float32}
  composite: linear_systems.lu_into

- op: lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
  doc: |
    The three matrices that `linalg.lu_factor` packs. Those not asked for are empty.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.lu_unpack(*tcore.linalg.lu_factor(A)).P
    tensor([[0., 1.],
            [1., 0.]])
  variants: [function, out]
  composite: linear_systems.lu_unpack

- op: linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
  doc: |
    `solve`, given the results of `lu_factor(A)`. With `adjoint`, the system is that of `A.mH`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.lu_solve(*tcore.linalg.lu_factor(A), tcore.tensor([[5.0], [12.0]]))
    tensor([[1.],
            [2.]])
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.lu_solve

- op: lu_solve(Tensor input, Tensor LU_data, Tensor LU_pivots) -> Tensor
  doc: |
    `linalg.lu_solve`, with the right-hand side first.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.tensor([[5.0], [12.0]]).lu_solve(*tcore.lu(A))
    tensor([[1.],
            [2.]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: ops.linalg_lu_solve(LU_data, LU_pivots, input)

# General systems

- op: linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)
  doc: |
    `solve`, with `info` in place of an error: it is not 0 for a singular matrix.

    >>> tcore.linalg.solve_ex(tcore.ones(2, 2), tcore.ones(2)).info
    tensor(2, dtype=tcore.int32)
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.solve_ex

- op: linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  doc: |
    The `X` of `A @ X = B`, or of `X @ A = B` if not `left`. `B` holds vectors if it has one
    dimension or the shape `A.shape[:-1]`. A singular matrix raises `LinAlgError`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.solve(A, tcore.tensor([5.0, 12.0]))
    tensor([1., 2.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: ops.linalg_solve_ex(A, B, left=left, check_errors=True)[0]

# The gradient goes to A, not to its factors, so derivatives of every order reuse those.
- op: _solve_factored(Tensor A, Tensor B, Tensor LU, Tensor pivots, bool adjoint) -> Tensor
  composite: ops.linalg_lu_solve(LU, pivots, B, adjoint=adjoint)
  vjp:
    "A, B": _solve_factored_backward(grad, A, result, LU, pivots, adjoint, needs)
    LU: null
    pivots: null

- op: _solve_factored_backward(Tensor grad, Tensor A, Tensor X, Tensor LU, Tensor pivots, bool adjoint, bool[2] needs) -> (Tensor, Tensor)
  composite: linalg_gradients.solve_factored

- op: linalg_tensorsolve(Tensor input, Tensor other, int[]? dims=None) -> Tensor
  doc: |
    The `X` of `tensordot(input, X, X.ndim) = other`, once `dims` of `input` are moved to its end.

    >>> tcore.linalg.tensorsolve(2 * tcore.eye(4).view(4, 2, 2), tcore.arange(4.0))
    tensor([[0.0000, 0.5000],
            [1.0000, 1.5000]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: linear_systems.tensorsolve

- op: linalg_solve_triangular(Tensor input, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  doc: |
    `solve` for a triangular matrix. The other triangle is not read, nor is the diagonal if
    `unitriangular`.

    >>> L = tcore.tensor([[2.0, 0.0], [1.0, 2.0]])
    >>> tcore.linalg.solve_triangular(L, tcore.tensor([[2.0], [5.0]]), upper=False)
    tensor([[1.],
            [2.]])
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.solve_triangular

- op: triangular_solve(Tensor input, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
  doc: |
    The older form of `linalg.solve_triangular`, which also returns a copy of `A`.

    >>> L = tcore.tensor([[2.0, 0.0], [1.0, 2.0]])
    >>> tcore.triangular_solve(tcore.tensor([[2.0], [5.0]]), L, upper=False).solution
    tensor([[1.],
            [2.]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: linear_systems.triangular_solve

- op: linalg_lstsq(Tensor input, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  doc: |
    The shortest `X` that minimises the norm of `input @ X - b`, taking singular values up to
    `rcond` times the largest for zero. `driver` decides which other results are not empty:
    `"gelsy"`, the default, gives the rank; `"gels"` the residuals, and assumes full rank; `"gelsd"`
    and `"gelss"` all. Residuals need more rows than columns, and full rank.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.linalg.lstsq(A, tcore.tensor([6.0, 8.0])).solution
    tensor([2.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: spectral.lstsq

# Without `spectrum`, the singular values are left empty.
- op: _least_squares(Tensor A, Tensor B, float rcond, bool spectrum) -> (Tensor solution, Tensor rank, Tensor singular_values)
  composite: spectral.least_squares
  vjp: {"A, B": "_least_squares_backward(grad, A, B, rcond, needs)"}

# For any rank. Without `spectrum`, the singular values may be left as zeros.
- op: _shortest_solution(Tensor A, Tensor B, float rcond, bool spectrum) -> (Tensor solution, Tensor rank, Tensor singular_values)
  python: {shape: lapack.least_squares_results, kernel: lapack.least_squares}

- op: _least_squares_backward(Tensor grad, Tensor A, Tensor B, float rcond, bool[2] needs) -> (Tensor, Tensor)
  composite: linalg_gradients.least_squares

# Inverses

- op: linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
  doc: |
    `inv`, with `info` in place of an error: it is not 0 for a singular matrix.

    >>> tcore.linalg.inv_ex(tcore.ones(2, 2)).info
    tensor(2, dtype=tcore.int32)
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: linear_systems.inv_ex

- op: linalg_inv(Tensor A) -> Tensor
  doc: |
    The inverse of each matrix. A singular one raises `LinAlgError`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.inv(A)
    tensor([[-1.0000,  0.5000],
            [ 1.0000, -0.2500]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: ops.linalg_inv_ex(A, check_errors=True)[0]

- op: inverse(Tensor input) -> Tensor
  doc: |
    The older name of `linalg.inv`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> A.inverse()
    tensor([[-1.0000,  0.5000],
            [ 1.0000, -0.2500]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: ops.linalg_inv(input)

- op: linalg_tensorinv(Tensor input, int ind=2) -> Tensor
  doc: |
    The inverse of the matrix whose rows are the first `ind` dimensions and whose columns are the
    rest. The two groups change places.

    >>> tcore.linalg.tensorinv(tcore.eye(6).view(6, 2, 3), ind=1).shape
    tcore.Size([2, 3, 6])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: linear_systems.tensorinv

# Determinants

- op: linalg_det(Tensor A) -> Tensor
  doc: |
    The determinant of each matrix. Its derivatives hold for singular matrices too.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tcore.linalg.det(A)
    tensor(-4.)
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.det
  vjp: {A: "unsqueeze(unsqueeze(grad, -1), -1) * conj(_cofactors(A))"}

- op: det(Tensor input) -> Tensor
  doc: |
    The older name of `linalg.det`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> A.det()
    tensor(-4.)
  variants: [function, method]
  composite: ops.linalg_det(input)

- op: _cofactors(Tensor A) -> Tensor
  composite: linear_systems.cofactors
  vjp: {A: "_cofactors_backward(grad, A)"}

- op: _cofactors_backward(Tensor grad, Tensor A) -> Tensor
  composite: linalg_gradients.cofactors

- op: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  doc: |
    The determinant's sign, or phase, and the logarithm of its magnitude, which does not overflow.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> tuple(tcore.linalg.slogdet(A))
    (tensor(-1.), tensor(1.3863))
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.slogdet
  vjp: {A: "_slogdet_backward(grad_sign, grad_logabsdet, A, sign)"}

- op: _slogdet_backward(Tensor grad_sign, Tensor grad_logabsdet, Tensor A, Tensor sign) -> Tensor
  composite: linalg_gradients.slogdet

- op: slogdet(Tensor input) -> (Tensor sign, Tensor logabsdet)
  doc: |
    The older name of `linalg.slogdet`.

    >>> A = tcore.tensor([[1.0, 2.0], [4.0, 4.0]])
    >>> A.slogdet().sign
    tensor(-1.)
  variants: [function, method, out]
  composite: ops.linalg_slogdet(input)

- op: logdet(Tensor input) -> Tensor
  doc: |
    The logarithm of the determinant, which for a real matrix is NaN if that is negative.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> A.logdet()
    tensor(2.0794)
  variants: [function, method]
  composite: linear_systems.logdet

# Symmetric and Hermitian systems

- op: linalg_cholesky_ex(Tensor input, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
  doc: |
    `cholesky`, with `info` in place of an error: 0, or the order of the first leading minor that is
    not positive.

    >>> tcore.linalg.cholesky_ex(tcore.ones(2, 2)).info
    tensor(2, dtype=tcore.int32)
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: linear_systems.cholesky_ex
  vjp: {input: "_cholesky_backward(grad, L, upper)"}

- op: _cholesky_backward(Tensor grad, Tensor factor, bool upper) -> Tensor
  composite: linalg_gradients.cholesky

- op: linalg_cholesky(Tensor input, *, bool upper=False) -> Tensor
  doc: |
    The lower triangle `L` of `input = L @ L.mH`, or `L.mH` if `upper`. Only that triangle is read.
    A matrix that is not positive definite raises `LinAlgError`.

    >>> A = tcore.tensor([[4.0, 2.0], [2.0, 5.0]])
    >>> tcore.linalg.cholesky(A)
    tensor([[2., 0.],
            [1., 2.]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: ops.linalg_cholesky_ex(input, upper=upper, check_errors=True)[0]

- op: cholesky(Tensor input, bool upper=False) -> Tensor
  doc: |
    The older name of `linalg.cholesky`.

    >>> A = tcore.tensor([[4.0, 2.0], [2.0, 5.0]])
    >>> A.cholesky(upper=True)
    tensor([[2., 1.],
            [0., 2.]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: ops.linalg_cholesky(input, upper=upper)

- op: cholesky_solve(Tensor input, Tensor input2, bool upper=False) -> Tensor
  doc: |
    The `X` of `A @ X = input`, where `input2` is the Cholesky factor of `A`.

    >>> L = tcore.tensor([[2.0, 0.0], [1.0, 2.0]])
    >>> tcore.cholesky_solve(tcore.tensor([[8.0], [12.0]]), L)
    tensor([[1.],
            [2.]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: linear_systems.cholesky_solve
  vjp: {"input, input2": "_cholesky_solve_backward(grad, input2, result, upper, needs)"}

- op: _cholesky_solve_backward(Tensor grad, Tensor factor, Tensor X, bool upper, bool[2] needs) -> (Tensor, Tensor)
  composite: linalg_gradients.cholesky_solve

- op: cholesky_inverse(Tensor input, bool upper=False) -> Tensor
  doc: |
    The inverse of the matrix whose Cholesky factor is `input`.

    >>> L = tcore.tensor([[2.0, 0.0], [1.0, 2.0]])
    >>> tcore.cholesky_inverse(L)
    tensor([[ 0.3125, -0.1250],
            [-0.1250,  0.2500]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: linear_systems.cholesky_inverse
  vjp: {input: "_cholesky_inverse_backward(grad, input, result, upper)"}

- op: _cholesky_inverse_backward(Tensor grad, Tensor factor, Tensor inverse, bool upper) -> Tensor
  composite: linalg_gradients.cholesky_inverse

- op: linalg_ldl_factor_ex(Tensor input, *, bool hermitian=False, bool check_errors=False) -> (Tensor LD, Tensor pivots, Tensor info)
  doc: |
    `ldl_factor`, with `info` in place of an error: 0, or the 1-based position of a zero pivot.

    >>> tcore.linalg.ldl_factor_ex(tcore.ones(2, 2)).info
    tensor(2, dtype=tcore.int32)
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.ldl_factor_ex

- op: linalg_ldl_factor(Tensor input, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)
  doc: |
    The factors of a symmetric or Hermitian matrix that need not be definite, packed for
    `ldl_solve`. Only the lower triangle is read. It has no derivative.

    >>> A = tcore.tensor([[4.0, 2.0], [2.0, 5.0]])
    >>> tcore.linalg.ldl_factor(A).LD
    tensor([[4.0000, 0.0000],
            [0.5000, 4.0000]])
  namespace: linalg
  variants: [function, out]
  composite: ops.linalg_ldl_factor_ex(input, hermitian=hermitian, check_errors=True)[:2]

- op: linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
  doc: |
    The `X` of `A @ X = B`, given the results of `ldl_factor(A)`. It has no derivative.

    >>> A = tcore.tensor([[4.0, 2.0], [2.0, 5.0]])
    >>> tcore.linalg.ldl_solve(*tcore.linalg.ldl_factor(A), tcore.tensor([[8.0], [12.0]]))
    tensor([[1.],
            [2.]])
  namespace: linalg
  variants: [function, out]
  composite: linear_systems.ldl_solve

# Raises for the first `info` that is not 0. As a kernel, it is skipped on `meta`.
- op: _linalg_require(Tensor info, str problem) -> Tensor
  python: {shape: lapack.require_results, kernel: lapack.require}
  differentiable: false
