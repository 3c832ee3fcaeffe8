// The targets of a classification loss. The host's compiler and NVRTC read this.
#pragma once

#include "teams.h"

namespace tc {

struct ClassTargets {
  enum Reduction : int64_t { kNone, kMean, kSum };

  const int64_t* indices;
  AnyFloats weights;  // of the classes, or null
  int64_t samples, classes, ignored;
  Reduction reduction;
};

}  // namespace tc
