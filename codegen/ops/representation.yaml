# Ops on the mantissa and the exponent of floating-point numbers.

- op: nextafter(Tensor input, Tensor other) -> Tensor
  doc: |
    The next number that the dtype can hold after `input`, in the direction of `other`.

    >>> tcore.nextafter(tcore.tensor([1.0]), tcore.tensor([2.0])) - 1
    tensor([1.1921e-07])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [floating], expr: "nextafter(input, other)"}
  partials: {input: "where(input == other, 0, grad)", other: zeros_like(grad)}

- op: ldexp.Tensor(Tensor input, Tensor other) -> Tensor
  doc: |
    `input * 2**other`, exact for a whole `other`.

    >>> tcore.ldexp(tcore.tensor([3.0]), tcore.tensor([-1, 4]))
    tensor([ 1.5000, 48.0000])
  variants: [function, method, inplace, inplace_function, out]
  pointwise: {dtypes: [floating, complex], result: to_float, expr: "ldexp(input, other)"}
  partials: {input: "ldexp(grad, other)", other: result * 0.6931471805599453}

- op: frexp.Tensor(Tensor input) -> (Tensor mantissa, Tensor exponent)
  doc: |
    Each element as `mantissa * 2**exponent`, with a mantissa from 1/2 up to 1 in size and an int32
    exponent.

    >>> tuple(tcore.frexp(tcore.tensor([-3.0, 8.0])))
    (tensor([-0.7500,  0.5000]), tensor([2, 4], dtype=tcore.int32))
  variants: [function, method, out]
  composite: special.frexp

- op: _binary_exponent(Tensor input) -> Tensor
  pointwise: {dtypes: [floating], expr: binary_exponent(input)}
  differentiable: false
