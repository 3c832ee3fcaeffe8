// Arithmetic on shapes and strides.
#pragma once

#include "tensor/tensor.h"

namespace tc {

// Raises on a negative size or on overflow.
int64_t count_elements(IntSpan shape);
Dims contiguous_strides(IntSpan shape);
Dims strides_in(MemoryFormat format, IntSpan shape);
// Strides without gaps that keep the dimensions in the order that `strides` has them.
Dims dense_strides_like(IntSpan shape, IntSpan strides);
// The bytes of storage that a geometry needs. Raises on negative values or on overflow.
int64_t bytes_reached(IntSpan shape, IntSpan strides, int64_t offset, int64_t itemsize);

// Maps [-rank, rank) to [0, rank), or raises IndexError. Rank 0 accepts -1 and 0.
inline int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t bound = rank ? rank : 1;
  TC_CHECK_AS(INDEX, dim >= -bound && dim < bound, "dimension ", dim,
              " is out of range: expected one from ", -bound, " to ", bound - 1);
  return dim < 0 ? dim + bound : dim;
}
// A bit for each dimension listed. One that is repeated raises.
uint64_t dim_mask(IntSpan dims, int64_t rank);

Dims broadcast_shapes(IntSpan a, IntSpan b);
// The strides that show `tensor` in `shape`. Raises if it does not broadcast to that.
Dims broadcast_strides(const Tensor& tensor, IntSpan shape);

enum class Overlap {
  None,
  Same,     // element for element
  Possible  // their ranges of memory meet in some other way
};
Overlap overlap(const Tensor& a, const Tensor& b);
// Raises if several elements of a tensor about to be written are one location, as after expand.
void check_writable(const Tensor& target);

}  // namespace tc
