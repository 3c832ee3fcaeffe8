// What the rules and the kernels of cat and stack have in common.
#pragma once

#include <vector>

#include "tensor/tensor.h"

namespace tc {

// A tensor of shape (0,) joins with any other, along any dimension, and adds nothing.
inline bool is_placeholder(const Tensor& tensor) { return tensor.rank() == 1 && !tensor.numel(); }

// Views of the tensors with a last dimension of size 1.
std::vector<Tensor> with_last_dim(TensorSpan tensors);

}  // namespace tc
