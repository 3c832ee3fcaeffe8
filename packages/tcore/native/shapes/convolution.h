// The settings of a convolution, for its shape rules and every device's kernels.
#pragma once

#include "tcore/containers.hpp"

namespace tc::shapes {

struct ConvolutionSettings {
  IntSpan stride, padding, dilation;
  bool transposed;
  IntSpan output_padding;
  int64_t groups;
};

// A list of one number stands for every spatial dimension.
inline int64_t along(IntSpan setting, int64_t dim) {
  return setting[setting.size() == 1 ? 0 : dim];
}

// Raises unless the list has one number, or one for each of `dims`, all `least` or more.
void check_setting(const char* name, IntSpan setting, int64_t dims, int64_t least);

// The shape of the result. Raises unless the sizes and the settings fit together.
Dims convolved_shape(IntSpan input, IntSpan weight, const ConvolutionSettings& settings);

}  // namespace tc::shapes
