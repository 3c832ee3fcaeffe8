// What the shape rules and kernels of the losses share.
#pragma once

#include <cstdint>

namespace tc {

// The values of a loss's `reduction` argument.
enum LossReduction : int64_t { kNoReduction, kMeanReduction, kSumReduction };

}  // namespace tc
