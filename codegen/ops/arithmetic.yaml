# Arithmetic, element by element. codegen/pointwise.py explains the keys under `pointwise`.

- op: add.Tensor(Tensor input, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: |
    `input + alpha * other`.

    >>> tcore.add(tcore.tensor([1, 2]), tcore.tensor([10, 20]), alpha=2)
    tensor([21, 42])
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [bool, integer, floating, complex]
    expr: input + other if alpha == 1 else input + alpha * other
    rule: add
    numbers: true
    simd: true
    simd_complex: true
  partials: {input: 1, other: grad if alpha == 1 else grad * alpha}

- op: sub.Tensor(Tensor input, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: |
    `input - alpha * other`.

    >>> tcore.sub(tcore.tensor([10, 20]), 1)
    tensor([ 9, 19])
  variants: [function, method, inplace, out]
  aliases: [subtract]
  pointwise:
    dtypes: [integer, floating, complex]
    expr: input - other if alpha == 1 else input - alpha * other
    rule: subtract
    numbers: true
    simd: true
    simd_complex: true
  partials: {input: 1, other: -grad if alpha == 1 else grad * -alpha}

- op: rsub.Tensor(Tensor input, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: |
    `other - alpha * input`.

    >>> tcore.rsub(tcore.tensor([1, 2]), 10)
    tensor([9, 8])
  variants: [function]
  also:
    - rsub.Scalar(Tensor input, Scalar other, Scalar alpha=1) -> Tensor
  pointwise:
    dtypes: [integer, floating, complex]
    expr: other - input if alpha == 1 else other - alpha * input
    rule: subtract
    simd: true
  partials: {input: -grad if alpha == 1 else grad * -alpha, other: 1}

- op: mul.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The product of each pair of elements.

    >>> tcore.mul(tcore.tensor([1, 2]), 0.5)
    tensor([0.5000, 1.0000])
  variants: [function, method, inplace, out]
  aliases: [multiply]
  pointwise:
    dtypes: [bool, integer, floating, complex]
    expr: input * other
    numbers: true
    simd: true
    simd_complex: true
  partials: {input: other, other: input}

- op: div.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The quotient of each pair of elements. It is floating even for integers, unless `rounding_mode`
    is "trunc" (towards zero) or "floor".

    >>> tcore.div(tcore.tensor([7, -7]), 2)
    tensor([ 3.5000, -3.5000])
    >>> tcore.div(tcore.tensor([7, -7]), 2, rounding_mode="floor")
    tensor([ 3, -4])
  variants: [function, method, inplace, out]
  aliases: [divide, true_divide]
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: input / other
    numbers: true
    simd: true
    simd_complex: true
  partials: {input: grad / other, other: -(input / other / other)}

- op: div.Tensor_mode(Tensor input, Tensor other, *, str? rounding_mode) -> Tensor
  variants: [function, method, inplace, out]
  aliases: [divide]
  pointwise:
    dtypes: [integer, floating, complex]
    choices: [trunc, floor]
    expr: >
      input / other if rounding_mode is None
      else trunc(input / other) if rounding_mode == "trunc"
      else floor_divide(input, other)
    rule: rounded_division
    numbers: true
  partials:
    input: grad / other if rounding_mode is None else zeros_like(grad)
    other: -grad * (input / other / other) if rounding_mode is None else zeros_like(grad)

- op: floor_divide(Tensor input, Tensor other) -> Tensor
  doc: |
    Python's `//` on each pair of elements. An integer divided by zero raises.

    >>> tcore.floor_divide(tcore.tensor([7, -7]), 2)
    tensor([ 3, -4])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [integer, floating], expr: "floor_divide(input, other)", numbers: true}
  partials: {input: zeros_like(grad), other: zeros_like(grad)}

- op: remainder.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Python's `%` on each pair of elements: the result has the sign of `other`.

    >>> tcore.remainder(tcore.tensor([7, -7]), 3)
    tensor([1, 2])
  variants: [function, method, inplace, out]
  also:
    - remainder.Scalar(Tensor input, Scalar other) -> Tensor
    - remainder.Scalar_Tensor(Scalar input, Tensor other) -> Tensor
  pointwise: {dtypes: [integer, floating], expr: "remainder(input, other)", rounds: true}
  partials: {input: 1, other: "-floor_divide(input, other)"}

- op: fmod.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The remainder of a division that rounds towards zero: it has the sign of `input`.

    >>> tcore.fmod(tcore.tensor([7, -7]), 3)
    tensor([ 1, -1])
  variants: [function, method, inplace, out]
  also:
    - fmod.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [integer, floating], expr: "fmod(input, other)", rounds: true}
  partials: {input: 1, other: -trunc(input / other)}

- op: pow.Tensor_Tensor(Tensor input, Tensor exponent) -> Tensor
  doc: |
    `input` to the power `exponent`. Either may be a number.

    >>> tcore.pow(tcore.tensor([2.0, 3.0]), 2)
    tensor([4., 9.])
    >>> tcore.pow(2, tcore.tensor([3, 4]))
    tensor([ 8, 16])
  variants: [function, method, inplace, out]
  also:
    - pow.Scalar(Scalar input, Tensor exponent) -> Tensor
  autocast: {cuda: float32}
  pointwise: {dtypes: [integer, floating, complex], expr: "pow(input, exponent)"}
  partials:
    input: where(exponent == 0, 0, grad * (exponent * pow(input, exponent - 1)))
    exponent: where(logical_and(input == 0, exponent == 0), 0, xlogy(result, input))
  samples: {input: [0.5, 2]}

- op: pow.Tensor_Scalar(Tensor input, Scalar exponent) -> Tensor
  variants: [function, method, inplace, out]
  autocast: {cuda: float32}
  pointwise:
    dtypes: [integer, floating, complex]
    promotes: [input, exponent]
    expr: pow(input, exponent)
    rule: power_of_number
    simd: true
  partials:
    input: zeros_like(grad) if exponent == 0 else grad * (exponent * pow(input, exponent - 1))
  samples: {input: [0.5, 2]}

- op: square(Tensor input) -> Tensor
  doc: |
    Each element times itself.

    >>> tcore.square(tcore.tensor([-2, 3]))
    tensor([4, 9])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise: {dtypes: [integer, floating, complex], expr: input * input, rule: square, simd: true}
  partials: {input: 2 * input}

- op: reciprocal(Tensor input) -> Tensor
  doc: |
    One over each element.

    >>> tcore.reciprocal(tcore.tensor([2, 4]))
    tensor([0.5000, 0.2500])
  variants: [function, method, inplace, inplace_function, out]
  autocast: {cuda: float32}
  pointwise:
    dtypes: [floating, complex]
    result: to_float
    expr: 1 / input
    simd: true
    simd_complex: true
  partials: {input: -(result * result)}
  samples: {input: [0.5, 2]}

- op: neg(Tensor input) -> Tensor
  doc: |
    Each element with its sign changed.

    >>> tcore.neg(tcore.tensor([1, -2]))
    tensor([-1,  2])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [negative]
  pointwise: {dtypes: [integer, floating, complex], expr: -input, rule: negate, simd: true}
  partials: {input: -1}

- op: positive(Tensor(a) input) -> Tensor(a)
  doc: |
    `input` itself, which is what `+input` gives.

    >>> tcore.positive(tcore.tensor([1, -2]))
    tensor([ 1, -2])
  variants: [function, method]
  compose: positive

- op: abs(Tensor input) -> Tensor
  doc: |
    The magnitude of each element, which is real for a complex one.

    >>> tcore.abs(tcore.tensor([3 + 4j, -2]))
    tensor([5., 2.])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [absolute]
  pointwise:
    dtypes: [integer, floating, complex]
    result: real
    expr: abs(input)
    simd: true
    simd_complex: true
  partials: {input: sign(input)}
  vjp: {input: grad * sgn(input)}

- op: sign(Tensor input) -> Tensor
  doc: |
    -1, 0 or 1 for each element. NaN gives 0.

    >>> tcore.sign(tcore.tensor([-3.0, 0.0, 2.0]))
    tensor([-1.,  0.,  1.])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [bool, integer, floating], expr: sign(input), simd: true}
  partials: {input: zeros_like(grad)}

