# Tests of elements, and ops that choose between elements. NaN propagates through every limit.

- op: eq.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` equals its counterpart in `other`.

    >>> tcore.eq(tcore.tensor([1, 2, 3]), 2)
    tensor([False,  True, False])
  variants: [function, method, inplace, out]
  also:
    - eq.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise:
    dtypes: [bool, integer, floating, complex]
    result: bool
    expr: input == other
    simd: true

- op: ne.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` differs from its counterpart in `other`.

    >>> tcore.ne(tcore.tensor([1, 2, 3]), 2)
    tensor([ True, False,  True])
  variants: [function, method, inplace, out]
  aliases: [not_equal]
  also:
    - ne.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise:
    dtypes: [bool, integer, floating, complex]
    result: bool
    expr: input != other
    simd: true

- op: lt.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` is below its counterpart in `other`.

    >>> tcore.lt(tcore.tensor([1, 2, 3]), 2)
    tensor([ True, False, False])
  variants: [function, method, inplace, out]
  aliases: [less]
  also:
    - lt.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], result: bool, expr: input < other, simd: true}

- op: le.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` is at most its counterpart in `other`.

    >>> tcore.le(tcore.tensor([1, 2, 3]), 2)
    tensor([ True,  True, False])
  variants: [function, method, inplace, out]
  aliases: [less_equal]
  also:
    - le.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], result: bool, expr: input <= other, simd: true}

