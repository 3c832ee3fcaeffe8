# The classical orthogonal polynomials. A degree is truncated, and a negative one gives zero.

- op: special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
  doc: |
    Chebyshev's polynomial of the first kind and degree `n`.

    >>> tcore.special.chebyshev_polynomial_t(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.8750,  7.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_chebyshev_polynomial_t.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_chebyshev_polynomial_t.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_t(x, n)"}
  differentiable: false

- op: special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
  doc: |
    `chebyshev_polynomial_t(2 * x - 1, n)`.

    >>> tcore.special.shifted_chebyshev_polynomial_t(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.5000, 17.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_shifted_chebyshev_polynomial_t.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_shifted_chebyshev_polynomial_t.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_t(2 * x - 1, n)"}
  differentiable: false

- op: special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
  doc: |
    Chebyshev's polynomial of the second kind and degree `n`.

    >>> tcore.special.chebyshev_polynomial_u(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.7500, 15.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_chebyshev_polynomial_u.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_chebyshev_polynomial_u.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_u(x, n)"}
  differentiable: false

- op: special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
  doc: |
    `chebyshev_polynomial_u(2 * x - 1, n)`.

    >>> tcore.special.shifted_chebyshev_polynomial_u(tcore.tensor([0.25, 2.0]), 2)
    tensor([ 0., 35.])
  variants: [function, out]
  namespace: special
  also:
    - special_shifted_chebyshev_polynomial_u.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_shifted_chebyshev_polynomial_u.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_u(2 * x - 1, n)"}
  differentiable: false

- op: special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
  doc: |
    Chebyshev's polynomial of the third kind and degree `n`.

    >>> tcore.special.chebyshev_polynomial_v(tcore.tensor([0.25, 2.0]), 2)
    tensor([-1.2500, 11.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_chebyshev_polynomial_v.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_chebyshev_polynomial_v.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_v(x, n)"}
  differentiable: false

- op: special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
  doc: |
    `chebyshev_polynomial_v(2 * x - 1, n)`.

    >>> tcore.special.shifted_chebyshev_polynomial_v(tcore.tensor([0.25, 2.0]), 2)
    tensor([ 1., 29.])
  variants: [function, out]
  namespace: special
  also:
    - special_shifted_chebyshev_polynomial_v.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_shifted_chebyshev_polynomial_v.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_v(2 * x - 1, n)"}
  differentiable: false

- op: special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
  doc: |
    Chebyshev's polynomial of the fourth kind and degree `n`.

    >>> tcore.special.chebyshev_polynomial_w(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.2500, 19.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_chebyshev_polynomial_w.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_chebyshev_polynomial_w.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_w(x, n)"}
  differentiable: false

- op: special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
  doc: |
    `chebyshev_polynomial_w(2 * x - 1, n)`.

    >>> tcore.special.shifted_chebyshev_polynomial_w(tcore.tensor([0.25, 2.0]), 2)
    tensor([-1., 41.])
  variants: [function, out]
  namespace: special
  also:
    - special_shifted_chebyshev_polynomial_w.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_shifted_chebyshev_polynomial_w.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "chebyshev_polynomial_w(2 * x - 1, n)"}
  differentiable: false

- op: special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor
  doc: |
    The physicists' Hermite polynomial of degree `n`.

    >>> tcore.special.hermite_polynomial_h(tcore.tensor([0.25, 2.0]), 2)
    tensor([-1.7500, 14.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_hermite_polynomial_h.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_hermite_polynomial_h.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "hermite_polynomial_h(x, n)"}
  differentiable: false

- op: special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor
  doc: |
    The probabilists' Hermite polynomial of degree `n`.

    >>> tcore.special.hermite_polynomial_he(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.9375,  3.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_hermite_polynomial_he.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_hermite_polynomial_he.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "hermite_polynomial_he(x, n)"}
  differentiable: false

- op: special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor
  doc: |
    Laguerre's polynomial of degree `n`.

    >>> tcore.special.laguerre_polynomial_l(tcore.tensor([0.25, 2.0]), 2)
    tensor([ 0.5312, -1.0000])
  variants: [function, out]
  namespace: special
  also:
    - special_laguerre_polynomial_l.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_laguerre_polynomial_l.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "laguerre_polynomial_l(x, n)"}
  differentiable: false

- op: special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor
  doc: |
    Legendre's polynomial of degree `n`.

    >>> tcore.special.legendre_polynomial_p(tcore.tensor([0.25, 2.0]), 2)
    tensor([-0.4062,  5.5000])
  variants: [function, out]
  namespace: special
  also:
    - special_legendre_polynomial_p.x_scalar(Scalar x, Tensor n) -> Tensor
    - special_legendre_polynomial_p.n_scalar(Tensor x, Scalar n) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "legendre_polynomial_p(x, n)"}
  differentiable: false
