// The windows of a pooling, for any number of pooled dimensions.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace tc::shapes {

// One pooled dimension. With kernel = 0 the windows adapt to the two sizes, and may differ in size.
struct PoolAxis {
  int64_t input, output;
  int64_t kernel, stride, padding, dilation;
};
using PoolAxes = SmallVector<PoolAxis, 3>;

// Both check their arguments, and describe the last `rank` dimensions of `input`.
PoolAxes sliding_axes(const Tensor& input, int rank, IntSpan kernel, std::optional<IntSpan> stride,
                      IntSpan padding, IntSpan dilation, bool ceil_mode);
PoolAxes adaptive_axes(const Tensor& input, int rank, IntSpan output_size);

// The format of the results: an input with no batch dimension is never channels-last.
inline MemoryFormat pooling_format(const Tensor& input, const PoolAxes& axes) {
  return input.rank() == axes.size() + 2 ? input.suggested_format() : MemoryFormat::Contiguous;
}

}  // namespace tc::shapes