- op: gt.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` is above its counterpart in `other`.

    >>> tcore.gt(tcore.tensor([1, 2, 3]), 2)
    tensor([False, False,  True])
  variants: [function, method, inplace, out]
  aliases: [greater]
  also:
    - gt.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], result: bool, expr: input > other, simd: true}

- op: ge.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    Whether each element of `input` is at least its counterpart in `other`.

    >>> tcore.ge(tcore.tensor([1, 2, 3]), 2)
    tensor([False,  True,  True])
  variants: [function, method, inplace, out]
  aliases: [greater_equal]
  also:
    - ge.Scalar(Tensor input, Scalar other) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], result: bool, expr: input >= other, simd: true}

- op: isnan(Tensor input) -> Tensor
  doc: |
    Whether each element is NaN.

    >>> tcore.isnan(tcore.tensor([1.0, float("nan")]))
    tensor([False,  True])
  variants: [function, method]
  pointwise: {dtypes: [bool, integer, floating, complex], result: bool, expr: isnan(input)}

- op: isinf(Tensor input) -> Tensor
  doc: |
    Whether each element is an infinity.

    >>> tcore.isinf(tcore.tensor([1.0, -float("inf")]))
    tensor([False,  True])
  variants: [function, method]
  pointwise: {dtypes: [bool, integer, floating, complex], result: bool, expr: isinf(input)}

- op: isfinite(Tensor input) -> Tensor
  doc: |
    Whether each element is neither NaN nor an infinity.

    >>> tcore.isfinite(tcore.tensor([1.0, float("inf")]))
    tensor([ True, False])
  variants: [function, method]
  pointwise: {dtypes: [bool, integer, floating, complex], result: bool, expr: input - input == 0}

- op: signbit(Tensor input) -> Tensor
  doc: |
    Whether each element has its sign bit set, as -0.0 has.

    >>> tcore.signbit(tcore.tensor([-0.0, 0.0]))
    tensor([ True, False])
  variants: [function, method, out]
  pointwise: {dtypes: [bool, integer, floating], result: bool, expr: signbit(input)}

- op: isclose(Tensor input, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor
  doc: |
    Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close only to itself.

    >>> tcore.isclose(tcore.tensor([1.0, 1.0]), tcore.tensor([1.000001, 1.1]))
    tensor([ True, False])
  variants: [function, method]
  pointwise:
    dtypes: [floating, complex]
    result: bool
    expr: >
      logical_or(
        logical_or(input == other, logical_and(equal_nan, logical_and(isnan(input), isnan(other)))),
        logical_and(
          logical_not(isinf(input - other)), abs(input - other) <= atol + rtol * abs(other)))
    rule: isclose

- op: maximum(Tensor input, Tensor other) -> Tensor
  doc: |
    The larger of each pair of elements.

    >>> tcore.maximum(tcore.tensor([1, 5]), tcore.tensor([3, 2]))
    tensor([3, 5])
  variants: [function, method, out]
  pointwise: {dtypes: [bool, integer, floating], expr: "maximum(input, other)", simd: true}
  partials:
    input: where(input == other, grad * 0.5, where(input < other, 0, grad))
    other: where(input == other, grad * 0.5, where(input > other, 0, grad))

- op: minimum(Tensor input, Tensor other) -> Tensor
  doc: |
    The smaller of each pair of elements.

    >>> tcore.minimum(tcore.tensor([1, 5]), tcore.tensor([3, 2]))
    tensor([1, 2])
  variants: [function, method, out]
  pointwise: {dtypes: [bool, integer, floating], expr: "minimum(input, other)", simd: true}
  partials:
    input: where(input == other, grad * 0.5, where(input > other, 0, grad))
    other: where(input == other, grad * 0.5, where(input < other, 0, grad))

- op: clamp.Tensor(Tensor input, Tensor? min=None, Tensor? max=None) -> Tensor
  doc: |
    Each element brought between `min` and `max`, of which one may be left out. Where the limits
    cross, `max` wins.

    >>> tcore.clamp(tcore.tensor([-2, 1, 5]), 0, 3)
    tensor([0, 1, 3])
  variants: [function, method, inplace, inplace_function, out]
  aliases: [clip]
  also:
    - clamp(Tensor input, Scalar? min=None, Scalar? max=None) -> Tensor
  pointwise:
    dtypes: [integer, floating]
    expr: >
      maximum(input, min) if max is None
      else minimum(input, max) if min is None
      else minimum(maximum(input, min), max)
    rule: clamp
    simd: true
  partials:
    input: >
      where(input >= min, grad, 0) if max is None
      else where(input <= max, grad, 0) if min is None
      else where(logical_and(input >= min, input <= max), grad, 0)
    min: >
      where(input < min, grad, 0) if max is None
      else where(logical_and(input < min, min < max), grad, 0)
    max: >
      where(input > max, grad, 0) if min is None
      else where(logical_or(input > max, max < min), grad, 0)

- op: clamp_min.Tensor(Tensor input, Tensor min) -> Tensor
  doc: |
    Each element raised to at least `min`.

    >>> tcore.clamp_min(tcore.tensor([-2, 1]), 0)
    tensor([0, 1])
  variants: [function, method, inplace, inplace_function, out]
  also:
    - clamp_min(Tensor input, Scalar min) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], expr: "maximum(input, min)", rule: limit, simd: true}
  partials: {input: "where(input >= min, grad, 0)", min: "where(input < min, grad, 0)"}

- op: clamp_max.Tensor(Tensor input, Tensor max) -> Tensor
  doc: |
    Each element lowered to at most `max`.

    >>> tcore.clamp_max(tcore.tensor([-2, 1]), 0)
    tensor([-2,  0])
  variants: [function, method, inplace, inplace_function, out]
  also:
    - clamp_max(Tensor input, Scalar max) -> Tensor
  pointwise: {dtypes: [bool, integer, floating], expr: "minimum(input, max)", rule: limit, simd: true}
  partials: {input: "where(input <= max, grad, 0)", max: "where(input > max, grad, 0)"}

- op: where.self(Tensor condition, Tensor input, Tensor other) -> Tensor
  doc: |
    `input` where `condition` is true, and `other` elsewhere. Either may be a number.

    >>> tcore.where(tcore.tensor([True, False]), tcore.tensor([1, 2]), 0)
    tensor([1, 0])
  variants: [function, method, out]
  also:
    - where.ScalarOther(Tensor condition, Tensor input, Scalar other) -> Tensor
    - where.ScalarSelf(Tensor condition, Scalar input, Tensor other) -> Tensor
    - where.Scalar(Tensor condition, Scalar input, Scalar other) -> Tensor
  pointwise:
    dtypes: [bool, integer, floating, complex]
    promotes: [input, other]
    expr: where(condition, input, other)
    rule: where
    simd: true
  partials: {input: "where(condition, grad, 0)", other: "where(condition, 0, grad)"}
  samples: {condition: bool}

- op: masked_fill.Tensor(Tensor input, Tensor mask, Tensor value) -> Tensor
  doc: |
    `input` with `value` wherever `mask` is true. The dtype stays that of `input`.

    >>> tcore.tensor([1, 2]).masked_fill(tcore.tensor([True, False]), 0)
    tensor([0, 2])
  variants: [function, method, inplace]
  also:
    - masked_fill.Scalar(Tensor input, Tensor mask, Scalar value) -> Tensor
  pointwise:
    dtypes: [bool, integer, floating, complex]
    promotes: [input]
    expr: where(mask, value, input)
    rule: masked_fill
    contiguous: true
    simd: true
  partials: {input: "where(mask, 0, grad)", value: "where(mask, grad, 0)"}
  samples: {mask: bool, value: zero_dimensional}

- op: nan_to_num(Tensor input, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  doc: |
    `input` with NaN and the infinities replaced: by default with zero and the dtype's extremes.

    >>> tcore.nan_to_num(tcore.tensor([float("nan"), float("inf"), 1.0]), posinf=9.0)
    tensor([0., 9., 1.])
  variants: [function, method, inplace, inplace_function, out]
  composite: pointwise.nan_to_num

- op: _nan_to_num(Tensor input, float nan, float posinf, float neginf) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: where(isnan(input), nan, where(isinf(input), where(input > 0, posinf, neginf), input))
    simd: true
  partials: {input: "where(input - input == 0, grad, zeros_like(grad))"}

- op: isposinf(Tensor input) -> Tensor
  doc: |
    Whether each element is plus infinity.

    >>> tcore.isposinf(tcore.tensor([-tcore.inf, 0, tcore.inf]))
    tensor([False, False,  True])
  variants: [function, method, out]
  pointwise:
    dtypes: [bool, integer, floating]
    result: bool
    expr: logical_and(isinf(input), input > 0)
    rule: real_only
    exact_out: true

- op: isneginf(Tensor input) -> Tensor
  doc: |
    Whether each element is minus infinity.

    >>> tcore.isneginf(tcore.tensor([-tcore.inf, 0, tcore.inf]))
    tensor([ True, False, False])
  variants: [function, method, out]
  pointwise:
    dtypes: [bool, integer, floating]
    result: bool
    expr: logical_and(isinf(input), signbit(input))
    rule: real_only
    exact_out: true

- op: fmax(Tensor input, Tensor other) -> Tensor
  doc: |
    The larger of each pair of elements, passing over a NaN.

    >>> tcore.fmax(tcore.tensor([1, tcore.nan]), tcore.tensor([3, 2]))
    tensor([3., 2.])
  variants: [function, method, out]
  pointwise:
    dtypes: [bool, integer, floating]
    expr: where(logical_or(input >= other, isnan(other)), input, other)
    rule: real_only
    simd: true
  partials:
    input: where(logical_or(input >= other, isnan(other)), grad, 0)
    other: where(logical_or(input >= other, isnan(other)), 0, grad)

- op: fmin(Tensor input, Tensor other) -> Tensor
  doc: |
    The smaller of each pair of elements, passing over a NaN.

    >>> tcore.fmin(tcore.tensor([1, tcore.nan]), tcore.tensor([3, 2]))
    tensor([1., 2.])
  variants: [function, method, out]
  pointwise:
    dtypes: [bool, integer, floating]
    expr: where(logical_or(input <= other, isnan(other)), input, other)
    rule: real_only
    simd: true
  partials:
    input: where(logical_or(input <= other, isnan(other)), grad, 0)
    other: where(logical_or(input <= other, isnan(other)), 0, grad)

- op: heaviside(Tensor input, Tensor values) -> Tensor
  doc: |
    The step function: 0 below zero, 1 above, and `values` at zero.

    >>> tcore.heaviside(tcore.tensor([-2.0, 0.0, 2.0]), tcore.tensor([0.5]))
    tensor([0.0000, 0.5000, 1.0000])
  variants: [function, method, inplace, out]
  pointwise:
    dtypes: [bool, integer, floating]
    expr: where(input == 0, values, input > 0)
    rule: heaviside
    exact_out: true
