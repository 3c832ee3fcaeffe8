// Sorting, for other launchers.
#pragma once

#include "launch/call.h"

namespace tcuda {

// Stable, with NaN as the largest. Results that are shorter than the input get the first elements.
void sort(const Tensor& input, int64_t dim, bool descending, const Tensor& values,
          const Tensor& indices);

}  // namespace tcuda
