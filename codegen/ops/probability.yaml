# The normal distribution, entropies and arithmetic on logarithms.

- op: special_erfcx(Tensor input) -> Tensor
  doc: |
    `exp(input**2) * erfc(input)`, with no overflow on the way.

    >>> tcore.special.erfcx(tcore.tensor([0.0, 100.0]))
    tensor([1.0000, 0.0056])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: erfcx(input)}
  partials: {input: 2 * input * result - 1.1283791670955126}

- op: special_ndtr(Tensor input) -> Tensor
  doc: |
    The chance that a standard normal variable is below each element.

    >>> tcore.special.ndtr(tcore.tensor([0.0, 1.0]))
    tensor([0.5000, 0.8413])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: normal_cdf(input), simd: true}
  partials: {input: 0.3989422804014327 * exp(-0.5 * input * input)}

- op: special_log_ndtr(Tensor input) -> Tensor
  doc: |
    The logarithm of `ndtr`, accurate in both tails.

    >>> tcore.special.log_ndtr(tcore.tensor([-30.0, 0.0]))
    tensor([-454.3213,   -0.6931])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: log_ndtr(input)}
  partials:
    input: >
      where(input < 0, 0.7978845608028654 / special_erfcx(where(input < 0, input, 0) *
      -0.7071067811865476), 0.3989422804014327 * exp(-0.5 * input * input) / exp(where(input < 0, 0,
      result)))

- op: special_ndtri(Tensor input) -> Tensor
  doc: |
    The inverse of `ndtr`: the quantiles of the standard normal distribution.

    >>> tcore.special.ndtri(tcore.tensor([0.5, 0.975]))
    tensor([0.0000, 1.9600])
  variants: [function, out]
  namespace: special
  pointwise: {dtypes: [floating], result: to_float, expr: ndtri(input), simd: true}
  partials: {input: 2.5066282746310002 * exp(0.5 * result * result)}
  samples: {input: [0.1, 0.9]}

- op: special_entr(Tensor input) -> Tensor
  doc: |
    `-input * log(input)`, which is 0 at zero and minus infinity below.

    >>> tcore.special.entr(tcore.tensor([0.0, 0.5]))
    tensor([0.0000, 0.3466])
  variants: [function, out]
  namespace: special
  pointwise:
    dtypes: [floating]
    result: to_float
    expr: where(input < 0, -inf, where(input == 0, 0, -input * log(input)))
    simd: true
  partials: {input: -1 - log(input)}
  samples: {input: [0.5, 6]}

- op: special_xlog1py(Tensor input, Tensor other) -> Tensor
  doc: |
    `input * log1p(other)`, but zero where `input` is zero and `other` is not NaN.

    >>> tcore.special.xlog1py(tcore.tensor([0.0, 2.0]), tcore.tensor([-1.0, 1.0]))
    tensor([0.0000, 1.3863])
  variants: [function, out]
  namespace: special
  also:
    - special_xlog1py.self_scalar(Scalar input, Tensor other) -> Tensor
    - special_xlog1py.other_scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "xlog1py(input, other)"}
  partials:
    input: where(logical_and(input == 0, other <= -1), 0, special_xlog1py(grad, other))
    other: input / (other + 1)
  samples: {other: [-0.5, 2]}

- op: logit(Tensor input, float? eps=None) -> Tensor
  doc: |
    The inverse of `sigmoid`. With `eps`, the input is first brought between `eps` and `1 - eps`.

    >>> tcore.logit(tcore.tensor([0.0, 0.5]), eps=0.1)
    tensor([-2.1972,  0.0000])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [logit]}
  pointwise:
    dtypes: [floating]
    result: to_float
    expr: logit(input if eps is None else where(input < eps, eps, minimum(input, 1 - eps)))
    simd: true
  partials:
    input: >
      where(isnan(result), result, grad / (input * (1 - input))) if eps is None else
      where(logical_or(input < eps, input > 1 - eps), 0, grad / (input * (1 - input)))
  samples: {input: [0.1, 0.9]}

- op: logaddexp(Tensor input, Tensor other) -> Tensor
  doc: |
    `log(exp(input) + exp(other))`, with no overflow on the way.

    >>> tcore.logaddexp(tcore.tensor([0.0, 1000.0]), tcore.tensor([0.0]))
    tensor([6.9315e-01, 1.0000e+03])
  variants: [function, method, out]
  pointwise: {dtypes: [floating, complex], expr: "logaddexp(input, other)", simd: true}
  partials: {input: sigmoid(input - other), other: sigmoid(other - input)}

- op: logaddexp2(Tensor input, Tensor other) -> Tensor
  doc: |
    `log2(2**input + 2**other)`, with no overflow on the way.

    >>> tcore.logaddexp2(tcore.tensor([1.0, 1000.0]), tcore.tensor([1.0]))
    tensor([   2., 1000.])
  variants: [function, method, out]
  pointwise:
    dtypes: [floating]
    expr: >
      maximum(input, other) + where(input == other, 1, log1p(exp2(-abs(input - other))) * 1.4426950408889634)
    simd: true
  partials:
    input: sigmoid((input - other) * 0.6931471805599453)
    other: sigmoid((other - input) * 0.6931471805599453)
