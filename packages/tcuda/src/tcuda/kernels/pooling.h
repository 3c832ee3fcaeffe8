// The windows of a pooling. Both the host's compiler and NVRTC read this file.
#pragma once

#include "arguments.h"

namespace tc {

// With span = 0 the windows adapt to the two sizes, and may differ in size.
struct PoolAxis {
  int32_t input, output;
  int32_t span, padding, dilation;
  Divisor stride;
};

// Both sides are contiguous as (planes, positions, inner). `inner` is 1 unless channels come last.
struct PoolPlan {
  PoolAxis axes[3];         // depth, height and width; the pooled ones are the last
  int32_t inputs, outputs;  // the positions of one plane
  int64_t inner;

  // The side that the threads are spread over, in packs of channels.
  int64_t count;
  Divisor packs, sizes[3];

  // A mean divides by `divisor`, or if that is zero by the size of its window.
  int64_t divisor;
  bool counts_padding;
};

}  // namespace tc
