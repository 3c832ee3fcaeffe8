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

- op: celu(Tensor input, Scalar alpha=1.0) -> Tensor
  doc: |
    Each positive element, and `alpha * (exp(input / alpha) - 1)` of the others.

    >>> tcore.celu(tcore.tensor([-2.0, 2.0]), 2)
    tensor([-1.2642,  2.0000])
  variants: [function]
  composite: activation.celu

- op: celu_(Tensor(a!) input, Scalar alpha=1.0) -> Tensor(a!)
  variants: [function]
  composite: activation.celu_

- op: selu(Tensor input) -> Tensor
  doc: |
    The exponential linear unit, scaled so that a standard normal input keeps its mean and variance.

    >>> tcore.selu(tcore.tensor([-1.0, 1.0]))
    tensor([-1.1113,  1.0507])
  variants: [function]
  composite: activation.selu

- op: selu_(Tensor(a!) input) -> Tensor(a!)
  variants: [function]
  composite: activation.selu_

- op: relu6(Tensor input) -> Tensor
  composite: ops.hardtanh(input, 0, 6)

- op: prelu(Tensor input, Tensor weight) -> Tensor
  doc: |
    Each positive element, and `weight` times the others. There is one weight, or one for each
    channel (dimension 1).

    >>> tcore.prelu(tcore.tensor([[-4.0, -4.0]]), tcore.tensor([0.5, 0.25]))
    tensor([[-2., -1.]])
  variants: [function, method]
  autocast: {cpu: lower, cuda: lower}
  composite: activation.prelu

- op: _prelu_kernel(Tensor input, Tensor weight) -> Tensor
  pointwise: {dtypes: [floating], expr: "where(input > 0, input, input * weight)", simd: true}
  partials:
    input: where(input > 0, grad, grad * weight)
    weight: where(input > 0, 0, grad * input)

- op: rrelu(Tensor input, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor
  doc: |
    Each positive element, and a slope times the others. In training each has a slope drawn
    uniformly between `lower` and `upper`; otherwise all have the midpoint.

    >>> tcore.rrelu(tcore.tensor([-4.0, 2.0]), 0.0, 1.0)
    tensor([-2.,  2.])
  variants: [function]
  composite: activation.rrelu

- op: rrelu_(Tensor(a!) input, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor(a!)
  variants: [function]
  composite: activation.rrelu_

- op: hardshrink(Tensor input, Scalar lambd=0.5) -> Tensor
  doc: |
    Zero in place of each element that is within `lambd` of it.

    >>> tcore.hardshrink(tcore.tensor([0.25, -2.0]))
    tensor([ 0., -2.])
  variants: [function, method, out]
  pointwise:
    dtypes: [floating]
    expr: where(abs(input) <= lambd, 0, input)
    rounds: true
    simd: true
  partials: {input: "where(abs(input) <= lambd, 0, grad)"}

- op: softshrink(Tensor input, Scalar lambd=0.5) -> Tensor
  variants: [out]
  pointwise:
    dtypes: [floating]
    expr: where(abs(input) <= lambd, input * 0, input - copysign(lambd, input))
    rule: softshrink
    simd: true
  partials: {input: "where(abs(input) <= lambd, 0, grad)"}

- op: softsign(Tensor input) -> Tensor
  pointwise: {dtypes: [floating], result: to_float, expr: input / (abs(input) + 1), simd: true}
  partials: {input: grad / square(abs(input) + 1)}

- op: glu(Tensor input, int dim=-1) -> Tensor
  variants: [out]
  composite: activation.glu

- op: _sigmoid_gate(Tensor input, Tensor gate) -> Tensor
  pointwise: {dtypes: [floating], expr: input * sigmoid(gate), simd: true}
  partials:
    input: sigmoid(gate)
    gate: input * sigmoid(gate) * (1 - sigmoid(gate))