- op: copysign.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    The magnitude of `input` with the sign of `other`.

    >>> tcore.copysign(tcore.tensor([1.0, -2.0]), tcore.tensor([-0.0, 5.0]))
    tensor([-1.,  2.])
  variants: [function, method, inplace, out]
  also:
    - copysign.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: "copysign(input, other)"}
  partials: {input: sign(input) * sign(result), other: zeros_like(grad)}

- op: floor(Tensor input) -> Tensor
  doc: |
    The nearest integer at or below each element.

    >>> tcore.floor(tcore.tensor([-1.5, 1.5]))
    tensor([-2.,  1.])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [integer, floating], expr: floor(input), simd: true}
  partials: {input: zeros_like(grad)}

- op: ceil(Tensor input) -> Tensor
  doc: |
    The nearest integer at or above each element.

    >>> tcore.ceil(tcore.tensor([-1.5, 1.5]))
    tensor([-1.,  2.])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [integer, floating], expr: ceil(input), simd: true}
  partials: {input: zeros_like(grad)}

- op: trunc(Tensor input) -> Tensor
  doc: |
    Each element without its fraction.

    >>> tcore.trunc(tcore.tensor([-1.5, 1.5]))
    tensor([-1.,  1.])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [fix]
  pointwise: {dtypes: [integer, floating], expr: trunc(input), simd: true}
  partials: {input: zeros_like(grad)}

