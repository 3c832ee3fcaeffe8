# Roots, exponentials, logarithms and trigonometry. `samples` gives a domain for tests.

- op: sqrt(Tensor input) -> Tensor
  doc: |
    The square root of each element.

    >>> tcore.sqrt(tcore.tensor([1.0, 4.0]))
    tensor([1., 2.])
  variants: [function, method, inplace, inplace_function, out]
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: sqrt(input)
    simd: true
    simd_complex: true
  partials: {input: grad / (2 * result)}
  samples: {input: [0.5, 2]}

- op: rsqrt(Tensor input) -> Tensor
  doc: |
    One over the square root of each element.

    >>> tcore.rsqrt(tcore.tensor([1, 4]))
    tensor([1.0000, 0.5000])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: 1 / sqrt(input), simd: true}
  partials: {input: -0.5 * result * result * result}
  samples: {input: [0.5, 2]}

- op: exp(Tensor input) -> Tensor
  doc: |
    e to the power of each element.

    >>> tcore.exp(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 2.7183])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: exp(input)
    simd: true
    simd_complex: true
  partials: {input: result}

- op: exp2(Tensor input) -> Tensor
  doc: |
    Two to the power of each element.

    >>> tcore.exp2(tcore.tensor([-1.0, 3.0]))
    tensor([0.5000, 8.0000])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [exp2]}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: exp2(input), simd: true}
  partials: {input: result * 0.6931471805599453}

- op: expm1(Tensor input) -> Tensor
  doc: |
    `exp(input) - 1`, accurate near zero.

    >>> tcore.expm1(tcore.tensor([1e-10]))
    tensor([1.0000e-10])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [expm1]}
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: expm1(input), simd: true}
  partials: {input: result + 1}

- op: log(Tensor input) -> Tensor
  doc: |
    The natural logarithm of each element.

    >>> tcore.log(tcore.tensor([1.0, 10.0]))
    tensor([0.0000, 2.3026])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: log(input)
    simd: true
    simd_complex: true
  partials: {input: grad / input}
  samples: {input: [0.5, 2]}

- op: log2(Tensor input) -> Tensor
  doc: |
    The logarithm to base 2 of each element.

    >>> tcore.log2(tcore.tensor([1.0, 8.0]))
    tensor([0., 3.])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: log2(input), simd: true}
  partials: {input: grad / (input * 0.6931471805599453)}
  samples: {input: [0.5, 2]}

- op: log10(Tensor input) -> Tensor
  doc: |
    The logarithm to base 10 of each element.

    >>> tcore.log10(tcore.tensor([1.0, 100.0]))
    tensor([0., 2.])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: log10(input), simd: true}
  partials: {input: grad / (input * 2.302585092994046)}
  samples: {input: [0.5, 2]}

- op: log1p(Tensor input) -> Tensor
  doc: |
    `log(1 + input)`, accurate near zero.

    >>> tcore.log1p(tcore.tensor([1e-10]))
    tensor([1.0000e-10])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [log1p]}
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: log1p(input), simd: true}
  partials: {input: grad / (input + 1)}
  samples: {input: [-0.5, 2]}

- op: xlogy.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    `input * log(other)`, but zero where `input` is zero and `other` is not NaN.

    >>> tcore.xlogy(tcore.tensor([0.0, 2.0]), tcore.tensor([0.0, 10.0]))
    tensor([0.0000, 4.6052])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [xlogy]}
  also:
    - xlogy.Scalar_Self(Scalar input, Tensor other) -> Tensor
    - xlogy.Scalar_Other(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [floating, complex], result: to_float, expr: "xlogy(input, other)"}
  partials:
    input: where(logical_and(input == 0, other == 0), 0, xlogy(grad, other))
    other: input / other
  samples: {other: [0.5, 2]}

- op: sin(Tensor input) -> Tensor
  doc: |
    The sine of each element, in radians.

    >>> tcore.sin(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.8415])
  variants: [function, method, inplace, inplace_function, out]
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: sin(input)
    simd: true
    simd_complex: true
  partials: {input: cos(input)}

- op: cos(Tensor input) -> Tensor
  doc: |
    The cosine of each element, in radians.

    >>> tcore.cos(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 0.5403])
  variants: [function, method, inplace, inplace_function, out]
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: cos(input)
    simd: true
    simd_complex: true
  partials: {input: -sin(input)}

- op: tan(Tensor input) -> Tensor
  doc: |
    The tangent of each element, in radians.

    >>> tcore.tan(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 1.5574])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: tan(input), simd: true}
  partials: {input: 1 + result * result}
  samples: {input: [-1, 1]}

- op: asin(Tensor input) -> Tensor
  doc: |
    The angle from -pi/2 to pi/2 that has each element as its sine.

    >>> tcore.asin(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 1.5708])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arcsin]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: asin(input), simd: true}
  partials: {input: grad / sqrt((1 - input) * (1 + input))}
  samples: {input: [-0.9, 0.9]}

- op: acos(Tensor input) -> Tensor
  doc: |
    The angle from 0 to pi that has each element as its cosine.

    >>> tcore.acos(tcore.tensor([1.0, -1.0]))
    tensor([0.0000, 3.1416])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arccos]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: acos(input), simd: true}
  partials: {input: -grad / sqrt((1 - input) * (1 + input))}
  samples: {input: [-0.9, 0.9]}

