- op: embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  doc: |
    The rows of `weight` that `indices` names. Row `padding_idx` gets no gradient, and with
    `scale_grad_by_freq` a row's gradient is divided by the number of times that it is named.

    >>> tcore.embedding(tcore.eye(2), tcore.tensor([1, 1, 0])).tolist()
    [[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]]
  variants: [function]
  kernel: embedding
  vjp:
    weight: embedding_dense_backward(grad, indices, weight.shape[0], padding_idx, scale_grad_by_freq)
    indices: null

- op: embedding_dense_backward(Tensor grad_output, Tensor indices, int num_weights, int padding_idx, bool scale_grad_by_freq) -> Tensor
  kernel: embedding_backward
  composite: embedding.dense_backward

- op: embedding_renorm_(Tensor(a!) input, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)
  doc: |
    Shrinks, in place, each row that `indices` names and whose norm exceeds `max_norm`.

    >>> tcore.embedding_renorm_(tcore.tensor([[3.0, 4.0], [6.0, 8.0]]), tcore.tensor([1]), 1.0, 2.0)
    tensor([[3.0000, 4.0000],
            [0.6000, 0.8000]])
  variants: [function]
  kernel: embedding_renorm
