// Launching the one kernel of reduce.cuh, which runs any reducer over any dimensions.
#pragma once

#include "launch/call.h"
#include "launch/kernel.h"

namespace tcuda {

struct Reduction {
  // "reduce" of reduce.cuh, or of a file that includes it and defines the reducer.
  Kernel& kernel;
  const char* reducer;  // a template over the dtypes of the input and the result
  int64_t total_bytes;  // at least the size of its Total
  // Contiguous, with an element for each position that is kept. The second may be null.
  Tensor result, second = {};
  double parameter = 0;
  // Whether the reducer needs each element's true position among those reduced, in row-major order.
  bool ordered = false;
};

// `dims` has a bit for each dimension to reduce.
void reduce(const Reduction& reduction, const Tensor& input, uint64_t dims);

// The sum over those dimensions, in the dtype of the result.
void sum(const Tensor& result, const Tensor& input, uint64_t dims);

// For the generated launcher of a `reduce` entry, whose source defines a struct named Fold.
void launch_reduction(const Call& call, Kernel& kernel, bool reads_truth);

}  // namespace tcuda
