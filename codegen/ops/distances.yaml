# Distances in a p-norm.

- op: cdist(Tensor x1, Tensor x2, float p=2.0, str compute_mode="use_mm_for_euclid_dist_if_necessary") -> Tensor
  doc: |
    The distance from each row of `x1` to each row of `x2`, broadcast over leading dimensions. With
    `p=2` and over 25 rows it uses a matrix product, which is fast but loses the digits of small
    distances; `compute_mode` may be `"use_mm_for_euclid_dist"` or `"donot_use_mm_for_euclid_dist"`
    to decide that.

    >>> tcore.cdist(tcore.zeros(1, 2), tcore.tensor([[3.0, 4.0], [0.0, 1.0]]))
    tensor([[5., 1.]])
  variants: [function]
  autocast: {cpu: float32, cuda: float32}
  composite: distances.cdist

- op: _euclidean_dist(Tensor x1, Tensor x2) -> Tensor
  composite: distances.by_product
  vjp:
    x1: _euclidean_dist_backward(grad, x1, x2, result)
    x2: _euclidean_dist_backward(mT(grad), x2, x1, mT(result))

- op: _euclidean_dist_backward(Tensor grad, Tensor x1, Tensor x2, Tensor cdist) -> Tensor
  composite: distances.by_product_backward

- op: _cdist_forward(Tensor x1, Tensor x2, float p) -> Tensor
  kernel: distances
  vjp:
    x1: _cdist_backward(grad, x1, x2, p, result)
    x2: _cdist_backward(mT(grad), x2, x1, p, mT(result))

- op: _cdist_backward(Tensor grad, Tensor x1, Tensor x2, float p, Tensor cdist) -> Tensor
  kernel: distances_backward
  composite: distances.by_differences_backward

- op: pdist(Tensor input, float p=2.0) -> Tensor
  doc: |
    The distance between each pair of rows `i < j` of a matrix, in row-major order of `(i, j)`.

    >>> tcore.pdist(tcore.tensor([[0.0], [1.0], [5.0]]))
    tensor([1., 5., 4.])
  variants: [function]
  autocast: {cuda: float32}
  composite: distances.pdist
  widen: true

- op: dist(Tensor input, Tensor other, Scalar p=2) -> Tensor
  doc: |
    The `p`-norm of all of `input - other`.

    >>> tcore.dist(tcore.tensor([3.0, 4.0]), tcore.zeros(2))
    tensor(5.)
  variants: [function, method]
  autocast: {cuda: float32}
  composite: ops.linalg_vector_norm(input - other, p)

- op: renorm(Tensor input, Scalar p, int dim, Scalar maxnorm) -> Tensor
  doc: |
    Scale down each slice at a position along `dim` whose `p`-norm exceeds `maxnorm`, to that norm.

    >>> tcore.tensor([[0.3, 0.4], [3.0, 4.0]]).renorm(2, 0, 1)
    tensor([[0.3000, 0.4000],
            [0.6000, 0.8000]])
  variants: [function, method, inplace, out]
  autocast: {cuda: float32}
  composite: distances.renorm
  widen: true

- op: pairwise_distance(Tensor x1, Tensor x2, float p=2.0, float eps=1e-06, bool keepdim=False) -> Tensor
  doc: |
    The `p`-norm of `x1 - x2 + eps` along the last dimension.

    >>> tcore.pairwise_distance(tcore.tensor([[3.0, 4.0]]), tcore.zeros(2), eps=0.0)
    tensor([5.])
  variants: [function]
  autocast: {cuda: float32}
  composite: distances.pairwise_distance
  widen: true

- op: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
  doc: |
    The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`.

    >>> tcore.cosine_similarity(tcore.tensor([[3.0, 4.0]]), tcore.tensor([[1.0, 0.0]]))
    tensor([0.6000])
  variants: [function]
  autocast: {cuda: float32}
  composite: distances.cosine_similarity
  widen: true

- op: norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor
  doc: |
    The norm of each slice at a position along `dim`, or with `dim=-1` of the whole tensor.

    >>> tcore.norm_except_dim(tcore.tensor([[3.0, 4.0]]))
    tensor([[5.]])
  variants: [function]
  composite: reductions.norm_except_dim

- op: frobenius_norm(Tensor input, int[1] dim, bool keepdim=False) -> Tensor
  doc: |
    The older name of `linalg.vector_norm` with `ord=2`.

    >>> tcore.frobenius_norm(tcore.tensor([[3.0, 4.0]]), (0, 1))
    tensor(5.)
  variants: [function, out]
  composite: ops.linalg_vector_norm(input, 2, dim, keepdim)

- op: nuclear_norm(Tensor input, bool keepdim=False) -> Tensor
  doc: |
    The older name of `linalg.matrix_norm` with `ord="nuc"`.

    >>> tcore.nuclear_norm(tcore.eye(2))
    tensor(2.)
  variants: [function, out]
  composite: ops.linalg_matrix_norm(input, "nuc", [-2, -1], keepdim)

- op: nuclear_norm.dim(Tensor input, int[2] dim, bool keepdim=False) -> Tensor
  variants: [function, out]
  composite: ops.linalg_matrix_norm(input, "nuc", dim, keepdim)
