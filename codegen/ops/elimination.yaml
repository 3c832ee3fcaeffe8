# The kernels under tcore.linalg that NumPy lacks, widens, or runs without saying which one failed.
# Their matrices are column-major. `info` is 0, or the 1-based step at which a matrix failed.

- op: _lu_factor(Tensor A) -> (Tensor LU, Tensor pivots, Tensor info)
  kernel: lu_factor
  vjp: {A: "_lu_factor_backward(grad, LU, pivots)"}

- op: _lu_factor_backward(Tensor grad, Tensor LU, Tensor pivots) -> Tensor
  composite: linalg_gradients.lu_factor

# The order in which the exchanges of `pivots` leave `rows` rows, or the order that undoes them.
- op: _pivot_order(Tensor pivots, int rows, bool undo) -> Tensor
  kernel: pivot_order
  differentiable: false

- op: _solve_triangular(Tensor A, Tensor B, bool upper, bool unitriangular) -> Tensor
  kernel: solve_triangular
  vjp: {"A, B": "_solve_triangular_backward(grad, A, result, upper, unitriangular, needs)"}

- op: _solve_triangular_backward(Tensor grad, Tensor A, Tensor X, bool upper, bool unitriangular, bool[2] needs) -> (Tensor, Tensor)
  composite: linalg_gradients.solve_triangular

- op: _cholesky(Tensor A) -> (Tensor L, Tensor info)
  shape: square_and_info
  kernel: cholesky

- op: _inverse(Tensor A) -> (Tensor inverse, Tensor info)
  shape: square_and_info
  kernel: inverse
  vjp: {A: "-matmul(mH(inverse), matmul(grad, mH(inverse)))"}

- op: _ldl_factor(Tensor A, bool hermitian) -> (Tensor LD, Tensor pivots, Tensor info)
  kernel: ldl_factor

- op: _ldl_solve(Tensor LD, Tensor pivots, Tensor B, bool hermitian) -> Tensor
  kernel: ldl_solve

- op: _householder_factor(Tensor A) -> (Tensor packed, Tensor tau)
  kernel: householder_factor

# Q X or Q^H X, where Q is the product of the reflectors. Batches broadcast.
- op: _reflect(Tensor packed, Tensor tau, Tensor X, bool adjoint) -> Tensor
  kernel: reflect
  composite: reflectors.reflect

# The first `columns` columns of Q.
- op: _reflect_identity(Tensor packed, Tensor tau, int columns) -> Tensor
  kernel: reflect_identity
  composite: reflectors.reflect_identity

# An estimate, from below, of the condition number of R. It is not finite if R is singular.
- op: _triangle_condition(Tensor packed) -> Tensor
  kernel: triangle_condition
  differentiable: false
