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

Tensor constant_pad(const Tensor& input, IntSpan pad, Scalar value) {
  TC_CHECK(pad.size() % 2 == 0, "the widths ", pad, " must come in pairs");
  TC_CHECK(pad.size() / 2 <= input.rank(), "the widths ", pad, " are for ", pad.size() / 2,
           " dimensions, but the shape is ", input.shape());
  value.check_fits(input.dtype());
  Dims shape(input.shape());
  bool only_crops = true;
  for (int64_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = input.rank() - 1 - i / 2, before = pad[i], after = pad[i + 1];
    const int64_t size = shape[dim];
    TC_CHECK(before >= -size && after >= -(size + (before < 0 ? before : 0)), "the widths ", pad,
             " crop more than the size ", size, " of dimension ", dim);
    TC_CHECK(!__builtin_add_overflow(size, before, &shape[dim]) &&
                 !__builtin_add_overflow(shape[dim], after, &shape[dim]),
             "the padded size of dimension ", dim, " overflows 64 bits");
    only_crops &= before <= 0 && after <= 0;
  }
  if (!only_crops) return empty(shape, input.dtype(), input.device(), input.suggested_format());
  return empty_like(input.view(shape, input.strides(), 0), input.dtype(), input.device());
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
