// Running totals, for other launchers.
#pragma once

#include "launch/call.h"

namespace tcuda {

// In the dtype of the result, which is contiguous and may be the input itself.
void cumsum(const Tensor& input, int64_t dim, const Tensor& result);

}  // namespace tcuda
