#include "generated/arranging.h"

#include "tensor/geometry.h"

namespace tc::shapes {

Tensor flip(const Tensor& input, IntSpan dims) {
  dim_mask(dims, input.rank());
  return empty_like(input, input.dtype(), input.device());
}

Tensor triangle(const Tensor& input, int64_t) {
  TC_CHECK(input.rank() >= 2, "expected a matrix or a batch of them, but the shape is ",
           input.shape());
  return empty(input.shape(), input.dtype(), input.device());
}

Tensor repeat_positions(const Tensor& repeats, std::optional<int64_t> output_size) {
  TC_CHECK(repeats.rank() == 1, "the counts must be a vector, but their shape is ",
           repeats.shape());
  check_dtype(repeats.dtype(), set_of(Dtype::Int32) | set_of(Dtype::Int64));
  TC_CHECK(output_size || !repeats.device().is_meta(),
           "the size of the result depends on data, which meta tensors lack; give output_size");
  return empty({output_size.value_or(0)}, repeats.dtype(), repeats.device());
}

}  // namespace tc::shapes
