// What the shape rules of several layers check.
#pragma once

#include "tensor/tensor.h"

namespace tc::shapes {

// For a gradient or a saved tensor, whose shape and dtype follow from the other arguments.
inline void check_operand(const char* name, const Tensor& tensor, IntSpan shape, Dtype dtype) {
  TC_CHECK(tensor.shape() == shape, name, " must have the shape ", shape, ", but it has ",
           tensor.shape());
  TC_CHECK(tensor.dtype() == dtype, name, " must have the dtype ", dtype, ", but it has ",
           tensor.dtype());
}

}  // namespace tc::shapes