- op: atan(Tensor input) -> Tensor
  doc: |
    The angle from -pi/2 to pi/2 that has each element as its tangent.

    >>> tcore.atan(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.7854])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arctan]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: atan(input), simd: true}
  partials: {input: grad / (1 + input * input)}

- op: atan2(Tensor input, Tensor other) -> Tensor
  doc: |
    The angle of the point with x = `other` and y = `input`, from -pi to pi.

    >>> tcore.atan2(tcore.tensor([1.0, 0.0]), tcore.tensor([0.0, -1.0]))
    tensor([1.5708, 3.1416])
  variants: [function, method, inplace, out]
  aliases: [arctan2]
  autocast: {cuda: widest}
  pointwise: {dtypes: [floating], result: to_float, expr: "atan2(input, other)", simd: true}
  partials:
    input: where(hypot(input, other) == 0, 0, other / square(hypot(input, other)))
    other: where(hypot(input, other) == 0, 0, -input / square(hypot(input, other)))

- op: hypot(Tensor input, Tensor other) -> Tensor
  doc: |
    `sqrt(input**2 + other**2)`, with no overflow on the way.

    >>> tcore.hypot(tcore.tensor([3.0]), tcore.tensor([4.0]))
    tensor([5.])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [floating], expr: "hypot(input, other)", simd: true}
  partials: {input: input / result, other: other / result}

- op: sinh(Tensor input) -> Tensor
  doc: |
    The hyperbolic sine of each element.

    >>> tcore.sinh(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 1.1752])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: sinh(input), simd: true}
  partials: {input: cosh(input)}

- op: cosh(Tensor input) -> Tensor
  doc: |
    The hyperbolic cosine of each element.

    >>> tcore.cosh(tcore.tensor([0.0, 1.0]))
    tensor([1.0000, 1.5431])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: cosh(input), simd: true}
  partials: {input: sinh(input)}

- op: tanh(Tensor input) -> Tensor
  doc: |
    The hyperbolic tangent of each element.

    >>> tcore.tanh(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.7616])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: tanh(input), simd: true}
  partials: {input: 1 - result * result}

- op: asinh(Tensor input) -> Tensor
  doc: |
    The inverse of `sinh` for each element.

    >>> tcore.asinh(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.8814])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arcsinh]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: asinh(input), simd: true}
  partials: {input: grad / sqrt(input * input + 1)}

- op: acosh(Tensor input) -> Tensor
  doc: |
    The inverse of `cosh` for each element.

    >>> tcore.acosh(tcore.tensor([1.0, 2.0]))
    tensor([0.0000, 1.3170])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arccosh]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: acosh(input), simd: true}
  partials: {input: grad / (sqrt(input - 1) * sqrt(input + 1))}
  samples: {input: [1.5, 3]}

- op: atanh(Tensor input) -> Tensor
  doc: |
    The inverse of `tanh` for each element.

    >>> tcore.atanh(tcore.tensor([0.0, 0.5]))
    tensor([0.0000, 0.5493])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [arctanh]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: atanh(input), simd: true}
  partials: {input: grad / ((1 - input) * (1 + input))}
  samples: {input: [-0.9, 0.9]}

- op: erf(Tensor input) -> Tensor
  doc: |
    The error function of each element.

    >>> tcore.erf(tcore.tensor([0.0, 1.0]))
    tensor([0.0000, 0.8427])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [erf]}
  pointwise: {dtypes: [floating], result: to_float, expr: erf(input), simd: true}
  partials: {input: 1.1283791670955126 * exp(-(input * input))}

- op: erfc(Tensor input) -> Tensor
  doc: |
    `1 - erf(input)`, accurate where that is tiny.

    >>> tcore.erfc(tcore.tensor([0.0, 5.0]))
    tensor([1.0000e+00, 1.5375e-12])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [erfc]}
  pointwise: {dtypes: [floating], result: to_float, expr: erfc(input), simd: true}
  partials: {input: -1.1283791670955126 * exp(-(input * input))}

- op: erfinv(Tensor input) -> Tensor
  doc: |
    The inverse of `erf` for each element.

    >>> tcore.erfinv(tcore.tensor([0.0, 0.5, 1.0]))
    tensor([0.0000, 0.4769,    inf])
  variants: [function, method, inplace, out]
  also_in: {special: [erfinv]}
  autocast: {cuda: float32}
  pointwise: {dtypes: [floating], result: to_float, expr: erfinv(input), simd: true}
  partials: {input: 0.886226925452758 * exp(result * result)}
  samples: {input: [-0.9, 0.9]}

- op: deg2rad(Tensor input) -> Tensor
  doc: |
    Each angle, from degrees to radians.

    >>> tcore.deg2rad(tcore.tensor([90, 180]))
    tensor([1.5708, 3.1416])
  variants: [function, method, inplace, inplace_function, out]
  pointwise:
    dtypes: [floating]
    result: to_float
    expr: input * 0.017453292519943295
    rule: real_only
  partials: {input: 0.017453292519943295}

- op: rad2deg(Tensor input) -> Tensor
  doc: |
    Each angle, from radians to degrees.

    >>> tcore.rad2deg(tcore.tensor([1.0, tcore.pi]))
    tensor([ 57.2958, 180.0000])
  variants: [function, method, inplace, inplace_function, out]
  pointwise:
    dtypes: [floating]
    result: to_float
    expr: input * 57.29577951308232
    rule: real_only
  partials: {input: 57.29577951308232}
