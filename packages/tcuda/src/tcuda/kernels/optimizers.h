// What an optimizer's step passes to its kernel. The host's compiler and NVRTC read this.
#pragma once

#include <cstdint>

namespace tc {

// A parameter, its gradient and its state, as arrays of one type that agree element by element.
struct UpdateJob {
  enum Role { kParam, kGrad, kMean, kSquare, kPeak, kRoles };

  void* arrays[kRoles];  // null for state that is not kept
  int64_t count;
  int32_t first_block;
  bool is_aligned;
  bool is_fresh;  // SGD's buffer starts as the gradient
  // Adam's lr / (1 - beta1^t) and 1 / sqrt(1 - beta2^t), if t is on the host.
  double step_size, root_scale;
};

// With a rule, this stays within the 4 KB of arguments that a launch passes cheaply.
struct UpdateJobs {
  static constexpr int kMost = 52, kPack = 4, kBlockElements = 2048;

  int64_t count;
  UpdateJob items[kMost];
};

struct SgdRule {
  double sign;  // of the gradient
  double lr, momentum, dampening, weight_decay;
  bool nesterov;
};

struct AdamRule {
  double sign, lr, beta1, beta2, eps;
  double weight_decay;  // added to the gradient
  double shrink;        // the factor on the parameter: decoupled decay
  // Each job's step_size and root_scale, if the step counts are on the device.
  double* corrections;
};

struct StepCounts {
  enum Kind : int8_t { kFloat, kDouble, kInteger };

  void* addresses[UpdateJobs::kMost];
  Kind kinds[UpdateJobs::kMost];
};

}  // namespace tc
