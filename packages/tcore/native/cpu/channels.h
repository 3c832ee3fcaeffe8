// Lets one kernel serve both memory formats of a batch of images.
#pragma once

#include "tensor/tensor.h"

namespace tc::cpu {

// A view whose dimensions are in the order that `format` gives them in memory, so that it is
// contiguous if `tensor` has that format. Null stays null.
inline Tensor in_memory_order(const Tensor& tensor, MemoryFormat format) {
  if (!tensor || format == MemoryFormat::Contiguous) return tensor;
  Dims shape = tensor.shape(), strides = tensor.strides();
  shape.erase(1);
  strides.erase(1);
  shape.push_back(tensor.size(1));
  strides.push_back(tensor.stride(1));
  return tensor.view(shape, strides, tensor.offset());
}

}  // namespace tc::cpu
