// Planning the grid of a kernel that gives each line a team of threads: see kernels/teams.cuh.
#pragma once

#include "kernels/teams.h"
#include "launch/kernel.h"

namespace tcuda {

struct TeamPlan {
  Teams teams;
  Grid grid;
};

// For `count` lines that take `steps` loads each.
TeamPlan teams_along(int64_t count, int64_t steps, int64_t most_lanes = 1024);
TeamPlan teams_across(int64_t count, int64_t steps);

// `wanted` if lines of that length in each tensor can be moved in packs of that size, and else 1.
int64_t pack_for(int64_t wanted, int64_t length, std::initializer_list<const Tensor*> tensors);

// The tensor is contiguous, or null.
AnyFloats any_floats(const Tensor& tensor);

}  // namespace tcuda
