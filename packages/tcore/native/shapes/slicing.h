// The arithmetic of taking one position, or a range of them, along a dimension.
#pragma once

#include "tensor/tensor.h"

namespace tc {

[[noreturn, gnu::cold]] void fail_index(int64_t index, int64_t dim, int64_t size,
                                        TcStatus status = TC_INDEX_ERROR);

// Maps [-size, size) to [0, size), or raises IndexError. `dim` is for the message.
inline int64_t wrap_index(int64_t index, int64_t dim, int64_t size) {
  if (index < -size || index >= size) fail_index(index, dim, size);
  return index < 0 ? index + size : index;
}

struct SliceRange {
  int64_t start, length, step;
};

// Python's rules for start:end:step, with a positive step. When the length is below 2 the step
// may be as large as any integer, so multiply it by a stride with `stepped`.
inline SliceRange clamp_slice(int64_t size, int64_t start, int64_t end, int64_t step) {
  TC_CHECK_AS(VALUE, step > 0, "the step of a slice must be positive, not ", step);
  const auto clamp = [size](int64_t bound, int64_t low) {
    if (bound < 0) bound += size;
    return bound < low ? low : bound > size ? size : bound;
  };
  start = clamp(start, 0);
  const int64_t span = clamp(end, start) - start;
  return {start, step == 1 || span == 0 ? span : (span - 1) / step + 1, step};
}

// stride * step. That overflows only for a dimension that is never stepped along.
inline int64_t stepped(int64_t stride, int64_t step) {
  int64_t product;
  return __builtin_mul_overflow(stride, step, &product) ? stride : product;
}

// offset + stride * count. That overflows only for a view with no elements.
inline int64_t advanced(int64_t offset, int64_t stride, int64_t count) {
  int64_t sum;
  const bool overflows =
      __builtin_mul_overflow(stride, count, &sum) || __builtin_add_overflow(sum, offset, &sum);
  return overflows ? offset : sum;
}

// A view of positions [start, start + length) of a dimension. Nothing is checked.
Tensor narrowed(const Tensor& input, int64_t dim, int64_t start, int64_t length);

// wrap_dim for ops that need a dimension: on a 0-d tensor it raises `status`.
int64_t existing_dim(const Tensor& input, int64_t dim, TcStatus status);

// Raises unless `source` has exactly the shape of the `part` that it is to fill.
void check_fills(const Tensor& source, const Tensor& part);

}  // namespace tc
