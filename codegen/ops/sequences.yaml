# Evenly spaced values, built on `arange` and `linspace`.

- op: linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, Dtype? dtype=None, Device? device=None) -> Tensor
  also:
    - linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *, Dtype? dtype=None, Device? device=None) -> Tensor
    - linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *, Dtype? dtype=None, Device? device=None) -> Tensor
  variants: [function, out]
  factory: true
  composite: enumerating.linspace

- op: logspace(Scalar start, Scalar end, int steps, float base=10.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  also:
    - logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
    - logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
    - logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `base` to each power in `linspace(start, end, steps)`.

    >>> tcore.logspace(0, 2, 3)
    tensor([  1.,  10., 100.])
  variants: [function, out]
  factory: true
  composite: enumerating.logspace

- op: range.step(Scalar start, Scalar end, Scalar step=1, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    Deprecated: like `arange`, but it includes `end` and has the default floating dtype.

    >>> tcore.range(1, 3)
    tensor([1., 2., 3.])
  variants: [function, out]
  factory: true
  composite: enumerating.closed_range
