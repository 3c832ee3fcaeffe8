#include "generated/attention.h"

#include "shapes/layers.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

// One row of `width` for each query.
Dims per_query(const Tensor& query, int64_t width) {
  return {query.size(0), query.size(1), query.size(2), width};
}

void check_operands(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                    const Tensor& kept) {
  TC_CHECK(query.rank() == 4 && key.rank() == 4 && value.rank() == 4,
           "query, key and value must have 4 dimensions, but their shapes are ", query.shape(),
           ", ", key.shape(), " and ", value.shape());
  check_dtype(query.dtype(), kFloating);
  const int64_t batch = query.size(0), heads = query.size(1), shared = key.size(1);
  TC_CHECK(shared ? heads % shared == 0 : heads == 0, "the ", shared,
           " heads of key must divide the ", heads, " of query");
  check_operand("key", key, {batch, shared, key.size(2), query.size(3)}, query.dtype());
  check_operand("value", value, {batch, shared, key.size(2), value.size(3)}, query.dtype());
  if (kept) check_operand("kept", kept, per_query(query, key.size(2)), Dtype::Bool);
  if (!mask) return;
  TC_CHECK(mask.dtype() == Dtype::Bool || is_floating(mask.dtype()),
           "attn_mask must be bool or floating, but it is ", mask.dtype());
  broadcast_strides(mask, per_query(query, key.size(2)));
}

// Keeps the order of `model` in memory: what was split into heads by a view is joined by one.
Tensor new_ordered_like(const Tensor& model) {
  if (model.stride(3) != 1) return empty(model.shape(), model.dtype(), model.device());
  return empty_like(model, model.dtype(), model.device());
}

}  // namespace

Tensors<2> attention(const Tensor& query, const Tensor& key, const Tensor& value,
                     const Tensor& mask, bool, double, const Tensor& kept, double) {
  check_operands(query, key, value, mask, kept);
  const bool alike = query.size(3) == value.size(3) && key.stride(3) == 1 && value.stride(3) == 1;
  return {alike ? new_ordered_like(query)
                : empty(per_query(query, value.size(3)), query.dtype(), query.device()),
          empty(per_query(query, 2), widened(query.dtype()), query.device())};
}

Tensors<3> attention_backward(const Tensor& grad, const Tensor& query, const Tensor& key,
                              const Tensor& value, const Tensor& mask, bool, double,
                              const Tensor& output, const Tensor& statistics, const Tensor& kept,
                              double) {
  check_operands(query, key, value, mask, kept);
  check_operand("the gradient", grad, per_query(query, value.size(3)), query.dtype());
  check_operand("output", output, grad.shape(), query.dtype());
  check_operand("statistics", statistics, per_query(query, 2), widened(query.dtype()));
  return {new_ordered_like(query), new_ordered_like(key), new_ordered_like(value)};
}

}  // namespace tc::shapes
