// The argument of the kernel in joining.cuh.
#pragma once

#include "arguments.h"

namespace tc {

// Seen as words, the result is a matrix, and each input fills some columns of every row.
struct Columns {
  const void* data;
  int64_t start;
  Divisor width;
};

struct Joined {
  static constexpr int kMostInputs = 24;
  Columns inputs[kMostInputs];
};

}  // namespace tc
