// Parts of a tensor, for other launchers. Nothing is checked.
#pragma once

#include "launch/tensor.h"

namespace tcuda {

Tensor narrowed(const Tensor& tensor, int64_t dim, int64_t start, int64_t length, int64_t step = 1);
Tensor selected(const Tensor& tensor, int64_t dim, int64_t index);

}  // namespace tcuda
