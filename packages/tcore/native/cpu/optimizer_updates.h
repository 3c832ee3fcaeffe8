// The arithmetic of the optimizers, on runs of contiguous numbers.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// A parameter, its gradient and its state, as arrays of one type that agree element by element.
struct UpdateArrays {
  enum Role { kParam, kGrad, kMean, kSquare, kPeak, kRoles };

  void* data[kRoles];  // null for state that is not kept
  bool is_double;
};

struct SgdRule {
  double sign;  // of the gradient
  double lr, momentum, dampening, weight_decay;
  bool nesterov;
  bool fresh;  // the buffer starts as the gradient
};

struct AdamRule {
  double sign;  // of the gradient
  double beta1, beta2, eps;
  double weight_decay;  // added to the gradient
  double shrink;        // the factor on the parameter: decoupled decay
  double step_size;     // lr / (1 - beta1^t)
  double root_scale;    // 1 / sqrt(1 - beta2^t)
};

TC_DECLARE_PER_ISA(void update(const SgdRule& rule, const UpdateArrays& arrays, int64_t begin,
                               int64_t end);
                   void update(const AdamRule& rule, const UpdateArrays& arrays, int64_t begin,
                               int64_t end);)

}  // namespace tc::cpu
