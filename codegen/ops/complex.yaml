# The parts of complex numbers. Most of these also take real tensors.

- op: complex(Tensor real, Tensor imag) -> Tensor
  doc: |
    The complex tensor with the given real and imaginary parts.

    >>> tcore.complex(tcore.tensor([1.0]), tcore.tensor([2.0]))
    tensor([1.+2.j])
  variants: [function, out]
  pointwise:
    dtypes: [complex]
    expr: complex(real, imag)
    rule: complex
    simd_complex: true
    exact_out: true
  vjp: {real: real(grad), imag: imag(grad)}

- op: real(Tensor(a) input) -> Tensor(a)
  doc: |
    A view of the real parts. A real tensor is returned itself.

    >>> tcore.tensor([1 + 2j]).real
    tensor([1.])
  variants: [function, property]
  compose: real

- op: imag(Tensor(a) input) -> Tensor(a)
  doc: |
    A view of the imaginary parts of a complex tensor.

    >>> tcore.tensor([1 + 2j]).imag
    tensor([2.])
  variants: [function, property]
  compose: imag

- op: conj(Tensor(a) input) -> Tensor(a)
  doc: |
    The complex conjugate, which is computed at once into new memory. A real tensor is returned
    itself.

    >>> tcore.conj(tcore.tensor([1 + 2j]))
    tensor([1.-2.j])
  variants: [function, method]
  compose: conj

- op: conj_physical(Tensor input) -> Tensor
  doc: |
    The complex conjugate, in new memory. A real tensor is returned itself.

    >>> tcore.conj_physical(tcore.tensor([1 + 2j]))
    tensor([1.-2.j])
  variants: [function, method, inplace, inplace_function, out]
  compose: conj

- op: _conj_physical(Tensor input) -> Tensor
  pointwise: {dtypes: [complex], expr: conj(input)}
  vjp: {input: conj(grad)}

- op: angle(Tensor input) -> Tensor
  doc: |
    The angle of each element in the complex plane: for a real one, 0 or pi.

    >>> tcore.angle(tcore.tensor([1j, -1]))
    tensor([1.5708, 3.1416])
  variants: [function, method, out]
  pointwise:
    dtypes: [floating, complex]
    result: real
    expr: angle(input)
    rule: angle
    simd_complex: true
  partials: {input: zeros_like(grad)}
  vjp:
    input: where(input == 0, 0, complex(zeros_like(grad), grad) / conj(input))

- op: sgn(Tensor input) -> Tensor
  doc: |
    Each element over its magnitude, or zero. For real tensors that is `sign`.

    >>> tcore.sgn(tcore.tensor([3 + 4j, 0]))
    tensor([0.6000+0.8000j, 0.0000+0.0000j])
  variants: [function, method, inplace, out]
  pointwise: {dtypes: [bool, integer, floating, complex], expr: sign(input), simd_complex: true}
  partials: {input: zeros_like(grad)}
  vjp:
    input: where(input == 0, 0, (grad - result * real(grad * conj(result))) / abs(input))

- op: polar(Tensor abs, Tensor angle) -> Tensor
  doc: |
    The complex tensor with the given magnitudes and angles.

    >>> tcore.polar(tcore.tensor([2.0]), tcore.tensor([1.0]))
    tensor([1.0806+1.6829j])
  variants: [function, out]
  autocast: {cpu: float32}
  pointwise:
    dtypes: [complex]
    expr: polar(abs, angle)
    rule: complex
    simd_complex: true
    exact_out: true
  vjp: {abs: real(grad) * cos(angle) + imag(grad) * sin(angle), angle: imag(grad * conj(result))}

- op: isreal(Tensor input) -> Tensor
  doc: |
    Whether each element has no imaginary part.

    >>> tcore.isreal(tcore.tensor([1, 1j]))
    tensor([ True, False])
  variants: [function, method]
  composite: ops.imag(input) == 0 if input.is_complex() else ops.ones_like(input, dtype=tcore.bool)
