# Orthogonal and spectral decompositions. Leading dimensions are batches.

# QR

- op: linalg_qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)
  doc: |
    Orthonormal columns and an upper triangle whose product is `A`. The mode `"complete"` makes `Q`
    square, and `"r"` leaves it empty.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.linalg.qr(A).Q
    tensor([[-0.6000],
            [-0.8000]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: reflectors.qr
  vjp: {A: "_qr_backward(grad_Q, grad_R, Q, R, mode)"}

- op: _qr_backward(Tensor grad_Q, Tensor grad_R, Tensor Q, Tensor R, str mode) -> Tensor
  composite: linalg_gradients.qr

- op: qr(Tensor input, bool some=True) -> (Tensor Q, Tensor R)
  doc: |
    The older form of `linalg.qr`, where `some` asks for the reduced factors.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> A.qr().R
    tensor([[-5.]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: ops.linalg_qr(input, "reduced" if some else "complete")

- op: geqrf(Tensor input) -> (Tensor a, Tensor tau)
  doc: |
    QR in packed form: `R` above, and below it the Householder reflectors whose product is `Q`. It
    has no derivative.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.geqrf(A).tau
    tensor([1.6000])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: reflectors.geqrf

- op: linalg_householder_product(Tensor input, Tensor tau) -> Tensor
  doc: |
    The first columns of the product of the reflectors that `geqrf` returns.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.linalg.householder_product(*tcore.geqrf(A))
    tensor([[-0.6000],
            [-0.8000]])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: reflectors.householder_product

- op: orgqr(Tensor input, Tensor input2) -> Tensor
  doc: |
    The older name of `linalg.householder_product`.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.orgqr(*tcore.geqrf(A))
    tensor([[-0.6000],
            [-0.8000]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: ops.linalg_householder_product(input, input2)

- op: ormqr(Tensor input, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
  doc: |
    `Q @ input3`, or `input3 @ Q` if not `left`, where `input` and `input2` are the reflectors of
    `Q` from `geqrf`. With `transpose`, `Q.mH` is used.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.ormqr(*tcore.geqrf(A), tcore.tensor([[1.0], [0.0]]))
    tensor([[-0.6000],
            [-0.8000]])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: reflectors.ormqr

# Eigenvalues

- op: linalg_eigh(Tensor input, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: |
    The ascending eigenvalues of a symmetric or Hermitian matrix, and its eigenvectors as columns.
    `UPLO` names the triangle that is read.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> tcore.linalg.eigh(A).eigenvalues
    tensor([2., 4.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  python: {shape: lapack.eigh_results, kernel: lapack.eigh}
  vjp: {input: "_eigh_backward(grad_eigenvalues, grad_eigenvectors, eigenvalues, eigenvectors)"}

- op: _eigh_backward(Tensor grad_values, Tensor grad_vectors, Tensor values, Tensor vectors) -> Tensor
  composite: linalg_gradients.eigh

- op: linalg_eigvalsh(Tensor input, str UPLO="L") -> Tensor
  doc: |
    The eigenvalues of `eigh` alone.

    >>> A = tcore.tensor([[4.0, 2.0], [2.0, 5.0]])
    >>> tcore.linalg.eigvalsh(A)
    tensor([2.4384, 6.5616])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  python: {shape: lapack.eigvalsh_results, kernel: lapack.eigvalsh}
  vjp: {input: "_eigvalsh_backward(grad, input, UPLO)"}

- op: _eigvalsh_backward(Tensor grad, Tensor A, str UPLO) -> Tensor
  composite: linalg_gradients.eigvalsh

- op: linalg_eig(Tensor input) -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: |
    The eigenvalues of a square matrix, in no set order, and its unit eigenvectors as columns. Both
    are complex.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> tcore.linalg.eig(A).eigenvalues.real
    tensor([2., 4.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  python: {shape: lapack.eig_results, kernel: lapack.eig}
  vjp: {input: "_eig_backward(grad_eigenvalues, grad_eigenvectors, eigenvalues, eigenvectors)"}

- op: _eig_backward(Tensor grad_values, Tensor grad_vectors, Tensor values, Tensor vectors) -> Tensor
  composite: linalg_gradients.eig

- op: linalg_eigvals(Tensor input) -> Tensor
  doc: |
    The eigenvalues of `eig` alone.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> tcore.linalg.eigvals(A).real
    tensor([2., 4.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: ops.linalg_eig(input)[0] if input.requires_grad else ops._linalg_eigvals(input)

- op: _linalg_eigvals(Tensor input) -> Tensor
  python: {shape: lapack.eigvals_results, kernel: lapack.eigvals}
  vjp: {input: "_eigvals_backward(grad, input, result)"}

- op: _eigvals_backward(Tensor grad, Tensor A, Tensor values) -> Tensor
  composite: linalg_gradients.eigvals

# Singular values

- op: linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  doc: |
    The factors of `A = U @ diag(S) @ Vh`, with `S` descending. `full_matrices` makes `U` and `Vh`
    square. `driver` is for CUDA.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.linalg.svd(A).S
    tensor([5.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  python: {shape: lapack.svd_results, kernel: lapack.svd}
  vjp: {A: "_svd_backward(grad_U, grad_S, grad_Vh, U, S, Vh)"}

- op: _svd_backward(Tensor grad_U, Tensor grad_S, Tensor grad_Vh, Tensor U, Tensor S, Tensor Vh) -> Tensor
  composite: linalg_gradients.svd

- op: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  doc: |
    The singular values of `svd` alone.

    >>> A = tcore.diag(tcore.tensor([2.0, 4.0]))
    >>> tcore.linalg.svdvals(A)
    tensor([4., 2.])
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  python: {shape: lapack.svdvals_results, kernel: lapack.svdvals}
  vjp: {A: "_svdvals_backward(grad, A)"}

- op: _svdvals_backward(Tensor grad, Tensor A) -> Tensor
  composite: linalg_gradients.svdvals

- op: svd(Tensor input, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)
  doc: |
    The older form of `linalg.svd`: it returns `V`, not `Vh`, and reduced factors by default.
    Without `compute_uv`, `U` and `V` are zeros.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> A.svd().U.shape
    tcore.Size([2, 1])
  variants: [function, method, out]
  autocast: {cpu: float32}
  composite: spectral.svd

- op: svd_lowrank(Tensor A, int? q=6, int? niter=2, Tensor? M=None) -> (Tensor, Tensor, Tensor)
  doc: |
    A randomised estimate of the `q` leading terms of `svd(A - M)`, refined by `niter` power
    iterations.

    >>> tcore.svd_lowrank(tcore.ones(4, 9), q=1)[1].round()
    tensor([6.])
  variants: [function]
  composite: spectral.svd_lowrank

- op: pca_lowrank(Tensor A, int? q=None, bool center=True, int niter=2) -> (Tensor, Tensor, Tensor)
  doc: |
    `svd_lowrank` of samples in rows, less their mean if `center`. The columns of the last result
    are the principal directions.

    >>> tcore.pca_lowrank(tcore.tensor([[3.0, 4.0], [-3.0, -4.0]]), q=1)[2].abs()
    tensor([[0.6000],
            [0.8000]])
  variants: [function]
  composite: spectral.pca_lowrank

- op: linalg_pinv.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: |
    The Moore-Penrose pseudoinverse. Singular values up to `max(atol, rtol * largest)` count as
    zero. `rtol`, also called `rcond`, defaults to the dtype's `eps` times the longer side, or to 0
    beside a positive `atol`.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> tcore.linalg.pinv(A)
    tensor([[0.1200, 0.1600]])
  namespace: linalg
  variants: [function, out]
  composite: spectral.pinv

- op: linalg_pinv.atol_rtol_float(Tensor input, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  composite: spectral.pinv

- op: linalg_pinv(Tensor input, float rcond, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  composite: spectral.pinv_by_rcond

- op: linalg_pinv.rcond_tensor(Tensor input, Tensor rcond, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  composite: spectral.pinv_by_rcond

- op: linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: |
    The number of singular values above `max(atol, rtol * largest)`, with the defaults of `pinv`.
    `tol` is an `atol` with no `rtol`.

    >>> tcore.linalg.matrix_rank(tcore.ones(3, 3))
    tensor(1)
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: spectral.matrix_rank

- op: linalg_matrix_rank.atol_rtol_float(Tensor input, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: spectral.matrix_rank

- op: linalg_matrix_rank(Tensor input, float tol, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: spectral.matrix_rank_by_tol

- op: linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, bool hermitian=False) -> Tensor
  namespace: linalg
  variants: [function, out]
  autocast: {cpu: float32}
  composite: spectral.matrix_rank_by_tol

- op: pinverse(Tensor input, float rcond=1e-15) -> Tensor
  doc: |
    The older form of `linalg.pinv`.

    >>> A = tcore.tensor([[3.0], [4.0]])
    >>> A.pinverse()
    tensor([[0.1200, 0.1600]])
  variants: [function, method]
  autocast: {cpu: float32}
  composite: ops.linalg_pinv(input, rcond)

- op: _pseudoinverse(Tensor A, Tensor atol, Tensor rtol, bool hermitian) -> Tensor
  composite: spectral.pseudoinverse
  vjp: {A: "_pseudoinverse_backward(grad, A, result)", atol: null, rtol: null}

- op: _pseudoinverse_backward(Tensor grad, Tensor A, Tensor inverse) -> Tensor
  composite: linalg_gradients.pseudoinverse
