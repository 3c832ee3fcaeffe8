- op: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  doc: |
    `softmax(scale * query @ key.mT + attn_mask) @ value`, where `scale` defaults to one over the
    square root of the queries' width. A bool mask is true where a query may see a key, and with
    `is_causal` query `i` sees keys 0 to `i`. A query that sees no key gives zeros. `enable_gqa`
    lets consecutive heads (dimension -3) of `query` share one of `key` and `value`.

    >>> ones, value = tcore.ones(2, 4), tcore.tensor([[1.0], [5.0]])
    >>> tcore.ops.scaled_dot_product_attention(ones, ones, value, is_causal=True).tolist()
    [[1.0], [3.0]]
  autocast: {cpu: lower, cuda: lower}
  composite: attention.scaled_dot_product_attention

# Attention over (batch, head, position, feature) that never holds all the weights at once.
# statistics[..., 0] is each query's largest score and statistics[..., 1] its sum of exponentials.
# One logsumexp would lose that sum beside a mask of -1e30, and with it the gradient.
# Dropout is given as `kept`, a bool for each weight: the others become zero, and these are
# multiplied by `kept_scale`.
- op: _tiled_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float scale, Tensor? kept=None, float kept_scale=1.0) -> (Tensor output, Tensor statistics)
  kernel: attention
  vjp:
    query, key, value: _tiled_attention_backward(grad, query, key, value, attn_mask, is_causal, scale, output, statistics, kept, kept_scale)

- op: _tiled_attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float scale, Tensor output, Tensor statistics, Tensor? kept=None, float kept_scale=1.0) -> (Tensor grad_query, Tensor grad_key, Tensor grad_value)
  kernel: attention_backward
  composite: attention.tiled_backward

# _tiled_attention with dropout, a block of queries at a time. It saves the generator's state instead
# of what was drawn, and the backward pass draws that again.
- op: _redrawn_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float scale, float dropout_p) -> (Tensor output, Tensor statistics, Tensor state)
  composite: attention_dropout.redrawn
  vjp:
    query, key, value: _redrawn_attention_backward(grad, query, key, value, attn_mask, is_causal, scale, dropout_p, output, statistics, state)

- op: _redrawn_attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? attn_mask, bool is_causal, float scale, float dropout_p, Tensor output, Tensor statistics, Tensor state) -> (Tensor grad_query, Tensor grad_key, Tensor grad_value)
  composite: attention_dropout.redrawn_backward
