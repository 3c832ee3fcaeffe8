// Running several pointwise calls in one pass, a block at a time, with their own kernels.
#pragma once

#include "cpu/pointwise.h"

namespace tc::cpu {

struct ChainStep {
  const PointwisePlan* plan;
  PointwiseWork work;
  bool stored;  // otherwise the result has no memory, and only later steps see it
};

// The results have no gaps and the same number of elements. An operand that is the very tensor of
// an earlier step's result stands for its element at the same place in memory. No other operand
// overlaps a result, is awkward or needs rounding.
void run_chain(Span<ChainStep> steps);

}  // namespace tc::cpu
