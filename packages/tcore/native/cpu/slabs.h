// Working through a large op a slab at a time, so that its temporaries stay small.
#pragma once

#include "tensor/geometry.h"

namespace tc::cpu {

constexpr int64_t kSlabElements = 1 << 17;

// Some consecutive positions along one dimension of a shape.
struct Slab {
  IntSpan whole;
  int64_t dim, start, length;

  // That part of a tensor which broadcasts to the shape.
  Tensor of(const Tensor& tensor) const {
    return cut(tensor, whole, broadcast_strides(tensor, whole));
  }
  // That part of a tensor whose shape begins with the shape.
  Tensor rows_of(const Tensor& tensor) const {
    return cut(tensor, tensor.shape(), tensor.strides());
  }

 private:
  Tensor cut(const Tensor& tensor, Dims shape, IntSpan strides) const {
    shape[dim] = length;
    return tensor.view(shape, strides, tensor.offset() + start * strides[dim]);
  }
};

// Each slab has at most `most` elements, or else one position. The shape must have elements.
template <class Body>
void for_each_slab(IntSpan shape, int64_t dim, const Body& body, int64_t most = kSlabElements) {
  const int64_t size = shape[dim], fitting = most / (count_elements(shape) / size);
  // Slabs of nearly one size can reuse each other's buffers.
  const int64_t count = fitting > 1 ? (size - 1) / fitting + 1 : size,
                step = (size - 1) / count + 1;
  for (int64_t start = 0; start < size; start += step) {
    body(Slab{shape, dim, start, step < size - start ? step : size - start});
  }
}

}  // namespace tc::cpu
