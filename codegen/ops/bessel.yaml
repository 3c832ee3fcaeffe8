# Bessel's and Airy's functions, and sinc.

- op: i0(Tensor input) -> Tensor
  doc: |
    The modified Bessel function of the first kind, of order 0.

    >>> tcore.i0(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 1.2661])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [i0]}
  pointwise: {dtypes: [floating], result: to_float, expr: i0(input)}
  partials: {input: special_i1(input)}

- op: special_i0e(Tensor input) -> Tensor
  doc: |
    `exp(-abs(input)) * i0(input)`, which cannot overflow.

    >>> tcore.special.i0e(tcore.tensor([0.0, 100.0]))
    tensor([1.0000, 0.0399])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: i0e(input)}
  partials: {input: special_i1e(input) - sign(input) * result}

- op: special_i1(Tensor input) -> Tensor
  doc: |
    The modified Bessel function of the first kind, of order 1.

    >>> tcore.special.i1(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.5652])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: i1(input)}
  partials:
    input: where(abs(input) < 1e-9, 0.5, i0(input) - result / where(abs(input) < 1e-9, 1, input))

- op: special_i1e(Tensor input) -> Tensor
  doc: |
    `exp(-abs(input)) * i1(input)`, which cannot overflow.

    >>> tcore.special.i1e(tcore.tensor([0.0, 100.0]))
    tensor([0.0000, 0.0397])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: i1e(input)}
  partials:
    input: >
      where(abs(input) < 1e-18, 0.5, special_i0e(input) - result * (sign(input) + 1 /
      where(abs(input) < 1e-18, 1, input)))

- op: special_modified_bessel_i0(Tensor input) -> Tensor
  doc: |
    The same values as `special.i0`, with no derivative.

    >>> tcore.special.modified_bessel_i0(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 1.2661])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: i0(input)}
  differentiable: false

- op: special_modified_bessel_i1(Tensor input) -> Tensor
  doc: |
    The same values as `special.i1`, with no derivative.

    >>> tcore.special.modified_bessel_i1(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.5652])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: i1(input)}
  differentiable: false

- op: special_modified_bessel_k0(Tensor input) -> Tensor
  doc: |
    The modified Bessel function of the second kind, of order 0.

    >>> tcore.special.modified_bessel_k0(tcore.tensor([1.0, 2.0]))
    tensor([0.4210, 0.1139])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: modified_bessel_k0(input)}
  differentiable: false

- op: special_modified_bessel_k1(Tensor input) -> Tensor
  doc: |
    The modified Bessel function of the second kind, of order 1.

    >>> tcore.special.modified_bessel_k1(tcore.tensor([1.0, 2.0]))
    tensor([0.6019, 0.1399])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: modified_bessel_k1(input)}
  differentiable: false

- op: special_scaled_modified_bessel_k0(Tensor x) -> Tensor
  doc: |
    `exp(x) * modified_bessel_k0(x)`, which cannot underflow.

    >>> tcore.special.scaled_modified_bessel_k0(tcore.tensor([1.0, 100.0]))
    tensor([1.1445, 0.1252])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: scaled_modified_bessel_k0(x)}
  differentiable: false

- op: special_scaled_modified_bessel_k1(Tensor x) -> Tensor
  doc: |
    `exp(x) * modified_bessel_k1(x)`, which cannot underflow.

    >>> tcore.special.scaled_modified_bessel_k1(tcore.tensor([1.0, 100.0]))
    tensor([1.6362, 0.1258])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: scaled_modified_bessel_k1(x)}
  differentiable: false

- op: special_bessel_j0(Tensor input) -> Tensor
  doc: |
    The Bessel function of the first kind, of order 0.

    >>> tcore.special.bessel_j0(tcore.tensor([1.0, 2.0]))
    tensor([0.7652, 0.2239])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: bessel_j0(input)}
  differentiable: false

- op: special_bessel_j1(Tensor input) -> Tensor
  doc: |
    The Bessel function of the first kind, of order 1.

    >>> tcore.special.bessel_j1(tcore.tensor([1.0, 2.0]))
    tensor([0.4401, 0.5767])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: bessel_j1(input)}
  differentiable: false

- op: special_bessel_y0(Tensor input) -> Tensor
  doc: |
    The Bessel function of the second kind, of order 0.

    >>> tcore.special.bessel_y0(tcore.tensor([1.0, 2.0]))
    tensor([0.0883, 0.5104])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: bessel_y0(input)}
  differentiable: false

- op: special_bessel_y1(Tensor input) -> Tensor
  doc: |
    The Bessel function of the second kind, of order 1.

    >>> tcore.special.bessel_y1(tcore.tensor([1.0, 2.0]))
    tensor([-0.7812, -0.1070])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: bessel_y1(input)}
  differentiable: false

- op: special_spherical_bessel_j0(Tensor x) -> Tensor
  doc: |
    `sin(x) / x`, with its limits at zero and infinity.

    >>> tcore.special.spherical_bessel_j0(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 0.8415])
  variants: [function, out]
  namespace: special
  pointwise:
    dtypes: [floating]
    result: to_float
    expr: where(x == 0, 1, where(isinf(x), 0, sin(x) / x))
    simd: true
  differentiable: false

- op: special_airy_ai(Tensor x) -> Tensor
  doc: |
    Airy's function Ai, the solution of `y'' = x y` that decays to the right.

    >>> tcore.special.airy_ai(tcore.tensor([-1.0, 0.0]))
    tensor([0.5356, 0.3550])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: airy_ai(x)}
  differentiable: false

- op: sinc(Tensor input) -> Tensor
  doc: |
    `sin(pi * input) / (pi * input)`, which is 1 at zero.

    >>> tcore.sinc(tcore.tensor([0.0, 0.5]))
    tensor([1.0000, 0.6366])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [sinc]}
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: where(input == 0, 1, sin(3.141592653589793 * input) / (3.141592653589793 * input))
    simd: true
  # Near zero the difference cancels, so a Taylor series stands in.
  partials:
    input: >
      where(abs(input) < 0.05, input * (-3.289868133696453 + square(input) * (3.246969701133414 +
      square(input) * (-1.144510944732505 + square(input) * 0.20918278254123832))),
      (cos(3.141592653589793 * input) - result) / where(abs(input) < 0.05, 1, input))
