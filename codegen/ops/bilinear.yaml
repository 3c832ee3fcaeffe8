# The bilinear layer. Its two inner ops are each other's derivatives, so that no pass keeps more
# than a block of the (batch, outputs, features) intermediate.

- op: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  doc: |
    `input1 @ weight[k] @ input2 + bias[k]` for each output `k`, over the last dimension.

    >>> tcore.bilinear(tcore.tensor([2.0]), tcore.tensor([3.0, 4.0]), tcore.ones(1, 1, 2))
    tensor([14.])
  variants: [function]
  autocast: {cuda: widest}
  composite: bilinear.bilinear

# result[b, k] is the sum of left[b, i] weight[k, i, j] right[b, j].
- op: _bilinear_rows(Tensor left, Tensor right, Tensor weight) -> Tensor
  composite: bilinear.rows
  vjp:
    left: _bilinear_rows(grad, conj(right), conj(permute(weight, [1, 0, 2])))
    right: _bilinear_rows(grad, conj(left), conj(permute(weight, [2, 0, 1])))
    weight: _sum_of_outer_products(grad, conj(left), conj(right))

# result[k, i, j] is the sum of first[b, k] second[b, i] third[b, j].
- op: _sum_of_outer_products(Tensor first, Tensor second, Tensor third) -> Tensor
  composite: bilinear.sum_of_outer_products
  vjp:
    first: _bilinear_rows(conj(second), conj(third), grad)
    second: _bilinear_rows(conj(first), conj(third), permute(grad, [1, 0, 2]))
    third: _bilinear_rows(conj(first), conj(second), permute(grad, [2, 0, 1]))
