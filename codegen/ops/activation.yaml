# Activations. Those with no `doc` are public through tnn.functional.

- op: relu(Tensor input) -> Tensor
  doc: |
    Each element, or zero if it is negative. NaN stays.

    >>> tcore.relu(tcore.tensor([-1.0, 2.0]))
    tensor([0., 2.])
  variants: [function, method, inplace, inplace_function]
  pointwise: {dtypes: [integer, floating], expr: "where(input < 0, 0, input)", simd: true}
  partials: {input: "where(result <= 0, 0, grad)"}

- op: sigmoid(Tensor input) -> Tensor
  doc: |
    `1 / (1 + exp(-input))`.

    >>> tcore.sigmoid(tcore.tensor([0.0, 2.0]))
    tensor([0.5000, 0.8808])
  variants: [function, method, inplace, inplace_function, out]
  also_in: {special: [expit]}
  pointwise: {dtypes: [floating, complex], result: to_float, expr: sigmoid(input), simd: true}
  partials: {input: (1 - result) * result}

- op: threshold(Tensor input, Scalar threshold, Scalar value) -> Tensor
  doc: |
    `value` in place of each element that is at most `threshold`.

    >>> tcore.threshold(tcore.tensor([0.5, 2.0]), 1, -1)
    tensor([-1.,  2.])
  variants: [function, inplace_function, out]
  pointwise: {dtypes: [integer, floating], expr: "where(input <= threshold, value, input)", simd: true}
  partials: {input: "where(input <= threshold, 0, grad)"}

- op: leaky_relu(Tensor input, Scalar negative_slope=0.01) -> Tensor
  variants: [inplace_op]
  pointwise:
    dtypes: [floating]
    expr: where(input > 0, input, input * negative_slope)
    simd: true
  partials: {input: "where(input > 0, grad, grad * negative_slope)"}

- op: elu(Tensor input, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  variants: [inplace_op]
  pointwise:
    dtypes: [floating]
    expr: where(input > 0, input * scale, expm1(input * input_scale) * (alpha * scale))
    simd: true
  partials:
    # The inner `where` keeps an overflow in the unused branch out of second derivatives.
    input: >
      where(input <= 0,
            exp(where(input > 0, 0, input) * input_scale) * (alpha * scale * input_scale), scale)

- op: hardtanh(Tensor input, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  variants: [inplace_op]
  pointwise:
    dtypes: [integer, floating]
    expr: minimum(maximum(input, min_val), max_val)
    rule: hardtanh
    simd: true
  partials: {input: "where(logical_or(input <= min_val, input >= max_val), 0, grad)"}

- op: hardsigmoid(Tensor input) -> Tensor
  variants: [inplace_op]
  pointwise: {dtypes: [floating], expr: "minimum(maximum(input + 3, 0), 6) / 6", simd: true}
  partials: {input: "where(abs(input) < 3, grad / 6, 0)"}
  samples: {input: [-5, 5]}

- op: hardswish(Tensor input) -> Tensor
  variants: [inplace_op]
  pointwise: {dtypes: [floating], expr: "input * minimum(maximum(input + 3, 0), 6) / 6", simd: true}
  partials: {input: "where(input <= -3, 0, where(input < 3, grad * (input / 3 + 0.5), grad))"}
  samples: {input: [-5, 5]}

- op: silu(Tensor input) -> Tensor
  variants: [inplace_op]
  pointwise: {dtypes: [floating, complex], expr: input * sigmoid(input), simd: true}
  partials: {input: sigmoid(input) * (1 + input * (1 - sigmoid(input)))}

- op: softplus(Tensor input, Scalar beta=1, Scalar threshold=20) -> Tensor
  variants: [out]
  autocast: {cuda: float32}
  pointwise:
    dtypes: [floating]
    expr: where(input * beta > threshold, input, log1p(exp(input * beta)) / beta)
    simd: true
  partials: {input: "where(input * beta > threshold, grad, grad * sigmoid(input * beta))"}

- op: log_sigmoid(Tensor input) -> Tensor
  variants: [out]
  pointwise: {dtypes: [floating], expr: "minimum(input, 0) - log1p(exp(-abs(input)))", simd: true}
  partials: {input: sigmoid(-input)}

- op: mish(Tensor input) -> Tensor
  variants: [inplace_op]
  pointwise: {dtypes: [floating], expr: input * tanh(log1p(exp(input))), simd: true}
  partials: {input: "mish_backward(grad, input)"}

- op: mish_backward(Tensor grad_output, Tensor input) -> Tensor
  pointwise:
    dtypes: [floating]
    expr: >
      grad_output * (tanh(log1p(exp(input)))
                     + input * sigmoid(input) * (1 - square(tanh(log1p(exp(input))))))
    simd: true
  composite: pointwise.mish_backward

# The "tanh" form is input * sigmoid(2 sqrt(2 / pi) (input + 0.044715 input^3)).
- op: gelu(Tensor input, *, str approximate="none") -> Tensor
  variants: [inplace_op, out]
  pointwise:
    dtypes: [floating]
    choices: [none, tanh]
    expr: >
      input * normal_cdf(input) if approximate == "none"
      else input * sigmoid(input * (1.5957691216057308 + 0.07135481627260025 * square(input)))
    simd: true
  partials: {input: "gelu_backward(grad, input, approximate=approximate)"}

- op: gelu_backward(Tensor grad_output, Tensor input, *, str approximate="none") -> Tensor
  pointwise:
    dtypes: [floating]
    choices: [none, tanh]
    expr: >
      grad_output * (normal_cdf(input) + input * normal_pdf(input)) if approximate == "none"
      else grad_output
        * sigmoid(input * (1.5957691216057308 + 0.07135481627260025 * square(input)))
        * (1 + (1 - sigmoid(input * (1.5957691216057308 + 0.07135481627260025 * square(input))))
             * input * (1.5957691216057308 + 0.21406444881780073 * square(input)))
    simd: true
  composite: pointwise.gelu_backward
