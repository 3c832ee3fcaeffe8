// The CTC loss of one sequence, on raw memory.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// The states are the target's labels with a blank before, between and after them.
template <class T>
struct Alignment {
  int64_t steps, classes, states;
  const int64_t* labels;  // of each state
  const T* log_probs;
  int64_t step_stride;  // of log_probs and of their gradient
  T* log_alpha;
  int64_t alpha_stride;
};

// `align` fills log_alpha and returns the loss. `align_backward` needs that loss to be finite.
TC_DECLARE_PER_ISA(template <class T> T align(const Alignment<T>&); template <class T>
                   void align_backward(const Alignment<T>&, T loss, T grad, T* result);)

}  // namespace tc::cpu
