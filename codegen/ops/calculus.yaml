# Differences, derivatives and integrals of sampled functions.

- op: diff(Tensor input, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: |
    Each element minus the one before it along `dim`, `n` times over, after joining `prepend` and
    `append` to the ends. For bools, whether the two differ.

    >>> tcore.tensor([1, 4, 9]).diff()
    tensor([3, 5])
  variants: [function, method, out]
  composite: calculus.diff

- op: gradient.scalarint(Tensor input, *, Scalar? spacing=None, int[1]? dim=None, int edge_order=1) -> Tensor[]
  also:
    - gradient.scalarrayint(Tensor input, *, float[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]
    - gradient.tensorarrayint(Tensor input, *, Tensor[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]
  doc: |
    The derivative along each dimension in `dim`, by central differences, and at the ends by one-
    sided ones of order `edge_order`. `spacing` is one step, a step for each dimension, or a vector
    of coordinates for each.

    >>> tcore.gradient(tcore.tensor([0.0, 1.0, 4.0, 9.0]), edge_order=2)
    (tensor([0., 2., 4., 6.]),)
  variants: [function]
  composite: calculus.gradient
  widen: true

- op: trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  also:
    - trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  doc: |
    The integral along `dim` by the trapezoid rule, of samples at the points `x` or `dx` apart.

    >>> tcore.trapezoid(tcore.tensor([1.0, 3.0, 5.0]), dx=0.5)
    tensor(3.)
  variants: [function]
  aliases: [trapz]
  autocast: {cuda: float32}
  composite: calculus.trapezoid
  widen: true

- op: cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  also:
    - cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  doc: |
    The `trapezoid` integral from the first sample to each later one.

    >>> tcore.cumulative_trapezoid(tcore.tensor([1.0, 3.0, 5.0]))
    tensor([2., 6.])
  variants: [function]
  autocast: {cuda: float32}
  composite: calculus.cumulative_trapezoid
  widen: true
