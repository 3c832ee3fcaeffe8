# Draws whose parameters differ from element to element, and the derivatives of such draws.

- op: poisson(Tensor input, Generator? generator=None) -> Tensor
  doc: |
    A draw from the Poisson distribution of each rate.

    >>> tcore.poisson(tcore.zeros(2))
    tensor([0., 0.])
  variants: [function]
  kernel: poisson
  shape: one_parameter
  vjp: {input: zeros_like(grad)}

- op: binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
  doc: |
    The number of successes in `count` trials, each with chance `prob`.

    >>> tcore.binomial(tcore.tensor([5.0]), tcore.tensor([1.0]))
    tensor([5.])
  variants: [function]
  kernel: binomial
  differentiable: false

- op: _standard_gamma(Tensor input, Generator? generator=None) -> Tensor
  doc: |
    A draw from the gamma distribution of each shape, with rate 1. It is differentiable once.

    >>> bool(tcore._standard_gamma(tcore.tensor(2.0)) > 0)
    True
  variants: [function]
  kernel: standard_gamma
  shape: one_parameter
  vjp: {input: "grad * _standard_gamma_grad(input, result)"}

- op: _standard_gamma_grad(Tensor input, Tensor output) -> Tensor
  kernel: standard_gamma_grad
  vjp: {input: _second_draw_derivative(grad), output: _second_draw_derivative(grad)}

- op: _sample_dirichlet(Tensor input, Generator? generator=None) -> Tensor
  doc: |
    A draw from the Dirichlet distribution of each vector along the last dimension. It is
    differentiable once.

    >>> round(tcore._sample_dirichlet(tcore.ones(3)).sum().item(), 4)
    1.0
  variants: [function]
  composite: random.dirichlet
  vjp: {input: "_dirichlet_grad(result, input, sum.dim_IntList(input, [-1], True)) * (grad - sum.dim_IntList(grad * result, [-1], True))"}

- op: _dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor
  kernel: dirichlet_grad
  vjp:
    x: _second_draw_derivative(grad)
    alpha: _second_draw_derivative(grad)
    total: _second_draw_derivative(grad)

# It raises. Until something differentiates a draw twice, `create_graph=True` works.
- op: _second_draw_derivative(Tensor grad) -> Tensor
  composite: random.second_derivative
