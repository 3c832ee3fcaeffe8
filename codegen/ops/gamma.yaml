# The gamma function and its relatives.

- op: lgamma(Tensor input) -> Tensor
  doc: |
    The logarithm of the magnitude of the gamma function.

    >>> tcore.lgamma(tcore.tensor([0.5, 4.0]))
    tensor([0.5724, 1.7918])
  variants: [function, method, inplace, out]
  also_in: {special: [gammaln]}
  pointwise: {dtypes: [floating], result: to_float, expr: lgamma(input), simd: true}
  partials: {input: digamma(input)}
  samples: {input: [0.5, 6]}

- op: digamma(Tensor input) -> Tensor
  doc: |
    The derivative of `lgamma`.

    >>> tcore.digamma(tcore.tensor([1.0, 2.0]))
    tensor([-0.5772,  0.4228])
  variants: [function, method, inplace, out]
  also_in: {special: [digamma, psi]}
  pointwise: {dtypes: [floating], result: to_float, expr: digamma(input), simd: true}
  vjp: {input: "grad * polygamma(1, input)"}
  samples: {input: [0.5, 6]}

- op: polygamma(int n, Tensor input) -> Tensor
  doc: |
    The `n`th derivative of `digamma`.

    >>> tcore.polygamma(1, tcore.tensor([1.0, 2.0]))
    tensor([1.6449, 0.6449])
  variants: [function, method, out]
  also_in: {special: [polygamma]}
  pointwise: {dtypes: [floating], result: to_float, expr: "polygamma(n, input)", rule: polygamma}
  partials: {input: "polygamma(n + 1, input)"}
  samples: {input: [0.5, 6]}

- op: polygamma_(Tensor(a!) input, int n) -> Tensor(a!)
  variants: [method]
  composite: special.polygamma_in_place

- op: mvlgamma(Tensor input, int p) -> Tensor
  doc: |
    The logarithm of the gamma function of `p` dimensions, for elements above `(p - 1) / 2`.

    >>> tcore.mvlgamma(tcore.tensor([1.0, 2.0]), 2)
    tensor([1.1447, 0.4516])
  variants: [function, method, inplace, out]
  also_in: {special: [multigammaln]}
  composite: special.mvlgamma
  widen: true

- op: igamma(Tensor input, Tensor other) -> Tensor
  doc: |
    The regularised lower incomplete gamma function: the chance that a gamma variable of shape
    `input` is below `other`. Only `other` has a derivative.

    >>> tcore.igamma(tcore.tensor([1.0, 2.0]), tcore.tensor([1.0]))
    tensor([0.6321, 0.2642])
  variants: [function, method, inplace, out]
  also_in: {special: [gammainc]}
  pointwise: {dtypes: [floating], expr: "igamma(input, other)"}
  partials: {other: "exp(xlogy(input - 1, other) - other - lgamma(input))"}
  samples: {input: [0.5, 6], other: [0.5, 6]}

- op: igammac(Tensor input, Tensor other) -> Tensor
  doc: |
    `1 - igamma(input, other)`, accurate where that is tiny.

    >>> tcore.igammac(tcore.tensor([1.0, 2.0]), tcore.tensor([1.0]))
    tensor([0.3679, 0.7358])
  variants: [function, method, inplace, out]
  also_in: {special: [gammaincc]}
  pointwise: {dtypes: [floating], expr: "igammac(input, other)"}
  partials: {other: "-exp(xlogy(input - 1, other) - other - lgamma(input))"}
  samples: {input: [0.5, 6], other: [0.5, 6]}

- op: special_zeta(Tensor input, Tensor other) -> Tensor
  doc: |
    Hurwitz's zeta function: the sum of `(other + k) ** -input` over k from 0. Only `other` has a
    derivative.

    >>> tcore.special.zeta(tcore.tensor([2.0, 4.0]), 1)
    tensor([1.6449, 1.0823])
  variants: [function, out]
  namespace: special
  also:
    - special_zeta.self_scalar(Scalar input, Tensor other) -> Tensor
    - special_zeta.other_scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "zeta(input, other)"}
  partials: {other: "-input * special_zeta(input + 1, other)"}
  samples: {input: [1.5, 4], other: [0.5, 6]}
