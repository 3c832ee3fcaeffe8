// What the kernels of batch and group normalisation take. The host's compiler and NVRTC read this.
#pragma once

#include "arguments.h"
#include "teams.h"

namespace tc {

// Contiguous (samples, outer, channels, inner), with statistics for each sample and group of
// adjacent channels. Batch normalisation has one sample, and a group for each channel.
struct ChannelShape {
  int64_t samples, outer, channels, inner, group_size;
  Divisor inner_packs;
};

// The values of a channel of a sample are cut into `parts` along the grid's y.
struct ChannelSplit {
  ChannelShape shape;
  Teams teams;
  int64_t parts;
};

struct GroupStatistics {
  AnyFloats mean, spread;
  bool is_variance;  // and not 1 / sqrt(variance + eps)
  double eps;
};

struct RunningStatistics {
  AnyFloats mean, variance;
  double momentum;
};

}  // namespace tc
