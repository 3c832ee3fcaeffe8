- op: embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  doc: |
    The rows of `weight` that `indices` names. Row `padding_idx` gets no gradient, and with
    `scale_grad_by_freq` a row's gradient is divided by the number of times that it is named.
    With `sparse`, the gradient is a sparse tensor of the rows named.

    >>> tcore.embedding(tcore.eye(2), tcore.tensor([1, 1, 0])).tolist()
    [[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]]
  variants: [function]
  kernel: embedding
  vjp:
    weight: >-
      embedding_sparse_backward(grad, indices, weight.shape[0], padding_idx, scale_grad_by_freq)
      if sparse else
      embedding_dense_backward(grad, indices, weight.shape[0], padding_idx, scale_grad_by_freq)
    indices: null

- op: embedding_sparse_backward(Tensor grad, Tensor indices, int num_weights, int padding_idx, bool scale_grad_by_freq) -> Tensor
  composite: embedding.sparse_backward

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

- op: embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None) -> (Tensor, Tensor, Tensor, Tensor)
  doc: |
    The sum (`mode` 0), mean (1) or maximum (2) of the rows of `weight` in each bag, which is the
    run of `indices` that starts at its offset. The other results are each index's bag, each bag's
    size and, for the maximum, the rows that gave it.

    >>> tcore.embedding_bag(tcore.eye(2), tcore.tensor([0, 1, 1]), tcore.tensor([0, 1]))[0].tolist()
    [[1.0, 0.0], [0.0, 2.0]]
  variants: [function]
  composite: embedding.bag

# Indices beyond an included last offset are not read, and their offset2bag is -1. The last three
# results are int64. max_indices has no columns unless mode is 2.
- op: _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor output, Tensor offset2bag, Tensor bag_size, Tensor max_indices)
  kernel: embedding_bag
  vjp:
    weight: >-
      _embedding_bag_sparse_backward(grad, indices, offset2bag, bag_size, weight.shape[0],
      scale_grad_by_freq, mode, per_sample_weights, padding_idx)
      if sparse else
      _embedding_bag_dense_backward(grad, indices, offset2bag, bag_size, max_indices,
      weight.shape[0], scale_grad_by_freq, mode, per_sample_weights, padding_idx)
    per_sample_weights: _embedding_bag_sample_backward(grad, weight, indices, offset2bag, padding_idx)
    indices: null
    offsets: null

- op: _embedding_bag_dense_backward(Tensor grad, Tensor indices, Tensor offset2bag, Tensor bag_size, Tensor maximum_indices, int num_weights, bool scale_grad_by_freq, int mode, Tensor? per_sample_weights, int padding_idx=-1) -> Tensor
  composite: embedding.bag_backward

- op: _embedding_bag_sparse_backward(Tensor grad, Tensor indices, Tensor offset2bag, Tensor bag_size, int num_weights, bool scale_grad_by_freq, int mode, Tensor? per_sample_weights, int padding_idx=-1) -> Tensor
  composite: embedding.bag_sparse_backward

- op: _embedding_bag_sample_backward(Tensor grad, Tensor weight, Tensor indices, Tensor offset2bag, int padding_idx) -> Tensor
  composite: embedding.bag_sample_backward
