// The inner loops of kernels that put elements in other places. Steps and offsets are in bytes.
#pragma once

#include "tensor/tensor.h"

namespace tc::cpu {

// What becomes of the element that is already in a place.
enum class Combine { Replace, Add, Multiply, Maximum, Minimum };

// An operand of a row: element i is at data + i * step.
struct Run {
  char* data;
  int64_t step;
};

struct Rows {
  // target[i] ⊕= source[i]
  void (*plain)(Run target, Run source, int64_t length);
  // As `plain`, with the target's element i a further offsets[i] bytes along.
  void (*scatter)(Run target, Run source, Run offsets, int64_t length);
  // The rest are only for Combine::Replace. As `scatter`, for the source's element.
  void (*gather)(Run target, Run source, Run offsets, int64_t length);
  // As `gather`, with offsets of indices[i] * step. It stops at an index outside [0, size), and
  // returns how many elements it has moved.
  int64_t (*pick)(Run target, Run source, Run indices, int64_t size, int64_t step, int64_t length);
};

Rows rows_for(Dtype dtype, Combine how);

// How many elements are worth a thread's while to move.
constexpr int64_t kMoveGrain = 1 << 15;

}  // namespace tc::cpu
