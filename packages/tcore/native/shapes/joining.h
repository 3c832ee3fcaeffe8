// What the rules and the kernels of cat and stack have in common.
#pragma once

#include <vector>

#include "tensor/tensor.h"

namespace tc {

// A tensor of shape (0,) joins with any other, along any dimension, and adds nothing.
inline bool is_placeholder(const Tensor& tensor) { return tensor.rank() == 1 && !tensor.numel(); }

// The views that cat joins to make a stack. Raises unless the shapes are equal.
std::vector<Tensor> layers_of_stack(TensorSpan tensors, int64_t dim);

}  // namespace tc
