#include "generated/embedding.h"

#include "shapes/layers.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_table(const Tensor& weight) {
  TC_CHECK(weight.rank() == 2, "the table must be (rows, width), but its shape is ",
           weight.shape());
}

// Returns the shape of the rows that they name.
Dims check_indices(const Tensor& indices, int64_t width) {
  TC_CHECK(indices.dtype() == Dtype::Int64 || indices.dtype() == Dtype::Int32,
           "the indices must be int64 or int32, but they are ", indices.dtype());
  Dims shape = indices.shape();
  shape.push_back(width);
  return shape;
}

}  // namespace

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t, bool, bool) {
  check_table(weight);
  return empty(check_indices(indices, weight.size(1)), weight.dtype(), weight.device());
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t rows, int64_t, bool) {
  check_dtype(grad.dtype(), kFloating | kComplex);
  const int64_t width = grad.rank() ? grad.size(-1) : 1;
  check_operand("the gradient", grad, check_indices(indices, width), grad.dtype());
  return empty({rows, width}, grad.dtype(), grad.device());
}

void embedding_renorm(const Tensor& weight, const Tensor& indices, double, double) {
  check_table(weight);
  check_indices(indices, weight.size(1));
  check_dtype(weight.dtype(), kFloating);
  check_writable(weight);
}

Tensors<4> embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool,
                         int64_t mode, bool sparse, const Tensor& factors, bool includes_last,
                         int64_t) {
  check_table(weight);
  check_dtype(weight.dtype(), kFloating);
  check_indices(indices, 0);
  check_indices(offsets, 0);
  TC_CHECK(indices.rank() == 1 && offsets.rank() == 1,
           "the indices and offsets must be vectors, but their shapes are ", indices.shape(),
           " and ", offsets.shape());
  TC_CHECK(mode >= 0 && mode <= 2, "mode must be 0 (sum), 1 (mean) or 2 (max), but it is ", mode);
  TC_CHECK(!sparse || mode != 2, "mode 2 (max) has no sparse gradient; pass sparse=False");
  if (factors) {
    TC_CHECK(mode == 0, "per_sample_weights needs mode 0 (sum), but it is ", mode);
    check_operand("per_sample_weights", factors, indices.shape(), weight.dtype());
  }
  const int64_t bags = offsets.numel() - includes_last, width = weight.size(1);
  TC_CHECK(bags >= 0, "include_last_offset needs at least one offset, but there is none");
  const Device device = weight.device();
  return {empty({bags, width}, weight.dtype(), device),
          empty(indices.shape(), Dtype::Int64, device), empty({bags}, Dtype::Int64, device),
          empty({bags, mode == 2 ? width : 0}, Dtype::Int64, device)};
}

}  // namespace tc::shapes