- op: frac(Tensor input) -> Tensor
  doc: |
    What `trunc` takes away from each element.

    >>> tcore.frac(tcore.tensor([-1.25, 2.5]))
    tensor([-0.2500,  0.5000])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [floating], expr: input - trunc(input), simd: true}
  partials: {input: 1}

- op: round(Tensor input) -> Tensor
  doc: |
    Each element rounded to an integer, or to `decimals` places. Ties go to the even neighbour.

    >>> tcore.round(tcore.tensor([0.5, 1.5, 2.6]))
    tensor([0., 2., 3.])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [round]}
  pointwise: {dtypes: [integer, floating], expr: round(input), simd: true}
  partials: {input: zeros_like(grad)}

- op: round.decimals(Tensor input, *, int decimals) -> Tensor
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [round]}
  pointwise:
    dtypes: [floating]
    expr: >
      round(input / pow(10, -decimals)) * pow(10, -decimals) if decimals < 0
      else round(input * pow(10, decimals)) / pow(10, decimals)
  partials: {input: zeros_like(grad)}

- op: lerp.Tensor(Tensor input, Tensor end, Tensor weight) -> Tensor
  doc: |
    `input + weight * (end - input)`, exact at the weights 0 and 1.

    >>> tcore.lerp(tcore.tensor([0.0, 10.0]), tcore.tensor([4.0, 20.0]), 0.25)
    tensor([ 1.0000, 12.5000])
  variants: [function, method, inplace, out]
  also:
    - lerp.Scalar(Tensor input, Tensor end, Scalar weight) -> Tensor
  pointwise:
    dtypes: [floating, complex]
    expr: >
      where(0.5 <= abs(weight), end - (end - input) * (1 - weight), input + weight * (end - input))
    rule: lerp
    simd: true
  partials: {input: 1 - weight, end: weight, weight: end - input}

- op: addcmul(Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: |
    `input + value * tensor1 * tensor2`, in one pass.

    >>> tcore.addcmul(tcore.tensor([1.0]), tcore.tensor([2.0]), tcore.tensor([3.0]), value=10)
    tensor([61.])
  variants: [function, method, inplace, out]
  autocast: {cuda: widest}
  pointwise: {dtypes: [integer, floating, complex], expr: input + value * tensor1 * tensor2, simd: true}
  partials: {input: 1, tensor1: tensor2 * value, tensor2: tensor1 * value}

- op: addcdiv(Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: |
    `input + value * tensor1 / tensor2`, in one pass.

    >>> tcore.addcdiv(tcore.tensor([1.0]), tcore.tensor([3.0]), tcore.tensor([2.0]), value=10)
    tensor([16.])
  variants: [function, method, inplace, out]
  autocast: {cuda: widest}
  pointwise: {dtypes: [floating, complex], expr: input + value * tensor1 / tensor2, rule: addcdiv, simd: true}
  partials:
    input: 1
    tensor1: grad * value / tensor2
    tensor2: -(tensor1 / tensor2 / tensor2) * value
  samples: {tensor2: [0.5, 2]}

- op: gcd(Tensor input, Tensor other) -> Tensor
  doc: |
    The greatest common divisor of each pair of integers.

    >>> tcore.gcd(tcore.tensor([4, -9]), tcore.tensor([6]))
    tensor([2, 3])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [integer], expr: "gcd(input, other)"}
  differentiable: false

- op: lcm(Tensor input, Tensor other) -> Tensor
  doc: |
    The least common multiple of each pair of integers.

    >>> tcore.lcm(tcore.tensor([4, -9]), tcore.tensor([6]))
    tensor([12, 18])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [integer], expr: "lcm(input, other)"}
  differentiable: false

- op: float_power.Tensor_Tensor(Tensor input, Tensor exponent) -> Tensor
  doc: |
    `pow`, computed and returned in float64 or complex128.

    >>> tcore.float_power(tcore.tensor([2, 4]), -1)
    tensor([0.5000, 0.2500], dtype=tcore.float64)
  variants: [function, method, inplace, out]
  also:
    - float_power.Scalar(Scalar input, Tensor exponent) -> Tensor
  pointwise:
    dtypes: [floating, complex]
    expr: pow(input, exponent)
    rule: float_power
    exact_out: true
  # Adding to zeros takes an operand of any dtype to that of the result.
  partials:
    input: where(exponent == 0, 0, grad * (exponent * pow(input, zeros_like(result) + exponent - 1)))
    exponent: >
      where(logical_and(input == 0, exponent == 0), 0, xlogy(result, zeros_like(result) + input))
  samples: {input: [0.5, 2]}

- op: float_power.Tensor_Scalar(Tensor input, Scalar exponent) -> Tensor
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [floating, complex]
    promotes: [input, exponent]
    expr: pow(input, exponent)
    rule: float_power
    exact_out: true
    simd: true
  partials:
    input: >
      zeros_like(grad) if exponent == 0
      else grad * (exponent * pow(zeros_like(grad) + input, exponent - 1))
  samples: {input: [0.5, 2]}
