// The one loop that runs every pointwise kernel.
//
// A kernel sees only contiguous runs of its compute dtype, result included: a comparison writes
// 0 or 1, and a real result is the real part. All else passes through buffers that stay in L1.
#pragma once

#include "shapes/pointwise.h"

namespace tc::cpu {

// What a kernel is told besides numbers.
struct PointwiseOptions {
  uint32_t absent;  // a bit for each argument that is None, by position
  int8_t choice;
  Dtype dtype;        // of the operands, before halves are widened
  uint16_t repeated;  // a bit for each input that is a single element; vectorised kernels only
};

// `parameters` is an array of the compute dtype. `out` may equal an input, but not overlap one.
using PointwiseKernel = void (*)(void* out, const void* const* inputs, int64_t count,
                                 const void* parameters, PointwiseOptions options);

struct PointwiseWork {
  PointwiseKernel kernel;
  bool vectorised;
  int64_t grain;  // the number of elements that is worth a thread's while
};

void pointwise(PointwisePlan& plan, const PointwiseWork& work);

}  // namespace tc::cpu
