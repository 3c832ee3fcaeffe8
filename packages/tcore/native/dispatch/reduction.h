// What the generated runner of a reduction calls.
#pragma once

#include "cpu/reduce.h"
#include "dispatch/call.h"
#include "shapes/reduction_plan.h"

namespace tc {

struct ReductionOp {
  shapes::ReductionRule rule;
  const cpu::Reducers& portable;
  bool is_linear;  // so real and imaginary parts can be reduced apart
  cpu::Finish finishes[cpu::kAccumulators];
};

// `vectorised`, which may be null, is used for the accumulators that it has. `dim` is None, an
// integer or a list.
void run_reduction(const Call& call, const ReductionOp& op, const cpu::Reducer* vectorised,
                   const TcValue& dim, bool keepdim, std::optional<Dtype> dtype);

}  // namespace tc
