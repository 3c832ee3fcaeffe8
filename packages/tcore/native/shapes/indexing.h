// The geometry of indexing with tensors, which its rules and its kernels both need.
#pragma once

#include "tensor/tensor.h"

namespace tc {

// A mask stands for as many dimensions as it has; integers stand for one.
inline bool is_mask(const Tensor& index) {
  return index.dtype() == Dtype::Bool || index.dtype() == Dtype::UInt8;
}

// The layout of input[indices]: the dimensions that no index stands for, with the broadcast shape
// of the indices among them. That goes in the place of the indexed dimensions when those are
// neighbours, and otherwise first.
struct Selection {
  Selection(const Tensor& input, TensorSpan indices, IntSpan index_shape);

  Dims shape;
  Dims strides;   // of the input, and 0 along the index shape
  int64_t after;  // the number of dimensions that follow the index shape
};

// The broadcast of two shapes of indices, or an IndexError.
Dims broadcast_index_shapes(IntSpan a, IntSpan b);

// A 0-d tensor as a vector of one element; any other as it is.
inline Tensor with_a_dim(const Tensor& tensor) {
  return tensor.rank() ? tensor : tensor.view({1}, {1}, tensor.offset());
}

}  // namespace tc
